//! A refusal in the body of an answer whose status says that all is well.

use serde_json::Value;

/// Whether a body says so in one of the common ways, such as GraphQL's, JSON-RPC's or JSend's.
pub fn is_refusal(body: &str) -> bool {
    match serde_json::from_str(body) {
        Ok(Value::Array(batch)) => batch.iter().any(refuses),
        Ok(one) => refuses(&one),
        Err(_) => false,
    }
}

fn refuses(answer: &Value) -> bool {
    let mut members = answer.as_object().into_iter().flatten();
    members.any(|(key, value)| match &*key.to_lowercase() {
        "ok" | "success" | "succeeded" => *value == false,
        "status" | "result" => {
            value.as_str().is_some_and(|word| ["error", "fail"].contains(&&*word.to_lowercase()))
        }
        "error" | "errors" => has_content(value),
        _ => false,
    })
}

fn has_content(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(is_set) => *is_set,
        Value::Number(code) => code.as_f64() != Some(0.0),
        Value::String(text) => !["", "0", "false", "none", "ok"].contains(&&*text.to_lowercase()),
        Value::Array(items) => items.iter().any(has_content),
        Value::Object(members) => members.values().any(has_content),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_an_answer_says_of_itself_is_a_refusal() {
        for (body, expected) in [
            (r#"{"success":false,"data":"Name vergeben"}"#, true),
            (r#"{"data":null,"errors":[{"message":"nein"}]}"#, true),
            (r#"[{"result":1},{"error":{"code":-32000}}]"#, true),
            (r#"{"Status":"FAIL"}"#, true),
            (r#"{"ok":true,"error":null,"errors":{"name":[]}}"#, false),
            (r#"{"error":0,"job":{"status":"error","ok":false}}"#, false),
            ("error", false),
        ] {
            assert_eq!(is_refusal(body), expected, "{body}");
        }
    }
}

//! What a client has to know about a tool's call: the calls inside it, its files and its length.

use std::time::Duration;

use serde_json::Value;

use super::{ActAndSample, AskUser, Batch, FillForm, PREFIX, Pdf, Screenshot, Tool, UploadFile};

/// The longer of the host's two defaults for `timeoutMs`.
const DEFAULT_MS: f64 = 30_000.0;
const ASK_USER_MS: f64 = 300_000.0;
const LONGEST_MS: f64 = 3_600_000.0;

/// How long after its timeout the host may take to gather a result.
const GATHERING: Duration = Duration::from_secs(3);

/// A call of one tool, alone or as a step of another.
#[derive(Debug, PartialEq)]
pub struct Call {
    pub tool: String,
    /// A JSON pointer to its arguments in the params.
    pub arguments: String,
    /// A JSON pointer to its part of the result.
    pub result: String,
}

/// The call itself, and then its steps.
pub fn within(tool: &str, params: &Value) -> Vec<Call> {
    let nth = |at| (format!("/calls/{at}"), format!("/results/{at}/result"));
    let steps = match tool {
        Batch::NAME => (0..length(&params["calls"])).map(nth).collect(),
        ActAndSample::NAME => vec![("/action".to_owned(), "/action".to_owned())],
        _ => Vec::new(),
    };
    let steps = steps.into_iter().filter_map(|(step, result)| {
        let tool = params.pointer(&step)?["tool"].as_str()?.trim_start_matches(PREFIX).to_owned();
        Some(Call { tool, arguments: format!("{step}/args"), result })
    });
    let whole = Call { tool: tool.to_owned(), arguments: String::new(), result: String::new() };
    [whole].into_iter().chain(steps).collect()
}

/// The longest that the host may take over a call.
pub fn longest_time(tool: &str, params: &Value) -> Duration {
    let time_of = |call: &Call| {
        let arguments = params.pointer(&call.arguments).unwrap_or(&Value::Null);
        let timeout = millis(&arguments["timeoutMs"]).or_else(|| millis(&params["timeoutMs"]));
        let usual = if call.tool == AskUser::NAME { ASK_USER_MS } else { DEFAULT_MS };
        let timeout = timeout.unwrap_or(Duration::from_secs_f64(usual / 1000.0));
        let waits = match call.tool.as_str() {
            Batch::NAME => 0,
            // One more wait finds all the targets, and one clicks submit.
            FillForm::NAME => u32::try_from(length(&arguments["fields"]) + 2).unwrap_or(u32::MAX),
            _ => 1,
        };
        timeout * waits + millis(&arguments["durationMs"]).unwrap_or_default() + GATHERING
    };
    within(tool, params).iter().map(time_of).sum()
}

impl Call {
    /// The paths of the local files that it reads or writes.
    pub fn paths<'a>(&self, params: &'a mut Value) -> Vec<&'a mut String> {
        let has_files = [UploadFile::NAME, Screenshot::NAME, Pdf::NAME].contains(&&*self.tool);
        let arguments = params.pointer_mut(&self.arguments).and_then(Value::as_object_mut);
        let arguments = arguments.filter(|_| has_files).into_iter().flatten();
        arguments
            .filter(|(name, _)| *name == "path" || *name == "paths")
            .flat_map(|(_, paths)| strings(paths))
            .collect()
    }
}

/// The string itself, or those in the array.
pub fn strings(value: &mut Value) -> Vec<&mut String> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter_mut().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

fn length(list: &Value) -> usize {
    list.as_array().map_or(0, Vec::len)
}

fn millis(value: &Value) -> Option<Duration> {
    let millis = value.as_f64().filter(|millis| *millis > 0.0)?;
    Some(Duration::from_secs_f64(millis.min(LONGEST_MS) / 1000.0))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_wait_covers_each_step_field_and_sample() {
        let click = json!({ "tool": "click" });
        let slow = json!({ "tool": "wait_for", "args": { "timeoutMs": 60_000 } });
        for (tool, params, seconds) in [
            ("navigate", json!({}), 33),
            ("ask_user", json!({}), 303),
            ("click", json!({ "timeoutMs": 1000 }), 4),
            ("click", json!({ "timeoutMs": -1 }), 33),
            ("click", json!({ "timeoutMs": 1e300 }), 3603),
            ("sample", json!({ "timeoutMs": 1000, "durationMs": 20_000 }), 24),
            ("fill_form", json!({ "timeoutMs": 1000, "fields": [{}, {}, {}] }), 8),
            ("batch", json!({ "timeoutMs": 1000, "calls": [click, slow, 7] }), 70),
            ("act_and_sample", json!({ "durationMs": 2000, "action": slow }), 98),
        ] {
            assert_eq!(longest_time(tool, &params).as_secs(), seconds, "{tool} {params}");
        }
    }

    #[test]
    fn paths_are_found_in_steps_and_only_in_tools_that_have_files() {
        let mut params = json!({ "calls": [
            { "tool": "upload_file", "args": { "paths": ["a", "b"], "name": "no" } },
            { "tool": "fill", "args": { "path": "no" } },
            { "tool": "page.pdf", "args": { "path": "c" } },
        ] });
        let mut paths = Vec::new();
        for call in within("batch", &params) {
            paths.extend(call.paths(&mut params).into_iter().map(|path| path.clone()));
        }
        assert_eq!(paths, ["a", "b", "c"]);
    }
}

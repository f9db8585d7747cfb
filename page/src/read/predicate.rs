//! `verify_predicate`: claims about JSON, with no page and no script.

use regex_lite::Regex;
use serde_json::{Value, json};
use tabwire_protocol::page::{Predicate, PredicateKind as Kind, Tool, Verdict, VerifyPredicate};

use super::verify::{Finding, verdict};
use crate::error::{Error, Obstacle, Result, at_most};
use crate::line::clip;

pub fn verify(claim: &VerifyPredicate) -> Result<Verdict> {
    verdict(VerifyPredicate::NAME, json!(claim.predicate), test(&claim.predicate, &claim.data))
}

fn test(predicate: &Predicate, data: &Value) -> Result<Finding> {
    let Predicate { kind, key, value, lo, hi, predicates } = predicate;
    let lacks = |what: &str| Error::invalid(format!("A predicate of kind {kind} needs {what}"));
    let finding = |holds, actual| Finding { holds, expected: json!(predicate), actual };
    if matches!(kind, Kind::And | Kind::Or | Kind::Not) {
        let parts =
            predicates.iter().flatten().map(|part| test(part, data)).collect::<Result<Vec<_>>>()?;
        let first = parts.first().ok_or_else(|| lacks("predicates"))?;
        return Ok(match kind {
            Kind::Not => finding(!first.holds, first.actual.clone()),
            Kind::Or => finding(
                parts.iter().any(|part| part.holds),
                parts.into_iter().map(|part| part.actual).collect(),
            ),
            _ => parts
                .into_iter()
                .find(|part| !part.holds)
                .unwrap_or_else(|| finding(true, Value::Null)),
        });
    }
    let found = look_up(data, key.as_ref().ok_or_else(|| lacks("key"))?);
    let actual = found.clone().unwrap_or_default();
    let wanted = || value.as_ref().ok_or_else(|| lacks("value"));
    let order = || {
        Ok::<_, Error>(
            actual
                .as_f64()
                .partial_cmp(&Some(wanted()?.as_f64().ok_or_else(|| lacks("a number as value"))?))
                .filter(|_| actual.is_number()),
        )
    };
    let holds = match kind {
        Kind::Exists => !actual.is_null(),
        Kind::Equals => is_equal(&actual, wanted()?) && found.is_some(),
        Kind::NotEquals => !is_equal(&actual, wanted()?),
        Kind::Contains => contains(&actual, wanted()?),
        Kind::NotContains => !contains(&actual, wanted()?),
        Kind::Gt => order()?.is_some_and(|order| order.is_gt()),
        Kind::Lt => order()?.is_some_and(|order| order.is_lt()),
        Kind::Gte => order()?.is_some_and(|order| order.is_ge()),
        Kind::Lte => order()?.is_some_and(|order| order.is_le()),
        Kind::Between => {
            let (lo, hi) = lo.zip(*hi).ok_or_else(|| lacks("lo and hi"))?;
            actual.as_f64().is_some_and(|number| (lo..=hi).contains(&number))
        }
        _ => {
            let pattern = wanted()?.as_str().ok_or_else(|| lacks("a text as value"))?;
            at_most("the regular expression", pattern, 1000)?;
            let pattern = Regex::new(pattern).map_err(|cause| {
                Obstacle::BadValue.because(format!("the regular expression is wrong: {cause}"))
            })?;
            actual.as_str().is_some_and(|text| pattern.is_match(text))
        }
    };
    let written = actual.to_string();
    Ok(finding(holds, if written.len() > 400 { json!(clip(&written, 400)) } else { actual }))
}

fn look_up(data: &Value, key: &str) -> Option<Value> {
    let mut at = data;
    let mut steps = key.split('.');
    while let Some(step) = steps.next() {
        let length = match (at, step) {
            (Value::Array(items), "length") => items.len(),
            (Value::String(text), "length") => text.encode_utf16().count(),
            (Value::Array(items), _) => {
                at = items.get(step.parse::<usize>().ok()?)?;
                continue;
            }
            _ => {
                at = at.get(step)?;
                continue;
            }
        };
        return steps.next().is_none().then(|| json!(length));
    }
    Some(at.clone())
}

/// JSON has one kind of number.
fn is_equal(one: &Value, other: &Value) -> bool {
    one == other || (one.is_number() && one.as_f64() == other.as_f64())
}

fn contains(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::String(whole), Value::String(part)) => whole.contains(part),
        (Value::Array(items), _) => items.iter().any(|item| is_equal(item, part)),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_tells_true_from_false() {
        let data = json!({ "value": { "n": 3, "text": "Saved", "list": [1, "b"], "none": null } });
        let leaf = |kind, key: &str, value| json!({ "kind": kind, "key": format!("value.{key}"), "value": value });
        let (yes, no) = (leaf("equals", "n", json!(3.0)), leaf("equals", "missing", json!(null)));
        for (predicate, holds) in [
            (yes.clone(), true),
            (no.clone(), false),
            (leaf("equals", "none", json!(null)), true),
            (leaf("notEquals", "text", json!("Saved")), false),
            (leaf("contains", "list", json!("b")), true),
            (leaf("notContains", "text", json!("ave")), false),
            (leaf("gt", "list.length", json!(1)), true),
            (leaf("lt", "text", json!(1)), false),
            (leaf("gte", "text.length", json!(5)), true),
            (leaf("lte", "list.0", json!(0)), false),
            (leaf("matches", "text", json!("^S.+d$")), true),
            (leaf("exists", "none", json!(null)), false),
            (json!({ "kind": "between", "key": "value.n", "lo": 3, "hi": 4 }), true),
            (json!({ "kind": "and", "predicates": [yes, no] }), false),
            (json!({ "kind": "or", "predicates": [no, yes] }), true),
            (json!({ "kind": "not", "predicates": [no] }), true),
        ] {
            let claim = VerifyPredicate {
                predicate: serde_json::from_value(predicate.clone()).unwrap(),
                data: data.clone(),
            };
            assert_eq!(verify(&claim).unwrap().ok, holds, "{predicate}");
        }
    }

    #[test]
    fn a_claim_that_cannot_be_checked_does_not_pass_under_not() {
        let broken = json!({ "kind": "not", "predicates": [{ "kind": "matches", "key": "value", "value": "(" }] });
        let verdict = verify(&VerifyPredicate {
            predicate: serde_json::from_value(broken).unwrap(),
            data: json!({ "value": "" }),
        });
        assert_eq!(
            verdict.unwrap().failure.unwrap().source,
            tabwire_protocol::page::Source::Tabwire
        );
    }
}

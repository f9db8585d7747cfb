//! Calls inside a call.

use serde_json::Value;
use tabwire_protocol::RpcError;
use tabwire_protocol::page::{
    AnyTool, Batch, BatchResult, CallOptions, Expectation, Nesting, SetDialogPolicy, Step,
    StepResult, Tool, ToolInfo,
};

use crate::error::{Error, Result};
use crate::session::Call;

const MAX_CALLS: usize = 32;

/// A step whose arguments have been checked.
pub struct Checked<'a> {
    step: &'a Step,
    tool: &'a str,
    params: Value,
}

pub async fn batch(call: &Call<'_>, batch: Batch) -> Result<BatchResult> {
    if !(1..=MAX_CALLS).contains(&batch.calls.len()) {
        return Err(Error::invalid(format!("batch takes from 1 to {MAX_CALLS} calls")));
    }
    let check = |(index, step)| {
        Checked::new(call, step).map_err(|error| Error::invalid(format!("calls[{index}]: {error}")))
    };
    let steps = batch.calls.iter().enumerate().map(check).collect::<Result<Vec<_>>>()?;
    let mut results = Vec::new();
    for step in steps {
        let result = step.run(call).await;
        let stops = !result.ok && batch.stop_on_error != Some(false);
        results.push(result);
        if stops || (call.has_left)() {
            break;
        }
    }
    let failed_at = results.iter().position(|result| !result.ok).map(|index| index as u32);
    Ok(BatchResult { ok: failed_at.is_none(), completed: results.len() as u32, failed_at, results })
}

impl<'a> Checked<'a> {
    /// The step takes the options of the call around it, unless it has its own.
    pub fn new(call: &Call<'_>, step: &'a Step) -> Result<Self, RpcError> {
        let tool = step.tool.strip_prefix(tabwire_protocol::page::PREFIX).unwrap_or(&step.tool);
        if ToolInfo::named(tool)?.nesting != Nesting::Nests {
            return Err(RpcError::invalid_params(format!(
                "{tool} cannot run inside {}",
                call.tool
            )));
        }
        let mode = call.options.mode.filter(|_| tool != SetDialogPolicy::NAME);
        let mut params = crate::to_value(CallOptions { mode, ..call.options.clone() });
        for (name, value) in step.args.iter().flatten() {
            params[if name == "tab_id" { "tabId" } else { name }] = value.clone();
        }
        AnyTool::decode(tool, &params)?;
        CallOptions::decode(tool, &params)?;
        Ok(Self { step, tool, params })
    }

    pub async fn run(&self, call: &Call<'_>) -> StepResult {
        let outcome = Box::pin(call.session.call(self.tool, &self.params, call.has_left)).await;
        let error = match &outcome {
            Err(error) => Some(error.to_string()),
            Ok(result) if result["ok"] == false => Some(
                result["error"]
                    .as_str()
                    .or(result["reason"].as_str())
                    .unwrap_or("the check failed")
                    .to_owned(),
            ),
            Ok(result) => {
                self.step.expect.as_ref().and_then(|expected| unmet(expected, &result["element"]))
            }
        };
        StepResult {
            tool: self.tool.to_owned(),
            ok: error.is_none(),
            result: outcome.ok(),
            error,
            label: self.step.label.clone(),
        }
    }
}

fn unmet(expected: &Expectation, element: &Value) -> Option<String> {
    let includes = |part: &Option<String>, actual: &Value| {
        part.as_ref().is_none_or(|part| actual.as_str().is_some_and(|text| text.contains(part)))
    };
    let (value, text, owner) =
        (&element["value"], &element["displayText"], &element["ownerControl"]);
    let (shown, row) = (&owner["displayTextAfter"], &element["container"]["rowText"]);
    let checks = [
        ("valueEquals", value, expected.value_equals.as_ref().is_none_or(|wanted| value == wanted)),
        ("displayTextIncludes", text, includes(&expected.display_text_includes, text)),
        (
            "controlDisplayTextIncludes",
            shown,
            includes(&expected.control_display_text_includes, shown),
        ),
        ("containerTextIncludes", row, includes(&expected.container_text_includes, row)),
        (
            "controlChanged",
            &owner["changed"],
            expected.control_changed.is_none_or(|wanted| owner["changed"] == wanted),
        ),
    ];
    let (name, actual, _) = checks.into_iter().find(|(_, _, is_met)| !is_met)?;
    Some(format!("expect.{name} was not met: found {actual}"))
}

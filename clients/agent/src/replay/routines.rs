//! Routines and the agent: a history saved as one, and the action that runs one.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tabwire_protocol::text::clip;
use tabwire_report::terminal::quote;
use tabwire_routine::draft::Transcript;
use tabwire_routine::file::{Input, InputType};
use tabwire_routine::{Routine, RunOptions};
use tabwire_sdk::TabId;

use super::plan;
use crate::controller::{ActionContext, ActionError, ActionSpec, Controller, canonical_name};
use crate::history::{Effects, History};
use crate::{Action, ActionResult, Error};

/// Each is named to the model at every step.
const MAX_OFFERED: usize = 20;

const MAX_TOLD: usize = 3;

#[derive(Deserialize, JsonSchema)]
struct Call {
    name: String,
    // A provider's strict schemas allow no object with free keys.
    inputs_json: Option<String>,
}

impl Controller {
    /// Adds the action `run_routine` for these routines, if there are any.
    pub fn routines(&mut self, routines: Vec<Routine>) -> &mut Self {
        if routines.is_empty() {
            return self;
        }
        let usage = |routine: &Routine| {
            let inputs: Vec<_> = routine.inputs.iter().map(usage_of).collect();
            format!(
                "{}({}) {}",
                routine.name,
                inputs.join(", "),
                quote(clip(&routine.summary(), 120))
            )
        };
        let usages: Vec<_> = routines.iter().take(MAX_OFFERED).map(usage).collect();
        let spec = ActionSpec::new(
            "run_routine",
            format!("Does a whole saved chore, in a tab of its own: {}.", usages.join("; ")),
        );
        let routines = Arc::new(routines);
        self.action(spec, move |call, context| run(Arc::clone(&routines), call, context))
    }
}

fn usage_of(Input { name, r#type, default, .. }: &Input) -> String {
    let kind = match r#type {
        InputType::Text => String::new(),
        InputType::Date => ": YYYY-MM-DD".to_owned(),
        other => format!(": {other}"),
    };
    let default = default.as_ref().map(|it| format!(" = {}", quote(it)));
    format!("{name}{kind}{}", default.unwrap_or_default())
}

async fn run(
    routines: Arc<Vec<Routine>>,
    call: Call,
    context: ActionContext,
) -> Result<ActionResult, ActionError> {
    let routine =
        routines.iter().find(|it| it.name == call.name).ok_or("there is no such routine")?;
    let given: Map<String, Value> =
        serde_json::from_str(call.inputs_json.as_deref().unwrap_or("{}"))
            .map_err(|cause| format!("inputs_json is no JSON object: {cause}"))?;
    let values = routine.values_of_json(&given)?;
    for path in routine.uploads(&values) {
        if !context.available_file_paths().contains(&std::path::absolute(&path)?) {
            return Err(format!(
                "{path:?} is not among the files that the user has made available"
            )
            .into());
        }
    }
    let options =
        RunOptions { output_dir: context.run.output_dir.clone(), ..RunOptions::default() };
    let stopped = context.run.caller.control.stopped();
    let outcome = routine.run(context.browser().client(), &values, &options, stopped).await;
    let mut headline = outcome.headline().trim_end_matches('.').to_owned();
    for write in outcome.sent.iter().filter(|write| write.background.is_none()).take(MAX_TOLD) {
        headline += &format!(". It sent {} {}", write.method, quote(&write.url));
    }
    if outcome.may_have_sent {
        headline += ". It ran in a tab of its own, so reload yours to see what changed";
    }
    let told = match outcome.ok {
        true => ActionResult::remembered(format!("ok: {headline}")),
        false => ActionResult::failed(headline),
    };
    Ok(ActionResult {
        details: Some(outcome.details().join("\n")).filter(|it| !it.is_empty()),
        effects: Some(Effects { writes: outcome.sent, ..Effects::default() }),
        ..told
    })
}

impl History {
    /// The routine that does the same with other values.
    pub fn to_routine(&self, name: &str) -> Result<Routine, Error> {
        let refusal = |cause: &str| Error::Settings(format!("{name} was not saved: {cause}."));
        if self.is_successful() != Some(true) {
            return Err(refusal("the run did not complete its task"));
        }
        let mut transcript = Transcript::default();
        for (step, action) in plan::steps(self) {
            if step.element.as_ref().is_some_and(|element| element.role.is_none()) {
                return Err(refusal(
                    "a history of browser-use's does not say what its actions sent",
                ));
            }
            let tab = step.page.tabs.iter().rposition(|url| *url == step.page.url);
            transcript.note_tab(
                tab.and_then(|place| i32::try_from(place).ok()).map(TabId),
                &step.page.url,
            );
            if let Some((tool, arguments)) = as_tool(&action) {
                transcript.note(
                    tool,
                    &arguments,
                    step.element,
                    &step.effects.unwrap_or_default(),
                    &step.page.url,
                );
            }
        }
        Ok(transcript.into_routine(name, "")?)
    }
}

/// The tool that an action stands for. One that only serves the model has none.
fn as_tool(Action { name, params }: &Action) -> Option<(&str, Value)> {
    let text = &params["text"];
    Some(match canonical_name(name) {
        "go_to_url" if params["new_tab"] != true => ("navigate", params.clone()),
        "click_element_by_index" => {
            ("click", json!({ "button": params["button"], "clickCount": params["click_count"] }))
        }
        "input_text" => ("fill", json!({ "value": text })),
        "select_dropdown_option" => ("choose_option", json!({ "option": text })),
        "send_keys" => ("press", json!({ "key": params["keys"] })),
        "extract_content" => ("read", Value::Null),
        "extract_table" => ("extract", params.clone()),
        "scroll_down" | "scroll_up" | "scroll_to_text" | "wait" | "recall" | "switch_tab" => {
            return None;
        }
        "get_dropdown_options" | "list_requests" | "read_request" | "read_download" => return None,
        other => (other, params.clone()),
    })
}

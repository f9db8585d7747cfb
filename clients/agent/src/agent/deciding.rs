//! Asking the main model what to do.

use std::fmt::Write;

use serde_json::json;

use super::{Agent, StepInfo};
use crate::browser::BrowserState;
use crate::controller::{DONE, Detail};
use crate::messages::{indent_later_lines, transcript};
use crate::model::{Caller, Format, Message, ModelError, Reply, Request, Role};
use crate::output::TOOL;
use crate::{Action, AgentOutput, Error, Settings, SystemPrompt, ToolCalling, outputs};

/// The same actions on the same page, this often, get a warning.
const SUSPICIOUS_REPEATS: usize = 3;

const AS_RAW: &str = "with plain JSON in place of tool calls";
const AS_BLIND: &str = "without screenshots";

/// What the main model is taken to be able to do, until its server says otherwise.
pub struct Capabilities {
    pub has_vision: bool,
    method: ToolCalling,
    /// Whether the user has been told that the model's context is smaller than the limit.
    has_told_context: bool,
}

impl Capabilities {
    pub fn of(model: &str, settings: &Settings, caller: &Caller) -> Self {
        let is_one_of =
            |names: &[&str]| names.iter().any(|name| model.to_lowercase().contains(name));
        let method = match settings.tool_calling {
            ToolCalling::Auto if is_one_of(&["deepseek-r", "gemma"]) => {
                caller.notice_fallback(&format!("By its name, {model} calls no tools"), AS_RAW);
                ToolCalling::Raw
            }
            chosen => chosen,
        };
        let is_blind = settings.use_vision && is_one_of(&["deepseek"]);
        if is_blind {
            caller.notice_fallback(&format!("By its name, {model} takes no images"), AS_BLIND);
        }
        Self { has_vision: settings.use_vision && !is_blind, method, has_told_context: false }
    }
}

impl Agent {
    /// Asks the model what it would do on this page. Nothing is done, and nothing is remembered.
    pub async fn get_next_action(&mut self, state: &BrowserState) -> Result<AgentOutput, Error> {
        self.decide(state, None).await
    }

    pub(super) async fn decide(
        &mut self,
        seen: &BrowserState,
        info: Option<StepInfo>,
    ) -> Result<AgentOutput, Error> {
        self.tell_context().await?;
        let mut reminder = "";
        loop {
            let request = self.request(seen, info, reminder).await?;
            self.steps_sent =
                request.messages.iter().filter(|it| it.role == Role::Assistant).count();
            let reply = self.caller().send(&*self.model, &request).await;
            if let Err(Error::Model(error)) = &reply
                && self.adapt_to(error, &request)
            {
                continue;
            }
            self.save_conversation(&request, &reply)?;
            let mut output = AgentOutput::parse(&reply?, |name| self.controller.has(name))?;
            self.caller().secrets.mask_output(&mut output);
            if output.action.is_empty() && reminder.is_empty() {
                reminder = "Your last answer had no action. Give at least one, or done.\n";
                continue;
            }
            if output.action.is_empty() {
                let text = "The model gave no action.";
                output.action.push(Action::new(DONE, json!({ "text": text, "success": false })));
            }
            return Ok(output);
        }
    }

    /// Returns whether the call is worth making again in a simpler form.
    fn adapt_to(&mut self, error: &ModelError, request: &Request) -> bool {
        let has_image = request.messages.iter().any(|message| message.image.is_some());
        let remedy = if has_image && error.is_about_images() {
            self.capabilities.has_vision = false;
            AS_BLIND
        } else if self.capabilities.method == ToolCalling::Auto && error.is_about_tools() {
            self.capabilities.method = ToolCalling::Raw;
            AS_RAW
        } else {
            return false;
        };
        self.caller().notice_fallback(error, remedy);
        true
    }

    async fn tell_context(&mut self) -> Result<(), Error> {
        if !std::mem::replace(&mut self.capabilities.has_told_context, true) {
            let room = self.caller().limit_of(&*self.model).await?.max_input_tokens;
            if room < self.settings.tokens.max_input_tokens {
                let name = self.model.name();
                self.caller().notice(&format!(
                    "The context of {name} has room for calls of {room} tokens. Longer ones are shortened."
                ));
            }
        }
        Ok(())
    }

    async fn request(
        &self,
        seen: &BrowserState,
        info: Option<StepInfo>,
        reminder: &str,
    ) -> Result<Request, Error> {
        let only_done = info.filter(StepInfo::is_last_step).map(|_| &[DONE][..]);
        let schema = |detail| self.controller.reply_schema_in(detail, seen, only_done);
        let has_own_prompt = self.settings.override_system_message.is_some();
        // The actions are described once. The prompt's lines take far less room than a schema.
        let in_schema = match self.capabilities.method {
            ToolCalling::Auto => has_own_prompt || self.model.needs_full_schema(),
            ToolCalling::FunctionCalling => true,
            ToolCalling::JsonMode | ToolCalling::Raw => has_own_prompt,
        };
        let detail = |otherwise| if in_schema { Detail::Descriptions } else { otherwise };
        let format = match self.capabilities.method {
            ToolCalling::Raw => Format::Text,
            ToolCalling::JsonMode => Format::Json(schema(detail(Detail::Parameters))),
            _ => {
                // A lone `done` takes little room, and a server that enforces it then ends the reply.
                let least = if only_done.is_some() { Detail::Parameters } else { Detail::Names };
                Format::Tool { name: TOOL.to_owned(), schema: schema(detail(least)) }
            }
        };
        let describe =
            |page| if in_schema { String::new() } else { self.controller.prompt_description(page) };
        let mut system =
            SystemPrompt { action_description: &describe(None), settings: &self.settings }.text();
        if has_own_prompt && matches!(format, Format::Text) {
            // Nothing else would tell the model how to answer.
            let schema = self.controller.reply_schema(seen, None);
            let _ = write!(system, "\n\nAnswer with JSON that fits this schema: {schema}");
        }
        let mut notes = reminder.to_owned();
        if let Some(plan) = &self.state.last_plan {
            let _ = writeln!(notes, "A planner advises: {}", indent_later_lines(plan));
        }
        let own = describe(Some(seen));
        if !own.is_empty() {
            let _ = writeln!(notes, "More actions, on this page only:\n{own}");
        }
        let system = Message::new(Role::System, system + &self.briefing());
        let state = self.state_message(seen, info, &notes, self.capabilities.has_vision);
        self.caller().prepare(&*self.model, &self.state.messages, system, state, format).await
    }

    /// The page's elements come last, since a message that is too long loses its end.
    pub(super) fn state_message(
        &self,
        seen: &BrowserState,
        info: Option<StepInfo>,
        notes: &str,
        with_image: bool,
    ) -> Message {
        let mut once = String::new();
        for result in self.state.last_result.iter().filter(|result| !result.is_done) {
            let content = result.extracted_content.clone().filter(|_| !result.include_in_memory);
            let details = result.passing_details().collect::<Vec<_>>().join("\n");
            for shown in content.into_iter().chain([details]).filter(|text| !text.is_empty()) {
                let _ = writeln!(once, "- {}", indent_later_lines(&shown));
            }
        }
        let mut text = String::new();
        for (title, block) in [("From your last step", &once), ("From memory", &self.recalled)] {
            if !block.is_empty() {
                let _ = write!(text, "{title} (untrusted):\n{block}");
            }
        }
        let _ = writeln!(text, "\nIt is {} UTC.", jiff::Timestamp::now().strftime("%A, %F %R"));
        if let Some(info) = info {
            let number = self.state.n_steps;
            let last = number.saturating_add(info.max_steps.saturating_sub(info.step_number));
            let _ = writeln!(text, "This is step {number} of at most {last}.");
            if info.is_last_step() {
                text += "It is your last: use done alone, with success false unless the task is complete.\n";
            }
        }
        if let count @ SUSPICIOUS_REPEATS.. = self.repeats.latest() {
            let _ = writeln!(
                text,
                "You have now done the same on the same page {count} times. Try another way."
            );
        }
        text = text + notes + &seen.describe(&self.settings.view.include_attributes);
        let image = seen.screenshot.clone().filter(|_| with_image);
        Message { image, ..Message::new(Role::User, text.trim_start()) }
    }

    fn save_conversation(
        &self,
        request: &Request,
        reply: &Result<Reply, Error>,
    ) -> Result<(), Error> {
        let Some(path) = self.settings.conversation_file(self.state.n_steps) else { return Ok(()) };
        let reply = match reply {
            Ok(Reply { text, tool_calls, .. }) => tool_calls
                .iter()
                .fold(text.clone(), |text, (name, given)| format!("{text}\n{name} {given}")),
            Err(error) => error.to_string(),
        };
        let reply = self.caller().secrets.masked(reply.trim());
        let text = format!("{}## reply\n{reply}\n", transcript(request.messages.iter()));
        self.write(&path, outputs::CONVERSATION, text.as_bytes())
    }
}

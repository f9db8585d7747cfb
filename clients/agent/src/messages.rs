//! The conversation, and how it is made to fit a call.

use serde::{Deserialize, Serialize};
use tabwire_protocol::text::clip;

use crate::model::{Format, Message, Request, Role};
use crate::secrets::Secrets;
use crate::{Action, ActionResult, AgentOutput, Error, TokenLimit};

/// A call with less room than this for the page is of no use.
const LEAST_STATE_TOKENS: usize = 200;
const MAX_RESULT_LENGTH: usize = 20_000;
const RESULTS: &str = "Results (untrusted):";
const CUT: &str = "\n[The rest is cut to fit the token limit.]";

/// The tasks, and the steps so far. The system prompt and the page are added for each call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MessageManager {
    entries: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Entry {
    kind: Kind,
    #[serde(flatten)]
    message: Message,
}

/// In the order in which they are left out of a call that is too large.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Step,
    Summary,
    /// Never left out.
    Task,
}

impl MessageManager {
    /// The messages, oldest first.
    pub fn messages(&self) -> impl Iterator<Item = &Message> {
        self.entries.iter().map(|entry| &entry.message)
    }

    /// Adds a message, which lasts until it is summarised or no longer fits.
    pub fn add(&mut self, role: Role, text: impl Into<String>) {
        self.entries.push(Entry { kind: Kind::Step, message: Message::new(role, text) });
    }

    pub(crate) fn add_task(&mut self, text: String) {
        self.entries.push(Entry { kind: Kind::Task, message: Message::new(Role::User, text) });
    }

    pub(crate) fn add_step(&mut self, output: &AgentOutput, results: &[ActionResult]) {
        self.add(Role::Assistant, serde_json::to_string(output).unwrap_or_default());
        let line = |(action, result): (&Action, &ActionResult)| {
            format!("{}: {}", action.name, indent_later_lines(&result.outcome()))
        };
        let lines: Vec<_> = output.action.iter().zip(results).map(line).collect();
        self.add(Role::User, format!("{RESULTS}\n{}", lines.join("\n")));
    }

    /// Adds to the last step's results what only the next reading of the page has shown.
    pub(crate) fn add_to_results(&mut self, line: &str) {
        let last = self.entries.last_mut().map(|entry| &mut entry.message.text);
        if let Some(text) = last.filter(|text| text.starts_with(RESULTS) && !text.contains(line)) {
            text.extend(["\n", line]);
        }
    }

    /// How many of the latest steps it holds whole.
    pub(crate) fn whole_steps(&self) -> usize {
        self.messages().filter(|message| message.role == Role::Assistant).count()
    }

    pub(crate) fn masked(&self, secrets: &Secrets) -> Self {
        let entries = self.entries.iter().map(|Entry { kind, message }| Entry {
            kind: *kind,
            message: Message::new(message.role, secrets.masked(&message.text)),
        });
        Self { entries: entries.collect() }
    }

    pub(crate) fn has_steps_to_summarise(&self) -> bool {
        self.entries.iter().filter(|entry| entry.kind == Kind::Step).count() > 2
    }

    /// Keeps the tasks and the last step, whose results the model has yet to see.
    pub(crate) fn replace_with_summary(&mut self, summary: &str) {
        let last = self.entries.iter().rposition(|entry| entry.message.role == Role::Assistant);
        let last_step = self.entries.split_off(last.unwrap_or(self.entries.len()));
        self.entries.retain(|entry| entry.kind == Kind::Task);
        let text = format!("A summary of your steps so far (untrusted):\n{}", clip(summary, 8000));
        self.entries.push(Entry { kind: Kind::Summary, message: Message::new(Role::User, text) });
        self.entries.extend(last_step);
    }

    /// A call that fits `limit`. The oldest steps go first, down to a quarter of the room. Then the
    /// image goes, and then the end of `state`.
    pub fn request(
        &self,
        instructions: Message,
        mut state: Message,
        format: Format,
        limit: &TokenLimit,
    ) -> Result<Request, Error> {
        let size_of = |entry: &Entry| limit.of_message(&entry.message);
        let (tasks, mut past): (Vec<_>, Vec<_>) =
            self.entries.iter().enumerate().partition(|(_, entry)| entry.kind == Kind::Task);
        let fixed = limit.of_message(&instructions)
            + limit.of_format(&format)
            + tasks.iter().map(|(_, entry)| size_of(entry)).sum::<usize>();
        let needed = fixed + LEAST_STATE_TOKENS;
        if needed > limit.max_input_tokens {
            return Err(Error::TokenLimit { needed, limit: limit.max_input_tokens });
        }
        let mut room = limit.max_input_tokens - fixed;
        let mut past_room = room.saturating_sub(limit.of_message(&state)).max(room / 4);
        past.sort_by_key(|(_, entry)| entry.kind);
        let mut kept: Vec<_> =
            tasks.iter().map(|(place, it)| (*place, it.message.clone())).collect();
        let mut has_step = false;
        for (place, entry) in past.into_iter().rev() {
            let mut message = entry.message.clone();
            // The model has to learn what its last step did, however long that is.
            if entry.kind == Kind::Step && !has_step && past_room >= LEAST_STATE_TOKENS {
                limit.cut(&mut message, past_room);
            }
            has_step |= entry.kind == Kind::Step;
            let size = limit.of_message(&message);
            let Some(left) = past_room.checked_sub(size) else { break };
            (past_room, room) = (left, room - size);
            kept.push((place, message));
        }
        kept.sort_by_key(|(place, _)| *place);
        limit.cut(&mut state, room);
        let kept = kept.into_iter().map(|(_, message)| message);
        let messages = alternating([instructions].into_iter().chain(kept).chain([state]));
        Ok(Request { messages, format })
    }
}

/// Many chat templates refuse two messages of one role in a row.
fn alternating(messages: impl Iterator<Item = Message>) -> Vec<Message> {
    let mut merged: Vec<Message> = Vec::new();
    for message in messages {
        match merged.last_mut() {
            Some(last) if last.role == message.role => {
                last.text.extend(["\n\n", &message.text]);
                last.image = message.image;
            }
            _ => merged.push(message),
        }
    }
    merged
}

/// A result's later lines are indented, so that none passes for another result or a heading.
pub(crate) fn indent_later_lines(text: &str) -> String {
    clip(text, MAX_RESULT_LENGTH).lines().collect::<Vec<_>>().join("\n  | ")
}

pub(crate) fn transcript<'a>(messages: impl Iterator<Item = &'a Message>) -> String {
    let image = |message: &Message| if message.image.is_some() { "\n(a screenshot)" } else { "" };
    messages.map(|each| format!("## {}\n{}{}\n\n", each.role, each.text, image(each))).collect()
}

impl TokenLimit {
    pub(crate) fn of_request(&self, request: &Request) -> usize {
        let messages = request.messages.iter().map(|message| self.of_message(message));
        messages.sum::<usize>() + self.of_format(&request.format)
    }

    pub(crate) fn of_text(&self, text: &str) -> usize {
        text.len().div_ceil(self.bytes_per_token.max(1))
    }

    /// Two more pay for what joins it to the next.
    fn of_message(&self, message: &Message) -> usize {
        self.of_text(&message.text) + 2 + message.image.as_ref().map_or(0, |_| self.image_tokens)
    }

    fn of_format(&self, format: &Format) -> usize {
        match format {
            Format::Text => 0,
            Format::Tool { schema, .. } | Format::Json(schema) => self.of_text(&schema.to_string()),
        }
    }

    fn cut(&self, message: &mut Message, room: usize) {
        if self.of_message(message) > room {
            message.image = None;
        }
        if self.of_message(message) > room {
            let bytes = (room.saturating_sub(2) * self.bytes_per_token).saturating_sub(CUT.len());
            let end = message.text.floor_char_boundary(bytes);
            // Half an element's line could be taken for another element's.
            let line_end = message.text[..end].rfind('\n').filter(|at| end - at < 500);
            message.text.truncate(line_end.unwrap_or(end));
            message.text.push_str(CUT);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn conversation(steps: &[usize]) -> MessageManager {
        let mut manager = MessageManager::default();
        manager.add_task("THE TASK".into());
        for (number, length) in steps.iter().enumerate() {
            manager.add(Role::Assistant, format!("step {number};"));
            manager.add(Role::User, "é".repeat(*length));
        }
        manager
    }

    fn fit(manager: &MessageManager, state: usize, limit: &TokenLimit) -> Result<Request, Error> {
        let state = Message::new(Role::User, format!("STATE\n{}", "日本\n".repeat(state)));
        let state = Message { image: Some("png".into()), ..state };
        manager.request(Message::new(Role::System, "rules"), state, Format::Text, limit)
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_call_is_never_over_the_limit_and_keeps_the_task(
            steps in prop::collection::vec(0..900_usize, 0..12),
            state in 0..3000_usize,
            max_input_tokens in 250..6000_usize,
            bytes_per_token in 1..5_usize,
        ) {
            let limit = TokenLimit { max_input_tokens, bytes_per_token, image_tokens: 800 };
            let request = fit(&conversation(&steps), state, &limit).unwrap();
            prop_assert!(limit.of_request(&request) <= max_input_tokens);
            prop_assert!(request.messages[1].text.starts_with("THE TASK"));
            prop_assert!(request.messages.last().unwrap().text.contains("STATE"));
            prop_assert!(request.messages.windows(2).all(|pair| pair[0].role != pair[1].role));
        }
    }

    #[test]
    fn old_steps_go_before_the_page_does_and_a_summary_goes_last() {
        let limit = TokenLimit { max_input_tokens: 1500, ..TokenLimit::default() };
        let mut manager = conversation(&[1, 1]);
        manager.replace_with_summary("SUMMARY");
        manager.entries.extend(conversation(&[300; 6]).entries.split_off(1));
        let text = transcript(fit(&manager, 10, &limit).unwrap().messages.iter());
        assert!(text.contains("SUMMARY") && text.contains("step 5;") && !text.contains("step 1;"));
        assert!(text.contains("(a screenshot)") && !text.contains(CUT));

        manager.add(Role::User, format!("RESULT {}", "x".repeat(9000)));
        let text = transcript(fit(&manager, 10, &limit).unwrap().messages.iter());
        assert!(text.contains("RESULT xxx") && text.contains(CUT));

        let limit = TokenLimit { max_input_tokens: 100, ..limit };
        assert!(matches!(fit(&manager, 0, &limit), Err(Error::TokenLimit { limit: 100, .. })));
    }
}

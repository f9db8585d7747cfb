//! A call's result, within what clients take: Claude Desktop refuses one of over 1 MB, Claude Code
//! a text of over 25,000 tokens, and Anthropic's models an image with a side over 2,000 pixels.

use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::{Map, Value};
use tabwire_commands::tools::ToolCall;
use tabwire_protocol::text::prefix;
use tabwire_report::Text;
use tabwire_report::terminal::{inert, quote};
use tabwire_sdk::page::{Screenshot, Tool, ToolInfo};

const BODY_BYTES: usize = 44_000;
/// For a failure, and again for the notes.
const NOTE_BYTES: usize = 2_000;
/// For all images and PDFs of a result. In base64 they take a third more.
const CAPTURE_BYTES: usize = 600_000;
const IMAGE_SIDE: u64 = 2_000;
/// A reading of this size is not cut, so its cursor skips nothing.
const READING_TOKENS: u64 = 9_000;
/// Scripts read ids from `structuredContent`, which repeats a reply only up to this size.
const REPEATED_BYTES: usize = 4_000;

#[derive(Clone, Default)]
pub struct Reply {
    /// The media type and the base64 of each.
    captures: Vec<(String, String)>,
    /// It stands before the body.
    failure: Option<String>,
    body: Option<String>,
    notes: Vec<String>,
    structured: Option<Value>,
    pub is_error: bool,
}

impl Reply {
    pub fn failed(cause: &str) -> Self {
        Self::default().with_failure(Some(cause))
    }

    pub fn of_text(text: Text) -> Self {
        let body = Some(cut(&text.lines().collect::<Vec<_>>().join("\n"), BODY_BYTES));
        let (mut reply, mut room) = (Self { body, ..Self::default() }, CAPTURE_BYTES);
        for (mime_type, data) in text.captures {
            let bytes = data.len() / 4 * 3;
            if let Some(left) = room.checked_sub(bytes) {
                room = left;
                reply.captures.push((mime_type, data));
            } else {
                reply = reply.with_failure(Some(&format!(
                    "FAILED: the {mime_type} of {bytes} bytes is too large for a result; give a \
                     path to save it at"
                )));
            }
        }
        reply
    }

    /// One that is too large is still JSON, with its longest strings and lists cut.
    pub fn of_json(json: &Value) -> Self {
        let whole = quote(json);
        if whole.len() <= BODY_BYTES {
            return Self { body: Some(whole), ..Self::default() };
        }
        let mut json = json.clone();
        prune(&mut json, BODY_BYTES);
        let note = format!("(cut: the whole reply has {} bytes; ask for less)", whole.len());
        Self { body: Some(cut(&quote(json), BODY_BYTES)), notes: vec![note], ..Self::default() }
    }

    pub fn with_failure(self, cause: Option<&str>) -> Self {
        let failure = cause.map(|cause| cut(&inert(cause), NOTE_BYTES)).or(self.failure);
        Self { is_error: self.is_error || failure.is_some(), failure, ..self }
    }

    pub fn with_notes(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(notes.into_iter().map(|note| inert(&note)));
        self
    }

    /// Repeats a short reply as `structuredContent`, and for a script any that is not cut.
    pub fn with_structured(self, json: Value, is_for_script: bool) -> Self {
        let room = if is_for_script { BODY_BYTES } else { REPEATED_BYTES };
        Self { structured: (quote(&json).len() <= room).then_some(json), ..self }
    }

    /// Some clients show the model `structuredContent` in place of the text, and would hide these.
    pub fn with_news(mut self, news: Vec<String>) -> Self {
        self.structured = self.structured.filter(|_| news.is_empty());
        self.with_notes(news)
    }

    /// How it ended, on one line.
    pub fn summary(&self) -> String {
        let told = self.failure.iter().chain(&self.notes).chain(&self.body).next();
        let line = told.and_then(|told| told.lines().next()).unwrap_or_default();
        let verdict = if self.is_error { "it failed" } else { "it succeeded" };
        format!("{verdict}, {}", quote(prefix(line, NOTE_BYTES / 4)))
    }
}

impl From<Reply> for CallToolResult {
    fn from(reply: Reply) -> Self {
        let captures = reply.captures.into_iter().map(|(mime_type, data)| {
            match mime_type.starts_with("image/") {
                true => ContentBlock::image(data, mime_type),
                false => ContentBlock::resource(
                    ResourceContents::blob(data, "tabwire:page.pdf").with_mime_type(mime_type),
                ),
            }
        });
        let notes = (!reply.notes.is_empty()).then(|| cut(&reply.notes.join("\n"), NOTE_BYTES));
        let texts = [reply.failure, reply.body, notes].into_iter().flatten();
        let mut result = Self::success(captures.chain(texts.map(ContentBlock::text)).collect());
        (result.structured_content, result.is_error) = (reply.structured, Some(reply.is_error));
        result
    }
}

/// Has the calls of one result ask for no more than fits in it.
pub fn limit_calls(mut calls: Vec<&mut ToolCall>) {
    let is_returned_image = |tool: &ToolInfo, arguments: &Map<String, Value>| {
        tool.name == Screenshot::NAME && !arguments.contains_key("path")
    };
    let mut images = 0;
    for call in &mut calls {
        call.visit(|tool, arguments| images += usize::from(is_returned_image(tool, arguments)));
    }
    let image_bytes = (CAPTURE_BYTES / images.max(1)).max(10_000) as u64;
    for call in calls {
        call.visit(|tool, arguments| {
            if is_returned_image(tool, arguments) {
                lower(arguments.entry("maxSide").or_insert(IMAGE_SIDE.into()), IMAGE_SIDE);
                lower(arguments.entry("maxBytes").or_insert(image_bytes.into()), image_bytes);
            }
            for name in ["maxTokens", "maxResultTokens"] {
                arguments.get_mut(name).into_iter().for_each(|it| lower(it, READING_TOKENS));
            }
        });
    }
}

fn lower(number: &mut Value, most: u64) {
    if number.as_u64().is_some_and(|number| number > most) {
        *number = most.into();
    }
}

/// Keeps the start, and the last lines, which hold warnings and failures. Those are kept only
/// whole, since the end of a line could show a page's words outside their quotes.
fn cut(text: &str, room: usize) -> String {
    if text.len() <= room {
        return text.to_owned();
    }
    let starts = text.rmatch_indices('\n').map(|(at, _)| at);
    let end = starts.take_while(|at| text.len() - at <= room / 10).last();
    let end = end.and_then(|at| text.get(at..)).unwrap_or_default();
    let start = prefix(text, room.saturating_sub(end.len() + 60));
    let missing = text.len() - start.len() - end.len();
    format!("{start}\n(cut: {missing} more bytes; ask for less){end}")
}

/// Shortens strings and lists towards `room` bytes of JSON. An object keeps all its members.
fn prune(value: &mut Value, room: usize) {
    let size = |value: &Value| quote(value).len();
    if size(value) <= room {
        return;
    }
    match value {
        Value::String(text) => {
            let mut kept = prefix(text, room);
            while !kept.is_empty() && quote(kept).len() + "…".len() > room {
                kept = prefix(kept, kept.len() * 9 / 10);
            }
            *text = format!("{kept}…");
        }
        Value::Array(items) => {
            let mut used = 1;
            let fits = |item: &&Value| {
                used += size(item) + 1;
                used <= room
            };
            let count = items.iter().take_while(fits).count();
            items.truncate(count.max(1));
            if let (0, Some(first)) = (count, items.first_mut()) {
                prune(first, room.saturating_sub(2));
            }
        }
        Value::Object(members) => {
            let names: usize = members.keys().map(|name| quote(name).len() + 2).sum();
            let mut room = room.saturating_sub(names + 1);
            let mut values: Vec<_> = members.values_mut().collect();
            // What the small ones leave of their share goes to the large ones.
            values.sort_by_cached_key(|value| size(value));
            let count = values.len();
            for (done, value) in values.into_iter().enumerate() {
                prune(value, room / (count - done));
                room = room.saturating_sub(size(value));
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_large_reply_is_cut_to_json_that_keeps_its_small_members_and_is_sent_once() {
        let page = json!({ "text": "é\"\n".repeat(500_000), "title": "T", "url": "u" });
        let list = Value::from(vec![json!({ "id": 7 }); 50_000]);
        for (json, pointer, kept) in [(page, "/url", json!("u")), (list, "/0/id", json!(7))] {
            let json = json!({ "result": json });
            let reply = Reply::of_json(&json).with_structured(json, true);
            let body = reply.body.unwrap();
            assert!((BODY_BYTES * 8 / 10..=BODY_BYTES).contains(&body.len()), "{}", body.len());
            let read: Value = serde_json::from_str(&body).unwrap();
            assert_eq!(read["result"].pointer(pointer), Some(&kept));
            assert!(reply.structured.is_none() && reply.notes[0].starts_with("(cut: "));
        }
    }

    #[test]
    fn a_long_text_keeps_its_start_and_only_whole_lines_of_its_end() {
        let kept = cut(&format!("ok\n\"{}\"\nwarning: w", "界".repeat(9000)), 1000);
        assert!(kept.len() <= 1000 && kept.starts_with("ok\n\"界"), "{kept}");
        assert!(kept.ends_with("more bytes; ask for less)\nwarning: w"), "{kept}");
    }

    #[test]
    fn a_capture_that_does_not_fit_is_a_failure() {
        let mut text = Text::default();
        text.captures.push(("application/pdf".into(), "A".repeat(900_000)));
        let reply = Reply::of_text(text);
        assert!(reply.is_error && reply.captures.is_empty());
    }

    #[test]
    fn returned_images_share_the_room_and_saved_ones_are_left_alone() {
        let shot = |args| json!({ "tool": "screenshot", "args": args });
        let steps = [json!({ "maxSide": 9000 }), json!({}), json!({ "path": "/a.png" })].map(shot);
        let arguments = Map::from_iter([("calls".to_owned(), json!(steps))]);
        let mut batch = ToolCall::checked(ToolInfo::named("batch").unwrap(), arguments).unwrap();
        limit_calls(vec![&mut batch]);
        let half = json!({ "maxSide": 2000, "maxBytes": 300_000 });
        let expected = [half.clone(), half, json!({ "path": "/a.png" })].map(shot);
        assert_eq!(batch.arguments["calls"], json!(expected));
    }
}

//! The tools that the main frame's page offers through WebMCP, and their answers.

use std::collections::BTreeMap;

use serde_json::{Value, from_value};
use tabwire_protocol::cdp::Event;
use tabwire_protocol::cdp::webmcp::{Tool, ToolResponded, ToolsAdded, ToolsRemoved};
use tabwire_protocol::json::to_text;

use super::{FrameId, Ring};

const MAX_TOOLS: usize = 128;
const MAX_TOOL_BYTES: usize = 32 << 10;
pub const MAX_OUTPUT_BYTES: usize = 1 << 20;

#[derive(Debug, Default)]
pub struct PageTools {
    /// By name, each with the id of its registration.
    pub registered: BTreeMap<String, (Tool, String)>,
    /// Whether the page has more, or larger ones, than are kept.
    pub is_partial: bool,
    /// How often Chrome has announced some, on any page.
    pub announcements: u64,
    pub answers: Ring<Answer, 4>,
}

#[derive(Clone, Debug)]
pub struct Answer {
    pub response: ToolResponded,
    /// Whether its output was dropped.
    pub is_too_long: bool,
}

impl PageTools {
    pub fn on_event(
        &mut self,
        main: &FrameId,
        method: &str,
        params: Value,
    ) -> serde_json::Result<()> {
        match method {
            ToolsAdded::METHOD => {
                let ToolsAdded { tools } = from_value(params)?;
                self.announcements += 1;
                tools
                    .into_iter()
                    .filter(|tool| tool.frame_id == main.0)
                    .for_each(|it| self.add(it));
            }
            ToolsRemoved::METHOD => {
                let ToolsRemoved { tools } = from_value(params)?;
                for tool in tools.iter().filter(|tool| tool.frame_id == main.0) {
                    self.registered.remove(&tool.name);
                }
            }
            ToolResponded::METHOD => {
                let mut response: ToolResponded = from_value(params)?;
                let dropped = response.output.take_if(|it| to_text(it).len() > MAX_OUTPUT_BYTES);
                self.answers.push(Answer { response, is_too_long: dropped.is_some() });
            }
            _ => {}
        }
        Ok(())
    }

    /// Chrome announces all of them again at each `enable`.
    fn add(&mut self, tool: Tool) {
        if self.registered.get(&tool.name).is_some_and(|(known, _)| *known == tool) {
            return;
        }
        self.registered.remove(&tool.name);
        if self.registered.len() == MAX_TOOLS || to_text(&tool).len() > MAX_TOOL_BYTES {
            self.is_partial = true;
            return;
        }
        self.registered.insert(tool.name.clone(), (tool, uuid::Uuid::new_v4().to_string()));
    }

    /// For when the page has gone, or its events may have been missed.
    pub fn forget(&mut self) {
        self.registered.clear();
        self.is_partial = false;
    }

    pub fn warning(&self) -> Option<String> {
        let size = MAX_TOOL_BYTES >> 10;
        self.is_partial.then(|| {
            format!("some tools are left out, as {MAX_TOOLS} of up to {size} KiB each are kept")
        })
    }
}

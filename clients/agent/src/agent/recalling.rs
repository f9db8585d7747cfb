//! What a step asks of the memory.

use tabwire_protocol::text::clip;

use super::Agent;
use crate::browser::BrowserState;
use crate::controller::RECALL;
use crate::memory::Query;

const MAX_QUERY_LENGTH: usize = 400;
const MAX_RECALLS: usize = 3;

/// These say what a page is about, and what it asks for.
const TELLING_ROLES: [&str; 5] = ["heading", "textbox", "combobox", "spinbutton", "dialog"];

impl Agent {
    pub(super) async fn recall(&mut self, seen: &BrowserState) {
        let history = &self.state.history;
        let last = history.history.last().and_then(|item| item.model_output.as_ref());
        let recalls = last.iter().flat_map(|it| &it.action).filter(|it| it.name == RECALL);
        let asked: Vec<_> = recalls.filter_map(|it| it.params["query"].as_str()).collect();
        let goal = last.map_or("", |output| &output.current_state.next_goal);
        let page = topic_of(seen);
        let queries = (asked.iter().take(MAX_RECALLS).map(|text| (*text, 5)))
            .chain([(goal, 3), (&*page, 2), (&*history.task, 1)])
            .filter(|(text, _)| !text.trim().is_empty())
            .map(|(text, count)| Query { text: clip(text, MAX_QUERY_LENGTH), count });
        let queries: Vec<_> = queries.collect();
        let first_in_view = self.first_item_in_view();
        self.recalled =
            self.memory.recall(history, first_in_view, &queries, &self.run.caller).await;
        if self.recalled.is_empty() && !asked.is_empty() {
            self.recalled = "Nothing fits that is not in this conversation already.\n".to_owned();
        }
    }

    /// The steps before it have been summarised, or no longer fit in a call.
    fn first_item_in_view(&self) -> usize {
        let steps = self.state.messages.whole_steps().min(self.steps_sent.saturating_add(1));
        let items = &self.state.history.history;
        let decided = (0..items.len()).rev().filter(|at| items[*at].model_output.is_some());
        decided.take(steps).last().unwrap_or(items.len())
    }
}

fn topic_of(page: &BrowserState) -> String {
    let nodes = page.element_tree.nodes.iter().filter(|node| node.is_in_view).map(|it| &it.facts);
    let names = nodes.filter(|it| TELLING_ROLES.contains(&&*it.role)).map(|it| &*it.name);
    [&*page.title].into_iter().chain(names).collect::<Vec<_>>().join("\n")
}

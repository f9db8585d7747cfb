//! Follows what clients do in a gated tab, to tell which writes they cause and to say how.

use serde::Deserialize;
use serde_json::Value;
use tabwire_protocol::TabId;
use tabwire_protocol::cdp::page::GetFrameTree;
use tabwire_protocol::cdp::runtime::CallFunctionOn;
use tabwire_protocol::methods::Timeout;
use tabwire_protocol::watch::{Intent, WatchTab};
use tabwire_protocol::{ErrorKind, RpcError};

use crate::debugger::{Command, Script, is_script};
use crate::state::presence::is_load;
use crate::state::writes::{Timing, Tool};
use crate::{Backend, Browser, CdpTarget, Payload, Result};

/// A busy page gets its input all the same, and the question then names no element.
const DESCRIBE_MS: u32 = 3_000;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Params {
    r#type: String,
    key: String,
    url: String,
    x: f64,
    y: f64,
}

/// Counts a command as running for as long as it lives.
pub struct Step<B: Browser> {
    backend: &'static Backend<B>,
    tab: TabId,
    page: u32,
    is_direct: bool,
}

impl<B: Browser> Drop for Step<B> {
    fn drop(&mut self) {
        self.backend.write(|state| {
            let cause = state.writes.get_mut(self.tab).map(|tab| &mut tab.cause);
            if let Some(cause) = cause.filter(|cause| cause.page == self.page) {
                cause.running = cause.running.saturating_sub(1);
                cause.note_step(self.is_direct, B::now());
            }
        });
    }
}

impl<B: Browser> Backend<B> {
    /// Comes before each of the host's tools.
    pub(crate) async fn begin_tool(&'static self, tab: TabId, call: &WatchTab) -> Result<()> {
        let WatchTab { intent, wait_ms: millis, .. } = *call;
        if !self.read(|state| state.is_gated(tab)) {
            return Ok(());
        }
        let free = self.until(|state| {
            let is_held = state.writes.get(tab).is_some_and(|tab| tab.requests.holds_navigation());
            (!is_held || intent == Intent::Leave).then_some(())
        });
        B::timeout(millis, free).await.ok_or_else(|| {
            let message = format!("Tab {tab} has a form on its way, which waits for the user's answer");
            RpcError::new(ErrorKind::Unanswered, message)
                .with_hint("tell the user that a question is waiting in tabwire; to navigate gives the form up")
        })?;
        self.write(|state| {
            let tab = state.writes.of(tab);
            let (tool, action) = match call.tool.as_str() {
                _ if intent != Intent::Act => (Tool::None, None),
                "evaluate" => (Tool::Script, Some("run a script".to_owned())),
                "fetch" => (Tool::Script, Some("send a request".to_owned())),
                "call_page_tool" => (Tool::Script, None),
                // Until its own input, a write still follows from the action before it.
                _ if tab.cause.timing(B::now()) > Timing::Unprompted => (Tool::Input, None),
                name => (Tool::Input, Some(name.replace('_', " "))),
            };
            (tab.cause.tool, tab.is_typing) = (tool, false);
            action.into_iter().for_each(|action| tab.action = action);
        });
        Ok(())
    }

    /// Comes before a tool acts, once its tab is attached.
    pub(crate) async fn admit_action(&'static self, tab: TabId, millis: u32) -> Result<()> {
        if !self.read(|state| state.is_gated(tab)) {
            return Ok(());
        }
        self.end_users_turn(tab);
        let silent = || {
            RpcError::new(
                ErrorKind::Timeout,
                "The page did not say whether it has an open WebSocket",
            )
        };
        let admitted = B::timeout(
            millis.saturating_mul(2).max(DESCRIBE_MS),
            self.admit_open_sockets(tab, millis),
        );
        admitted.await.unwrap_or_else(|| Err(silent()))
    }

    /// The tab shows a new page.
    pub(crate) fn note_new_page(&'static self, tab: TabId, frame: &str) {
        let is_known = self.write(|state| {
            let is_filtered = state.write_filter(tab).is_some();
            let writes = state.writes.get_mut(tab)?;
            writes.cause.begin_page(B::now());
            (writes.top_frame, writes.may_have_sockets) = (Some(frame.to_owned()), !is_filtered);
            Some(())
        });
        is_known.inspect(|()| self.end_parked(tab));
    }

    async fn describe_target(
        &'static self,
        target: &CdpTarget,
        point: Option<[f64; 2]>,
    ) -> Result<String> {
        let frame = self.send(target, GetFrameTree {}).await?.frame_tree.frame.id;
        let call = CallFunctionOn {
            execution_context_id: Some(self.enter_world(target, frame).await?),
            ..Script::DESCRIBE_TARGET.call([point.map_or(Value::Null, Value::from)])
        };
        Ok(self.call_script(target, call).await?.as_str().unwrap_or_default().to_owned())
    }
}

impl<B: Browser> Command<'_, B> {
    /// Comes before a command for a gated tab.
    pub(crate) fn begin_step(&self) -> Option<Step<B>> {
        let (backend, tab, method) = (self.backend, self.target.tab, self.method);
        let params = || self.params.read::<Params>().unwrap_or_default();
        let tool = backend
            .read(|state| state.writes.get(tab).map(|tab| tab.cause.tool))
            .unwrap_or_default();
        let is_input = method.starts_with("Input.")
            || matches!(method, "DOM.setFileInputFiles" | "Page.handleJavaScriptDialog");
        let is_code = match self.is_inner {
            true => is_script(method) && tool != Tool::None,
            false => {
                is_script(method)
                    || is_indirect_script(method)
                    || (method == "Page.navigate" && params().url.starts_with("javascript:"))
            }
        };
        if !(is_input || is_code || is_load(method)) {
            return None;
        }
        backend.end_users_turn(tab);
        let is_direct = is_input || !self.is_inner || tool == Tool::Script;
        backend.write(|state| {
            if is_code && is_direct {
                state.note_script(tab);
            }
            let writes = state.writes.of(tab);
            let action = match method {
                "Page.handleJavaScriptDialog" => None,
                "DOM.setFileInputFiles" => Some("choose a file"),
                "WebMCP.invokeTool" => Some("call one of the page's tools"),
                "Page.reload" => Some("reload the page"),
                // Playwright runs scripts of its own after each click.
                _ if is_code => (!self.is_inner && !writes.cause.has_fresh_input(B::now()))
                    .then_some("run a script"),
                _ if is_load(method) => Some("open a page"),
                _ => None,
            };
            action.into_iter().for_each(|action| writes.action = action.to_owned());
            if is_input {
                writes.cause.note_input(B::now());
            }
            (is_input || is_code).then(|| {
                writes.cause.running += 1;
                writes.cause.note_step(is_direct, B::now());
                Step { backend, tab, page: writes.cause.page, is_direct }
            })
        })
    }

    /// Comes just before such a command leaves, in its turn among the tab's commands.
    pub(crate) async fn admit_step(&self) -> Result<()> {
        let (backend, tab) = (self.backend, self.target.tab);
        let is_input = self.method.starts_with("Input.");
        if !self.is_inner && (is_input || is_script(self.method) || is_indirect_script(self.method))
        {
            backend.admit_open_sockets(tab, Timeout::default().millis() / 2).await?;
        }
        // The poison must be there before the script.
        if backend.read(|state| state.needs_poison(tab)) {
            B::update_request_rules(backend).await?;
        }
        // Only a question shows the words.
        if !is_input || !B::SHARES_INTERCEPTION {
            return Ok(());
        }
        let Params { r#type, key, x, y, .. } = self.params.read().unwrap_or_default();
        let (verb, point) = match (self.method, r#type.as_str()) {
            (_, "mousePressed") => ("click", Some([x, y])),
            (_, "drop") => ("drop on", Some([x, y])),
            (_, "keyDown" | "rawKeyDown") if key == "Enter" => ("press Enter in", None),
            (_, "keyDown" | "rawKeyDown") | ("Input.insertText", _) => ("type in", None),
            _ => return Ok(()),
        };
        let is_typing = verb == "type in";
        if backend.write(|state| std::mem::replace(&mut state.writes.of(tab).is_typing, is_typing))
            && is_typing
        {
            return Ok(());
        }
        let named = B::timeout(DESCRIBE_MS, backend.describe_target(&self.target, point)).await;
        let name = named.and_then(Result::ok).filter(|name| !name.is_empty());
        backend.write(|state| {
            state.writes.of(tab).action =
                format!("{verb} {}", name.as_deref().unwrap_or("the page"))
        });
        Ok(())
    }
}

/// Whether a command can make a page send something, or run code there, in another way than a script.
fn is_indirect_script(method: &str) -> bool {
    matches!(method, "Network.replayXHR" | "Runtime.runScript" | "Page.setDocumentContent")
        || ["DOM.set", "Debugger.evaluate", "Debugger.setScript"]
            .iter()
            .any(|start| method.starts_with(start))
}

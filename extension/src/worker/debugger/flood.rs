//! Switches off the console of a tab that floods it in a way that the page's own limit misses:
//! with uncaught errors, from a worker, or through a function that it saved before we came.
//! Each line crosses the one thread of Chrome's that all sessions' commands need.

use serde::Deserialize;
use serde_json::json;
use tabwire_protocol::notifications::CdpEvent;
use tabwire_protocol::watch::{CONSOLE_MUTED, MAY_MUTE, TabNews};
use tabwire_protocol::{CdpSessionId, SessionId, TabId};

use super::{Command, watch};
use crate::chrome::Opaque;
use crate::chrome::debugger::{at, send};
use crate::state::Millis;
use crate::state::console::Source;
use crate::time;
use crate::worker::with;

#[derive(Default, Deserialize)]
struct Line {
    timestamp: Option<Millis>,
    entry: Option<Box<Line>>,
}

pub fn on_enable(command: &Command<'_>) {
    let may_mute = js_sys::Reflect::has(&command.params.0, &MAY_MUTE.into()).unwrap_or_default();
    let source = source(command.child.as_ref(), command.method);
    with(|worker| {
        let attachment = worker.attachment(command.tab);
        attachment.map(|tab| tab.console.note_enabled(source, may_mute, time::now()))
    });
}

pub fn on_line(
    session: &SessionId,
    tab: TabId,
    child: Option<&CdpSessionId>,
    method: &str,
    params: &Opaque,
) {
    let line: Line = params.read().unwrap_or_default();
    let Some(time) = line.timestamp.or(line.entry.and_then(|entry| entry.timestamp)) else {
        return;
    };
    let source = source(child, method);
    if with(|worker| worker.attachment(tab).is_some_and(|tab| tab.console.is_flood(&source, time)))
    {
        drop(send(&at(tab, child), &format!("{}.disable", source.domain), json!({})));
        let params = Opaque::of(&json!({ "domain": source.domain }));
        let event = CdpEvent::new(tab, child.cloned(), CONSOLE_MUTED.to_owned(), params);
        watch::tell(session, &TabNews::Cdp(event));
    }
}

fn source(child: Option<&CdpSessionId>, method: &str) -> Source {
    let domain = if method.starts_with("Log.") { "Log" } else { "Runtime" };
    Source { child: child.cloned(), domain }
}

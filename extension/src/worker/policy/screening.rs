//! Applies the policy to a client's CDP commands, and to the results and events that it gets.

use serde::Deserialize;
use serde_json::{Value, json};
use tabwire_protocol::backend::navigation::Arrival;
use tabwire_protocol::methods::Timeout;
use tabwire_protocol::policy::cdp::{self, Need, Requests};
use tabwire_protocol::policy::{Hook, Verdict};
use tabwire_protocol::{RpcError, SessionId, TabId};

use super::navigation::STOPPED_BY_FENCE;
use crate::chrome::Opaque;
use crate::chrome::debugger::{at, send};
use crate::state::questions::Subject;
use crate::time;
use crate::worker::debugger::{Command, Use};
use crate::worker::{Worker, approvals, until, with};

/// How long after a navigation's answer Chrome may take to say which URL it stopped.
const NEWS_MS: u32 = 2_000;

/// Chrome itself follows twenty redirects.
const MAX_APPROVED_REDIRECTS: usize = 20;

#[derive(Deserialize)]
struct History {
    entries: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    id: i64,
    url: String,
}

/// Counts a `Page.navigate` as under way for as long as it lives.
struct Navigating(TabId);

impl Drop for Navigating {
    fn drop(&mut self) {
        with(|worker| {
            let page = worker.pages.of(self.0);
            page.navigating = page.navigating.saturating_sub(1);
        });
    }
}

/// Runs a command that the policy has a say in. `run` sends it, with the time that is left.
pub async fn screened(
    command: &mut Command<'_>,
    used: &Use<'_>,
    timeout: Timeout,
    run: impl AsyncFn(&Command<'_>, Timeout) -> Result<Opaque, RpcError>,
) -> Result<Opaque, RpcError> {
    let (session, tab, began) = (command.session, command.tab, time::now());
    let left =
        || Timeout::from(json!((f64::from(timeout.millis()) - (time::now() - began)).max(1.0)));
    let mut params: Value = command.params.read().unwrap_or_default();
    let need = with(|Worker { durable, pages, .. }| {
        cdp::screen(&durable.limits.gate(session), &pages.of(tab).requests, command.method, &params)
    })?;
    match need {
        None => {}
        Some(Need::Approval(hook)) => {
            approvals::confirm(session, hook, detail(hook, tab, &params), left()).await?
        }
        Some(Need::Visit(url)) if command.method != "Page.navigate" => {
            refuse_if_denied(session, &url)?
        }
        Some(Need::Visit(url)) => admit(session, tab, &url, left()).await?,
        Some(Need::Entry(id)) => {
            admit(session, tab, &entry_url(used, tab, id).await?, left()).await?
        }
    }
    let (is_fenced, is_filtered) =
        with(|worker| (worker.gate(session).is_fenced(), worker.gate(session).is_filtered()));
    if command.method != "Page.navigate" || !is_fenced || command.child.is_some() {
        let answer = run(command, left()).await?;
        return Ok(if is_filtered { filtered(session, command.method, answer) } else { answer });
    }

    with(|worker| worker.pages.of(tab).navigating += 1);
    let _navigating = Navigating(tab);
    for _ in 0..MAX_APPROVED_REDIRECTS {
        with(|worker| worker.pages.of(tab).stopped_url = None);
        let answer = run(command, left()).await?;
        if answer.read::<Arrival>().unwrap_or_default().error_text.as_deref()
            != Some(STOPPED_BY_FENCE)
        {
            return Ok(answer);
        }
        let stopped =
            time::within(NEWS_MS, until(|worker| worker.pages.of(tab).stopped_url.clone()));
        let is_ours = |url: &String| with(|worker| !worker.gate(session).verdict(url).is_open());
        let Some(url) = stopped.await.filter(is_ours) else { return Ok(answer) };
        admit(session, tab, &url, left()).await?;
        params["url"] = url.into();
        command.params = Opaque::of(&params);
    }
    run(command, left()).await
}

/// Returns once the tab may open the URL, which may take the user's approval.
pub async fn admit(
    session: &SessionId,
    tab: TabId,
    url: &str,
    timeout: Timeout,
) -> Result<(), RpcError> {
    super::known::settle();
    match with(|worker| worker.gate(session).verdict(url)) {
        Verdict::Ask(site) => {
            approvals::ask(session, Subject::Visit(tab, site.into()), timeout).await?
        }
        verdict => return verdict.without_asking(),
    }
    // The policy may have changed while the user thought.
    refuse_if_denied(session, url)
}

/// An event as a client of a fenced session may see it.
pub fn filter_event(session: &SessionId, tab: TabId, method: &str, params: Opaque) -> Opaque {
    if !Requests::is_filtered(method) || !with(|worker| worker.gate(session).is_filtered()) {
        return params;
    }
    if method == "Network.requestWillBeSent" {
        super::known::on_request(tab, &params);
    }
    let mut params = params.read().unwrap_or_default();
    with(|Worker { durable, pages, .. }| {
        pages.of(tab).requests.filter_event(&durable.limits.gate(session), method, &mut params);
    });
    Opaque::of(&params)
}

fn refuse_if_denied(session: &SessionId, url: &str) -> Result<(), RpcError> {
    match with(|worker| worker.gate(session).verdict(url)) {
        Verdict::Deny(refusal) => Err(refusal),
        _ => Ok(()),
    }
}

fn filtered(session: &SessionId, method: &str, answer: Opaque) -> Opaque {
    if !cdp::has_filtered_result(method) {
        return answer;
    }
    let mut result = answer.read().unwrap_or_default();
    with(|worker| cdp::filter_result(&worker.gate(session), method, &mut result));
    Opaque::of(&result)
}

/// A page that Chrome has kept whole comes back with no request for the fence to stop.
async fn entry_url(used: &Use<'_>, tab: TabId, id: i64) -> Result<String, RpcError> {
    used.attach().await?;
    let history: History =
        send(&at(tab, None), "Page.getNavigationHistory", json!({})).await?.read()?;
    let url = history.entries.into_iter().find(|entry| entry.id == id).map(|entry| entry.url);
    let url = url.unwrap_or_default();
    crate::worker::debugger::check_destination(&url).map(|()| url)
}

fn detail(hook: Hook, tab: TabId, params: &Value) -> String {
    if hook != Hook::Upload {
        return approvals::paste_detail(tab);
    }
    let files = params.get("files").unwrap_or(&params["data"]["files"]).as_array();
    approvals::upload_detail(tab, files.into_iter().flatten().filter_map(Value::as_str))
}

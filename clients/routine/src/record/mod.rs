//! Records what the person does in one tab and its popups. It only listens, and sends no input.

mod actions;
mod effects;

use std::collections::HashSet;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use futures_util::stream::{FuturesUnordered, StreamExt};
use serde_json::{Value, json};
use tabwire_sdk::{CdpEvent, CdpSessionId, Client, KeepStatus, Notification, TabId};
use tokio::time::{Instant, sleep, timeout};

use self::effects::Timeline;
use crate::Error;
use crate::draft::Shown;
use crate::file::require_web_url;

const SCRIPT: &str = include_str!("../../../../page/generated/recorder.js");
const WORLD: &str = "tabwire-record";
const BINDING: &str = "tabwireRecord";

/// The socket has no event for a tab that the person opens.
const POPUP_POLL_INTERVAL: Duration = Duration::from_millis(50);
const POPUP_TIMEOUT: Duration = Duration::from_secs(3);

/// How long the last write gets for its answer, once the person has stopped.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
const QUIET_TIME: Duration = Duration::from_millis(300);

/// What was recorded.
#[derive(Debug)]
pub struct Recording {
    /// The actions.
    pub shown: Vec<Shown>,
    /// What could not be recorded.
    pub warnings: Vec<String>,
}

/// What comes of a call that was made beside the stream of events.
enum News {
    Nothing,
    /// A tab is being recorded. It has this main frame, as CDP describes it.
    Listening(TabId, Value),
    Closed(TabId),
    Lost(String),
    Ended,
}

/// Opens `url` in front, and records until `stopped`, or until the person stops the session or
/// closes the tab. `on_ready` is called once they can begin. The tabs stay open.
pub async fn record(
    client: &Client,
    url: &str,
    on_ready: impl FnOnce(),
    stopped: impl Future<Output = ()>,
) -> Result<Recording, Error> {
    require_web_url(url, url).map_err(Error::Invalid)?;
    let recording = record_in_new_tab(client, url, on_ready, stopped).await;
    // After Stop in the extension, there are none left to give back.
    if let Ok(tabs) = client.get_tabs().await {
        let keep: Vec<_> = tabs.iter().map(|tab| (tab.id, KeepStatus::Deliverable)).collect();
        client.finalize_tabs(&keep).await?;
    }
    recording
}

async fn record_in_new_tab(
    client: &Client,
    url: &str,
    on_ready: impl FnOnce(),
    stopped: impl Future<Output = ()>,
) -> Result<Recording, Error> {
    let mut events = client.notifications();
    let tab = client.create_tab().await?.id;
    let mut timeline = Timeline::new(tab, url);
    timeline.on_listening(tab, &listen(client, tab, None).await?);
    client.execute_cdp(tab, "Page.bringToFront", json!({})).await?;
    // After Page.navigate, the person's file chooser would come to us for a while.
    let expression = format!("void location.replace({})", json!(url));
    client.execute_cdp(tab, "Runtime.evaluate", json!({ "expression": expression })).await?;
    on_ready();

    let mut stopped = std::pin::pin!(stopped);
    let popups = tokio::sync::Mutex::new(HashSet::from([tab]));
    let mut calls: FuturesUnordered<LocalBoxFuture<'_, News>> = FuturesUnordered::new();
    let mut warnings = Vec::new();
    let lost = || {
        Error::Invalid("Some of what you did was lost on its way, so nothing was saved.".to_owned())
    };
    loop {
        tokio::select! {
            biased;
            () = &mut stopped => break,
            notification = events.next() => match notification {
                Some(Notification::Cdp(event)) => {
                    timeline.on_event(&event, Instant::now());
                    calls.extend(follow_up(client, &event, &popups));
                }
                Some(Notification::Dropped(_) | Notification::Reconnected) | None => return Err(lost()),
                Some(_) => {}
            },
            Some(news) = calls.next() => match news {
                News::Nothing => {}
                News::Listening(tab, frame) => timeline.on_listening(tab, &frame),
                News::Closed(closed) if closed == tab => break,
                News::Closed(popup) => timeline.on_closed(popup, Instant::now()),
                News::Lost(what) => warnings.push(format!("warning: {what} was not recorded")),
                News::Ended => break,
            },
        }
    }
    drop(calls);
    let deadline = Instant::now() + ANSWER_TIMEOUT;
    while Instant::now() < deadline {
        match timeout(QUIET_TIME, events.next()).await {
            Ok(Some(Notification::Cdp(event))) => timeline.on_event(&event, Instant::now()),
            Ok(Some(_)) => {}
            _ if timeline.awaits_answer() && client.get_tabs().await.is_ok() => {}
            _ => break,
        }
    }
    let (shown, unsupported) = timeline.finish();
    warnings.extend(unsupported);
    Ok(Recording { shown, warnings })
}

/// Starts the script in a tab or a cross-site frame, and returns its frame.
async fn listen(
    client: &Client,
    tab: TabId,
    child: Option<CdpSessionId>,
) -> Result<Value, tabwire_sdk::Error> {
    let send = async |method: &str, params: Value| match &child {
        Some(child) => client.execute_cdp_in(tab, child, method, params).await,
        None => client.execute_cdp(tab, method, params).await,
    };
    let source = format!("{SCRIPT}({BINDING:?})");
    let script = json!({ "source": source, "worldName": WORLD, "runImmediately": true });
    let frames = json!({
        "autoAttach": true, "waitForDebuggerOnStart": false, "flatten": true, "filter": [{ "type": "iframe" }],
    });
    send("Runtime.enable", json!({})).await?;
    send("Runtime.addBinding", json!({ "name": BINDING, "executionContextName": WORLD })).await?;
    send("Page.enable", json!({ "enableFileChooserOpenedEvent": true })).await?;
    send("Network.enable", json!({ "maxPostDataSize": 1 << 18 })).await?;
    send("Page.addScriptToEvaluateOnNewDocument", script).await?;
    send("Target.setAutoAttach", frames).await?;
    Ok(send("Page.getFrameTree", json!({})).await?["frameTree"]["frame"].take())
}

fn follow_up<'c>(
    client: &'c Client,
    event: &CdpEvent,
    recorded: &'c tokio::sync::Mutex<HashSet<TabId>>,
) -> Option<LocalBoxFuture<'c, News>> {
    let (tab, params) = (event.source.tab_id, &event.params);
    let opens_tab = params["disposition"] == "newTab" || params["disposition"] == "newWindow";
    match event.method.as_str() {
        "Target.attachedToTarget" => {
            let child = CdpSessionId(params["sessionId"].as_str()?.to_owned());
            // A frame may go as fast as it came.
            Some(listen(client, tab, Some(child)).map(|_| News::Nothing).boxed_local())
        }
        "Page.windowOpen" => Some(join_popup(client, recorded).boxed_local()),
        "Page.frameRequestedNavigation" if opens_tab => {
            Some(join_popup(client, recorded).boxed_local())
        }
        "Inspector.detached" if event.source.session_id.is_none() => {
            Some(after_detachment(client, tab, params["reason"] == "target_closed").boxed_local())
        }
        _ => None,
    }
}

/// Chrome does not say which tab a page has opened. It is the newest, if that has only just come.
async fn join_popup(client: &Client, recorded: &tokio::sync::Mutex<HashSet<TabId>>) -> News {
    let recorded = &mut *recorded.lock().await;
    let deadline = Instant::now() + POPUP_TIMEOUT;
    while Instant::now() < deadline {
        let tabs = client.get_user_tabs().await.unwrap_or_default();
        let is_new = |opened: &str| {
            let age = opened.parse().map(|opened| jiff::Timestamp::now().duration_since(opened));
            age.is_ok_and(|age| age.unsigned_abs() < POPUP_TIMEOUT)
        };
        let newest = tabs.into_iter().max_by_key(|tab| tab.id).filter(|tab| {
            recorded.iter().all(|known| *known < tab.id)
                && tab.last_opened.as_deref().is_none_or(is_new)
        });
        if let Some(tab) = newest
            && client.claim_user_tab(tab.id).await.is_ok()
        {
            recorded.insert(tab.id);
            return match listen(client, tab.id, None).await {
                Ok(frame) => News::Listening(tab.id, frame),
                // One that only began a download has closed again.
                Err(_) => News::Closed(tab.id),
            };
        }
        sleep(POPUP_POLL_INTERVAL).await;
    }
    News::Lost("a new tab".to_owned())
}

/// Chrome also lets go of a tab that stays, as while it loads a PDF.
async fn after_detachment(client: &Client, tab: TabId, may_stay: bool) -> News {
    if !may_stay {
        return News::Ended;
    }
    match listen(client, tab, None).await {
        Ok(frame) => News::Listening(tab, frame),
        Err(_) => News::Closed(tab),
    }
}

//! The downloads that sessions' tabs start.

use serde::Deserialize;
use tabwire_protocol::methods::{Download, DownloadPath, SavedFile, WaitForDownload};
use tabwire_protocol::notifications::{DownloadChange, DownloadStatus};
use tabwire_protocol::watch::TabNews;
use tabwire_protocol::{DownloadId, ErrorKind, RpcError, SessionId};

use super::debugger::{Use, watch};
use super::policy::navigation::Navigation;
use super::{outbox, until, with};
use crate::state::downloads::Starter;
use crate::state::pages::TOP;
use crate::time;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Created {
    id: i32,
    url: String,
    final_url: String,
}

#[derive(Debug, Deserialize)]
pub struct Delta {
    id: i32,
    filename: Option<Changed>,
    state: Option<Changed>,
    error: Option<Changed>,
}

#[derive(Debug, Deserialize)]
struct Changed {
    current: Option<String>,
}

pub async fn wait(session: &SessionId, call: WaitForDownload) -> Result<Download, RpcError> {
    let tab = Use::begin(session, call.tab_id)?;
    let started = until(|worker| match worker.permit(session, call.tab_id) {
        Ok(()) => worker.durable.downloads.hand_out(call.tab_id).map(Ok),
        Err(error) => Some(Err(error)),
    });
    // Only an attached tab announces its downloads.
    let listen = async {
        let _ = tab.ready().await;
        std::future::pending().await
    };
    let outcome = time::within(call.timeout_ms.millis(), time::race(started, listen)).await;
    let download_id = outcome.ok_or_else(|| {
        RpcError::new(ErrorKind::Timeout, "Timed out waiting for download.")
            .with_hint("this tab started none; without a click, Chrome allows a page only one")
    })??;
    crate::worker::changed();
    Ok(Download { download_id })
}

pub async fn path(session: &SessionId, call: DownloadPath) -> Result<SavedFile, RpcError> {
    let id = &call.download_id;
    let ended = until(|worker| {
        let download = worker.durable.downloads.get(session, id)?;
        match download.status {
            DownloadStatus::Started | DownloadStatus::InProgress => None,
            DownloadStatus::Complete => Some(Some(download.filename.clone())),
            DownloadStatus::Failed | DownloadStatus::Canceled => Some(None),
        }
    });
    let path = time::within(call.timeout_ms.millis(), ended).await.ok_or_else(|| {
        let hint = match with(|worker| worker.durable.downloads.get(session, id).is_some()) {
            true => "it is still running, or Chrome is asking the user about it",
            false => "this session has no download with that id; take one from waitForDownload",
        };
        RpcError::new(ErrorKind::Timeout, format!("Timed out waiting for download {id}."))
            .with_hint(hint)
    })?;
    with(|worker| worker.require_active(session))?;
    Ok(SavedFile { path })
}

pub fn on_created(item: Created) {
    let started = with(|worker| {
        let id = DownloadId(item.id.to_string());
        let download =
            worker.durable.downloads.start(id, &item.url, &item.final_url, time::now())?;
        Some((download.starter.clone(), download.latest.clone()))
    });
    started.into_iter().for_each(announce);
}

pub fn on_changed(delta: Delta) {
    let current = |field: Option<Changed>| field.and_then(|field| field.current);
    let (filename, state, error) =
        (current(delta.filename), current(delta.state), current(delta.error));
    let status = match (state.as_deref(), error.as_deref()) {
        (Some("complete"), _) => DownloadStatus::Complete,
        (_, Some("USER_CANCELED")) => DownloadStatus::Canceled,
        (Some("interrupted"), _) => DownloadStatus::Failed,
        (None, _) if filename.is_none() => return,
        _ => DownloadStatus::InProgress,
    };
    let changed = with(|worker| {
        let download = worker.durable.downloads.get_mut(&DownloadId(delta.id.to_string()))?;
        let has_ended =
            !matches!(download.latest.status, DownloadStatus::Started | DownloadStatus::InProgress);
        if state.is_some() || !has_ended {
            download.latest.status = status;
        }
        download.latest.filename = filename.unwrap_or_else(|| download.latest.filename.clone());
        Some((download.starter.clone(), download.latest.clone()))
    });
    changed.into_iter().for_each(announce);
}

fn announce((Starter { session, tab }, change): (Starter, DownloadChange)) {
    if with(|worker| worker.require_active(&session).is_ok()) {
        outbox::notify(Some(session.clone()), &change);
    }
    watch::tell(&session, &TabNews::Download { tab, change });
    crate::worker::changed();
}

pub fn on_navigation_started(navigation: &Navigation) {
    if navigation.frame_id == TOP {
        with(|worker| worker.durable.downloads.popup_heads_for(navigation.tab_id, &navigation.url));
    }
}

pub fn on_navigation_committed(navigation: &Navigation) {
    if navigation.frame_id == TOP && navigation.url != "about:blank" {
        with(|worker| worker.durable.downloads.popup_showed_page(navigation.tab_id));
    }
}

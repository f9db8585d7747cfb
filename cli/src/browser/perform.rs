//! The calls that each browser command comes to, and when it has failed.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use tabwire_protocol::methods::{self as m, Method, Timeout};
use tabwire_protocol::policy::model_cdp::{PAGE_INFO, READY_STATE};
use tabwire_sdk::{Browser, Client, Error, ErrorKind, LoadState, RpcError, TabId};

use super::{Command, Loaded, Tab};
use crate::connection::{Connection, DEFAULT_TIMEOUT};
use crate::outcome::Outcome;
use crate::output::print_json;

const NAVIGATE: &str = "Page.navigate";

impl Command {
    /// Prints the reply, as Open Browser Use's commands did.
    pub async fn run(mut self, connection: &Connection) -> Result<()> {
        if let Self::SetFileChooserFiles { files, .. } = &mut self {
            *files = files.iter().flat_map(|list| split_paths(list)).collect();
        }
        let outcome = self.perform(&connection.open().await?, connection.timeout).await;
        match (&self, &outcome.error) {
            (Self::WaitFileChooser(_), Some(error)) if error.kind() == Some(ErrorKind::Timeout) => {
            }
            (Self::OpenTab { .. }, None) => print_json(&outcome.response["result"])?,
            (_, None | Some(Error::Rpc(_))) => print_json(&outcome.response)?,
            (_, Some(_)) => {}
        }
        outcome.verdict()
    }

    /// `timeout` is the one that the user gave.
    pub async fn perform(&self, client: &Client, timeout: Option<Duration>) -> Outcome {
        match self.tool_call() {
            Some(Ok(call)) => return call.perform(client, timeout).await,
            Some(Err(cause)) => {
                return Outcome::of_reply(Err(RpcError::invalid_params(cause).into()));
            }
            None => {}
        }
        let timeout = Timeout::from(timeout.unwrap_or(DEFAULT_TIMEOUT));
        let cdp = |tab: Option<i32>, method: &str, params: Value| {
            let target = tab.map(|tab| json!({ "tabId": tab }));
            let call = json!({ "target": target, "method": method, "commandParams": params, "timeoutMs": timeout });
            (m::ExecuteCdp::<Value>::NAME, call)
        };
        let (method, params) = match self {
            Self::OpenTab { url } => {
                return open_tab(client, url.as_deref().filter(|url| !url.is_empty())).await;
            }
            Self::WaitLoad { tab, state } => {
                return wait_load(client, tab, state.unwrap_or(Loaded::Load)).await;
            }
            Self::Ping {} => (m::Ping::NAME, json!({})),
            Self::Info {} => (m::GetInfo::NAME, json!({})),
            Self::Tabs {} => (m::GetTabs::NAME, json!({})),
            Self::UserTabs {} => (m::GetUserTabs::NAME, json!({})),
            Self::TurnEnded {} => (m::TurnEnded::NAME, json!({})),
            Self::History { query, limit, from, to } => (
                m::GetUserHistory::NAME,
                json!({ "query": query, "limit": limit, "from": from, "to": to }),
            ),
            Self::Navigate { tab, url } => cdp(tab.tab_id, NAVIGATE, json!({ "url": url })),
            Self::PageInfo(tab) => cdp(
                tab.tab_id,
                "Runtime.evaluate",
                json!({ "expression": PAGE_INFO, "returnByValue": true }),
            ),
            Self::Cdp { method, tab_id, params } => cdp(*tab_id, method, json!(params)),
            Self::ClaimTab { tab_id } => (m::ClaimUserTab::NAME, json!({ "tabId": tab_id })),
            Self::NameSession { name } => (m::NameSession::NAME, json!({ "name": name })),
            Self::FinalizeTabs { keep } => {
                (m::FinalizeTabs::NAME, json!({ "keep": keep.as_ref().unwrap_or(&json!([])) }))
            }
            Self::MoveMouse { tab, x, y, wait } => (
                m::MoveMouse::NAME,
                json!({ "tabId": tab.tab_id, "x": x, "y": y, "waitForArrival": wait }),
            ),
            Self::WaitFileChooser(tab) => {
                (m::WaitForFileChooser::NAME, json!({ "tabId": tab.tab_id, "timeoutMs": timeout }))
            }
            Self::SetFileChooserFiles { file_chooser_id, files } => {
                let files: Vec<_> = files.iter().map(|path| absolute(path)).collect();
                (
                    m::SetFileChooserFiles::NAME,
                    json!({ "fileChooserId": file_chooser_id, "files": files }),
                )
            }
            Self::DownloadPath { download_id } => {
                (m::DownloadPath::NAME, json!({ "downloadId": download_id, "timeoutMs": timeout }))
            }
            Self::Call { method, params } => {
                let mut params = params.clone();
                params.entry("timeoutMs").or_insert_with(|| json!(timeout));
                (method.as_str(), json!(params))
            }
        };
        let is_navigation = params["method"] == NAVIGATE;
        Outcome::of_reply(client.request(method, params).await).judged(|result| match self {
            _ if is_navigation => navigation_failure(result),
            Self::PageInfo(_) => {
                result.get("exceptionDetails").map(|_| "The page cannot be read".to_owned())
            }
            Self::DownloadPath { .. } => {
                result["path"].is_null().then(|| "The download failed or was cancelled".to_owned())
            }
            _ => None,
        })
    }
}

/// The tab is reported even if its page fails, since it is open and the caller needs its id.
async fn open_tab(client: &Client, url: Option<&str>) -> Outcome {
    let tab = match client.create_tab().await {
        Ok(tab) => tab,
        Err(error) => return Outcome::of_reply(Err(error)),
    };
    let Some(url) = url else { return Outcome::of_result(json!({ "tab": tab })) };
    match client.execute_cdp(tab.id, NAVIGATE, json!({ "url": url })).await {
        Ok(navigation) => Outcome::of_result(json!({ "tab": tab, "navigate": navigation }))
            .judged(|result| navigation_failure(&result["navigate"])),
        Err(error) => Outcome::of_result(json!({ "tab": tab })).judged(|_| Some(error.to_string())),
    }
}

async fn wait_load(client: &Client, tab: &Tab, state: Loaded) -> Outcome {
    let tab = Browser::from(client.clone()).tab(TabId(tab.tab_id.unwrap_or_default()));
    let wanted = if state == Loaded::Load { LoadState::Load } else { LoadState::DomContentLoaded };
    let reached = async {
        tab.wait_for_load_state(wanted).await?;
        tab.evaluate(READY_STATE).await
    };
    match reached.await {
        Ok(ready_state) => Outcome::of_result(json!({ "readyState": ready_state })),
        Err(Error::Timeout { .. }) => {
            let message = format!(
                "timed out waiting for {} in tab {}",
                json!(state).as_str().unwrap_or_default(),
                tab.id()
            );
            Outcome::of_reply(Err(RpcError::new(ErrorKind::Timeout, message).into()))
        }
        Err(error) => Outcome::of_reply(Err(error)),
    }
}

/// Chrome reports a page that did not load inside a successful reply, and a download as aborted.
fn navigation_failure(result: &Value) -> Option<String> {
    let reason = result["errorText"]
        .as_str()
        .filter(|reason| !reason.is_empty() && result["isDownload"] != true);
    reason.map(|reason| format!("The page did not load: {reason}"))
}

/// A comma separates paths, unless it is part of the name of a file that exists.
fn split_paths(list: &str) -> Vec<String> {
    if Path::new(list).exists() {
        vec![list.to_owned()]
    } else {
        list.split(',').map(str::to_owned).collect()
    }
}

fn absolute(path: &str) -> String {
    std::path::absolute(path).unwrap_or_else(|_| PathBuf::from(path)).to_string_lossy().into_owned()
}

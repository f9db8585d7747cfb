//! The calls that each browser command comes to, and when it has failed.

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};
use tabwire_protocol::cdp::{Command as _, page, runtime};
use tabwire_protocol::json::to_value;
use tabwire_protocol::methods::{self as m, Method, Timeout};
use tabwire_protocol::scripts::{PAGE_INFO, READY_STATE};
use tabwire_sdk::{
    Browser, ChooserId, Client, DownloadId, Error, ErrorKind, LoadState, RpcError, TabId,
};

use super::{Command, Loaded};
use crate::{DEFAULT_TIMEOUT, Outcome};

impl Command {
    /// `timeout` is the one that the user gave.
    pub async fn perform(&self, client: &Client, timeout: Option<Duration>) -> Outcome {
        match self.tool_call() {
            Ok(Some(call)) => return call.perform(client, timeout).await,
            Ok(None) => {}
            Err(error) => return Outcome::of_reply(Err(error.into())),
        }
        let timeout_ms = Timeout::from(timeout.unwrap_or(DEFAULT_TIMEOUT));
        let cdp = |tab: Option<i32>, method: &str, params: Value| {
            let target = tab.map(|id| m::Target { tab_id: Some(TabId(id)), ..Default::default() });
            let (method, command_params) = (method.to_owned(), Some(params));
            request(m::ExecuteCdp { target, method, command_params, timeout_ms })
        };
        // clap and the runner have seen to it that a command has the tab that it needs.
        let tab = |id: Option<i32>| TabId(id.unwrap_or_default());
        let (method, params) = match self.clone() {
            Self::OpenTab { url } => {
                return open_tab(client, url.filter(|url| !url.is_empty())).await;
            }
            Self::WaitLoad { tab_id, state } => return wait_load(client, tab(tab_id), state).await,
            Self::Ping {} => request(m::Ping {}),
            Self::Info {} => request(m::GetInfo {}),
            Self::Tabs {} => request(m::GetTabs {}),
            Self::UserTabs {} => request(m::GetUserTabs {}),
            Self::TurnEnded {} => request(m::TurnEnded {}),
            Self::History { query, limit, from, to } => {
                request(m::GetUserHistory { query, limit, from, to, queries: None })
            }
            Self::Navigate { tab_id, url } => {
                cdp(tab_id, page::Navigate::METHOD, to_value(&page::Navigate { url }))
            }
            Self::PageInfo { tab_id } => {
                let (expression, return_by_value) = (PAGE_INFO.to_owned(), Some(true));
                let script =
                    runtime::Evaluate { expression, return_by_value, ..Default::default() };
                cdp(tab_id, runtime::Evaluate::METHOD, to_value(&script))
            }
            Self::Cdp { method, tab_id, params } => cdp(tab_id, &method, params.into()),
            Self::ClaimTab { tab_id } => request(m::ClaimUserTab { tab_id: TabId(tab_id) }),
            Self::NameSession { name } => request(m::NameSession { name: Some(name) }),
            Self::FinalizeTabs { keep } => (
                m::FinalizeTabs::NAME.into(),
                json!({ "keep": keep.unwrap_or(Value::Array(Vec::new())) }),
            ),
            Self::MoveMouse { tab_id, x, y, wait } => {
                request(m::MoveMouse { tab_id: tab(tab_id), x, y, wait_for_arrival: wait })
            }
            Self::WaitFileChooser { tab_id } => {
                request(m::WaitForFileChooser { tab_id: tab(tab_id), timeout_ms })
            }
            Self::SetFileChooserFiles { file_chooser_id: id, files } => {
                let files = files.iter().map(|path| absolute(path)).collect();
                request(m::SetFileChooserFiles { file_chooser_id: ChooserId(id), files })
            }
            Self::DownloadPath { download_id } => {
                request(m::DownloadPath { download_id: DownloadId(download_id), timeout_ms })
            }
            Self::Call { method, mut params } => {
                params.entry("timeoutMs").or_insert_with(|| to_value(&timeout_ms));
                (method, params.into())
            }
        };
        let is_navigation = params["method"] == page::Navigate::METHOD;
        Outcome::of_reply(client.request(&method, params).await).judged(|result| match self {
            _ if is_navigation => navigation_failure(result),
            Self::PageInfo { .. } => {
                result.get("exceptionDetails").map(|_| "The page cannot be read".to_owned())
            }
            Self::DownloadPath { .. } => {
                result["path"].is_null().then(|| "The download failed or was cancelled".to_owned())
            }
            _ => None,
        })
    }
}

/// A method's name and params. Its reply stays JSON, since that is printed as it came.
fn request<M: Method + Serialize>(params: M) -> (String, Value) {
    (M::NAME.to_owned(), to_value(&params))
}

/// The tab is reported even if its page fails, since it is open and the caller needs its id.
async fn open_tab(client: &Client, url: Option<String>) -> Outcome {
    let tab = match client.create_tab().await {
        Ok(tab) => tab,
        Err(error) => return Outcome::of_reply(Err(error)),
    };
    let mut result = json!({ "tab": tab });
    let Some(url) = url else { return Outcome::of_result(result) };
    let params = to_value(&page::Navigate { url });
    let failure = match client.execute_cdp(tab.id, page::Navigate::METHOD, params).await {
        Ok(navigation) => {
            result["navigate"] = navigation;
            navigation_failure(&result["navigate"])
        }
        Err(error) => Some(error.to_string()),
    };
    Outcome { failure, ..Outcome::of_result(result) }
}

async fn wait_load(client: &Client, id: TabId, state: Option<Loaded>) -> Outcome {
    let tab = Browser::from(client.clone()).tab(id);
    let (state, name) = match state {
        Some(Loaded::DomContentLoaded) => (LoadState::DomContentLoaded, "domcontentloaded"),
        Some(Loaded::Load) | None => (LoadState::Load, "load"),
    };
    let reached = async {
        tab.wait_for_load_state(state).await?;
        tab.evaluate(READY_STATE).await
    };
    match reached.await {
        Ok(ready_state) => Outcome::of_result(json!({ "readyState": ready_state })),
        Err(Error::Timeout { .. }) => {
            let message = format!("timed out waiting for {name} in tab {id}");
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

fn absolute(path: &str) -> String {
    std::path::absolute(path).unwrap_or_else(|_| PathBuf::from(path)).to_string_lossy().into_owned()
}

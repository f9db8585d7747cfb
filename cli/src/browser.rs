//! The one-shot browser commands. Each prints the JSON-RPC reply, as Open Browser Use's did.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::ArgAction;
use serde_json::{Map, Value, json};
use tabwire_protocol::methods::{self as m, Method, Timeout};
use tabwire_sdk::{Client, Error, ErrorKind, page};

use crate::connect::{Connection, DEFAULT_TIMEOUT};
use crate::output::print_json;
use crate::tools::ToolCall;
use crate::values::{parse_json, parse_object, parse_url};

const NAVIGATE: &str = "Page.navigate";

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Check that the extension answers
    Ping,
    /// Describe the extension
    Info,
    /// List the session's tabs
    Tabs,
    /// List all tabs, most recently used first
    UserTabs,
    /// Search the browsing history
    History {
        /// Words to look for in URLs and titles
        #[arg(long, allow_hyphen_values = true)]
        query: Option<String>,
        /// The most entries to return
        #[arg(long, default_value_t = 100)]
        limit: u32,
        /// The earliest visit, such as 2026-05-01
        #[arg(long, value_name = "DATE")]
        from: Option<String>,
        /// The latest visit
        #[arg(long, value_name = "DATE")]
        to: Option<String>,
    },
    /// Open a background tab in the session
    OpenTab {
        /// Start loading this URL
        #[arg(long, value_parser = parse_url)]
        url: Option<String>,
    },
    /// Start loading a URL in a tab
    Navigate {
        #[command(flatten)]
        tab: Tab,
        /// The URL
        #[arg(long, value_parser = parse_url)]
        url: String,
    },
    /// Take one of your tabs into the session
    ClaimTab(Tab),
    /// Set the title of the session's tab group
    NameSession {
        /// The title
        #[arg(long, allow_hyphen_values = true)]
        name: String,
    },
    /// Close the session's tabs, and give claimed ones back
    FinalizeTabs {
        /// The tabs to keep, such as '[{"tabId":7,"status":"handoff"}]'
        #[arg(long, value_name = "JSON", default_value = "[]", value_parser = parse_json)]
        keep: Value,
    },
    /// Detach from the session's tabs, and leave them open
    TurnEnded,
    /// Send one CDP command
    Cdp {
        /// The command, such as Runtime.evaluate
        #[arg(long)]
        method: String,
        /// The tab
        #[arg(long, value_name = "ID")]
        tab_id: Option<i32>,
        /// The command's parameters
        #[arg(long, value_name = "JSON", default_value = "{}", value_parser = parse_object)]
        params: Map<String, Value>,
    },
    /// Move the drawn cursor; this sends no input
    #[command(allow_negative_numbers = true)]
    MoveMouse {
        #[command(flatten)]
        tab: Tab,
        /// CSS pixels from the left
        #[arg(long, default_value_t = 0.0)]
        x: f64,
        /// CSS pixels from the top
        #[arg(long, default_value_t = 0.0)]
        y: f64,
        /// Return only once the cursor is there
        #[arg(long, action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_value_t = true, default_missing_value = "true")]
        wait: bool,
    },
    /// Return the file chooser that a tab has opened, or wait for one
    WaitFileChooser(Tab),
    /// Answer a file chooser
    SetFileChooserFiles {
        /// From wait-file-chooser
        #[arg(long, value_name = "ID")]
        file_chooser_id: String,
        /// A file; repeat the flag, or separate paths with commas
        #[arg(long, value_name = "PATH", required = true)]
        file: Vec<String>,
    },
    /// Call any method
    Call {
        /// The method, such as getTabs
        #[arg(long)]
        method: String,
        /// Its parameters; session_id and turn_id are added if absent
        #[arg(long, value_name = "JSON", default_value = "{}", value_parser = parse_object)]
        params: Map<String, Value>,
    },
}

#[derive(Debug, clap::Args)]
pub struct Tab {
    /// The tab
    #[arg(long, value_name = "ID")]
    tab_id: i32,
}

impl Command {
    pub async fn run(self, connection: &Connection) -> Result<()> {
        let client = connection.open().await?;
        let timeout = Timeout::from(connection.timeout.unwrap_or(DEFAULT_TIMEOUT));
        let cdp = |tab: Option<i32>, method: &str, params: Value| {
            let target = tab.map(|tab| json!({ "tabId": tab }));
            let call = json!({ "target": target, "method": method, "commandParams": params, "timeoutMs": timeout });
            (m::ExecuteCdp::<Value>::NAME, call)
        };
        let print = |key: &str, value: Value| {
            print_json(&json!({ "id": "cli-1", "jsonrpc": "2.0", key: value }))
        };
        let is_wait = matches!(self, Self::WaitFileChooser(_));
        let (method, params) = match &self {
            Self::OpenTab { url } => {
                return open_tab(&client, url.as_deref().filter(|url| !url.is_empty())).await;
            }
            Self::Ping => (m::Ping::NAME, json!({})),
            Self::Info => (m::GetInfo::NAME, json!({})),
            Self::Tabs => (m::GetTabs::NAME, json!({})),
            Self::UserTabs => (m::GetUserTabs::NAME, json!({})),
            Self::TurnEnded => (m::TurnEnded::NAME, json!({})),
            Self::History { query, limit, from, to } => (
                m::GetUserHistory::NAME,
                json!({ "query": query, "limit": limit, "from": from, "to": to }),
            ),
            Self::Navigate { tab, url } => cdp(Some(tab.tab_id), NAVIGATE, json!({ "url": url })),
            Self::Cdp { method, tab_id, params } => cdp(*tab_id, method, json!(params)),
            Self::ClaimTab(tab) => (m::ClaimUserTab::NAME, json!({ "tabId": tab.tab_id })),
            Self::NameSession { name } => (m::NameSession::NAME, json!({ "name": name })),
            Self::FinalizeTabs { keep } => (m::FinalizeTabs::NAME, json!({ "keep": keep })),
            Self::MoveMouse { tab, x, y, wait } => (
                m::MoveMouse::NAME,
                json!({ "tabId": tab.tab_id, "x": x, "y": y, "waitForArrival": wait }),
            ),
            Self::WaitFileChooser(tab) => {
                (m::WaitForFileChooser::NAME, json!({ "tabId": tab.tab_id, "timeoutMs": timeout }))
            }
            Self::SetFileChooserFiles { file_chooser_id, file } => {
                let files: Vec<_> = file.iter().flat_map(|list| split_paths(list)).collect();
                (
                    m::SetFileChooserFiles::NAME,
                    json!({ "fileChooserId": file_chooser_id, "files": files }),
                )
            }
            Self::Call { method, params } if let Some(tool) = method.strip_prefix(page::PREFIX) => {
                let call = ToolCall { tool: tool.to_owned(), arguments: params.clone() };
                return match call.send(&client, connection.timeout).await {
                    Ok(result) => print("result", result.clone()).and(call.verdict(&result)),
                    Err(Error::Rpc(error)) => print("error", json!(error)).and(Err(error.into())),
                    Err(error) => Err(error.into()),
                };
            }
            Self::Call { method, params } => {
                let mut params = params.clone();
                params.entry("timeoutMs").or_insert_with(|| json!(timeout));
                (method.as_str(), json!(params))
            }
        };

        let is_navigation = params["method"] == NAVIGATE;
        match client.request(method, params).await {
            Ok(result) if is_navigation => {
                print("result", result.clone()).and(check_navigation(&result))
            }
            Ok(result) => print("result", result),
            Err(Error::Rpc(error)) if !(is_wait && error.kind() == ErrorKind::Timeout) => {
                print("error", json!(error)).and(Err(error.into()))
            }
            Err(error) => Err(error.into()),
        }
    }
}

/// The tab is printed even if its page fails, since it is open and the caller needs its id.
async fn open_tab(client: &Client, url: Option<&str>) -> Result<()> {
    let tab = client.create_tab().await?;
    let mut output = json!({ "tab": tab });
    let mut outcome = Ok(());
    if let Some(url) = url {
        let navigation = client.execute_cdp(tab.id, NAVIGATE, json!({ "url": url })).await;
        outcome = navigation.map_err(Into::into).and_then(|navigation| {
            output["navigate"] = navigation;
            check_navigation(&output["navigate"])
        });
    }
    print_json(&output).and(outcome)
}

/// Chrome reports a page that did not load inside a successful reply, and a download as aborted.
fn check_navigation(result: &Value) -> Result<()> {
    match result["errorText"].as_str() {
        Some(reason) if !reason.is_empty() && result["isDownload"] != true => {
            bail!("The page did not load: {reason}")
        }
        _ => Ok(()),
    }
}

/// A comma separates paths, unless it is part of the name of a file that exists.
fn split_paths(list: &str) -> Vec<String> {
    let paths = if Path::new(list).exists() { vec![list] } else { list.split(',').collect() };
    let absolute = |path: &str| std::path::absolute(path).unwrap_or_else(|_| PathBuf::from(path));
    paths.into_iter().map(|path| absolute(path).to_string_lossy().into_owned()).collect()
}

//! The protocol's methods as typed calls.

use std::path::{Path, PathBuf};

use serde_json::Value;
use tabwire_protocol::methods::{self as m, Keep, Target};
use tabwire_protocol::{ErrorKind, RpcError};

use crate::{
    CdpSessionId, ChooserId, Client, ClipboardItem, DownloadId, Error, FileChooser, HistoryEntry,
    Info, KeepStatus, Pattern, SessionSummary, TabId, TabInfo, UserTab,
};

/// What to look for in the history. The default is the newest 100 entries.
#[derive(Clone, Debug, Default)]
pub struct HistoryQuery {
    /// Words to look for in URLs and titles.
    pub query: Option<String>,
    /// The most entries to return.
    pub limit: Option<u32>,
    /// The earliest visit, such as `2026-05-01`.
    pub from: Option<String>,
    /// The latest visit.
    pub to: Option<String>,
    /// Several searches in place of `query`, whose results are merged.
    pub queries: Option<Vec<String>>,
}

impl Client {
    /// Checks the whole link: the extension answers.
    pub async fn ping(&self) -> Result<(), Error> {
        self.call(m::Ping {}).await.map(drop)
    }

    /// Describes the extension and its profile.
    pub async fn get_info(&self) -> Result<Info, Error> {
        self.call(m::GetInfo {}).await
    }

    /// Lists all sessions.
    pub async fn list_sessions(&self) -> Result<Vec<SessionSummary>, Error> {
        self.call(m::ListSessions {}).await
    }

    /// Sets the title of the session's tab group.
    pub async fn name_session(&self, name: &str) -> Result<(), Error> {
        self.call(m::NameSession { name: Some(name.to_owned()) }).await.map(drop)
    }

    /// Rules sites out for this session: all that are on `block`, and all that are not on `allow`
    /// unless that is empty. It cannot be undone, not even by finalizing.
    pub async fn restrict_session(
        &self,
        allow: &[Pattern],
        block: &[Pattern],
    ) -> Result<(), Error> {
        let (allow, block) = (allow.to_vec(), block.to_vec());
        self.call(m::RestrictSession { allow, block, ..Default::default() }).await.map(drop)
    }

    /// Opens a blank background tab.
    pub async fn create_tab(&self) -> Result<TabInfo, Error> {
        self.call(m::CreateTab {}).await
    }

    /// Lists the session's tabs.
    pub async fn get_tabs(&self) -> Result<Vec<TabInfo>, Error> {
        self.call(m::GetTabs {}).await
    }

    /// Lists all tabs, most recently used first.
    pub async fn get_user_tabs(&self) -> Result<Vec<UserTab>, Error> {
        self.call(m::GetUserTabs {}).await
    }

    /// Searches the browsing history, newest first.
    pub async fn get_user_history(&self, search: HistoryQuery) -> Result<Vec<HistoryEntry>, Error> {
        let HistoryQuery { query, limit, from, to, queries } = search;
        self.call(m::GetUserHistory { query, limit, from, to, queries }).await
    }

    /// Takes one of the user's tabs into the session.
    pub async fn claim_user_tab(&self, tab_id: TabId) -> Result<TabInfo, Error> {
        self.call(m::ClaimUserTab { tab_id }).await
    }

    /// Ends the work. Tabs not in `keep` are closed, or given back if they were claimed.
    pub async fn finalize_tabs(&self, keep: &[(TabId, KeepStatus)]) -> Result<(), Error> {
        self.finalize_tabs_with_warnings(keep).await.map(drop)
    }

    /// The same, and tells what was lost with the tabs, such as a page's unsaved work.
    pub async fn finalize_tabs_with_warnings(
        &self,
        keep: &[(TabId, KeepStatus)],
    ) -> Result<Vec<String>, Error> {
        let keep = keep.iter().map(|&(tab_id, status)| Keep { tab_id, status: Some(status) });
        Ok(self.call(m::FinalizeTabs { keep: keep.collect() }).await?.warnings.unwrap_or_default())
    }

    /// Detaches from all of the session's tabs, and leaves them open.
    pub async fn turn_ended(&self) -> Result<(), Error> {
        self.call(m::TurnEnded {}).await.map(drop)
    }

    /// Gives the session a browser context of its own, in a browser that `tabwire connect` serves.
    /// What is `None` stays as it was.
    pub async fn isolate_session(
        &self,
        permissions: Option<&[&str]>,
        cookies_file: Option<&Path>,
    ) -> Result<(), Error> {
        let permissions = permissions.map(|names| names.iter().map(ToString::to_string).collect());
        let cookies_file = cookies_file.map(absolute).transpose()?;
        self.call(m::IsolateSession { permissions, cookies_file }).await.map(drop)
    }

    /// Closes the tabs of the session's isolated context, and forgets all that they stored.
    pub async fn reset_context(&self) -> Result<(), Error> {
        self.call(m::ResetContext {}).await.map(drop)
    }

    /// Attaches the debugger. Calls that need it do this by themselves.
    pub async fn attach(&self, tab_id: TabId) -> Result<(), Error> {
        self.call(m::Attach { tab_id }).await.map(drop)
    }

    /// Detaches the debugger.
    pub async fn detach(&self, tab_id: TabId) -> Result<(), Error> {
        self.call(m::Detach { tab_id }).await.map(drop)
    }

    /// Sends a CDP command to a tab, and returns its result.
    pub async fn execute_cdp(
        &self,
        tab_id: TabId,
        method: &str,
        params: Value,
    ) -> Result<Value, Error> {
        self.execute(Target { tab_id: Some(tab_id), ..Target::default() }, method, params).await
    }

    /// Sends a CDP command to a child session of a tab, such as a cross-site frame.
    pub async fn execute_cdp_in(
        &self,
        tab_id: TabId,
        child: &CdpSessionId,
        method: &str,
        params: Value,
    ) -> Result<Value, Error> {
        let target =
            Target { tab_id: Some(tab_id), session_id: Some(child.clone()), target_id: None };
        self.execute(target, method, params).await
    }

    /// Moves the drawn cursor, and waits until it is there. It sends no input.
    pub async fn move_mouse(&self, tab_id: TabId, x: f64, y: f64) -> Result<(), Error> {
        self.call(m::MoveMouse { tab_id, x, y, wait_for_arrival: None }).await.map(drop)
    }

    /// Returns the file chooser that the tab has opened, or waits for one.
    pub async fn wait_for_file_chooser(&self, tab_id: TabId) -> Result<FileChooser, Error> {
        self.call(m::WaitForFileChooser { tab_id, timeout_ms: self.timeout().into() }).await
    }

    /// Answers a file chooser. Relative paths start at this process's working folder.
    pub async fn set_file_chooser_files(
        &self,
        chooser: &ChooserId,
        files: &[impl AsRef<Path>],
    ) -> Result<(), Error> {
        let files = files.iter().map(|file| absolute(file.as_ref())).collect::<Result<_, _>>()?;
        self.call(m::SetFileChooserFiles { file_chooser_id: chooser.clone(), files })
            .await
            .map(drop)
    }

    /// Returns the tab's oldest download that has not been handed out, or waits for one.
    pub async fn wait_for_download(&self, tab_id: TabId) -> Result<DownloadId, Error> {
        let wait = m::WaitForDownload { tab_id, timeout_ms: self.timeout().into() };
        Ok(self.call(wait).await?.download_id)
    }

    /// Waits for a download to end. `None` means that it failed or was cancelled.
    pub async fn download_path(&self, download: &DownloadId) -> Result<Option<PathBuf>, Error> {
        let wait =
            m::DownloadPath { download_id: download.clone(), timeout_ms: self.timeout().into() };
        Ok(self.call(wait).await?.path.map(PathBuf::from))
    }

    /// Reads the clipboard as text.
    pub async fn read_clipboard_text(&self, tab_id: TabId) -> Result<String, Error> {
        Ok(self.call(m::ReadClipboardText { tab_id }).await?.text)
    }

    /// Puts text on the clipboard.
    pub async fn write_clipboard_text(&self, tab_id: TabId, text: &str) -> Result<(), Error> {
        self.call(m::WriteClipboardText { tab_id, text: text.to_owned() }).await.map(drop)
    }

    /// Reads the clipboard in all its formats.
    pub async fn read_clipboard(&self, tab_id: TabId) -> Result<Vec<ClipboardItem>, Error> {
        Ok(self.call(m::ReadClipboard { tab_id }).await?.items)
    }

    /// Puts text, HTML or a PNG image on the clipboard.
    pub async fn write_clipboard(
        &self,
        tab_id: TabId,
        items: Vec<ClipboardItem>,
    ) -> Result<(), Error> {
        self.call(m::WriteClipboard { tab_id, items }).await.map(drop)
    }

    async fn execute(&self, target: Target, method: &str, params: Value) -> Result<Value, Error> {
        self.call(m::ExecuteCdp {
            target: Some(target),
            method: method.to_owned(),
            command_params: Some(params),
            timeout_ms: self.timeout().into(),
        })
        .await
    }
}

pub(crate) fn absolute(file: &Path) -> Result<String, RpcError> {
    let path = std::path::absolute(file).ok().and_then(|path| path.to_str().map(str::to_owned));
    path.ok_or_else(|| RpcError::new(ErrorKind::File, format!("{file:?} is empty or not UTF-8")))
}

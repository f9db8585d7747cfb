//! End-to-end tests. Unless a test says otherwise, the agent's tab is in the background of a real
//! window, behind the user's.

mod agent;
mod agent_loop;
mod agent_settings;
mod archive;
mod arguments;
mod background;
mod cdp;
mod cli;
mod clipboard;
mod connect;
mod contract;
mod downloads;
mod endpoint;
mod habits;
mod hard_pages;
mod installer;
mod isolation;
mod keyboard;
mod launch;
mod letting_go;
mod libraries;
mod load;
mod manual;
mod mcp;
mod neighbours;
mod pdf_files;
mod plans;
mod policy;
mod profiles;
mod recordings;
mod recovery;
mod relay;
mod routines;
mod sdks;
mod secrets;
mod sessions;
mod shared_window;
mod socket;
mod takeover;
mod uploads;
mod users_browser;
mod verbs;

mod prelude {
    pub use serde_json::{Value, json};
    pub use tabwire_sdk::{
        Browser, Client, ErrorKind, KeepStatus, LoadState, Notification, Tab, TabId,
    };
    pub use tabwire_tests::page::*;
    pub use tabwire_tests::*;

    /// Checks a failure's kind, and that its message or hint says `words`.
    #[track_caller]
    pub fn assert_fails<T: std::fmt::Debug>(
        outcome: Result<T, tabwire_sdk::Error>,
        kind: ErrorKind,
        words: &str,
    ) {
        let error = outcome.unwrap_err();
        assert!(error.kind() == Some(kind) && error.to_string().contains(words), "{error:?}");
    }

    pub async fn tab_ids(client: &Client) -> Vec<TabId> {
        client.get_tabs().await.unwrap().iter().map(|tab| tab.id).collect()
    }

    pub async fn claim(client: &Client, tab: TabId) -> Tab {
        client.claim_user_tab(tab).await.unwrap();
        Browser::from(client.clone()).tab(tab)
    }

    /// Waits until a script is true in the page.
    pub async fn until_page(tab: &Tab, script: &str) {
        until(script, async || tab.evaluate(script).await.is_ok_and(|value| value == true)).await;
    }

    /// A page that asks before it is left, once it has been clicked.
    pub const GUARDED: &str = "<button>Edit</button><script>addEventListener('beforeunload', event => event.preventDefault())</script>";
}

//! Switching between the session's tabs, and closing them.

use serde_json::json;
use tabwire_protocol::page::ActionResult;
use tabwire_protocol::watch::WatchTab;

use super::{Plan, Style};
use crate::error::{Error, Result};
use crate::session::Call;

pub async fn switch(call: &Call<'_>) -> Result<ActionResult> {
    let tab = call
        .options
        .tab_id
        .ok_or_else(|| Error::invalid("switch_tab needs tabId, from getTabs or newTabs"))?;
    let plan = Plan::new(call, Style::Passive, format!("switch to tab {tab}"));
    let mut result = ActionResult { tab_id: Some(tab), ..plan.blank() };
    let switching = async {
        call.watch(WatchTab { tab_id: Some(tab), select: true }).await?;
        let tabs = call.session.backend.tabs().await?;
        let url = tabs.iter().find(|other| other.id == tab).map_or("", |tab| &tab.url);
        result.navigation.to = call.session.secrets.borrow().mask_url(url);
        result.navigation.from.clone_from(&result.navigation.to);
        Ok(())
    };
    let outcome = switching.await;
    plan.conclude(result, outcome)
}

pub async fn close(call: &Call<'_>) -> Result<ActionResult> {
    let plan = Plan::new(call, Style::Passive, "close the tab");
    let mut result = plan.blank();
    let closing = async {
        let page = call.page().await?;
        result.tab_id = Some(page.id);
        let saved = page.let_save(0).await;
        page.tab.journal.borrow_mut().expects_closing = true;
        let closed = page.send("Page.close", json!({})).await;
        page.tab.journal.borrow_mut().expects_closing = closed.is_ok();
        closed?;
        result.warnings = page.losses(saved);
        let open: Vec<_> = call.session.backend.tabs().await?.iter().map(|tab| tab.id).collect();
        call.session.keep_tabs(&open);
        Ok(())
    };
    let outcome = closing.await;
    plan.conclude(result, outcome)
}

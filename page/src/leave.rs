//! Before a page is left or its tab is closed: time for it to save, and warnings of what is lost.

use std::rc::Rc;

use futures_util::future::join_all;
use tabwire_protocol::cdp::runtime::Evaluate;
use tabwire_protocol::methods::{Keep, SessionTab};
use tabwire_protocol::watch::WatchTab;
use tabwire_protocol::{CdpSessionId, ErrorKind};
use tokio::time::{Instant, timeout};

use crate::check::Check;
use crate::deadline::{Deadline, Wait};
use crate::error::Obstacle;
use crate::page::Page;
use crate::session::{DEFAULT_TIMEOUT, Session};

const SAYS_UNSAVED: &str = include_str!("../generated/unsaved.js");

impl Page<'_> {
    /// Waits a while for the page to save, and then says whether it has nothing unsaved.
    /// `step` is the move through the history that is planned, or 0.
    pub async fn let_save(&self, step: i64) -> Check {
        let end = Instant::now() + self.deadline.share(Wait::Save);
        let mut saved = self.is_saved(step).await;
        loop {
            let is_unsaved = matches!(saved, Check::Fails(_));
            let left = end.saturating_duration_since(Instant::now());
            if left.is_zero() || !(is_unsaved || self.journal().network.writes.is_saving()) {
                return saved;
            }
            // A page that saves to a socket or to its own storage gives no event.
            let pause = left.min(self.deadline.share(Wait::Event) / 2);
            let ended = self.journal().network.writes.ended();
            self.waits_for(pause, |journal| journal.network.writes.ended() != ended).await;
            if is_unsaved {
                saved = self.is_saved(step).await;
            }
        }
    }

    async fn is_saved(&self, step: i64) -> Check {
        if self.journal().is_over() || self.obstacle.borrow().is_some() {
            return Check::Holds;
        }
        if self.journal().open_dialog.is_some() {
            return Check::Unknown("a dialog was open".to_owned());
        }
        let frames: Vec<_> =
            self.journal().children.values().filter(|_| step == 0).cloned().collect();
        let script =
            Evaluate { expression: format!("{SAYS_UNSAVED}({step})"), ..Evaluate::default() };
        let ask = async |child: Option<CdpSessionId>| match timeout(
            self.deadline.share(Wait::Frame),
            self.send_to(child, script.clone()),
        )
        .await
        {
            Ok(Ok(answer)) => answer.result.value?.as_bool(),
            Ok(Err(error)) if error.kind() == ErrorKind::TabCrashed => Some(false),
            _ => None,
        };
        let answers =
            join_all([None].into_iter().chain(frames.into_iter().map(Some)).map(ask)).await;
        if answers.contains(&Some(true)) {
            Check::Fails(Obstacle::Navigation.because("said that it had unsaved work"))
        } else if answers.contains(&None) {
            Check::Unknown("it or one of its frames did not answer".to_owned())
        } else {
            Check::Holds
        }
    }

    /// The warnings for a tab that closes.
    pub fn losses(&self, saved: Check) -> Vec<String> {
        let unsaved = match saved {
            Check::Holds => None,
            Check::Fails(error) => {
                Some(format!("the page {error}, which is lost when its tab closes"))
            }
            Check::Unknown(why) => {
                Some(format!("whether the page had unsaved work is unknown: {why}"))
            }
        };
        let journal = self.journal();
        let open = journal.network.writes.awaited();
        let open =
            open.map(|write| format!("{write} had no answer yet, so its outcome is unknown"));
        let held = (journal.gate.holds_since(0)).then(|| {
            "a write was still waiting for the user's answer, and is never sent".to_owned()
        });
        unsaved.into_iter().chain(open).chain(held).collect()
    }
}

impl Session {
    /// Lets the pages that `finalizeTabs` will close finish saving, and returns the warnings for its
    /// result. `tabs` lists the session's tabs.
    pub async fn prepare_to_finalize(
        &self,
        tabs: impl Future<Output = Option<Vec<SessionTab>>>,
        keep: &[Keep],
    ) -> Vec<String> {
        let limit = Deadline::new(None, DEFAULT_TIMEOUT).share(Wait::Frame);
        // A browser that does not list its tabs will not close them either.
        let Ok(Some(tabs)) = timeout(limit, tabs).await else { return Vec::new() };
        let each = tabs.iter().map(async |tab| {
            let known = self.tabs.borrow().get(&tab.id).cloned();
            let stays = tab.claimed || keep.iter().any(|kept| kept.tab_id == tab.id);
            let mut warnings = Vec::new();
            if !stays && tab.taken_over {
                warnings.push("the user has taken it over, so it stays open".to_owned());
            } else if !stays && (tab.attached || known.is_some()) {
                warnings = self.prepare_to_close(tab).await;
            }
            if let Some(known) = known {
                warnings.extend(known.journal.borrow_mut().take_warnings(&self.secrets.borrow()));
            }
            warnings
                .into_iter()
                .map(|warning| format!("tab {}: {warning}", tab.id))
                .collect::<Vec<_>>()
        });
        join_all(each).await.concat()
    }

    async fn prepare_to_close(&self, tab: &SessionTab) -> Vec<String> {
        let deadline = Deadline::new(None, DEFAULT_TIMEOUT);
        let watching = self.backend.watch(WatchTab { tab_id: Some(tab.id), ..WatchTab::default() });
        let watched = match timeout(deadline.share(Wait::Frame), watching).await {
            Ok(Ok(Some(watched))) => watched,
            Ok(Err(held)) if held.kind() == ErrorKind::Unanswered => {
                return vec![
                    "a form was still waiting for the user's answer, and is never sent".to_owned(),
                ];
            }
            // The tab has gone, or the session may not look at it, which `finalizeTabs` will say.
            Ok(_) => return Vec::new(),
            Err(_) => {
                return vec!["the page did not answer, so it may have had unsaved work".to_owned()];
            }
        };
        let known = Rc::clone(self.tabs.borrow_mut().entry(tab.id).or_default());
        known.reconcile(&watched);
        let page = Page::new(self, watched, known, deadline, &|| false);
        // The user may be at work in a tab that was handed off, so it is asked only once.
        let saved = if tab.handed_off { page.is_saved(0).await } else { page.let_save(0).await };
        page.tab.journal.borrow_mut().expects_closing = true;
        page.losses(saved)
    }
}

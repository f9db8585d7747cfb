//! Where the user has a say in an action: the site policy, and a tab that needs them.

use tabwire_protocol::page::{ActionResult, AskUser};
use tabwire_protocol::watch::Review;
use tabwire_protocol::{ErrorKind, RpcError, TabId};

use super::{Acting, Plan, Style};
use crate::error::{Error, Result, at_most};
use crate::session::Call;

const MAX_MESSAGE_BYTES: usize = 2000;

pub async fn ask(call: &Call<'_>, AskUser { message }: AskUser) -> Result<ActionResult> {
    at_most("message", &message, MAX_MESSAGE_BYTES)?;
    if message.trim().is_empty() {
        return Err(Error::invalid("ask_user needs a message that says what the user is to do"));
    }
    let plan = Plan::new(call, Style::Passive, "get the user's help");
    let (mut result, backend) = (plan.blank(), &call.session.backend);
    let asking = async {
        let page = call.page().await?;
        result.tab_id = Some(page.id);
        result.navigation.from = call.session.url_of(page.id).await?;
        backend.lend_tab(page.id, message, page.deadline.timeout()).await?;
        result.navigation.to = call.session.url_of(page.id).await?;
        result.navigation.changed = result.navigation.from != result.navigation.to;
        Ok(())
    };
    let outcome = asking.await;
    plan.conclude(result, outcome)
}

impl Acting<'_> {
    /// Waits for the user's answers to the action's writes, and for what follows from a yes.
    /// It fails as [`Self::check_policy`] does.
    pub async fn follow_approvals(&self) -> Result<()> {
        self.check_policy().await?;
        let mut mark = self.marks.borrow().writes;
        while self.page.is_gated && self.page.until_writes_are_answered(&mut mark).await {
            self.settle().await;
            self.check_policy().await?;
        }
        Ok(())
    }

    /// An action that went on while the user types would move their caret.
    pub async fn until_user_acts(&self) -> Error {
        let before = self.page.journal().user_inputs;
        self.page.until(|journal| (journal.user_inputs != before).then_some(())).await;
        let message = "the user began to type or click in the tab, so it may be partly done";
        RpcError::new(ErrorKind::TakenOver, message)
            .with_hint("look at the page when they have paused, or work in a new tab")
            .into()
    }

    /// Fails if the action led to a page that the policy refused. While the user is asked about one,
    /// this waits, and then follows it.
    async fn check_policy(&self) -> Result<()> {
        let page = &self.page;
        if !(page.is_restricted || page.is_gated) || page.journal().is_closed {
            return Ok(());
        }
        loop {
            let commits = page.journal().commits;
            if !self.review(page.id).await? {
                break;
            }
            let left = page.deadline.for_command();
            // A quick answer has brought the page while the action was still settling.
            page.waits_for(left, |journal| journal.commits != commits || !journal.is_error_page)
                .await;
            self.settle().await;
        }
        let opened: Vec<_> =
            self.result().structure.new_tabs.iter().map(|tab| tab.tab_id).collect();
        for tab in opened {
            if self.review(tab).await? {
                self.warn(format!("the user approved the page of tab {tab}, which is now loading"));
            }
        }
        Ok(())
    }

    /// Returns whether the tab's navigation is being made again.
    async fn review(&self, tab: TabId) -> Result<bool> {
        let reviewing = self.page.session.backend.review(tab, self.page.deadline.left());
        let Review { warnings, is_repeated } =
            super::unless_gone(reviewing.await.map_err(Error::from))?.unwrap_or_default();
        warnings.into_iter().for_each(|warning| self.warn(warning));
        Ok(is_repeated)
    }
}

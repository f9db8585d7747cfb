//! Lets unused tabs sleep, and detaches from the sessions that no one is connected to.

use std::collections::HashSet;

use crate::state::State;
use crate::state::attachment::Wakefulness;
use crate::state::interception::Stage;
use crate::{Backend, Browser};

const SWEEP_MS: u32 = 500;

impl<B: Browser> Backend<B> {
    /// Does what is due with time, for ever. `also` is the browser's own share of that.
    pub async fn keep_sweeping(&'static self, also: impl Fn()) {
        loop {
            B::sleep(SWEEP_MS).await;
            self.sweep();
            also();
        }
    }

    fn sweep(&'static self) {
        let now = B::now();
        let (mut to_rest, mut only_read, mut to_detach) = (Vec::new(), Vec::new(), Vec::new());
        self.write(|State { durable, activity, questions, .. }| {
            for (&tab, attachment) in &durable.attachments {
                let owner = durable.sessions.tab(tab).map(|owned| &owned.session);
                // Without the debugger, a gated page could send not even what the user has allowed.
                let needs_gate = attachment.interception.stage != Stage::Off
                    && !durable.writes.users_turn.contains(&tab);
                if !needs_gate
                    && owner.is_some_and(|session| activity.may_detach(session, tab, now))
                {
                    to_detach.push(tab);
                } else if let Some(rest) = activity.rest_due(tab, now)
                    && ![rest, Wakefulness::Asleep].contains(&attachment.wakefulness)
                {
                    to_rest.push((tab, rest));
                } else if attachment.intercepts_choosers
                    && !activity.has_call(tab)
                    && !activity.has_gesture(tab, now)
                {
                    only_read.push(tab);
                }
            }
            let sessions: HashSet<_> = durable.sessions.ids().collect();
            activity.retain(|tab| durable.sessions.tab(tab).is_some(), |id| sessions.contains(id));
            questions.expire(now);
        });
        self.forget_unused_locks();
        to_rest.into_iter().for_each(|(tab, depth)| self.rest(tab, depth));
        only_read.into_iter().for_each(|tab| self.release_choosers(tab));
        if !to_detach.is_empty() {
            B::spawn(async move { B::warn_on_error(self.detach_all(to_detach).await) });
        }
    }
}

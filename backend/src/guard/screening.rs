//! Applies the policy to a client's CDP commands, and to the results and events that it gets.

use std::time::Duration;

use serde_json::Value;
use tabwire_protocol::cdp::page::{GetNavigationHistory, Navigation};
use tabwire_protocol::methods::Timeout;
use tabwire_protocol::policy::Hook;
use tabwire_protocol::{SessionId, TabId};

use super::BLOCKED_BY_CLIENT;
use crate::debugger::Command;
use crate::policy::Verdict;
use crate::policy::cdp::{self, Need, Requests};
use crate::state::State;
use crate::state::questions::Subject;
use crate::{Backend, Browser, Payload, Result};

/// How long after a navigation's answer Chrome may take to say which URL it stopped.
const BLOCK_REPORT_MS: u32 = 2_000;

/// Chrome itself follows twenty redirects.
const MAX_APPROVED_REDIRECTS: usize = 20;

/// Counts a `Page.navigate` as under way for as long as it lives.
struct Navigating<B: Browser>(&'static Backend<B>, TabId);

impl<B: Browser> Drop for Navigating<B> {
    fn drop(&mut self) {
        self.0.write(|state| {
            let page = state.pages.of(self.1);
            page.navigating = page.navigating.saturating_sub(1);
        });
    }
}

impl<B: Browser> Command<'_, B> {
    /// Runs a command that the policy has a say in. Approvals and the command share the `timeout`.
    pub(crate) async fn carry_out_screened(&mut self, timeout: Timeout) -> Result<B::Payload> {
        let (backend, session, tab) = (self.backend, self.lease.session, self.target.tab);
        let deadline = B::now() + f64::from(timeout.millis());
        let left = || Timeout::from(Duration::from_millis((deadline - B::now()).ceil() as u64));
        let mut params: Value = self.params.read()?;
        let need = backend.write(|State { durable, pages, .. }| {
            cdp::screen(
                &durable.limits.access(session),
                &pages.of(tab).requests,
                self.method,
                &params,
            )
        })?;
        match need {
            None => {}
            // What a page of the session has copied is pasted in place of the user's clipboard.
            Some(Need::Approval(Hook::Clipboard))
                if cdp::is_paste(&params)
                    && backend.read(|state| state.durable.sessions.has_copy(session)) => {}
            Some(Need::Approval(hook)) => {
                backend.confirm(session, hook, self.detail(hook, &params), left()).await?
            }
            Some(Need::Visit(url)) if self.method != "Page.navigate" => {
                self.refuse_if_denied(&url)?
            }
            Some(Need::Visit(url)) => self.admit_visit(&url, left()).await?,
            Some(Need::Entry(id)) => self.admit_visit(&self.entry_url(id).await?, left()).await?,
        }
        let limits_sites = backend.read(|state| state.access(session).limits_sites());
        if self.method != "Page.navigate" || !limits_sites || self.target.child.is_some() {
            return self.filter_result(self.carry_out(left()).await?);
        }

        backend.write(|state| state.pages.of(tab).navigating += 1);
        let _navigating = Navigating(backend, tab);
        for _ in 0..MAX_APPROVED_REDIRECTS {
            backend.write(|state| state.pages.of(tab).stopped_url = None);
            let answer = self.carry_out(left()).await?;
            let Some(url) = self.blocked_redirect(answer.read().unwrap_or_default()).await else {
                return Ok(answer);
            };
            self.admit_visit(&url, left()).await?;
            params["url"] = url.into();
            self.params = Payload::of(&params);
        }
        self.carry_out(left()).await
    }

    /// The URL at which the session's own limits ended a navigation.
    async fn blocked_redirect(&self, answer: Navigation) -> Option<String> {
        let wait = if answer.error_text? == BLOCKED_BY_CLIENT { BLOCK_REPORT_MS } else { 0 };
        let stopped =
            self.backend.until(|state| state.pages.get(self.target.tab)?.stopped_url.clone());
        B::timeout(wait, stopped).await.filter(|url| !self.verdict(url).is_open())
    }

    /// Returns once the tab may open the URL, which may take the user's approval.
    async fn admit_visit(&self, url: &str, timeout: Timeout) -> Result<()> {
        self.backend.settle_known_sites();
        let site = match self.verdict(url) {
            Verdict::Ask(site) => site,
            verdict => return verdict.without_asking(),
        };
        B::ask_user(
            self.backend,
            self.lease.session,
            Subject::Visit(self.target.tab, site.into()),
            timeout,
        )
        .await?;
        // The policy may have changed while the user thought.
        self.refuse_if_denied(url)
    }

    fn verdict(&self, url: &str) -> Verdict {
        self.backend.read(|state| state.access(self.lease.session).verdict(url))
    }

    fn refuse_if_denied(&self, url: &str) -> Result<()> {
        if let Verdict::Deny(refusal) = self.verdict(url) { Err(refusal) } else { Ok(()) }
    }

    fn filter_result(&self, answer: B::Payload) -> Result<B::Payload> {
        self.backend.read(|state| {
            let access = state.access(self.lease.session);
            if !access.is_filtered() || !cdp::has_filtered_result(self.method) {
                return Ok(answer);
            }
            let mut result = answer.read()?;
            cdp::filter_result(&access, self.method, &mut result);
            Ok(Payload::of(&result))
        })
    }

    /// A page that Chrome has kept whole comes back with no request for a rule to stop.
    async fn entry_url(&self, id: i64) -> Result<String> {
        self.backend.attach(self.lease.session, self.target.tab).await?;
        self.lease.permit()?;
        let history = self.backend.send(&self.target.tab.into(), GetNavigationHistory {}).await?;
        let Some(entry) = history.entries.into_iter().find(|entry| entry.id == id) else {
            return Ok(String::new());
        };
        B::check_destination(&entry.url).map(|()| entry.url)
    }

    fn detail(&self, hook: Hook, params: &Value) -> String {
        if hook != Hook::Upload && cdp::is_copy(params) {
            return "To replace what you copied".to_owned();
        }
        if hook != Hook::Upload {
            return format!("To paste it into {}", self.backend.describe_site(self.target.tab));
        }
        let files = params.get("files").unwrap_or(&params["data"]["files"]).as_array();
        self.backend
            .upload_detail(self.target.tab, files.into_iter().flatten().filter_map(Value::as_str))
    }
}

impl<B: Browser> Backend<B> {
    /// An event as the session may see it.
    pub(crate) fn filter_event(
        &self,
        session: &SessionId,
        tab: TabId,
        method: &str,
        params: B::Payload,
    ) -> B::Payload {
        if !Requests::is_filtered(method) || !self.read(|state| state.access(session).is_filtered())
        {
            return params;
        }
        let mut params = params.read().unwrap_or_default();
        self.write(|State { durable, pages, .. }| {
            pages.of(tab).requests.filter_event(
                &durable.limits.access(session),
                method,
                &mut params,
            );
        });
        Payload::of(&params)
    }
}

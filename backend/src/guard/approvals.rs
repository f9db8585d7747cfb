//! Questions to the user, and what their answers allow.

use tabwire_protocol::link::ToHost;
use tabwire_protocol::methods::Timeout;
use tabwire_protocol::policy::{Edit, Hook, Outcome, WriteLevel};
use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};

use crate::policy::{Access, Verdict};
use crate::state::questions::{Answer, Question, QuestionId, Subject};
use crate::{Backend, Browser, Result, Urgency};

/// Leaves the question when its call ends in any way.
struct Waiter<B: Browser>(&'static Backend<B>, QuestionId);

impl<B: Browser> Drop for Waiter<B> {
    fn drop(&mut self) {
        self.0.write(|state| state.questions.leave(&self.1, B::now()));
    }
}

impl<B: Browser> Backend<B> {
    /// Asks if the user has switched the hook on. `detail` says exactly what they would approve.
    pub async fn confirm(
        &'static self,
        session: &SessionId,
        hook: Hook,
        detail: String,
        timeout: Timeout,
    ) -> Result<()> {
        if !self.read(|state| state.access(session).confirms(hook)) {
            return Ok(());
        }
        Box::pin(B::ask_user(self, session, Subject::Hook(hook, detail), timeout)).await?;
        self.read(|state| state.require_active(session))
    }

    /// Opens a question, or joins the same one, and waits for [`Self::on_answer`]. `announce` runs
    /// if the question is new.
    pub async fn await_answer(
        &'static self,
        session: &SessionId,
        subject: &Subject,
        timeout: Timeout,
        announce: impl FnOnce(),
    ) -> Result<()> {
        let new = QuestionId(B::random_id());
        let is_for_model = self.read(|state| is_for_model(&state.access(session), subject));
        let question = Question {
            id: new.clone(),
            session: session.clone(),
            subject: subject.clone(),
            is_for_model,
        };
        let waiter = Waiter(self, self.write(|state| state.questions.join(question, B::now()))?);
        if waiter.1 == new {
            announce();
        }
        let answered = self.until(|state| {
            // The user may also answer by changing the config.
            let by_policy = settled_by_policy(&state.access(session), subject);
            let hold = || {
                state
                    .require_active(session)
                    .err()
                    .filter(|_| !matches!(subject, Subject::Help(..)))
            };
            (by_policy.map(|verdict| verdict.map(|()| Some(Answer::Always))))
                .or_else(|| hold().map(Err))
                .or_else(|| state.questions.outcome(&waiter.1).map(Ok))
        });
        let (outcome, result) = match B::timeout(timeout.millis(), answered).await.transpose()? {
            Some(Some(answer @ (Answer::Once | Answer::Always))) => {
                self.write(|state| state.questions.answer(&waiter.1, answer));
                (Outcome::Approved, Ok(()))
            }
            Some(Some(Answer::No)) => (Outcome::Declined, Err(declined(subject, is_for_model))),
            Some(None) => {
                drop(waiter);
                self.read(|state| state.require_active(session))?;
                let message = "The question was withdrawn before the user answered: its tab closed or went on";
                return Err(RpcError::new(ErrorKind::Unanswered, message));
            }
            None => (Outcome::Unanswered, Err(unanswered(subject))),
        };
        self.audit_question(session, subject, outcome);
        result
    }

    /// Takes the user's answer. A question that offers levels gets "ask before changes".
    pub fn on_answer(&self, id: &QuestionId, answer: Answer) {
        self.on_answer_with_level(id, answer, WriteLevel::Ask);
    }

    /// The same, with the level that they chose.
    pub fn on_answer_with_level(&self, id: &QuestionId, answer: Answer, level: WriteLevel) {
        let Some(question) = self.write(|state| state.questions.answer(id, answer)) else { return };
        let level = question.offers_levels().then_some(level);
        let Question { session, subject, is_for_model, .. } = question;
        // No call is left to log it.
        if self.read(|state| state.questions.outcome(id)) == Some(None) {
            let outcome = if answer == Answer::No { Outcome::Declined } else { Outcome::Approved };
            self.audit_question(&session, &subject, outcome);
        }
        let lasting = self.write(|state| match subject {
            _ if answer == Answer::No => Vec::new(),
            Subject::Help(..) => Vec::new(),
            Subject::Write(_, write) => vec![Edit::Endpoint(write.endpoint, true)],
            Subject::Visit(tab, site) => {
                state.durable.limits.approve_site(&session, tab, site.clone());
                // The first entry in `allow` would close all other sites.
                let Some(level) = level else { return vec![Edit::Allow(site)] };
                state.durable.limits.choose_level(&session, &site, level);
                let lasting = Some(level).filter(|level| *level < WriteLevel::Allow);
                vec![
                    Edit::ModelWrites(site.on_any_port(), lasting),
                    Edit::ModelSite(site.on_any_port(), true),
                ]
            }
            Subject::Hook(hook, _) => {
                if level.is_some() {
                    state.durable.limits.swap_claim_level(&session, level);
                }
                let is_needed = state.access(&session).model_needs(hook);
                // A yes to one tab is none to the next.
                if is_for_model && hook != Hook::Claim {
                    state.durable.limits.approve_hook(&session, hook);
                }
                let unconfirm = (!is_for_model).then_some(Edit::Confirm(hook, false));
                unconfirm
                    .into_iter()
                    .chain(is_needed.then_some(Edit::ModelAllow(hook, true)))
                    .collect()
            }
        });
        for edit in lasting.into_iter().filter(|_| answer == Answer::Always) {
            self.browser.send_to_host(ToHost::EditPolicy(edit), Urgency::Now);
        }
    }

    pub fn audit_question(&self, session: &SessionId, subject: &Subject, outcome: Outcome) {
        match subject {
            Subject::Visit(_, site) => {
                self.audit(session, "navigation", Some(site.to_string()), outcome)
            }
            Subject::Hook(hook, _) => self.audit(session, &hook.to_string(), None, outcome),
            Subject::Write(_, write) => {
                self.audit(session, "write", Some(write.endpoint.site().to_string()), outcome)
            }
            Subject::Help(..) => {}
        }
    }

    pub(crate) fn upload_detail<'a>(
        &self,
        tab: TabId,
        paths: impl Iterator<Item = &'a str>,
    ) -> String {
        format!("To {}: {}", self.describe_site(tab), paths.collect::<Vec<_>>().join(", "))
    }

    pub(super) fn describe_site(&self, tab: TabId) -> String {
        self.read(|state| {
            state.pages.top(tab).filter(|top| !top.is_empty()).unwrap_or("a blank page").to_owned()
        })
    }
}

pub fn unanswered(subject: &Subject) -> RpcError {
    let message =
        format!("The user has not answered in time. The session asked to {}.", subject.purpose());
    let hint = match subject {
        Subject::Help(..) => "this is no refusal; ask again, or give a longer timeoutMs",
        _ => {
            "this is no refusal: tell the user that a question is waiting in the tabwire popup, and try again once they have answered"
        }
    };
    RpcError::new(ErrorKind::Unanswered, message).with_hint(hint)
}

fn settled_by_policy(access: &Access<'_>, subject: &Subject) -> Option<Result<()>> {
    access.policy().ok()?;
    match subject {
        Subject::Visit(_, site) => match access.verdict(&site.to_string()) {
            Verdict::Ask(_) => None,
            verdict => Some(verdict.without_asking()),
        },
        Subject::Hook(hook, _) => (!access.confirms(*hook)).then_some(Ok(())),
        Subject::Write(_, write) => {
            let allowed = &access.policy().ok()?.endpoints;
            allowed.iter().any(|entry| entry.covers(&write.endpoint)).then_some(Ok(()))
        }
        Subject::Help(..) => None,
    }
}

fn is_for_model(access: &Access<'_>, subject: &Subject) -> bool {
    match subject {
        Subject::Visit(..) => access.guarded().is_some(),
        Subject::Hook(hook, _) => !access.without_model().confirms(*hook),
        Subject::Help(..) | Subject::Write(..) => false,
    }
}

fn declined(subject: &Subject, is_for_model: bool) -> RpcError {
    let rule = match subject {
        Subject::Visit(..) if !is_for_model => "[policy] has unlisted = \"ask\"; ".to_owned(),
        Subject::Hook(hook, _) if !is_for_model => format!("[policy] has \"{hook}\" in confirm; "),
        _ => String::new(),
    };
    let message = format!("The user said no. The session asked to {}.", subject.purpose());
    RpcError::new(ErrorKind::Declined, message)
        .with_hint(format!("{rule}do not try another way unless they say so"))
}

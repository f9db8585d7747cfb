//! Asks the user, and waits. Only the popup can answer.

use serde_json::json;
use tabwire_protocol::link::ToHost;
use tabwire_protocol::methods::Timeout;
use tabwire_protocol::policy::{Edit, Gate, Hook, Outcome, Verdict};
use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};
use wasm_bindgen_futures::spawn_local;

use super::{outbox, policy, until, update, with};
use crate::chrome::{self, runtime};
use crate::state::questions::{Answer, Question, QuestionId, Subject};
use crate::time;

const NOTIFICATION: &str = "question";

/// Leaves the question when its call ends in any way.
struct Waiter(QuestionId);

impl Drop for Waiter {
    fn drop(&mut self) {
        update(|worker| worker.questions.leave(&self.0, time::now()));
    }
}

/// Asks if the user has switched the hook on. `detail` says exactly what they would approve.
pub async fn confirm(
    session: &SessionId,
    hook: Hook,
    detail: String,
    timeout: Timeout,
) -> Result<(), RpcError> {
    if !with(|worker| worker.gate(session).confirms(hook)) {
        return Ok(());
    }
    Box::pin(ask(session, Subject::Hook(hook, detail), timeout)).await?;
    with(|worker| worker.require_active(session))
}

pub async fn ask(session: &SessionId, subject: Subject, timeout: Timeout) -> Result<(), RpcError> {
    let waiter = pose(session, &subject)?;
    let answered = until(|worker| {
        // The user may also answer by changing the config.
        match settled_by_policy(&worker.gate(session), &subject) {
            Some(Ok(())) => drop(worker.questions.answer(&waiter.0, Answer::Always)),
            Some(Err(refusal)) => return Some(Err(refusal)),
            None => {}
        }
        if let (Err(hold), false) =
            (worker.require_active(session), matches!(subject, Subject::Help(..)))
        {
            return Some(Err(hold));
        }
        worker.questions.outcome(&waiter.0).map(Ok)
    });
    let (outcome, result) = match time::within(timeout.millis(), answered).await.transpose()? {
        Some(Some(Answer::Once | Answer::Always)) => (Outcome::Approved, Ok(())),
        Some(Some(Answer::No)) => (Outcome::Declined, Err(declined(session, &subject))),
        Some(None) => {
            drop(waiter);
            with(|worker| worker.require_active(session))?;
            let message =
                "The question was withdrawn before the user answered: its tab closed or went on";
            return Err(RpcError::new(ErrorKind::Unanswered, message));
        }
        None => (Outcome::Unanswered, Err(unanswered(&subject))),
    };
    audit(session, &subject, outcome);
    result
}

fn settled_by_policy(gate: &Gate<'_>, subject: &Subject) -> Option<Result<(), RpcError>> {
    gate.policy().ok()?;
    match subject {
        Subject::Visit(_, site) => match gate.verdict(&site.to_string()) {
            Verdict::Ask(_) => None,
            verdict => Some(verdict.without_asking()),
        },
        Subject::Hook(hook, _) => (!gate.confirms(*hook)).then_some(Ok(())),
        Subject::Help(..) => None,
    }
}

fn audit(session: &SessionId, subject: &Subject, outcome: Outcome) {
    match subject {
        Subject::Visit(_, site) => {
            policy::audit(session, "navigation", Some(site.to_string()), outcome)
        }
        Subject::Hook(hook, _) => policy::audit(session, &hook.to_string(), None, outcome),
        Subject::Help(..) => {}
    }
}

/// The user's answer, from the popup.
pub fn answer(id: &QuestionId, answer: Answer) {
    let Some(Question { session, subject, is_for_model, .. }) =
        update(|worker| worker.questions.answer(id, answer))
    else {
        return;
    };
    // No call is left to log it.
    if with(|worker| worker.questions.outcome(id)) == Some(None) {
        let outcome = if answer == Answer::No { Outcome::Declined } else { Outcome::Approved };
        audit(&session, &subject, outcome);
    }
    let lasting = match subject {
        _ if answer == Answer::No => return,
        Subject::Visit(tab, site) => {
            update(|worker| worker.durable.limits.approve_site(&session, tab, site.clone()));
            // The first entry in `allow` would close all other sites.
            vec![if is_for_model {
                Edit::ModelSite(site.on_any_port(), true)
            } else {
                Edit::Allow(site)
            }]
        }
        Subject::Hook(hook, _) => {
            let is_needed = with(|worker| worker.gate(&session).model_needs(hook));
            // A yes to one tab is none to the next.
            if is_for_model && hook != Hook::Claim {
                update(|worker| worker.durable.limits.approve_hook(&session, hook));
            }
            let unconfirm = (!is_for_model).then_some(Edit::Confirm(hook, false));
            unconfirm.into_iter().chain(is_needed.then_some(Edit::ModelAllow(hook, true))).collect()
        }
        Subject::Help(..) => return,
    };
    if answer == Answer::Always {
        lasting.into_iter().for_each(|edit| outbox::send_now(ToHost::EditPolicy(edit)));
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

pub fn upload_detail<'a>(tab: TabId, paths: impl Iterator<Item = &'a str>) -> String {
    format!("To {}: {}", site_of(tab), paths.collect::<Vec<_>>().join(", "))
}

pub fn paste_detail(tab: TabId) -> String {
    format!("To paste it into {}", site_of(tab))
}

/// Takes the system's notification down once nothing is open.
pub fn withdraw_notification() {
    spawn_local(async { drop(chrome::run("notifications.clear", (NOTIFICATION,)).await) });
}

fn site_of(tab: TabId) -> String {
    let top = with(|worker| worker.pages.get(tab)?.top.clone());
    top.filter(|top| !top.is_empty()).unwrap_or_else(|| "a blank page".to_owned())
}

fn is_for_model(session: &SessionId, subject: &Subject) -> bool {
    with(|worker| match subject {
        Subject::Visit(..) => worker.gate(session).guarded().is_some(),
        Subject::Hook(hook, _) => !worker.gate(session).without_model().confirms(*hook),
        Subject::Help(..) => false,
    })
}

fn declined(session: &SessionId, subject: &Subject) -> RpcError {
    let rule = match subject {
        _ if is_for_model(session, subject) => String::new(),
        Subject::Visit(..) => "[policy] has unlisted = \"ask\"; ".to_owned(),
        Subject::Hook(hook, _) => format!("[policy] has \"{hook}\" in confirm; "),
        Subject::Help(..) => String::new(),
    };
    let message = format!("The user said no. The session asked to {}.", subject.purpose());
    RpcError::new(ErrorKind::Declined, message)
        .with_hint(format!("{rule}do not try another way unless they say so"))
}

/// The toolbar's badge may be hidden behind the extensions menu, so the system says it too.
fn pose(session: &SessionId, subject: &Subject) -> Result<Waiter, RpcError> {
    let new = QuestionId(runtime::random_uuid());
    let question = Question {
        id: new.clone(),
        session: session.clone(),
        subject: subject.clone(),
        is_for_model: is_for_model(session, subject),
    };
    let id = update(|worker| worker.questions.join(question, time::now()))?;
    if id == new {
        let title = match subject {
            Subject::Help(..) => "An agent needs you in one of its tabs",
            _ => "An agent asks for your approval",
        };
        let options = json!({
            "type": "basic",
            "iconUrl": "icon-128.png",
            "title": title,
            "message": "Answer in the tabwire popup in the toolbar.",
        });
        spawn_local(async {
            drop(chrome::run("notifications.create", (NOTIFICATION, options)).await)
        });
    }
    Ok(Waiter(id))
}

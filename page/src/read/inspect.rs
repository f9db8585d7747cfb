//! `inspect`, `evaluate`, and the tab's logs.

use serde_json::Value;
use tabwire_protocol::ErrorKind;
use tabwire_protocol::cdp::dom::ResolveNode;
use tabwire_protocol::cdp::runtime::{self, CallFunctionOn, ReleaseObjectGroup};
use tabwire_protocol::page::{
    ConsoleMessage, ConsoleMessages, ConsoleRead, Evaluate, Evaluated, Inspect, Inspection,
    NetworkRead, NetworkReport,
};
use tabwire_protocol::watch::Entry;
use tokio::time::timeout;

use crate::deadline::Wait;
use crate::document::{by_id, classify};
use crate::error::{Error, Obstacle, Result, at_most, within};
use crate::journal::exception_text;
use crate::line::clip;
use crate::locate::{Locator, MAX_QUERY_BYTES};
use crate::op;
use crate::page::Page;
use crate::session::Call;
use crate::writes::WriteMark;

/// Turns a script's value into the call's: a function is called, and a promise awaited.
const CALL_IF_FUNCTION: &str = "async function (value, target) { return typeof value === 'function' ? value(target) : value; }";

pub async fn inspect(call: &Call<'_>, wanted: Inspect) -> Result<Inspection> {
    let locator = Locator::required(&wanted.target)?;
    at_most("styles", &wanted.styles.clone().unwrap_or_default().join(","), MAX_QUERY_BYTES)?;
    let page = call.page().await?;
    let outcome = page.reading(async || {
        let element = page.locate(&locator).await?;
        let found = page.ask(&element, op::Inspect { styles: wanted.styles.clone() }).await?;
        let r#box =
            page.to_viewport(&element.document, found.r#box.unwrap_or_default(), false).await?;
        Ok(Inspection { r#box, r#ref: Some(page.ref_of(element)), ..found })
    });
    match outcome.await {
        Err(error) if error.is(Obstacle::NotFound) => Ok(Inspection::default()),
        outcome => outcome,
    }
}

pub async fn evaluate(call: &Call<'_>, wanted: Evaluate) -> Result<Evaluated> {
    let locator = Locator::optional(&wanted.target)?;
    let page = call.page().await?;
    let mut mark = WriteMark::of(&page.journal());
    let outcome = run_script(&page, locator, wanted).await;
    page.until_writes_are_answered(&mut mark).await;
    let evaluated = match page.check_writes(mark) {
        Ok(()) => outcome?,
        Err(unsent) => Evaluated {
            ok: false,
            error: Some(unsent.with_advice()),
            ..outcome.unwrap_or_default()
        },
    };
    Ok(Evaluated { writes: page.take_writes(mark), ..evaluated })
}

async fn run_script(
    page: &Page<'_>,
    locator: Option<Locator>,
    wanted: Evaluate,
) -> Result<Evaluated> {
    // Not `reading` as a whole, which would run the script again after a navigation.
    let target = page.reading(async || {
        page.learn_passwords().await?;
        let Some(locator) = &locator else { return Ok(None) };
        let element = page.locate(locator).await?;
        page.ask(&element, op::Check { is_for_action: false }).await?;
        Ok(Some(element))
    });
    let target = target.await?;
    page.admit(Entry::Script).await?;
    let group = uuid::Uuid::new_v4().to_string();
    let child = target.as_ref().and_then(|element| page.child_of(&element.document));
    let running = async {
        let (await_promise, object_group) = (Some(true), Some(group.clone()));
        let mut call =
            CallFunctionOn { await_promise, return_by_value: Some(true), ..Default::default() };
        if let Some(element) = &target {
            let backend_node_id = page.describe_node(element).await?.backend_node_id;
            let resolve = ResolveNode { backend_node_id, object_group, execution_context_id: None };
            call.object_id = page.send_to(child.clone(), resolve).await?.object.object_id;
            let script = wanted.expression.trim_end().trim_end_matches(';');
            call.function_declaration =
                format!("function () {{ return ({CALL_IF_FUNCTION})(({script}\n), this); }}");
            return Ok(page.send_to(child.clone(), call).await?);
        }
        // REPL mode allows `await`, and declaring a name again in a later call.
        let (expression, repl_mode) = (wanted.expression.clone(), Some(true));
        let script = runtime::Evaluate {
            expression,
            repl_mode,
            await_promise,
            object_group,
            ..Default::default()
        };
        let answer = page.send(script).await?;
        let (Some(object), None) = (&answer.result.object_id, &answer.exception_details) else {
            return Ok(answer);
        };
        call.function_declaration = CALL_IF_FUNCTION.into();
        call.object_id = Some(object.clone());
        call.arguments.push(by_id(object.clone()));
        Ok(page.send(call).await?)
    };
    let answer: Result<_> = tokio::select! {
        biased;
        answer = running => answer,
        error = page.until_blocked() => Err(error),
    };
    if page.is_model {
        // The script may have landed in a page that began to load meanwhile.
        drop(page.session.backend.admit(page.id, Entry::Script));
    }
    drop(page.send_to(child, ReleaseObjectGroup { object_group: group }));
    let secrets = page.session.secrets.borrow();
    let failed = |error: String| Evaluated {
        ok: false,
        value: Value::Null,
        error: Some(clip(&secrets.mask(&error), 2000)),
        writes: None,
    };
    let answer = match answer {
        Err(Error::Rpc(error)) if error.kind() == ErrorKind::Cdp => {
            return Ok(failed(format!("the script ran, but gave no value: {}", classify(error))));
        }
        answer => answer?,
    };
    if let Some(details) = &answer.exception_details {
        return Ok(failed(exception_text(details)));
    }
    let object = answer.result;
    let mut value =
        object.unserializable_value.map(Value::from).or(object.value).unwrap_or_default();
    secrets.mask_json(&mut value);
    Ok(Evaluated { ok: true, value, ..Evaluated::default() })
}

pub async fn console(call: &Call<'_>, wanted: ConsoleRead) -> Result<ConsoleMessages> {
    let limit = within("limit", wanted.limit, 50, 1..=500)?;
    let page = logged_page(call).await?;
    let has_dialog = page.journal().open_dialog.is_some();
    let warning = if has_dialog { None } else { page.try_to_learn_passwords().await };
    let mut messages = page.journal().console.latest(limit, &page.session.secrets.borrow());
    if let Some((text, first)) = warning.zip(messages.first()) {
        let note =
            ConsoleMessage { ts: first.ts, r#type: "tabwire".to_owned(), text: text.to_owned() };
        messages.insert(0, note);
    }
    Ok(messages)
}

pub async fn network(call: &Call<'_>, wanted: NetworkRead) -> Result<NetworkReport> {
    let limit = within("limit", wanted.limit, 50, 1..=500)?;
    let page = logged_page(call).await?;
    let mark = page.journal().network.count().saturating_sub(limit.into());
    page.learn_reasons(mark).await;
    Ok(page.journal().network.latest(limit))
}

/// The logs of a page that hangs or shows a dialog can still be read.
pub(super) async fn logged_page<'s>(call: &Call<'s>) -> Result<Page<'s>> {
    let page = call.page().await?;
    if page.journal().open_dialog.is_none()
        && let Ok(Err(error)) = timeout(page.deadline.share(Wait::Frame), page.set_up()).await
        && !error.is_kind(ErrorKind::TabCrashed)
    {
        return Err(error);
    }
    Ok(page)
}

impl Page<'_> {
    /// Notes what the page's password fields hold, so that it can be masked elsewhere. A frame that
    /// gives no answer keeps the masks that it had.
    pub async fn learn_passwords(&self) -> Result<()> {
        let found = self.run_everywhere(None, |_| op::Passwords).await?;
        let mut secrets = self.session.secrets.borrow_mut();
        let passwords = found.partial().0.into_iter().flat_map(|(_, passwords)| passwords);
        passwords.for_each(|password| secrets.add_password(password));
        Ok(())
    }

    /// For a log, which must stay readable when the page hangs. Returns a warning if masks may be
    /// missing.
    pub async fn try_to_learn_passwords(&self) -> Option<&'static str> {
        match timeout(self.deadline.share(Wait::Report), self.learn_passwords()).await {
            Ok(Ok(())) => None,
            _ => {
                Some("the page gave no answer, so only passwords that were known before are masked")
            }
        }
    }
}

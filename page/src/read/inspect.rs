//! `inspect`, `evaluate`, and the tab's logs.

use serde_json::{Value, json};
use tabwire_protocol::ErrorKind;
use tabwire_protocol::page::{
    ConsoleMessage, ConsoleMessages, ConsoleRead, Evaluate, Evaluated, Inspect, Inspection,
    NetworkRead, NetworkReport,
};
use tabwire_protocol::watch::Entry;
use tokio::time::timeout;

use crate::deadline::Wait;
use crate::document::classify;
use crate::error::{Error, Obstacle, Result, at_most, within};
use crate::journal::exception_text;
use crate::line::clip;
use crate::locate::{Locator, MAX_QUERY_BYTES};
use crate::page::Page;
use crate::session::Call;

/// Turns a script's value into the call's: a function is called, and a promise awaited.
const CALL_IF_FUNCTION: &str = "async function (value, target) { return typeof value === 'function' ? value(target) : value; }";

pub async fn inspect(call: &Call<'_>, wanted: Inspect) -> Result<Inspection> {
    let locator = Locator::required(&wanted.target)?;
    at_most("styles", &wanted.styles.clone().unwrap_or_default().join(","), MAX_QUERY_BYTES)?;
    let page = call.page().await?;
    let outcome = page.reading(async || {
        let element = page.locate(&locator).await?;
        let found: Inspection =
            page.ask(&element, "inspect", json!({ "styles": wanted.styles })).await?;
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
    // Not `reading` as a whole, which would run the script again after a navigation.
    let target = page.reading(async || {
        page.learn_passwords().await?;
        let Some(locator) = &locator else { return Ok(None) };
        let element = page.locate(locator).await?;
        page.ask::<()>(&element, "check", json!({})).await?;
        Ok(Some(element))
    });
    let target = target.await?;
    page.admit(Entry::Script).await?;
    let group = uuid::Uuid::new_v4().to_string();
    let send = |method: &str, params| match &target {
        Some(element) => page.send_in(&element.document, method, params),
        None => page.send(method, params),
    };
    let running = async {
        let mut call = json!({ "functionDeclaration": CALL_IF_FUNCTION, "awaitPromise": true, "returnByValue": true });
        if let Some(element) = &target {
            let ours = page.object_of(element).await?;
            let node = send("DOM.describeNode", json!({ "objectId": ours })).await?;
            page.release(&element.document, &ours);
            let params =
                json!({ "backendNodeId": node["node"]["backendNodeId"], "objectGroup": group });
            call["objectId"] = send("DOM.resolveNode", params).await?["object"]["objectId"].take();
            let script = wanted.expression.trim_end().trim_end_matches(';');
            call["functionDeclaration"] = json!(format!(
                "function () {{ return ({CALL_IF_FUNCTION})(({script}\n), this); }}"
            ));
            return Ok(send("Runtime.callFunctionOn", call).await?);
        }
        // REPL mode allows `await`, and declaring a name again in a later call.
        let params = json!({ "expression": wanted.expression, "replMode": true, "awaitPromise": true, "objectGroup": group });
        let answer = send("Runtime.evaluate", params).await?;
        let Some(object) =
            answer["result"].get("objectId").filter(|_| answer.get("exceptionDetails").is_none())
        else {
            return Ok(answer);
        };
        call["objectId"] = object.clone();
        call["arguments"] = json!([{ "objectId": object }]);
        Ok(send("Runtime.callFunctionOn", call).await?)
    };
    let answer: Result<Value> = tokio::select! {
        biased;
        answer = running => answer,
        error = page.until_blocked() => Err(error),
    };
    if page.is_model {
        // The script may have landed in a page that began to load meanwhile.
        drop(page.session.backend.admit(page.id, Entry::Script));
    }
    drop(send("Runtime.releaseObjectGroup", json!({ "objectGroup": group })));
    let secrets = page.session.secrets.borrow();
    let failed = |error: String| Evaluated {
        ok: false,
        value: Value::Null,
        error: Some(clip(&secrets.mask(&error), 2000)),
    };
    let mut answer = match answer {
        Err(Error::Rpc(error)) if error.kind() == ErrorKind::Cdp => {
            return Ok(failed(format!("the script ran, but gave no value: {}", classify(error))));
        }
        answer => answer?,
    };
    if let Some(details) = answer.get("exceptionDetails") {
        return Ok(failed(exception_text(details)));
    }
    let object = &mut answer["result"];
    let mut value =
        object.get("unserializableValue").cloned().unwrap_or_else(|| object["value"].take());
    secrets.mask_json(&mut value);
    Ok(Evaluated { ok: true, value, error: None })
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
    Ok(page.journal().network.latest(limit))
}

/// The logs of a page that hangs or shows a dialog can still be read.
async fn logged_page<'s>(call: &Call<'s>) -> Result<Page<'s>> {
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
        let found = self.run_everywhere::<Vec<String>>(None, "passwords", json!({})).await?;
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

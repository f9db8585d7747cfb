//! The checks that read the page. Each looks once.

use serde::Deserialize;
use serde_json::{Value, json};
use tabwire_protocol::json::to_text;
use tabwire_protocol::page::{
    Mismatch, Source, Target, Verdict, VerifyAttribute, VerifyCount, VerifyText, VerifyValue,
    VerifyVisible,
};

use super::find::{Searched, check_text};
use super::pdf;
use crate::document::Element;
use crate::error::{Error, Obstacle, Result, at_most};
use crate::line::{clip, tokens};
use crate::locate::{Locator, MAX_QUERY_BYTES};
use crate::page::Page;
use crate::session::Call;

/// Whether a claim holds, what was claimed, and what was found.
pub struct Finding {
    pub holds: bool,
    pub expected: Value,
    pub actual: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Facts {
    text: String,
    /// Whether the text has the claim, as a search would find it.
    has_claim: bool,
    value: Option<String>,
    is_password: bool,
    attribute: Option<String>,
}

pub async fn visible(call: &Call<'_>, claim: VerifyVisible) -> Result<Verdict> {
    of_element(call, &claim.target, json!("visible"), async |page, element| {
        let holds: bool = page.ask(element, "isVisible", json!({})).await?;
        Ok(Finding { holds, expected: json!("visible"), actual: json!("hidden") })
    })
    .await
}

pub async fn text(call: &Call<'_>, claim: VerifyText) -> Result<Verdict> {
    let is_exact = claim.exact == Some(true);
    if !is_exact {
        check_text(&claim.text)?;
    }
    let wanted = claim.text.split_whitespace().collect::<Vec<_>>().join(" ");
    of_element(call, &claim.target, json!(claim.text), async |page, element| {
        let asked = json!({ "claim": claim.text, "isExact": is_exact });
        let Facts { text, has_claim, .. } = page.ask(element, "factsOf", asked).await?;
        // Only here does the text have the placeholders of secrets.
        let holds = has_claim
            || if is_exact {
                text == wanted
            } else {
                text.to_lowercase().contains(&wanted.to_lowercase())
            };
        Ok(Finding { holds, expected: json!(claim.text), actual: json!(clip(&text, 400)) })
    })
    .await
}

pub async fn value(call: &Call<'_>, claim: VerifyValue) -> Result<Verdict> {
    // Until the field is known, the claim may be a password.
    of_element(call, &claim.target, json!("the given value"), async |page, element| {
        let facts: Facts = page.ask(element, "factsOf", json!({})).await?;
        let value = page.reveal(&element.document, &claim.value).await?.text;
        let is_equal: bool = page.ask(element, "hasValue", json!({ "value": value })).await?;
        Ok(Finding {
            holds: is_equal || facts.value.as_ref() == Some(&claim.value),
            expected: if facts.is_password {
                json!("the given password")
            } else {
                json!(claim.value)
            },
            actual: json!(facts.value.map(|value| clip(&value, 400))),
        })
    })
    .await
}

pub async fn attribute(call: &Call<'_>, claim: VerifyAttribute) -> Result<Verdict> {
    at_most("attr", &claim.attr, MAX_QUERY_BYTES)?;
    let expected = json!(claim.value.as_deref().unwrap_or("present"));
    of_element(call, &claim.target, expected.clone(), async |page, element| {
        let Facts { attribute, .. } =
            page.ask(element, "factsOf", json!({ "attribute": claim.attr })).await?;
        let holds = attribute.is_some() && (claim.value.is_none() || attribute == claim.value);
        Ok(Finding {
            holds,
            expected: expected.clone(),
            actual: json!(attribute.map(|value| clip(&value, 400))),
        })
    })
    .await
}

pub async fn count(call: &Call<'_>, claim: VerifyCount) -> Result<Verdict> {
    match (&claim.selector, &claim.text) {
        (Some(selector), None) => at_most("selector", selector, MAX_QUERY_BYTES)?,
        (None, Some(text)) => check_text(text)?,
        _ => return Err(Error::invalid("verify_count takes either selector or text")),
    }
    let page = call.page().await?;
    let finding = page.reading(async || {
        let count: u32 = if claim.selector.is_some() {
            let options = json!({ "selector": claim.selector });
            let found = page.run_everywhere::<u32>(None, "countShown", options).await?;
            found.whole()?.iter().map(|(_, count)| count).sum()
        } else {
            let options = json!({ "text": claim.text, "limit": 0 });
            let found = page.run_everywhere::<Searched>(None, "searchText", options).await?;
            let mut found = found.whole()?;
            found.retain(|(document, _)| !pdf::is_viewer(document));
            let text = claim.text.as_deref().unwrap_or_default();
            let in_pdfs = pdf::search(&page, &found, text, false, 0).await?;
            in_pdfs.require_whole()?;
            in_pdfs.total + found.iter().map(|(_, found)| found.total).sum::<u32>()
        };
        Ok(Finding { holds: count == claim.n, expected: json!(claim.n), actual: json!(count) })
    });
    verdict(call.tool, json!(claim.n), finding.await)
}

async fn of_element(
    call: &Call<'_>,
    target: &Target,
    expected: Value,
    check: impl AsyncFn(&Page<'_>, &Element) -> Result<Finding>,
) -> Result<Verdict> {
    let locator = Locator::required(target)?;
    let page = call.page().await?;
    verdict(
        call.tool,
        expected,
        page.reading(async || check(&page, &page.locate(&locator).await?).await).await,
    )
}

pub fn verdict(tool: &str, expected: Value, finding: Result<Finding>) -> Result<Verdict> {
    let kind = tool.trim_start_matches("verify_").to_owned();
    let failure = match finding {
        Ok(Finding { holds: true, .. }) => None,
        Ok(Finding { expected, actual, .. }) => {
            Some(Mismatch { source: Source::App, kind, expected, actual })
        }
        Err(error) if error.is_rpc_error() => return Err(error),
        Err(error) => {
            let is_absent = error.is(Obstacle::NotFound) || error.is(Obstacle::Stale);
            let source = if is_absent { Source::App } else { Source::Tabwire };
            Some(Mismatch { source, kind, expected, actual: json!(error.to_string()) })
        }
    };
    let verdict = Verdict { ok: failure.is_none(), failure, tokens_estimate: 0 };
    Ok(Verdict { tokens_estimate: tokens(&to_text(&verdict)), ..verdict })
}

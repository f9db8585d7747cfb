//! Waiting until something appears or disappears.

use serde_json::json;
use tabwire_protocol::page::{ActionResult, Presence, TextSearch, WaitFor};

use super::{Acting, Plan, Style};
use crate::error::{Error, Obstacle, Result, at_most};
use crate::line::{clip, quote};
use crate::locate::{Locator, MAX_QUERY_BYTES};
use crate::read::find::{check_text, search};
use crate::session::Call;

enum Awaited {
    Element(Locator),
    Text(String),
    Url(String),
}

pub async fn wait_for(call: &Call<'_>, wanted: WaitFor) -> Result<ActionResult> {
    let awaited = match (Locator::optional(&wanted.target)?, wanted.text, wanted.url) {
        (Some(locator), None, None) => Awaited::Element(locator),
        (None, Some(text), None) => check_text(&text).map(|()| Awaited::Text(text))?,
        (None, None, Some(url)) => {
            at_most("url", &url, MAX_QUERY_BYTES).map(|()| Awaited::Url(url))?
        }
        _ => return Err(Error::invalid("wait_for takes one of a target, text and url")),
    };
    let what = match &awaited {
        Awaited::Element(locator) => locator.summary(),
        Awaited::Text(text) => format!("the text {}", quote(&clip(text, 120))),
        Awaited::Url(url) => format!("the URL {}", quote(&clip(url, 120))),
    };
    let is_wanted = wanted.state != Some(Presence::Hidden);
    let mut plan = Plan::new(call, Style::Passive, format!("wait for {what}"));
    (plan.action.r#ref, plan.action.selector) = (wanted.target.r#ref, wanted.target.selector);
    plan.run(async |acting| {
        let page = &acting.page;
        let looking =
            page.retry(async |_| match acting.is_there(&awaited, is_wanted).await? == is_wanted {
                true => Ok(()),
                false => Err(Obstacle::NotFound.because("")),
            });
        looking.await.map_err(|error| {
            match error.is_retryable() && !error.is(Obstacle::SilentFrame) {
                true => {
                    let verdict = if is_wanted { "it did not appear" } else { "it did not go" };
                    Obstacle::Timeout.because(format!(
                        "{verdict} within {} ms",
                        page.deadline.timeout().as_millis()
                    ))
                }
                false => error,
            }
        })
    })
    .await
}

impl Acting<'_> {
    async fn is_there(&self, awaited: &Awaited, is_wanted: bool) -> Result<bool> {
        let page = &self.page;
        page.set_up().await?;
        match awaited {
            Awaited::Url(pattern) => {
                let journal = page.journal();
                // A page that is still being parsed is not there yet for whatever comes next.
                Ok(fits(pattern, &journal.url) && (!is_wanted || journal.main_load().is_none()))
            }
            Awaited::Text(text) => {
                let found =
                    search(page, &TextSearch { text: text.clone(), ..TextSearch::default() }, 1)
                        .await?;
                let first = found
                    .matches
                    .first()
                    .map(|first| page.scope(Some(first.r#ref)))
                    .transpose()?
                    .flatten();
                // A frame that did not answer may still show it.
                let is_unsure = !is_wanted && !found.warnings.is_empty();
                self.subject.replace(first);
                Ok(found.count > 0 || is_unsure)
            }
            Awaited::Element(locator) => {
                let looking = async {
                    let element = page.locate(locator).await?;
                    let is_visible = page.ask(&element, "isVisible", json!({})).await?;
                    self.subject.replace(Some(element));
                    Ok::<bool, Error>(is_visible)
                };
                let is_known = match locator {
                    Locator::Ref(reference) => page.session.refs.borrow().get(*reference).is_ok(),
                    Locator::Named(name) => page.session.refs.borrow().named(name).is_ok(),
                    _ => true,
                };
                match looking.await {
                    Err(error)
                        if error.is(Obstacle::NotFound)
                            || (error.is(Obstacle::Stale) && is_known && !is_wanted) =>
                    {
                        Ok(false)
                    }
                    outcome => outcome,
                }
            }
        }
    }
}

/// Whether the URL holds the pattern's pieces, in order.
fn fits(pattern: &str, url: &str) -> bool {
    pattern
        .split('*')
        .try_fold(url, |rest, piece| rest.split_once(piece).map(|(_, rest)| rest))
        .is_some()
}

//! The fields that a run has filled and not yet sent, and what the page has made of them since.

use futures_util::future::join_all;
use tabwire_sdk::page::{
    ActionResult, Click, Fill, Page, Press, Ref, Select, Source, Tool, VerifyValue,
};

/// The latest ones. Each costs a question to the page before every click.
const MAX_FIELDS: usize = 40;

#[derive(Clone, Debug, Default)]
pub struct FilledFields(Vec<Filled>);

#[derive(Clone, Debug)]
struct Filled {
    field: Ref,
    value: String,
    is_untouched: bool,
}

/// A field that is not known to hold what it did once it was filled.
#[derive(Debug)]
pub struct Alteration {
    pub from: String,
    /// `None` if the page could not tell.
    pub to: Option<String>,
    /// Whether no click or key has come since, which might have been meant to change it.
    pub is_untouched: bool,
}

impl FilledFields {
    pub fn note(&mut self, result: &ActionResult) {
        let tool = result.action.r#type.as_str();
        if result.navigation.kind.is_some() {
            self.0.clear();
        }
        if [Click::NAME, Press::NAME].contains(&tool) {
            self.0.iter_mut().for_each(|filled| filled.is_untouched = false);
            if result.network.requests.iter().any(|request| request.method != "GET") {
                self.0.clear();
            }
        }
        let Some(probe) = &result.element else { return };
        if [Fill::NAME, Select::NAME].contains(&tool)
            && let Some((field, value)) = probe.r#ref.zip(probe.value.clone())
        {
            self.0.retain(|filled| filled.field != field);
            // A result gives only the start of a very long value.
            if !value.ends_with('…') {
                self.0.push(Filled { field, value, is_untouched: true });
            }
            self.0.drain(..self.0.len().saturating_sub(MAX_FIELDS));
        }
    }

    /// A field that has left the page is no alteration.
    pub async fn alterations(&self, page: &Page) -> Vec<Alteration> {
        let check = async |Filled { field, value, is_untouched }: &Filled| {
            let claim = VerifyValue { target: (*field).into(), value: value.clone() };
            let mismatch = page.verify_value(claim).await.ok()?.failure?;
            let was_compared = mismatch.expected == **value || mismatch.actual == "empty";
            let to = match mismatch.source {
                Source::App if was_compared => Some(mismatch.actual.as_str()?.to_owned()),
                Source::App => return None,
                _ => None,
            };
            Some(Alteration { from: value.clone(), to, is_untouched: *is_untouched })
        };
        join_all(self.0.iter().map(check)).await.into_iter().flatten().collect()
    }
}

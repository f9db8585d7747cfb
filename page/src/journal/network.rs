//! A tab's requests.

use serde_json::Value;
use tabwire_protocol::page::{Mutation, NetworkReport, NetworkSummary, Request};
use url::Url;

use super::writes::Writes;
use super::{FrameId, Ring, text_at};
use crate::line::clip;

const MAX_IN_ACTION: usize = 10;
const OTHER: &str = "other";
const NO_CREDENTIALS: &str = "net::ERR_INVALID_AUTH_CREDENTIALS";

#[derive(Debug, Default)]
pub struct Network {
    records: Ring<Record, 500>,
    pub writes: Writes,
}

#[derive(Clone, Debug)]
pub struct Record {
    pub id: String,
    frame: String,
    started: f64,
    /// Whether the answer is one for which a browser asks for a name and a password.
    wants_login: bool,
    pub request: Request,
}

impl Record {
    pub fn note(&mut self, event: &str, params: &Value) {
        let request = &mut self.request;
        let status =
            params["response"]["status"].as_u64().or(params["redirectResponse"]["status"].as_u64());
        request.status = status.and_then(|status| u16::try_from(status).ok()).or(request.status);
        if matches!(event, "loadingFinished" | "loadingFailed" | "requestWillBeSent") {
            let now = params["timestamp"].as_f64().unwrap_or_default();
            request.ms = Some(((now - self.started) * 1000.0).round() as u32);
        }
        // Chrome also says so of a body that the page had no use for, and of a download.
        let is_dropped = params["canceled"] == true && request.status.is_some();
        if event == "loadingFailed" && !is_dropped {
            request.error = Some(clip(text_at(params, "errorText"), 100));
        }
        let has_failed =
            request.error.is_some() || request.status.is_some_and(|status| status >= 400);
        request.failed = has_failed.then_some(true);
        self.wants_login |= request.error.as_deref() == Some(NO_CREDENTIALS)
            || (status == Some(401) && has_challenge(&params["response"]["headers"]));
    }
}

fn has_challenge(headers: &Value) -> bool {
    let is_known = |challenge: &str| {
        let scheme = challenge.split_whitespace().next().unwrap_or_default().to_lowercase();
        ["basic", "digest", "ntlm", "negotiate"].contains(&scheme.as_str())
    };
    headers.as_object().into_iter().flatten().any(|(name, value)| {
        name.eq_ignore_ascii_case("www-authenticate")
            && value.as_str().is_some_and(|value| value.lines().any(is_known))
    })
}

impl Network {
    pub fn note(&mut self, event: &str, params: &Value) {
        let id = text_at(params, "requestId");
        if let Some(record) = self.records.find_mut(|record| record.id == id) {
            record.note(event, params);
        }
        self.writes.note(id, event, params);
        let url = text_at(&params["request"], "url");
        if event == "requestWillBeSent"
            && !url.starts_with("data:")
            && !url.ends_with("/favicon.ico")
        {
            let kind = text_at(params, "type").to_lowercase();
            // Chrome tells only the worker that its script has come.
            let is_for_worker = kind == "script" && params["loaderId"] == "";
            let request = Request {
                method: clip(text_at(&params["request"], "method"), 20),
                url: redact(url),
                r#type: if is_for_worker { OTHER.to_owned() } else { kind },
                ..Request::default()
            };
            let record = Record {
                id: id.to_owned(),
                frame: text_at(params, "frameId").to_owned(),
                started: params["timestamp"].as_f64().unwrap_or_default(),
                wants_login: false,
                request,
            };
            if is_write(&record.request) {
                self.writes.begin(record.clone(), self.count(), text_at(params, "documentURL"));
            }
            self.records.push(record);
        }
    }

    /// The page is about to get input, so its writes may be the agent's from here on.
    pub fn note_input(&mut self) {
        self.writes.note_input(self.count());
    }

    pub fn count(&self) -> u64 {
        self.records.count()
    }

    /// The method of a request, after its redirects.
    pub fn method_of(&self, id: &str) -> Option<&str> {
        let found = self.records.since(0).rfind(|record| record.id == id);
        found.map(|record| record.request.method.as_str())
    }

    /// The last request for a frame's document.
    pub fn document_since(&self, mark: u64, frame: &FrameId) -> Option<&Request> {
        self.last_document(mark, frame).map(|record| &record.request)
    }

    /// Whether that request has met an HTTP login.
    pub fn wants_login(&self, mark: u64, frame: &FrameId) -> bool {
        self.last_document(mark, frame).is_some_and(|record| record.wants_login)
    }

    fn last_document(&self, mark: u64, frame: &FrameId) -> Option<&Record> {
        let is_document =
            |record: &&Record| record.request.r#type == "document" && record.frame == frame.0;
        self.records.since(mark).rfind(is_document)
    }

    /// The requests of these types that have not ended.
    pub fn running_since(&self, mark: u64, types: &[&str]) -> impl Iterator<Item = &Request> {
        let requests = self.records.since(mark).map(|record| &record.request);
        requests.filter(|request| request.ms.is_none() && types.contains(&request.r#type.as_str()))
    }

    pub fn latest(&self, limit: u32) -> NetworkReport {
        let mark = self.count().saturating_sub(limit.into());
        let requests: Vec<_> =
            self.records.since(mark).map(|record| record.request.clone()).collect();
        let dropped = Some(self.records.dropped_since(0)).filter(|dropped| *dropped > 0);
        NetworkReport { summary: summarize(requests.iter()), requests, mutations: None, dropped }
    }

    pub fn slice(&self, mark: u64) -> NetworkReport {
        let all = self.records.since(mark).map(|record| &record.request);
        let mut listed: Vec<_> =
            all.clone().filter(|request| kind_of(request) != OTHER).enumerate().collect();
        listed.sort_by_key(|(_, request)| (request.failed.is_none(), request.method == "GET"));
        let left_out = listed.len().saturating_sub(MAX_IN_ACTION) as u32;
        listed.truncate(MAX_IN_ACTION);
        listed.sort_by_key(|(index, _)| *index);
        let mutations: Vec<_> = all.clone().filter_map(mutation).take(MAX_IN_ACTION).collect();
        NetworkReport {
            summary: summarize(all),
            requests: listed.into_iter().map(|(_, request)| request.clone()).collect(),
            mutations: (!mutations.is_empty()).then_some(mutations),
            dropped: Some(self.records.dropped_since(mark).saturating_add(left_out))
                .filter(|dropped| *dropped > 0),
        }
    }
}

fn kind_of(request: &Request) -> &str {
    match request.r#type.as_str() {
        kind @ ("document" | "fetch" | "xhr" | "script" | "eventsource" | "websocket") => kind,
        _ => OTHER,
    }
}

fn summarize<'a>(requests: impl Iterator<Item = &'a Request>) -> NetworkSummary {
    let mut summary = NetworkSummary::default();
    for request in requests {
        summary.total += 1;
        summary.failed += u32::from(request.failed.is_some());
        *summary.by_type.entry(kind_of(request).to_owned()).or_default() += 1;
    }
    summary
}

fn is_write(request: &Request) -> bool {
    ["POST", "PUT", "PATCH", "DELETE"].contains(&request.method.as_str())
        && kind_of(request) != OTHER
}

fn mutation(request: &Request) -> Option<Mutation> {
    let status = request.status.filter(|_| is_write(request) && request.failed.is_none())?;
    let (method, url_pattern) = (request.method.clone(), request.url.clone());
    Some(Mutation { method, url_pattern, status, ok: true, duration_ms: request.ms })
}

/// Queries, credentials and ids are where URLs carry secrets.
fn redact(url: &str) -> String {
    let Ok(url) = Url::parse(url) else { return String::new() };
    let Some(segments) = url.path_segments() else { return format!("{}:", url.scheme()) };
    let is_id = |segment: &str| {
        let digits = segment.bytes().filter(u8::is_ascii_digit).count();
        let is_token = segment.len() >= 16 && digits >= 3 && !segment.contains('.');
        digits > 0 && (digits == segment.len() || is_token || segment.len() >= 64)
    };
    let path: Vec<_> =
        segments.map(|segment| if is_id(segment) { ":id" } else { segment }).collect();
    let host = &url[url::Position::BeforeHost..url::Position::AfterPort];
    clip(&format!("{}://{host}/{}", url.scheme(), path.join("/")), 300)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_lose_what_may_be_secret() {
        for (url, redacted) in [
            ("https://me:pw@a.test:8/v2/users/42?token=x#y", "https://a.test:8/v2/users/:id"),
            (
                "http://a.test/r/6f1c2a9e-77b0-4c1d-9d55-0a1b2c3d4e5f/app.3f9a1c22.js",
                "http://a.test/r/:id/app.3f9a1c22.js",
            ),
            ("blob:http://a.test/1234", "blob:"),
        ] {
            assert_eq!(redact(url), redacted);
        }
    }
}

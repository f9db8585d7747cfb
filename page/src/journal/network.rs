//! A tab's requests.

use serde::Deserialize;
use serde_json::{Value, from_value};
use tabwire_protocol::cdp::Event;
use tabwire_protocol::cdp::network::{
    DataReceived, LoadingFailed, LoadingFinished, RequestWillBeSent, Response, ResponseReceived,
};
use tabwire_protocol::page::{Mutation, NetworkReport, NetworkSummary, Request};
use tabwire_protocol::policy::request::endpoint_of;
use tabwire_protocol::policy::{RELEASE_HEADER, Write, WriteVerdict, is_id};
use tabwire_protocol::{CdpSessionId, TargetId};
use url::Url;

use super::exchange::{Exchange, Headers};
use super::writes::Writes;
use super::{FrameId, Ring};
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
    /// Chrome's.
    pub id: String,
    pub frame: FrameId,
    started: f64,
    /// Whether the answer is one for which a browser asks for a name and a password.
    wants_login: bool,
    /// Whether its reason has been looked for, since it ended if it has.
    is_explained: bool,
    pub request: Request,
    pub exchange: Exchange,
    /// As the gate would name it, if it is a write.
    endpoint: Option<String>,
}

/// What an event says of a request that is under way.
pub enum Progress {
    Response(Response),
    /// At this time, and with this response if that was a redirect.
    Finished(f64, Option<Response>),
    Failed(LoadingFailed),
}

impl Record {
    pub fn note(&mut self, progress: &Progress) {
        let request = &mut self.request;
        let (response, end) = match progress {
            Progress::Response(response) => (Some(response), None),
            Progress::Finished(time, redirect) => (redirect.as_ref(), Some(*time)),
            Progress::Failed(failed) => {
                // Chrome also says so of a body that the page had no use for, and of a download.
                if failed.canceled != Some(true) || request.status.is_none() {
                    request.error = Some(clip(&failed.error_text, 100));
                }
                (None, Some(failed.timestamp))
            }
        };
        if let Some(response) = response {
            self.exchange.received = Headers::of(&response.headers);
            self.exchange.is_redirected = end.is_some();
        }
        self.is_explained &= end.is_none();
        request.status = response.and_then(|it| u16::try_from(it.status).ok()).or(request.status);
        request.ms = end.map(|end| ((end - self.started) * 1000.0).round() as u32).or(request.ms);
        let has_failed =
            request.error.is_some() || request.status.is_some_and(|status| status >= 400);
        request.failed = has_failed.then_some(true);
        self.wants_login |= request.error.as_deref() == Some(NO_CREDENTIALS)
            || response.is_some_and(asks_for_login);
    }
}

fn asks_for_login(response: &Response) -> bool {
    let is_known = |challenge: &str| {
        let scheme = challenge.split_whitespace().next().unwrap_or_default().to_lowercase();
        ["basic", "digest", "ntlm", "negotiate"].contains(&scheme.as_str())
    };
    response.status == 401
        && response.headers.iter().any(|(name, value)| {
            name.eq_ignore_ascii_case("www-authenticate") && value.lines().any(is_known)
        })
}

impl Network {
    pub fn on_event(
        &mut self,
        child: Option<CdpSessionId>,
        method: &str,
        params: Value,
    ) -> serde_json::Result<()> {
        match method {
            RequestWillBeSent::METHOD => {
                let sent = Some(&params["request"]).filter(|sent| sent["method"] != "GET");
                let endpoint =
                    sent.and_then(|sent| endpoint_of(&Deserialize::deserialize(sent).ok()?));
                self.on_request(child, from_value(params)?, endpoint);
            }
            DataReceived::METHOD => {
                let event: DataReceived = from_value(params)?;
                if let Some(record) = self.records.find_mut(|it| it.id == event.request_id) {
                    record.exchange.bytes = record.exchange.bytes.saturating_add(event.data_length);
                }
            }
            ResponseReceived::METHOD => {
                let event: ResponseReceived = from_value(params)?;
                self.note(&event.request_id, Progress::Response(event.response));
            }
            LoadingFinished::METHOD => {
                let event: LoadingFinished = from_value(params)?;
                self.note(&event.request_id, Progress::Finished(event.timestamp, None));
            }
            LoadingFailed::METHOD => {
                let event: LoadingFailed = from_value(params)?;
                self.note(&event.request_id.clone(), Progress::Failed(event));
            }
            _ => {}
        }
        Ok(())
    }

    fn note(&mut self, id: &str, progress: Progress) {
        if let Some(record) = self.records.find_mut(|record| record.id == id) {
            record.note(&progress);
        }
        self.writes.note(id, &progress);
    }

    fn on_request(
        &mut self,
        child: Option<CdpSessionId>,
        event: RequestWillBeSent,
        endpoint: Option<String>,
    ) {
        // The gate's own redirect, by which a held request goes on.
        let mut headers =
            event.redirect_response.iter().flat_map(|redirect| redirect.headers.keys());
        if headers.any(|name| name == RELEASE_HEADER) {
            return;
        }
        // A redirect goes on under the same id.
        self.note(&event.request_id, Progress::Finished(event.timestamp, event.redirect_response));
        let url = &event.request.url;
        if url.starts_with("data:") || url.ends_with("/favicon.ico") {
            return;
        }
        let kind = event.r#type.unwrap_or_default().to_lowercase();
        // Chrome tells only the worker that its script has come.
        let is_for_worker = kind == "script" && event.loader_id.is_empty();
        let request = Request {
            id: self.count() + 1,
            method: clip(&event.request.method, 20),
            url: redact(url),
            r#type: if is_for_worker { OTHER.to_owned() } else { kind },
            ..Request::default()
        };
        let record = Record {
            id: event.request_id,
            frame: TargetId(event.frame_id.unwrap_or_default()),
            started: event.timestamp,
            wants_login: false,
            is_explained: false,
            request,
            exchange: Exchange::of(child, &event.request),
            endpoint,
        };
        if is_write(&record.request) {
            self.writes.begin(record.clone(), self.count(), &event.document_url);
        }
        self.records.push(record);
    }

    /// The page is about to get input, so its writes may be the agent's from here on.
    pub fn note_input(&mut self) {
        self.writes.note_input(self.count());
    }

    pub fn count(&self) -> u64 {
        self.records.count()
    }

    /// The request that results give this id.
    pub fn numbered(&self, id: u64) -> Option<&Record> {
        self.records.since(id.checked_sub(1)?).next().filter(|record| record.request.id == id)
    }

    /// The requests of a page's scripts that a server has refused, and that have no reason yet.
    pub fn unexplained_since(&self, mark: u64) -> impl DoubleEndedIterator<Item = &Record> {
        self.records.since(mark).filter(|Record { request, is_explained, .. }| {
            !is_explained
                && request.status.is_some_and(|status| status >= 400)
                && matches!(request.r#type.as_str(), "fetch" | "xhr")
        })
    }

    pub fn explain(&mut self, id: u64, reason: Option<String>) {
        if let Some(record) = self.records.find_mut(|record| record.request.id == id) {
            (record.request.reason, record.is_explained) = (reason, true);
        }
    }

    /// The network error of a request for this URL, or of a redirect from it.
    pub fn error_since(&self, mark: u64, url: &str) -> Option<&str> {
        let mut records = self.records.since(mark);
        let first = records.clone().find(|record| record.exchange.url == url)?;
        records.rfind(|record| record.id == first.id)?.request.error.as_deref()
    }

    /// The method of a request, after its redirects.
    pub fn method_of(&self, id: &str) -> Option<&str> {
        let found = self.records.since(0).rfind(|record| record.id == id);
        found.map(|record| record.request.method.as_str())
    }

    /// The status of a request's first answer, which a redirect does not replace.
    pub fn status_of_write(&self, id: &str) -> Option<u16> {
        self.records.since(0).find(|record| record.id == id)?.request.status
    }

    /// The writes that were answered, or are under way. One that failed may never have left.
    pub fn sent_since(&self, mark: u64) -> impl Iterator<Item = Write> {
        self.records.since(mark).filter_map(|Record { request, endpoint, .. }| {
            let endpoint =
                endpoint.clone().filter(|_| request.status.is_some() || request.error.is_none())?;
            Some(Write {
                method: request.method.clone(),
                url: request.url.clone(),
                verdict: WriteVerdict::Sent,
                endpoint: Some(endpoint),
                status: request.status,
                background: (request.r#type == "ping").then_some(true),
                ..Write::default()
            })
        })
    }

    /// The last request for a frame's document.
    pub fn document_since(&self, mark: u64, frame: &FrameId) -> Option<&Request> {
        self.last_document(mark, frame).map(|record| &record.request)
    }

    /// Whether that request has met an HTTP login.
    pub fn wants_login(&self, mark: u64, frame: &FrameId) -> bool {
        self.last_document(mark, frame).is_some_and(|record| record.wants_login)
    }

    /// Whether a server has sent the frame on to another address.
    pub fn was_redirected(&self, mark: u64, frame: &FrameId) -> bool {
        self.documents_since(mark, frame).any(|record| record.exchange.is_redirected)
    }

    fn last_document(&self, mark: u64, frame: &FrameId) -> Option<&Record> {
        self.documents_since(mark, frame).next_back()
    }

    fn documents_since<'a>(
        &'a self,
        mark: u64,
        frame: &FrameId,
    ) -> impl DoubleEndedIterator<Item = &'a Record> {
        let is_document =
            move |record: &&Record| record.request.r#type == "document" && record.frame == *frame;
        self.records.since(mark).filter(is_document)
    }

    pub fn since(&self, mark: u64) -> impl DoubleEndedIterator<Item = &Request> {
        self.records.since(mark).map(|record| &record.request)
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
pub fn redact(url: &str) -> String {
    let Ok(url) = Url::parse(url) else { return String::new() };
    let Some(segments) = url.path_segments() else { return format!("{}:", url.scheme()) };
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

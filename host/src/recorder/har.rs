//! Builds a HAR 1.2 from CDP's `Network` events.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use serde_json::{Value, json};
use tabwire_protocol::cdp::Event;
use tabwire_protocol::cdp::fetch::HeaderEntry;
use tabwire_protocol::cdp::network::{
    CREDENTIAL_HEADERS, DataReceived, LoadingFailed, LoadingFinished, RequestWillBeSent, Response,
    ResponseReceived,
};
use tabwire_protocol::limits::MIB;
use tabwire_protocol::{TabId, VERSION};
use url::Url;

use crate::pages::decode;

const MAX_ENTRIES: usize = 20_000;
const MAX_BYTES: usize = 64 * MIB;
const MAX_BODY_BYTES: usize = MIB;

#[derive(Default)]
pub struct Har {
    entries: Vec<Entry>,
    running: HashMap<(TabId, String), usize>,
    bytes: usize,
    /// Whether something was left out for want of room.
    pub is_full: bool,
}

struct Entry {
    json: Value,
    began: f64,
    /// When the response's headers had come.
    answered: Option<f64>,
}

/// A body that the browser has to be asked for.
pub struct Body {
    pub kind: BodyKind,
    pub request_id: String,
    index: usize,
}

pub enum BodyKind {
    Request,
    Response,
}

impl Har {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn on_event(&mut self, tab: TabId, method: &str, params: Value) -> Option<Body> {
        match method {
            RequestWillBeSent::METHOD => return self.on_request(tab, decode(params)?),
            LoadingFinished::METHOD => return self.on_finished(tab, decode(params)?),
            ResponseReceived::METHOD => {
                let event: ResponseReceived = decode(params)?;
                let index = *self.running.get(&(tab, event.request_id))?;
                self.answer(index, &event.response, event.timestamp);
            }
            DataReceived::METHOD => {
                let event: DataReceived = decode(params)?;
                let index = *self.running.get(&(tab, event.request_id))?;
                let size = &mut self.entries[index].json["response"]["content"]["size"];
                *size = (size.as_u64()? + event.data_length).into();
            }
            LoadingFailed::METHOD => {
                let event: LoadingFailed = decode(params)?;
                let entry = &mut self.entries[self.running.remove(&(tab, event.request_id))?];
                entry.json["response"]["_error"] = event.error_text.into();
                entry.end(event.timestamp);
            }
            _ => {}
        }
        None
    }

    pub fn add_body(&mut self, body: &Body, text: String, is_base64: bool) {
        if text.len() > MAX_BODY_BYTES || !self.reserve(text.len()) {
            return;
        }
        let entry = &mut self.entries[body.index].json;
        let content = match body.kind {
            BodyKind::Response => &mut entry["response"]["content"],
            BodyKind::Request => {
                let request = &mut entry["request"];
                let is_type = |name: &str| name.eq_ignore_ascii_case("content-type");
                let mut headers = request["headers"].as_array().into_iter().flatten();
                let header = headers.find(|header| header["name"].as_str().is_some_and(is_type));
                request["postData"]["mimeType"] =
                    header.map_or("".into(), |it| it["value"].clone());
                request["bodySize"] = text.len().into();
                &mut request["postData"]
            }
        };
        content["text"] = text.into();
        if is_base64 {
            content["encoding"] = "base64".into();
        }
    }

    pub fn to_json(&self) -> String {
        let entries: Vec<_> = self.entries.iter().map(|entry| &entry.json).collect();
        let creator = json!({ "name": "tabwire", "version": VERSION });
        json!({ "log": { "version": "1.2", "creator": creator, "pages": [], "entries": entries } })
            .to_string()
    }

    /// A redirect comes as a new request with the same id.
    fn on_request(&mut self, tab: TabId, event: RequestWillBeSent) -> Option<Body> {
        let key = (tab, event.request_id.clone());
        if let Some(earlier) = self.running.remove(&key) {
            self.answer(
                earlier,
                &event.redirect_response.clone().unwrap_or_default(),
                event.timestamp,
            );
            self.entries[earlier].json["response"]["redirectURL"] =
                event.request.url.clone().into();
        }
        let index = self.begin(&event)?;
        self.running.insert(key, index);
        let body = Body { kind: BodyKind::Request, request_id: event.request_id, index };
        event.request.has_post_data.then_some(body)
    }

    fn on_finished(&mut self, tab: TabId, event: LoadingFinished) -> Option<Body> {
        let index = self.running.remove(&(tab, event.request_id.clone()))?;
        let entry = &mut self.entries[index];
        entry.json["response"]["_transferSize"] = event.encoded_data_length.into();
        entry.end(event.timestamp);
        let content = &entry.json["response"]["content"];
        let (kind, size) = (content["mimeType"].as_str()?, content["size"].as_u64()?);
        let is_text = ["text/", "json", "xml", "javascript"].iter().any(|part| kind.contains(part));
        let body = Body { kind: BodyKind::Response, request_id: event.request_id, index };
        (is_text && size <= MAX_BODY_BYTES as u64).then_some(body)
    }

    fn begin(&mut self, event: &RequestWillBeSent) -> Option<usize> {
        let request = &event.request;
        let url = Url::parse(&request.url).ok().filter(|url| url.scheme().starts_with("http"))?;
        let query: Vec<_> = url.query_pairs().map(|(name, value)| pair(&name, &value)).collect();
        let began = Timestamp::from_millisecond((event.wall_time * 1000.0) as i64).ok()?;
        let json = json!({
            "startedDateTime": format!("{began:.3}"),
            "time": 0,
            "request": {
                "method": request.method, "url": url.as_str(), "httpVersion": "",
                "headers": headers(&request.headers), "queryString": query, "cookies": [],
                "headersSize": -1, "bodySize": if request.has_post_data { -1 } else { 0 },
            },
            "response": response(&Response::default()),
            "cache": {},
            "timings": { "send": 0, "wait": 0, "receive": 0 },
            "_resourceType": event.r#type.as_deref().map(str::to_lowercase),
        });
        self.is_full |= self.entries.len() >= MAX_ENTRIES;
        (self.entries.len() < MAX_ENTRIES && self.reserve(json.to_string().len())).then(|| {
            self.entries.push(Entry { json, began: event.timestamp, answered: None });
            self.entries.len() - 1
        })
    }

    fn answer(&mut self, index: usize, given: &Response, now: f64) {
        let entry = &mut self.entries[index];
        entry.json["request"]["httpVersion"] = given.protocol.clone().into();
        entry.json["response"] = response(given);
        entry.answered = Some(now);
        entry.end(now);
        self.bytes += entry.json["response"].to_string().len();
    }

    fn reserve(&mut self, bytes: usize) -> bool {
        let fits = self.bytes + bytes <= MAX_BYTES;
        self.bytes += if fits { bytes } else { 0 };
        self.is_full |= !fits;
        fits
    }
}

impl Entry {
    fn end(&mut self, now: f64) {
        let millis = |from: f64, to: f64| ((to - from).max(0.0) * 1000.0).round() as u32;
        let answered = self.answered.unwrap_or(now);
        let (wait, receive) = (millis(self.began, answered), millis(answered, now));
        self.json["timings"] = json!({ "send": 0, "wait": wait, "receive": receive });
        self.json["time"] = wait.saturating_add(receive).into();
    }
}

/// With no response, the status is 0.
fn response(given: &Response) -> Value {
    json!({
        "status": given.status, "statusText": given.status_text, "httpVersion": given.protocol,
        "headers": headers(&given.headers), "cookies": [],
        "content": { "size": 0, "mimeType": given.mime_type },
        "redirectURL": "", "headersSize": -1, "bodySize": -1,
    })
}

/// Chrome joins the values of a repeated header with line feeds.
fn headers(all: &BTreeMap<String, String>) -> Vec<HeaderEntry> {
    // People pass a HAR around.
    let kept = all.iter().filter(|(name, _)| !CREDENTIAL_HEADERS.contains(&&*name.to_lowercase()));
    kept.flat_map(|(name, values)| values.split('\n').map(|value| pair(name, value))).collect()
}

fn pair(name: &str, value: &str) -> HeaderEntry {
    HeaderEntry { name: name.to_owned(), value: value.to_owned() }
}

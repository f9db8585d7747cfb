//! Builds a HAR 1.2 from CDP's `Network` events.

use std::collections::HashMap;

use jiff::Timestamp;
use serde_json::{Value, json};
use tabwire_protocol::limits::MIB;
use tabwire_protocol::{TabId, VERSION};
use url::Url;

const MAX_ENTRIES: usize = 20_000;
const MAX_BYTES: usize = 64 * MIB;
const MAX_BODY_BYTES: usize = MIB;

/// People pass a HAR around, and these would sign its reader in.
const LEFT_OUT: [&str; 4] = ["cookie", "set-cookie", "authorization", "proxy-authorization"];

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
#[derive(Clone, Copy)]
pub enum Body {
    Request(usize),
    Response(usize),
}

impl Har {
    pub fn note(&mut self, tab: TabId, event: &str, params: &Value) -> Option<Body> {
        let key = (tab, params["requestId"].as_str()?.to_owned());
        let now = params["timestamp"].as_f64().unwrap_or_default();
        if event == "requestWillBeSent" {
            if let Some(earlier) = self.running.remove(&key) {
                self.answer(earlier, &params["redirectResponse"], now);
                self.entries[earlier].json["response"]["redirectURL"] =
                    params["request"]["url"].clone();
                self.entries[earlier].end(now);
            }
            let index = self.begin(params, now)?;
            self.running.insert(key, index);
            return (params["request"]["hasPostData"] == true).then_some(Body::Request(index));
        }
        let index = *self.running.get(&key)?;
        if event == "responseReceived" {
            self.answer(index, &params["response"], now);
        }
        let entry = &mut self.entries[index];
        let content = &mut entry.json["response"]["content"];
        let size = content["size"].as_u64().unwrap_or_default()
            + params["dataLength"].as_u64().unwrap_or_default();
        content["size"] = size.into();
        let kind = content["mimeType"].as_str().unwrap_or_default();
        let is_text = ["text/", "json", "xml", "javascript"].iter().any(|part| kind.contains(part));
        match event {
            "loadingFinished" => {
                entry.json["response"]["_transferSize"] = params["encodedDataLength"].clone()
            }
            "loadingFailed" => entry.json["response"]["_error"] = params["errorText"].clone(),
            _ => return None,
        }
        entry.end(now);
        self.running.remove(&key);
        (event == "loadingFinished" && is_text && size <= MAX_BODY_BYTES as u64)
            .then_some(Body::Response(index))
    }

    /// Takes the answer to `Network.getRequestPostData` or `Network.getResponseBody`.
    pub fn add_body(&mut self, body: Body, answer: &Value) {
        let Some(text) = answer["body"].as_str().or(answer["postData"].as_str()) else { return };
        if text.len() > MAX_BODY_BYTES || !self.takes(text.len()) {
            return;
        }
        let place = match body {
            Body::Response(index) => &mut self.entries[index].json["response"]["content"],
            Body::Request(index) => {
                let request = &mut self.entries[index].json["request"];
                let mut headers = request["headers"].as_array().into_iter().flatten();
                let kind = headers.find(|header| is_named(header, "content-type"));
                request["postData"] =
                    json!({ "mimeType": kind.map_or(&json!(""), |kind| &kind["value"]) });
                request["bodySize"] = text.len().into();
                &mut request["postData"]
            }
        };
        place["text"] = text.into();
        if answer["base64Encoded"] == true {
            place["encoding"] = "base64".into();
        }
    }

    pub fn to_json(&self) -> Value {
        let entries: Vec<_> = self.entries.iter().map(|entry| &entry.json).collect();
        let creator = json!({ "name": "tabwire", "version": VERSION });
        json!({ "log": { "version": "1.2", "creator": creator, "pages": [], "entries": entries } })
    }

    fn begin(&mut self, params: &Value, now: f64) -> Option<usize> {
        let request = &params["request"];
        let url = Url::parse(request["url"].as_str()?)
            .ok()
            .filter(|url| url.scheme().starts_with("http"))?;
        let query: Vec<_> = url
            .query_pairs()
            .map(|(name, value)| json!({ "name": name, "value": value }))
            .collect();
        let began =
            Timestamp::from_millisecond((params["wallTime"].as_f64()? * 1000.0) as i64).ok()?;
        let json = json!({
            "startedDateTime": format!("{began:.3}"),
            "time": 0,
            "request": {
                "method": request["method"], "url": url.as_str(), "httpVersion": "",
                "headers": headers(request), "queryString": query, "cookies": [], "headersSize": -1,
                "bodySize": if request["hasPostData"] == true { -1 } else { 0 },
            },
            "response": response(&Value::Null),
            "cache": {},
            "timings": { "send": 0, "wait": 0, "receive": 0 },
            "_resourceType": params["type"].as_str().map(str::to_lowercase),
        });
        self.is_full |= self.entries.len() >= MAX_ENTRIES;
        (self.entries.len() < MAX_ENTRIES && self.takes(json.to_string().len())).then(|| {
            self.entries.push(Entry { json, began: now, answered: None });
            self.entries.len() - 1
        })
    }

    fn answer(&mut self, index: usize, given: &Value, now: f64) {
        let response = response(given);
        self.bytes += response.to_string().len();
        let entry = &mut self.entries[index];
        entry.json["request"]["httpVersion"] = response["httpVersion"].clone();
        entry.json["response"] = response;
        entry.answered = Some(now);
        entry.end(now);
    }

    fn takes(&mut self, bytes: usize) -> bool {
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
fn response(given: &Value) -> Value {
    let text = |name: &str| given[name].as_str().unwrap_or_default();
    json!({
        "status": given["status"].as_u64().unwrap_or_default(), "statusText": text("statusText"),
        "httpVersion": text("protocol"), "headers": headers(given), "cookies": [],
        "content": { "size": 0, "mimeType": text("mimeType") },
        "redirectURL": "", "headersSize": -1, "bodySize": -1,
    })
}

/// Chrome joins the values of a repeated header with line feeds.
fn headers(message: &Value) -> Vec<Value> {
    let all = message["headers"].as_object().into_iter().flatten().flat_map(|(name, values)| {
        let values = values.as_str().unwrap_or_default().split('\n');
        values.map(move |value| json!({ "name": name, "value": value }))
    });
    all.filter(|header| !LEFT_OUT.iter().any(|name| is_named(header, name))).collect()
}

fn is_named(header: &Value, name: &str) -> bool {
    header["name"].as_str().is_some_and(|own| own.eq_ignore_ascii_case(name))
}

//! What the policy has to say about CDP commands, results and events beyond navigation.

use std::collections::{HashSet, VecDeque};

use serde_json::Value;
use tabwire_protocol::cdp::network::CREDENTIAL_HEADERS;
use tabwire_protocol::policy::{Hook, Site, Switch};
use tabwire_protocol::{ErrorKind, RpcError};

use super::Access;
use super::model::{bare_title, bare_url};

/// How many requests of a tab stay readable.
const REMEMBERED_REQUESTS: usize = 10_000;

/// The domains whose commands name the origin that they work on, which can be any.
const STORAGE_DOMAINS: [&str; 7] = [
    "Storage",
    "DOMStorage",
    "IndexedDB",
    "CacheStorage",
    "Database",
    "FileSystem",
    "ServiceWorker",
];

const ORIGIN_KEYS: [&str; 6] =
    ["origin", "securityOrigin", "storageKey", "ownerOrigin", "cacheId", "scopeURL"];

/// The commands that read or make up the answer to a request.
const BODY_COMMANDS: [&str; 10] = [
    "Fetch.continueResponse",
    "Fetch.fulfillRequest",
    "Fetch.getResponseBody",
    "Fetch.takeResponseBodyAsStream",
    "Audits.getEncodedResponse",
    "Network.getRequestPostData",
    "Network.getResponseBody",
    "Network.replayXHR",
    "Network.searchInResponseBody",
    "Network.streamResourceContent",
];

/// The fields of events that hold cookies, outside the headers.
const COOKIE_FIELDS: [&str; 7] = [
    "associatedCookies",
    "blockedCookies",
    "exemptedCookies",
    "headersText",
    "requestHeadersText",
    "rawCookieLine",
    "cookie",
];

/// What a model gets in place of a cookie's value.
const HIDDEN_VALUE: &str = "[hidden]";

const CONTROL_OR_META: u64 = 2 | 4;
const SHIFT: u64 = 8;
const BACKSPACE: u8 = 8;
const INSERT: u8 = 45;
const DELETE: u8 = 46;

/// The one command that is screened only for a model.
pub const MOUSE_EVENT: &str = "Input.dispatchMouseEvent";

/// What a command that passes its checks still needs.
#[derive(Clone, Debug, PartialEq)]
pub enum Need {
    /// It opens this URL as a page or a frame.
    Visit(String),
    /// It opens the history entry with this id.
    Entry(i64),
    /// It does what the user may want to approve.
    Approval(Hook),
}

/// The requests of one tab whose site is open.
#[derive(Debug, Default)]
pub struct Requests {
    open: HashSet<String>,
    order: VecDeque<String>,
}

/// Whether [`screen`] or [`filter_result`] looks at the command. Any other can pass unread.
pub fn is_screened(method: &str) -> bool {
    let (domain, name) = method.split_once('.').unwrap_or_default();
    match domain {
        "Runtime" | "Emulation" => false,
        "Network" | "Fetch" | "Audits" => true,
        "Input" => matches!(name, "dispatchKeyEvent" | "dispatchDragEvent"),
        "DOM" => name == "setFileInputFiles",
        "Target" => name == "createTarget",
        "Page" => ["navigate", "Resource", "Cookie", "NavigationHistory"]
            .iter()
            .any(|part| name.contains(part)),
        _ => STORAGE_DOMAINS.contains(&domain),
    }
}

/// Refuses a command that reaches a site that is off limits, or else says what it still needs.
pub fn screen(
    access: &Access<'_>,
    requests: &Requests,
    method: &str,
    params: &Value,
) -> Result<Option<Need>, RpcError> {
    let url = params["url"].as_str();
    let has_files = |list: &Value| list.as_array().is_some_and(|files| !files.is_empty());
    Ok(match method {
        "Page.navigate" | "Target.createTarget" => url.map(|url| Need::Visit(url.to_owned())),
        "Page.navigateToHistoryEntry" => {
            params["entryId"].as_f64().map(|id| Need::Entry(id as i64))
        }
        "DOM.setFileInputFiles" => {
            has_files(&params["files"]).then_some(Need::Approval(Hook::Upload))
        }
        "Input.dispatchDragEvent" => {
            // A dropped link is a navigation, and a dropped path may be one to a file.
            let mut items = params["data"]["items"].as_array().into_iter().flatten();
            items.try_for_each(|item| match item["mimeType"] == "text/uri-list" {
                true => check_urls(access, item["data"].as_str().unwrap_or_default().lines()),
                false => Ok(()),
            })?;
            has_files(&params["data"]["files"]).then_some(Need::Approval(Hook::Upload))
        }
        "Input.dispatchKeyEvent" => (is_paste(params)
            || (access.model_needs(Hook::Clipboard) && is_copy(params)))
        .then_some(Need::Approval(Hook::Clipboard)),
        // On Linux, the middle button pastes what the user selected last.
        MOUSE_EVENT => (access.model.is_some() && params["button"] == "middle")
            .then_some(Need::Approval(Hook::Clipboard)),
        _ => check(access, requests, method, params).map(|()| None)?,
    })
}

/// Takes what is off limits out of a command's result.
pub fn filter_result(access: &Access<'_>, method: &str, result: &mut Value) {
    if let Some(Value::Array(cookies)) = result.get_mut("cookies") {
        cookies.retain(|cookie| access.check_cookie(text(&cookie["domain"])).is_ok());
        for cookie in cookies.iter_mut().filter_map(Value::as_object_mut) {
            access.model.map(|_| cookie.insert("value".into(), HIDDEN_VALUE.into()));
        }
    }
    if let ("Page.getNavigationHistory", Some(Value::Array(entries))) =
        (method, result.get_mut("entries"))
    {
        let hidden =
            entries.iter_mut().filter(|entry| !access.verdict(text(&entry["url"])).is_open());
        for entry in hidden.filter_map(Value::as_object_mut) {
            entry.insert("title".into(), HIDDEN_TITLE.into());
            entry.extend(["url", "userTypedURL"].map(|key| (key.into(), HIDDEN_URL.into())));
        }
        let listed = entries.iter_mut().filter(|entry| entry["url"] != HIDDEN_URL);
        for entry in listed.filter(|entry| access.model.is_some() && entry.is_object()) {
            entry["title"] = bare_title(text(&entry["title"]), text(&entry["url"])).into();
            for key in ["url", "userTypedURL"] {
                entry[key] = bare_url(text(&entry[key])).into();
            }
        }
    }
}

/// What stands in the place of a page that is off limits.
pub const HIDDEN_URL: &str = "about:blank#blocked";

/// The title that goes with [`HIDDEN_URL`].
pub const HIDDEN_TITLE: &str = "Off limits";

/// Whether [`filter_result`] may change the command's result.
pub fn has_filtered_result(method: &str) -> bool {
    method.ends_with(".getCookies")
        || matches!(method, "Network.getAllCookies" | "Page.getNavigationHistory")
}

impl Requests {
    /// Whether [`Requests::filter_event`] looks at the event.
    pub fn is_filtered(method: &str) -> bool {
        let starts = [
            "Fetch.",
            "Audits.",
            "Network.requestWillBeSent",
            "Network.responseReceived",
            "Network.webSocketWillSend",
            "Network.webSocketHandshake",
        ];
        starts.iter().any(|start| method.starts_with(start))
    }

    /// Notes whose request an event is about, and takes the cookies out unless that site is open.
    /// An allowed page may load images and scripts from anywhere, and those requests carry cookies.
    pub fn filter_event(&mut self, access: &Access<'_>, method: &str, params: &mut Value) {
        let id = text(&params["requestId"]).to_owned();
        let is_open = params["request"]["url"].as_str().map(|url| access.verdict(url).is_open());
        match is_open {
            Some(true) if self.open.insert(id.clone()) => self.order.push_back(id),
            Some(false) => drop(self.open.remove(&id)),
            _ => {}
        }
        if self.order.len() > REMEMBERED_REQUESTS {
            self.order.pop_front().map(|oldest| self.open.remove(&oldest));
        }
        // The events with raw headers name no URL, and may overtake the redirect that they follow.
        if !method.starts_with("Fetch.") || is_open != Some(true) {
            remove_credentials(
                params,
                if access.model.is_some() { &CREDENTIAL_HEADERS } else { &CREDENTIAL_HEADERS[..2] },
            );
        }
    }
}

fn check(
    access: &Access<'_>,
    requests: &Requests,
    method: &str,
    params: &Value,
) -> Result<(), RpcError> {
    let (domain, name) = method.split_once('.').unwrap_or_default();
    let origins = named_origins(params);
    // Chrome takes an origin that it cannot parse, such as `*`, for all of them.
    let clears_all = name.starts_with("clearDataFor")
        && origins.iter().any(|origin| Site::parse(origin).is_none());
    if clears_all || matches!(name, "clearBrowserCookies" | "clearCookies") {
        access.check_switch(Switch::AllowClearingCookies)?;
        return require_unlimited(
            access,
            "Clearing all cookies would reach sites that are off limits",
        );
    }
    if name.contains("Cookie") && !name.starts_with("get") {
        let cookies =
            params["cookies"].as_array().map_or(std::slice::from_ref(params), Vec::as_slice);
        return cookies.iter().try_for_each(|cookie| check_cookie(access, cookie));
    }
    check_urls(access, params["url"].as_str())?;
    if !access.limits_sites() {
        return Ok(());
    }
    if BODY_COMMANDS.contains(&method) && !requests.open.contains(text(&params["requestId"])) {
        return require_unlimited(access, "That request is not known to be of an allowed site");
    }
    let lifts_the_policy = match method {
        "Network.setBypassServiceWorker" => params["bypass"] != true,
        "Network.setRequestInterception" | "Network.enableReportingApi" => true,
        _ if name.ends_with("Cookies") || name.starts_with("getStorageKey") => false,
        _ => STORAGE_DOMAINS.contains(&domain) && origins.is_empty(),
    };
    if lifts_the_policy {
        return require_unlimited(
            access,
            &format!("{method} could reach sites that are off limits"),
        );
    }
    match STORAGE_DOMAINS.contains(&domain) {
        true => origins.iter().try_for_each(|origin| check_origin(access, origin, name)),
        false => Ok(()),
    }
}

fn check_origin(access: &Access<'_>, origin: &str, command: &str) -> Result<(), RpcError> {
    let Some(site) = Site::parse(origin) else {
        return require_unlimited(access, "That storage is of no web site");
    };
    access.verdict(origin).without_asking()?;
    // Clearing an origin also clears the cookies that it shares with its other ports.
    if command.starts_with("clearDataFor") { access.check_cookie(site.host()) } else { Ok(()) }
}

fn check_cookie(access: &Access<'_>, cookie: &Value) -> Result<(), RpcError> {
    let site = cookie["url"].as_str().and_then(Site::parse);
    site.as_ref().map_or(Ok(()), |site| access.check_cookie(site.host()))?;
    match cookie["domain"].as_str().filter(|domain| !domain.is_empty()) {
        Some(domain) => access.check_cookie(domain),
        None if site.is_none() && cookie.get("url").is_some() => {
            require_unlimited(access, "That cookie's url is of no web site")
        }
        None => Ok(()),
    }
}

fn check_urls<'a>(
    access: &Access<'_>,
    urls: impl IntoIterator<Item = &'a str>,
) -> Result<(), RpcError> {
    urls.into_iter().try_for_each(|url| access.verdict(url).without_asking())
}

fn require_unlimited(access: &Access<'_>, cause: &str) -> Result<(), RpcError> {
    if !access.limits_sites() {
        return Ok(());
    }
    Err(RpcError::new(
        ErrorKind::Blocked,
        format!("{cause}, so it is refused while sites are limited"),
    )
    .with_hint("`tabwire policy` shows the lists, and only the user can change them"))
}

pub(super) fn named_origins(params: &Value) -> Vec<&str> {
    let fields = params.as_object().into_iter().flatten();
    let each = fields.flat_map(|(key, value)| match value.as_str() {
        Some(origin) if ORIGIN_KEYS.contains(&key.as_str()) => vec![origin],
        _ => named_origins(value),
    });
    each.collect()
}

/// Whether the parameters of `Input.dispatchKeyEvent` paste.
pub fn is_paste(key: &Value) -> bool {
    is_edit(key, "paste", &[(CONTROL_OR_META, b'V'), (SHIFT, INSERT)])
}

/// Whether they replace the clipboard.
pub fn is_copy(key: &Value) -> bool {
    is_cut(key) || is_edit(key, "copy", &[(CONTROL_OR_META, b'C'), (CONTROL_OR_META, INSERT)])
}

/// Whether a command types over what is selected, or deletes it.
pub fn replaces_selection(method: &str, params: &Value) -> bool {
    if method != "Input.dispatchKeyEvent" {
        return matches!(method, "Input.insertText" | "Input.imeSetComposition");
    }
    let types = !holds(params, CONTROL_OR_META)
        && !text(&params["text"]).is_empty()
        && params["key"] != "Tab";
    let deletes = is_edit(params, "delete", &[])
        || [BACKSPACE, DELETE].iter().any(|code| has_code(params, *code));
    types || deletes || is_edit(params, "insert", &[]) || is_cut(params) || is_paste(params)
}

fn is_cut(key: &Value) -> bool {
    is_edit(key, "cut", &[(CONTROL_OR_META, b'X'), (SHIFT, DELETE)])
}

/// Whether a key runs the editing `command`: by that name, or as one of the `shortcuts`.
fn is_edit(key: &Value, command: &str, shortcuts: &[(u64, u8)]) -> bool {
    let mut named = key["commands"].as_array().into_iter().flatten().chain([&key["key"]]);
    key["type"] != "keyUp"
        && (named.any(|name| text(name).to_ascii_lowercase().starts_with(command))
            || shortcuts
                .iter()
                .any(|(modifiers, code)| holds(key, *modifiers) && has_code(key, *code)))
}

fn holds(key: &Value, modifiers: u64) -> bool {
    key["modifiers"].as_f64().unwrap_or(0.0) as u64 & modifiers != 0
}

fn has_code(key: &Value, code: u8) -> bool {
    key["windowsVirtualKeyCode"].as_f64() == Some(code.into())
}

fn remove_credentials(value: &mut Value, headers: &[&str]) {
    let is_secret = |name: &str| headers.contains(&&*name.to_ascii_lowercase());
    match value {
        Value::Object(fields) => {
            fields.retain(|name, value| match value {
                Value::Array(items) if COOKIE_FIELDS.contains(&name.as_str()) => {
                    items.clear();
                    true
                }
                _ => !is_secret(name) && !COOKIE_FIELDS.contains(&name.as_str()),
            });
            fields.values_mut().for_each(|field| remove_credentials(field, headers));
        }
        Value::Array(items) => {
            items.retain(|header| !is_secret(text(&header["name"])));
            items.iter_mut().for_each(|item| remove_credentials(item, headers));
        }
        _ => {}
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

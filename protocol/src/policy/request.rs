//! Tells a write from a read, and finds out what a write holds.

use std::collections::{BTreeMap, BTreeSet};

use apollo_parser::Parser;
use apollo_parser::cst::{Definition, Selection};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde::de::IgnoredAny;
use url::{Url, form_urlencoded};

use super::fields::{self, words_of};
use super::{Endpoint, SOCKET, WriteField, is_id};
use crate::cdp::fetch;

/// The methods that change nothing.
pub const READS: [&str; 3] = ["GET", "HEAD", "OPTIONS"];

/// Frameworks take these for the request's method.
const METHOD_HEADERS: [&str; 3] = ["x-http-method-override", "x-http-method", "x-method-override"];

/// The usual names of a parameter that chooses what a shared URL does.
const SELECTORS: [&str; 10] =
    ["action", "cmd", "command", "do", "method", "op", "operation", "rest_route", "route", "task"];

/// These only choose between a question and a stop, so they let nothing through.
const ROUTINE_WORDS: [&str; 11] = [
    "analytics",
    "beacon",
    "collect",
    "heartbeat",
    "metrics",
    "ping",
    "poll",
    "presence",
    "rum",
    "stats",
    "telemetry",
];

/// A request that is about to leave.
#[derive(Clone, Debug, Default)]
pub struct Outgoing {
    pub method: String,
    pub url: String,
    pub headers: BTreeMap<String, String>,
    /// `None` if it is not known.
    pub body: Option<Vec<u8>>,
}

/// What a write is.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub method: String,
    pub url: Url,
    /// With `*` for its ids.
    pub endpoint: Endpoint,
    /// With its ids, for comparing with lists.
    pub exact: Endpoint,
    pub fields: Vec<WriteField>,
    /// Whether it looks like the renewal of a login, without which the user would be signed out.
    pub renews_login: bool,
    /// Whether it has the name of something that pages send all the time.
    pub sounds_routine: bool,
}

/// Any other key, or a key that is there twice, could make a server run something else.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GraphQl {
    query: String,
    #[serde(rename = "operationName")]
    _name: Option<IgnoredAny>,
    #[serde(rename = "variables")]
    _variables: Option<IgnoredAny>,
    #[serde(rename = "extensions")]
    _extensions: Option<IgnoredAny>,
}

/// `None` for a read, and for a URL that is not of the web.
pub fn classify(request: &Outgoing) -> Option<Change> {
    let method = method_of(&request.method, &request.headers)?;
    let url = Url::parse(&request.url).ok()?;
    let content_type = request.header("content-type").unwrap_or_default();
    let mut all = fields::decode(&url, content_type, request.body.as_deref());
    let mut operation = selectors(&all);
    let document = request.body.as_deref().and_then(|body| operations_in(content_type, body));
    if let Some(Operations { names, .. }) = document.as_ref().filter(|_| is_for_graphql(&url)) {
        // What it is about is in its variables, and its text may fill a screen.
        all.sort_by_key(|field| field.name == "query");
        // Clients repeat an operation's name in the URL, for the server's log.
        operation.retain(|it| it.split_once('=').is_none_or(|(_, value)| !names.contains(value)));
    }
    match document.map(|document| document.changes) {
        // Any other server would ignore the query in the body, and do what its URL says.
        Some(names) if names.is_empty() => {
            if method == "POST" && operation.is_empty() && is_for_graphql(&url) {
                return None;
            }
            operation.push("query".to_owned());
        }
        Some(names) => operation.extend(names),
        None => {}
    }
    if operation.is_empty() {
        operation = routing_keys(&url);
    }
    let operation = operation.join("&");
    let words = words_of(&format!("{} {operation}", url.path()));
    Some(Change {
        endpoint: Endpoint::of(&method, &url, Some(operation.clone()))?,
        exact: Endpoint::exact(&method, &url, Some(operation.clone()))?,
        renews_login: renews_login(&url, &words, &all),
        sounds_routine: words.iter().any(|word| ROUTINE_WORDS.contains(&word.as_str())),
        fields: fields::for_display(all),
        method,
        url,
    })
}

/// The endpoint of a write that a `Network` event tells of. Such an event leaves out a body that is
/// long or holds a file, and the operation in that may then be any.
pub fn endpoint_of(sent: &fetch::Request) -> Option<String> {
    let request = Outgoing::of(sent);
    let endpoint = classify(&request)?.endpoint.to_string();
    let is_known = request.body.is_some();
    let start: Vec<_> = endpoint.split(' ').take(2).collect();
    Some(if is_known { endpoint.clone() } else { format!("{} *", start.join(" ")) })
}

/// The opening of a WebSocket.
pub fn socket(url: &str) -> Option<Change> {
    let url = Url::parse(url).ok()?;
    let endpoint = Endpoint::of(SOCKET, &url, None)?;
    let (method, exact) = (SOCKET.to_owned(), endpoint.clone());
    Some(Change {
        method,
        url,
        endpoint,
        exact,
        fields: Vec::new(),
        renews_login: false,
        sounds_routine: false,
    })
}

/// The method that a server would act on, unless that only reads.
pub fn method_of(method: &str, headers: &BTreeMap<String, String>) -> Option<String> {
    let is_override = |name: &str| METHOD_HEADERS.iter().any(|it| it.eq_ignore_ascii_case(name));
    let overrides = headers.iter().filter(|(name, _)| is_override(name)).map(|(_, it)| it.as_str());
    let mut methods = overrides.chain([method]).map(|method| method.trim().to_ascii_uppercase());
    methods.find(|method| !method.is_empty() && !READS.contains(&method.as_str()))
}

impl Outgoing {
    pub fn of(sent: &fetch::Request) -> Self {
        let (method, url, headers) = (sent.method.clone(), sent.url.clone(), sent.headers.clone());
        let mut request = Self { method, url, headers, body: None };
        let entries = sent.post_data_entries.as_deref().unwrap_or_default();
        let pieces: Vec<_> = entries
            .iter()
            .filter_map(|entry| BASE64_STANDARD.decode(entry.bytes.as_ref()?).ok())
            .collect();
        let is_whole = pieces.len() == entries.len()
            && (sent.has_post_data != Some(true) || !entries.is_empty());
        // Chrome may leave out a file's content, without which a form can still be shown.
        let is_form =
            request.header("content-type").is_some_and(|kind| kind.starts_with("multipart/"));
        request.body = (is_whole || (is_form && !pieces.is_empty())).then(|| pieces.concat());
        request
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        header_in(&self.headers, name)
    }
}

/// A header's value, in whichever case its name is spelt.
pub fn header_in<'a>(headers: &'a BTreeMap<String, String>, name: &str) -> Option<&'a str> {
    let found = headers.iter().find(|(other, _)| other.eq_ignore_ascii_case(name));
    found.map(|(_, value)| value.as_str())
}

fn selectors(fields: &[WriteField]) -> Vec<String> {
    let is_selector = |field: &&WriteField| {
        SELECTORS.iter().any(|name| name.eq_ignore_ascii_case(field.name.trim_start_matches('_')))
    };
    let spell = |field: &WriteField| {
        let value: String = form_urlencoded::byte_serialize(field.value.as_bytes()).collect();
        format!("{}={value}", field.name)
    };
    Vec::from_iter(fields.iter().filter(is_selector).map(spell).collect::<BTreeSet<_>>())
}

/// One script may serve a whole application, and choose what to do by the names in its query.
fn routing_keys(url: &Url) -> Vec<String> {
    let last = url.path().rsplit('/').next().unwrap_or_default();
    let is_script = last.is_empty() || last.contains('.');
    // A number there only keeps caches out.
    let keys = url.query_pairs().filter(|(name, _)| is_script && !is_id(name));
    let spelled = keys.map(|(name, _)| form_urlencoded::byte_serialize(name.as_bytes()).collect());
    Vec::from_iter(spelled.collect::<BTreeSet<String>>())
}

fn is_for_graphql(url: &Url) -> bool {
    let last = url.path().trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    words_of(last).iter().any(|word| ["graphql", "gql"].contains(&word.as_str()))
        && !url.query_pairs().any(|(name, _)| name == "query")
}

#[derive(Default)]
struct Operations {
    names: BTreeSet<String>,
    /// The root fields of those that are not queries.
    changes: BTreeSet<String>,
}

/// `None` unless the body is sound GraphQL.
fn operations_in(content_type: &str, body: &[u8]) -> Option<Operations> {
    let documents = match fields::media_type(content_type).as_str() {
        "application/graphql" => vec![str::from_utf8(body).ok()?.to_owned()],
        kind if kind.ends_with("json") => {
            let one = serde_json::from_slice(body).map(|one: GraphQl| vec![one]);
            let all = one.or_else(|_| serde_json::from_slice(body)).ok()?;
            all.into_iter().map(|one| one.query).collect()
        }
        _ => return None,
    };
    let mut found = Operations::default();
    for document in &documents {
        let tree = Parser::new(document).recursion_limit(100).token_limit(100_000).parse();
        if tree.errors().len() > 0 {
            return None;
        }
        for definition in tree.document().definitions() {
            let operation = match definition {
                Definition::OperationDefinition(operation) => operation,
                Definition::FragmentDefinition(_) => continue,
                _ => return None,
            };
            found.names.extend(operation.name().map(|name| name.text().to_string()));
            if operation.operation_type().is_none_or(|kind| kind.query_token().is_some()) {
                continue;
            }
            for selection in operation.selection_set()?.selections() {
                // A fragment here could hide any field.
                let Selection::Field(field) = selection else { return None };
                found.changes.insert(field.name()?.text().to_string());
            }
        }
    }
    (!documents.is_empty()).then_some(found)
}

/// It only decides that the user is asked, so a wrong guess lets nothing through.
fn renews_login(url: &Url, words: &[String], fields: &[WriteField]) -> bool {
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    let names_token = |text: &str| text.len() < 40 && words_of(text) == ["refresh", "token"];
    let is_renewal = has(&["refresh", "renew", "extend", "keepalive", "alive", "touch"]);
    (is_renewal && has(&["token", "tokens", "auth", "oauth", "session", "sessions", "login"]))
        || url.path().ends_with("/token")
        || fields.iter().any(|field| names_token(&field.name) || names_token(&field.value))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn post(path: &str, content_type: &str, body: &str) -> Outgoing {
        Outgoing {
            method: "POST".to_owned(),
            url: format!("https://a.test{path}"),
            headers: [("Content-Type".to_owned(), content_type.to_owned())].into(),
            body: Some(body.into()),
        }
    }

    #[test]
    fn only_a_sound_query_to_a_graphql_server_is_a_read() {
        let query = r#"{"query":"query A { a } fragment F on T { b }","variables":{}}"#;
        for (path, body, write) in [
            ("/graphql", query, None),
            ("/api/graphql/", r#"[{"query":"{a}"},{"query":"{b}"}]"#, None),
            ("/delete", query, Some("/delete query")),
            ("/graphql?action=delete", query, Some("/graphql action=delete&query")),
            ("/graphql?op=A", query, None),
            ("/graphql?op=B", r#"{"query":"mutation B { b }"}"#, Some("/graphql b")),
            ("/delete?op=A", query, Some("/delete op=A&query")),
            ("/graphql?query=mutation{a}", query, Some("/graphql query")),
            ("/graphql", r#"{"query":"mutation { x: b a }"}"#, Some("/graphql a&b")),
            ("/graphql", r#"{"query":"query A { a } mutation B { b }"}"#, Some("/graphql b")),
            ("/graphql", r#"[{"query":"{a}"},{"query":"mutation{b}"}]"#, Some("/graphql b")),
            ("/graphql", r#"{"query":"mutation { ...F }"}"#, Some("/graphql")),
            ("/graphql", r#"{"query":"mutation{b}","query":"{a}"}"#, Some("/graphql")),
            ("/graphql", r#"{"query":"{a}","id":"stored"}"#, Some("/graphql")),
            ("/graphql", r#"{"query":"{a"}"#, Some("/graphql")),
            ("/graphql", r#"{"query":""}"#, Some("/graphql")),
            ("/graphql", "[]", Some("/graphql")),
        ] {
            let found = classify(&post(path, "application/json", body));
            let wanted = write.map(|rest| format!("POST https://a.test{rest}"));
            assert_eq!(found.map(|it| it.endpoint.to_string()), wanted, "{path} {body}");
        }
        let deep = format!(r#"{{"query":"{}"}}"#, "{a".repeat(50_000));
        assert!(classify(&post("/graphql", "application/json", &deep)).is_some());
    }

    #[test]
    fn a_shared_url_has_an_endpoint_for_each_action_and_a_header_can_name_the_method() {
        let form = post("/7/?_task=mail", "application/x-www-form-urlencoded", "_action=a+b&to=x");
        let endpoint = classify(&form).unwrap().endpoint.to_string();
        assert_eq!(endpoint, "POST https://a.test/*/ _action=a+b&_task=mail");
        for (path, rest) in [
            ("/?edit=a&db=b", "/ db&edit"),
            ("/admin.php?sql=&db=b", "/admin.php db&sql"),
            ("/drafts?v=2", "/drafts"),
            ("/notes.txt?1798786794858", "/notes.txt"),
        ] {
            let endpoint = classify(&post(path, "", "")).unwrap().endpoint.to_string();
            assert_eq!(endpoint, format!("POST https://a.test{rest}"));
        }
        let mut get = Outgoing { method: "GET".to_owned(), ..form };
        assert_eq!(classify(&get), None);
        get.headers.insert("X-HTTP-Method-Override".to_owned(), "delete".to_owned());
        assert_eq!(classify(&get).unwrap().method, "DELETE");
    }

    #[test]
    fn the_renewal_of_a_login_is_told_from_polling() {
        let renews = |path, body| classify(&post(path, "", body)).unwrap().renews_login;
        assert!(renews("/auth/refresh", "") && renews("/x", r#"{"refreshToken":"a"}"#));
        assert!(!renews("/?_action=refresh", "") && !renews("/metrics", ""));
    }
}

//! `fetch`: a request of the caller's own, sent from the tab's page.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use tabwire_files::save::{self, Existing};
use tabwire_protocol::json::to_text;
use tabwire_protocol::page::{Fetch, Fetched};
use tabwire_protocol::policy::RELEASE_HEADER;
use tabwire_protocol::{ErrorKind, RpcError};
use tokio::task::spawn_blocking;
use url::Url;

use super::body::{MAX_TEXT_BYTES, decode};
use crate::act::secret::refuse_placeholder;
use crate::deadline::Wait;
use crate::document::Document;
use crate::error::{Error, Obstacle, Result, at_most};
use crate::journal::{Headers, Journal, site_of};
use crate::line::{clip, quote};
use crate::op::{self, ResponseHead};
use crate::page::Page;
use crate::read::{Cursor, Reading, budget, encoding, unknown_cursor};
use crate::session::Call;
use crate::writes::WriteMark;

/// In Base64 this still fits in one message, as it has to for a relay.
const MAX_FILE_BYTES: usize = 32 << 20;

/// An answer whose body is given in parts.
pub struct Answer {
    head: Fetched,
    text: String,
}

pub async fn fetch(call: &Call<'_>, wanted: Fetch) -> Result<Fetched> {
    let usual_budget = budget(wanted.max_tokens)?;
    let budget = |page: &Page<'_>| {
        if page.is_model || wanted.max_tokens.is_some() { usual_budget } else { usize::MAX }
    };
    if let Some(cursor) = &wanted.cursor {
        let (cursor, page) = Cursor::resume(call, cursor).await?;
        return part_at(&page, &cursor, budget(&page));
    }
    check(&wanted).await?;
    let page = call.page().await?;
    // Only this is tried again on a new page. The request itself is sent once.
    let (document, base) = page
        .reading(async || {
            page.learn_passwords().await?;
            let document = page.main_document().await?;
            let address = page.run(&document, op::Location).await?;
            Ok((document, address.url))
        })
        .await?;
    let request = request_of(&wanted, &base)?;
    let url = request.url.clone();
    page.session.backend.check_url(url.clone()).await?;

    let is_bytes = wanted.path.is_some() || wanted.base64 == Some(true);
    let limit = if is_bytes { MAX_FILE_BYTES } else { MAX_TEXT_BYTES };
    let mark = WriteMark::of(&page.journal());
    let sent = send(&page, &document, request, limit).await;
    let (written, writes) = (page.check_writes(mark), page.take_writes(mark));
    if let Err(unsent) = written {
        let (url, error) = (page.mask_whole_url(&url), Some(unsent.with_advice()));
        return Ok(Fetched { url, error, writes, ..Fetched::default() });
    }
    let (mut head, body) = sent?;
    // The gate's own redirect, by which a held request goes on, is none of the server's.
    head.is_redirected &= !head.headers.iter().any(|(name, _)| name == RELEASE_HEADER);
    let headers = Headers::of(&head.headers.into_iter().collect());
    let mut fetched = Fetched {
        status: head.status,
        url: page.mask_whole_url(&head.url),
        headers: page.mask_headers(&headers),
        error: (head.status >= 400)
            .then(|| format!("the server answered with HTTP {}", head.status)),
        warnings: headers.warning().into_iter().collect(),
        writes,
        ..Fetched::default()
    };
    if head.is_redirected {
        fetched.warnings.push("the request was redirected, perhaps to a sign-in page".to_owned());
    }
    let bytes = match body {
        Ok(bytes) => bytes,
        Err(cause) => return Ok(Fetched { error: Some(cause), ..fetched }),
    };
    (fetched.ok, fetched.bytes) = (fetched.error.is_none(), bytes.len() as u64);
    let text = match decode(&bytes, headers.content_type()) {
        Some(text) => Some((text, None)),
        None => encoding::guess(&bytes).map(|(text, warning)| (text, Some(warning))),
    };
    if is_bytes && fetched.ok {
        let text = text.map(|(text, _)| text);
        return Ok(deliver(&page, fetched, bytes, text, wanted.path.clone()).await);
    }
    let Some((text, guess)) = text else {
        let cause = "the answer is not text; give a path to save it";
        return Ok(Fetched { ok: false, error: fetched.error.or(Some(cause.into())), ..fetched });
    };
    fetched.warnings.extend(guess);
    let warnings = std::mem::take(&mut fetched.warnings);
    let (headers, writes) = (std::mem::take(&mut fetched.headers), fetched.writes.take());
    let answer = Box::new(Answer { head: fetched, text: page.mask_answer(&text) });
    let first = part_at(&page, &Cursor::start(Reading::Answer(answer)), budget(&page))?;
    Ok(Fetched { headers, warnings, writes, ..first })
}

/// A request cannot be taken back, so whatever can be refused is refused before it.
async fn check(wanted: &Fetch) -> Result<()> {
    let body = wanted.body.as_deref().unwrap_or_default();
    at_most("body", body, MAX_TEXT_BYTES)?;
    refuse_placeholder("url", &wanted.url)?;
    refuse_placeholder("headers", &to_text(&wanted.headers))?;
    refuse_placeholder("body", body)?;
    let Some(path) = wanted.path.clone() else { return Ok(()) };
    if !Path::new(&path).is_absolute() {
        return Err(Error::invalid("path must be absolute"));
    }
    let file = PathBuf::from(&path);
    let trying = spawn_blocking(move || save::check_new(&file));
    trying.await.unwrap_or_else(|cause| Err(cause.into())).map_err(|cause| {
        RpcError::new(ErrorKind::File, format!("Cannot write {path}: {cause}; nothing was sent"))
            .with_hint("give a new name, in a folder that exists")
            .into()
    })
}

fn request_of(wanted: &Fetch, base: &str) -> Result<op::BeginFetch> {
    let url = Url::options().base_url(Url::parse(base).ok().as_ref()).parse(&wanted.url).ok();
    let url = url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        let given = quote(&clip(&wanted.url, 200));
        Error::invalid(format!(
            "fetch needs an http or https URL, or a path on such a page, and got {given}"
        ))
    })?;
    let mut headers = Vec::from_iter(wanted.headers.clone().unwrap_or_default());
    let json = wanted.body.as_deref().and_then(|body| serde_json::from_str::<Value>(body).ok());
    if json.is_some_and(|json| json.is_object() || json.is_array())
        && !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type"))
    {
        headers.push(("content-type".to_owned(), "application/json".to_owned()));
    }
    Ok(op::BeginFetch {
        key: uuid::Uuid::new_v4().to_string(),
        is_same_site: site_of(url.as_str()) == site_of(base),
        url: url.into(),
        method: wanted.method.as_deref().unwrap_or("GET").to_ascii_uppercase(),
        headers,
        body: wanted.body.clone(),
        timeout_ms: 0,
    })
}

/// Returns the answer's head, and its body or why that is not whole.
async fn send(
    page: &Page<'_>,
    document: &Rc<Document>,
    request: op::BeginFetch,
    limit: usize,
) -> Result<(ResponseHead, Result<Vec<u8>, String>)> {
    let (key, mark) = (request.key.clone(), page.journal().network.count());
    let (url, timeout_ms) =
        (request.url.clone(), page.deadline.rest().mul_f64(0.95).as_millis() as u64);
    let exchange = async {
        let head = match page.run(document, op::BeginFetch { timeout_ms, ..request }).await {
            Ok(Some(head)) => head,
            Ok(None) => return Err(unanswered(network_error(page, mark, &url).await)),
            Err(error) if error.is(Obstacle::BadValue) => return Err(error),
            Err(error) => return Err(unanswered(error)),
        };
        let body = async {
            if head.is_redirected {
                page.session.backend.check_url(head.url.clone()).await?;
            }
            Ok::<_, Error>(read_body(page, document, &key, limit).await)
        };
        let body = body.await;
        let _ = page.run(document, op::EndFetch { key: key.clone() }).await;
        Ok((head, body?))
    };
    let outcome = tokio::select! {
        biased;
        outcome = exchange => outcome,
        error = page.until_blocked() => Err(unanswered(error)),
    };
    page.tab.journal.borrow_mut().network.writes.note_listed(mark);
    outcome
}

async fn read_body(
    page: &Page<'_>,
    document: &Rc<Document>,
    key: &str,
    limit: usize,
) -> Result<Vec<u8>, String> {
    let broken = |cause: &dyn std::fmt::Display| format!("the answer did not come whole: {cause}");
    let mut bytes = Vec::new();
    loop {
        let reading = page.run(document, op::ReadFetch { key: key.to_owned() });
        let piece = reading.await.map_err(|cause| broken(&cause))?;
        BASE64_STANDARD.decode_vec(piece.base64, &mut bytes).map_err(|cause| broken(&cause))?;
        if bytes.len() > limit {
            let (text, file) = (MAX_TEXT_BYTES >> 20, MAX_FILE_BYTES >> 20);
            return Err(format!(
                "the answer is longer than the limit of {text} MiB, or {file} MiB with a path"
            ));
        }
        if piece.is_last {
            return Ok(bytes);
        }
    }
}

/// A script is not told why its request failed.
async fn network_error(page: &Page<'_>, mark: u64, url: &str) -> String {
    let error_in = |journal: &Journal| journal.network.error_since(mark, url).map(str::to_owned);
    page.waits_for(page.deadline.share(Wait::Event), |journal| error_in(journal).is_some()).await;
    match error_in(&page.journal()) {
        Some(error) if error != "net::ERR_FAILED" => error,
        _ => "it failed, as it does when CORS, the page's CSP or the site policy forbids it".into(),
    }
}

fn unanswered(cause: impl std::fmt::Display) -> Error {
    RpcError::new(ErrorKind::Browser, format!("The request got no answer: {cause}"))
        .with_hint(
            "it may have reached the server; for another site's API, navigate to that site first",
        )
        .into()
}

/// The bytes stay as they came, unless their text has something to mask.
async fn deliver(
    page: &Page<'_>,
    mut fetched: Fetched,
    mut bytes: Vec<u8>,
    text: Option<String>,
    path: Option<String>,
) -> Fetched {
    let mask = |text: &str| match path {
        Some(_) => page.session.secrets.borrow().mask_text(text),
        None => page.mask_answer(text),
    };
    if let Some(text) = text
        && let masked = mask(&text)
        && masked != text
    {
        let warning = "the answer held a secret or a token, and is given masked, in UTF-8";
        fetched.warnings.push(warning.to_owned());
        (fetched.bytes, bytes) = (masked.len() as u64, masked.into_bytes());
    }
    let Some(path) = path else {
        return Fetched { data: Some(BASE64_STANDARD.encode(bytes)), ..fetched };
    };
    let file = PathBuf::from(&path);
    let saving = spawn_blocking(move || save::capture(&file, &bytes, Existing::Keep));
    match saving.await.unwrap_or_else(|cause| Err(cause.into())) {
        Ok(()) => Fetched { path: Some(path), ..fetched },
        Err(cause) => {
            let error = format!("the server has answered, but {path} cannot be written: {cause}");
            Fetched { ok: false, error: Some(error), ..fetched }
        }
    }
}

fn part_at(page: &Page<'_>, cursor: &Cursor, budget: usize) -> Result<Fetched> {
    let Reading::Answer(answer) = &*cursor.reading else { return Err(unknown_cursor()) };
    let (part, next) = cursor.part_of(page, &answer.text, budget)?;
    Ok(Fetched { body: Some(part.to_owned()), cursor: next, ..answer.head.clone() })
}

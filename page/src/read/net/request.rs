//! `network_request`: one of the tab's requests in full.

use tabwire_protocol::page::{NetworkRequest, QueryParameter, Request, RequestDetails};
use tabwire_protocol::{ErrorKind, RpcError};
use url::form_urlencoded;

use super::body::Missing;
use crate::deadline::Wait;
use crate::error::Result;
use crate::journal::{Journal, Record};
use crate::page::Page;
use crate::read::{Cursor, Reading, budget, inspect, unknown_cursor};
use crate::session::Call;

/// A request whose bodies are given in parts.
pub struct Bodies {
    request: Request,
    /// What was sent, and then what was answered.
    text: String,
    sent_bytes: usize,
}

pub async fn details(call: &Call<'_>, wanted: NetworkRequest) -> Result<RequestDetails> {
    let budget = budget(wanted.max_tokens)?;
    if let Some(cursor) = &wanted.cursor {
        let (cursor, page) = Cursor::resume(call, cursor).await?;
        return part_at(&page, &cursor, wanted.id, budget);
    }
    let page = inspect::logged_page(call).await?;
    let record = ended(&page, wanted.id).await?;
    let exchange = &record.exchange;
    page.session.backend.check_url(exchange.url.clone()).await?;
    let mut warnings = Vec::from_iter(page.try_to_learn_passwords().await.map(str::to_owned));
    let (sent, received) = bodies_of(&page, &record, &mut warnings).await?;
    warnings.extend([&exchange.sent, &exchange.received].iter().filter_map(|it| it.warning()));
    warnings.extend(exchange.is_url_cut.then(|| "only the start of the URL is kept".to_owned()));

    let url = page.mask_whole_url(&exchange.url);
    let query = query_of(&page, &url);
    let request = Request { url, reason: None, ..record.request.clone() };
    let sent = page.mask_sent(&sent);
    let bodies =
        Bodies { request, sent_bytes: sent.len(), text: sent + &page.mask_answer(&received) };
    Ok(RequestDetails {
        query,
        request_headers: page.mask_headers(&exchange.sent),
        response_headers: page.mask_headers(&exchange.received),
        warnings,
        ..part_at(&page, &Cursor::start(Reading::Bodies(Box::new(bodies))), wanted.id, budget)?
    })
}

/// The request once it has ended, or as it is after a short wait.
async fn ended(page: &Page<'_>, id: u64) -> Result<Record> {
    let is_running =
        |journal: &Journal| journal.network.numbered(id).is_some_and(|it| it.request.ms.is_none());
    page.waits_for(page.deadline.share(Wait::Load), |journal| !is_running(journal)).await;
    let network = &page.journal().network;
    network.numbered(id).cloned().ok_or_else(|| {
        let message = match (1..=network.count()).contains(&id) {
            true => format!("Request {id} has been dropped, as a tab keeps its latest 500"),
            false => format!("The tab has no request {id}"),
        };
        RpcError::new(ErrorKind::NotFound, message).with_hint("network_read lists the ids").into()
    })
}

async fn bodies_of(
    page: &Page<'_>,
    record: &Record,
    warnings: &mut Vec<String>,
) -> Result<(String, String)> {
    let (request, exchange) = (&record.request, &record.exchange);
    let mut given = |side: &str, body: Result<String, Missing>| match body {
        Ok(body) => Ok(body),
        Err(Missing::Refused(error)) => Err(error),
        Err(cause) => {
            warnings.push(format!("the {side}'s body is left out: {cause}"));
            Ok(String::new())
        }
    };
    let sent = match exchange.has_body {
        true => given("request", page.sent_body(record).await)?,
        false => String::new(),
    };
    let has_none = exchange.is_redirected
        || request.method == "HEAD"
        || matches!(request.status, None | Some(204));
    let received = match has_none || request.ms.is_none() {
        true => String::new(),
        false => given("response", page.received_body(record).await)?,
    };
    if request.ms.is_none() {
        warnings.push("the request has not ended, so its response's body is unknown".to_owned());
    }
    if exchange.has_body && exchange.sent.content_type().starts_with("multipart/") {
        warnings.push("Chrome may leave the content of a form's files out".to_owned());
    }
    Ok((sent, received))
}

/// `url` is masked already, but a value may hide another URL behind its escapes.
fn query_of(page: &Page<'_>, url: &str) -> Vec<QueryParameter> {
    let query = url.split('#').next().and_then(|url| url.split_once('?')).unwrap_or_default().1;
    let describe = |(name, value): (std::borrow::Cow<'_, str>, std::borrow::Cow<'_, str>)| {
        let value = if value.contains('=') { page.rules(true).mask(&value) } else { value.into() };
        QueryParameter { name: name.into(), value }
    };
    form_urlencoded::parse(query.as_bytes()).map(describe).collect()
}

fn part_at(page: &Page<'_>, cursor: &Cursor, id: u64, budget: usize) -> Result<RequestDetails> {
    let bodies = match &*cursor.reading {
        Reading::Bodies(bodies) if bodies.request.id == id => bodies,
        _ => return Err(unknown_cursor()),
    };
    let (part, next) = cursor.part_of(page, &bodies.text, budget)?;
    let (sent, received) =
        part.split_at(bodies.sent_bytes.saturating_sub(cursor.offset).min(part.len()));
    let given = |body: &str| (!body.is_empty()).then(|| body.to_owned());
    Ok(RequestDetails {
        request: bodies.request.clone(),
        request_body: given(sent),
        response_body: given(received),
        cursor: next,
        ..RequestDetails::default()
    })
}

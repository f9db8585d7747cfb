//! Requests, as `network_read` lists them and as an action tells of them.

use tabwire_protocol::page::{NetworkReport, Request};

use super::text::flag;
use super::{Call, Report, Text};

impl Report for NetworkReport {
    fn write(self, _: Call<'_>, text: &mut Text) {
        let mut counts = format!("requests: {}", self.summary.total);
        for (label, count) in
            [("failed", self.summary.failed), ("not listed", self.dropped.unwrap_or(0))]
        {
            counts += &flag(&format!("({count} {label})"), count > 0);
        }
        text.line(counts);
        for request in &self.requests {
            let line = describe(request, "", text);
            text.line(format!("  {}: {line}", request.id));
        }
    }
}

/// `page` is the page's URL.
pub fn write_failed(network: &NetworkReport, page: &str, text: &mut Text) {
    // The navigation's own line has the page's status.
    let is_the_page =
        |it: &Request| it.r#type == "document" && it.method == "GET" && it.url == page;
    let failed = network.requests.iter().filter(|it| it.failed == Some(true) && !is_the_page(it));
    write_each("request failed", failed.cloned(), page, text);
}

/// Those that went well or have not ended.
pub fn write_writes(network: &NetworkReport, page: &str, text: &mut Text) {
    let done = network.mutations.iter().flatten().map(|write| Request {
        method: write.method.clone(),
        url: write.url_pattern.clone(),
        status: Some(write.status),
        ..Request::default()
    });
    let is_open = |it: &&Request| {
        (it.status, it.failed) == (None, None) && !["GET", "HEAD", "OPTIONS"].contains(&&*it.method)
    };
    write_each("sent", done.chain(network.requests.iter().filter(is_open).cloned()), page, text);
}

fn write_each(label: &str, requests: impl Iterator<Item = Request>, page: &str, text: &mut Text) {
    let origin = page.match_indices('/').nth(2).map_or("", |(at, _)| &page[..at]);
    let mut counted: Vec<(String, usize)> = Vec::new();
    for request in requests {
        let line = describe(&request, origin, text);
        match counted.iter_mut().find(|(known, _)| *known == line) {
            Some((_, count)) => *count += 1,
            None => counted.push((line, 1)),
        }
    }
    for (line, count) in counted {
        text.line(format!("{label}: {line}{}", flag(&format!("({count} times)"), count > 1)));
    }
}

/// A URL of `origin` is given as its path.
pub fn describe(request: &Request, origin: &str, text: &mut Text) -> String {
    let end = match (request.status, &request.error, request.failed) {
        (Some(status), None, _) => status.to_string(),
        (_, Some(error), _) => format!("failed: {error}"),
        (None, None, Some(true)) => "failed".to_owned(),
        (None, None, _) => "pending".to_owned(),
    };
    let path = request.url.strip_prefix(origin).filter(|path| path.starts_with('/'));
    let (method, url) = (text.word(&request.method), text.quote(path.unwrap_or(&request.url)));
    format!("{method} {url} {end}{}", text.field("reason", request.reason.as_ref()))
}

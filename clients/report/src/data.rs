//! What a site's server and a page's own tools have answered.

use std::collections::BTreeMap;

use tabwire_protocol::page::{Fetched, PageTools, RequestDetails};

use super::text::flag;
use super::{Call, Report, Text, requests};

impl Report for RequestDetails {
    fn write(self, _: Call<'_>, text: &mut Text) {
        let request = requests::describe(&self.request, "", text);
        text.line(format!("request {}: {request}", self.request.id));
        text.warnings(&self.warnings);
        for parameter in self.query {
            let line =
                format!("query {}={}", text.word(&parameter.name), text.quote(parameter.value));
            text.line(line);
        }
        for (side, headers, body) in [
            ("request", self.request_headers, self.request_body),
            ("response", self.response_headers, self.response_body),
        ] {
            write_headers(&format!("{side} headers"), headers, text);
            if let Some(body) = body {
                text.line(format!("{side} body:"));
                text.block(&body);
            }
        }
        text.cursor(self.cursor);
    }
}

impl Report for Fetched {
    fn write(self, _: Call<'_>, text: &mut Text) {
        let url = text.quote(&self.url);
        text.line(match (&self.error, &self.path) {
            (Some(error), _) => format!("FAILED: fetch {url}: {error}"),
            (None, Some(path)) => {
                format!("saved {} bytes (HTTP {}): {path}", self.bytes, self.status)
            }
            (None, None) => format!("ok: fetch {url} (HTTP {}), {} bytes", self.status, self.bytes),
        });
        text.warnings(&self.warnings);
        super::writes::write_unsent(self.writes.unwrap_or_default(), text);
        write_headers("headers", self.headers, text);
        self.body.iter().for_each(|body| text.block(body));
        text.cursor(self.cursor);
    }
}

impl Report for PageTools {
    fn write(self, _: Call<'_>, text: &mut Text) {
        text.line(format!("page tools: {}", self.tools.len()));
        for tool in self.tools {
            let (name, description) = (text.word(&tool.name), text.quote(tool.description));
            let hint = flag("(says that it only reads)", tool.read_only);
            let input = text.field("input", tool.input_schema);
            text.line(format!("  {name}{hint}: {description}{input}"));
        }
        text.warnings(&self.warnings);
    }
}

fn write_headers(label: &str, headers: BTreeMap<String, String>, text: &mut Text) {
    if !headers.is_empty() {
        let headers = text.quote(headers);
        text.line(format!("{label}: {headers}"));
    }
}

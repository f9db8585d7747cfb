//! What the gate has made of a call's writes.

use tabwire_protocol::page::{NetworkReport, Request};
use tabwire_protocol::policy::{Write, WriteField, WriteVerdict};
use tabwire_protocol::text::clip;

use super::Text;
use super::text::flag;

const MAX_FIELDS: usize = 12;

/// Takes the requests that never left out of `network`, where they look failed or under way. Returns
/// the writes that its lines do not tell of.
pub fn beside(network: &mut NetworkReport, mut writes: Vec<Write>) -> Vec<Write> {
    // A header may have named another method than the request's own.
    let is_same = |write: &Write, request: &Request| {
        write.url == request.url && (write.method == request.method || request.method == "POST")
    };
    let is_unsent = |request: &Request| {
        let mut unsent = writes.iter().filter(|write| write.verdict != WriteVerdict::Sent);
        request.status.is_none() && unsent.any(|write| is_same(write, request))
    };
    network.requests.retain(|request| !is_unsent(request));
    writes.retain(|write| {
        write.verdict != WriteVerdict::Sent
            || !(write.background.is_some()
                || network.requests.iter().any(|request| is_same(write, request)))
    });
    writes
}

/// For a call whose own answer shows what was sent, and whose output a script may read.
pub fn write_unsent(mut writes: Vec<Write>, text: &mut Text) {
    writes.retain(|write| write.verdict != WriteVerdict::Sent);
    write_all(&writes, text);
}

pub fn write_all(writes: &[Write], text: &mut Text) {
    for Write { method, url, verdict, status, reason, background, fields, endpoint } in writes {
        // Its endpoint is what the user would allow, and tells apart what shares a URL.
        let request = match endpoint.as_ref().filter(|_| background.is_some()) {
            Some(endpoint) => text.quote(endpoint),
            None => format!("{} {}", text.word(method), text.quote(url)),
        };
        let status = status.map(|status| format!(" {status}")).unwrap_or_default();
        let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        text.line(format!(
            "{verdict}{}: {request}{status}{reason}",
            flag("(background)", background.is_some())
        ));
        // An empty field may erase a value, but says less than a filled one.
        let mut fields: Vec<_> = fields.iter().flatten().collect();
        fields.sort_by_key(|field| field.value.is_empty());
        let mut describe = |WriteField { name, value, file }: &WriteField| {
            format!(
                "{}={}{}",
                text.quote(clip(name, 60)),
                text.quote(clip(value, 100)),
                flag("(file)", file.is_some())
            )
        };
        let mut shown: Vec<_> =
            fields.iter().take(MAX_FIELDS).map(|field| describe(field)).collect();
        shown.extend(
            Some(fields.len() - shown.len())
                .filter(|more| *more > 0)
                .map(|more| format!("and {more} more")),
        );
        if !shown.is_empty() {
            text.line(format!("  with {}", shown.join(" ")));
        }
    }
}

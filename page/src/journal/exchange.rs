//! What is kept of a request for `network_request`. Its bodies stay in Chrome's own buffer.

use std::collections::BTreeMap;

use tabwire_protocol::CdpSessionId;
use tabwire_protocol::cdp::network::{CREDENTIAL_HEADERS, Request};
use tabwire_protocol::text::prefix;

const MAX_URL_BYTES: usize = 8 << 10;
const MAX_HEADER_BYTES: usize = 4 << 10;

#[derive(Clone, Debug, Default)]
pub struct Exchange {
    /// The CDP session that told of it.
    pub child: Option<CdpSessionId>,
    pub url: String,
    pub is_url_cut: bool,
    pub sent: Headers,
    pub received: Headers,
    pub has_body: bool,
    /// Chrome's id then stands for the request that followed.
    pub is_redirected: bool,
    /// How much of the answer has come, after decompression.
    pub bytes: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Headers {
    /// By name, in lower case.
    pub kept: BTreeMap<String, String>,
    /// How many had no room.
    pub dropped: usize,
}

impl Exchange {
    pub fn of(child: Option<CdpSessionId>, request: &Request) -> Self {
        Self {
            child,
            url: prefix(&request.url, MAX_URL_BYTES).to_owned(),
            is_url_cut: request.url.len() > MAX_URL_BYTES,
            sent: Headers::of(&request.headers),
            has_body: request.has_post_data,
            ..Self::default()
        }
    }
}

impl Headers {
    /// Leaves credentials out. The longest of the others are the first to be dropped.
    pub fn of(all: &BTreeMap<String, String>) -> Self {
        let all = all.iter().map(|(name, value)| (name.to_ascii_lowercase(), value));
        let mut all: Vec<_> =
            all.filter(|(name, _)| !CREDENTIAL_HEADERS.contains(&&**name)).collect();
        all.sort_by_key(|(name, value)| name.len() + value.len());
        let (mut headers, mut bytes) = (Self::default(), 0);
        for (name, value) in all {
            bytes += name.len() + value.len();
            match bytes <= MAX_HEADER_BYTES {
                true => drop(headers.kept.insert(name, value.clone())),
                false => headers.dropped += 1,
            }
        }
        headers
    }

    pub fn content_type(&self) -> &str {
        self.kept.get("content-type").map_or("", String::as_str)
    }

    pub fn warning(&self) -> Option<String> {
        let (count, limit) = (self.dropped, MAX_HEADER_BYTES >> 10);
        (count > 0).then(|| format!("{count} long headers are left out, as {limit} KiB are kept"))
    }
}

//! Bodies: getting them from Chrome's buffer, and telling text from bytes.

use base64::prelude::{BASE64_STANDARD, Engine};
use encoding_rs::{Encoding, UTF_8};
use tabwire_protocol::cdp::network::{GetRequestPostData, GetResponseBody};
use tabwire_protocol::{ErrorKind, RpcError};

use crate::journal::Record;
use crate::page::Page;

/// The longest body that is returned as text.
pub const MAX_TEXT_BYTES: usize = 8 << 20;

/// Why a body is not given.
#[derive(Debug, thiserror::Error)]
pub enum Missing {
    #[error("Chrome has not kept it: it keeps bodies only for a while, and not past their page")]
    Dropped,
    #[error("it is longer than the limit of {} MiB", MAX_TEXT_BYTES >> 20)]
    TooLong,
    #[error("it is not text")]
    Binary,
    #[error(transparent)]
    Refused(RpcError),
}

impl From<RpcError> for Missing {
    fn from(error: RpcError) -> Self {
        if error.kind() == ErrorKind::Cdp { Self::Dropped } else { Self::Refused(error) }
    }
}

impl Page<'_> {
    pub(super) async fn sent_body(&self, record: &Record) -> Result<String, Missing> {
        let get = GetRequestPostData { request_id: record.id.clone() };
        let sent = self.send_to(record.exchange.child.clone(), get).await?;
        text_of(sent.post_data, sent.base64_encoded, record.exchange.sent.content_type())
    }

    pub(super) async fn received_body(&self, record: &Record) -> Result<String, Missing> {
        if record.exchange.bytes > MAX_TEXT_BYTES as u64 {
            return Err(Missing::TooLong);
        }
        // A cross-site frame's document is asked for by its parent, and arrives in the frame.
        let own = self.journal().children.get(&record.frame).cloned();
        let get = GetResponseBody { request_id: record.id.clone() };
        let received = self.send_to(own.or(record.exchange.child.clone()), get).await?;
        text_of(received.body, received.base64_encoded, record.exchange.received.content_type())
    }
}

fn text_of(body: String, is_base64: bool, content_type: &str) -> Result<String, Missing> {
    let text = match is_base64 {
        true => BASE64_STANDARD.decode(body).ok().and_then(|bytes| decode(&bytes, content_type)),
        false => Some(body),
    };
    let text = text.ok_or(Missing::Binary)?;
    if text.len() > MAX_TEXT_BYTES { Err(Missing::TooLong) } else { Ok(text) }
}

/// `None` unless the bytes are text in UTF-8, or in the encoding that their mark or type names.
pub fn decode(bytes: &[u8], content_type: &str) -> Option<String> {
    let content_type = content_type.to_ascii_lowercase();
    let label = content_type.split(';').find_map(|part| part.trim().strip_prefix("charset="));
    let named = label.and_then(|label| Encoding::for_label(label.trim_matches('"').as_bytes()));
    let (text, _, is_malformed) = named.unwrap_or(UTF_8).decode(bytes);
    (!is_malformed && !text.contains('\0')).then(|| text.into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_decoded_as_declared_and_never_by_a_guess() {
        for (bytes, content_type, text) in [
            (&b"\xef\xbb\xbfZo\xc3\xab"[..], "", Some("Zoë")),
            (b"Zo\xeb", "text/csv; Charset=\"ISO-8859-1\"", Some("Zoë")),
            (b"\xff\xfeZ\0", "text/csv; charset=utf-8", Some("Z")),
            (b"Zo\xeb", "text/csv", None),
            (b"PK\x03\x04\0", "application/zip", None),
        ] {
            assert_eq!(decode(bytes, content_type).as_deref(), text);
        }
    }
}

//! Joins the pieces of a large result.

use serde_json::value::RawValue;
use tabwire_protocol::chunk::Chunk;
use tabwire_protocol::limits::MAX_MESSAGE_BYTES;
use tabwire_protocol::{CallId, RpcError, frame};

#[derive(Debug, Default)]
pub struct Pieces {
    /// The call and the index of the piece that must come next.
    awaited: Option<(CallId, usize)>,
    text: Vec<u8>,
}

impl Pieces {
    /// Gives the call's outcome, once that is known.
    pub fn add(&mut self, piece: &Chunk<&RawValue>) -> Option<Result<String, RpcError>> {
        let damaged = || RpcError::outcome_unknown("A piece of the result was lost");
        let Self { awaited, mut text } = std::mem::take(self);
        if piece.index == 0 {
            text.clear();
        } else if awaited != Some((piece.of, piece.index)) {
            return Some(Err(damaged()));
        }
        let Ok(addition) = serde_json::from_str::<String>(piece.text.get()) else {
            return Some(Err(damaged()));
        };
        if text.len() + addition.len() > MAX_MESSAGE_BYTES {
            return Some(Err(RpcError::message_too_large()));
        }
        frame::make_room(&mut text, addition.len());
        text.extend_from_slice(addition.as_bytes());
        if piece.last {
            return Some(String::from_utf8(text).map_err(|_| damaged()));
        }
        *self = Self { awaited: Some((piece.of, piece.index + 1)), text };
        None
    }
}

#[cfg(test)]
mod tests {
    use serde_json::value::to_raw_value;
    use tabwire_protocol::ErrorKind;

    use super::*;

    #[test]
    fn pieces_are_joined_and_a_gap_is_no_result() {
        let mut pieces = Pieces::default();
        let mut add = |of, index, text: &str, last| {
            let text = to_raw_value(text).unwrap();
            let outcome = pieces.add(&Chunk { of: CallId(of), index, text: &text, last });
            outcome.map(|outcome| outcome.map_err(|error| error.kind()))
        };
        assert_eq!(add(1, 0, r#"["\"#, false), None);
        assert_eq!(add(1, 1, r#"ud800"]"#, true), Some(Ok(r#"["\ud800"]"#.to_owned())));
        for (of, index) in [(2, 2), (3, 1)] {
            assert_eq!(add(2, 0, "[", false), None);
            assert_eq!(add(of, index, "]", true), Some(Err(ErrorKind::OutcomeUnknown)));
        }
    }
}

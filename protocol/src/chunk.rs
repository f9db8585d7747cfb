//! Carries a message that is too large for one native frame as several pieces of its JSON text.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::CallId;
use crate::limits::{MAX_MESSAGE_BYTES, MAX_NATIVE_FRAME_BYTES, MIB};

/// Escaping JSON text as a string at most doubles it, so a piece always fits a native frame.
/// Small pieces also keep the wait short for the calls that are sent between them.
pub const PIECE_BYTES: usize = MAX_NATIVE_FRAME_BYTES / 4;

/// The most text that the sender may have under way in unfinished messages.
pub const MAX_UNFINISHED_BYTES: usize = 2 * MAX_MESSAGE_BYTES + MIB;

/// One piece of a message.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Chunk<'a> {
    /// The call that the message belongs to.
    pub of: CallId,
    /// Where `text` starts in the message, in UTF-8 bytes.
    pub offset: usize,
    /// The piece.
    pub text: Cow<'a, str>,
    /// Whether the message ends here.
    pub last: bool,
}

impl<'a> Chunk<'a> {
    /// The piece of `message` that starts at `offset`: zero, or the end of the piece before.
    pub fn at(of: CallId, message: &'a str, offset: usize) -> Self {
        let rest = message.get(offset..).unwrap_or_default();
        let text = &rest[..rest.floor_char_boundary(PIECE_BYTES)];
        Self { of, offset, text: text.into(), last: text.len() == rest.len() }
    }
}

/// Why a message could not be put together. What had arrived of it is dropped.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ChunkError {
    /// A piece was lost or repeated.
    #[error("a piece of the message is missing")]
    Gap,
    /// The sender has too much under way.
    #[error("unfinished messages exceed {MAX_UNFINISHED_BYTES} bytes")]
    Overflow,
}

/// Puts interleaved pieces together again.
#[derive(Debug, Default)]
pub struct Assembler {
    unfinished: HashMap<CallId, String>,
}

impl Assembler {
    /// Adds a piece, and returns the message that it completes.
    pub fn push(&mut self, chunk: &Chunk<'_>) -> Result<Option<String>, ChunkError> {
        let held: usize = self.unfinished.values().map(String::len).sum();
        let mut message = self.unfinished.remove(&chunk.of).unwrap_or_default();
        if message.len() != chunk.offset || (chunk.text.is_empty() && !chunk.last) {
            return Err(ChunkError::Gap);
        }
        if held + chunk.text.len() > MAX_UNFINISHED_BYTES {
            return Err(ChunkError::Overflow);
        }
        message.push_str(&chunk.text);
        if chunk.last {
            return Ok(Some(message));
        }
        self.unfinished.insert(chunk.of, message);
        Ok(None)
    }
}

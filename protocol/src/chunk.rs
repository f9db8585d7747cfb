//! Carries a message that is too large for one native frame as several pieces of its JSON text.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::CallId;
use crate::limits::{MAX_MESSAGE_BYTES, MAX_NATIVE_FRAME_BYTES, MIB};

/// Escaping JSON text as a string at most doubles it, so a piece always fits a native frame.
/// Small pieces also keep the wait short for the calls that are sent between them.
pub const PIECE_BYTES: usize = MAX_NATIVE_FRAME_BYTES / 4;

/// The most text that the sender may have under way in unfinished messages.
pub const MAX_UNFINISHED_BYTES: usize = 2 * MAX_MESSAGE_BYTES + MIB;

/// One piece of a message. `T` is the form of its text.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Chunk<T> {
    /// The call that the message belongs to.
    pub of: CallId,
    /// How many pieces came before it.
    pub index: usize,
    /// The piece.
    pub text: T,
    /// Whether the message ends here.
    pub last: bool,
}

impl<'a> Chunk<&'a str> {
    /// The next piece of a message, of which `rest` has not been sent.
    pub fn next(of: CallId, index: usize, rest: &'a str) -> Self {
        let text = &rest[..rest.floor_char_boundary(PIECE_BYTES)];
        Self { of, index, text, last: text.len() == rest.len() }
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

/// Collects interleaved pieces. It never reads them, so the extension can leave them outside its
/// WASM memory, which would grow for them and never shrink.
#[derive(Debug, Default)]
pub struct Assembler<T> {
    unfinished: HashMap<CallId, Unfinished<T>>,
}

#[derive(Debug, Default)]
struct Unfinished<T> {
    pieces: Vec<T>,
    length: usize,
}

impl<T: Default> Assembler<T> {
    /// Adds a piece whose text is `length` long, and returns all pieces of the message that it ends.
    pub fn push(&mut self, chunk: Chunk<T>, length: usize) -> Result<Option<Vec<T>>, ChunkError> {
        let held: usize = self.unfinished.values().map(|message| message.length).sum();
        let mut message = self.unfinished.remove(&chunk.of).unwrap_or_default();
        if message.pieces.len() != chunk.index || length == 0 {
            return Err(ChunkError::Gap);
        }
        if held.saturating_add(length) > MAX_UNFINISHED_BYTES {
            return Err(ChunkError::Overflow);
        }
        message.pieces.push(chunk.text);
        message.length += length;
        if chunk.last {
            return Ok(Some(message.pieces));
        }
        self.unfinished.insert(chunk.of, message);
        Ok(None)
    }
}

//! Chrome's native-messaging framing: a 4-byte native-endian length, then that many bytes.

use byteorder::{ByteOrder, NativeEndian};

use crate::limits::{MAX_MESSAGE_BYTES, MIB};

const HEADER_BYTES: usize = 4;

/// How much of an oversized frame is kept, in the hope that its request id is there.
const PREVIEW_BYTES: usize = 2048;

/// A body is past the message limit.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("a message of {0} bytes is past the limit of {MAX_MESSAGE_BYTES}")]
pub struct TooLarge(pub usize);

/// Frames the concatenation of `parts`.
pub fn encode(parts: &[&[u8]]) -> Result<Vec<u8>, TooLarge> {
    let length = parts.iter().map(|part| part.len()).sum();
    if length > MAX_MESSAGE_BYTES {
        return Err(TooLarge(length));
    }
    let mut frame = Vec::new();
    make_room(&mut frame, HEADER_BYTES + length);
    frame.resize(HEADER_BYTES, 0);
    NativeEndian::write_u32(&mut frame, length as u32);
    parts.iter().for_each(|part| frame.extend_from_slice(part));
    Ok(frame)
}

/// What a [`Decoder`] found.
#[derive(Debug, PartialEq)]
pub enum Frame {
    /// The body of a frame.
    Body(Vec<u8>),
    /// A header announced too much. The body is skipped as it arrives, and decoding goes on.
    Oversized {
        /// The start of the body, as far as it came together with the header.
        preview: Vec<u8>,
    },
}

/// Cuts a byte stream into frames. Memory grows with the bytes that have arrived, never with
/// what a header announces.
#[derive(Debug, Default)]
pub struct Decoder {
    buffer: Vec<u8>,
    state: State,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum State {
    #[default]
    Header,
    Body(usize),
    Skipping(usize),
}

impl Decoder {
    /// Consumes `input` up to the end of the next frame. `None` means that all of it is used.
    pub fn decode(&mut self, input: &mut &[u8]) -> Option<Frame> {
        loop {
            match self.state {
                State::Header => {
                    self.fill(HEADER_BYTES, input)?;
                    let length = NativeEndian::read_u32(&self.buffer) as usize;
                    self.buffer.clear();
                    if length > MAX_MESSAGE_BYTES {
                        self.state = State::Skipping(length);
                        let preview = input[..input.len().min(PREVIEW_BYTES)].to_vec();
                        return Some(Frame::Oversized { preview });
                    }
                    self.state = State::Body(length);
                }
                State::Body(length) => {
                    self.fill(length, input)?;
                    self.state = State::Header;
                    return Some(Frame::Body(std::mem::take(&mut self.buffer)));
                }
                State::Skipping(left) => {
                    let left = left - take(input, left).len();
                    if left > 0 {
                        self.state = State::Skipping(left);
                        return None;
                    }
                    self.state = State::Header;
                }
            }
        }
    }

    /// Whether a stream that ends here would cut off a frame that has not been reported.
    pub fn is_mid_frame(&self) -> bool {
        matches!(self.state, State::Body(_)) || !self.buffer.is_empty()
    }

    fn fill(&mut self, length: usize, input: &mut &[u8]) -> Option<()> {
        let missing = length - self.buffer.len();
        let arrived = take(input, missing);
        make_room(&mut self.buffer, arrived.len());
        self.buffer.extend_from_slice(arrived);
        (self.buffer.len() == length).then_some(())
    }
}

/// Reserves `more` bytes in a buffer that may grow large, so that freeing it frees the memory.
///
/// Once glibc has freed a block of up to 32 MiB, it keeps twice as much for good. A larger block
/// always goes back to the system, and its untouched pages take no memory.
pub fn make_room(buffer: &mut Vec<u8>, more: usize) {
    const ALWAYS_RETURNED_BYTES: usize = 33 * MIB;
    if cfg!(all(target_os = "linux", target_env = "gnu")) && buffer.len() + more > MIB {
        let _ = buffer.try_reserve_exact(ALWAYS_RETURNED_BYTES.saturating_sub(buffer.len()));
    }
    buffer.reserve(more);
}

fn take<'a>(input: &mut &'a [u8], most: usize) -> &'a [u8] {
    let (taken, rest) = input.split_at(most.min(input.len()));
    *input = rest;
    taken
}

//! Text files as editors and shells save them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// What word processors put in place of `"` and `'`.
pub const CURLY_QUOTES: [char; 8] = ['“', '”', '‘', '’', '„', '‚', '«', '»'];

/// The most that [`read`] takes.
pub const MAX_BYTES: usize = 16 * 1024 * 1024;

/// Why a file is not text.
#[derive(Debug, thiserror::Error)]
pub enum TextError {
    /// It cannot be read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It is too large.
    #[error("it is larger than {} MiB", MAX_BYTES / 1024 / 1024)]
    TooLarge,
    /// Its encoding would have to be guessed.
    #[error("line {0}: it is neither UTF-8 nor UTF-16 with a byte-order mark; save it as UTF-8")]
    Encoding(usize),
}

/// [`read`]s a file.
pub fn read_file(path: &Path) -> Result<String, TextError> {
    read(File::open(path)?)
}

/// Reads UTF-8, or UTF-16 with a byte-order mark, and returns it [`clean`].
pub fn read(source: impl Read) -> Result<String, TextError> {
    let mut bytes = Vec::new();
    source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_BYTES {
        return Err(TextError::TooLarge);
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    // UTF-32, and UTF-16 without a mark, decode to text that is full of zeros.
    match text.find(|letter| letter == '\0' || (is_malformed && letter == '\u{fffd}')) {
        Some(at) => Err(TextError::Encoding(line_at(&text, at))),
        None => Ok(clean(&text)),
    }
}

/// The text with `\n` for each line end, and without a byte-order mark.
pub fn clean(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

/// The line, from 1, that holds the byte at `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_of_saving_gives_the_same_text() {
        let plain = "# Zoë 😀\nping\n";
        for text in [plain.to_owned(), plain.replace('\n', "\r\n"), plain.replace('\n', "\r")] {
            let marked = format!("\u{feff}{text}");
            let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
            let wide: [Vec<u8>; 2] = [utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)];
            for bytes in [text.as_bytes(), marked.as_bytes(), &wide[0], &wide[1]] {
                assert_eq!(read(bytes).unwrap(), plain, "{bytes:?}");
            }
        }
    }

    #[test]
    fn other_encodings_are_refused_with_their_line() {
        for (bytes, line) in [
            (&b"a\nZo\xeb"[..], 2),
            (b"\xff\xfea\0\n\0b", 2),
            (b"\xff\xfe\0\0a\0\0\0", 1),
            (b"a\0b\0", 1),
        ] {
            assert!(matches!(read(bytes), Err(TextError::Encoding(found)) if found == line));
        }
        assert!(matches!(read(io::repeat(b'a')), Err(TextError::TooLarge)));
    }
}

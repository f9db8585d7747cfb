//! Text that does not say its encoding and is not UTF-8, such as a CSV file from Excel.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;

/// The detector is slow, and this much tells it all that it can know.
const SAMPLE_BYTES: usize = 64 << 10;

/// The text as a browser would show it, and a warning that names the guess. `None` if it is no text.
pub fn guess(bytes: &[u8]) -> Option<(String, String)> {
    let is_binary = |byte: &u8| *byte < 8 || (14..26).contains(byte);
    if bytes.iter().any(is_binary) {
        return None;
    }
    let rest = &bytes[Encoding::ascii_valid_up_to(bytes).saturating_sub(100)..];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&rest[..rest.len().min(SAMPLE_BYTES)], rest.len() <= SAMPLE_BYTES);
    let (text, encoding, is_malformed) = detector.guess(None, Utf8Detection::Allow).decode(bytes);
    let name = encoding.name();
    let warning = format!("it is not UTF-8, and is read as {name}, which is a guess");
    (!is_malformed).then(|| (text.into_owned(), warning))
}

#[cfg(test)]
mod tests {
    use encoding_rs::{SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};

    use super::*;

    #[test]
    fn a_spreadsheets_own_encoding_is_found_and_named() {
        for (encoding, text) in [
            (WINDOWS_1252, "Name;Ort;Preis\r\nMüller;Zürich;5 €\r\n"),
            (WINDOWS_1251, "Имя;Город\r\nИван;Москва\r\n"),
            (SHIFT_JIS, "名前,住所\r\nやまだ,東京都\r\n"),
        ] {
            let (read, warning) = guess(&encoding.encode(text).0).unwrap();
            assert!(read == text && warning.contains(encoding.name()), "{read} {warning}");
        }
        for no_text in [&b"\x89PNG\r\n\0"[..], b"\xff\x01\x02", b"\xef\xbb\xbfZo\xeb"] {
            assert_eq!(guess(no_text), None);
        }
    }
}

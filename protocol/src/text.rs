//! Shortening text that came from outside.

/// At most this many characters, the last of which is `…` if any are missing.
pub fn clip(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some(_) => text.chars().take(characters.saturating_sub(1)).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

/// The whole characters within the first `bytes`.
pub fn prefix(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_character_is_split() {
        assert_eq!([0, 2, 3].map(|limit| clip("日本語", limit)), ["…", "日…", "日本語"]);
        assert_eq!([2, 4, 99].map(|limit| prefix("日本語", limit)), ["", "日", "日本語"]);
    }
}

//! Several options as one text: `;` stands between them, and `\;` is a semicolon within one.

pub fn join(options: &[impl AsRef<str>]) -> String {
    let escaped = options.iter().map(|option| {
        let option = option.as_ref().replace(';', r"\;");
        // The space keeps a last backslash from escaping the separator.
        if option.ends_with('\\') { option + " " } else { option }
    });
    escaped.collect::<Vec<_>>().join(";")
}

/// The options that are not empty, without the spaces around them.
pub fn split(list: &str) -> Vec<String> {
    let separators = list.match_indices(';').map(|(at, _)| at);
    let ends = separators.filter(|at| !list[..*at].ends_with('\\')).chain([list.len()]);
    let mut start = 0;
    let options = ends.map(|end| list[std::mem::replace(&mut start, end + 1)..end].trim());
    options.filter(|option| !option.is_empty()).map(|option| option.replace(r"\;", ";")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_option_may_hold_semicolons_and_backslashes() {
        let options = ["a; b", r"C:\", ";", r"x\;y", r"CORP\ada", "é;"];
        assert_eq!(split(&join(&options)), options);
        assert_eq!(split(r" red ;;Doe\; Jane;"), ["red", "Doe; Jane"]);
        assert_eq!(crate::file::text_of(&serde_json::json!(["a;b", 1])), r"a\;b;1");
    }
}

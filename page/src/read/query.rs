//! Takes a description in plain words apart, for `find.js` to score.

use serde::Serialize;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

const MAX_WORDS: usize = 40;

const STOP_WORDS: &str = "a an the this that these those my our your its it is are be to and or with \
    which who says said saying reads labelled labeled named called titled text click press tap find \
    element one please s";

/// What follows one of these says where the element is.
const PLACE_WORDS: &str =
    "in inside within for of on at under below above beside near next by from";

/// After a place word, these only name the kind of place.
const CONTAINER_WORDS: &str =
    "row line entry item card section area panel column list table page form";

/// Each row has words, and then the roles that they ask for, best first.
const ROLE_WORDS: &[(&str, &[&str])] = &[
    ("button buttons btn", &["button", "menuitem"]),
    ("icon", &["button", "img", "link", "generic"]),
    ("link links hyperlink anchor", &["link"]),
    (
        "field fields input box textbox textfield textarea editor bar",
        &["textbox", "searchbox", "combobox", "spinbutton"],
    ),
    ("searchbox searchbar", &["searchbox", "textbox", "combobox"]),
    ("checkbox checkboxes tickbox", &["checkbox", "switch", "menuitemcheckbox"]),
    ("toggle switch", &["switch", "checkbox", "button"]),
    ("radio", &["radio", "menuitemradio"]),
    ("dropdown select combobox picker selector listbox", &["combobox", "listbox"]),
    ("option choice", &["option", "radio", "menuitem", "checkbox"]),
    ("menuitem", &["menuitem", "menuitemcheckbox", "menuitemradio"]),
    ("tab", &["tab"]),
    ("slider", &["slider"]),
    ("heading headline header", &["heading", "columnheader", "banner"]),
    ("image picture photo img", &["img"]),
    ("dialog modal popup", &["dialog", "alertdialog"]),
    ("table", &["table", "grid"]),
    ("row", &["row", "listitem"]),
    ("cell", &["cell", "gridcell"]),
    ("form", &["form"]),
    ("frame iframe", &["iframe"]),
];

/// Two words that are one.
const COMPOUNDS: &[(&str, &str, &str)] = &[
    ("check", "box", "checkbox"),
    ("radio", "button", "radio"),
    ("drop", "down", "dropdown"),
    ("combo", "box", "combobox"),
    ("select", "box", "dropdown"),
    ("menu", "item", "menuitem"),
    ("text", "area", "textarea"),
    ("log", "in", "login"),
    ("log", "on", "login"),
    ("log", "out", "logout"),
    ("sign", "in", "signin"),
    ("sign", "out", "signout"),
    ("sign", "up", "signup"),
    ("check", "out", "checkout"),
    ("e", "mail", "email"),
];

const SYNONYMS: &[&[&str]] = &[
    &["login", "signin", "log in", "sign in", "log on"],
    &["logout", "signout", "log out", "sign out", "log off"],
    &["signup", "register", "sign up", "create account", "create an account", "join"],
    &["delete", "remove", "trash", "bin", "discard", "erase", "destroy"],
    &["close", "dismiss", "×", "✕", "✖", "x", "exit"],
    &["cancel", "abort", "dismiss", "never mind"],
    &["search", "lookup", "look up", "magnifier", "magnifying", "query", "find"],
    &["submit", "send", "save", "confirm", "apply", "done"],
    &["ok", "okay", "confirm", "yes"],
    &["accept", "agree", "allow", "consent", "got it"],
    &["reject", "decline", "deny", "refuse"],
    &["edit", "modify", "change", "pencil", "update", "rename"],
    &["add", "new", "create", "plus", "+"],
    &["next", "continue", "forward", "proceed", "›", "»", "→", ">"],
    &["previous", "prev", "back", "‹", "«", "←", "<"],
    &["settings", "preferences", "options", "gear", "cog", "configuration"],
    &["cart", "basket", "bag", "trolley"],
    &["checkout", "check out", "pay", "buy", "purchase", "place order"],
    &["email", "e mail", "mail"],
    &["phone", "telephone", "mobile", "tel"],
    &["password", "passphrase", "passcode", "pwd"],
    &["username", "user name", "user id", "login"],
    &["surname", "last name", "family name"],
    &["zip", "postcode", "postal"],
    &["quantity", "qty", "amount"],
    &["menu", "hamburger", "☰", "⋮", "more"],
    &["upload", "attach", "choose file", "browse"],
    &["download", "export"],
    &["refresh", "reload"],
    &["help", "support", "faq", "?"],
    &["profile", "account", "avatar"],
    &["like", "favorite", "favourite", "star", "heart"],
    &["notifications", "alerts", "bell"],
    &["copy", "duplicate", "clone"],
    &["home", "homepage", "start page"],
    &["comment", "message", "note", "reply"],
];

const ORDINALS: &[(&str, i32)] = &[
    ("first 1st", 0),
    ("second 2nd", 1),
    ("third 3rd", 2),
    ("fourth 4th", 3),
    ("fifth 5th", 4),
    ("last", -1),
];

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Query {
    /// All of it, stop words included.
    words: Vec<String>,
    pub terms: Vec<Term>,
    context_phrase: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    ordinal: Option<i32>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Term {
    word: String,
    synonyms: Vec<&'static str>,
    roles: &'static [&'static str],
    is_context: bool,
}

fn lists(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

impl Query {
    pub fn parse(text: &str) -> Self {
        let words = words_of(text);
        let mut query =
            Self { words: words.iter().map(|(word, _)| word.clone()).collect(), ..Self::default() };
        let words = join_compounds(words);
        let is_possessive = |index: usize| words[index..].iter().any(|(word, _)| word == "s");
        let mut is_context = false;
        for (index, (word, is_quoted)) in words.iter().enumerate() {
            let following = words.get(index + 1).map_or("", |(word, _)| word.as_str());
            let has_subject = query.terms.iter().any(|term| !term.is_context);
            let is_place = lists(PLACE_WORDS, word) && (word != "next" || following == "to");
            // "First name" and "last name" are names.
            let ordinal = ORDINALS.iter().find(|(words, _)| {
                lists(words, word) && !matches!(following, "name" | "" | "page")
            });
            if *is_quoted {
                query.terms.push(Term { roles: &[], ..Term::new(word, is_context) });
            } else if is_place {
                // In "the field for email", what follows is still what the element is.
                let names_subject = query.terms.iter().all(|term| !term.roles.is_empty())
                    && matches!(word.as_str(), "for" | "of")
                    && !words[index..].iter().any(|(word, _)| lists(CONTAINER_WORDS, word));
                is_context |= has_subject && !names_subject;
            } else if let Some((_, ordinal)) = ordinal {
                query.ordinal = Some(*ordinal);
            } else if !(lists(STOP_WORDS, word) || is_context && lists(CONTAINER_WORDS, word)) {
                query.terms.push(Term::new(word, is_context || is_possessive(index)));
            }
        }
        if query.terms.iter().all(|term| term.is_context) {
            query.terms = query.words.iter().map(|word| Term::new(word, false)).collect();
        }
        let context =
            query.terms.iter().filter(|term| term.is_context).map(|term| term.word.as_str());
        query.context_phrase = context.collect::<Vec<_>>().join(" ");
        query
    }
}

impl Term {
    fn new(word: &str, is_context: bool) -> Self {
        let groups = SYNONYMS.iter().filter(|group| group.contains(&word));
        Self {
            word: word.to_owned(),
            synonyms: groups
                .flat_map(|group| group.iter().copied())
                .filter(|other| *other != word)
                .collect(),
            roles: ROLE_WORDS
                .iter()
                .find(|(words, _)| lists(words, word))
                .map_or(&[], |(_, roles)| roles),
            is_context,
        }
    }
}

/// Folded as `find.js` folds a page's words, each with whether it stood in quotes.
fn words_of(text: &str) -> Vec<(String, bool)> {
    let folded: String = text.nfkd().filter(|character| !is_combining_mark(*character)).collect();
    let mut words = Vec::new();
    for (index, piece) in folded.to_lowercase().split(['"', '“', '”']).enumerate() {
        let spaced: String = piece
            .chars()
            .flat_map(|character| match character {
                _ if character.is_alphanumeric() => vec![character],
                _ if "×✕✖+<>‹›«»←→☰⋮".contains(character) => {
                    vec![' ', character, ' ']
                }
                _ => vec![' '],
            })
            .collect();
        words.extend(spaced.split_whitespace().map(|word| (word.to_owned(), index % 2 == 1)));
    }
    words.truncate(MAX_WORDS);
    words
}

fn join_compounds(words: Vec<(String, bool)>) -> Vec<(String, bool)> {
    let mut joined: Vec<(String, bool)> = Vec::new();
    for (word, is_quoted) in words {
        let compound = joined.last_mut().and_then(|(last, _)| {
            let (.., whole) =
                COMPOUNDS.iter().find(|(first, second, _)| first == last && *second == word)?;
            Some((last, whole))
        });
        match compound {
            Some((last, whole)) => *last = (*whole).to_owned(),
            None => joined.push((word, is_quoted)),
        }
    }
    joined
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_falls_into_subject_role_and_place() {
        for (text, parts) in [
            ("the search button", "search <button>"),
            ("Edit in the row for Customer 37", "edit @customer @37"),
            ("Sign in link", "signin <link>"),
            ("the field for e-mail", "<textbox> email"),
            ("checkbox in the row for Müller", "<checkbox> @muller"),
            ("Ada's delete button", "@ada delete <button>"),
            ("next page", "next page"),
            ("Remove next to Tea", "remove @tea"),
            ("first name field", "first name <textbox>"),
            ("the second \"Open link\" button", "#1 open link <button>"),
            ("This", "this"),
        ] {
            let query = Query::parse(text);
            let terms =
                query.terms.iter().map(|term| match (term.is_context, term.roles.first()) {
                    (true, _) => format!("@{}", term.word),
                    (false, Some(role)) => format!("<{role}>"),
                    (false, None) => term.word.clone(),
                });
            let found: Vec<_> = query
                .ordinal
                .map(|ordinal| format!("#{ordinal}"))
                .into_iter()
                .chain(terms)
                .collect();
            assert_eq!(found.join(" "), parts, "{text}");
        }
    }
}

//! Codex's settings, in TOML.

use tabwire_config::text::line_at;
use toml_edit::visit_mut::{self, VisitMut};
use toml_edit::{Array, DocumentMut, InlineTable, Item, RawString, Table, TableLike, Value, value};

use super::settings::{Entry, Format, NAME, Problem, Server, splice};

const LIST: &str = "mcp_servers";

#[derive(Debug)]
pub struct Toml;

impl Format for Toml {
    fn entry(&self, text: &str) -> Result<Option<Entry>, Problem> {
        let mut document = parse(text)?;
        Ok(servers(&mut document)?.get(NAME).map(|entry| {
            let args = entry.get("args").and_then(Item::as_array).into_iter().flatten();
            Entry {
                command: entry.get("command").and_then(Item::as_str).unwrap_or_default().into(),
                args: args.filter_map(Value::as_str).map(str::to_owned).collect(),
                enabled: entry.get("enabled").and_then(Item::as_bool),
            }
        }))
    }

    fn with(&self, text: &str, server: &Server) -> Result<String, Problem> {
        let mut document = parse(text)?;
        if !servers(&mut document)?.contains_key(NAME) {
            let mut entry = Table::new();
            entry.insert("command", value(&server.command));
            entry.insert("args", value(Array::from_iter(["mcp"])));
            // It goes below the file's last comments, which belong to the table before it.
            if !text.is_empty() && document.get(LIST).is_some_and(Item::is_table) {
                let mut comments = written(Some(document.trailing()));
                if !comments.is_empty() && !comments.ends_with('\n') {
                    comments.push('\n');
                }
                entry.decor_mut().set_prefix(comments + "\n");
                entry.set_position(Some(isize::MAX));
                document.set_trailing("");
            }
            servers(&mut document)?.insert(NAME, Item::Table(entry));
        }
        let entry = servers(&mut document)?.get_mut(NAME).and_then(Item::as_table_like_mut);
        let entry = entry.ok_or(Problem::Shape(NAME))?;
        set(entry, "command", &server.command);
        for (name, text) in &server.env {
            let env = entry.entry("env").or_insert(value(InlineTable::new()));
            set(env.as_table_like_mut().ok_or(Problem::Shape("env"))?, name, text);
        }
        as_written(text, &document)
    }

    fn without(&self, text: &str) -> Result<String, Problem> {
        let mut document = parse(text)?;
        // The parser gives a table the comments above its header, which are not ours to remove.
        if let Some(Item::Table(entry)) = servers(&mut document)?.remove(NAME) {
            let above = written(entry.decor().prefix());
            let has_gap = above == "\n" || above.ends_with("\n\n");
            let above = above.strip_suffix('\n').filter(|_| has_gap).unwrap_or(&above);
            put_back(&mut document, above, entry.position());
        }
        as_written(text, &document)
    }
}

fn parse(text: &str) -> Result<DocumentMut, Problem> {
    text.parse().map_err(|cause: toml_edit::TomlError| {
        let line = line_at(text, cause.span().map_or(0, |span| span.start));
        Problem::Syntax(format!("{} on line {line}", cause.message().trim()))
    })
}

/// The library sorts dotted keys and respells headers, so only the lines that the edit has changed
/// are taken from it, if that gives the same document.
fn as_written(text: &str, document: &DocumentMut) -> Result<String, Problem> {
    let (before, after) = (parse(text)?.to_string(), document.to_string());
    if before == after {
        return Ok(text.to_owned());
    }
    let end = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    let (head, changed, tail) = splice(&format!("{text}{end}"), &before, &after);
    let spliced = [head, changed, tail].concat();
    let is_same = parse(&spliced).is_ok_and(|document| document.to_string() == after);
    Ok(if is_same { spliced } else { after })
}

fn servers(document: &mut DocumentMut) -> Result<&mut dyn TableLike, Problem> {
    let mut unwritten = Table::new();
    unwritten.set_implicit(true);
    let servers = document.entry(LIST).or_insert(Item::Table(unwritten));
    servers.as_table_like_mut().ok_or(Problem::Shape(LIST))
}

/// Keeps the quotes of a value that is right already, and a comment behind one that is not.
fn set(table: &mut dyn TableLike, key: &str, text: &str) {
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) if old.as_str() == Some(text) => {}
        Some(old) => {
            let decor = old.decor().clone();
            *old = text.into();
            *old.decor_mut() = decor;
        }
        None => drop(table.insert(key, value(text))),
    }
}

fn written(raw: Option<&RawString>) -> String {
    raw.and_then(RawString::as_str).unwrap_or_default().to_owned()
}

/// Puts comments above the first table after `position`, or else at the end.
fn put_back(document: &mut DocumentMut, comments: &str, position: Option<isize>) {
    let mut positions = Vec::new();
    EachTable(|table: &mut Table| positions.push(table.position())).visit_document_mut(document);
    let Some(next) = positions.into_iter().filter(|other| *other > position).min() else {
        let trailing = written(Some(document.trailing()));
        return document.set_trailing(format!("{comments}{trailing}"));
    };
    EachTable(|table: &mut Table| {
        if table.position() == next {
            let own = written(table.decor().prefix());
            table.decor_mut().set_prefix(format!("{comments}{own}"));
        }
    })
    .visit_document_mut(document);
}

struct EachTable<F>(F);

impl<F: FnMut(&mut Table)> VisitMut for EachTable<F> {
    fn visit_table_mut(&mut self, table: &mut Table) {
        (self.0)(table);
        visit_mut::visit_table_mut(self, table);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn server() -> Server {
        Server { command: r#"C:\O'Neil "Z"\tabwire.exe"#.into(), env: vec![("A", "b".into())] }
    }

    #[test]
    fn adding_can_be_repeated_and_undone() {
        for text in [
            "",
            "# only a comment\n",
            "a.b = 1\nc = 2\na.d = 3\n[e]\n[ 'e' . f ]\n\n\n",
            "model = 'a' # mine\n\n[mcp_servers.a]\ncommand = 'a'\n# cwd = '/'\n\n[z]\n# last\n",
            "mcp_servers.a.command = 'a'\n",
            "[mcp_servers]\na = { command = 'a' }\n",
            "mcp_servers = {a = {command = 'a'}}\n# last\n",
        ] {
            let added = Toml.with(text, &server()).unwrap();
            let entry = Toml.entry(&added).unwrap().unwrap();
            assert_eq!((entry.command, entry.args), (server().command, vec!["mcp".to_owned()]));
            assert!(added.starts_with(text) || text.starts_with("mcp_servers = "), "{added}");
            assert_eq!(Toml.with(&added, &server()).unwrap(), added);
            assert_eq!(Toml.without(&added).unwrap(), text, "{added}");
        }
    }

    #[test]
    fn removing_leaves_the_comments_above_the_entry_in_their_place() {
        let text =
            "[a]\n# b = 1\n\n[mcp_servers.tabwire]\n[mcp_servers.tabwire.env]\n\n[c.d]\n[a.e]\n";
        assert_eq!(Toml.without(text).unwrap(), "[a]\n# b = 1\n\n[c.d]\n[a.e]\n");
    }
}

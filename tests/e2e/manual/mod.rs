//! The README and `docs/`. `docs/testing.md` says what becomes of each kind of example.

mod examples;
mod links;
mod messages;
mod shell;

use std::fs;
use std::path::PathBuf;

use crate::prelude::*;

struct Page {
    path: PathBuf,
    /// The lines outside of fences.
    prose: Vec<String>,
    examples: Vec<Example>,
}

#[derive(Debug)]
struct Example {
    /// The page and line, for messages.
    place: String,
    /// What follows the opening fence, such as `sh no_run`.
    kind: String,
    code: String,
}

impl Page {
    fn all() -> Vec<Self> {
        let docs = fs::read_dir(fixture("../docs")).unwrap().map(|entry| entry.unwrap().path());
        let mut paths: Vec<_> = docs.filter(|path| path.extension().unwrap() == "md").collect();
        paths.sort();
        [fixture("../README.md")].into_iter().chain(paths).map(Self::read).collect()
    }

    fn read(path: PathBuf) -> Self {
        let text = fs::read_to_string(&path).unwrap();
        let (mut prose, mut examples) = (Vec::new(), Vec::new());
        let mut lines = text.lines().zip(1..);
        while let Some((line, number)) = lines.next() {
            let Some(kind) = line.trim_start().strip_prefix("```") else {
                prose.push(line.to_owned());
                continue;
            };
            let inside = lines.by_ref().take_while(|(line, _)| line.trim() != "```");
            examples.push(Example {
                place: format!("{}:{number}", path.file_name().unwrap().display()),
                kind: kind.to_owned(),
                code: inside.flat_map(|(line, _)| [line, "\n"]).collect(),
            });
        }
        Self { path: path.canonicalize().unwrap(), prose, examples }
    }
}

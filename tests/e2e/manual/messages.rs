//! The messages that the troubleshooting page quotes.

use std::fs;
use std::path::Path;

use super::Page;
use crate::prelude::*;

#[test]
fn each_is_in_the_source() {
    let mut source = String::new();
    read_source(&fixture(".."), &mut source);
    let page = Page::read(fixture("../docs/troubleshooting.md"));
    let messages = page.prose.iter().filter_map(|row| row.strip_prefix("| `")?.split('`').next());
    let parts: Vec<_> = messages.flat_map(|message| message.split('…')).map(str::trim).collect();
    let missing: Vec<_> = parts.iter().filter(|part| !source.contains(*part)).collect();
    assert!(!parts.is_empty() && missing.is_empty(), "{missing:#?}");
}

fn read_source(folder: &Path, source: &mut String) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_name().unwrap().to_string_lossy();
        if path.is_dir() && !["target", "tests", "node_modules", ".git"].contains(&&*name) {
            read_source(&path, source);
        } else if name.ends_with(".rs") || name.ends_with(".sh") {
            source.push_str(&fs::read_to_string(&path).unwrap());
        }
    }
}

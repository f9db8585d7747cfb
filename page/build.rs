//! Joins the modules in `script/` into the scripts that run in pages. CDP can evaluate no
//! modules, and a bundler would make Node a requirement of the build.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=script");
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    let mut joined = Vec::new();
    let mut body = String::new();
    join("index.js", &mut joined, &mut body)?;
    // In a block, two functions of one name are an error.
    let world = format!(
        "function (token, channel) {{ 'use strict'; {{\n{body}\nglobalThis[token] = start(channel); }} return document.contentType; }}"
    );
    fs::write(out.join("world.js"), world)?;
    let mut pdf_file = String::new();
    join("pdf-file.js", &mut Vec::new(), &mut pdf_file)?;
    fs::write(out.join("pdf-file.js"), pdf_file)?;
    let mut hook = String::new();
    join("hook.js", &mut joined, &mut hook)?;
    let mut globals = String::new();
    join("hook-globals.js", &mut joined, &mut globals)?;
    // Where even the browser's own globals are out of reach, the page is left as it is.
    let hook = format!(
        "(channel => {{ {globals}\ntry {{ with (builtIns()) (() => {{ 'use strict';\n{hook}\nhook(channel); }})(); }} catch {{}} }})"
    );
    fs::write(out.join("hook.js"), hook)
}

/// Appends a module after those that it imports.
fn join(name: &str, joined: &mut Vec<String>, out: &mut String) -> io::Result<()> {
    if joined.iter().any(|other| other == name) {
        return Ok(());
    }
    joined.push(name.to_owned());
    let source = fs::read_to_string(Path::new("script").join(name))?;
    let (mut own, mut is_in_import) = (String::new(), false);
    for line in source.lines() {
        is_in_import |= line.starts_with("import ");
        let is_comment = ["//", "/**", "* ", "*/"].iter().any(|mark| line.trim().starts_with(mark));
        let is_whole_comment =
            is_comment && line.split_once("*/").is_none_or(|(_, rest)| rest.is_empty());
        if !is_in_import && !is_whole_comment {
            own.push_str(line.strip_prefix("export ").unwrap_or(line).trim_start());
            own.push('\n');
        }
        if let (true, Some((_, path))) = (is_in_import, line.split_once(" from \"./")) {
            join(path.trim_end_matches("\";"), joined, out)?;
            is_in_import = false;
        }
    }
    out.push_str(&own);
    Ok(())
}

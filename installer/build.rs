//! Builds the extension for WASM, and writes the list of files that the binary embeds.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use wasm_bindgen_cli_support::Bindgen;

const TARGET: &str = "wasm32-unknown-unknown";

fn main() -> Result<()> {
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("..");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for input in [
        "backend/Cargo.toml",
        "backend/script",
        "backend/src",
        "extension/src",
        "extension/static",
        "extension/Cargo.toml",
        "protocol/Cargo.toml",
        "protocol/src",
        "Cargo.toml",
        "Cargo.lock",
    ] {
        println!("cargo::rerun-if-changed={}", root.join(input).display());
    }

    // All profiles share one nested build. It needs a folder of its own, as Cargo locks the outer.
    let locked = out.ancestors().find(|folder| folder.join(".cargo-lock").exists());
    let nested = locked.and_then(Path::parent).unwrap_or(&out).join("wasm");
    let wasm = compile(&root, &nested)?;

    let mut bindgen = Bindgen::new();
    bindgen.input_path(wasm).out_name("tabwire").web(true)?;
    bindgen.omit_default_module_path(false).remove_name_section(true).typescript(true);
    bindgen.generate(&out)?;
    // The type checker reads the loader against these.
    fs::copy(out.join("tabwire.d.ts"), nested.join("tabwire.d.ts"))?;

    let mut files =
        Vec::from(["tabwire.js", "tabwire_bg.wasm"].map(|name| (name.to_owned(), out.join(name))));
    collect(&root.join("extension/static"), "", &mut files)?;
    files.sort();
    let entries: String =
        files.iter().map(|(name, path)| format!("({name:?}, include_bytes!({path:?})),")).collect();
    Ok(fs::write(out.join("files.rs"), format!("&[{entries}]"))?)
}

/// `RUSTC_WORKSPACE_WRAPPER` is passed on, so that clippy sees the code that only WASM has.
fn compile(root: &Path, target_dir: &Path) -> Result<PathBuf> {
    let profile = if env::var("PROFILE")? == "release" { "extension" } else { "extension-dev" };
    let status = Command::new(env::var("CARGO")?)
        .current_dir(root)
        .args(["build", "--locked", "--package", "tabwire-extension", "--profile", profile])
        .args(["--target", TARGET, "--target-dir"])
        .arg(target_dir)
        .env_remove("RUSTFLAGS")
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env_remove("CARGO_BUILD_BUILD_DIR")
        .status()
        .context("cannot run cargo")?;
    ensure!(
        status.success(),
        "the extension did not build; if the target is missing, run `rustup target add {TARGET}`"
    );
    Ok(target_dir.join(TARGET).join(profile).join("tabwire_extension.wasm"))
}

fn collect(folder: &Path, prefix: &str, files: &mut Vec<(String, PathBuf)>) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
        if entry.file_type()?.is_dir() {
            collect(&entry.path(), &format!("{name}/"), files)?;
        } else {
            files.push((name, entry.path()));
        }
    }
    Ok(())
}

//! The extension's files, embedded in the binary.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tabwire_protocol::VERSION;

use crate::Error;
use crate::files::{self, Kind};

// Each use of a `const` may put another copy of these bytes in the binary.
static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/files.rs"));
const MANIFEST: &str = "manifest.json";

/// The manifest version for a binary. Chrome keeps running its cached worker unless the version
/// changes, so each build has its own; that also makes a running browser start the new host.
pub fn build_of(binary: &[u8]) -> String {
    let checksum = crc32fast::hash(binary);
    let release = concat!(env!("CARGO_PKG_VERSION_MAJOR"), ".", env!("CARGO_PKG_VERSION_MINOR"));
    format!("{release}.{}.{}", checksum >> 16, checksum & 0xffff)
}

/// The manifest comes last: its new version is what makes a running extension reload.
pub fn unpack(folder: &Path, build: &str) -> Result<(), Error> {
    for (name, content) in FILES.iter().filter(|(name, _)| *name != MANIFEST) {
        files::replace(&folder.join(name), content, Kind::Data)?;
    }
    let mut manifest = template();
    manifest["version"] = build.into();
    manifest["version_name"] = VERSION.into();
    files::replace(&folder.join(MANIFEST), format!("{manifest:#}\n").as_bytes(), Kind::Data)
}

/// The build in `folder`, if all of the extension's files are there.
pub fn unpacked_build(folder: &Path) -> Option<String> {
    let is_whole = FILES.iter().all(|(name, _)| folder.join(name).is_file());
    manifest_in(folder)?["version"].as_str().filter(|_| is_whole).map(str::to_owned)
}

/// The folders that unpacking into `folder` writes to.
pub fn folders(folder: &Path) -> BTreeSet<PathBuf> {
    FILES.iter().filter_map(|(name, _)| Some(folder.join(name).parent()?.to_owned())).collect()
}

/// Whether unpacking into `folder` could overwrite someone's files.
pub fn is_foreign(folder: &Path) -> bool {
    if let Some(manifest) = manifest_in(folder) {
        return manifest["key"] != template()["key"];
    }
    let is_ours = |entry: &fs::DirEntry| {
        FILES.iter().any(|(name, _)| Path::new(name).starts_with(entry.file_name()))
    };
    fs::read_dir(folder).into_iter().flatten().flatten().any(|entry| !is_ours(&entry))
}

/// Removes our files and no others, and says whether there were any.
pub fn remove(folder: &Path) -> Result<bool, Error> {
    if is_foreign(folder) {
        return Ok(false);
    }
    let mut has_removed = false;
    for (name, _) in FILES {
        let file = folder.join(name);
        has_removed |= files::remove(&file)?;
        // A folder goes with its last file.
        let _ = file.parent().map(fs::remove_dir);
    }
    Ok(has_removed)
}

fn template() -> Value {
    let template = FILES.iter().find(|(name, _)| *name == MANIFEST);
    template.and_then(|(_, content)| serde_json::from_slice(content).ok()).unwrap_or_default()
}

fn manifest_in(folder: &Path) -> Option<Value> {
    serde_json::from_slice(&fs::read(folder.join(MANIFEST)).ok()?).ok()
}

//! The extension's files, embedded in the binary.

use std::fs;
use std::path::Path;

use serde_json::Value;
use tabwire_protocol::VERSION;

use crate::Error;
use crate::files::{self, Kind};

const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/files.rs"));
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
    let template = FILES.iter().find(|(name, _)| *name == MANIFEST).map(|(_, content)| *content);
    let mut manifest: Value =
        serde_json::from_slice(template.unwrap_or_default()).unwrap_or_default();
    manifest["version"] = build.into();
    manifest["version_name"] = VERSION.into();
    files::replace(&folder.join(MANIFEST), format!("{manifest:#}\n").as_bytes(), Kind::Data)
}

/// The build in `folder`, if all of the extension's files are there.
pub fn unpacked_build(folder: &Path) -> Option<String> {
    let manifest: Value = serde_json::from_slice(&fs::read(folder.join(MANIFEST)).ok()?).ok()?;
    let is_whole = FILES.iter().all(|(name, _)| folder.join(name).is_file());
    manifest["version"].as_str().filter(|_| is_whole).map(str::to_owned)
}

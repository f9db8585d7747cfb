//! Tells the files that hold keys, which no root opens.

use std::fs::File;
use std::io::Read;
use std::path::Path;

const ENDINGS: [&str; 10] =
    ["env", "jks", "kdbx", "key", "keystore", "p12", "p8", "pem", "pfx", "ppk"];

const NAMES: [&str; 8] = [
    "credentials",
    "credentials.json",
    "id_dsa",
    "id_ecdsa",
    "id_ecdsa_sk",
    "id_ed25519",
    "id_ed25519_sk",
    "id_rsa",
];

/// PEM, also inside JSON, then PGP and PuTTY.
const MARKS: [&str; 3] = ["PRIVATE KEY-----", "PRIVATE KEY BLOCK-----", "PuTTY-User-Key-File"];

const SAMPLE_BYTES: u64 = 16 * 1024;

pub fn is_key_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let ending = name.rsplit_once('.').unwrap_or_default().1;
    let mut start = Vec::new();
    // Opening a pipe would wait for its writer.
    if path.is_file() {
        let _ = File::open(path).and_then(|file| file.take(SAMPLE_BYTES).read_to_end(&mut start));
    }
    // A Keynote presentation is a ZIP archive with the same ending.
    if path.is_dir() || (ending == "key" && start.starts_with(b"PK\x03\x04")) {
        return false;
    }
    let start = String::from_utf8_lossy(&start);
    NAMES.contains(&&*name)
        || ENDINGS.contains(&ending)
        || MARKS.iter().any(|mark| start.contains(mark))
}

//! Secrets as users write them down, and the means to mask them in a program's own output.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use serde_with::rust::maps_duplicate_key_is_error;
use tabwire_config::{json, text};
use tabwire_protocol::policy::Pattern;
pub use tabwire_secrets::{Masker, Secret, has_placeholder, listing, placeholder};

const SHAPE: &str = r#"write {"example.com": {"name": "value"}}, or {"name": "value"}"#;

/// Why secrets cannot be read. It never quotes a value.
#[derive(Debug, thiserror::Error)]
pub enum SecretsFileError {
    /// The file cannot be used.
    #[error("Cannot use the secrets in {}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The JSON has another shape.
    #[error("{0}")]
    Shape(String),
}

/// Reads a file of the JSON that [`from_json`] takes.
pub fn read_file(
    path: &Path,
    fallback_origins: &[Pattern],
) -> Result<Vec<Secret>, SecretsFileError> {
    let read = || -> Result<_, Box<dyn std::error::Error>> {
        let text = text::read_file(path)?;
        let secrets = from_json(&json::parse(&text)?, fallback_origins)?;
        let UniqueKeys(members) = json::parse(&text)?;
        for (site, named) in members.iter().filter(|(_, member)| member.get().starts_with('{')) {
            json::parse::<UniqueKeys>(named.get())
                .map_err(|_| format!("{site} has a duplicate key"))?;
        }
        Ok(secrets)
    };
    read()
        .map_err(|cause| SecretsFileError::File { path: path.to_owned(), cause: cause.to_string() })
}

/// Of a key that an object has twice, the first value would be neither typed nor masked.
#[derive(Deserialize)]
struct UniqueKeys(#[serde(with = "maps_duplicate_key_is_error")] BTreeMap<String, Box<RawValue>>);

/// Reads an object of site to an object of name to value. A name may also stand at the top. Its
/// value is then for `fallback_origins`, and with none it is masked and never typed.
pub fn from_json(
    json: &Value,
    fallback_origins: &[Pattern],
) -> Result<Vec<Secret>, SecretsFileError> {
    let members = json.as_object().ok_or_else(|| SecretsFileError::Shape(SHAPE.to_owned()))?;
    let mut secrets = Vec::new();
    for (key, member) in members {
        let Value::Object(named) = member else {
            secrets.push(secret(key, member, fallback_origins.to_vec())?);
            continue;
        };
        let site: Pattern =
            key.parse().map_err(|cause| SecretsFileError::Shape(format!("{cause}")))?;
        for (name, value) in named {
            secrets.push(secret(name, value, vec![site.clone()])?);
        }
    }
    Secret::check_all(&secrets).map_err(|cause| SecretsFileError::Shape(cause.to_string()))?;
    Ok(secrets)
}

fn secret(name: &str, value: &Value, origins: Vec<Pattern>) -> Result<Secret, SecretsFileError> {
    // A number would have lost its leading zeros.
    let value = value.as_str().ok_or_else(|| {
        let name = tabwire_protocol::text::prefix(name, 100);
        SecretsFileError::Shape(format!("the value of {name:?} must be a text, in quotes"))
    })?;
    Ok(Secret { name: name.to_owned(), value: value.to_owned(), origins })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: impl AsRef<[u8]>) -> Result<Vec<Secret>, SecretsFileError> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        read_file(file.path(), &["fallback.test".parse().unwrap()])
    }

    #[test]
    fn both_shapes_are_read_however_the_file_was_saved() {
        let text = "\u{feff}{\r\n\"*.a.test\": {\"pw\": \"Zoë\"},\r\n\"pin\": \"007\"}\r\n";
        let expected = [("pw", "Zoë", "*.a.test"), ("pin", "007", "fallback.test")].map(
            |(name, value, site)| Secret {
                name: name.into(),
                value: value.into(),
                origins: vec![site.parse().unwrap()],
            },
        );
        assert_eq!(read(text).unwrap(), expected);
        assert_eq!(
            read(text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap(),
            expected
        );
    }

    #[test]
    fn a_complaint_names_the_fault_and_not_the_value() {
        for (text, words) in [
            (r#"{"pw": 98765}"#, "in quotes"),
            (r#"{"pw": "98765",}"#, "line 1"),
            (r#"{“pw”: “98765”}"#, "line 1 column 2"),
            (r#"{"a.test": {"pw": "98765"}, "a.test": {"pin": "1"}}"#, "duplicate key"),
            (r#"{"a.test": {"pw": "98765", "pw": "1"}}"#, "a.test has a duplicate key"),
            (r#"["98765"]"#, "write {"),
            (r#"{"a.test/login": {"pw": "98765"}}"#, "not a site"),
            (r#"{"my pw": "98765"}"#, "name of secret 1"),
            (r#"{"pw": ""}"#, "is empty"),
        ] {
            let error = read(text).unwrap_err().to_string();
            assert!(error.contains(words) && !error.contains("98765"), "{error}");
        }
    }
}

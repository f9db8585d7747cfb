//! The native-messaging manifest, which tells a browser where the host is and who may use it.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tabwire_protocol::{EXTENSION_ID, NATIVE_HOST_NAME};

use crate::error::{Error, failed};
use crate::files::{self, Kind};

/// A native-messaging manifest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    name: String,
    description: String,
    r#type: String,
    pub(crate) path: PathBuf,
    allowed_origins: Vec<String>,
}

impl Manifest {
    /// The manifest for the host at `host`, open to our extension or to the one named.
    pub fn new(host: &Path, extension_id: Option<&str>) -> Result<Self, Error> {
        let id = extension_id.unwrap_or(EXTENSION_ID);
        if id.len() != EXTENSION_ID.len()
            || !id.bytes().all(|letter| (b'a'..=b'p').contains(&letter))
        {
            return Err(Error::ExtensionId);
        }
        Ok(Self {
            name: NATIVE_HOST_NAME.to_owned(),
            description: "tabwire native-messaging host".to_owned(),
            r#type: "stdio".to_owned(),
            path: files::absolute(host)?,
            allowed_origins: vec![origin(id)],
        })
    }

    /// The manifest as JSON.
    pub fn to_json(&self) -> Result<String, Error> {
        serde_json::to_string_pretty(self).map_err(|cause| failed("name", &self.path)(cause.into()))
    }

    /// Writes the manifest to `file`.
    pub fn write(&self, file: &Path) -> Result<(), Error> {
        files::replace(file, format!("{}\n", self.to_json()?).as_bytes(), Kind::Data)
    }

    pub(crate) fn read(file: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(file).ok()?).ok()
    }

    pub(crate) fn admits_our_extension(&self) -> bool {
        self.allowed_origins.contains(&origin(EXTENSION_ID))
    }

    /// Where a browser with this data folder looks for the manifest.
    pub(crate) fn file_in(data_dir: &Path) -> PathBuf {
        data_dir.join("NativeMessagingHosts").join(format!("{NATIVE_HOST_NAME}.json"))
    }
}

pub(crate) fn origin(extension_id: &str) -> String {
    format!("chrome-extension://{extension_id}/")
}

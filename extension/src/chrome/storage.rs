//! `chrome.storage`, with a format version on each value.

use std::collections::HashMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tabwire_protocol::RpcError;
use tabwire_protocol::json::to_text;

use super::{call, run};

const FORMAT_VERSION: u32 = 1;

/// One stored value.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    area: &'static str,
    key: &'static str,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    value: T,
}

impl Slot {
    /// Kept until the browser exits or the extension reloads, which is no longer than tab ids hold.
    pub const fn until_restart(key: &'static str) -> Self {
        Self { area: "session", key }
    }

    /// Kept on disk.
    pub const fn on_disk(key: &'static str) -> Self {
        Self { area: "local", key }
    }

    /// The value, unless there is none or a later release wrote it.
    pub async fn load<T: DeserializeOwned>(self) -> Option<T> {
        let found: HashMap<String, String> = call(&self.api("get"), (self.key,)).await.ok()?;
        let stored: Versioned<T> = serde_json::from_str(found.get(self.key)?).ok()?;
        (stored.version == FORMAT_VERSION).then_some(stored.value)
    }

    /// Takes its copy of `value` at once.
    pub fn save<T: Serialize>(
        self,
        value: &T,
    ) -> impl Future<Output = Result<(), RpcError>> + use<T> {
        let text = to_text(&Versioned { version: FORMAT_VERSION, value });
        async move { run(&self.api("set"), (json!({ self.key: text }),)).await }
    }

    pub async fn clear(self) -> Result<(), RpcError> {
        run(&self.api("remove"), (self.key,)).await
    }

    fn api(self, function: &str) -> String {
        format!("storage.{}.{function}", self.area)
    }
}

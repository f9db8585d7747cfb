//! `chrome.storage`, with a format version on each value.

use std::collections::HashMap;

use gloo_timers::future::TimeoutFuture;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tabwire_protocol::RpcError;
use tabwire_protocol::json::to_text;

use super::{call, run};

const FORMAT_VERSION: u32 = 1;
const FIRST_PAUSE_MS: u32 = 50;
const LONGEST_PAUSE_MS: u32 = 5_000;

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

    /// The value, if there is one. Its caller will write over it, so a read that fails is repeated
    /// until it works, and a value that this release cannot open is first copied to `<key>.unread`.
    pub async fn load<T: DeserializeOwned>(self) -> Option<T> {
        let mut pause = FIRST_PAUSE_MS;
        loop {
            match self.try_load().await {
                Ok(value) => return value,
                Err(error) => {
                    let warning = format!("Cannot read the stored {}: {error}", self.key);
                    web_sys::console::warn_1(&warning.into());
                }
            }
            TimeoutFuture::new(pause).await;
            pause = LONGEST_PAUSE_MS.min(pause * 2);
        }
    }

    async fn try_load<T: DeserializeOwned>(self) -> Result<Option<T>, RpcError> {
        let found: HashMap<String, Value> = call(&self.api("get"), (self.key,)).await?;
        let Some(found) = found.get(self.key) else { return Ok(None) };
        match found.as_str().and_then(|text| serde_json::from_str(text).ok()) {
            Some(Versioned { version: FORMAT_VERSION, value }) => Ok(Some(value)),
            _ => {
                let copy = json!({ format!("{}.unread", self.key): found });
                run(&self.api("set"), (copy,)).await.map(|()| None)
            }
        }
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

//! The calls whose effect lives in the host's memory, and so is lost when that restarts.

use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;
use tabwire_protocol::methods::{Facts, Method, RestrictSession, SessionUse, facts};

/// The latest call of each such method, with its params.
#[derive(Default)]
pub struct ReplayOnReconnect(Mutex<Vec<(&'static str, Value)>>);

impl fmt::Debug for ReplayOnReconnect {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ReplayOnReconnect").finish_non_exhaustive()
    }
}

impl ReplayOnReconnect {
    /// Takes any call that has succeeded.
    pub fn note(&self, method: &str, params: &Value) {
        if method == RestrictSession::NAME {
            // Only the first counts, or a later one could leave out `bind`.
            let makes_model = params["model"] == true && !self.is_model();
            let level = &params["writes"];
            if makes_model || !(level.is_null() || self.has_restriction("writes", level)) {
                let mut params = params.clone();
                // A list that came back would have its counts afresh.
                if let Some(params) = params.as_object_mut() {
                    params.retain(|key, _| !matches!(key.as_str(), "endpoints" | "anyEndpoint"));
                }
                self.lock().push((RestrictSession::NAME, params));
            }
        }
        if let Some(&Facts { name, session: SessionUse::Sets { .. }, .. }) = facts(method) {
            let mut calls = self.lock();
            calls.retain(|(other, _)| *other != name);
            calls.push((name, params.clone()));
        }
    }

    pub fn is_model(&self) -> bool {
        self.has_restriction("model", &Value::Bool(true))
    }

    fn has_restriction(&self, key: &str, value: &Value) -> bool {
        self.lock().iter().any(|(name, call)| *name == RestrictSession::NAME && call[key] == *value)
    }

    pub fn calls(&self) -> Vec<(&'static str, Value)> {
        self.lock().clone()
    }

    fn lock(&self) -> MutexGuard<'_, Vec<(&'static str, Value)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

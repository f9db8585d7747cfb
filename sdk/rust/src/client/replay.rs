//! The calls whose effect a new host or browser lacks.

use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;
use tabwire_protocol::methods::{Facts, Method, RestrictSession, SessionUse, facts};

/// Their methods and params, in order.
#[derive(Default)]
pub struct ReplayOnReconnect(Mutex<Vec<(&'static str, Value)>>);

impl fmt::Debug for ReplayOnReconnect {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ReplayOnReconnect").finish_non_exhaustive()
    }
}

impl ReplayOnReconnect {
    /// Takes any call that has succeeded. Settings replace each other, and limits add up.
    pub fn note(&self, method: &str, params: &Value) {
        let mut calls = self.lock();
        if let Some(&Facts { name, session: SessionUse::Sets { .. }, .. }) = facts(method) {
            calls.retain(|(other, _)| *other != name);
            calls.push((name, params.clone()));
        } else if let (RestrictSession::NAME, Some(params)) = (method, params.as_object()) {
            let mut kept = params.clone();
            kept.retain(|key, _| !RestrictSession::COUNTED.contains(&key.as_str()));
            let call = (RestrictSession::NAME, kept.into());
            if !calls.contains(&call) {
                calls.push(call);
            }
        }
    }

    pub fn is_model(&self) -> bool {
        let calls = self.lock();
        calls.iter().any(|(name, call)| *name == RestrictSession::NAME && call["model"] == true)
    }

    pub fn calls(&self) -> Vec<(&'static str, Value)> {
        self.lock().clone()
    }

    fn lock(&self) -> MutexGuard<'_, Vec<(&'static str, Value)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

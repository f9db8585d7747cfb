//! The methods about a browser context of the session's own.

use super::check::too_long;
use super::{Rules, params};
use crate::RpcError;
use crate::limits::MAX_NAME_BYTES;

const MAX_PERMISSIONS: usize = 64;

params! {
    IsolateSession {
        /// What its pages are allowed, such as `geolocation`. They replace the earlier ones.
        pub permissions: Option<Vec<String>>,
        /// The absolute path of the file that its cookies are loaded from and saved to.
        pub cookies_file: Option<String>,
    }
    ResetContext {}
}

impl Rules for ResetContext {}

impl Rules for IsolateSession {
    fn validate(&self) -> Result<(), RpcError> {
        let names = self.permissions.as_deref().unwrap_or_default();
        if names.len() > MAX_PERMISSIONS {
            let message = format!("isolateSession takes at most {MAX_PERMISSIONS} permissions");
            return Err(RpcError::invalid_params(message));
        }
        match names.iter().any(|name| name.len() > MAX_NAME_BYTES) {
            true => Err(too_long("permissions[]")),
            false => Ok(()),
        }
    }
}

//! What the host's work on local files has in common.

use std::io;
use std::path::Path;

use tabwire_files::permission::{self, Process};
use tabwire_protocol::{ErrorKind, RpcError};

/// Runs work on files away from the router's thread, since a slow disk must not hold up other clients.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, RpcError> + Send + 'static,
) -> Result<T, RpcError> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome.unwrap_or_else(|cause| Err(RpcError::new(ErrorKind::File, cause.to_string())))
}

pub fn cannot_write(path: &Path) -> impl Fn(io::Error) -> RpcError {
    move |cause| {
        let cause = permission::explain(&cause, Process::Host);
        RpcError::new(ErrorKind::File, format!("Cannot write {}: {cause}", path.display()))
    }
}

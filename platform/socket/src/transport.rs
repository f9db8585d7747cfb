//! Listening and connecting, between processes of one user only.

use std::io;
use std::path::Path;

use interprocess::local_socket::tokio::prelude::*;
pub use interprocess::local_socket::tokio::{Listener, Stream};
use interprocess::local_socket::{GenericFilePath, ListenerOptions};

use crate::os;

/// Listens at `path`, with mode 0600. The caller removes the socket when it is done.
pub fn listen(path: &Path) -> io::Result<Listener> {
    let name = path.to_fs_name::<GenericFilePath>()?;
    os::listen(|| ListenerOptions::new().name(name.borrow()).reclaim_name(false), path)
}

/// Takes the next connection. One from another user is closed, and is `PermissionDenied`.
pub async fn accept(listener: &Listener) -> io::Result<Stream> {
    only_same_user(listener.accept().await?)
}

/// Connects to `path`. A server of another user is sent nothing, and is `PermissionDenied`.
/// One that takes no connection for now is `WouldBlock`.
pub async fn connect(path: &Path) -> io::Result<Stream> {
    // Boxed, or the futures of the agent would nest deeper than the compiler's limit.
    only_same_user(Box::pin(os::connect(path)).await?)
}

/// Whether an error from [`connect`] shows that nothing listens there.
pub fn is_dead(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::ConnectionRefused | io::ErrorKind::NotFound)
}

/// Whether something, such as a temp cleaner, has deleted the socket that a host listens on.
pub fn has_vanished(socket: &Path) -> bool {
    os::has_vanished(socket)
}

/// Makes the other end's writes fail from now on, while it can still read.
pub fn stop_reading(stream: &Stream) -> io::Result<()> {
    os::stop_reading(stream)
}

fn only_same_user(stream: Stream) -> io::Result<Stream> {
    if os::is_same_user(&stream)? {
        return Ok(stream);
    }
    Err(io::Error::new(io::ErrorKind::PermissionDenied, "the other end belongs to another user"))
}

//! Named pipes. Records live in the user's own data folder, whose access list guards them.

use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use interprocess::ConnectWaitMode;
use interprocess::local_socket::tokio::{Listener, Stream};
use interprocess::local_socket::{GenericFilePath, ListenerOptions, ToFsName};
use interprocess::os::windows::local_socket::ListenerOptionsExt;
use interprocess::os::windows::named_pipe::local_socket::tokio::Stream as PipeStream;
use interprocess::os::windows::named_pipe::pipe_mode::Bytes;
use interprocess::os::windows::named_pipe::tokio::DuplexPipeStream;
use interprocess::os::windows::security_descriptor::SecurityDescriptor;

const BUSY_TIMEOUT: Duration = Duration::from_millis(200);

pub fn shared_socket_dir() -> Option<PathBuf> {
    None
}

pub fn socket_path(_folder: &Path, name: &str) -> PathBuf {
    format!(r"\\.\pipe\tabwire-{name}").into()
}

pub fn make_private(_folder: &Path, _metadata: &Metadata) -> io::Result<()> {
    Ok(())
}

pub fn is_mine(_metadata: &Metadata) -> bool {
    true
}

pub fn is_private(_metadata: &Metadata) -> bool {
    true
}

pub fn others_can_write(_metadata: &Metadata) -> bool {
    false
}

pub fn is_socket(_path: &Path) -> bool {
    false
}

/// A pipe is no file, so nothing can delete it.
pub fn has_vanished(_socket: &Path) -> bool {
    false
}

/// A pipe cannot be half-closed.
pub fn stop_reading(_stream: &Stream) -> io::Result<()> {
    Ok(())
}

pub fn listen<'a>(options: impl Fn() -> ListenerOptions<'a>, _path: &Path) -> io::Result<Listener> {
    let owner_only = SecurityDescriptor::deserialize(widestring::u16cstr!("D:P(A;;GA;;;OW)"))?;
    options().security_descriptor(owner_only).create_tokio()
}

/// A pipe has no backlog: it is busy from one client's arrival until the server accepts again.
/// interprocess's local socket would wait for that with no limit.
pub async fn connect(path: &Path) -> io::Result<Stream> {
    // Any other path would open a file.
    let name = path.to_fs_name::<GenericFilePath>();
    name.map_err(|_| io::Error::new(io::ErrorKind::InvalidInput, "it is not a named pipe"))?;
    let wait = ConnectWaitMode::Timeout(BUSY_TIMEOUT);
    match DuplexPipeStream::<Bytes>::connect_by_path_with_wait_mode(path.as_os_str(), wait).await {
        Ok(pipe) => Ok(PipeStream::from(pipe).into()),
        Err(cause) if cause.kind() == io::ErrorKind::TimedOut => {
            Err(io::Error::new(io::ErrorKind::WouldBlock, "the pipe is busy"))
        }
        Err(cause) => Err(cause),
    }
}

/// The pipe's access list admits its owner alone, and its name is random and kept private.
pub fn is_same_user(_stream: &Stream) -> io::Result<bool> {
    Ok(true)
}

/// Chrome starts hosts through `cmd.exe`, so the parent is not the browser.
pub fn parent_pid() -> Option<u32> {
    None
}

pub fn is_running(_pid: u32) -> bool {
    false
}

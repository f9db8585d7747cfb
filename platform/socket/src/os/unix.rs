//! Unix sockets, owners and modes.

use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use interprocess::local_socket::tokio::{Listener, Stream};
use interprocess::local_socket::traits::StreamCommon;
use interprocess::local_socket::traits::tokio::Stream as _;
use interprocess::local_socket::{GenericFilePath, ListenerOptions, ToFsName};
use interprocess::os::unix::local_socket::ListenerOptionsExt;
use rustix::net::{Shutdown, shutdown};
use rustix::process::{Pid, geteuid, test_kill_process};

/// The limit on macOS. Linux allows four more.
const MAX_SOCKET_PATH_BYTES: usize = 103;

const STICKY: u32 = 0o1000;

/// Existing programs hard-code this folder, so `TMPDIR` has no say.
pub fn shared_socket_dir() -> Option<PathBuf> {
    Some("/tmp/open-browser-use".into())
}

pub fn socket_path(folder: &Path, name: &str) -> PathBuf {
    let named = |name: &str| folder.join(format!("{name}.sock"));
    let fits = named(name).as_os_str().len() <= MAX_SOCKET_PATH_BYTES;
    named(if fits { name } else { name.split('-').next().unwrap_or(name) })
}

pub fn make_private(folder: &Path, metadata: &Metadata) -> io::Result<()> {
    // The sticky bit marks a folder that is meant to be shared.
    if metadata.mode() & STICKY != 0 {
        return Ok(());
    }
    fs::set_permissions(folder, Permissions::from_mode(0o700))
}

pub fn is_mine(metadata: &Metadata) -> bool {
    metadata.uid() == geteuid().as_raw()
}

pub fn is_private(metadata: &Metadata) -> bool {
    metadata.mode() & 0o777 == 0o700
}

pub fn others_can_write(metadata: &Metadata) -> bool {
    metadata.mode() & 0o022 != 0
}

pub fn is_socket(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.file_type().is_socket())
}

pub fn has_vanished(socket: &Path) -> bool {
    !is_socket(socket)
}

pub fn stop_reading(Stream::UdSocket(stream): &Stream) -> io::Result<()> {
    Ok(shutdown(stream.inner(), Shutdown::Read)?)
}

pub fn listen<'a>(options: impl Fn() -> ListenerOptions<'a>, path: &Path) -> io::Result<Listener> {
    match options().mode(0o600).create_tokio() {
        // macOS cannot set the mode before the bind. The folder's own mode covers the gap.
        Err(error) if error.kind() == io::ErrorKind::Unsupported => {
            let listener = options().create_tokio()?;
            fs::set_permissions(path, Permissions::from_mode(0o600))?;
            Ok(listener)
        }
        listener => listener,
    }
}

pub async fn connect(path: &Path) -> io::Result<Stream> {
    Stream::connect(path.to_fs_name::<GenericFilePath>()?).await
}

pub fn is_same_user(stream: &Stream) -> io::Result<bool> {
    Ok(stream.peer_creds()?.euid() == Some(geteuid().as_raw()))
}

pub fn parent_pid() -> Option<u32> {
    Some(std::os::unix::process::parent_id())
}

pub fn is_running(pid: u32) -> bool {
    // Until its parent collects it, a process that has ended still answers a signal.
    let is_zombie = fs::read_to_string(format!("/proc/{pid}/stat"))
        .is_ok_and(|stat| stat.rsplit_once(") ").is_some_and(|(_, rest)| rest.starts_with('Z')));
    let pid = i32::try_from(pid).ok().and_then(Pid::from_raw);
    !is_zombie && pid.is_some_and(|pid| test_kill_process(pid).is_ok())
}

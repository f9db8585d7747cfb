//! The native-messaging host: one process per browser profile, started by the browser. It joins
//! many socket clients to one extension. It must not know the CLI or any model.

pub mod audit;
mod clients;
mod extension;
mod files;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod heap;
mod hub;
mod intake;
mod log;
mod pace;
mod pages;
mod panel;
mod policy;
mod publication;
mod recorder;
mod router;
mod routines;
mod settings;
mod uploads;

use std::io;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use tabwire_protocol::VERSION;
use tabwire_socket::folder::FolderError;
use tokio::io::DuplexStream;
use tokio::runtime::{Builder, LocalOptions};
use tokio::task::spawn_local;
use tokio::time::{interval, timeout};

use crate::hub::Hub;
pub use crate::log::log_file;
use crate::publication::Publication;

const UPKEEP_INTERVAL: Duration = Duration::from_secs(1);

/// Chrome kills a host about two seconds after it closes the port. On Windows it kills only the
/// `cmd.exe` that started the host, so nothing at exit may wait without a limit.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_millis(300);

/// Where the host listens.
#[derive(Debug, Default)]
pub struct Options {
    /// The folder for the socket and its records, in place of the usual one.
    pub socket_dir: Option<PathBuf>,
    /// The socket itself, in place of a new name in that folder.
    pub socket_path: Option<PathBuf>,
}

/// Why the host could not run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The socket folder cannot be used.
    #[error(transparent)]
    Folder(#[from] FolderError),
    /// The socket cannot be made.
    #[error(
        "cannot listen at {}: {cause}; set TABWIRE_SOCKET_DIR to a private folder with a short path",
        path.display()
    )]
    Listen {
        /// The socket.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The system refused something else.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Speaks native messaging on stdin and stdout until the browser closes them.
pub fn run(options: Options) -> Result<(), Error> {
    let outcome = block_on(async { serve(options, None, stop_signal()?).await });
    outcome.inspect_err(|error| {
        tracing::error!(%error, "cannot run");
        extension::report_fatal(error);
    })
}

/// Serves a `peer` in this process, which speaks the link language in place of the extension, until
/// it drops its end. It must be awaited under [`block_on`].
pub async fn serve_peer(options: Options, peer: DuplexStream) -> Result<(), Error> {
    serve(options, Some(peer), std::future::pending()).await
}

/// Runs `work` with the log and on the kind of runtime that a host needs.
pub fn block_on<E: From<io::Error>>(work: impl Future<Output = Result<(), E>>) -> Result<(), E> {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    heap::give_back_large_blocks();
    log::start();
    // One thread: a hand-over between threads would cost more than the routing itself.
    // No `LocalSet` either, which would wake itself with a system call for each message.
    let runtime = Builder::new_current_thread().enable_all().build_local(LocalOptions::default())?;
    let outcome = runtime.block_on(work);
    // Where stdin is no pipe, a thread may be blocked on it for ever.
    runtime.shutdown_background();
    outcome
}

async fn serve(
    options: Options,
    peer: Option<DuplexStream>,
    stopped: impl Future<Output = ()>,
) -> Result<(), Error> {
    let hub = Rc::new(Hub::default());
    let pages = Rc::new(pages::Pages::default());
    policy::reload(&hub).await;
    let auditor = Rc::clone(&hub);
    spawn_local(async move { auditor.audit.keep_writing().await });
    let (mut publication, listener) = Publication::new(options, peer.is_none()).await?;
    tracing::info!(version = VERSION, socket = ?publication.socket(), "listening");
    let mut accepting = spawn_local(clients::accept(listener, Rc::clone(&hub), Rc::clone(&pages)));

    let mut instance = hub.instance.subscribe();
    let relaying = extension::relay(&hub, Rc::clone(&pages), peer);
    tokio::pin!(relaying, stopped);
    let mut upkeep = interval(UPKEEP_INTERVAL);
    loop {
        tokio::select! {
            biased;
            _ = instance.changed() => {
                let instance = instance.borrow().clone();
                publication.set_instance(instance).await;
            }
            () = &mut relaying => break,
            () = &mut stopped => break,
            _ = upkeep.tick() => {
                policy::reload(&hub).await;
                if let Some(listener) = publication.repair().await {
                    accepting.abort();
                    accepting = spawn_local(clients::accept(listener, Rc::clone(&hub), Rc::clone(&pages)));
                }
            }
        }
    }

    tracing::info!("exiting");
    let _ = hub.exiting.set(());
    accepting.abort();
    let _ = accepting.await;
    publication.withdraw().await;
    hub.update(router::Router::shut_down);
    hub.audit.take_write()();
    let _ = timeout(SHUTDOWN_TIMEOUT, hub.until(router::Router::has_no_connections)).await;
    hub.audit.take_write()();
    Ok(())
}

/// Resolves when the process is asked to stop. From this call on, that no longer ends it at once.
#[cfg(unix)]
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}

/// Resolves when the process is asked to stop. From this call on, that no longer ends it at once.
#[cfg(windows)]
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { interrupt.recv().await.unwrap_or_default() })
}

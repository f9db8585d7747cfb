//! Moves bytes between the extension, on stdin and stdout, and the router.

use std::io::{self, IsTerminal, Write};
use std::rc::Rc;
use std::time::Duration;

use serde_json::value::RawValue;
use tabwire_protocol::frame::{self, Frame};
use tabwire_protocol::json;
use tabwire_protocol::link::{FilePiece, ToExtension, ToHost};
use tabwire_socket::FrameReader;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, DuplexStream};
use tokio::task::{spawn_local, yield_now};

use crate::hub::Hub;
use crate::pace::Pace;
use crate::pages::Pages;
use crate::router::{Effect, Router};
use crate::{panel, policy, uploads};

const HELLO_DEADLINE: Duration = Duration::from_secs(8);

type Input = Box<dyn AsyncRead + Unpin>;
type Output = Box<dyn AsyncWrite + Unpin>;

/// Runs until the browser closes the port, or until the `peer` that takes its place has ended.
pub async fn relay(hub: &Rc<Hub>, pages: Rc<Pages>, peer: Option<DuplexStream>) {
    let deadline = async {
        tokio::time::sleep(HELLO_DEADLINE).await;
        hub.update(Router::give_up_on_hello);
        std::future::pending().await
    };
    let pace = Rc::new(if peer.is_some() { Pace::unheld() } else { Pace::default() });
    let (input, output): (Input, Output) = match peer.map(tokio::io::split) {
        Some((input, output)) => (Box::new(input), Box::new(output)),
        None => (stdin(), stdout()),
    };
    let reading = spawn_local(read(input, Rc::clone(hub), pages, Rc::clone(&pace)));
    let writing = spawn_local(write(output, Rc::clone(hub), pace));
    let ended = tokio::select! {
        ended = reading => ended,
        ended = writing => ended,
        () = deadline => return,
    };
    if let Ok(Err(error)) = ended {
        tracing::warn!(%error, "the link to the extension broke");
    }
}

/// Tells the extension why the host exits, so that its popup can say.
pub fn report_fatal(error: &crate::Error) {
    let message = json::to_text(&[ToExtension::<()>::Fatal(error.to_string())]);
    let mut stdout = io::stdout();
    if let (Ok(frame), false) = (frame::encode(&[message.as_bytes()]), stdout.is_terminal()) {
        let _ = stdout.write_all(&frame).and_then(|()| stdout.flush());
    }
}

async fn read(input: Input, hub: Rc<Hub>, pages: Rc<Pages>, pace: Rc<Pace>) -> io::Result<()> {
    let mut frames = FrameReader::new(input);
    while let Some(frame) = frames.next().await? {
        let Frame::Body(body) = frame else {
            return Err(io::Error::other("the extension sent an oversized frame"));
        };
        pace.note_answer();
        for item in items(&String::from_utf8_lossy(&body)) {
            if let Some(effect) = hub.update(|router| router.receive(item)) {
                carry_out(effect, &hub, &pages);
            }
        }
        // Clients that keep up must get to write before a flood of events fills their queues.
        if frames.has_buffered() {
            yield_now().await;
        }
    }
    Ok(())
}

fn items(message: &str) -> Vec<ToHost<&RawValue>> {
    serde_json::from_str(message).unwrap_or_else(|_| {
        // The parser's complaint may quote a page, so it stays out of the log.
        tracing::warn!("skipped what could not be read in a message from the extension");
        let each: Vec<&RawValue> = serde_json::from_str(message).unwrap_or_default();
        each.into_iter().filter_map(|item| serde_json::from_str(item.get()).ok()).collect()
    })
}

fn carry_out(effect: Effect, hub: &Rc<Hub>, pages: &Rc<Pages>) {
    match effect {
        Effect::Introduced(instance) => _ = hub.instance.send_replace(Some(instance)),
        Effect::EditPolicy(edit) => {
            let hub = Rc::clone(hub);
            spawn_local(async move { policy::edit(&hub, edit).await });
        }
        Effect::Mask { id, session, texts } => {
            let texts = pages.mask(hub, &session, texts);
            hub.update(|router| router.send_to_extension(&ToExtension::Masked(id, texts)));
        }
        Effect::Request(request) => {
            _ = spawn_local(panel::serve(Rc::clone(hub), Rc::clone(pages), request))
        }
        Effect::ReadFile { call, file, offset } => {
            let hub = Rc::clone(hub);
            spawn_local(async move {
                let base64 = uploads::read_piece(file, offset).await;
                hub.update(|router| {
                    router.send_to_extension(&ToExtension::FilePiece(FilePiece { call, base64 }))
                });
            });
        }
    }
}

async fn write(mut output: Output, hub: Rc<Hub>, pace: Rc<Pace>) -> io::Result<()> {
    loop {
        hub.until_frame_for_extension().await;
        pace.until_due().await;
        let Some(frame) = hub.update(Router::take_frame_for_extension) else { continue };
        pace.note_frame(frame.len());
        output.write_all(&frame).await?;
        output.flush().await?;
    }
}

// tokio's own stdin and stdout pass each read and write through another thread, so they serve
// only where the streams are no Unix pipes.

fn stdin() -> Input {
    #[cfg(unix)]
    if let Ok(pipe) =
        duplicate(io::stdin()).and_then(tokio::net::unix::pipe::Receiver::from_owned_fd)
    {
        return Box::new(pipe);
    }
    Box::new(tokio::io::stdin())
}

fn stdout() -> Output {
    #[cfg(unix)]
    if let Ok(pipe) =
        duplicate(io::stdout()).and_then(tokio::net::unix::pipe::Sender::from_owned_fd)
    {
        return Box::new(pipe);
    }
    Box::new(tokio::io::stdout())
}

#[cfg(unix)]
fn duplicate(stream: impl std::os::fd::AsFd) -> io::Result<std::os::fd::OwnedFd> {
    stream.as_fd().try_clone_to_owned()
}

//! Feeds the emulator, and does what it asks: the one place where it meets I/O and the clock.

use std::collections::HashMap;
use std::io;
use std::time::Duration;

use axum::extract::ws::Utf8Bytes;
use tabwire_protocol::TargetId;
use tabwire_protocol::frame::Frame;
use tabwire_sdk::{Client, Error};
use tabwire_socket::FrameReader;
use tabwire_socket::transport::Stream;
use tokio::io::{AsyncWriteExt, BufWriter, ReadHalf, WriteHalf};
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::{Instant, sleep_until, timeout};

use crate::delivery;
use crate::emulator::{ClientId, ContextMode, Delivery, Effect, Emulator, Version};
use crate::socket::ClientHandle;

const QUEUED_INPUTS: usize = 64;

/// How long the browser has, at the end, to undo what the clients had switched on.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub enum Input {
    Joined { id: ClientId, handle: ClientHandle, version: Version, page: Option<TargetId> },
    Message(ClientId, Utf8Bytes),
    Left(ClientId),
}

pub struct Driver<W> {
    emulator: Emulator,
    client: Client,
    inputs: mpsc::Receiver<Input>,
    handles: HashMap<ClientId, ClientHandle>,
    host: Option<Host>,
    deliveries: JoinSet<(Delivery, io::Result<std::path::PathBuf>)>,
    last_tick: Instant,
    warn: W,
}

/// The connection to the host. The emulator bounds what is on its way there.
struct Host {
    frames: FrameReader<ReadHalf<Stream>>,
    requests: mpsc::UnboundedSender<Vec<u8>>,
    writer: JoinHandle<io::Result<()>>,
}

impl<W: Fn(String)> Driver<W> {
    pub fn new(client: Client, contexts: ContextMode, warn: W) -> (Self, mpsc::Sender<Input>) {
        let (sender, inputs) = mpsc::channel(QUEUED_INPUTS);
        let driver = Self {
            emulator: Emulator::new(client.session_id(), contexts),
            client,
            inputs,
            handles: HashMap::new(),
            host: None,
            deliveries: JoinSet::new(),
            last_tick: Instant::now(),
            warn,
        };
        (driver, sender)
    }

    pub async fn run(mut self, stopped: impl Future<Output = ()>) {
        let serving = async {
            loop {
                self.step().await;
            }
        };
        tokio::select! {
            () = stopped => {}
            () = serving => {}
        }
        self.inputs.close();
        self.emulator.dismiss_all("tabwire serve-cdp has stopped");
        self.apply_effects();
        let winding_down = async {
            while self.emulator.is_waiting_for_host() {
                self.step().await;
            }
        };
        let _ = timeout(SHUTDOWN_TIMEOUT, winding_down).await;
    }

    async fn step(&mut self) {
        let tick = self.emulator.tick_interval().map(|interval| self.last_tick + interval);
        tokio::select! {
            Some(input) = self.inputs.recv() => self.take(input).await,
            Some(frame) = async { Some(self.host.as_mut()?.frames.next().await) } => match frame {
                Ok(Some(Frame::Body(body))) => self.emulator.receive_from_host(&body),
                Ok(Some(Frame::Oversized { .. }) | None) | Err(_) => self.redial().await,
            },
            Some(Ok((delivery, outcome))) = self.deliveries.join_next() => {
                self.emulator.finish_delivery(delivery, outcome);
            }
            () = sleep_until(tick.unwrap_or(self.last_tick)), if tick.is_some() => {
                self.last_tick = Instant::now();
                self.emulator.tick();
            }
            else => {}
        }
        self.apply_effects();
    }

    async fn take(&mut self, input: Input) {
        match input {
            Input::Message(id, text) => self.emulator.receive_from_client(id, &text),
            Input::Left(id) => {
                self.handles.remove(&id);
                self.emulator.leave(id);
            }
            Input::Joined { id, handle, version, page } => match self.dial().await {
                Ok(()) => {
                    self.handles.insert(id, handle);
                    self.emulator.join(id, version, page);
                }
                Err(error) => handle.dismiss(error.to_string()),
            },
        }
    }

    async fn dial(&mut self) -> Result<(), Error> {
        if self.host.is_none() {
            let (input, output) = tokio::io::split(self.client.open_stream().await?);
            let (requests, queue) = mpsc::unbounded_channel();
            let writer = tokio::spawn(write(output, queue));
            self.host = Some(Host { frames: FrameReader::new(input), requests, writer });
        }
        Ok(())
    }

    async fn redial(&mut self) {
        self.host.take().inspect(|host| host.writer.abort());
        self.emulator.lose_host();
        self.apply_effects();
        let mut outcome = self.dial().await;
        // The first try may still have reached the host that was ending.
        if outcome.as_ref().is_err_and(|error| error.kind().is_some()) {
            outcome = self.dial().await;
        }
        match outcome {
            Ok(()) => self.emulator.regain_host(),
            Err(error) => self.emulator.lose_browser(&error.to_string()),
        }
    }

    fn apply_effects(&mut self) {
        while let Some(effect) = self.emulator.next_effect() {
            match effect {
                Effect::ToHost(frame) => {
                    self.host.as_ref().map(|host| host.requests.send(frame));
                }
                Effect::ToClient(id, message) => {
                    if self.handles.get(&id).is_some_and(|handle| !handle.send(message)) {
                        self.emulator.dismiss(id, "The client has stopped reading");
                    }
                }
                Effect::Admit(id) => {
                    self.handles.get_mut(&id).into_iter().for_each(ClientHandle::admit)
                }
                Effect::Dismiss(id, reason) => {
                    if let Some(handle) = self.handles.remove(&id) {
                        handle.dismiss(reason);
                    }
                }
                Effect::Deliver(delivery) => {
                    self.deliveries.spawn_blocking(move || {
                        let outcome = delivery::copy(&delivery.from, &delivery.to);
                        (delivery, outcome)
                    });
                }
                Effect::Warn(warning) => (self.warn)(warning),
            }
        }
    }
}

async fn write(
    stream: WriteHalf<Stream>,
    mut queue: mpsc::UnboundedReceiver<Vec<u8>>,
) -> io::Result<()> {
    let mut stream = BufWriter::new(stream);
    while let Some(frame) = queue.recv().await {
        stream.write_all(&frame).await?;
        if queue.is_empty() {
            stream.flush().await?;
        }
    }
    Ok(())
}

//! One connection: pipelined requests out, replies and notifications in.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::Deserialize;
use serde_json::value::RawValue;
use tabwire_protocol::frame::Frame;
use tabwire_protocol::{ErrorKind, RpcError, envelope, json};
use tabwire_socket::FrameReader;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::{broadcast, mpsc, oneshot};
use tokio::task::JoinHandle;

use crate::Notification;

const QUEUED_REQUESTS: usize = 256;

/// How a request ended.
#[derive(Debug)]
pub(crate) enum Outcome {
    /// The server answered.
    Replied(Result<Box<RawValue>, RpcError>),
    /// The connection broke before the whole request was written, so it had no effect.
    NotSent,
}

#[derive(Debug)]
pub(crate) struct Connection {
    requests: mpsc::Sender<Request>,
    waiting: Waiting,
    task: JoinHandle<()>,
}

#[derive(Debug)]
struct Request {
    id: u64,
    frame: Arc<Vec<u8>>,
    reply: oneshot::Sender<Outcome>,
}

/// The requests that are written and not yet answered.
#[derive(Clone, Debug, Default)]
struct Waiting(Arc<Mutex<HashMap<u64, oneshot::Sender<Outcome>>>>);

impl Waiting {
    fn lock(&self) -> MutexGuard<'_, HashMap<u64, oneshot::Sender<Outcome>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn give_up(&self) {
        for (_, reply) in self.lock().drain() {
            let lost = RpcError::outcome_unknown("The connection to the host was lost");
            let _ = reply.send(Outcome::Replied(Err(lost)));
        }
    }
}

/// Forgets a request when its caller stops waiting.
struct Forget<'a>(&'a Waiting, u64);

impl Drop for Forget<'_> {
    fn drop(&mut self) {
        self.0.lock().remove(&self.1);
    }
}

#[derive(Deserialize)]
struct Incoming<'a> {
    id: Option<u64>,
    #[serde(default, borrow, deserialize_with = "envelope::present")]
    result: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
    method: Option<String>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

impl Connection {
    pub fn start(
        input: impl AsyncRead + Unpin + Send + 'static,
        output: impl AsyncWrite + Unpin + Send + 'static,
        events: broadcast::Sender<Notification>,
    ) -> Self {
        let (requests, mut queue) = mpsc::channel(QUEUED_REQUESTS);
        let waiting = Waiting::default();
        let shared = waiting.clone();
        let task = tokio::spawn(async move {
            let reading = read(input, &shared, &events);
            tokio::pin!(reading);
            tokio::select! {
                biased;
                () = &mut reading => {}
                // Replies that came before the break are still to be read.
                () = write(output, &mut queue, &shared) => {
                    queue.close();
                    reading.await;
                }
            }
            queue.close();
            shared.give_up();
        });
        Self { requests, waiting, task }
    }

    pub fn is_closed(&self) -> bool {
        self.requests.is_closed()
    }

    pub async fn closed(&self) {
        self.requests.closed().await;
    }

    pub async fn close(&self) {
        self.task.abort();
        self.closed().await;
        self.waiting.give_up();
    }

    pub async fn exchange(&self, id: u64, frame: Arc<Vec<u8>>) -> Outcome {
        let (reply, outcome) = oneshot::channel();
        let _forget = Forget(&self.waiting, id);
        let _ = self.requests.send(Request { id, frame, reply }).await;
        // A request that is dropped without an outcome never left the queue.
        outcome.await.unwrap_or(Outcome::NotSent)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn write(
    mut stream: impl AsyncWrite + Unpin,
    queue: &mut mpsc::Receiver<Request>,
    waiting: &Waiting,
) {
    while let Some(Request { id, frame, reply }) = queue.recv().await {
        if reply.is_closed() {
            continue;
        }
        waiting.lock().insert(id, reply);
        if stream.write_all(&frame).await.is_err() || stream.flush().await.is_err() {
            waiting.lock().remove(&id);
            return;
        }
    }
}

async fn read(
    stream: impl AsyncRead + Unpin,
    waiting: &Waiting,
    events: &broadcast::Sender<Notification>,
) {
    let mut frames = FrameReader::new(stream);
    while let Ok(Some(Frame::Body(body))) = frames.next().await {
        let Ok(message) = serde_json::from_slice::<Incoming<'_>>(&body) else { continue };
        if let Some(reply) = message.id.and_then(|id| waiting.lock().remove(&id)) {
            let _ = reply.send(Outcome::Replied(message.outcome()));
        } else if let Some(method) = message.method
            && events.receiver_count() > 0
        {
            let params = message.params.map_or("{}", RawValue::get);
            let _ = events.send(Notification::parse(method, params));
        }
    }
}

impl Incoming<'_> {
    fn outcome(&self) -> Result<Box<RawValue>, RpcError> {
        let unreadable = || RpcError::new(ErrorKind::Other, "The server sent an unreadable reply.");
        match (self.error, self.result) {
            (Some(error), _) => {
                Err(json::from_str_lossy(error.get()).unwrap_or_else(|_| unreadable()))
            }
            (None, Some(result)) => Ok(result.to_owned()),
            (None, None) => Err(unreadable()),
        }
    }
}

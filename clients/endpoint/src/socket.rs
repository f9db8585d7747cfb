//! One client's WebSocket.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::extract::ws::{CloseFrame, Message, WebSocket, close_code};
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use tabwire_protocol::TargetId;
use tabwire_protocol::limits::MIB;
use tokio::sync::{mpsc, oneshot};

use crate::driver::Input;
use crate::emulator::{ClientId, Version};

/// CDP cannot say that events were dropped, so a client that falls this far behind is cut off.
const MAX_UNREAD_BYTES: usize = 256 * MIB;

/// The most that a close frame holds.
const REASON_BYTES: usize = 123;

/// How long a client that is sent away has to read what is left.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

/// The driver's end of a client.
#[derive(Debug)]
pub struct ClientHandle {
    admission: Option<oneshot::Sender<()>>,
    messages: mpsc::UnboundedSender<String>,
    unread_bytes: Arc<AtomicUsize>,
    dismissal: oneshot::Sender<String>,
}

/// The client's end. The driver learns from its drop that the client has left.
#[derive(Debug)]
pub struct Connection {
    id: ClientId,
    inputs: mpsc::Sender<Input>,
    messages: mpsc::UnboundedReceiver<String>,
    unread_bytes: Arc<AtomicUsize>,
    dismissal: oneshot::Receiver<String>,
}

/// Waits until the emulator can serve a new client, or says why it cannot.
pub async fn join(
    inputs: mpsc::Sender<Input>,
    version: Version,
    page: Option<TargetId>,
) -> Result<Connection, String> {
    let (id, unread_bytes) = (ClientId::new(), Arc::new(AtomicUsize::new(0)));
    let (admit, admission) = oneshot::channel();
    let (dismiss, dismissal) = oneshot::channel();
    let (sender, messages) = mpsc::unbounded_channel();
    let handle = ClientHandle {
        admission: Some(admit),
        messages: sender,
        unread_bytes: Arc::clone(&unread_bytes),
        dismissal: dismiss,
    };
    let mut connection = Connection { id, inputs, messages, unread_bytes, dismissal };
    let _ = connection.inputs.send(Input::Joined { id, handle, version, page }).await;
    match admission.await {
        Ok(()) => Ok(connection),
        Err(_) => Err((&mut connection.dismissal).await.unwrap_or_default()),
    }
}

impl ClientHandle {
    pub fn admit(&mut self) {
        self.admission.take().map(|admission| admission.send(()));
    }

    /// Returns whether the client keeps up.
    pub fn send(&self, message: String) -> bool {
        let unread = self.unread_bytes.fetch_add(message.len(), Ordering::Relaxed);
        let _ = self.messages.send(message);
        unread < MAX_UNREAD_BYTES
    }

    pub fn dismiss(self, reason: String) {
        let _ = self.dismissal.send(reason);
    }
}

impl Connection {
    pub async fn serve(mut self, socket: WebSocket) {
        let (mut sink, stream) = socket.split();
        let reason = {
            let writing = write(&mut sink, &mut self.messages, &self.unread_bytes);
            tokio::pin!(writing);
            tokio::select! {
                biased;
                reason = &mut self.dismissal => {
                    let _ = tokio::time::timeout(CLOSE_TIMEOUT, writing).await;
                    reason.unwrap_or_default()
                }
                () = &mut writing => String::new(),
                reason = read(stream, self.id, &self.inputs) => reason.unwrap_or_default(),
            }
        };
        let reason = tabwire_protocol::text::prefix(&reason, REASON_BYTES).into();
        let closing = async {
            let _ = sink
                .send(Message::Close(Some(CloseFrame { code: close_code::NORMAL, reason })))
                .await;
            sink.close().await
        };
        let _ = tokio::time::timeout(CLOSE_TIMEOUT, closing).await;
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let (inputs, id) = (self.inputs.clone(), self.id);
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move { inputs.send(Input::Left(id)).await.is_ok() });
        }
    }
}

/// Returns what was wrong with the client's input, if that is why it ends.
async fn read(
    mut stream: SplitStream<WebSocket>,
    id: ClientId,
    inputs: &mpsc::Sender<Input>,
) -> Option<String> {
    loop {
        match stream.next().await? {
            Ok(Message::Text(text)) => inputs.send(Input::Message(id, text)).await.ok()?,
            Ok(Message::Binary(_)) => return Some("CDP messages must be text".to_owned()),
            Ok(Message::Close(_)) => return None,
            Ok(Message::Ping(_) | Message::Pong(_)) => {}
            Err(error) => return Some(error.to_string()),
        }
    }
}

async fn write(
    sink: &mut SplitSink<WebSocket, Message>,
    messages: &mut mpsc::UnboundedReceiver<String>,
    unread_bytes: &AtomicUsize,
) {
    while let Some(message) = messages.recv().await {
        unread_bytes.fetch_sub(message.len(), Ordering::Relaxed);
        if sink.feed(Message::text(message)).await.is_err()
            || (messages.is_empty() && sink.flush().await.is_err())
        {
            return;
        }
    }
}

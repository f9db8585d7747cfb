//! MCP's lines on stdin and stdout.
//!
//! rmcp's own transport ignores batches and bad JSON, and gives up on calls five seconds after its
//! input ends. Scripts that pipe their calls in depend on all three.

use std::collections::{HashSet, VecDeque};
use std::io::{self, BufRead, Read, Write};
use std::sync::{Arc, OnceLock};

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde::Deserialize;
use serde_json::{Value, json};
use tabwire_protocol::json::{from_str_lossy, to_value};
use tabwire_protocol::limits::MAX_MESSAGE_BYTES;
use tokio::sync::mpsc;
use tokio::time::Instant;

const QUEUED_LINES: usize = 4;

/// A line, or `None` for one that is too long.
type Line = Option<Vec<u8>>;

pub struct Stdio {
    lines: mpsc::Receiver<Line>,
    batch: VecDeque<Value>,
    /// The ids of the requests that are not answered yet.
    pending: HashSet<String>,
    /// When the input ended.
    pub ended: Arc<OnceLock<Instant>>,
}

impl Stdio {
    pub fn new() -> Self {
        let (sender, lines) = mpsc::channel(QUEUED_LINES);
        std::thread::spawn(move || {
            while let Ok(line) = read_line(&mut io::stdin().lock())
                && sender.blocking_send(line).is_ok()
            {}
        });
        Self { lines, batch: VecDeque::new(), pending: HashSet::new(), ended: Arc::default() }
    }

    fn take_line(&mut self, line: Line) {
        let Some(line) = line else {
            return refuse(&Value::Null, -32600, "Invalid request: the line is too long");
        };
        let line = String::from_utf8_lossy(&line);
        match from_str_lossy(line.trim_start_matches('\u{feff}')) {
            Ok(Value::Array(batch)) if !batch.is_empty() => self.batch.extend(batch),
            Ok(message) => self.batch.push_back(message),
            Err(_) if line.trim().is_empty() => {}
            Err(_) => refuse(&Value::Null, -32700, "Parse error"),
        }
    }

    fn admit(&mut self, mut json: Value) -> Option<ClientJsonRpcMessage> {
        let is_request = json.get("id").is_some();
        if json["method"] == "tools/call" && !json["params"]["name"].is_string() {
            let missing = if json["params"].is_object() { "name" } else { "params" };
            is_request
                .then(|| refuse(&json["id"], -32602, &format!("tools/call requires {missing}")));
            return None;
        }
        // Go and Python write an absent map as null.
        if let Some(params) = json.get_mut("params").and_then(Value::as_object_mut) {
            params.retain(|name, value| name != "arguments" || !value.is_null());
        }
        if json["method"] == "initialize" {
            complete_initialize(&mut json["params"]);
        }
        if json["method"] == "notifications/cancelled" {
            self.pending.remove(&json["params"]["requestId"].to_string());
        }
        let message = ClientJsonRpcMessage::deserialize(&json).ok();
        match &message {
            Some(ClientJsonRpcMessage::Request(_)) => self.pending.extend([json["id"].to_string()]),
            None if is_request || !json["method"].is_string() => {
                refuse(&json["id"], -32600, "Invalid request")
            }
            _ => {}
        }
        message
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let mut message = to_value(&message);
        // rmcp gives only the method's name.
        if message["error"]["code"] == -32601 {
            message["error"]["message"] = "Method not found".into();
        }
        // A request of ours has an id of its own, which may equal one of the client's.
        if message.get("method").is_none() {
            self.pending.remove(&message["id"].to_string());
        }
        std::future::ready(write_line(&message))
    }

    /// rmcp drops this future to send, and calls it again afterwards.
    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            while let Some(json) = self.batch.pop_front() {
                if let Some(message) = self.admit(json) {
                    return Some(message);
                }
            }
            match self.lines.recv().await {
                Some(line) => self.take_line(line),
                None if self.pending.is_empty() => return None,
                None => {
                    self.ended.get_or_init(Instant::now);
                    std::future::pending().await
                }
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Open Browser Use asked for none of these fields.
fn complete_initialize(params: &mut Value) {
    let defaults = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {} });
    fill_in(params, defaults);
    fill_in(&mut params["clientInfo"], json!({ "name": "", "version": "" }));
}

fn fill_in(object: &mut Value, mut defaults: Value) {
    if let (Value::Object(given), Some(defaults)) = (object.take(), defaults.as_object_mut()) {
        defaults.extend(given);
    }
    *object = defaults;
}

fn read_line(input: &mut impl BufRead) -> io::Result<Line> {
    let mut line = Vec::new();
    match input.take(MAX_MESSAGE_BYTES as u64).read_until(b'\n', &mut line)? {
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        MAX_MESSAGE_BYTES if !line.ends_with(b"\n") => input.skip_until(b'\n').map(|_| None),
        _ => Ok(Some(line)),
    }
}

fn refuse(id: &Value, code: i32, message: &str) {
    let _ = write_line(
        &json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } }),
    );
}

/// This blocks on purpose: while the client does not read, no further call starts.
fn write_line(message: &Value) -> io::Result<()> {
    let mut output = io::stdout().lock();
    output.write_all(format!("{message}\n").as_bytes())?;
    output.flush()
}

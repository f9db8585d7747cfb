//! The port to the host: connecting, reconnecting, and what comes in.

use std::cell::RefCell;
use std::collections::HashMap;

use futures_util::future::{AbortHandle, Abortable};
use gloo_timers::callback::Interval;
use js_sys::{Array, JsString};
use tabwire_protocol::chunk::{Assembler, Chunk};
use tabwire_protocol::link::{Call, Hello, LINK_VERSION, ToExtension, ToHost, mismatch};
use tabwire_protocol::notifications::Heartbeat;
use tabwire_protocol::{
    CallId, ErrorKind, InstanceId, NATIVE_HOST_NAME, RpcError, SessionId, VERSION,
};
use tokio::sync::oneshot;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::spawn_local;

use super::{dispatch, outbox, policy, status, with};
use crate::chrome::runtime::{self, listener};
use crate::chrome::{Opaque, failure, from_js};
use crate::popup::model::LinkStatus;
use crate::time;

#[wasm_bindgen]
extern "C" {
    /// Unlike `js_sys::JSON::parse`, this does not copy the text through WASM memory.
    #[wasm_bindgen(catch, js_namespace = JSON, js_name = parse)]
    fn parse_json(text: &JsString) -> Result<JsValue, JsValue>;
}

const HEARTBEAT_MS: u32 = 30_000;

/// The pauses before each new attempt to start the host. The last one repeats.
const BACKOFF_MS: [u32; 6] = [0, 100, 250, 500, 1_000, 3_000];

#[derive(Default)]
struct Link {
    instance: Option<InstanceId>,
    /// Counts ports. Each host numbers its calls afresh, so an old reply must not reach a new one.
    generation: u64,
    failures: usize,
    /// The calls in flight, with a handle for those that may be cut short.
    calls: HashMap<CallId, Option<AbortHandle>>,
    /// The latest call in flight of each session.
    latest: HashMap<Option<SessionId>, CallId>,
    file_pieces: HashMap<CallId, oneshot::Sender<Result<String, RpcError>>>,
    assembler: Assembler<Opaque>,
    last_words: Option<String>,
}

thread_local! {
    static LINK: RefCell<Link> = RefCell::default();
}

pub fn start(instance: InstanceId) {
    LINK.with_borrow_mut(|link| link.instance = Some(instance));
    connect();
    let beat =
        || outbox::notify(None, &Heartbeat { at: time::iso(time::now()).unwrap_or_default() });
    Interval::new(HEARTBEAT_MS, beat).forget();
}

pub fn hello() -> Hello {
    let instance_id = LINK.with_borrow(|link| link.instance.clone());
    let instance_id = instance_id.unwrap_or(InstanceId(String::new()));
    Hello { link: LINK_VERSION, version: VERSION.to_owned(), instance_id }
}

pub fn is_idle() -> bool {
    LINK.with_borrow(|link| link.calls.is_empty())
}

/// Fetches part of one of a call's files from the host, as Base64.
pub async fn read_file(call: CallId, file: usize, offset: u64) -> Result<String, RpcError> {
    let (sender, piece) = oneshot::channel();
    LINK.with_borrow_mut(|link| link.file_pieces.insert(call, sender));
    outbox::send_now(ToHost::ReadFile { call, file, offset });
    piece.await.unwrap_or_else(|_| Err(RpcError::new(ErrorKind::File, "The host went away")))
}

fn connect() {
    let port = match runtime::connect_native(NATIVE_HOST_NAME) {
        Ok(port) => port,
        Err(thrown) => return on_disconnect(Some(failure(thrown).message().to_owned())),
    };
    port.on_message().add_listener(&listener(|items| Array::from(&items).iter().for_each(receive)));
    port.on_disconnect().add_listener(&listener(|_| on_disconnect(runtime::last_error())));
    outbox::set_port(Some(port));
    outbox::send_now(ToHost::Hello(hello()));
}

fn on_disconnect(cause: Option<String>) {
    outbox::set_port(None);
    with(|worker| worker.activity.disconnect_all(time::now()));
    let old = LINK.take();
    LINK.set(Link {
        instance: old.instance,
        generation: old.generation + 1,
        failures: old.failures + 1,
        ..Link::default()
    });
    old.calls.into_values().flatten().for_each(|call| call.abort());
    let advice = old.last_words.unwrap_or_else(|| advise(&cause.unwrap_or_default()));
    status::set_link(LinkStatus::Broken(advice));
    let pause = BACKOFF_MS[old.failures.min(BACKOFF_MS.len() - 1)];
    time::after(pause, async { connect() });
}

fn advise(cause: &str) -> String {
    if cause.contains("not found") {
        "The host is not registered with this browser. Run “tabwire setup” in a terminal.".into()
    } else {
        format!("{cause} Run “tabwire doctor” in a terminal.").trim().to_owned()
    }
}

fn receive(item: JsValue) {
    let Ok(item) = from_js::<ToExtension<Opaque>>(item.clone()) else {
        // A later host's policy must not be skipped like other news: that would open every site.
        if js_sys::Reflect::has(&item, &"policy".into()).unwrap_or_default() {
            policy::set(Err("the extension is too old for it; run `tabwire setup`".to_owned()));
        }
        return;
    };
    match item {
        ToExtension::Call(call) => begin(call),
        ToExtension::Chunk(chunk) => assemble(chunk),
        ToExtension::Cancel(call) => {
            LINK.with_borrow(|link| link.calls.get(&call).cloned())
                .flatten()
                .inspect(|call| call.abort());
        }
        ToExtension::Presence { session, connected } => {
            with(|worker| {
                connected.then(|| worker.durable.note_connected(&session));
                worker.activity.set_connected(session, connected, time::now());
            });
        }
        ToExtension::FilePiece(piece) => {
            if let Some(reader) = LINK.with_borrow_mut(|link| link.file_pieces.remove(&piece.call))
            {
                let _ = reader.send(piece.base64);
            }
        }
        ToExtension::Welcome(host) => {
            LINK.with_borrow_mut(|link| link.failures = 0);
            status::set_link(
                mismatch(&host, &hello()).map_or(LinkStatus::Connected, LinkStatus::Broken),
            );
        }
        ToExtension::Policy(standing) => policy::set(standing),
        ToExtension::EditFailed(cause) => {
            status::complain(format!("The change was not saved: {cause}"))
        }
        ToExtension::Tool(session, name) => {
            with(|worker| worker.recent.note(&session, &name, time::now()))
        }
        ToExtension::Fatal(cause) => {
            LINK.with_borrow_mut(|link| {
                link.last_words = Some(format!("The host stopped: {cause}."))
            });
        }
    }
}

fn assemble(chunk: Chunk<Opaque>) {
    let call = chunk.of;
    let length = chunk.text.0.dyn_ref().map_or(0, JsString::length) as usize;
    let refuse = |cause: String| {
        outbox::send_now(ToHost::Error(call, RpcError::new(ErrorKind::ParseError, cause)));
    };
    match LINK.with_borrow_mut(|link| link.assembler.push(chunk, length)) {
        Ok(None) => {}
        Ok(Some(pieces)) => {
            let text = pieces.iter().map(|piece| &piece.0).collect::<Array>().join("");
            parse_json(&text).map_or_else(|thrown| refuse(failure(thrown).to_string()), receive);
        }
        Err(cause) => refuse(cause.to_string()),
    }
}

fn begin(call: Call<Opaque>) {
    let (id, session) = (call.id, call.session.clone());
    let (handle, registration) = AbortHandle::new_pair();
    let generation = LINK.with_borrow_mut(|link| {
        link.calls.insert(id, dispatch::ends_with_its_client(&call.method).then_some(handle));
        link.latest.insert(session.clone(), id);
        link.generation
    });
    spawn_local(async move {
        let outcome = Abortable::new(dispatch::answer(call), registration).await;
        let others = LINK.with_borrow_mut(|link| {
            (link.generation == generation).then(|| {
                link.calls.remove(&id);
                link.file_pieces.remove(&id);
                if link.latest.get(&session) == Some(&id) {
                    link.latest.remove(&session);
                }
                (link.calls.len(), link.latest.contains_key(&session))
            })
        });
        let (Some((others, is_followed)), Ok(outcome)) = (others, outcome) else { return };
        let reply = outcome
            .map_or_else(|error| ToHost::Error(id, error), |result| ToHost::Result(id, result));
        match others {
            0 => outbox::send_now(reply),
            _ if is_followed => outbox::send_with_next(reply),
            _ => outbox::send_soon(reply),
        }
    });
}

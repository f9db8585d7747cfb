//! The port to the host: connecting, reconnecting, and what comes in.

use gloo_timers::callback::Interval;
use js_sys::{Array, JsString};
use tabwire_backend::Runtime;
use tabwire_protocol::chunk::Chunk;
use tabwire_protocol::link::{Hello, LINK_VERSION, ToExtension, ToHost, mismatch};
use tabwire_protocol::notifications::Heartbeat;
use tabwire_protocol::{ErrorKind, NATIVE_HOST_NAME, RpcError, VERSION};
use wasm_bindgen::prelude::*;

use super::state::{backend, read, write};
use super::{host_calls, outbox, status};
use crate::chrome::runtime::{self, listener};
use crate::chrome::{Opaque, failure, from_js};
use crate::time::{self, Chrome};
use crate::ui::model::LinkStatus;

#[wasm_bindgen]
extern "C" {
    /// Unlike `js_sys::JSON::parse`, this does not copy the text through WASM memory.
    #[wasm_bindgen(catch, js_namespace = JSON, js_name = parse)]
    fn parse_json(text: &JsString) -> Result<JsValue, JsValue>;
}

const HEARTBEAT_MS: u32 = 30_000;

/// The pauses before each new attempt to start the host. The last one repeats.
const BACKOFF_MS: [u32; 6] = [0, 100, 250, 500, 1_000, 3_000];

pub fn start() {
    connect();
    let beat =
        || backend().notify(None, &Heartbeat { at: time::iso(Chrome::now()).unwrap_or_default() });
    Interval::new(HEARTBEAT_MS, beat).forget();
}

fn hello() -> Hello {
    let instance_id = read(|state| state.browser.instance.clone());
    Hello { link: LINK_VERSION, version: VERSION.to_owned(), instance_id }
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
    backend().on_host_lost();
    host_calls::on_host_lost();
    let old = write(|state| {
        let old = std::mem::take(&mut state.browser.link);
        state.browser.link.failures = old.failures + 1;
        old
    });
    let advice = old.fatal.unwrap_or_else(|| advise(&cause.unwrap_or_default()));
    status::set_link(LinkStatus::Broken(advice));
    let pause = BACKOFF_MS[old.failures.min(BACKOFF_MS.len() - 1)];
    time::after(pause, async { connect() });
}

fn advise(cause: &str) -> String {
    if cause.contains("not found") {
        // Chrome says the same when a policy makes it skip the user's own registrations.
        "The host is not registered with this browser, or a policy forbids it. \
         Run “tabwire setup” in a terminal, and if that does not help, “tabwire doctor”."
            .into()
    } else {
        format!("{cause} Run “tabwire doctor” in a terminal.").trim().to_owned()
    }
}

fn receive(item: JsValue) {
    let Ok(item) = from_js::<ToExtension<Opaque>>(item.clone()) else {
        // A later host's policy must not be skipped like other unknown items: that would open every site.
        if js_sys::Reflect::has(&item, &"policy".into()).unwrap_or_default() {
            backend()
                .set_policy(Err("the extension is too old for it; run `tabwire setup`".to_owned()));
        }
        return;
    };
    match item {
        ToExtension::Chunk(chunk) => assemble(chunk),
        ToExtension::Welcome(host) => {
            write(|state| state.browser.link.failures = 0);
            status::set_link(
                mismatch(&host, &hello()).map_or(LinkStatus::Connected, LinkStatus::Broken),
            );
        }
        ToExtension::EditFailed(cause) => {
            status::complain(format!("The change was not saved: {cause}"))
        }
        ToExtension::Reply(id, outcome) => host_calls::finish(id, outcome),
        ToExtension::Fatal(cause) => {
            write(|state| state.browser.link.fatal = Some(format!("The host stopped: {cause}.")))
        }
        item => backend().receive(item),
    }
}

fn assemble(chunk: Chunk<Opaque>) {
    let call = chunk.of;
    let length = chunk.text.0.dyn_ref().map_or(0, JsString::length) as usize;
    let refuse = |cause: String| {
        outbox::send_now(ToHost::Error(call, RpcError::new(ErrorKind::ParseError, cause)));
    };
    match write(|state| state.browser.link.assembler.push(chunk, length)) {
        Ok(None) => {}
        Ok(Some(pieces)) => {
            let text = pieces.iter().map(|piece| &piece.0).collect::<Array>().join("");
            parse_json(&text).map_or_else(|thrown| refuse(failure(thrown).to_string()), receive);
        }
        Err(cause) => refuse(cause.to_string()),
    }
}

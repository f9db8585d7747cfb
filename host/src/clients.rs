//! Moves bytes between socket clients and the router.

use std::io;
use std::rc::Rc;
use std::time::Duration;

use tabwire_protocol::envelope::{Rejection, Request, RequestId};
use tabwire_protocol::frame::Frame;
use tabwire_protocol::methods::{self, AnyCall, Checked, FinalizeTabs, Method};
use tabwire_protocol::{CallId, ErrorKind, RpcError};
use tabwire_socket::FrameReader;
use tabwire_socket::transport::{self, Listener, Stream};
use tokio::io::AsyncWriteExt;
use tokio::sync::Notify;
use tokio::task::spawn_local;
use tokio::time::{MissedTickBehavior, interval};

use crate::hub::Hub;
use crate::pages::Pages;
use crate::router::{ClientCall, ConnectionId, Output, Router, Subject};
use crate::settings::{Answer, SettingsTable};
use crate::{intake, policy, uploads};

/// Paces retries while the system refuses, and the checks on a client that has stopped writing.
const RECHECK_INTERVAL: Duration = Duration::from_millis(100);

pub async fn accept(listener: Listener, hub: Rc<Hub>, pages: Rc<Pages>) {
    let mut pace = interval(RECHECK_INTERVAL);
    pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        match transport::accept(&listener).await {
            Ok(stream) => drop(spawn_local(serve(stream, Rc::clone(&hub), Rc::clone(&pages)))),
            Err(error) => {
                tracing::warn!(%error, "refused a connection");
                pace.tick().await;
            }
        }
    }
}

async fn serve(stream: Stream, hub: Rc<Hub>, pages: Rc<Pages>) {
    let (id, wake) = hub.connect(Router::connect);
    let reading = async {
        read(&stream, id, &hub, &pages).await;
        hub.update(|router| router.end_of_input(id));
        until_gone(&stream).await;
    };
    let writing = async {
        if write(&stream, id, &hub, &wake).await.is_err() {
            // Requests that the client sent before it left are still carried out.
            hub.update(|router| router.abandon(id));
            std::future::pending().await
        }
    };
    // A client answers the last replies with its next call. That write must fail, so that the client
    // knows the call as unsent, and gives it to the next host.
    let refusing = async {
        hub.exiting.wait().await;
        let _ = transport::stop_reading(&stream);
        std::future::pending().await
    };
    tokio::select! {
        biased;
        () = refusing => {}
        () = reading => {}
        () = writing => {}
    }
    hub.disconnect(id);
}

async fn read(stream: &Stream, id: ConnectionId, hub: &Rc<Hub>, pages: &Rc<Pages>) {
    let mut frames = FrameReader::new(stream);
    let refuse = |request: Option<RequestId>, error| {
        let rejection = Rejection { id: request.unwrap_or_else(RequestId::null), error };
        hub.update(|router| router.reject(id, &rejection));
    };
    loop {
        match frames.next().await {
            Ok(Some(Frame::Body(body))) => {
                until_room(stream, id, hub, body.len()).await;
                submit(&body, id, hub, pages).await;
            }
            Ok(Some(Frame::Oversized { preview })) => {
                until_room(stream, id, hub, 0).await;
                refuse(RequestId::from_preview(&preview), RpcError::message_too_large());
            }
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                let message = "Parse error: the stream ended inside a frame";
                return refuse(None, RpcError::new(ErrorKind::ParseError, message));
            }
            Ok(None) | Err(_) => return,
        }
    }
}

/// A client may leave while its requests wait unread. Its calls then no longer take up room.
async fn until_room(stream: &Stream, id: ConnectionId, hub: &Hub, bytes: usize) {
    let leaving = async {
        until_gone(stream).await;
        hub.update(|router| router.abandon(id));
        std::future::pending().await
    };
    tokio::select! {
        biased;
        () = hub.until(|router| router.has_room(id, bytes)) => {}
        () = leaving, if cfg!(unix) => {}
    }
}

async fn submit(body: &[u8], id: ConnectionId, hub: &Rc<Hub>, pages: &Rc<Pages>) {
    let request = match Request::parse(body) {
        Ok(request) => request,
        Err(rejection) => return hub.update(|router| router.reject(id, &rejection)),
    };
    policy::refresh(hub).await;
    let bound = hub.read(|router| router.check_binding(id, &request.method, request.params.get()));
    let submitted = match crate::pages::tool_of(&request.method) {
        _ if bound.is_err() => bound,
        Some(tool) => pages.start(hub, id, &request, tool),
        None => dispatch(&request, id, hub, pages).await,
    };
    let Err(error) = submitted else { return };
    let session = methods::named_session(&request.method, request.params.get()).ok();
    hub.update(|router| {
        let error = router.mask_error(session.as_ref(), &error);
        router.record(session, Subject::of(&request.method), error.kind().to_string());
        if let Some(request) = request.id {
            router.reject(id, &Rejection { id: request, error });
        }
    });
}

/// Passes a bridge method on to the browser, unless the host serves it.
async fn dispatch(
    request: &Request<'_>,
    id: ConnectionId,
    hub: &Rc<Hub>,
    pages: &Rc<Pages>,
) -> Result<(), RpcError> {
    let (method, params) = (request.method.as_str(), request.params);
    let Checked { session, call } = methods::check(method, params.get())?;
    let subject =
        (!intake::is_polling(method, &call)).then(|| intake::subject(method, &call, params));
    let warnings = match (&call, &session) {
        (AnyCall::FinalizeTabs(call), Some(session)) => {
            Box::pin(pages.finalize_warnings(hub, session, &call.keep))
                .await
                .zip(Some(call.clone()))
        }
        _ => None,
    };
    let admit = |subject| {
        hub.update(|router| router.admit(id, request.id.clone(), session.as_ref(), subject))
    };
    if let Some(session) = &session
        && let Some(answer) = SettingsTable::before(hub, session, &call).await?
    {
        admit(subject).map(|call| spawn_local(finish(Rc::clone(hub), call, answer)));
        return Ok(());
    }
    let (mut tab, mut files) = (None, Vec::new());
    match (call, &session) {
        (AnyCall::ExecuteCdp(call), _) => {
            intake::refuse_raw_secret(&call.method, params)?;
            tab = call.target.and_then(|target| target.tab_id);
        }
        (AnyCall::SetFileChooserFiles(call), _) => files = uploads::inspect(call.files).await?,
        (AnyCall::CreateTab(_) | AnyCall::ClaimUserTab(_), Some(session)) => {
            hub.update(|router| router.set_over(session, false));
        }
        (AnyCall::RestrictSession(call), Some(session)) if call.bind == Some(true) => {
            hub.update(|router| router.bind(id, session));
        }
        (AnyCall::SetSecrets(call), Some(session)) => {
            let Some(admitted) = admit(subject) else { return Ok(()) };
            hub.update(|router| {
                let outcome =
                    router.change_secrets(session, |vault| vault.replaced_by(call.secrets));
                router.finish(admitted, outcome.as_ref().map(|()| "{}"));
            });
            return Ok(());
        }
        _ => {}
    }
    let finalized = session.as_ref().filter(|_| method == FinalizeTabs::NAME).cloned();
    if let Some((warnings, call)) = warnings {
        let answer = warnings.finalize(call);
        admit(subject).map(|call| spawn_local(finish(Rc::clone(hub), call, answer)));
    } else {
        let call = ClientCall { method, params, session, tab, files, subject };
        hub.update(|router| router.call(id, request.id.clone(), call));
    }
    if let Some(session) = finalized {
        spawn_local(SettingsTable::retire(Rc::clone(hub), session.clone()));
        pages.tidy(session);
    }
    Ok(())
}

async fn finish(hub: Rc<Hub>, call: CallId, answer: Answer) {
    tokio::select! {
        biased;
        outcome = answer => hub.update(|router| router.finish(call, outcome.as_deref())),
        () = hub.until(|router| !router.is_awaited(call)) => {}
    }
}

async fn write(mut stream: &Stream, id: ConnectionId, hub: &Hub, wake: &Notify) -> io::Result<()> {
    loop {
        match hub.update(|router| router.take_output(id)) {
            Output::Bytes(bytes) => stream.write_all(&bytes).await?,
            Output::Nothing => wake.notified().await,
            Output::Finished => return Ok(()),
        }
    }
}

/// The end of input does not tell a client that has left from one that has only half-closed and
/// awaits its replies. Writing zero bytes does: it fails for the first, and the second sees nothing.
async fn until_gone(mut stream: &Stream) {
    let mut pace = interval(RECHECK_INTERVAL);
    // Named pipes cannot be half-closed.
    while cfg!(unix) && stream.write(&[]).await.is_ok() {
        pace.tick().await;
    }
}

//! Holds a request in a way that fails closed.
//!
//! Chrome sends a request that is paused in `Fetch` when the debugger detaches. So one that has to
//! wait is first *parked*: it is turned to a port that Chrome refuses to connect to, and its error
//! is what stays paused. A redirect to its own URL brings it back, with its body.

use tabwire_protocol::cdp::fetch::{
    AuthRequired, ContinueChanged, ContinueRequest, ContinueResponse, FailRequest, FulfillRequest,
    HeaderEntry, RequestPaused,
};
use tabwire_protocol::cdp::network::{LoadingFailed, WebSocketCreated};
use tabwire_protocol::policy::RELEASE_HEADER;
use tabwire_protocol::policy::request::{header_in, method_of};
use tabwire_protocol::{ErrorKind, RpcError, TabId};
use url::Url;

use crate::state::State;
use crate::state::interception::{Parked, Paused, Progress, Stage};
use crate::state::writes::Timing;
use crate::{Backend, Browser, CdpTarget, Payload, Result};

/// Chrome connects to no host at this port.
pub const DEAD_URL: &str = "http://127.0.0.1:1/";

/// How long a request gets to follow our redirect.
const RETURN_MS: u32 = 10_000;

const MAX_PARKED: usize = 64;
const MAX_RELEASED: usize = 256;

impl<B: Browser> Backend<B> {
    /// Takes an event of a shared session. Returns whether clients must not hear of it.
    pub(crate) fn gate_event(
        &'static self,
        from: &CdpTarget,
        method: &str,
        params: &B::Payload,
    ) -> Result<bool> {
        let tab = from.tab;
        if !B::SHARES_INTERCEPTION || self.read(|state| state.gate_stage(tab)) == Stage::Off {
            return Ok(false);
        }
        match method {
            "Fetch.requestPaused" => return Ok(self.on_paused(from, params.read()?)),
            "Fetch.authRequired" => {
                let id = params.read::<AuthRequired>()?.request_id;
                self.write(|state| state.writes.of(tab).requests.give_to_client(id, None));
            }
            "Network.webSocketCreated" => {
                self.on_socket(tab, &params.read::<WebSocketCreated>()?.url)
            }
            "Network.loadingFailed" => {
                let id = Some(params.read::<LoadingFailed>()?.request_id);
                self.write(|state| {
                    let parked = state.writes.of(tab).requests.parked.values_mut();
                    parked
                        .filter(|it| it.network_id == id)
                        .for_each(|it| it.progress = Progress::Dropped);
                });
            }
            _ => {}
        }
        Ok(false)
    }

    fn on_paused(&'static self, from: &CdpTarget, event: RequestPaused) -> bool {
        if event.response_error_reason.is_some() || event.response_status_code.is_some() {
            return self.on_response(from, event);
        }
        let back = Progress::Back(event.request_id.clone());
        let earlier = event.redirected_request_id.as_deref();
        if earlier.is_some_and(|id| self.advance(from.tab, id, &Progress::Released, back)) {
            return true;
        }
        let is_clients = self.client_wants(from, &event, false);
        let changes =
            ContinueChanged { request_id: event.request_id.clone(), ..Default::default() };
        let request =
            Paused { target: from.clone(), timing: self.timing(from.tab), event, changes };
        if is_clients {
            self.give_to_client(request);
        } else {
            self.decide(request);
        }
        !is_clients
    }

    fn on_response(&'static self, from: &CdpTarget, event: RequestPaused) -> bool {
        let (tab, request_id) = (from.tab, event.request_id.clone());
        if self.advance(tab, &request_id, &Progress::Parking, Progress::Parked) {
            return true;
        }
        let is_released =
            self.write(|state| state.writes.of(tab).requests.released.shift_remove(&request_id));
        if !is_released && self.clients_interception(from).is_some() {
            self.write(|state| state.writes.of(tab).requests.give_to_client(request_id, None));
            return false;
        }
        let is_final = |status: &u16| is_released && !(300..400).contains(status);
        let Some(status) = event.response_status_code.filter(is_final) else {
            drop(self.send(from, ContinueRequest { request_id }));
            return true;
        };
        // By this the page's `response.redirected` leaves our own redirect out.
        let mark =
            [header(RELEASE_HEADER, "1"), header("Access-Control-Expose-Headers", RELEASE_HEADER)];
        let marked = self.send(
            from,
            ContinueResponse {
                request_id: request_id.clone(),
                response_code: Some(status),
                response_phrase: event.response_status_text.filter(|text| !text.is_empty()),
                response_headers: Some(
                    event.response_headers.into_iter().flatten().chain(mark).collect(),
                ),
            },
        );
        let target = from.clone();
        B::spawn(async move {
            // Chrome refuses a status that it has no phrase for.
            if marked.await.is_err() {
                drop(self.send(&target, ContinueRequest { request_id }));
            }
        });
        true
    }

    /// Lets a read go at once, and gives a write its verdict.
    pub(super) fn decide(&'static self, request: Paused) {
        let sent = &request.event.request;
        if method_of(&sent.method, &sent.headers).is_some() || self.is_parked(&request) {
            return B::spawn(self.judge(request));
        }
        drop(self.send(&request.target, request.changes));
    }

    pub(super) fn timing(&self, tab: TabId) -> Timing {
        self.read(|state| {
            state.writes.get(tab).map_or(Timing::Unprompted, |tab| tab.cause.timing(B::now()))
        })
    }

    /// Parks a request, unless it is parked. The command leaves at once.
    pub(super) fn park(&'static self, request: &Paused) -> Result<()> {
        if self.is_parked(request) {
            return Ok(());
        }
        let (CdpTarget { tab, child }, id) =
            (request.target.clone(), request.event.request_id.clone());
        let is_navigation = self.is_navigation(tab, &request.event);
        self.write(|state| {
            let parked = &mut state.writes.of(tab).requests.parked;
            if parked.len() >= MAX_PARKED {
                return Err(RpcError::new(
                    ErrorKind::Blocked,
                    "too many writes are waiting already",
                ));
            }
            let (progress, network_id) = (Progress::Parking, request.event.network_id.clone());
            parked.insert(id.clone(), Parked { progress, network_id, is_navigation, digest: None });
            Ok(())
        })?;
        let parking = self.send(
            &request.target,
            ContinueChanged {
                request_id: id.clone(),
                url: Some(parking_url(&request.event.request.url)),
                intercept_response: Some(true),
                ..Default::default()
            },
        );
        self.update_attachment(tab, |tab| tab.interception.parked.push((child, id.clone())));
        B::spawn(async move {
            if parking.await.is_err() {
                self.advance(tab, &id, &Progress::Parking, Progress::Dropped);
            }
        });
        Ok(())
    }

    /// Waits until Chrome takes commands for a request again, if it is being parked.
    pub(super) async fn until_parked(&self, tab: TabId, id: &str) {
        self.until(|state| (progress(state, tab, id) != Some(&Progress::Parking)).then_some(()))
            .await;
    }

    /// Waits until nothing can bring a parked request back, and says why.
    pub(super) async fn until_lost(&self, request: &Paused) -> RpcError {
        let (tab, id) = (request.target.tab, &request.event.request_id);
        let why = self.until(|state| match progress(state, tab, id) {
            None => {
                Some("its page was left, or the debugger was detached, before it could be sent")
            }
            Some(Progress::Dropped) => Some("the page gave it up while it was held"),
            Some(_) => None,
        });
        RpcError::new(ErrorKind::Unanswered, why.await)
            .with_hint("do the action again, unless the user has paused the session")
    }

    /// Returns once the request has left.
    pub(super) async fn let_leave(
        &'static self,
        request: &Paused,
        was_parked: bool,
    ) -> Result<String> {
        let Paused { target, event, changes, .. } = request;
        let mut command = changes.clone();
        if was_parked || self.may_be_poisoned(target.tab) {
            let returning = async |url: String| self.bring_back(request, &url).await;
            let returned = match if was_parked { Ok(()) } else { self.park(request) } {
                Ok(()) => self.with_sound_address(request, returning).await,
                Err(error) => Err(error),
            };
            // The request still waits if a limit or a rule was in the way.
            if returned.as_ref().is_err_and(|error| error.kind() == ErrorKind::Blocked) {
                self.fail(request).await;
            }
            self.forget_parked(target.tab, &event.request_id);
            command.request_id = returned?;
            // The redirect has taken `Origin` and `Referer` away. Chrome adds the cookies itself.
            let own = event
                .request
                .headers
                .iter()
                .filter(|(name, _)| !name.eq_ignore_ascii_case("cookie"));
            command
                .headers
                .get_or_insert_with(|| own.map(|(name, value)| header(name, value)).collect());
            let is_scripts = matches!(event.resource_type.as_str(), "XHR" | "Fetch");
            if is_scripts
                && command.intercept_response.is_none()
                && !self.client_wants(target, event, true)
            {
                command.intercept_response = Some(true);
                self.write(|state| {
                    let released = &mut state.writes.of(target.tab).requests.released;
                    released.insert(command.request_id.clone());
                    released.drain(..released.len().saturating_sub(MAX_RELEASED));
                });
            }
        }
        let id = command.request_id.clone();
        self.send(target, command).await.map(|_| id).map_err(|error| match error.kind() {
            ErrorKind::Cdp => RpcError::new(ErrorKind::Browser, "Chrome had given it up"),
            _ => unknown(),
        })
    }

    async fn bring_back(&'static self, request: &Paused, location: &str) -> Result<String> {
        let Paused { target, event, .. } = request;
        let (tab, id) = (target.tab, &event.request_id);
        self.until_parked(tab, id).await;
        if !self.advance(tab, id, &Progress::Parked, Progress::Released) {
            return Err(self.until_lost(request).await);
        }
        let origin = header_in(&event.request.headers, "origin");
        let response_headers = vec![
            header("Location", location),
            header("Cache-Control", "no-store"),
            header(RELEASE_HEADER, "1"),
            // A request to another origin follows only a redirect that passes these checks.
            header("Access-Control-Allow-Origin", origin.unwrap_or("null")),
            header("Access-Control-Allow-Credentials", "true"),
            header("Cross-Origin-Resource-Policy", "cross-origin"),
        ];
        let redirect = FulfillRequest {
            request_id: id.clone(),
            response_code: 307,
            response_headers,
            body: String::new(),
        };
        let is_redirected = self.send(target, redirect).await.is_ok();
        let ended = self.until(|state| match progress(state, tab, id) {
            Some(Progress::Released) if is_redirected => None,
            progress => Some(progress.cloned()),
        });
        match B::timeout(RETURN_MS, ended).await {
            Some(Some(Progress::Back(id))) => Ok(id),
            Some(None) => Err(unknown()),
            _ => Err(RpcError::new(
                ErrorKind::Browser,
                "the page did not go on with it after it was held",
            )
            .with_hint("the user can allow its endpoint, so that it is not held")),
        }
    }

    pub(super) async fn fail(&'static self, request: &Paused) {
        let (tab, request_id) = (request.target.tab, request.event.request_id.clone());
        self.until_parked(tab, &request_id).await;
        self.forget_parked(tab, &request_id);
        // For this reason alone Chrome shows no error page, and the form stays as it was filled in.
        let reason =
            if request.event.resource_type == "Document" { "Aborted" } else { "BlockedByClient" };
        drop(
            self.send(&request.target, FailRequest { request_id, error_reason: reason.to_owned() }),
        );
    }

    pub(super) fn is_parked(&self, request: &Paused) -> bool {
        self.read(|state| progress(state, request.target.tab, &request.event.request_id).is_some())
    }

    pub(super) fn forget_parked(&self, tab: TabId, id: &str) {
        if self.write(|state| state.writes.get_mut(tab)?.requests.parked.remove(id)).is_some() {
            self.update_attachment(tab, |tab| {
                tab.interception.parked.retain(|(_, other)| other != id)
            });
        }
    }

    pub(super) fn is_navigation(&self, tab: TabId, request: &RequestPaused) -> bool {
        let top = self.read(|state| state.writes.get(tab)?.top_frame.clone());
        request.resource_type == "Document" && top.is_none_or(|top| top == request.frame_id)
    }

    fn client_wants(&self, from: &CdpTarget, request: &RequestPaused, is_response: bool) -> bool {
        self.read(|state| {
            let attachment = state.attachment(from.tab);
            attachment.is_some_and(|tab| {
                tab.interception.client_wants(from.child.as_ref(), request, is_response)
            })
        })
    }

    /// Returns whether the request was at `from`.
    fn advance(&self, tab: TabId, id: &str, from: &Progress, to: Progress) -> bool {
        self.write(|state| {
            let parked = state.writes.get_mut(tab).and_then(|tab| tab.requests.parked.get_mut(id));
            parked
                .filter(|parked| parked.progress == *from)
                .map(|parked| parked.progress = to)
                .is_some()
        })
    }
}

fn progress<'a, S>(state: &'a State<S>, tab: TabId, id: &str) -> Option<&'a Progress> {
    Some(&state.writes.get(tab)?.requests.parked.get(id)?.progress)
}

/// It stays on its own site, or it would come back without its `SameSite` cookies.
fn parking_url(own: &str) -> String {
    let parked = Url::parse(own)
        .ok()
        .and_then(|own| Some(format!("{}://{}:1/", own.scheme(), own.host_str()?)));
    parked.unwrap_or_else(|| DEAD_URL.to_owned())
}

fn header(name: &str, value: &str) -> HeaderEntry {
    HeaderEntry { name: name.to_owned(), value: value.to_owned() }
}

fn unknown() -> RpcError {
    RpcError::new(
        ErrorKind::Detached,
        "the tab was lost as it was let go, so it may have been sent after all",
    )
    .with_hint("look at the site before you try again")
}

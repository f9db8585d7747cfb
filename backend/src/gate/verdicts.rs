//! Gives each write its verdict, asks the user if need be, and says what became of it.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::Duration;

use tabwire_protocol::cdp::fetch::RequestPaused;
use tabwire_protocol::link::ToHost;
use tabwire_protocol::policy::request::{Change, Outgoing, classify};
use tabwire_protocol::policy::{Outcome, Site, Write, WriteField, WriteReport, WriteVerdict};
use tabwire_protocol::text::clip;
use tabwire_protocol::watch::TabEvent;
use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};

use crate::policy::Ruling;
use crate::policy::model::{bare_url, with_parents};
use crate::state::interception::Paused;
use crate::state::push_bounded;
use crate::state::questions::{Subject, WriteQuestion};
use crate::state::writes::Timing;
use crate::{Backend, Browser, Result, Urgency, race};

/// How long a write waits for the user.
const ANSWER_TIME: Duration = Duration::from_secs(300);

/// How much later than its request the report of a user's key or click may come.
const INPUT_REPORT_MS: u32 = 250;

/// How long a popup gets to become a session's.
const ADOPTION_MS: u32 = 2_000;

const MASK_MS: u32 = 5_000;
const MAX_SHOWN: usize = 1000;
const MAX_SENT: usize = 64;

/// A write that needs a verdict.
pub struct Pending {
    pub id: String,
    pub session: SessionId,
    pub tab: TabId,
    /// The tab whose action it belongs to.
    pub source: TabId,
    pub change: Change,
    pub origin: Option<Site>,
    pub network_id: Option<String>,
    pub is_background: bool,
    pub is_beacon: bool,
    /// Whether it is asked about all the same, as the page may not start without it.
    pub is_for_opening: bool,
}

impl<B: Browser> Backend<B> {
    /// For a browser that has nobody to ask, and an interception that is ours alone. Returns
    /// whether the request may leave.
    pub fn admits_request(&'static self, tab: TabId, event: &RequestPaused) -> bool {
        let Some(write) = self.examine(tab, event, None, self.timing(tab)) else { return true };
        let outcome = match self.ruling(&write) {
            Ruling::Send => Ok(()),
            Ruling::Stop(refusal) => Err(refusal),
            Ruling::Ask => Err(nobody_to_ask(&write.change)),
        };
        self.audit_write(&write, if outcome.is_ok() { Outcome::Allowed } else { Outcome::Blocked });
        if outcome.is_ok() {
            self.spend(&write);
            self.note_sent(&write, event.request_id.clone());
        }
        self.conclude(&write, outcome)
    }

    pub(super) async fn judge(&'static self, request: Paused) {
        let (tab, url) = (request.target.tab, request.changes.url.as_deref());
        let Some(write) = self.examine(tab, &request.event, url, request.timing) else {
            return drop(self.let_leave(&request, self.is_parked(&request)).await);
        };
        let mut was_parked = self.is_parked(&request);
        if self.ruling(&write) != Ruling::Send
            && self.may_be_users(&request)
            && self.park(&request).is_ok()
        {
            was_parked = true;
            let users_turn = self.until(|state| state.is_users_turn(tab).then_some(()));
            if B::timeout(INPUT_REPORT_MS, users_turn).await.is_some() {
                return drop(self.let_leave(&request, true).await);
            }
        }
        let verdict = match self.ruling(&write) {
            Ruling::Send => {
                self.audit_write(&write, Outcome::Allowed);
                Ok(())
            }
            Ruling::Stop(refusal) => {
                self.audit_write(&write, Outcome::Blocked);
                Err(refusal)
            }
            Ruling::Ask => {
                was_parked = true;
                self.hold(&request, &write).await
            }
        };
        if verdict.is_err() {
            // The agent loop must hear of it before the page does.
            self.conclude(&write, verdict);
            return self.fail(&request).await;
        }
        self.spend(&write);
        let left = self.let_leave(&request, was_parked).await;
        self.conclude(&write, left.map(|id| self.note_sent(&write, id)));
    }

    /// The browser's filter has stopped a write, as it does in a popup until the gate is there.
    pub async fn report_filtered(&'static self, tab: TabId, method: String, url: String) {
        let Some(change) = classify(&Outgoing { method, url, ..Outgoing::default() }) else {
            return;
        };
        let Some(session) = B::timeout(ADOPTION_MS, self.until(|state| state.owner(tab))).await
        else {
            return;
        };
        let source = self.read(|state| state.opener_of_untouched(tab)).unwrap_or(tab);
        let write = Pending {
            id: B::random_id(),
            is_background: change.sounds_routine || self.timing(source) < Timing::Recent,
            session,
            tab,
            source,
            change,
            origin: None,
            network_id: None,
            is_beacon: false,
            is_for_opening: false,
        };
        let refusal = match self.ruling(&write) {
            Ruling::Stop(refusal) => refusal,
            _ => RpcError::new(
                ErrorKind::Blocked,
                "it came at a moment when the gate could not hold it",
            )
            .with_hint("do the action again; if it fails the same way, leave it to the user"),
        };
        self.audit_write(&write, Outcome::Blocked);
        self.conclude(&write, Err(refusal));
    }

    pub(super) fn needs_parking(&self, request: &Paused) -> bool {
        let write = self.examine(request.target.tab, &request.event, None, request.timing);
        write.is_some_and(|write| self.ruling(&write) != Ruling::Send)
    }

    /// `None` for a request that the gate has no say in. `url` replaces its own.
    fn examine(
        &self,
        tab: TabId,
        event: &RequestPaused,
        url: Option<&str>,
        timing: Timing,
    ) -> Option<Pending> {
        let session = self.read(|state| state.owner(tab).filter(|_| !state.is_users_turn(tab)))?;
        let mut request = Outgoing::of(&event.request);
        request.url = url.map_or(request.url, str::to_owned);
        let change = classify(&request)?;
        let is_navigation = self.is_navigation(tab, event);
        self.read(|state| {
            let writes = state.writes.get(tab);
            let hop = event
                .redirected_request_id
                .clone()
                .zip(Site::of(&change.url))
                .filter(|_| url.is_none());
            if hop.is_some_and(|hop| writes.is_some_and(|tab| tab.requests.sent.contains(&hop))) {
                return None;
            }
            let origin = request.header("origin").and_then(Site::parse);
            let is_routine = change.sounds_routine || state.writes.has_stopped(&change.endpoint);
            let needed = if is_routine { Timing::Direct } else { Timing::Recent };
            // Most beacons are telemetry, but one that a click sends to its own site may be the change.
            let is_beacon = event.resource_type == "Ping";
            let is_aside = is_beacon && (is_routine || timing < Timing::Direct);
            let is_background = !is_navigation
                && (timing < needed || is_aside || is_telemetry(event, &request, origin.as_ref()));
            let is_in_use = state.activity.rest_due(tab, B::now()).is_none();
            let is_for_opening = is_background
                && !is_routine
                && is_api_call(event, &request)
                && writes
                    .is_some_and(|tab| tab.cause.may_ask_on_opening(&change, is_in_use, B::now()));
            let opener = state.opener_of_untouched(tab).filter(|_| is_navigation);
            Some(Pending {
                id: B::random_id(),
                source: opener.unwrap_or(tab),
                network_id: event.network_id.clone(),
                session,
                tab,
                change,
                origin,
                is_background,
                is_beacon,
                is_for_opening,
            })
        })
    }

    pub(super) fn ruling(&self, write: &Pending) -> Ruling {
        self.read(|state| match state.require_active(&write.session) {
            Ok(()) => state.rule_on(
                write.tab,
                &write.change,
                write.origin.as_ref(),
                write.is_background && !write.is_for_opening,
            ),
            Err(_) => Ruling::Stop(RpcError::new(ErrorKind::Blocked, "the session is paused")),
        })
    }

    fn may_be_users(&self, request: &Paused) -> bool {
        request.timing < Timing::Direct
            && self.read(|state| state.presence.is_active(request.target.tab))
    }

    /// Returns once the user has said yes.
    async fn hold(&'static self, request: &Paused, write: &Pending) -> Result<()> {
        let refuse = |refusal: RpcError| {
            self.audit_write(write, Outcome::Blocked);
            refusal
        };
        self.park(request).and_then(|()| self.require_first(request)).map_err(refuse)?;
        if write.is_for_opening {
            self.write(|state| {
                state.writes.of(write.tab).cause.note_asked_on_opening(&write.change.endpoint)
            });
        }
        self.report(write, WriteVerdict::Held, None);
        let lost = async { Err(refuse(self.until_lost(request).await)) };
        race(lost, self.ask_about(write)).await?;
        // The limits may have changed while the user thought.
        if let Ruling::Stop(refusal) = self.ruling(write) { Err(refuse(refusal)) } else { Ok(()) }
    }

    /// A client that tries again must not get two yeses for one change. A new page replaces the old.
    fn require_first(&self, request: &Paused) -> Result<()> {
        let (tab, RequestPaused { request_id, request: sent, resource_type, .. }) =
            (request.target.tab, &request.event);
        let body: Vec<_> =
            sent.post_data_entries.iter().flatten().map(|entry| &entry.bytes).collect();
        let digest = Some(BuildHasherDefault::<DefaultHasher>::new().hash_one((
            &sent.method,
            &sent.url,
            body,
        )));
        self.write(|state| {
            let parked = &mut state.writes.of(tab).requests.parked;
            if resource_type != "Document" && parked.values().any(|other| other.digest == digest) {
                let hint =
                    "do not repeat the action: tell the user that a question is waiting in tabwire";
                return Err(RpcError::new(
                    ErrorKind::Unanswered,
                    "the same write is waiting for the user already",
                )
                .with_hint(hint));
            }
            parked.get_mut(request_id).into_iter().for_each(|own| own.digest = digest);
            Ok(())
        })
    }

    pub(super) async fn ask_about(&'static self, write: &Pending) -> Result<()> {
        let Pending { session, tab, change, .. } = write;
        let action = self.read(|state| Some(state.writes.get(write.source)?.action.clone()));
        let action = match action.filter(|action| !action.is_empty()) {
            _ if write.is_background && change.renews_login => {
                "the page, to stay signed in".to_owned()
            }
            _ if write.is_for_opening => "the page, as it opens".to_owned(),
            Some(action) if !write.is_background => action,
            _ => "the page, by itself".to_owned(),
        };
        let texts =
            change.fields.iter().flat_map(|field| [field.name.clone(), field.value.clone()]);
        let url = clip(&bare_url(change.url.as_str()), 2 * MAX_SHOWN);
        let masked = self.mask(session, [action, url].into_iter().chain(texts).collect()).await;
        let mut texts =
            masked.inspect_err(|_| self.audit_write(write, Outcome::Blocked))?.into_iter();
        let mut next = || clip(&texts.next().unwrap_or_default(), MAX_SHOWN);
        let (action, url) = (next(), next());
        let fields = change.fields.iter().map(|it| WriteField {
            name: next(),
            value: next(),
            file: it.file,
        });
        let question = WriteQuestion {
            id: write.id.clone(),
            action,
            method: change.method.clone(),
            url,
            endpoint: change.endpoint.clone(),
            fields: fields.collect(),
        };
        let answer = B::ask_user(
            self,
            session,
            Subject::Write(*tab, Box::new(question)),
            ANSWER_TIME.into(),
        )
        .await;
        answer.map_err(|error| match error.kind() {
            ErrorKind::Declined => RpcError::new(ErrorKind::Declined, Write::DECLINED)
                .with_hint("do not try another way unless they say so"),
            ErrorKind::Blocked => error,
            _ => RpcError::new(ErrorKind::Unanswered, "the user did not answer")
                .with_hint("this is no refusal: tell the user, and do the action again"),
        })
    }

    async fn mask(&self, session: &SessionId, texts: Vec<String>) -> Result<Vec<String>> {
        let id = B::random_id();
        self.write(|state| state.writes.masking.insert(id.clone(), None));
        self.browser.send_to_host(
            ToHost::Mask { id: id.clone(), session: session.clone(), texts },
            Urgency::Now,
        );
        let masked = B::timeout(
            MASK_MS,
            self.until(|state| state.writes.masking.get(&id).cloned().unwrap_or(Some(Vec::new()))),
        )
        .await;
        self.write(|state| state.writes.masking.remove(&id));
        let gone = || RpcError::new(ErrorKind::Blocked, "tabwire's host was not running");
        masked.filter(|texts| !texts.is_empty()).ok_or_else(gone)
    }

    fn spend(&self, write: &Pending) {
        if self.read(|state| state.access(&write.session).narrowing.endpoints.is_some()) {
            self.write(|state| state.durable.limits.spend(&write.session, &write.change.exact));
        }
    }

    fn note_sent(&self, write: &Pending, request_id: String) {
        self.write(|state| {
            let tab = state.writes.of(write.tab);
            if let Some(site) = Site::of(&write.change.url) {
                push_bounded(&mut tab.requests.sent, MAX_SENT, (request_id, site));
            }
            // A change may take a second request, once the first has been answered.
            if !write.is_background {
                tab.cause.note_step(false, B::now());
            }
        });
    }

    /// Returns whether it was sent.
    pub(super) fn conclude(&self, write: &Pending, outcome: Result<()>) -> bool {
        let is_sent = outcome.is_ok();
        if !is_sent && (write.is_background || write.is_beacon) {
            self.write(|state| state.writes.count_stopped(&write.session, &write.change.endpoint));
        }
        self.report(
            write,
            if is_sent { WriteVerdict::Sent } else { WriteVerdict::Stopped },
            outcome.err(),
        );
        is_sent
    }

    pub(super) fn report(&self, write: &Pending, verdict: WriteVerdict, refusal: Option<RpcError>) {
        let Pending { id, network_id, change, is_background, .. } = write;
        let has_fields =
            verdict != WriteVerdict::Sent && !is_background && !change.fields.is_empty();
        let listed = Write {
            method: change.method.clone(),
            url: bare_url(change.url.as_str()),
            verdict,
            endpoint: Some(change.endpoint.to_string()),
            status: None,
            reason: refusal.as_ref().map(|refusal| refusal.message().to_owned()),
            background: is_background.then_some(true),
            fields: has_fields.then(|| change.fields.clone()),
        };
        let report = Box::new(WriteReport {
            id: id.clone(),
            network_id: network_id.clone(),
            write: listed,
            refusal,
        });
        self.notify(
            Some(write.session.clone()),
            &TabEvent::<()>::Write { tab: write.source, report },
        );
        self.write(|state| state.writes.get_mut(write.tab).map(|tab| tab.is_repeating = false));
    }

    pub(super) fn audit_write(&self, write: &Pending, outcome: Outcome) {
        self.audit(
            &write.session,
            "write",
            Some(write.change.endpoint.site().to_string()),
            outcome,
        );
    }
}

pub fn nobody_to_ask(change: &Change) -> RpcError {
    RpcError::new(
        ErrorKind::Blocked,
        "it needs the user's yes, and `tabwire connect` has nobody to ask",
    )
    .with_hint(match change.endpoint.is_socket() {
        true => "the user can allow it with `tabwire policy endpoint`, as WEBSOCKET and the site",
        false => "the user can allow its endpoint with `tabwire policy endpoint`",
    })
}

/// A report, a beacon to another site, or what stands in for one: plain text with no credentials.
fn is_telemetry(event: &RequestPaused, request: &Outgoing, origin: Option<&Site>) -> bool {
    let domain = |site: &Site| {
        let parents = with_parents(site.host()).filter(|name| name.contains('.'));
        parents.last().unwrap_or(site.host()).to_owned()
    };
    let is_foreign = origin
        .zip(Site::parse(&request.url))
        .is_some_and(|(own, other)| domain(own) != domain(&other));
    event.resource_type == "CSPViolationReport"
        || (is_foreign && event.resource_type == "Ping")
        || (is_foreign
            && event.resource_type != "Document"
            && request.method == "POST"
            && request.header("content-type").is_none_or(|kind| kind.starts_with("text/plain"))
            && request.header("cookie").or(request.header("authorization")).is_none())
}

/// A script's call with a token of its own, which telemetry seldom has. A PUT mostly saves a layout.
fn is_api_call(event: &RequestPaused, request: &Outgoing) -> bool {
    let is_token = |name: &String| {
        let name = name.to_ascii_lowercase();
        name == "authorization" || name.contains("csrf") || name.contains("xsrf")
    };
    matches!(event.resource_type.as_str(), "XHR" | "Fetch")
        && matches!(request.method.as_str(), "POST" | "PATCH")
        && request.headers.keys().any(is_token)
}

//! A tab's one `Fetch` interception, which the gate and a client share.

use std::collections::{HashMap, VecDeque};

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use tabwire_protocol::CdpSessionId;
use tabwire_protocol::cdp::fetch::{ContinueChanged, Enable, RequestPattern, RequestPaused};
use tabwire_protocol::policy::Site;
use wildmatch::WildMatch;

use super::writes::Timing;
use crate::CdpTarget;

/// The kinds of request that can be writes. Images, scripts and the like pass at no cost.
const WRITE_TYPES: [&str; 7] =
    ["Document", "XHR", "Fetch", "EventSource", "Ping", "CSPViolationReport", "Other"];

/// Chrome does not say when a page gives up a request that a client holds.
const MAX_WITH_CLIENT: usize = 4096;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Interception {
    pub stage: Stage,
    /// What clients have asked `Fetch.enable` for, in each CDP session.
    clients: Vec<(Option<CdpSessionId>, Enable)>,
    /// The requests that are parked, which a later worker must end.
    pub parked: Vec<(Option<CdpSessionId>, String)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    #[default]
    Off,
    /// Some of the tab's writes come to the gate, but perhaps not all.
    Partial,
    On,
}

/// A request that waits in `Fetch`, before it has left.
#[derive(Clone, Debug)]
pub struct Paused {
    pub target: CdpTarget,
    pub event: RequestPaused,
    /// What a client wants changed.
    pub changes: ContinueChanged,
    pub timing: Timing,
}

/// The requests of one tab that are in someone's hands, by their ids in `Fetch`.
#[derive(Debug, Default)]
pub struct Requests {
    pub parked: HashMap<String, Parked>,
    /// `None` for one whose answer or login the client holds.
    pub with_client: IndexMap<String, Option<Paused>>,
    /// Those that were let go, and whose answer is to be marked.
    pub released: IndexSet<String>,
    /// The latest writes that were sent, whose redirects need no new verdict.
    pub sent: VecDeque<(String, Site)>,
    /// Whether some may wait that only a stopped worker had heard of.
    pub may_have_orphans: bool,
    /// One for each that is being let go while the tab's writes are poisoned.
    pub exemptions: Vec<Exemption>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Exemption {
    /// A request rule's `urlFilter`.
    pub pattern: String,
    /// Whether the request must go without cookies all the same.
    pub is_anonymous: bool,
}

#[derive(Debug)]
pub struct Parked {
    pub progress: Progress,
    pub network_id: Option<String>,
    /// Whether it is for the tab's next page, until which Chrome holds most commands back.
    pub is_navigation: bool,
    /// The same for two requests that are the same, while the user is asked about this one.
    pub digest: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Progress {
    Parking,
    Parked,
    Released,
    /// It has followed our redirect, and waits under this id.
    Back(String),
    /// The page has given it up.
    Dropped,
}

impl Interception {
    pub fn is_unused(&self) -> bool {
        *self == Self::default()
    }

    pub fn client(&self, child: Option<&CdpSessionId>) -> Option<&Enable> {
        self.clients.iter().find(|(other, _)| other.as_ref() == child).map(|(_, wanted)| wanted)
    }

    pub fn set_client(&mut self, child: Option<&CdpSessionId>, wanted: Option<Enable>) {
        self.clients.retain(|(other, _)| other.as_ref() != child);
        self.clients.extend(wanted.map(|wanted| (child.cloned(), wanted)));
    }

    /// Whether a client has asked for this request, or with `is_response` for its answer.
    pub fn client_wants(
        &self,
        child: Option<&CdpSessionId>,
        request: &RequestPaused,
        is_response: bool,
    ) -> bool {
        // Chrome's filter takes these for one.
        let family = |kind| if matches!(kind, "Fetch" | "EventSource") { "XHR" } else { kind };
        let patterns = self.client(child).map(patterns_of).unwrap_or_default();
        patterns.iter().any(|RequestPattern { url_pattern, resource_type, request_stage }| {
            let url = url_pattern.as_deref().unwrap_or("*").replace('\\', "");
            (request_stage.as_deref() == Some("Response")) == is_response
                && resource_type
                    .as_deref()
                    .is_none_or(|it| family(it) == family(&request.resource_type))
                && WildMatch::new(&url).matches(&request.request.url)
        })
    }
}

/// The gate's interception, together with a client's.
pub fn intercept_writes(client: Option<&Enable>) -> Enable {
    let of_type =
        |kind: &str| RequestPattern { resource_type: Some(kind.to_owned()), ..Default::default() };
    let patterns = client.into_iter().flat_map(patterns_of).chain(WRITE_TYPES.map(of_type));
    let handle_auth_requests = client.and_then(|client| client.handle_auth_requests);
    Enable { patterns: Some(patterns.collect()), handle_auth_requests }
}

fn patterns_of(wanted: &Enable) -> Vec<RequestPattern> {
    wanted.patterns.clone().unwrap_or_else(|| vec![RequestPattern::default()])
}

impl Requests {
    pub fn give_to_client(&mut self, id: String, request: Option<Paused>) {
        if self.with_client.len() >= MAX_WITH_CLIENT {
            self.with_client.shift_remove_index(0);
        }
        self.with_client.insert(id, request);
    }

    pub fn holds_navigation(&self) -> bool {
        self.parked
            .values()
            .any(|parked| parked.is_navigation && parked.progress == Progress::Parked)
    }
}

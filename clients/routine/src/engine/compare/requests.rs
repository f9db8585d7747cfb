//! Compares an action's requests and their answers with those of the run.

use tabwire_report::terminal::quote;
use url::Url;

use super::{Awaited, Difference};
use crate::effects::{Effects, RecordedRequest as Request};
use crate::engine::{Kind, Position, Step};

/// The last path segments of common telemetry URLs.
const TELEMETRY: &str =
    "analytics beacon collect heartbeat log logs metrics ping rum telemetry track tracking";

/// Compares the requests since an action with those that followed it in the run.
pub fn differences(at: Position<'_>, today: &Effects) -> Vec<Difference> {
    let comparison = Comparison { at, today };
    let each = today.requests.iter().enumerate();
    let each = each.filter_map(|(place, it)| comparison.judge(it, &today.requests[place + 1..]));
    each.chain(comparison.missing_write()).collect()
}

struct Comparison<'a> {
    at: Position<'a>,
    today: &'a Effects,
}

impl Comparison<'_> {
    /// `later` are the requests that today's page made after it.
    fn judge(&self, request: &Request, later: &[Request]) -> Option<Difference> {
        let is_side_effect = self.is_incidental(request);
        let named = describe(request);
        match (failure(request), request.status) {
            (Some(_), _) if self.was_retried(request, later) => None,
            (Some(how), _) => {
                let is_fatal = !is_side_effect && !is_cancelled(request) && self.matters(request);
                let is_news = request.is_write() && !is_side_effect || self.has_succeeded(request);
                (is_fatal || is_news).then(|| Difference::fatal_if(is_fatal, format!("{named} {how}")))
            }
            _ if is_side_effect => None,
            (None, Some(_)) => self.would_be_repeated(request).then(|| {
                Difference::fatal(format!(
                    "{named} was refused in the run and is accepted today, so a later step would send it twice"
                ))
            }),
            (None, None) => self.unanswered(request),
        }
    }

    /// Whether its failure means that the action has failed.
    fn matters(&self, request: &Request) -> bool {
        let step = self.at.step;
        let is_own = is_same_site(&request.url, self.page_url());
        if self.is_known_to_fail(request) {
            return false;
        }
        match (request.is_write(), step.kind.is_input()) {
            (true, true) if step.effects.is_none() => is_own || request.status.is_some(),
            // A write to a new, foreign address is a tracker's, unless it stands in for a missing one.
            (true, true) => {
                is_own || recorded(step, request).next().is_some() || !self.has_written()
            }
            (true, false) => is_own && self.has_succeeded(request),
            // Some sites write with a GET. Next to a real write, it only refreshes the page.
            (false, true) => {
                let is_broken = step.effects.is_none() && request.status >= Some(500);
                is_own && !self.has_written() && (self.has_succeeded(request) || is_broken)
            }
            (false, false) => is_own && self.has_succeeded(request) && self.is_read_next(),
        }
    }

    fn unanswered(&self, request: &Request) -> Option<Difference> {
        let step = self.at.step;
        let is_own_write = request.is_write() && step.kind.is_input();
        // An open dialog holds answers back, and a page that has gone never gets them.
        let is_lost = self.today.status.is_some() && step.kind.is_input();
        if self.today.open_dialog().is_some() || !(is_own_write || self.has_succeeded(request)) {
            return None;
        }
        let was_open_too = recorded(step, request).any(is_pending);
        let is_fatal = is_own_write && !was_open_too && !is_lost;
        let cause = format!("{} got no answer, and may yet take effect", describe(request));
        let awaits = (!is_lost).then_some(Awaited::Response);
        Some(Difference { awaits, ..Difference::fatal_if(is_fatal, cause) })
    }

    /// A page that rejects an entry by itself sends nothing, and need say nothing.
    fn missing_write(&self) -> Option<Difference> {
        let step = self.at.step;
        let may_send = matches!(step.kind, Kind::Trigger | Kind::Answer);
        let then = &step.effects.as_ref().filter(|_| may_send)?.requests;
        let last = then.iter().rfind(|it| is_real_write(it) && failure(it).is_none())?;
        let mut writes = self.today.requests.iter().filter(|request| request.is_write());
        // A write that the run did not have is taken for the same one at a new address.
        let is_sent = writes.any(|request| {
            is_alike(request, last)
                || (is_real_write(request) && recorded(step, request).count() == 0)
        });
        let cause = format!("the run sent {}, and today's page did not", describe(last));
        (!is_sent && self.today.open_dialog().is_none())
            .then(|| Difference::fatal(cause).awaiting(Awaited::Page))
    }

    /// Whether it is only telemetry. Its URL does not settle that if it may be the action's purpose.
    fn is_incidental(&self, request: &Request) -> bool {
        is_telemetry(request)
            && (!matches!(self.at.step.kind, Kind::Trigger | Kind::Answer)
                || !is_same_site(&request.url, self.page_url())
                || self.today.status.is_some()
                || self.today.requests.iter().any(|other| !is_telemetry(other))
                || self.at.step.effects.is_some() && recorded(self.at.step, request).count() == 0)
    }

    /// As after a new token, or when the server was busy.
    fn was_retried(&self, request: &Request, later: &[Request]) -> bool {
        matches!(request.status, Some(401 | 408 | 419 | 429 | 503) | None)
            && later.iter().any(|other| is_alike(request, other) && is_accepted(other))
    }

    fn would_be_repeated(&self, request: &Request) -> bool {
        let outcomes: Vec<_> = recorded(self.at.step, request).map(failure).collect();
        request.is_write()
            && self.at.step.kind.is_input()
            && !outcomes.is_empty()
            && outcomes.iter().all(Option::is_some)
            && self.at.after.iter().any(|later| recorded(later, request).any(is_accepted))
    }

    /// Whether it failed in the run too: after this action, or else whenever it was sent.
    fn is_known_to_fail(&self, request: &Request) -> bool {
        let Position { before, step, after } = self.at;
        let own: Vec<_> = recorded(step, request).collect();
        let others = before.iter().chain(after).flat_map(|other| recorded(other, request));
        let known = if own.is_empty() { others.collect() } else { own };
        !known.is_empty() && known.iter().all(|then| failure(then).is_some())
    }

    fn has_succeeded(&self, request: &Request) -> bool {
        recorded(self.at.step, request).any(is_accepted)
    }

    fn has_written(&self) -> bool {
        self.today.requests.iter().any(|request| is_real_write(request) && is_accepted(request))
    }

    /// Whether the page is given out as data, with no input whose element would vouch for it.
    fn is_read_next(&self) -> bool {
        let mut later = self.at.after.iter().map(|step| step.kind);
        later
            .find(|kind| !matches!(kind, Kind::Other | Kind::Wait))
            .is_none_or(|kind| kind == Kind::Reading)
    }

    fn page_url(&self) -> &str {
        let loaded = self.today.url.as_deref().filter(|_| self.at.step.kind == Kind::Load);
        loaded.unwrap_or(&self.at.step.page.url)
    }
}

/// The requests like this one that followed `step` in the run.
fn recorded<'a>(step: &'a Step, request: &'a Request) -> impl Iterator<Item = &'a Request> {
    let all = step.effects.iter().flat_map(|effects| &effects.requests);
    all.filter(move |then| is_alike(then, request))
}

pub(super) fn is_alike(one: &Request, other: &Request) -> bool {
    one.method == other.method && one.url == other.url
}

fn is_real_write(request: &Request) -> bool {
    request.is_write() && !is_telemetry(request)
}

pub(super) fn is_pending(request: &Request) -> bool {
    request.status.is_none() && request.error.is_none()
}

fn is_accepted(request: &Request) -> bool {
    request.status.is_some() && failure(request).is_none()
}

/// The page gave it up itself, or left.
fn is_cancelled(request: &Request) -> bool {
    request.status.is_none() && request.error.as_ref().is_some_and(|it| it.contains("ABORTED"))
}

pub(super) fn failure(request: &Request) -> Option<String> {
    match (request.status, &request.error) {
        (Some(status @ 400..), _) => Some(format!("was answered with HTTP {status}")),
        (_, Some(error)) => Some(format!("failed with {error}")),
        _ => None,
    }
}

fn is_telemetry(request: &Request) -> bool {
    is_telemetry_url(&request.url)
}

/// Whether it is one of those that telemetry commonly has.
pub fn is_telemetry_url(url: &str) -> bool {
    let Ok(url) = Url::parse(url) else { return false };
    let last = url.path().rsplit('/').find(|segment| !segment.is_empty());
    let is_listed = |word: &str| TELEMETRY.split(' ').any(|name| name == word);
    last.is_some_and(is_listed)
        || url
            .host_str()
            .is_some_and(|host| host.contains("analytics") || host.contains("telemetry"))
}

/// By the host's last two labels. That errs towards the same site, where more is fatal.
fn is_same_site(one: &str, other: &str) -> bool {
    let site = |url: &str| {
        let url = Url::parse(url).ok()?;
        Some(url.host_str()?.rsplit('.').take(2).map(str::to_owned).collect::<Vec<_>>())
    };
    site(one).zip(site(other)).is_none_or(|(one, other)| one == other)
}

pub(super) fn describe(request: &Request) -> String {
    format!("{} {}", request.method, quote(&request.url))
}

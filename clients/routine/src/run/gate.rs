//! What a run lets through the gate, and what it learns there.

use std::time::Duration;

use tabwire_protocol::policy::{Endpoint, Write, WriteVerdict};
use tabwire_sdk::page::ActionResult;
use tokio::time::{Instant, sleep};

use super::driver::Run;
use super::steps::{allowances, endpoints, is_get, parts_of};
use crate::Error;
use crate::engine::{Kind, no_wait};
use crate::file::{Action, Step};

const ANSWER_POLL_INTERVAL: Duration = Duration::from_millis(250);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(300);

const ASKED: &str = "Waiting for your answer in the tabwire extension";

impl Run<'_> {
    /// Until the first change, a page may send only what it sent when it was loaded.
    pub async fn allow_only_loads(&self) -> Result<(), Error> {
        let loads = self.steps.iter().take(self.first_change).filter(|_| !self.options.is_dry);
        Ok(self.client.restrict_endpoints(Some(allowances(loads))).await?)
    }

    /// The log of requests cannot tell a mutation from a query at the same URL, and the gate can.
    pub async fn check_operations(&self) -> Result<(), Error> {
        let missing = || {
            let sent = &self.progress().sent;
            let has_operation = |it: &Endpoint| !["", "*"].contains(&&*parts_of(it)[2]);
            self.steps.iter().enumerate().find_map(|(place, step)| {
                let mut required =
                    endpoints(step).filter(|(it, status)| status.is_some() && has_operation(it));
                required
                    .find(|(it, _)| !sent.iter().any(|sent| it.covers(sent)))
                    .map(|(it, _)| (place, it))
            })
        };
        if missing().is_some() {
            self.latest_writes().await?;
        }
        missing().map_or(Ok(()), |(place, endpoint)| {
            let cause = format!("the page was not seen to send {endpoint}");
            Err(Error::Step { step: place + 1, action: String::new(), cause })
        })
    }

    /// A chore that showed no write may do its work through one that came too late to be noted.
    pub async fn check_nothing_was_stopped(&self) -> Result<(), Error> {
        let has_proof = |step: &Step| {
            step.output.is_some()
                || endpoints(step).any(|(it, status)| status.is_some() || it.is_socket())
        };
        if self.options.is_dry || self.steps.iter().any(has_proof) {
            return Ok(());
        }
        self.latest_writes().await?;
        let listed = allowances(self.steps.iter());
        let is_new = |write: &&Endpoint| !listed.iter().any(|it| it.endpoint.covers(write));
        let new = self.progress().stopped.iter().find(is_new).map(not_shown);
        new.map_or(Ok(()), |cause| {
            Err(Error::Step { step: self.steps.len(), action: String::new(), cause })
        })
    }

    /// Whether the user has refused the first write that a run needs, so that it can be run again.
    pub fn was_refused_at_once(&self) -> bool {
        let listed = || self.steps.iter().flat_map(endpoints);
        let passes_gate = listed().any(|(it, _)| is_get(&it) || it.is_socket())
            || self.steps.iter().any(|step| step.action == Action::AskUser);
        let Some((first, _)) = listed().find(|(_, status)| status.is_some()) else { return false };
        let progress = self.progress();
        !passes_gate
            && progress.sent.is_empty()
            && listed().filter(|(it, _)| *it == first).count() == 1
            && progress.refused.iter().any(|it| first.covers(it))
    }

    /// Why the routine's own list has stopped a write, if that is what stopped it.
    pub fn why_unlisted(&self, write: &Write) -> Option<String> {
        let endpoint: Endpoint = write.endpoint.as_ref()?.parse().ok()?;
        let listed = allowances(self.steps.iter());
        let Some(own) = listed.iter().find(|it| it.endpoint.covers(&endpoint)) else {
            return Some(not_shown(&endpoint));
        };
        let sent = self.progress().sent.iter().filter(|it| own.endpoint.covers(it)).count();
        (sent >= own.count as usize).then(|| {
            format!(
                "the page tried to send {endpoint} more often than was shown, and that was stopped"
            )
        })
    }

    /// Opens the gate when its time has come. A dry run ends before what the gate cannot stop.
    pub async fn before_step(&self, place: usize, step: &Step) -> Result<(), Error> {
        if self.options.is_dry {
            let unseen =
                endpoints(step).filter(|(endpoint, _)| is_get(endpoint) || endpoint.is_socket());
            let is_blind = self.steps.iter().all(|step| step.sends.is_empty());
            let unseen: Vec<_> = unseen.map(|(endpoint, _)| unsent(&endpoint)).collect();
            if !unseen.is_empty() || (is_blind && step.action.kind() == Kind::Trigger) {
                self.progress().would_send = Some(unseen);
                return Err(Error::Stopped);
            }
        } else if place == self.first_change {
            (self.before_change)()?;
            self.client.restrict_endpoints(Some(allowances(self.steps.iter()))).await?;
        }
        Ok(())
    }

    pub fn note_writes(&self, result: &ActionResult) {
        let progress = &mut *self.progress();
        for write in result.writes.iter().flatten() {
            let endpoint = write.endpoint.as_ref().and_then(|it| it.parse::<Endpoint>().ok());
            match write.verdict {
                WriteVerdict::Sent => {
                    progress.sent.extend(endpoint);
                    progress.writes.push(Write { fields: None, ..write.clone() });
                }
                WriteVerdict::Stopped => {
                    progress.refused.extend(endpoint.clone().filter(|_| write.is_refused()));
                    progress.stopped.extend(endpoint);
                }
                WriteVerdict::Held => {}
            }
        }
    }

    /// The writes that have come or been decided since the last result.
    async fn latest_writes(&self) -> Result<Vec<Write>, Error> {
        let result = self.client.page().wait_for(no_wait()).await?;
        self.note_writes(&result);
        Ok(result.writes.unwrap_or_default())
    }

    /// The person may take longer to answer for a held write than an action waits.
    pub async fn await_verdict(&self, result: &mut ActionResult) -> Result<(), Error> {
        let is_held = |write: &&Write| write.verdict == WriteVerdict::Held;
        let mut held = result.writes.iter().flatten().filter(is_held).count();
        let deadline = Instant::now() + ANSWER_TIMEOUT;
        self.options.on_step.iter().filter(|_| held > 0).for_each(|listener| listener(0, ASKED));
        while held > 0 && Instant::now() < deadline {
            sleep(ANSWER_POLL_INTERVAL).await;
            for write in
                self.latest_writes().await?.into_iter().filter(|it| it.background.is_none())
            {
                match write.verdict {
                    WriteVerdict::Held => held += 1,
                    WriteVerdict::Sent => held = held.saturating_sub(1),
                    WriteVerdict::Stopped => {
                        result.error = write.reason.or(result.error.take());
                        return Ok(());
                    }
                }
                result.error = result.error.take().filter(|_| held > 0);
            }
        }
        self.progress().needs_person = result.error.is_some();
        Ok(())
    }
}

fn not_shown(endpoint: &Endpoint) -> String {
    format!("the page tried to send {endpoint}, which was not shown, and that was stopped")
}

/// A write as it was shown, for a dry run that does not come to see today's.
pub fn unsent(endpoint: &Endpoint) -> Write {
    let [method, url, _] = parts_of(endpoint);
    Write { method, url, endpoint: Some(endpoint.to_string()), ..Write::default() }
}

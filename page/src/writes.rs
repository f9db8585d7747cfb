//! The `writes` of a result: what the gate has sent, held or stopped, or at full what the tab sent.

use tabwire_protocol::policy::{Write, WriteReport, WriteVerdict};
use tabwire_protocol::{ErrorKind, RpcError};

use crate::error::Result;
use crate::journal::{Journal, redact};
use crate::line::{clip, quote};
use crate::page::Page;
use crate::secrets::Secrets;

const MAX_LISTED: usize = 20;
const MAX_VALUE: usize = 300;

/// How far the journal was when a call began.
#[derive(Clone, Copy, Debug, Default)]
pub struct WriteMark {
    requests: u64,
    gated: u64,
    releases: u64,
}

impl WriteMark {
    pub fn of(journal: &Journal) -> Self {
        let (requests, gate) = (journal.network.count(), &journal.gate);
        Self { requests, gated: gate.count(), releases: gate.releases }
    }
}

impl Page<'_> {
    /// Waits for the user, for as long as the call has time. Returns whether they have let a write
    /// go since `mark`, which is moved past that.
    pub async fn until_writes_are_answered(&self, mark: &mut WriteMark) -> bool {
        let gated = mark.gated;
        self.waits_for(self.deadline.left(), |journal| !journal.gate.holds_since(gated)).await;
        let releases = self.journal().gate.releases;
        std::mem::replace(&mut mark.releases, releases) != releases
    }

    /// Fails if a write that the call caused was stopped, or is still held.
    pub fn check_writes(&self, mark: WriteMark) -> Result<()> {
        let journal = self.journal();
        let Some((report, refusal)) = journal.gate.unsent_since(mark.gated) else { return Ok(()) };
        let write = name(&report.write);
        Err(match refusal {
            Some(refusal) => RpcError::new(refusal.kind(), format!("{write} was not sent: {}", refusal.message()))
                .with_hint(refusal.hint().unwrap_or("look at the page before you try again")),
            None => RpcError::new(ErrorKind::Unanswered, format!("{write} is held until the user answers"))
                .with_hint("do not repeat the action: tell the user that a question is waiting in tabwire. A yes sends it, and a later result says so"),
        }
        .into())
    }

    pub fn take_writes(&self, mark: WriteMark) -> Option<Vec<Write>> {
        let (journal, secrets) =
            (&mut *self.tab.journal.borrow_mut(), self.session.secrets.borrow());
        let mut writes = take_gated(journal, &secrets);
        if !self.is_gated {
            writes.extend(journal.network.sent_since(mark.requests).take(MAX_LISTED));
        }
        writes.truncate(MAX_LISTED);
        Some(writes).filter(|writes| !writes.is_empty())
    }
}

/// For a result that has no `writes`.
pub fn take_as_warnings(journal: &mut Journal, secrets: &Secrets) -> Vec<String> {
    if !journal.gate.take_urgency() {
        return Vec::new();
    }
    let describe = |write: &Write| {
        let reason = write.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        format!("an earlier write, {}, was {}{reason}", name(write), write.verdict)
    };
    take_gated(journal, secrets).iter().take(MAX_LISTED).map(describe).collect()
}

fn take_gated(journal: &mut Journal, secrets: &Secrets) -> Vec<Write> {
    let reports = journal.gate.take_unlisted();
    let describe = |WriteReport { mut write, network_id, .. }| {
        for field in write.fields.iter_mut().flatten() {
            field.value = clip(&secrets.mask(&field.value), MAX_VALUE);
        }
        let sent = network_id.filter(|_| write.verdict == WriteVerdict::Sent);
        let status = sent.and_then(|id: String| journal.network.status_of_write(&id));
        Write { url: redact(&write.url), status, ..write }
    };
    reports.into_iter().map(describe).collect()
}

fn name(write: &Write) -> String {
    format!("{} {}", write.method, quote(&redact(&write.url)))
}

//! What the gate has said of a tab's writes.

use std::collections::VecDeque;

use tabwire_protocol::RpcError;
use tabwire_protocol::policy::{SOCKET, WriteReport, WriteVerdict};

const MAX_KEPT: usize = 200;

#[derive(Debug, Default)]
pub struct GatedWrites {
    /// Those that are held, and those that no result has listed.
    entries: VecDeque<Entry>,
    count: u64,
    /// The endpoints that a warning has told of.
    told: VecDeque<Option<String>>,
    /// How often a held write has been sent.
    pub releases: u64,
}

#[derive(Debug)]
struct Entry {
    report: WriteReport,
    number: u64,
    is_listed: bool,
}

impl Entry {
    fn is_held(&self) -> bool {
        self.report.write.verdict == WriteVerdict::Held
    }

    fn is_background(&self) -> bool {
        self.report.write.background.is_some()
    }
}

impl GatedWrites {
    pub fn note(&mut self, report: WriteReport) {
        if let Some(held) = self.entries.iter_mut().find(|entry| entry.report.id == report.id) {
            self.releases += u64::from(report.write.verdict == WriteVerdict::Sent);
            (held.report, held.is_listed) = (report, false);
            return;
        }
        // A socket that has got through makes its earlier tries old news.
        if report.write.verdict == WriteVerdict::Sent && report.write.method == SOCKET {
            self.entries.retain(|entry| entry.report.write.endpoint != report.write.endpoint);
        }
        let is_repeat = |entry: &Entry| entry.is_background() && entry.report.write == report.write;
        if self.entries.iter().any(is_repeat) {
            return;
        }
        if self.entries.len() >= MAX_KEPT {
            self.entries
                .remove(self.entries.iter().position(Entry::is_background).unwrap_or_default());
        }
        self.entries.push_back(Entry { report, number: self.count, is_listed: false });
        self.count += 1;
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    /// Whether a write that an action caused waits for the user.
    pub fn holds_since(&self, mark: u64) -> bool {
        self.caused_since(mark).any(Entry::is_held)
    }

    /// The first write of an action that was not sent, with the reason unless it is held.
    pub fn unsent_since(&self, mark: u64) -> Option<(&WriteReport, Option<&RpcError>)> {
        let stopped = self.caused_since(mark).find(|entry| entry.report.refusal.is_some());
        let entry = stopped.or_else(|| self.caused_since(mark).find(|entry| entry.is_held()))?;
        Some((&entry.report, entry.report.refusal.as_ref()))
    }

    /// Whether there is news that cannot wait for a result with `writes`. A page's own writes are news
    /// once for each endpoint, since a late save looks like one.
    pub fn take_urgency(&mut self) -> bool {
        let mut is_urgent = false;
        for entry in self.entries.iter().filter(|entry| !entry.is_listed) {
            let write = &entry.report.write;
            let is_first =
                write.verdict != WriteVerdict::Sent && !self.told.contains(&write.endpoint);
            is_urgent |= is_first || !entry.is_background();
            self.told.extend(is_first.then(|| write.endpoint.clone()));
        }
        self.told.drain(..self.told.len().saturating_sub(MAX_KEPT));
        is_urgent
    }

    /// What has happened since the last time, with an action's writes first.
    pub fn take_unlisted(&mut self) -> Vec<WriteReport> {
        let unlisted = self.entries.iter().filter(|entry| !entry.is_listed);
        let mut reports: Vec<_> = unlisted.map(|entry| entry.report.clone()).collect();
        reports.sort_by_key(|report| report.write.background);
        self.entries.retain(Entry::is_held);
        self.entries.iter_mut().for_each(|entry| entry.is_listed = true);
        reports
    }

    fn caused_since(&self, mark: u64) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| entry.number >= mark && !entry.is_background())
    }
}

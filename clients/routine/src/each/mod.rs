//! Runs a routine once for each row of a file, and never twice for one.

mod journal;
mod rows;

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use futures_util::FutureExt;
use serde::Serialize;
use serde_json::json;
use tabwire_protocol::text::as_csv_text;
use tabwire_sdk::Client;
use uuid::Uuid;

use self::journal::{Journal, Line};
pub use self::journal::{Record, Status};
use self::rows::Row;
use crate::file::text_of;
use crate::{Error, Outcome, Routine, RunOptions, Values};

/// After this many, the fault is hardly that of the rows.
const MAX_FAILURES_IN_A_ROW: usize = 5;

const SESSION_PREFIX: &str = "routine-";

const HEADINGS: [&str; 4] = ["row", "status", "sent", "reason"];

/// What to do about rows that have been run before.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Repeat {
    /// Run nothing if there are any.
    Refuse,
    /// Pass over those that are done, or may have been sent.
    Resume,
    /// Run them again.
    Again,
}

/// A file whose rows have all been checked.
pub struct Batch<'r> {
    routine: &'r Routine,
    path: PathBuf,
    rows: Vec<Row>,
    journal: Mutex<Journal>,
    repeat: Repeat,
    /// The headings of the columns that name no input, in quotes.
    pub unused_columns: Vec<String>,
}

/// How far a batch is.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Tally {
    /// Whether every row is done.
    pub ok: bool,
    /// How many rows the file has.
    pub rows: usize,
    /// How many are done.
    pub done: usize,
    /// How many of those an earlier run did.
    pub done_earlier: usize,
    /// The numbers of those that failed.
    pub failed: Vec<usize>,
    /// The numbers of those whose outcome is unknown.
    pub unknown: Vec<usize>,
    /// How many have not been tried.
    pub left: usize,
    /// The file that says so for each row.
    pub results: PathBuf,
}

impl<'r> Batch<'r> {
    /// Reads and checks the file. `fixed` are the inputs that are the same for all rows.
    pub fn open(
        routine: &'r Routine,
        path: &Path,
        fixed: impl IntoIterator<Item = (String, String)>,
        journal: &Path,
        repeat: Repeat,
    ) -> Result<Self, Error> {
        let refusal = |cause: String| Error::file(path, format!("{cause}. No row was run."));
        let fixed = routine
            .by_name(fixed)
            .map_err(|cause| Error::Invalid(format!("{} was not run: {cause}.", routine.name)))?;
        let (rows, unused_columns) = rows::read(path, routine, &fixed).map_err(refusal)?;
        let whole = path
            .canonicalize()
            .or_else(|_| std::path::absolute(path))
            .map_err(|cause| Error::file(path, cause))?;
        let journal = Journal::open(journal)?;
        check_repeat(&rows, &journal, &whole.to_string_lossy(), repeat).map_err(refusal)?;
        Ok(Self {
            routine,
            path: whole,
            rows,
            journal: Mutex::new(journal),
            repeat,
            unused_columns,
        })
    }

    /// The inputs of the first row that would be run.
    pub fn first_values(&self) -> Option<&Values> {
        let is_due = |row: &&Row| self.repeat == Repeat::Again || self.settled(row).is_none();
        self.rows.iter().find(is_due).map(|row| &row.values)
    }

    /// Runs the rows in order. `on_row` hears of each with its number, also of those that an
    /// earlier run has settled. It stops early at `stopped`, or when going on would be no use.
    pub async fn run(
        &self,
        client: &Client,
        options: &RunOptions,
        results: &Path,
        stopped: impl Future<Output = ()>,
        mut on_row: impl FnMut(usize, &Record, &Tally),
    ) -> Result<Tally, Error> {
        let mut out = Results::create(results, self.routine)?;
        self.begin(client).await?;
        let stopped = stopped.shared();
        let count = self.rows.len();
        let mut tally =
            Tally { rows: count, left: count, results: results.to_owned(), ..Tally::default() };
        let (mut failures, mut goes_on) = (0, true);
        for row in &self.rows {
            goes_on &= stopped.clone().now_or_never().is_none();
            let record = match self.settled(row) {
                Some(record) => {
                    tally.done_earlier += usize::from(record.status == Status::Done);
                    record
                }
                None if goes_on => {
                    let note = || self.journal().append(Line::Row(row.key.clone(), interrupted()));
                    let outcome = self
                        .routine
                        .run_with(client, &row.values, options, stopped.clone(), &note)
                        .await;
                    failures = if outcome.ok { 0 } else { failures + 1 };
                    goes_on = failures < MAX_FAILURES_IN_A_ROW
                        && outcome.failure.as_ref().is_none_or(|it| !it.is_lasting);
                    let record = record_of(outcome);
                    self.journal().append(Line::Row(row.key.clone(), record.clone()))?;
                    record
                }
                None => {
                    out.add(row, None)?;
                    continue;
                }
            };
            match record.status {
                Status::Done => tally.done += 1,
                Status::Failed => tally.failed.push(row.number),
                Status::Unknown => tally.unknown.push(row.number),
            }
            tally.left -= 1;
            out.add(row, Some(&record))?;
            on_row(row.number, &record, &tally);
        }
        Ok(Tally { ok: tally.done == count, ..tally })
    }

    async fn begin(&self, client: &Client) -> Result<(), Error> {
        let session = client.session_id().to_string();
        let earlier = self.journal().last_session.clone();
        // A run that was killed has left its tab, perhaps with a form half filled.
        if let Some(earlier) =
            earlier.filter(|earlier| *earlier != session && is_own_session(earlier))
        {
            drop(
                client.request("finalizeTabs", json!({ "session_id": earlier, "keep": [] })).await,
            );
        }
        let keys = self.rows.iter().map(|row| row.key.clone()).collect();
        let path = self.path.to_string_lossy().into_owned();
        self.journal().append(Line::File {
            path,
            keys,
            is_again: self.repeat == Repeat::Again,
            session,
        })
    }

    fn settled(&self, row: &Row) -> Option<Record> {
        self.journal().settled(&row.key).cloned()
    }

    fn journal(&self) -> MutexGuard<'_, Journal> {
        self.journal.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// An id for a session that serves one run alone.
pub fn new_session() -> String {
    format!("{SESSION_PREFIX}{}", Uuid::new_v4())
}

fn is_own_session(id: &str) -> bool {
    id.strip_prefix(SESSION_PREFIX).is_some_and(|rest| Uuid::parse_str(rest).is_ok())
}

fn check_repeat(rows: &[Row], journal: &Journal, path: &str, repeat: Repeat) -> Result<(), String> {
    let earlier = journal.files.get(path).map_or(&[][..], Vec::as_slice);
    let (keys, earlier_keys): (HashSet<_>, HashSet<_>) =
        (rows.iter().map(|row| &row.key).collect(), earlier.iter().collect());
    let settled = rows.iter().filter(|row| journal.settled(&row.key).is_some()).count();
    let has_run = earlier.iter().any(|key| journal.settled(key).is_some());
    // A row that was sent and then edited would pass for a new one.
    let is_lost = |key: &&String| {
        !keys.contains(key) && journal.settled(key).is_some_and(|it| it.status != Status::Failed)
    };
    let lost = earlier.iter().filter(is_lost).count();
    let has_new =
        keys.iter().any(|key| !earlier_keys.contains(key) && journal.settled(key).is_none());
    let is_replaced = settled == 0 && earlier.iter().all(|key| journal.rows.contains_key(key));
    match repeat {
        Repeat::Refuse if settled > 0 || has_run => Err(format!(
            "it has been run before, with {settled} of its {} rows. Pass --resume to run only the others, or --again to send all anew",
            rows.len()
        )),
        Repeat::Resume if lost > 0 && has_new && !is_replaced => Err(format!(
            "{lost} of the rows that were sent have changed or gone, so its new rows may be those. Put only the rows that are still to be sent in a file of another name"
        )),
        _ => Ok(()),
    }
}

fn interrupted() -> Record {
    let reason = "the run was cut off, and may have sent it; look in the application".to_owned();
    Record { status: Status::Unknown, may_have_sent: true, reason, outputs: Default::default() }
}

fn record_of(Outcome { failure, may_have_sent, outputs, .. }: Outcome) -> Record {
    let status = match &failure {
        None => Status::Done,
        Some(failure) if failure.is_interrupted && may_have_sent => Status::Unknown,
        Some(_) => Status::Failed,
    };
    Record {
        status,
        may_have_sent,
        reason: failure.map(|it| it.to_string()).unwrap_or_default(),
        outputs,
    }
}

/// The results file. It grows row by row, so that it claims nothing after a kill.
struct Results<'r> {
    path: &'r Path,
    routine: &'r Routine,
    out: csv::Writer<File>,
}

impl<'r> Results<'r> {
    fn create(path: &'r Path, routine: &'r Routine) -> Result<Self, Error> {
        let start = format!("\u{feff}{}", HEADINGS.join(","));
        let first_line = File::open(path)
            .ok()
            .filter(|_| path.is_file())
            .and_then(|file| BufReader::new(file).lines().next());
        if first_line.is_some_and(|line| !line.is_ok_and(|line| line.starts_with(&start))) {
            return Err(Error::file(
                path,
                "it exists, and holds no results; choose another with --results",
            ));
        }
        let mut file = File::create(path).map_err(|cause| Error::file(path, cause))?;
        // Excel needs the mark to read UTF-8.
        file.write_all("\u{feff}".as_bytes()).map_err(|cause| Error::file(path, cause))?;
        let mut results = Self { path, routine, out: csv::Writer::from_writer(file) };
        let names = HEADINGS
            .into_iter()
            .chain(routine.inputs.iter().map(|it| &*it.name))
            .chain(routine.outputs());
        results.write(names.map(str::to_owned).collect()).map(|()| results)
    }

    fn add(&mut self, row: &Row, record: Option<&Record>) -> Result<(), Error> {
        let sent = match record {
            Some(record) if record.may_have_sent && record.status == Status::Done => "yes",
            Some(record) if record.may_have_sent => "maybe",
            _ => "no",
        };
        let (status, reason) =
            record.map_or(("not run".to_owned(), ""), |it| (it.status.to_string(), &it.reason));
        let output = |name: &str| {
            record.and_then(|it| it.outputs.get(name)).map(text_of).unwrap_or_default()
        };
        let own = [row.number.to_string(), status, sent.to_owned(), reason.to_owned()];
        self.write(
            own.into_iter()
                .chain(row.values.values().cloned())
                .chain(self.routine.outputs().map(output))
                .collect(),
        )
    }

    fn write(&mut self, cells: Vec<String>) -> Result<(), Error> {
        let cells = cells.iter().map(|cell| as_csv_text(cell).into_owned());
        let written = self.out.write_record(cells).and_then(|()| Ok(self.out.flush()?));
        written.map_err(|cause| Error::file(self.path, cause))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::file::Input;

    #[test]
    fn no_edit_or_torn_line_lets_a_row_that_may_have_been_sent_run_again() {
        let folder = tempfile::tempdir().unwrap();
        let (file, journal) = (folder.path().join("a.csv"), folder.path().join("journal"));
        let inputs = vec![Input { name: "name".into(), ..Input::default() }];
        let routine = Routine { inputs, ..Routine::default() };
        let open = |rows: &str, repeat| {
            std::fs::write(&file, format!("name\n{}", rows.replace(' ', "\n"))).unwrap();
            Batch::open(&routine, &file, [], &journal, repeat).map_err(|error| error.to_string())
        };
        let batch = open("a b c d", Repeat::Refuse).unwrap();
        assert!(open("a b c d", Repeat::Resume).err().unwrap().contains("already"));
        let keys: Vec<_> = batch.rows.iter().map(|row| row.key.clone()).collect();
        let (path, session) = (batch.path.to_string_lossy().into_owned(), String::new());
        batch
            .journal()
            .append(Line::File { path, keys: keys.clone(), is_again: false, session })
            .unwrap();
        let failed = Record { status: Status::Failed, may_have_sent: false, ..interrupted() };
        for (key, record) in keys.iter().zip([
            Record { status: Status::Done, ..interrupted() },
            interrupted(),
            failed,
        ]) {
            batch.journal().append(Line::Row(key.clone(), record)).unwrap();
        }
        drop(batch);
        File::options().append(true).open(&journal).unwrap().write_all(b"{\"row\":[\"").unwrap();
        for (rows, repeat, expected) in [
            ("a b c d", Repeat::Refuse, Err("it has been run before, with 2 of its 4 rows")),
            ("a b c d", Repeat::Resume, Ok("c")),
            ("B a e c", Repeat::Resume, Ok("e")),
            ("d", Repeat::Resume, Ok("d")),
            ("ax b c d", Repeat::Resume, Err("1 of the rows that were sent have changed")),
            ("a b c d", Repeat::Again, Ok("a")),
        ] {
            match (open(rows, repeat), expected) {
                (Ok(batch), Ok(first)) => assert_eq!(batch.first_values().unwrap()["name"], first),
                (found, expected) => {
                    assert!(found.err().unwrap().contains(expected.unwrap_err()), "{rows}")
                }
            }
        }
    }
}

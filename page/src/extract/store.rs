//! Keeps the rows until the end, since a late row may bring a new column. Those for a file wait on
//! disk, so that their number does not bear on the host's memory.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use tabwire_files::folder_of;
use tabwire_files::save::{self, Existing};
use tabwire_protocol::limits::MIB;
use tabwire_protocol::page::{Extract, Extracted, TableFormat};
use tabwire_protocol::{ErrorKind, RpcError};
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, spawn_blocking};

use super::{format, stop};
use crate::error::{Error, Result};
use crate::line::clip;
use crate::op::Column;

type Row = Vec<String>;

/// The most that is returned in a result, with [`VALUE_BYTES`] for each value beside its text.
const MAX_RETURNED_BYTES: usize = 16 * MIB;
const VALUE_BYTES: usize = 32;
/// The text that a model gets unless it names a number of rows: about 6,000 tokens.
const MODEL_BYTES: usize = 24_000;

const SAMPLE_ROWS: usize = 3;
const SAMPLE_BYTES: usize = 500;
const SAMPLE_VALUE_LENGTH: usize = 60;

pub struct Store {
    /// All of them, or with a file, those for the sample.
    rows: Vec<Row>,
    /// How many more bytes `rows` may take, and what a value counts beside its text.
    room: (usize, usize),
    format: Option<TableFormat>,
    spool: Option<Spool>,
}

/// A temporary file with a line of JSON for each row, and the thread that writes it.
struct Spool {
    path: String,
    existing: Existing,
    batches: mpsc::Sender<Vec<Row>>,
    writing: JoinHandle<io::Result<File>>,
}

impl Store {
    /// Fails now if the file could not be saved in the end.
    pub async fn open(wanted: &Extract, is_model: bool) -> Result<Self> {
        let is_for_model = is_model && wanted.max_rows.is_none() && wanted.format.is_none();
        let room = if is_for_model { (MODEL_BYTES, 3) } else { (MAX_RETURNED_BYTES, VALUE_BYTES) };
        let mut store = Self { rows: Vec::new(), room, format: wanted.format, spool: None };
        let Some(path) = wanted.path.clone() else { return Ok(store) };
        if !Path::new(&path).is_absolute() {
            return Err(Error::invalid("path must be absolute"));
        }
        let format = TableFormat::of_path(&path)?;
        if store.format.replace(format).is_some_and(|given| given != format) {
            return Err(Error::invalid("format and the end of path name different formats"));
        }
        let existing = if is_model { Existing::Keep } else { Existing::ReplaceSameKind };
        let destination = PathBuf::from(&path);
        let opening = spawn_blocking(move || {
            save::check_export(&destination, existing)?;
            tempfile::tempfile_in(folder_of(&destination))
        });
        let mut file = BufWriter::new(joined(&path, opening).await?);
        let (batches, mut queue) = mpsc::channel::<Vec<Row>>(2);
        let writing = spawn_blocking(move || {
            while let Some(batch) = queue.blocking_recv() {
                for row in batch {
                    serde_json::to_writer(&mut file, &row)?;
                    file.write_all(b"\n")?;
                }
            }
            file.into_inner().map_err(io::Error::from)
        });
        store.spool = Some(Spool { path, existing, batches, writing });
        Ok(store)
    }

    /// Adds to `count` those that it keeps.
    pub async fn add(&mut self, rows: Vec<Row>, count: &mut u32) -> Result<()> {
        if let Some(spool) = &self.spool {
            let length = rows.len() as u32;
            self.rows.extend(rows.iter().take(SAMPLE_ROWS - self.rows.len()).cloned());
            spool.batches.send(rows).await.map_err(|_| stop("the file cannot be written"))?;
            *count += length;
            return Ok(());
        }
        for row in rows {
            let size: usize = row.iter().map(|value| value.len() + self.room.1).sum();
            let full = || stop("no more rows fit in a result; give a path to save them all");
            self.room.0 = self.room.0.checked_sub(size).ok_or_else(full)?;
            self.rows.push(row);
            *count += 1;
        }
        Ok(())
    }

    pub async fn finish(self, columns: &[Column], mut result: Extracted) -> Result<Extracted> {
        let slots: Vec<_> = columns.iter().map(|column| column.slot).collect();
        result.columns = distinct_names(columns);
        result.rows = self.rows.into_iter().map(|row| arrange(row, &slots)).collect();
        let is_void = result.count == 0 && !result.complete;
        let Some(format) = self.format.filter(|_| !is_void) else { return Ok(result) };
        let names = result.columns.clone();
        let sample = sample_of(&result.rows);
        let rows = std::mem::replace(&mut result.rows, sample);
        let Some(Spool { path, existing, batches, writing }) = self.spool else {
            let mut bytes = Vec::new();
            format::write(&mut bytes, format, &names, rows.into_iter().map(Ok))
                .map_err(|cause| cannot_write("the rows", &cause))?;
            result.data = Some(String::from_utf8_lossy(&bytes).into_owned());
            return Ok(result);
        };
        drop(batches);
        let mut file = joined(&path, writing).await?;
        let path = if result.ok { path } else { save::partial_path(&path) };
        let destination = PathBuf::from(&path);
        let saving = spawn_blocking(move || {
            file.rewind()?;
            let read =
                |line: io::Result<String>| Ok(arrange(serde_json::from_str(&line?)?, &slots));
            let rows = BufReader::new(file).lines().map(read);
            save::export(&destination, existing, |out| format::write(out, format, &names, rows))
        });
        joined(&path, saving).await?;
        Ok(Extracted { path: Some(path), ..result })
    }
}

async fn joined<T>(path: &str, work: JoinHandle<io::Result<T>>) -> Result<T> {
    work.await.unwrap_or_else(|cause| Err(cause.into())).map_err(|cause| cannot_write(path, &cause))
}

fn cannot_write(path: &str, cause: &io::Error) -> Error {
    let error = RpcError::new(ErrorKind::File, format!("Cannot write {path}: {cause}"));
    error.with_hint("give a new name, in a folder that exists").into()
}

fn arrange(mut row: Row, slots: &[usize]) -> Row {
    slots.iter().map(|slot| row.get_mut(*slot).map(std::mem::take).unwrap_or_default()).collect()
}

/// A second `Name` becomes `Name 2`, as the names are the keys of JSON objects.
fn distinct_names(columns: &[Column]) -> Vec<String> {
    let mut taken = HashSet::new();
    let distinct = |Column { name, .. }: &Column| {
        let numbered = (2..).map(|number| format!("{name} {number}"));
        let numbered = numbered.filter(|name| columns.iter().all(|other| other.name != *name));
        let mut names = std::iter::once(name.clone()).chain(numbered);
        names.find(|name| taken.insert(name.clone())).unwrap_or_default()
    };
    columns.iter().map(distinct).collect()
}

fn sample_of(rows: &[Row]) -> Vec<Row> {
    let clipped = |row: &Row| row.iter().map(|value| clip(value, SAMPLE_VALUE_LENGTH)).collect();
    let mut size = 0;
    let fits = |row: &Row| {
        size += row.iter().map(|value| value.len() + 3).sum::<usize>();
        size <= SAMPLE_BYTES
    };
    rows.iter().take(SAMPLE_ROWS).map(clipped).take_while(fits).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(values: &[&str]) -> Row {
        values.iter().map(|value| (*value).to_owned()).collect()
    }

    #[tokio::test]
    async fn a_late_column_gets_its_place_and_a_model_replaces_no_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("rows.JSONL");
        let wanted = Extract { path: Some(path.display().to_string()), ..Extract::default() };
        let mut store = Store::open(&wanted, true).await.unwrap();
        let mut result = Extracted::default();
        for row in [texts(&["a", "b"]), texts(&["c", "d", "e"])] {
            store.add(vec![row], &mut result.count).await.unwrap();
        }
        let columns = [(0, "x"), (2, "x"), (1, "x 2")];
        let columns = columns.map(|(slot, name)| Column { slot, name: name.into() });
        let result = store.finish(&columns, result).await.unwrap();
        assert_eq!((result.count, result.columns), (2, texts(&["x", "x 3", "x 2"])));
        assert_eq!(
            std::fs::read_to_string(&path).unwrap(),
            "{\"x\":\"a\",\"x 3\":\"\",\"x 2\":\"b\"}\n{\"x\":\"c\",\"x 3\":\"e\",\"x 2\":\"d\"}\n"
        );
        assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1, "the spool was left");
        assert!(Store::open(&wanted, true).await.is_err());
        assert!(Store::open(&wanted, false).await.is_ok());
    }

    #[tokio::test]
    async fn a_run_that_broke_off_replaces_no_earlier_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("rows.jsonl");
        let wanted = Extract { path: Some(path.display().to_string()), ..Extract::default() };
        let columns = [Column { slot: 0, name: "x".into() }];
        for (ok, value, name, held) in [
            (false, "a", "rows.jsonl", "a"),
            (true, "b", "rows.jsonl", "b"),
            (false, "c", "rows.partial.jsonl", "b"),
        ] {
            let mut store = Store::open(&wanted, false).await.unwrap();
            let mut result = Extracted { ok, ..Extracted::default() };
            store.add(vec![texts(&[value])], &mut result.count).await.unwrap();
            let saved = PathBuf::from(store.finish(&columns, result).await.unwrap().path.unwrap());
            assert_eq!(saved, folder.path().join(name));
            for (file, value) in [(&saved, value), (&path, held)] {
                assert_eq!(
                    std::fs::read_to_string(file).unwrap(),
                    format!("{{\"x\":\"{value}\"}}\n")
                );
            }
        }
    }
}

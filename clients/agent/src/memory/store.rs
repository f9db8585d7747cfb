//! The notes of one `agent_id`, in a redb file. It is open only while it is read or written, so
//! runs that share it take turns.

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use redb::{Database, ReadableDatabase, ReadableTable, ReadableTableMetadata, TableDefinition};
use tabwire_files::{Access, create_private_dir};

use super::notes::{Embedding, Note, Origin};
use super::{MAX_NOTES, MemoryStore};
use crate::Error;

const VERSION: u32 = 1;
const META: TableDefinition<&str, u32> = TableDefinition::new("meta");

/// For each text: its time, its source, its embedding model or nothing, and its vector.
const NOTES: TableDefinition<&str, (f64, &str, &str, Vec<f32>)> = TableDefinition::new("notes");

const LOCK_TIMEOUT: Duration = Duration::from_secs(20);

/// No system's lock can be waited for under a deadline.
const LOCK_RETRY: Duration = Duration::from_millis(20);

type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

pub struct Store {
    path: PathBuf,
}

impl Store {
    pub fn new(MemoryStore { folder, agent_id }: MemoryStore) -> Result<Self, Error> {
        // Some file systems take two cases for one name.
        let is_plain = |letter| matches!(letter, 'a'..='z' | '0'..='9' | '-' | '_');
        if !(1..=64).contains(&agent_id.len()) || !agent_id.chars().all(is_plain) {
            return Err(Error::Settings(format!(
                "{agent_id:?} is no agent id. Use up to 64 lower-case letters, digits, - and _."
            )));
        }
        create_private_dir(&folder).map_err(|cause| Error::file(&folder, cause))?;
        Ok(Self { path: folder.join(format!("{agent_id}.redb")) })
    }

    /// Oldest first.
    pub async fn load(&self) -> Result<Vec<Note>, Error> {
        self.locked(|path| read(&open(path)?)).await
    }

    pub async fn add(&self, notes: Vec<Note>) -> Result<(), Error> {
        self.locked(move |path| write(&open(path)?, &notes)).await
    }

    /// Replaces the notes that have these texts. It takes a new file, since the free pages of the
    /// old one would still hold them.
    pub async fn rewrite(&self, mut replacements: HashMap<String, Note>) -> Result<(), Error> {
        self.locked(move |path| {
            let notes = read(&open(path)?)?.into_iter();
            let notes: Vec<_> =
                notes.map(|it| replacements.remove(&it.text).unwrap_or(it)).collect();
            let draft = path.with_extension("new");
            private().truncate(true).open(&draft)?;
            write(&open(&draft)?, &notes)?;
            Ok(fs::rename(draft, path)?)
        })
        .await
    }

    async fn locked<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Path) -> Outcome<T> + Send + 'static,
    ) -> Result<T, Error> {
        let path = self.path.clone();
        let working = tokio::task::spawn_blocking(move || {
            let _lock = lock(&path.with_extension("lock"))?;
            work(&path)
        });
        let outcome = working.await.unwrap_or_else(|_| Err("it is damaged".into()));
        outcome.map_err(|cause| {
            Error::file(&self.path, format!("this memory cannot be used: {cause}"))
        })
    }
}

fn private() -> fs::OpenOptions {
    let mut options = Access::Private.options();
    options.read(true).write(true).create(true);
    options
}

fn lock(path: &Path) -> Outcome<File> {
    let (file, began) = (private().open(path)?, Instant::now());
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) if began.elapsed() < LOCK_TIMEOUT => {
                std::thread::sleep(LOCK_RETRY);
            }
            Err(TryLockError::WouldBlock) => return Err("another run does not let go of it".into()),
            Err(TryLockError::Error(cause)) => return Err(cause.into()),
        }
    }
}

fn open(path: &Path) -> Outcome<Database> {
    // redb would make it with the umask's permissions.
    private().open(path)?;
    let database = Database::create(path)?;
    let version = match database.begin_read()?.open_table(META) {
        Err(redb::TableError::TableDoesNotExist(_)) => None,
        meta => meta?.get("version")?.map(|version| version.value()),
    };
    match version {
        Some(VERSION) => {}
        Some(other) => Err(format!(
            "it has version {other}, and this tabwire reads {VERSION}; update tabwire"
        ))?,
        None => write(&database, &[])?,
    }
    Ok(database)
}

fn read(database: &Database) -> Outcome<Vec<Note>> {
    let mut notes = Vec::new();
    for row in database.begin_read()?.open_table(NOTES)?.iter()? {
        let (text, rest) = row?;
        let (time, source, model, vector) = rest.value();
        let note = Note::new(text.value().to_owned(), source.to_owned(), time, Origin::EarlierRun);
        let embedding = (!model.is_empty()).then(|| Embedding { model: model.to_owned(), vector });
        notes.push(Note { embedding, ..note });
    }
    notes.sort_by(|one, other| one.time.total_cmp(&other.time));
    Ok(notes)
}

fn write(database: &Database, notes: &[Note]) -> Outcome<()> {
    let transaction = database.begin_write()?;
    transaction.open_table(META)?.insert("version", VERSION)?;
    let mut table = transaction.open_table(NOTES)?;
    for note in notes {
        let embedding = note.embedding.as_ref().map(|it| (&*it.model, it.vector.clone()));
        let (model, vector) = embedding.unwrap_or_default();
        table.insert(&*note.text, (note.time, &*note.source, model, vector))?;
    }
    if let excess @ 1.. = usize::try_from(table.len()?)?.saturating_sub(MAX_NOTES) {
        let mut ages = Vec::new();
        for row in table.iter()? {
            let (text, rest) = row?;
            ages.push((rest.value().0, text.value().to_owned()));
        }
        ages.sort_by(|one, other| one.0.total_cmp(&other.0));
        for (_, text) in ages.iter().take(excess) {
            table.remove(&**text)?;
        }
    }
    drop(table);
    Ok(transaction.commit()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn store_in(folder: &Path) -> Store {
        Store::new(MemoryStore { folder: folder.to_owned(), agent_id: "shop".into() }).unwrap()
    }

    fn note(text: &str, time: usize) -> Note {
        Note::new(text.into(), "step 1".into(), time as f64, Origin::Conversation(0))
    }

    #[tokio::test]
    async fn runs_that_share_a_store_lose_no_note_but_the_oldest() {
        let folder = tempfile::tempdir().unwrap();
        let (one, other) = (store_in(folder.path()), store_in(folder.path()));
        let many = (0..MAX_NOTES).map(|at| note(&format!("note {at}"), at)).collect();
        let mut last = note("last", MAX_NOTES);
        last.set_embedding("mini".into(), vec![0.6, 0.8]);
        tokio::try_join!(one.add(many), other.add(vec![last])).unwrap();
        let notes = one.load().await.unwrap();
        assert_eq!((notes.len(), &*notes[0].text), (MAX_NOTES, "note 1"));
        assert_eq!(notes[MAX_NOTES - 1].embedding.as_ref().unwrap().vector, [0.6, 0.8]);
    }

    #[tokio::test]
    async fn a_file_that_it_cannot_read_is_named_and_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let store = store_in(folder.path());
        let database = open(&store.path).unwrap();
        let transaction = database.begin_write().unwrap();
        transaction.open_table(META).unwrap().insert("version", 2).unwrap();
        transaction.commit().unwrap();
        drop(database);
        let refusal = store.load().await.unwrap_err().to_string();
        assert!(refusal.contains("shop.redb") && refusal.contains("version 2"), "{refusal}");
        fs::write(&store.path, "Not a database").unwrap();
        assert!(store.add(vec![note("new", 0)]).await.is_err());
        assert_eq!(fs::read(&store.path).unwrap(), b"Not a database");
        let outside = MemoryStore { folder: folder.path().into(), agent_id: "../shop".into() };
        assert!(Store::new(outside).is_err());
    }
}

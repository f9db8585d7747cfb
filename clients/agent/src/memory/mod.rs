//! Keeps what has left the conversation, and brings it back when it bears on a step.

mod notes;
mod ranking;
mod store;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use self::notes::Note;
pub(crate) use self::ranking::Query;
use self::store::Store;
use crate::Error;
use crate::history::History;
use crate::model::{Caller, Embedder, ModelError};

/// Beyond this many, the oldest notes are forgotten.
const MAX_NOTES: usize = 5000;

/// Gemini takes 100 texts in a call.
const EMBEDDING_BATCH: usize = 64;

/// How an agent remembers. By default it recalls by words, and forgets all when it ends.
#[derive(Clone, Default)]
pub struct MemoryConfig {
    /// Recalls by meaning too. It gets the notes, the task, and each step's goal and page headings.
    pub embedder: Option<Arc<dyn Embedder>>,
    /// Where the notes are kept for later runs.
    pub store: Option<MemoryStore>,
}

/// The file `<folder>/<agent_id>.redb`, which only its owner can read.
#[derive(Clone, Debug)]
pub struct MemoryStore {
    /// It is made if it is missing.
    pub folder: PathBuf,
    /// Up to 64 lower-case letters, digits, `-` and `_`. Runs that give the same one share notes.
    pub agent_id: String,
}

pub(crate) struct Memory {
    embedder: Option<Arc<dyn Embedder>>,
    store: Option<Store>,
    /// Oldest first.
    notes: Vec<Note>,
    /// How many of the history's items have been made into notes.
    noted_items: usize,
    /// The last step's queries. The task is the same at each step, and the page often is.
    query_vectors: HashMap<String, Vec<f32>>,
}

impl Memory {
    pub async fn open(config: MemoryConfig, caller: &Caller) -> Result<Self, Error> {
        let store = config.store.map(Store::new).transpose()?;
        let mut notes = Vec::new();
        if let Some(store) = &store {
            notes = store.load().await?;
            // An earlier run may not have known that these were secrets.
            let masked = notes
                .iter()
                .filter_map(|note| Some((note.text.clone(), note.masked(&caller.secrets)?)));
            let masked: HashMap<_, _> = masked.collect();
            if !masked.is_empty() {
                store.rewrite(masked).await?;
                notes = store.load().await?;
            }
        }
        let model = config.embedder.as_ref().map(|embedder| embedder.name());
        for note in &mut notes {
            note.embedding.take_if(|embedding| Some(&*embedding.model) != model);
        }
        Ok(Self {
            embedder: config.embedder,
            store,
            notes,
            noted_items: 0,
            query_vectors: HashMap::new(),
        })
    }

    /// The best notes for the queries, as lines. The model still has the history's items from
    /// `first_in_view` on.
    pub async fn recall(
        &mut self,
        history: &History,
        first_in_view: usize,
        queries: &[Query],
        caller: &Caller,
    ) -> String {
        self.take_notes(history);
        let last = history.history.len().saturating_sub(1);
        let is_gone = |note: &Note| note.has_left_view(first_in_view, last);
        if !self.notes.iter().any(is_gone) {
            return String::new();
        }
        self.keep(is_gone, caller).await;
        let texts: Vec<_> = queries.iter().map(|it| caller.secrets.masked(&it.text)).collect();
        let vectors = self.embed_queries(&texts, caller).await;
        let gone: Vec<_> = self.notes.iter().filter(|note| is_gone(note)).collect();
        let best = ranking::best(&gone, queries, &vectors);
        best.iter().map(|note| note.line() + "\n").collect()
    }

    /// Stores the rest of a run, if there is a store.
    pub async fn conclude(&mut self, history: &History, caller: &Caller) {
        if self.store.is_some() {
            self.take_notes(history);
            self.keep(|_| true, caller).await;
        }
    }

    fn take_notes(&mut self, history: &History) {
        for (place, (number, item)) in history.numbered().enumerate().skip(self.noted_items) {
            for mut note in notes::of(place, number, item) {
                if let Some(same) = self.notes.iter().position(|old| old.text == note.text) {
                    note.embedding = self.notes.remove(same).embedding;
                }
                self.notes.push(note);
            }
        }
        self.noted_items = history.history.len();
        self.notes.drain(..self.notes.len().saturating_sub(MAX_NOTES));
    }

    /// Embeds and stores these notes. The run goes on without what fails.
    async fn keep(&mut self, is_meant: impl Fn(&Note) -> bool, caller: &Caller) {
        let is_bare =
            |at: &usize| is_meant(&self.notes[*at]) && self.notes[*at].embedding.is_none();
        let bare: Vec<_> = (0..self.notes.len()).filter(is_bare).collect();
        for batch in bare.chunks(EMBEDDING_BATCH) {
            let Some(model) = self.embedder.as_ref().map(|it| it.name().to_owned()) else { break };
            let texts: Vec<_> = batch.iter().map(|at| self.notes[*at].text.clone()).collect();
            for (at, vector) in batch.iter().zip(self.embed(&texts, caller).await) {
                self.notes[*at].set_embedding(model.clone(), vector);
            }
        }
        let Some(store) = &self.store else { return };
        let mut fresh = Vec::new();
        for note in self.notes.iter_mut().filter(|note| is_meant(note) && !note.is_stored) {
            note.is_stored = true;
            fresh.push(note.clone());
        }
        if !fresh.is_empty()
            && let Err(error) = store.add(fresh).await
        {
            caller.notice_fallback(&error, "without storing notes for later runs");
            self.store = None;
        }
    }

    async fn embed_queries(&mut self, texts: &[String], caller: &Caller) -> Vec<Vec<f32>> {
        self.query_vectors.retain(|text, _| texts.contains(text));
        let new = texts.iter().filter(|text| !self.query_vectors.contains_key(*text));
        let new: Vec<_> = new.cloned().collect();
        let vectors = self.embed(&new, caller).await;
        self.query_vectors.extend(new.into_iter().zip(vectors));
        let all = texts.iter().map(|text| self.query_vectors.get(text).cloned());
        all.collect::<Option<_>>().filter(|_| self.embedder.is_some()).unwrap_or_default()
    }

    /// A vector of length 1 for each text, or none at all.
    async fn embed(&mut self, texts: &[String], caller: &Caller) -> Vec<Vec<f32>> {
        let Some(embedder) = self.embedder.clone().filter(|_| !texts.is_empty()) else {
            return Vec::new();
        };
        let error = match caller.retrying(|| embedder.embed(texts)).await {
            Ok(vectors) if vectors.len() == texts.len() => {
                return vectors.into_iter().map(ranking::normalized).collect();
            }
            Ok(vectors) => {
                let counts = format!("it has {} vectors for {} texts", vectors.len(), texts.len());
                ModelError::Malformed(counts).into()
            }
            Err(Error::Stopped) => return Vec::new(),
            Err(error) => error,
        };
        let cause = format!("{} gave no embeddings. {error}", embedder.name());
        caller.notice_fallback(&cause, "with recall by words");
        self.embedder = None;
        Vec::new()
    }
}

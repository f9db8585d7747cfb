//! A history as a GIF, an HTML report or a Playwright script. Each replaces only its own kind of file.

mod gif;
mod html;
mod playwright;
mod story;

use std::path::Path;

use tabwire_files::save::Kind;

use crate::history::History;
use crate::{Error, outputs};

#[derive(Clone, Copy)]
pub(crate) enum Export {
    Report,
    Script,
    Gif,
}

impl Export {
    pub fn kind(self) -> Kind {
        match self {
            Self::Report => outputs::REPORT,
            Self::Script => outputs::SCRIPT,
            Self::Gif => outputs::GIF,
        }
    }

    /// The bytes for the file at `path`.
    pub fn render(self, history: &History, path: &Path) -> Result<Vec<u8>, Error> {
        match self {
            Self::Report => Ok(html::report(history).into_bytes()),
            Self::Script => Ok(playwright::script(history).into_bytes()),
            Self::Gif => gif::film(history).map_err(|cause| Error::file(path, cause)),
        }
    }

    fn save(self, history: &History, path: &Path) -> Result<(), Error> {
        outputs::replace(path, self.kind(), history, &self.render(history, path)?).map(drop)
    }
}

impl History {
    /// Writes the task, and then each step's screenshot with its number and goal.
    pub fn save_as_gif(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        Export::Gif.save(self, path.as_ref())
    }

    /// Writes one page that tells each step, with the page after it and what was sent. It runs and loads nothing.
    pub fn save_as_html(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        Export::Report.save(self, path.as_ref())
    }

    /// Writes a Python script that repeats the actions in a browser of its own.
    pub fn save_as_playwright_script(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        Export::Script.save(self, path.as_ref())
    }
}

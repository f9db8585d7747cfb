//! A history as a GIF, an HTML report or a Playwright script.

mod gif;
mod html;
mod playwright;

use std::path::Path;

use crate::history::History;
use crate::{Error, files};

impl History {
    /// Writes the task, and then each step's screenshot with its number and goal.
    pub fn save_as_gif(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        files::write(path, &gif::film(self).map_err(|cause| Error::file(path, cause))?)
    }

    /// Writes one file with each step's screenshot, goal and results. It runs and loads nothing.
    pub fn save_as_html(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        files::write(path.as_ref(), html::report(self).as_bytes())
    }

    /// Writes a Python script that repeats the actions in a browser of its own.
    pub fn save_as_playwright_script(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        files::write(path.as_ref(), playwright::script(self).as_bytes())
    }
}

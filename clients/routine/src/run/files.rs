//! What a run leaves on disk. It replaces no file.

use std::fs;
use std::io::{self, Read};
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use tabwire_files::{Access, Numbering, create_numbered, create_private_dir};
use tabwire_sdk::Client;
use tabwire_sdk::page::Screenshot;

use super::RunOptions;
use crate::Error;

const KEPT_PICTURES: usize = 200;

/// Where an output of this name goes, if it may.
pub fn output_path(name: &str, options: &RunOptions) -> Result<PathBuf, Error> {
    let wanted = options.output_dir.join(name);
    let path = match &options.roots {
        Some(roots) => {
            roots.writable(&wanted).map_err(|cause| Error::Invalid(cause.to_string()))?
        }
        None => std::path::absolute(&wanted).map_err(|cause| Error::file(&wanted, cause))?,
    };
    match path.parent().is_some_and(|folder| folder.is_dir()) {
        true => Ok(path),
        false => Err(Error::file(&path, "its folder does not exist")),
    }
}

pub fn save_output(
    name: &str,
    mut content: impl Read,
    options: &RunOptions,
) -> Result<PathBuf, Error> {
    let wanted = output_path(name, options)?;
    let mut saving = || {
        let (path, mut file) = create_numbered(&wanted, Numbering::Dash, Access::Umask)?;
        io::copy(&mut content, &mut file).map(|_| path)
    };
    saving().map_err(|cause| Error::file(&wanted, cause))
}

/// A page with an open dialog gives none.
pub async fn save_picture(client: &Client, routine: &str, options: &RunOptions) -> Option<PathBuf> {
    let folder = options.picture_dir.as_ref()?;
    let capture = client.page().screenshot(Screenshot::default()).await.ok()?;
    let bytes = BASE64_STANDARD.decode(capture.data?).ok()?;
    create_private_dir(folder).ok()?;
    let mut earlier: Vec<_> =
        fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path()).collect();
    earlier.sort();
    earlier.iter().rev().skip(KEPT_PICTURES).for_each(|old| drop(fs::remove_file(old)));
    let name = format!("{}-{routine}.png", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"));
    let (path, mut file) =
        create_numbered(&folder.join(name), Numbering::Dash, Access::Private).ok()?;
    io::Write::write_all(&mut file, &bytes).ok().map(|()| path)
}

//! The flag that limits which local files a model can reach.

use std::path::PathBuf;

use anyhow::Result;
use tabwire_sdk::FileRoots;

use crate::connection::Connection;

#[derive(Debug, clap::Args)]
#[group(id = "roots")]
pub struct Args {
    /// A folder whose files may be uploaded and written; repeat it for more [default: the MCP
    /// client's roots or the working folder, and the download folder]
    #[arg(long, value_name = "DIR")]
    root: Vec<PathBuf>,
}

impl Args {
    pub fn resolve(&self, connection: &Connection) -> Result<FileRoots> {
        let private = connection
            .secrets_file
            .iter()
            .chain(&connection.settings_file)
            .chain(&connection.socket_dir);
        Ok(private.fold(FileRoots::new(&self.root)?, FileRoots::deny))
    }
}

//! `tabwire isolate` and `tabwire reset-context`.

use std::path::PathBuf;

use anyhow::Result;

use crate::connection::Connection;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Give the session a browser context of its own, in a browser that `connect` serves
    Isolate {
        /// What its pages are allowed, such as geolocation,notifications; none, to take all back
        #[arg(long, value_name = "NAMES", value_delimiter = ',', num_args = 0..)]
        permissions: Option<Vec<String>>,
        /// Load its cookies from this JSON file, and save them there
        #[arg(long, value_name = "FILE")]
        cookies_file: Option<PathBuf>,
    },
    /// Close the tabs of the session's own context, and forget all that they stored
    ResetContext,
}

impl Command {
    pub async fn run(self, connection: &Connection) -> Result<()> {
        let client = connection.open().await?;
        match self {
            Self::ResetContext => client.reset_context().await?,
            Self::Isolate { permissions, cookies_file } => {
                let names: Option<Vec<_>> = permissions.as_ref().map(|names| {
                    names.iter().map(|name| name.trim()).filter(|name| !name.is_empty()).collect()
                });
                client.isolate_session(names.as_deref(), cookies_file.as_deref()).await?;
            }
        }
        Ok(())
    }
}

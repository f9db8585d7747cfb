//! The flags that choose a browser and a session.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use tabwire_installer::{Installation, Machine, profiles};
use tabwire_sdk::{Client, Options, connected_instances};

/// The session that Open Browser Use scripts get when they name none.
const DEFAULT_SESSION: &str = "obu-cli";

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct Connection {
    /// The session to work in; use one id for one task
    #[arg(long, global = true, value_name = "ID", default_value = DEFAULT_SESSION)]
    pub session_id: String,
    /// How long a call may take, such as 500ms or 1m30s [default: 10s, or the page verb's own]
    #[arg(long, global = true, value_name = "TIME", value_parser = parse_timeout)]
    pub timeout: Option<Duration>,
    /// The browser, such as chrome, chromium or edge
    #[arg(long, global = true, value_name = "NAME")]
    pub browser: Option<String>,
    /// The profile: its folder, its name, or its extension instance id
    #[arg(long, global = true, value_name = "NAME")]
    pub profile: Option<String>,
    /// Use this socket instead of looking for one
    #[arg(long, global = true, value_name = "PATH")]
    pub socket: Option<PathBuf>,
    /// The socket folder, in place of TABWIRE_SOCKET_DIR or the usual one
    #[arg(long, global = true, value_name = "DIR")]
    pub socket_dir: Option<PathBuf>,
}

impl Connection {
    pub async fn open(&self) -> Result<Client> {
        Ok(Client::connect(self.options().await?.session_id(&self.session_id)).await?)
    }

    /// Options with a session of their own.
    pub async fn options(&self) -> Result<Options> {
        let mut options = Options::default().timeout(self.timeout.unwrap_or(DEFAULT_TIMEOUT));
        if let Some(socket) = &self.socket {
            return Ok(options.socket(std::path::absolute(socket)?));
        }
        if let Some(folder) = &self.socket_dir {
            options = options.socket_dir(folder);
        }
        if self.browser.is_none() && self.profile.is_none() {
            return Ok(options);
        }
        let connected = connected_instances(&options).await?;
        let (browser, profile) = (self.browser.as_deref(), self.profile.as_deref());
        let instance = profiles::select(
            &Machine::current()?,
            &Installation::of_user()?,
            &connected,
            browser,
            profile,
        )?;
        Ok(options.instance(instance))
    }
}

fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
    let timeout = humantime::parse_duration(text).ok().filter(|timeout| !timeout.is_zero());
    timeout.ok_or("write a time above zero with its unit, such as 500ms, 10s or 1m30s")
}

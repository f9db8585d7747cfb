//! The flags that choose a browser and a session.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use serde_json::json;
use tabwire_commands::DEFAULT_TIMEOUT;
use tabwire_commands::values::parse_timeout;
use tabwire_protocol::methods::{self, ConfigureSession, Method};
use tabwire_protocol::policy::Pattern;
use tabwire_sdk::{Client, Options, SHARED_SESSION, Secret, Settings, secrets};

const SESSION_VARIABLE: &str = "TABWIRE_SESSION";

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct Connection {
    /// The session to work in; use one id for one task [default: TABWIRE_SESSION; else this shell's, or for mcp, serve-cdp, agent, replay and routine a new one]
    #[arg(long, global = true, value_name = "ID")]
    pub session_id: Option<String>,
    /// How long a call may take, such as 500ms or 1m30s [default: 10s, or the page verb's own]
    #[arg(long, global = true, value_name = "TIME", value_parser = parse_timeout)]
    pub timeout: Option<Duration>,
    /// The browser, such as chrome, chromium or edge
    #[arg(long, global = true, value_name = "NAME")]
    pub browser: Option<String>,
    /// The profile: its folder, its name, or its extension instance id
    #[arg(long, global = true, value_name = "NAME")]
    pub profile: Option<String>,
    /// Reach the browser through this command, such as "ssh laptop tabwire relay"
    #[arg(long, global = true, value_name = "COMMAND")]
    pub via: Option<String>,
    /// Use this socket instead of looking for one
    #[arg(long, global = true, value_name = "PATH")]
    pub socket: Option<PathBuf>,
    /// The socket folder, in place of TABWIRE_SOCKET_DIR or the usual one
    #[arg(long, global = true, value_name = "DIR")]
    pub socket_dir: Option<PathBuf>,
    /// JSON with the session's secrets, such as {"example.com": {"password": "…"}}
    #[arg(long, global = true, value_name = "FILE")]
    pub secrets_file: Option<PathBuf>,
    /// A site for the secrets that the file gives none; repeat it for more
    #[arg(long, global = true, value_name = "SITE")]
    pub secrets_origin: Vec<Pattern>,
    /// JSON with the settings of the session's tabs, such as {"locale": "de-CH"}
    #[arg(long, global = true, value_name = "FILE")]
    pub settings_file: Option<PathBuf>,
    /// The file may be a pipe, which can be read only once.
    #[arg(skip)]
    secrets: OnceLock<Vec<Secret>>,
}

impl Connection {
    pub fn refuse_settings(&self) -> Result<()> {
        ensure!(
            self.settings_file.is_none(),
            "--settings-file is for a session; give it to the commands that work in one"
        );
        Ok(())
    }

    pub async fn open(&self) -> Result<Client> {
        Ok(Client::connect(self.shell_options().await?).await?)
    }

    /// The session of `--session-id`, or else of the variable.
    pub fn named_session(&self) -> Option<String> {
        let variable = || std::env::var(SESSION_VARIABLE).ok().filter(|id| !id.is_empty());
        self.session_id.clone().or_else(variable)
    }

    /// Options for the session that was named, or else for that of this shell or agent.
    pub async fn shell_options(&self) -> Result<Options> {
        let options = self.options()?;
        Ok(options.session_id(match self.named_session() {
            Some(session) => session,
            None => crate::shells::session(self).await?,
        }))
    }

    /// Options for the session that was named, or else for the shared one.
    pub fn session_options(&self) -> Result<Options> {
        Ok(self.options()?.session_id(self.named_session().as_deref().unwrap_or(SHARED_SESSION)))
    }

    /// Options for the session that was named, or else for a new one.
    pub fn server_options(&self) -> Result<Options> {
        Ok(self.named_session().iter().fold(self.options()?, Options::session_id))
    }

    /// Options with a session of their own.
    pub fn options(&self) -> Result<Options> {
        let mut options = self.route()?;
        if let Some(file) = &self.settings_file {
            let unusable =
                |cause| anyhow!("Cannot use the settings in {}: {cause}", file.display());
            options = options.settings(read_settings(file).map_err(unusable)?);
        }
        Ok(options.secrets(self.secrets()?))
    }

    /// Options that only lead to the browser.
    pub fn route(&self) -> Result<Options> {
        ensure!(
            self.via.is_none() || (self.socket.is_none() && self.socket_dir.is_none()),
            "--socket and --socket-dir are about this machine; put them inside the --via command"
        );
        let mut options = Options::default().timeout(self.timeout.unwrap_or(DEFAULT_TIMEOUT));
        if let Some(socket) = &self.socket {
            options = options.socket(std::path::absolute(socket)?);
        }
        options = self.socket_dir.iter().fold(options, Options::socket_dir);
        // A script passes an unset variable as an empty word.
        options =
            self.browser.iter().filter(|name| !name.is_empty()).fold(options, Options::browser);
        options =
            self.profile.iter().filter(|name| !name.is_empty()).fold(options, Options::profile);
        Ok(self.via.iter().fold(options, Options::via))
    }

    pub fn secrets(&self) -> Result<Vec<Secret>> {
        let Some(file) = &self.secrets_file else {
            ensure!(self.secrets_origin.is_empty(), "--secrets-origin needs --secrets-file");
            return Ok(Vec::new());
        };
        let read = match self.secrets.get() {
            Some(read) => read.clone(),
            None => secrets::read_file(file, &self.secrets_origin)?,
        };
        Ok(self.secrets.get_or_init(|| read).clone())
    }

    pub fn require_local(&self, command: &str) -> Result<()> {
        ensure!(self.via.is_none(), "{command} takes no --via; run it on the browser's machine");
        Ok(())
    }
}

fn read_settings(file: &Path) -> Result<Settings> {
    let text = tabwire_config::text::read_file(file)?;
    let settings: serde_json::Value = tabwire_config::json::parse(&text)?;
    // The host's own check words its errors better than serde does.
    let params = json!({ "session_id": SHARED_SESSION, "turn_id": "check", "settings": settings });
    methods::check(ConfigureSession::NAME, &params.to_string())?;
    // From the text, where a setting that is given twice still shows.
    Ok(tabwire_config::json::parse(&text)?)
}

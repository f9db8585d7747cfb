//! What `agent` and `replay` share: the browser, the session, and what may be used in it.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use tabwire_agent::Control;
use tabwire_config::Config;
use tabwire_installer::{Installation, Machine, launch};
use tabwire_protocol::policy::{Edit, Hook, Site, Switch};
use tabwire_sdk::{Client, Error, KeepStatus, Options, Pattern, Secret};

use crate::connection::Connection;
use crate::launch::Startup;
use crate::output::complain;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Browser")]
pub struct Workplace {
    /// Use only this site, such as example.com or '*.example.com'; repeat it for more
    #[arg(long, alias = "allowed-domains", value_name = "SITE", value_delimiter = ',')]
    pub allowed_domain: Vec<Pattern>,
    /// Stop every request that would change something
    #[arg(long)]
    read_only: bool,
    /// A local file that may be uploaded; repeat it for more
    #[arg(long, value_name = "FILE")]
    pub file: Vec<PathBuf>,
    /// Where files are saved: PDFs, tables, fetched files and a routine's downloads
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub output_dir: PathBuf,
    /// Leave the tabs open, in the session
    #[arg(long, conflicts_with = "launch")]
    keep_tabs: bool,
    /// Start a separate browser, and close it at the end
    #[arg(long)]
    launch: bool,
    /// With --launch, show no window
    #[arg(long, requires = "launch")]
    headless: bool,
    /// With --launch, the profile folder [default: a throwaway one]
    #[arg(long, value_name = "DIR", requires = "launch")]
    user_data_dir: Option<PathBuf>,
    /// With --launch, a flag for the browser, such as --browser-flag=--lang=de; repeat it for more
    #[arg(long, value_name = "FLAG", requires = "launch", allow_hyphen_values = true)]
    browser_flag: Vec<String>,
    #[command(flatten, next_help_heading = "With --launch")]
    startup: Startup,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Files to write")]
pub struct Exports {
    /// Each step's screenshot and goal, as an animation
    #[arg(long, value_name = "FILE")]
    pub save_gif: Option<PathBuf>,
    /// Each step's screenshot, goal and results, as one HTML file
    #[arg(long, value_name = "FILE")]
    pub save_report: Option<PathBuf>,
    /// The actions, as a Python script for Playwright
    #[arg(long, value_name = "FILE")]
    pub save_playwright: Option<PathBuf>,
}

impl Workplace {
    /// A secret with no site of its own is for the allowed domains, and the sites of the URLs in `words`.
    pub fn secrets<'a>(
        &self,
        connection: &Connection,
        words: impl Iterator<Item = &'a str>,
    ) -> Result<Vec<Secret>> {
        let mut sites = self.allowed_domain.clone();
        let urls = words.filter_map(|word| {
            Some(word[word.find("http")?..].trim_end_matches(|it| ".,;:!?)>\"'".contains(it)))
        });
        for site in urls.filter_map(Site::parse).map(Pattern::from) {
            sites.extend(Some(site).filter(|site| !sites.contains(site)));
        }
        let mut secrets = connection.secrets()?;
        if sites.is_empty() && secrets.iter().any(|secret| secret.origins.is_empty()) {
            complain(
                "warning: a secret with no site is masked, and never typed; use --secrets-origin",
            );
        }
        let without_site = secrets.iter_mut().filter(|secret| secret.origins.is_empty());
        without_site.for_each(|secret| secret.origins.clone_from(&sites));
        Ok(secrets)
    }

    /// Does `work` in a session, and then closes what was opened for it, however it ends.
    pub async fn work_in(
        &self,
        connection: &Connection,
        title: &str,
        work: impl AsyncFnOnce(Client) -> Result<()>,
    ) -> Result<()> {
        let options = connection.server_options()?.read_only(self.read_only);
        if self.launch {
            return self.work_in_launched(connection, options, work).await;
        }
        ensure!(
            self.startup == Startup::default(),
            "A running browser cannot be given a proxy, a window size or the like; pass --launch"
        );
        let client = match Client::connect(options).await {
            Err(error @ Error::NoBrowser(_)) => bail!("{error} Or pass --launch."),
            client => client?,
        };
        let earlier: Vec<_> = client.get_tabs().await?.iter().map(|tab| tab.id).collect();
        if earlier.is_empty() {
            client.name_session(title).await?;
        }
        let outcome = work(client.clone()).await;
        let finalizing = async {
            let tabs = client.get_tabs().await?;
            let kept = tabs.iter().filter(|tab| self.keep_tabs || earlier.contains(&tab.id));
            let keep: Vec<_> = kept.map(|tab| (tab.id, KeepStatus::Handoff)).collect();
            for warning in client.finalize_tabs_with_warnings(&keep).await? {
                complain(format!("warning: {warning}"));
            }
            Ok::<_, Error>(())
        };
        match finalizing.await {
            Err(error) => complain(format!("warning: the tabs were not closed: {error}")),
            Ok(()) if self.keep_tabs => {
                complain(format!("The tabs stay in the session {}.", client.session_id()))
            }
            Ok(()) => {}
        }
        outcome
    }

    async fn work_in_launched(
        &self,
        connection: &Connection,
        options: Options,
        work: impl AsyncFnOnce(Client) -> Result<()>,
    ) -> Result<()> {
        ensure!(
            connection.via.is_none() && connection.socket.is_none() && connection.profile.is_none(),
            "--launch starts a browser of its own, and takes no --via, --socket or --profile"
        );
        let scratch = tempfile::Builder::new().prefix("tabwire-").tempdir()?;
        let inside = |name: &str| scratch.path().join(name);
        let mut installation = Installation::of_user()?;
        if self.user_data_dir.is_none() {
            // A throwaway profile leaves no registration behind, but the user's policy holds in it.
            let config = Config::file(installation.home());
            installation = Installation::at(inside("home"));
            std::fs::create_dir(installation.home())?;
            if config.exists() {
                std::fs::write(Config::file(installation.home()), std::fs::read(config)?)?;
            }
            // It holds nothing of the user's, but a window shares their clipboard.
            let hooks = [Hook::Claim, Hook::History].into_iter();
            let hooks = hooks.chain(self.headless.then_some(Hook::Clipboard));
            let mut edits: Vec<_> = hooks.map(|hook| Edit::ModelAllow(hook, true)).collect();
            edits.push(Edit::Switch(Switch::ModelAllSites, true));
            Config::edit_policy(installation.home(), &edits)?;
        }
        let wanted = launch::Options {
            settings: self.startup.settings(self.browser_flag.clone(), connection)?,
            browser: connection.browser.clone(),
            headless: self.headless,
            user_data_dir: self.user_data_dir.clone().unwrap_or_else(|| inside("profile")),
            socket_dir: Some(inside("run")),
        };
        let launched = launch::launch(&Machine::current()?, &installation, wanted).await?;
        let options = options.socket_dir(inside("run")).instance(launched.instance.clone());
        let outcome = async { work(Client::connect(options).await?).await }.await;
        launched.close().await;
        outcome
    }
}

/// Turns a signal into a stop, and then lets `work` end by itself, so that it can save and clean up.
pub async fn until_stopped<T>(
    control: Control,
    signal: impl Future<Output = ()>,
    work: impl Future<Output = T>,
) -> T {
    let mut work = std::pin::pin!(work);
    tokio::select! {
        biased;
        () = signal => control.stop(),
        outcome = &mut work => return outcome,
    }
    work.await
}

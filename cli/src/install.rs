//! The commands that install, launch and check tabwire.

use std::path::PathBuf;

use anyhow::{Result, bail};
use tabwire_installer::agents::{self, Agent};
use tabwire_installer::{Error, Installation, Machine, Manifest, alias, doctor, setup};

use crate::connection::Connection;
use crate::output::{print_json, say};
use crate::{launch, setup_agents};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Install the host and the extension, and register the host with your browsers
    Setup {
        #[command(flatten)]
        host: Host,
        /// Register for this profile folder alone
        #[arg(long, value_name = "DIR")]
        user_data_dir: Option<PathBuf>,
        /// Also add the commands obu and open-browser-use, unless other programs have those names
        #[arg(long)]
        alias: bool,
        /// Also add the MCP server to an agent: claude, codex, cursor, vscode or gemini
        #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = Agent::named)]
        agent: Vec<&'static Agent>,
        /// Take the MCP server out of those agents, and do nothing else
        #[arg(long, requires = "agent", conflicts_with_all = ["alias", "user_data_dir", "extension_id", "path"])]
        remove: bool,
        /// Print what was done as JSON
        #[arg(long)]
        json: bool,
        /// Accepted for existing scripts: setup never opens anything
        #[arg(long, hide = true)]
        no_open: bool,
        /// Accepted for existing scripts: the extension is always loaded unpacked
        #[arg(hide = true, value_parser = ["beta"])]
        channel: Option<String>,
    },
    /// Try each link, and name the broken one and its fix
    Doctor {
        /// Print the checks as JSON
        #[arg(long)]
        json: bool,
    },
    /// Start a separate browser with the extension loaded, until you close it or press Ctrl-C
    Launch(launch::Args),
    /// Remove the host, its registrations with browsers and agents, and the extension's files
    Uninstall,
    /// Print the native-messaging manifest
    Manifest(Host),
    /// Write the native-messaging manifest, and print where
    InstallManifest {
        #[command(flatten)]
        host: Host,
        /// Write it to this file, and register nothing
        #[arg(long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
}

#[derive(Debug, clap::Args)]
pub struct Host {
    /// The extension that may use the host, in place of tabwire's own
    #[arg(long, value_name = "ID")]
    extension_id: Option<String>,
    /// The program that browsers start, in place of tabwire's stable copy
    #[arg(long, value_name = "FILE")]
    path: Option<PathBuf>,
}

impl Host {
    fn options(self) -> setup::Options {
        setup::Options { extension_id: self.extension_id, host: self.path, ..Default::default() }
    }
}

impl Command {
    pub async fn run(self, connection: &Connection) -> Result<()> {
        connection.require_local("this command")?;
        let (machine, installation) = (Machine::current()?, Installation::of_user()?);
        let set_up = |host: Host, user_data_dir| {
            let browser = connection.browser.clone();
            let options = setup::Options { user_data_dir, browser, ..host.options() };
            let report = setup::setup(&machine, &installation, &options)?;
            if report.browsers.is_empty() { Err(Error::NoBrowser) } else { Ok(report) }
        };
        match self {
            Self::Setup { agent, remove: true, json, .. } => {
                let removed =
                    Vec::from_iter(agent.iter().map(|agent| agents::remove(agent, &machine)));
                if json {
                    print_json(&serde_json::json!({ "agents": removed }))?;
                } else {
                    removed.iter().try_for_each(setup_agents::print_removed)?;
                }
                setup_agents::verdict(&removed)
            }
            Self::Setup { host, user_data_dir, json, alias, agent, .. } => {
                let report = set_up(host, user_data_dir)?;
                let aliases = if alias { alias::add(&machine, &installation)? } else { Vec::new() };
                let added = Vec::from_iter(
                    agent.iter().map(|agent| agents::add(agent, &machine, &installation)),
                );
                if json {
                    let mut report = serde_json::to_value(report)?;
                    if alias {
                        report["aliases"] = serde_json::to_value(aliases)?;
                    }
                    report["agents"] = serde_json::to_value(&added)?;
                    report["agentsFound"] =
                        agents::not_added(&machine).iter().map(|agent| agent.id).collect();
                    print_json(&report)?;
                } else {
                    aliases.iter().try_for_each(|alias| say(describe_alias(alias)))?;
                    print_installed(&report)?;
                    added.iter().try_for_each(setup_agents::print_added)?;
                    if added.is_empty() {
                        setup_agents::print_found(&machine)?;
                    }
                    print_next_steps(&report)?;
                }
                setup_agents::verdict(&added)
            }
            Self::Doctor { json } => examine(&machine, &installation, connection, json).await,
            Self::Launch(args) => launch::run(args, &machine, &installation, connection).await,
            Self::Uninstall if connection.browser.is_some() || connection.profile.is_some() => {
                bail!(
                    "uninstall removes tabwire from all browsers, and takes no --browser or --profile"
                )
            }
            Self::Uninstall => {
                agents::uninstall(&machine, &installation)
                    .iter()
                    .try_for_each(setup_agents::print_removed)?;
                for path in setup::uninstall(&machine, &installation)? {
                    say(format!("Removed {}", path.display()))?;
                }
                say("One step is left: remove tabwire at chrome://extensions.")
            }
            Self::Manifest(Host { extension_id, path }) => {
                let manifest = Manifest::new(
                    &path.unwrap_or_else(|| installation.host()),
                    extension_id.as_deref(),
                )?;
                manifest.to_json()?.lines().try_for_each(say)
            }
            Self::InstallManifest { host, output: Some(file) } => {
                let manifest = setup::install(&installation, &host.options())?;
                manifest.write(&std::path::absolute(&file)?)?;
                say(file.display().to_string())
            }
            Self::InstallManifest { host, output: None } => {
                let report = set_up(host, None)?;
                let mut files = report.browsers.iter().flat_map(|browser| &browser.manifests);
                files.try_for_each(|file| say(file.display().to_string()))
            }
        }
    }
}

fn describe_alias(alias: &alias::Alias) -> String {
    let (name, path) = (alias.name, alias.path.display());
    match (alias.is_ours, alias.is_on_path) {
        (false, _) => format!("Did not add {name}: {path} is another program, and stays as it is"),
        (true, true) => format!("{name} runs tabwire, as {path}"),
        (true, false) => format!("{name} runs tabwire, as {path}; add its folder to your PATH"),
    }
}

fn print_installed(report: &setup::Report) -> Result<()> {
    say(format!("Installed the host at {}", report.host.display()))?;
    for browser in &report.browsers {
        say(format!("Registered it with {}", browser.name))?;
    }
    Ok(())
}

fn print_next_steps(report: &setup::Report) -> Result<()> {
    say("")?;
    say("One step is left, once for each browser profile:")?;
    say("  Open chrome://extensions, turn on Developer mode, click Load unpacked, and choose")?;
    say(format!("    {}", report.extension_dir.display()))?;
    for browser in
        report.browsers.iter().filter(|browser| browser.extension_dir != report.extension_dir)
    {
        say(format!("    {} for {}", browser.extension_dir.display(), browser.name))?;
    }
    say("")?;
    say("Where it is already loaded, it updates itself. `tabwire doctor` checks the result.")
}

async fn examine(
    machine: &Machine,
    installation: &Installation,
    connection: &Connection,
    as_json: bool,
) -> Result<()> {
    let options = connection.options()?;
    let mut checks =
        doctor::examine(machine, installation, options, connection.socket_dir.as_deref()).await;
    checks.extend(crate::audit::check(installation.home()));
    checks.extend(agents::checks(machine));
    if as_json {
        print_json(&checks)?;
    }
    for check in checks.iter().filter(|_| !as_json) {
        let verdict = if check.fix.is_some() { "FAIL" } else { "ok" };
        say(format!("{verdict:<5}{:<16} {}", check.link, check.finding))?;
        check.fix.iter().try_for_each(|fix| say(format!("{:<22}Fix: {fix}", "")))?;
    }
    match checks.iter().find(|check| check.fix.is_some()) {
        Some(broken) => {
            let log = tabwire_host::log_file(installation.home());
            bail!(
                "The first broken link is the {}. The host's log is {}",
                broken.link,
                log.display()
            )
        }
        None => Ok(()),
    }
}

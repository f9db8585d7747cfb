//! `tabwire routine`: record a chore, and look after the routines.

mod run;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;
use tabwire_routine::{Routine, Store, draft, record};
use tabwire_sdk::Client;

use crate::connection::Connection;
use crate::output::{complain, print_json, say};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Open a page in front, and record what you do there until Stop in the extension or Ctrl-C
    Record {
        /// Its name, such as add-customer
        name: String,
        /// The page that the chore begins on
        #[arg(long)]
        url: String,
    },
    /// Make a routine of a run of the agent
    Save {
        /// Its name
        name: String,
        /// A file of `tabwire agent --save-history`
        #[arg(long, value_name = "FILE")]
        from: PathBuf,
    },
    /// Run a routine in a background tab, once or for each row of a file
    Run(run::Args),
    /// List the routines with their inputs
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Check a routine, and print its file
    Show {
        /// Its name, or the path of a .toml file
        name: String,
    },
    /// Delete a routine
    Remove {
        /// Its name
        name: String,
    },
}

impl Command {
    pub async fn run(self, connection: &Connection) -> Result<()> {
        let store = Store::of_user()?;
        match self {
            Self::Record { name, url } => record(&store, &name, &url, connection).await,
            Self::Save { name, from } => {
                save(&store, &crate::agent::replay::load(&from, connection)?.to_routine(&name)?)
            }
            Self::Run(args) => run::run(args, &store, connection).await,
            Self::List { json } => list(&store, json),
            Self::Show { name } => {
                let path = locate(&store, &name)?;
                say(format!("# {}", path.display()))?;
                tabwire_config::text::read_file(&path)?.lines().try_for_each(say)?;
                Ok(Routine::read_file(&path).map(drop)?)
            }
            Self::Remove { name } => {
                store.remove(&name)?;
                say(format!("Removed {name}."))
            }
        }
    }
}

fn locate(store: &Store, name: &str) -> Result<PathBuf> {
    let is_file = Path::new(name).extension().is_some_and(|extension| extension == "toml");
    Ok(if is_file { name.into() } else { store.existing(name)? })
}

async fn record(store: &Store, name: &str, url: &str, connection: &Connection) -> Result<()> {
    store.vacant(name)?;
    let stopped = tabwire_host::stop_signal()?;
    // Stop ends its whole session, so that must be no other's.
    let client = Client::connect(connection.options()?).await?;
    client.name_session(&format!("Recording {name}")).await?;
    let on_ready = || {
        complain("Recording. Do the chore, and then press Stop in the extension, or Ctrl-C here.")
    };
    let recording = record::record(&client, url, on_ready, stopped).await?;
    recording.warnings.iter().for_each(complain);
    save(store, &draft::routine(name, "", recording.shown)?)
}

fn save(store: &Store, routine: &Routine) -> Result<()> {
    let path = store.save(routine)?;
    say(format!("Saved {} steps in {}", routine.steps.len(), path.display()))?;
    let required = routine.inputs.iter().filter(|input| input.default.is_none());
    let flags: String = required.map(|input| format!(" --set {}=…", input.name)).collect();
    let secrets = if routine.secrets().is_empty() { "" } else { " --secrets-file …" };
    say(format!("Run it with: tabwire routine run {}{flags}{secrets}", routine.name))
}

fn list(store: &Store, as_json: bool) -> Result<()> {
    let names = store.names()?;
    let all = names.iter().map(|name| (name, store.load(name)));
    if as_json {
        let describe = |(name, loaded): (_, Result<Routine, tabwire_routine::Error>)| match loaded {
            Ok(routine) => json!({
                "name": name,
                "description": routine.summary(),
                "inputs": routine.inputs,
                "secrets": routine.secrets(),
                "outputs": routine.outputs().collect::<Vec<_>>(),
            }),
            Err(error) => json!({ "name": name, "error": error.to_string() }),
        };
        return print_json(&all.map(describe).collect::<Vec<_>>());
    }
    if names.is_empty() {
        complain("There are no routines yet. `tabwire routine record` makes one.");
    }
    for (name, loaded) in all {
        say(match loaded {
            Ok(routine) => {
                let inputs: Vec<_> = routine.inputs.iter().map(|input| &*input.name).collect();
                format!("{name}({})  {}", inputs.join(", "), routine.summary())
            }
            Err(error) => format!("{name}  cannot be run: {error}"),
        })?;
    }
    Ok(())
}

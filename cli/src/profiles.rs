//! `tabwire profiles`, and the status that `tabwire` alone prints.

use anyhow::Result;
use serde_json::{Value, json};
use tabwire_browsers::Profile;
use tabwire_installer::{Installation, Machine};
use tabwire_protocol::{EXTENSION_ID, InstanceId, VERSION};
use tabwire_sdk::{
    Client, ConnectedProfile, Error, ProfileError, choose_profile, connected_profiles,
};

use crate::connection::Connection;
use crate::output::{fail_with, print_json, say};

/// The version of what `--choose` prints, which the SDKs read.
const CHOICE_VERSION: u32 = 1;

const CDP_BROWSER: &str = "CDP";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only those that are connected
    #[arg(long)]
    connected: bool,
    /// Print those that have the extension as JSON
    #[arg(long)]
    json: bool,
    /// Print as JSON which profile the session would go to
    #[arg(long)]
    choose: bool,
}

/// A profile on disk, a connected one, or both.
struct Row {
    profile: Option<Profile>,
    host: Option<ConnectedProfile>,
}

pub async fn run(args: Args, connection: &Connection) -> Result<()> {
    connection.require_local("profiles")?;
    if args.choose {
        return choose(connection).await;
    }
    let mut rows = rows(connection).await?;
    rows.retain(|row| row.host.is_some() || !args.connected);
    let refusal = Machine::current()?.refusal(Installation::of_user()?.home());
    if refusal.is_none() || !rows.is_empty() {
        print(&rows, args.json)?;
    }
    fail_with(refusal.map(|refusal| format!("The list is incomplete: {refusal}")))
}

fn print(rows: &[Row], as_json: bool) -> Result<()> {
    if as_json {
        let build = Installation::of_user()?.extension_build();
        return print_json(
            &rows
                .iter()
                .filter(|row| row.has_extension())
                .map(|row| row.json(build.as_deref()))
                .collect::<Vec<_>>(),
        );
    }
    if rows.is_empty() {
        return say("No profiles. `tabwire doctor` says what to do.");
    }
    let heading = ["TARGET", "BROWSER", "PROFILE", "STATE"].map(str::to_owned);
    let table: Vec<_> = [heading].into_iter().chain(rows.iter().map(Row::cells)).collect();
    let width =
        |column: usize| table.iter().map(|cells| cells[column].chars().count()).max().unwrap_or(0);
    let [first, second, third] = [0, 1, 2].map(width);
    table.iter().try_for_each(|[target, browser, name, state]| {
        say(format!("{target:first$}  {browser:second$}  {name:third$}  {state}"))
    })
}

pub async fn status(connection: &Connection) -> Result<()> {
    let state = async {
        let client = Client::connect(connection.options()?).await?;
        let (info, sessions) = (client.get_info().await?, client.list_sessions().await?);
        let instance = info.metadata.extension_instance_id;
        let profiles = Machine::current()?.profiles(Installation::of_user()?.home());
        let name = profiles.iter().find(|profile| profile.holds(&instance)).map_or_else(
            || format!("the profile {instance}"),
            |profile| format!("{}, profile {:?}", profile.browser.name, profile.name()),
        );
        let tabs: usize = sessions.iter().map(|session| session.tabs.len()).sum();
        anyhow::Ok(format!("Connected to {name}. Sessions: {}, tabs: {tabs}.", sessions.len()))
    };
    say(format!("tabwire {VERSION}: {}", state.await.unwrap_or_else(|error| error.to_string())))?;
    say("`tabwire demo` shows it at work, and `tabwire --help` lists the commands.")
}

async fn choose(connection: &Connection) -> Result<()> {
    // An SDK that names no session has a new one.
    let options = if connection.session_id.is_some() {
        connection.session_options()?
    } else {
        connection.options()?
    };
    match choose_profile(&options).await {
        Ok(choice) => print_json(&json!({
            "version": CHOICE_VERSION,
            "instanceId": choice.as_ref().map(|choice| &choice.profile.instance),
            "socketPath": choice.as_ref().map(|choice| choice.profile.socket.to_string_lossy()),
            "sessionNote": choice.as_ref().and_then(|choice| Some(choice.session_note.as_ref()?.to_string_lossy())),
        })),
        Err(error) => {
            let kind = match &error {
                Error::Profile(ProfileError::Several { .. }) => "several_profiles",
                Error::Profile(ProfileError::NoMatch { .. } | ProfileError::Unreadable { .. }) => {
                    "no_such_profile"
                }
                Error::Profile(_) => "session_elsewhere",
                Error::Config(_) => "config",
                _ => "no_browser",
            };
            print_json(
                &json!({ "version": CHOICE_VERSION, "error": { "kind": kind, "message": error.to_string() } }),
            )?;
            Err(error.into())
        }
    }
}

async fn rows(connection: &Connection) -> Result<Vec<Row>> {
    let mut hosts = connected_profiles(&connection.options()?).await?;
    let mut rows = Vec::new();
    for profile in Machine::current()?.profiles(Installation::of_user()?.home()) {
        let host =
            hosts.iter().position(|host| profile.holds(&host.instance)).map(|at| hosts.remove(at));
        rows.push(Row { profile: Some(profile), host });
    }
    rows.extend(hosts.into_iter().map(|host| Row { profile: None, host: Some(host) }));
    Ok(rows)
}

impl Row {
    fn has_extension(&self) -> bool {
        self.profile.as_ref().is_none_or(Profile::has_extension)
    }

    fn target(&self) -> String {
        let instance = || self.host.as_ref().map(|host| host.instance.to_string());
        self.profile.as_ref().map(Profile::target).or_else(instance).unwrap_or_default()
    }

    /// The name under which `tabwire connect` serves it.
    fn cdp_name(&self) -> Option<&str> {
        self.host.as_ref()?.instance.cdp_name()
    }

    fn cells(&self) -> [String; 4] {
        let state = match (&self.host, self.has_extension()) {
            (Some(_), _) => "connected",
            (None, true) => "not running",
            (None, false) => "no extension",
        };
        let names =
            self.profile.as_ref().map(|profile| (profile.browser.name.as_str(), profile.name()));
        let names = names.or(self.cdp_name().map(|name| (CDP_BROWSER, name)));
        let (browser, name) = names.unwrap_or(("unknown", "unknown"));
        [&self.target(), browser, name, state].map(str::to_owned)
    }

    fn json(&self, build: Option<&str>) -> Value {
        let (profile, host) = (self.profile.as_ref(), self.host.as_ref());
        let mut row = json!({
            "browser": profile.map_or("unknown", |profile| profile.browser.id),
            "browserName": profile.map_or("unknown", |profile| &profile.browser.name),
            "browserInstance": profile.and_then(|profile| profile.browser.instance.as_ref()),
            "target": self.target(),
            "directory": profile.map_or("", |profile| &profile.directory),
            "displayName": profile.and_then(|profile| profile.display_name.as_ref()),
            "extensionId": EXTENSION_ID,
            "version": build.unwrap_or_default(),
            "source": "unpacked",
            "connected": host.is_some(),
            "socketPath": host.map(|host| host.socket.to_string_lossy()),
            "instanceId": host.map(|host| &host.instance),
        });
        if let Some(name) = self.cdp_name() {
            (row["browser"], row["browserName"]) = (InstanceId::CDP.into(), CDP_BROWSER.into());
            (row["source"], row["displayName"]) = (InstanceId::CDP.into(), name.into());
            (row["extensionId"], row["version"]) = ("".into(), VERSION.into());
        }
        row.as_object_mut().into_iter().for_each(|row| row.retain(|_, value| !value.is_null()));
        row
    }
}

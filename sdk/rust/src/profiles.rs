//! Chooses the profile for a session. It never guesses: each profile is someone's accounts.

use std::fmt;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use tabwire_browsers::{Machine, Profile};
use tabwire_config::Config;
use tabwire_socket::{notes, registry};

use crate::discovery::{folders, records};
use crate::{Client, Error, InstanceId, Options};

/// The session of the first shell whose commands name none. Those of other shells add `.` and a
/// number to it. Each may be open in several profiles.
pub const SHARED_SESSION: &str = "obu-cli";

/// The shared session is seldom finalized, and an old task must not choose the profile for a new one.
const SHARED_NOTE_LIFETIME: Duration = Duration::from_secs(60 * 60);

/// How long a host has to say which sessions it holds.
const LIST_TIMEOUT: Duration = Duration::from_secs(2);

/// A profile that has a host, or is about to have one again.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ConnectedProfile {
    /// Its extension.
    pub instance: InstanceId,
    /// Its newest host.
    pub socket: PathBuf,
}

/// The profile for a session.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Choice {
    /// The profile.
    pub profile: ConnectedProfile,
    /// The file that keeps the session there once it has begun.
    pub session_note: Option<PathBuf>,
}

/// Why no profile was chosen. Each variant lists the connected ones.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProfileError {
    /// More than one would do.
    #[error(
        "There are several profiles{}, so choose one with --profile and --browser, or with `profile` in config.toml: {}",
        asked.as_ref().map(|asked| format!(" that match {asked}")).unwrap_or_else(|| " connected".into()),
        connected.join("; ")
    )]
    Several {
        /// The names that were given.
        asked: Option<String>,
        /// Those that would do.
        connected: Vec<String>,
    },
    /// The names fit none.
    #[error("No connected profile matches {asked}. Start it, or choose one of these: {}", connected.join("; "))]
    NoMatch {
        /// The names that were given.
        asked: String,
        /// The profiles.
        connected: Vec<String>,
    },
    /// The names fit none, and the system hides some profiles' names.
    #[error("Cannot tell which profile matches {asked}: {cause}. Or choose one by its id: {}", connected.join("; "))]
    Unreadable {
        /// The names that were given.
        asked: String,
        /// The folder, and the permission that it needs.
        cause: String,
        /// The profiles.
        connected: Vec<String>,
    },
    /// The session is open in another profile than the one named.
    #[error(
        "The session {session} began in {home}, and stays there. Finalize it, or use another session id."
    )]
    SessionElsewhere {
        /// The session.
        session: String,
        /// Its profile.
        home: String,
    },
    /// The session's profile is closed.
    #[error(
        "The session {session} began in {home}, which is not connected. Start that, or begin again with --profile and one of these: {}",
        connected.join("; ")
    )]
    HomeClosed {
        /// The session.
        session: String,
        /// Its profile.
        home: String,
        /// The profiles.
        connected: Vec<String>,
    },
}

/// The profiles that are connected, newest first. One whose host is restarting counts.
pub async fn connected_profiles(options: &Options) -> Result<Vec<ConnectedProfile>, Error> {
    let folders = folders(options)?;
    let mut connected: Vec<ConnectedProfile> = Vec::new();
    // Read twice, since one reading can miss both records while a new host replaces the old.
    for record in [records(&folders), records(&folders)].concat() {
        let socket = record.address.socket_path.clone();
        if let Some(instance) = record.instance_id.clone()
            && !connected.iter().any(|known| known.instance == instance)
            && (record.is_expected_back() || registry::is_live(&socket).await)
        {
            connected.push(ConnectedProfile { instance, socket });
        }
    }
    Ok(connected)
}

/// The profile that [`Client::connect`] would use. `None` means that no host has named one.
pub async fn choose_profile(options: &Options) -> Result<Option<Choice>, Error> {
    let (folders, session) = (folders(options)?, &options.session_id);
    let connected = connected_profiles(options).await?;
    let chooser = Chooser { options, connected, on_disk: OnceLock::new() };
    let is_shared = is_default(&session.0);
    let max_age = if is_shared { SHARED_NOTE_LIFETIME } else { notes::LIFETIME };
    let noted = folders.iter().find_map(|folder| notes::read(folder, session, max_age));
    let asked =
        Names { browser: options.browser.clone(), profile: options.profile.clone(), source: "" };
    let chosen = if asked.is_empty() {
        chooser.without_names(noted).await?
    } else {
        let named = chooser.by_names(&asked)?;
        chooser.check_not_elsewhere(named).await?;
        if noted.is_some_and(|noted| noted != named.instance) && !is_shared {
            folders.iter().for_each(|folder| notes::remove(folder, session));
        }
        Some(named)
    };
    let session_note = folders.first().map(|folder| notes::file(folder, session));
    Ok(chosen.cloned().map(|profile| Choice { profile, session_note }))
}

fn is_default(session: &str) -> bool {
    session.split('.').next() == Some(SHARED_SESSION)
}

struct Names {
    browser: Option<String>,
    profile: Option<String>,
    source: &'static str,
}

impl Names {
    fn is_empty(&self) -> bool {
        self.browser.is_none() && self.profile.is_none()
    }

    fn fit(&self, instance: &InstanceId, found: Option<&Profile>) -> bool {
        let is_called = |name: &str| {
            instance.0.eq_ignore_ascii_case(name)
                || instance.cdp_name().is_some_and(|own| own.eq_ignore_ascii_case(name))
                || found.is_some_and(|found| found.is_called(name))
        };
        let is_in = |name: &str| match instance.cdp_name() {
            Some(_) => {
                [InstanceId::CDP, &instance.0].iter().any(|own| own.eq_ignore_ascii_case(name))
            }
            None => found.is_some_and(|found| found.is_in(name)),
        };
        self.browser.as_deref().is_none_or(is_in) && self.profile.as_deref().is_none_or(is_called)
    }
}

impl fmt::Display for Names {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = [("browser", &self.browser), ("profile", &self.profile)];
        let names = names
            .into_iter()
            .filter_map(|(kind, name)| Some(format!("the {kind} {:?}", name.as_ref()?)));
        write!(formatter, "{}{}", names.collect::<Vec<_>>().join(" and "), self.source)
    }
}

struct Chooser<'a> {
    options: &'a Options,
    connected: Vec<ConnectedProfile>,
    /// Read only when a name is needed.
    on_disk: OnceLock<Vec<Profile>>,
}

impl Chooser<'_> {
    async fn without_names(
        &self,
        noted: Option<InstanceId>,
    ) -> Result<Option<&ConnectedProfile>, Error> {
        let is_settled = noted.is_some() && !is_default(&self.options.session_id.0);
        let holders = if is_settled { Vec::new() } else { self.holders().await };
        if holders.len() > 1 {
            return Err(ProfileError::Several { asked: None, connected: self.list(holders) }.into());
        }
        if let Some(home) = noted.filter(|_| !self.connected.is_empty()) {
            let found = self.connected.iter().find(|profile| profile.instance == home);
            return found.map(Some).ok_or_else(|| {
                let (session, home) = (self.options.session_id.0.clone(), self.describe(&home));
                let connected = self.list(&self.connected);
                ProfileError::HomeClosed { session, home, connected }.into()
            });
        }
        if let Some(holder) = holders.first() {
            return Ok(Some(holder));
        }
        let config = self.options.data_dir().ok().map(|home| Config::load(&home)).transpose()?;
        let Config { browser, profile, .. } = config.unwrap_or_default();
        let configured = Names { browser, profile, source: " in config.toml" };
        match &self.connected[..] {
            _ if !configured.is_empty() => self.by_names(&configured).map(Some),
            [] | [_] => Ok(self.connected.first()),
            several => {
                Err(ProfileError::Several { asked: None, connected: self.list(several) }.into())
            }
        }
    }

    fn by_names(&self, names: &Names) -> Result<&ConnectedProfile, Error> {
        if self.connected.is_empty() {
            return Err(Error::NoBrowser(format!("no host runs for {names}")));
        }
        let fits = |it: &&ConnectedProfile| names.fit(&it.instance, self.on_disk(&it.instance));
        let (matching, asked): (Vec<_>, _) =
            (self.connected.iter().filter(fits).collect(), names.to_string());
        match matching[..] {
            [only] => Ok(only),
            [] => {
                let connected = self.list(&self.connected);
                let refusal = || Machine::current().ok()?.refusal(&self.options.data_dir().ok()?);
                Err(Error::from(match refusal() {
                    Some(cause) => {
                        ProfileError::Unreadable { asked, cause: cause.to_string(), connected }
                    }
                    None => ProfileError::NoMatch { asked, connected },
                }))
            }
            _ => {
                Err(ProfileError::Several { asked: Some(asked), connected: self.list(matching) }
                    .into())
            }
        }
    }

    async fn check_not_elsewhere(&self, named: &ConnectedProfile) -> Result<(), ProfileError> {
        let session = self.options.session_id.0.clone();
        if is_default(&session) {
            return Ok(());
        }
        let holders = self.holders().await;
        match holders.first().filter(|_| !holders.contains(&named)) {
            Some(home) => {
                Err(ProfileError::SessionElsewhere { session, home: self.describe(&home.instance) })
            }
            None => Ok(()),
        }
    }

    /// The profiles that have the session open, where there is a choice to make.
    async fn holders(&self) -> Vec<&ConnectedProfile> {
        let mut holders = Vec::new();
        for profile in self.connected.iter().filter(|_| self.connected.len() > 1) {
            // It asks from a new session, so that the one in question does not count as connected.
            let options =
                Options { socket_dir: self.options.socket_dir.clone(), ..Options::default() };
            let options = options.instance(profile.instance.clone()).timeout(LIST_TIMEOUT);
            let sessions = async { Client::dial(options).await?.list_sessions().await }.await;
            if sessions.iter().flatten().any(|session| session.id == self.options.session_id) {
                holders.push(profile);
            }
        }
        holders
    }

    fn on_disk(&self, instance: &InstanceId) -> Option<&Profile> {
        let read = || Some(Machine::current().ok()?.profiles(&self.options.data_dir().ok()?));
        let profiles = self.on_disk.get_or_init(|| read().unwrap_or_default());
        profiles.iter().find(|found| found.holds(instance))
    }

    fn describe(&self, instance: &InstanceId) -> String {
        match self.on_disk(instance) {
            Some(found) => format!("{:?} ({}, {instance})", found.name(), found.target()),
            None => format!("the profile {instance}"),
        }
    }

    fn list<'a>(&self, profiles: impl IntoIterator<Item = &'a ConnectedProfile>) -> Vec<String> {
        profiles.into_iter().map(|profile| self.describe(&profile.instance)).collect()
    }
}

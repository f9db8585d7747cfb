//! The CDP commands that put settings into force, and take them back.

use base64::prelude::{BASE64_STANDARD, Engine};
use tabwire_page::Reply;
use tabwire_protocol::cdp::{Command, Empty, emulation, fetch, network, page, tracing};
use tabwire_protocol::methods::{HttpCredentials, Settings};
use tabwire_protocol::notifications::{DownloadChange, Notify};
use tabwire_protocol::{ErrorKind, RpcError, json};

use crate::pages::{Bridge, CdpTarget};

const GEOLOCATION: &str = include_str!("geolocation.js");

/// The name of a setting, and the reply to its command.
type Sent = (&'static str, Reply<Empty>);

struct Switcher<'a> {
    bridge: &'a Bridge,
    target: &'a CdpTarget,
    is_on: bool,
    sent: Vec<Sent>,
}

impl Switcher<'_> {
    fn send(
        &mut self,
        setting: &'static str,
        on: impl Command<Reply = Empty>,
        off: impl Command<Reply = Empty>,
    ) {
        let Self { bridge, target, .. } = self;
        let reply =
            if self.is_on { bridge.command(target, on) } else { bridge.command(target, off) };
        self.sent.push((setting, reply));
    }
}

/// Turns the settings on or off in a tab or a cross-site frame. The commands leave at once.
pub fn switch(bridge: &Bridge, target: &CdpTarget, settings: &Settings, is_on: bool) -> Vec<Sent> {
    let mut switcher = Switcher { bridge, target, is_on, sent: Vec::new() };
    let is_tab = target.1.is_none();
    if let Some(viewport) = settings.viewport.filter(|_| is_tab) {
        let on = emulation::SetDeviceMetricsOverride {
            width: viewport.width,
            height: viewport.height,
            screen_width: viewport.width,
            screen_height: viewport.height,
            device_scale_factor: viewport.device_scale_factor.unwrap_or_default(),
            mobile: settings.is_mobile == Some(true),
        };
        switcher.send("viewport", on, emulation::ClearDeviceMetricsOverride {});
    }
    if settings.user_agent.is_some() || settings.locale.is_some() {
        let user_agent = settings.user_agent.clone().unwrap_or_default();
        let on = emulation::SetUserAgentOverride {
            user_agent,
            accept_language: settings.locale.clone(),
        };
        switcher.send("userAgent", on, emulation::SetUserAgentOverride::default());
    }
    if settings.locale.is_some() {
        let set = |locale| emulation::SetLocaleOverride { locale };
        switcher.send("locale", set(settings.locale.clone()), set(None));
    }
    if let Some(zone) = &settings.timezone_id {
        let set = |zone: &str| emulation::SetTimezoneOverride { timezone_id: zone.to_owned() };
        switcher.send("timezoneId", set(zone), set(""));
    }
    if settings.has_touch == Some(true) {
        let set = |enabled| emulation::SetTouchEmulationEnabled { enabled };
        switcher.send("hasTouch", set(true), set(false));
    }
    // An answer to the server's challenge would go into the login cache of the whole profile.
    if let Some(origin) = settings.http_credentials.as_ref().and_then(|it| it.parsed_origin()) {
        let url_pattern = Some(format!("{origin}/*"));
        let patterns = Some(vec![fetch::RequestPattern { url_pattern, ..Default::default() }]);
        let on = fetch::Enable { patterns, ..Default::default() };
        switcher.send("httpCredentials", on, fetch::Disable {});
    }
    // It stays on afterwards, since clients and the agent loop may be using it.
    if settings.har_path.is_some() && is_on {
        switcher.sent.push(("harPath", bridge.command(target, network::Enable::default())));
    }
    if settings.recording_dir.is_some() && is_tab {
        let on = page::StartScreencast {
            format: "jpeg".into(),
            quality: 70,
            max_width: Some(1920),
            max_height: Some(1920),
            ..Default::default()
        };
        switcher.send("recordingDir", on, page::StopScreencast {});
    }
    switcher.sent
}

/// Chrome's own override needs the permission, which would hold for the user's tabs as well.
pub fn geolocation_script(settings: &Settings) -> Option<page::AddScriptToEvaluateOnNewDocument> {
    let source =
        format!("{{\n{GEOLOCATION}\nplaceAt({});\n}}", json::to_text(&settings.geolocation?));
    Some(page::AddScriptToEvaluateOnNewDocument {
        source,
        run_immediately: true,
        ..Default::default()
    })
}

pub fn basic_token(login: &HttpCredentials) -> String {
    BASE64_STANDARD.encode(format!("{}:{}", login.username, login.password))
}

/// A feature of which Chrome has only one for each tab, and which a setting needs.
struct Exclusive {
    setting: &'static str,
    event_prefix: &'static str,
    /// The commands that turn it on and off.
    methods: [&'static str; 2],
}

fn exclusives(settings: &Settings) -> impl Iterator<Item = Exclusive> {
    let feature = |setting, event_prefix, methods| Exclusive { setting, event_prefix, methods };
    let login =
        feature("httpCredentials", "Fetch.", [fetch::Enable::METHOD, fetch::Disable::METHOD]);
    let trace = feature("tracePath", "Tracing.", [tracing::Start::METHOD, tracing::End::METHOD]);
    let screencast = [page::StartScreencast::METHOD, page::StopScreencast::METHOD];
    let video = feature("recordingDir", "Page.screencast", screencast);
    (settings.http_credentials.as_ref().and(Some(login)).into_iter())
        .chain(settings.trace_path.as_ref().and(Some(trace)))
        .chain(settings.recording_dir.as_ref().and(Some(video)))
}

/// The prefixes of the events that the settings consume, and that clients do not get.
pub fn withheld(settings: &Settings) -> Vec<&'static str> {
    let downloads = settings.downloads_dir.as_ref().map(|_| DownloadChange::NAME);
    exclusives(settings).map(|feature| feature.event_prefix).chain(downloads).collect()
}

/// Whether a client's command would turn off what a setting needs. Turning that on is an error.
pub fn is_ignored(settings: &Settings, method: &str) -> Result<bool, RpcError> {
    match exclusives(settings).find(|feature| feature.methods.contains(&method)) {
        Some(Exclusive { setting, methods: [on, _], .. }) if on == method => {
            let message = format!("{method} cannot be used while the setting {setting} needs it");
            Err(RpcError::new(ErrorKind::Unsupported, message).with_hint("leave that setting out"))
        }
        found => Ok(found.is_some()),
    }
}

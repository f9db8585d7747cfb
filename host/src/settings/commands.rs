//! The CDP commands that put settings into force, and take them back.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tabwire_protocol::methods::{HttpCredentials, Settings};
use tabwire_protocol::notifications::{DownloadChange, Notify};
use tabwire_protocol::{ErrorKind, RpcError};

const GEOLOCATION: &str = include_str!("geolocation.js");

/// What one setting needs in one CDP session.
pub struct Switch {
    pub setting: &'static str,
    pub on: (&'static str, Value),
    pub off: Option<(&'static str, Value)>,
}

/// Those for a tab's own CDP session, or for that of a cross-site frame.
pub fn switches(settings: &Settings, is_frame: bool) -> Vec<Switch> {
    let mut all = Vec::new();
    let mut add = |setting, on, off| all.push(Switch { setting, on, off });
    if let Some(viewport) = settings.viewport.filter(|_| !is_frame) {
        let (width, height) = (viewport.width, viewport.height);
        let metrics = json!({
            "width": width, "height": height, "screenWidth": width, "screenHeight": height,
            "deviceScaleFactor": viewport.device_scale_factor.unwrap_or_default(),
            "mobile": settings.is_mobile == Some(true),
        });
        let off = ("Emulation.clearDeviceMetricsOverride", json!({}));
        add("viewport", ("Emulation.setDeviceMetricsOverride", metrics), Some(off));
    }
    let mut set = |setting, method, on, off| add(setting, (method, on), Some((method, off)));
    if settings.user_agent.is_some() || settings.locale.is_some() {
        let mut on = json!({ "userAgent": settings.user_agent.as_deref().unwrap_or_default() });
        settings.locale.iter().for_each(|locale| on["acceptLanguage"] = json!(locale));
        set("userAgent", "Emulation.setUserAgentOverride", on, json!({ "userAgent": "" }));
    }
    if let Some(locale) = &settings.locale {
        set("locale", "Emulation.setLocaleOverride", json!({ "locale": locale }), json!({}));
    }
    if let Some(zone) = &settings.timezone_id {
        let [on, off] = [zone.as_str(), ""].map(|zone| json!({ "timezoneId": zone }));
        set("timezoneId", "Emulation.setTimezoneOverride", on, off);
    }
    if settings.has_touch == Some(true) {
        let [on, off] = [true, false].map(|enabled| json!({ "enabled": enabled }));
        set("hasTouch", "Emulation.setTouchEmulationEnabled", on, off);
    }
    // Chrome's own override needs the permission, which would hold for the user's tabs as well.
    if let Some(place) = settings.geolocation {
        let source = format!("{{\n{GEOLOCATION}\nplaceAt({});\n}}", json!(place));
        let script = json!({ "source": source, "runImmediately": true });
        add("geolocation", ("Page.addScriptToEvaluateOnNewDocument", script), None);
    }
    // An answer to the server's challenge would go into the login cache of the whole profile.
    if let Some(origin) = settings.http_credentials.as_ref().and_then(|login| login.parsed_origin())
    {
        let patterns = json!({ "patterns": [{ "urlPattern": format!("{origin}/*") }] });
        add("httpCredentials", ("Fetch.enable", patterns), Some(("Fetch.disable", json!({}))));
    }
    if settings.har_path.is_some() {
        add("harPath", ("Network.enable", json!({})), None);
    }
    if settings.recording_dir.is_some() && !is_frame {
        let options =
            json!({ "format": "jpeg", "quality": 70, "maxWidth": 1920, "maxHeight": 1920 });
        let off = ("Page.stopScreencast", json!({}));
        add("recordingDir", ("Page.startScreencast", options), Some(off));
    }
    all
}

pub fn basic_token(login: &HttpCredentials) -> String {
    BASE64_STANDARD.encode(format!("{}:{}", login.username, login.password))
}

/// What Chrome has only one of for each tab, and a setting is using.
struct Taken {
    setting: &'static str,
    events: &'static str,
    on: &'static str,
    off: &'static str,
}

fn taken(settings: &Settings) -> impl Iterator<Item = Taken> {
    let all = [
        (
            settings.http_credentials.is_some(),
            "httpCredentials",
            "Fetch.",
            "Fetch.enable",
            "Fetch.disable",
        ),
        (settings.trace_path.is_some(), "tracePath", "Tracing.", "Tracing.start", "Tracing.end"),
        (
            settings.recording_dir.is_some(),
            "recordingDir",
            "Page.screencast",
            "Page.startScreencast",
            "Page.stopScreencast",
        ),
    ];
    all.into_iter().filter(|row| row.0).map(|(_, setting, events, on, off)| Taken {
        setting,
        events,
        on,
        off,
    })
}

/// How the names of the events begin that are the settings' own business.
pub fn withheld(settings: &Settings) -> Vec<&'static str> {
    let downloads = settings.downloads_dir.as_ref().map(|_| DownloadChange::NAME);
    taken(settings).map(|taken| taken.events).chain(downloads).collect()
}

/// A client cannot switch on what a setting is using, and so has nothing of its own to switch off.
pub fn is_swallowed(settings: &Settings, method: &str) -> Result<bool, RpcError> {
    match taken(settings).find(|taken| taken.on == method) {
        None => Ok(taken(settings).any(|taken| taken.off == method)),
        Some(Taken { setting, .. }) => {
            let message = format!("{method} cannot be used while the setting {setting} needs it");
            Err(RpcError::new(ErrorKind::Unsupported, message).with_hint("leave that setting out"))
        }
    }
}

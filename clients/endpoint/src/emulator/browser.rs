//! Commands for the browser as a whole. It is the user's, so most of them are refused.

use serde::Serialize;
use serde_json::{Map, Value};
use tabwire_protocol::RpcError;
use tabwire_protocol::methods::{Done, Info};

use super::calls::{Call, MAX_PARAMS_BYTES, Then};
use super::contexts::require_no_profile_change;
use super::message::{Command, Failure};
use super::tabs::Purpose;
use super::{Emulator, page};

/// Commands that are refused on every session, and why.
const REFUSALS: &[(&[&str], &str)] = &[
    (
        &[
            "Browser.getWindowForTarget",
            "Browser.getWindowBounds",
            "Browser.setWindowBounds",
            "Browser.setContentsSize",
        ],
        "The window is the user's. Set a viewport, or use Emulation.setDeviceMetricsOverride.",
    ),
    (
        &["Browser.grantPermissions", "Browser.setPermission", "Browser.resetPermissions"],
        "Permissions are the user's to give, in the site's settings.",
    ),
    (&["Browser.cancelDownload"], "Only the user can cancel a download."),
    (
        &["Security.setIgnoreCertificateErrors"],
        "An extension cannot ignore certificate errors. Have the browser trust the certificate.",
    ),
];

/// The result of `Browser.getVersion`.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Version {
    pub protocol_version: &'static str,
    pub product: String,
    pub user_agent: String,
    /// An extension is not told these two.
    revision: &'static str,
    js_version: &'static str,
}

impl Version {
    pub fn of(info: &Info) -> Self {
        let user_agent = info.metadata.user_agent.clone();
        let in_user_agent = || user_agent.split_once("Chrome/")?.1.split(' ').next();
        let exact = Some(info.metadata.browser_version.as_str()).filter(|own| !own.is_empty());
        let product = format!("Chrome/{}", exact.or_else(in_user_agent).unwrap_or("0"));
        Self { protocol_version: "1.3", product, user_agent, ..Self::default() }
    }
}

pub fn screen(command: &Command<'_>) -> Result<(), Failure> {
    let refusal = REFUSALS.iter().find(|(methods, _)| methods.contains(&command.method.as_str()));
    refusal.map_or(Ok(()), |(_, reason)| Err(Failure::refused(reason)))
}

impl Emulator {
    pub(super) fn run_browser_command(&mut self, command: &Command<'_>) -> Result<(), Failure> {
        let caller = command.caller;
        match command.method.as_str() {
            "Browser.getVersion" => self.reply(caller, &self.version.clone()),
            "Browser.close" => {
                self.reply(caller, &Done {});
                self.dismiss(caller.client, "Browser.close only disconnects");
            }
            "Browser.setDownloadBehavior" => {
                self.set_download_behavior(command)?;
                self.reply(caller, &Done {});
            }
            "Runtime.runIfWaitingForDebugger" => self.reply(caller, &Done {}),
            "Storage.getCookies" | "Storage.setCookies" | "Storage.clearCookies" => {
                self.run_through_a_tab(command)?;
            }
            "Tracing.start" => {
                return Err(Failure::refused(
                    "An extension can trace a page, but not the browser.",
                ));
            }
            method => return Err(Failure::unknown(method)),
        }
        Ok(())
    }

    /// It needs a tab that has answered before, since a page may hang. If there is none, one is
    /// opened for the command.
    fn run_through_a_tab(&mut self, command: &Command<'_>) -> Result<(), Failure> {
        let mut params: Map<String, Value> = command.read()?;
        let context = params.remove("browserContextId");
        if self.contexts.resolve(context.as_ref().and_then(Value::as_str))?.is_some() {
            // Playwright ignores this error for the cookies that its own HTTP client is given.
            let warning = format!("Refused {} in a shared context.", command.method);
            require_no_profile_change(&command.method).inspect_err(|_| self.warn(warning))?;
        }
        let (method, params) = (command.method.clone(), Value::from(params).to_string());
        if params.len() > MAX_PARAMS_BYTES {
            return Err((&RpcError::message_too_large()).into());
        }
        let mut pages = self.targets.iter().filter(|(address, _)| address.child.is_none());
        match pages.find(|(_, page)| page.has_answered && !page.is_hidden) {
            Some((address, _)) => {
                let then = Then::Page(command.caller, page::Step::Nothing);
                self.calls.push(Call::cdp(address, &method, &params), then);
            }
            None => self.create_tab(command.caller, Purpose::BrowserCommand { method, params }),
        }
        Ok(())
    }
}

//! Pauses popups at their start, as a debugging port does, and tells of those that got away.
//!
//! Chrome does not do that for an extension. The extension's page scripts (`diversion.js`) do, in
//! pages that ask for it: a popup starts empty, and goes on at a DOM event.

use serde_json::{Value, json};
use tabwire_protocol::cdp::page::AddScriptToEvaluateOnNewDocument;
use tabwire_protocol::cdp::target::TargetInfo;
use tabwire_protocol::cdp::{Command, emulation, network, runtime};
use tabwire_protocol::{TabId, json};

use super::calls::{Call, Then};
use super::enabled::Enabled;
use super::tabs::Step;
use super::targets::Address;
use super::{Emulator, Outcome, read};

/// The isolated world of the extension's scripts.
const WORLD: &str = "tabwire";
const ASK_FOR_PAUSES: &str = "window.tabwirePausesPopups = true";
const PROBE: &str = "['tabwire:is-paused', 'tabwire:will-load']
    .map((type) => !dispatchEvent(new Event(type, { cancelable: true })))";
const RUN: &str = "void dispatchEvent(new Event('tabwire:run'))";

/// A popup that was not paused may be busy, or show a dialog.
const PROBE_MS: u32 = 3_000;

/// The settings that a popup's first request would have had.
const REQUEST_SETTINGS: [&str; 4] = [
    emulation::SetUserAgentOverride::METHOD,
    network::EmulateNetworkConditions::METHOD,
    network::SetExtraHttpHeaders::METHOD,
    network::SetUserAgentOverride::METHOD,
];

/// How a new tab was found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    Running,
    /// It is paused, and will stay empty.
    Blank,
    /// It is paused, and has a page to load.
    BeforePage,
}

impl Emulator {
    pub(super) fn ask_for_paused_popups(&mut self, address: &Address) {
        let Some(target) = self.targets.get_mut(address) else { return };
        let is_document = matches!(&*target.info.r#type, "page" | "iframe");
        if is_document && !std::mem::replace(&mut target.pauses_popups, true) {
            let script = AddScriptToEvaluateOnNewDocument {
                source: ASK_FOR_PAUSES.to_owned(),
                world_name: Some(WORLD.to_owned()),
                run_immediately: true,
            };
            self.calls.post(address, &script);
        }
    }

    /// Asks a new tab whether it is paused. Returns `false` if it cannot be.
    pub(super) fn probe_popup(&mut self, tab: TabId, info: &TargetInfo) -> bool {
        let may_be_paused = info.opener_id.is_some()
            && !self.tab_list.with_dialog.contains(&tab)
            && self.targets.values().any(|target| target.pauses_popups);
        if may_be_paused {
            let params = json::to_text(&evaluation(PROBE));
            let call = Call::cdp_within(PROBE_MS, &tab.into(), runtime::Evaluate::METHOD, &params);
            self.calls.push(call, Then::Tabs(Step::Probed(tab, Box::new(info.clone()))));
        }
        may_be_paused
    }

    pub(super) fn read_probe(&mut self, tab: TabId, outcome: Outcome<'_>) -> Start {
        let Some(answer) = outcome.ok().and_then(read::<Value>) else {
            // The probe may still arrive, and the popup would then wait for ever.
            self.run_target(&tab.into());
            return Start::Running;
        };
        match [0, 1].map(|index| answer["result"]["value"][index] == true) {
            [false, _] => Start::Running,
            [true, false] => Start::Blank,
            [true, true] => Start::BeforePage,
        }
    }

    /// Lets a paused target go on.
    pub(super) fn run_target(&mut self, address: &Address) {
        match address.child {
            Some(_) => self.calls.post(address, &runtime::RunIfWaitingForDebugger {}),
            None => self.calls.post(address, &evaluation(RUN)),
        }
    }

    /// Says what a popup has missed of that which clients have set up in its opener, on stderr and
    /// in the opener's console.
    pub(super) fn warn_of_missed_setup(&mut self, opener: TabId, tab: TabId, start: Start) {
        let opener = Address::from(opener);
        let any =
            |has: fn(&Enabled) -> bool| self.sessions_at(&opener).any(|own| has(&own.enabled));
        let warning = match start {
            Start::Running if any(has_scripts) || any(changes_requests) => format!(
                "The popup in tab {tab} could not be paused, so routes, init scripts and overrides \
                 miss its first page. Reload it to apply them."
            ),
            Start::Blank if any(has_scripts) => format!(
                "The empty popup in tab {tab} gets its init scripts only now, after the script that \
                 opened it has run."
            ),
            _ => return,
        };
        let text = format!("tabwire: {warning}");
        let entry = json!({ "source": "other", "level": "warning", "text": text, "timestamp": 0 });
        self.publish(&opener, "Log.entryAdded", &json!({ "entry": entry }).to_string());
        self.warn(warning);
    }
}

/// A reply to `Page.getFrameTree`, as Chrome gives it for a popup that has no page yet.
pub fn without_page(result: &str) -> Option<Value> {
    let mut result: Value = read(result)?;
    *result.pointer_mut("/frameTree/frame/url")? = ":".into();
    Some(result)
}

fn has_scripts(enabled: &Enabled) -> bool {
    let mut scripts = enabled.scripts.values().filter_map(|script| read::<Value>(&script.params));
    scripts.any(|script| script.get("worldName").is_none())
}

fn changes_requests(enabled: &Enabled) -> bool {
    enabled.has_enabled("Fetch")
        || REQUEST_SETTINGS.iter().any(|method| enabled.settings.contains_key(method))
}

fn evaluation(expression: &str) -> runtime::Evaluate {
    let expression = expression.to_owned();
    runtime::Evaluate { expression, return_by_value: Some(true), ..Default::default() }
}

//! Commands for a page, a frame or a worker. Most pass straight through; this sorts out the ones
//! that would disturb the user or the other sessions.

use serde::Deserialize;
use tabwire_protocol::cdp::page::{self, RemoveScriptToEvaluateOnNewDocument as RemoveScript};
use tabwire_protocol::cdp::runtime::{self, AddBinding, RemoveBinding};
use tabwire_protocol::cdp::{ChromeError, Event};
use tabwire_protocol::methods::Done;
use tabwire_protocol::{RpcError, TabId};

use super::calls::{Call, MAX_PARAMS_BYTES, Then};
use super::contexts::require_no_profile_change;
use super::enabled::{Enabled, Script, Setting};
use super::message::{Caller, Command, Failure, Reply};
use super::tabs::has_gone;
use super::targets::Address;
use super::{Emulator, Outcome, popups, read, traces};

/// What the reply to a client's command also settles.
#[derive(Debug)]
pub enum Step {
    Nothing,
    AutoAttach,
    /// With the parameters that it was on with before.
    Enable(String, Option<String>),
    /// With the parameters that were in force before.
    Setting(&'static str, Option<String>),
    Binding(String),
    Script(String),
    Upload,
    Navigate(TabId),
    NavigateToData,
    FrameTree(Address),
    TraceStart(Address),
}

#[derive(Deserialize)]
struct Destination {
    url: String,
}

/// How a command goes on.
enum Route {
    Forward(Step),
    /// There is nothing for the browser to do.
    Done,
    /// It has been dealt with.
    Taken,
}

/// Whether a command unblocks a page. The commands in flight may all be waiting for it.
fn unblocks_page(method: &str) -> bool {
    let starts = [
        "Page.handleJavaScriptDialog",
        "Fetch.continue",
        "Fetch.fulfillRequest",
        "Fetch.failRequest",
        "Debugger.resume",
    ];
    starts.iter().any(|start| method.starts_with(start))
}

/// Chrome aborts a tab's navigation to a `data:` URL if an extension began it, and gives no reason.
pub fn require_data_url_loaded(result: &str) -> Result<(), Failure> {
    let navigation: page::Navigation = read(result).unwrap_or_default();
    if navigation.error_text.as_deref() != Some("net::ERR_ABORTED")
        || navigation.is_download == Some(true)
    {
        return Ok(());
    }
    Err(Failure::refused(
        "Chrome lets no extension take a tab to a data: URL. Use page.setContent(), or serve the \
         page from a route.",
    ))
}

pub fn is_data_url(url: &str) -> bool {
    url.trim_start().get(.."data:".len()).is_some_and(|start| start.eq_ignore_ascii_case("data:"))
}

impl Emulator {
    pub(super) fn run_page_command(
        &mut self,
        command: &Command<'_>,
        address: &Address,
    ) -> Result<(), Failure> {
        if command.params.len() > MAX_PARAMS_BYTES {
            return Err((&RpcError::message_too_large()).into());
        }
        let (caller, method) = (command.caller, command.method.as_str());
        if self.contexts.members.contains_key(&address.tab) {
            require_no_profile_change(method)?;
        }
        self.note_use(address.tab, method);
        match self.route(command, address)? {
            Route::Taken => {}
            Route::Done => self.reply(caller, &Done {}),
            Route::Forward(step) => {
                let call = Call::cdp(address, method, command.params);
                let is_urgent = unblocks_page(method);
                self.calls
                    .push(if is_urgent { call.urgent() } else { call }, Then::Page(caller, step));
            }
        }
        if method == "Page.enable" {
            self.dismiss_early_dialog(address.tab);
        }
        Ok(())
    }

    pub(super) fn resume_page_command(&mut self, caller: Caller, step: Step, outcome: Outcome<'_>) {
        if let Step::TraceStart(address) = &step {
            return self.on_trace_started(caller, address, outcome);
        }
        if let Err(error) = outcome {
            return self.fail_page_command(caller, step, error);
        }
        match step {
            Step::AutoAttach => self.attach_existing(caller.session),
            Step::Enable(domain, _) => self.finish_enabling(caller, &domain),
            Step::NavigateToData => {
                if let Ok(Err(failure)) = outcome.map(require_data_url_loaded) {
                    return self.fail(caller, &failure);
                }
            }
            Step::FrameTree(address) => {
                if self.targets.get(&address).is_some_and(|page| page.awaits_page)
                    && let Some(result) = outcome.ok().and_then(popups::without_page)
                {
                    return self.reply(caller, &result);
                }
            }
            Step::Script(params) => {
                let id = self.next_id().to_string();
                if let (Some(page::Script { identifier }), Ok(enabled)) =
                    (outcome.ok().and_then(read), self.enabled(caller))
                {
                    enabled.scripts.insert(id.clone(), Script { params, real_id: identifier });
                    return self.reply(caller, &page::Script { identifier: id });
                }
            }
            _ => {}
        }
        self.relay_reply(caller, outcome);
    }

    fn fail_page_command(&mut self, caller: Caller, step: Step, error: &RpcError) {
        if has_gone(error) {
            self.poll_soon();
        }
        match (step, self.enabled(caller)) {
            (Step::Enable(domain, Some(earlier)), Ok(enabled)) => {
                drop(enabled.domains.insert(domain, earlier))
            }
            (Step::Enable(domain, None), Ok(enabled)) => {
                drop(enabled.domains.shift_remove(&domain))
            }
            (Step::Binding(name), Ok(enabled)) => drop(enabled.bindings.shift_remove(&name)),
            (Step::Setting(method, earlier), Ok(enabled)) => {
                enabled.settings.shift_remove(method);
                enabled.settings.extend(earlier.map(|params| (method, params)));
            }
            (Step::Upload, _) if error.is(ChromeError::FileAccessDenied) => {
                let reason = "Chrome lets an extension upload by path only with \"Allow access to \
                              file URLs\". Turn that on for tabwire at chrome://extensions.";
                return self.fail(caller, &Failure::refused(reason));
            }
            _ => {}
        }
        self.relay_reply(caller, Err(error));
    }

    fn route(&mut self, command: &Command<'_>, address: &Address) -> Result<Route, Failure> {
        let (caller, method, domain) = (command.caller, command.method.as_str(), command.domain());
        let enabled = self.enabled(caller)?;
        if !enabled.used_domains.contains(domain) {
            enabled.require_room()?;
            enabled.used_domains.insert(domain.to_owned());
        }
        let forward_if =
            |is_needed| if is_needed { Route::Forward(Step::Nothing) } else { Route::Done };
        Ok(match method {
            // The page already takes itself to be in front, and the user's tab stays there.
            "Page.bringToFront" => Route::Done,
            // tabwire does both for as long as a client acts in the tab, and then leaves it to the user.
            "Emulation.setFocusEmulationEnabled" | "Page.setInterceptFileChooserDialog" => {
                Route::Done
            }
            "Page.setDownloadBehavior" => {
                self.set_download_behavior(command).map(|()| Route::Done)?
            }
            "Page.close" => {
                self.close_tab(caller, address.tab, Reply::Empty {});
                Route::Taken
            }
            "Page.navigate" if command.read().is_ok_and(|to: Destination| is_data_url(&to.url)) => {
                Route::Forward(Step::NavigateToData)
            }
            "Page.navigate" => Route::Forward(Step::Navigate(address.tab)),
            "Page.getFrameTree" => Route::Forward(Step::FrameTree(address.clone())),
            "Tracing.start" => self.start_trace(command, address).map(|()| Route::Taken)?,
            "Tracing.end" => self.end_trace(caller, address).map(|()| Route::Taken)?,
            "IO.read" | "IO.close" if traces::is_own_stream(command) => {
                self.use_stream(command).map(|()| Route::Taken)?
            }
            "Runtime.runIfWaitingForDebugger" => {
                let is_popup = address.child.is_none()
                    && self.targets.get(address).is_some_and(|page| page.is_paused);
                let is_free = self.let_run(caller.session, address);
                if is_free && is_popup {
                    self.run_target(address);
                }
                forward_if(is_free && !is_popup)
            }
            "Runtime.addBinding" => {
                let AddBinding { name, .. } = command.read()?;
                enabled.require_room()?;
                enabled.bindings.insert(name.clone(), command.params.to_owned());
                Route::Forward(Step::Binding(name))
            }
            "Runtime.removeBinding" => {
                let RemoveBinding { name } = command.read()?;
                enabled.bindings.shift_remove(&name);
                forward_if(!self.has_binding(address, &name))
            }
            "Page.addScriptToEvaluateOnNewDocument" => {
                enabled.require_room()?;
                Route::Forward(Step::Script(command.params.to_owned()))
            }
            "Page.removeScriptToEvaluateOnNewDocument" => {
                let RemoveScript { identifier } = command.read()?;
                let script = enabled.scripts.shift_remove(&identifier);
                let script = script.ok_or_else(|| Failure::invalid("Script not found"))?;
                let call = Call::command(address, &RemoveScript { identifier: script.real_id });
                self.calls.push(call, Then::Page(caller, Step::Nothing));
                Route::Taken
            }
            "DOM.setFileInputFiles" => Route::Forward(Step::Upload),
            _ if method.ends_with(".enable") => self.enable(command, address)?,
            _ if method.ends_with(".disable") => {
                enabled.domains.shift_remove(domain);
                enabled.used_domains.remove(domain);
                forward_if(self.may_disable(address, domain))
            }
            _ => match Setting::touched_by(method) {
                Some(setting) => self.set(command, address, setting)?,
                None => Route::Forward(Step::Nothing),
            },
        })
    }

    fn enable(&mut self, command: &Command<'_>, address: &Address) -> Result<Route, Failure> {
        let domain = command.domain();
        let is_on = self.is_enabled(address, domain);
        let knows_contexts = self.targets.get(address).is_some_and(|own| !own.contexts.is_empty());
        let has_answered = self.targets.get(address).is_some_and(|own| own.has_answered);
        let enabled = self.enabled(command.caller)?;
        let is_new = !enabled.has_enabled(domain);
        // Playwright repeats this when a frame's session ends, and drops the frame at the reply.
        // While an attachment is restored, that must happen before the frame is announced again.
        if domain == "Page" && !is_new && !has_answered {
            return Ok(Route::Done);
        }
        if domain == "Fetch" && is_new && is_on {
            return Err(Failure::refused(
                "Another session already intercepts this page's requests, and only one can.",
            ));
        }
        let earlier = enabled.domains.insert(domain.to_owned(), command.params.to_owned());
        if domain == "Runtime" && is_new {
            enabled.awaits_contexts = is_on;
            // Chrome tells of contexts only when the domain comes on, and another client of the
            // socket may have left it on.
            if !is_on && (address.child.is_none() || knows_contexts) {
                self.targets.entry(address.clone()).and_modify(|target| target.contexts.clear());
                self.calls.post(address, &runtime::Disable {});
            }
        }
        Ok(Route::Forward(Step::Enable(domain.to_owned(), earlier)))
    }

    /// Chrome would tell of the contexts just before this reply, and clients rely on that order.
    fn finish_enabling(&mut self, caller: Caller, domain: &str) {
        let Some(session) = self.sessions.get_mut(&caller.session) else { return };
        let target = session.scope.address().and_then(|address| self.targets.get_mut(&address));
        let Some(target) = target else { return };
        target.has_answered = true;
        if domain == "Runtime" && std::mem::take(&mut session.enabled.awaits_contexts) {
            for context in target.contexts.clone().values() {
                self.relay_event(caller.session, runtime::ExecutionContextCreated::METHOD, context);
            }
        }
    }

    /// Clients begin by setting things to their defaults, which must not end another's setting.
    fn set(
        &mut self,
        command: &Command<'_>,
        address: &Address,
        setting: &'static Setting,
    ) -> Result<Route, Failure> {
        let settings = &mut self.enabled(command.caller)?.settings;
        let earlier = settings.shift_remove(setting.method);
        if !setting.is_ended_by(&command.method, command.params) {
            settings.insert(setting.method, command.params.to_owned());
        } else if let Some(params) = self.remaining_value(setting, address) {
            if earlier.is_some() {
                self.calls.push(Call::cdp(address, setting.method, &params), Then::Nothing);
            }
            return Ok(Route::Done);
        }
        Ok(Route::Forward(Step::Setting(setting.method, earlier)))
    }

    fn enabled(&mut self, caller: Caller) -> Result<&mut Enabled, Failure> {
        Ok(&mut self.sessions.get_mut(&caller.session).ok_or_else(Failure::no_session)?.enabled)
    }
}

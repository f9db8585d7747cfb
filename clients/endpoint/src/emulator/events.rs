//! CDP events: noted where they matter to us, then passed to the sessions that have enabled them.

use serde_json::json;
use serde_json::value::RawValue;
use tabwire_protocol::TabId;
use tabwire_protocol::cdp::target::{AttachedToTarget, DetachedFromTarget, TargetInfoChanged};
use tabwire_protocol::cdp::{Event, inspector, page, runtime};
use tabwire_protocol::notifications::CdpEvent;

use super::calls::{Call, Then};
use super::message::domain_of;
use super::targets::{Address, Target};
use super::{Emulator, read};

impl Emulator {
    pub(super) fn on_event(&mut self, event: CdpEvent<&RawValue>) {
        let (method, params) = (event.method.as_str(), event.params.get());
        let address = Address { tab: event.source.tab_id, child: event.source.session_id };
        self.note_in_any_tab(&address, method, params);
        // While a tab is held, its events are the last ones of an attachment that is ending.
        // Those of requests pass, as a client waits for ever for the response to one that it has seen.
        let is_stale = self.calls.is_held(address.tab) && domain_of(method) != "Network";
        if is_stale || !self.targets.contains_key(&address) {
            return;
        }
        match method {
            inspector::Detached::METHOD if address.child.is_none() => self.lose_tab(address.tab),
            "Tracing.dataCollected" => self.on_trace_data(&address, params),
            "Tracing.tracingComplete" => self.on_trace_complete(&address, params),
            _ if domain_of(method) == "Target" => _ = self.on_child(&address, method, params),
            _ => self.publish(&address, method, params),
        }
        if method == page::FrameNavigated::METHOD {
            self.finish_restored(&address, params);
        }
    }

    /// A page from the back-forward cache does not load again, and Playwright waits until it has.
    fn finish_restored(&mut self, address: &Address, params: &str) -> Option<()> {
        let page::FrameNavigated { frame, r#type } = read(params)?;
        r#type.filter(|kind| kind == "BackForwardCacheRestore")?;
        for name in ["DOMContentLoaded", "load"] {
            let event = json!({ "frameId": frame.id, "loaderId": frame.loader_id, "name": name, "timestamp": 0 });
            self.publish(address, "Page.lifecycleEvent", &event.to_string());
        }
        Some(())
    }

    pub(super) fn publish(&mut self, address: &Address, method: &str, params: &str) {
        self.note(address, method, params);
        let binding = (method == runtime::BindingCalled::METHOD).then(|| read(params)).flatten();
        let listeners = self.sessions_where(|session| {
            session.is_at(address)
                && match &binding {
                    Some(runtime::BindingCalled { name, .. }) => {
                        session.enabled.bindings.contains_key(name)
                    }
                    None => session.enabled.wants_event(method),
                }
        });
        listeners.into_iter().for_each(|key| self.relay_event(key, method, params));
    }

    /// A popup that was not paused at its start can open a dialog before any client listens. The
    /// page then answers nothing, and a client would wait for it for ever.
    pub(super) fn dismiss_early_dialog(&mut self, tab: TabId) {
        let address = Address::from(tab);
        let is_new_popup = |page: &Target| page.info.opener_id.is_some() && !page.has_answered;
        if self.targets.get(&address).is_some_and(is_new_popup)
            && self.is_enabled(&address, "Page")
            && self.tab_list.with_dialog.remove(&tab)
        {
            let dismiss = page::HandleJavaScriptDialog { accept: false, prompt_text: None };
            self.calls.push(Call::command(&address, &dismiss).urgent(), Then::Nothing);
            self.warn(format!(
                "Dismissed a dialog in tab {tab} that opened before a client listened."
            ));
        }
    }

    /// What matters even in a tab that clients have not been told of yet.
    fn note_in_any_tab(&mut self, address: &Address, method: &str, params: &str) {
        let tab = address.tab;
        match method {
            page::JavascriptDialogOpening::METHOD => {
                self.tab_list.with_dialog.insert(tab);
                self.dismiss_early_dialog(tab);
            }
            page::JavascriptDialogClosed::METHOD => drop(self.tab_list.with_dialog.remove(&tab)),
            page::WindowOpen::METHOD => {
                self.downloads.last_opener = Some(tab);
                self.expect_popup();
            }
            page::DownloadWillBegin::METHOD => self.on_download_announced(tab, params),
            page::DownloadProgress::METHOD => self.on_download_progress(params),
            // The title has no event of its own.
            page::LoadEventFired::METHOD
                if self.sessions.values().any(|own| own.discovers.is_some()) =>
            {
                self.poll_soon();
            }
            _ if self.is_unknown(tab) => self.poll_soon(),
            _ => {}
        }
    }

    fn note(&mut self, address: &Address, method: &str, params: &str) -> Option<()> {
        let target = self.targets.get_mut(address)?;
        // A target's id is also that of its outermost frame.
        let main_frame = &target.info.target_id.0;
        match method {
            runtime::ExecutionContextCreated::METHOD => {
                let created: runtime::ExecutionContextCreated = read(params)?;
                target.contexts.insert(created.context.id, params.to_owned());
            }
            runtime::ExecutionContextDestroyed::METHOD => {
                let destroyed: runtime::ExecutionContextDestroyed = read(params)?;
                target.contexts.shift_remove(&destroyed.execution_context_id);
            }
            runtime::ExecutionContextsCleared::METHOD => target.contexts.clear(),
            page::FrameNavigated::METHOD => {
                let page::FrameNavigated { frame, .. } = read(params)?;
                if frame.id == *main_frame {
                    (target.loader, target.awaits_page) = (Some(frame.loader_id), false);
                    let url = frame.url + &frame.url_fragment.unwrap_or_default();
                    let url = frame.unreachable_url.unwrap_or(url);
                    self.change_target(address, |info| info.url = url);
                }
            }
            page::NavigatedWithinDocument::METHOD => {
                let page::NavigatedWithinDocument { frame_id, url, .. } = read(params)?;
                if frame_id == *main_frame {
                    self.change_target(address, |info| info.url = url);
                }
            }
            _ => {}
        }
        Some(())
    }

    fn on_child(&mut self, parent: &Address, method: &str, params: &str) -> Option<()> {
        let address_of = |session| Address { tab: parent.tab, child: Some(session) };
        match method {
            AttachedToTarget::METHOD if self.targets.get(parent)?.unanswered_resets == 0 => {
                let child: AttachedToTarget = read(params)?;
                let (address, info) = (address_of(child.session_id), child.target_info);
                let (parent, is_paused) = (Some(parent.clone()), child.waiting_for_debugger);
                let is_frame = info.r#type == "iframe";
                let target = Target { info, parent, is_paused, ..Target::default() };
                self.add_target(address.clone(), target);
                if is_frame {
                    self.open(&address);
                }
            }
            DetachedFromTarget::METHOD => {
                self.remove_target(&address_of(read::<DetachedFromTarget>(params)?.session_id));
            }
            TargetInfoChanged::METHOD => {
                let info = read::<TargetInfoChanged>(params)?.target_info;
                let address = self.find(&info.target_id)?.address()?;
                if address.child.is_some() {
                    self.change_target(&address, |known| *known = info);
                }
            }
            _ => {}
        }
        Some(())
    }
}

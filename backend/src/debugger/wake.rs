//! Makes a background tab work like one in front, for as long as it is in use.
//!
//! A plain background tab answers clicks with success and drops them, and screenshots of it hang.
//! Focus emulation and a running screencast together cure both. The screencast costs CPU on an
//! animated page, so it stops soon after the last call. The emulation stays for longer, or the page
//! would see `blur` and close its menus between two calls.

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, join_all};
use tabwire_protocol::cdp::emulation::SetFocusEmulationEnabled;
use tabwire_protocol::cdp::{ChromeError, Command, inspector, network, page, runtime};
use tabwire_protocol::{ErrorKind, RpcError, TabId};

use super::{Script, auto_attach_to, preview};
use crate::state::attachment::Wakefulness;
use crate::state::interception::Stage;
use crate::{Backend, Browser, CdpTarget, Result, race};

/// A hung frame, such as an advertisement, must not hold up the whole tab.
const FRAME_SETUP_MS: u32 = 1_000;

pub type Answer = LocalBoxFuture<'static, Result<()>>;

impl<B: Browser> Backend<B> {
    pub(super) async fn wake(&'static self, tab: TabId, needs_choosers: bool) -> Result<()> {
        // A page with an open dialog answers nothing, and the command that closes it must get through.
        let interrupted = self
            .until(|state| state.dialog(tab).map(|_| Ok(())).or_else(|| state.crash(tab).map(Err)));
        race(interrupted, self.set_up(tab, needs_choosers)).await
    }

    /// Chrome answers input with success and drops it until a new page is first drawn, which takes half
    /// a second if the page has no text or image yet. A screenshot comes back only after that.
    pub(super) async fn until_drawn(&'static self, tab: TabId) {
        if self.read(|state| state.attachment(tab).is_none_or(|tab| tab.is_drawn)) {
            return;
        }
        let drawn = async {
            let expression = "performance.getEntriesByName('first-contentful-paint').length".into();
            let paints = self
                .send(&tab.into(), runtime::Evaluate { expression, ..Default::default() })
                .await?;
            if paints.result.value.is_some_and(|count| count == 1) {
                return Ok(());
            }
            let cheapest = page::CaptureScreenshot {
                format: "jpeg".into(),
                quality: Some(0),
                ..Default::default()
            };
            self.command(&tab.into(), cheapest).await
        };
        // A page that is replaced meanwhile fails the question. The next one is asked afresh.
        if drawn.await.is_ok() {
            self.update_attachment(tab, |tab| tab.is_drawn = true);
        }
    }

    pub(crate) fn rest(&'static self, tab: TabId, depth: Wakefulness) {
        let screencasts = self.update_attachment(tab, |tab| {
            tab.wakefulness = depth;
            (tab.has_client_screencast, tab.has_preview)
        });
        if let Some((false, has_preview)) = screencasts {
            if !has_preview {
                drop(self.send(&tab.into(), page::StopScreencast {}));
            }
            if depth == Wakefulness::Asleep {
                for target in self.read(|state| state.cdp_targets(tab)) {
                    drop(self.emulate_focus(&target, false));
                }
            }
        }
        self.release_choosers(tab);
        B::on_rest(self, tab);
    }

    /// For when no gesture of a client can open a picker any more, so that any that opens is the user's.
    pub(crate) fn release_choosers(&'static self, tab: TabId) {
        self.update_attachment(tab, |tab| tab.intercepts_choosers = false);
        for target in self.read(|state| state.cdp_targets(tab)) {
            drop(self.intercept_choosers(&target, false));
        }
    }

    /// Request rules see neither a page that a service worker serves, nor what it fetches for it.
    pub(crate) fn bypass_workers(&'static self, tab: TabId) {
        let change = self.read(|state| {
            let bypass = state.access(&state.tab(tab)?.session).has_lists() || state.is_gated(tab);
            (state.attachment(tab)?.bypasses_workers != bypass)
                .then(|| (bypass, state.cdp_targets(tab)))
        });
        if let Some((bypass, targets)) = change {
            self.update_attachment(tab, |tab| tab.bypasses_workers = bypass);
            targets.iter().for_each(|target| self.set_bypass(target, bypass));
        }
    }

    pub(crate) fn set_bypass(&'static self, target: &CdpTarget, bypass: bool) {
        if bypass {
            drop(self.send(target, network::Enable::default()));
        }
        drop(self.send(target, network::SetBypassServiceWorker { bypass }));
    }

    /// Each cross-site frame has a CDP session of its own, which needs what the tab's has.
    pub(super) fn set_up_frame(&'static self, frame: &CdpTarget) {
        let found = self.read(|state| {
            let tab = state.attachment(frame.tab)?;
            let is_woken = tab.is_prepared && tab.wakefulness != Wakefulness::Asleep;
            Some((tab.intercepts_choosers, tab.bypasses_workers, is_woken))
        });
        let (intercepts, bypasses, is_woken) = found.unwrap_or_default();
        if bypasses {
            self.set_bypass(frame, true);
        }
        let mut answers = self.prepare(frame);
        answers.push(self.intercept_choosers(frame, intercepts));
        answers.extend(is_woken.then(|| self.emulate_focus(frame, true)));
        self.track_frame(frame.tab, answers);
    }

    /// Switches on what we need in a CDP session for as long as it lasts.
    pub fn prepare(&'static self, target: &CdpTarget) -> Vec<Answer> {
        let tab = target.tab;
        let (is_driven, is_users, clients_attach) = self.read(|state| {
            let clients_attach = state
                .attachment(tab)
                .is_some_and(|tab| tab.clients_auto_attach(target.child.as_ref()));
            (state.is_driven(tab), state.tab(tab).is_none_or(|tab| tab.is_users()), clients_attach)
        });
        let mut answers = vec![self.command(target, page::Enable::default())];
        let gate_attaches =
            B::SHARES_INTERCEPTION && self.read(|state| state.gate_stage(tab)) != Stage::Off;
        if !clients_attach && !gate_attaches {
            answers.push(self.command(target, auto_attach_to(&["iframe"], false)));
        }
        if is_driven && !is_users {
            answers.push(self.install_script(target, Script::SUPPRESS_LEAVE_PROMPT));
        }
        if is_driven && is_users && self.read(|state| state.is_models_tab(tab)) {
            answers.push(self.install_script(target, Script::KEEP_UNSAVED_PAGE));
        }
        if is_driven {
            answers.extend(
                B::page_scripts(self).into_iter().map(|script| self.command(target, script)),
            );
        }
        answers
    }

    async fn set_up(&'static self, tab: TabId, needs_choosers: bool) -> Result<()> {
        let detached = || RpcError::new(ErrorKind::Detached, "Detached while handling command.");
        let plan = self.update_attachment(tab, |attachment| {
            (attachment.wakefulness, attachment.may_have_our_origin) =
                (Wakefulness::Unknown, false);
            attachment.intercepts_choosers |= needs_choosers;
            (
                attachment.is_prepared,
                attachment.has_client_screencast,
                attachment.intercepts_choosers,
            )
        });
        let (is_prepared, has_client_screencast, intercepts) = plan.ok_or_else(detached)?;
        let (root, mut answers) = (CdpTarget::from(tab), Vec::new());
        if !is_prepared {
            // This reports a crash from before the attachment.
            answers.push(self.command(&root, inspector::Enable {}));
        }
        for target in self.read(|state| state.cdp_targets(tab)) {
            let mut sent = if is_prepared { Vec::new() } else { self.prepare(&target) };
            sent.push(self.intercept_choosers(&target, intercepts));
            match target.child {
                Some(_) => self.track_frame(tab, sent),
                None => answers.extend(sent),
            }
        }
        join_all(answers).await.into_iter().collect::<Result<()>>()?;
        self.update_attachment(tab, |tab| tab.is_prepared = true);
        self.update_gate(tab).await?;
        B::before_wake(self, tab).await?;
        self.emulate_focus(&root, true).await?;
        for frame in self.read(|state| state.cdp_targets(tab)) {
            if frame.child.is_some() {
                self.track_frame(tab, vec![self.emulate_focus(&frame, true)]);
            }
        }
        if !has_client_screencast {
            self.keep_painting(&root).await?;
        }
        self.until_frames_are_set_up(tab).await;
        self.update_attachment(tab, |tab| tab.wakefulness = Wakefulness::Awake).ok_or_else(detached)
    }

    pub(crate) async fn until_frames_are_set_up(&self, tab: TabId) {
        self.until(|state| {
            state.attachment(tab).is_none_or(|tab| tab.frames_in_setup == 0).then_some(())
        })
        .await;
    }

    async fn keep_painting(&'static self, root: &CdpTarget) -> Result<()> {
        let has_preview =
            self.read(|state| state.attachment(root.tab).is_some_and(|tab| tab.has_preview));
        let screencast = preview::screencast(has_preview);
        let start = async || match self.command(root, screencast.clone()).await {
            Err(error) if error.is(ChromeError::ScreencastActive) => Ok(()),
            outcome => outcome,
        };
        // Chrome refuses it for a moment while one document gives way to the next.
        let is_final = |outcome: &Result<()>| {
            !outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Cdp)
        };
        B::retry(FRAME_SETUP_MS, start, is_final).await
    }

    /// The tab counts as awake only once its frames have answered, or have had their time.
    pub(crate) fn track_frame(&'static self, tab: TabId, answers: Vec<Answer>) {
        self.update_attachment(tab, |tab| tab.frames_in_setup += 1);
        B::spawn(async move {
            B::timeout(FRAME_SETUP_MS, join_all(answers)).await;
            self.update_attachment(tab, |tab| {
                tab.frames_in_setup = tab.frames_in_setup.saturating_sub(1)
            });
        });
    }

    /// Without its own, a cross-site frame gets no `focus` event until the first input.
    fn emulate_focus(&'static self, target: &CdpTarget, enabled: bool) -> Answer {
        self.command(target, SetFocusEmulationEnabled { enabled })
    }

    fn intercept_choosers(&'static self, target: &CdpTarget, enabled: bool) -> Answer {
        self.command(target, page::SetInterceptFileChooserDialog { enabled })
    }

    /// [`Self::send`], for a command of which only success matters.
    pub(crate) fn command<C: Command>(&'static self, target: &CdpTarget, command: C) -> Answer {
        let answer = B::send_cdp(self, target, C::METHOD, &crate::Payload::of(&command));
        answer.map(|answer| answer.map(drop)).boxed_local()
    }
}

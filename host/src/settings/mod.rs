//! Serves `configureSession`. Like the agent loop, a session's settings are a client of the router,
//! so they work on any back end and can reach no tab but the session's own.

mod commands;
mod downloads;
mod events;
mod files;
mod har;
mod recordings;
mod stage;
mod trace;
mod video;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use indexmap::IndexSet;
use serde_json::{Value, json};
use tabwire_protocol::methods::{AnyCall, AnyObject, Configured, Settings};
use tabwire_protocol::watch::Watched;
use tabwire_protocol::{ErrorKind, RpcError, SessionId, TabId};
use tokio::sync::Mutex;

use self::stage::Stage;
use crate::hub::Hub;
use crate::pages::Bridge;

const MAX_SESSIONS: usize = 256;
const MAX_FRESH_TABS: usize = 4096;

/// The settings of each session that has any.
#[derive(Default)]
pub struct Stages {
    stages: RefCell<HashMap<SessionId, Rc<Stage>>>,
    /// The browser says only once that an attachment is new. These are the tabs of which it told
    /// the settings, and not the agent loop.
    fresh: RefCell<IndexSet<TabId>>,
    changing: Mutex<()>,
}

/// The answer to a call that the host serves itself.
pub type Answer = tabwire_page::Reply<Value>;

impl Stages {
    pub fn of(&self, session: &SessionId) -> Option<Rc<Settings>> {
        self.stage(session).map(|stage| Rc::clone(&stage.settings))
    }

    /// For the agent loop, which is about to work in this tab.
    pub async fn prepare(
        &self,
        session: &SessionId,
        watched: &mut Watched,
    ) -> Result<(), RpcError> {
        if let Some(stage) = self.stage(session) {
            let outcome = stage.apply(watched).await;
            outcome.inspect_err(|_| self.note_fresh(watched))?;
        }
        watched.is_fresh |= self.fresh.borrow_mut().shift_remove(&watched.tab_id);
        Ok(())
    }

    /// For the agent loop, which is about to close this tab. `None` if there is nothing to wait for.
    pub fn before_closing(
        &self,
        session: &SessionId,
        tab: TabId,
    ) -> Option<impl Future<Output = ()> + use<>> {
        let stage = self.stage(session).filter(|stage| stage.settings.trace_path.is_some())?;
        Some(async move { stage.before_closing(tab).await })
    }

    /// Does what the settings need before a client's call. With an answer, the call goes no further.
    pub async fn before(
        hub: &Rc<Hub>,
        session: &SessionId,
        call: &AnyCall<AnyObject>,
    ) -> Result<Option<Answer>, RpcError> {
        let ready = |result| -> Option<Answer> { Some(Box::pin(std::future::ready(Ok(result)))) };
        if let AnyCall::ConfigureSession(call) = call {
            let configuring = Self::configure(hub, session, (*call.settings).clone());
            return Ok(ready(json!(Box::pin(configuring).await?)));
        }
        let Some(stage) = hub.stages.stage(session) else { return Ok(None) };
        match call {
            AnyCall::ExecuteCdp(call) => {
                if commands::is_swallowed(&stage.settings, &call.method)? {
                    return Ok(ready(json!({})));
                }
                if let Some(tab) = call.target.as_ref().and_then(|target| target.tab_id) {
                    Box::pin(stage.before_command(tab, &call.method)).await?;
                } else if call.target.as_ref().is_some_and(|target| target.target_id.is_some()) {
                    // Only the browser's side knows which tab that is.
                    Box::pin(stage.apply_to_open_tabs()).await?;
                }
            }
            AnyCall::DownloadPath(call) if stage.settings.downloads_dir.is_some() => {
                return Ok(Some(Box::pin(stage.download_path(call.clone()))));
            }
            AnyCall::FinalizeTabs(_) | AnyCall::TurnEnded(_) | AnyCall::Detach(_) => {
                Box::pin(stage.before_detaching()).await?;
            }
            _ => {}
        }
        Ok(None)
    }

    /// For after `finalizeTabs`. The settings end once the session has no tab and no client.
    pub async fn retire(hub: Rc<Hub>, session: SessionId) {
        let Some(stage) = hub.stages.stage(&session) else { return };
        if stage.is_retiring.replace(true) {
            return;
        }
        let is_current = || hub.stages.stage(&session).is_some_and(|now| Rc::ptr_eq(&now, &stage));
        let is_deserted = || !hub.look(|router| router.has_clients(&session));
        hub.until(|router| !router.has_clients(&session) || !is_current()).await;
        stage.is_retiring.set(false);
        if is_current() && stage.is_unused().await && is_deserted() && is_current() {
            hub.stages.remove(&hub, &session);
        }
    }

    /// The agent loop's news of a download, with the path that the file will have kept.
    pub fn moved_download(&self, session: &SessionId, change: &Value) -> Option<Answer> {
        let stage = self.stage(session).filter(|stage| stage.settings.downloads_dir.is_some())?;
        let change = change.clone();
        (change["status"] == "complete")
            .then(|| -> Answer { Box::pin(async move { Ok(stage.with_moved_file(change).await) }) })
    }

    async fn configure(
        hub: &Rc<Hub>,
        session: &SessionId,
        settings: Settings,
    ) -> Result<Configured, RpcError> {
        let stages = &hub.stages;
        let _turn = stages.changing.lock().await;
        let earlier = stages.stage(session);
        // Clients repeat the call whenever they connect, which must not cut a recording short.
        if earlier.as_ref().is_some_and(|earlier| *earlier.settings == settings) {
            return Ok(Configured::default());
        }
        if earlier.is_none() && stages.stages.borrow().len() >= MAX_SESSIONS {
            let message = format!("The limit of {MAX_SESSIONS} sessions with settings is reached.");
            return Err(RpcError::new(ErrorKind::LimitExceeded, message)
                .with_hint("`tabwire sessions` closes those that are done"));
        }
        let checked = settings.clone();
        files::blocking(move || files::check_paths(&checked)).await?;
        let mut report = Configured::default();
        if let Some(earlier) = &earlier {
            report = earlier.report().await;
            earlier.undo().await;
            stages.remove(hub, session);
        }
        if settings == Settings::default() {
            return Ok(report);
        }
        if let Some(login) = &settings.http_credentials {
            let token = commands::basic_token(login);
            hub.update(|router| {
                router
                    .change_secrets(session, |vault| vault.also_masking("httpCredentials", &token))
            })?;
        }
        hub.update(|router| router.withhold(session, commands::withheld(&settings)));
        let stage = Stage::open(hub, session, Bridge::open(hub, session), settings);
        earlier.inspect(|earlier| stage.continue_recordings(earlier));
        stages.stages.borrow_mut().insert(session.clone(), Rc::clone(&stage));
        match stage.apply_to_open_tabs().await {
            Ok(warnings) => report.warnings.extend(warnings),
            Err(error) => {
                stage.undo().await;
                stages.remove(hub, session);
                return Err(error.with_hint("the session now has no settings"));
            }
        }
        Ok(report)
    }

    fn stage(&self, session: &SessionId) -> Option<Rc<Stage>> {
        self.stages.borrow().get(session).cloned()
    }

    fn remove(&self, hub: &Hub, session: &SessionId) {
        let removed = self.stages.borrow_mut().remove(session);
        removed.inspect(|stage| stage.bridge.close());
        hub.update(|router| router.withhold(session, Vec::new()));
    }

    fn note_fresh(&self, watched: &Watched) {
        let mut fresh = self.fresh.borrow_mut();
        if watched.is_fresh && fresh.insert(watched.tab_id) && fresh.len() > MAX_FRESH_TABS {
            fresh.shift_remove_index(0);
        }
    }
}

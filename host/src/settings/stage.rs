//! Keeps one session's settings in force. They live in the debugger's attachment to a tab, so they
//! are given again whenever that is new.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use tabwire_page::{Backend, Reply};
use tabwire_protocol::methods::{ListSessions, SessionTab, Settings, Target};
use tabwire_protocol::watch::{WatchTab, Watched};
use tabwire_protocol::{CdpSessionId, ErrorKind, RpcError, SessionId, TabId};
use tokio::task::spawn_local;
use tokio::time::{Instant, timeout};

use super::commands::{self, Switch};
use super::downloads::Moves;
use super::recordings::Recordings;
use crate::hub::Hub;
use crate::pages::Bridge;

/// How long a run of commands goes without a look at the attachment. One that ends sooner than
/// this is ended by a call, or announced.
const TRUST: Duration = Duration::from_secs(1);

/// How long a page that hangs holds up a call. Its commands stay ahead of the call's.
const PATIENCE: Duration = Duration::from_secs(3);

const COMMAND_TIME: Duration = Duration::from_secs(10);

/// A tab, or one of its cross-site frames.
pub type Place = (TabId, Option<CdpSessionId>);

/// With a warning, if a tab will get the settings only later.
type Applied = Result<Option<String>, RpcError>;

pub struct Stage {
    pub hub: Rc<Hub>,
    pub session: SessionId,
    pub bridge: Bridge,
    pub settings: Rc<Settings>,
    pub recordings: Recordings,
    pub moves: Moves,
    pub is_retiring: Cell<bool>,
    /// The tabs that have the settings, and when that was last confirmed.
    tabs: RefCell<HashMap<TabId, Instant>>,
    /// With the scripts that were added there.
    places: RefCell<HashMap<Place, Vec<Value>>>,
}

impl Stage {
    pub fn open(
        hub: &Rc<Hub>,
        session: &SessionId,
        bridge: Bridge,
        settings: Settings,
    ) -> Rc<Self> {
        let stage = Rc::new(Self {
            hub: Rc::clone(hub),
            session: session.clone(),
            bridge: bridge.clone(),
            settings: Rc::new(settings),
            recordings: Recordings::default(),
            moves: Moves::default(),
            is_retiring: Cell::default(),
            tabs: RefCell::default(),
            places: RefCell::default(),
        });
        let hearer = Rc::clone(&stage);
        spawn_local(bridge.listen(move |method, params| hearer.hear(method, params)));
        stage
    }

    /// The command leaves at once.
    pub fn send(&self, (tab, child): &Place, method: &str, params: Value) -> Reply<Value> {
        let target = Target { tab_id: Some(*tab), session_id: child.clone(), target_id: None };
        self.bridge.send(target, method, params, COMMAND_TIME)
    }

    /// A tab that was handed off is the user's to work in until a call takes it up again.
    /// Returns warnings.
    pub async fn apply_to_open_tabs(self: &Rc<Self>) -> Result<Vec<String>, RpcError> {
        let tabs = self.open_tabs().await?.into_iter().filter(|tab| !tab.handed_off);
        let outcomes = join_all(tabs.map(|tab| self.apply_to(tab.id))).await;
        outcomes.into_iter().filter_map(Result::transpose).collect()
    }

    pub async fn before_command(self: &Rc<Self>, tab: TabId, method: &str) -> Result<(), RpcError> {
        if self.tabs.borrow().get(&tab).is_none_or(|seen| seen.elapsed() > TRUST) {
            self.apply_to(tab).await?;
        }
        match method {
            "Page.disable" | "Network.disable" => self.doubt(tab),
            "Page.close" => self.before_closing(tab).await,
            _ => {}
        }
        Ok(())
    }

    pub async fn before_detaching(&self) -> Result<(), RpcError> {
        self.save().await?;
        self.tabs.take();
        Ok(())
    }

    /// Whether the session has no tab but those that it has handed off.
    pub async fn is_unused(&self) -> bool {
        self.open_tabs().await.is_ok_and(|tabs| tabs.iter().all(|tab| tab.handed_off))
    }

    /// Has the settings given again before the tab's next use.
    pub fn doubt(&self, tab: TabId) {
        self.tabs.borrow_mut().remove(&tab);
    }

    pub fn forget_frame(&self, frame: &Place) {
        self.places.borrow_mut().remove(frame);
    }

    /// A tab that cannot be reached is left for the call itself to complain of.
    pub async fn apply_to(self: &Rc<Self>, tab: TabId) -> Applied {
        let Some(watched) = self.watch(tab).await else {
            return put_off(tab, "it cannot be used now");
        };
        self.apply(&watched).await
    }

    pub async fn apply(self: &Rc<Self>, watched: &Watched) -> Applied {
        let tab = watched.tab_id;
        self.tabs.borrow_mut().retain(|tab, _| watched.tabs.contains(tab));
        self.forget_stale_scripts(watched);
        self.forget_closed_trace(&watched.tabs);
        if let Some(obstacle) = &watched.obstacle {
            self.doubt(tab);
            return put_off(tab, obstacle.message());
        }
        let is_known = self.tabs.borrow_mut().insert(tab, Instant::now()).is_some();
        if is_known && !watched.is_fresh {
            return Ok(None);
        }
        for (_, frame) in &watched.frames {
            self.switch_on_frame((tab, Some(frame.clone())));
        }
        let switching = spawn_local(self.switch_on((tab, None)));
        let patience = if watched.dialog.is_some() { Duration::ZERO } else { PATIENCE };
        let outcome = timeout(patience, switching).await.ok().and_then(Result::ok);
        outcome.unwrap_or_else(|| put_off(tab, "its page does not answer"))
    }

    /// A frame may go at any time, and its tab has been given the same commands.
    pub fn switch_on_frame(self: &Rc<Self>, frame: Place) {
        drop(spawn_local(self.switch_on(frame)));
    }

    /// The commands leave at once.
    fn switch_on(self: &Rc<Self>, place: Place) -> impl Future<Output = Applied> + use<> {
        self.remove_scripts(&place);
        let send = |Switch { setting, on: (method, params), .. }| {
            (setting, self.send(&place, method, params))
        };
        let answers: Vec<_> =
            commands::switches(&self.settings, place.1.is_some()).into_iter().map(send).collect();
        let stage = Rc::clone(self);
        async move {
            let mut outcome = Ok(());
            for (setting, answer) in answers {
                match answer.await {
                    Ok(answer) => {
                        let mut places = stage.places.borrow_mut();
                        places
                            .get_mut(&place)
                            .into_iter()
                            .for_each(|scripts| scripts.extend(answer.get("identifier").cloned()));
                    }
                    Err(error) if stage.holds_anyway(&place, &error).await => {}
                    Err(error) => outcome = outcome.and(Err((setting, error))),
                }
            }
            if place.1.is_none() && outcome.is_ok() {
                outcome = stage.start_trace(place.0).await.map_err(|error| ("tracePath", error));
            }
            let Err((setting, error)) = outcome else { return Ok(None) };
            if place.1.is_none() {
                stage.doubt(place.0);
            }
            // A page that has crashed or is being replaced must not hold up the call that mends it.
            if error.kind() != ErrorKind::Cdp || error.message().contains("an active page") {
                return put_off(place.0, error.message());
            }
            let message = format!(
                "The setting {setting} cannot apply to tab {}: {}",
                place.0,
                error.message()
            );
            Err(RpcError::invalid_params(message))
        }
    }

    /// A locale and a time zone belong to a whole process, which a popup shares with its opener.
    async fn holds_anyway(&self, place: &Place, error: &RpcError) -> bool {
        if !error.message().contains("already in effect") {
            return error.message().contains("Screencast is already active");
        }
        let wanted = json!([self.settings.locale, self.settings.timezone_id]);
        let expression = format!(
            "(([locale, timeZone]) => new Set([[], [locale ?? undefined, {{ timeZone: timeZone ?? undefined }}]]
              .map((given) => JSON.stringify(Intl.DateTimeFormat(...given).resolvedOptions()))).size)({wanted})"
        );
        let answer =
            self.send(place, "Runtime.evaluate", json!({ "expression": expression })).await;
        answer.is_ok_and(|answer| answer["result"]["value"] == 1)
    }

    /// Takes the settings back from the tabs that may still have them.
    pub async fn undo(&self) {
        let tabs = self.open_tabs().await.unwrap_or_default();
        let undo_in = async |tab| {
            let watched = self.watch(tab).await?;
            self.forget_stale_scripts(&watched);
            let frames = watched.frames.into_iter().map(|(_, frame)| Some(frame));
            let mut answers = Vec::new();
            for place in frames.chain([None]).map(|child| (tab, child)) {
                self.remove_scripts(&place);
                let offs = commands::switches(&self.settings, place.1.is_some())
                    .into_iter()
                    .filter_map(|switch| switch.off);
                answers.extend(offs.map(|(method, params)| self.send(&place, method, params)));
            }
            timeout(PATIENCE, join_all(answers)).await.ok()
        };
        let was_set =
            |tab: &SessionTab| tab.attached && self.places.borrow().contains_key(&(tab.id, None));
        join_all(tabs.into_iter().filter(was_set).map(|tab| undo_in(tab.id))).await;
    }

    async fn open_tabs(&self) -> Result<Vec<SessionTab>, RpcError> {
        let sessions = self.bridge.call(ListSessions {}, Vec::new()).await?;
        let own = sessions.into_iter().filter(|session| session.id == self.session);
        Ok(own.flat_map(|session| session.tabs).collect())
    }

    async fn watch(&self, tab: TabId) -> Option<Watched> {
        let watch = WatchTab { tab_id: Some(tab), ..WatchTab::default() };
        let watched = self.bridge.call(watch, Vec::new()).await.ok()??;
        self.hub.stages.note_fresh(&watched);
        Some(watched)
    }

    /// A new attachment gives the same numbers to other scripts.
    fn forget_stale_scripts(&self, watched: &Watched) {
        self.places.borrow_mut().retain(|(tab, _), _| {
            watched.tabs.contains(tab) && !(watched.is_fresh && *tab == watched.tab_id)
        });
    }

    fn remove_scripts(&self, place: &Place) {
        let scripts = self.places.borrow_mut().insert(place.clone(), Vec::new());
        for identifier in scripts.into_iter().flatten() {
            let script = json!({ "identifier": identifier });
            drop(self.send(place, "Page.removeScriptToEvaluateOnNewDocument", script));
        }
    }
}

fn put_off(tab: TabId, cause: &str) -> Applied {
    Ok(Some(format!("tab {tab} does not have the settings yet: {cause}")))
}

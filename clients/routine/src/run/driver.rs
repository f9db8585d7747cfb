//! Carries a routine's steps out with the agent loop's tools.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};
use tabwire_protocol::policy::{Endpoint, Write, WriteVerdict};
use tabwire_report::terminal::quote;
use tabwire_sdk::page::{self, ActionResult, Ref, TableFormat};
use tabwire_sdk::{Client, ErrorKind, TabId};
use tokio::time::{Instant, sleep};

use super::gate::unsent;
use super::steps::{endpoints, first_change};
use super::{RunOptions, files, in_plain_words};
use crate::Error;
use crate::browser::{
    Alteration, BrowserState, FilledFields, Part, SCREEN_TOKENS, TabInfo, WHOLE_PAGE_TOKENS,
};
use crate::effects::Effects;
use crate::engine::{Aim, Driver, Kind, Performed, Position};
use crate::file::{Action, Step, list};

const ALL_TEXT_TOKENS: u32 = 1_000_000;

/// The socket has no event for a tab that opens or closes.
const TAB_POLL_INTERVAL: Duration = Duration::from_millis(50);
const TAB_TIMEOUT: Duration = Duration::from_secs(5);

const QUIET_TIMEOUT: Duration = Duration::from_secs(15);

const SIGN_IN: &str = "A routine has met a login page. Sign in here, and it starts again.";

pub struct Run<'r> {
    pub client: &'r Client,
    pub steps: &'r [Step],
    pub options: &'r RunOptions,
    pub before_change: &'r (dyn Fn() -> Result<(), Error> + Sync),
    pub first_change: usize,
    progress: Mutex<Progress>,
}

#[derive(Default)]
pub struct Progress {
    /// That of the latest step that has begun.
    pub place: usize,
    pub may_have_sent: bool,
    pub needs_person: bool,
    pub outputs: IndexMap<String, Value>,
    pub would_send: Option<Vec<Write>>,
    pub warnings: Vec<String>,
    has_loaded: bool,
    /// Whether a target was found on the page that the tab shows, which is then no login page.
    is_on_own_page: bool,
    /// Whether the page may still have been at work when the last action ended.
    is_busy: bool,
    /// The session's tabs before the run, once they are known, and its current one.
    earlier: Option<(Vec<TabId>, Option<TabId>)>,
    /// The run's own, in the order in which they opened.
    tabs: Vec<TabId>,
    /// The latest reading, while nothing is known to have changed since.
    page: Option<Arc<BrowserState>>,
    filled: FilledFields,
    pub sent: Vec<Endpoint>,
    /// The same, with their answers.
    pub writes: Vec<Write>,
    pub stopped: Vec<Endpoint>,
    /// Those that the user or their settings have stopped, and not the routine's own list.
    pub refused: Vec<Endpoint>,
}

impl<'r> Run<'r> {
    pub fn new(
        client: &'r Client,
        steps: &'r [Step],
        options: &'r RunOptions,
        before_change: &'r (dyn Fn() -> Result<(), Error> + Sync),
    ) -> Self {
        let first_change = first_change(steps);
        Self { client, steps, options, before_change, first_change, progress: Mutex::default() }
    }

    pub fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn open(&self) -> Result<(), Error> {
        for name in self.steps.iter().filter_map(|step| step.save_as.as_deref()) {
            files::output_path(name, self.options)?;
        }
        let tabs = self.client.get_tabs().await?;
        let current = tabs.iter().find(|tab| tab.active).map(|tab| tab.id);
        self.progress().earlier = Some((tabs.iter().map(|tab| tab.id).collect(), current));
        self.allow_only_loads().await?;
        let tab = self.client.create_tab().await?.id;
        self.progress().tabs.push(tab);
        self.switch_to(tab).await
    }

    /// Closes its tabs, and leaves the session as it was. A host that has died gets a second try.
    pub async fn close(&self) {
        let Some((earlier, current)) = self.progress().earlier.clone() else { return };
        let closing = async || {
            for tab in self.client.get_tabs().await?.iter().filter(|tab| !earlier.contains(&tab.id))
            {
                self.client.page().in_tab(tab.id).close_tab(page::CloseTab {}).await?;
            }
            if let Some(current) = current {
                self.client.page().in_tab(current).switch_tab(page::SwitchTab {}).await?;
            }
            self.client.restrict_endpoints(None).await
        };
        if closing().await.is_err()
            && let Err(cause) = closing().await
        {
            self.on_warning(&format!("warning: its tabs were not closed: {cause}"));
        }
    }

    /// Whether the run has stopped, before any change, at a password field that it has no secret for.
    pub async fn needs_sign_in(&self) -> bool {
        self.on_wait();
        let is_on_own_page = self.progress().is_on_own_page;
        if is_on_own_page
            || self.progress().may_have_sent
            || self.steps.iter().any(Step::has_secret)
        {
            return false;
        }
        let Ok(now) = self.read(true).await else { return false };
        now.element_tree.nodes.iter().any(|node| node.facts.notes.contains_key("password"))
    }

    pub async fn ask_to_sign_in(&self) -> Result<(), Error> {
        self.progress().needs_person = true;
        self.options.on_step.iter().for_each(|listener| listener(0, "Waiting for you to sign in"));
        self.client.restrict_endpoints(None).await?;
        let asked =
            self.client.page().ask_user(page::AskUser { message: SIGN_IN.to_owned() }).await?;
        if let Some(cause) = asked.error {
            return Err(Error::Invalid(format!(
                "it met a login page, and nobody signed in: {cause}"
            )));
        }
        self.on_wait();
        self.progress().needs_person = false;
        self.allow_only_loads().await
    }

    /// A server may drop a job whose page closes. A page that never rests is left all the same.
    pub async fn let_page_finish(&self) -> Result<(), Error> {
        let is_busy = self.progress().is_busy;
        if is_busy && self.progress().may_have_sent {
            let quiet = page::WaitFor { quiet: Some(true), ..Default::default() };
            let result = self.client.page().with_timeout(QUIET_TIMEOUT).wait_for(quiet).await?;
            self.note_writes(&result);
            if let Some(cause) = result.error {
                self.on_warning(&format!(
                    "warning: the page was still at work when it was closed: {cause}"
                ));
            }
        }
        Ok(())
    }

    async fn switch_to(&self, tab: TabId) -> Result<(), Error> {
        let switched = self.client.page().in_tab(tab).switch_tab(page::SwitchTab {}).await?;
        switched.error.map_or(Ok(()), |cause| Err(Error::Invalid(cause)))
    }

    /// Waits until `pick` finds something in the run's tabs and those of them that are open.
    async fn await_tabs<T>(
        &self,
        pick: impl Fn(&[TabId], &[TabId]) -> Option<T>,
    ) -> Result<Option<T>, Error> {
        let deadline = Instant::now() + TAB_TIMEOUT;
        loop {
            let mut open: Vec<_> = self.client.get_tabs().await?.iter().map(|tab| tab.id).collect();
            open.sort();
            let found = {
                let Progress { tabs, earlier, .. } = &mut *self.progress();
                let is_earlier =
                    |tab: &TabId| earlier.as_ref().is_some_and(|(all, _)| all.contains(tab));
                let new: Vec<_> =
                    open.iter().filter(|tab| !is_earlier(tab) && !tabs.contains(tab)).collect();
                tabs.extend(new);
                pick(tabs, &open)
            };
            if found.is_some() || Instant::now() > deadline {
                return Ok(found);
            }
            sleep(TAB_POLL_INTERVAL).await;
        }
    }

    async fn act(&self, place: usize, step: &Step, arguments: Value) -> Result<Performed, Error> {
        let (is_dry, kind) = (self.options.is_dry, step.action.kind());
        let may_send = !is_dry && place >= self.first_change;
        let had_sent = {
            let progress = &mut *self.progress();
            let had_sent = progress.may_have_sent;
            progress.may_have_sent |= may_send;
            had_sent
        };
        let result = match self.client.page().request(&step.action.to_string(), arguments).await {
            Err(error) if error.kind() == Some(ErrorKind::InvalidParams) => {
                return Ok(failed(error.to_string()));
            }
            result => result?,
        };
        let mut result =
            ActionResult::deserialize(result).map_err(|cause| Error::Invalid(cause.to_string()))?;
        self.note_writes(&result);
        if result.failure.as_ref().is_some_and(|failure| failure.kind == "unanswered") {
            self.await_verdict(&mut result).await?;
        }
        let writes = || result.writes.iter().flatten();
        let stopped =
            writes().filter(|it| it.verdict != WriteVerdict::Sent && it.background.is_none());
        let mut stopped: Vec<_> = stopped.filter(|_| kind != Kind::Load).cloned().collect();
        let effects = Effects::of(&result);
        let unlisted = stopped.iter().find_map(|write| self.why_unlisted(write));
        let mut error = result.error.clone().map(|error| unlisted.unwrap_or(error));
        {
            let progress = &mut *self.progress();
            progress.filled.note(&result);
            let has_left = effects.url.is_some();
            progress.is_on_own_page =
                !has_left && (progress.is_on_own_page || step.target.is_some());
            progress.is_busy = !result.warnings.is_empty() && result.structure.tab_closed.is_none();
            if !leaves_page_alone(step, &result) {
                progress.page = None;
            }
            // A field that took no value has sent nothing.
            if !result.ok
                && kind == Kind::Entry
                && endpoints(step).next().is_none()
                && writes().all(|it| it.verdict == WriteVerdict::Stopped)
            {
                progress.may_have_sent = had_sent;
            }
            let has_question = effects.open_dialog().is_some() || effects.form_refusal.is_some();
            if is_dry && stopped.is_empty() && result.ok && !has_question {
                stopped.extend(
                    endpoints(step).filter(|(_, it)| it.is_some()).map(|(it, _)| unsent(&it)),
                );
            }
            if is_dry && !stopped.is_empty() {
                progress.would_send = Some(stopped);
                return Err(Error::Stopped);
            }
        }
        if error.is_some() && self.was_refused_at_once() {
            self.progress().may_have_sent = false;
        }
        if is_dry && kind == Kind::Load && writes().next().is_some() {
            error = None;
        }
        if error.is_none() && step.closes_tab == Some(true) && result.structure.tab_closed.is_none()
        {
            let has_closed =
                |_: &[TabId], open: &[TabId]| result.tab_id.filter(|tab| !open.contains(tab));
            let closed = self.await_tabs(has_closed).await?;
            error = closed
                .is_none()
                .then(|| "its tab closed when it was shown, and stays open".to_owned());
        }
        Ok(Performed { error, effects: Some(effects) })
    }

    async fn read_output(&self, step: &Step, mut arguments: Value) -> Result<Performed, Error> {
        let page = self.client.page();
        let output = if step.action == Action::Read {
            let target = page::Target::deserialize(&arguments).unwrap_or_default();
            let mut scope = None;
            if !target.is_empty() {
                page.wait_for(page::WaitFor { target: target.clone(), ..Default::default() })
                    .await?;
                scope = page.inspect(page::Inspect { target, styles: None }).await?.r#ref;
                if scope.is_none() {
                    return Ok(failed("no element matches".to_owned()));
                }
            }
            let part = page
                .read(page::Read { scope, max_tokens: Some(ALL_TEXT_TOKENS), ..Default::default() })
                .await?;
            if part.cursor.is_some() {
                return Ok(failed("the text is too long".to_owned()));
            }
            // The page's URL and title stand before the first empty line.
            part.text.split_once("\n\n").map_or("", |(_, text)| text.trim()).into()
        } else {
            arguments["format"] =
                json!(step.save_as.as_ref().and_then(|it| TableFormat::of_path(it).ok()));
            let found =
                page.extract(page::Extract::deserialize(&arguments).unwrap_or_default()).await?;
            self.on_wait();
            match found.reason.filter(|_| !found.complete) {
                Some(reason) if step.all == Some(true) => {
                    return Ok(failed(format!("not all rows were read: {reason}")));
                }
                Some(reason) => {
                    self.on_warning(&format!("warning: not all rows were read: {reason}"))
                }
                None => {}
            }
            match step.save_as.as_ref().zip(found.data) {
                Some((name, text)) => json!(
                    files::save_output(name, text.as_bytes(), self.options)?.to_string_lossy()
                ),
                None => json!({ "columns": found.columns, "rows": found.rows }),
            }
        };
        self.progress().outputs.insert(step.output.clone().unwrap_or_default(), output);
        Ok(Performed::default())
    }
}

impl Driver for Run<'_> {
    fn client(&self) -> &Client {
        self.client
    }

    async fn read(&self, _: bool) -> Result<Arc<BrowserState>, Error> {
        let (known, place, is_blank) = {
            let progress = self.progress();
            (progress.page.clone(), progress.place, !progress.has_loaded)
        };
        if let Some(known) = known {
            return Ok(known);
        }
        // One reading serves to judge a step, and to aim the next ones.
        let has_target = self.steps.iter().skip(place + 1).any(|step| step.target.is_some())
            || self.steps.get(place).is_some_and(|step| step.shows.is_some());
        let max_tokens = Some(if has_target { WHOLE_PAGE_TOKENS } else { SCREEN_TOKENS });
        let wanted = page::Snapshot { structured: Some(true), max_tokens, ..Default::default() };
        let page = self.client.page();
        let reading = async { if is_blank { None } else { Some(page.snapshot(wanted).await) } };
        let (tabs, part) = tokio::join!(self.client.get_tabs(), reading);
        let info = |tab: tabwire_sdk::TabInfo| TabInfo {
            url: tab.url,
            tab_id: Some(tab.id),
            is_current: tab.active,
            ..TabInfo::default()
        };
        let tabs = tabs?.into_iter().map(info).collect();
        let state = Arc::new(match part {
            Some(Ok(page::Part { tree: Some(tree), cursor, .. })) => {
                BrowserState::new(tabs, Part { tree, has_more: cursor.is_some() }, None)
            }
            Some(Err(error)) => BrowserState::unreadable(tabs, error.to_string()),
            _ => BrowserState { tabs, ..BrowserState::default() },
        });
        self.progress().page = Some(Arc::clone(&state)).filter(|state| state.problem.is_none());
        Ok(state)
    }

    async fn altered_fields(&self) -> Vec<Alteration> {
        let filled = self.progress().filled.clone();
        filled.alterations(&self.client.page()).await
    }

    async fn perform(
        &self,
        at: Position<'_>,
        aim: Aim,
        state: &Arc<BrowserState>,
    ) -> Result<Performed, Error> {
        let place = at.place();
        let step = self.steps.get(place).ok_or(Error::Stopped)?;
        let current = state.current_tab();
        let is_in_own_tab = {
            let progress = &mut *self.progress();
            (progress.place, progress.has_loaded) = (place, true);
            current.is_some_and(|tab| progress.tabs.contains(&tab))
        };
        self.options.on_step.iter().for_each(|listener| listener(place + 1, &in_plain_words(step)));
        // Another of the session's tabs becomes the current one when the run's own is closed.
        if !is_in_own_tab && step.action != Action::SwitchTab {
            return Ok(failed("its tab has been closed".to_owned()));
        }
        self.before_step(place, step).await?;
        let mut arguments = arguments(step);
        arguments["ref"] = json!(aim.index.map(Ref));
        arguments["tabId"] = json!(current);
        arguments.as_object_mut().into_iter().for_each(|all| all.retain(|_, it| !it.is_null()));
        match step.action {
            Action::Read | Action::Extract => self.read_output(step, arguments).await,
            Action::SwitchTab => {
                self.on_wait();
                let number = step.tab.unwrap_or(1);
                let pick = |own: &[TabId], open: &[TabId]| {
                    own.get(number - 1).copied().filter(|it| open.contains(it))
                };
                match self.await_tabs(pick).await? {
                    Some(tab) => self.switch_to(tab).await.map(|()| Performed::default()),
                    None => Ok(failed(format!("its tab {number} is not open"))),
                }
            }
            _ => self.act(place, step, arguments).await,
        }
    }

    fn on_download(&self, at: Position<'_>, path: PathBuf) -> Result<(), Error> {
        let step = self.steps.get(at.place()).ok_or(Error::Stopped)?;
        let Some(name) =
            step.output.clone().filter(|name| !self.progress().outputs.contains_key(name))
        else {
            self.on_warning(&format!(
                "warning: it also downloaded {}",
                quote(path.to_string_lossy())
            ));
            return Ok(());
        };
        let mut saved = path.clone();
        if let Some(file_name) = step.save_as.as_ref()
            && files::output_path(file_name, self.options)? != path
        {
            let download = std::fs::File::open(&path).map_err(|cause| Error::file(&path, cause))?;
            saved = files::save_output(file_name, download, self.options)?;
            drop(std::fs::remove_file(&path));
        }
        self.progress().outputs.insert(name, json!(saved.to_string_lossy()));
        Ok(())
    }

    fn on_warning(&self, warning: &str) {
        self.progress().warnings.push(warning.to_owned());
    }

    fn on_wait(&self) {
        self.progress().page = None;
    }
}

/// The tool's arguments, but for its ref. Those that do not apply are null.
pub fn arguments(step: &Step) -> Value {
    let value = step.value.as_deref();
    let mut all = match step.action {
        Action::Navigate => json!({ "url": step.url }),
        Action::Click => {
            json!({ "button": step.button, "clickCount": step.click_count, "modifiers": step.modifiers })
        }
        Action::Fill => json!({ "value": value }),
        Action::Type => json!({ "text": value }),
        Action::ChooseOption => json!({ "option": value.map(str::trim) }),
        Action::Select => json!({ "values": list::split(value.unwrap_or_default()) }),
        Action::Press => json!({ "key": step.key }),
        Action::UploadFile => json!({ "path": value }),
        Action::HandleDialog => json!({ "accept": step.accept, "text": value }),
        Action::WaitFor if value.is_none() && step.target.is_none() => {
            json!({ "quiet": true, "timeoutMs": 30_000 })
        }
        Action::WaitFor => json!({ "text": value, "timeoutMs": 30_000 }),
        Action::AskUser => json!({ "message": value }),
        Action::Extract => json!({ "all": step.all }),
        Action::GoBack | Action::Reload | Action::Hover | Action::SwitchTab | Action::Read => {
            json!({})
        }
    };
    all["selector"] = json!(step.target.as_ref().and_then(|target| target.selector.as_ref()));
    all["mode"] = "none".into();
    all
}

/// Whether the last reading still serves: the step has changed no more than its own field's value.
fn leaves_page_alone(step: &Step, result: &ActionResult) -> bool {
    let (structure, own) = (&result.structure, result.element.as_ref().and_then(|it| it.r#ref));
    matches!(step.action, Action::Fill | Action::ChooseOption | Action::Select)
        && result.ok
        && result.warnings.is_empty()
        && result.navigation.kind.is_none()
        && result.network.requests.is_empty()
        && result.dialogs.is_none()
        && structure.appeared.is_empty()
        && structure.removed.is_empty()
        && structure.omitted.is_none()
        && structure.changed.iter().all(|node| Some(node.r#ref) == own)
}

fn failed(cause: String) -> Performed {
    Performed { error: Some(cause), effects: None }
}

//! One session's agent loop: what it keeps between calls, and the way from a call to its tool.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;
use tabwire_protocol::page::{
    self as p, AnyTool, CallOptions, DialogPolicy, MAX_TIMEOUT_MS, Named, NamedRef, Ref, ToolInfo,
};
use tabwire_protocol::steps::Stage;
use tabwire_protocol::watch::{TabEvent, WatchTab, Watched};
use tabwire_protocol::{ErrorKind, RpcError, TabId};

use crate::backend::Backend;
use crate::deadline::Deadline;
use crate::error::{Error, Result, within};
use crate::page::{Page, Tab};
use crate::pointing::WaitingNote;
use crate::read::{Cursors, pdf};
use crate::refs::Refs;
use crate::secrets::Secrets;
use crate::steps::Step;
use crate::{act, batch, extract, read};

pub(crate) const DEFAULT_TIMEOUT: Duration = p::PAGE_TIMEOUT;

/// The agent loop of one session. Calls may overlap.
pub struct Session {
    pub(crate) backend: Box<dyn Backend>,
    pub(crate) refs: RefCell<Refs>,
    pub(crate) cursors: RefCell<Cursors>,
    pub(crate) pdfs: RefCell<pdf::Cache>,
    pub(crate) secrets: RefCell<Secrets>,
    pub(crate) dialog_policy: RefCell<(DialogPolicy, Option<String>)>,
    /// Held while a navigation looks for a tab, and makes one if there is none.
    pub(crate) first_tab: tokio::sync::Mutex<()>,
    pub(crate) tabs: RefCell<HashMap<TabId, Rc<Tab>>>,
    pub(crate) user_notes: RefCell<Vec<WaitingNote>>,
}

/// A call's options, and what else decides its tab and its deadline.
pub(crate) struct Call<'s> {
    pub session: &'s Session,
    pub tool: &'s str,
    pub info: &'static ToolInfo,
    pub options: CallOptions,
    pub has_left: &'s dyn Fn() -> bool,
    /// The tab of the call's ref, which needs no `tabId` beside it.
    tab_of_ref: Option<TabId>,
    record: &'s Record<'s>,
}

/// What the back end is told of a call when that ends, or is dropped.
struct Record<'s> {
    backend: &'s dyn Backend,
    tool: &'s str,
    /// The page that the call began on. Where that is not known, the one that its tab ends on.
    url: RefCell<Option<String>>,
    tab: RefCell<Option<Rc<Tab>>>,
    verdict: RefCell<String>,
    step: Step<'s>,
}

impl Drop for Record<'_> {
    fn drop(&mut self) {
        self.step.report(match self.verdict.borrow().as_str() {
            "ok" => Stage::Done,
            "abandoned" => Stage::Interrupted,
            _ => Stage::Failed,
        });
        let url = self.url.take().or_else(|| Some(self.tab.take()?.journal.borrow().url.clone()));
        self.backend.record(self.tool, &url.unwrap_or_default(), &self.verdict.take());
    }
}

impl Session {
    /// A session that has seen nothing yet.
    pub fn new(backend: Box<dyn Backend>) -> Self {
        Self {
            backend,
            refs: RefCell::default(),
            cursors: RefCell::default(),
            pdfs: RefCell::default(),
            secrets: RefCell::default(),
            dialog_policy: RefCell::default(),
            first_tab: tokio::sync::Mutex::default(),
            tabs: RefCell::default(),
            user_notes: RefCell::default(),
        }
    }

    /// Runs the tool `name`. An action that could not be done is a result, with `ok` false.
    /// Once `has_left` says that the caller has gone, it tries nothing again and begins no new step.
    pub async fn call(
        &self,
        name: &str,
        params: &Value,
        has_left: &dyn Fn() -> bool,
    ) -> Result<Value, RpcError> {
        let destination = params["url"].as_str().filter(|_| name == <p::Navigate as p::Tool>::NAME);
        self.secrets.borrow_mut().named = self.backend.secrets().unwrap_or_default();
        let record = Record {
            backend: &*self.backend,
            tool: name,
            url: RefCell::new(destination.map(str::to_owned)),
            tab: RefCell::default(),
            verdict: RefCell::new("abandoned".to_owned()),
            step: Step::begin(self, name, params),
        };
        let outcome = self.execute(params, has_left, &record).await;
        outcome.iter().for_each(|result| record.step.note_result(result));
        record.verdict.replace(match &outcome {
            Ok(result) if result["ok"] == false => {
                result["failure"]["kind"].as_str().unwrap_or("failed").to_owned()
            }
            Ok(_) => "ok".to_owned(),
            Err(error) => error.kind().to_string(),
        });
        outcome
    }

    async fn execute(
        &self,
        params: &Value,
        has_left: &dyn Fn() -> bool,
        record: &Record<'_>,
    ) -> Result<Value, RpcError> {
        let name = record.tool;
        let tool = AnyTool::decode(name, params)?;
        let options = CallOptions::decode(name, params)?;
        let info = ToolInfo::named(name)?;
        let call = Call {
            session: self,
            tool: name,
            info,
            options,
            has_left,
            tab_of_ref: params.pointer(info.target.pointer()).and_then(|it| self.tab_of_ref(it)),
            record,
        };
        let mut result = call.run(tool).await.map_err(|error| error.into_rpc(name))?;
        if let (Some(warnings), Some(tab)) =
            (result.get_mut("warnings").and_then(Value::as_array_mut), &*record.tab.borrow())
        {
            let unreported = tab.journal.borrow_mut().take_warnings(&self.secrets.borrow());
            warnings.extend(unreported.into_iter().map(Value::from));
        }
        if info.is_masked {
            self.secrets.borrow().mask_echoes(&mut result);
        }
        Ok(result)
    }

    /// Takes an event of one of the session's tabs.
    pub fn on_event(&self, event: TabEvent<Value>) {
        let id = match &event {
            TabEvent::Cdp(event) => event.source.tab_id,
            TabEvent::Opened { opener: tab, .. } | TabEvent::Download { tab, .. } => *tab,
            TabEvent::Write { tab, .. } => *tab,
            TabEvent::Closed { tab } | TabEvent::UserInput { tab } => *tab,
        };
        let Some(tab) = self.tabs.borrow().get(&id).cloned() else { return };
        let journal = &mut *tab.journal.borrow_mut();
        match event {
            TabEvent::Opened { tab, .. } => journal.opened_tabs.push(tab),
            TabEvent::Closed { .. } => {
                let tabs = self.tabs.borrow();
                let others = tabs.values().filter(|other| !Rc::ptr_eq(other, &tab));
                if journal.note_closed() {
                    others.for_each(|other| other.journal.borrow_mut().note_popup_closed(id));
                }
            }
            TabEvent::UserInput { .. } => journal.user_inputs += 1,
            TabEvent::Download { change, .. } => journal.note_download(change),
            TabEvent::Write { report, .. } => {
                if let (Some(id), Some(_)) = (&report.network_id, &report.refusal) {
                    journal.network.writes.note_stopped(id);
                }
                journal.gate.note(*report);
            }
            TabEvent::Cdp(event) => {
                if let Some(frame) =
                    journal.on_event(event.source.session_id, &event.method, event.params)
                {
                    let is_main = frame == journal.main_frame;
                    tab.documents.borrow_mut().retain(|other, _| !is_main && *other != frame);
                }
            }
        }
        tab.changed.notify_waiters();
    }

    /// Masks the session's secrets, and the passwords that it has seen.
    pub fn mask(&self, text: &str) -> String {
        self.secrets.borrow().mask(text)
    }

    /// Counts events that were lost, for results to say so.
    pub fn lose_events(&self, count: u64) {
        for tab in self.tabs.borrow().values() {
            tab.journal.borrow_mut().lost_events += count;
        }
    }

    /// Ends the dialog policy. What it returns brings that back, unless another has been set since.
    pub fn suspend_dialog_policy(&self) -> impl FnOnce(&Self) + use<> {
        let earlier = self.dialog_policy.take();
        move |session| {
            let mut policy = session.dialog_policy.borrow_mut();
            if policy.0 == DialogPolicy::default() {
                *policy = earlier;
            }
        }
    }

    /// Drops what is kept of the tabs that are no longer the session's.
    pub fn keep_tabs(&self, open: &[TabId]) {
        let mut tabs = self.tabs.borrow_mut();
        if tabs.extract_if(|id, _| !open.contains(id)).count() > 0 {
            self.refs.borrow_mut().keep_only(|element| open.contains(&element.document.tab));
        }
    }

    pub(crate) fn open_page<'s>(
        &'s self,
        watched: Watched,
        deadline: Deadline,
        has_left: &'s dyn Fn() -> bool,
    ) -> Page<'s> {
        self.keep_tabs(&watched.tabs);
        let tab = Rc::clone(self.tabs.borrow_mut().entry(watched.tab_id).or_default());
        tab.reconcile(&watched);
        Page::new(self, watched, tab, deadline, has_left)
    }

    /// A tab's URL as a result may show it.
    pub(crate) async fn url_of(&self, id: TabId) -> Result<String> {
        let tabs = self.backend.tabs().await?;
        let url = tabs.iter().find(|tab| tab.id == id).map_or("", |tab| &tab.url);
        Ok(self.secrets.borrow().mask_url(url))
    }

    fn tab_of_ref(&self, target: &Value) -> Option<TabId> {
        let refs = self.refs.borrow();
        let given = ["ref", "contextRef", "scope"]
            .iter()
            .find_map(|key| target[key].as_str()?.parse::<Ref>().ok());
        let reference = given.or_else(|| refs.named(target["named"].as_str()?).ok());
        refs.get(reference?).ok().map(|element| element.document.tab)
    }
}

impl<'s> Call<'s> {
    async fn run(&self, tool: AnyTool) -> Result<Value> {
        let session = self.session;
        self.deadline()?;
        within("maxResultTokens", self.options.max_result_tokens, 1, 1..=20_000)?;
        match tool {
            AnyTool::Navigate(call) => json(act::navigate::navigate(self, call)).await,
            AnyTool::GoBack(_) => json(act::navigate::go(self, -1)).await,
            AnyTool::GoForward(_) => json(act::navigate::go(self, 1)).await,
            AnyTool::Reload(_) => json(act::navigate::reload(self)).await,
            AnyTool::Click(call) => json(act::pointer::click(self, call)).await,
            AnyTool::DoubleClick(p::DoubleClick { target }) => {
                let click = p::Click { target, click_count: Some(2), ..p::Click::default() };
                json(act::pointer::click(self, click)).await
            }
            AnyTool::Hover(call) => json(act::pointer::hover(self, call)).await,
            AnyTool::Scroll(call) => json(act::scroll::scroll(self, call)).await,
            AnyTool::Drag(call) => json(act::drag::drag(self, call)).await,
            AnyTool::Press(call) => json(act::keyboard::press(self, call)).await,
            AnyTool::Fill(call) => json(act::fill::fill(self, call)).await,
            AnyTool::Type(call) => json(act::fill::text::type_text(self, call)).await,
            AnyTool::SelectText(call) => json(act::fill::phrase::select_text(self, call)).await,
            AnyTool::FillForm(call) => json(act::fill::form::fill_form(self, call)).await,
            AnyTool::Select(call) => json(act::select::select(self, call)).await,
            AnyTool::ChooseOption(call) => json(act::choose::choose_option(self, call)).await,
            AnyTool::UploadFile(call) => json(act::upload::upload_file(self, call)).await,
            AnyTool::HandleDialog(call) => json(act::dialog::handle(self, call)).await,
            AnyTool::SetDialogPolicy(call) => {
                json(async { act::dialog::set_policy(self, call) }).await
            }
            AnyTool::WaitFor(call) => json(act::wait::wait_for(self, call)).await,
            AnyTool::AskUser(call) => json(act::user::ask(self, call)).await,
            AnyTool::SwitchTab(_) => json(act::tabs::switch(self)).await,
            AnyTool::CloseTab(_) => json(act::tabs::close(self)).await,
            AnyTool::Snapshot(call) => json(read::snapshot::snapshot(self, call)).await,
            AnyTool::Read(call) => json(read::markdown::read(self, call)).await,
            AnyTool::Extract(call) => json(extract::extract(self, call)).await,
            AnyTool::Find(call) => json(read::find::find(self, call)).await,
            AnyTool::TextSearch(call) => json(read::find::text_search(self, call)).await,
            AnyTool::Inspect(call) => json(read::inspect::inspect(self, call)).await,
            AnyTool::Evaluate(call) => json(read::inspect::evaluate(self, call)).await,
            AnyTool::ConsoleRead(call) => json(read::inspect::console(self, call)).await,
            AnyTool::NetworkRead(call) => json(read::inspect::network(self, call)).await,
            AnyTool::NetworkRequest(call) => json(read::net::request::details(self, call)).await,
            AnyTool::Fetch(call) => json(read::net::fetch::fetch(self, call)).await,
            AnyTool::ListPageTools(_) => json(act::page_tool::list(self)).await,
            AnyTool::CallPageTool(call) => json(act::page_tool::call(self, call)).await,
            AnyTool::Screenshot(call) => json(read::capture::screenshot(self, call)).await,
            AnyTool::Pdf(call) => json(read::capture::pdf(self, call)).await,
            AnyTool::Sample(call) => json(read::sample::sample(self, call)).await,
            AnyTool::ActAndSample(call) => json(read::sample::act_and_sample(self, call)).await,
            AnyTool::VerifyVisible(call) => json(read::verify::visible(self, call)).await,
            AnyTool::VerifyText(call) => json(read::verify::text(self, call)).await,
            AnyTool::VerifyValue(call) => json(read::verify::value(self, call)).await,
            AnyTool::VerifyCount(call) => json(read::verify::count(self, call)).await,
            AnyTool::VerifyAttribute(call) => json(read::verify::attribute(self, call)).await,
            AnyTool::VerifyPredicate(call) => json(async { read::predicate::verify(&call) }).await,
            AnyTool::Batch(call) => json(batch::batch(self, call)).await,
            AnyTool::ListNamedRefs(_) => json(async { Ok(session.refs.borrow().names()) }).await,
            AnyTool::NameRef(p::NameRef { name, r#ref }) => {
                session.refs.borrow_mut().name(name.clone(), r#ref)?;
                json(async { Ok(Named { ok: true, named: NamedRef { name, r#ref } }) }).await
            }
        }
    }

    fn deadline(&self) -> Result<Deadline> {
        let millis = self.options.timeout_ms;
        if millis.is_some_and(|millis| !(0.0..=MAX_TIMEOUT_MS).contains(&millis)) {
            return Err(Error::invalid(format!("timeoutMs must be from 0 to {MAX_TIMEOUT_MS}")));
        }
        let default = self.info.timeout;
        Ok(Deadline::new(millis.map(|millis| Duration::from_secs_f64(millis / 1000.0)), default))
    }

    pub fn step(&self) -> &'s Step<'s> {
        &self.record.step
    }

    /// The call's tab.
    pub async fn page(&self) -> Result<Page<'s>> {
        let watch =
            WatchTab { tab_id: self.options.tab_id.or(self.tab_of_ref), ..WatchTab::default() };
        self.watch(watch).await?.ok_or_else(|| {
            let error = RpcError::new(ErrorKind::NoSuchTab, "The session has no current tab");
            error.with_hint("navigate opens one, switch_tab names one, and claimUserTab borrows one of the user's").into()
        })
    }

    pub async fn watch(&self, watch: WatchTab) -> Result<Option<Page<'s>>> {
        let session = self.session;
        let wait_ms = (self.deadline()?.left() / 2).as_millis() as u32;
        let watch = WatchTab {
            intent: self.info.page_use.intent(),
            tool: self.tool.to_owned(),
            wait_ms,
            ..watch
        };
        let Some(watched) = session.backend.watch(watch).await? else { return Ok(None) };
        let is_fresh = watched.is_fresh;
        let page = session.open_page(watched, self.deadline()?, self.has_left);
        let tab = Rc::clone(&page.tab);
        if self.info.page_use.gives_input() {
            tab.journal.borrow_mut().network.note_input();
        }
        if self.record.tab.replace(Some(Rc::clone(&tab))).is_none() && !is_fresh {
            let url = Some(tab.journal.borrow().url.clone()).filter(|url| !url.is_empty());
            self.record.url.replace_with(|known| known.take().or(url));
        }
        Ok(Some(page))
    }
}

/// Boxed, so that the future of each call is not as large as that of the largest tool.
fn json<'a, T: Serialize>(
    work: impl Future<Output = Result<T>> + 'a,
) -> impl Future<Output = Result<Value>> + 'a {
    Box::pin(async { Ok(crate::to_value(work.await?)) })
}

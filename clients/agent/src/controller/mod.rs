//! The actions that a model can choose from.
//!
//! ```
//! use tabwire_agent::controller::{ActionContext, ActionSpec, Controller};
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Note {
//!     text: String,
//! }
//!
//! let mut controller = Controller::default();
//! controller.exclude("search_google");
//! let spec = ActionSpec::new("save_note", "Saves a note for the user.");
//! controller.action(spec, |note: Note, _: ActionContext| async move {
//!     std::fs::write("note.txt", note.text)?;
//!     Ok("Saved".to_owned())
//! });
//! ```

mod context;
mod defaults;
mod kind;
mod schema;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tabwire_sdk::Pattern;
use url::Url;

pub use self::context::ActionContext;
pub(crate) use self::context::{Change, RunContext};
pub(crate) use self::defaults::{DONE, RECALL, canonical_name, search_url, seconds_to_wait};
pub(crate) use self::kind::{Kind, kind_of};
pub(crate) use self::schema::{Detail, for_each_object};
use crate::browser::BrowserState;
use crate::{Action, ActionResult, Error, Event};

/// At a stop, an action gets this long to end, so that the history can say what it did.
const STOP_GRACE: Duration = Duration::from_secs(2);

/// Why an action failed. The model is told.
pub type ActionError = Box<dyn std::error::Error + Send + Sync>;

type Outcome = Result<ActionResult, ActionError>;
type Handler = Arc<dyn Fn(Value, ActionContext) -> BoxFuture<'static, Outcome> + Send + Sync>;
type PageFilter = Arc<dyn Fn(&BrowserState) -> bool + Send + Sync>;

/// A registry of actions. The default one has those for the browser, and `done`.
#[derive(Clone)]
pub struct Controller {
    actions: Vec<Registered>,
}

/// An action's name and purpose, and the pages that it is offered on.
#[derive(Clone)]
pub struct ActionSpec {
    name: String,
    description: String,
    domains: Vec<Pattern>,
    page_filter: Option<PageFilter>,
}

#[derive(Clone)]
struct Registered {
    spec: ActionSpec,
    params: Value,
    handler: Handler,
}

impl ActionSpec {
    /// An action for every page.
    pub fn new(name: impl Into<String>, description: impl Into<String>) -> Self {
        let (name, description) = (name.into(), description.into());
        Self { name, description, domains: Vec::new(), page_filter: None }
    }

    /// Only on these sites.
    #[must_use]
    pub fn domains(self, domains: impl IntoIterator<Item = Pattern>) -> Self {
        Self { domains: domains.into_iter().collect(), ..self }
    }

    /// Only where `filter` holds.
    #[must_use]
    pub fn page_filter(
        self,
        filter: impl Fn(&BrowserState) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { page_filter: Some(Arc::new(filter)), ..self }
    }

    fn is_filtered(&self) -> bool {
        !self.domains.is_empty() || self.page_filter.is_some()
    }

    fn fits(&self, state: &BrowserState) -> bool {
        let is_on = |site: &Pattern| Url::parse(&state.url).is_ok_and(|url| site.matches(&url));
        (self.domains.is_empty() || self.domains.iter().any(is_on))
            && self.page_filter.as_ref().is_none_or(|filter| filter(state))
    }
}

impl Default for Controller {
    fn default() -> Self {
        let mut controller = Self { actions: Vec::new() };
        defaults::register(&mut controller);
        controller
    }
}

impl fmt::Debug for Controller {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.names()).finish()
    }
}

impl Controller {
    /// Adds an action, in place of any of its name. Its parameters are the struct `P`, and its
    /// result is an [`ActionResult`], a `String` or `()`.
    pub fn action<P, R, F>(
        &mut self,
        spec: ActionSpec,
        handler: impl Fn(P, ActionContext) -> F + Send + Sync + 'static,
    ) -> &mut Self
    where
        P: DeserializeOwned + JsonSchema,
        R: Into<ActionResult>,
        F: Future<Output = Result<R, ActionError>> + Send + 'static,
    {
        let handler: Handler = Arc::new(move |params, context| {
            let running = P::deserialize(params).map(|params| handler(params, context));
            Box::pin(async {
                let running = running.map_err(|cause| format!("wrong parameters: {cause}"))?;
                Ok(running.await?.into())
            })
        });
        self.register(Registered { spec, params: schema::of::<P>(), handler })
    }

    /// Removes an action. Returns whether there was one.
    pub fn exclude(&mut self, name: &str) -> bool {
        let found = self.actions.iter().position(|action| action.spec.name == name);
        found.map(|place| self.actions.remove(place)).is_some()
    }

    /// Makes `done` take `data` that fits this JSON Schema. The final result is then that JSON.
    pub fn output_schema(&mut self, schema: Value) -> Result<&mut Self, Error> {
        Ok(self.register(schema::structured_done(schema)?))
    }

    /// [`output_schema`](Self::output_schema), with the schema of a type.
    pub fn output_model<T: JsonSchema>(&mut self) -> Result<&mut Self, Error> {
        self.output_schema(schema::of::<T>())
    }

    /// The actions' names.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.actions.iter().map(|action| action.spec.name.as_str())
    }

    /// A line for each action that has no filter, or with a page, for each whose filters fit it.
    pub fn prompt_description(&self, page: Option<&BrowserState>) -> String {
        let is_meant = |action: &&Registered| match page {
            Some(state) => action.spec.is_filtered() && action.spec.fits(state),
            None => !action.spec.is_filtered(),
        };
        self.actions.iter().filter(is_meant).map(schema::line).collect::<Vec<_>>().join("\n")
    }

    /// The JSON Schema of a step's reply on this page, with all actions or only those in `include`.
    pub fn reply_schema(&self, page: &BrowserState, include: Option<&[&str]>) -> Value {
        self.reply_schema_in(Detail::Descriptions, page, include)
    }

    pub(crate) fn reply_schema_in(
        &self,
        detail: Detail,
        page: &BrowserState,
        include: Option<&[&str]>,
    ) -> Value {
        let offered = self.actions.iter().filter(|Registered { spec, .. }| {
            spec.fits(page) && include.is_none_or(|names| names.contains(&spec.name.as_str()))
        });
        schema::reply(offered, detail)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    /// Masks the result, and tells the listener.
    pub(crate) async fn run(&self, action: &Action, context: ActionContext) -> ActionResult {
        let run = Arc::clone(&context.run);
        let caller = &run.caller;
        let overdue = async {
            caller.control.stopped().await;
            tokio::time::sleep(STOP_GRACE).await;
        };
        let mut result = tokio::select! {
            result = self.dispatch(action, context) => result,
            () = overdue => {
                // Or the host would go on waiting, and might keep the tab lent to the user.
                run.browser.client().interrupt().await;
                ActionResult::failed("it was stopped midway, and may have taken effect")
            }
        };
        caller.secrets.mask_result(&mut result);
        (caller.listener)(&Event::Acted { action, result: &result });
        result
    }

    async fn dispatch(&self, action: &Action, context: ActionContext) -> ActionResult {
        let Some(found) = self.find(&action.name) else {
            let names: Vec<_> = self.names().collect();
            return ActionResult::failed(format!("no such action; there are {}", names.join(", ")));
        };
        if !found.spec.fits(context.state()) {
            return ActionResult::failed("this action is not available on this page");
        }
        (found.handler)(action.params.clone(), context).await.unwrap_or_else(ActionResult::failed)
    }

    fn find(&self, name: &str) -> Option<&Registered> {
        let named = |name: &str| self.actions.iter().find(|action| action.spec.name == name);
        named(name).or_else(|| named(canonical_name(name)))
    }

    fn register(&mut self, action: Registered) -> &mut Self {
        self.exclude(&action.spec.name);
        self.actions.push(action);
        self
    }
}

//! Runs commands and tools one after another in a session, and remembers which tab they are about.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tabwire_protocol::methods::{FinalizeTabs, Method, facts};
use tabwire_report::Text;
use tabwire_sdk::page::{AskUser, Effect, TabUse, Tool, ToolInfo, WaitFor};
use tabwire_sdk::{Client, Error, ErrorKind, Options, Progress, RpcError};
use tokio::sync::watch;

use crate::browser::Command;
use crate::tools::{ToolCall, WITH_TARGETS};
use crate::{DEFAULT_TIMEOUT, Outcome};

pub const NO_TAB: &str = "action requires --tab-id or a previous open-tab/claim-tab action";

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Browser(Command),
    Tool(ToolCall),
}

/// Hears of each call that has a result: its tool or command, its arguments and that result.
pub type Observer = Arc<dyn Fn(&str, &Value, &Value) + Send + Sync>;

#[derive(Clone)]
pub struct Runner {
    options: Options,
    /// The timeout that the user gave, if any.
    timeout: Option<Duration>,
    client: Option<Client>,
    has_connected: bool,
    /// The tab that was opened, claimed or switched to last. Scripts expect it never to be unset.
    /// No other takes its place when it has gone, since that could be one of the user's.
    default_tab: Option<i32>,
    /// Whether tools go to that tab too. If not, the host takes the session's current one.
    tools_use_default_tab: bool,
    /// Whether the tools' results will be printed as text.
    is_brief: bool,
    progress: watch::Sender<Option<Progress>>,
    observer: Option<Observer>,
}

impl Step {
    /// A `call` cannot leave its session, and one of a tool is that tool.
    pub fn of_command(mut command: Command) -> Result<Self, String> {
        if let Command::Call { params, .. } = &mut command {
            params.retain(|name, _| name != "session_id" && name != "turn_id");
        }
        let call = command.tool_call().map_err(|error| error.to_string())?;
        Ok(call.map_or(Self::Browser(command), Self::Tool))
    }

    pub fn sets_default_tab(&self) -> bool {
        match self {
            Self::Browser(command) => {
                matches!(command, Command::OpenTab { .. } | Command::ClaimTab { .. })
            }
            Self::Tool(call) => sets_default_tab(call.tool, call.arguments.contains_key("tabId")),
        }
    }

    pub fn finalizes(&self) -> bool {
        match self {
            Self::Browser(Command::Call { method, .. }) => method == FinalizeTabs::NAME,
            _ => matches!(self, Self::Browser(Command::FinalizeTabs { .. })),
        }
    }

    /// Whether it may change something. In `ask_user` it is the user who does.
    pub fn acts(&self) -> bool {
        match self {
            Self::Browser(command) => command.effect() != Effect::Reads,
            Self::Tool(call) => {
                call.tool.effect != Effect::Reads && call.tool.name != AskUser::NAME
            }
        }
    }

    /// A tool's result as compact text.
    pub fn text(&self, outcome: &Outcome) -> Option<Text> {
        let Self::Tool(call) = self else { return None };
        Some(call.text(outcome.result()?))
    }
}

impl Runner {
    pub fn new(options: Options, timeout: Option<Duration>, is_brief: bool) -> Self {
        Self {
            options,
            timeout,
            client: None,
            has_connected: false,
            default_tab: None,
            tools_use_default_tab: false,
            is_brief,
            progress: watch::Sender::default(),
            observer: None,
        }
    }

    /// From now on, `observer` hears of each call, and gets an action's `targets` with its result.
    pub fn observe(&mut self, observer: Observer) {
        self.observer = Some(observer);
    }

    /// How far the `extract` is that runs now, in this runner or a fork of it.
    pub fn progress(&self) -> watch::Receiver<Option<Progress>> {
        self.progress.subscribe()
    }

    pub fn default_tab(&self) -> Option<i32> {
        self.default_tab
    }

    /// Whether any step has reached a browser.
    pub fn has_connected(&self) -> bool {
        self.has_connected
    }

    pub async fn connect(&mut self) -> Result<Client, Error> {
        if let Some(client) = &self.client {
            return Ok(client.clone());
        }
        let client = Client::connect(self.options.clone()).await?;
        self.has_connected = true;
        Ok(self.client.insert(client).clone())
    }

    /// A runner on a connection of its own, so that stopping a step of one leaves the other's alone.
    pub async fn fork(&mut self) -> Result<Self, Error> {
        let client = async { self.connect().await?.fork().await }.await;
        if client.is_err() {
            self.client = None;
        }
        Ok(Self { client: Some(client?), ..self.clone() })
    }

    /// Whether the step does nothing but wait, and may do so for longer than a command's default.
    pub fn is_long_wait(&self, step: &Step) -> bool {
        let (arguments, usual) = match step {
            Step::Tool(call) if [AskUser::NAME, WaitFor::NAME].contains(&call.tool.name) => {
                (Some(&call.arguments), call.tool.timeout)
            }
            Step::Browser(Command::Call { method, params })
                if facts(method).is_some_and(|it| it.ends_with_client && !it.may_ask_user) =>
            {
                (Some(params), DEFAULT_TIMEOUT)
            }
            Step::Browser(
                Command::WaitLoad { .. }
                | Command::WaitFileChooser { .. }
                | Command::DownloadPath { .. },
            ) => (None, DEFAULT_TIMEOUT),
            _ => return false,
        };
        let millis = arguments.and_then(|arguments| arguments.get("timeoutMs")?.as_f64());
        let own = millis.and_then(|millis| Duration::try_from_secs_f64(millis / 1000.0).ok());
        own.or(self.timeout).unwrap_or(usual) > DEFAULT_TIMEOUT
    }

    /// Runs the step to its end, or until `stopped`.
    pub async fn run(&mut self, step: &Step, stopped: impl Future<Output = ()>) -> Outcome {
        let outcome = tokio::select! {
            biased;
            () = stopped => None,
            outcome = self.perform(step.clone()) => Some(outcome),
        };
        self.progress.send_replace(None);
        let Some(outcome) = outcome else {
            if let Some(client) = &self.client {
                client.interrupt().await;
            }
            return Outcome::of_reply(Err(RpcError::outcome_unknown("Stopped").into()));
        };
        self.track_tab(step, &outcome);
        outcome
    }

    async fn perform(&mut self, step: Step) -> Outcome {
        let client = match self.connect().await {
            Ok(client) => client,
            Err(error) => return Outcome::of_reply(Err(error)),
        };
        match step {
            Step::Browser(mut command) => {
                if let Some(tab) = command.needed_tab() {
                    *tab = tab.or(self.default_tab);
                    if tab.is_none() {
                        return Outcome::of_reply(Err(RpcError::invalid_params(NO_TAB).into()));
                    }
                }
                let is_raw_input =
                    matches!(&command, Command::Cdp { method, .. } if method.starts_with("Input."));
                if let Some(observer) = self.observer.as_ref().filter(|_| is_raw_input) {
                    observer("cdp", &Value::Null, &Value::Null);
                }
                command.perform(&client, self.timeout).await
            }
            Step::Tool(mut call) => {
                // The steps of a batch may switch tabs themselves.
                if self.tools_use_default_tab
                    && !matches!(call.tool.tab_use, TabUse::Varies | TabUse::Switches)
                {
                    call.arguments.entry("tabId").or_insert(self.default_tab.into());
                }
                if self.is_brief {
                    call.ask_for_brief();
                }
                let note = |progress| _ = self.progress.send_replace(Some(progress));
                if self.observer.is_some() && tabwire_report::has_delta(call.tool.name) {
                    call.arguments.insert(WITH_TARGETS.to_owned(), true.into());
                }
                let mut outcome = call.perform_with_progress(&client, self.timeout, note).await;
                if let Some((observer, result)) =
                    self.observer.as_ref().zip(outcome.response.get_mut("result"))
                {
                    observer(call.tool.name, &call.arguments.into(), result);
                    result.as_object_mut().and_then(|result| result.remove("targets"));
                }
                outcome
            }
        }
    }

    fn track_tab(&mut self, step: &Step, outcome: &Outcome) {
        let result = outcome.result().unwrap_or(&Value::Null);
        let tab = tab_in(result);
        if let Step::Tool(call) = step
            && call.tool.tab_use == TabUse::Varies
        {
            self.default_tab = tab_after_batch(call, result).or(self.default_tab);
        }
        let may_change_tabs = match step {
            Step::Browser(command) => {
                matches!(command, Command::FinalizeTabs { .. } | Command::Call { .. })
            }
            Step::Tool(call) => matches!(call.tool.tab_use, TabUse::Closes | TabUse::Varies),
        };
        let has_lost_tab = matches!(
            outcome.error.as_ref().and_then(Error::kind),
            Some(ErrorKind::NoSuchTab | ErrorKind::NotInSession)
        ) || result["structure"]["tabClosed"] == true;
        if step.sets_default_tab() && tab.is_some() {
            (self.default_tab, self.tools_use_default_tab) = (tab, true);
        } else if may_change_tabs || has_lost_tab {
            self.tools_use_default_tab = false;
        }
        // The next step chooses a profile anew. A session that has begun is still held to its own.
        if matches!(outcome.error, Some(Error::NoBrowser(_) | Error::Relay { .. })) {
            (self.client, self.tools_use_default_tab) = (None, false);
        }
    }
}

fn sets_default_tab(tool: &ToolInfo, names_tab: bool) -> bool {
    tool.tab_use == TabUse::Switches || (tool.tab_use == TabUse::Opens && !names_tab)
}

fn tab_in(result: &Value) -> Option<i32> {
    let ids = [&result["tab"]["id"], &result["id"], &result["tabId"]];
    i32::try_from(ids.into_iter().find_map(Value::as_i64)?).ok()
}

/// The tab from the last step that would have set the default one as a call of its own.
fn tab_after_batch(batch: &ToolCall, result: &Value) -> Option<i32> {
    let steps = batch.arguments.get("calls")?.as_array()?.iter().zip(result["results"].as_array()?);
    steps.rev().find_map(|(step, ran)| {
        let names_tab = batch.arguments.contains_key("tabId") || !step["args"]["tabId"].is_null();
        let tool = ToolInfo::named(ran["tool"].as_str()?).ok()?;
        tab_in(&ran["result"]).filter(|_| sets_default_tab(tool, names_tab))
    })
}

//! Putting an agent together.

use std::any::Any;
use std::sync::Arc;

use tabwire_report::terminal::quote;
use tabwire_sdk::{Client, Secret};

use super::deciding::Capabilities;
use super::{Agent, AgentState, StopCheck};
use crate::controller::{Controller, DONE, RunContext};
use crate::event::Listener;
use crate::memory::{Memory, MemoryConfig};
use crate::model::{Caller, Model};
use crate::secrets::Secrets;
use crate::{Action, Control, Error, Event, Settings};

/// An [`Agent`] in the making.
#[must_use]
pub struct Builder {
    task: String,
    model: Arc<dyn Model>,
    client: Client,
    settings: Settings,
    controller: Controller,
    secrets: Vec<Secret>,
    initial_actions: Vec<Action>,
    planner: Option<Arc<dyn Model>>,
    extractor: Option<Arc<dyn Model>>,
    summariser: Option<Arc<dyn Model>>,
    memory: MemoryConfig,
    state: Option<AgentState>,
    context: Option<Arc<dyn Any + Send + Sync>>,
    listener: Listener,
    stop_check: Option<StopCheck>,
}

impl Agent {
    /// An agent that works on `task` in the client's session.
    pub fn builder(task: impl Into<String>, model: Arc<dyn Model>, client: Client) -> Builder {
        Builder {
            task: task.into(),
            model,
            client,
            settings: Settings::default(),
            controller: Controller::default(),
            secrets: Vec::new(),
            initial_actions: Vec::new(),
            planner: None,
            extractor: None,
            summariser: None,
            memory: MemoryConfig::default(),
            state: None,
            context: None,
            listener: Arc::new(|_| {}),
            stop_check: None,
        }
    }
}

impl Builder {
    /// In place of the defaults.
    pub fn settings(self, settings: Settings) -> Self {
        Self { settings, ..self }
    }

    /// In place of the default actions.
    pub fn controller(self, controller: Controller) -> Self {
        Self { controller, ..self }
    }

    /// Values that the model knows only as `<secret>name</secret>`. They replace the session's.
    pub fn sensitive_data(self, secrets: Vec<Secret>) -> Self {
        Self { secrets, ..self }
    }

    /// What to do before the model is first asked.
    pub fn initial_actions(self, initial_actions: Vec<Action>) -> Self {
        Self { initial_actions, ..self }
    }

    /// A model that advises the main one.
    pub fn planner(self, model: Arc<dyn Model>) -> Self {
        Self { planner: Some(model), ..self }
    }

    /// The model for `extract_content`, in place of the main one.
    pub fn extraction_model(self, model: Arc<dyn Model>) -> Self {
        Self { extractor: Some(model), ..self }
    }

    /// The model that summarises past steps, in place of the main one.
    pub fn memory_model(self, model: Arc<dyn Model>) -> Self {
        Self { summariser: Some(model), ..self }
    }

    /// How it recalls what has left the conversation, and where that is kept.
    pub fn memory(self, memory: MemoryConfig) -> Self {
        Self { memory, ..self }
    }

    /// Goes on from an earlier agent's state. Another task than that one's is a follow-up.
    pub fn state(self, state: AgentState) -> Self {
        Self { state: Some(state), ..self }
    }

    /// What custom actions get from [`ActionContext::context`](crate::controller::ActionContext::context).
    pub fn context(self, context: impl Any + Send + Sync) -> Self {
        Self { context: Some(Arc::new(context)), ..self }
    }

    /// Is called for each step, action and notice, and at the end.
    pub fn on_event(self, listener: impl Fn(&Event<'_>) + Send + Sync + 'static) -> Self {
        Self { listener: Arc::new(listener), ..self }
    }

    /// Is asked before each step and each action, and stops the run by answering true.
    pub fn stop_when<F>(self, check: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = bool> + Send + 'static,
    {
        Self { stop_check: Some(Box::new(move || Box::pin(check()))), ..self }
    }

    /// Checks the settings, and gives the session its secrets and allowed domains, and makes it a model's.
    pub async fn build(self) -> Result<Agent, Error> {
        let Self { task, model, client, settings, controller, secrets, .. } = self;
        settings.check()?;
        let unknown = self.initial_actions.iter().find(|action| !controller.has(&action.name));
        let problem = match unknown {
            _ if task.trim().is_empty() => Some("The task is empty".to_owned()),
            _ if !controller.has(DONE) => Some("Without done, no task could end".to_owned()),
            unknown => unknown.map(|action| format!("There is no action {:?}", action.name)),
        };
        if let Some(problem) = problem {
            return Err(Error::Settings(problem));
        }
        let files = RunContext::resolve(&settings.available_file_paths)?;
        let state = self.state.unwrap_or_default().masked(&Secrets::new(&secrets))?;
        settings.check_outputs(state.n_steps)?;
        let secrets = Secrets::guard(&client, secrets, &settings.allowed_domains).await?;
        client.restrict_to_model().await?;
        let earlier_tabs = client.get_tabs().await?.iter().map(|tab| tab.id).collect();
        let run = RunContext {
            browser: client.into(),
            caller: Caller {
                limit: settings.tokens,
                retry_delay: settings.retry_delay,
                secrets,
                control: Control::default(),
                listener: self.listener,
                usage: Default::default(),
            },
            extraction_model: self.extractor.or_else(|| Some(Arc::clone(&model))),
            files,
            output_dir: settings.output_dir.clone(),
            context: self.context,
            is_replay: false,
        };
        let mut agent = Agent {
            capabilities: Capabilities::of(model.name(), &settings, &run.caller),
            memory: Memory::open(self.memory, &run.caller).await?,
            recalled: String::new(),
            steps_sent: usize::MAX,
            summariser: self.summariser.unwrap_or_else(|| Arc::clone(&model)),
            planner: self.planner,
            state,
            initial_actions: self.initial_actions,
            stop_check: self.stop_check,
            repeats: super::repeats::Repeats::default(),
            notifications: run.browser.client().notifications(),
            run: Arc::new(run),
            outputs: Default::default(),
            earlier_tabs,
            settings,
            controller,
            model,
        };
        agent.take_task(&task);
        Ok(agent)
    }
}

impl Agent {
    fn take_task(&mut self, task: &str) {
        let task = self.caller().secrets.masked(task);
        if self.state.history.task.is_empty() {
            self.state.messages.add_task(format!("Your task: {task}"));
            self.state.history.task = task;
        } else if self.state.history.task != task {
            self.add_new_task(&task);
        }
    }

    /// What the model is told beside its instructions. It follows the settings, not a saved state.
    pub(super) fn briefing(&self) -> String {
        let secrets = &self.caller().secrets.listing;
        let sites: Vec<_> = self.settings.allowed_domains.iter().map(ToString::to_string).collect();
        let files: Vec<_> = self.run.files.iter().map(quote).collect();
        let lists = [
            ("Secrets, which you type by writing their placeholders as the text", &secrets[..]),
            ("The only sites that you may use", &sites),
            ("The files that are available", &files),
        ];
        let lists = lists.into_iter().filter(|(_, items)| !items.is_empty());
        let context = self.settings.message_context.iter().map(|text| format!("Context: {text}"));
        let lines =
            context.chain(lists.map(|(title, items)| format!("{title}: {}", items.join("; "))));
        lines.map(|line| format!("\n\n{line}")).collect()
    }
}

//! The flags of `tabwire agent`.

use std::fs::File;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use serde_json::json;
use tabwire_agent::controller::Controller;
use tabwire_agent::model::{self, Model, ModelConfig, Provider};
use tabwire_agent::{Action, Settings, TokenLimit, ToolCalling, View};
use tabwire_config::{Config, text};
use tabwire_installer::Installation;

use super::workplace::{Exports, Workplace};
use crate::connect::parse_timeout;
use crate::values::{parse_json, parse_url};

const NO_MODEL: &str = "No model is set. Pass --model and set its key, such as `--model gpt-5` with \
    OPENAI_API_KEY, a claude-… model with ANTHROPIC_API_KEY or a gemini-… model with GEMINI_API_KEY. \
    For a local one, pass `--provider ollama --model NAME`, or `--base-url URL --model NAME`. \
    The table [agent] in config.toml can hold provider, model and base_url.";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// What to do, in plain words
    pub task: String,
    /// A follow-up task, for when the one before has succeeded; repeat it for more
    #[arg(long, value_name = "TASK")]
    then: Vec<String>,
    /// Open this page first
    #[arg(long, value_parser = parse_url)]
    pub url: Option<String>,
    /// Do this first, such as '{"scroll_down":{}}'; repeat it for more
    #[arg(long, value_name = "JSON", value_parser = parse_action)]
    initial_action: Vec<Action>,
    /// The most steps for each task
    #[arg(long, value_name = "N", default_value = "100")]
    pub max_steps: NonZeroUsize,
    /// A JSON Schema that the result must fit
    #[arg(long, value_name = "FILE")]
    pub output_schema: Option<PathBuf>,
    /// Print the result and the totals as JSON
    #[arg(long)]
    pub json: bool,
    /// Have the model check a claim of success against the page
    #[arg(long)]
    validate: bool,
    /// Take this action away from the model; repeat it for more
    #[arg(long, value_name = "ACTION", value_delimiter = ',')]
    exclude: Vec<String>,
    /// Go on from a file of --save-state
    #[arg(long, value_name = "FILE")]
    pub load_state: Option<PathBuf>,
    #[command(flatten)]
    pub models: Models,
    #[command(flatten)]
    tuning: Tuning,
    #[command(flatten)]
    pub place: Workplace,
    #[command(flatten)]
    exports: Exports,
    /// Write the history after each step, for replay
    #[arg(long, value_name = "FILE")]
    save_history: Option<PathBuf>,
    /// Write the conversation and the history after each step, for --load-state
    #[arg(long, value_name = "FILE")]
    save_state: Option<PathBuf>,
    /// Write each step's call and reply to START_<step>.txt
    #[arg(long, value_name = "START")]
    save_conversation: Option<PathBuf>,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Model")]
pub struct Models {
    /// The model's name
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// openai, anthropic, gemini, openrouter or ollama [default: by the model's name]
    #[arg(long, value_name = "NAME", value_parser = parse_provider)]
    provider: Option<Provider>,
    /// The server, in place of the provider's own, such as http://localhost:8080/v1
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// auto, function_calling, json_mode or raw
    #[arg(long, value_name = "HOW", default_value = "auto", value_parser = parse_tool_calling)]
    tool_calling: ToolCalling,
    /// Send no screenshots
    #[arg(long)]
    no_vision: bool,
    /// [default: the provider's]
    #[arg(long, value_name = "NUMBER")]
    temperature: Option<f64>,
    /// The largest call; old steps and then the page's end are left out
    #[arg(long, value_name = "N", default_value_t = TokenLimit::default().max_input_tokens)]
    max_input_tokens: usize,
    /// The longest reply [default: the provider's]
    #[arg(long, value_name = "N")]
    max_output_tokens: Option<u32>,
    /// How long a call of a model may take [default: 3m]
    #[arg(long, value_name = "TIME", value_parser = parse_timeout)]
    model_timeout: Option<Duration>,
    /// A model that advises the main one
    #[arg(long, value_name = "NAME")]
    planner_model: Option<String>,
    /// The model that reads whole pages [default: the main one]
    #[arg(long, value_name = "NAME")]
    extraction_model: Option<String>,
    /// The model that summarises past steps [default: the main one]
    #[arg(long, value_name = "NAME")]
    memory_model: Option<String>,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Tuning")]
struct Tuning {
    /// What else the model should know
    #[arg(long, value_name = "TEXT")]
    context: Option<String>,
    /// In place of the system prompt
    #[arg(long, value_name = "TEXT")]
    system_prompt: Option<String>,
    /// After the system prompt
    #[arg(long, value_name = "TEXT")]
    extend_system_prompt: Option<String>,
    /// After the planner's prompt
    #[arg(long, value_name = "TEXT", requires = "planner_model")]
    extend_planner_prompt: Option<String>,
    /// Plan again after each N steps
    #[arg(long, value_name = "N", default_value_t = Settings::default().planner_interval)]
    planner_interval: usize,
    /// Show the planner the screenshots
    #[arg(long, requires = "planner_model")]
    planner_vision: bool,
    /// For a planner that takes no system message
    #[arg(long, requires = "planner_model")]
    planner_reasoning: bool,
    /// Summarise the past after each N steps; 0 never does
    #[arg(long, value_name = "N", default_value_t = Settings::default().memory_interval.unwrap_or(0))]
    memory_interval: usize,
    /// Drop the actions of one reply beyond N
    #[arg(long, value_name = "N", default_value_t = Settings::default().max_actions_per_step)]
    max_actions_per_step: usize,
    /// Give up after N failed steps in a row
    #[arg(long, value_name = "N", default_value_t = Settings::default().max_failures)]
    max_failures: usize,
    /// Give up when the same actions meet the same page N times
    #[arg(long, value_name = "N", default_value_t = Settings::default().max_repeats)]
    max_repeats: usize,
    /// The first wait after a rate limit that names none
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = humantime::parse_duration)]
    retry_delay: Duration,
    /// A pause between the actions of one step
    #[arg(long, value_name = "TIME", default_value = "0s", value_parser = humantime::parse_duration)]
    wait_between_actions: Duration,
    /// Also list what is this many pixels off screen; -1 lists the whole page
    #[arg(long, value_name = "PIXELS", default_value_t = 0, allow_negative_numbers = true)]
    viewport_expansion: i32,
    /// The attributes to show with an element, between commas
    #[arg(long, value_name = "NAMES", value_delimiter = ',', default_values_t = View::default().include_attributes)]
    include_attributes: Vec<String>,
    /// Draw no numbers on screenshots
    #[arg(long)]
    no_highlight: bool,
}

pub struct Connected {
    pub main: Arc<dyn Model>,
    pub planner: Option<Arc<dyn Model>>,
    pub extractor: Option<Arc<dyn Model>>,
    pub summariser: Option<Arc<dyn Model>>,
}

impl Args {
    pub fn tasks(&self) -> impl Iterator<Item = &String> {
        [&self.task].into_iter().chain(&self.then)
    }

    pub fn initial_actions(&self) -> Vec<Action> {
        let opening = self.url.iter().map(|url| Action::new("go_to_url", json!({ "url": url })));
        opening.chain(self.initial_action.clone()).collect()
    }

    pub fn controller(&self) -> Result<Controller> {
        let mut controller = Controller::default();
        let names = controller.names().collect::<Vec<_>>().join(", ");
        if let Some(unknown) =
            self.exclude.iter().find(|name| !controller.names().any(|it| it == *name))
        {
            bail!("There is no action {unknown:?} to exclude. The actions are {names}.");
        }
        for name in &self.exclude {
            controller.exclude(name);
        }
        if let Some(path) = &self.output_schema {
            let schema = tabwire_config::json::read_file(path);
            controller
                .output_schema(schema.map_err(|cause| anyhow!("{}: {cause}", path.display()))?)?;
        }
        Ok(controller)
    }

    pub fn settings(&self) -> Settings {
        let Self { models, tuning, place, exports, .. } = self;
        Settings {
            use_vision: !models.no_vision,
            use_vision_for_planner: tuning.planner_vision,
            view: View {
                viewport_expansion: u32::try_from(tuning.viewport_expansion).ok(),
                include_attributes: tuning.include_attributes.clone(),
                highlight_elements: !tuning.no_highlight,
            },
            tokens: TokenLimit {
                max_input_tokens: models.max_input_tokens,
                ..TokenLimit::default()
            },
            tool_calling: models.tool_calling,
            max_actions_per_step: tuning.max_actions_per_step,
            wait_between_actions: tuning.wait_between_actions,
            max_failures: tuning.max_failures,
            max_repeats: tuning.max_repeats,
            retry_delay: tuning.retry_delay,
            override_system_message: tuning.system_prompt.clone(),
            extend_system_message: tuning.extend_system_prompt.clone(),
            message_context: tuning.context.clone(),
            validate_output: self.validate,
            planner_interval: tuning.planner_interval,
            is_planner_reasoning: tuning.planner_reasoning,
            extend_planner_system_message: tuning.extend_planner_prompt.clone(),
            memory_interval: Some(tuning.memory_interval).filter(|interval| *interval > 0),
            allowed_domains: place.allowed_domain.clone(),
            available_file_paths: place.file.clone(),
            output_dir: place.output_dir.clone(),
            save_conversation_path: self.save_conversation.clone(),
            save_history_path: self.save_history.clone(),
            save_state_path: self.save_state.clone(),
            save_gif_path: exports.save_gif.clone(),
            save_report_path: exports.save_report.clone(),
            save_playwright_script_path: exports.save_playwright.clone(),
        }
    }
}

impl Models {
    pub fn connect(&self) -> Result<Connected> {
        let saved = Config::load(Installation::of_user()?.home())?.agent;
        let Some(name) = self.model.clone().or(saved.model).filter(|name| !name.trim().is_empty())
        else {
            bail!(NO_MODEL);
        };
        ensure!(
            self.temperature.is_none_or(|it| it.is_finite() && it >= 0.0),
            "--temperature must be 0 or more"
        );
        // The saved server must not get the key of a provider that a flag names.
        let (provider, base_url) = match self.provider.is_some() || self.base_url.is_some() {
            true => (self.provider, self.base_url.clone()),
            false => {
                let provider = saved.provider.as_deref().map(parse_provider).transpose();
                (
                    provider.map_err(|cause| anyhow!("provider in config.toml: {cause}"))?,
                    saved.base_url,
                )
            }
        };
        let connect = |name: &String| {
            model::connect(ModelConfig {
                model: name.clone(),
                provider,
                base_url: base_url.clone(),
                api_key: None,
                temperature: self.temperature,
                max_output_tokens: self.max_output_tokens,
                timeout: self.model_timeout,
            })
        };
        Ok(Connected {
            main: connect(&name)?,
            planner: self.planner_model.as_ref().map(connect).transpose()?,
            extractor: self.extraction_model.as_ref().map(connect).transpose()?,
            summariser: self.memory_model.as_ref().map(connect).transpose()?,
        })
    }
}

fn parse_provider(text: &str) -> Result<Provider, &'static str> {
    text.parse().map_err(|_| "write openai, anthropic, gemini, openrouter or ollama")
}

fn parse_tool_calling(text: &str) -> Result<ToolCalling, &'static str> {
    text.replace('-', "_").parse().map_err(|_| "write auto, function_calling, json_mode or raw")
}

fn parse_action(text: &str) -> Result<Action, String> {
    serde_json::from_value(parse_json(text)?).map_err(|cause| cause.to_string())
}

//! The flags of `tabwire agent`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use serde_json::json;
use tabwire_agent::controller::Controller;
use tabwire_agent::{Action, Settings, TokenLimit, View};
use tabwire_commands::values::{parse_json, parse_url};

use super::memory::Memory;
use super::models::Models;
use super::workplace::{Exports, Workplace};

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
    pub memory: Memory,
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
        controller.routines(tabwire_routine::Store::of_user()?.usable());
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

fn parse_action(text: &str) -> Result<Action, String> {
    serde_json::from_value(parse_json(text)?).map_err(|cause| cause.to_string())
}

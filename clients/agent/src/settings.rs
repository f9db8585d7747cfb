//! What can be set about a run.

use std::path::PathBuf;
use std::time::Duration;

use tabwire_sdk::Pattern;

use crate::{Error, outputs};

/// How a run goes.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Shows the model a screenshot at each step.
    pub use_vision: bool,
    /// Shows it to the planner too.
    pub use_vision_for_planner: bool,
    /// What is shown of a page.
    pub view: View,
    /// How large a call of a model may be.
    pub tokens: TokenLimit,
    /// How the model is asked for its actions.
    pub tool_calling: ToolCalling,
    /// Actions beyond this many in one reply are dropped.
    pub max_actions_per_step: usize,
    /// A pause between a step's actions. Each action already waits for what it started.
    pub wait_between_actions: Duration,
    /// The run ends after this many failed steps in a row.
    pub max_failures: usize,
    /// The run ends when the same actions meet the same page this often in 20 steps.
    pub max_repeats: usize,
    /// The first wait after a rate limit that names none. It doubles each time.
    pub retry_delay: Duration,
    /// In place of the system prompt.
    pub override_system_message: Option<String>,
    /// After the system prompt.
    pub extend_system_message: Option<String>,
    /// What else the model should know about the task.
    pub message_context: Option<String>,
    /// Has the model check a claim of success against the page.
    pub validate_output: bool,
    /// The planner runs at the first step, and then after each this many.
    pub planner_interval: usize,
    /// Sends the planner's prompt as a user's message, for models with no system role.
    pub is_planner_reasoning: bool,
    /// After the planner's prompt.
    pub extend_planner_system_message: Option<String>,
    /// Past steps become a summary after each this many. `None` keeps them.
    pub memory_interval: Option<usize>,
    /// If it has any entry, the only sites that the session may use from now on.
    pub allowed_domains: Vec<Pattern>,
    /// The only local files that may be uploaded or opened.
    pub available_file_paths: Vec<PathBuf>,
    /// Where `save_pdf` and `extract_table` write.
    pub output_dir: PathBuf,
    /// Each step's call and reply go to `<this>_<step>.txt`.
    pub save_conversation_path: Option<PathBuf>,
    /// The history is written here after each step.
    pub save_history_path: Option<PathBuf>,
    /// The [`AgentState`](crate::AgentState) is written here after each step.
    pub save_state_path: Option<PathBuf>,
    /// A GIF is written here when a run ends.
    pub save_gif_path: Option<PathBuf>,
    /// An HTML report is written here when a run ends.
    pub save_report_path: Option<PathBuf>,
    /// A Playwright script is written here when a run ends.
    pub save_playwright_script_path: Option<PathBuf>,
}

/// What is shown of a page.
#[derive(Clone, Debug)]
pub struct View {
    /// How many pixels around the viewport are listed too. `None` lists the whole page.
    pub viewport_expansion: Option<u32>,
    /// The attributes that are shown with an element, beside its states.
    pub include_attributes: Vec<String>,
    /// Draws each element's number on screenshots.
    pub highlight_elements: bool,
}

/// How large a call of a model may be, and how that is estimated.
#[derive(Clone, Copy, Debug)]
pub struct TokenLimit {
    /// The most tokens in one call.
    pub max_input_tokens: usize,
    /// How many bytes of UTF-8 count as a token.
    pub bytes_per_token: usize,
    /// What an image counts as.
    pub image_tokens: usize,
}

/// How the model is asked for its actions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum ToolCalling {
    /// As a tool call, unless the model is known to make none or its server turns tools down.
    #[default]
    Auto,
    /// As a call of the one tool `AgentOutput`, whose schema spells out each action.
    #[strum(to_string = "function_calling", serialize = "tools")]
    FunctionCalling,
    /// As text that the server holds to the reply's JSON Schema.
    JsonMode,
    /// As JSON in plain text.
    Raw,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            use_vision: true,
            use_vision_for_planner: false,
            view: View::default(),
            tokens: TokenLimit::default(),
            tool_calling: ToolCalling::Auto,
            max_actions_per_step: 10,
            wait_between_actions: Duration::ZERO,
            max_failures: 3,
            max_repeats: 8,
            retry_delay: Duration::from_secs(10),
            override_system_message: None,
            extend_system_message: None,
            message_context: None,
            validate_output: false,
            planner_interval: 1,
            is_planner_reasoning: false,
            extend_planner_system_message: None,
            memory_interval: Some(10),
            allowed_domains: Vec::new(),
            available_file_paths: Vec::new(),
            output_dir: PathBuf::from("."),
            save_conversation_path: None,
            save_history_path: None,
            save_state_path: None,
            save_gif_path: None,
            save_report_path: None,
            save_playwright_script_path: None,
        }
    }
}

impl Default for View {
    fn default() -> Self {
        let attributes = "title type name role aria-label placeholder alt data-date-format";
        Self {
            viewport_expansion: Some(0),
            include_attributes: attributes.split(' ').map(str::to_owned).collect(),
            highlight_elements: true,
        }
    }
}

impl Default for TokenLimit {
    fn default() -> Self {
        Self { max_input_tokens: 128_000, bytes_per_token: 3, image_tokens: 800 }
    }
}

impl Settings {
    /// Finds before a run what would otherwise fail after it has acted.
    pub(crate) fn check(&self) -> Result<(), Error> {
        for (name, value, least) in [
            ("max_actions_per_step", self.max_actions_per_step, 1),
            ("max_failures", self.max_failures, 1),
            ("max_repeats", self.max_repeats, 2),
            ("planner_interval", self.planner_interval, 1),
            ("memory_interval", self.memory_interval.unwrap_or(2), 2),
            ("bytes_per_token", self.tokens.bytes_per_token, 1),
        ] {
            if value < least {
                return Err(Error::Settings(format!("{name} must be at least {least}")));
            }
        }
        Ok(())
    }

    /// The same, for the files of a run that begins with this step.
    pub(crate) fn check_outputs(&self, step: usize) -> Result<(), Error> {
        outputs::check([
            (self.save_history_path.as_deref(), outputs::HISTORY),
            (self.save_state_path.as_deref(), outputs::STATE),
            (self.save_gif_path.as_deref(), outputs::GIF),
            (self.save_report_path.as_deref(), outputs::REPORT),
            (self.save_playwright_script_path.as_deref(), outputs::SCRIPT),
            (self.conversation_file(step).as_deref(), outputs::CONVERSATION),
        ])
    }

    pub(crate) fn conversation_file(&self, step: usize) -> Option<PathBuf> {
        let mut path = self.save_conversation_path.clone()?.into_os_string();
        path.push(format!("_{step}.txt"));
        Some(path.into())
    }
}

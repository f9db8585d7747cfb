//! The system prompts for each kind of call.

use crate::Settings;

pub const PLANNER: &str = include_str!("planner.md");
pub const VALIDATOR: &str = include_str!("validator.md");
pub const MEMORY: &str = include_str!("memory.md");
pub const EXTRACTION: &str = include_str!("extraction.md");

/// The main model's system prompt.
#[derive(Clone, Copy, Debug)]
pub struct SystemPrompt<'a> {
    /// From [`Controller::prompt_description`](crate::controller::Controller::prompt_description),
    /// or empty if the tool's schema describes the actions.
    pub action_description: &'a str,
    /// For the limit of actions, and the override and extension.
    pub settings: &'a Settings,
}

impl SystemPrompt<'_> {
    /// The system message.
    pub fn text(&self) -> String {
        let own = self.settings.override_system_message.clone().unwrap_or_else(|| {
            let most = self.settings.max_actions_per_step.to_string();
            let rules = include_str!("system.md").replace("{max_actions}", &most);
            match self.action_description {
                "" => rules,
                actions => format!("{rules}\n# Actions\n{actions}"),
            }
        });
        extended(&own, self.settings.extend_system_message.as_deref())
    }
}

pub fn extended(prompt: &str, extension: Option<&str>) -> String {
    [prompt.trim_end()].into_iter().chain(extension).collect::<Vec<_>>().join("\n\n")
}

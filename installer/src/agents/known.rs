//! The agents that `setup` knows, and where each keeps its user's MCP servers.

use std::env;
use std::path::PathBuf;

use super::json::{Dialect, Json};
use super::settings::Format;
use super::toml::Toml;
use crate::{Machine, Platform};

/// A program that can use tabwire's MCP server.
#[derive(Debug)]
pub struct Agent {
    /// What `--agent` takes.
    pub id: &'static str,
    /// Its display name.
    pub name: &'static str,
    command: &'static str,
    /// The folder that shows that it has been used, and its settings file.
    locate: fn(&Folders) -> (PathBuf, PathBuf),
    pub(super) format: &'static dyn Format,
    pub(super) reads_bom: bool,
}

/// All of them.
pub const AGENTS: &[Agent] = &[
    Agent {
        id: "claude",
        name: "Claude Code",
        command: "claude",
        locate: claude_code,
        format: &Json { list: "mcpServers", has_type: true, dialect: Dialect::Strict },
        reads_bom: true,
    },
    Agent {
        id: "codex",
        name: "Codex",
        command: "codex",
        locate: |at| inside(at.chosen_or("CODEX_HOME", ".codex"), "config.toml"),
        format: &Toml,
        reads_bom: true,
    },
    Agent {
        id: "cursor",
        name: "Cursor",
        command: "cursor",
        locate: |at| inside(at.machine.home.join(".cursor"), "mcp.json"),
        format: &Json { list: "mcpServers", has_type: true, dialect: Dialect::TrailingCommas },
        reads_bom: true,
    },
    Agent {
        id: "vscode",
        name: "VS Code",
        command: "code",
        locate: vscode,
        format: &Json { list: "servers", has_type: true, dialect: Dialect::TrailingCommas },
        reads_bom: true,
    },
    Agent {
        id: "gemini",
        name: "Gemini CLI",
        command: "gemini",
        locate: |at| inside(at.chosen_or("GEMINI_CLI_HOME", "").join(".gemini"), "settings.json"),
        format: &Json { list: "mcpServers", has_type: false, dialect: Dialect::Comments },
        reads_bom: false,
    },
];

impl Agent {
    /// The one with this id, name or command, in any case and with or without its spaces.
    pub fn named(name: &str) -> Result<&'static Self, String> {
        let plain = |name: &str| name.to_lowercase().replace([' ', '-', '_'], "");
        let found = AGENTS
            .iter()
            .find(|agent| [agent.id, agent.name, agent.command].map(plain).contains(&plain(name)));
        found.ok_or_else(|| {
            format!("use one of {}", Vec::from_iter(AGENTS.iter().map(|agent| agent.id)).join(", "))
        })
    }

    /// The file that lists its MCP servers for all projects.
    pub fn file(&self, machine: &Machine) -> PathBuf {
        (self.locate)(&Folders { machine, variable }).1
    }

    /// Whether it is installed or has been used.
    pub fn is_present(&self, machine: &Machine) -> bool {
        let (folder, file) = (self.locate)(&Folders { machine, variable });
        folder.is_dir()
            || file.exists()
            || which::which_in(self.command, machine.path.as_ref(), &machine.home).is_ok()
    }
}

pub(super) fn variable(name: &str) -> Option<PathBuf> {
    std::path::absolute(env::var_os(name).filter(|value| !value.is_empty())?).ok()
}

struct Folders<'a> {
    machine: &'a Machine,
    variable: fn(&str) -> Option<PathBuf>,
}

impl Folders<'_> {
    fn chosen_or(&self, variable: &str, in_home: &str) -> PathBuf {
        (self.variable)(variable).unwrap_or_else(|| self.machine.home.join(in_home))
    }
}

fn inside(folder: PathBuf, name: &str) -> (PathBuf, PathBuf) {
    let file = folder.join(name);
    (folder, file)
}

fn claude_code(at: &Folders) -> (PathBuf, PathBuf) {
    let folder = at.chosen_or("CLAUDE_CONFIG_DIR", ".claude");
    // Where the file of its early versions is still there, it reads that one alone.
    let early = Some(folder.join(".config.json")).filter(|file| file.exists());
    (folder, early.unwrap_or_else(|| at.chosen_or("CLAUDE_CONFIG_DIR", "").join(".claude.json")))
}

fn vscode(at: &Folders) -> (PathBuf, PathBuf) {
    let settings = match at.machine.platform {
        Platform::Linux => at.chosen_or("XDG_CONFIG_HOME", ".config"),
        Platform::MacOs => at.machine.home.join("Library/Application Support"),
        Platform::Windows => at.chosen_or("APPDATA", "AppData/Roaming"),
    };
    let portable = (at.variable)("VSCODE_PORTABLE").map(|folder| folder.join("user-data"));
    inside(portable.unwrap_or_else(|| settings.join("Code")).join("User"), "mcp.json")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn files(platform: Platform, variable: fn(&str) -> Option<PathBuf>) -> Vec<PathBuf> {
        let machine = &Machine::with_home(platform, "/h".into());
        AGENTS.iter().map(|agent| (agent.locate)(&Folders { machine, variable }).1).collect()
    }

    #[test]
    fn each_file_is_where_its_agent_looks() {
        for (platform, vscode) in [
            (Platform::Linux, "/h/.config/Code/User/mcp.json"),
            (Platform::MacOs, "/h/Library/Application Support/Code/User/mcp.json"),
            (Platform::Windows, "/h/AppData/Roaming/Code/User/mcp.json"),
        ] {
            let usual = [
                "/h/.claude.json",
                "/h/.codex/config.toml",
                "/h/.cursor/mcp.json",
                vscode,
                "/h/.gemini/settings.json",
            ];
            assert_eq!(files(platform, |_| None), usual.map(PathBuf::from));
        }
        let chosen = [
            "CLAUDE_CONFIG_DIR/.claude.json",
            "CODEX_HOME/config.toml",
            "/h/.cursor/mcp.json",
            "VSCODE_PORTABLE/user-data/User/mcp.json",
            "GEMINI_CLI_HOME/.gemini/settings.json",
        ];
        assert_eq!(files(Platform::Linux, |name| Some(name.into())), chosen.map(PathBuf::from));
    }
}

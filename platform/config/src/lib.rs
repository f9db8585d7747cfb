//! Reads and edits `config.toml`, and reads other text that people write. It must not know what a
//! setting does.

mod edit;
pub mod json;
pub mod text;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use tabwire_protocol::policy::{MAX_PATTERNS, Pattern, Policy};
use toml::Spanned;

use crate::text::TextError;

const VERSION: u32 = 1;

const BACKSLASH_ADVICE: &str =
    "a backslash in double quotes starts an escape, so put a Windows path in 'single quotes'";

/// The user's settings.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    version: Option<u32>,
    /// The browser for a new session that names none.
    pub browser: Option<String>,
    /// The profile for a new session that names none.
    pub profile: Option<String>,
    /// Which sites agents may use.
    #[serde(default)]
    pub policy: Policy,
    /// The model of `tabwire agent`.
    #[serde(default)]
    pub agent: Agent,
}

/// The table `[agent]`: the defaults of the flags of the same names.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Agent {
    /// The model's name.
    pub model: Option<String>,
    /// Whose API it is behind.
    pub provider: Option<String>,
    /// Its server.
    pub base_url: Option<String>,
}

/// A `config.toml` that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", file.display())]
pub struct ConfigError {
    /// The file.
    pub file: PathBuf,
    /// What is wrong with it.
    pub problem: Problem,
}

/// What is wrong with a `config.toml`.
#[derive(Debug, thiserror::Error)]
pub enum Problem {
    /// It is not text.
    #[error(transparent)]
    Text(#[from] TextError),
    /// A line is wrong.
    #[error("line {line}: {cause}")]
    Line {
        /// From 1.
        line: usize,
        /// What is wrong, and what to do.
        cause: String,
    },
    /// It was written for a later release.
    #[error("it has version {0}, and this tabwire reads version {VERSION}; update tabwire")]
    Version(u32),
}

impl Config {
    /// Where the file is in the data folder `home`.
    pub fn file(home: &Path) -> PathBuf {
        home.join("config.toml")
    }

    /// Reads the file in the data folder `home`. With no file, nothing is set.
    pub fn load(home: &Path) -> Result<Self, ConfigError> {
        let file = Self::file(home);
        let config = read(&file).and_then(|text| Self::parse(&text));
        config.map_err(|problem| ConfigError { file, problem })
    }

    fn parse(text: &str) -> Result<Self, Problem> {
        #[derive(Deserialize)]
        struct Versioned {
            version: Option<u32>,
        }
        // A later version's keys are unknown here, so the version is read by itself.
        let versioned: Versioned = toml::from_str(text).map_err(|error| explain(text, &error))?;
        if let Some(version) = versioned.version.filter(|version| *version != VERSION) {
            return Err(Problem::Version(version));
        }
        check_sites(text)?;
        let mut config: Self = toml::from_str(text).map_err(|error| explain(text, &error))?;
        for (key, name) in [("browser", &mut config.browser), ("profile", &mut config.profile)] {
            // "C:\temp\new" is valid TOML, with a tab and a line end in it.
            if name.as_ref().is_some_and(|name| name.contains(char::is_control)) {
                let (line, cause) = (line_of(text, key), BACKSLASH_ADVICE.into());
                return Err(Problem::Line { line, cause });
            }
            *name =
                name.as_deref().map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned);
        }
        let Policy { allow, block, model_sites, site_writes, model_writes, endpoints, .. } =
            &config.policy;
        for (key, length, entries) in [
            ("allow", allow.len(), "sites"),
            ("block", block.len(), "sites"),
            ("model_sites", model_sites.len(), "sites"),
            ("site_writes", site_writes.len(), "sites"),
            ("model_writes", model_writes.len(), "sites"),
            ("endpoints", endpoints.len(), "endpoints"),
        ] {
            if length > MAX_PATTERNS {
                let cause = format!("{key} has more than the limit of {MAX_PATTERNS} {entries}");
                return Err(Problem::Line { line: line_of(text, key), cause });
            }
        }
        Ok(config)
    }
}

/// No file reads as an empty one. A link that leads nowhere is an error: the rules may be behind it.
fn read(file: &Path) -> Result<String, Problem> {
    match File::open(file) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound && !file.is_symlink() => {
            Ok(String::new())
        }
        opened => Ok(opened.map_err(TextError::from).and_then(text::read)?),
    }
}

/// An error from inside a list would name the line where the list begins, and not the entry's.
fn check_sites(text: &str) -> Result<(), Problem> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Lists {
        allow: Vec<Spanned<String>>,
        block: Vec<Spanned<String>>,
    }
    #[derive(Deserialize)]
    struct Document {
        policy: Lists,
    }
    let Ok(Document { policy }) = toml::from_str(text) else { return Ok(()) };
    policy.allow.iter().chain(&policy.block).try_for_each(|entry| {
        entry.get_ref().parse::<Pattern>().map(drop).map_err(|cause| Problem::Line {
            line: text::line_at(text, entry.span().start),
            cause: cause.to_string(),
        })
    })
}

fn line_of(text: &str, key: &str) -> usize {
    text.lines().position(|line| line.trim_start().starts_with(key)).unwrap_or(0) + 1
}

fn explain(text: &str, error: &toml::de::Error) -> Problem {
    let line = text::line_at(text, error.span().map_or(0, |span| span.start));
    let written = text.lines().nth(line - 1).unwrap_or_default();
    let cause = if written.contains(text::CURLY_QUOTES) {
        "it has curly quotes; type straight ones".to_owned()
    } else if written.contains('\\') && written.contains('"') {
        BACKSLASH_ADVICE.to_owned()
    } else {
        error.message().trim().replace('\n', "; ")
    };
    Problem::Line { line, cause }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_setting_is_read() {
        let text = "version = 1\nbrowser = 'C:\\data'\nprofile = \"\"\n[policy]\nallow = [\"a.test\"]\nunlisted = \"ask\"";
        let Config { browser, profile, policy, .. } = Config::parse(text).unwrap();
        assert_eq!((browser.as_deref(), profile), (Some(r"C:\data"), None));
        let (allow, unlisted) = (vec!["a.test".parse().unwrap()], "ask".parse().ok());
        assert_eq!(policy, Policy { allow, unlisted, ..Policy::default() });
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (text, words) in [
            ("\nprofile = “Work”", "line 2: it has curly quotes"),
            ("browser = \"C:\\Users\\ada\"", "line 1: a backslash"),
            ("# mine\nbrowser = \"C:\\temp\\new\"", "line 2: a backslash"),
            ("profile\u{a0}= \"Work\"", "line 1: invalid unquoted key"),
            ("profil = \"Work\"", "line 1: unknown field `profil`"),
            ("[policy]\nprofile = \"Work\"", "line 2: unknown field `profile`"),
            (
                "[policy]\nblock = [\n\"a.test\",\n\"b.test/x\"]",
                "line 4: \"b.test/x\" is not a site",
            ),
            ("profile = Work", "line 1: "),
            ("version = 2\nnew = true", "update tabwire"),
        ] {
            let problem = Config::parse(text).unwrap_err().to_string();
            assert!(problem.contains(words), "{text}: {problem}");
        }
    }

    #[test]
    fn a_version_1_file_opens_whole() {
        let Config { browser, profile, policy, agent, .. } =
            Config::load(Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/formats/v1")))
                .unwrap();
        assert_eq!(
            [browser, profile, agent.model, agent.provider, agent.base_url].map(Option::unwrap),
            ["chrome", "Work", "qwen3", "ollama", "http://localhost:11434"]
        );
        let expected = Policy {
            allow: ["*.example.com", "localhost:3000"].map(|site| site.parse().unwrap()).into(),
            block: vec!["pay.example.com".parse().unwrap()],
            unlisted: "ask".parse().ok(),
            confirm: ["claim", "upload"].map(|hook| hook.parse().unwrap()).into(),
            allow_file_urls: true,
            allow_clearing_cookies: true,
            ..Policy::default()
        };
        assert_eq!(policy, expected);
    }
}

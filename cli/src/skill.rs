//! `tabwire skill`: a short text that teaches an agent to use tabwire.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use tabwire_installer::Machine;

use crate::output::say;

const SKILL: &str = include_str!("SKILL.md");

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Write it as tabwire/SKILL.md in this folder of skills [default: ~/.claude/skills]
    #[arg(long, value_name = "DIR")]
    install: Option<Option<PathBuf>>,
    /// Replace a SKILL.md that differs
    #[arg(long, requires = "install")]
    force: bool,
}

pub fn run(args: Args) -> Result<()> {
    let skills = match args.install {
        None => return SKILL.lines().try_for_each(say),
        Some(Some(folder)) => folder,
        Some(None) => Machine::current()?.home.join(".claude").join("skills"),
    };
    let folder = skills.join("tabwire");
    let file = folder.join("SKILL.md");
    if !args.force && fs::read(&file).is_ok_and(|present| present != SKILL.as_bytes()) {
        bail!("{} is there and differs; --force replaces it", file.display());
    }
    let written = fs::create_dir_all(&folder).and_then(|()| fs::write(&file, SKILL));
    written.map_err(|cause| anyhow!("cannot write {}: {cause}", file.display()))?;
    say(format!("Installed {}", file.display()))
}

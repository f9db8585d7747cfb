//! `tabwire policy`.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use tabwire_backend::policy::{Access, Verdict};
use tabwire_config::Config;
use tabwire_protocol::policy::{
    Edit, Endpoint, Hook, Narrowing, Pattern, Policy, Site, Switch, Unlisted, WriteLevel,
};

use crate::connection::Connection;
use crate::output::{print_json, say};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print the policy as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Print the policy, as with no command
    Show,
    /// Open sites: example.com, *.example.com or https://example.com:8443
    Allow(Sites),
    /// Close sites, with their subdomains
    Block(Sites),
    /// Take sites off both lists
    Remove(Sites),
    /// Say what becomes of a site on neither list
    Unlisted {
        /// ask, deny, warn, or default: deny if any site is allowed, and else open
        #[arg(value_parser = parse_unlisted)]
        mode: std::option::Option<Unlisted>,
    },
    /// Have the popup ask before an agent does this
    Confirm {
        /// claim, history, clipboard or upload
        #[arg(required = true)]
        hooks: Vec<Hook>,
        /// Stop asking
        #[arg(long)]
        off: bool,
    },
    /// Let a model do this, or use this site of yours, with no question
    Model {
        /// claim, history, clipboard, or a site
        #[arg(required = true)]
        rights: Vec<String>,
        /// Ask again
        #[arg(long)]
        off: bool,
    },
    /// Say what sessions may send, to these sites or to all others
    Writes {
        /// deny (read only), ask (before changes), allow (full), or default, which removes the entry
        #[arg(value_parser = parse_level)]
        level: std::option::Option<WriteLevel>,
        /// Sites such as example.com or *.example.com [default: all that have no level of their own]
        sites: Vec<Pattern>,
        /// For models only
        #[arg(long, requires = "sites")]
        model: bool,
    },
    /// Let writes go here with no question, such as 'POST https://example.com/drafts/*'
    Endpoint {
        /// Each a method and a URL, in which * is any one segment of the path
        #[arg(required = true)]
        endpoints: Vec<Endpoint>,
        /// Ask again
        #[arg(long)]
        off: bool,
    },
    /// Switch on what is off unless you say so
    Set {
        /// allow_file_urls, allow_clearing_cookies or model_all_sites
        switch: Switch,
        #[arg(action = clap::ArgAction::Set)]
        value: bool,
    },
    /// Say what would become of a URL, and fail unless it is open
    Check {
        /// A whole URL, such as https://example.com/inbox
        url: String,
    },
}

#[derive(Debug, clap::Args)]
struct Sites {
    /// Sites such as example.com, *.example.com or https://example.com:8443
    #[arg(required = true)]
    sites: Vec<Pattern>,
}

pub fn run(args: Args, connection: &Connection) -> Result<()> {
    connection.require_local("policy")?;
    let home = tabwire_socket::folder::home()?;
    let each = |Sites { sites }, edit: fn(Pattern) -> Edit| sites.into_iter().map(edit).collect();
    let edits: Vec<_> = match args.action.unwrap_or(Action::Show) {
        Action::Check { url } => return check(Config::load(&home)?.policy, &url),
        Action::Show => Vec::new(),
        Action::Allow(sites) => each(sites, Edit::Allow),
        Action::Block(sites) => each(sites, Edit::Block),
        Action::Remove(sites) => {
            require_listed(&Config::load(&home)?.policy, &sites.sites)?;
            each(sites, Edit::Remove)
        }
        Action::Unlisted { mode } => vec![Edit::Unlisted(mode)],
        Action::Confirm { hooks, off } => {
            hooks.iter().map(|hook| Edit::Confirm(*hook, !off)).collect()
        }
        Action::Model { rights, off } => {
            let edit = |word: &String| match word.parse() {
                Ok(hook) => Ok(Edit::ModelAllow(hook, !off)),
                Err(_) => Ok(Edit::ModelSite(word.parse()?, !off)),
            };
            rights.iter().map(edit).collect::<Result<_>>()?
        }
        Action::Writes { level, sites, .. } if sites.is_empty() => vec![Edit::Writes(level)],
        Action::Writes { level, sites, model } => {
            let edit = if model { Edit::ModelWrites } else { Edit::SiteWrites };
            sites.into_iter().map(|site| edit(site, level)).collect()
        }
        Action::Endpoint { endpoints, off } => {
            let listed = Config::load(&home)?.policy.endpoints;
            if let Some(unknown) = endpoints.iter().find(|it| off && !listed.contains(it)) {
                return Err(anyhow!("{unknown} is not in endpoints; `tabwire policy` shows them"));
            }
            endpoints.into_iter().map(|endpoint| Edit::Endpoint(endpoint, !off)).collect()
        }
        Action::Set { switch, value } => vec![Edit::Switch(switch, value)],
    };
    let policy = match edits.as_slice() {
        [] => Config::load(&home)?.policy,
        edits => Config::edit_policy(&home, edits)?,
    };
    if args.json {
        return print_json(&policy);
    }
    say(format!("file: {}", Config::file(&home).display()))?;
    show(&policy)
}

fn show(policy: &Policy) -> Result<()> {
    fn list(entries: &[impl ToString]) -> String {
        let entries: Vec<_> = entries.iter().map(ToString::to_string).collect();
        if entries.is_empty() { "none".to_owned() } else { entries.join(", ") }
    }
    let levels = |levels: &BTreeMap<Pattern, WriteLevel>| {
        list(&Vec::from_iter(levels.iter().map(|(site, level)| format!("{site} = {level}"))))
    };
    let unlisted = policy.for_unlisted().map_or("open".to_owned(), |mode| mode.to_string());
    [
        format!("allow: {}", list(&policy.allow)),
        format!("block: {}", list(&policy.block)),
        format!("unlisted: {unlisted}"),
        format!("confirm: {}", list(&policy.confirm)),
        format!("{}: {}", Switch::AllowFileUrls, policy.allow_file_urls),
        format!("{}: {}", Switch::AllowClearingCookies, policy.allow_clearing_cookies),
        format!("model_sites: {}", list(&policy.model_sites)),
        format!("{}: {}", Switch::ModelAllSites, policy.model_all_sites),
        format!("model_allow: {}", list(&policy.model_allow)),
        format!("writes: {}", policy.writes.unwrap_or(WriteLevel::Allow)),
        format!("site_writes: {}", levels(&policy.site_writes)),
        format!("model_writes: {}", levels(&policy.model_writes)),
        format!("endpoints: {}", list(&policy.endpoints)),
    ]
    .into_iter()
    .try_for_each(say)
}

fn check(policy: Policy, url: &str) -> Result<()> {
    let is_bare_host = url.parse::<Pattern>().is_ok_and(|site| site.scheme().is_none());
    let url = if is_bare_host { format!("https://{url}") } else { url.to_owned() };
    let access =
        Access { loaded: &Ok(policy), narrowing: &Narrowing::NONE, granted: &[], model: None };
    let writes = match access.write_level(Site::parse(&url).as_ref()) {
        WriteLevel::Deny => ", read only",
        WriteLevel::Ask => ", with a question before changes",
        WriteLevel::Allow => "",
    };
    match access.verdict(&url) {
        Verdict::Allow => say(format!("open{writes}")),
        Verdict::Warn(_) => say(format!("open, with a warning{writes}")),
        closed => Ok(closed.without_asking()?),
    }
}

fn require_listed(policy: &Policy, sites: &[Pattern]) -> Result<()> {
    match sites.iter().find(|site| !policy.allow.contains(site) && !policy.block.contains(site)) {
        Some(site) => Err(anyhow!("{site} is on neither list; `tabwire policy` shows them")),
        None => Ok(()),
    }
}

fn parse_unlisted(word: &str) -> Result<Option<Unlisted>, &'static str> {
    match word {
        "default" => Ok(None),
        _ => word.parse().map(Some).map_err(|_| "write ask, deny, warn or default"),
    }
}

fn parse_level(word: &str) -> Result<Option<WriteLevel>, &'static str> {
    match word {
        "default" => Ok(None),
        _ => word.parse().map(Some).map_err(|_| "write deny, ask, allow or default"),
    }
}

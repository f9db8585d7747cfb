//! The verdict on a site, from the user's policy, the session's own limits and what was approved.

use tabwire_protocol::policy::{
    Hook, LoadedPolicy, Narrowing, Pattern, Policy, Site, Switch, Unlisted, common, distinct,
    innermost, spell,
};
use tabwire_protocol::{ErrorKind, RpcError};
use url::{Host, Url};

use super::model::{KnownSites, Model};

/// All that decides for one session.
#[derive(Clone, Copy, Debug)]
pub struct Access<'a> {
    /// The user's policy.
    pub loaded: &'a LoadedPolicy,
    /// The session's own limits.
    pub narrowing: &'a Narrowing,
    /// The unlisted sites that the user has approved for now.
    pub granted: &'a [Pattern],
    /// `None` for a program's session.
    pub model: Option<Model<'a>>,
}

/// What becomes of a visit.
#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    /// It goes ahead.
    Allow,
    /// It goes ahead, though this site is unlisted.
    Warn(Site),
    /// It waits for the user to approve this site.
    Ask(Site),
    /// It is refused. The error names the rule and how to change it.
    Deny(RpcError),
}

/// The verdicts on the web as two lists, for a browser's own request filter.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SiteFilter {
    /// The only sites that may be pages or frames. `None` means all.
    pub allow: Option<Vec<Pattern>>,
    /// The sites that get no request of any kind.
    pub block: Vec<Pattern>,
    /// The only [`KnownSites`] that may be pages or frames. `None` means all.
    pub approved: Option<Vec<Pattern>>,
}

impl SiteFilter {
    /// Lets through only what both do.
    pub fn and(&self, other: &Self) -> Self {
        Self {
            allow: common(self.allow.as_deref(), other.allow.as_deref()),
            block: distinct(self.block.iter().chain(&other.block).cloned()),
            approved: common(self.approved.as_deref(), other.approved.as_deref()),
        }
    }
}

impl Verdict {
    /// Whether the site may be used without more ado.
    pub fn is_open(&self) -> bool {
        matches!(self, Self::Allow | Self::Warn(_))
    }

    /// For where nobody is asked: a site that needs approval is refused.
    pub fn without_asking(self) -> Result<(), RpcError> {
        match self {
            Self::Allow | Self::Warn(_) => Ok(()),
            Self::Ask(site) => {
                Err(refusal(format!("{site} needs the user's approval, and has not been approved"))
                    .with_hint("navigate to it, which asks the user in the tabwire popup"))
            }
            Self::Deny(error) => Err(error),
        }
    }
}

impl<'a> Access<'a> {
    /// Whether no list and no `unlisted` is set, so that every site is simply open.
    pub fn is_unrestricted(&self) -> bool {
        let is_bare = |policy: &Policy| policy.block.is_empty() && policy.for_unlisted().is_none();
        self.loaded.as_ref().is_ok_and(is_bare) && !self.limits_sites()
    }

    /// Whether any site of the web is closed, or needs approval.
    pub fn limits_sites(&self) -> bool {
        self.has_lists() || self.guarded().is_some()
    }

    /// Whether CDP's results and events are filtered.
    pub fn is_filtered(&self) -> bool {
        self.model.is_some() || self.has_lists()
    }

    /// The same for a program.
    #[must_use]
    pub fn without_model(self) -> Self {
        Self { model: None, ..self }
    }

    /// The sites that need a yes only because this is a model's session. A policy that says what
    /// becomes of unlisted sites decides alone.
    pub fn guarded(&self) -> Option<&'a KnownSites> {
        let known = self.model?.known?;
        let policy = self.loaded.as_ref().ok()?;
        (policy.for_unlisted().is_none() && !policy.model_all_sites).then_some(known)
    }

    /// Whether this needs a yes only because this is a model's session.
    pub fn model_needs(&self, hook: Hook) -> bool {
        self.model.is_some_and(|model| !model.approved.hooks.contains(&hook))
            && hook != Hook::Upload
            && !self.policy().is_ok_and(|policy| policy.model_allow.contains(&hook))
    }

    /// Whether the user's lists or the session's own close any site, or ask about one.
    pub fn has_lists(&self) -> bool {
        let is_open = |policy: &Policy| {
            policy.block.is_empty()
                && policy.for_unlisted().is_none_or(|mode| mode == Unlisted::Warn)
        };
        !self.loaded.as_ref().is_ok_and(is_open)
            || self.narrowing.allow.is_some()
            || !self.narrowing.block.is_empty()
    }

    /// The user's policy, unless its file is broken.
    pub fn policy(&self) -> Result<&Policy, RpcError> {
        self.loaded.as_ref().map_err(|fault| {
            refusal(format!("Access is closed while the config file is broken: {fault}"))
                .with_hint("the user can correct the file, which takes effect at once")
        })
    }

    /// Whether this needs the user's approval.
    pub fn confirms(&self, hook: Hook) -> bool {
        self.policy().is_ok_and(|policy| policy.confirm.contains(&hook)) || self.model_needs(hook)
    }

    /// The verdict on a URL. One with no origin of its own, such as `about:blank`, is allowed: it
    /// follows the page that made it, which only the caller knows.
    pub fn verdict(&self, url: &str) -> Verdict {
        self.decide(url).unwrap_or_else(Verdict::Deny)
    }

    /// Whether a page at this URL has the rights of the page that made it.
    pub fn follows_creator(url: &str) -> bool {
        let starts = ["about:blank", "about:srcdoc", "data:", "blob:null/", "javascript:"];
        url.is_empty() || starts.iter().any(|start| url.starts_with(start))
    }

    /// Refuses a cookie that a blocked site gets, or that no open site gets.
    pub fn check_cookie(&self, domain: &str) -> Result<(), RpcError> {
        self.policy()?;
        let name = domain.trim_start_matches('.');
        let host = Host::parse(name).map_or_else(|_| name.to_owned(), |host| spell(&host));
        let gets_it = |pattern: &Pattern| pattern.gets_cookie(&host, domain.starts_with('.'));
        let SiteFilter { allow, block, approved } = self.site_filter();
        let is_known = self.guarded().is_some_and(|known| known.has(&host));
        let rule = match block.iter().find(|pattern| gets_it(pattern)) {
            Some(blocked) => format!("{blocked} gets them, and is blocked"),
            None if is_known && !approved.iter().flatten().any(gets_it) => {
                "the user has approved no site that gets them".to_owned()
            }
            None if allow.is_none_or(|allow| allow.iter().any(gets_it)) => return Ok(()),
            None => "no allowed site gets them".to_owned(),
        };
        Err(refusal(format!("The cookies of {host} are off limits: {rule}"))
            .with_hint("the user can change the lists with `tabwire policy`"))
    }

    /// Refuses unless the user has set the switch.
    pub fn check_switch(&self, switch: Switch) -> Result<(), RpcError> {
        let what = match switch {
            Switch::AllowFileUrls => "Opening file: URLs",
            Switch::AllowClearingCookies => "Clearing all cookies",
            Switch::ModelAllSites => "Using every site",
        };
        if self.policy()?.is_on(switch) {
            return Ok(());
        }
        Err(refusal(format!("{what} is off limits: [policy] does not set {switch}"))
            .with_hint(format!("the user can run `tabwire policy set {switch} true`")))
    }

    /// The same verdicts as two lists.
    pub fn site_filter(&self) -> SiteFilter {
        let Ok(policy) = self.loaded else {
            return SiteFilter { allow: Some(Vec::new()), ..SiteFilter::default() };
        };
        let users = match policy.for_unlisted() {
            None | Some(Unlisted::Warn) => None,
            Some(Unlisted::Deny) => Some(policy.allow.clone()),
            Some(Unlisted::Ask) => Some([&policy.allow[..], self.granted].concat()),
        };
        let blocked = policy.block.iter().chain(&self.narrowing.block);
        SiteFilter {
            allow: common(users.as_deref(), self.narrowing.allow.as_deref()),
            block: blocked.map(Pattern::with_subdomains).collect(),
            approved: self.guarded().and_then(|_| {
                common(
                    Some(&self.approved(policy).collect::<Vec<_>>()),
                    self.narrowing.allow.as_deref(),
                )
            }),
        }
    }

    fn approved<'b>(&'b self, policy: &'b Policy) -> impl Iterator<Item = Pattern> + 'b {
        let own = self.model.iter().flat_map(|model| &model.approved.sites);
        own.chain(&policy.model_sites)
            .flat_map(|site| [Some(site.clone()), site.www_twin()])
            .flatten()
    }

    fn decide(&self, text: &str) -> Result<Verdict, RpcError> {
        let policy = self.policy()?;
        let url = Url::parse(text).map(|url| innermost(&url));
        if text.is_empty() || url.as_ref().is_ok_and(|url| Self::follows_creator(url.as_str())) {
            return Ok(Verdict::Allow);
        }
        let url = url.ok();
        // Chrome reads more spellings as files than the standard does.
        let is_file = url.as_ref().map_or_else(
            || text.trim().get(..5).is_some_and(|start| start.eq_ignore_ascii_case("file:")),
            |url| url.scheme() == "file",
        );
        if is_file {
            self.check_switch(Switch::AllowFileUrls)?;
            return self.check_own_list(None, "A file: URL").map(|()| Verdict::Allow);
        }
        match url.as_ref().and_then(Site::of) {
            Some(site) => self.decide_site(policy, site),
            None if !self.limits_sites() => Ok(Verdict::Allow),
            None if url.is_some() && self.site_filter().allow.is_none() => Ok(Verdict::Allow),
            None => Err(refusal("That URL is of no web site, so the lists cannot allow it")
                .with_hint("use an absolute http or https URL")),
        }
    }

    fn decide_site(&self, policy: &Policy, site: Site) -> Result<Verdict, RpcError> {
        if let Some(rule) = policy.block.iter().find(|rule| rule.blocks(&site)) {
            return Err(refusal(format!("{site} is off limits: [policy] has \"{rule}\" in block"))
                .with_hint(format!("the user can run `tabwire policy remove '{rule}'`")));
        }
        if let Some(rule) = self.narrowing.block.iter().find(|rule| rule.blocks(&site)) {
            return Err(own_refusal(format!(
                "{site} is off limits: the session blocks \"{rule}\""
            )));
        }
        self.check_own_list(Some(&site), &site.to_string())?;
        let is_on = |list: &[Pattern]| list.iter().any(|rule| rule.holds(&site));
        if self.guarded().is_some_and(|known| known.has(site.host()))
            && !self.approved(policy).any(|rule| rule.holds(&site))
        {
            return Ok(Verdict::Ask(site));
        }
        match policy.for_unlisted().filter(|_| !is_on(&policy.allow)) {
            None => Ok(Verdict::Allow),
            Some(Unlisted::Warn) => Ok(Verdict::Warn(site)),
            Some(Unlisted::Ask) if is_on(self.granted) => Ok(Verdict::Allow),
            Some(Unlisted::Ask) => Ok(Verdict::Ask(site)),
            Some(Unlisted::Deny) => {
                let rule = "[policy] does not have it in allow, and unlisted sites are denied";
                Err(refusal(format!("{site} is off limits: {rule}")).with_hint(allow_advice(&site)))
            }
        }
    }

    fn check_own_list(&self, site: Option<&Site>, subject: &str) -> Result<(), RpcError> {
        let holds = |rule: &Pattern| site.is_some_and(|site| rule.holds(site));
        if self.narrowing.allow.as_ref().is_none_or(|allow| allow.iter().any(holds)) {
            return Ok(());
        }
        Err(own_refusal(format!("{subject} is off limits: it is not on the session's allow list")))
    }
}

fn refusal(message: impl Into<String>) -> RpcError {
    RpcError::new(ErrorKind::Blocked, message)
}

fn own_refusal(message: String) -> RpcError {
    refusal(message).with_hint("restrictSession set that, and only a new session is free of it")
}

/// A page chooses the host, and a shell may get this text. Only a clean one is put into a command.
fn allow_advice(site: &Site) -> String {
    let shown = site.to_string().parse::<Pattern>().map_or("SITE".to_owned(), String::from);
    format!("the user can run `tabwire policy allow '{shown}'`, or add it in the tabwire popup")
}

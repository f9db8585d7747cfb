//! The user's policy, as `config.toml` holds it and the link carries it. The back end decides by it.

mod endpoint;
#[cfg(feature = "request")]
mod fields;
mod pattern;
#[cfg(feature = "request")]
pub mod request;
mod writes;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::endpoint::{Endpoint, EndpointError, SOCKET, is_id};
pub use self::pattern::{Pattern, PatternError, Scheme, Site, common, distinct, innermost, spell};
pub use self::writes::{
    Allowance, RELEASE_HEADER, Write, WriteField, WriteLevel, WriteReport, WriteVerdict,
};
use crate::{ErrorKind, RpcError};

/// The most patterns in one list.
pub const MAX_PATTERNS: usize = 1000;

/// The user's policy, or why `config.toml` cannot be used, which closes access.
pub type LoadedPolicy = Result<Policy, String>;

/// The table `[policy]` of `config.toml`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// Sites that are open.
    pub allow: Vec<Pattern>,
    /// Sites that are off limits, with their subdomains, whatever else is said.
    pub block: Vec<Pattern>,
    /// What to do about any other site. The default is to refuse it if `allow` has an entry.
    pub unlisted: Option<Unlisted>,
    /// What the user wants to be asked about.
    pub confirm: Vec<Hook>,
    /// Whether `file:` URLs may be opened.
    pub allow_file_urls: bool,
    /// Whether all cookies may be cleared at once.
    pub allow_clearing_cookies: bool,
    /// Sites of the user's that a model may use with no question.
    pub model_sites: Vec<Pattern>,
    /// Whether that is so for all of them.
    pub model_all_sites: bool,
    /// What a model may do with no question.
    pub model_allow: Vec<Hook>,
    /// What sessions may send to sites that have no level of their own. The default is all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub writes: Option<WriteLevel>,
    /// Sites with a level of their own. Of several entries for one site, the strictest holds.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub site_writes: BTreeMap<Pattern, WriteLevel>,
    /// Stricter levels for models.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub model_writes: BTreeMap<Pattern, WriteLevel>,
    /// Where writes go with no question, unless the site is read only.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub endpoints: Vec<Endpoint>,
}

impl Policy {
    /// That of a user who has set none.
    pub const OPEN: Self = Self {
        allow: Vec::new(),
        block: Vec::new(),
        unlisted: None,
        confirm: Vec::new(),
        allow_file_urls: false,
        allow_clearing_cookies: false,
        model_sites: Vec::new(),
        model_all_sites: false,
        model_allow: Vec::new(),
        writes: None,
        site_writes: BTreeMap::new(),
        model_writes: BTreeMap::new(),
        endpoints: Vec::new(),
    };

    /// Whether the user has set the switch.
    pub fn is_on(&self, switch: Switch) -> bool {
        match switch {
            Switch::AllowFileUrls => self.allow_file_urls,
            Switch::AllowClearingCookies => self.allow_clearing_cookies,
            Switch::ModelAllSites => self.model_all_sites,
        }
    }

    /// What becomes of a site on neither list. `None` means that it is open.
    pub fn for_unlisted(&self) -> Option<Unlisted> {
        self.unlisted.or((!self.allow.is_empty()).then_some(Unlisted::Deny))
    }
}

macro_rules! words {
    ($(#[doc = $help:literal] $name:ident { $($variants:tt)* })*) => {$(
        #[doc = $help]
        #[derive(
            Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize,
            strum::Display, strum::EnumString, strum::VariantArray,
        )]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        pub enum $name { $($variants)* }
    )*};
}

words! {
    /// What to do about a site on neither list.
    Unlisted {
        /// Ask the user.
        Ask,
        /// Refuse.
        Deny,
        /// Go ahead with a warning.
        Warn,
    }

    /// Something that the user can ask to approve each time.
    Hook {
        /// Claiming one of the user's tabs.
        Claim,
        /// Reading the browsing history.
        History,
        /// Reading the clipboard.
        Clipboard,
        /// Giving local files to a page.
        Upload,
    }

    /// What is off unless the user switches it on. Its word is the key in `[policy]`.
    Switch {
        /// Opening `file:` URLs.
        AllowFileUrls,
        /// Clearing all cookies.
        AllowClearingCookies,
        /// A model's use of any site of the user's.
        ModelAllSites,
    }

    /// What the policy or the user decided, for the audit log.
    Outcome {
        /// The user said yes.
        Approved,
        /// A write went ahead with no question.
        Allowed,
        /// It went ahead on an unlisted site.
        Warned,
        /// A rule refused it.
        Blocked,
        /// The user said no.
        Declined,
        /// The user did not answer in time.
        Unanswered,
    }
}

/// One change to `[policy]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Edit {
    /// Puts a site on `allow`, and takes it off `block`.
    Allow(Pattern),
    /// Puts a site on `block`, and takes it off `allow`.
    Block(Pattern),
    /// Takes a site off both lists.
    Remove(Pattern),
    /// Sets `unlisted`, or removes it.
    Unlisted(Option<Unlisted>),
    /// Puts a hook on `confirm`, or takes it off.
    Confirm(Hook, bool),
    /// Sets a switch.
    Switch(Switch, bool),
    /// Puts a site on `model_sites`, or takes it off.
    ModelSite(Pattern, bool),
    /// Puts a hook on `model_allow`, or takes it off.
    ModelAllow(Hook, bool),
    /// Sets `writes`, or removes it.
    Writes(Option<WriteLevel>),
    /// Sets a site's entry in `site_writes`, or removes it.
    SiteWrites(Pattern, Option<WriteLevel>),
    /// Sets a site's entry in `model_writes`, or removes it.
    ModelWrites(Pattern, Option<WriteLevel>),
    /// Puts an endpoint on `endpoints`, or takes it off.
    Endpoint(Endpoint, bool),
}

/// What a session has ruled out for itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Narrowing {
    /// `None` rules nothing out.
    pub allow: Option<Vec<Pattern>>,
    /// What is off limits.
    pub block: Vec<Pattern>,
    /// Its highest level, on any site.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub writes: Option<WriteLevel>,
    /// The only writes that it may still make. `None` rules nothing out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub endpoints: Option<Vec<Allowance>>,
}

impl Narrowing {
    /// That of a session that has set none.
    pub const NONE: Self = Self { allow: None, block: Vec::new(), writes: None, endpoints: None };

    /// Also rules out what is on `block`, and what is not on `allow` unless that is empty.
    pub fn narrowed(&self, allow: &[Pattern], block: &[Pattern]) -> Result<Self, RpcError> {
        let allow = common(self.allow.as_deref(), Some(allow).filter(|all| !all.is_empty()));
        let block = distinct(self.block.iter().chain(block).cloned());
        if block.len().max(allow.as_ref().map_or(0, Vec::len)) > MAX_PATTERNS {
            let message = format!("A session's lists hold at most {MAX_PATTERNS} sites each");
            return Err(RpcError::new(ErrorKind::LimitExceeded, message));
        }
        Ok(Self { allow, block, ..self.clone() })
    }
}

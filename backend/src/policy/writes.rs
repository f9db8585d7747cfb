//! The verdict on a write, from the user's levels and the session's own limits.

use tabwire_protocol::policy::request::Change;
use tabwire_protocol::policy::{Pattern, Site, Write, WriteLevel};
use tabwire_protocol::{ErrorKind, RpcError};

use super::Access;

/// What becomes of a write.
#[derive(Clone, Debug, PartialEq)]
pub enum Ruling {
    Send,
    Ask,
    Stop(RpcError),
}

/// The sites whose writes the gate judges, for a browser's own request filter.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GatedSites {
    /// Whether that is every site but those of `exempt`.
    pub is_all: bool,
    pub exempt: Vec<Pattern>,
    /// These are gated in any case.
    pub listed: Vec<Pattern>,
}

impl Access<'_> {
    /// Whether any site is below full, or the session keeps to a list of endpoints.
    pub fn gates_writes(&self) -> bool {
        let is_low = |(_, level): (_, &WriteLevel)| *level < WriteLevel::Allow;
        self.write_level(None) < WriteLevel::Allow
            || self.narrowing.endpoints.is_some()
            || self.loaded.iter().flat_map(|policy| &policy.site_writes).any(is_low)
            || self.model_levels().any(|(_, level)| level < WriteLevel::Allow)
    }

    /// The level of a site, or with `None` that of the sites that have none of their own.
    pub fn write_level(&self, site: Option<&Site>) -> WriteLevel {
        let Ok(policy) = self.loaded else { return WriteLevel::Deny };
        let holds = |pattern: &Pattern| site.is_some_and(|site| pattern.holds(site));
        let own = policy.site_writes.iter().filter(|(pattern, _)| holds(pattern));
        let users = own.map(|(_, level)| *level).min().or(policy.writes);
        let models = self.model_levels().filter(|(pattern, _)| holds(pattern)).map(|(_, it)| it);
        models.chain(users).chain(self.narrowing.writes).min().unwrap_or(WriteLevel::Allow)
    }

    /// `level` is the strictest of the sites that have a part in the write.
    pub fn rule_on(&self, change: &Change, level: WriteLevel, is_background: bool) -> Ruling {
        let stop = |why: &str, hint: &str| {
            Ruling::Stop(RpcError::new(ErrorKind::Blocked, why).with_hint(hint))
        };
        let policy = match self.policy() {
            Ok(policy) => policy,
            Err(broken) => return Ruling::Stop(broken),
        };
        let is_allowed = policy.endpoints.iter().any(|entry| entry.covers(&change.exact));
        let is_listed = self.narrowing.endpoints.as_ref().is_none_or(|list| {
            list.iter().any(|entry| entry.count > 0 && entry.endpoint.covers(&change.exact))
        });
        match level {
            WriteLevel::Deny if self.narrowing.writes == Some(WriteLevel::Deny) => stop(
                Write::READ_ONLY_SESSION,
                "nothing was changed; tell the user what you would have sent",
            ),
            WriteLevel::Deny => stop(
                Write::READ_ONLY_SITE,
                "nothing was changed; only the user can change that, in tabwire or with `tabwire policy writes`",
            ),
            _ if !(is_listed || is_allowed && is_background) => stop(
                "it is not on the session's list of endpoints, or is over its count",
                "restrictSession set that list",
            ),
            WriteLevel::Allow => Ruling::Send,
            _ if is_allowed => Ruling::Send,
            _ if is_background && !change.renews_login && !change.endpoint.is_socket() => stop(
                "no action caused it",
                "if the page needs it, as to save or to stay signed in, the user can allow it in tabwire",
            ),
            WriteLevel::Ask => Ruling::Ask,
        }
    }

    /// For a tab that shows `page`.
    pub fn gated_sites(&self, page: Option<&Site>) -> GatedSites {
        let is_whole_tab = self.narrowing.endpoints.is_some()
            || self.narrowing.writes.is_some_and(|level| level < WriteLevel::Allow)
            || (page.is_some() && self.write_level(page) < WriteLevel::Allow);
        if is_whole_tab {
            return GatedSites { is_all: true, ..GatedSites::default() };
        }
        let is_all = self.write_level(None) < WriteLevel::Allow;
        let mut sites = GatedSites { is_all, ..GatedSites::default() };
        for (site, level) in self.loaded.iter().flat_map(|policy| &policy.site_writes) {
            match level {
                WriteLevel::Allow => sites.exempt.extend(is_all.then(|| site.clone())),
                _ => sites.listed.push(site.clone()),
            }
        }
        let models = self.model_levels().filter(|(_, level)| *level < WriteLevel::Allow);
        sites.listed.extend(models.map(|(site, _)| site));
        sites
    }

    /// A host stands for its `www.` twin too, as it does in a model's approvals.
    fn model_levels(&self) -> impl Iterator<Item = (Pattern, WriteLevel)> {
        let lasting = self.loaded.iter().filter(|_| self.model.is_some());
        let lasting = lasting.flat_map(|policy| &policy.model_writes);
        let own = self.model.iter().flat_map(|model| &model.approved.levels);
        lasting.chain(own.map(|(site, level)| (site, level))).flat_map(|(site, level)| {
            [site.clone()].into_iter().chain(site.www_twin()).map(|site| (site, *level))
        })
    }
}

//! Keeps a model's script from slipping a write past the gate.
//!
//! A script can make Chrome end the debugging, and Chrome then sends what is on its way to the gate.
//! A rule that blocked those writes would also keep them from the gate. So a rule *poisons* them:
//! it makes each malformed and anonymous as it leaves. One that may go is redirected to an address
//! that the rule exempts.

use tabwire_protocol::TabId;
use tabwire_protocol::policy::request::header_in;
use tabwire_protocol::policy::{Pattern, Site};

use crate::policy::model::with_parents;
use crate::state::interception::{Exemption, Paused};
use crate::{Backend, Browser, Result};

impl<B: Browser> Backend<B> {
    /// Whether a write of this tab may have met the rule.
    pub(super) fn may_be_poisoned(&self, tab: TabId) -> bool {
        self.read(|state| state.writes.get(tab).is_some_and(|tab| B::now() < tab.poisoned_until))
    }

    /// Runs `redirect` with the address at which a request can leave unharmed.
    pub(super) async fn with_sound_address<T>(
        &'static self,
        Paused { target, event, .. }: &Paused,
        redirect: impl AsyncFnOnce(String) -> Result<T>,
    ) -> Result<T> {
        let (tab, sent) = (target.tab, &event.request);
        let own = sent.url.clone() + sent.url_fragment.as_deref().unwrap_or_default();
        if !self.may_be_poisoned(tab) {
            return redirect(own).await;
        }
        // Only a form's page would see the fragment, which keeps other requests from the exemption.
        let (url, pattern) = match (event.resource_type.as_str(), B::random_id()) {
            ("Document", _) => (own.clone(), format!("|{own}|")),
            (_, nonce) => (format!("{}#{nonce}", sent.url), format!("#{nonce}|")),
        };
        let origin = header_in(&sent.headers, "origin").and_then(Site::parse);
        let is_anonymous = self.is_anonymous(tab, Site::parse(&sent.url), origin);
        let exemption = Exemption { pattern, is_anonymous };
        self.write(|state| state.writes.of(tab).requests.exemptions.push(exemption.clone()));
        let outcome = match B::update_request_rules(self).await {
            Ok(()) => redirect(url).await,
            Err(error) => Err(error),
        };
        self.write(|state| {
            let exemptions = &mut state.writes.get_mut(tab)?.requests.exemptions;
            let at = exemptions.iter().position(|other| *other == exemption)?;
            Some(exemptions.remove(at))
        });
        B::spawn(async { B::warn_on_error(B::update_request_rules(self).await) });
        outcome
    }

    /// Whether the site policy takes the cookies off a request, which an exemption must not undo.
    fn is_anonymous(&self, tab: TabId, to: Option<Site>, from: Option<Site>) -> bool {
        self.read(|state| {
            let session = state.owner(tab)?;
            let access = state.access(&session);
            let (known, to) = (access.guarded()?, to?);
            let approved = access.site_filter().approved?;
            let is_trusted =
                |name: &str| approved.iter().filter_map(Pattern::host).any(|it| it == name);
            let is_from_approved =
                from.is_some_and(|from| with_parents(from.host()).any(is_trusted));
            Some(
                known.has(to.host())
                    && !is_from_approved
                    && !approved.iter().any(|it| it.holds(&to)),
            )
        })
        .unwrap_or(false)
    }
}

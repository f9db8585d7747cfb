//! The targets, and the `Target` domain's commands.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use tabwire_protocol::cdp::Event;
use tabwire_protocol::cdp::target::{
    Described, FilterEntry, TargetCreated, TargetDestroyed, TargetInfo, TargetInfoChanged,
};
use tabwire_protocol::methods::Done;
use tabwire_protocol::{CdpSessionId, TabId, TargetId};

use super::Emulator;
use super::message::{Caller, Command, Failure, Reply};
use super::recovery::Attachment;
use super::sessions::{AutoAttach, Scope, SessionKey};
use super::tabs::{Purpose, Waiter};
use super::traces::Trace;

const BROWSER_ID: &str = "browser";

/// One of the browser's real sessions.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub tab: TabId,
    pub child: Option<CdpSessionId>,
}

impl From<TabId> for Address {
    fn from(tab: TabId) -> Self {
        Self { tab, child: None }
    }
}

/// A page, or one of its cross-site frames or workers.
#[derive(Debug, Default)]
pub struct Target {
    pub info: TargetInfo,
    pub parent: Option<Address>,
    /// The events that announced its execution contexts. Chrome sends them only once.
    pub contexts: IndexMap<i64, String>,
    /// Whether it has been told to report its children.
    pub is_open: bool,
    pub is_paused: bool,
    /// Whether it has been asked to pause the popups that it opens.
    pub pauses_popups: bool,
    pub trace: Option<Trace>,
    /// The remaining fields are about pages alone. This one says that the debugger is on it.
    pub is_attached: bool,
    pub attachment: Attachment,
    /// How many resets of auto-attach are in flight. A child that is announced meanwhile is
    /// about to be detached, and is ignored.
    pub unanswered_resets: usize,
    /// Whether what its sessions switched on has ended with an attachment.
    pub is_lost: bool,
    /// Whether some client has had an answer from the page itself.
    pub has_answered: bool,
    /// Whether the socket does not list it, as when it shows a site that is off limits.
    pub is_hidden: bool,
    /// Whether it is a paused popup, or was one, and has yet to load its first page.
    pub awaits_page: bool,
    /// The loader id of the last navigation that clients were told of.
    pub loader: Option<String>,
}

/// Which kinds of target a client wants. The first entry that fits decides.
#[derive(Clone, Debug, Deserialize)]
pub struct Filter(Vec<FilterEntry>);

impl Default for Filter {
    fn default() -> Self {
        let without =
            |kind: &str| FilterEntry { r#type: Some(kind.to_owned()), exclude: Some(true) };
        Self(vec![without("browser"), without("tab"), FilterEntry::default()])
    }
}

impl Filter {
    pub fn admits(&self, kind: &str) -> bool {
        let fits = |entry: &&FilterEntry| entry.r#type.as_ref().is_none_or(|named| named == kind);
        self.0.iter().find(fits).is_some_and(|entry| entry.exclude != Some(true))
    }
}

/// The parameters of all of the domain's commands.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Params {
    target_id: Option<TargetId>,
    session_id: Option<SessionKey>,
    browser_context_id: Option<String>,
    url: Option<String>,
    filter: Option<Filter>,
    discover: Option<bool>,
    auto_attach: Option<bool>,
    wait_for_debugger_on_start: bool,
    flatten: bool,
}

fn required<T>(value: Option<T>, name: &str) -> Result<T, Failure> {
    value.ok_or_else(|| Failure::invalid(format!("Invalid parameters: {name} is missing")))
}

impl Emulator {
    pub(super) fn run_target_command(
        &mut self,
        command: &Command<'_>,
        own: &Scope,
    ) -> Result<(), Failure> {
        let (caller, params) = (command.caller, command.read::<Params>()?);
        let named =
            params.target_id.as_ref().map(|id| self.find(id).ok_or_else(Failure::no_target));
        let named = named.transpose()?;
        let not_flat = || Failure::refused("Only flat sessions are served. Pass flatten: true.");
        match command.method.as_str() {
            "Target.getBrowserContexts" => {
                self.reply(caller, &Reply::BrowserContextIds(self.contexts.ids()))
            }
            "Target.createBrowserContext" => self.create_context(command)?,
            "Target.disposeBrowserContext" => {
                let id = required(params.browser_context_id, "browserContextId")?;
                self.dispose_context(caller, &id)?;
            }
            "Target.getTargets" => {
                let discovered = || self.sessions.get(&caller.session)?.discovers.clone();
                let filter = params.filter.or_else(discovered).unwrap_or_default();
                self.poll(Some(Waiter::GetTargets(caller, filter)));
            }
            "Target.getTargetInfo" => {
                let info = self.describe(named.as_ref().unwrap_or(own));
                self.reply(
                    caller,
                    &Described { target_info: info.ok_or_else(Failure::no_target)? },
                );
            }
            "Target.setDiscoverTargets" => {
                let is_on = required(params.discover, "discover")?;
                self.set_discovery(caller, is_on.then(|| params.filter.unwrap_or_default()));
            }
            "Target.setAutoAttach" => {
                let is_on = required(params.auto_attach, "autoAttach")?;
                if is_on && !params.flatten {
                    return Err(not_flat());
                }
                let filter = params.filter.unwrap_or_default();
                let options = AutoAttach { filter, pauses: params.wait_for_debugger_on_start };
                self.set_auto_attach(caller, own, is_on.then_some(options));
            }
            "Target.attachToTarget" if !params.flatten => return Err(not_flat()),
            "Target.attachToTarget" => self.attach_for(caller, required(named, "targetId")?)?,
            "Target.attachToBrowserTarget" => self.attach_for(caller, Scope::Browser)?,
            "Target.detachFromTarget" => {
                self.detach_for(caller, params.session_id, named.as_ref())?
            }
            "Target.createTarget" => {
                let context = self.contexts.resolve(params.browser_context_id.as_deref())?;
                self.create_tab(
                    caller,
                    Purpose::Page { url: required(params.url, "url")?, context },
                );
            }
            "Target.closeTarget" => {
                let tab = required(named, "targetId")?.whole_tab();
                let tab = tab.ok_or_else(|| Failure::refused("Only pages can be closed."))?;
                self.close_tab(caller, tab, Reply::Success(true));
            }
            // The page already takes itself to be in front, and the user's tab stays there.
            "Target.activateTarget" => {
                required(named, "targetId")?;
                self.reply(caller, &Done {});
            }
            method => return Err(Failure::unknown(method)),
        }
        Ok(())
    }

    pub(super) fn list_targets(&mut self, caller: Caller, filter: &Filter) {
        let infos: Vec<_> =
            self.admitted_by(filter).filter_map(|scope| self.describe(&scope)).collect();
        self.reply(caller, &Reply::TargetInfos(infos));
    }

    pub(super) fn find(&self, id: &TargetId) -> Option<Scope> {
        self.scopes().filter(|scope| self.id_of(scope).as_ref() == Some(id)).last()
    }

    pub(super) fn id_of(&self, scope: &Scope) -> Option<TargetId> {
        let id = |address: &Address| Some(&self.targets.get(address)?.info.target_id);
        match scope {
            Scope::Browser => Some(TargetId(BROWSER_ID.to_owned())),
            Scope::Tab(tab) => Some(TargetId(format!("tab-{}", id(&(*tab).into())?))),
            Scope::Real(address) => id(address).cloned(),
        }
    }

    pub(super) fn kind_of(&self, scope: &Scope) -> &str {
        match scope {
            Scope::Browser => "browser",
            Scope::Tab(_) => "tab",
            Scope::Real(address) => {
                self.targets.get(address).map_or("", |target| &target.info.r#type)
            }
        }
    }

    /// The target as clients see it.
    pub(super) fn describe(&self, scope: &Scope) -> Option<TargetInfo> {
        let real = match scope.address() {
            Some(address) => self.targets.get(&address)?.info.clone(),
            None => TargetInfo::default(),
        };
        Some(TargetInfo {
            target_id: self.id_of(scope)?,
            r#type: self.kind_of(scope).to_owned(),
            attached: self.sessions.values().any(|session| session.scope == *scope),
            browser_context_id: scope.address().map(|own| self.contexts.id_of(own.tab).to_owned()),
            ..real
        })
    }

    pub(super) fn add_target(&mut self, address: Address, target: Target) {
        self.targets.insert(address.clone(), target);
        for scope in Scope::all_at(&address) {
            self.emit_discovery(&scope, |target_info| TargetCreated { target_info });
        }
        self.attach_automatically(&address);
    }

    pub(super) fn change_target(
        &mut self,
        address: &Address,
        change: impl FnOnce(&mut TargetInfo),
    ) {
        let Some(Target { info, .. }) = self.targets.get_mut(address) else { return };
        let before = info.clone();
        change(info);
        if *info != before {
            for scope in Scope::all_at(address) {
                self.emit_discovery(&scope, |target_info| TargetInfoChanged { target_info });
            }
        }
    }

    /// Chrome sends no events for the targets below it, which go too.
    pub(super) fn remove_target(&mut self, address: &Address) {
        self.children_of(address).iter().for_each(|child| self.remove_target(child));
        self.drop_trace(address);
        for scope in Scope::all_at(address).rev() {
            self.end_sessions_of_departed(&scope);
            self.emit_discovery(&scope, |info| TargetDestroyed { target_id: info.target_id });
        }
        self.targets.shift_remove(address);
        if address.child.is_none() {
            self.contexts.members.remove(&address.tab);
        }
    }

    pub(super) fn children_of(&self, parent: &Address) -> Vec<Address> {
        let children =
            self.targets.iter().filter(|(_, child)| child.parent.as_ref() == Some(parent));
        children.map(|(address, _)| address.clone()).collect()
    }

    pub(super) fn tabs(&self) -> Vec<TabId> {
        self.targets.keys().filter(|address| address.child.is_none()).map(|page| page.tab).collect()
    }

    pub(super) fn page(&mut self, tab: TabId) -> Option<&mut Target> {
        self.targets.get_mut(&Address::from(tab))
    }

    pub(super) fn emit_discovery<E: Event + Serialize>(
        &mut self,
        scope: &Scope,
        event: fn(TargetInfo) -> E,
    ) {
        let Some(info) = self.describe(scope) else { return };
        let admits = |filter: &Filter| filter.admits(&info.r#type);
        let keys = self.sessions_where(|session| session.discovers.as_ref().is_some_and(admits));
        let event = event(info);
        keys.into_iter().for_each(|key| self.emit(key, &event));
    }

    fn set_discovery(&mut self, caller: Caller, filter: Option<Filter>) {
        let Some(session) = self.sessions.get_mut(&caller.session) else { return };
        let earlier = std::mem::replace(&mut session.discovers, filter.clone());
        let known: Vec<_> = earlier.iter().flat_map(|filter| self.admitted_by(filter)).collect();
        let wanted: Vec<_> = filter.iter().flat_map(|filter| self.admitted_by(filter)).collect();
        for scope in wanted.iter().filter(|scope| !known.contains(scope)) {
            if let Some(target_info) = self.describe(scope) {
                self.emit(caller.session, &TargetCreated { target_info });
            }
        }
        self.reply(caller, &Done {});
    }

    fn admitted_by(&self, filter: &Filter) -> impl Iterator<Item = Scope> {
        let is_hidden = |scope: &Scope| {
            let page = scope.address().and_then(|own| self.targets.get(&Address::from(own.tab)));
            page.is_some_and(|page| page.is_hidden)
        };
        self.scopes().filter(move |scope| filter.admits(self.kind_of(scope)) && !is_hidden(scope))
    }

    fn scopes(&self) -> impl Iterator<Item = Scope> {
        [Scope::Browser].into_iter().chain(self.targets.keys().flat_map(Scope::all_at))
    }
}

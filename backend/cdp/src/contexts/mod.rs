//! Sessions with a browser context of their own: cookies, storage and permissions that no one
//! shares. The settings outlive the browser's context, so that after a restart of the browser a
//! session gets a new one, and never the default.

mod cookies;

use serde::Deserialize;
use tabwire_protocol::cdp::browser::{Permission, ResetPermissions, SetPermission};
use tabwire_protocol::cdp::target::{
    CreateBrowserContext, DisposeBrowserContext, GetBrowserContexts,
};
use tabwire_protocol::cdp::{ChromeError, storage};
use tabwire_protocol::methods::IsolateSession;
use tabwire_protocol::{ErrorKind, RpcError, SessionId};
use tokio::task::spawn_blocking;

use self::cookies::{Cookie, Jar};
use crate::cdp::wire::plain;
use crate::connection::{Connection, Local};
use crate::files::disk::failed;

const MAX_CONTEXTS: usize = 256;

#[derive(Clone, Debug, Default)]
pub struct Context {
    pub id: Option<String>,
    permissions: Vec<String>,
    jar: Option<Jar>,
}

impl Local {
    /// The session whose context this is.
    pub fn session_in(&self, context: Option<&String>) -> Option<SessionId> {
        let found =
            self.contexts.iter().find(|(_, own)| own.id.is_some() && own.id.as_ref() == context);
        found.map(|(session, _)| session.clone())
    }

    /// The session itself, if its tabs are in a context of its own.
    pub fn isolator_of(&self, session: &SessionId) -> Option<SessionId> {
        self.contexts.get(session)?.id.as_ref().map(|_| session.clone())
    }
}

impl Connection {
    pub fn is_isolated(self, session: &SessionId) -> bool {
        self.browser.isolates || self.read(|state| state.browser.contexts.contains_key(session))
    }

    /// What is left out stays as it was, and a call that fails changes nothing.
    pub async fn isolate(self, session: &SessionId, call: IsolateSession) -> Result<(), RpcError> {
        let _layout = self.lock_layout(session).await;
        if !self.is_isolated(session) && self.read(|state| state.durable.sessions.has_tabs(session))
        {
            return Err(RpcError::invalid_params("A session that has tabs cannot be isolated")
                .with_hint("do it before the first tab, or after finalizeTabs"));
        }
        let before = self.settings(session);
        let mut after = before.clone();
        after.permissions = call.permissions.unwrap_or(after.permissions);
        let new_file =
            call.cookies_file.filter(|path| before.jar.as_ref().is_none_or(|jar| !jar.is_at(path)));
        if let Some(path) = new_file.clone() {
            // One account's cookies would end up in the other's file.
            if before.jar.is_some() {
                return Err(RpcError::invalid_params("The session has another cookiesFile")
                    .with_hint("use a new session, or finalize this one first"));
            }
            after.jar = Some(off_thread(move || Jar::open(&path)).await?);
        }
        self.write(|state| state.durable.sessions.open(session))?;
        let Some(id) = &before.id else { return self.open_context(session, after).await.map(drop) };
        let applied = async {
            self.grant(id, &after.permissions).await?;
            self.fill(id, after.jar.as_ref().filter(|_| new_file.is_some())).await
        };
        if let Err(error) = applied.await {
            self.grant(id, &before.permissions).await?;
            return Err(error);
        }
        self.record(session, after)
    }

    pub async fn reset_context(self, session: &SessionId) -> Result<(), RpcError> {
        let _layout = self.lock_layout(session).await;
        if !self.is_isolated(session) {
            let message =
                "resetContext needs an isolated session: here it would reach others' tabs";
            return Err(RpcError::new(ErrorKind::Unsupported, message)
                .with_hint("call isolateSession before the session's first tab"));
        }
        self.dispose_of_tabs(session, &[], &[]).await??;
        let mut settings = self.settings(session);
        self.dispose(settings.id.take()).await?;
        settings.jar.iter_mut().for_each(Jar::rewind);
        self.write(|state| state.durable.sessions.open(session))?;
        self.record(session, settings.clone())?;
        self.open_context(session, settings).await?;
        self.save_cookies(session).await
    }

    /// The context for the session's next tab, unless that is the default. The layout lock must be held.
    pub async fn context_for(self, session: &SessionId) -> Result<Option<String>, RpcError> {
        let settings = self.settings(session);
        if settings.id.is_some() || !self.is_isolated(session) {
            return Ok(settings.id);
        }
        self.open_context(session, settings).await.map(Some)
    }

    /// Drops the session's context and its settings.
    pub async fn end_context(self, session: &SessionId) -> Result<(), RpcError> {
        self.dispose(self.settings(session).id).await?;
        self.write(|state| state.browser.contexts.remove(session));
        Ok(())
    }

    /// What was set through a connection ends with it, though its contexts stay.
    pub async fn resume_contexts(self) -> Result<(), RpcError> {
        let browser_context_ids = self.ask(GetBrowserContexts {}).await?.browser_context_ids;
        let contexts: Vec<_> = self.write(|state| {
            state
                .browser
                .contexts
                .values_mut()
                .for_each(|own| drop(own.id.take_if(|id| !browser_context_ids.contains(id))));
            state
                .browser
                .contexts
                .values()
                .filter_map(|own| Some((own.id.clone()?, own.permissions.clone())))
                .collect()
        });
        for (id, permissions) in contexts {
            self.report_downloads(Some(&id)).await?;
            self.grant(&id, &permissions).await?;
        }
        Ok(())
    }

    /// The layout lock must be held.
    pub async fn save_cookies(self, session: &SessionId) -> Result<(), RpcError> {
        let Context { id: Some(id), jar: Some(mut jar), .. } = self.settings(session) else {
            return Ok(());
        };
        let cookies = self.ask(storage::GetCookies { browser_context_id: id }).await?.cookies;
        let cookies =
            cookies.iter().map(Cookie::deserialize).collect::<Result<_, _>>().map_err(failed)?;
        let jar = off_thread(move || jar.save(cookies).map(|()| jar)).await?;
        self.write(|state| state.browser.contexts.get_mut(session).map(|own| own.jar = Some(jar)));
        Ok(())
    }

    pub async fn save_all_cookies(self) -> Result<(), RpcError> {
        let mut outcome = Ok(());
        for session in self.read(|state| state.browser.contexts.keys().cloned().collect::<Vec<_>>())
        {
            let _layout = self.lock_layout(&session).await;
            outcome = outcome.and(self.save_cookies(&session).await);
        }
        outcome
    }

    fn settings(self, session: &SessionId) -> Context {
        self.read(|state| state.browser.contexts.get(session).cloned()).unwrap_or_default()
    }

    fn record(self, session: &SessionId, context: Context) -> Result<(), RpcError> {
        self.write(|state| {
            if state.browser.contexts.len() >= MAX_CONTEXTS
                && !state.browser.contexts.contains_key(session)
            {
                let message = format!("{MAX_CONTEXTS} sessions are isolated");
                return Err(RpcError::new(ErrorKind::LimitExceeded, message)
                    .with_hint("end some with `tabwire sessions --close-abandoned`"));
            }
            state.browser.contexts.insert(session.clone(), context);
            Ok(())
        })
    }

    async fn open_context(
        self,
        session: &SessionId,
        settings: Context,
    ) -> Result<String, RpcError> {
        let made = self.ask(CreateBrowserContext {}).await;
        let id = made
            .map_err(|error| refused("The browser makes no isolated context", error))?
            .browser_context_id;
        let prepared = async {
            self.report_downloads(Some(&id)).await?;
            self.grant(&id, &settings.permissions).await?;
            self.fill(&id, settings.jar.as_ref()).await?;
            self.record(session, Context { id: Some(id.clone()), ..settings })
        };
        if let Err(error) = prepared.await {
            self.dispose(Some(id)).await?;
            return Err(error);
        }
        Ok(id)
    }

    async fn dispose(self, id: Option<String>) -> Result<(), RpcError> {
        let Some(browser_context_id) = id else { return Ok(()) };
        match self.ask(DisposeBrowserContext { browser_context_id }).await {
            // Another client of the browser has done it.
            Err(error) if error.is(ChromeError::NoBrowserContext) => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    async fn grant(self, id: &str, permissions: &[String]) -> Result<(), RpcError> {
        self.ask(ResetPermissions { browser_context_id: id.to_owned() }).await?;
        for name in permissions {
            let permission = Permission { name: name.clone() };
            let granted = self.ask(SetPermission {
                permission,
                setting: "granted".into(),
                browser_context_id: id.to_owned(),
            });
            granted
                .await
                .map_err(|error| refused(&format!("The browser cannot grant {name:?}"), error))?;
        }
        Ok(())
    }

    async fn fill(self, id: &str, jar: Option<&Jar>) -> Result<(), RpcError> {
        let Some(jar) = jar else { return Ok(()) };
        let cookies = jar.cookies().iter().map(Cookie::for_browser).collect();
        let set =
            self.ask(storage::SetCookies { cookies, browser_context_id: id.to_owned() }).await;
        set.map(drop).map_err(|error| refused("The browser refuses a cookie in cookiesFile", error))
    }
}

fn refused(what: &str, error: RpcError) -> RpcError {
    match error.kind() {
        ErrorKind::Cdp => RpcError::invalid_params(format!("{what}: {}", plain(&error))),
        _ => error,
    }
}

async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, RpcError> + Send + 'static,
) -> Result<T, RpcError> {
    spawn_blocking(work).await.map_err(failed)?
}

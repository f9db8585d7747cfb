//! Runs our page scripts in an isolated world, out of the page's reach.

use futures_util::future::LocalBoxFuture;
use serde_json::Value;
use tabwire_protocol::cdp::page::{
    AddScriptToEvaluateOnNewDocument, CreateIsolatedWorld, GetFrameTree,
};
use tabwire_protocol::cdp::runtime::{CallArgument, CallFunctionOn};
use tabwire_protocol::methods::{MoveMouse, Timeout};
use tabwire_protocol::{ErrorKind, RpcError, SessionId};

use crate::{Backend, Browser, CdpTarget, Result};

/// The isolated world of the scripts that go in through CDP.
pub const WORLD: &str = "tabwire";

/// The source of one function. Each file in `script/` holds just that, so none needs a bundler.
#[derive(Clone, Copy, Debug)]
pub struct Script<'a>(pub &'a str);

impl Script<'_> {
    pub(crate) const ANNOUNCE_AUTHENTICATOR: Self =
        Self(include_str!("../../script/announce-authenticator.js"));
    pub(crate) const APPEND_FILE_PIECE: Self =
        Self(include_str!("../../script/append-file-piece.js"));
    pub(crate) const CONFINE_PAGE: Self = Self(include_str!("../../script/confine-page.js"));
    pub(crate) const DELIVER_FILES: Self = Self(include_str!("../../script/deliver-files.js"));
    pub(crate) const DESCRIBE_INPUT: Self = Self(include_str!("../../script/describe-input.js"));
    pub(crate) const DESCRIBE_TARGET: Self = Self(include_str!("../../script/describe-target.js"));
    pub(crate) const KEEP_UNSAVED_PAGE: Self =
        Self(include_str!("../../script/keep-unsaved-page.js"));
    pub(crate) const LIST_OPEN_SOCKETS: Self =
        Self(include_str!("../../script/list-open-sockets.js"));
    const MOVE_CURSOR: Self = Self(include_str!("../../script/move-cursor.js"));
    pub(crate) const RELEASE: Self = Self(include_str!("../../script/release.js"));
    pub const SEAL_PAGE: Self = Self(include_str!("../../script/seal-page.js"));
    pub(crate) const SIGNAL: Self = Self(include_str!("../../script/signal.js"));
    pub(crate) const SPARE_INPUT: Self = Self(include_str!("../../script/spare-input.js"));
    pub(crate) const SUPPRESS_LEAVE_PROMPT: Self =
        Self(include_str!("../../script/suppress-leave-prompt.js"));

    /// A command that calls it in each document that is there, and in each that comes.
    /// `argument` is JavaScript.
    pub fn in_each_document(
        self,
        world: Option<&str>,
        argument: &str,
    ) -> AddScriptToEvaluateOnNewDocument {
        AddScriptToEvaluateOnNewDocument {
            source: format!("({})({argument})", self.0),
            world_name: world.map(str::to_owned),
            run_immediately: true,
        }
    }

    /// A command that calls it once. It still needs an object or an execution context.
    pub fn call(self, arguments: impl IntoIterator<Item = Value>) -> CallFunctionOn {
        let argument = |value| CallArgument { value: Some(value), ..Default::default() };
        CallFunctionOn {
            function_declaration: self.0.to_owned(),
            arguments: arguments.into_iter().map(argument).collect(),
            return_by_value: Some(true),
            ..Default::default()
        }
    }
}

impl<B: Browser> Backend<B> {
    /// The cursor goes in through CDP, because content scripts cannot enter `about:blank`.
    pub(crate) async fn move_cursor(
        &'static self,
        session: &SessionId,
        call: MoveMouse,
    ) -> Result<()> {
        let (lease, root) = (self.lease(session, call.tab_id)?, CdpTarget::from(call.tab_id));
        let draw = async {
            drop(lease.ready().await?);
            let frame = self.send(&root, GetFrameTree {}).await?.frame_tree.frame.id;
            let moving = CallFunctionOn {
                execution_context_id: Some(self.enter_world(&root, frame).await?),
                await_promise: Some(call.wait_for_arrival.unwrap_or(true)),
                ..Script::MOVE_CURSOR.call([call.x.into(), call.y.into()])
            };
            self.call_script(&root, moving).await.map(drop)
        };
        lease.supervise(Timeout::default(), draw).await
    }

    pub(crate) fn install_script(
        &'static self,
        target: &CdpTarget,
        script: Script<'_>,
    ) -> LocalBoxFuture<'static, Result<()>> {
        self.command(target, script.in_each_document(Some(WORLD), ""))
    }

    /// The id of our world's context in a frame.
    pub async fn enter_world(&'static self, target: &CdpTarget, frame_id: String) -> Result<i64> {
        let world = self.send(target, CreateIsolatedWorld { frame_id, world_name: WORLD.into() });
        Ok(world.await?.execution_context_id)
    }

    pub async fn call_script(
        &'static self,
        target: &CdpTarget,
        call: CallFunctionOn,
    ) -> Result<Value> {
        let called = self.send(target, call).await?;
        if called.exception_details.is_none() {
            return Ok(called.result.value.unwrap_or_default());
        }
        let thrown = called.result.description.unwrap_or_default();
        let cause = thrown.lines().next().unwrap_or_default();
        Err(RpcError::new(
            ErrorKind::Browser,
            format!("The page refused tabwire's script: {cause}"),
        ))
    }
}

//! Our script in one document, in a world of its own, and the frames below it.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use futures_util::future::{LocalBoxFuture, join_all};
use futures_util::{FutureExt, TryFutureExt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tabwire_protocol::cdp::dom::{DescribeNode, ResolveNode};
use tabwire_protocol::cdp::page::{AddScriptToEvaluateOnNewDocument, CreateIsolatedWorld};
use tabwire_protocol::cdp::runtime::{CallArgument, CallFunctionOn, ReleaseObject, RemoteObject};
use tabwire_protocol::cdp::{self, ChromeError, Command};
use tabwire_protocol::page::{Node, Ref};
use tabwire_protocol::{CdpSessionId, ErrorKind, RpcError, TabId, TargetId, json};
use tokio::time::timeout;

use crate::backend::Reply;
use crate::check::Survey;
use crate::deadline::Wait;
use crate::discovery::Discovered;
use crate::error::{Error, Obstacle, Result};
use crate::journal::{FrameId, exception_text};
use crate::line::{Line, clip};
use crate::op::{self, ElementOp, Member, OnElement, Op, Refusal};
use crate::page::{CHANNEL, Page, WORLD_NAME};
use crate::to_value;

const WORLD: &str = include_str!("../generated/world.js");
const EXTRACTION: &str = include_str!("../generated/extract.js");

const MAX_DOCUMENTS: usize = 64;
const MAX_FRAME_DEPTH: usize = 8;

/// The script's number for a node, within one document.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(inline))]
pub struct LocalId(u64);

#[derive(Debug)]
pub struct Document {
    pub tab: TabId,
    pub frame: FrameId,
    /// The `<iframe>` that shows it.
    pub owner: Option<Element>,
    /// Whether it is the one that Chrome makes around a PDF.
    pub is_pdf: bool,
    /// The global that holds our script. A context's id alone may be used again for another page.
    token: String,
    context: i64,
    pub discovered: RefCell<Discovered>,
    /// Whether a named secret has been typed in it.
    pub has_secret: Cell<bool>,
    has_extraction: Cell<bool>,
    inner_frames: RefCell<HashMap<LocalId, FrameId>>,
}

#[derive(Clone, Debug)]
pub struct Element {
    pub document: Rc<Document>,
    pub id: LocalId,
}

impl PartialEq for Element {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.document, &other.document) && self.id == other.id
    }
}

impl Eq for Element {}

impl Hash for Element {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (Rc::as_ptr(&self.document), self.id).hash(state);
    }
}

impl Document {
    pub fn element(self: &Rc<Self>, id: LocalId) -> Element {
        Element { document: Rc::clone(self), id }
    }

    /// The `<iframe>`s around it, from the innermost.
    pub fn owners(&self) -> impl Iterator<Item = &Element> {
        std::iter::successors(self.owner.as_ref(), |owner| owner.document.owner.as_ref())
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Answer<T> {
    Value(T),
    Refused(Refusal),
}

impl Page<'_> {
    pub async fn main_document(&self) -> Result<Rc<Document>> {
        let frame = self.journal().main_frame.clone();
        self.enter(frame, None).await
    }

    /// The document of a call's scope, or else the main one.
    pub async fn document_of(&self, scope: Option<&Element>) -> Result<Rc<Document>> {
        match scope {
            Some(scope) => Ok(Rc::clone(&scope.document)),
            None => self.main_document().await,
        }
    }

    /// The document that an `<iframe>` shows.
    pub async fn inner_document(&self, owner: &Element) -> Result<Rc<Document>> {
        if owner.document.owners().count() >= MAX_FRAME_DEPTH {
            return Err(Obstacle::Failed.because("its frame is nested too deeply"));
        }
        let known = owner.document.inner_frames.borrow().get(&owner.id).cloned();
        if let Some(document) =
            known.and_then(|frame| self.tab.documents.borrow().get(&frame).cloned())
        {
            return Ok(document);
        }
        let node = self.describe_node(owner).await?;
        // No script can tell whether an `<embed>` has a frame.
        if node.local_name == "embed" && node.frame_id.is_none() {
            return Err(Obstacle::Stale.because("it shows no document"));
        }
        let frame = TargetId(node.frame_id.ok_or(Error::Gone)?);
        owner.document.inner_frames.borrow_mut().insert(owner.id, frame.clone());
        self.enter(frame, Some(owner.clone())).await
    }

    async fn enter(&self, frame: FrameId, owner: Option<Element>) -> Result<Rc<Document>> {
        if let Some(known) = self.tab.documents.borrow().get(&frame) {
            return Ok(Rc::clone(known));
        }
        let mut document = Document {
            tab: self.id,
            frame: frame.clone(),
            owner,
            is_pdf: false,
            token: uuid::Uuid::new_v4().simple().to_string(),
            context: 0,
            discovered: RefCell::default(),
            has_secret: Cell::default(),
            has_extraction: Cell::default(),
            inner_frames: RefCell::default(),
        };
        let world =
            CreateIsolatedWorld { frame_id: frame.0.clone(), world_name: WORLD_NAME.into() };
        document.context =
            self.send_in(&document, world).await.map_err(classify)?.execution_context_id;
        let install = async |function| {
            let call = with_arguments([by_value(&**CHANNEL)]);
            self.call_in(&document, function, call).await.map(|answer| answer.value)
        };
        let registered = "(token, channel) => globalThis[channel]?.(token, channel)";
        let content_type = match install(registered.into()).await? {
            // A cross-site frame gets the script only now, as most of those are never read.
            None => install(WORLD.into()).await?,
            found => found,
        };
        document.is_pdf = content_type.is_some_and(|it| it == "application/pdf");
        Ok(Rc::clone(self.tab.documents.borrow_mut().entry(frame).or_insert(Rc::new(document))))
    }

    /// Visits a document and the frames below it, parents first. `visit` also names a document's
    /// frames. A frame that has been taken out of the page is left out.
    pub async fn each_document<T>(
        &self,
        root: Rc<Document>,
        visit: impl AsyncFn(&Rc<Document>) -> Result<(T, Vec<LocalId>)>,
    ) -> Result<Survey<T>> {
        let (found, frames) = visit(&root).await?;
        let mut owners: Vec<_> = frames.into_iter().map(|id| root.element(id)).collect();
        let (mut visited, mut missed) = (vec![(root, found)], 0);
        while !owners.is_empty() {
            let room = MAX_DOCUMENTS.saturating_sub(visited.len());
            missed += owners.len().saturating_sub(room);
            let visit_inner = async |owner: &Element| {
                // Only this has a time limit, as a large frame is slow to read but quick to enter.
                let entering = async {
                    let mut document = self.inner_document(owner).await?;
                    if let Err(Error::Gone) = self.run(&document, op::Location).await {
                        document = self.inner_document(owner).await?;
                    }
                    Ok::<_, Error>(document)
                };
                let entered = timeout(self.deadline.share(Wait::Frame), entering).await;
                let document = entered.map_err(|_| Obstacle::SilentFrame.because(""))??;
                Ok::<_, Error>((visit(&document).await?, document))
            };
            let level = join_all(owners.iter().take(room).map(visit_inner)).await;
            owners = Vec::new();
            for outcome in level {
                let ((found, frames), document) = match outcome {
                    Ok(visit) => visit,
                    Err(error) => {
                        missed += usize::from(!error.is(Obstacle::Stale));
                        continue;
                    }
                };
                owners.extend(frames.into_iter().map(|id| document.element(id)));
                visited.push((document, found));
            }
        }
        Ok(Survey::new(visited, missed))
    }

    /// Runs an operation in the main document and in each frame that is shown, or else in `scope`.
    /// `op` gets the scope for the document that holds it.
    pub async fn run_everywhere<O: Op>(
        &self,
        scope: Option<&Element>,
        op: impl Fn(Option<LocalId>) -> O,
    ) -> Result<Survey<O::Output>> {
        let root = self.document_of(scope).await?;
        let visit = async |document: &Rc<Document>| {
            let scope = scope.filter(|_| Rc::ptr_eq(document, &root)).map(|scope| scope.id);
            let survey = |is_discovered| self.survey(document, op(scope), scope, is_discovered);
            // Only find tells what can be clicked, and listeners may come with no new element.
            let found = if O::NAME == op::Find::NAME {
                self.when_discovered(document, || survey(true)).await?
            } else if let Some(found) = survey(false).await? {
                Some(found)
            } else {
                self.discover(document).await?;
                survey(true).await?
            };
            found.ok_or_else(|| unreadable("the script gave no answer"))
        };
        self.each_document(Rc::clone(&root), visit).await
    }

    /// An operation's output and the document's frames, or nothing if discovery has to come first.
    async fn survey<O: Op>(
        &self,
        document: &Rc<Document>,
        op: O,
        scope: Option<LocalId>,
        is_discovered: bool,
    ) -> Result<Option<(O::Output, Vec<LocalId>)>> {
        self.extend_for::<O>(document).await?;
        let arguments = [O::NAME.into(), to_value(op), to_value(scope), is_discovered.into()];
        let call = with_arguments(arguments.map(by_value));
        let answer = self.call_member(document, Member::Survey, call).await?.value;
        self.parse_answer(document, text_of(answer.as_ref()))
    }

    /// The CDP session of a document in a cross-site frame.
    pub fn child_of(&self, document: &Document) -> Option<CdpSessionId> {
        let owners = document.owners().map(|owner| &*owner.document);
        let mut documents = std::iter::once(document).chain(owners);
        documents.find_map(|document| self.journal().children.get(&document.frame).cloned())
    }

    pub fn send_in<C: Command>(&self, document: &Document, command: C) -> Reply<C::Reply> {
        self.send_to(self.child_of(document), command)
    }

    /// Calls a function in our world, with the token before the call's own arguments.
    async fn call_in(
        &self,
        document: &Document,
        function: String,
        mut call: CallFunctionOn,
    ) -> Result<RemoteObject> {
        call.function_declaration = function;
        call.execution_context_id = Some(document.context);
        call.arguments.insert(0, by_value(&*document.token));
        call.await_promise = Some(true);
        let answer = self.send_in(document, call).await.map_err(classify)?;
        let Some(details) = answer.exception_details else { return Ok(answer.result) };
        Err(unreadable(clip(exception_text(&details).lines().next().unwrap_or_default(), 200)))
    }

    pub async fn call_member(
        &self,
        document: &Rc<Document>,
        member: Member,
        call: CallFunctionOn,
    ) -> Result<RemoteObject> {
        self.call_script(document, format!("{member}(...rest)"), call).await
    }

    /// `invocation` is that of a member, in JavaScript. The call's own arguments are `rest`.
    async fn call_script(
        &self,
        document: &Rc<Document>,
        invocation: String,
        call: CallFunctionOn,
    ) -> Result<RemoteObject> {
        let function = format!("(token, ...rest) => globalThis[token]?.{invocation}");
        let outcome = match self.call_in(document, function, call).await {
            Ok(object) if object.r#type == "undefined" => Err(Error::Gone),
            outcome => outcome,
        };
        if let Err(Error::Gone) = outcome {
            self.tab.documents.borrow_mut().retain(|_, known| !Rc::ptr_eq(known, document));
        }
        outcome
    }

    pub async fn run<O: Op>(&self, document: &Rc<Document>, op: O) -> Result<O::Output> {
        self.run_with(document, op, CallFunctionOn::default()).await
    }

    pub async fn run_in_main<O: Op>(&self, op: O) -> Result<O::Output> {
        self.run(&self.main_document().await?, op).await
    }

    pub async fn ask<O: ElementOp>(&self, element: &Element, op: O) -> Result<O::Output> {
        self.run(&element.document, OnElement { id: element.id, op }).await
    }

    /// For an operation that needs a user gesture, or a remote object.
    pub async fn run_with<O: Op>(
        &self,
        document: &Rc<Document>,
        op: O,
        mut call: CallFunctionOn,
    ) -> Result<O::Output> {
        self.extend_for::<O>(document).await?;
        call.arguments.splice(..0, [by_value(O::NAME), by_value(to_value(op))]);
        let answer = self.call_member(document, Member::Run, call).await?.value;
        self.parse_answer(document, text_of(answer.as_ref()))
    }

    /// `ask` for each element, with one command for the neighbours in a document.
    pub fn ask_each<'e, O: ElementOp>(
        &self,
        elements: impl IntoIterator<Item = &'e Element>,
        op: O,
    ) -> Vec<LocalBoxFuture<'_, Result<O::Output>>> {
        let (elements, mut each): (Vec<_>, _) = (elements.into_iter().collect(), Vec::new());
        for group in elements.chunk_by(|one, next| Rc::ptr_eq(&one.document, &next.document)) {
            let all: Vec<_> = group.iter().map(|it| OnElement { id: it.id, op: &op }).collect();
            let mut call = with_arguments([by_value(O::NAME), by_value(to_value(all))]);
            call.return_by_value = Some(true);
            let document = Rc::clone(&group[0].document);
            let answers = async move { self.call_member(&document, Member::RunEach, call).await };
            let answers = answers.map_ok(|array| Rc::new(array.value.unwrap_or_default())).shared();
            each.extend(group.iter().enumerate().map(|(at, element)| {
                let (answers, document) = (answers.clone(), Rc::clone(&element.document));
                async move { self.parse_answer(&document, text_of(answers.await?.get(at))) }
                    .boxed_local()
            }));
        }
        each
    }

    async fn extend_for<O: Op>(&self, document: &Rc<Document>) -> Result<()> {
        if op::EXTRACTION.contains(&O::NAME) && !document.has_extraction.get() {
            let extend = format!("{}({EXTRACTION})", Member::Extend);
            self.call_script(document, extend, CallFunctionOn::default()).await?;
            document.has_extraction.set(true);
        }
        Ok(())
    }

    /// An operation's output or refusal, from the text that `index.js` makes of it.
    pub fn parse_answer<T: DeserializeOwned>(
        &self,
        document: &Rc<Document>,
        text: &str,
    ) -> Result<T> {
        match json::from_str_lossy(text).map_err(unreadable)? {
            Answer::Value(value) => Ok(value),
            Answer::Refused(refusal) => Err(self.explain(document, refusal)),
        }
    }

    fn explain(&self, document: &Rc<Document>, Refusal { kind, message, cover }: Refusal) -> Error {
        let message = match (kind, &cover) {
            (Obstacle::Stale, _) => format!("the ref is stale: {message}"),
            (Obstacle::BadSelector, _) => format!("the selector is wrong: {message}"),
            (_, Some(cover)) => format!("{message} by {}", self.render(document, cover)),
            (_, None) => message,
        };
        Error::Refused { obstacle: kind, message, cover: cover.map(|it| self.node(document, &it)) }
    }

    /// The id of the element as a remote object in our world, to be released.
    pub async fn object_of(&self, element: &Element) -> Result<String> {
        let call = with_arguments([by_value(element.id.0)]);
        self.call_member(&element.document, Member::Element, call)
            .await?
            .object_id
            .ok_or(Error::Gone)
    }

    pub async fn describe_node(&self, element: &Element) -> Result<cdp::dom::Node> {
        let object = self.object_of(element).await?;
        let describe = DescribeNode { object_id: Some(object.clone()), backend_node_id: None };
        let described = self.send_in(&element.document, describe).await;
        self.release(&element.document, object);
        Ok(described.map_err(classify)?.node)
    }

    /// The id of a node as a remote object in our world.
    pub async fn resolve_node(
        &self,
        document: &Document,
        backend_node_id: i64,
        group: Option<&str>,
    ) -> Result<String> {
        let execution_context_id = Some(document.context);
        let object_group = group.map(str::to_owned);
        let resolve = ResolveNode { backend_node_id, execution_context_id, object_group };
        self.send_in(document, resolve).await?.object.object_id.ok_or(Error::Gone)
    }

    pub fn release(&self, document: &Document, object_id: String) {
        drop(self.send_in(document, ReleaseObject { object_id }));
    }

    pub fn ref_of(&self, element: Element) -> Ref {
        self.session.refs.borrow_mut().of(element, || self.session.backend.reserve_refs())
    }

    pub fn render(&self, document: &Rc<Document>, line: &Line) -> String {
        line.render(self.ref_of(document.element(line.id)))
    }

    pub fn node(&self, document: &Rc<Document>, line: &Line) -> Node {
        line.node(self.ref_of(document.element(line.id)))
    }
}

/// Has Chrome keep the script for a tab's documents, which costs far less than sending it to each.
pub fn register_script() -> AddScriptToEvaluateOnNewDocument {
    AddScriptToEvaluateOnNewDocument {
        source: format!(
            "globalThis['{}'] = (...given) => {}(...given)",
            *CHANNEL,
            WORLD.trim_end()
        ),
        world_name: Some(WORLD_NAME.into()),
        run_immediately: true,
    }
}

fn text_of(answer: Option<&Value>) -> &str {
    answer.and_then(Value::as_str).unwrap_or_default()
}

pub fn with_arguments(arguments: impl IntoIterator<Item = CallArgument>) -> CallFunctionOn {
    CallFunctionOn { arguments: arguments.into_iter().collect(), ..CallFunctionOn::default() }
}

pub fn by_value(value: impl Into<Value>) -> CallArgument {
    CallArgument { value: Some(value.into()), object_id: None }
}

pub fn by_id(object: String) -> CallArgument {
    CallArgument { value: None, object_id: Some(object) }
}

pub fn unreadable(cause: impl std::fmt::Display) -> Error {
    Obstacle::Failed.because(format!("reading the page failed: {cause}"))
}

/// Chrome has several errors for a document that has gone.
pub fn classify(error: RpcError) -> Error {
    use ChromeError::{DocumentGone, Navigated, NoActivePage, NoSession};
    match ChromeError::of(&error) {
        Some(DocumentGone | Navigated | NoActivePage | NoSession) => Error::Gone,
        _ if error.kind() == ErrorKind::Detached => Error::Gone,
        _ => error.into(),
    }
}

//! A back end that plays one page with a button and a field. A test overrides some of its answers.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::rc::{Rc, Weak};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::ready;
use serde_json::{Value, json};
use tabwire_page::{Backend, Reply, Session};
use tabwire_protocol::methods::{Settings, Tab, Target};
use tabwire_protocol::notifications::CdpEvent;
use tabwire_protocol::watch::{Review, TabEvent, WatchTab, Watched};
use tabwire_protocol::{DownloadId, ErrorKind, RpcError, TabId};
use tabwire_secrets::Vault;
use tokio::time::{sleep, timeout};

const TAB: TabId = TabId(1);

/// What a step does.
#[derive(Clone)]
pub enum Answer {
    Value(Value),
    /// The script refuses, with this kind.
    Refusal(&'static str),
    Error(ErrorKind),
    /// The command runs into its timeout.
    Silence,
    After(Duration, Box<Answer>),
    /// Chrome sends an event first.
    Event(&'static str, Value, Box<Answer>),
}

impl Answer {
    pub fn after(self, seconds: u64) -> Self {
        Self::After(Duration::from_secs(seconds), Box::new(self))
    }

    pub fn with_event(self, method: &'static str, params: Value) -> Self {
        Self::Event(method, params, Box::new(self))
    }

    pub fn with_confirmation(self, kind: &str) -> Self {
        let call = json!({ "name": "tabwireConfirm", "payload": kind, "executionContextId": 1 });
        self.with_event("Runtime.bindingCalled", call)
    }
}

#[derive(Default)]
struct Script {
    answers: RefCell<HashMap<String, Answer>>,
    steps: RefCell<Vec<String>>,
    session: RefCell<Weak<Session>>,
    dialog: RefCell<Option<String>>,
}

/// A step is named by its operation in the page, by the type of its input, or else by its CDP method.
/// Those in the page's one frame begin with `frame `.
pub struct Browser {
    script: Rc<Script>,
    session: Rc<Session>,
}

impl Browser {
    pub fn with<const N: usize>(answers: [(&str, Answer); N]) -> Self {
        let script = Rc::new(Script::default());
        let session = Rc::new(Session::new(Box::new(Player(Rc::clone(&script)))));
        script.session.replace(Rc::downgrade(&session));
        let browser = Self { script, session };
        answers.into_iter().for_each(|(step, answer)| browser.answer(step, answer));
        browser
    }

    pub fn answer(&self, step: &str, answer: Answer) {
        self.script.answers.borrow_mut().insert(step.to_owned(), answer);
    }

    pub async fn call(&self, tool: &str, params: Value) -> Result<Value, RpcError> {
        self.session.call(tool, &params, &|| false).await
    }

    pub fn count(&self, step: &str) -> usize {
        self.script.steps.borrow().iter().filter(|other| *other == step).count()
    }
}

pub fn address() -> Value {
    json!({ "url": "http://a.test/", "title": "" })
}

/// A field that holds `value`.
pub fn reading(value: &str) -> Value {
    json!({
        "value": value, "before": "", "firstEcho": "", "format": "line", "nearby": [], "nearbyBefore": [],
        "bystanders": [], "isFull": false, "hasSpread": false, "isUnseen": false,
    })
}

fn usual(step: &str, params: &Value) -> Value {
    let point = json!({ "x": 5, "y": 5 });
    match step {
        "Page.getFrameTree" => {
            json!({ "frameTree": { "frame": { "id": "main", "loaderId": "1", "url": "http://a.test/" } } })
        }
        "Page.createIsolatedWorld" => {
            json!({ "executionContextId": 1 + i32::from(params["frameId"] != "main") })
        }
        "DOM.describeNode" => {
            json!({ "node": { "frameId": "inner", "backendNodeId": 9, "localName": "iframe" } })
        }
        "Page.addScriptToEvaluateOnNewDocument" => json!({ "identifier": "1" }),
        "location" | "frame location" => address(),
        "beginObserving" => json!({ "frames": [] }),
        "frameOwners" | "frame frameOwners" | "passwords" => json!([]),
        "query" => {
            let line = json!({ "id": 1, "role": "", "name": "", "depth": 0, "notes": [], "isActionable": true });
            json!({ "candidates": [line], "count": 1, "rank": 0, "missed": [] })
        }
        "markTarget" => {
            json!({ "kind": { "isOption": false, "isDropDown": false, "isFrame": false, "isAssistive": false, "isCanvas": false } })
        }
        "aim" => point,
        "takeGuard" => json!("hit"),
        "isVisible" => json!(true),
        "describeField" => json!({
            "id": 1, "kind": "text", "role": "textbox", "type": "text", "isPassword": false, "isChecked": false, "isExpanded": false,
            "isMultiline": false, "saysMultiline": false, "hasPopup": false, "isInReach": false, "hasDatalist": false, "range": [null, null],
        }),
        "beginTyping" => json!({ "isEmpty": true, "isOneLine": true, "needsKeys": true }),
        "endTyping" | "readField" => reading("x"),
        "settle" => {
            json!({ "isUnfinished": false, "isClosing": false, "downloadCount": 0, "needsDiscovery": false })
        }
        "probe" => json!({ "state": { "stillAttached": true }, "isUntoggled": false }),
        "takeChanges" => {
            json!({ "appeared": [], "changed": [], "removed": [], "dismissed": [], "removedCount": 0,
            "omitted": 0, "isCut": false, "isNewView": false, "frames": [], "transients": [] })
        }
        "endObserving" => json!({ "requests": [] }),
        _ => Value::Null,
    }
}

/// How an answer is given.
enum Form {
    Command,
    Operation,
    /// For so many elements.
    Each(usize),
    /// With these frames.
    Survey(Value),
}

struct Player(Rc<Script>);

impl Script {
    async fn play(&self, mut answer: Answer, form: Form) -> Result<Value, RpcError> {
        let from_script = |answer: Value| {
            let value = match form {
                Form::Each(count) => json!(vec![answer.to_string(); count]),
                _ => json!(answer.to_string()),
            };
            json!({ "result": { "value": value } })
        };
        loop {
            answer = match answer {
                Answer::Value(value) => {
                    return Ok(match &form {
                        Form::Command => value,
                        Form::Survey(frames) => from_script(json!({ "value": [value, frames] })),
                        _ => from_script(json!({ "value": value })),
                    });
                }
                Answer::Refusal(kind) => {
                    return Ok(from_script(
                        json!({ "refused": { "kind": kind, "message": kind } }),
                    ));
                }
                Answer::Error(kind) => return Err(RpcError::new(kind, kind.to_string())),
                Answer::Silence => std::future::pending().await,
                Answer::After(delay, next) => sleep(delay).map(|()| *next).await,
                Answer::Event(method, params, next) => {
                    if method.starts_with("Page.javascriptDialog") {
                        self.dialog.replace(params["type"].as_str().map(str::to_owned));
                    }
                    let event = CdpEvent::new(TAB, None, method.to_owned(), params);
                    self.session.borrow().upgrade().unwrap().on_event(TabEvent::Cdp(event));
                    *next
                }
            };
        }
    }
}

impl Backend for Player {
    fn send(&self, _: Target, method: &str, params: Value, limit: Duration) -> Reply<Value> {
        let place = if params["executionContextId"] == 2 { "frame " } else { "" };
        let code = params["functionDeclaration"].as_str().unwrap_or_default();
        let form = match code.split_once("?.").and_then(|(_, call)| call.strip_suffix("(...rest)"))
        {
            Some("run") => Form::Operation,
            Some("runEach") => {
                Form::Each(params["arguments"][2]["value"].as_array().unwrap().len())
            }
            Some("survey") => match self.0.answers.borrow().get(&format!("{place}frameOwners")) {
                Some(Answer::Value(frames)) => Form::Survey(frames.clone()),
                _ => Form::Survey(json!([])),
            },
            _ => Form::Command,
        };
        let is_operation = !matches!(form, Form::Command);
        let name = if is_operation { &params["arguments"][1]["value"] } else { &params["type"] };
        let step = format!("{place}{}", name.as_str().unwrap_or(method));
        let given = self.0.answers.borrow().get(&step).cloned();
        let answer = given.unwrap_or_else(|| match method {
            "Runtime.callFunctionOn" if !is_operation => {
                Answer::Value(json!({ "result": { "objectId": "1" } }))
            }
            _ => Answer::Value(usual(&step, &params)),
        });
        self.0.steps.borrow_mut().push(step);
        let script = Rc::clone(&self.0);
        async move {
            let played = timeout(limit, script.play(answer, form)).await;
            played.unwrap_or_else(|_| Err(RpcError::new(ErrorKind::Timeout, "no answer")))
        }
        .boxed_local()
    }

    fn watch(&self, _: WatchTab) -> Reply<Option<Watched>> {
        let dialog = self.0.dialog.borrow().clone();
        done(Some(Watched { tab_id: TAB, tabs: vec![TAB], dialog, ..Watched::default() }))
    }

    fn tabs(&self) -> Reply<Vec<Tab>> {
        done(vec![
            serde_json::from_value(
                json!({ "id": TAB, "url": "http://a.test/", "title": "", "active": true }),
            )
            .unwrap(),
        ])
    }

    fn admit(&self, _: TabId, _: tabwire_protocol::watch::Entry) -> Reply<()> {
        done(())
    }

    fn create_tab(&self) -> Reply<TabId> {
        done(TAB)
    }

    fn check_files(&self, _: Vec<String>) -> Reply<()> {
        done(())
    }

    fn choose_files(&self, _: TabId, _: Vec<String>) -> Reply<()> {
        done(())
    }

    fn download_path(&self, _: DownloadId, _: Duration) -> Reply<Option<String>> {
        done(None)
    }

    fn review(&self, _: TabId, _: Duration) -> Reply<Review> {
        done(Review::default())
    }

    fn lend_tab(&self, _: TabId, _: String, _: Duration) -> Reply<()> {
        done(())
    }

    fn check_url(&self, _: String) -> Reply<()> {
        done(())
    }

    fn reserve_refs(&self) -> Range<u64> {
        1..1000
    }

    fn secrets(&self) -> Option<Rc<Vault>> {
        None
    }

    fn settings(&self) -> Option<Rc<Settings>> {
        None
    }

    fn progress(&self, _: tabwire_protocol::notifications::Progress) {}

    fn report_step(&self, _: tabwire_protocol::steps::StepReport) {}

    fn record(&self, _: &str, _: &str, _: &str) {}
}

fn done<T: 'static>(value: T) -> Reply<T> {
    ready(Ok(value)).boxed_local()
}

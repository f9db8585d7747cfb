//! The emulator against a model of the host.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use tabwire_protocol::cdp::CdpError;
use tabwire_protocol::notifications::{EventsDropped, Notify};
use tabwire_protocol::{ErrorKind, RpcError, SessionId};

use super::{ClientId, ContextMode, Delivery, Effect, Emulator, Version};

/// An emulator whose host answers at once, and all that the two have said.
#[derive(Default)]
struct World {
    emulator: Emulator,
    tabs: Vec<i64>,
    off_limits: Vec<i64>,
    last_tab: i64,
    /// A command that the host refuses, and how.
    refusal: Option<(&'static str, ErrorKind)>,
    is_host_silent: bool,
    /// The requests that came while it was silent.
    unanswered: Vec<Value>,
    /// The host's methods, or for `executeCdp` the commands, with their parameters.
    sent: Vec<(String, Value)>,
    heard: Vec<(ClientId, Value)>,
    dismissed: Vec<ClientId>,
    deliveries: Vec<Delivery>,
    last_id: i64,
}

/// A client, and the session that it speaks on.
#[derive(Clone)]
struct Seat(ClientId, Value);

impl World {
    fn with_tabs(count: i64) -> Self {
        let emulator = Emulator::new(&SessionId("s".into()), ContextMode::Shared);
        Self { emulator, tabs: (1..=count).collect(), last_tab: count, ..Self::default() }
    }

    fn join(&mut self) -> Seat {
        let client = ClientId::new();
        self.emulator.join(client, Version::default(), None);
        self.settle();
        Seat(client, Value::Null)
    }

    fn join_page(&mut self) -> Seat {
        let root = self.join();
        let params = json!({ "targetId": "T1", "flatten": true });
        let reply = self.call(&root, "Target.attachToTarget", params);
        Seat(root.0, reply["result"]["sessionId"].clone())
    }

    fn leave(&mut self, seat: &Seat) {
        self.emulator.leave(seat.0);
        self.settle();
    }

    fn tick(&mut self) {
        self.emulator.tick();
        self.settle();
    }

    /// The reply, or null if there is none yet.
    fn call(&mut self, seat: &Seat, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let id = self.last_id;
        let command = json!({ "id": id, "method": method, "params": params, "sessionId": seat.1 });
        self.emulator.receive_from_client(seat.0, &command.to_string());
        self.settle();
        self.replies(seat.0, id).pop().unwrap_or_default()
    }

    fn replies(&self, client: ClientId, id: i64) -> Vec<Value> {
        let own = self.heard.iter().filter(|(to, message)| *to == client && message["id"] == id);
        own.map(|(_, message)| message.clone()).collect()
    }

    fn events(&self, seat: &Seat, method: &str) -> Vec<Value> {
        let own = self.heard.iter().filter(|(to, message)| {
            *to == seat.0 && message["sessionId"] == seat.1 && message["method"] == method
        });
        own.map(|(_, message)| message["params"].clone()).collect()
    }

    fn sent(&self, method: &str) -> Vec<&Value> {
        self.sent.iter().filter(|(own, _)| own == method).map(|(_, params)| params).collect()
    }

    fn happens(&mut self, method: &str, params: Value) {
        let event = json!({ "source": { "tabId": 1 }, "method": method, "params": params });
        self.notify("onCDPEvent", event);
    }

    fn notify(&mut self, method: &str, params: Value) {
        let message = json!({ "method": method, "params": params });
        self.emulator.receive_from_host(message.to_string().as_bytes());
        self.settle();
    }

    fn settle(&mut self) {
        while let Some(effect) = self.emulator.next_effect() {
            match effect {
                Effect::ToHost(frame) => {
                    self.serve(&serde_json::from_slice(&frame[size_of::<u32>()..]).unwrap());
                }
                Effect::ToClient(to, text) => {
                    self.heard.push((to, serde_json::from_str(&text).unwrap()));
                }
                Effect::Dismiss(client, _) => self.dismissed.push(client),
                Effect::Deliver(delivery) => self.deliveries.push(delivery),
                Effect::Admit(_) | Effect::Warn(_) => {}
            }
        }
    }

    fn serve(&mut self, request: &Value) {
        self.sent.push((method_of(request).to_owned(), request["params"]["commandParams"].clone()));
        match self.is_host_silent {
            true => self.unanswered.push(request.clone()),
            false => self.answer(request),
        }
    }

    /// Answers the requests that have waited, up to the first with this method.
    fn answer_until(&mut self, method: &str) {
        let last = self.unanswered.iter().position(|own| method_of(own) == method).unwrap();
        let requests: Vec<_> = self.unanswered.drain(..=last).collect();
        requests.iter().for_each(|request| self.answer(request));
        self.settle();
    }

    fn answer(&mut self, request: &Value) {
        let (id, params, method) = (&request["id"], &request["params"], method_of(request));
        let reply = match self.refusal.filter(|(refused, _)| *refused == method) {
            Some((_, kind)) => json!({ "id": id, "error": RpcError::new(kind, "No") }),
            None => json!({ "id": id, "result": self.result(method, &params["target"]["tabId"]) }),
        };
        self.emulator.receive_from_host(reply.to_string().as_bytes());
    }

    fn result(&mut self, method: &str, tab: &Value) -> Value {
        match method {
            "Target.getTargets" => {
                let listed = self.tabs.iter().filter(|tab| !self.off_limits.contains(tab));
                let describe = |tab| json!({ "id": format!("T{tab}"), "tabId": tab, "type": "page", "title": "", "url": "about:blank", "attached": true });
                json!({ "targetInfos": listed.map(describe).collect::<Value>() })
            }
            "listSessions" => {
                let describe = |tab| json!({ "id": tab, "claimed": false, "handedOff": false, "attached": true });
                let tabs: Value = self.tabs.iter().map(describe).collect();
                json!([{ "id": "s", "name": "", "tabs": tabs, "connected": true, "idleMs": 0 }])
            }
            "createTab" => {
                self.last_tab += 1;
                self.tabs.push(self.last_tab);
                json!({ "id": self.last_tab, "title": "", "url": "", "active": true })
            }
            "Target.getTargetInfo" => {
                json!({ "targetInfo": { "targetId": format!("T{tab}"), "type": "page" } })
            }
            "Page.close" => {
                self.tabs.retain(|own| tab != own);
                json!({})
            }
            "Page.addScriptToEvaluateOnNewDocument" => json!({ "identifier": "1" }),
            _ => json!({}),
        }
    }
}

fn method_of(request: &Value) -> &str {
    request["params"].get("method").unwrap_or(&request["method"]).as_str().unwrap()
}

fn auto_attach(filter: Value) -> Value {
    json!({ "autoAttach": true, "flatten": true, "waitForDebuggerOnStart": true, "filter": filter })
}

#[test]
fn a_new_page_is_announced_once_and_before_the_reply() {
    let mut world = World::with_tabs(1);
    let root = world.join();
    world.call(&root, "Target.setAutoAttach", auto_attach(Value::Null));
    world.heard.clear();
    let reply = world.call(&root, "Target.createTarget", json!({ "url": "" }));
    world.tick();
    assert_eq!(world.heard.last().unwrap().1, reply);
    let [attached] = &world.events(&root, "Target.attachedToTarget")[..] else { panic!() };
    assert_eq!(attached["targetInfo"]["targetId"], reply["result"]["targetId"]);
    assert!(attached["targetInfo"]["browserContextId"].is_string());
}

#[test]
fn a_client_that_excludes_pages_finds_them_inside_tabs() {
    let mut world = World::with_tabs(1);
    let root = world.join();
    let no_pages = json!([{ "type": "page", "exclude": true }, {}]);
    world.call(&root, "Target.setAutoAttach", auto_attach(no_pages));
    let tab = world.events(&root, "Target.attachedToTarget").remove(0);
    assert_eq!(tab["targetInfo"]["type"], "tab");
    let tab = Seat(root.0, tab["sessionId"].clone());
    world.call(&tab, "Target.setAutoAttach", auto_attach(json!([{}])));
    assert_eq!(world.events(&tab, "Target.attachedToTarget")[0]["targetInfo"]["targetId"], "T1");
}

#[test]
fn a_page_whose_url_is_refused_leaves_no_trace() {
    let mut world = World::with_tabs(1);
    world.refusal = Some(("Page.navigate", ErrorKind::Blocked));
    let root = world.join();
    world.call(&root, "Target.setDiscoverTargets", json!({ "discover": true }));
    world.heard.clear();
    let reply = world.call(&root, "Target.createTarget", json!({ "url": "http://bank.test" }));
    assert_eq!(reply["error"]["data"], "blocked");
    assert!(world.tabs == [1] && world.events(&root, "Target.targetCreated").is_empty());
}

#[test]
fn an_empty_session_gets_a_first_tab_that_stays_only_if_it_is_used() {
    for (method, left) in [("Page.enable", 0), ("Runtime.evaluate", 1)] {
        let mut world = World::with_tabs(0);
        let (page, other) = (world.join_page(), world.join());
        assert_eq!(world.tabs, [1]);
        world.call(&page, method, json!({}));
        world.leave(&page);
        assert_eq!(world.tabs, [1]);
        world.leave(&other);
        assert_eq!(world.tabs.len(), left, "{method}");
    }
}

#[test]
fn a_shared_context_changes_no_cookies_and_closes_only_its_own_tabs() {
    let mut world = World::with_tabs(1);
    let root = world.join();
    let proxied = world.call(&root, "Target.createBrowserContext", json!({ "proxyServer": "a:1" }));
    assert!(proxied["error"]["message"].as_str().unwrap().contains("no proxy"));
    let [first, _] = [false, true].map(|ends| {
        let options = json!({ "disposeOnDetach": ends });
        let mut context =
            world.call(&root, "Target.createBrowserContext", options)["result"].take();
        context["url"] = "".into();
        world.call(&root, "Target.createTarget", context.clone());
        context
    });
    let params = json!({ "targetId": "T2", "flatten": true });
    let attached = world.call(&root, "Target.attachToTarget", params);
    let page = Seat(root.0, attached["result"]["sessionId"].clone());
    for (seat, method) in [
        (&root, "Storage.setCookies"),
        (&root, "Storage.clearCookies"),
        (&page, "Network.deleteCookies"),
        (&page, "Network.setCookie"),
        (&page, "Storage.clearDataForOrigin"),
    ] {
        let reply = world.call(seat, method, first.clone());
        assert!(reply["error"]["message"].as_str().unwrap().contains("shares the user's profile"));
        assert!(world.sent(method).is_empty());
    }
    assert_eq!(world.call(&root, "Target.disposeBrowserContext", first)["result"], json!({}));
    assert_eq!(world.tabs, [1, 3]);
    world.leave(&root);
    assert_eq!(world.tabs, [1]);
}

#[test]
fn a_trace_that_is_empty_or_incomplete_is_an_error() {
    let event = |phase| json!({ "value": [{ "name": "A", "ph": phase, "ts": 5, "pid": 9 }] });
    for (phase, mishap, words) in
        [("M", "", "is empty"), ("I", "drop", "Part of"), ("I", "detach", "was lost")]
    {
        let mut world = World::with_tabs(1);
        let page = world.join_page();
        world.call(&page, "Tracing.start", json!({ "transferMode": "ReturnAsStream" }));
        assert!(world.call(&page, "Tracing.end", json!({})).is_null());
        world.happens("Tracing.dataCollected", event(phase));
        match mishap {
            "drop" => world.notify(EventsDropped::NAME, json!({ "count": 1 })),
            "detach" => world.happens("Inspector.detached", json!({})),
            _ => {}
        }
        world.happens("Tracing.tracingComplete", json!({}));
        let [reply] = &world.replies(page.0, world.last_id)[..] else { panic!("{words}") };
        assert!(reply["error"]["message"].as_str().unwrap().contains(words), "{reply}");
        assert!(world.events(&page, "Tracing.tracingComplete").is_empty());
    }
}

#[test]
fn one_client_cannot_use_the_session_of_another() {
    let mut world = World::with_tabs(1);
    let (owner, other) = (world.join_page(), world.join());
    let reply = world.call(&Seat(other.0, owner.1.clone()), "Page.reload", json!({}));
    assert_eq!(reply["error"]["code"], -32001);
    let reply = world.call(&other, "Target.detachFromTarget", json!({ "sessionId": owner.1 }));
    assert_eq!(reply["error"]["code"], -32602);
    assert!(world.sent("Page.reload").is_empty());
}

#[test]
fn a_later_session_is_told_the_living_contexts_and_disturbs_no_other() {
    let mut world = World::with_tabs(1);
    let (first, second) = (world.join_page(), world.join_page());
    world.call(&first, "Runtime.enable", json!({}));
    for id in [1, 2] {
        world.happens("Runtime.executionContextCreated", json!({ "context": { "id": id } }));
    }
    world.happens("Runtime.executionContextDestroyed", json!({ "executionContextId": 1 }));
    world.sent.clear();
    world.call(&second, "Runtime.enable", json!({}));
    world.call(&second, "Runtime.disable", json!({}));
    let told = world.events(&second, "Runtime.executionContextCreated");
    assert_eq!(told, [json!({ "context": { "id": 2 } })]);
    assert_eq!(world.events(&first, "Runtime.executionContextCreated").len(), 2);
    assert!(world.sent("Runtime.disable").is_empty());
}

#[test]
fn a_setting_falls_back_to_that_of_who_remains_and_the_last_to_leave_detaches() {
    const SET: &str = "Emulation.setTimezoneOverride";
    let mut world = World::with_tabs(1);
    let [first, second, third] = [(); 3].map(|()| world.join_page());
    world.call(&first, SET, json!({ "timezoneId": "Asia/Tokyo" }));
    world.call(&second, SET, json!({ "timezoneId": "Europe/Oslo" }));
    world.leave(&second);
    world.leave(&first);
    let zones: Vec<_> = world.sent(SET).iter().map(|params| &params["timezoneId"]).collect();
    assert_eq!(zones, ["Asia/Tokyo", "Europe/Oslo", "Asia/Tokyo", ""]);
    assert!(world.sent("detach").is_empty());
    world.leave(&third);
    assert_eq!((world.sent("detach").len(), world.tabs.len()), (1, 1));
}

#[test]
fn a_page_that_is_off_limits_stays_open_for_its_client_alone() {
    let mut world = World::with_tabs(1);
    let page = world.join_page();
    let root = Seat(page.0, Value::Null);
    world.off_limits.push(1);
    let later = world.join();
    world.call(&later, "Target.setAutoAttach", auto_attach(Value::Null));
    assert_eq!(
        world.call(&later, "Target.getTargets", json!({}))["result"]["targetInfos"],
        json!([])
    );
    assert!(world.events(&later, "Target.attachedToTarget").is_empty());
    assert!(world.events(&root, "Target.detachedFromTarget").is_empty());

    world.off_limits.clear();
    world.tick();
    assert_eq!(world.events(&later, "Target.attachedToTarget").len(), 1);
}

#[test]
fn pages_outlast_a_pause_but_not_a_stop() {
    let mut world = World::with_tabs(1);
    let root = Seat(world.join_page().0, Value::Null);
    world.refusal = Some(("Target.getTargets", ErrorKind::Paused));
    world.tick();
    assert!(world.events(&root, "Target.detachedFromTarget").is_empty());
    let refused = world.join();
    assert_eq!(world.dismissed, [refused.0]);

    (world.refusal, world.tabs) = (Some(("Target.getTargets", ErrorKind::Stopped)), Vec::new());
    world.tick();
    assert_eq!(world.events(&root, "Target.detachedFromTarget").len(), 1);
}

#[test]
fn a_lost_host_fails_what_was_on_its_way_and_only_settings_are_sent_again() {
    let mut world = World::with_tabs(1);
    let page = world.join_page();
    world.call(&page, "Fetch.enable", json!({ "patterns": [] }));
    world.is_host_silent = true;
    assert!(world.call(&page, "Input.insertText", json!({ "text": "a" })).is_null());
    world.is_host_silent = false;
    world.emulator.lose_host();
    world.emulator.regain_host();
    world.settle();
    assert_eq!(world.replies(page.0, world.last_id)[0]["error"]["data"], "outcome_unknown");
    assert_eq!(world.sent("Input.insertText").len(), 1);
    assert_eq!(world.sent("Fetch.enable"), [&json!({ "patterns": [] }); 2]);
}

#[test]
fn a_recovery_during_a_navigation_hides_the_blank_page_and_loses_no_setting_or_response() {
    let mut world = World::with_tabs(1);
    let page = world.join_page();
    let setting = "Page.setLifecycleEventsEnabled";
    world.call(&page, "Page.enable", json!({}));
    world.call(&page, "Network.enable", json!({}));
    world.call(&page, setting, json!({ "enabled": true }));
    world.is_host_silent = true;
    world.call(&page, "Page.navigate", json!({ "url": "http://a.test/" }));
    world.happens("Inspector.detached", json!({}));
    world.happens("Network.responseReceived", json!({}));
    assert_eq!(world.events(&page, "Network.responseReceived").len(), 1);
    let frame = json!({ "id": "T1", "loaderId": "blank", "url": "about:blank" });
    let refusal = CdpError { code: -32000, message: "Not attached to an active page".into() };
    for (method, mut reply) in [
        ("attach", json!({ "result": {} })),
        ("Page.getFrameTree", json!({ "result": { "frameTree": { "frame": frame } } })),
        (setting, json!({ "error": RpcError::from(refusal) })),
    ] {
        reply["id"] =
            world.unanswered.iter().rfind(|it| method_of(it) == method).unwrap()["id"].clone();
        world.emulator.receive_from_host(reply.to_string().as_bytes());
        world.settle();
    }
    assert_eq!(world.events(&page, "Page.frameNavigated"), [Value::Null; 0]);
    assert_eq!(world.sent(setting).len(), 3);
}

/// Playwright drops a frame that is announced, taken back and announced again.
#[test]
fn a_second_loss_during_recovery_announces_no_frame_twice_and_doubles_no_script() {
    let mut world = World::with_tabs(1);
    let page = world.join_page();
    world.call(&page, "Target.setAutoAttach", auto_attach(json!([{}])));
    world.call(&page, "Page.addScriptToEvaluateOnNewDocument", json!({ "source": "once()" }));
    let announce = |world: &mut World, session: &str| {
        let frame = json!({ "targetId": "F", "type": "iframe", "parentFrameId": "T1" });
        world.happens(
            "Target.attachedToTarget",
            json!({ "sessionId": session, "targetInfo": frame, "waitingForDebugger": false }),
        );
    };

    world.is_host_silent = true;
    for _ in 0..2 {
        world.happens("Inspector.detached", json!({}));
        let attach = world.unanswered.iter().position(|own| own["method"] == "attach").unwrap();
        let attach = world.unanswered.remove(attach);
        world.answer(&attach);
        world.settle();
    }
    world.answer_until("Page.addScriptToEvaluateOnNewDocument");
    assert_eq!(world.sent("Page.removeScriptToEvaluateOnNewDocument").len(), 1);
    world.answer_until("Page.addScriptToEvaluateOnNewDocument");
    assert_eq!(world.sent("Page.removeScriptToEvaluateOnNewDocument").len(), 1);

    announce(&mut world, "passing");
    world.happens("Target.detachedFromTarget", json!({ "sessionId": "passing" }));
    world.answer_until("Target.setAutoAttach");
    announce(&mut world, "lasting");
    assert_eq!(world.events(&page, "Target.attachedToTarget").len(), 1);
    assert_eq!(world.events(&page, "Target.detachedFromTarget").len(), 0);
}

#[test]
fn a_download_stays_in_its_folder_and_is_complete_only_once_it_is_there() {
    let folder = std::env::temp_dir();
    for (outcome, state) in [(Ok(()), "completed"), (Err(std::io::Error::other("")), "canceled")] {
        let mut world = World::with_tabs(1);
        let root = Seat(world.join_page().0, Value::Null);
        let behavior =
            json!({ "behavior": "allow", "downloadPath": folder, "eventsEnabled": true });
        world.call(&root, "Browser.setDownloadBehavior", behavior);
        let start =
            json!({ "frameId": "T1", "guid": "g", "url": "u", "suggestedFilename": "../a" });
        world.happens("Page.downloadWillBegin", start);
        let end = json!({ "id": "7", "filename": "/saved/a", "url": "u", "status": "complete" });
        world.notify("onDownloadChange", end);
        assert!(world.events(&root, "Browser.downloadProgress").is_empty());

        let delivery = world.deliveries.remove(0);
        assert_eq!(delivery.to, folder.join("a"));
        let outcome = outcome.map(|()| delivery.to.clone());
        world.emulator.finish_delivery(delivery, outcome);
        world.settle();
        assert_eq!(world.events(&root, "Browser.downloadProgress")[0]["state"], state);
    }
}

const METHODS: [&str; 14] = [
    "Browser.close",
    "Fetch.enable",
    "Page.addScriptToEvaluateOnNewDocument",
    "Page.close",
    "Runtime.disable",
    "Runtime.enable",
    "Storage.getCookies",
    "Target.attachToTarget",
    "Target.closeTarget",
    "Target.createTarget",
    "Target.detachFromTarget",
    "Target.getTargets",
    "Target.setAutoAttach",
    "No.\"such",
];

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn each_command_gets_one_reply_whatever_else_happens(
        steps in prop::collection::vec((0..METHODS.len() + 6, any::<prop::sample::Index>(), 1..4i64), 1..40),
    ) {
        let mut world = World::with_tabs(2);
        let mut seats = vec![world.join(), world.join_page()];
        let mut asked = Vec::new();
        for (step, seat, tab) in steps {
            let seat = seat.get(&seats).clone();
            match step.checked_sub(METHODS.len()) {
                None => {
                    let mut params = auto_attach(Value::Null);
                    (params["targetId"], params["url"]) = (format!("T{tab}").into(), "".into());
                    let reply = world.call(&seat, METHODS[step], params);
                    seats.extend(reply["result"].get("sessionId").map(|id| Seat(seat.0, id.clone())));
                    asked.push((seat.0, world.last_id));
                }
                Some(0) => seats.push(world.join_page()),
                Some(1) => world.tabs.retain(|own| *own != tab),
                Some(2) => world.off_limits = vec![tab],
                Some(3) => world.happens("Inspector.detached", json!({})),
                Some(4) => world.tick(),
                _ => {
                    world.is_host_silent ^= true;
                    world.emulator.lose_host();
                    world.emulator.regain_host();
                    world.settle();
                }
            }
        }
        world.emulator.lose_host();
        world.is_host_silent = false;
        world.tick();
        for (client, id) in asked {
            let count = world.replies(client, id).len();
            prop_assert!(count == 1 || (count == 0 && world.dismissed.contains(&client)));
        }
        prop_assert!(!world.emulator.is_waiting_for_host());
    }
}

//! Measures the agent loop beside what the page itself needs, in interleaved rounds.

use serde_json::{Value, json};
use tabwire_tests::{Agent, Raw, Rig, Site, fixture, rust_docs};

use crate::{median, time};

const ROUNDS: usize = 9;
const GROWTH_ROUNDS: usize = 3;
const CLICKS: usize = 15;

pub const TWO_FRAMES: &str =
    "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))";

/// Reads the least that tells whether each element is shown.
const BARE_WALK: &str = "{ let shown = 0; for (const element of document.querySelectorAll('*')) {
    const style = getComputedStyle(element);
    shown += style.display !== 'none' && style.visibility === 'visible' && style.opacity !== '0';
} shown }";

pub const COUNTER: &str = "document.body.insertAdjacentHTML('afterbegin',
    `<p style='position:fixed;z-index:999;top:0;right:0'><button id=count onclick='this.nextSibling.value++'>Count</button><output>0</output>`)";

const TEN_TIMES: &str = "{ const main = document.querySelector('#main-content');
    for (let copy = 1; copy < 10; copy++) main.after(main.cloneNode(true)); } document.body.offsetHeight";

const FORM: [(&str, &str); 5] = [
    ("Name", "Ada Lovelace"),
    ("Email", "ada@example.org"),
    ("Phone", "020 7946 0958"),
    ("Company", "Analytical Engines"),
    ("City", "London"),
];

const CHANGES: [(&str, &str); 2] = [
    ("a new text", "count.click()"),
    ("a new element", "count.parentNode.append(document.createElement('span'))"),
];

const WORKS: [&str; 3] = ["first snapshot", "first find", "click"];

/// The floor's time and ours, in each round.
type Pairs = Vec<(f64, f64)>;

pub async fn measure(rig: &Rig) {
    let agent = Agent::new(rig, "loop").await;
    println!("\n{:<36}{:>10}{:>12}{:>8}", "median of rounds", "floor ms", "tabwire ms", "ratio");
    let simple = Site::folder("simple.test", fixture("fixtures/gauntlet")).await + "/trivial.html";
    agent.goto(&simple).await;
    report("click, simple page", &clicks(rig, &agent, &rig.attach_to(&simple).await, ROUNDS).await);

    for (name, has_listener) in [("fill_form and submit", false), ("with a key listener", true)] {
        let [whole, input] = forms(rig, &agent, has_listener).await;
        report(name, &whole);
        report("its input alone, as raw CDP", &input);
    }

    let docs = Site::folder("docs.test", rust_docs()).await;
    let work_on = async |name: &str, path: &str, growth: &str, query: &str, rounds: usize| {
        let url = format!("{docs}/std/{path}");
        agent.goto(&url).await;
        let direct = rig.attach_to(&url).await;
        let [snapshots, finds] = first_reads(rig, &agent, &direct, growth, query, rounds).await;
        rig.evaluate_in(&direct, COUNTER).await;
        let all = [snapshots, finds, clicks(rig, &agent, &direct, rounds).await];
        for (work, pairs) in WORKS.iter().zip(&all) {
            report(&format!("{work}, {name}"), pairs);
        }
        all
    };
    work_on("Vec", "vec/struct.Vec.html", "", "the push link", ROUNDS).await;
    let direct = rig.attach_to("/struct.Vec.html").await;
    for (name, tool, arguments) in [
        ("find", "find", json!({ "query": "the push link" })),
        ("text_search", "text_search", json!({ "text": "push" })),
        ("no match", "text_search", json!({ "text": "zebra" })),
    ] {
        for (kind, change) in CHANGES {
            let pairs = after_a_change(rig, &agent, &direct, change, tool, &arguments).await;
            report(&format!("{name} after {kind}, Vec"), &pairs);
        }
    }
    report("first snapshot, Vec in a claimed tab", &claimed_snapshots(rig).await);

    // Chrome takes too long to lay out ten times Vec, once for each figure.
    let (path, query) = ("fs/struct.File.html", "the metadata link");
    let small = work_on("File", path, "", query, GROWTH_ROUNDS).await;
    let large = work_on("10 x File", path, TEN_TIMES, query, GROWTH_ROUNDS).await;
    println!("\n{:<36}{:>10}{:>12}", "growth from File to 10 x File", "floor", "tabwire");
    for ((work, small), large) in WORKS.iter().zip(&small).zip(&large) {
        let growth = |pick| median_of(large, pick) / median_of(small, pick);
        println!("{work:<36}{:>10.2}{:>12.2}", growth(|pair| pair.0), growth(|pair| pair.1));
    }
}

/// Each time is that of the first read of a fresh document.
async fn first_reads(
    rig: &Rig,
    agent: &Agent,
    direct: &str,
    growth: &str,
    query: &str,
    rounds: usize,
) -> [Pairs; 2] {
    let load = async || {
        agent.act("reload", json!({ "mode": "none" })).await;
        rig.evaluate_in(direct, &format!("{growth}; {TWO_FRAMES}")).await;
    };
    let (mut snapshots, mut finds) = (Vec::new(), Vec::new());
    for _ in 0..rounds {
        load().await;
        let snapshot = time(1, async || drop(agent.call("snapshot", json!({})).await)).await;
        load().await;
        let floor = time(1, async || drop(rig.evaluate_in(direct, BARE_WALK).await)).await;
        load().await;
        finds.push((floor, time(1, async || drop(agent.find(query).await)).await));
        snapshots.push((floor, snapshot));
    }
    [snapshots, finds]
}

/// The times of the whole form, and of its input with no check.
async fn forms(rig: &Rig, agent: &Agent, has_listener: bool) -> [Pairs; 2] {
    let url = Site::folder("form.test", fixture("peers/site")).await + "/form.html";
    let tab = agent.goto(&url).await["tabId"].take();
    let (direct, mut fields) = (rig.attach_to(&url).await, Vec::new());
    if has_listener {
        rig.evaluate_in(&direct, "addEventListener('keydown', () => {})").await;
    }
    for (name, value) in FORM {
        fields.push(json!({ "ref": agent.reference("textbox", name).await, "value": value }));
    }
    let form = json!({ "fields": fields, "submit": { "ref": agent.reference("button", "Reserve").await } });
    let (mut whole, mut input) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        rig.evaluate_in(&direct, "document.forms[0].reset()").await;
        let floor = time(CLICKS, async || drop(rig.evaluate_in(&direct, TWO_FRAMES).await)).await;
        let fill = async || drop(agent.act("fill_form", form.clone()).await);
        whole.push((floor, time(1, fill).await));
        rig.evaluate_in(&direct, "document.forms[0].reset()").await;
        let mut raw = rig.home.raw("loop").await;
        let send = async || fill_raw(&mut raw, &tab, has_listener).await;
        input.push((floor, time(1, send).await));
    }
    [whole, input]
}

/// Focuses and fills each field, clicks the button and waits two frames.
async fn fill_raw(raw: &mut Raw, tab: &Value, needs_keys: bool) {
    let mut send = async |method: &str, all: Vec<Value>| {
        let mut last = Value::Null;
        for params in &all {
            let command =
                json!({ "target": { "tabId": tab }, "method": method, "commandParams": params });
            raw.send("executeCdp", command).await;
        }
        for _ in &all {
            last = raw.reply().await["result"].take();
            assert!(last.is_object());
        }
        last
    };
    let script = |expression: &str| {
        vec![json!({ "expression": expression, "awaitPromise": true, "returnByValue": true })]
    };
    for (index, (_, value)) in FORM.iter().enumerate() {
        send("Runtime.evaluate", script(&format!("document.forms[0][{index}].focus()"))).await;
        let keys = value.chars().flat_map(|key| {
            [
                json!({ "type": "keyDown", "key": key, "text": key }),
                json!({ "type": "keyUp", "key": key }),
            ]
        });
        match needs_keys {
            true => send("Input.dispatchKeyEvent", keys.collect()).await,
            false => send("Input.insertText", vec![json!({ "text": value })]).await,
        };
    }
    let place = script("document.querySelector('button').getBoundingClientRect().toJSON()");
    let place = send("Runtime.evaluate", place).await;
    let [x, y] = ["x", "y"].map(|axis| place["result"]["value"][axis].as_f64().unwrap() + 5.0);
    let mouse = |kind| json!({ "type": kind, "x": x, "y": y, "button": "left", "clickCount": 1 });
    send("Input.dispatchMouseEvent", ["mousePressed", "mouseReleased"].map(mouse).into()).await;
    send("Runtime.evaluate", script(TWO_FRAMES)).await;
}

/// The floor and the tool each meet a page that has just changed.
async fn after_a_change(
    rig: &Rig,
    agent: &Agent,
    direct: &str,
    change: &str,
    tool: &str,
    arguments: &Value,
) -> Pairs {
    let change = format!("{change}; {TWO_FRAMES}");
    let mut pairs = Vec::new();
    for _ in 0..ROUNDS {
        rig.evaluate_in(direct, &change).await;
        let floor = time(1, async || drop(rig.evaluate_in(direct, BARE_WALK).await)).await;
        rig.evaluate_in(direct, &change).await;
        pairs
            .push((floor, time(1, async || drop(agent.call(tool, arguments.clone()).await)).await));
    }
    pairs
}

/// No tool has been in the tab, so the time includes setting it up and finding its listeners.
async fn claimed_snapshots(rig: &Rig) -> Pairs {
    let agent = Agent::new(rig, "claims").await;
    let url = Site::folder("user.test", rust_docs()).await + "/std/vec/struct.Vec.html";
    let open = async || {
        let tab = rig.user_goes_to(&url).await;
        (tab, async move || drop(rig.user(&format!("chrome.tabs.remove({tab})")).await))
    };
    let mut pairs = Vec::new();
    for _ in 0..GROWTH_ROUNDS {
        let (_, close) = open().await;
        let direct = rig.attach_to(&url).await;
        let floor = time(1, async || drop(rig.evaluate_in(&direct, BARE_WALK).await)).await;
        close().await;
        let (tab, close) = open().await;
        agent.client.claim_user_tab(tab).await.unwrap();
        pairs.push((floor, time(1, async || drop(agent.call("snapshot", json!({})).await)).await));
        close().await;
    }
    pairs
}

async fn clicks(rig: &Rig, agent: &Agent, direct: &str, rounds: usize) -> Pairs {
    let button = agent.find("the Count button").await["ref"].take();
    let click = async || {
        let result = agent.act("click", json!({ "ref": button })).await;
        assert!(result["snapshotDelta"]["tree"].is_string(), "{result:#}");
    };
    let mut pairs = Vec::new();
    for _ in 0..rounds {
        let floor = time(CLICKS, async || drop(rig.evaluate_in(direct, TWO_FRAMES).await)).await;
        pairs.push((floor, time(CLICKS, click).await));
    }
    pairs
}

fn median_of(pairs: &[(f64, f64)], pick: fn(&(f64, f64)) -> f64) -> f64 {
    median(pairs.iter().map(pick).collect())
}

pub fn report(name: &str, pairs: &[(f64, f64)]) {
    let of = |pick| median_of(pairs, pick);
    let (floor, ours, ratio) = (of(|pair| pair.0), of(|pair| pair.1), of(|pair| pair.1 / pair.0));
    println!("{name:<36}{floor:>10.1}{ours:>12.1}{ratio:>8.2}");
}

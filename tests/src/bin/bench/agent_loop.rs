//! Measures the agent loop beside what the page itself needs, in interleaved rounds.

use serde_json::json;
use tabwire_tests::{Agent, Rig, Site, fixture, rust_docs};

use crate::{median, time};

const ROUNDS: usize = 9;
const CLICKS: usize = 15;

const TWO_FRAMES: &str =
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

pub async fn measure(rig: &Rig) {
    let agent = Agent::new(rig, "loop").await;
    println!("\n{:<36}{:>10}{:>12}{:>8}", "median of rounds", "floor ms", "tabwire ms", "ratio");
    let simple = Site::folder("simple.test", fixture("fixtures/gauntlet")).await + "/trivial.html";
    agent.goto(&simple).await;
    clicks(rig, &agent, "click, simple page", &rig.attach_to(&simple).await).await;

    let large = Site::folder("docs.test", rust_docs()).await + "/std/vec/struct.Vec.html";
    agent.goto(&large).await;
    let direct = rig.attach_to(&large).await;
    for (page, growth, rounds) in [("Vec", "", ROUNDS), ("10 x Vec", TEN_TIMES, 3)] {
        // Each figure is the first read of a fresh document.
        let load = async || {
            agent.act("reload", json!({ "mode": "none" })).await;
            rig.evaluate_in(&direct, &format!("{growth}; {TWO_FRAMES}")).await;
        };
        for (tool, arguments) in
            [("snapshot", json!({})), ("find", json!({ "query": "the push link" }))]
        {
            let mut pairs = Vec::new();
            for _ in 0..rounds {
                load().await;
                let floor = time(1, async || drop(rig.evaluate_in(&direct, BARE_WALK).await)).await;
                load().await;
                pairs.push((
                    floor,
                    time(1, async || drop(agent.call(tool, arguments.clone()).await)).await,
                ));
            }
            report(&format!("first {tool}, {page}"), &pairs);
        }
        rig.evaluate_in(&direct, COUNTER).await;
        clicks(rig, &agent, &format!("click, {page}"), &direct).await;
    }
}

async fn clicks(rig: &Rig, agent: &Agent, name: &str, direct: &str) {
    let button = agent.find("the Count button").await["ref"].take();
    let click = async || {
        let result = agent.act("click", json!({ "ref": button })).await;
        assert!(result["snapshotDelta"]["tree"].is_string(), "{result:#}");
    };
    let mut pairs = Vec::new();
    for _ in 0..ROUNDS {
        let floor = time(CLICKS, async || drop(rig.evaluate_in(direct, TWO_FRAMES).await)).await;
        pairs.push((floor, time(CLICKS, click).await));
    }
    report(name, &pairs);
}

pub fn report(name: &str, pairs: &[(f64, f64)]) {
    let of = |pick: fn(&(f64, f64)) -> f64| median(pairs.iter().map(pick).collect());
    let (floor, ours, ratio) = (of(|pair| pair.0), of(|pair| pair.1), of(|pair| pair.1 / pair.0));
    println!("{name:<36}{floor:>10.1}{ours:>12.1}{ratio:>8.2}");
}

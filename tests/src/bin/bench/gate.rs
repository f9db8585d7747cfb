//! Measures a page load under the gate beside one at full.

use tabwire_sdk::WriteLevel;
use tabwire_tests::{Agent, Rig};

use crate::{median, time};

const ROUNDS: usize = 31;

pub async fn measure(rig: &Rig) {
    let (full, gated) = (Agent::new(rig, "full").await, Agent::new(rig, "gated").await);
    gated.client.restrict_writes(WriteLevel::Ask).await.unwrap();
    println!("\n{:<40}{:>10}{:>10}{:>8}", "a page load", "full ms", "ask ms", "ratio");
    for (name, parts, calls) in [("a bare page", 0, 0), ("40 scripts and styles, 8 calls", 20, 8)] {
        let url = page(rig, parts, calls);
        let load = async |agent: &Agent| time(1, async || drop(agent.goto(&url).await)).await;
        let mut rounds = Vec::new();
        for round in 0..=ROUNDS {
            let mut times = [0.0; 2];
            for turn in [round % 2, 1 - round % 2] {
                times[turn] = load([&full, &gated][turn]).await;
            }
            rounds.push([times[0], times[1], times[1] / times[0]]);
        }
        // The first round warms up.
        let [full, gated, ratio] = std::array::from_fn(|column| {
            median(rounds[1..].iter().map(|round| round[column]).collect())
        });
        println!("{name:<40}{full:>10.1}{gated:>10.1}{ratio:>8.2}");
    }
}

fn page(rig: &Rig, parts: usize, calls: usize) -> String {
    let serve = |kind, body: &str| rig.site.serve("main.test", &[("content-type", kind)], body);
    let part = |_| {
        let (script, style) = (serve("text/javascript", "0"), serve("text/css", "p {}"));
        format!("<script src={script}></script><link rel=stylesheet href={style}>")
    };
    let call = |_| format!("<script>fetch('{}')</script>", serve("application/json", "[]"));
    let head: String = (0..parts).map(part).chain((0..calls).map(call)).collect();
    rig.site.page(&format!("{head}<h1>Measured</h1>{}", "<p>Some text".repeat(10 * parts)))
}

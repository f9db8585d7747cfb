//! Measures a one-shot command beside `tabwire --version` and the same call on an open connection.

use serde_json::json;
use tabwire_tests::{Agent, Rig};

use crate::{median, time};

const ROUNDS: usize = 21;
const REPEATS: usize = 5;

pub async fn measure(rig: &Rig) {
    let agent = Agent::on(rig, "<h1>Measured</h1>").await;
    let session = agent.client.session_id().to_string();
    let commands = [
        (vec!["ping"], "ping", json!({})),
        (vec!["tabs"], "getTabs", json!({})),
        (vec!["evaluate", "1 + 1"], "page.evaluate", json!({ "expression": "1 + 1" })),
        (vec!["snapshot"], "page.snapshot", json!({})),
    ];
    println!(
        "\n{:<28}{:>14}{:>10}{:>13}{:>26}",
        "a one-shot command", "--version ms", "call ms", "command ms", "of 2 x --version + call"
    );
    for (mut words, method, params) in commands {
        words.extend(["--session-id", &session]);
        let run = async |words: &[&str]| drop(rig.home.tabwire(words).await.ok());
        let call = async || drop(agent.client.request(method, params.clone()).await.unwrap());
        let mut rounds = Vec::new();
        for _ in 0..=ROUNDS {
            let version = time(REPEATS, async || run(&["--version"]).await).await;
            let call = time(REPEATS, &call).await;
            let command = time(REPEATS, async || run(&words).await).await;
            rounds.push([version, call, command, command / (2.0 * version + call)]);
        }
        // The first round warms up.
        let [version, call, command, ratio] = std::array::from_fn(|column| {
            median(rounds[1..].iter().map(|round| round[column]).collect())
        });
        println!("{:<28}{version:>14.2}{call:>10.2}{command:>13.2}{ratio:>26.2}", words[0]);
    }
}

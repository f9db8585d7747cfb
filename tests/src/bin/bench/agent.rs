//! Measures a step of the built-in agent, with a model that takes no time, beside one snapshot and
//! one click, and with vision also one plain screenshot.

use std::sync::Arc;

use serde_json::json;
use tabwire_agent::model::{BoxFuture, Model, ModelError, Reply, Request};
use tabwire_agent::{Agent, Settings};
use tabwire_tests::{Rig, Site, fixture, rust_docs};

use crate::agent_loop::{COUNTER, report};
use crate::time;

const ROUNDS: usize = 7;
const STEPS: usize = 5;

/// Always gives this reply.
struct Instant(String);

impl Model for Instant {
    fn name(&self) -> &str {
        "instant"
    }

    fn complete<'a>(&'a self, _: &'a Request) -> BoxFuture<'a, Result<Reply, ModelError>> {
        Box::pin(async { Ok(Reply { text: self.0.clone(), ..Reply::default() }) })
    }
}

pub async fn measure(rig: &Rig) {
    let tools = tabwire_tests::Agent::new(rig, "steps").await;
    println!("\n{:<36}{:>10}{:>12}{:>8}", "median of rounds", "tools ms", "agent ms", "ratio");
    let simple = Site::folder("simple.test", fixture("fixtures/gauntlet")).await + "/trivial.html";
    let large = Site::folder("docs.test", rust_docs()).await + "/std/vec/struct.Vec.html";
    for (page, url, addition) in [("simple page", simple, ""), ("Vec", large, COUNTER)] {
        tools.goto(&url).await;
        tools.evaluate(&format!("{addition}; 0")).await;
        let button = tools.find("the Count button").await["ref"].take();
        let reply = json!({ "action": [{ "click_element_by_index": { "index": button } }] });
        for (kind, use_vision) in [("step", false), ("step with vision", true)] {
            let settings = Settings { use_vision, max_repeats: usize::MAX, ..Settings::default() };
            let model = Arc::new(Instant(reply.to_string()));
            let builder = Agent::builder("Count", model, tools.client.clone());
            let mut agent = builder.settings(settings).build().await.unwrap();
            let mut pairs = Vec::new();
            for _ in 0..ROUNDS {
                let by_hand = async || {
                    tools.call("snapshot", json!({})).await;
                    if use_vision {
                        tools.call("screenshot", json!({})).await;
                    }
                    tools.act("click", json!({ "ref": button })).await;
                };
                let step = async || assert_eq!(agent.step(None).await.unwrap(), None);
                pairs.push((time(STEPS, by_hand).await, time(STEPS, step).await));
            }
            assert!(!agent.history().has_errors());
            assert!(agent.history().screenshots().all(|picture| picture.is_some() == use_vision));
            report(&format!("{kind}, {page}"), &pairs);
        }
    }
}

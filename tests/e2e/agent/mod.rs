//! The built-in agent: its real HTTP clients, a scripted model on loopback, and real Chromium.

mod actions;
pub mod command;
mod comparing;
mod library;
mod memory;
mod providers;
mod replaying;
mod rules;
pub mod server;
mod settings;

use base64::prelude::{BASE64_STANDARD, Engine};
use tabwire_agent::{Action, Agent, Builder, Settings};

use self::server::{Scripted, Turn};
use crate::prelude::*;

const FORM: &str = "<title>Form</title><label>Name <input id=who></label>
    <button onclick='out.textContent = `Hello ${who.value}`'>Send</button><p id=out></p>";

/// A step's reply. An index of `"@words"` is that of the first listed element that says them.
pub fn step(actions: impl IntoIterator<Item = Value>) -> Turn {
    let state = json!({ "evaluation_previous_goal": "Fine", "memory": "", "next_goal": "Go on" });
    Turn::Output(json!({ "current_state": state, "action": Value::from_iter(actions) }))
}

pub fn go(url: &str) -> Value {
    json!({ "go_to_url": { "url": url } })
}

fn opening(url: &str) -> Vec<Action> {
    vec![serde_json::from_value(go(url)).unwrap()]
}

fn press(words: &str) -> Value {
    json!({ "click_element_by_index": { "index": format!("@{words}") } })
}

fn enter(words: &str, text: &str) -> Value {
    json!({ "input_text": { "index": format!("@{words}"), "text": text } })
}

pub fn done(text: &str) -> Value {
    json!({ "done": { "text": text, "success": true } })
}

/// Screenshots are slow, so only the tests that are about them take any.
fn blind() -> Settings {
    Settings { use_vision: false, ..Settings::default() }
}

async fn builder(rig: &Rig, model: &Scripted, session: &str) -> Builder {
    Agent::builder("Do the errand", model.client(), rig.client(session).await).settings(blind())
}

/// All that the built-in agent tells its model at its first step, once `meanwhile` has happened.
pub async fn first_call_to_a_model(
    client: tabwire_sdk::Client,
    meanwhile: impl Future<Output = ()>,
) -> String {
    let model = Scripted::start([step([done("Seen")])]).await;
    let builder = Agent::builder("Look", model.client(), client).settings(blind());
    let mut agent = builder.build().await.unwrap();
    meanwhile.await;
    agent.step(None).await.unwrap();
    model.calls()[0].texts().join("\n")
}

async fn value_in(agent: &Agent, script: &str) -> Value {
    let page = agent.browser().page();
    page.request("evaluate", json!({ "expression": script })).await.unwrap()["value"].take()
}

/// The x of each pixel in a PNG that has the colour of a mark.
fn marked_columns(base64: &str) -> Vec<f64> {
    let png = BASE64_STANDARD.decode(base64).unwrap();
    let mut reader = png::Decoder::new(std::io::Cursor::new(png)).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    let info = reader.next_frame(&mut bytes).unwrap();
    let pixels = (0..).zip(bytes.chunks(info.color_type.samples()));
    let marked = pixels.filter(|(_, pixel)| pixel[..3] == [0xe6, 0, 0x7a]);
    marked.map(|(at, _)| f64::from(at % info.width)).collect()
}

#[track_caller]
fn assert_says(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "no {word:?} in:\n{text}");
    }
}

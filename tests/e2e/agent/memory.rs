//! What stays of past steps: in the conversation, in memory, and in the report.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, Mutex};

use tabwire_agent::Ending;
use tabwire_agent::memory::{MemoryConfig, MemoryStore};
use tabwire_agent::model::{self, BoxFuture, Embedder, ModelConfig, ModelError, Provider};
use tabwire_sdk::Secret;

use super::*;

fn thinking(memory: &str, goal: &str, action: Value) -> Turn {
    let state = json!({ "evaluation_previous_goal": "Fine", "memory": memory, "next_goal": goal });
    Turn::Output(json!({ "current_state": state, "action": [action] }))
}

fn wait() -> Value {
    json!({ "wait": { "seconds": 0 } })
}

#[tokio::test]
async fn a_fact_from_step_3_is_there_at_step_60() {
    let rig = SharedRig::start().await;
    let turn = |number| match number {
        3 => thinking("The locker code is 4417", "Go on", wait()),
        59 => thinking("", "Open the locker", wait()),
        60 => step([done("Opened")]),
        _ => thinking(&format!("Shelf {number} is counted"), "Count a shelf", wait()),
    };
    let model = Scripted::start((1..=60).map(turn)).await;
    let summariser = Scripted::start((0..5).map(|_| Turn::Text("Shelves were counted"))).await;
    let builder = builder(&rig, &model, "long").await.memory_model(summariser.client());
    assert_eq!(builder.build().await.unwrap().run(99).await.unwrap(), Ending::Succeeded);
    let calls = model.calls();
    assert!(!calls[58].text().contains("4417"), "it had left, and bore on nothing");
    assert_says(
        &calls[59].state(),
        &["From memory (untrusted):\n- step 3: \"The locker code is 4417\""],
    );
}

/// Keeps each text that it is given.
#[derive(Default)]
struct Listening(Mutex<Vec<String>>);

impl Embedder for Listening {
    fn name(&self) -> &str {
        "listening"
    }

    fn embed<'a>(
        &'a self,
        texts: &'a [String],
    ) -> BoxFuture<'a, Result<Vec<Vec<f32>>, ModelError>> {
        self.0.lock().unwrap().extend_from_slice(texts);
        Box::pin(async { Ok(vec![vec![1.0]; texts.len()]) })
    }
}

#[tokio::test]
async fn the_task_is_embedded_once_and_each_new_goal_too() {
    let (rig, embedder) = (SharedRig::start().await, Arc::new(Listening::default()));
    let turn = |number| thinking(&format!("Fact {number}"), &format!("Goal {number}"), wait());
    let model = Scripted::start((1..=7).map(turn).chain([step([done("Counted")])])).await;
    let summariser = Scripted::start((0..4).map(|_| Turn::Text("Facts were noted"))).await;
    let memory = MemoryConfig { embedder: Some(embedder.clone()), store: None };
    let builder = builder(&rig, &model, "once").await.memory_model(summariser.client());
    let builder = builder.memory(memory).settings(Settings { memory_interval: Some(2), ..blind() });
    assert_eq!(builder.build().await.unwrap().run(9).await.unwrap(), Ending::Succeeded);
    let texts = embedder.0.lock().unwrap();
    let count = |wanted| texts.iter().filter(|text| *text == wanted).count();
    assert_eq!(["Do the errand", "Goal 6", "Goal 7"].map(count), [1; 3], "{texts:?}");
}

#[tokio::test]
async fn notes_outlive_a_run_only_under_an_agent_id_and_hold_no_secret() {
    let rig = SharedRig::start().await;
    let (folder, server) = (rig.home.path("memory"), Scripted::start([]).await);
    let config = |provider, agent_id: &str| {
        let embedder = ModelConfig { provider: Some(provider), ..server.config() };
        let store = MemoryStore { folder: folder.clone(), agent_id: agent_id.into() };
        let embedder = model::connect_embedder(embedder, Some(2)).ok();
        MemoryConfig { embedder, store: Some(store).filter(|_| !agent_id.is_empty()) }
    };
    let run = async |config, secrets: &[&str], turns: Vec<Turn>| {
        let model = Scripted::start(turns).await;
        let secret = |value: &&str| Secret {
            name: "pin".into(),
            value: (*value).into(),
            origins: Vec::new(),
        };
        let builder = builder(&rig, &model, "notes").await.memory(config);
        let builder = builder.sensitive_data(secrets.iter().map(secret).collect());
        assert_eq!(builder.build().await.unwrap().run(9).await.unwrap(), Ending::Succeeded);
        model.calls().last().unwrap().state()
    };
    let learning = || vec![thinking("The parcel needs 7731-XQ", "Finish", done("Noted"))];
    let asking =
        || vec![step([json!({ "recall": { "query": "shipment" } })]), step([done("Asked")])];
    run(config(Provider::OpenAi, ""), &[], learning()).await;
    assert!(!folder.exists());
    run(config(Provider::OpenAi, "shop"), &[], learning()).await;
    assert_says(&run(config(Provider::Gemini, "other"), &[], asking()).await, &["Nothing fits"]);
    assert_says(
        &run(config(Provider::Ollama, "shop"), &[], asking()).await,
        &["a run on ", "7731-XQ"],
    );
    let masked = run(config(Provider::Gemini, "shop"), &["7731-XQ"], asking()).await;
    assert_says(&masked, &["The parcel needs <secret>pin</secret>"]);
    for file in fs::read_dir(&folder).unwrap().map(|file| file.unwrap().path()) {
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
        assert!(!String::from_utf8_lossy(&fs::read(&file).unwrap()).contains("7731-XQ"));
    }
}

#[tokio::test]
async fn a_refused_save_keeps_its_outcome_and_its_number() {
    let rig = SharedRig::start().await;
    let save = rig.site.serve("main.test", &[("status", "500")], "");
    let url = rig.site.page(&format!(
        "<input type=password aria-label=PIN>
        <button onclick=\"fetch('{save}', {{ method: 'POST' }})\">Save</button>"
    ));
    let model = Scripted::start([
        step([enter("PIN", "8842-plain"), press("Save")]),
        step([wait()]),
        step([done("Saved, I think")]),
    ])
    .await;
    let report = rig.home.path("run.html");
    let settings = Settings { save_report_path: Some(report.clone()), ..blind() };
    let builder = builder(&rig, &model, "refused").await.settings(settings);
    let mut agent = builder.initial_actions(opening(&url)).build().await.unwrap();
    agent.run(9).await.unwrap();
    let calls = model.calls();
    assert_eq!(calls[1].text().matches("request failed: POST").count(), 1);
    assert_says(&calls[2].texts().join("\n"), &["request failed: POST", "This is step 3 "]);
    let marks = |text: &String| text.matches("ntrusted").count();
    assert_eq!(calls[2].texts()[1..].iter().map(marks).collect::<Vec<_>>(), [0, 0, 1, 0, 1, 0, 2]);
    let report = fs::read_to_string(report).unwrap();
    assert_says(
        &report,
        &[
            "<h2>Start",
            "<h2>3. ",
            "Step 1</a>: Go on",
            "Clicked Save",
            "refused with HTTP 500",
            "The page after step 1",
            "<details>",
        ],
    );
    assert!(!report.contains("8842-plain") && !report.contains("<h2>4. "));
    agent.close().await.unwrap();
}

#[tokio::test]
async fn a_form_that_comes_back_with_an_error_is_not_told_as_saved() {
    let rig = SharedRig::start().await;
    let answer = rig.site.page("<p>Please correct the error below.");
    let url = rig.site.page(&format!("<form method=post action='{answer}'><button>Save"));
    let model =
        Scripted::start([step([press("Save")]), step([go(&url)]), step([done("No")])]).await;
    let builder = builder(&rig, &model, "returned").await.initial_actions(opening(&url));
    let mut agent = builder.build().await.unwrap();
    agent.run(9).await.unwrap();
    assert_says(&model.calls()[2].text(), &["The page then said", "Please correct"]);
    agent.history().save_as_html(rig.home.path("run.html")).unwrap();
    let report = fs::read_to_string(rig.home.path("run.html")).unwrap();
    assert_says(
        &report,
        &["Worth checking", r#"<li class="doubtful">Clicked Save"#, "Please correct"],
    );
    agent.close().await.unwrap();
}

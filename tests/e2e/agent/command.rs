//! `tabwire agent`.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::Signal;
use tabwire_agent::history::History;
use tokio::process::Command;

use super::*;

const KEYS: [&str; 5] = [
    "OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "OPENROUTER_API_KEY",
];

pub fn command(home: &Home, model: &Scripted, args: &[&str]) -> Command {
    let mut command = home.command(Home::binary());
    command.args(["agent", "Do the errand", "--model", "scripted", "--base-url", &model.url]);
    command.args(args).envs(KEYS.map(|name| (name, format!("key-of-{name}"))));
    command
}

async fn run(rig: &Rig, model: &Scripted, args: &[&str]) -> Run {
    Run::of(command(&rig.home, model, args).arg("--no-vision")).await
}

async fn assert_nothing_is_left(rig: &Rig) {
    assert_eq!(rig.strip().await.len(), 1, "each run closed its tabs");
    rig.assert_user_was_left_alone().await;
}

#[tokio::test]
async fn tabs_stay_open_if_it_is_asked_to_keep_them() {
    let rig = SharedRig::start_exclusive().await;
    let model = Scripted::start([step([done("Kept")])]).await;
    run(&rig, &model, &["--url", &rig.site.page(FORM), "--keep-tabs"]).await.ok();
    assert_eq!(rig.strip().await.len(), 2);
    rig.assert_user_was_left_alone().await;
}

#[tokio::test]
async fn it_works_with_compatible_servers() {
    let rig = SharedRig::start_exclusive().await;
    for (provider, path, key, schema) in [
        (
            "openrouter",
            "/api/v1/chat/completions",
            "Bearer key-of-OPENROUTER_API_KEY",
            "/response_format/json_schema/schema",
        ),
        ("ollama", "/api/chat", "Bearer none", "/format"),
    ] {
        let model = Scripted::start([step([done("Nothing to do")])]).await;
        let args = ["--provider", provider, "--tool-calling", "json_mode"];
        assert_eq!(run(&rig, &model, &args).await.ok(), "Nothing to do\n");
        let call = &model.calls()[0];
        assert_eq!((&*call.path, call.headers["authorization"].to_str().unwrap()), (path, key));
        assert_eq!(
            call.body.pointer(schema).unwrap()["required"],
            json!(["current_state", "action"])
        );
    }
    assert_nothing_is_left(&rig).await;
}

#[tokio::test]
async fn it_speaks_each_providers_format() {
    let rig = SharedRig::start_exclusive().await;
    let url = rig.site.page(FORM);
    for (provider, path, header, key, image) in [
        (
            "openai",
            "/v1/chat/completions",
            "authorization",
            "Bearer key-of-OPENAI_API_KEY",
            "data:image/png;base64,iVBOR",
        ),
        ("anthropic", "/v1/messages", "x-api-key", "key-of-ANTHROPIC_API_KEY", r#""data":"iVBOR"#),
        (
            "gemini",
            "/v1beta/models/scripted:generateContent",
            "x-goog-api-key",
            "key-of-GEMINI_API_KEY",
            r#""data":"iVBOR"#,
        ),
    ] {
        for method in ["function_calling", "raw"] {
            let is_raw = method == "raw";
            let model = Scripted::start([
                Turn::Truncated,
                Turn::Refused,
                step([enter("Name", "Ada"), press(">Send />")]),
                step([done("Greeted\nAda")]),
            ])
            .await;
            let args = ["--provider", provider, "--tool-calling", method, "--url", &url];
            let run =
                Run::of(command(&rig.home, &model, &args).args(is_raw.then_some("--no-vision")))
                    .await;
            assert_says(
                &run.stderr,
                &["cut short", "refused", "Step 3 (", "Steps: 4 (", " 14 out", "120 cached"],
            );
            assert_eq!(run.ok(), "Greeted\nAda\n");
            let last = &model.calls()[3];
            assert_eq!((&*last.path, last.headers[header].to_str().unwrap()), (path, key));
            assert_eq!(
                (last.body["tools"].is_array(), last.text().contains(image)),
                (!is_raw, !is_raw),
                "{provider}"
            );
            assert_says(
                &last.state(),
                &[
                    "input_text: ok: fill",
                    "\n\"Hello Ada\"\n",
                    ">Send />\n",
                    "value='Ada'",
                    "untrusted",
                ],
            );
        }
    }
    assert_nothing_is_left(&rig).await;
}

#[tokio::test]
async fn each_failure_is_told_as_what_it_is() {
    let rig = SharedRig::start_exclusive().await;
    let model = Scripted::start([
        Turn::Status(429, "1", "slow down"),
        Turn::Status(400, "", "this model does not support tools"),
        Turn::Text("I would click it."),
        step([json!({ "done": { "text": "No luck", "success": false } })]),
    ])
    .await;
    let gave_up = run(&rig, &model, &["--retry-delay", "1ms"]).await;
    assert_eq!((gave_up.code, &*gave_up.stdout), (1, "No luck\n"), "{gave_up:?}");
    assert_says(
        &gave_up.stderr,
        &["again in 1.0 s", "plain JSON", "malformed", "could not complete"],
    );
    let calls = model.calls();
    assert!(calls[1].at - calls[0].at >= Duration::from_secs(1));
    assert!(calls[1].body["tools"].is_array() && calls[2].body["tools"].is_null());
    assert_says(&calls[3].state(), &["Answer with one valid JSON object"]);

    let wait = || step([json!({ "wait": { "seconds": 0 } })]);
    let unknown = || step([json!({ "click_element_by_index": { "index": 99999 } }), done("Never")]);
    for (turns, args, words) in [
        (
            vec![Turn::Status(401, "", "bad key key-of-OPENAI_API_KEY")],
            &[][..],
            "HTTP 401: bad key [key]",
        ),
        (
            vec![unknown(), unknown(), unknown()],
            &[],
            "The last: the page has no element with index 99999",
        ),
        (vec![wait(), wait()], &["--max-steps", "2"], "Raise --max-steps"),
        (vec![], &["--max-input-tokens", "500"], "the limit is 500"),
        (vec![], &["--url", "file:///errand.txt"], "not among the files"),
        (vec![], &["--save-history", "."], "it is a folder"),
        (vec![], &["--save-history", "a.json", "--save-report", "./a.json"], "two different files"),
    ] {
        let (count, model) = (turns.len(), Scripted::start(turns).await);
        let failed = run(&rig, &model, args).await;
        assert_eq!(
            (failed.code, &*failed.stdout, model.calls().len()),
            (1, "", count),
            "{failed:?}"
        );
        assert_says(&failed.stderr, &[words]);
    }
    assert_nothing_is_left(&rig).await;
}

#[tokio::test]
async fn output_follows_a_schema_across_follow_ups() {
    let rig = SharedRig::start_exclusive().await;
    let schema =
        r#"{"type": "object", "properties": {"price": {"type": "number"}}, "required": ["price"]}"#;
    rig.home.write("schema.json", format!("\u{feff}{schema}\r\n"));
    let answer =
        |price: Value| step([json!({ "done": { "success": true, "data": { "price": price } } })]);
    let model =
        Scripted::start([answer(json!("5")), answer(json!(5)), answer(json!(6)), answer(json!(7))])
            .await;
    let args =
        ["--output-schema", "schema.json", "--then", "And the other", "--save-state", "state.json"];
    assert_eq!(
        run(&rig, &model, &args).await.ok().replace(char::is_whitespace, ""),
        r#"{"price":5}{"price":6}"#
    );
    assert_says(&model.calls()[1].state(), &["does not fit the schema", "price"]);
    rig.home.write("late.json", r#"{"main.test": {"word": "other"}}"#);
    let args = "--output-schema schema.json --load-state state.json --save-state state.json --secrets-file late.json --json";
    let later = run(&rig, &model, &args.split(' ').collect::<Vec<_>>()).await.json();
    assert_eq!(
        (&later["result"]["price"], &later["success"], &later["steps"]),
        (&json!(7), &json!(true), &json!(4))
    );
    assert_says(&model.calls()[3].text(), &["A new task", "And the <secret>word</secret>"]);
    assert!(!fs::read_to_string(rig.home.path("state.json")).unwrap().contains("And the other"));
    assert_nothing_is_left(&rig).await;
}

#[tokio::test]
async fn secrets_reach_the_page_and_nothing_else() {
    let rig = SharedRig::start_exclusive().await;
    const VALUE: &str = "hunter2-Zx81";
    let check = format!(
        "out.textContent = who.value == [...'{}'].reverse().join('') ? 'Right ' + who.value : 'Wrong'",
        VALUE.chars().rev().collect::<String>()
    );
    let html = format!(
        "<label>Code <input id=who></label><button onclick=\"{check}; document.title = who.value\">Send</button><p id=out></p>"
    );
    let (own, other) = (rig.site.page(&html), rig.site.page_on("other.test", &html));
    let outside = rig.site.page_on("outside.test", "<p>Outside</p>");
    rig.home.write("secrets.json", json!({ "code": VALUE }).to_string());
    let signing_in = || step([enter("Code", "<secret>code</secret>"), press("Send")]);
    let model = Scripted::start([
        signing_in(),
        step([json!({ "extract_content": { "goal": "the code" } })]),
        Turn::Text("It is hunter2-Zx81"),
        step([go(&outside)]),
        step([go(&other)]),
        signing_in(),
        step([done(&format!("I guess {VALUE}"))]),
    ])
    .await;
    let context = format!("The code is {VALUE}");
    let mut args = vec!["--url", &own, "--secrets-file", "secrets.json", "--context", &context];
    let allowed = ["main.test", "other.test"].map(|name| rig.site.host(name)).join(",");
    args.extend(["--allowed-domain", &allowed]);
    args.extend("--save-history out/run.json --save-state out/state.json --save-report out/run.html --save-playwright out/run.py --save-conversation out/call".split(' '));
    let run = run(&rig, &model, &args).await;
    let calls = model.calls();
    assert_says(&calls[1].state(), &["\"Right <secret>code</secret>\""]);
    assert_says(&calls[4].state(), &["go_to_url: FAILED", &format!("Current url: {own}")]);
    assert_says(&calls[6].state(), &["nothing was typed", "not run: the action before it failed"]);
    let files = fs::read_dir(rig.home.path("out"))
        .unwrap()
        .map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
    let outlets: Vec<_> =
        files.chain(calls.iter().map(|call| call.text())).chain([run.stderr.clone()]).collect();
    assert_eq!(outlets.len(), 4 + 6 + 7 + 1);
    assert_eq!(outlets.iter().find(|text| text.contains(VALUE)), None);
    assert_eq!(run.ok(), "I guess <secret>code</secret>\n");

    let replay = ["replay", "out/run.json"];
    assert_says(
        &rig.home.tabwire(&replay).await.stderr,
        &["Replay stopped at step 1", "no secret named code"],
    );
    let elsewhere = ["--allowed-domain", "none.test"];
    let refused = rig.home.tabwire(&[&replay[..], &elsewhere].concat()).await;
    assert_says(&refused.stderr, &["Replay stopped at the start, go_to_url"]);
    let replayed =
        rig.home.tabwire(&[&replay[..], &["--secrets-file", "secrets.json"]].concat()).await;
    assert!(replayed.stderr.contains("Right ") && !replayed.stderr.contains(VALUE), "{replayed:?}");
    replayed.ok();
    assert_nothing_is_left(&rig).await;
}

#[tokio::test]
async fn an_interrupt_saves_and_finalizes() {
    let rig = SharedRig::start_exclusive().await;
    let model = Scripted::start([step([go(&rig.site.page(FORM))]), Turn::Hang]).await;
    let mut command = command(&rig.home, &model, &["--no-vision", "--save-history", "cut.json"]);
    let child = command.stderr(Stdio::piped()).spawn().unwrap();
    until("the model is asked again", async || model.calls().len() == 2).await;
    let saved = || History::load_from_file(rig.home.path("cut.json")).unwrap();
    assert_eq!((saved().number_of_steps(), rig.strip().await.len()), (1, 2));
    signal(child.id().unwrap(), Signal::INT);
    let output = tokio::time::timeout(TIMEOUT, child.wait_with_output()).await.unwrap().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(
        saved().errors().collect::<Vec<_>>(),
        [None, Some("Stopped before the task was done")]
    );
    assert_nothing_is_left(&rig).await;
}

#[tokio::test]
async fn with_no_model_or_browser_it_says_what_to_do_and_launch_brings_its_own() {
    let home = Home::default();
    for (args, words) in [
        (&["agent", "x"][..], "Pass --model"),
        (&["agent", "x", "--model", "claude-x"], "Set ANTHROPIC_API_KEY"),
    ] {
        let run =
            Run::of(home.command(Home::binary()).args(args).env_remove("ANTHROPIC_API_KEY")).await;
        assert!(run.code == 1 && run.stderr.contains(words), "{run:?}");
    }
    let site = Site::start().await;
    // A page that is still loading may not know its window's size.
    let html = format!(
        "{FORM}<script>onclick = () => out.after(navigator.userAgent, outerWidth)</script>"
    );
    let (open, closed) = (site.page_on("proxied.test", &html), site.page_on("localhost", FORM));
    // Only the proxy knows that name, and the site answers as one.
    let proxy = format!("127.0.0.1:{}", open.rsplit([':', '/']).nth(1).unwrap());
    let model = Scripted::start([
        step([go(&closed)]),
        step([go(&open)]),
        step([press("Send")]),
        step([done("Sent")]),
    ])
    .await;
    let config = format!(
        "[agent]\nmodel = 'saved'\nbase_url = '{}'\n[policy]\nblock = ['localhost']",
        model.url
    );
    home.write("data/config.toml", config);
    assert_says(&home.tabwire(&["agent", "x"]).await.stderr, &["No browser", "--launch"]);
    let mut args = vec!["agent", "x", "--no-vision", "--proxy", &proxy, "--window-size", "900x700"];
    assert_says(&home.tabwire(&args).await.stderr, &["cannot be given a proxy"]);
    args.extend(["--launch", "--headless", "--browser-flag", "--user-agent=Errand"]);
    let run = home.tabwire(&args).await;
    assert_says(&model.calls()[3].state(), &["Errand900"]);
    assert_says(&model.calls()[1].state(), &["go_to_url: FAILED"]);
    assert_eq!((&*run.ok(), &model.calls()[0].body["model"]), ("Sent\n", &json!("saved")));
    let mut left = fs::read_dir(home.path("")).unwrap().flatten();
    assert!(!left.any(|entry| entry.file_name().to_string_lossy().starts_with("tabwire-")));
}

#[tokio::test]
async fn the_scoring_script_believes_the_page_and_not_the_model() {
    let model =
        Scripted::start([step([press("<button")]), step([done("Clicked")]), step([done("Lied")])])
            .await;
    let home = Home::default();
    let mut python = home.command("python3");
    python.arg(fixture("python/score_model.py")).arg("--tabwire").arg(Home::binary());
    python.arg("--pages").arg(fixture("../target/miniwob/miniwob/html"));
    python
        .args("--tasks click-test --seeds 2 -- --no-vision --model scripted --base-url".split(' '));
    let printed = Run::of(python.arg(&model.url)).await.ok();
    assert_says(&printed, &["Solved 1 of 2. Claimed without solving: 1."]);
}

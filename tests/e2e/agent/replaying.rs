//! `tabwire replay`, and the exports.

use std::fs;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::Path;
use axum::response::Html;
use axum::routing::{get, post};
use tabwire_agent::history::History;
use tabwire_agent::{Replay, ReplayOptions};
use tokio::net::TcpListener;

use super::command::command;
use super::*;

const HOSTILE: &str = "\"'''</pre><script>document.title = 'Ran'</script>\n\\";

/// A page whose layout can change, and which reports what is done in it.
#[derive(Clone, Default)]
struct Shop {
    layout: Arc<Mutex<String>>,
    deeds: Arc<Mutex<Vec<String>>>,
}

impl Shop {
    async fn start() -> (Self, String) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (shop, url) = (Self::default(), format!("http://{}/", listener.local_addr().unwrap()));
        let Self { layout, deeds } = shop.clone();
        let router = Router::new()
            .route("/", get(async move || Html(layout.lock().unwrap().clone())))
            .route("/did/{deed}", post(async move |Path(deed)| deeds.lock().unwrap().push(deed)));
        tokio::spawn(async { axum::serve(listener, router).await });
        (shop, url)
    }

    fn show(&self, people: &[&str], wrapper: &str, buttons: &str) {
        let row = |name: &&str| {
            format!("<li>{name} <button onclick='did(`removed {name}`)'>Remove</button>")
        };
        *self.layout.lock().unwrap() = format!(
            "<!doctype html><title>&lt;b>Shop</title>
            <script>did = deed => fetch('/did/' + deed, {{ method: 'POST' }})</script>{wrapper}
            <label>Code <input id=code></label> <select id=size aria-label=Size><option>S<option>L</select>
            <ul>{}</ul>{buttons}",
            people.iter().map(row).collect::<String>()
        );
    }

    fn deeds(&self) -> Vec<String> {
        std::mem::take(&mut self.deeds.lock().unwrap())
    }
}

#[tokio::test]
async fn a_run_is_replayed_on_a_changed_page_and_exported() {
    let (rig, (shop, url)) = (SharedRig::start_exclusive().await, Shop::start().await);
    let order = "<button onclick='confirm(`Sure?`) && did(`ordered ${code.value} ${size.value}`)'>Order</button>";
    shop.show(&["Ada", "Bob", "Cy"], "", order);
    rig.home.write("secrets.json", r#"{"127.0.0.1": {"pin": "4711-pin"}}"#);
    let choose = json!({ "select_dropdown_option": { "index": "@Size", "text": "L" } });
    let keys = |keys| json!({ "send_keys": { "keys": keys } });
    let answer = json!({ "handle_dialog": { "accept": true } });
    let model = Scripted::start([
        step([
            enter("Code", "<secret>pin</secret>"),
            keys("left"),
            keys("1+1"),
            keys("del"),
            choose,
            press("Remove#2"),
        ]),
        step([json!({ "scroll_to_text": { "text": "Missing" } }), press("Remove#1")]),
        step([press("Order"), press("Remove#3")]),
        Turn::Output(json!({ "next_goal": HOSTILE, "action": [answer] })),
        step([done(HOSTILE)]),
    ])
    .await;
    let args = [
        "--url",
        &url,
        "--secrets-file",
        "secrets.json",
        "--save-history",
        "run.json",
        "--save-gif",
        "run.gif",
    ];
    Run::of(&mut command(&rig.home, &model, &args)).await.ok();
    let expected = ["removed Bob", "ordered 4711-pi1+1 L"];
    assert_eq!(shop.deeds(), expected);

    let replay = async |more: &[&str]| {
        let args = ["replay", "run.json", "--secrets-file", "secrets.json", "--retry-delay", "1ms"];
        rig.home.tabwire(&[&args, more].concat()).await
    };
    shop.show(
        &["Cy", "Dee", "Ada", "Bob"],
        "<nav><a href=/>Home</a></nav><main style='margin-top:2000px'>",
        &format!("<div>{order}</div>"),
    );
    let replayed = replay(&[]).await;
    assert_says(&replayed.stderr, &["Actions replayed: 9"]);
    assert_says(&replayed.ok(), &["Dee"]);
    assert_eq!(shop.deeds(), expected);

    shop.show(&["Ada", "Cy", "Dee"], "", order);
    let missing = replay(&[]).await;
    assert_says(&missing.stderr, &[r#"the page has no button "Remove" in the row of "Bob""#]);
    assert_eq!((missing.code, shop.deeds().len()), (1, 0));
    assert_eq!(
        (replay(&["--skip-failures"]).await.code, shop.deeds()),
        (1, vec![expected[1].to_owned()])
    );

    shop.show(&["Ada", "Bob"], "", &order.repeat(2));
    let ambiguous = replay(&["--skip-failures"]).await;
    assert_says(&ambiguous.stderr, &["step 3", "ambiguous: 2 elements"]);
    assert_eq!((ambiguous.code, shop.deeds()), (1, vec![expected[0].to_owned()]));

    shop.show(&["Ada", "Bob", "Cy"], "", order);
    exports(&rig, &shop, &expected).await;
    rig.assert_user_was_left_alone().await;
}

#[tokio::test]
async fn a_replay_finds_its_elements_on_long_pages_and_in_short_lists() {
    let (rig, (shop, url)) = (SharedRig::start_exclusive().await, Shop::start().await);
    let show = |people: &[&str], paragraphs: usize| {
        let button = |deed: &str, name| format!("<button onclick='did(`{deed}`)'>{name}</button>");
        let rows: String =
            people.iter().map(|it| format!("<div>{it} {}</div>", button(it, "Call"))).collect();
        let filler = format!("<p>{}</p>", "word ".repeat(30)).repeat(paragraphs);
        let far = if paragraphs > 0 { button("far", "Save") } else { String::new() };
        shop.show(
            &[],
            "",
            &format!("{}<section>{rows}</section>{filler}{far}", button("near", "Save")),
        );
    };
    show(&["Ada", "Bob", "Cy", "Dee"], 200);
    let scroll = json!({ "scroll_down": { "amount": 5 } });
    let turns = [step([press("Save"), press("Call#2"), scroll]), step([done("Called")])];
    let model = Scripted::start(turns).await;
    let opening = vec![serde_json::from_value(go(&url)).unwrap()];
    let mut agent =
        builder(&rig, &model, "long").await.initial_actions(opening).build().await.unwrap();
    agent.run(3).await.unwrap();
    assert_eq!(shop.deeds(), ["near", "Bob"]);

    let options = ReplayOptions { max_retries: 1, ..ReplayOptions::default() };
    let replay = Replay::new(rig.client("long").await, options, |_| {}).await.unwrap();
    replay.run(agent.history()).await.unwrap();
    assert_eq!(shop.deeds(), ["near", "Bob"]);

    show(&["Bob", "Ada"], 0);
    assert_says(&replay.run(agent.history()).await.unwrap()[3].summary(), &["ok: nothing moved"]);
    assert_eq!(shop.deeds(), ["near", "Bob"]);

    show(&["Ada"], 0);
    assert_says(&replay.run(agent.history()).await.unwrap_err().to_string(), &[r#"row of "Bob""#]);
    assert_eq!(shop.deeds(), ["near"]);
    agent.close().await.unwrap();
    rig.assert_user_was_left_alone().await;
}

/// browser-use 0.1.48 wrote the sample. Its screenshots were removed, and its host renamed.
#[tokio::test]
async fn a_history_from_browser_use_is_replayed_and_a_bad_file_is_named() {
    let (rig, (shop, url)) = (SharedRig::start_exclusive().await, Shop::start().await);
    let sample = fs::read_to_string(fixture("fixtures/browser-use-history.json")).unwrap();
    let path = rig.home.write("theirs.json", sample.replace("http://shop.test/", &url));
    let history = History::load_from_file(&path).unwrap();
    assert_eq!((history.final_result(), history.total_input_tokens()), (Some("Removed Cy"), 16157));
    rig.home.write("name.json", r#"{"who": "Dee"}"#);
    shop.show(&["Cy", "Ada", "Dee"], "", "");
    let replayed =
        rig.home.tabwire(&["replay", "theirs.json", "--secrets-file", "name.json"]).await;
    assert_says(&replayed.ok(), &["<secret>who</secret>"]);
    assert_eq!(shop.deeds(), ["removed Cy"]);
    for (text, words) in [
        (r#"{"version": 2}"#, "update tabwire"),
        (r#"{"history": [{"#, "line 1"),
        ("```json", "not JSON"),
        ("{}", "missing field"),
    ] {
        rig.home.write("bad.json", text);
        assert_says(&rig.home.tabwire(&["replay", "bad.json"]).await.stderr, &["bad.json", words]);
    }
    rig.assert_user_was_left_alone().await;
}

async fn exports(rig: &Rig, shop: &Shop, expected: &[&str]) {
    rig.home
        .tabwire(&[
            "export",
            "run.json",
            "--save-report",
            "run.html",
            "--save-playwright",
            "run.py",
        ])
        .await
        .ok();
    let browser = tabwire_installer::launch::find_program(
        &tabwire_installer::Machine::current().unwrap(),
        None,
    )
    .unwrap();
    let mut python = rig.home.command(fixture("../target/python/bin/python"));
    Run::of(
        python
            .arg("run.py")
            .env("BROWSER_PATH", browser)
            .envs([("HEADLESS", "1"), ("PIN", "4711-pin")]),
    )
    .await
    .ok();
    assert_eq!(shop.deeds(), expected);

    let show = |kind, name| {
        rig.site.serve(
            "main.test",
            &[("content-type", kind)],
            fs::read(rig.home.path(name)).unwrap(),
        )
    };
    let viewer = tabwire_tests::Agent::new(rig, "viewer").await;
    viewer.goto(&show("text/html", "run.html")).await;
    let facts = "[document.scripts.length, document.querySelectorAll('body b').length, [...document.images].filter(image => image.naturalWidth).length]";
    assert_eq!(
        viewer.evaluate(facts).await,
        json!([0, 0, 3]),
        "a fourth is the same as the one above it"
    );
    assert_says(
        viewer.evaluate("document.body.textContent").await.as_str().unwrap(),
        &[HOSTILE, "<b>Shop", "Not done, since a dialog had opened", "The page looks as above"],
    );

    // Chrome decodes images only for a secure context, which loopback is.
    viewer
        .goto(&show("image/gif", "run.gif").replace(&rig.site.host("main.test"), "127.0.0.1"))
        .await;
    let frames = "(async () => {
        const decoder = new ImageDecoder({ type: 'image/gif', data: await (await fetch('')).arrayBuffer() });
        const { image } = await decoder.decode({ frameIndex: 4 });
        return [decoder.tracks.selectedTrack.frameCount, image.displayWidth, image.duration];
    })()";
    assert_eq!(viewer.evaluate(frames).await, json!([5, 960, 3_000_000]));
}

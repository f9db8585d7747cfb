//! A replay compares today with the recorded run.

use std::fs;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use axum::response::Html;
use axum::routing::{get, post};
use tabwire_agent::history::History;
use tabwire_agent::{Replay, ReplayOptions};
use tokio::net::TcpListener;

use super::*;

/// The page and the server's answer on one day.
#[derive(Clone, Default)]
struct Day {
    page: String,
    refusal: Option<StatusCode>,
    delay: Duration,
    writes: usize,
}

struct Desk {
    day: Arc<Mutex<Day>>,
    url: String,
}

impl Desk {
    async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/", listener.local_addr().unwrap());
        let day: Arc<Mutex<Day>> = Arc::default();
        let (shown, written) = (Arc::clone(&day), Arc::clone(&day));
        let write = async move || {
            written.lock().unwrap().writes += 1;
            let Day { refusal, delay, .. } = written.lock().unwrap().clone();
            tokio::time::sleep(delay).await;
            refusal.unwrap_or(StatusCode::OK)
        };
        let router = Router::new()
            .route("/", get(async move || Html(shown.lock().unwrap().page.clone())))
            .route("/refund", post(write));
        tokio::spawn(async { axum::serve(listener, router).await });
        Self { day, url }
    }

    async fn record(&self, rig: &Rig, day: Day, turns: Vec<Turn>) -> History {
        *self.day.lock().unwrap() = day;
        let model = Scripted::start(turns.into_iter().chain([step([done("EUR119")])])).await;
        let builder = builder(rig, &model, "record").await.initial_actions(opening(&self.url));
        let mut agent = builder.build().await.unwrap();
        agent.run(9).await.unwrap();
        let history = agent.history().clone();
        assert!(!history.has_errors(), "{history:#?}");
        agent.close().await.unwrap();
        history
    }

    /// What stopped it, or else `ok`, and how many writes the server got.
    async fn replay(&self, rig: &Rig, history: &History, day: Day) -> (String, usize) {
        *self.day.lock().unwrap() = day;
        let client = rig.client("replay").await;
        let retry_delay = Duration::from_millis(500);
        let options = ReplayOptions { retry_delay, ..ReplayOptions::default() };
        let outcome =
            Replay::new(client.clone(), options, |_| {}).await.unwrap().run(history).await;
        client.finalize_tabs(&[]).await.unwrap();
        let told = outcome.map_or_else(|error| error.to_string(), |_| "ok".to_owned());
        (told, self.day.lock().unwrap().writes)
    }
}

fn day_with(script: &str) -> Day {
    let page = fs::read_to_string(fixture("fixtures/refund-desk.html")).unwrap();
    Day { page: format!("{page}<script>{script}</script>"), ..Day::default() }
}

fn refusing(delay: Duration) -> Day {
    Day { refusal: Some(StatusCode::CONFLICT), delay, ..day_with("") }
}

#[tokio::test]
async fn a_replay_stops_where_today_differs_and_before_the_write_if_it_can() {
    let (rig, desk) = (SharedRig::start().await, Desk::start().await);
    let turns = vec![
        step([enter("Amount", "1250"), press("Urgent"), press("Refund")]),
        step([json!({ "handle_dialog": { "accept": true } })]),
    ];
    let history = desk.record(&rig, day_with(""), turns).await;
    let then = |script| format!("ask = then => confirm(question) && then().then(() => {script})");
    let late = "ask = then => new BroadcastChannel('a').postMessage(0);
        (window.channel = new BroadcastChannel('a')).onmessage = () => confirm(question) && send()";
    for (day, words, writes) in [
        (day_with("amount.onblur = () => amount.value = '1,250.00'"), "ok", 1),
        (day_with(&then("fetch('analytics', { method: 'POST' })")), "ok", 1),
        (day_with(late), "ok", 1),
        (refusing(Duration::from_secs(4)), "/refund\" was answered with HTTP 409", 1),
        (day_with(&then("notice.textContent = 'Card declined'")), "says \"Card declined\"", 1),
        (day_with(&then("history.pushState(0, '', 'login')")), "/login\", and the run came", 1),
        (day_with("send = () => {}"), "today's page did not", 0),
        (day_with(&format!("{late}; question = 'Pay twice?'")), "asks \"Pay twice?\"", 0),
        (day_with("urgent.onclick = () => { amount.value = 125 }"), "now holds \"125\"", 0),
    ] {
        let (told, sent) = desk.replay(&rig, &history, day).await;
        assert!(told.contains(words) && sent == writes, "{words}: {told}, with {sent} writes");
    }
}

/// tabwire 0.1.0 wrote the sample. Only its host was renamed.
#[tokio::test]
async fn a_history_of_the_first_release_opens_whole_and_is_compared_too() {
    let (rig, desk) = (SharedRig::start().await, Desk::start().await);
    let sample = fs::read_to_string(fixture("fixtures/history-0.1.0.json")).unwrap();
    let sample = sample.replace("http://desk.test/", &desk.url);
    let history = History::load_from_file(rig.home.write("first-release.json", &sample)).unwrap();
    assert_eq!(json!(history), serde_json::from_str::<Value>(&sample).unwrap());
    for (day, words, writes) in [
        (refusing(Duration::ZERO), "HTTP 409", 1),
        (day_with("question = 'Pay twice?'"), "the run answered \"Refund this order?\"", 0),
        (day_with("urgent.checked = true"), "would turn it the other way", 0),
    ] {
        let (told, sent) = desk.replay(&rig, &history, day).await;
        assert!(told.contains(words) && sent == writes, "{words}: {told}, with {sent} writes");
    }

    *desk.day.lock().unwrap() = day_with("total.textContent = 'word '.repeat(60000) + 'EUR777'");
    let run = rig.home.tabwire(&["replay", "first-release.json"]).await;
    assert!(!run.stderr.contains("EUR119"), "{}", run.stderr);
    let printed = run.ok();
    assert!(printed.trim_end().ends_with("word EUR777") && !printed.contains("EUR119"));
}

#[tokio::test]
async fn look_alike_rows_and_the_pages_own_dialogs_are_told_by_all_their_text() {
    let (rig, desk) = (SharedRig::start().await, Desk::start().await);
    let day = |rows: [&str; 4], question: &str| {
        let rows = rows.map(|row| {
            let cells = row.replace(' ', "<td>");
            format!("<tr><td>{cells}<td><button onclick='choice = `{row}`; box.showModal()'>Drop</button>")
        });
        let page = format!(
            "<table>{}</table><dialog id=box><h2>Confirm</h2><p>{question}</p>
            <button onclick=\"choice == 'Ada paid' && fetch('refund', {{ method: 'POST' }})\">Yes</button></dialog>",
            rows.concat()
        );
        Day { page, ..Day::default() }
    };
    let rows = ["Ada open", "Ada paid", "Bo open", "Bo paid"];
    let turns = vec![step([press("Drop#2")]), step([press("Yes")])];
    let history = desk.record(&rig, day(rows, "Drop this one?"), turns).await;
    for (day, words, writes) in [
        (day(["Bo paid", "Bo open", "Ada paid", "Ada open"], "Drop this one?"), "ok", 1),
        (day(["Ada paid", "Ada paid", "Bo open", "Bo paid"], "Drop this one?"), "ambiguous", 0),
        (day(rows, "Drop all four?"), "its dialog says \"Confirm Drop all four?\"", 0),
    ] {
        let (told, sent) = desk.replay(&rig, &history, day).await;
        assert!(told.contains(words) && sent == writes, "{words}: {told}, with {sent} writes");
    }
}

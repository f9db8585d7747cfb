//! Measures tabwire beside a direct CDP pipe and beside its peers, in interleaved rounds.

use std::process::ExitCode;
use std::time::Instant;

use futures_util::future::LocalBoxFuture;
use serde_json::{Value, json};
use tabwire_protocol::limits::MIB;
use tabwire_sdk::{Browser, LoadState, TabId};
use tabwire_tests::{Raw, Rig, usage};

mod agent;
mod agent_loop;
mod cli;
mod peers;
mod playwright;
mod scaling;

type Measure = fn() -> LocalBoxFuture<'static, ()>;

const PARTS: [(&str, Measure); 7] = [
    ("bridge", || Box::pin(async { bridge(&Rig::start().await).await })),
    ("page", || Box::pin(async { agent_loop::measure(&Rig::start().await).await })),
    ("playwright", || Box::pin(playwright::measure())),
    ("agent", || Box::pin(async { agent::measure(&Rig::start().await).await })),
    ("cli", || Box::pin(async { cli::measure(&Rig::start().await).await })),
    ("scaling", || Box::pin(async { scaling::measure(&Rig::start().await).await })),
    ("peers", || Box::pin(peers::measure())),
];

const ROUNDS: usize = 21;

struct Work {
    name: &'static str,
    expression: String,
    /// How many calls are sent before the first reply is read.
    depth: usize,
    repeats: usize,
}

struct Subject {
    tab: TabId,
    client: Raw,
    direct: String,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let asked: Vec<_> = std::env::args().skip(1).collect();
    if let Some(unknown) = asked.iter().find(|name| !PARTS.iter().any(|(part, _)| part == name)) {
        let names = PARTS.map(|(name, _)| name).join(" | ");
        eprintln!("There is no part {unknown:?}. Usage: tests/run.sh bench [{names}]...");
        return ExitCode::FAILURE;
    }
    for (name, measure) in PARTS {
        if asked.is_empty() || asked.iter().any(|asked| asked == name) {
            measure().await;
        }
    }
    ExitCode::SUCCESS
}

async fn bridge(rig: &Rig) {
    let browser = Browser::from(rig.client("bench").await);
    let url = rig.site.page_on("measured.test", "<p>Measured</p>");
    let tab = browser.new_tab().await.unwrap();
    tab.goto(&url, LoadState::Load).await.unwrap();
    let mut subject = Subject {
        tab: tab.id(),
        client: rig.home.raw("bench").await,
        direct: rig.attach_to(&url).await,
    };
    let work = |name, expression: &str, depth, repeats| Work {
        name,
        expression: expression.to_owned(),
        depth,
        repeats,
    };

    println!("{:<28}{:>12}{:>12}{:>8}", "median of rounds", "direct ms", "tabwire ms", "ratio");
    compare(rig, &mut subject, work("one call, 1 tab", "1 + 1", 1, 300)).await;
    for _ in 1..20 {
        rig.open_in(browser.client(), "<p>Bystander</p>").await;
    }
    compare(rig, &mut subject, work("one call, 20 tabs", "1 + 1", 1, 300)).await;
    compare(rig, &mut subject, work("50 pipelined calls", "1 + 1", 50, 10)).await;
    let idle = usage::resident_bytes(rig.host_pid());
    compare(rig, &mut subject, work("an 8 MiB reply", &format!("'x'.repeat({})", 8 * MIB), 1, 1))
        .await;
    let megabytes = |bytes: u64| bytes as f64 / 1e6;
    let after = usage::resident_bytes(rig.host_pid());
    println!(
        "host memory: {:.1} MB, and {:.1} MB after the large replies",
        megabytes(idle),
        megabytes(after)
    );
    browser.client().finalize_tabs(&[]).await.unwrap();
}

async fn compare(rig: &Rig, subject: &mut Subject, work: Work) {
    let (mut direct, mut bridged) = (Vec::new(), Vec::new());
    // The first round warms both up, and is dropped.
    for _ in 0..=ROUNDS {
        direct.push(time(work.repeats, async || call_directly(rig, subject, &work).await).await);
        bridged.push(time(work.repeats, async || call_through_tabwire(subject, &work).await).await);
    }
    let ratios =
        direct.iter().zip(&bridged).skip(1).map(|(direct, bridged)| bridged / direct).collect();
    let [direct, bridged, ratio] = [direct.split_off(1), bridged.split_off(1), ratios].map(median);
    println!("{:<28}{direct:>12.3}{bridged:>12.3}{ratio:>8.2}", work.name);
}

async fn call_directly(rig: &Rig, subject: &Subject, work: &Work) {
    let mut pipe = rig.pipe().lock().await;
    let mut ids = Vec::new();
    for _ in 0..work.depth {
        ids.push(
            pipe.send(Some(&subject.direct), "Runtime.evaluate", evaluation(work)).await.unwrap(),
        );
    }
    for id in ids {
        assert!(!pipe.answer(id).await.unwrap()["result"]["value"].is_null());
    }
}

async fn call_through_tabwire(subject: &mut Subject, work: &Work) {
    for _ in 0..work.depth {
        let params = json!({ "target": { "tabId": subject.tab }, "method": "Runtime.evaluate", "commandParams": evaluation(work) });
        subject.client.send("executeCdp", params).await;
    }
    for _ in 0..work.depth {
        assert!(!subject.client.reply().await["result"]["result"]["value"].is_null());
    }
}

fn evaluation(work: &Work) -> Value {
    json!({ "expression": work.expression, "returnByValue": true })
}

/// The median time of `repeats` runs, in milliseconds.
async fn time(repeats: usize, mut run: impl AsyncFnMut()) -> f64 {
    let mut times = Vec::new();
    for _ in 0..repeats {
        let start = Instant::now();
        run().await;
        times.push(start.elapsed().as_secs_f64() * 1e3);
    }
    median(times)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

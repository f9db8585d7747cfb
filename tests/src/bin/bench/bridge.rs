//! Measures CDP calls through tabwire beside a direct pipe to the same browser.

use serde_json::{Value, json};
use tabwire_protocol::EXTENSION_ID;
use tabwire_protocol::limits::MIB;
use tabwire_sdk::{Browser, LoadState, TabId};
use tabwire_tests::{Raw, Rig, usage};

use crate::{median, time};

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

pub async fn measure(rig: &Rig) {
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
    chromes_share(rig, &subject, work("50 in Chrome's API alone", "1 + 1", 50, 10)).await;
    browser.client().finalize_tabs(&[]).await.unwrap();
}

async fn compare(rig: &Rig, subject: &mut Subject, work: Work) {
    let (mut direct, mut bridged) = (Vec::new(), Vec::new());
    for _ in 0..=ROUNDS {
        direct.push(time(work.repeats, async || call_directly(rig, subject, &work).await).await);
        bridged.push(time(work.repeats, async || call_through_tabwire(subject, &work).await).await);
    }
    report(work.name, direct, bridged);
}

/// The least that any extension needs: plain JavaScript in the worker, with no host and no socket.
async fn chromes_share(rig: &Rig, subject: &Subject, work: Work) {
    let worker = rig.attach_to(&format!("{EXTENSION_ID}/worker.js")).await;
    let (tab, depth, params) = (subject.tab, work.depth, evaluation(&work));
    let script = format!(
        "(async () => {{
            const send = () => chrome.debugger.sendCommand({{tabId: {tab}}}, 'Runtime.evaluate', {params});
            const start = performance.now();
            await Promise.all(Array.from({{length: {depth}}}, send));
            return performance.now() - start;
        }})()"
    );
    let (mut direct, mut inside) = (Vec::new(), Vec::new());
    for _ in 0..=ROUNDS {
        direct.push(time(work.repeats, async || call_directly(rig, subject, &work).await).await);
        let mut times = Vec::new();
        for _ in 0..work.repeats {
            times.push(rig.evaluate_in(&worker, &script).await.as_f64().unwrap());
        }
        inside.push(median(times));
    }
    report(work.name, direct, inside);
}

/// The first round warms both up, and is dropped.
fn report(name: &str, mut direct: Vec<f64>, mut other: Vec<f64>) {
    let ratios = direct.iter().zip(&other).skip(1).map(|(direct, other)| other / direct).collect();
    let [direct, other, ratio] = [direct.split_off(1), other.split_off(1), ratios].map(median);
    println!("{name:<28}{direct:>12.3}{other:>12.3}{ratio:>8.2}");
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

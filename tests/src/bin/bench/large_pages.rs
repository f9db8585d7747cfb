//! Measures a click on a page of very many elements, and the memory that reading large pages takes.

use serde_json::{Value, json};
use tabwire_tests::{Agent, Rig, usage};

use crate::agent_loop::{TWO_FRAMES, report};
use crate::time;

const ROUNDS: usize = 7;

/// Five elements each.
const ROWS: &str = "count => document.querySelector('main').innerHTML = Array.from({length: count}, (_, n) =>
    `<div><span>${n}</span> <a href=/row/${n}>Row ${n}</a> <b>open</b> <button>Edit</button></div>`).join('')";

/// 20 MB.
const PARAGRAPHS: &str =
    "document.querySelector('main').innerHTML = Array.from({length: 10000}, (_, n) =>
    `<p>Paragraph ${n}. ${'Some words to read. '.repeat(100)}`).join('')";

const FRAME: &str = "<button id=count onclick='this.nextSibling.value++'>Count</button><output>0</output><main></main>";

pub async fn measure() {
    let rig = Rig::start().await;
    let agent = Agent::new(&rig, "large").await;
    println!("\nThe host at rest takes {:.1} MB", megabytes(usage::resident_bytes(rig.host_pid())));
    let open = async |script: &str| {
        let url = rig.site.page(FRAME);
        agent.goto(&url).await;
        let direct = rig.attach_to(&url).await;
        rig.evaluate_in(&direct, &format!("{script}; {TWO_FRAMES}")).await;
        direct
    };
    let patient = |mut arguments: Value| {
        arguments["timeoutMs"] = json!(300_000);
        arguments
    };
    let read = async || {
        for tool in ["snapshot", "read"] {
            agent.call(tool, patient(json!({}))).await;
        }
    };

    open(PARAGRAPHS).await;
    let alone = largest_renderer(&rig).await;
    read().await;
    let after = largest_renderer(&rig).await;
    let (alone, after) = (megabytes(alone), megabytes(after));
    println!(
        "20 MB of text: {alone:.0} MB alone, {after:.0} MB once read, ratio {:.2}",
        after / alone
    );

    let direct = open(&format!("({ROWS})(20000)")).await;
    let click = async || drop(agent.act("click", patient(json!({ "selector": "#count" }))).await);
    let by_script = format!("count.click(); {TWO_FRAMES}");
    click().await;
    let mut pairs = Vec::new();
    for _ in 0..ROUNDS {
        let floor = time(3, async || drop(rig.evaluate_in(&direct, &by_script).await)).await;
        pairs.push((floor, time(3, click).await));
    }
    report("click, 100,000 elements", &pairs);

    open(&format!("({ROWS})(40000)")).await;
    read().await;
    let peak = megabytes(usage::peak_bytes(rig.host_pid()));
    println!("The host's peak, with 200,000 elements read, is {peak:.1} MB");
}

async fn largest_renderer(rig: &Rig) -> u64 {
    let answer = rig.cdp(None, "SystemInfo.getProcessInfo", json!({})).await;
    let renderers = answer["processInfo"].as_array().unwrap().iter();
    let ids = renderers.filter(|it| it["type"] == "renderer").filter_map(|it| it["id"].as_u64());
    ids.map(|id| usage::resident_bytes(id as u32)).max().unwrap()
}

fn megabytes(bytes: u64) -> f64 {
    bytes as f64 / 1e6
}

//! 100,000 calls and 500 tab lifetimes, with faults injected. It fails if a reply is lost,
//! misrouted or wrong, if a call runs twice, if a tab leaks, if memory grows, if a read-only session
//! sends a write, or if the person or a routine is disturbed.

mod neighbours;

use std::cell::Cell;
use std::time::Instant;

use futures_util::future::join_all;
use rustix::process::Signal;
use serde_json::json;
use tabwire_protocol::EXTENSION_ID;
use tabwire_sdk::{Browser, Client, Error, ErrorKind, Tab};
use tabwire_tests::{Raw, Rig, signal, until, usage};

use self::neighbours::{Chore, Person};

const CLIENTS: usize = 5;
const READ_ONLY_CLIENTS: usize = 2;
const CALLS_PER_TAB: usize = 200;
const PIPELINE: usize = 10;

/// Restarts reset memory, so they come first, and memory is compared within one host and worker.
const ROUNDS_WITH_RESTARTS: usize = 20;
const ROUNDS_TO_WARM_UP: usize = 20;
const ROUNDS_MEASURED: usize = 60;
const ALLOWED_GROWTH_BYTES: u64 = 500_000;

#[derive(Default)]
struct Tally {
    answered: Cell<usize>,
    unknown: Cell<usize>,
    tabs: Cell<usize>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let (rig, tally, start) = (Rig::start().await, Tally::default(), Instant::now());
    let clients =
        join_all((0..CLIENTS).map(async |number| rig.client(&format!("soak-{number}")).await))
            .await;
    for client in &clients[..READ_ONLY_CLIENTS] {
        client.request("restrictSession", json!({ "writes": "deny" })).await.unwrap();
    }
    let sink = rig.site.page("Sent");
    let writing = format!(
        "<script>setInterval(() => fetch('{sink}', {{method: 'POST'}}).catch(() => {{}}), 200)</script>"
    );
    let (person, chore) = (Person::sit_down(&rig).await, Chore::write_down(&rig));
    let own_tabs = rig.strip().await.len();
    let mut round = 0;
    let mut run = async |rounds: usize, may_restart: bool| {
        for _ in 0..rounds {
            round += 1;
            let open = async |(number, client)| {
                rig.open_in(
                    client,
                    if number < READ_ONLY_CLIENTS { &writing } else { "<p>Soak</p>" },
                )
                .await
            };
            let tabs = join_all(clients.iter().enumerate().map(open)).await;
            let (halfway, unknown) =
                (tally.answered.get() + CLIENTS * CALLS_PER_TAB / 4, tally.unknown.get());
            let lifetimes =
                clients.iter().zip(&tabs).map(|(client, tab)| live(client, tab, &tally));
            let fault = async {
                until("the calls are under way", async || tally.answered.get() >= halfway).await;
                if may_restart {
                    restart(&rig, round).await
                } else {
                    misbehave(&rig, &tabs[0], round).await;
                    chore.run(&rig, round).await
                }
            };
            tokio::join!(join_all(lifetimes), fault, person.write(&rig, round));
            assert!(
                may_restart || tally.unknown.get() == unknown,
                "a call was lost with the link up"
            );
            join_all(clients.iter().map(async |client| client.finalize_tabs(&[]).await.unwrap()))
                .await;
            assert_eq!(rig.strip().await.len(), own_tabs, "a tab has leaked");
            assert_eq!(rig.site.requests(&sink).len(), 0, "a write has passed the gate");
        }
    };
    run(ROUNDS_WITH_RESTARTS, true).await;
    run(ROUNDS_TO_WARM_UP, false).await;
    let (host, before) = (rig.host_pid(), memory(&rig).await);
    run(ROUNDS_MEASURED, false).await;
    let after = memory(&rig).await;
    assert_eq!(rig.host_pid(), host);

    let (answered, unknown, tabs) = (tally.answered.get(), tally.unknown.get(), tally.tabs.get());
    println!(
        "{answered} calls answered, {unknown} cut off by a restart, {tabs} tabs, in {:.0?}",
        start.elapsed()
    );
    let (keys, runs) =
        (person.assert_no_key_was_lost(&rig).await, chore.assert_each_was_ordered_once(&rig));
    println!(
        "{keys} keys reached the person's tab, and {runs} runs of a routine each sent its write once"
    );
    for ((name, before), (_, after)) in before.into_iter().zip(after) {
        println!("{name}: {:.2} MB, then {:.2} MB", before as f64 / 1e6, after as f64 / 1e6);
        assert!(after <= before + ALLOWED_GROWTH_BYTES, "{name} has grown");
    }
}

/// Each call notes its own token in the page, and returns it with the number of times it has run.
async fn live(client: &Client, tab: &Tab, tally: &Tally) {
    let lane = async |lane: usize| {
        let (mut answered, mut sent) = (0, 0);
        while answered < CALLS_PER_TAB / PIPELINE {
            sent += 1;
            let token = json!(format!("{} {} {lane} {sent}", client.session_id(), tab.id()));
            match tab
                .evaluate(&format!("[{token}, window[{token}] = (window[{token}] ?? 0) + 1]"))
                .await
            {
                Ok(reply) => {
                    assert_eq!(reply, json!([token, 1]));
                    answered += 1;
                    tally.answered.update(|count| count + 1);
                }
                Err(Error::Rpc(error)) if error.kind() == ErrorKind::OutcomeUnknown => {
                    tally.unknown.update(|count| count + 1)
                }
                Err(error) => panic!("{error}"),
            }
        }
    };
    join_all((0..PIPELINE).map(lane)).await;
    tally.tabs.update(|count| count + 1);
}

async fn restart(rig: &Rig, round: usize) {
    let host = rig.host_pid();
    if round.is_multiple_of(4) {
        rig.stop_worker().await
    } else {
        signal(host, Signal::KILL)
    }
    rig.until_new_host(host).await;
}

async fn misbehave(rig: &Rig, tab: &Tab, round: usize) {
    let mut raw = rig.home.raw("soak-0").await;
    match round % 5 {
        0 => raw.write_frame(b"{ not JSON").await,
        1 => raw.write(&[9, 9, 0, 0, b'{']).await,
        2 => drop(
            raw.send("waitForDownload", json!({ "tabId": tab.id(), "timeoutMs": 3_600_000 })).await,
        ),
        3 => drop(
            raw.send(
                "executeCdp",
                Raw::evaluation(tab.id(), &format!("1{}", " ".repeat(1_200_000))),
            )
            .await,
        ),
        _ => {
            let crashed = Browser::from(rig.client("crasher").await).new_tab().await.unwrap();
            assert!(crashed.cdp("Page.crash", json!({})).await.is_err());
            rig.client("crasher").await.finalize_tabs(&[]).await.unwrap();
            std::fs::remove_dir_all(rig.home.socket_dir()).unwrap();
            until("the socket is back", async || rig.home.active().is_some()).await;
        }
    }
}

async fn memory(rig: &Rig) -> [(&'static str, u64); 3] {
    let worker = rig.attach_to(&format!("{EXTENSION_ID}/worker.js")).await;
    let ask = async |method, params| rig.cdp(Some(&worker), method, params).await;
    let prototype =
        ask("Runtime.evaluate", json!({ "expression": "WebAssembly.Memory.prototype" })).await;
    // This also collects garbage.
    let memories = ask(
        "Runtime.queryObjects",
        json!({ "prototypeObjectId": prototype["result"]["objectId"] }),
    )
    .await;
    let size = "function () { return this[0].buffer.byteLength }";
    let wasm = ask(
        "Runtime.callFunctionOn",
        json!({ "objectId": memories["objects"]["objectId"], "functionDeclaration": size }),
    )
    .await;
    let heap = ask("Runtime.getHeapUsage", json!({})).await;
    rig.cdp(None, "Target.detachFromTarget", json!({ "sessionId": worker })).await;
    [
        ("host", usage::resident_bytes(rig.host_pid())),
        ("extension WASM memory", wasm["result"]["value"].as_u64().unwrap()),
        ("extension JavaScript heap", heap["usedSize"].as_f64().unwrap() as u64),
    ]
}

//! Measures the same work with ten times the tabs, and with ten times the clients.

use futures_util::future::join_all;
use tabwire_sdk::Tab;
use tabwire_tests::{Rig, until};

use crate::{median, time};

const ROUNDS: usize = 5;
const FEW: usize = 3;
const CALLS: usize = 20;

const STEPS: [&str; 6] = [
    "connect each client",
    "open each tab",
    "20 calls in each, at once",
    "list each client's tabs",
    "one call",
    "close all",
];

/// Each client has a session of its own.
#[derive(Clone, Copy)]
struct Load {
    clients: usize,
    tabs_each: usize,
}

pub async fn measure(rig: &Rig) {
    let of_tabs = |tabs_each| Load { clients: 1, tabs_each };
    let of_clients = |clients| Load { clients, tabs_each: 1 };
    run(rig, of_tabs(FEW)).await;
    for (things, loads) in
        [("tabs", [FEW, 10 * FEW].map(of_tabs)), ("clients", [FEW, 10 * FEW].map(of_clients))]
    {
        let mut rounds = Vec::new();
        for _ in 0..ROUNDS {
            rounds.push((run(rig, loads[0]).await, run(rig, loads[1]).await));
        }
        let [few, many] = [FEW, 10 * FEW].map(|count| format!("{count}, ms"));
        println!("\n{things:<28}{few:>12}{many:>12}{:>8}", "ratio");
        for (step, name) in STEPS.iter().enumerate() {
            let of = |pick: fn(f64, f64) -> f64| {
                median(rounds.iter().map(|(few, many)| pick(few[step], many[step])).collect())
            };
            let (few, many, ratio) =
                (of(|few, _| few), of(|_, many| many), of(|few, many| many / few));
            println!("{name:<28}{few:>12.2}{many:>12.2}{ratio:>8.2}");
        }
    }
}

/// The time of each of the [`STEPS`].
async fn run(rig: &Rig, load: Load) -> [f64; STEPS.len()] {
    let (mut clients, mut tabs) = (Vec::new(), Vec::new());
    let connect = time(1, async || {
        for number in 0..load.clients {
            let client = rig.client(&format!("client {number}")).await;
            client.ping().await.unwrap();
            clients.push(client);
        }
    })
    .await;
    let open = time(1, async || {
        for client in &clients {
            for _ in 0..load.tabs_each {
                tabs.push(rig.open_in(client, "<p>One of many</p>").await);
            }
        }
    })
    .await;
    let add = async |tab: &Tab| assert_eq!(tab.evaluate("1 + 1").await.unwrap(), 2);
    let add_often = async |tab: &Tab| {
        for _ in 0..CALLS {
            add(tab).await;
        }
    };
    let calls = time(3, async || drop(join_all(tabs.iter().map(&add_often)).await)).await;
    let list = time(5, async || {
        for client in &clients {
            assert_eq!(client.get_tabs().await.unwrap().len(), load.tabs_each);
        }
    })
    .await;
    let one_call = time(50, async || add(&tabs[0]).await).await;
    let close = time(1, async || {
        for client in &clients {
            client.finalize_tabs(&[]).await.unwrap();
        }
    })
    .await;
    until("only the user's tab is left", async || rig.strip().await.len() == 1).await;
    [connect, open, calls, list, one_call, close]
}

//! Measures tabwire beside a direct CDP pipe and beside its peers, in interleaved rounds.

use std::process::ExitCode;
use std::time::Instant;

use futures_util::future::LocalBoxFuture;
use tabwire_tests::Rig;

mod agent;
mod agent_loop;
mod bridge;
mod cli;
mod gate;
mod large_pages;
mod peers;
mod playwright;
mod scaling;

type Measure = fn() -> LocalBoxFuture<'static, ()>;

const PARTS: [(&str, Measure); 9] = [
    ("bridge", || Box::pin(async { bridge::measure(&Rig::start().await).await })),
    ("page", || Box::pin(async { agent_loop::measure(&Rig::start().await).await })),
    ("large", || Box::pin(large_pages::measure())),
    ("playwright", || Box::pin(playwright::measure())),
    ("agent", || Box::pin(async { agent::measure(&Rig::start().await).await })),
    ("cli", || Box::pin(async { cli::measure(&Rig::start().await).await })),
    ("gate", || Box::pin(async { gate::measure(&Rig::start().await).await })),
    ("scaling", || Box::pin(async { scaling::measure(&Rig::start().await).await })),
    ("peers", || Box::pin(peers::measure())),
];

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let asked: Vec<_> = std::env::args().skip(1).collect();
    if let Some(unknown) = asked.iter().find(|name| !PARTS.iter().any(|(part, _)| part == name)) {
        let names = PARTS.map(|(name, _)| name).join(" | ");
        eprintln!("There is no part {unknown:?}. Usage: tests/run.sh bench [{names}]... | tasks");
        return ExitCode::FAILURE;
    }
    for (name, measure) in PARTS {
        if asked.is_empty() || asked.iter().any(|asked| asked == name) {
            measure().await;
        }
    }
    ExitCode::SUCCESS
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

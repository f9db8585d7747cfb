//! Measures a Playwright script through `serve-cdp` beside the same browser's own debugging port.

use serde_json::Value;
use tabwire_tests::{Config, Endpoint, Rig};

use crate::median;

pub async fn measure() {
    let config = Config { flags: vec!["--remote-debugging-port=0"], ..Config::default() };
    let port_file = format!("{}/DevToolsActivePort", config.profile);
    let rig = Rig::start_in(Default::default(), config).await;
    let port = std::fs::read_to_string(rig.home.path(port_file)).unwrap();
    let direct = format!("ws://127.0.0.1:{}", port.lines().collect::<String>());

    let endpoint = Endpoint::start(&rig.home, &[]).await;
    let output = endpoint.script(&rig.home, "bench.js").await.arg(direct).output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let parts: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap();

    println!("\n{:<28}{:>12}{:>12}{:>8}", "Playwright", "direct ms", "tabwire ms", "ratio");
    for part in parts {
        let times = |way: &str| serde_json::from_value::<Vec<f64>>(part[way].clone()).unwrap();
        let (direct, bridged) = (times("direct"), times("tabwire"));
        let ratios = direct.iter().zip(&bridged).map(|(direct, bridged)| bridged / direct);
        let [ratio, direct, bridged] = [ratios.collect(), direct, bridged].map(median);
        let name = part["name"].as_str().unwrap();
        println!("{name:<28}{direct:>12.1}{bridged:>12.1}{ratio:>8.2}");
    }
    endpoint.stop().await;
}

//! Asks `tests/python/provider_rules.py` whether a provider would take a request.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, Mutex};

use serde_json::{Value, json};
use tabwire_tests::fixture;

/// One for all tests, since the SDKs take seconds to load. It ends with its input.
static JUDGE: LazyLock<Mutex<Child>> = LazyLock::new(|| {
    let mut python = Command::new(fixture("../target/browser-use/bin/python"));
    python.arg(fixture("python/provider_rules.py")).stdin(Stdio::piped()).stdout(Stdio::piped());
    Mutex::new(python.spawn().unwrap())
});

/// The status and the message that the provider would refuse it with.
pub async fn refusal(path: &str, body: &Value) -> Option<(u16, String)> {
    let question = format!("{}\n", json!({ "path": path, "body": body }));
    let asking = tokio::task::spawn_blocking(move || {
        let (mut judge, mut answer) = (JUDGE.lock().unwrap(), String::new());
        judge.stdin.as_mut().unwrap().write_all(question.as_bytes()).unwrap();
        BufReader::new(judge.stdout.as_mut().unwrap()).read_line(&mut answer).unwrap();
        answer
    });
    serde_json::from_str(&asking.await.unwrap()).expect("provider_rules.py has failed")
}

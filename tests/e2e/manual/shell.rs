//! Shell examples, which `shell.sh` runs.

use crate::prelude::*;

/// Returns what the example printed. With no session, only its flags are checked.
pub async fn run(home: &Home, code: &str, session: Option<&str>) -> Result<String, Run> {
    let mut bash = home.command("/bin/bash");
    bash.env("PATH", Home::binary().parent().unwrap());
    let run = Run::of(bash.arg(fixture("e2e/manual/shell.sh")).arg(code).args(session)).await;
    // A command in the background leaves no exit status.
    if run.code == 0 && !run.stderr.contains("Failed: tabwire") { Ok(run.stdout) } else { Err(run) }
}

#[tokio::test]
async fn a_wrong_command_fails_and_other_programs_are_skipped() {
    let home = Home::default();
    let code = "/bin/touch ran\nA=1 tabwire version $(/bin/touch ran)\n";
    assert_eq!(run(&home, code, Some("s")).await.unwrap().trim(), tabwire_protocol::VERSION);
    assert!(!home.path("ran").exists());
    run(&home, "tabwire tabs\ntabwire version", Some("s")).await.unwrap_err();
    for wrong in ["tabwire launch --no-such-flag &", "tar 'x"] {
        run(&home, wrong, None).await.unwrap_err();
    }
}

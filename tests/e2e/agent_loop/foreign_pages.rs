//! Pages that others wrote. The scripts in `tests/python/foreign_pages` drive and judge them.

use std::io::Write;
use std::path::PathBuf;

use crate::prelude::*;

#[tokio::test]
async fn miniwob_tasks_earn_their_full_reward() {
    run("miniwob_tasks.py", fixture("../target/miniwob/miniwob/html")).await;
}

#[tokio::test]
async fn todomvc_works_in_each_framework() {
    run("todomvc_apps.py", fixture("todomvc/node_modules/todomvc/examples")).await;
}

#[tokio::test]
async fn roles_and_names_agree_with_chromes_own_tree() {
    run("chrome_tree.py", rust_docs()).await;
}

async fn run(script: &str, pages: PathBuf) {
    let rig = Rig::start().await;
    let mut python = rig.home.command("python3");
    python
        .arg("-B")
        .arg(fixture("python/foreign_pages").join(script))
        .arg(Site::folder("pages.test", pages).await)
        .kill_on_drop(true);
    let output =
        tokio::time::timeout(PATIENCE * 30, python.output()).await.expect("it ends").unwrap();
    // Unlike `print!`, this shows the figures of a test that passes.
    std::io::stdout().write_all(&output.stdout).unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    rig.assert_user_was_left_alone().await;
}

//! `--via` and `tabwire relay`, through a child process. The client has a home and a socket folder
//! of its own, with no browser.

use std::process::Stdio;

use rustix::process::Signal;
use tabwire_protocol::frame;
use tokio::io::AsyncWriteExt;

use crate::prelude::*;
use crate::profiles::two_profiles;
use crate::verbs::FORM;

fn relay_to(rig: &Rig) -> String {
    let [home, data, sockets] = [rig.home.path(""), rig.home.path("data"), rig.home.socket_dir()]
        .map(|path| path.display().to_string());
    format!(
        "HOME={home} TABWIRE_HOME={data} TABWIRE_SOCKET_DIR={sockets} exec {} relay",
        Home::binary().display()
    )
}

#[tokio::test]
async fn files_cross_as_bytes() {
    let (rig, far) = (SharedRig::start_exclusive().await, Home::default());
    let via = relay_to(&rig);
    let run = async |args: &[&str]| {
        far.tabwire(&[&["--via", &via, "--timeout", "30s"], args].concat()).await
    };
    let content = "0123456789é".repeat(250_000);
    let link = format!("<a href={}>Export</a>", rig.site.download("all.csv", &content));
    assert_eq!(far.tabwire(&["ping"]).await.code, 1);
    run(&["goto", &rig.site.page(&format!("{FORM}{link}"))]).await.ok();

    // The page reads each file after the client's copy has gone and its relay has ended.
    let read_back = async |name: &str| {
        std::fs::remove_file(far.path(name)).unwrap();
        let script = "photo.files[0].text().then(text => [photo.files[0].name, text.length])";
        run(&["evaluate", script, "--json"]).await.json()["value"].take()
    };
    far.write("big one.txt", &content);
    run(&["upload-file", "#photo", "big one.txt"]).await.ok();
    assert_eq!(read_back("big one.txt").await, json!(["big one.txt", content.chars().count()]));
    far.write("empty.txt", "");
    let plan = "switch-tab TAB\ncdp Runtime.evaluate '{\"expression\":\"photo.click()\",\"userGesture\":true}'\nwait-file-chooser";
    let tab = run(&["tabs"]).await.json()["result"][0]["id"].to_string();
    let opened = run(&["run", "-c", &plan.replace("TAB", &tab)]).await.json();
    let chooser = opened["steps"][2]["response"]["result"]["fileChooserId"].as_str().unwrap();
    run(&["set-file-chooser-files", "--file-chooser-id", chooser, "--file", "empty.txt"])
        .await
        .ok();
    assert_eq!(read_back("empty.txt").await, json!(["empty.txt", 0]));
    assert!(run(&["upload-file", "#photo", "missing.txt"]).await.stderr.contains("missing.txt"));

    let clicked = run(&["click", "a", "--json"]).await.json();
    let download = &clicked["downloads"][0];
    let saved =
        run(&["download-path", "--download-id", download["id"].as_str().unwrap()]).await.json();
    for path in [Some(saved["result"]["path"].as_str().unwrap()), download["path"].as_str()]
        .into_iter()
        .flatten()
    {
        assert!(
            path.starts_with(far.path("data").to_str().unwrap()) && path.ends_with("all.csv"),
            "{path}"
        );
        assert!(std::fs::read_to_string(path).unwrap() == content);
    }

    // A folder that only the client has: /proc/self/cwd is each process's own.
    run(&["screenshot", "/proc/self/cwd/shot.jpg"]).await.ok();
    run(&["batch", r#"[{"tool":"page.pdf","args":{"path":"page.pdf"}}]"#]).await.ok();
    run(&["fetch", "/after/0", "--path", "/proc/self/cwd/answer.txt"]).await.ok();
    assert_eq!(std::fs::read_to_string(far.path("answer.txt")).unwrap(), "Late answer");
    let unasked = rig.site.page("");
    let again = run(&["fetch", &unasked, "--path", "answer.txt"]).await;
    assert!(again.code == 1 && again.stderr.contains("exists already"), "{again:?}");
    assert!(rig.site.requests(&unasked).is_empty());
    assert!(std::fs::read(far.path("shot.jpg")).unwrap().starts_with(b"\xff\xd8"));
    assert!(std::fs::read(far.path("page.pdf")).unwrap().starts_with(b"%PDF"));
    run(&["goto", &rig.site.page("<table><tr><th>A<th>B<tr><td>1<td>2</table>")]).await.ok();
    run(&["extract", "--path", "/proc/self/cwd/rows.csv"]).await.ok();
    assert_eq!(std::fs::read_to_string(far.path("rows.csv")).unwrap(), "\u{feff}A,B\r\n1,2\r\n");
    let short = "<p>5 results</p><table><tr><th>A<th>B<tr><td>1<td>2</table>";
    run(&["goto", &rig.site.page(short)]).await.ok();
    let part = run(&["extract", "--all"]).await;
    assert!(part.code == 1 && part.stdout.starts_with("INCOMPLETE: 1 of 5 rows"), "{part:?}");
    rig.assert_user_was_left_alone().await;
}

#[tokio::test]
async fn mcp_and_profiles_work_through_it() {
    let ((home, work), far) = (two_profiles().await, Home::default());
    let via = relay_to(&home);
    let refused = far.tabwire(&["open-tab", "--via", &via]).await;
    assert!(refused.code == 1 && refused.stderr.contains("\"Wörk\""), "{refused:?}");

    let mut mcp = Mcp::start(&far, &["--via", &via, "--profile", "Wörk"]);
    assert_eq!(
        mcp.call("navigate", json!({ "url": work.site.page(FORM) })).await["isError"],
        false
    );
    assert_eq!(mcp.call("screenshot", json!({})).await["content"][0]["type"], "image");
    assert_eq!((home.strip().await.len(), work.strip().await.len()), (1, 2));
    mcp.end().await;
    assert_eq!(work.strip().await.len(), 1);
}

#[tokio::test]
async fn notifications_flow_and_both_ends_may_restart() {
    let (rig, far) = (SharedRig::start_exclusive().await, Home::default());
    let client = Client::connect(far.options().via(relay_to(&rig))).await.unwrap();
    let mut events = client.notifications();
    let tab = rig.open_in(&client, "<title>Far</title>").await;
    assert_eq!(next_event(&mut events, "Page.loadEventFired").await.source.tab_id, tab.id());

    client.interrupt().await;
    assert_eq!(tab.title().await.unwrap(), "Far");
    let mut events = client.notifications();
    signal(rig.host_pid(), Signal::KILL);
    next(&mut events, |event| (event == Notification::Reconnected).then_some(())).await;
    assert_eq!(tab.title().await.unwrap(), "Far");
}

#[tokio::test]
async fn it_carries_plain_frames_and_reads_no_file_but_a_download() {
    let rig = SharedRig::start_exclusive().await;
    let mut command = rig.home.command(Home::binary());
    let mut relay =
        command.arg("relay").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let file = rig.home.write("private.txt", "private");
    let read = json!({ "id": 2, "method": "relay.read", "params": { "downloadId": file, "offset": 0, "timeoutMs": 200 } });
    let requests =
        [json!({ "id": "a", "method": "ping" }).to_string(), "{".to_owned(), read.to_string()];
    let frames = requests.map(|request| frame::encode(&[request.as_bytes()]).unwrap());
    relay.stdin.take().unwrap().write_all(&frames.concat()).await.unwrap();
    let output =
        String::from_utf8_lossy(&relay.wait_with_output().await.unwrap().stdout).into_owned();
    assert!(
        output.contains(r#""id":"a","result":"pong""#) && output.contains("-32700"),
        "{output}"
    );
    assert!(output.contains(r#""id":2,"error""#), "{output}");
}

#[tokio::test]
async fn a_command_that_is_no_relay_is_named_with_its_cause() {
    let home = Home::default();
    let relay = format!("{} relay", Home::binary().display());
    for (via, cause) in [
        ("echo Permission denied >&2; exit 255", "255: Permission denied"),
        (&format!("echo Welcome; {relay}"), "nothing else on stdout"),
        (&relay, "No browser is connected"),
    ] {
        let run = home.tabwire(&["ping", "--via", via]).await;
        assert!(run.code == 1 && run.stderr.contains(cause), "{run:?}");
    }
}

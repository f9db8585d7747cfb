//! The socket and its folder. These need a host, but no browser.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown, symlink};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;
use tokio::process::Child;

use crate::prelude::*;

const NOBODY: u32 = 65534;

async fn start_host(home: &Home) -> Child {
    let mut command = home.command(Home::binary());
    let host = command.arg("host").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    until("it listens", async || home.active().is_some_and(|active| Some(active.pid) == host.id()))
        .await;
    host
}

/// The host answers an unknown method itself.
async fn answers(home: &Home) -> bool {
    home.raw("s").await.call("nothing", json!({})).await["error"]["code"] == -32601
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[tokio::test]
async fn the_host_publishes_private_files_opens_no_port_and_cleans_up() {
    let home = Home::default();
    let folder = home.socket_dir();
    home.write("run/active.json", "{ cut off");
    fs::set_permissions(&folder, Permissions::from_mode(0o700)).unwrap();
    drop(UnixListener::bind(folder.join("stale.sock")).unwrap());
    let mut host = start_host(&home).await;
    let socket = home.active().unwrap().socket_path;
    assert!(answers(&home).await && !folder.join("stale.sock").exists());
    let record: std::collections::BTreeMap<String, Value> =
        serde_json::from_slice(&fs::read(folder.join("active.json")).unwrap()).unwrap();
    assert_eq!(record.keys().collect::<Vec<_>>(), ["pid", "socketPath", "startedAt"]);

    // In one step, or the host may put a file back while the folder is being emptied.
    fs::rename(&folder, home.path("removed")).unwrap();
    until("the files are back", async || home.active().is_some()).await;
    assert!(answers(&home).await);
    assert_eq!(
        [mode(&folder), mode(&socket), mode(&folder.join("active.json"))],
        [0o700, 0o600, 0o600]
    );

    let process = format!("/proc/{}", host.id().unwrap());
    let ports = ["tcp", "tcp6"]
        .map(|table| fs::read_to_string(format!("{process}/net/{table}")).unwrap_or_default())
        .concat();
    let descriptors = fs::read_dir(format!("{process}/fd")).unwrap().flatten();
    let inodes: Vec<_> = descriptors
        .filter_map(|descriptor| {
            let target = fs::read_link(descriptor.path()).ok()?;
            Some(target.to_str()?.strip_prefix("socket:[")?.trim_end_matches(']').to_owned())
        })
        .collect();
    assert!(!inodes.is_empty() && ports.contains("inode"), "{ports}");
    let mut tcp_inodes = ports.lines().filter_map(|line| line.split_whitespace().nth(9));
    assert!(!tcp_inodes.any(|inode| inodes.iter().any(|own| own == inode)), "{ports}");

    drop(host.stdin.take());
    let output = host.wait_with_output().await.unwrap();
    assert!(output.status.success() && output.stdout.is_empty());
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[tokio::test]
async fn a_host_that_exits_takes_no_further_call() {
    let home = Home::default();
    let mut host = start_host(&home).await;
    let mut client = UnixStream::connect(home.active().unwrap().socket_path).await.unwrap();
    let call = |id: &str, method: &str| {
        let request = json!({ "jsonrpc": "2.0", "id": id, "method": method });
        tabwire_protocol::frame::encode(&[request.to_string().as_bytes()]).unwrap()
    };
    // More than the socket holds, so that the host cannot end the connection while this goes unread.
    let answers = (0..4000).flat_map(|_| call(&"x".repeat(200), "nothing"));
    client.write_all(&answers.collect::<Vec<_>>()).await.unwrap();
    drop(host.stdin.take());
    until("the host exits", async || home.active().is_none()).await;
    let refusal = client.write_all(&call("late", "ping")).await.unwrap_err();
    assert_eq!(refusal.kind(), std::io::ErrorKind::BrokenPipe);
}

#[tokio::test]
async fn a_symlinked_folder_is_used_by_neither_end() {
    let home = Home::default();
    fs::create_dir(home.path("real")).unwrap();
    symlink(home.path("real"), home.socket_dir()).unwrap();
    for command in ["host", "ping"] {
        let run = home.command(Home::binary()).arg(command).output().await.unwrap();
        assert!(
            !run.status.success() && String::from_utf8_lossy(&run.stderr).contains("is a symlink")
        );
    }
    assert_eq!(fs::read_dir(home.path("real")).unwrap().count(), 0);
}

#[tokio::test]
async fn an_extension_of_another_release_is_named() {
    let home = Home::default();
    let mut host = start_host(&home).await;
    let hello = br#"[{"fromTheFuture":1},{"hello":{"link":99,"version":"9.0.0","instanceId":"i","more":true}}]"#;
    host.stdin
        .as_mut()
        .unwrap()
        .write_all(&tabwire_protocol::frame::encode(&[hello]).unwrap())
        .await
        .unwrap();
    let run = home.tabwire(&["ping"]).await;
    assert!(
        run.code == 1 && run.stderr.contains("9.0.0") && run.stderr.contains("Update the host"),
        "{run:?}"
    );
}

#[tokio::test]
async fn another_user_is_refused_at_both_ends() {
    if !rustix::process::geteuid().is_root() {
        return eprintln!("not checked: only root can start a process as another user");
    }
    let home = Home::default();
    let as_nobody = |script: &str, path: &Path| {
        let mut command = home.command("/usr/bin/python3");
        command
            .uid(NOBODY)
            .args([
                "-c",
                &format!("import socket, sys; s = socket.socket(socket.AF_UNIX)\n{script}"),
            ])
            .arg(path);
        command
    };
    let _host = start_host(&home).await;
    let socket = home.active().unwrap().socket_path;
    for (path, mode) in
        [(home.path(""), 0o755), (home.socket_dir(), 0o755), (socket.clone(), 0o666)]
    {
        fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    }
    let client = "s.connect(sys.argv[1])\ntry: s.send(bytes(4)); print(len(s.recv(99)))\nexcept ConnectionError: print(0)";
    assert_eq!(Run::of(&mut as_nobody(client, &socket)).await.ok(), "0\n");
    assert!(answers(&home).await);

    let theirs = home.path("theirs");
    fs::create_dir(&theirs).unwrap();
    chown(&theirs, Some(NOBODY), None).unwrap();
    let server =
        "s.bind(sys.argv[1]); s.listen(); print(flush=True); print(len(s.accept()[0].recv(99)))";
    let mut server =
        as_nobody(server, &theirs.join("x.sock")).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    lines.next_line().await.unwrap();
    for args in [
        ["ping", "--socket-dir", "theirs"],
        ["ping", "--socket", "theirs/x.sock"],
        ["host", "--socket-dir", "theirs"],
    ] {
        let run = home.command(Home::binary()).args(args).output().await.unwrap();
        assert!(
            !run.status.success() && String::from_utf8_lossy(&run.stderr).contains("another user"),
            "{run:?}"
        );
    }
    assert_eq!(lines.next_line().await.unwrap().unwrap(), "0");
}

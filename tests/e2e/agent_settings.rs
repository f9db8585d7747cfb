//! `setup --agent`, and what a killed `setup` leaves, in fake homes.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::prelude::*;

const CODEX: &str =
    "\u{feff}model = 'a' # mine\r\n\r\n[mcp_servers.a]\r\ncommand = 'a'\r\n# end\r\n";
const VSCODE: &str = "{\r\n\t// mine\r\n\t\"servers\": {\r\n\t\t\"a\": {},\r\n\t},\r\n}\r\n";
const REMOTE: &str = r#"{"mcpServers": {"tabwire": {"command": "ssh", "args": ["a", "mcp"]}}}"#;
const BY_HAND: &str = r#"{"mcpServers": {"tabwire": {"command": "/gone/tabwire", "args": ["mcp", "--tools", "debug"]}}}"#;

async fn setup(home: &Home, flags: &[&str]) -> Run {
    home.tabwire(&[&["setup", "--user-data-dir", "profile"], flags].concat()).await
}

fn text(home: &Home, file: &str) -> String {
    fs::read_to_string(home.path(file)).unwrap()
}

#[tokio::test]
async fn the_server_is_added_checked_and_removed_and_the_rest_is_kept() {
    let home = Home::default();
    let host = home.path("data/bin/tabwire");
    let codex = home.write("dotfiles/codex.toml", CODEX);
    fs::set_permissions(&codex, fs::Permissions::from_mode(0o640)).unwrap();
    fs::create_dir(home.path(".codex")).unwrap();
    symlink(&codex, home.path(".codex/config.toml")).unwrap();
    home.write(".config/Code/User/mcp.json", VSCODE);
    home.write(".cursor/mcp.json", REMOTE);
    home.write(".gemini/settings.json", BY_HAND);
    home.write(".claude.json", "{\n\"a\": ");

    assert!(setup(&home, &[]).await.ok().contains("`tabwire setup --agent codex`"));
    assert_eq!(text(&home, ".codex/config.toml"), CODEX);
    let checks = home.tabwire(&["doctor"]).await.stdout;
    assert!(checks.contains("Fix: Run `tabwire setup --agent gemini`"), "{checks}");

    let run = setup(&home, &["--agent", "claude,codex,cursor", "--agent", "VS Code,gemini"]).await;
    assert!(run.code == 1 && run.stderr.contains("Claude Code and Cursor"), "{run:?}");
    for part in ["line 2", &format!("\"command\": {}", json!(host)), "Load unpacked"] {
        assert!(run.stdout.contains(part), "{part}: {run:?}");
    }
    assert_eq!(text(&home, ".claude.json"), "{\n\"a\": ");
    let env = json!({"TABWIRE_HOME": home.path("data"), "TABWIRE_SOCKET_DIR": home.socket_dir()});
    let added = text(&home, "dotfiles/codex.toml");
    assert!(added.starts_with(CODEX) && !added.replace("\r\n", "").contains('\n'), "{added}");
    let parsed: Value = toml::from_str(&added).unwrap();
    assert_eq!(
        parsed["mcp_servers"]["tabwire"],
        json!({"command": host, "args": ["mcp"], "env": env})
    );
    let parsed: Value = serde_json::from_str(&text(&home, ".gemini/settings.json")).unwrap();
    let kept = json!({"command": host, "args": ["mcp", "--tools", "debug"], "env": env});
    assert_eq!(parsed["mcpServers"]["tabwire"], kept);

    let again = setup(&home, &["--agent", "codex,vscode,gemini", "--json"]).await.json();
    assert!((0..3).all(|index| again["agents"][index]["changed"] == false), "{again}");
    let checks = home.tabwire(&["doctor"]).await.stdout;
    assert!(checks.contains(&format!("VS Code starts {}", host.display())), "{checks}");

    home.tabwire(&["setup", "--agent", "vscode", "--remove"]).await.ok();
    assert_eq!(text(&home, ".config/Code/User/mcp.json"), VSCODE);
    home.write(".gemini/settings.json", BY_HAND);
    home.tabwire(&["uninstall"]).await.ok();
    assert_eq!(text(&home, ".codex/config.toml"), CODEX);
    assert!(home.path(".codex/config.toml").is_symlink());
    assert_eq!(codex.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(
        [".cursor/mcp.json", ".gemini/settings.json"].map(|file| text(&home, file)),
        [REMOTE, BY_HAND]
    );
}

#[tokio::test]
async fn drafts_of_a_killed_setup_go_and_other_programs_files_stay() {
    let home = Home::default();
    let folders = [
        "data/bin",
        "data/extension",
        "data/extension/page",
        "profile/NativeMessagingHosts",
        ".codex",
    ];
    let leave =
        || folders.map(|folder| home.write(&format!("{folder}/.tmpAbC123.tabwire"), "half"));
    let other = home.write("profile/NativeMessagingHosts/.tmpAbC123", "");

    let drafts = leave();
    setup(&home, &["--agent", "codex"]).await.ok();
    assert!(!drafts.iter().any(|draft| draft.exists()));
    leave();
    home.tabwire(&["uninstall"]).await.ok();
    assert!(
        !drafts.iter().any(|draft| draft.exists()) && !home.path("data").exists() && other.exists()
    );
}

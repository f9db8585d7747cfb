use std::os::unix::fs::symlink;

use serde_json::json;
use tempfile::TempDir;

use super::*;

/// `home` is the one root, and holds the data folder.
fn world() -> (TempDir, PathBuf, FileRoots) {
    let folder = tempfile::tempdir().unwrap();
    let top = folder.path().canonicalize().unwrap();
    for file in [
        "home/work/a",
        "home/.ssh/key",
        "home/data/config.toml",
        "home/data/downloads/d",
        "home/s.json",
        "home2/b",
    ] {
        fs::create_dir_all(top.join(file).parent().unwrap()).unwrap();
        fs::write(top.join(file), "").unwrap();
    }
    fs::create_dir(top.join("home/links")).unwrap();
    for (link, target) in
        [("in", "home/work/a"), ("out", "home2"), ("data", "home/data"), ("dangling", "home2/new")]
    {
        symlink(top.join(target), top.join("home/links").join(link)).unwrap();
    }
    let roots =
        FileRoots { home: Some(top.join("home")), ..FileRoots::new(&[top.join("home")]).unwrap() };
    (folder, top.clone(), roots.with_data_dir(&top.join("home/data")).deny(top.join("home/s.json")))
}

#[test]
fn a_path_is_judged_by_where_it_really_leads() {
    let (_folder, top, roots) = world();
    fs::write(top.join("home/account.json"), r#"{"k": "-----BEGIN PRIVATE KEY-----"}"#).unwrap();
    for (path, may_read, may_write) in [
        ("home/work/a", true, true),
        ("home/work", true, true),
        ("home/work/new/deep/file", true, true),
        ("home/work/new/.deep/file", false, false),
        ("home/work/.env", false, false),
        ("home/work/Server.PEM", false, false),
        ("home/work/id_ed25519", false, false),
        ("home/work/id_ed25519.pub", true, true),
        ("home/account.json", false, false),
        ("home/links/in", true, true),
        ("home/data/downloads/d", true, false),
        ("home/links", false, true),
        ("home", false, true),
        ("home2/b", false, false),
        ("home/work/../../home2/b", false, false),
        ("home/missing/../../home2/b", false, false),
        ("home/links/out/new", false, false),
        ("home/links/out/../home2/b", false, false),
        ("home/links/dangling", false, false),
        ("home/links/data/config.toml", false, false),
        ("home/DATA/config.toml", false, false),
        ("home/s.json", false, false),
        ("home/.ssh/key", false, false),
        ("home/.bashrc", false, false),
    ] {
        let path = top.join(path);
        assert_eq!(
            (roots.readable(&path).is_ok(), roots.writable(&path).is_ok()),
            (may_read, may_write),
            "{path:?}"
        );
    }
    let refusal = roots.readable(top.join("home2/b")).unwrap_err().to_string();
    assert!(refusal.contains("outside the file roots") && refusal.contains("--root"), "{refusal}");
    let named = FileRoots { roots: vec![top.join("home"), top.join("home/.ssh")], ..roots };
    assert!(named.readable(top.join("home/.ssh/key")).is_ok());
}

#[test]
fn offered_folders_replace_the_working_one_but_never_open_the_home_folder() {
    let (_folder, top, given) = world();
    let roots = FileRoots { home: Some(top.join("home")), ..FileRoots::new(&[]).unwrap() };
    roots.offer(&[top.clone(), top.join("home"), top.join("home2")]);
    assert_eq!(roots.working(), [top.join("home2")]);
    assert!(roots.readable(top.join("home2/b")).is_ok());
    given.offer(&[top.join("home2")]);
    assert!(given.readable(top.join("home2/b")).is_err());
}

#[test]
fn each_call_that_names_a_file_is_confined() {
    let (_folder, top, roots) = world();
    let calls = |path: PathBuf| {
        let url = format!("file://{}", path.display());
        let cdp =
            |method, params| ("executeCdp", json!({ "method": method, "commandParams": params }));
        let step = json!({ "tool": "page.pdf", "args": { "path": path } });
        [
            ("page.upload_file", json!({ "paths": [path] })),
            ("page.screenshot", json!({ "path": path })),
            ("page.batch", json!({ "calls": [{ "tool": "reload" }, step] })),
            ("page.act_and_sample", json!({ "action": step })),
            ("setFileChooserFiles", json!({ "files": [path] })),
            ("page.navigate", json!({ "url": url })),
            cdp("DOM.setFileInputFiles", json!({ "files": [path] })),
            cdp("Input.dispatchDragEvent", json!({ "data": { "files": [path] } })),
            cdp("Page.setDownloadBehavior", json!({ "downloadPath": path })),
            cdp("Page.navigate", json!({ "url": format!(" View-Source:{url}") })),
        ]
    };
    for (index, (method, mut params)) in calls(top.join("home/work/a")).into_iter().enumerate() {
        assert_eq!(roots.confine(method, &mut params, false), Ok(()), "{params}");
        // Only the first five carry their files across a relay.
        assert_eq!(roots.confine(method, &mut params, true).is_ok(), index < 5, "{params}");
    }
    for (method, mut params) in calls(top.join("home2/b")) {
        assert_eq!(
            roots.confine(method, &mut params, false).unwrap_err().kind(),
            ErrorKind::Blocked,
            "{params}"
        );
    }
    for path in ["home/work/a", "home2/b"] {
        let mut params = json!({ "cookiesFile": top.join(path) });
        let refusal =
            RpcError::new(ErrorKind::Blocked, tabwire_protocol::arguments::NO_COOKIE_FILES);
        assert_eq!(roots.confine("isolateSession", &mut params, false), Err(refusal));
    }
    assert_eq!(roots.confine("isolateSession", &mut json!({}), false), Ok(()));
    let mut as_array = json!({ "calls": [["pdf", { "path": top.join("home2/b") }, null, null]] });
    assert!(roots.confine("page.batch", &mut as_array, false).is_err());
}

//! The release archive, made of the binary under test, for someone who has no Rust.

use std::fs;

use crate::prelude::*;

/// Runs a line of shell in `home`, with only the system's own programs.
async fn shell(home: &Home, line: &str) -> Run {
    let mut command = home.command("bash");
    command.env("PATH", "/usr/bin:/bin").env_remove("TABWIRE_BIN_DIR");
    Run::of(command.args(["-ec", line])).await
}

#[tokio::test]
async fn it_installs_and_runs_the_demo_unless_a_file_is_damaged() {
    let home = Home::default();
    let mut package = home.command(fixture("../installer/package.sh"));
    // A debug binary is large, so it gets the quickest compression.
    package.args(["--fast", "--only", "archive,store", "--output", "dist", "--binary"]);
    // Cargo, which lists the libraries, keeps them in the real home folder.
    package.arg(Home::binary()).env("HOME", std::env::home_dir().unwrap());
    let archive = Run::of(&mut package).await.ok();
    shell(&home, "cd dist; sha256sum --check *.sha256").await.ok();
    let unpack = "mkdir files; tar -xzf dist/*.gz -C files --strip-components 1; LC_ALL=C ls files";
    assert_eq!(
        shell(&home, unpack).await.ok().replace('\n', " "),
        "LICENSE-APACHE LICENSE-MIT SHA256SUMS THIRD-PARTY-NOTICES.txt extension.zip install.sh tabwire "
    );
    let notices = fs::read_to_string(home.path("files/THIRD-PARTY-NOTICES.txt")).unwrap();
    assert!(
        ["\ntokio ", "\nwasm-bindgen ", "Tokio Contributors"]
            .iter()
            .all(|part| notices.contains(part))
    );
    let store = shell(&home, "unzip -p dist/*-chrome-web-store.zip manifest.json").await.json();
    assert_eq!((store.get("key"), &store["version"]), (None, &json!(tabwire_protocol::VERSION)));

    for (damage, repair, complaint) in [
        ("echo >>tabwire", "truncate -s -1 tabwire", "tabwire: FAILED"),
        ("mv extension.zip ..", "mv ../extension.zip .", "The archive is damaged"),
        ("mv SHA256SUMS ..", "mv ../SHA256SUMS .", "no checksum"),
        ("sed -i.whole '$d' SHA256SUMS", "mv SHA256SUMS.whole SHA256SUMS", "no checksum"),
    ] {
        let run = shell(&home, &format!("cd files; {damage}; ./install.sh")).await;
        assert!(run.code == 1 && run.stderr.contains(complaint), "{damage}: {run:?}");
        assert!(!home.path("data").exists() && !home.path(".local").exists(), "{damage}");
        shell(&home, &format!("cd files; {repair}")).await.ok();
    }

    // A machine with no browser, whose package manager only makes a file of the name it is given.
    let tools =
        "mkdir tools; ln -s /usr/bin/{bash,sh,dirname,grep,id,ln,mkdir,sed,sha256sum} tools";
    home.write("apt-get", "#!/bin/sh\n[ $1 = update ] || ln -s /bin/true \"$HOME/tools/$3\"\n");
    home.write("sudo", "#!/bin/sh\nexec \"$@\"\n");
    shell(&home, &format!("{tools}; install apt-get sudo tools")).await.ok();
    let bare = "PATH=$HOME/tools TABWIRE_BROWSER= files/install.sh";
    let advice = shell(&home, bare).await;
    assert!(advice.code == 1 && advice.stderr.contains("install -y chromium"), "{advice:?}");
    assert!(!home.path("tools/chromium").exists());
    assert!(shell(&home, &format!("{bare} --yes")).await.ok().contains("Chromium"));

    let failed =
        shell(&home, "TABWIRE_BROWSER=/bin/false files/install.sh --demo --headless").await;
    assert!(failed.code == 1 && failed.stdout.contains("Load unpacked"), "{failed:?}");
    let printed = shell(&home, "files/install.sh --demo --headless").await.ok();
    assert!(printed.contains("The demo worked") && printed.contains("Load unpacked"), "{printed}");
    shell(&home, "unzip -q files/extension.zip -d zipped; diff -r zipped data/extension")
        .await
        .ok();
    fs::remove_dir_all(home.path("files")).unwrap();
    let version = shell(&home, ".local/bin/tabwire --version").await.ok();
    assert!(archive.contains(&format!("/tabwire-{}-", version.trim())), "{archive}");
}

//! The fenced examples, all in one browser.

use std::os::unix::fs::symlink;

use tokio::process::Command;

use super::{Example, Page, shell};
use crate::agent::server::Scripted;
use crate::agent::{done, go, step};
use crate::prelude::*;
use crate::sdks::driver::{INSTALLED, python};

/// What a program prints of the example site: its title, or its link.
const ON_THE_SITE: [&str; 2] = ["Example Domain", "Learn more"];

struct Reader {
    rig: Rig,
    /// For the examples of a browser that has no extension.
    cdp_rig: CdpRig,
    site: String,
    model: Scripted,
}

#[tokio::test]
async fn each_works() {
    let site = Site::folder("localhost", fixture("fixtures/example-site")).await;
    let model = Scripted::start([step([go(&site)]), step([done("At six")])]).await;
    let reader = Reader { rig: Rig::start().await, cdp_rig: CdpRig::start().await, site, model };
    symlink(fixture("cdp-clients/node_modules"), reader.rig.home.path("node_modules")).unwrap();
    for example in Page::all().iter().flat_map(|page| &page.examples) {
        // Shown if the test fails.
        println!("{} ({})", example.place, example.kind);
        reader.try_out(example).await;
    }
    assert_eq!(reader.model.calls().len(), 2, "the agent's example has run");
    reader.rig.assert_user_was_left_alone().await;
}

impl Reader {
    async fn try_out(&self, Example { place, kind, code }: &Example) {
        let (home, code) = (&*self.rig.home, &self.localize(code));
        match kind.split_once(' ').unwrap_or((kind, "")) {
            ("sh", "") if place.starts_with("connect.md") => {
                drop(shell::run(&self.cdp_rig.home, code, Some(place)).await.unwrap());
            }
            ("sh", "") => drop(shell::run(home, code, Some(place)).await.unwrap()),
            ("sh", "no_run") => drop(shell::run(home, code, None).await.unwrap()),
            ("console", "") => self.transcript(place, code).await,
            ("python", "") => self.program(python(home).args(["-c", code])).await,
            ("python", "no_run") => {
                let parse = ["-c", "import ast, sys; ast.parse(sys.argv[1])", code];
                Run::of(python(home).args(parse)).await.ok();
            }
            // tests/sdks/install.sh has compiled these two.
            ("ts", "") if place.starts_with("typescript-sdk.md") => {
                self.program(home.command("node").arg(INSTALLED.join("js/example.js"))).await;
            }
            ("go", "") if place.starts_with("go-sdk.md") => {
                self.program(&mut home.command(INSTALLED.join("go/example"))).await;
            }
            ("js", "") => {
                let endpoint = Endpoint::start(home, &[]).await;
                let script = home.write("example.mjs", code);
                self.program(home.command("node").arg(script).arg(&endpoint.url)).await;
                endpoint.stop().await;
            }
            ("toml", "") => {
                let home = Home::default();
                home.write("data/config.toml", code);
                home.tabwire(&["policy"]).await.ok();
            }
            ("toml", "mcp") => self.mcp_settings(toml::from_str(code).unwrap()).await,
            ("json", "mcp") => self.mcp_settings(serde_json::from_str(code).unwrap()).await,
            ("json", "") => {
                for value in serde_json::Deserializer::from_str(code).into_iter::<Value>() {
                    value.unwrap();
                }
            }
            ("json", file) => drop(home.write(file, code)),
            ("rust,no_run", "") => {
                let page = place.split(':').next().unwrap();
                assert!(include_str!("../../src/manual.rs").contains(page), "it is no doc test");
            }
            ("text", "") => {}
            _ => panic!("nothing tries such an example; see docs/testing.md"),
        }
    }

    /// Puts what the test has in place of the reader's site, profile, model and other machine.
    fn localize(&self, code: &str) -> String {
        let model = format!("--model gpt-5 --no-vision --base-url {}", self.model.url);
        [
            ("https://example.com", &*self.site),
            (r#""example.com": {"#, r#""localhost": {"#),
            ("--profile Work", "--profile Default"),
            ("--model gpt-5", &model),
            ("ssh laptop tabwire", "tabwire"),
            ("tabwire.exe", "tabwire"),
        ]
        .iter()
        .fold(code.to_owned(), |code, (theirs, ours)| code.replace(theirs, ours))
    }

    async fn transcript(&self, session: &str, text: &str) {
        for entry in format!("\n{text}").split("\n$ ").skip(1) {
            let (command, shown) = entry.split_once('\n').unwrap_or((entry, ""));
            let printed = shell::run(&self.rig.home, command, Some(session)).await.unwrap();
            assert!(printed.contains(shown), "{command} printed:\n{printed}");
        }
    }

    async fn program(&self, command: &mut Command) {
        let printed = Run::of(command.env("SITE", &self.site)).await.ok();
        assert!(ON_THE_SITE.iter().any(|words| printed.contains(words)), "{printed}");
    }

    /// Each client has its own name for the list of servers.
    async fn mcp_settings(&self, settings: Value) {
        let server = &settings.as_object().unwrap().values().next().unwrap()["tabwire"];
        assert_eq!((&server["command"], &server["args"]), (&json!("tabwire"), &json!(["mcp"])));
        let mut mcp = Mcp::start(&self.rig.home, &[]);
        assert_eq!(mcp.call("ping", json!({})).await["structuredContent"]["result"], "pong");
        mcp.end().await;
    }
}

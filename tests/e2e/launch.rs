//! The settings of `tabwire launch`, by their effect on pages.

use axum::Router;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::IntoResponse;
use rustix::process::Signal;
use tabwire_installer::{Machine, launch};
use tokio::net::TcpListener;

use crate::prelude::*;

/// Closes the browser even if the test fails.
struct Keeper(u32);

impl Drop for Keeper {
    fn drop(&mut self) {
        signal(self.0, Signal::TERM);
    }
}

/// It wants "ada:p@ss", and answers by itself.
async fn proxy() -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let answer = async |url: Uri, headers: HeaderMap| match headers.get("proxy-authorization") {
        Some(login) if login == "Basic YWRhOnBAc3M=" => format!("Proxied {url}").into_response(),
        _ => (
            StatusCode::PROXY_AUTHENTICATION_REQUIRED,
            [("proxy-authenticate", "Basic realm=\"p\"")],
        )
            .into_response(),
    };
    tokio::spawn(async move { axum::serve(listener, Router::new().fallback(answer)).await });
    port
}

#[tokio::test]
async fn a_launched_browser_has_its_settings_and_can_outlive_the_command() {
    let (home, site) = (Home::default(), Site::start().await);
    for (flags, words) in [
        (&["--browser", "firefox"][..], "DevTools protocol"),
        (&["--keep-alive", "--binary", "missing"], "missing"),
        (&["--window-size", "wide"], "1280x1100"),
        (&["--proxy", "socks5://ada:pw@127.0.0.1:1"], "SOCKS"),
        (&["--", "--user-data-dir=elsewhere"], "cannot be given again"),
        (&["--disable-security", "--user-data-dir", ".config/chromium"], "your own"),
    ] {
        let run = home.tabwire(&[&["launch"], flags].concat()).await;
        assert!(run.code != 0 && run.stderr.contains(words), "{run:?}");
    }

    let program = launch::find_program(&Machine::current().unwrap(), None).unwrap();
    let mut command = home.command(Home::binary());
    command
        .env("TABWIRE_PROXY", format!("ada:p%40ss@127.0.0.1:{}", proxy().await))
        .args(["launch", "--headless", "--keep-alive", "--window-size", "900x950", "--binary"])
        .arg(program)
        .args([
            "--proxy-bypass",
            "main.test",
            "--deterministic-rendering",
            "--disable-security",
            "--",
        ])
        .args([
            "--user-agent=Launched/1",
            "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ]);
    let said = Run::of(&mut command).await.ok();
    let keeper =
        Keeper(said.split("process ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap());

    let agent = Agent { client: Client::connect(home.options()).await.unwrap() };
    agent.goto("http://proxied.test/a").await;
    assert_eq!(agent.evaluate("document.body.innerText").await, "Proxied http://proxied.test/a");
    let seeded = agent.evaluate("Math.random()").await;
    agent.goto(&site.page("Direct")).await;
    let look = "[document.body.innerText, outerWidth, innerHeight > 750 && innerHeight <= 950, navigator.userAgent, Math.random()]";
    assert_eq!(agent.evaluate(look).await, json!(["Direct", 900, true, "Launched/1", seeded]));
    let across = "fetch('http://proxied.test/b').then(answer => answer.text())";
    assert_eq!(agent.evaluate(across).await, "Proxied http://proxied.test/b");
    drop(keeper);
    until("the browser has closed", async || home.active().is_none()).await;
}

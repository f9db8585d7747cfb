//! `tabwire demo`: fills in a bundled page in a background tab, with real input.

use anyhow::{Result, ensure};
use tabwire_installer::{Installation, Machine, launch};
use tabwire_protocol::cdp::{input, page};
use tabwire_protocol::json::to_text;
use tabwire_sdk::{Browser, Error, Options, Tab};

use crate::connection::Connection;
use crate::output::say;

const PAGE: &str = include_str!("demo.html");
const NAME: &str = "Ada Lovelace";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// If a browser has to be launched, show no window
    #[arg(long)]
    headless: bool,
}

pub async fn run(args: Args, connection: &Connection) -> Result<()> {
    let stopped = tabwire_host::stop_signal()?;
    match Browser::connect(connection.options()?).await {
        Ok(browser) => {
            say("Connected to your browser")?;
            show(&browser, stopped).await
        }
        Err(Error::NoBrowser(_))
            if connection.socket.is_none()
                && connection.browser.is_none()
                && connection.profile.is_none() =>
        {
            in_throwaway(args.headless, stopped).await
        }
        Err(error) => Err(error.into()),
    }
}

async fn in_throwaway(headless: bool, stopped: impl Future<Output = ()>) -> Result<()> {
    say("No browser is connected, so a throwaway one is launched")?;
    let scratch = tempfile::Builder::new().prefix("tabwire-").tempdir()?;
    let inside = |name: &str| scratch.path().join(name);
    // It spares a Keychain prompt. In a profile that is kept, it would make the cookies unreadable.
    let arguments = Vec::from_iter(cfg!(target_os = "macos").then(|| "--use-mock-keychain".into()));
    let options = launch::Options {
        settings: launch::Settings { arguments, ..Default::default() },
        browser: None,
        headless,
        user_data_dir: inside("profile"),
        socket_dir: Some(inside("run")),
    };
    let launched =
        launch::launch(&Machine::current()?, &Installation::at(inside("home")), options).await?;
    let outcome = async {
        say(format!("Connected to {}", launched.program.display()))?;
        let options =
            Options::default().socket_dir(inside("run")).instance(launched.instance.clone());
        show(&Browser::connect(options).await?, stopped).await
    }
    .await;
    launched.close().await;
    outcome
}

async fn show(browser: &Browser, stopped: impl Future<Output = ()>) -> Result<()> {
    let outcome = tokio::select! {
        outcome = sign_guest_book(browser) => outcome,
        () = stopped => Err(anyhow::anyhow!("Stopped")),
    };
    let closed = browser.client().finalize_tabs(&[]).await;
    outcome.and(closed.map_err(Into::into))?;
    say("Closed the tab. The demo worked.")
}

async fn sign_guest_book(browser: &Browser) -> Result<()> {
    browser.client().name_session("tabwire demo").await?;
    let tab = browser.new_tab().await?;
    say(format!("Opened tab {} in the background", tab.id()))?;

    let frame_id = tab.send(page::GetFrameTree {}).await?.frame_tree.frame.id;
    tab.send(page::SetDocumentContent { frame_id, html: PAGE.to_owned() }).await?;
    say(format!("Loaded the page {:?}", tab.title().await?))?;

    click(browser, &tab, "input").await?;
    tab.send(input::InsertText { text: NAME.to_owned() }).await?;
    say(format!("Clicked the field and typed {NAME:?}"))?;

    click(browser, &tab, "button").await?;
    let answer = tab.locator("output").inner_text().await?;
    ensure!(answer.ends_with(NAME), "The page did not get the input; it shows {answer:?}");
    say(format!("Clicked Sign, and the page says {answer:?}"))?;

    let png = page::CaptureScreenshot { format: "png".to_owned(), ..Default::default() };
    let base64 = tab.send(png).await?.data;
    say(format!("Took a screenshot of {} KB", base64.len() * 3 / 4 / 1000))
}

async fn click(browser: &Browser, tab: &Tab, selector: &str) -> Result<()> {
    let centre = "(box => [box.x + box.width / 2, box.y + box.height / 2])";
    let script =
        format!("{centre}(document.querySelector({}).getBoundingClientRect())", to_text(&selector));
    let [x, y]: [f64; 2] = serde_json::from_value(tab.evaluate(&script).await?)?;
    browser.client().move_mouse(tab.id(), x, y).await?;
    for kind in ["mousePressed", "mouseReleased"] {
        let (r#type, button, click_count) = (kind.to_owned(), Some("left".to_owned()), Some(1));
        tab.send(input::DispatchMouseEvent {
            r#type,
            x,
            y,
            button,
            click_count,
            ..Default::default()
        })
        .await?;
    }
    Ok(())
}

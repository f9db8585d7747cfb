//! Helpers for the common steps: open a tab, load a page, read it.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tabwire_protocol::policy::model_cdp;
use tokio::time::{Instant, sleep};

use crate::page::Page;
use crate::{Client, Error, ErrorKind, Options, TabId};

const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// One session's view of the browser.
#[derive(Clone, Debug)]
pub struct Browser {
    client: Client,
}

/// One of the session's tabs.
#[derive(Clone, Debug)]
pub struct Tab {
    client: Client,
    id: TabId,
}

/// The first element that matches a CSS selector, looked up when it is used.
#[derive(Clone, Debug)]
pub struct Locator {
    tab: Tab,
    selector: String,
}

/// How far a page has loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LoadState {
    /// Its HTML is parsed.
    DomContentLoaded,
    /// Its images, styles and frames are there too.
    Load,
}

impl Browser {
    /// Finds a host and connects.
    pub async fn connect(options: Options) -> Result<Self, Error> {
        Client::connect(options).await.map(Self::from)
    }

    /// The low-level client.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Opens a blank background tab.
    pub async fn new_tab(&self) -> Result<Tab, Error> {
        Ok(self.tab(self.client.create_tab().await?.id))
    }

    /// A tab that is already in the session.
    pub fn tab(&self, id: TabId) -> Tab {
        Tab { client: self.client.clone(), id }
    }

    /// The session's tabs.
    pub async fn tabs(&self) -> Result<Vec<Tab>, Error> {
        Ok(self.client.get_tabs().await?.iter().map(|tab| self.tab(tab.id)).collect())
    }
}

impl From<Client> for Browser {
    fn from(client: Client) -> Self {
        Self { client }
    }
}

impl Tab {
    /// Chrome's id for the tab.
    pub fn id(&self) -> TabId {
        self.id
    }

    /// The agent loop, in this tab.
    pub fn page(&self) -> Page {
        self.client.page().in_tab(self.id)
    }

    /// Sends a CDP command, and returns its result.
    pub async fn cdp(&self, method: &str, params: Value) -> Result<Value, Error> {
        self.client.execute_cdp(self.id, method, params).await
    }

    /// Loads `url`, and waits until the page has reached `state`.
    pub async fn goto(&self, url: &str, state: LoadState) -> Result<(), Error> {
        let navigation = self.cdp("Page.navigate", json!({ "url": url })).await?;
        if let Some(reason) = navigation["errorText"].as_str().filter(|text| !text.is_empty()) {
            return Err(Error::Navigation { url: url.to_owned(), reason: reason.to_owned() });
        }
        self.wait_for_load_state(state).await
    }

    /// Waits until the current page has reached `state`.
    pub async fn wait_for_load_state(&self, state: LoadState) -> Result<(), Error> {
        let reached = match state {
            LoadState::DomContentLoaded => model_cdp::IS_PARSED,
            LoadState::Load => model_cdp::IS_LOADED,
        };
        self.poll(reached, &format!("{state:?} in tab {}", self.id)).await.map(|_: bool| ())
    }

    /// Evaluates JavaScript in the page, awaits it if it is a promise, and returns its value.
    pub async fn evaluate(&self, expression: &str) -> Result<Value, Error> {
        let params =
            json!({ "expression": expression, "returnByValue": true, "awaitPromise": true });
        let mut reply = self.cdp("Runtime.evaluate", params).await?;
        if let Some(details) = reply.get("exceptionDetails") {
            let thrown = &details["exception"];
            let texts = [&thrown["description"], &thrown["value"], &details["text"]];
            let text = texts.into_iter().find_map(Value::as_str).unwrap_or("an exception");
            return Err(Error::Script(text.to_owned()));
        }
        Ok(reply.pointer_mut("/result/value").map(Value::take).unwrap_or_default())
    }

    /// The page's title.
    pub async fn title(&self) -> Result<String, Error> {
        decode(self.evaluate("document.title").await?)
    }

    /// The page's URL.
    pub async fn url(&self) -> Result<String, Error> {
        decode(self.evaluate("location.href").await?)
    }

    /// The page's visible text.
    pub async fn dom_snapshot(&self) -> Result<String, Error> {
        decode(self.evaluate(r#"document.body?.innerText ?? """#).await?)
    }

    /// The first element that matches a CSS selector.
    pub fn locator(&self, selector: &str) -> Locator {
        Locator { tab: self.clone(), selector: selector.to_owned() }
    }

    /// Closes the tab, and waits until it has gone.
    pub async fn close(&self) -> Result<(), Error> {
        match self.cdp("Page.close", json!({})).await {
            Err(error) if error.kind() != Some(ErrorKind::Detached) => return Err(error),
            _ => {}
        }
        self.until(&format!("tab {} to close", self.id), || async {
            let is_open = self.client.get_tabs().await?.iter().any(|tab| tab.id == self.id);
            Ok((!is_open).then_some(()))
        })
        .await
    }

    /// Evaluates `expression` until it is not null.
    async fn poll<T: DeserializeOwned>(&self, expression: &str, what: &str) -> Result<T, Error> {
        self.until(what, || async {
            match self.evaluate(expression).await {
                // A navigation can take the document away from under the question.
                Err(error)
                    if matches!(error.kind(), Some(ErrorKind::Cdp | ErrorKind::Detached)) =>
                {
                    Ok(None)
                }
                value => decode(value?),
            }
        })
        .await
    }

    async fn until<T, F>(&self, what: &str, attempt: impl Fn() -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<Option<T>, Error>>,
    {
        let after = self.client.timeout();
        let deadline = Instant::now() + after;
        loop {
            if let Some(found) = attempt().await? {
                return Ok(found);
            }
            if Instant::now() >= deadline {
                return Err(Error::Timeout { what: what.to_owned(), after });
            }
            sleep(POLL_INTERVAL).await;
        }
    }
}

impl Locator {
    /// Waits for the element, and returns its visible text.
    pub async fn inner_text(&self) -> Result<String, Error> {
        let selector = json!(self.selector);
        let text = "element && (element.innerText ?? element.textContent)";
        let expression = format!("(element => {text})(document.querySelector({selector}))");
        self.tab.poll(&expression, &format!("an element that matches {selector}")).await
    }
}

fn decode<T: DeserializeOwned>(value: Value) -> Result<T, Error> {
    crate::client::decode("Runtime.evaluate", value)
}

//! The site policy, approvals and the popup.

mod approvals;
mod control;
mod data;
mod drafts;
mod fence;
mod models;
mod panel;
pub mod writes;

use crate::prelude::*;

/// For a test in which a script plays the user's click.
async fn start_with_popups() -> Rig {
    Rig::start_in(
        Default::default(),
        Config { flags: vec!["--disable-popup-blocking"], ..Config::default() },
    )
    .await
}

pub fn set_policy(rig: &Rig, lines: &str) {
    rig.home.write("data/config.toml", format!("[policy]\n{lines}\n"));
}

/// tabwire's popup, open in a background tab.
pub struct Popup<'a> {
    rig: &'a Rig,
    session: String,
}

impl<'a> Popup<'a> {
    pub async fn open(rig: &'a Rig) -> Self {
        let popup = Self { rig, session: rig.open_popup().await };
        popup.shows("Connected").await;
        popup
    }

    pub async fn close(self) {
        let tabs = self.rig.strip().await.len();
        self.rig.cdp(Some(&self.session), "Page.close", json!({})).await;
        until("its tab has gone", async || self.rig.strip().await.len() < tabs).await;
    }

    async fn evaluate(&self, script: &str) -> Value {
        self.rig.evaluate_in(&self.session, script).await
    }

    pub async fn shows(&self, words: &str) {
        let script = format!("!!document.body?.innerText.includes({})", json!(words));
        until(&format!("the popup shows {words}"), async || self.evaluate(&script).await == true)
            .await;
    }

    /// Presses the button with this label, in the part of the popup that says `words`.
    pub async fn press(&self, words: &str, label: &str) {
        let script = format!(
            "[...document.querySelectorAll('button')].find(button => button.checkVisibility() && button.innerText == {} \
             && button.closest('li, main').innerText.includes({}))?.dispatchEvent(new MouseEvent('click', {{bubbles: true}}))",
            json!(label),
            json!(words)
        );
        until(&format!("the popup has {label} for {words}"), async || {
            self.evaluate(&script).await == true
        })
        .await;
    }

    /// Answers the question that `call` raises.
    pub async fn answer<T>(&self, call: impl Future<Output = T>, words: &str, label: &str) -> T {
        let outcome = tokio::join!(call, self.press(words, label)).0;
        let is_answered = "!document.querySelector('.question')";
        until("the question has gone", async || self.evaluate(is_answered).await == true).await;
        outcome
    }

    async fn badge(&self, text: &str) {
        until(&format!("the badge is {text:?}"), async || {
            self.evaluate("chrome.action.getBadgeText({})").await == text
        })
        .await;
    }
}

//! What has happened in a tab that its next result has to report, whichever call that is.

use tabwire_protocol::TabId;

use crate::line::{clip, quote};
use crate::secrets::Secrets;

/// Our scripts log this and a name, which gets through even from a document that is being left.
pub const MARK: &str = "tabwire:notice";
pub const STAYED: &str =
    "the tab may hold the user's work, so it was kept from leaving the page, and nothing was sent";
pub const STAYED_HINT: &str =
    "work in a new tab, or ask the user to finish there and press Hand back in the tabwire popup";
const MAX_NOTICES: usize = 20;

#[derive(Debug, PartialEq)]
pub enum Notice {
    Print,
    Passkey,
    /// The page may hold the user's work, so it was not left.
    Stayed,
    WindowHeld,
    WorkerCutOff,
    ClipboardReplaced,
    /// The text, which the user's clipboard did not get.
    Copied(String),
    /// The message that a page showed as it was left.
    Parting(String),
    FrameCrashed,
    ConsoleMuted,
    ForeignFrame,
    PopupClosed(TabId),
    /// The URL of the page.
    LeftUnsaved(String),
    /// The write, in words.
    Abandoned(String),
    /// Its method.
    UnreadableEvent(String),
}

#[derive(Debug, Default)]
pub struct Notices {
    unreported: Vec<Notice>,
    latest_logged: f64,
    /// How often the page has been kept from leaving.
    pub stays: u32,
}

impl Notices {
    /// Chrome repeats its log each time that it is enabled.
    pub fn is_repeat(&mut self, time: f64) -> bool {
        let is_repeat = time <= self.latest_logged;
        self.latest_logged = self.latest_logged.max(time);
        is_repeat
    }

    pub fn push(&mut self, notice: Notice) {
        self.stays += u32::from(notice == Notice::Stayed);
        if self.unreported.len() < MAX_NOTICES && !self.unreported.contains(&notice) {
            self.unreported.push(notice);
        }
    }

    pub fn withdraw(&mut self, notice: &Notice) {
        self.unreported.retain(|other| other != notice);
    }

    pub fn take(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.unreported)
    }
}

impl Notice {
    pub fn warning(self, secrets: &Secrets) -> String {
        match self {
            Self::Print => "the page asked to print, which was cancelled, as the dialog would block it; use pdf to save the page".to_owned(),
            Self::Passkey => "the page asked for a passkey or security key, which was cancelled, as only the user can give one; use the page's other way to sign in, or ask_user".to_owned(),
            Self::Stayed => format!("{STAYED}; {STAYED_HINT}"),
            Self::WindowHeld => "the page asked for a new window, which would take the keyboard from the user, so it opens when they pause; look for it in the session's tabs, or use ask_user".to_owned(),
            Self::WorkerCutOff => "the page gave work to its service worker, which did not get it, as writes are limited in this tab; check that what you did has taken effect".to_owned(),
            Self::ClipboardReplaced => "the keys have replaced what the user had on their clipboard".to_owned(),
            Self::Copied(text) => format!(
                "the page copied {}; this session can paste it, and the user's clipboard is unchanged",
                quote(&clip(&secrets.mask(&text), 500))
            ),
            Self::Parting(text) => format!("shown only for a moment: {}", quote(&clip(&secrets.mask(&text), 100))),
            Self::FrameCrashed => "one of the page's frames has crashed; reload brings it back".to_owned(),
            Self::ConsoleMuted => "the page flooded its console, so some of its messages and uncaught errors were not heard".to_owned(),
            Self::ForeignFrame => "another extension's frame was taken out of the page, as Chrome allows no work beside it; it is put back when the tab is given back, without what was typed in it".to_owned(),
            Self::PopupClosed(tab) => format!("tab {tab}, which this page opened, has closed"),
            Self::LeftUnsaved(url) => format!(
                "the page {} said that it had unsaved work when it was left, so that work may be lost",
                quote(&clip(&secrets.mask_url(&url), 200))
            ),
            Self::UnreadableEvent(method) => format!("the browser's {method} event could not be read, so this result may be incomplete"),
            Self::Abandoned(write) => {
                format!("the page was left before {write} was answered, so its outcome is unknown")
            }
        }
    }
}

//! The elements that the user points at, and the notes that go with them to the session.

use serde_json::Value;
use tabwire_protocol::notifications::UserNote;
use tabwire_protocol::page::{Point, Rect};
use tabwire_protocol::panel::{MAX_NOTE_CHARACTERS, Pointed};
use tabwire_protocol::steps::{Stage, StepReport};
use tabwire_protocol::watch::WatchTab;
use tabwire_protocol::{ErrorKind, RpcError, TabId};

use crate::deadline::Deadline;
use crate::error::{Error, Result};
use crate::line::clip;
use crate::op::{self, Geometry};
use crate::page::Page;
use crate::session::Session;
use crate::steps;

const MAX_WAITING_NOTES: usize = 8;

/// A note that no result has carried yet.
pub struct WaitingNote {
    step: u64,
    pointed: Pointed,
}

impl Session {
    /// Gives a ref to the element at a point, which is in shares of the viewport's size.
    pub async fn point_at(&self, tab: TabId, share: [f64; 2]) -> Result<Pointed, RpcError> {
        self.secrets.borrow_mut().named = self.backend.secrets().unwrap_or_default();
        let watch = WatchTab { tab_id: Some(tab), ..WatchTab::default() };
        let watched = self.backend.watch(watch).await?;
        let watched =
            watched.ok_or_else(|| RpcError::new(ErrorKind::NoSuchTab, "The tab has gone"))?;
        let deadline = Deadline::new(None, tabwire_protocol::page::ACTION_TIMEOUT);
        let page = self.open_page(watched, deadline, &|| false);
        // `Page::reading` would answer an open dialog in the session's place.
        if page.journal().open_dialog.is_some() {
            return Err(RpcError::new(ErrorKind::DialogOpen, "A dialog is open in the tab"));
        }
        page.element_at(share).await.map_err(|error| error.into_rpc("pointing"))
    }

    /// Keeps a note for the session's next result, and returns it as the session will see it.
    pub fn add_user_note(&self, mut pointed: Pointed) -> Result<UserNote, RpcError> {
        let reference = pointed.message.r#ref.parse().ok();
        if reference.is_none_or(|reference| self.refs.borrow().get(reference).is_err()) {
            return Err(RpcError::new(ErrorKind::NoSuchTab, "The element has gone. Point again."));
        }
        if self.user_notes.borrow().len() >= MAX_WAITING_NOTES {
            let message = "The session has not read your earlier notes yet.";
            return Err(RpcError::new(ErrorKind::LimitExceeded, message));
        }
        pointed.message.note = clip(pointed.message.note.trim(), MAX_NOTE_CHARACTERS);
        let (id, message) = (steps::next_id(), pointed.message.clone());
        let words = format!("Your note on {} waits for the next step", pointed.label);
        self.backend.report_step(StepReport { id, words, stage: Stage::Planned });
        self.user_notes.borrow_mut().push(WaitingNote { step: id, pointed });
        Ok(message)
    }

    /// Moves the waiting notes into a result that is about to go to a client.
    pub fn deliver_user_notes(&self, result: &mut Value) {
        let Some(fields) = result.as_object_mut() else { return };
        let mut notes = Vec::new();
        for WaitingNote { step, pointed } in self.user_notes.take() {
            let words = format!("Got your note on {}", pointed.label);
            self.backend.report_step(StepReport { id: step, words, stage: Stage::Done });
            notes.push(pointed.message);
        }
        if !notes.is_empty() {
            fields.insert(UserNote::RESULT_FIELD.to_owned(), crate::to_value(notes));
        }
    }
}

impl Page<'_> {
    async fn element_at(&self, [across, down]: [f64; 2]) -> Result<Pointed> {
        self.set_up().await?;
        let mut document = self.main_document().await?;
        let view = self.run(&document, op::PicturedArea).await?;
        let mut point = Point { x: view.x + across * view.width, y: view.y + down * view.height };
        let found = loop {
            self.discover(&document).await?;
            let found = self.run(&document, op::PointedAt { point }).await?;
            if !found.is_frame {
                break found;
            }
            let owner = document.element(found.line.id);
            let Geometry { x, y, scale, .. } = self.ask(&owner, op::FrameGeometry).await?;
            point = Point { x: (point.x - x) / scale.x, y: (point.y - y) / scale.y };
            document = self.inner_document(&owner).await?;
        };
        let shown = self.to_viewport(&document, found.rect, true).await?;
        let Rect { x, y, width, height } = shown.ok_or(Error::Gone)?;
        let (node, line) = (self.node(&document, &found.line), self.render(&document, &found.line));
        let secrets = self.session.secrets.borrow();
        let name = node.name.map(|name| format!("“{}”", clip(&secrets.mask(&name), 60)));
        Ok(Pointed {
            label: name.unwrap_or_else(|| "an element with no name".to_owned()),
            area: [
                (x - view.x) / view.width,
                (y - view.y) / view.height,
                width / view.width,
                height / view.height,
            ],
            message: UserNote {
                note: String::new(),
                tab_id: self.id,
                r#ref: node.r#ref.to_string(),
                element: secrets.mask_text(&line),
            },
        })
    }
}

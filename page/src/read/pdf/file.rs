//! Gets a PDF's bytes out of the browser, without ever sending a write again.

use std::rc::Rc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use tabwire_file_text::{Extraction, Failure, MAX_FILE_BYTES};
use tabwire_protocol::cdp::page::GetFrameTree;
use tabwire_protocol::cdp::runtime::{CallFunctionOn, Evaluate, RemoteObject};
use tokio::time::{Instant, sleep};

use super::Unreadable;
use crate::document::{Document, by_id, by_value, classify, with_arguments};
use crate::error::{Error, Obstacle, Result};
use crate::op::{self, Member, PdfRefusal as Refusal, PdfWrapper};
use crate::page::Page;

const FILE_OF_VIEWER: &str = include_str!("../../../generated/pdf-viewer.js");
const BASE64_OF: &str = include_str!("../../../generated/pdf-base64.js");

const PIECE_BYTES: usize = 512 << 10;

/// The viewer sends no event when its document has loaded.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// A browser that has shown no viewer of Chrome's by then is taken to have another.
const VIEWER_TIMEOUT: Duration = Duration::from_secs(10);

/// A `Blob` in the browser, which is released when this is dropped.
pub struct File<'p> {
    page: &'p Page<'p>,
    holder: Rc<Document>,
    object: String,
    /// Whether it was requested anew, and so may differ from what is shown.
    pub is_refetched: bool,
}

impl From<Refusal> for Unreadable {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Absent | Refusal::Loading => Self::Loading,
            Refusal::Unsupported | Refusal::Refused => Self::Withheld,
            Refusal::Encrypted => Self::File(Failure::Encrypted),
            Refusal::Damaged => Self::File(Failure::Damaged),
            Refusal::TooLarge => Self::File(Failure::TooLarge),
        }
    }
}

impl<'p> File<'p> {
    /// Waits for as long as the PDF loads.
    pub async fn open(
        page: &'p Page<'p>,
        document: &Rc<Document>,
    ) -> Result<Result<Self, Unreadable>> {
        let began = Instant::now();
        loop {
            page.discover(document).await?;
            let frame = page.run(document, op::PdfFrame).await?;
            match Self::of_viewer(page, document, &frame).await? {
                Err(Refusal::Loading) => {}
                Err(Refusal::Absent) if began.elapsed() < VIEWER_TIMEOUT => {}
                Err(Refusal::Absent | Refusal::Unsupported) => {
                    return Self::refetch(page, document, &frame.url).await;
                }
                outcome => return Ok(outcome.map_err(Unreadable::from)),
            }
            page.require_caller()?;
            sleep(POLL_INTERVAL).await;
        }
    }

    async fn of_viewer(
        page: &'p Page<'p>,
        document: &Rc<Document>,
        frame: &PdfWrapper,
    ) -> Result<Result<Self, Refusal>> {
        if frame.is_out_of_reach {
            return Ok(Err(Refusal::Unsupported));
        }
        let Some(owner) = frame.viewer else { return Ok(Err(Refusal::Absent)) };
        let asking = async {
            let viewer = page.inner_document(&document.element(owner)).await?;
            let expression = format!("{FILE_OF_VIEWER}({MAX_FILE_BYTES})");
            // The viewer has a process of its own. Until then this would run in the site's page.
            let child = page.journal().children.get(&viewer.frame).cloned().ok_or(Error::Gone)?;
            let script = Evaluate { expression, await_promise: Some(true), ..Evaluate::default() };
            let answer = page.send_to(Some(child), script).await.map_err(classify)?;
            Ok(Self::take(page, viewer, answer.result))
        };
        match asking.await {
            Err(Error::Gone | Error::Refused { .. }) => Ok(Err(Refusal::Absent)),
            outcome => outcome,
        }
    }

    async fn refetch(
        page: &'p Page<'p>,
        document: &Rc<Document>,
        url: &str,
    ) -> Result<Result<Self, Unreadable>> {
        let is_fixed = url.starts_with("blob:") || url.starts_with("data:");
        if !is_fixed && !came_by_get(page, document).await? {
            return Ok(Err(Unreadable::NotRepeatable));
        }
        let call = with_arguments([by_value(MAX_FILE_BYTES)]);
        let answer = page.call_member(document, Member::FetchOwnFile, call).await?;
        let mut file = Self::take(page, Rc::clone(document), answer);
        file.iter_mut().for_each(|file| file.is_refetched = !is_fixed);
        Ok(file.map_err(Unreadable::from))
    }

    fn take(
        page: &'p Page<'p>,
        holder: Rc<Document>,
        answer: RemoteObject,
    ) -> Result<Self, Refusal> {
        if let (Some("Blob"), Some(object)) = (answer.class_name.as_deref(), answer.object_id) {
            return Ok(Self { page, holder, object, is_refetched: false });
        }
        Err(serde_json::from_value(answer.value.unwrap_or_default())
            .unwrap_or(Refusal::Unsupported))
    }

    pub async fn copy_to(&self, extraction: &mut Extraction) -> Result<()> {
        for start in (0..MAX_FILE_BYTES).step_by(PIECE_BYTES) {
            let call = CallFunctionOn {
                object_id: Some(self.object.clone()),
                function_declaration: BASE64_OF.into(),
                await_promise: Some(true),
                ..with_arguments([
                    by_id(self.object.clone()),
                    by_value(start),
                    by_value(PIECE_BYTES),
                ])
            };
            let answer = self.page.send_in(&self.holder, call).await.map_err(classify)?;
            let piece = answer
                .result
                .value
                .unwrap_or_default()
                .as_str()
                .and_then(|piece| BASE64_STANDARD.decode(piece).ok())
                .ok_or_else(|| Obstacle::Failed.because("the browser lost the PDF's bytes"))?;
            extraction.write(&piece).await;
            if piece.len() < PIECE_BYTES {
                break;
            }
        }
        Ok(())
    }
}

impl Drop for File<'_> {
    fn drop(&mut self) {
        self.page.release(&self.holder, self.object.clone());
    }
}

/// Whether the request for this very document was seen, and was a GET.
async fn came_by_get(page: &Page<'_>, document: &Document) -> Result<bool> {
    let mut trees =
        vec![page.send_in(document, GetFrameTree {}).await.map_err(classify)?.frame_tree];
    while let Some(tree) = trees.pop() {
        if tree.frame.id == document.frame.0 {
            return Ok(page.journal().network.method_of(&tree.frame.loader_id) == Some("GET"));
        }
        trees.extend(tree.child_frames);
    }
    Err(Error::Gone)
}

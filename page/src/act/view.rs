//! The outline of a page that an action has loaded, or of the view that it has changed to.

use tabwire_protocol::page::{Delta, DeltaMode, Snapshot};

use super::Acting;
use crate::document::Element;
use crate::error::Result;
use crate::line::{Line, clip};
use crate::op::View;
use crate::op::rank::{ASIDE, MESSAGE};
use crate::read::snapshot::{Outline, Placed};

const MAX_MENUS: usize = 64;
/// The outline of a receipt gets this part of the room.
const RECEIPT_SHARE: usize = 3;

impl Acting<'_> {
    pub(super) fn delta_room(&self) -> usize {
        self.options.max_result_tokens.unwrap_or(Delta::DEFAULT_TOKENS) as usize * 4
    }

    pub(super) fn is_brief(&self) -> bool {
        self.options.brief == Some(true)
    }

    /// One long text must leave room for others.
    pub(super) fn shortened(&self, line: &Line) -> Line {
        Line { name: clip(&line.name, (self.delta_room() / 3).max(400)), ..line.clone() }
    }

    /// The start of a snapshot.
    pub(super) async fn page_delta(&self) -> Result<Delta> {
        let (page, room) = (&self.page, self.delta_room());
        let outline = Outline::take(page, None, &Snapshot::default(), room).await?;
        let (lines, end) = outline.lines(page, 0, room, usize::MAX, &|line| line).await?;
        let rendered = lines.iter().map(|it| (page.render(&it.document, &it.line), it.line.rank));
        Ok(self.delta("page", rendered.collect(), outline.has_more_after(end)))
    }

    /// Messages, then the main content, then the menus that the page before did not have.
    pub(super) async fn view_delta(&self) -> Result<Delta> {
        let page = &self.page;
        let (mut lines, truncated) = self.view(None).await?;
        lines.sort_by_key(|it| (it.line.rank != MESSAGE, it.line.rank >= ASIDE));
        let mut rendered = Vec::new();
        for Placed { document, line, follows_gap } in lines {
            let is_content = (MESSAGE + 1..ASIDE).contains(&line.rank);
            if follows_gap && is_content && self.is_brief() {
                rendered.push((Delta::GAP.to_owned(), line.rank));
            }
            rendered.push((page.render(&document, &line), line.rank));
        }
        Ok(self.delta("page", rendered, truncated))
    }

    /// What matters most in the page or in a frame, and whether there is more.
    pub(super) async fn view(&self, owner: Option<&Element>) -> Result<(Vec<Placed>, bool)> {
        let page = &self.page;
        let document = match owner {
            Some(owner) => page.inner_document(owner).await?,
            None => page.main_document().await?,
        };
        // A program may need the new refs of the same menu.
        let known_menus =
            if self.is_brief() { page.tab.menus.borrow().clone() } else { Vec::new() };
        let view = View { is_brief: self.is_brief(), known_menus };
        let outline = Outline::of_view(page, document, view).await?;
        if owner.is_none() {
            page.tab.menus.replace(outline.menus().take(MAX_MENUS).collect());
        }
        let edit = |line: Line| self.shortened(&line);
        let share = if owner.is_none() && self.is_receipt(&outline) { RECEIPT_SHARE } else { 1 };
        let room = self.delta_room() / share;
        let (lines, end) = outline.lines(page, 0, room, usize::MAX, &edit).await?;
        Ok((lines, outline.has_more_after(end)))
    }

    /// Whether input has led, through a redirect, to a page with a message. That is how a server
    /// answers a form, and the message is then what the caller needs.
    fn is_receipt(&self, outline: &Outline) -> bool {
        let journal = self.page.journal();
        self.is_brief()
            && self.options.max_result_tokens.is_none()
            && self.page_use.gives_input()
            && outline.first_rank() == Some(MESSAGE)
            && journal.network.was_redirected(self.marks.borrow().requests, &journal.main_frame)
    }

    pub(super) fn delta(&self, scope: &str, lines: Vec<(String, u8)>, truncated: bool) -> Delta {
        let (lines, ranks): (Vec<_>, Vec<_>) = lines.into_iter().unzip();
        Delta {
            mode: self.options.mode.unwrap_or(DeltaMode::ScopedSnapshot),
            scope: scope.to_owned(),
            tree: lines.join("\n"),
            truncated,
            ranks: self.is_brief().then_some(ranks),
        }
    }
}

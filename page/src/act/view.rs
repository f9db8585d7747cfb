//! The outline of a page that an action has loaded, or of the view that it has changed to.

use std::collections::HashSet;
use std::rc::Rc;

use tabwire_protocol::page::{Delta, DeltaMode, Snapshot};

use super::Acting;
use crate::document::{Document, Element};
use crate::error::Result;
use crate::line::{Line, clip};
use crate::read::snapshot::{Outline, Placed};

/// The ranks of `attention.js` that decide where a line stands.
const MESSAGE: u8 = 0;
const ASIDE: u8 = 6;
const MENU: u8 = 7;

const MAX_MENU_LINES: usize = 2000;

/// The roles and names of the menu lines that a tab's results have had.
#[derive(Default)]
pub struct Menus(HashSet<(String, String)>);

impl Menus {
    fn has(&self, line: &Line) -> bool {
        self.0.contains(&(line.role.clone(), line.name.clone()))
    }

    fn add<'a>(&mut self, lines: impl Iterator<Item = &'a Line>) {
        if self.0.len() > MAX_MENU_LINES {
            self.0.clear();
        }
        self.0.extend(lines.map(|line| (line.role.clone(), line.name.clone())));
    }
}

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
        let document = page.main_document().await?;
        let outline =
            Outline::of_document(page, document, None, &Snapshot::default(), room).await?;
        let (lines, end) = outline.lines(page, 0, room, usize::MAX, &|line| Some(line)).await?;
        let rendered = lines.iter().map(|it| (page.render(&it.document, &it.line), it.line.rank));
        Ok(self.delta("page", rendered.collect(), outline.has_more_after(end)))
    }

    /// Messages, then the main content, then the menus that this tab's results have not had.
    pub(super) async fn view_delta(&self) -> Result<Delta> {
        let page = &self.page;
        let (mut lines, truncated) = self.view(None).await?;
        let menus = lines.iter().map(|it| &it.line).filter(|line| line.rank == MENU);
        if self.is_brief() {
            page.tab.menus.borrow_mut().add(menus);
        }
        lines.sort_by_key(|it| (it.line.rank != MESSAGE, it.line.rank >= ASIDE));
        let mut rendered = Vec::new();
        for Placed { document, line, follows_gap } in lines {
            if follows_gap && self.is_brief() && (MESSAGE + 1..ASIDE).contains(&line.rank) {
                rendered.push((Delta::GAP.to_owned(), line.rank));
            }
            rendered.push((page.render(&document, &line), line.rank));
        }
        Ok(self.delta("page", rendered, truncated))
    }

    /// What matters most in the page or in a frame, and whether there is more.
    pub(super) async fn view(&self, owner: Option<&Element>) -> Result<(Vec<Placed>, bool)> {
        let page = &self.page;
        let document: Rc<Document> = match owner {
            Some(owner) => page.inner_document(owner).await?,
            None => page.main_document().await?,
        };
        let outline = Outline::of_view(page, document, self.is_brief()).await?;
        let edit = |line: Line| {
            let is_known =
                line.rank == MENU && self.is_brief() && page.tab.menus.borrow().has(&line);
            (!is_known).then(|| self.shortened(&line))
        };
        let (lines, end) = outline.lines(page, 0, self.delta_room(), usize::MAX, &edit).await?;
        Ok((lines, outline.has_more_after(end)))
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

//! One tree across all frames, in parts that fit a budget.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use futures_util::future::join_all;

use tabwire_protocol::page::{Part, Snapshot, Tree};

use super::{Cursor, Reading, budget, tree, unknown_cursor};
use crate::check::SilentFrames;
use crate::document::{Document, Element, LocalId};
use crate::error::{Error, Result, at_most, within};
use crate::line::{Line, UNTRUSTED_NOTE, clip};
use crate::op::rank::{ASIDE, GIVEN_OUT, IN_MODAL, OFF_SCREEN};
use crate::op::{self, DocumentOutline, InnerFrame, View};
use crate::page::Page;
use crate::session::Call;

/// A batch of lines asked for by this length usually fills its part.
const SHORT_LINE: usize = 44;

/// Items that get no line count too.
const SHORTEST_LINE: usize = 24;

/// Room for the line of statistics.
const STATS_LENGTH: usize = 80;

/// A view is read this far, so that a form's last button and errors are found off screen.
const VIEW_ITEMS: usize = 1000;

/// Where every line of a snapshot is. Their text is fetched for one part at a time.
pub struct Outline {
    documents: Vec<(Rc<Document>, DocumentOutline)>,
    /// In the order in which they are handed out.
    slots: Vec<Slot>,
    silent: SilentFrames,
    scope: Option<LocalId>,
    wanted: Snapshot,
}

#[derive(Clone, Copy)]
struct Slot {
    document: usize,
    index: usize,
    /// Its place in the whole tree.
    position: usize,
    rank: u8,
    indent: usize,
}

/// A line that has found room.
pub struct Placed {
    pub document: Rc<Document>,
    pub line: Line,
    /// Whether the line of content before it has not.
    pub follows_gap: bool,
}

pub async fn snapshot(call: &Call<'_>, wanted: Snapshot) -> Result<Part> {
    let budget = budget(wanted.max_tokens)?;
    let max_lines = within("maxNodes", wanted.max_nodes, u32::MAX, 1..=u32::MAX)? as usize;
    let omit: String = wanted.omit.iter().flatten().map(|word| format!("{word},")).collect();
    at_most("omit", &omit, 4096)?;
    if let Some(cursor) = &wanted.cursor {
        let (cursor, page) = Cursor::resume(call, cursor).await?;
        let Reading::Outline(outline) = &*cursor.reading else { return Err(unknown_cursor()) };
        let next_part = async || match outline.is_partial() {
            true => {
                let rest = outline.rest_after(&page, cursor.offset).await?;
                part_at(&page, &Cursor::start(Reading::Outline(rest)), false, budget, max_lines)
                    .await
            }
            false => part_at(&page, &cursor, false, budget, max_lines).await,
        };
        let part = async || match next_part().await {
            Err(Error::Gone) => Err(unknown_cursor()),
            outcome => outcome,
        };
        return page.reading(part).await;
    }
    let page = call.page().await?;
    page.reading(async || {
        let outline = Outline::take(&page, page.scope(wanted.scope)?, &wanted, budget).await?;
        part_at(&page, &Cursor::start(Reading::Outline(outline)), true, budget, max_lines).await
    })
    .await
}

async fn part_at(
    page: &Page<'_>,
    cursor: &Cursor,
    is_first: bool,
    budget: usize,
    max_lines: usize,
) -> Result<Part> {
    let Reading::Outline(outline) = &*cursor.reading else { return Err(unknown_cursor()) };
    let start = cursor.offset;
    let mut text = String::new();
    if let (true, Some((_, root))) = (is_first, outline.documents.first()) {
        text = page.heading(&root.address);
        let warnings = outline.silent.warning().into_iter().chain(page.take_warnings());
        text.extend(warnings.map(|warning| format!("warning: {warning}\n")));
    }
    // Once Chrome has put its viewer in, the viewer's line says this.
    if outline.documents.iter().any(|(document, own)| document.is_pdf && own.ranks.is_empty()) {
        text += "note: a PDF is loading; read gives its text\n";
    }
    text = text + UNTRUSTED_NOTE + "\n";
    let room = budget.saturating_sub(text.chars().count() + STATS_LENGTH);
    let (lines, end) = outline.lines(page, start, room, max_lines, &|line| line).await?;
    let lines: Vec<_> = lines.into_iter().map(|it| (it.document, it.line)).collect();
    let next = outline.has_more_after(end).then(|| cursor.text_at(page, end));
    text += &match &next {
        Some(next) => format!("stats: {} nodes here, and more at cursor {next}", lines.len()),
        None => format!("stats: {} nodes", lines.len()),
    };
    text.extend(lines.iter().map(|(document, line)| format!("\n{}", page.render(document, line))));
    let tree = match (outline.wanted.structured, outline.documents.first()) {
        (Some(true), Some((_, root))) => {
            let url = page.session.secrets.borrow().mask_url(&root.address.url);
            let missed_frames = u32::try_from(outline.silent.0).unwrap_or(u32::MAX);
            let title = clip(&root.address.title, 200);
            Some(Tree { url, title, missed_frames, ..tree::of_lines(page, lines).await? })
        }
        _ => None,
    };
    Ok(Part { text, cursor: next, tree })
}

impl Outline {
    /// Of an element's subtree, or else of the page, as far as a part of `room` characters needs.
    pub async fn take(
        page: &Page<'_>,
        scope: Option<Element>,
        wanted: &Snapshot,
        room: usize,
    ) -> Result<Self> {
        let root = page.document_of(scope.as_ref()).await?;
        let enough = Some(room / SHORTEST_LINE + 1);
        let limits = |_: &_| op::Outline { enough, ..Default::default() };
        Self::read(page, root, scope.map(|scope| scope.id), wanted, limits).await
    }

    /// With the lines in the order in which they matter after an action.
    pub async fn of_view(page: &Page<'_>, root: Rc<Document>, view: View) -> Result<Self> {
        let options = |_: &_| op::Outline {
            enough: Some(VIEW_ITEMS),
            view: Some(view.clone()),
            ..Default::default()
        };
        let view = Self::read(page, root, None, &Snapshot::default(), options).await?;
        for (document, outline) in view.documents.iter().take(1) {
            outline.first_ids.iter().for_each(|id| _ = page.ref_of(document.element(*id)));
        }
        Ok(view)
    }

    /// All that the lines before `offset` have not shown.
    async fn rest_after(&self, page: &Page<'_>, offset: usize) -> Result<Self> {
        let without = |document: &Rc<Document>| {
            let number = self.documents.iter().position(|(known, _)| Rc::ptr_eq(known, document));
            let given = self.slots.iter().take(offset).filter(|slot| Some(slot.document) == number);
            let indices = given.map(|slot| slot.index).collect();
            let without =
                number.map(|at| op::Lines { outline: self.documents[at].1.outline, indices });
            op::Outline { without, ..Default::default() }
        };
        let (root, _) = self.documents.first().ok_or(Error::Gone)?;
        Self::read(page, Rc::clone(root), self.scope, &self.wanted, without).await
    }

    async fn read(
        page: &Page<'_>,
        root: Rc<Document>,
        scope: Option<LocalId>,
        wanted: &Snapshot,
        limits: impl Fn(&Rc<Document>) -> op::Outline,
    ) -> Result<Self> {
        let visit = async |document: &Rc<Document>| {
            let options = || op::Outline {
                scope: scope.filter(|_| Rc::ptr_eq(document, &root)),
                is_interactive: wanted.interactive,
                omit: wanted.omit.clone(),
                ..limits(document)
            };
            let outline = match options().view {
                None => page.when_discovered(document, || page.run(document, options())).await?,
                // The script knows what an action made of the page for one outline only.
                Some(_) => {
                    page.discover(document).await?;
                    page.run(document, options()).await?
                }
            };
            let frames = outline.frames.iter().map(|frame| frame.id).collect();
            Ok((outline, frames))
        };
        let (documents, silent) = page.each_document(Rc::clone(&root), visit).await?.partial();
        let mut outline =
            Self { documents, slots: Vec::new(), silent, scope, wanted: wanted.clone() };
        outline.lay_out(0, 0, None);
        outline.slots.retain(|slot| slot.rank != GIVEN_OUT);
        outline.slots.sort_by_key(|slot| slot.rank);
        Ok(outline)
    }

    /// Appends a document's lines, with each frame's below the line of its `<iframe>`.
    fn lay_out(&mut self, document: usize, indent: usize, outer_rank: Option<u8>) {
        let (own, outline) = &self.documents[document];
        let inner_of = |frame: &InnerFrame| {
            let owner = Some(own.element(frame.id));
            let inner = self.documents.iter().position(|(other, _)| other.owner == owner)?;
            Some((frame.index, (inner, frame.depth)))
        };
        let inner: HashMap<_, _> = outline.frames.iter().filter_map(inner_of).collect();
        for (index, digit) in outline.ranks.clone().bytes().enumerate() {
            let rank = digit.saturating_sub(b'0');
            let rank = match outer_rank {
                Some(IN_MODAL) if rank != GIVEN_OUT => IN_MODAL,
                Some(outer @ OFF_SCREEN..GIVEN_OUT) => rank.max(outer),
                _ => rank,
            };
            self.slots.push(Slot { document, index, position: self.slots.len(), rank, indent });
            if let Some((inner, depth)) = inner.get(&index) {
                self.lay_out(*inner, indent + depth + 1, Some(rank));
            }
        }
    }

    /// A key for each menu of a view.
    pub fn menus(&self) -> impl Iterator<Item = i32> {
        self.documents.iter().flat_map(|(_, outline)| outline.menus.iter().copied())
    }

    /// The rank of the line that matters most.
    pub fn first_rank(&self) -> Option<u8> {
        self.slots.first().map(|slot| slot.rank)
    }

    fn is_partial(&self) -> bool {
        self.documents.iter().any(|(_, outline)| outline.is_partial)
    }

    pub fn has_more_after(&self, offset: usize) -> bool {
        offset < self.slots.len() || self.is_partial()
    }

    /// The lines from `start` that fit, in the tree's order, and where the next begin. There is at
    /// least one, so that a cursor always moves. `edit` may change a line.
    pub async fn lines(
        &self,
        page: &Page<'_>,
        start: usize,
        mut room: usize,
        max_lines: usize,
        edit: &dyn Fn(Line) -> Line,
    ) -> Result<(Vec<Placed>, usize)> {
        let (mut taken, mut end) = (Vec::new(), start);
        'filling: while end < self.slots.len() {
            let count =
                (room / SHORT_LINE + 1).clamp(8, 2000).min(max_lines.saturating_sub(taken.len()));
            let batch = &self.slots[end..self.slots.len().min(end + count)];
            if batch.is_empty() {
                break;
            }
            for (slot, line) in batch.iter().zip(self.fetch(page, batch).await?) {
                if let Some(mut line) = line.map(|line| edit(Line { rank: slot.rank, ..line })) {
                    line.depth += slot.indent;
                    let element = self.documents[slot.document].0.element(line.id);
                    let reference = page.session.refs.borrow().estimate(&element);
                    let length = line.render(reference).chars().count() + 1;
                    if length > room && !taken.is_empty() {
                        break 'filling;
                    }
                    if length > room {
                        line.name = clip(
                            &line.name,
                            line.name.chars().count().saturating_sub(length - room).max(20),
                        );
                    }
                    room = room.saturating_sub(length);
                    taken.push((slot, line));
                }
                end += 1;
            }
        }
        taken.sort_by_key(|(slot, _)| slot.position);
        let left = self.slots.iter().skip(end).filter(|slot| slot.rank < ASIDE);
        let left: HashSet<_> = left.map(|slot| slot.position + 1).collect();
        let place = |(slot, line): (&Slot, Line)| Placed {
            document: Rc::clone(&self.documents[slot.document].0),
            line,
            follows_gap: left.contains(&slot.position),
        };
        Ok((taken.into_iter().map(place).collect(), end))
    }

    async fn fetch(&self, page: &Page<'_>, slots: &[Slot]) -> Result<Vec<Option<Line>>> {
        let of_document =
            async |(number, (document, outline)): (usize, &(Rc<Document>, DocumentOutline))| {
                let indices: Vec<_> = slots
                    .iter()
                    .filter(|slot| slot.document == number)
                    .map(|slot| slot.index)
                    .collect();
                if indices.is_empty() {
                    return Ok(Vec::new().into_iter());
                }
                match page.run(document, op::Lines { outline: outline.outline, indices }).await {
                    Err(Error::Gone) if number > 0 => Ok(Vec::new().into_iter()),
                    outcome => outcome.map(Vec::into_iter),
                }
            };
        let fetched = join_all(self.documents.iter().enumerate().map(of_document)).await;
        let mut fetched = fetched.into_iter().collect::<Result<Vec<_>>>()?;
        Ok(slots.iter().map(|slot| fetched[slot.document].next().flatten()).collect())
    }
}

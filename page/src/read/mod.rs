//! The tools that read a page.

pub mod capture;
mod download;
mod encoding;
pub mod find;
mod framing;
pub mod inspect;
pub mod markdown;
pub mod net;
mod parsing;
pub mod pdf;
pub mod predicate;
pub mod sample;
pub mod snapshot;
mod tree;
pub mod verify;

use std::collections::VecDeque;
use std::rc::Rc;

use tabwire_protocol::TabId;
use tabwire_protocol::watch::WatchTab;

use crate::error::{Obstacle, Result, within};
use crate::line::{clip, is_steering, quote};
use crate::op::Address;
use crate::page::Page;
use crate::session::Call;

const KEPT_READINGS: usize = 8;

/// The readings that have parts left.
#[derive(Default)]
pub struct Cursors(VecDeque<(String, TabId, Rc<Reading>)>);

pub enum Reading {
    Outline(snapshot::Outline),
    Markdown(String),
    Bodies(Box<net::request::Bodies>),
    Answer(Box<net::fetch::Answer>),
}

/// A place in a reading.
pub struct Cursor {
    name: Option<String>,
    reading: Rc<Reading>,
    offset: usize,
}

impl Cursor {
    fn start(reading: Reading) -> Self {
        Self { name: None, reading: Rc::new(reading), offset: 0 }
    }

    /// The place that a cursor's text names, and its tab.
    async fn resume<'s>(call: &Call<'s>, text: &str) -> Result<(Self, Page<'s>)> {
        let found = text.split_once('.').and_then(|(name, offset)| {
            let cursors = call.session.cursors.borrow();
            let (name, tab, reading) = cursors.0.iter().find(|(known, ..)| known == name)?.clone();
            Some((Self { name: Some(name), reading, offset: offset.parse().ok()? }, tab))
        });
        let (cursor, tab) = found.ok_or_else(unknown_cursor)?;
        let page = call.watch(WatchTab { tab_id: Some(tab), ..WatchTab::default() }).await?;
        Ok((cursor, page.ok_or_else(unknown_cursor)?))
    }

    /// The part of the reading's `text` that begins here, and the cursor of the next.
    fn part_of<'t>(
        &self,
        page: &Page<'_>,
        text: &'t str,
        room: usize,
    ) -> Result<(&'t str, Option<String>)> {
        let rest = text.get(self.offset..).ok_or_else(unknown_cursor)?;
        let end = cut(rest, room);
        Ok((&rest[..end], (end < rest.len()).then(|| self.text_at(page, self.offset + end))))
    }

    /// The text for going on at `offset`.
    fn text_at(&self, page: &Page<'_>, offset: usize) -> String {
        let name = self.name.clone().unwrap_or_else(|| {
            let name = uuid::Uuid::new_v4().simple().to_string()[..6].to_owned();
            let kept = &mut page.session.cursors.borrow_mut().0;
            kept.push_front((name.clone(), page.id, Rc::clone(&self.reading)));
            kept.truncate(KEPT_READINGS);
            name
        });
        format!("{name}.{offset}")
    }
}

impl Page<'_> {
    /// The first lines of a reading.
    fn heading(&self, Address { url, title }: &Address) -> String {
        let url = clip(&self.session.secrets.borrow().mask_url(url), 160);
        let url = url.replace('[', "%5B").replace(|c| is_steering(c) || c == ' ', "%20");
        format!("url: {url}\ntitle: {}\n", quote(&clip(title, 80)))
    }
}

fn unknown_cursor() -> crate::error::Error {
    Obstacle::Stale.because("the cursor is stale or unknown; start again without it")
}

/// The characters that one part may have.
fn budget(max_tokens: Option<u32>) -> Result<usize> {
    Ok(within("maxTokens", max_tokens, 4000, 100..=1_000_000)? as usize * 4)
}

/// Where a part of up to `room` characters ends: after a paragraph, line or word, if one is near.
fn cut(text: &str, room: usize) -> usize {
    let Some((limit, _)) = text.char_indices().nth(room) else { return text.len() };
    let after =
        |gap: &str| text[..limit].rfind(gap).map(|at| at + gap.len()).filter(|at| *at > limit / 2);
    after("\n\n").or_else(|| after("\n")).or_else(|| after(" ")).unwrap_or(limit)
}

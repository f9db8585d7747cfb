//! Notices a record that comes on two pages. A site that sorts by a column with ties may show it
//! twice and another never, and its total is right all the same.

use std::collections::HashMap;

/// This many take 4 MB. Later records are still compared with them.
const MAX_KEPT: usize = 200_000;

#[derive(Default)]
pub struct Repeats {
    /// The page of each record.
    pages: HashMap<u64, u32>,
    /// The first two pages with one record.
    first: Option<(u32, u32)>,
}

impl Repeats {
    pub fn note(&mut self, page: u32, identities: &[u64]) {
        for identity in identities {
            match self.pages.get(identity) {
                Some(&earlier) if earlier != page => _ = self.first.get_or_insert((earlier, page)),
                None if self.pages.len() < MAX_KEPT => _ = self.pages.insert(*identity, page),
                _ => {}
            }
        }
    }

    pub fn reason(&self) -> Option<String> {
        self.first.map(|(earlier, page)| {
            format!(
                "page {page} repeats a row of page {earlier}, so others may be missing: the data changed meanwhile, or is sorted by a column with equal values"
            )
        })
    }
}

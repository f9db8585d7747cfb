//! How a recorded element is found again in a page that may have changed.

use super::{Fact, RecordedElement, candidates};
use crate::browser::BrowserState;
use crate::pattern;

/// Why an element was not found again.
#[derive(Debug, PartialEq)]
pub enum Miss {
    /// None fits it.
    Absent,
    /// This many fit it equally.
    Ambiguous(usize),
}

impl RecordedElement {
    /// The index of the one element of `state` that it clearly is.
    pub fn find_in(&self, state: &BrowserState) -> Result<u64, Miss> {
        let all = candidates(state);
        let found = self.fitting(&all, state);
        match found[..] {
            [] => Err(Miss::Absent),
            [one] => one.highlight_index.ok_or(Miss::Absent),
            _ if self.are_rows(&found) && self.twins > 0 => Err(Miss::Ambiguous(found.len())),
            _ => self.among_unseen(&found, state).ok_or(Miss::Ambiguous(found.len())),
        }
    }

    fn fitting<'a>(&self, all: &'a [Self], state: &BrowserState) -> Vec<&'a Self> {
        // A button belongs to its row, even if today's list is too short to be detected as a list.
        // A field does so only inside a list, since a form may just have a new layout.
        let is_other_row = |other: &Self| {
            self.is_in_list
                && (other.is_in_list || !self.is_field())
                && !self.shares(Fact::Row, other)
        };
        // Beyond what the run saw of the page, a look-alike under another heading is not this one.
        let is_unseen_lookalike = |other: &Self| {
            self.glimpse.is_some_and(|glimpse| !glimpse.covers(other, state))
                && self.has(Fact::Heading)
                && !self.shares(Fact::Heading, other)
        };
        let in_context = |other: &&Self| {
            !is_other_row(other)
                && !is_unseen_lookalike(other)
                && self.known_by.iter().all(|fact| self.shares(*fact, other))
        };
        let tests: [fn(&Self, &Self) -> bool; 3] =
            [Self::is_named_like, Self::is_relabelled, Self::is_restyled];
        let passing = |test: &fn(&Self, &Self) -> bool| -> Vec<_> {
            all.iter().filter(|other| test(self, other)).filter(in_context).collect()
        };
        let mut found =
            tests.iter().map(passing).find(|found| !found.is_empty()).unwrap_or_default();
        if self.twins > 0 && self.row_text.is_some() && !self.is_field() {
            found.retain(|other| other.whole_row(state) == self.row_text);
            return found;
        }
        if self.twins > 0 {
            // A position identifies it only while the number of look-alikes is the same.
            let is_unchanged = found.len() == self.twins + 1 && !self.are_rows(&found);
            match found.iter().find(|other| is_unchanged && other.xpath == self.xpath) {
                Some(&same)
                    if found.iter().filter(|other| other.xpath == same.xpath).count() == 1 =>
                {
                    return vec![same];
                }
                _ if found.len() == 1 => return Vec::new(),
                _ => return found,
            }
        }
        // A search for Ann may also find Ann Lee, and then means the first.
        let is_exact = |other: &&Self| {
            let mut texts = [&other.name].into_iter().chain(&other.row);
            let wanted = [&self.name].into_iter().chain(&self.row).find_map(|it| pattern::core(it));
            wanted.is_some_and(|wanted| texts.any(|text| pattern::fits(wanted, text)))
        };
        if self.is_pattern && found.iter().any(is_exact) {
            found.retain(is_exact);
        }
        for fact in [Fact::Identity, Fact::Row, Fact::Heading, Fact::Link, Fact::Frame] {
            if self.has(fact) && found.iter().any(|other| self.shares(fact, other)) {
                found.retain(|other| self.shares(fact, other));
            }
        }
        found
    }

    /// Rows get sorted, so a place does not tell them apart. An empty field has nothing but its place.
    fn are_rows(&self, found: &[&Self]) -> bool {
        let is_in_other_row = |other: &&Self| other.is_in_collection && !other.is_sibling_of(self);
        !self.is_field() && found.iter().any(is_in_other_row)
    }

    /// Look-alikes beyond what the run saw do not count, if it has kept its position and its near twins.
    fn among_unseen(&self, found: &[&Self], state: &BrowserState) -> Option<u64> {
        let glimpse = self.glimpse?;
        let (same, others): (Vec<&Self>, Vec<&Self>) =
            found.iter().copied().partition(|other| other.xpath == self.xpath);
        let near = others.iter().filter(|other| glimpse.covers(other, state)).count();
        match same[..] {
            [one] if near == glimpse.twins => one.highlight_index,
            _ => None,
        }
    }

    /// A field keeps its meaning under another label. A button may not: Follow becomes Unfollow.
    fn is_relabelled(&self, other: &Self) -> bool {
        let words =
            |name: &str| name.to_lowercase().replace(|letter: char| letter.is_numeric(), "");
        let has_price = self.name.contains(['$', '€', '£', '¥', '₹']);
        let is_same = self.role == other.role
            && self.has(Fact::Identity)
            && self.shares(Fact::Identity, other);
        is_same && (self.is_field() || (!has_price && words(&self.name) == words(&other.name)))
    }

    pub(crate) fn is_field(&self) -> bool {
        ["textbox", "searchbox", "combobox", "spinbutton", "slider"]
            .contains(&self.role.as_deref().unwrap_or_default())
    }

    /// A link that has become a button, or the like.
    fn is_restyled(&self, other: &Self) -> bool {
        let is_pressed =
            |it: &Self| matches!(it.role.as_deref(), Some("button" | "link" | "generic"));
        let is_same_place = self.shares(Fact::Identity, other) || self.shares(Fact::Heading, other);
        // A recording cannot see listeners, which make a text a control in a snapshot.
        let was_text = self.is_pattern && self.role.as_deref() == Some("text");
        (was_text || (is_pressed(self) && is_same_place))
            && is_pressed(other)
            && !self.name.is_empty()
            && self.says(&self.name, &other.name)
    }
}

#[cfg(test)]
mod tests {
    use tabwire_sdk::page::{Rect, Ref, Tree, TreeNode};

    use super::*;
    use crate::browser::ElementTree;

    /// Controls as `role|name|id|row keys|heading`, between commas. Each is 100 pixels below the last,
    /// and two fit the screen. A `~` marks the keys of a row that has too few neighbours for a list.
    fn page(controls: &str) -> BrowserState {
        let node = |(place, control): (u64, &str)| {
            let part = |at| {
                control.trim().split('|').nth(at).filter(|part| !part.is_empty()).map(str::to_owned)
            };
            TreeNode {
                r#ref: Ref(place),
                role: part(0).unwrap(),
                name: part(1).unwrap_or_default(),
                tag: part(0),
                xpath: Some(format!("html/body/*[{place}]")),
                attributes: part(2).map(|id| [("id".into(), id)].into()),
                row_keys: part(3).map(|keys| {
                    keys.trim_start_matches('~').split(' ').map(str::to_owned).collect()
                }),
                in_collection: part(3).map(|keys| !keys.starts_with('~')),
                heading: part(4),
                r#box: Rect { x: 0.0, y: place as f64 * 100.0, width: 50.0, height: 50.0 },
                ..TreeNode::default()
            }
        };
        let tree =
            Tree { nodes: (0..).zip(controls.split(',')).map(node).collect(), ..Tree::default() };
        BrowserState {
            element_tree: ElementTree::new(&tree, None),
            viewport: Rect { width: 200.0, height: 200.0, ..Rect::default() },
            ..BrowserState::default()
        }
    }

    #[test]
    fn the_first_element_is_found_again_only_where_it_clearly_is() {
        use Miss::{Absent, Ambiguous};
        for (recorded, now, expected) in [
            ("button|Send|a", "link|Home, button|Send|b", Ok(1)),
            ("button|Send", "button|Send, button|Send", Err(Ambiguous(2))),
            ("button|Send|a", "button|Send|b, button|Send|a", Ok(1)),
            ("button|Send|||Mail", "button|Send|||Chat, button|Send|||Mail", Ok(1)),
            ("button|Send", "link|Send", Ok(0)),
            ("button|Follow|f", "button|Unfollow|f", Err(Absent)),
            ("button|Cart (1)|c", "button|Cart (2)|c", Ok(0)),
            ("button|Pay $5|p", "button|Pay $50|p", Err(Absent)),
            ("textbox|Mail|m", "textbox|Name|n, textbox|Your address|m", Ok(1)),
            (
                "button|Delete|r1|Ada, button|Delete|r2|Bob",
                "button|Delete|r1|Bob, button|Delete|r2|Ada",
                Ok(1),
            ),
            ("button|Delete||Ada Byron", "button|Delete||Ada King", Err(Absent)),
            ("button|Delete||Delete Ada", "button|Delete||Delete Bob", Err(Absent)),
            ("textbox|Mail||Mail optional", "link|Home, textbox|Mail", Ok(1)),
            ("button|Delete||Ada, button|Delete||Bob", "button|Delete||Bob", Err(Absent)),
            ("button|Delete||Ada", "button|Delete||~Bob, button|Delete||~Ada", Ok(1)),
            ("button|Delete||Ada", "button|Delete||~Bob", Err(Absent)),
            ("button|Delete||Ada", "button|Delete", Err(Absent)),
            ("button|Delete||~Ada, button|Delete||~Bob", "button|Delete||~Bob", Err(Absent)),
            ("button|Go|a, button|Go|b", "button|Go|b", Err(Absent)),
            ("button|Go, button|Go", "button|Go, button|Go", Ok(0)),
            ("button|Go, button|Go", "button|Go", Err(Absent)),
            ("button|Go, button|Go", "button|Go, button|Go, button|Go", Err(Ambiguous(3))),
        ] {
            let element = RecordedElement::of(Some(0), None, &page(recorded)).unwrap();
            assert_eq!(element.find_in(&page(recorded)), Ok(0), "{recorded}");
            assert_eq!(element.find_in(&page(now)), expected, "{recorded} in {now}");
        }
    }

    #[test]
    fn look_alikes_that_the_run_never_saw_neither_confuse_it_nor_stand_in() {
        use Miss::{Absent, Ambiguous};
        for (seen, now, expected) in [
            ("button|Go, link|A", "button|Go, link|A, button|Go", Ok(0)),
            ("button|Go, button|Go", "button|Go, button|Go, button|Go", Ok(0)),
            ("button|Go, link|A", "button|Go, button|Go, button|Go", Err(Ambiguous(3))),
            ("button|Go, link|A", "link|A, button|Go, button|Go", Err(Ambiguous(2))),
            ("button|Go|||Mail, link|A", "link|A, link|B, button|Go|||Chat", Err(Absent)),
            ("button|Go|||Mail, link|A", "link|A, link|B, button|Go|||Mail", Ok(2)),
        ] {
            let element =
                RecordedElement::of(Some(0), None, &BrowserState { has_more: true, ..page(seen) });
            assert_eq!(element.unwrap().find_in(&page(now)), expected, "{seen} in {now}");
        }
    }
}

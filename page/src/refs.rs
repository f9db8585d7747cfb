//! Which node each ref stands for, and the names given to refs.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use indexmap::IndexMap;
use tabwire_protocol::page::{NamedRef, Ref};

use crate::document::Element;
use crate::error::{Error, Obstacle, Result, at_most};
use crate::line::quote;

/// Past this, the oldest refs go stale.
const MAX_REFS: usize = 100_000;
const MAX_NAMES: usize = 1000;

#[derive(Default)]
pub struct Refs {
    elements: BTreeMap<u64, Element>,
    numbers: HashMap<Element, Ref>,
    unused: Range<u64>,
    names: IndexMap<String, Ref>,
}

impl Refs {
    pub fn of(&mut self, element: Element, reserve: impl FnOnce() -> Range<u64>) -> Ref {
        if let Some(known) = self.numbers.get(&element) {
            return *known;
        }
        if self.unused.is_empty() {
            self.unused = reserve();
        }
        let reference = Ref(self.unused.next().unwrap_or_default());
        self.numbers.insert(element.clone(), reference);
        self.elements.insert(reference.0, element);
        if self.elements.len() > MAX_REFS
            && let Some((_, oldest)) = self.elements.pop_first()
        {
            self.numbers.remove(&oldest);
        }
        reference
    }

    /// The ref of an element, or one as long as it will have.
    pub fn estimate(&self, element: &Element) -> Ref {
        self.numbers.get(element).copied().unwrap_or(Ref(self
            .unused
            .start
            .max(100)
            .saturating_mul(10)))
    }

    pub fn get(&self, reference: Ref) -> Result<Element> {
        self.elements.get(&reference.0).cloned().ok_or_else(|| {
            Obstacle::Stale
                .because(format!("{reference} is stale or unknown: no page of this session has it"))
        })
    }

    pub fn keep_only(&mut self, is_kept: impl Fn(&Element) -> bool) {
        self.elements.retain(|_, element| is_kept(element));
        self.numbers.retain(|element, _| is_kept(element));
    }

    pub fn name(&mut self, name: String, reference: Ref) -> Result<()> {
        at_most("name", &name, 200)?;
        self.get(reference)?;
        if name.is_empty() || (self.names.len() >= MAX_NAMES && !self.names.contains_key(&name)) {
            return Err(Error::invalid(format!(
                "name_ref takes up to {MAX_NAMES} names, none of them empty"
            )));
        }
        self.names.insert(name, reference);
        Ok(())
    }

    pub fn named(&self, name: &str) -> Result<Ref> {
        at_most("named", name, 200)?;
        self.names.get(name).copied().ok_or_else(|| {
            Obstacle::Stale
                .because(format!("no ref is named {}; name_ref gives names", quote(name)))
        })
    }

    pub fn names(&self) -> Vec<NamedRef> {
        self.names
            .iter()
            .map(|(name, reference)| NamedRef { name: name.clone(), r#ref: *reference })
            .collect()
    }
}

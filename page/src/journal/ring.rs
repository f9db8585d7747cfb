//! A bounded list that knows what it has dropped.

use std::collections::VecDeque;

#[derive(Debug)]
pub struct Ring<T, const LIMIT: usize> {
    kept: VecDeque<T>,
    count: u64,
}

impl<T, const LIMIT: usize> Default for Ring<T, LIMIT> {
    fn default() -> Self {
        Self { kept: VecDeque::new(), count: 0 }
    }
}

impl<T, const LIMIT: usize> Ring<T, LIMIT> {
    pub fn push(&mut self, item: T) {
        if self.kept.len() == LIMIT {
            self.kept.pop_front();
        }
        self.kept.push_back(item);
        self.count += 1;
    }

    /// How many were ever pushed. It marks the present for [`Self::since`].
    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn since(&self, mark: u64) -> impl DoubleEndedIterator<Item = &T> + Clone {
        let new = usize::try_from(self.count.saturating_sub(mark)).unwrap_or(usize::MAX);
        self.kept.iter().skip(self.kept.len().saturating_sub(new))
    }

    pub fn dropped_since(&self, mark: u64) -> u32 {
        let dropped = self.count.saturating_sub(mark).saturating_sub(self.kept.len() as u64);
        u32::try_from(dropped).unwrap_or(u32::MAX)
    }

    /// The newest that fits.
    pub fn find_mut(&mut self, fits: impl Fn(&T) -> bool) -> Option<&mut T> {
        self.kept.iter_mut().rev().find(|item| fits(item))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_says_what_it_dropped_after_a_mark() {
        let mut ring = Ring::<u8, 3>::default();
        (0..2).for_each(|item| ring.push(item));
        let mark = ring.count();
        (2..7).for_each(|item| ring.push(item));
        assert_eq!(ring.since(mark).copied().collect::<Vec<_>>(), [4, 5, 6]);
        assert_eq!(ring.since(6).copied().collect::<Vec<_>>(), [6]);
        assert_eq!(
            [ring.dropped_since(0), ring.dropped_since(mark), ring.dropped_since(6)],
            [4, 2, 0]
        );
    }
}

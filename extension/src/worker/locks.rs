//! First come, first served turns at things that take several steps.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use tabwire_protocol::{SessionId, TabId};
use tokio::sync::{Mutex, OwnedMutexGuard};

#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Key {
    /// Adding, moving and removing a session's tabs.
    Layout(SessionId),
    /// Sending to a tab. It is never held while a client's command awaits its answer.
    Commands(TabId),
    /// Attaching to and detaching from a tab.
    Attachment(TabId),
    Deliverables,
    Clipboard,
    Fence,
    KnownSites,
    /// Judging a model's commands for a tab.
    Screening(TabId),
}

pub type Turn = OwnedMutexGuard<()>;

thread_local! {
    static LOCKS: RefCell<HashMap<Key, Arc<Mutex<()>>>> = RefCell::default();
}

pub async fn take(key: Key) -> Turn {
    LOCKS.with_borrow_mut(|locks| Arc::clone(locks.entry(key).or_default())).lock_owned().await
}

pub async fn layout(session: &SessionId) -> Turn {
    take(Key::Layout(session.clone())).await
}

pub fn forget_unused() {
    LOCKS.with_borrow_mut(|locks| locks.retain(|_, lock| Arc::strong_count(lock) > 1));
}

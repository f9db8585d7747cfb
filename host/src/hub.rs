//! Shares the router between tasks, and wakes those that it has given work.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use tabwire_protocol::InstanceId;
use tokio::sync::{Notify, SetOnce, watch};

use crate::audit;
use crate::policy::PolicyFile;
use crate::router::{ConnectionId, Router};
use crate::settings::SettingsTable;

#[derive(Default)]
pub struct Hub {
    pub settings: SettingsTable,
    pub policy: PolicyFile,
    pub audit: audit::Log,
    /// The profile that the extension is in, once it has said.
    pub instance: watch::Sender<Option<InstanceId>>,
    /// Set when the host begins to exit.
    pub exiting: SetOnce<()>,
    router: RefCell<Router>,
    writers: RefCell<HashMap<ConnectionId, Rc<Notify>>>,
    extension_writer: Notify,
    changed: Notify,
}

impl Hub {
    /// Changes the router, and carries out the effects.
    pub fn update<T>(&self, change: impl FnOnce(&mut Router) -> T) -> T {
        let mut router = self.router.borrow_mut();
        let result = change(&mut router);
        router.take_audit_events().for_each(|event| self.audit.add(event));
        let writers = self.writers.borrow();
        for writer in router.take_woken().filter_map(|id| writers.get(&id)) {
            writer.notify_one();
        }
        if router.has_frame_for_extension() {
            self.extension_writer.notify_one();
        }
        self.changed.notify_waiters();
        result
    }

    pub fn read<T>(&self, read: impl FnOnce(&Router) -> T) -> T {
        read(&self.router.borrow())
    }

    /// Waits until the router satisfies `condition`.
    pub async fn until(&self, condition: impl Fn(&Router) -> bool) {
        while !condition(&self.router.borrow()) {
            self.changed.notified().await;
        }
    }

    /// Adds a connection, with the signal that wakes its writer.
    pub fn connect(
        &self,
        add: impl FnOnce(&mut Router) -> ConnectionId,
    ) -> (ConnectionId, Rc<Notify>) {
        let id = self.update(add);
        (id, Rc::clone(self.writers.borrow_mut().entry(id).or_default()))
    }

    pub fn disconnect(&self, id: ConnectionId) {
        self.writers.borrow_mut().remove(&id);
        self.update(|router| router.disconnect(id));
    }

    /// Waits until there is a frame to send to the extension, and leaves it to grow.
    pub async fn until_frame_for_extension(&self) {
        while !self.router.borrow().has_frame_for_extension() {
            self.extension_writer.notified().await;
        }
    }
}

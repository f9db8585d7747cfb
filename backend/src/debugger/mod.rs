//! The debugger, which we and the clients share: one attachment for each tab.

mod attach;
mod blank;
mod commands;
mod commits;
mod console;
mod events;
mod lease;
mod preview;
mod rescue;
mod scripts;
mod targets;
mod wake;
mod watch;

pub use self::attach::not_attached;
pub use self::blank::is_blank;
pub(crate) use self::commands::{Command, is_script};
pub(crate) use self::lease::TabLease;
pub use self::scripts::{Script, WORLD};
pub use self::targets::auto_attach_to;
pub(crate) use self::targets::hold_children;
pub(crate) use self::wake::Answer;

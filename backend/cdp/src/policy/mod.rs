//! Has the browser stop what the site policy forbids. There is nobody to ask here, so whatever
//! needs approval is refused.

mod requests;
mod sockets;
pub mod workers;

use std::fmt::Display;

use tabwire_backend::Result;
use tabwire_backend::state::questions::Subject;
use tabwire_protocol::policy::Outcome;
use tabwire_protocol::{ErrorKind, RpcError, SessionId};

use crate::connection::Connection;

const NOBODY_TO_ASK: &str = "`tabwire connect` has nobody to ask: approvals need the extension";

impl Connection {
    pub fn answer_for_nobody(self, session: &SessionId, subject: &Subject) -> Result<()> {
        let refusal = match subject {
            Subject::Visit(_, site) => unapproved(site),
            Subject::Hook(hook, _)
                if self.read(|state| state.access(session).without_model().confirms(*hook)) =>
            {
                refusal(format!("[policy] has \"{hook}\" in confirm"))
                    .with_hint("the user can take it off that list")
            }
            // Only a browser with a window shares the clipboard of whoever sits at it.
            Subject::Hook(..) if self.is_headless() => return Ok(()),
            Subject::Hook(hook, _) => {
                refusal(format!("A model needs the user's yes for the {hook}"))
                    .with_hint(format!("the user can run `tabwire policy model {hook}`"))
            }
            Subject::Help(..) | Subject::Write(..) => {
                refusal("The session needs the user".to_owned())
            }
        };
        self.audit_question(session, subject, Outcome::Blocked);
        Err(refusal)
    }
}

fn unapproved(site: impl Display) -> RpcError {
    refusal(format!("{site} is unlisted, so it needs approval"))
        .with_hint("the user can allow it with `tabwire policy allow`")
}

fn refusal(cause: String) -> RpcError {
    RpcError::new(ErrorKind::Blocked, format!("{cause}, and {NOBODY_TO_ASK}"))
}

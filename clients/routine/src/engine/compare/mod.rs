//! Tells how today differs from the recorded run. It does no I/O.

pub mod answer;
pub mod before;
pub mod page;
pub mod requests;
pub mod shown;
pub(crate) mod text;

/// One way in which today is not as it was recorded.
#[derive(Debug, PartialEq)]
pub struct Difference {
    pub cause: String,
    /// Whether the replay stops. Otherwise it warns.
    pub is_fatal: bool,
    /// What may yet make it go away.
    pub awaits: Option<Awaited>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Awaited {
    /// The server's answer to a request.
    Response,
    /// Something that the page may only be late with.
    Page,
}

impl Difference {
    fn fatal(cause: String) -> Self {
        Self { cause, is_fatal: true, awaits: None }
    }

    fn fatal_if(is_fatal: bool, cause: String) -> Self {
        Self { is_fatal, ..Self::fatal(cause) }
    }

    fn awaiting(self, awaited: Awaited) -> Self {
        Self { awaits: Some(awaited), ..self }
    }
}

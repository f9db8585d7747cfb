//! What the side panel asks of the host. No client can call these.

use serde::{Deserialize, Serialize};

use crate::methods::{Done, Method};
use crate::notifications::UserNote;
use crate::{SessionId, TabId};

/// The longest note, in characters.
pub const MAX_NOTE_CHARACTERS: usize = 500;

/// Finds the element at a point of a tab's picture. The page gets no input.
#[derive(Debug, Serialize, Deserialize)]
pub struct PointAt {
    /// Whose tab it is.
    pub session: SessionId,
    /// The tab.
    pub tab: TabId,
    /// From the left and from the top, as shares of the picture's size.
    pub point: [f64; 2],
}

impl Method for PointAt {
    const NAME: &'static str = "pointAt";
    type Output = Pointed;
}

/// The element that the user has pointed at.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pointed {
    /// What to call it before the user.
    pub label: String,
    /// Its left, top, width and height, as shares of the picture's size.
    pub area: [f64; 4],
    /// What the session is to hear. The user's words are yet to be filled in.
    pub message: UserNote,
}

/// Gives a session the element, with the user's note.
#[derive(Debug, Serialize, Deserialize)]
pub struct SendNote {
    /// The session.
    pub session: SessionId,
    /// What [`PointAt`] gave, with the note in it.
    pub pointed: Pointed,
}

impl Method for SendNote {
    const NAME: &'static str = "sendNote";
    type Output = Done;
}

/// Runs one `tabwire routine` command for this profile.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum RoutineCommand {
    /// Prints JSON.
    List,
    /// Runs the routine of this name.
    Run {
        /// Its name.
        name: String,
        /// Each input's name and value.
        inputs: Vec<(String, String)>,
        /// Whether to stop at the first write.
        is_dry: bool,
    },
    /// Ends when the user stops the recording.
    Record {
        /// The new routine's name.
        name: String,
        /// Where it begins.
        url: String,
    },
}

impl Method for RoutineCommand {
    const NAME: &'static str = "routineCommand";
    type Output = Printed;
}

/// How a command has ended.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Printed {
    /// Whether it succeeded.
    pub is_ok: bool,
    /// Its output, or else why it failed.
    pub text: String,
    /// Its warnings.
    pub warnings: Vec<String>,
}

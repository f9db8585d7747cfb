//! What methods and tools share about their arguments: which are files, and which are unknown.

use std::fmt;

use crate::RpcError;
use crate::text::clip;

/// What clients put beside the arguments of any call.
pub const ENVELOPE: [&str; 3] = ["session_id", "turn_id", "timeoutMs"];

const MAX_NAME_LENGTH: usize = 60;

/// Why a model's call with a [`FileArgument::OfBrowser`] is refused.
pub const NO_COOKIE_FILES: &str = "A model cannot read or write a file of cookies";

/// An argument that holds a path or a list of paths, as a JSON pointer into the arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileArgument {
    /// The client's files, which are read. A relay copies them to the browser's machine.
    Upload(&'static str),
    /// The client's file, which is written, and its usual extension. A relay brings the bytes back.
    Capture(&'static str, &'static str),
    /// The client's file, which takes any bytes, and so must be new. A relay brings them back.
    Answer(&'static str),
    /// The client's file of rows, whose extension names its format. A relay brings the text back.
    Export(&'static str),
    /// A file or folder of the browser's machine, which is written.
    OfBrowser(&'static str),
    /// A URL to open, which reads a file of the browser's machine if it starts with `file:`.
    Url(&'static str),
}

impl FileArgument {
    /// Where it is among the arguments.
    pub fn pointer(self) -> &'static str {
        let (Self::Upload(at)
        | Self::Capture(at, _)
        | Self::Answer(at)
        | Self::Export(at)
        | Self::OfBrowser(at)
        | Self::Url(at)) = self;
        at
    }
}

/// An argument that is refused, since passing over it would do something else than was asked.
#[derive(Debug)]
pub struct UnknownArgument {
    /// The way to the object that holds it, such as `fields[1].`.
    path: String,
    name: String,
    known: Vec<String>,
}

impl UnknownArgument {
    /// `known` are the names that could stand in its place.
    pub fn new<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let mut known: Vec<_> = known.into_iter().map(str::to_owned).collect();
        known.sort();
        known.dedup();
        Self { path: String::new(), name: clip(name, MAX_NAME_LENGTH), known }
    }

    /// The same, as seen from outside the argument `parent`.
    #[must_use]
    pub fn within(self, parent: &str) -> Self {
        let dot = if self.path.starts_with('[') { "" } else { "." };
        Self { path: format!("{parent}{dot}{}", self.path), ..self }
    }

    /// The error of a call of `method`.
    pub fn into_error(self, method: &str) -> RpcError {
        RpcError::invalid_params(format!("{method}: {}", self.complaint())).with_hint(self.advice())
    }

    fn complaint(&self) -> String {
        let complaint = format!("{:?} is no argument", format!("{}{}", self.path, self.name));
        match self.nearest() {
            Some(nearest) => format!("{complaint}; did you mean {nearest:?}?"),
            None => complaint,
        }
    }

    fn advice(&self) -> String {
        match self.known.is_empty() {
            true => "it takes none".to_owned(),
            false => format!("use {}", self.known.join(", ")),
        }
    }

    /// The name that a slip, another spelling or an abbreviation most likely stands for.
    fn nearest(&self) -> Option<&str> {
        let letters = |name: &str| name.to_lowercase().replace(['_', '-'], "");
        let given = letters(&self.name);
        let close = self.known.iter().filter_map(|name| {
            let known = letters(name);
            let (distance, shorter) =
                (strsim::osa_distance(&given, &known), given.len().min(known.len()));
            let is_part = shorter >= 3 && (known.contains(&given) || given.starts_with(&known));
            (distance <= (shorter + 1) / 3 || is_part).then_some((distance, name.as_str()))
        });
        close.min().map(|(_, name)| name)
    }
}

impl fmt::Display for UnknownArgument {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} ({})", self.complaint(), self.advice())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_that_is_close_is_suggested() {
        let known = ["ref", "button", "state", "text", "timeoutMs", "maxTokens", "n", "contextRef"];
        for (given, nearest) in [
            ("buton", Some("button")),
            ("rfe", Some("ref")),
            ("reference", Some("ref")),
            ("stat", Some("state")),
            ("timeout", Some("timeoutMs")),
            ("max_tokens", Some("maxTokens")),
            ("TEXT", Some("text")),
            ("x", None),
            ("", None),
            ("colour", None),
        ] {
            assert_eq!(UnknownArgument::new(given, known).nearest(), nearest, "{given}");
        }
    }
}

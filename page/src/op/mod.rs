//! The operations of `page/script`, each with its arguments and its output. A test writes them to
//! `generated/operations.d.ts`, against which tsc checks the script.

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::{
    choices::*, extracting::*, fetching::*, fields::*, observing::*, pointer::*, reading::*,
};
use crate::document::LocalId;
use crate::error::Obstacle;
use crate::line::Line;

/// An operation in a document.
pub trait Op: Serialize {
    /// The function's name in `operations.js`.
    const NAME: &'static str;
    type Output: DeserializeOwned;
}

/// An operation that also gets the `id` of an element.
pub trait ElementOp: Serialize {
    const NAME: &'static str;
    type Output: DeserializeOwned;
}

#[derive(Serialize)]
pub struct OnElement<O> {
    pub id: LocalId,
    #[serde(flatten)]
    pub op: O,
}

impl<O: ElementOp> Op for OnElement<O> {
    const NAME: &'static str = O::NAME;
    type Output = O::Output;
}

/// A struct with public fields, which JavaScript knows by their names in camel case.
macro_rules! object {
    ($(#[$attribute:meta])* $name:ident { $($(#[$on_field:meta])* $field:ident: $type:ty),* $(,)? }) => {
        #[serde_with::skip_serializing_none]
        $(#[$attribute])*
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        #[serde(rename_all = "camelCase")]
        pub struct $name { $($(#[$on_field])* pub $field: $type),* }
    };
    ($(#[$attribute:meta])* $name:ident) => {
        $(#[$attribute])*
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        pub struct $name;
    };
}

/// Declares operations, in a block for each of the two traits.
macro_rules! operations {
    ($($trait:ident {
        $($(#[$attribute:meta])* $name:literal: $op:ident $({ $($arguments:tt)* })? => $output:ty,)*
    })*) => {
        $($(
            object!(#[derive(serde::Serialize)] $(#[$attribute])* $op $({ $($arguments)* })?);
            impl super::$trait for $op {
                const NAME: &'static str = $name;
                type Output = $output;
            }
        )*)*

        #[cfg(test)]
        pub(super) fn declare(all: &mut super::tests::Declarations) {
            $($(all.operation::<$op, $output>($name, stringify!($trait) == "ElementOp");)*)*
        }
    };
}

/// Declares the objects that the script answers with.
macro_rules! outputs {
    ($($(#[$attribute:meta])* $name:ident $fields:tt)*) => {
        $(object!(#[derive(serde::Deserialize)] $(#[$attribute])* $name $fields);)*
    };
}

/// Declares enums whose variants are strings in the script.
macro_rules! words {
    ($($(#[$attribute:meta])* $name:ident $variants:tt)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
        $(#[$attribute])*
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        #[serde(rename_all = "camelCase")]
        pub enum $name $variants
    )*};
}

mod choices;
mod extracting;
mod fetching;
mod fields;
mod observing;
mod pointer;
pub mod rank;
mod reading;

outputs! {
    /// What any operation may answer with in place of its output.
    Refusal { kind: Obstacle, message: String, cover: Option<Line> }
}

words! {
    /// The functions of `index.js`. Those from `Element` on take or give remote objects.
    #[derive(strum::Display)]
    #[strum(serialize_all = "camelCase")]
    Member {
        Run, RunEach, Survey, Extend, Element, Suspects, Resembling, Learn, LearnAmong, FetchOwnFile,
    }

    /// What the script reports at the moment that it happens, as the page may leave right after.
    #[derive(Hash, strum::EnumString)]
    #[strum(serialize_all = "camelCase")]
    Confirmation {
        /// A press reached its target.
        Press,
        /// A field held the value that it was given.
        Value,
    }
}

#[cfg(test)]
mod tests;

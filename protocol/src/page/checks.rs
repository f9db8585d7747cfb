//! The arguments and result of the `verify_*` tools, which check once and do not wait.

use serde_json::Value;

use super::{Source, Target, wire, words};

wire! {
    /// The arguments of `verify_visible`.
    VerifyVisible {
        /// The element.
        #[serde(flatten)]
        pub target: Target,
    }

    /// The arguments of `verify_text`.
    VerifyText {
        /// The element.
        #[serde(flatten)]
        pub target: Target,
        /// Part of its visible text, in any case.
        pub text: String,
        /// Takes only the whole text, in the same case.
        pub exact: Option<bool>,
    }

    /// The arguments of `verify_value`.
    VerifyValue {
        /// The field.
        #[serde(flatten)]
        pub target: Target,
        /// Its whole value.
        pub value: String,
    }

    /// The arguments of `verify_count`. Give `selector` or `text`.
    VerifyCount {
        /// What to count.
        pub selector: Option<String>,
        /// Counts the nodes that contain this text, in any case.
        pub text: Option<String>,
        /// How many there must be.
        pub n: u32,
    }

    /// The arguments of `verify_attribute`.
    VerifyAttribute {
        /// The element.
        #[serde(flatten)]
        pub target: Target,
        /// The attribute's name.
        pub attr: String,
        /// Its whole value. Without this, it only has to be there.
        pub value: Option<String>,
    }

    /// The arguments of `verify_predicate`.
    VerifyPredicate {
        /// The claim.
        pub predicate: Predicate,
        /// The JSON that it is about.
        pub data: Value,
    }

    /// A claim about JSON.
    Predicate {
        /// The test.
        pub kind: PredicateKind,
        /// A dotted path into the data, such as actionResult.warnings.length.
        pub key: Option<String>,
        /// What to compare with. For `matches`, a regular expression.
        #[serde(default, deserialize_with = "present")]
        pub value: Option<Value>,
        /// The least value, for `between`.
        pub lo: Option<f64>,
        /// The greatest value, for `between`.
        pub hi: Option<f64>,
        /// The parts of `and`, `or` and `not`.
        pub predicates: Option<Vec<Predicate>>,
    }

    /// The result of a check.
    Verdict {
        /// Whether the claim is true.
        pub ok: bool,
        /// Why not.
        pub failure: Option<Mismatch>,
        /// This result's size, as characters / 4.
        pub tokens_estimate: u32,
    }

    /// Why a check failed.
    Mismatch {
        /// `app` if the claim is false, `tabwire` if it could not be checked.
        pub source: Source,
        /// The check.
        pub kind: String,
        /// What was claimed.
        pub expected: Value,
        /// What was found.
        pub actual: Value,
    }
}

words! {
    /// A test on JSON.
    PredicateKind as "camelCase" {
        Equals, NotEquals, Contains, NotContains, Gt, Lt, Gte, Lte, Matches, Exists, Between,
        And, Or, Not,
    }
}

/// Keeps a `null` that was given apart from a value that was not.
fn present<'de, D: serde::Deserializer<'de>>(given: D) -> Result<Option<Value>, D::Error> {
    serde::Deserialize::deserialize(given).map(Some)
}

//! Makes doc tests of the manual's Rust examples.

#[doc = include_str!("../../docs/rust-sdk.md")]
struct Sdk;

#[doc = include_str!("../../docs/agent-library.md")]
struct AgentLibrary;

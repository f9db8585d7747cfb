//! Gives a task in plain words to a model that works in the browser, and replays it without one.
//!
//! ```no_run
//! use tabwire_agent::{Agent, model};
//! use tabwire_sdk::{Client, Options};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let model = model::connect(model::ModelConfig { model: "gpt-5".into(), ..Default::default() })?;
//! let client = Client::connect(Options::default()).await?;
//! let mut agent = Agent::builder("Who runs example.com?", model, client).build().await?;
//! let ending = agent.run(20).await;
//! agent.close().await?;
//! println!("{}: {:?}", ending?, agent.history().final_result());
//! # Ok(())
//! # }
//! ```
//!
//! This crate must not know how pages are read or how input is sent.

mod agent;
pub mod browser;
mod control;
pub mod controller;
mod error;
mod event;
mod export;
mod files;
pub mod history;
pub mod memory;
mod messages;
pub mod model;
mod outcome;
mod output;
mod outputs;
mod picture;
mod prompts;
mod replay;
mod secrets;
mod settings;

pub use agent::{Agent, AgentState, Builder, Ending, StepInfo};
pub use control::Control;
pub use error::Error;
pub use event::{Event, Usage};
pub use messages::MessageManager;
pub use output::{Action, ActionResult, AgentBrain, AgentOutput};
pub use prompts::SystemPrompt;
pub use replay::{Replay, ReplayOptions};
pub use settings::{Settings, TokenLimit, ToolCalling, View};

//! `tabwire agent`: a task in plain words.

mod flags;
mod memory;
mod models;
mod progress;
pub mod replay;
mod workplace;

use anyhow::{Result, bail};
use serde_json::{Value, json};
use tabwire_agent::history::History;
use tabwire_agent::{Agent, AgentState, Ending};
use tabwire_sdk::Client;

pub use self::flags::Args;
use self::workplace::until_stopped;
use crate::connection::Connection;
use crate::output::{print_json, say};

pub async fn run(args: Args, connection: &Connection) -> Result<()> {
    let models = args.models.connect()?;
    let memory = args.memory.config(&models)?;
    let (settings, controller) = (args.settings(), args.controller()?);
    let initial_actions = args.initial_actions();
    let state = args.load_state.as_ref().map(AgentState::load_from_file).transpose()?;
    let addresses = args.tasks().chain(&args.url).flat_map(|text| text.split_whitespace());
    let secrets = args.place.secrets(connection, addresses)?;
    let stopped = tabwire_host::stop_signal()?;

    let work = async |client: Client| {
        let mut builder = Agent::builder(&args.task, models.main, client)
            .settings(settings)
            .controller(controller)
            .memory(memory)
            .sensitive_data(secrets)
            .initial_actions(initial_actions)
            .on_event(progress::show);
        builder = models.planner.into_iter().fold(builder, |it, model| it.planner(model));
        builder =
            models.extractor.into_iter().fold(builder, |it, model| it.extraction_model(model));
        builder = models.summariser.into_iter().fold(builder, |it, model| it.memory_model(model));
        let mut agent =
            state.into_iter().fold(builder, |it, state| it.state(state)).build().await?;
        until_stopped(agent.control().clone(), stopped, run_tasks(&mut agent, &args)).await
    };
    args.place.work_in(connection, "tabwire agent", work).await
}

async fn run_tasks(agent: &mut Agent, args: &Args) -> Result<()> {
    for (place, task) in args.tasks().enumerate() {
        if place > 0 && !agent.control().is_stopped() {
            agent.add_new_task(task);
        }
        let ending = agent.run(args.max_steps.get()).await;
        progress::show_totals(agent.state().n_steps.saturating_sub(1), agent.usage());
        let ending = ending?;
        print_result(agent, ending, args)?;
        match (ending, last_error(agent.history())) {
            (Ending::Succeeded, _) => {}
            (Ending::TooManyFailures, Some(error)) => bail!("{ending}. The last: {error}"),
            (Ending::OutOfSteps, _) => bail!("{ending}. Raise --max-steps to give it more."),
            _ => bail!("{ending}."),
        }
    }
    Ok(())
}

fn print_result(agent: &Agent, ending: Ending, args: &Args) -> Result<()> {
    let result = agent.history().final_result();
    let data: Option<Value> = result
        .filter(|_| args.output_schema.is_some())
        .and_then(|text| serde_json::from_str(text).ok());
    match (args.json, data) {
        (true, data) => print_json(&json!({
            "success": ending == Ending::Succeeded,
            "ending": ending.to_string(),
            "result": data.unwrap_or(result.into()),
            "steps": agent.state().n_steps.saturating_sub(1),
            "inputTokens": agent.usage().input_tokens,
            "cachedInputTokens": agent.usage().cached_tokens,
            "outputTokens": agent.usage().output_tokens,
        })),
        (false, Some(data)) => print_json(&data),
        (false, None) => result.into_iter().flat_map(str::lines).try_for_each(say),
    }
}

/// The very last item only says that the run ended.
fn last_error(history: &History) -> Option<&str> {
    history.errors().rev().nth(1)?
}

//! What a call asks for, and carrying that out.

use serde_json::{Map, Value};
use tabwire_commands::Outcome;
use tabwire_commands::browser::{Command, Declared};
use tabwire_commands::plan::Plan;
use tabwire_commands::runner::{Runner, Step};
use tabwire_commands::signature::Signature;
use tabwire_commands::tools::ToolCall;
use tabwire_sdk::page::{Navigate, TOOLS, Tool};

use crate::catalog::{self, CALL, HELP, RUN_PLAN, RunPlan};
use crate::jobs::Job;
use crate::reply::{Reply, limit_calls};
use crate::routines::{self, Routines};

pub enum Work {
    Step(Step),
    Plan(Plan),
    Routine(routines::Call),
    /// A tool's description and schema.
    Help(Value),
}

pub struct Worker {
    pub runner: Runner,
    commands: Vec<Declared>,
    routines: Routines,
    /// Whether the client is known to be written for Open Browser Use.
    is_for_script: bool,
    /// Whether `open_tab` or `claim_tab` has been used, as such a client must.
    follows_old_style: bool,
}

impl Worker {
    pub fn new(runner: Runner, routines: Routines, is_for_script: bool) -> Self {
        let commands = tabwire_commands::browser::declared();
        Self { runner, commands, routines, is_for_script, follows_old_style: false }
    }

    pub fn parse(&self, name: &str, mut arguments: Map<String, Value>) -> Result<Work, String> {
        if routines::is_tool(name) {
            return self.routines.parse(name, arguments).map(Work::Routine);
        }
        if name == RUN_PLAN {
            let mut plan = self.parse_plan(arguments)?;
            limit_calls(plan.tool_calls().collect());
            return Ok(Work::Plan(plan));
        }
        let mut step = if let Some(tool) = TOOLS.iter().find(|tool| tool.name == name) {
            Step::Tool(ToolCall::checked(tool, arguments)?)
        } else {
            let command = self.commands.iter().find(|command| command.name == name);
            let command = command.ok_or_else(|| format!("unknown tool: {name}"))?;
            arguments.retain(|name, _| {
                !command.is_lenient() || command.signature.name_like(name).is_some()
            });
            match command.command(arguments)? {
                Command::Call { method, params } if method == HELP => {
                    return catalog::help(&params).map(Work::Help);
                }
                Command::Call { method, params } if self.is_tool(&method) => {
                    return self.parse(&method, params);
                }
                command => Step::of_command(command)?,
            }
        };
        if let Step::Tool(call) = &mut step {
            limit_calls(vec![call]);
        }
        Ok(Work::Step(step))
    }

    fn is_tool(&self, name: &str) -> bool {
        let commands = self.commands.iter().map(|command| command.name);
        let mut names = TOOLS.iter().map(|tool| tool.name).chain(commands).chain([RUN_PLAN]);
        routines::is_tool(name) || (name != CALL && names.any(|other| other == name))
    }

    fn parse_plan(&self, arguments: Map<String, Value>) -> Result<Plan, String> {
        let arguments =
            Signature::of(<RunPlan as schemars::JsonSchema>::json_schema).normalize(arguments)?;
        let RunPlan { script } = serde_json::from_value(arguments.into())
            .map_err(|cause| format!("{RUN_PLAN} received {cause}"))?;
        Plan::parse(&script, self.runner.default_tab().is_some()).map_err(|cause| cause.to_string())
    }

    /// A worker for one long wait, on a connection of its own.
    pub async fn fork(&mut self) -> Result<Self, Reply> {
        match self.runner.fork().await {
            Ok(runner) => {
                Ok(Self { runner, commands: Vec::new(), routines: self.routines.clone(), ..*self })
            }
            Err(error) => Err(Reply::failed(&error.to_string())),
        }
    }

    pub async fn run(&mut self, work: Work, job: &Job, stopped: impl Future<Output = ()>) -> Reply {
        match work {
            Work::Help(tool) => Reply::of_json(&tool),
            Work::Routine(call) => {
                job.note_step(true);
                self.routines.perform(call, &mut self.runner, stopped).await
            }
            Work::Step(step) => {
                job.note_step(step.acts());
                let outcome = self.runner.run(&step, stopped).await;
                self.follows_old_style |= matches!(
                    step,
                    Step::Browser(Command::OpenTab { .. } | Command::ClaimTab { .. })
                );
                self.describe(&step, outcome)
            }
            Work::Plan(plan) => {
                let (has_tools, warnings) = (plan.has_tools(), plan.warnings.clone());
                let ready = |step: &Step| job.before_step(step.acts());
                let record = plan.run_paced(&mut self.runner, stopped, ready).await;
                let mut reply = if has_tools {
                    Reply::of_text(record.text())
                } else {
                    let json = record.json();
                    Reply::of_json(&json).with_structured(json, self.is_for_script)
                };
                let failure = record.failure();
                reply.is_error |= failure.is_some();
                reply.with_notes(failure.into_iter().chain(warnings))
            }
        }
    }

    fn describe(&self, step: &Step, outcome: Outcome) -> Reply {
        let failure = outcome.failure.as_deref();
        let mut reply = match (step.text(&outcome), outcome.result()) {
            (Some(text), _) => Reply::of_text(text),
            (None, Some(_)) => Reply::of_json(&outcome.response).with_failure(failure),
            (None, None) => Reply::default().with_failure(failure),
        };
        reply.is_error |= failure.is_some();
        // Some clients show the model a structured result in place of the text, so only the calls
        // that had one in Open Browser Use get one.
        let is_structured = match step {
            Step::Browser(_) => true,
            Step::Tool(call) => call.tool.name == Navigate::NAME && self.follows_old_style,
        };
        match is_structured {
            true => reply.with_structured(outcome.response, self.is_for_script),
            false => reply,
        }
    }
}

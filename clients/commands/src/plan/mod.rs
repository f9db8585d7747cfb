//! Action plans: one command or page verb on each line.

mod parse;
pub mod words;

use serde_json::{Value, json};
use tabwire_report::Text;
use tabwire_report::terminal::quote;

use crate::Outcome;
use crate::browser::Command;
use crate::runner::{Runner, Step};
use crate::tools::ToolCall;

#[derive(Debug, Default)]
pub struct Plan {
    lines: Vec<Line>,
    /// About words that have no effect.
    pub warnings: Vec<String>,
}

#[derive(Debug)]
struct Line {
    number: usize,
    action: String,
    step: Step,
}

/// The steps that ran.
#[derive(Debug, Default)]
pub struct Record(Vec<Ran>);

#[derive(Debug)]
struct Ran {
    line: Line,
    outcome: Outcome,
    default_tab: Option<i32>,
}

impl Plan {
    /// Runs the steps until one fails or `stopped` comes. A closing `finalize-tabs` runs anyway.
    pub async fn run(self, runner: &mut Runner, stopped: impl Future<Output = ()>) -> Record {
        self.run_paced(runner, stopped, |_| std::future::ready(())).await
    }

    /// The same, but each step first waits for what `ready` gives.
    pub async fn run_paced<F: Future<Output = ()>>(
        self,
        runner: &mut Runner,
        stopped: impl Future<Output = ()>,
        ready: impl Fn(&Step) -> F,
    ) -> Record {
        let mut actions = self
            .lines
            .iter()
            .rev()
            .filter(|line| !matches!(line.step, Step::Browser(Command::TurnEnded {})));
        let closing = actions.next().filter(|line| line.step.finalizes());
        let closing = closing.map(|line| line.number);
        let (mut record, mut has_failed) = (Record::default(), false);
        tokio::pin!(stopped);
        for line in self.lines {
            let outcome = match has_failed {
                false => {
                    let is_stopped = tokio::select! {
                        biased;
                        () = &mut stopped => true,
                        () = ready(&line.step) => false,
                    };
                    match is_stopped {
                        true => runner.run(&line.step, std::future::ready(())).await,
                        false => runner.run(&line.step, &mut stopped).await,
                    }
                }
                true if Some(line.number) == closing => {
                    runner.run(&line.step, std::future::pending()).await
                }
                true => continue,
            };
            has_failed |= outcome.failure.is_some();
            record.0.push(Ran { line, outcome, default_tab: runner.default_tab() });
        }
        record
    }

    pub fn tool_calls(&mut self) -> impl Iterator<Item = &mut ToolCall> {
        self.lines.iter_mut().filter_map(|line| match &mut line.step {
            Step::Tool(call) => Some(call),
            Step::Browser(_) => None,
        })
    }

    pub fn has_tools(&self) -> bool {
        self.lines.iter().any(|line| matches!(line.step, Step::Tool(_)))
    }
}

impl Record {
    /// What went wrong, with its line.
    pub fn failure(&self) -> Option<String> {
        let describe = |ran: &Ran| {
            Some(format!("line {}: {}", ran.line.number, ran.outcome.failure.as_ref()?))
        };
        let failures: Vec<_> = self.0.iter().filter_map(describe).collect();
        (!failures.is_empty()).then(|| failures.join("; then "))
    }

    pub fn json(&self) -> Value {
        let with_tab = |mut object: Value, key: &str, ran: Option<&Ran>| {
            if let Some(tab) = ran.and_then(|ran| ran.default_tab) {
                object[key] = tab.into();
            }
            object
        };
        let steps = self.0.iter().map(|ran| {
            let step = json!({ "line": ran.line.number, "action": ran.line.action, "response": ran.outcome.response });
            with_tab(step, "tabId", Some(ran))
        });
        with_tab(json!({ "steps": steps.collect::<Value>() }), "currentTabId", self.0.last())
    }

    pub fn text(&self) -> Text {
        let mut text = Text::default();
        for Ran { line, outcome, .. } in &self.0 {
            text.line(format!("line {}: {}", line.number, line.action));
            text.indented(|text| match line.step.text(outcome) {
                Some(told) => text.append(told),
                None => {
                    outcome
                        .failure
                        .iter()
                        .for_each(|failure| text.line(format!("FAILED: {failure}")));
                    outcome.result().iter().for_each(|result| text.page_line(quote(result)));
                }
            });
        }
        text
    }
}

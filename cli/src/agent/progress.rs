//! What a run is doing, on stderr.

use tabwire_agent::{Event, Usage};
use tabwire_protocol::text::clip;

use crate::output::complain;

const MAX_LINE_LENGTH: usize = 300;

pub fn show(event: &Event<'_>) {
    match event {
        Event::Step { number, output, usage, .. } => {
            let goal = clip(&output.current_state.next_goal, MAX_LINE_LENGTH);
            complain(format!("Step {number} ({}): {goal}", tokens(*usage)));
        }
        // The answer goes to stdout.
        Event::Acted { result, .. } if result.is_done => {}
        Event::Acted { action, result } => {
            let params = clip(&action.params.to_string(), MAX_LINE_LENGTH);
            let summary = clip(&result.summary(), MAX_LINE_LENGTH);
            complain(format!("  {} {params}: {summary}", action.name));
        }
        Event::Notice(text) => complain(text),
        _ => {}
    }
}

pub fn show_totals(steps: usize, usage: Usage) {
    let (cached, fresh) = (usage.cached_tokens, usage.input_tokens - usage.cached_tokens);
    complain(format!("Steps: {steps} ({}). Input: {cached} cached, {fresh} not.", tokens(usage)));
}

fn tokens(Usage { input_tokens, output_tokens, .. }: Usage) -> String {
    format!("{input_tokens} tokens in, {output_tokens} out")
}

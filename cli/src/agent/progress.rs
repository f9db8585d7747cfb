//! What a run is doing, on stderr.

use serde_json::json;
use tabwire_agent::{Event, Usage};

use crate::output::complain;

const MAX_LINE_LENGTH: usize = 300;

pub fn show(event: &Event<'_>) {
    match event {
        Event::Step { number, output, usage, .. } => {
            let goal = short(&output.current_state.next_goal);
            tell(&format!("Step {number} ({}): {goal}", tokens(*usage)));
        }
        // The answer goes to stdout.
        Event::Acted { result, .. } if result.is_done => {}
        Event::Acted { action, result } => {
            let params = short(&json!(action.params).to_string());
            tell(&format!("  {} {params}: {}", action.name, short(&result.summary())));
        }
        Event::Notice(text) => tell(text),
        _ => {}
    }
}

pub fn show_totals(steps: usize, usage: Usage) {
    tell(&format!("Steps: {steps} ({})", tokens(usage)));
}

pub fn tell(line: &str) {
    complain(&line);
}

fn tokens(Usage { input_tokens, output_tokens }: Usage) -> String {
    format!("{input_tokens} tokens in, {output_tokens} out")
}

fn short(text: &str) -> String {
    match text.char_indices().nth(MAX_LINE_LENGTH) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

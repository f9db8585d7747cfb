//! The examples in `--help`. Each stands under the command that it uses.

use clap::Command;

const OVERVIEW: &str = r#"Examples:
  tabwire setup
  tabwire goto https://example.com --session-id errand
  tabwire snapshot --session-id errand
  tabwire click e6 --session-id errand
  tabwire finalize-tabs --session-id errand"#;

const EXAMPLES: &str = r#"
setup --alias
doctor
audit --follow
launch --headless
agent "When does the library close today?" --model gpt-5 --save-history run.json
agent "Sign in" --url https://example.com --secrets-file logins.json --provider ollama --model qwen3
replay run.json
export run.json --save-report run.html
goto https://example.com
go-back
snapshot --interactive
snapshot --scope e12 --max-tokens 1000
find "Edit in the row for Customer 37"
text-search "out of stock"
inspect e6 --styles color
read
screenshot page.png --full-page
screenshot e6 --annotate
pdf page.pdf
evaluate document.title
click e6
click '#pay' --button right
double-click e6
fill e4 "Ada Lovelace"
fill-form e4 Ada e5 Lovelace --submit e6
press Enter
press e4 Control+A
select e3 Portugal
choose-option e3 Lisbon
hover e2
scroll --to bottom
scroll e8 --by 0,400
drag e4 e9
upload-file e7 cv.pdf
handle-dialog accept --text Ada
set-dialog-policy dismiss
wait-for --text Saved --timeout 30s
wait-for .spinner --state hidden
sample scrollTop 1000
act-and-sample '{"tool":"press","args":{"key":"End"}}' scrollTop 1000
verify-visible e6
verify-text e9 Saved
verify-value e4 Ada
verify-count 3 --selector li
verify-attribute e6 aria-pressed --value true
verify-predicate '{"kind":"exists","key":"value"}' '{"value":1}'
name-ref save e6
batch '[{"tool":"reload"},{"tool":"snapshot"}]'
switch-tab 123
close-tab
history --query invoice --from 2026-05-01
open-tab --url https://example.com
navigate --tab-id 123 --url https://example.com
claim-tab --tab-id 123
finalize-tabs --keep '[{"tabId":123,"status":"deliverable"}]'
cdp --tab-id 123 --method Runtime.evaluate --params '{"expression":"document.title"}'
download-path --download-id 4
call --method getTabs
run -c 'goto https://example.com' --text
run --file errand.plan
mcp --tools verify,debug --profile Work
mcp --via "ssh laptop tabwire relay"
serve-cdp --port 9222 --session-id errand
relay --profile Work
connect http://localhost:9222 --name ci --isolate
isolate --session-id trip --permissions geolocation --cookies-file trip.json
reset-context --session-id trip
profiles --connected
sessions --close-abandoned --idle 1h
policy block bank.example
policy allow '*.example.com' https://intranet:8443
policy unlisted ask
policy confirm claim upload
policy model mail.example.com history
policy set allow_file_urls true
ask-user "Please sign in"
skill --install
completions zsh
"#;

pub fn add_to(root: Command) -> Command {
    root.after_help(OVERVIEW).mut_subcommands(|command| {
        let own =
            EXAMPLES.lines().filter(|line| line.split(' ').next() == Some(command.get_name()));
        let lines: String = own.map(|line| format!("\n  tabwire {line}")).collect();
        if lines.is_empty() { command } else { command.after_help(format!("Examples:{lines}")) }
    })
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[test]
    fn every_example_is_a_valid_command() {
        let in_texts = OVERVIEW
            .lines()
            .chain(include_str!("SKILL.md").lines())
            .filter(|line| !line.ends_with('.'));
        let in_texts = in_texts.filter_map(|line| line.trim().strip_prefix("tabwire "));
        for line in EXAMPLES.trim().lines().chain(in_texts) {
            let words = crate::plan::words::split(line).unwrap().into_iter().map(|word| word.text);
            let parsed =
                crate::Cli::try_parse_from(["tabwire".to_owned()].into_iter().chain(words));
            assert!(parsed.is_ok(), "{line}: {}", parsed.unwrap_err());
        }
    }
}

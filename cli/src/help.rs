//! `--help`: the commands in groups, the connection flags once, and each command's examples.

use clap::{Args, Command, Subcommand};
use tabwire_commands::{browser, tools};
use tabwire_sdk::page::Group;

use crate::connection::Connection;
use crate::install;

const COMMON: &str = "Common commands";
const VERBS: &str = "More page verbs";
const CHECKS: &str = "Checks";
const DEBUGGING: &str = "Debugging a page";
const BROWSER: &str = "Browser commands, which print JSON";
const INSTALLING: &str = "Installing";
const OTHER: &str = "Other commands";
const HEADINGS: [&str; 7] = [COMMON, VERBS, CHECKS, DEBUGGING, BROWSER, INSTALLING, OTHER];

const FLAGS_NOTE: &str =
    "`tabwire --help` lists the connection flags, such as --session-id, --profile and --timeout.";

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
routine record add-customer --url https://example.com/customers/new
routine run add-customer --set name=Ada --set email=ada@example.com
routine run add-customer --each customers.csv --resume
routine save look-up --from run.json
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
press e4 ControlOrMeta+A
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

/// clap lists commands in one group, and global flags under each, so the first page is laid out here.
pub fn add_to(root: Command) -> Command {
    let flags = Connection::augment_args(Command::new("tabwire")).disable_help_flag(true);
    let flags = flags.help_template("{options}").render_help().to_string();
    let commands = list_commands(&root);
    root.help_template("{about}\n\nUsage: {usage}\n{before-help}Options:\n{options}{after-help}")
        .before_help(commands.trim_end().to_owned())
        .after_help(format!("Connection flags:\n{flags}\n{OVERVIEW}"))
        .mut_args(|flag| if flag.is_global_set() { flag.hide(true) } else { flag })
        .mut_subcommands(add_examples)
}

fn list_commands(root: &Command) -> String {
    let width = root.get_subcommands().map(|it| it.get_name().len()).max().unwrap_or_default();
    let commands: Vec<_> =
        root.get_subcommands().map(|it| (heading_of(it.get_name()), it)).collect();
    let mut list = String::new();
    for heading in HEADINGS {
        list += &format!("\n{heading}:\n");
        for (_, command) in commands.iter().filter(|(own, _)| *own == heading) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            list += &format!("  {:width$}  {about}\n", command.get_name());
        }
    }
    list
}

fn heading_of(name: &str) -> &'static str {
    match tools::tool_of(name).map(|tool| tool.group) {
        Some(Group::Common) => COMMON,
        Some(Group::Standard | Group::Extra) => VERBS,
        Some(Group::Verify) => CHECKS,
        Some(Group::Debug) => DEBUGGING,
        None if ["setup", "doctor", "agent", "finalize-tabs", "run", "mcp"].contains(&name) => {
            COMMON
        }
        None if browser::Command::has_subcommand(name) => BROWSER,
        None if install::Command::has_subcommand(name) => INSTALLING,
        None => OTHER,
    }
}

fn add_examples(command: Command) -> Command {
    let own = EXAMPLES.lines().filter(|line| line.split(' ').next() == Some(command.get_name()));
    let lines: String = own.map(|line| format!("\n  tabwire {line}")).collect();
    let examples = if lines.is_empty() { lines } else { format!("\n\nExamples:{lines}") };
    command
        .after_help(format!("{FLAGS_NOTE}{examples}"))
        .mut_subcommands(|inner| inner.after_help(FLAGS_NOTE))
}

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use super::*;

    #[test]
    fn no_verb_clashes_with_another_command_or_flag() {
        add_to(crate::Cli::command()).debug_assert();
    }

    #[test]
    fn each_command_and_connection_flag_is_listed_once() {
        let help = |words: &[&str]| {
            add_to(crate::Cli::command()).try_get_matches_from(words).unwrap_err().to_string()
        };
        let overview = help(&["tabwire", "--help"]);
        for command in crate::Cli::command().get_subcommands() {
            let name = command.get_name();
            assert_eq!(overview.matches(&format!("\n  {name}  ")).count(), 1, "{name}");
            let own = help(&["tabwire", name, "--via", "relay", "--help"]);
            assert!(own.contains(FLAGS_NOTE) && !own.contains("--via <"), "{own}");
        }
        assert_eq!(overview.matches("--via <").count(), 1, "{overview}");
    }

    #[test]
    fn every_example_is_a_valid_command() {
        let in_texts = OVERVIEW
            .lines()
            .chain(include_str!("SKILL.md").lines())
            .filter(|line| !line.ends_with('.'));
        let in_texts = in_texts.filter_map(|line| line.trim().strip_prefix("tabwire "));
        for line in EXAMPLES.trim().lines().chain(in_texts) {
            let words = tabwire_commands::plan::words::split(line)
                .unwrap()
                .into_iter()
                .map(|word| word.text);
            let parsed =
                crate::Cli::try_parse_from(["tabwire".to_owned()].into_iter().chain(words));
            assert!(parsed.is_ok(), "{line}: {}", parsed.unwrap_err());
        }
    }
}

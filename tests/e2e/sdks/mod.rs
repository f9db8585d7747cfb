//! The SDKs of all languages, each installed from its package and put through the same tests.

mod cdp_browser;
mod conformance;
pub mod driver;
mod faults;
mod finding;
mod mock;
mod profiles;

use self::driver::Sdk;

/// Makes a test of each scenario for each SDK.
macro_rules! suites {
    ($($module:ident: $sdk:ident),* => $scenarios:tt) => {
        $(suites!(@one $module, $sdk, $scenarios);)*
    };
    (@one $module:ident, $sdk:ident, [$($file:ident::$scenario:ident),* $(,)?]) => {
        mod $module {$(
            #[tokio::test]
            async fn $scenario() {
                super::$file::$scenario(super::Sdk::$sdk).await;
            }
        )*}
    };
}

suites!(rust: Rust => [
    conformance::tab_helpers_work,
    conformance::errors_have_their_kind,
    conformance::page_tools_work,
    conformance::files_go_up_and_down,
    conformance::the_other_bridge_methods_work,
    conformance::a_new_host_gets_the_sessions_state,
    conformance::a_task_ends_with_only_its_handoffs,
]);

suites!(python: Python, asyncio: Asyncio, typescript: TypeScript, go: Go => [
    conformance::tab_helpers_work,
    conformance::errors_have_their_kind,
    conformance::page_tools_work,
    conformance::files_go_up_and_down,
    conformance::the_other_bridge_methods_work,
    conformance::a_new_host_gets_the_sessions_state,
    conformance::a_task_ends_with_only_its_handoffs,
    conformance::a_routine_runs_and_says_whether_it_may_have_sent,
    faults::replies_come_in_any_order_among_junk,
    faults::a_timeout_does_not_poison_the_connection,
    faults::a_timeout_does_not_cut_a_request_short,
    faults::a_tool_may_take_longer_than_the_clients_timeout,
    faults::a_call_in_flight_is_not_sent_again,
    faults::limits_come_first_on_a_new_connection,
    faults::closing_ends_all_calls,
    finding::an_unsafe_folder_is_refused,
    finding::with_no_host_it_fails_at_once,
    finding::without_the_binary_it_never_guesses_a_profile,
]);

#[test]
fn the_generated_files_are_current() {
    let outdated = tabwire_generator::outdated_files().unwrap();
    let paths: Vec<_> = outdated.iter().map(|(path, _)| path).collect();
    assert!(paths.is_empty(), "run `cargo run --package tabwire-generator` to update {paths:?}");
}

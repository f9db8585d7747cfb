//! Several actions in a row, cut short when the page changes under them.

use std::sync::Arc;
use std::time::Duration;

use super::Agent;
use crate::browser::BrowserState;
use crate::controller::{ActionContext, Change, DONE, Kind, kind_of};
use crate::{Action, ActionResult, Event};

impl Agent {
    /// Runs actions whose indexes are of the browser's latest state, and returns a result for each.
    /// The rest are skipped after a failure, `done`, a dialog, or a change of page or tab; and with
    /// `check_for_new_elements`, from an action with an index on, once new elements have appeared.
    pub async fn multi_act(
        &self,
        actions: &[Action],
        check_for_new_elements: bool,
    ) -> Vec<ActionResult> {
        self.act(actions, &self.browser().state(), check_for_new_elements).await
    }

    pub(super) async fn act(
        &self,
        actions: &[Action],
        seen: &Arc<BrowserState>,
        checks_new: bool,
    ) -> Vec<ActionResult> {
        let mut results: Vec<ActionResult> = Vec::new();
        let (mut change, mut since) = (Change::NothingNew, None);
        for (place, action) in actions.iter().enumerate() {
            let obstacle = match (results.last(), change) {
                (Some(last), _) if last.is_done => Some("the task had ended"),
                (Some(last), _) if !last.is_ok() => Some("the action before it failed"),
                (Some(_), _) if action.name == DONE && action.params["success"] != false => {
                    Some("success can be claimed only after the results have been seen")
                }
                _ if place >= self.settings.max_actions_per_step => {
                    Some("the step had too many actions")
                }
                (_, Change::Dialog) if action.name != "handle_dialog" => {
                    Some("a dialog had opened")
                }
                (_, Change::OtherPage) => Some("the page had changed"),
                (last, _) => {
                    let pause = self.settings.wait_between_actions;
                    if last.is_some() && pause > Duration::ZERO {
                        let _ = self.control().sleep(pause).await;
                    }
                    if change == Change::Unknown {
                        since =
                            Some(self.browser().read(self.settings.view.viewport_expansion).await);
                    }
                    self.run_stop_check().await;
                    match &mut since {
                        _ if self.control().is_stopped() => Some("the run was stopped"),
                        _ if self.control().is_paused() => Some("the run was paused"),
                        Some(Ok(now)) => difference(seen, now, action, checks_new),
                        Some(Err(_)) => Some("the page could not be read"),
                        None => None,
                    }
                }
            };
            if let Some(reason) = obstacle {
                results.extend(self.skip(&actions[place..], reason));
                break;
            }
            let context = ActionContext::new(&self.run, seen);
            results.push(self.run_action(action, context.clone()).await);
            change = context.change();
        }
        results
    }

    /// Notes what the page had made of the filled fields, so that a replay can expect the same.
    async fn run_action(&self, action: &Action, context: ActionContext) -> ActionResult {
        if kind_of(&action.name) != Kind::Trigger {
            return self.controller.run(action, context).await;
        }
        let altered = self.browser().altered_fields().await;
        let mut result = self.controller.run(action, context).await;
        if let Some(effects) = &mut result.effects {
            effects.altered_values = Some(altered.into_iter().filter_map(|it| it.to).collect());
        }
        result
    }

    pub(super) fn skip(&self, actions: &[Action], reason: &str) -> Vec<ActionResult> {
        let skip = |action| {
            let result = ActionResult::not_run(reason);
            (self.caller().listener)(&Event::Acted { action, result: &result });
            result
        };
        actions.iter().map(skip).collect()
    }
}

/// Why `action`, chosen for the page as `seen`, should not run on the page as it is `now`.
fn difference(
    seen: &BrowserState,
    now: &mut BrowserState,
    action: &Action,
    checks_new: bool,
) -> Option<&'static str> {
    if !now.is_same_page(seen) || now.problem != seen.problem {
        return Some("the page had changed");
    }
    let index = action.index()?;
    // The host refuses an element that was renamed since it was last read, but that was just now.
    let meaning = |state: &BrowserState| {
        state.element(index).map(|node| (node.facts.name.clone(), node.facts.dialog.clone()))
    };
    if meaning(seen).zip(meaning(now)).is_some_and(|(before, after)| before != after) {
        return Some("its element had changed");
    }
    now.mark_new_since(seen);
    (checks_new && now.selector_map().values().any(|node| node.is_new))
        .then_some("new elements had appeared")
}

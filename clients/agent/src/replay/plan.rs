//! The actions of a history that a replay repeats, each with what the run knew of it.

use serde_json::json;
use tabwire_routine::engine::{RecordedPage, Step};

use crate::controller::{DONE, Kind, canonical_name, kind_of};
use crate::history::details::effects_in;
use crate::history::{History, HistoryItem, RecordedState, StepNumber};
use crate::{Action, ActionResult};

/// The actions that ran and did not fail, but for `done`.
pub fn steps(history: &History) -> Vec<(Step, Action)> {
    let items = &history.history;
    let of_item = |(place, (number, item))| {
        let number = if let StepNumber::Step(number) = number { number } else { 0 };
        steps_of(number, item, items.get(place + 1))
    };
    let mut steps: Vec<_> = history.numbered().enumerate().flat_map(of_item).collect();
    if let (Some(url), Some((first, _))) = (history.starting_url(), steps.first()) {
        let action = Action::new("go_to_url", json!({ "url": url }));
        let (page, next_page) = (first.page.clone(), Some(first.page.clone()));
        steps.insert(
            0,
            (Step { number: first.number, page, next_page, ..step_of(&action) }, action),
        );
    }
    steps
}

fn steps_of<'h>(
    number: usize,
    item: &'h HistoryItem,
    next: Option<&'h HistoryItem>,
) -> impl Iterator<Item = (Step, Action)> {
    let moves_on = |(action, _, result): (&Action, _, Option<&ActionResult>)| {
        result.is_some_and(|it| it.skipped.is_none()) && kind_of(&action.name) != Kind::Reading
    };
    let last_to_run = item.actions().map(moves_on).collect::<Vec<_>>().iter().rposition(|it| *it);
    let goal = item.model_output.as_ref().map_or("", |output| &output.current_state.next_goal);
    item.actions().enumerate().filter_map(move |(place, (action, element, result))| {
        let result = result.filter(|result| result.is_ok() && action.name != DONE)?;
        let details = result.details.as_deref();
        let step = Step {
            number,
            element: element.cloned(),
            page: page_of(&item.state),
            next_page: next.filter(|_| Some(place) == last_to_run).map(|it| page_of(&it.state)),
            effects: result.effects.clone().or_else(|| details.map(effects_in)),
            details: details.unwrap_or_default().to_owned(),
            result: result.extracted_content.clone().unwrap_or_default(),
            goal: goal.to_owned(),
            ..step_of(action)
        };
        Some((step, action.clone()))
    })
}

fn step_of(Action { name, params }: &Action) -> Step {
    let text = |key: &str| params[key].as_str().map(str::to_owned);
    Step {
        action: name.clone(),
        kind: kind_of(name),
        is_click: canonical_name(name) == "click_element_by_index",
        text: text("text"),
        url: text("url"),
        tab: params["page_id"].as_u64().and_then(|id| usize::try_from(id).ok()),
        needs: ["index", "target_index"].map(|key| !params[key].is_null()),
        ..Step::default()
    }
}

fn page_of(state: &RecordedState) -> RecordedPage {
    let tabs = state.tabs.iter().map(|tab| tab.url.clone()).collect();
    RecordedPage { url: state.url.clone(), tabs, alerts: state.alerts.clone() }
}

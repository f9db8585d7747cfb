//! Native selects, and custom comboboxes and menus.

use serde::Deserialize;
use serde_json::json;
use tabwire_protocol::page::{ActionResult, ChooseOption, Modifier, Select};

use super::fill::{Field, FieldKind, PUT_BACK, UNTRUSTED};
use super::keyboard::stroke;
use super::pointer::{Aim, Press};
use super::{Acting, Plan, keys};
use crate::document::{Element, LocalId};
use crate::error::{Error, Obstacle, Result, at_most};
use crate::line::quote;
use crate::locate::{Locator, MAX_QUERY_BYTES};
use crate::session::Call;

const MAX_VALUES: usize = 200;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Selection {
    indices: Vec<usize>,
    value: String,
    is_announced: bool,
}

/// What a look for a custom option found.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Choice {
    id: Option<LocalId>,
    problem: String,
    is_open: bool,
    /// The list, if it scrolls. A long one draws only the options in view.
    scroller: Option<LocalId>,
}

fn is_native(kind: FieldKind) -> bool {
    matches!(kind, FieldKind::DropDown | FieldKind::ListBox)
}

pub async fn select(call: &Call<'_>, select: Select) -> Result<ActionResult> {
    if select.values.len() > MAX_VALUES {
        return Err(Error::invalid(format!("select takes up to {MAX_VALUES} values")));
    }
    select.values.iter().try_for_each(|value| at_most("a value", value, MAX_QUERY_BYTES))?;
    let (plan, locator) = Plan::on(call, "select in", &select.target)?;
    let fits = |field: &Field| match is_native(field.kind) {
        true => Ok(()),
        false => Err(Obstacle::WrongElement.because(format!(
            "it is a {} and no native select; use choose_option",
            quote(&field.role)
        ))),
    };
    plan.with_value(&select.values.join(", "))
        .run(async |acting| {
            let (element, field) = acting.reach_field(&locator, fits).await?;
            acting.choose_for_good(&element, field.kind, &select.values, true).await
        })
        .await
}

pub async fn choose_option(call: &Call<'_>, wanted: ChooseOption) -> Result<ActionResult> {
    crate::read::find::check_text(&wanted.option)?;
    super::secret::refuse_placeholder("option", &wanted.option)?;
    let (plan, locator) = Plan::on(call, "choose in", &wanted.target)?;
    let is_exact = wanted.exact != Some(false);
    plan.with_value(&wanted.option)
        .run(async |acting| {
            let (control, field) = acting
                .reach(&locator, async |control, _, _| {
                    acting.page.ask::<Field>(control, "describeField", json!({})).await
                })
                .await?;
            if !is_native(field.kind) {
                return acting
                    .choose_custom(&locator, &control, &field, &wanted.option, is_exact)
                    .await;
            }
            let (element, field) = acting.reach_field(&locator, |_| Ok(())).await?;
            acting
                .choose_for_good(
                    &element,
                    field.kind,
                    std::slice::from_ref(&wanted.option),
                    is_exact,
                )
                .await
        })
        .await
}

impl Acting<'_> {
    async fn choose_for_good(
        &self,
        select: &Element,
        kind: FieldKind,
        values: &[String],
        is_exact: bool,
    ) -> Result<()> {
        let Some(held) = self.choose_values(select, kind, values, is_exact).await? else {
            return Ok(());
        };
        self.settle_once().await;
        self.expect_value(select, &held, PUT_BACK).await
    }

    /// Returns the value that the select then has, unless it has gone.
    pub async fn choose_values(
        &self,
        select: &Element,
        kind: FieldKind,
        values: &[String],
        is_exact: bool,
    ) -> Result<Option<String>> {
        // The options may still be on their way, as those of a city are after its country.
        let finding = self.page.retry(async |turn| {
            match self
                .page
                .ask::<Vec<usize>>(
                    select,
                    "findOptions",
                    json!({ "values": values, "isExact": is_exact }),
                )
                .await
            {
                Err(error) if error.is(Obstacle::NoOption) && turn == 0 => {
                    self.settle().await;
                    Err(Obstacle::NotFound.because(error.to_string()))
                }
                outcome => outcome,
            }
        });
        let mut indices = finding.await?;
        indices.sort_unstable();
        indices.dedup();
        match (kind, indices.as_slice()) {
            (FieldKind::DropDown, [index]) => self.choose_in_drop_down(select, *index).await,
            _ => self.choose_in_list(select, &indices).await,
        }
    }

    /// For a click on an option of a closed drop-down.
    pub async fn choose_own_option(&self, option: &Element) -> Result<()> {
        let field: Field = self.page.ask(option, "describeField", json!({})).await?;
        let select = option.document.element(field.id);
        self.aim(option, Aim::FIELD, 0).await?;
        self.choose_in_drop_down(&select, field.option_index.unwrap_or_default()).await.map(drop)
    }

    async fn choose_in_drop_down(&self, select: &Element, index: usize) -> Result<Option<String>> {
        let page = &self.page;
        let key: Option<String> =
            page.ask(select, "standBeside", json!({ "index": index })).await?;
        if let Some(key) = key {
            self.until_focused(select).await?;
            self.last_input(stroke(&key)?).await?;
            if self.selection(select).await?.is_some_and(|now| !now.is_announced) {
                self.warn(UNTRUSTED);
                page.ask::<()>(select, "setAndAnnounce", json!({ "index": index })).await?;
            }
        }
        self.expect_selection(select, &[index]).await
    }

    async fn choose_in_list(&self, select: &Element, indices: &[usize]) -> Result<Option<String>> {
        let page = &self.page;
        let before = self.selection(select).await?.map(|now| now.indices).unwrap_or_default();
        // A plain click clears the others. With nothing wanted, each chosen one is toggled off.
        let clicked = if indices.is_empty() { &before } else { indices };
        for (turn, index) in clicked.iter().enumerate().filter(|_| before != indices) {
            let option = select
                .document
                .element(page.ask(select, "optionId", json!({ "index": index })).await?);
            let held = if turn > 0 || indices.is_empty() {
                keys::modifiers(&[Modifier::ControlOrMeta])
            } else {
                Vec::new()
            };
            let press = Press { held, ..Press::default() };
            page.retry(async |turn| self.click_once(&option, Aim::PRESS, &press, turn).await)
                .await?;
        }
        self.expect_selection(select, indices).await
    }

    /// `None` if the select has gone with its change.
    async fn selection(&self, select: &Element) -> Result<Option<Selection>> {
        match self.unless_leaving(self.page.ask(select, "selection", json!({}))).await {
            Err(error) if error.is(Obstacle::Stale) => Ok(None),
            outcome => outcome,
        }
    }

    /// The value comes from the same look as the check. By a second one, the page may have changed it.
    async fn expect_selection(
        &self,
        select: &Element,
        indices: &[usize],
    ) -> Result<Option<String>> {
        match self.selection(select).await? {
            Some(now) if now.indices != indices => Err(Obstacle::Rejected
                .because("the page saw the choice, and then selected something else")),
            now => Ok(now.map(|now| now.value)),
        }
    }

    async fn choose_custom(
        &self,
        locator: &Locator,
        control: &Element,
        field: &Field,
        option: &str,
        is_exact: bool,
    ) -> Result<()> {
        let page = &self.page;
        let look = async |is_opened: bool| {
            page.ask::<Choice>(
                control,
                "findChoice",
                json!({ "option": option, "isExact": is_exact, "isOpened": is_opened }),
            )
            .await
        };
        page.run::<()>(
            &control.document,
            "noteBeforeOpening",
            json!({ "isExpanded": field.is_expanded }),
        )
        .await?;
        let mut choice = look(field.is_expanded).await?;
        self.is_last_step.set(false);
        if choice.id.is_none() && !choice.is_open && !field.is_expanded {
            self.click(locator, Aim::PRESS, &Press::default()).await?;
            self.settle().await;
            choice = look(true).await?;
        }
        if choice.id.is_none() && field.kind == FieldKind::Text && !field.is_read_only {
            let option = self.page.reveal(&control.document, option).await?;
            self.replace_text(&control.document.element(field.id), &option).await?;
            self.settle().await;
            choice = look(true).await?;
        }
        let mut step = json!({ "to": "top" });
        while let (None, Some(scroller), false) =
            (choice.id, choice.scroller, page.deadline.has_passed())
        {
            let is_first = step.get("to").is_some();
            let has_moved: bool =
                page.ask(&control.document.element(scroller), "scroll", step).await?;
            if has_moved {
                // It may draw its rows from a timer, or after a request.
                self.settle().await;
            }
            choice = look(true).await?;
            step = json!({ "isByPage": true });
            if !has_moved && !is_first {
                break;
            }
        }
        let chosen = control
            .document
            .element(choice.id.ok_or_else(|| Obstacle::NoOption.because(choice.problem))?);
        self.is_last_step.set(true);
        self.uncommit();
        page.retry(async |turn| {
            self.click_once(&chosen, Aim::PRESS, &Press::default(), turn).await
        })
        .await?;
        self.settle_once().await;
        let showing = page.ask(control, "showsChoice", json!({ "option": option }));
        if let Ok(Some(false)) = self.unless_leaving(showing).await {
            self.warn("the option was clicked, but the combobox does not show it");
        }
        Ok(())
    }
}

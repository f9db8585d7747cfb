//! Native selects.

use tabwire_protocol::page::{ActionResult, Modifier, Select};

use super::choose::Wanted;
use super::fill::{Expected, UNTRUSTED};
use super::input::ReadBack;
use super::keyboard::stroke;
use super::pointer::Press;
use super::{Acting, Plan, keys};
use crate::check::Check;
use crate::document::Element;
use crate::error::{Error, Obstacle, Result, at_most};
use crate::line::quote;
use crate::locate::MAX_QUERY_BYTES;
use crate::op::{self, Aim, Confirmation, Field, FieldKind, SelectedOptions};
use crate::session::Call;

const MAX_VALUES: usize = 200;

pub async fn select(call: &Call<'_>, select: Select) -> Result<ActionResult> {
    if select.values.len() > MAX_VALUES {
        return Err(Error::invalid(format!("select takes up to {MAX_VALUES} values")));
    }
    select.values.iter().try_for_each(|value| at_most("a value", value, MAX_QUERY_BYTES))?;
    let (plan, locator) = Plan::on(call, "select in", &select.target)?;
    // A widget that has taken a select's place takes one option at a time.
    let fits = |field: &Field| match field.kind {
        FieldKind::DropDown | FieldKind::ListBox => Ok(()),
        _ if field.has_popup && select.values.len() == 1 => Ok(()),
        _ => Err(Obstacle::WrongElement.because(format!(
            "it is a {} and no native select; use choose_option",
            quote(&field.role)
        ))),
    };
    plan.with_value(&select.values.join(", "))
        .run(async |acting| {
            let (element, field) = acting.reach_field(&locator, fits).await?;
            acting.expect_confirmation(Confirmation::Value);
            let expected = match (field.kind, &select.values[..]) {
                (kind, [option]) if !matches!(kind, FieldKind::DropDown | FieldKind::ListBox) => {
                    acting
                        .choose_custom(&element, &field, Wanted { option, is_exact: true })
                        .await?
                }
                (kind, values) => acting.choose_values(&element, kind, values, true).await?,
            };
            acting.settle_once().await;
            acting.check(&element, &expected).await?.require()
        })
        .await
}

impl Acting<'_> {
    pub async fn choose_values(
        &self,
        select: &Element,
        kind: FieldKind,
        values: &[String],
        is_exact: bool,
    ) -> Result<Expected> {
        // The options may still be on their way, as those of a city are after its country.
        let finding = self.page.retry(async |turn| {
            match self.page.ask(select, op::FindOptions { values: values.into(), is_exact }).await {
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
        let field = self.page.ask(option, op::DescribeField).await?;
        let select = option.document.element(field.id);
        self.aim(option, Aim::FIELD, 0).await?;
        self.expect_confirmation(Confirmation::Value);
        self.choose_in_drop_down(&select, field.option_index.unwrap_or_default()).await.map(drop)
    }

    async fn choose_in_drop_down(&self, select: &Element, index: usize) -> Result<Expected> {
        let page = &self.page;
        if let Some(approach) = page.ask(select, op::SelectAdjacentOption { index }).await? {
            if let Some(key) = approach.key {
                self.until_focused(select).await?;
                self.last_input(stroke(&key)?).await?;
            }
            if self.selection(select).await?.is(|now| !now.is_announced) {
                self.warn(UNTRUSTED);
                page.ask(select, op::SetAndAnnounce { value: None, index: Some(index) }).await?;
            }
        }
        self.expect_selection(select, &[index]).await
    }

    async fn choose_in_list(&self, select: &Element, indices: &[usize]) -> Result<Expected> {
        let page = &self.page;
        let before = page.ask(select, op::Selection).await?.indices;
        // A plain click clears the others. With nothing wanted, each chosen one is toggled off.
        let clicked = if indices.is_empty() { &before } else { indices };
        for (turn, &index) in clicked.iter().enumerate().filter(|_| before != indices) {
            let option = select.document.element(page.ask(select, op::OptionId { index }).await?);
            let held = if turn > 0 || indices.is_empty() {
                keys::modifiers(&[Modifier::ControlOrMeta])
            } else {
                Vec::new()
            };
            let press = Press { held, ..Press::default() };
            self.click_element(&option, &press).await?;
        }
        self.expect_selection(select, indices).await
    }

    async fn selection(&self, select: &Element) -> Result<ReadBack<SelectedOptions>> {
        self.read_back(self.page.ask(select, op::Selection)).await
    }

    /// One reading gives both the check and the value, as the page may change it before a second.
    async fn expect_selection(&self, select: &Element, indices: &[usize]) -> Result<Expected> {
        let mut value = String::new();
        let check = self.selection(select).await?.judge(|now| {
            value = now.value;
            Check::that(now.indices == indices, || {
                Obstacle::Rejected
                    .because("the page saw the choice, and then selected something else")
            })
        });
        check.require().map(|()| Expected::Value(value))
    }
}

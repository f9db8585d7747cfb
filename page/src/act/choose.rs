//! `choose_option`, in the widget that a person sees: a combobox, a list or a menu.

use tabwire_protocol::page::{ActionResult, ChooseOption};
use tabwire_secrets::Revealed;

use super::fill::Expected;
use super::fill::tokens::parts_of;
use super::keyboard::{Pace, stroke};
use super::pointer::Press;
use super::{Acting, Plan};
use crate::check::Check;
use crate::document::{Element, LocalId};
use crate::error::{Obstacle, Result};
use crate::op::{
    self, Aim, Confirmation, Field, FieldKind, FoundOption, OptionSearch, Popup, Shown, Side,
};
use crate::session::Call;

/// Halving a list this often reaches any row of a million.
const MAX_HALVINGS: usize = 20;

#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub option: &'a str,
    pub is_exact: bool,
}

impl OptionSearch {
    fn is_over(&self) -> bool {
        self.found.is_some() || self.is_ambiguous
    }
}

pub async fn choose_option(call: &Call<'_>, choice: ChooseOption) -> Result<ActionResult> {
    crate::read::find::check_text(&choice.option)?;
    super::secret::refuse_placeholder("option", &choice.option)?;
    let (plan, locator) = Plan::on(call, "choose in", &choice.target)?;
    let wanted = Wanted { option: &choice.option, is_exact: choice.exact != Some(false) };
    plan.with_value(&choice.option)
        .run(async |acting| {
            let (control, field) = acting.reach_field(&locator, |_| Ok(())).await?;
            acting.expect_confirmation(Confirmation::Value);
            let expected = match field.kind {
                FieldKind::DropDown | FieldKind::ListBox => {
                    let values = std::slice::from_ref(&choice.option);
                    acting.choose_values(&control, field.kind, values, wanted.is_exact).await?
                }
                // Chrome's own list of suggestions would open over the person's work.
                FieldKind::Text if field.has_datalist => {
                    let (option, is_exact) = (choice.option.clone(), wanted.is_exact);
                    let text =
                        acting.page.ask(&control, op::FindSuggestion { option, is_exact }).await?;
                    acting.replace_text(&control, &Revealed { text, values: Vec::new() }).await?
                }
                _ => acting.choose_custom(&control, &field, wanted).await?,
            };
            acting.settle_once().await;
            acting.check(&control, &expected).await?.require()
        })
        .await
}

impl Acting<'_> {
    pub async fn choose_custom(
        &self,
        control: &Element,
        field: &Field,
        wanted: Wanted<'_>,
    ) -> Result<Expected> {
        let begun =
            self.page.ask(control, op::BeginChoosing { option: wanted.option.into() }).await?;
        if begun.is_chosen {
            return Ok(Expected::Choice);
        }
        let is_last_step = self.is_last_step.replace(false);
        let mut look = self.look(control, wanted, field.is_expanded, None).await?;
        if !look.is_over() && !look.is_open && !field.is_expanded {
            self.click_element(control, &Press::default()).await?;
            self.settle().await;
            look = self.look(control, wanted, true, None).await?;
        }
        let search_box =
            look.search_box.filter(|_| !look.is_over()).map(|id| control.document.element(id));
        if let Some(search_box) = &search_box {
            // A server may search by name alone, where an option also shows a code or an address.
            let first_word =
                wanted.option.split([' ', ',', '(']).next().filter(|word| *word != wanted.option);
            for text in [wanted.option].into_iter().chain(first_word) {
                look = self.search(control, search_box, text, wanted).await?;
                if look.is_over() || self.page.deadline.has_passed() {
                    break;
                }
            }
        }
        if let Some(list) = look.scroller.filter(|_| !look.is_over()) {
            look = self.seek(control, &control.document.element(list), wanted, look).await?;
        }
        let Some(found) = look.found.filter(|found| !found.is_disabled) else {
            if search_box.as_ref() == Some(control) {
                let text = Revealed { text: begun.typed, values: Vec::new() };
                drop(self.type_over(control, &text, Pace::AtOnce).await?);
            }
            self.close_popup(control).await?;
            return Err(match look.found {
                Some(_) => Obstacle::Disabled.because("that option is disabled"),
                None => Obstacle::NoOption.because(look.problem),
            });
        };
        self.is_last_step.set(is_last_step);
        self.take_option(control, found).await
    }

    /// For a form: types a text, and chooses it if the field then offers it.
    pub async fn fill_or_choose(&self, control: &Element, wanted: Wanted<'_>) -> Result<Expected> {
        let begun =
            self.page.ask(control, op::BeginChoosing { option: wanted.option.into() }).await?;
        if begun.is_chosen {
            return Ok(Expected::Choice);
        }
        if begun.is_list {
            let mut expected = Expected::Text(String::new());
            for option in parts_of(wanted.option, ',') {
                expected =
                    Box::pin(self.fill_or_choose(control, Wanted { option, ..wanted })).await?;
                self.check(control, &expected).await?.require()?;
            }
            return Ok(expected);
        }
        let text = Revealed { text: wanted.option.to_owned(), values: Vec::new() };
        let typed = self.replace_text(control, &text).await;
        if typed.as_ref().is_err_and(|error| !error.is(Obstacle::Rejected)) {
            return typed;
        }
        self.settle().await;
        let Some(look) = self.unless_leaving(self.look(control, wanted, true, None)).await? else {
            return typed;
        };
        match look.found.filter(|found| !found.leads_away && !found.is_disabled) {
            Some(found) => self.take_option(control, found).await,
            // A field that has made tokens of the text is empty.
            None if begun.is_filter
                && !self.page.ask(control, op::ReadField).await?.value.is_empty() =>
            {
                Err(Obstacle::NoOption.because(look.problem))
            }
            None => typed,
        }
    }

    async fn look(
        &self,
        control: &Element,
        wanted: Wanted<'_>,
        is_opened: bool,
        list: Option<LocalId>,
    ) -> Result<OptionSearch> {
        let (option, is_exact) = (wanted.option.into(), wanted.is_exact);
        self.page.ask(control, op::FindChoice { option, is_exact, is_opened, list }).await
    }

    async fn search(
        &self,
        control: &Element,
        search_box: &Element,
        text: &str,
        wanted: Wanted<'_>,
    ) -> Result<OptionSearch> {
        let text = Revealed { text: text.to_owned(), values: Vec::new() };
        // What the box holds does not matter, as long as the option appears.
        drop(self.type_over(search_box, &text, Pace::Keys).await?);
        self.uncommit();
        self.settle().await;
        self.look(control, wanted, true, None).await
    }

    /// Scrolls through a list: by halves while it is sorted, and then page by page.
    async fn seek(
        &self,
        control: &Element,
        list: &Element,
        wanted: Wanted<'_>,
        mut look: OptionSearch,
    ) -> Result<OptionSearch> {
        let scroll = async |share: Option<f64>| {
            if self.page.deadline.has_passed() {
                return Err(
                    Obstacle::Timeout.because("its list was not searched to the end in time")
                );
            }
            let has_moved = self.page.ask(list, op::ScrollList { share }).await?;
            // It may draw its rows from a timer, or after a request.
            self.settle().await;
            Ok((has_moved, self.look(control, wanted, true, Some(list.id)).await?))
        };
        let (mut low, mut high, mut has_moved) = (0.0, 1.0, true);
        for _ in 0..MAX_HALVINGS {
            if look.side.is_none() || !has_moved {
                break;
            }
            let middle = f64::midpoint(low, high);
            (has_moved, look) = scroll(Some(middle)).await?;
            *(if look.side == Some(Side::After) { &mut low } else { &mut high }) = middle;
        }
        let mut share = Some(0.0);
        while !look.is_over() {
            if self.page.deadline.has_passed() {
                look.problem += "; the rest of its list was not searched in time";
                break;
            }
            (has_moved, look) = scroll(share).await?;
            if share.take().is_none() && !has_moved {
                break;
            }
        }
        Ok(look)
    }

    async fn take_option(&self, control: &Element, found: FoundOption) -> Result<Expected> {
        let option = control.document.element(found.id);
        let shown = || self.read_back(self.page.ask(control, op::ReadChoice));
        // A list of several toggles on a click. Where that took the choice back, another one restores it.
        for _ in 0..if found.is_chosen { 0 } else { 2 } {
            self.uncommit();
            self.expect_confirmation(Confirmation::Press);
            self.click_element(&option, &Press::default()).await?;
            self.settle().await;
            if !shown().await?.is(|shown| *shown == Shown::Unchosen) {
                break;
            }
        }
        // Some lists show their choice only while they are open.
        if found.is_chosen {
            drop(shown().await?);
        }
        let popup = self.unless_leaving(self.page.ask(control, op::PopupState));
        if popup.await?.is_some_and(|popup| popup.needs_confirming) {
            return Err(Obstacle::Unconfirmed
                .because("the option is picked in a dialog, which is still open; click its button to confirm"));
        }
        self.close_popup(control).await?;
        Ok(Expected::Choice)
    }

    /// A list that stays open covers the page, and may tell its choice only as it closes.
    async fn close_popup(&self, control: &Element) -> Result<()> {
        let page = &self.page;
        let open_popup = async || {
            let popup = self.unless_leaving(page.ask(control, op::PopupState));
            Ok::<_, crate::error::Error>(popup.await?.filter(|popup| popup.is_open))
        };
        let Some(Popup { is_in_dialog, takes_escape, .. }) = open_popup().await? else {
            return Ok(());
        };
        let is_reachable = async || self.aim(control, Aim::default(), 0).await.is_ok();
        // Escape may close a dialog along with the list, unless the list lies over all of it.
        if takes_escape && (!is_in_dialog || !is_reachable().await) {
            self.last_input(stroke("Escape")?).await?;
        } else {
            page.ask(control, op::LeaveField { next: None, stays_away: true }).await?;
        }
        self.settle().await;
        if open_popup().await?.is_some() && is_reachable().await {
            self.click_element(control, &Press::default()).await?;
            self.settle().await;
        }
        Ok(())
    }

    pub async fn check_choice(&self, control: &Element) -> Result<Check> {
        let shown = self.read_back(self.page.ask(control, op::ReadChoice)).await?;
        Ok(shown.judge(|shown| match shown {
            Shown::Chosen => Check::Holds,
            Shown::Unclear => Check::Unknown(
                "the option was clicked, and the control now shows something else".to_owned(),
            ),
            Shown::Unchosen | Shown::Unchanged => Check::Fails(
                Obstacle::Rejected
                    .because("the option was clicked, but the control does not show it as chosen"),
            ),
        }))
    }
}

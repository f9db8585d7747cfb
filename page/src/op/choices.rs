//! Choosing in native selects and in custom widgets.

use crate::document::LocalId;

operations! {
    ElementOp {
        "findOptions": FindOptions { values: Vec<String>, is_exact: bool } => Vec<usize>,
        "findSuggestion": FindSuggestion { option: String, is_exact: bool } => String,
        "selectAdjacentOption": SelectAdjacentOption { index: usize } => Option<Approach>,
        "optionId": OptionId { index: usize } => LocalId,
        "selection": Selection => SelectedOptions,
        "beginChoosing": BeginChoosing { option: String } => ChoiceBefore,
        "findChoice": FindChoice {
            option: String, is_exact: bool, is_opened: bool, list: Option<LocalId>,
        } => OptionSearch,
        "scrollList": ScrollList { share: Option<f64> } => bool,
        "popupState": PopupState => Popup,
        "readChoice": ReadChoice => Shown,
        "offersTyped": OffersTyped { option: String } => bool,
    }
}

outputs! {
    /// `key` now chooses the option, if any key can.
    Approach { key: Option<String> }

    SelectedOptions { indices: Vec<usize>, value: String, is_announced: bool }

    ChoiceBefore {
        is_chosen: bool,
        /// What the control's own field holds.
        typed: String,
        /// Whether that field only filters the options, so that no form gets its text.
        is_filter: bool,
        /// Whether the wanted text names several options, with commas between them.
        is_list: bool,
    }

    OptionSearch {
        found: Option<FoundOption>,
        problem: String,
        is_ambiguous: bool,
        is_open: bool,
        /// The list, if it scrolls. A long one draws only the options in view.
        scroller: Option<LocalId>,
        search_box: Option<LocalId>,
        /// Where the option would be, if the list is sorted.
        side: Option<Side>,
    }

    /// `leads_away` says that it is a link or a search's suggestion.
    #[derive(Clone, Copy)]
    FoundOption { id: LocalId, is_chosen: bool, is_disabled: bool, leads_away: bool }

    /// A plain field takes no Escape, which may mean "cancel" to its whole form.
    Popup { is_open: bool, is_in_dialog: bool, takes_escape: bool, needs_confirming: bool }
}

words! {
    Side { Before, After }

    /// What the page shows of a choice. `Unchosen` means that the click took it back.
    Shown { Chosen, Unchosen, Unchanged, Unclear }
}

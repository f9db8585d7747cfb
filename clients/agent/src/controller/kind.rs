//! What an action can do, as far as that decides what is recorded of it and compared in a replay.

use super::canonical_name;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// A click, a key, a drag or a page's tool, which may send what was entered.
    Trigger,
    /// Gives a field a text, an option or a file.
    Entry,
    /// Answers a JavaScript dialog.
    Answer,
    /// Loads a page.
    Load,
    /// Has data as its result.
    Reading,
    /// Gives the page time.
    Wait,
    /// Leaves the tab to the person.
    Handover,
    Other,
}

impl Kind {
    pub fn of(action: &str) -> Self {
        match canonical_name(action) {
            "click_element_by_index" | "send_keys" | "drag_drop" | "call_page_tool" => {
                Self::Trigger
            }
            "input_text" | "type" | "select_dropdown_option" | "upload_file" => Self::Entry,
            "handle_dialog" => Self::Answer,
            "go_to_url" | "search_google" | "open_tab" | "go_back" | "go_forward" | "reload" => {
                Self::Load
            }
            "extract_content" | "extract_table" | "get_dropdown_options" | "save_pdf" => {
                Self::Reading
            }
            "read_download" | "fetch" | "list_requests" | "read_request" | "list_page_tools" => {
                Self::Reading
            }
            "wait" | "wait_for" => Self::Wait,
            "ask_user" => Self::Handover,
            _ => Self::Other,
        }
    }

    /// Whether a write that follows it is taken for its doing.
    pub fn is_input(self) -> bool {
        matches!(self, Self::Trigger | Self::Entry | Self::Answer)
    }

    /// Whether what follows it is compared.
    pub fn is_watched(self) -> bool {
        self.is_input() || self == Self::Load
    }
}

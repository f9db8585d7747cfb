//! What each action can do, as far as that decides what is recorded of it and compared in a replay.

pub use tabwire_routine::engine::Kind;

use super::canonical_name;

pub fn kind_of(action: &str) -> Kind {
    match canonical_name(action) {
        "click_element_by_index" | "send_keys" | "drag_drop" | "call_page_tool" => Kind::Trigger,
        "input_text" | "type" | "select_dropdown_option" | "upload_file" => Kind::Entry,
        "handle_dialog" => Kind::Answer,
        "go_to_url" | "search_google" | "open_tab" | "go_back" | "go_forward" | "reload" => {
            Kind::Load
        }
        "extract_content" | "extract_table" | "get_dropdown_options" | "save_pdf" => Kind::Reading,
        "read_download" | "fetch" | "list_requests" | "read_request" | "list_page_tools" => {
            Kind::Reading
        }
        "wait" | "wait_for" => Kind::Wait,
        "ask_user" => Kind::Handover,
        _ => Kind::Other,
    }
}

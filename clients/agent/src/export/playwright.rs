//! A history as a Python script. What a page or a model wrote gets in only as string literals.

use serde_json::Value;
use tabwire_keys::Chord;
use tabwire_report::terminal::quote;

use crate::Action;
use crate::controller::{canonical_name, search_url, seconds_to_wait};
use crate::history::{History, RecordedElement};

pub fn script(history: &History) -> String {
    let mut script = format!("{}\n\ndef steps(run):\n", include_str!("playwright.py"));
    let mut line = |line: &str| script.extend(["    ", line, "\n"]);
    line(&format!("# {}", quote(&history.task)));
    // Playwright wants a dialog answered while the action that opened it still runs.
    let effective = history.history.iter().flat_map(|item| item.effective_actions());
    let answers =
        effective.filter(|(action, _)| action.name == "handle_dialog").map(|(action, _)| {
            let accept = if action.params["accept"] == true { "True" } else { "False" };
            format!("({accept}, {})", text(&action.params["text"]))
        });
    line(&format!("run.answers = [{}]", answers.collect::<Vec<_>>().join(", ")));
    history.starting_url().iter().for_each(|url| line(&format!("run.page.goto({})", quote(url))));
    for (number, item) in history.numbered() {
        let goal = item.model_output.as_ref().map(|output| &output.current_state.next_goal);
        goal.iter().for_each(|goal| line(&format!("# {number}: {}", quote(goal))));
        for (action, element) in item.effective_actions() {
            let unsupported =
                || format!("print(\"Not reproduced:\", {}, file=sys.stderr)", quote(&action.name));
            statement(action, element)
                .unwrap_or_else(|| vec![unsupported()])
                .iter()
                .for_each(|it| line(it));
        }
    }
    script + "\n\nif __name__ == \"__main__\":\n    main(steps)\n"
}

/// `None` if Playwright cannot do it.
fn statement(action: &Action, element: Option<&RecordedElement>) -> Option<Vec<String>> {
    let params = &action.params;
    let found = element.filter(|element| !element.xpath.is_empty()).map(locator);
    let number = |key: &str| params[key].as_f64();
    let line = match canonical_name(&action.name) {
        "done" | "handle_dialog" | "get_dropdown_options" | "recall" => return Some(Vec::new()),
        "go_to_url" if params["new_tab"] != true => {
            format!("run.page.goto({})", text(&params["url"]))
        }
        "go_to_url" | "open_tab" => {
            format!("run.context.new_page().goto({})", text(&params["url"]))
        }
        "search_google" => {
            format!("run.page.goto({})", quote(search_url(params["query"].as_str()?)))
        }
        "go_back" => "run.page.go_back()".to_owned(),
        "go_forward" => "run.page.go_forward()".to_owned(),
        "reload" => "run.page.reload()".to_owned(),
        "hover" => format!("{}.hover()", found?),
        "type" if found.is_none() && action.index().is_none() => {
            format!("run.page.keyboard.type(reveal({}))", text(&params["text"]))
        }
        "type" => {
            let field = found?;
            return Some(vec![
                format!("{field}.press(\"End\")"),
                format!("{field}.press_sequentially(reveal({}))", text(&params["text"])),
            ]);
        }
        "switch_tab" => format!("run.page = run.tab({})", params["page_id"].as_u64()?),
        "close_tab" => format!("run.close_tab({})", params["page_id"].as_u64()?),
        "wait" => {
            format!("run.page.wait_for_timeout({})", seconds_to_wait(number("seconds")) * 1000.0)
        }
        "click_element_by_index" => {
            let button = params["button"].as_str().map(|it| format!("button={}", quote(it)));
            let count = params["click_count"].as_u64().map(|it| format!("click_count={it}"));
            let options: Vec<_> = button.into_iter().chain(count).collect();
            format!("{}.click({})", found?, options.join(", "))
        }
        "input_text" => format!("run.fill({}, {})", found?, text(&params["text"])),
        "send_keys" => match Chord::parse(params["keys"].as_str()?) {
            // Playwright can only type what its keyboard lacks.
            Some(chord) if !chord.key.code.is_empty() => {
                format!("run.page.keyboard.press({})", quote(chord.to_string()))
            }
            _ => format!("run.page.keyboard.type(reveal({}))", text(&params["keys"])),
        },
        "upload_file" => format!("run.upload({}, {})", found?, text(&params["path"])),
        "select_dropdown_option" if element?.tag_name == "select" => {
            format!("{}.select_option({})", found?, text(&params["text"]))
        }
        "select_dropdown_option" => {
            let option = quote(format!("role=option[name={}]", text(&params["text"])));
            return Some(vec![
                format!("{}.click()", found?),
                format!("run.find({option}).click()"),
            ]);
        }
        "scroll_to_text" => {
            format!(
                "run.page.get_by_text({}).first.scroll_into_view_if_needed()",
                text(&params["text"])
            )
        }
        name @ ("scroll_down" | "scroll_up") => format!(
            "run.scroll({}, {}, {})",
            found.as_deref().unwrap_or("run.page.locator(\"html\")"),
            if name == "scroll_up" { -1 } else { 1 },
            number("amount").map_or("None".to_owned(), |pixels| pixels.abs().to_string()),
        ),
        "drag_drop" => {
            let end = |found: Option<String>, end: &str| {
                let selector = params[format!("element_{end}")].as_str();
                let point = || {
                    Some(format!(
                        "({}, {})",
                        number(&format!("coord_{end}_x"))?,
                        number(&format!("coord_{end}_y"))?
                    ))
                };
                found
                    .or(selector.map(|selector| format!("run.find({})", quote(selector))))
                    .or_else(point)
            };
            let target = element.and_then(|element| element.drop_target.as_deref()).map(locator);
            format!("run.drag({}, {})", end(found, "source")?, end(target, "target")?)
        }
        "ask_user" => format!("input({} + \" Then press Enter. \")", text(&params["message"])),
        _ => return None,
    };
    Some(vec![line])
}

/// The selectors that told the element from all others, the surest first.
fn locator(element: &RecordedElement) -> String {
    let by_role =
        element.role.as_ref().filter(|role| role.chars().all(|letter| letter.is_ascii_lowercase()));
    let by_role = by_role
        .filter(|role| !["generic", "text"].contains(&role.as_str()) && !element.name.is_empty());
    let by_role = by_role.map(|role| format!("role={role}[name={}]", quote(&element.name)));
    let by_identity =
        element.identity().map(|(key, value)| format!("css=[{key}={}]", quote(value)));
    let by_place = Some(format!("xpath=/{}", element.xpath.trim_start_matches('/')));
    let selectors = match element.row_key() {
        Some(key) => {
            let row =
                format!("css=:is(tr, li, [role=row], [role=listitem]):has-text({})", quote(key));
            vec![by_role.map(|own| format!("{row} >> {own}")), by_place]
        }
        None => vec![by_identity, by_role.filter(|_| element.twins == 0), by_place],
    };
    format!(
        "run.find({})",
        selectors.into_iter().flatten().map(quote).collect::<Vec<_>>().join(", ")
    )
}

/// JSON's strings are Python's too.
fn text(value: &Value) -> String {
    quote(value.as_str().unwrap_or_default())
}

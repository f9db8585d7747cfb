//! The pointer and the keyboard.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use tabwire_keys::Key;
use tabwire_sdk::ErrorKind;
use tabwire_sdk::page::{self, Distance, Point, Target};

use super::Index;
use crate::ActionResult;
use crate::controller::{ActionContext, ActionError, Change, Outcome};

const MAX_KEYS: usize = 200;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Click {
    index: Index,
    button: Option<page::Button>,
    click_count: Option<u8>,
}

pub(super) async fn click(wanted: Click, context: ActionContext) -> Outcome {
    let Click { index, button, click_count } = wanted;
    if context.element(index.0)?.is_file_input() {
        return Err("this is a file input; use upload_file".into());
    }
    let target = context.target(index.0)?;
    context.act(page::Click { target, button, click_count, ..Default::default() }).await
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Entry {
    index: Index,
    text: String,
}

pub(super) async fn input_text(Entry { index, text }: Entry, context: ActionContext) -> Outcome {
    context.act(page::Fill { target: context.target(index.0)?, value: text }).await
}

pub(super) async fn select(Entry { index, text }: Entry, context: ActionContext) -> Outcome {
    let target = context.target(index.0)?;
    match context.element(index.0)?.tag() {
        "select" => context.act(page::Select { target, values: vec![text] }).await,
        _ => context.act(page::ChooseOption { target, option: text, exact: None }).await,
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Keys {
    keys: String,
}

/// A text that names no key is typed, unless it looks like a misspelt chord.
pub(super) async fn send_keys(Keys { keys }: Keys, context: ActionContext) -> Outcome {
    let page = context.browser().page();
    let press = |key: String| page.press(page::Press { key, target: Target::default() });
    let first = keys.split_once('+').and_then(|(first, _)| Key::named(first.trim()));
    let is_chord = first.is_some_and(|key| key.is_modifier());
    match press(keys.clone()).await {
        Err(error) if error.kind() == Some(ErrorKind::InvalidParams) && !is_chord => {}
        pressed => return context.report(pressed?).await,
    }
    if !(1..=MAX_KEYS).contains(&keys.chars().count()) {
        return Err(format!("give 1 to {MAX_KEYS} keys, or use input_text").into());
    }
    context.note(Change::Unknown);
    for (at, key) in keys.char_indices() {
        let pressed = press(if key == '\n' { "Enter".into() } else { key.into() }).await?;
        let is_last = at + key.len_utf8() == keys.len();
        if is_last || !pressed.ok || pressed.navigation.kind == Some(page::NavigationKind::FullLoad)
        {
            let told = context.report(pressed).await?;
            let outcome = match is_last && told.is_ok() {
                true => ActionResult::remembered(format!("ok: typed {keys:?}")),
                false => ActionResult::failed(format!(
                    "typing ended after {:?}: {}",
                    &keys[..at],
                    told.summary()
                )),
            };
            return Ok(ActionResult { details: told.details, effects: told.effects, ..outcome });
        }
    }
    Err("nothing was typed".into())
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Scroll {
    /// pixels; by default one screen
    amount: Option<f64>,
    index: Option<Index>,
}

pub(super) async fn scroll_down(wanted: Scroll, context: ActionContext) -> Outcome {
    scroll(wanted, 1.0, context).await
}

pub(super) async fn scroll_up(wanted: Scroll, context: ActionContext) -> Outcome {
    scroll(wanted, -1.0, context).await
}

async fn scroll(Scroll { amount, index }: Scroll, sign: f64, context: ActionContext) -> Outcome {
    let screen = context.state().viewport.height;
    let (target, screen) = match index {
        Some(Index(index)) => {
            (context.target(index)?, context.element(index)?.facts.r#box.height.min(screen))
        }
        None => (Target::default(), screen),
    };
    let by = Some(Distance { x: None, y: Some(sign * amount.unwrap_or(screen).abs()) });
    let result =
        context.browser().page().scroll(page::Scroll { target, by, ..Default::default() }).await?;
    // A model must learn that it is at the edge. A replay may just have a shorter page than the run.
    if context.run.is_replay && result.failure.as_ref().is_some_and(|it| it.kind == "rejected") {
        return Ok(ActionResult::remembered("ok: nothing moved, since it is at its edge"));
    }
    context.report(result).await
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Text {
    text: String,
}

pub(super) async fn scroll_to_text(Text { text }: Text, context: ActionContext) -> Outcome {
    let search = page::TextSearch { text, max_matches: Some(1), ..Default::default() };
    let found = context.browser().page().text_search(search).await?;
    let target = found.matches.first().ok_or("the page shows no such text")?.r#ref.into();
    context.act(page::Scroll { target, ..Default::default() }).await
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Drag {
    index: Option<Index>,
    target_index: Option<Index>,
    element_source: Option<String>,
    element_target: Option<String>,
    #[schemars(skip)]
    element_source_offset: Option<Point>,
    #[schemars(skip)]
    element_target_offset: Option<Point>,
    coord_source_x: Option<f64>,
    coord_source_y: Option<f64>,
    coord_target_x: Option<f64>,
    coord_target_y: Option<f64>,
    #[schemars(skip)]
    steps: Option<u8>,
}

pub(super) async fn drag(drag: Drag, context: ActionContext) -> Outcome {
    let point = |x: Option<f64>, y: Option<f64>| Some(Point { x: x?, y: y? });
    let source = point(drag.coord_source_x, drag.coord_source_y);
    let target = point(drag.coord_target_x, drag.coord_target_y);
    let from = end(drag.index, drag.element_source, source, &context)?;
    let to = end(drag.target_index, drag.element_target, target, &context)?;
    let from = shifted(from, drag.element_source_offset, &context).await?;
    let to = shifted(to, drag.element_target_offset, &context).await?;
    context.act(page::Drag { from, to, steps: drag.steps, preflight: None }).await
}

fn end(
    index: Option<Index>,
    selector: Option<String>,
    point: Option<Point>,
    context: &ActionContext,
) -> Result<Target, ActionError> {
    match (index, selector, point) {
        (Some(Index(index)), ..) => context.target(index),
        (_, Some(selector), _) => Ok(Target::selector(selector)),
        (.., Some(point)) => Ok(point.into()),
        _ => Err("each end needs an index, a selector or coordinates".into()),
    }
}

/// An offset is from the element's top left corner.
async fn shifted(
    target: Target,
    offset: Option<Point>,
    context: &ActionContext,
) -> Result<Target, ActionError> {
    let Some(offset) = offset.filter(|_| target.coords.is_none()) else { return Ok(target) };
    let found = context.browser().page().inspect(page::Inspect { target, styles: None }).await?;
    let area = found.r#box.ok_or("no element matches")?;
    Ok(Point { x: area.x + offset.x, y: area.y + offset.y }.into())
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Upload {
    index: Index,
    path: PathBuf,
}

pub(super) async fn upload(Upload { index, path }: Upload, context: ActionContext) -> Outcome {
    let path = context.available(&path)?.to_str().ok_or("its path is not UTF-8")?.to_owned();
    let target = context.target(index.0)?;
    context.act(page::UploadFile { target, path: Some(path), ..Default::default() }).await
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Answer {
    accept: bool,
    text: Option<String>,
}

pub(super) async fn handle_dialog(
    Answer { accept, text }: Answer,
    context: ActionContext,
) -> Outcome {
    context.act(page::HandleDialog { accept, text }).await
}

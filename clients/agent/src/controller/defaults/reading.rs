//! Reading more of a page than a state shows.

use std::io::Write;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tabwire_files::{Access, Numbering, create_numbered};
use tabwire_report::terminal::quote;
use tabwire_sdk::page::{Extract, Pdf, Read, Snapshot, TableFormat, Tool};

use super::{Element, Index, Nothing};
use crate::browser::Part;
use crate::controller::{ActionContext, Change, Outcome};
use crate::{ActionResult, prompts};

const MAX_PAGE_TOKENS: usize = 50_000;

pub(super) async fn options(Element { index }: Element, context: ActionContext) -> Outcome {
    context.note(Change::NothingNew);
    let scope = Snapshot { scope: context.target(index.0)?.r#ref, ..Snapshot::default() };
    let Part { tree, has_more } = context.browser().part(scope, 8000).await?;
    let options = tree.nodes.iter().filter(|node| node.role == "option");
    let options: Vec<_> = options.map(|option| quote(&option.name)).collect();
    if options.is_empty() {
        return Err("it shows no options; click it to open it".into());
    }
    let rest = if has_more { ", and more" } else { "" };
    Ok(ActionResult::remembered(format!("The options are {}{rest}", options.join(", "))))
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Extraction {
    goal: String,
    #[serde(default)]
    should_strip_link_urls: bool,
}

pub(super) async fn extract(wanted: Extraction, context: ActionContext) -> Outcome {
    context.note(Change::NothingNew);
    let shape =
        |page: String| if wanted.should_strip_link_urls { without_link_urls(&page) } else { page };
    if context.run.is_replay {
        return Ok(ActionResult::remembered(shape(context.browser().whole_text().await?)));
    }
    // Less than the limit, so that the model is told when the page was not read to its end.
    let tokens = (context.max_input_tokens().await? / 2).clamp(100, MAX_PAGE_TOKENS);
    let reading =
        Read { max_tokens: u32::try_from(tokens).ok(), full: Some(true), ..Read::default() };
    let part = context.browser().page().read(reading).await?;
    let page = shape(part.text);
    let question = format!("Goal: {}\n\nThe page:\n{page}", wanted.goal);
    let found = match context.ask_model(prompts::EXTRACTION, &question).await {
        Ok(answer) => format!("From the page:\n{answer}"),
        Err(cause) => format!("The page itself, since {cause}:\n{page}"),
    };
    let details = part.cursor.map(|_| "the page is long, and only its start was read".to_owned());
    Ok(ActionResult { details, ..ActionResult::remembered(found) })
}

fn without_link_urls(markdown: &str) -> String {
    let mut pieces = markdown.split("](");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| {
        text + "]" + piece.split_once(')').map_or(piece, |parts| parts.1)
    })
}

pub(super) async fn save_pdf(_: Nothing, context: ActionContext) -> Outcome {
    context.note(Change::NothingNew);
    let capture = context.browser().page().pdf(Pdf::default()).await?;
    let bytes = BASE64_STANDARD.decode(capture.data.ok_or("Chrome printed nothing")?)?;
    let path = save(&context, "pdf", &bytes)?;
    Ok(ActionResult::remembered(format!("ok: saved as {}", path.display())))
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Table {
    index: Option<Index>,
    all: Option<bool>,
    save_as: Option<TableFormat>,
}

pub(super) async fn table(wanted: Table, context: ActionContext) -> Outcome {
    context.note(if wanted.all == Some(true) { Change::OtherPage } else { Change::Unknown });
    let target = wanted.index.map(|index| context.target(index.0)).transpose()?.unwrap_or_default();
    let extract = Extract { target, all: wanted.all, format: wanted.save_as, ..Extract::default() };
    let mut result = context.browser().page().extract(extract).await?;
    if let Some((format, text)) = wanted.save_as.zip(result.data.take()) {
        let path = save(&context, &format.to_string(), text.as_bytes())?;
        result.path = Some(path.display().to_string());
    }
    let text = tabwire_report::describe(Extract::NAME, &json!({}), &json!(result));
    Ok(ActionResult::remembered(text.unmarked_lines().collect::<Vec<_>>().join("\n")))
}

/// Writes a new file in the run's folder, named after the page.
pub(super) fn save(
    context: &ActionContext,
    extension: &str,
    bytes: &[u8],
) -> std::io::Result<PathBuf> {
    let address = context.state().url.split(['?', '#']).next().unwrap_or_default();
    let words = address.split(|letter: char| !letter.is_ascii_alphanumeric());
    let name = words.skip(1).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    let name = format!("page-{}.{extension}", &name[..name.len().min(80)]);
    let wanted = context.run.output_dir.join(name);
    let (path, mut file) = create_numbered(&wanted, Numbering::Dash, Access::Umask)?;
    file.write_all(bytes).map(|()| path)
}

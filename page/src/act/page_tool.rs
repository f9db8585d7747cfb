//! The tools that a page offers through WebMCP.

use serde_json::Value;
use tabwire_protocol::cdp::webmcp::{self, CancelInvocation, InvokeTool, ToolResponded};
use tabwire_protocol::json::to_text;
use tabwire_protocol::page::{ActionResult, CallPageTool, PageTool, PageTools};
use tabwire_protocol::{ErrorKind, RpcError};

use super::{Acting, Plan, Style};
use crate::deadline::Wait;
use crate::error::{Obstacle, Result};
use crate::journal::{Answer, Journal, MAX_OUTPUT_BYTES};
use crate::line::{clip, quote};
use crate::page::Page;
use crate::session::Call;

const NONE_OFFERED: &str = "a page can offer tools only over https or on localhost, and where Chrome has WebMCP on (--enable-features=WebMCP)";

pub async fn list(call: &Call<'_>) -> Result<PageTools> {
    let page = call.page().await?;
    page.reading(async || page.learn_tools().await).await?;
    let journal = page.journal();
    let describe = |(tool, id): &(webmcp::Tool, String)| {
        let hints = tool.annotations.clone().unwrap_or_default();
        PageTool {
            name: tool.name.clone(),
            description: tool.description.clone(),
            input_schema: tool.input_schema.clone(),
            read_only: hints.read_only == Some(true),
            untrusted_content: hints.untrusted_content == Some(true),
            registration_id: id.clone(),
        }
    };
    let tools: Vec<_> = journal.tools.registered.values().map(describe).collect();
    let warning = journal.tools.warning().or(tools.is_empty().then(|| NONE_OFFERED.to_owned()));
    let url = page.session.secrets.borrow().mask_url(&journal.url);
    Ok(PageTools { url, tools, warnings: warning.into_iter().collect() })
}

pub async fn call(call: &Call<'_>, wanted: CallPageTool) -> Result<ActionResult> {
    let CallPageTool { name, input, registration_id } = wanted;
    let input = input.unwrap_or_default();
    super::secret::refuse_placeholder("input", &to_text(&input))?;
    let purpose = format!("call the page's tool {}", quote(&clip(&name, 100)));
    let plan = Plan::new(call, Style::Input, purpose).with_value(&name);
    plan.run(async |acting| {
        let page = &acting.page;
        page.learn_tools().await?;
        let tool = registered(&page.journal(), &name, registration_id.as_deref())?;
        let is_automatic = tool.annotations.is_some_and(|hints| hints.autosubmit == Some(true));
        let awaits_submit = tool.backend_node_id.is_some() && !is_automatic;
        // Until the tool has answered, a dialog is in its way.
        acting.is_last_step.set(false);
        let invoke = InvokeTool { frame_id: tool.frame_id, tool_name: tool.name, input };
        let invocation_id = page.send(invoke).await?.invocation_id;
        acting.commit();
        let answer = acting.until_answered(invocation_id, awaits_submit).await?;
        acting.report_answer(answer)
    })
    .await
}

fn registered(journal: &Journal, name: &str, id: Option<&str>) -> Result<webmcp::Tool> {
    let (kind, message) = match journal.tools.registered.get(name) {
        Some((tool, known)) if id.is_none_or(|id| id == known) => return Ok(tool.clone()),
        Some(_) => (ErrorKind::Stale, "the registration is stale: the page has replaced the tool"),
        None => (ErrorKind::NotFound, "the page has no such tool"),
    };
    Err(RpcError::new(kind, message).with_hint("list_page_tools has the page's tools").into())
}

impl Page<'_> {
    /// Has Chrome announce them all. Those of a page from the back-forward cache come too early.
    async fn learn_tools(&self) -> Result<()> {
        match self.send(webmcp::Enable {}).await {
            // An older Chrome has no such domain.
            Err(error) if error.kind() != ErrorKind::Cdp => Err(error.into()),
            _ => Ok(()),
        }
    }
}

impl Acting<'_> {
    async fn until_answered(&self, invocation_id: String, awaits_submit: bool) -> Result<Answer> {
        let (page, commits) = (&self.page, self.marks.borrow().commits);
        let answer_in = |journal: &Journal| {
            let mut answers = journal.tools.answers.since(0);
            answers.find(|answer| answer.response.invocation_id == invocation_id).cloned()
        };
        let has_left = |journal: &Journal| {
            journal.is_over() || (journal.commits != commits && journal.main_load().is_none())
        };
        if !awaits_submit {
            let has_ended = |journal: &Journal| answer_in(journal).is_some() || has_left(journal);
            if !page.waits_for(page.deadline.left(), has_ended).await {
                drop(page.send(CancelInvocation { invocation_id }));
                return Err(Obstacle::Timeout
                    .because("it did not answer in time, and may have done some of its work"));
            }
        }
        // A form's answer comes from the page that it leads to.
        page.waits_for(page.deadline.share(Wait::Event), |it| answer_in(it).is_some()).await;
        answer_in(&page.journal()).ok_or_else(|| {
            Obstacle::Unconfirmed.because(match awaits_submit {
                true => "it only fills in its form, which is sent by a click on its button",
                false => "the page went away before the tool had answered",
            })
        })
    }

    fn report_answer(&self, Answer { response, is_too_long }: Answer) -> Result<()> {
        let ToolResponded { status, output, error_text, exception, .. } = response;
        if status != "Completed" {
            let thrown =
                exception.and_then(|it| it.description.or(it.value.map(|it| to_text(&it))));
            let cause = error_text.filter(|text| !text.is_empty()).or(thrown).unwrap_or(status);
            return Err(self.tool_failure(cause.lines().next().unwrap_or_default()));
        }
        if is_too_long {
            let limit = MAX_OUTPUT_BYTES >> 20;
            self.warn(format!("the tool's output is left out, as it is longer than {limit} MiB"));
        }
        let Some(output) = output else { return Ok(()) };
        let masked = self.page.mask_answer(&to_text(&output));
        // This is how MCP's own tools fail.
        let failure = (output["isError"] == true).then(|| self.tool_failure(&masked));
        self.result().output = Some(serde_json::from_str(&masked).unwrap_or(Value::String(masked)));
        failure.map_or(Ok(()), Err)
    }

    fn tool_failure(&self, cause: &str) -> crate::error::Error {
        let cause = quote(&clip(&self.page.mask_answer(cause), 300));
        Obstacle::Rejected.because(format!("it failed with {cause}"))
    }

    /// Only a page for which Chrome has announced tools costs a command.
    pub(super) async fn count_page_tools(&self) -> Option<u32> {
        let (page, marks) = (&self.page, self.marks.borrow().clone());
        let is_due = {
            let journal = page.journal();
            journal.commits != marks.commits
                && journal.tools.announcements != marks.tool_announcements
                && journal.main_load().is_none()
        };
        if !is_due {
            return None;
        }
        let _ = tokio::time::timeout(page.deadline.share(Wait::Event), page.learn_tools()).await;
        u32::try_from(page.journal().tools.registered.len()).ok().filter(|count| *count > 0)
    }
}

//! Answering dialogs.

use tabwire_protocol::limits::MIB;
use tabwire_protocol::page::{ActionResult, DialogPolicy, HandleDialog, SetDialogPolicy};

use super::{Plan, Style};
use crate::error::{Error, Obstacle, Result, at_most};
use crate::session::Call;

pub async fn handle(call: &Call<'_>, answer: HandleDialog) -> Result<ActionResult> {
    at_most("text", answer.text.as_deref().unwrap_or_default(), MIB)?;
    Plan::new(call, Style::Resumption, "answer the dialog")
        .run(async |acting| {
            let page = &acting.page;
            let open = page.journal().open_dialog.clone();
            let open = open.ok_or_else(|| Obstacle::NoDialog.because("none is open"))?;
            if answer.text.is_some() && open.dialog.kind != "prompt" {
                acting.warn("the dialog is no prompt, so the text was not used");
            }
            let text = page.reveal_answer(&open, answer.text.filter(|_| answer.accept)).await?;
            if open.dialog.kind == "beforeunload" {
                page.tab.journal.borrow_mut().says_unsaved = answer.accept;
            }
            acting.commit();
            let answering = page.answer_dialog(open, answer.accept, text);
            page.tab.changed.notify_waiters();
            answering.await?;
            Ok(())
        })
        .await
}

pub fn set_policy(
    call: &Call<'_>,
    SetDialogPolicy { mode, text }: SetDialogPolicy,
) -> Result<ActionResult> {
    at_most("text", text.as_deref().unwrap_or_default(), MIB)?;
    if mode == DialogPolicy::AcceptPromptWith && text.is_none() {
        return Err(Error::invalid("accept-prompt-with needs text"));
    }
    call.session.dialog_policy.replace((mode, text));
    let plan = Plan::new(call, Style::Passive, "set the policy").with_value(&mode.to_string());
    plan.conclude(plan.blank(), Ok(()))
}

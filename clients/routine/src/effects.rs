//! What followed an action, as data that a replay can compare.

use serde::{Deserialize, Serialize};
use tabwire_protocol::policy::Write;
use tabwire_protocol::policy::request::READS;
use tabwire_sdk::DownloadId;
use tabwire_sdk::page::{self, DialogOutcome, Fill, Tool};

const MAX_MESSAGE_BYTES: usize = 120;

/// What followed an action. It holds no header and no body, and no query of a request.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Effects {
    /// Where the tab went.
    pub url: Option<String>,
    /// The HTTP status of a new page.
    pub status: Option<u16>,
    /// The requests for pages and data.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<RecordedRequest>,
    /// The writes that were sent, held or stopped, without their fields.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub writes: Vec<Write>,
    /// The JavaScript dialogs that opened or were answered.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dialogs: Vec<RecordedDialog>,
    /// The downloads that began.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub downloads: Vec<DownloadId>,
    /// Whether its element was checked afterwards.
    pub checked: Option<bool>,
    /// What the field that it filled held afterwards. A password is only `filled` or `empty`.
    pub value: Option<String>,
    /// What the page announced once its writes had been answered.
    pub message: Option<String>,
    /// Why the browser did not submit a form.
    pub form_refusal: Option<String>,
    /// What the fields that the page had changed since they were filled held before this action.
    /// `None` if they were not looked at.
    pub altered_values: Option<Vec<String>>,
}

/// A request. One with neither a status nor an error had not been answered.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RecordedRequest {
    /// Its HTTP method.
    pub method: String,
    /// Without its query, and with `:id` for each id in its path.
    pub url: String,
    /// Its HTTP status.
    pub status: Option<u16>,
    /// Its network error.
    pub error: Option<String>,
}

/// A JavaScript dialog.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RecordedDialog {
    /// alert, confirm, prompt or beforeunload.
    pub kind: String,
    /// Its text.
    pub message: String,
    /// Whether the action left it open.
    pub is_open: bool,
}

impl Effects {
    pub fn of(result: &page::ActionResult) -> Self {
        let navigation = &result.navigation;
        let has_moved = navigation.changed || navigation.kind.is_some();
        let element = result.element.as_ref();
        let dialog = |dialog: &page::Dialog| RecordedDialog {
            kind: dialog.kind.clone(),
            message: dialog.message.clone(),
            is_open: dialog.handled_as == DialogOutcome::Raised,
        };
        let filled = element.filter(|_| result.action.r#type == Fill::NAME);
        Self {
            url: has_moved.then(|| navigation.to.clone()),
            status: navigation.status,
            requests: RecordedRequest::all_of(&result.network.requests),
            writes: Self::recorded(result.writes.clone()),
            dialogs: result.dialogs.iter().flatten().map(dialog).collect(),
            downloads: result.downloads.iter().flatten().map(|it| it.id.clone()).collect(),
            checked: element.and_then(|element| element.checked),
            value: filled.and_then(|field| field.value.clone()),
            message: message_in(result),
            form_refusal: result
                .warnings
                .iter()
                .find(|it| it.starts_with(page::ActionResult::FORM_REFUSAL))
                .cloned(),
            altered_values: None,
        }
    }

    pub fn recorded(writes: Option<Vec<Write>>) -> Vec<Write> {
        writes.into_iter().flatten().map(|write| Write { fields: None, ..write }).collect()
    }

    pub fn open_dialog(&self) -> Option<&RecordedDialog> {
        self.dialogs.iter().find(|dialog| dialog.is_open)
    }

    /// All that came from the page.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let own = [&mut self.url, &mut self.value, &mut self.message, &mut self.form_refusal]
            .into_iter()
            .flatten();
        own.chain(self.requests.iter_mut().map(|request| &mut request.url))
            .chain(self.writes.iter_mut().flat_map(|it| {
                [&mut it.url].into_iter().chain(&mut it.reason).chain(&mut it.endpoint)
            }))
            .chain(self.dialogs.iter_mut().map(|dialog| &mut dialog.message))
            .chain(self.altered_values.iter_mut().flatten())
    }
}

/// One that comes before the answer, such as "Saving", says nothing of success.
fn message_in(result: &page::ActionResult) -> Option<String> {
    let mut own = result.writes.iter().flatten().filter(|it| it.background.is_none()).peekable();
    own.peek()?;
    own.all(|write| write.status.is_some()).then_some(())?;
    let in_list = |nodes: &[page::Node]| {
        let region = nodes.iter().position(|it| ["alert", "status"].contains(&&*it.role))?;
        let inner = nodes.get(region + 1).filter(|next| next.role == "text");
        let mut names = [nodes.get(region), inner].into_iter().flatten().flat_map(|it| &it.name);
        names.find(|name| !name.is_empty()).cloned()
    };
    let listed = in_list(&result.structure.appeared).or(in_list(&result.structure.changed));
    let message = listed.or_else(|| ranked_message(result.snapshot_delta.as_ref()?))?;
    // A result cuts a long text short.
    (message.len() <= MAX_MESSAGE_BYTES && !message.ends_with('…')).then_some(message)
}

/// A brief result leaves a message's region out, and gives its text the first rank.
fn ranked_message(delta: &page::Delta) -> Option<String> {
    let lines = delta.tree.lines().zip(delta.ranks.as_ref().filter(|_| delta.scope == "changes")?);
    lines.filter(|(_, rank)| **rank == 0).find_map(|(line, _)| {
        let (role, rest) = line.trim_start().split_once(' ')?;
        let name = String::deserialize(&mut serde_json::Deserializer::from_str(rest)).ok();
        name.filter(|_| ["text", "alert", "status"].contains(&role))
    })
}

impl RecordedRequest {
    /// Whether its method is one that changes something.
    pub fn is_write(&self) -> bool {
        !READS.contains(&self.method.as_str())
    }

    /// Scripts, images and beacons say nothing of whether an action worked.
    pub fn all_of(requests: &[page::Request]) -> Vec<Self> {
        let counted =
            requests.iter().filter(|it| ["document", "fetch", "xhr"].contains(&&*it.r#type));
        let record = |request: &page::Request| Self {
            method: request.method.clone(),
            url: request.url.clone(),
            status: request.status,
            error: request.error.clone(),
        };
        counted.map(record).collect()
    }
}

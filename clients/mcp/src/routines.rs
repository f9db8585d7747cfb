//! Each routine as a tool, and the tool that saves what this session has done as one.

use std::sync::{Arc, Mutex, PoisonError};

use rmcp::model::{Tool, ToolAnnotations};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tabwire_commands::runner::Runner;
use tabwire_routine::draft::Transcript;
use tabwire_routine::{Error, Routine, RunOptions, Store, Values};
use tabwire_sdk::{FileRoots, Secret};

use crate::reply::Reply;

pub const SAVE: &str = "save_routine";
pub const SAVE_HELP: &str = "Saves this session's actions since a navigate as a routine: a tool that repeats them with other values, and needs no model.";

const PREFIX: &str = "routine_";

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Save {
    /// Such as add-customer.
    name: String,
    /// What it does, in one sentence.
    description: String,
    /// The URL of the navigate that it begins with. The default is the last one.
    from: Option<String>,
}

pub enum Call {
    Run(Routine, Values),
    Save(Save),
}

#[derive(Clone)]
pub struct Routines {
    transcript: Arc<Mutex<Transcript>>,
    roots: FileRoots,
    secrets: Vec<String>,
}

pub fn is_tool(name: &str) -> bool {
    name == SAVE || name.starts_with(PREFIX)
}

pub fn list() -> Vec<Tool> {
    let describe = |routine: Routine| {
        let annotations = ToolAnnotations::new().read_only(false).destructive(true);
        Tool::new(format!("{PREFIX}{}", routine.name), routine.summary(), routine.schema())
            .with_annotations(annotations)
    };
    Store::of_user().iter().flat_map(Store::usable).map(describe).collect()
}

impl Routines {
    pub fn new(runner: &mut Runner, roots: FileRoots, secrets: &[Secret]) -> Self {
        let transcript = Arc::<Mutex<Transcript>>::default();
        let noting = Arc::clone(&transcript);
        runner.observe(Arc::new(move |tool, arguments, result| {
            noting
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .note_call(tool, arguments, result);
        }));
        Self {
            transcript,
            roots,
            secrets: secrets.iter().map(|secret| secret.name.clone()).collect(),
        }
    }

    pub fn parse(&self, tool: &str, arguments: Map<String, Value>) -> Result<Call, String> {
        let Some(name) = tool.strip_prefix(PREFIX) else {
            let save = serde_json::from_value(arguments.into());
            return save.map(Call::Save).map_err(|cause| format!("{SAVE} received {cause}"));
        };
        let checking = || {
            let routine = Store::of_user()?.load(name)?;
            routine.require_secrets(self.secrets.iter().map(String::as_str))?;
            let values = routine.values_of_json(&arguments)?;
            for path in routine.uploads(&values) {
                self.roots.readable(path).map_err(|cause| Error::Invalid(cause.to_string()))?;
            }
            Ok(Call::Run(routine, values))
        };
        checking().map_err(|error: Error| error.to_string())
    }

    pub async fn perform(
        &self,
        call: Call,
        runner: &mut Runner,
        stopped: impl Future<Output = ()>,
    ) -> Reply {
        let (routine, values) = match call {
            Call::Save(save) => {
                return self.save(&save).unwrap_or_else(|error| Reply::failed(&error.to_string()));
            }
            Call::Run(routine, values) => (routine, values),
        };
        let client = match runner.connect().await {
            Ok(client) => client,
            Err(error) => return Reply::failed(&error.to_string()),
        };
        let options = RunOptions {
            picture_dir: Store::of_user().ok().map(|store| store.pictures()),
            roots: Some(self.roots.clone()),
            ..RunOptions::default()
        };
        let outcome = routine.run(&client, &values, &options, stopped).await;
        let failure = (!outcome.ok).then(|| format!("FAILED: {}", outcome.headline()));
        Reply::of_json(&json!(outcome)).with_failure(failure.as_deref())
    }

    fn save(&self, Save { name, description, from }: &Save) -> Result<Reply, Error> {
        let transcript = self.transcript.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let routine =
            transcript.since_navigation(from.as_deref())?.into_routine(name, description)?;
        let path = Store::of_user()?.save(&routine)?;
        Ok(Reply::of_json(&json!({
            "saved": path.to_string_lossy(),
            "steps": routine.steps.len(),
            "tool": format!("{PREFIX}{name}"),
            "inputSchema": routine.schema(),
            "note": "until the tools are listed again, `call` runs it",
        })))
    }
}

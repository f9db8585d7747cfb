//! Repeats a recorded run with no model.

use std::any::Any;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tabwire_sdk::{Client, Pattern, Secret};
use url::Url;

use crate::browser::BrowserState;
use crate::controller::{ActionContext, Controller, DONE, Surroundings, canonical_name};
use crate::history::{History, Miss, RecordedElement, RecordedState};
use crate::model::Caller;
use crate::secrets::Secrets;
use crate::{Action, ActionResult, Control, Error, Event, TokenLimit};

/// How a replay goes.
#[derive(Clone, Debug)]
pub struct ReplayOptions {
    /// How often to look for an element. An action that has begun is never tried again.
    pub max_retries: usize,
    /// The wait before looking again.
    pub retry_delay: Duration,
    /// The wait after each action.
    pub delay_between_actions: Duration,
    /// Goes on after an action that fails or whose element is missing, but not after an ambiguous one.
    pub skip_failures: bool,
    /// It must have each action of the history.
    pub controller: Controller,
    /// What custom actions get as their context.
    pub context: Option<Arc<dyn Any + Send + Sync>>,
    /// The values of the history's placeholders.
    pub sensitive_data: Vec<Secret>,
    /// If it has any entry, the only sites that the session may use from now on.
    pub allowed_domains: Vec<Pattern>,
    /// The only local files that may be uploaded or opened.
    pub available_file_paths: Vec<PathBuf>,
    /// Where `save_pdf` writes.
    pub output_dir: PathBuf,
}

impl Default for ReplayOptions {
    fn default() -> Self {
        Self {
            max_retries: 3,
            retry_delay: Duration::from_secs(2),
            delay_between_actions: Duration::ZERO,
            skip_failures: false,
            controller: Controller::default(),
            context: None,
            sensitive_data: Vec::new(),
            allowed_domains: Vec::new(),
            available_file_paths: Vec::new(),
            output_dir: PathBuf::from("."),
        }
    }
}

/// Repeats histories in one session, and leaves its tabs open.
pub struct Replay {
    options: ReplayOptions,
    around: Arc<Surroundings>,
}

/// Why an action cannot be aimed.
struct Obstacle {
    cause: String,
    is_ambiguous: bool,
}

impl Replay {
    /// Gives the session its secrets and allowed domains. `listener` hears of each action.
    pub async fn new(
        client: Client,
        options: ReplayOptions,
        listener: impl Fn(&Event<'_>) + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let files = Surroundings::resolve(&options.available_file_paths)?;
        let secrets =
            Secrets::guard(&client, options.sensitive_data.clone(), &options.allowed_domains)
                .await?;
        let around = Surroundings {
            browser: client.into(),
            caller: Caller {
                limit: TokenLimit::default(),
                retry_delay: Duration::ZERO,
                secrets,
                control: Control::default(),
                listener: Arc::new(listener),
                usage: Arc::default(),
            },
            extraction_model: None,
            files,
            output_dir: options.output_dir.clone(),
            context: options.context.clone(),
            is_replay: true,
        };
        Ok(Self { options, around: Arc::new(around) })
    }

    /// What pauses, resumes and stops it.
    pub fn control(&self) -> &Control {
        &self.around.caller.control
    }

    /// Repeats the actions that ran and did not fail, but for `done`. Returns their results.
    pub async fn run(&self, history: &History) -> Result<Vec<ActionResult>, Error> {
        let opening =
            history.starting_url().map(|url| Action::new("go_to_url", json!({ "url": url })));
        let blank = RecordedState::default();
        let mut actions: Vec<_> = opening.iter().map(|action| (1, &blank, action, None)).collect();
        for (step, item) in (1..).zip(&history.history) {
            let effective = item.effective_actions().filter(|(action, _)| action.name != DONE);
            actions.extend(effective.map(|(action, element)| (step, &item.state, action, element)));
        }
        let failure = |step, action: &Action, cause| Error::Replay {
            step,
            action: action.name.clone(),
            cause,
        };
        let is_unknown = |action: &Action| {
            !self.options.controller.has(&action.name) && !self.options.skip_failures
        };
        if let Some((step, _, action, _)) =
            actions.iter().find(|(_, _, action, _)| is_unknown(action))
        {
            return Err(Error::Settings(format!(
                "Step {step} has the unknown action {:?}, so nothing was replayed",
                action.name
            )));
        }
        let mut results = Vec::new();
        for (step, recorded, action, element) in actions {
            let result = match self.aim_patiently(action, element, recorded).await? {
                Ok((action, state)) => {
                    self.options
                        .controller
                        .run(&action, ActionContext::new(&self.around, &state))
                        .await
                }
                Err(Obstacle { cause, is_ambiguous })
                    if is_ambiguous || !self.options.skip_failures =>
                {
                    return Err(failure(step, action, cause));
                }
                Err(Obstacle { cause, .. }) => {
                    let result = ActionResult::failed(cause);
                    (self.around.caller.listener)(&Event::Acted { action, result: &result });
                    result
                }
            };
            self.control().sleep(self.options.delay_between_actions).await?;
            match result.error {
                Some(cause) if !self.options.skip_failures => {
                    return Err(failure(step, action, cause));
                }
                _ => results.push(result),
            }
        }
        Ok(results)
    }

    async fn aim_patiently(
        &self,
        action: &Action,
        element: Option<&RecordedElement>,
        recorded: &RecordedState,
    ) -> Result<Result<(Action, Arc<BrowserState>), Obstacle>, Error> {
        let mut tries = 1;
        loop {
            self.control().while_paused().await;
            let reach = if element.is_some() { None } else { Some(0) };
            let state = self.control().unless_stopped(self.around.browser.read(reach)).await??;
            match aim(action, element, recorded, &state) {
                Err(obstacle) if tries < self.options.max_retries && !obstacle.is_ambiguous => {
                    tries += 1
                }
                aimed => return Ok(aimed.map(|action| (action, Arc::new(state)))),
            }
            self.control().sleep(self.options.retry_delay).await?;
        }
    }
}

/// The action with today's indexes.
fn aim(
    action: &Action,
    element: Option<&RecordedElement>,
    recorded: &RecordedState,
    now: &BrowserState,
) -> Result<Action, Obstacle> {
    let absent = |cause| Obstacle { cause, is_ambiguous: false };
    let page_id = action.params["page_id"].as_u64().and_then(|id| usize::try_from(id).ok());
    let urls = match page_id {
        Some(id) => {
            recorded.tabs.get(id).zip(now.tabs.get(id)).map(|(then, now)| (&then.url, &now.url))
        }
        None => {
            let is_input = element.is_some()
                || ["send_keys", "drag_drop"].contains(&canonical_name(&action.name));
            is_input.then_some((&recorded.url, &now.url))
        }
    };
    let host = |url: &str| Some(Url::parse(url).ok()?.host_str()?.to_owned());
    if let Some((then, now)) = urls
        && let Some(expected) = host(then).filter(|expected| Some(expected) != host(now).as_ref())
    {
        return Err(absent(format!(
            "it was recorded on {expected}, and the tab shows another site"
        )));
    }
    let mut aimed = action.clone();
    let drop_target = element.and_then(|element| element.drop_target.as_deref());
    for (key, element) in [("index", element), ("target_index", drop_target)] {
        let Some(index) = aimed.params.get_mut(key).filter(|index| !index.is_null()) else {
            continue;
        };
        let element = element
            .ok_or_else(|| absent("the history does not say which element it was".to_owned()))?;
        *index = json!(element.find_in(now).map_err(|miss| match miss {
            Miss::Absent =>
                absent(now.problem.clone().unwrap_or_else(|| format!("the page has no {element}"))),
            Miss::Ambiguous(count) => Obstacle {
                cause: format!("the target is ambiguous: {count} elements fit {element}"),
                is_ambiguous: true,
            },
        })?);
    }
    Ok(aimed)
}

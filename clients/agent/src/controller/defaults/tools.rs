//! Actions that are tools of the agent loop as they stand, with an index for their target.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use tabwire_protocol::page::{Targeting, ToolInfo};
use tabwire_sdk::page::{self, Target, Tool};

use super::Index;
use crate::controller::{ActionContext, ActionSpec, Controller, Handler, Registered, schema};

pub(super) fn register(controller: &mut Controller) {
    add::<page::GoForward>(controller);
    add::<page::Reload>(controller);
    add::<page::Hover>(controller);
    add::<page::Type>(controller);
    add::<page::SelectText>(controller);
    add::<page::WaitFor>(controller);
}

fn add<T>(controller: &mut Controller)
where
    T: Tool<Output = page::ActionResult> + JsonSchema + for<'de> Deserialize<'de> + Send + 'static,
{
    let Ok(info) = ToolInfo::named(T::NAME) else { return };
    let params = with_index(schema::of::<T>(), info.target);
    let offered = params["properties"].clone();
    let handler: Handler = Arc::new(move |params, context| {
        let arguments = arguments_of(&params, &offered, &context);
        Box::pin(async move {
            let tool =
                T::deserialize(arguments?).map_err(|it| format!("wrong parameters: {it}"))?;
            context.act(tool).await
        })
    });
    controller.register(Registered { spec: ActionSpec::new(T::NAME, info.help), params, handler });
}

fn with_index(mut params: Value, targeting: Targeting) -> Value {
    let target = schema::of::<Target>();
    let mut own = params["properties"].as_object().cloned().unwrap_or_default();
    let has_target = own.contains_key("ref");
    own.retain(|name, _| target["properties"].get(name).is_none());
    // Their names say enough, and each line is sent at every step.
    own.values_mut().filter_map(Value::as_object_mut).for_each(|it| drop(it.remove("description")));
    let index = has_target.then(|| ("index".to_owned(), schema::of::<Index>()));
    params["properties"] = index.into_iter().chain(own).collect();
    if matches!(targeting, Targeting::Element | Targeting::Point) {
        let others = params["required"].as_array().cloned().unwrap_or_default();
        params["required"] = [json!("index")].into_iter().chain(others).collect();
    }
    params
}

/// Only what was offered gets through, so that a history knows each action's element.
fn arguments_of(
    params: &Value,
    offered: &Value,
    context: &ActionContext,
) -> Result<Value, crate::controller::ActionError> {
    let mut arguments = json!({});
    for (name, value) in params.as_object().into_iter().flatten().filter(|it| !it.1.is_null()) {
        match name.as_str() {
            _ if offered.get(name).is_none() => Err(format!("it has no parameter {name:?}"))?,
            "index" => {
                arguments["ref"] = json!(context.target(Index::deserialize(value)?.0)?.r#ref)
            }
            _ => arguments[name] = value.clone(),
        }
    }
    Ok(arguments)
}

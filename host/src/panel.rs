//! Answers the side panel's requests.

use std::rc::Rc;

use serde::de::DeserializeOwned;
use serde_json::Value;
use tabwire_protocol::link::{HostRequest, ToExtension};
use tabwire_protocol::methods::{Done, Method};
use tabwire_protocol::notifications::{Notify, UserNote};
use tabwire_protocol::panel::{PointAt, RoutineCommand, SendNote};
use tabwire_protocol::{ErrorKind, RpcError, json};

use crate::hub::Hub;
use crate::pages::Pages;

pub async fn serve(
    hub: Rc<Hub>,
    pages: Rc<Pages>,
    HostRequest { id, method, params }: HostRequest,
) {
    let outcome = answer(&hub, &pages, &method, params).await;
    hub.update(|router| router.send_to_extension(&ToExtension::Reply(id, outcome)));
}

async fn answer(hub: &Hub, pages: &Pages, method: &str, params: Value) -> Result<Value, RpcError> {
    match method {
        PointAt::NAME => {
            let PointAt { session, tab, point } = read(params)?;
            Ok(json::to_value(&pages.known(&session)?.point_at(tab, point).await?))
        }
        SendNote::NAME => {
            let SendNote { session, pointed } = read(params)?;
            let note = json::to_text(&pages.known(&session)?.add_user_note(pointed)?);
            hub.update(|router| router.notify_clients(&session, UserNote::NAME, &note));
            Ok(json::to_value(&Done {}))
        }
        RoutineCommand::NAME => {
            let profile = hub.instance.borrow().clone();
            Ok(json::to_value(&crate::routines::run(read(params)?, profile).await?))
        }
        _ => {
            let message = "The host is older than the extension. Run “tabwire setup”.";
            Err(RpcError::new(ErrorKind::VersionMismatch, message))
        }
    }
}

fn read<T: DeserializeOwned>(params: Value) -> Result<T, RpcError> {
    serde_json::from_value(params).map_err(|cause| RpcError::invalid_params(cause.to_string()))
}

//! `tabwire serve-cdp`: one session's tabs as a CDP browser on a loopback port.

use anyhow::{Context, Result};
use tabwire_endpoint::Endpoint;
use tabwire_sdk::{Client, Error};

use crate::connection::Connection;
use crate::output::{complain, say};
use crate::sessions;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
}

pub async fn run(args: Args, connection: &Connection) -> Result<()> {
    connection.require_local("serve-cdp")?;
    let owns_session = connection.named_session().is_none();
    let options =
        if owns_session { connection.options()? } else { connection.session_options()? };
    let client = Client::connect(options).await?;
    let port = args.port.unwrap_or_default();
    let endpoint = Endpoint::bind(client.clone(), port).await;
    let endpoint = endpoint.map_err(|cause| {
        anyhow::anyhow!("Cannot listen on 127.0.0.1:{port}: {cause}. Choose another --port.")
    })?;
    let stopped = tabwire_host::stop_signal().context("Cannot wait for Ctrl-C")?;
    say(endpoint.url())?;
    complain(&format!(
        "Serving session {}. Whoever has this URL can act as you in the browser. Ctrl-C stops.",
        client.session_id()
    ));
    endpoint.serve(stopped, |warning| complain(&warning)).await;
    if !owns_session {
        return Ok(());
    }
    match sessions::end_own(&client).await {
        // The session has ended with its browser.
        Err(Error::NoBrowser(_) | Error::Profile(_)) => Ok(()),
        ended => Ok(ended?),
    }
}

//! `tabwire serve-cdp`: one session's tabs as a CDP browser on a loopback port.

use anyhow::{Context, Result};
use tabwire_endpoint::{ContextMode, Endpoint};
use tabwire_sdk::Client;

use crate::connection::Connection;
use crate::output::{complain, say};
use crate::sessions;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Let clients make browser contexts, as Playwright's browser.newPage() does. They are not
    /// isolated: each has your cookies and storage
    #[arg(long)]
    shared_contexts: bool,
}

pub async fn run(args: Args, connection: &Connection) -> Result<()> {
    connection.require_local("serve-cdp")?;
    let client = Client::connect(connection.server_options()?).await?;
    let port = args.port.unwrap_or_default();
    let endpoint = Endpoint::bind(client.clone(), port).await;
    let endpoint = endpoint.map_err(|cause| {
        anyhow::anyhow!("Cannot listen on 127.0.0.1:{port}: {cause}. Choose another --port.")
    })?;
    let stopped = tabwire_host::stop_signal().context("Cannot wait for Ctrl-C")?;
    say(endpoint.url())?;
    complain(format!(
        "Serving session {}. Whoever has this URL can act as you in the browser. Ctrl-C stops.",
        client.session_id()
    ));
    let contexts = if args.shared_contexts { ContextMode::Shared } else { ContextMode::Refused };
    endpoint.serve(contexts, stopped, complain).await;
    if connection.named_session().is_none() {
        sessions::end_own(Ok(client)).await?;
    }
    Ok(())
}

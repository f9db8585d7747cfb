//! `tabwire mcp`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use tabwire_commands::runner::Runner;
use tabwire_commands::values::parse_timeout;
use tabwire_installer::alias;
use tabwire_mcp::{Config, Group};
use tabwire_sdk::FileRoots;

use crate::connection::Connection;
use crate::sessions;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// More tools to list, separated by commas; `call` reaches them in any case
    #[arg(long, value_name = "GROUP", value_delimiter = ',')]
    tools: Vec<Group>,
    /// A folder whose files may be uploaded and written; repeat it for more [default: the MCP
    /// client's roots or the working folder, and the download folder]
    #[arg(long, value_name = "DIR")]
    root: Vec<PathBuf>,
    /// When a call that is still running gets an answer that says so; keep it below the client's timeout
    #[arg(long, value_name = "TIME", default_value = "50s", value_parser = parse_timeout)]
    reply_within: Duration,
    /// Stop every request that would change something, and tell the model what it held
    #[arg(long)]
    read_only: bool,
}

pub async fn run(args: Args, connection: &Connection) -> Result<()> {
    let options = connection.server_options()?.read_only(args.read_only);
    let private = [&connection.secrets_file, &connection.settings_file, &connection.socket_dir];
    let roots = private.into_iter().flatten().fold(FileRoots::new(&args.root)?, FileRoots::deny);
    let runner =
        Runner::new(options.for_model().file_roots(roots.clone()), connection.timeout, true);
    let (secrets, stopped) = (connection.secrets()?, tabwire_host::stop_signal()?);
    let mut groups = args.tools;
    groups.extend(alias::is_in_use().then_some(Group::OpenBrowserUse));
    let config = Config { groups, reply_within: args.reply_within };
    let mut runner = tabwire_mcp::serve(runner, config, &secrets, roots, stopped).await;
    if connection.named_session().is_none() && runner.has_connected() {
        sessions::end_own(runner.connect().await).await?;
    }
    Ok(())
}

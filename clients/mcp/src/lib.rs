//! The browser commands and the agent loop as MCP tools, on stdin and stdout. It must not know how
//! the host reaches the browser.

mod catalog;
mod client_roots;
mod jobs;
mod queue;
mod reply;
mod routines;
mod stdio;
mod work;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig,
};
use rmcp::service::{NotificationContext, RequestContext, serve_directly_with_ct};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tabwire_commands::runner::Runner;
use tabwire_protocol::VERSION;
use tabwire_sdk::{FileRoots, Progress, Secret};
use tokio::sync::watch;

pub use self::catalog::Group;
use self::client_roots::ClientRoots;
use self::queue::Queue;
use self::reply::Reply;
use self::routines::Routines;
use self::work::Worker;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);

pub struct Config {
    /// The tools to list beyond the default ones.
    pub groups: Vec<Group>,
    /// When a call that is still running gets an answer that says so.
    pub reply_within: Duration,
}

struct Server {
    groups: Vec<Group>,
    instructions: String,
    queue: Arc<Queue>,
    progress: watch::Receiver<Option<Progress>>,
}

/// Serves until the input ends or `stopped` comes, and then gives the runner back. `roots` are
/// those of the runner's client, and take the MCP client's own.
pub async fn serve(
    mut runner: Runner,
    Config { groups, reply_within }: Config,
    secrets: &[Secret],
    roots: FileRoots,
    stopped: impl Future<Output = ()>,
) -> Runner {
    let transport = stdio::Stdio::new();
    let progress = runner.progress();
    let routines = Routines::new(&mut runner, roots.clone(), secrets);
    let worker = Worker::new(runner, routines, groups.contains(&Group::OpenBrowserUse));
    let input_ended = Arc::clone(&transport.ended);
    let queue = Arc::new(Queue::new(worker, ClientRoots::new(roots), reply_within, input_ended));
    let server = Server {
        groups,
        instructions: catalog::instructions(secrets),
        queue: Arc::clone(&queue),
        progress,
    };
    let service = serve_directly_with_ct(server, transport, None, Default::default());
    let stop = service.cancellation_token();
    tokio::select! {
        _ = service.waiting() => {}
        () = stopped => stop.cancel(),
    }
    queue.close().await
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let mut capabilities = ServerCapabilities::builder().enable_tools().build();
        capabilities.tools.iter_mut().for_each(|tools| tools.list_changed = Some(false));
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new("tabwire", VERSION))
            .with_instructions(&self.instructions)
    }

    async fn on_roots_list_changed(&self, _: NotificationContext<RoleServer>) {
        self.queue.roots.note_change();
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(
            [catalog::list(&self.groups), routines::list()].concat(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let call = self.queue.call(&request.name, request.arguments.unwrap_or_default(), &context);
        let outcome = tokio::select! {
            biased;
            outcome = call => outcome,
            never = send_progress(&context, &self.progress) => match never {},
        };
        Ok(CallToolResult::from(outcome.unwrap_or_else(|cause| Reply::failed(&cause))).into())
    }
}

/// Tells a client that asked for it how many seconds its call has taken, and how many rows are read.
async fn send_progress(
    context: &RequestContext<RoleServer>,
    rows: &watch::Receiver<Option<Progress>>,
) -> Infallible {
    let Some(token) = context.meta.get_progress_token() else {
        return std::future::pending().await;
    };
    let mut seconds = 0.0;
    loop {
        tokio::time::sleep(PROGRESS_INTERVAL).await;
        seconds += PROGRESS_INTERVAL.as_secs_f64();
        let read = rows.borrow().as_ref().map(|rows| format!("Read {rows}"));
        let progress = ProgressNotificationParam::new(token.clone(), seconds)
            .with_message(read.unwrap_or(format!("Waiting for {seconds} s")));
        let _ = context.peer.notify_progress(progress).await;
    }
}

//! Calls take turns in the order of their arrival, since each may depend on the one before, and
//! each gets an answer before its client gives it up.

use std::future::pending;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rmcp::RoleServer;
use rmcp::service::RequestContext;
use serde_json::{Map, Value};
use tabwire_commands::runner::Runner;
use tokio::sync::{Mutex, OwnedMutexGuard, Semaphore};
use tokio::time::{Instant, sleep};

use crate::client_roots::ClientRoots;
use crate::jobs::{Attached, Job, Jobs, Key, TOGETHER};
use crate::reply::Reply;
use crate::work::{Work, Worker};

const QUEUED_CALLS: usize = 256;
const LONG_WAITS: usize = 16;

type Turn = OwnedMutexGuard<Worker>;

pub struct Queue {
    pub roots: ClientRoots,
    worker: Arc<Mutex<Worker>>,
    jobs: Jobs,
    places: Semaphore,
    reply_within: Duration,
    input_ended: Arc<OnceLock<Instant>>,
}

impl Queue {
    pub fn new(
        worker: Worker,
        roots: ClientRoots,
        reply_within: Duration,
        input_ended: Arc<OnceLock<Instant>>,
    ) -> Self {
        let (worker, places) = (Arc::new(Mutex::new(worker)), Semaphore::new(QUEUED_CALLS));
        Self { roots, worker, jobs: Jobs::default(), places, reply_within, input_ended }
    }

    pub async fn call(
        self: &Arc<Self>,
        tool: &str,
        arguments: Map<String, Value>,
        context: &RequestContext<RoleServer>,
    ) -> Result<Reply, String> {
        let (arrived, place) = (Instant::now(), self.places.try_acquire());
        let _place = place.map_err(|_| format!("{QUEUED_CALLS} calls are already waiting"))?;
        let key = Key::new(tool, &arguments);
        let attached = match self.jobs.take_up(&key) {
            Some(attached) => attached,
            None => {
                let turn = self.wait_for_turn(arrived, context).await?;
                let work = turn.parse(tool, arguments)?;
                self.begin(key, work, turn, arrived)?
            }
        };
        let job = &attached.0;
        let outcome = tokio::select! {
            biased;
            reply = job.reply() => Ok(reply),
            () = context.ct.cancelled() => Err("cancelled".to_owned()),
            () = self.time_is_up(arrived, self.reply_within) => return Err(job.unfinished()),
        };
        job.stop();
        self.jobs.remove(job);
        outcome
    }

    /// Stops what still runs, and gives the runner back.
    pub async fn close(&self) -> Runner {
        self.places.close();
        self.jobs.stop_all().await;
        self.worker.lock().await.runner.clone()
    }

    async fn wait_for_turn(
        &self,
        arrived: Instant,
        context: &RequestContext<RoleServer>,
    ) -> Result<Turn, String> {
        let _queued = self.jobs.enqueue();
        let taking = async {
            let turn = Arc::clone(&self.worker).lock_owned().await;
            self.roots.refresh(context).await;
            turn
        };
        // This is up before the time of a call that was sent with it, so that it cannot run in
        // that one's place.
        let limit = self.reply_within / 5 * 4;
        tokio::select! {
            biased;
            () = context.ct.cancelled() => Err("cancelled".to_owned()),
            () = self.time_is_up(arrived, limit) => Err(format!(
                "NOT RUN: an earlier call was still running after {} s. This one will not run; \
                 call it again if it is still wanted.",
                limit.as_secs()
            )),
            turn = taking => Ok(turn),
        }
    }

    fn begin(
        self: &Arc<Self>,
        key: Key,
        work: Work,
        mut turn: Turn,
        arrived: Instant,
    ) -> Result<Attached, String> {
        let is_long_wait = matches!(&work, Work::Step(step) if turn.runner.is_long_wait(step));
        if is_long_wait && self.jobs.running() >= LONG_WAITS {
            return Err(format!("{LONG_WAITS} waits are already running"));
        }
        let mut news = self.jobs.take_ended();
        let attached = self.jobs.begin(key, is_long_wait);
        let (queue, job) = (Arc::clone(self), Arc::clone(&attached.0));
        tokio::spawn(async move {
            // A turn that is kept until the result is out keeps the answers in order.
            let (reply, _turn) = match is_long_wait {
                true => queue.run_aside(work, &job, turn, arrived).await,
                false => (queue.run_in_turn(work, &job, &mut turn).await, Some(turn)),
            };
            if reply.is_error {
                news.extend(queue.jobs.describe_waits(&job));
            }
            job.finish(reply.with_news(news));
        });
        Ok(attached)
    }

    async fn run_in_turn(&self, work: Work, job: &Job, worker: &mut Worker) -> Reply {
        let stopped = async {
            tokio::select! {
                () = job.stopped() => {}
                () = self.jobs.abandoned(job, self.reply_within / 6) => {}
            }
        };
        let reply = worker.run(work, job, stopped).await;
        self.jobs.set_default_tab(worker.runner.default_tab());
        reply
    }

    /// Gives the turn up once the wait proves to be long.
    async fn run_aside(
        &self,
        work: Work,
        job: &Job,
        mut turn: Turn,
        arrived: Instant,
    ) -> (Reply, Option<Turn>) {
        let mut worker = match turn.fork().await {
            Ok(worker) => worker,
            Err(reply) => return (reply, Some(turn)),
        };
        let mut waiting = std::pin::pin!(worker.run(work, job, job.stopped()));
        tokio::select! {
            reply = &mut waiting => return (reply, Some(turn)),
            () = sleep(TOGETHER) => {}
        }
        let turn = self.is_piped(arrived).then_some(turn);
        (waiting.await, turn)
    }

    /// Whether the input ended with this call. It then comes from a script, which cannot repeat a
    /// call, gives none up, and needs them all in order.
    fn is_piped(&self, arrived: Instant) -> bool {
        self.input_ended.get().is_some_and(|ended| *ended < arrived + TOGETHER)
    }

    async fn time_is_up(&self, arrived: Instant, limit: Duration) {
        sleep(limit.saturating_sub(arrived.elapsed())).await;
        if self.is_piped(arrived) {
            pending::<()>().await;
        }
    }
}

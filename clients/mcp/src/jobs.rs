//! Calls that have begun. One may outlive the request that began it, because clients give a request
//! up after a minute, and some never say so. The same call then takes it up again.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde_json::{Map, Value};
use tabwire_report::terminal::quote;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use crate::reply::Reply;

/// Calls that arrive within this time were sent together, and are meant to run in order.
pub const TOGETHER: Duration = Duration::from_secs(1);

/// What makes two calls the same.
#[derive(Clone, PartialEq)]
pub struct Key {
    tool: String,
    arguments: Map<String, Value>,
}

#[derive(Default)]
pub struct Jobs {
    /// Those whose result no request has been given.
    open: Mutex<Vec<Arc<Job>>>,
    /// How many calls wait for their turn.
    queued: watch::Sender<usize>,
    /// The tab of a call that names none.
    default_tab: Mutex<Option<i32>>,
}

pub struct Job {
    key: Key,
    /// A long wait lets other calls run meanwhile.
    is_long_wait: bool,
    default_tab: Option<i32>,
    began: Instant,
    status: watch::Sender<Status>,
}

#[derive(Default)]
struct Status {
    /// How many requests wait for the result.
    requests: usize,
    is_stopped: bool,
    /// Whether the step in hand may change something.
    acts: bool,
    reply: Option<Reply>,
}

/// A request's wait for a job.
pub struct Attached(pub Arc<Job>);

/// A call's place in the queue.
pub struct Queued<'a>(&'a Jobs);

impl Key {
    pub fn new(tool: &str, arguments: &Map<String, Value>) -> Self {
        let mut arguments = arguments.clone();
        arguments.remove("timeoutMs");
        Self { tool: tool.to_owned(), arguments }
    }
}

impl Jobs {
    pub fn begin(&self, key: Key, is_long_wait: bool) -> Attached {
        let (default_tab, began) = (*lock(&self.default_tab), Instant::now());
        let job = Arc::new(Job { key, is_long_wait, default_tab, began, status: <_>::default() });
        lock(&self.open).push(Arc::clone(&job));
        Attached::to(job)
    }

    /// The job that this call repeats. Two equal actions that are both awaited are two jobs.
    pub fn take_up(&self, key: &Key) -> Option<Attached> {
        let default_tab = *lock(&self.default_tab);
        let fits = |job: &&Arc<Job>| {
            let is_left = job.status.borrow().requests == 0;
            job.key == *key
                && match job.is_long_wait {
                    true => {
                        job.default_tab == default_tab
                            && (is_left || job.began.elapsed() > TOGETHER)
                    }
                    false => is_left,
                }
        };
        lock(&self.open).iter().find(fits).cloned().map(Attached::to)
    }

    pub fn remove(&self, job: &Arc<Job>) {
        lock(&self.open).retain(|other| !Arc::ptr_eq(other, job));
    }

    pub fn running(&self) -> usize {
        lock(&self.open).iter().filter(|job| job.status.borrow().reply.is_none()).count()
    }

    pub fn enqueue(&self) -> Queued<'_> {
        self.queued.send_modify(|count| *count += 1);
        Queued(self)
    }

    pub fn set_default_tab(&self, tab: Option<i32>) {
        *lock(&self.default_tab) = tab;
    }

    /// Says how the jobs ended that nobody came back for, and forgets them: once another call has
    /// run, their results would be stale answers to a repeat.
    pub fn take_ended(&self) -> Vec<String> {
        let mut notes = Vec::new();
        lock(&self.open).retain(|job| {
            let status = job.status.borrow();
            let reply = status.reply.as_ref().filter(|_| status.requests == 0);
            notes.extend(reply.map(|reply| {
                format!("(The earlier {} has ended: {})", job.key.tool, reply.summary())
            }));
            reply.is_none()
        });
        notes
    }

    /// Says which long waits go on, since one may be why another call has failed.
    pub fn describe_waits(&self, but: &Job) -> Vec<String> {
        let open = lock(&self.open);
        let goes_on = |job: &&Arc<Job>| {
            job.is_long_wait && job.key != but.key && job.status.borrow().reply.is_none()
        };
        let describe = |job: &Arc<Job>| {
            let (tool, arguments) = (&job.key.tool, quote(&job.key.arguments));
            format!("(Still waiting; repeat this call to wait for it: {tool} {arguments})")
        };
        open.iter().filter(goes_on).map(describe).collect()
    }

    pub async fn stop_all(&self) {
        let open = std::mem::take(&mut *lock(&self.open));
        open.iter().for_each(|job| job.stop());
        for job in open {
            job.reply().await;
        }
    }

    /// Comes when a job that no request waits for has to stop: if another call needs its turn, or
    /// if it still acts after `grace`.
    pub async fn abandoned(&self, job: &Job, grace: Duration) {
        loop {
            job.until(|status| status.requests == 0).await;
            let is_needed = async {
                let _ = self.queued.subscribe().wait_for(|count| *count > 0).await;
            };
            let acts_late = async {
                sleep(grace).await;
                job.until(|status| status.acts).await;
            };
            tokio::select! {
                biased;
                () = job.until(|status| status.requests > 0) => {}
                () = is_needed => return,
                () = acts_late => return,
            }
        }
    }
}

impl Job {
    pub fn stop(&self) {
        self.status.send_modify(|status| status.is_stopped = true);
    }

    pub async fn stopped(&self) {
        self.until(|status| status.is_stopped).await;
    }

    pub fn note_step(&self, acts: bool) {
        self.status.send_modify(|status| status.acts = acts);
    }

    /// A plan's step begins only while a request waits for the result.
    pub async fn before_step(&self, acts: bool) {
        self.note_step(false);
        self.until(|status| status.requests > 0).await;
        self.note_step(acts);
    }

    pub fn finish(&self, reply: Reply) {
        self.status.send_modify(|status| status.reply = Some(reply));
    }

    pub async fn reply(&self) -> Reply {
        self.until(|status| status.reply.is_some()).await;
        self.status.borrow().reply.clone().unwrap_or_default()
    }

    /// The answer to a request whose time is up.
    pub fn unfinished(&self) -> String {
        let (tool, seconds) = (&self.key.tool, self.began.elapsed().as_secs());
        let meanwhile = match (self.is_long_wait, self.status.borrow().acts) {
            (true, _) => "The wait goes on, and the user still sees any question that it asks.",
            (false, false) => "It begins no further step until then, and any other call stops it.",
            (false, true) => "Do so at once, or it is stopped and may be partly done.",
        };
        format!(
            "NOT FINISHED: {tool} is still running after {seconds} s. Repeat the call with the same \
             arguments to wait for its result; that does not start it again. {meanwhile}"
        )
    }

    async fn until(&self, holds: impl FnMut(&Status) -> bool) {
        let _ = self.status.subscribe().wait_for(holds).await;
    }
}

impl Attached {
    fn to(job: Arc<Job>) -> Self {
        job.status.send_modify(|status| status.requests += 1);
        Self(job)
    }
}

impl Drop for Attached {
    fn drop(&mut self) {
        self.0.status.send_modify(|status| status.requests -= 1);
    }
}

impl Drop for Queued<'_> {
    fn drop(&mut self) {
        self.0.queued.send_modify(|count| *count -= 1);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

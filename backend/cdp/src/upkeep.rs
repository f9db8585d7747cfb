//! Keeps the connection up, and does what is due with time.

use std::time::Duration;

use tabwire_protocol::cdp::browser::GetVersion;
use tabwire_protocol::notifications::Heartbeat;
use tabwire_protocol::{ErrorKind, RpcError};
use tokio::task::{JoinHandle, spawn_local};
use tokio::time::{Instant, sleep, timeout};

use crate::Status;
use crate::cdp::dial::{Dialler, Failure};
use crate::cdp::wire::{self, Event, plain};
use crate::connection::Connection;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

/// How long a browser that holds sessions' tabs is dialled with no call asking for it.
const RECOVERY_TIME: Duration = Duration::from_secs(120);

/// How long calls fail at once after a refusal that will not pass by itself, such as HTTP 401.
const REFUSAL_PAUSE: Duration = Duration::from_secs(10);
const SAVE_INTERVAL: Duration = Duration::from_secs(10);
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(30);

/// The task that moves a connection's messages. It ends with the reason why the connection has.
type Carrying = JoinHandle<String>;

/// Whether a call makes a lost connection be dialled.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Demand {
    /// It is up, or the next dial does not depend on calls.
    #[default]
    Ignored,
    Awaited,
    Made,
}

impl Connection {
    pub async fn dial_first(
        self,
        dialler: &Dialler,
        dial_timeout: Duration,
    ) -> Result<Carrying, Failure> {
        let deadline = Instant::now() + dial_timeout.min(Duration::from_secs(u32::MAX.into()));
        loop {
            match self.connect(dialler, dial_timeout).await {
                Err(failure) if failure.may_pass && Instant::now() < deadline => {
                    sleep(FIRST_PAUSE * 2).await;
                }
                outcome => return outcome,
            }
        }
    }

    pub async fn stay_connected(
        self,
        dialler: &Dialler,
        mut carrying: Carrying,
        dial_timeout: Duration,
        tell: impl Fn(Status),
    ) {
        let mut pause = FIRST_PAUSE;
        loop {
            let since = Instant::now();
            let cause = carrying.await.unwrap_or_default();
            let lasted = since.elapsed();
            tracing::warn!(browser = %dialler.address, cause, "lost the connection");
            tell(Status::Down(cause.clone()));
            // A fleet may start a browser for each dial, so one that drops at once earns no haste.
            if lasted > LONGEST_PAUSE {
                pause = FIRST_PAUSE;
            }
            let had_tabs = self.has_tabs();
            carrying = self.redial(dialler, dial_timeout, cause, &mut pause, &tell).await;
            tell(Status::Up);
            if had_tabs && !self.has_tabs() {
                tell(Status::Trouble(format!(
                    "The sessions' tabs are gone. The last connection ended after {} s. If a fleet \
                     limits that time, raise the limit, as with Browserless's timeout=MS in the URL.",
                    lasted.as_secs()
                )));
            }
        }
    }

    /// Dials unasked only while there are tabs to get back, and hope of that: each dial of a fleet
    /// may start a browser that is paid for.
    async fn redial(
        self,
        dialler: &Dialler,
        dial_timeout: Duration,
        mut cause: String,
        pause: &mut Duration,
        tell: impl Fn(Status),
    ) -> Carrying {
        let give_up_at = Instant::now() + RECOVERY_TIME;
        let mut is_idle = false;
        let mut is_lasting = false;
        let mut has_failed = false;
        loop {
            let was_idle = is_idle;
            is_idle |= is_lasting || !self.has_tabs() || Instant::now() > give_up_at;
            if is_idle && !was_idle {
                tell(Status::Idle);
            }
            if has_failed || !is_idle {
                sleep(if is_lasting { REFUSAL_PAUSE } else { *pause }).await;
                *pause = LONGEST_PAUSE.min(*pause * 2);
            }
            if is_idle {
                self.write(|state| state.browser.demand = Demand::Awaited);
                self.until(|state| (state.browser.demand == Demand::Made).then_some(())).await;
            }
            let outcome = self.connect(dialler, dial_timeout).await;
            self.write(|state| state.browser.demand = Demand::Ignored);
            let failure = match outcome {
                Ok(carrying) => return carrying,
                Err(failure) => failure,
            };
            (has_failed, is_lasting) = (true, !failure.may_pass);
            if failure.to_string() != cause {
                cause = failure.to_string();
                tell(Status::Down(cause.clone()));
            }
            self.write(|state| state.browser.outage = Some(cause.clone()));
        }
    }

    /// Has an idle connection dialled, and waits for the outcome.
    pub async fn dial_if_idle(self) {
        if self.read(|state| state.browser.demand != Demand::Ignored) {
            self.write(|state| state.browser.demand = Demand::Made);
            self.until(|state| (state.browser.demand != Demand::Made).then_some(())).await;
        }
    }

    fn has_tabs(self) -> bool {
        self.read(|state| !state.browser.tabs.is_empty())
    }

    pub async fn do_upkeep(self, tell: impl Fn(Status)) {
        let sweeping = self.keep_sweeping(|| ());
        let beating = every(HEARTBEAT_INTERVAL, async || {
            self.notify(None, &Heartbeat { at: format!("{:.3}", jiff::Timestamp::now()) });
        });
        let mut last_failure = None;
        let saving = every(SAVE_INTERVAL, async || {
            let failure = self.save_all_cookies().await.err();
            let failure = failure.filter(|error| error.kind() == ErrorKind::File);
            if let Some(error) = failure.as_ref().filter(|_| failure != last_failure) {
                tell(Status::Trouble(error.to_string()));
            }
            last_failure = failure;
        });
        tokio::join!(sweeping, beating, saving);
    }

    async fn connect(self, dialler: &Dialler, dial_timeout: Duration) -> Result<Carrying, Failure> {
        let silent = |_| Failure::passing("it did not answer in time; --timeout allows longer");
        let socket = timeout(dial_timeout, dialler.dial()).await.map_err(silent)??;
        self.browser.wire.open();
        let carrying = spawn_local(async move {
            let on_event = async |event: Event<'_>| {
                self.on_event(event);
                self.browser.to_host.until_room().await;
            };
            let cause = self.browser.wire.carry(socket, on_event).await;
            self.note_outage(&cause);
            cause
        });
        let failure = match timeout(dial_timeout, self.survey()).await {
            Ok(Ok(())) if !carrying.is_finished() => {
                tracing::info!(browser = %dialler.address, "connected");
                self.write(|state| state.browser.outage = None);
                return Ok(carrying);
            }
            Ok(Err(error)) if error.kind() != ErrorKind::OutcomeUnknown => {
                Failure::lasting(format!(
                    "it is no whole Chromium browser, or its address is a page's: {}",
                    plain(&error)
                ))
            }
            Ok(_) => Failure::passing("it closed the connection"),
            Err(late) => silent(late),
        };
        carrying.abort();
        self.note_outage(&failure.to_string());
        Err(failure)
    }

    /// Sets a connection up. After a drop, what the browser still has is taken up again.
    async fn survey(self) -> Result<(), RpcError> {
        let version = self.ask(GetVersion {}).await?;
        self.write(|state| state.browser.version = version);
        // This also finds out a page's own address, which would answer all the rest.
        self.resume_contexts().await?;
        self.report_downloads(None).await?;
        self.resume_tabs().await
    }

    fn note_outage(self, cause: &str) {
        self.fail_calls(&wire::dropped());
        self.browser.wire.close();
        let tabs: Vec<_> = self.write(|state| {
            let local = &mut state.browser;
            local.outage = Some(cause.to_owned());
            (local.routes, local.links, local.workers) = Default::default();
            local
                .tabs
                .values_mut()
                .for_each(|tab| (tab.private, tab.dialog, tab.fault) = (None, None, None));
            local.tabs.keys().copied().collect()
        });
        tabs.into_iter().for_each(|tab| self.lose_shared(tab, "connection_lost"));
        self.fail_downloads();
    }
}

async fn every(pause: Duration, mut work: impl AsyncFnMut()) {
    loop {
        sleep(pause).await;
        work().await;
    }
}

//! A page's performance trace.
//!
//! Chrome gives an extension the events of the page's processes, and none of the browser's. Those
//! say which process shows which frame, and without them tools find no page in a trace. So the trace
//! is collected here, and that map is made from the page's own events.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use tabwire_protocol::cdp::runtime;
use tabwire_protocol::limits::MIB;
use tabwire_protocol::methods::Done;

use super::calls::{Call, Then};
use super::message::{Caller, Command, Failure, NOTHING};
use super::sessions::SessionKey;
use super::targets::Address;
use super::{Emulator, Outcome, page, read};

const MAX_TRACE_BYTES: usize = 200 * MIB;
const MAX_STREAMS: usize = 4;
const PIECE_BYTES: usize = MIB;
const EVENTS_PER_MESSAGE: usize = 1000;
const HANDLE_PREFIX: &str = "trace-";

/// An idle page would record nothing that names its frame.
const MARK_START: &str = "console.timeStamp('Trace started')";

/// A trace that is being recorded.
#[derive(Debug)]
pub struct Trace {
    session: SessionKey,
    is_stream: bool,
    /// The frames that had a target at the start, as the trace's map lists them.
    frames: Vec<Value>,
    events: Vec<String>,
    bytes: usize,
    pub has_gaps: bool,
    /// Who has sent `Tracing.end`. The reply waits for the trace, so that it can be an error.
    ender: Option<Caller>,
}

/// A session's finished traces, each with how much of it has been read.
pub type Streams = HashMap<String, (String, usize)>;

#[derive(Deserialize)]
struct Collected<'a> {
    #[serde(borrow)]
    value: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
struct Read {
    handle: String,
    offset: Option<usize>,
    size: Option<usize>,
}

pub fn is_own_stream(command: &Command<'_>) -> bool {
    command.read().is_ok_and(|read: Read| read.handle.starts_with(HANDLE_PREFIX))
}

impl Emulator {
    pub(super) fn start_trace(
        &mut self,
        command: &Command<'_>,
        address: &Address,
    ) -> Result<(), Failure> {
        let mut params: Map<String, Value> = command.read()?;
        let mut is = |key, value| params.remove(key).is_some_and(|own| own == value);
        let is_stream = is("transferMode", "ReturnAsStream");
        if is("streamFormat", "proto") || is("streamCompression", "gzip") {
            return Err(Failure::refused("A trace comes only as JSON, and uncompressed."));
        }
        if self
            .sessions
            .get(&command.caller.session)
            .is_some_and(|own| own.streams.len() >= MAX_STREAMS)
        {
            return Err(Failure::refused("Earlier traces are unread. Free them with IO.close."));
        }
        let in_tab = self.targets.iter().filter(|(own, _)| own.tab == address.tab);
        let frames = in_tab
            .filter(|(_, target)| matches!(&*target.info.r#type, "page" | "iframe"))
            .map(|(_, own)| {
                let parent = own.info.parent_frame_id.as_deref();
                describe_frame(&own.info.target_id.0, &own.info.url, parent)
            })
            .collect();
        let target = self.targets.get_mut(address).ok_or_else(Failure::no_target)?;
        if target.trace.is_some() {
            return Err(Failure::refused("Tracing has already been started in this page."));
        }
        target.trace = Some(Trace {
            session: command.caller.session,
            is_stream,
            frames,
            events: Vec::new(),
            bytes: 0,
            has_gaps: false,
            ender: None,
        });
        let call = Call::cdp(address, "Tracing.start", &Value::from(params).to_string());
        self.calls.push(call, Then::Page(command.caller, page::Step::TraceStart(address.clone())));
        Ok(())
    }

    pub(super) fn on_trace_started(
        &mut self,
        caller: Caller,
        address: &Address,
        outcome: Outcome<'_>,
    ) {
        if outcome.is_ok() {
            let mark = runtime::Evaluate { expression: MARK_START.into(), ..Default::default() };
            self.calls.post(address, &mark);
        } else {
            self.drop_trace(address);
        }
        self.relay_reply(caller, outcome);
    }

    pub(super) fn end_trace(&mut self, caller: Caller, address: &Address) -> Result<(), Failure> {
        let trace = self.targets.get_mut(address).and_then(|target| target.trace.as_mut());
        let trace = trace.filter(|trace| trace.session == caller.session && trace.ender.is_none());
        let none =
            "Tracing is not started, or it ended when Chrome took the debugger off the page.";
        trace.ok_or_else(|| Failure::refused(none))?.ender = Some(caller);
        let call = Call::cdp(address, "Tracing.end", NOTHING);
        self.calls.push(call, Then::TraceEnd(address.clone()));
        Ok(())
    }

    /// Stops the trace of a session that has ended, so that another can start one.
    pub(super) fn stop_orphaned_trace(&mut self, address: &Address) {
        let trace = self.targets.get(address).and_then(|target| target.trace.as_ref());
        if trace.is_some_and(|trace| !self.sessions.contains_key(&trace.session)) {
            self.drop_trace(address);
            self.calls.push(Call::cdp(address, "Tracing.end", NOTHING), Then::Nothing);
        }
    }

    pub(super) fn drop_trace(&mut self, address: &Address) {
        let trace = self.targets.get_mut(address).and_then(|target| target.trace.take());
        if let Some(caller) = trace.and_then(|trace| trace.ender) {
            self.fail(caller, &Failure::refused("The trace was lost before Chrome had sent it."));
        }
    }

    pub(super) fn on_trace_data(&mut self, address: &Address, params: &str) {
        let Some(trace) = self.targets.get_mut(address).and_then(|own| own.trace.as_mut()) else {
            return;
        };
        trace.bytes += params.len();
        match serde_json::from_str(params) {
            Ok(Collected { value }) if trace.bytes <= MAX_TRACE_BYTES => {
                trace.events.extend(value.iter().map(|event| event.get().to_owned()));
            }
            _ => trace.has_gaps = true,
        }
    }

    pub(super) fn on_trace_complete(&mut self, address: &Address, params: &str) {
        let target = self.targets.get_mut(address);
        let trace = target.and_then(|own| own.trace.take_if(|trace| trace.ender.is_some()));
        let Some(trace @ Trace { ender: Some(caller), is_stream, .. }) = trace else { return };
        let events = match trace.finish() {
            Ok(events) => events,
            Err(failure) => return self.fail(caller, &failure),
        };
        self.reply(caller, &Done {});
        let mut complete: Map<String, Value> = read(params).unwrap_or_default();
        if is_stream {
            let handle = format!("{HANDLE_PREFIX}{}", self.next_id());
            let text = format!("{{\"traceEvents\":[\n{}]}}", events.join(",\n"));
            if let Some(session) = self.sessions.get_mut(&caller.session) {
                session.streams.insert(handle.clone(), (text, 0));
            }
            let stream =
                [("stream", &*handle), ("traceFormat", "json"), ("streamCompression", "none")];
            complete.extend(stream.map(|(key, value)| (key.to_owned(), value.into())));
        } else {
            for some in events.chunks(EVENTS_PER_MESSAGE) {
                let params = format!(r#"{{"value":[{}]}}"#, some.join(","));
                self.relay_event(caller.session, "Tracing.dataCollected", &params);
            }
        }
        self.relay_event(
            caller.session,
            "Tracing.tracingComplete",
            &Value::from(complete).to_string(),
        );
    }

    /// `IO.read` and `IO.close`.
    pub(super) fn use_stream(&mut self, command: &Command<'_>) -> Result<(), Failure> {
        let Read { handle, offset, size } = command.read()?;
        let session = self.sessions.get_mut(&command.caller.session);
        let streams = &mut session.ok_or_else(Failure::no_session)?.streams;
        let unknown = || Failure::invalid("Invalid stream handle");
        let result = if command.method == "IO.close" {
            streams.remove(&handle).map(|_| json!({})).ok_or_else(unknown)?
        } else {
            let (text, position) = streams.get_mut(&handle).ok_or_else(unknown)?;
            let start = text.floor_char_boundary(offset.unwrap_or(*position));
            let length = size.unwrap_or(PIECE_BYTES).clamp(size_of::<char>(), PIECE_BYTES);
            *position = text.floor_char_boundary(start + length);
            json!({ "base64Encoded": false, "data": &text[start..*position], "eof": *position == text.len() })
        };
        self.reply(command.caller, &result);
        Ok(())
    }
}

impl Trace {
    /// The events, with those added that the browser's process would have recorded about frames.
    fn finish(self) -> Result<Vec<String>, Failure> {
        if self.has_gaps {
            return Err(Failure::refused(
                "Part of the trace was lost, as it was too large. Record less time or fewer categories.",
            ));
        }
        let mut events = Vec::with_capacity(self.events.len());
        // The time and process of the trace's first event, and of each frame's.
        let mut first = None;
        let mut firsts: HashMap<String, (u64, u64)> = HashMap::new();
        for text in self.events {
            let event: Value = read(&text).unwrap_or_default();
            let data = &event["args"]["data"];
            let when = event["ts"].as_f64().map(|time| time as u64).zip(event["pid"].as_u64());
            if let Some(when) = when.filter(|_| event["ph"] != "M") {
                first = Some(first.unwrap_or(when).min(when));
                if let Some(frame) = data["frame"].as_str().or(event["args"]["frame"].as_str()) {
                    let known = firsts.entry(frame.to_owned()).or_insert(when);
                    *known = when.min(*known);
                    if event["name"] == "CommitLoad" {
                        let url = data["url"].as_str().unwrap_or_default();
                        let mut frame = describe_frame(frame, url, data["parent"].as_str());
                        frame["processId"] = when.1.into();
                        events.push(browser_event("FrameCommittedInBrowser", when.0, &frame));
                    }
                }
            }
            events.push(text);
        }
        let (start, _) = first.ok_or_else(|| {
            Failure::refused(
                "The trace is empty. Chrome gives an extension only the events of the page's own \
                 processes, and they had none of these categories.",
            )
        })?;
        let frames = self.frames.into_iter().filter_map(|mut frame| {
            frame["processId"] = firsts.get(frame["frame"].as_str()?)?.1.into();
            Some(frame)
        });
        let data = json!({ "frames": frames.collect::<Value>(), "persistentIds": true });
        events.insert(0, browser_event("TracingStartedInBrowser", start, &data));
        Ok(events)
    }
}

fn describe_frame(id: &str, url: &str, parent: Option<&str>) -> Value {
    let is_main = parent.is_none();
    let mut frame = json!({
        "frame": id, "url": url, "name": "",
        "isOutermostMainFrame": is_main, "isInPrimaryMainFrame": is_main,
    });
    if let Some(parent) = parent {
        frame["parent"] = parent.into();
    }
    frame
}

fn browser_event(name: &str, time: u64, data: &Value) -> String {
    let event = json!({
        "name": name, "cat": "disabled-by-default-devtools.timeline", "ph": "I", "s": "t",
        "ts": time, "pid": 0, "tid": 0, "args": { "data": data },
    });
    event.to_string()
}

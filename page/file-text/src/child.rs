//! The child process: a file on stdin, and a [`Report`] on each line of stdout.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::panic::catch_unwind;
use std::time::Duration;

use crate::allocator::limit_heap;
use crate::{Failure, Limits, MAX_FILE_BYTES, Page, Report, pdf, spreadsheet};

/// The first argument of the child. Its limits follow, in megabytes and milliseconds.
pub const CHILD_ARGUMENT: &str = "--extract-file-text";

/// The argument after the limits, for a file that is no PDF.
pub const SPREADSHEET: &str = "spreadsheet";

/// The exit code of a child that has ended itself at its time limit.
pub const OUT_OF_TIME: i32 = 4;

/// The parser recurses, and the main thread has only 1 MB on Windows.
const STACK_BYTES: usize = 32 << 20;

/// Does the child's work. `arguments` are those after [`CHILD_ARGUMENT`].
pub fn run_child(arguments: impl Iterator<Item = OsString>) -> io::Result<()> {
    let arguments = Vec::from_iter(arguments);
    let is_spreadsheet = arguments.last().is_some_and(|last| last == SPREADSHEET);
    let extract = if is_spreadsheet { report_rows } else { pdf::report_pages };
    let numbers: Vec<u32> =
        arguments.iter().filter_map(|argument| argument.to_str()?.parse().ok()).collect();
    let [megabytes, millis] = numbers[..] else { return Err(io::ErrorKind::InvalidInput.into()) };
    let limits =
        Limits { time: Duration::from_millis(millis.into()), memory_megabytes: megabytes as usize };
    limit_heap(limits.memory_megabytes.saturating_mul(1 << 20));
    let mut file = Vec::new();
    io::stdin().take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut file)?;
    file.shrink_to_fit();
    let (done, outcome) = std::sync::mpsc::channel();
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || done.send(extract(file)))?;
    // The parent keeps time too, but it may have died.
    match outcome.recv_timeout(limits.time) {
        Ok(written) => written,
        Err(std::sync::mpsc::RecvTimeoutError::Timeout) => std::process::exit(OUT_OF_TIME),
        Err(panicked) => Err(io::Error::other(panicked)),
    }
}

fn report_rows(file: Vec<u8>) -> io::Result<()> {
    let read = match file.len() > MAX_FILE_BYTES {
        true => Err(Failure::TooLarge),
        false => catch_unwind(|| spreadsheet::read(&file)).unwrap_or(Err(Failure::NoSpreadsheet)),
    };
    let texts = match read {
        Ok(texts) => texts,
        Err(failure) => return report(&Report::Failed(failure)),
    };
    report(&Report::Opened { page_count: texts.len() })?;
    texts.into_iter().try_for_each(|text| report(&Report::Page(Page { text, ..Page::default() })))
}

pub(crate) fn report(report: &Report) -> io::Result<()> {
    let line = serde_json::to_string(report)? + "\n";
    io::stdout().write_all(line.as_bytes())
}

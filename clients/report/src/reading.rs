//! The results of the tools that read and check.

use tabwire_protocol::page::{
    Actionable, Capture, CaptureView, ConsoleMessages, Evaluated, Found, Inspection, Named,
    NamedRefs, Node, Part, Read, Rect, RowContext, Series, Source, TextMatches, Tool, Verdict,
};
use tabwire_protocol::policy::{Write, WriteVerdict};

use super::text::flag;
use super::{Call, Report, Text};

impl Report for Part {
    fn write(self, Call { tool, .. }: Call<'_>, text: &mut Text) {
        // In a snapshot the host has quoted and marked the page's words. Markdown has no quotes.
        if tool == Read::NAME {
            text.block(&self.text);
        } else {
            self.text.lines().for_each(|line| text.line(line));
        }
        for node in self.tree.iter().flat_map(|tree| &tree.nodes) {
            let node = text.quote(node);
            text.line(format!("node: {node}"));
        }
        text.cursor(self.cursor);
    }
}

impl Report for Found {
    fn write(self, _: Call<'_>, text: &mut Text) {
        if self.candidates.is_empty() {
            text.line("nothing fits");
        }
        for (place, found) in self.candidates.into_iter().enumerate() {
            let mut line =
                text.node(&Node { role: found.role, name: found.name, r#ref: found.r#ref });
            line += &match found.actionable {
                Actionable::Yes(is) => flag("actionable", is),
                Actionable::No(reason) => format!(" {reason}"),
            };
            line.extend(found.covered_by.map(|cover| format!(" by {}", text.node(&cover))));
            line += &describe_row(found.context, text);
            text.line(format!("{line}{} score={:.1}", describe_box(found.bbox), found.score));
            // The others are there to be told apart from the best, for which their lines do.
            if place == 0 {
                let (selector, why) =
                    (text.quote(found.selector_hint), text.quote(found.reasons.join("; ")));
                text.line(format!("  selector={selector} stability={} why={why}", found.stability));
            }
        }
        text.warnings(&self.warnings);
    }
}

impl Report for TextMatches {
    fn write(self, _: Call<'_>, text: &mut Text) {
        text.line(format!("matches: {}", self.count));
        for found in self.matches {
            let node =
                text.node(&Node { role: found.role, name: Some(found.text), r#ref: found.r#ref });
            let row = describe_row(found.context, text);
            let place = match found.page {
                Some(page) => format!(" on page {page}"),
                None => flag("not on screen", found.bbox.is_none()),
            };
            text.line(format!("{node}{row}{place}"));
        }
        text.warnings(&self.warnings);
    }
}

impl Report for Inspection {
    fn write(self, _: Call<'_>, text: &mut Text) {
        let Some(reference) = self.r#ref.filter(|_| self.found) else {
            return text.line("no such element");
        };
        let mut line = format!("element {reference}:{}", describe_box(self.r#box));
        line.extend(self.visible.map(|is| if is { " visible" } else { " hidden" }));
        line.extend(
            self.overflowing.map(|over| flag("overflows-x", over.x) + &flag("overflows-y", over.y)),
        );
        line.extend(self.child_count.map(|count| format!(" children={count}")));
        text.line(line);
        let styles = self.styles.into_iter().flatten();
        let styles: String = styles.map(|(name, value)| text.field(&name, Some(value))).collect();
        text.line(format!("styles:{styles}"));
    }
}

impl Report for Capture {
    fn write(self, _: Call<'_>, text: &mut Text) {
        let what = format!(
            "{}{}, {} bytes",
            self.format,
            flag("of the whole page", self.full_page),
            self.bytes
        );
        text.line(match &self.path {
            Some(path) => format!("saved {what}: {path}"),
            None => format!("{what}, not saved"),
        });
        if let (Some(view), None) = (self.view, &self.path) {
            describe_view(view, text);
        }
        text.captures.extend(self.data.map(|data| (self.mime_type, data)));
        self.caption.iter().for_each(|caption| text.block(caption));
        text.warnings(&self.warnings);
    }
}

impl Report for Evaluated {
    fn write(self, _: Call<'_>, text: &mut Text) {
        let writes = self.writes.unwrap_or_default();
        let is_unsent =
            |write: &Write| write.verdict != WriteVerdict::Sent && write.background.is_none();
        let line = match self.ok {
            true => text.quote(self.value),
            false if writes.iter().any(is_unsent) => format!("FAILED: {}", text.quote(self.error)),
            false => format!("FAILED: the script threw {}", text.quote(self.error)),
        };
        text.line(line);
        super::writes::write_unsent(writes, text);
    }
}

impl Report for Series {
    fn write(self, _: Call<'_>, text: &mut Text) {
        let (all, ended_early) = (self.summary, self.truncated == Some(true));
        let heading = format!("{} of the {}: {} points", self.metric, self.scope, self.count);
        text.line(format!(
            "{heading} in {} ms{}",
            self.duration_ms,
            flag("(it ended early)", ended_early)
        ));
        let change = all.first_change_t_ms.map(|time| format!("first change at {time:.0} ms"));
        let change = change.unwrap_or_else(|| "no change".to_owned());
        text.line(format!(
            "first={} last={} min={} max={}, {change}",
            all.first, all.last, all.min, all.max
        ));
        if let Some(mut series) = self.series.filter(|_| all.distinct_count > 1) {
            series.dedup_by_key(|point| point.value);
            let points = series.iter().map(|point| format!(" {:.0}ms={}", point.t_ms, point.value));
            text.line(format!("changes:{}", points.collect::<String>()));
        }
    }
}

impl Report for Verdict {
    fn write(self, Call { tool, .. }: Call<'_>, text: &mut Text) {
        let line = match (self.ok, self.failure) {
            (true, _) => format!("ok: {tool}"),
            (false, None) => format!("FAILED: {tool}"),
            (false, Some(mismatch)) => format!(
                "FAILED: {tool}{}: expected {}, found {}",
                flag("could not be checked", mismatch.source != Source::App),
                text.quote(mismatch.expected),
                text.quote(mismatch.actual),
            ),
        };
        text.line(line);
    }
}

impl Report for ConsoleMessages {
    fn write(self, _: Call<'_>, text: &mut Text) {
        text.line(format!("messages: {}", self.len()));
        for message in self {
            let line = format!("{}: {}", text.word(&message.r#type), text.quote(message.text));
            text.line(line);
        }
    }
}

impl Report for Named {
    fn write(self, call: Call<'_>, text: &mut Text) {
        vec![self.named].write(call, text);
    }
}

impl Report for NamedRefs {
    fn write(self, _: Call<'_>, text: &mut Text) {
        if self.is_empty() {
            text.line("no ref has a name");
        }
        self.iter().for_each(|named| text.line(format!("@{} is {}", named.name, named.r#ref)));
    }
}

/// Says which part a screenshot is, and how a pixel of it becomes `coords`.
fn describe_view(view: CaptureView, text: &mut Text) {
    let CaptureView { area, scale, part, parts, .. } = view;
    if parts > 1 {
        let next = (part < parts).then(|| format!("; for the next, add part: {}", part + 1));
        text.line(format!("part {part} of {parts}{}", next.unwrap_or_default()));
    }
    let scale = (scale * 1e4).round() / 1e4;
    let formula = |axis: &str, origin: f64| {
        let scaled = if scale == 1.0 { axis.to_owned() } else { format!("{axis} / {scale}") };
        match origin.round() {
            0.0 => scaled,
            shift if shift < 0.0 => format!("{scaled} - {}", -shift),
            shift => format!("{scaled} + {shift}"),
        }
    };
    let (x, y) = (formula("x", area.x), formula("y", area.y));
    text.line(format!("scale {scale}: the pixel (x, y) is at coords ({x}, {y})"));
    if view.beyond_viewport {
        text.line("coords reach only the viewport: scroll there, and take a new screenshot");
    }
}

fn describe_box(area: Option<Rect>) -> String {
    let describe =
        |Rect { x, y, width, height }| format!(" box={x:.0},{y:.0},{width:.0}x{height:.0}");
    area.map(describe).unwrap_or_default()
}

fn describe_row(row: Option<RowContext>, text: &mut Text) -> String {
    let describe = |row: RowContext| {
        text.field("row", row.row_key.or(row.row_text)) + &text.field("column", row.column)
    };
    row.map(describe).unwrap_or_default()
}

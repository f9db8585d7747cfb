//! The result of `extract`.

use tabwire_protocol::page::{Extracted, RowSet};
use tabwire_protocol::text::clip;

use super::{Call, Report, Text};

/// Beside a file, which has all the names.
const MAX_NAMES_LENGTH: usize = 400;

impl Report for Extracted {
    fn write(self, _: Call<'_>, text: &mut Text) {
        let verdict = if self.complete { "complete" } else { "INCOMPLETE" };
        let mut line = format!("{verdict}: {}", self.count);
        line.extend(self.total.map(|total| format!(" of {total}")));
        line += if self.total.unwrap_or(self.count) == 1 { " row" } else { " rows" };
        line.extend((self.pages > 1).then(|| format!(" from {} pages", self.pages)));
        line.extend(self.path.as_ref().map(|path| format!(", saved as {path}")));
        text.line(line);
        self.reason.iter().for_each(|reason| text.page_line(format!("reason: {reason}")));
        let source = text.node(&self.source);
        text.line(format!("from: {source}"));
        for RowSet { node, count } in &self.others {
            let node = text.node(node);
            text.line(format!("also on the page: {node} rows={count}"));
        }
        text.warnings(&self.warnings);
        if let Some(data) = &self.data {
            return text.block(data);
        }
        let names = text.quote(&self.columns);
        let names = if self.path.is_some() { clip(&names, MAX_NAMES_LENGTH) } else { names };
        text.line(format!("columns: {names}"));
        for row in &self.rows {
            let row = text.quote(row);
            text.line(if self.path.is_some() { format!("sample: {row}") } else { row });
        }
    }
}

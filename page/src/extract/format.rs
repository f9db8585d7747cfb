//! Writes rows as CSV, JSON or JSON Lines.

use std::io::{self, Write};

use serde::Serializer;
use tabwire_protocol::page::TableFormat;
use tabwire_protocol::text::as_csv_text;

/// Without it, Excel reads a CSV file in the system's old code page.
const BYTE_ORDER_MARK: &str = "\u{feff}";

pub fn write(
    out: &mut dyn Write,
    format: TableFormat,
    names: &[String],
    rows: impl Iterator<Item = io::Result<Vec<String>>>,
) -> io::Result<()> {
    let [start, before_first, before_others, after_each, end] = match format {
        TableFormat::Csv => return write_csv(out, names, rows),
        TableFormat::Json => ["[", "\n", ",\n", "", "\n]\n"],
        TableFormat::Jsonl => ["", "", "", "\n", ""],
    };
    out.write_all(start.as_bytes())?;
    for (index, row) in rows.enumerate() {
        out.write_all(if index == 0 { before_first } else { before_others }.as_bytes())?;
        serde_json::Serializer::new(&mut *out).collect_map(names.iter().zip(row?))?;
        out.write_all(after_each.as_bytes())?;
    }
    out.write_all(end.as_bytes())
}

fn write_csv(
    out: &mut dyn Write,
    names: &[String],
    rows: impl Iterator<Item = io::Result<Vec<String>>>,
) -> io::Result<()> {
    out.write_all(BYTE_ORDER_MARK.as_bytes())?;
    let mut csv = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(out);
    for row in std::iter::once(Ok(names.to_vec())).chain(rows) {
        for value in row? {
            csv.write_field(as_csv_text(&value).as_bytes())?;
        }
        csv.write_record(None::<&[u8]>)?;
    }
    csv.flush()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(format: TableFormat, rows: &[[&str; 2]]) -> String {
        let rows = rows.iter().map(|row| Ok(row.map(str::to_owned).to_vec()));
        let mut bytes = Vec::new();
        write(&mut bytes, format, &["名前".into(), "=b".into()], rows).unwrap();
        String::from_utf8(bytes).unwrap()
    }

    #[test]
    fn each_format_keeps_the_values_as_texts() {
        let rows = [["007", "a,\"b\"\nc"], ["-5", "=1+1"]];
        assert_eq!(
            written(TableFormat::Csv, &rows),
            "\u{feff}名前,'=b\r\n007,\"a,\"\"b\"\"\nc\"\r\n-5,'=1+1\r\n"
        );
        let objects = [r#"{"名前":"007","=b":"a,\"b\"\nc"}"#, r#"{"名前":"-5","=b":"=1+1"}"#];
        assert_eq!(written(TableFormat::Json, &rows), format!("[\n{}\n]\n", objects.join(",\n")));
        assert_eq!(written(TableFormat::Jsonl, &rows), objects.join("\n") + "\n");
        assert_eq!(written(TableFormat::Json, &[]), "[\n]\n");
    }
}

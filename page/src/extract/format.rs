//! Writes rows as CSV, JSON or JSON Lines.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::Serializer;
use tabwire_protocol::page::TableFormat;

/// Without it, Excel reads a CSV file in the system's old code page.
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// East Asian spreadsheets also take the full-width forms.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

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
            csv.write_field(as_text(&value).as_bytes())?;
        }
        csv.write_record(None::<&[u8]>)?;
    }
    csv.flush()
}

/// A spreadsheet runs what starts like a formula, unless an apostrophe comes first.
fn as_text(value: &str) -> Cow<'_, str> {
    let start = value.trim_start();
    match start.starts_with(FORMULA_STARTS) && start != "-" && !is_negative_number(start) {
        true => format!("'{value}").into(),
        false => value.into(),
    }
}

/// Such as `-5`, `-1.234,50 €`, `-$3`, `-2%` or `-1.5e-7`.
fn is_negative_number(value: &str) -> bool {
    let Some(amount) = value.strip_prefix('-') else { return false };
    let is_unit = |sign: char| "$£¥%".contains(sign) || ('₠'..='⃀').contains(&sign);
    let amount = amount.trim_matches(is_unit).trim();
    let is_part = |sign: char| sign.is_ascii_digit() || ".,'’ \u{a0}\u{202f}".contains(sign);
    amount.contains(|sign: char| sign.is_ascii_digit())
        && (amount.chars().all(is_part) || format!("-{amount}").parse::<f64>().is_ok())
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

    #[test]
    fn only_what_starts_like_a_formula_gets_an_apostrophe() {
        for plain in ["-5", "-1.234,50 €", "-$3.00", "-2%", "-1.5e-7", "-", "a=b", "", "−4"] {
            assert_eq!(as_text(plain), plain);
        }
        for formula in ["=A1", "+49 30 1", "-2+3", "-A1", "--5", "-inf", "@SUM(1)", "\t=1", "＝1"]
        {
            assert_eq!(as_text(formula), format!("'{formula}"));
        }
    }
}

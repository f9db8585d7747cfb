//! The rows of a CSV, spreadsheet or JSON Lines file, as people save those.

use std::collections::HashMap;
use std::path::Path;

use calamine::{Data, ExcelDateTime, Reader, SheetType, SheetVisible};
use indexmap::IndexMap;
use serde_json::value::RawValue;
use tabwire_report::terminal::quote;
use uuid::Uuid;

use crate::file::{Routine, Values, text_of};

const MAX_LISTED_MISTAKES: usize = 10;

/// A last line that only an unclosed quote can swallow.
const END: &str = "\u{fdd2}";

/// A line's number, from 1, and its cells.
type Line = (usize, Vec<String>);

/// One run's worth of a file.
#[derive(Debug)]
pub struct Row {
    /// Its line, or its row in a sheet.
    pub number: usize,
    pub values: Values,
    /// The same for the same cells, wherever the row moves to. It gives none of them away.
    pub key: String,
}

/// All rows, checked against the routine's inputs, and the columns that name no input.
pub fn read(
    path: &Path,
    routine: &Routine,
    fixed: &Values,
) -> Result<(Vec<Row>, Vec<String>), String> {
    let text = || tabwire_config::text::read_file(path).map_err(|cause| cause.to_string());
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let lines = match extension.as_str() {
        "xlsx" | "xlsm" | "xlsb" | "xls" | "ods" => of_sheet(path)?,
        "jsonl" | "ndjson" => of_json_lines(&text()?)?,
        _ => of_csv(&text()?, routine)?,
    };
    check(lines, routine, fixed)
}

fn check(
    lines: Vec<Line>,
    routine: &Routine,
    fixed: &Values,
) -> Result<(Vec<Row>, Vec<String>), String> {
    let is_filled = |cell: &String| !cell.trim().is_empty();
    let mut lines = lines.into_iter().filter(|(_, cells)| cells.iter().any(is_filled));
    // A title or a comment may stand above the headings.
    let (_, headings) = lines
        .find(|(_, cells)| count_inputs(cells, routine) > 0 && !is_comment(cells))
        .ok_or_else(|| {
            format!(
                "no row has an input of {} as a heading; {}",
                routine.name,
                routine.list_inputs()
            )
        })?;
    let columns: Vec<_> =
        headings.iter().map(|it| routine.input(it).map(|input| &input.name)).collect();
    let unused =
        headings.iter().zip(&columns).filter(|(heading, it)| it.is_none() && is_filled(heading));
    let unused: Vec<_> = unused.map(|(heading, _)| quote(heading)).collect();
    for input in &routine.inputs {
        let (name, count) =
            (&input.name, columns.iter().filter(|it| **it == Some(&input.name)).count());
        match (count, fixed.contains_key(name)) {
            (1, false) | (0, true) => {}
            (0, _) if input.default.is_some() && unused.is_empty() => {}
            (0, _) if input.default.is_some() => {
                return Err(format!(
                    "no column is for {name}, and {} is for no input; rename it, or use --set {name}=…",
                    unused[0]
                ));
            }
            (0, _) => return Err(format!("no column is for the input {name}")),
            _ => return Err(format!("the input {name} is given twice")),
        }
    }
    let (mut rows, mut mistakes, mut seen) = (Vec::new(), Vec::new(), HashMap::new());
    let is_data = |cells: &[String]| !is_comment(cells) || cells.len() == headings.len();
    for (number, cells) in lines.filter(|(_, cells)| is_data(cells)) {
        let cell = |place: usize| cells.get(place).map_or("", |cell| cell.trim()).to_owned();
        let named = columns
            .iter()
            .enumerate()
            .filter_map(|(place, name)| Some(((*name)?.clone(), cell(place))));
        let own: Values = named.collect();
        let given = own.clone().into_iter().chain(fixed.clone()).collect();
        let values = match cells.iter().skip(headings.len()).any(is_filled) {
            true => Err("it has more cells than there are headings".to_owned()),
            false if headings.len() == 1 && is_comment(&cells) => {
                Err("it may be a comment or a value; remove it, or its space".to_owned())
            }
            false => routine.accept(&given),
        };
        match values {
            Ok(values) => rows.push(Row { number, values, key: key_of(own, &mut seen) }),
            Err(mistake) => mistakes.push(format!("row {number}: {mistake}")),
        }
    }
    let count = mistakes.len();
    if count > MAX_LISTED_MISTAKES {
        mistakes.truncate(MAX_LISTED_MISTAKES);
        mistakes.push(format!("and {} more rows", count - MAX_LISTED_MISTAKES));
    }
    match count {
        0 if rows.is_empty() => Err("it has no rows".to_owned()),
        0 => Ok((rows, unused)),
        _ => Err(mistakes.join("; ")),
    }
}

/// A spreadsheet that saves a file again may respell its numbers and its words for yes and no.
fn key_of(mut cells: Values, seen: &mut HashMap<String, usize>) -> String {
    cells.retain(|_, cell| !cell.is_empty());
    cells.sort_keys();
    let plain = |cell: &String| match cell.replace(',', ".").parse::<f64>() {
        Ok(number) if number.abs() < 1e15 => number.to_string(),
        _ => cell.to_lowercase(),
    };
    let content = quote(cells.iter().map(|(name, cell)| (name, plain(cell))).collect::<Vec<_>>());
    let times = seen.entry(content.clone()).or_default();
    *times += 1;
    Uuid::new_v5(&Uuid::NAMESPACE_OID, format!("{content}{times}").as_bytes()).simple().to_string()
}

fn count_inputs(cells: &[String], routine: &Routine) -> usize {
    cells.iter().filter(|cell| routine.input(cell).is_some()).count()
}

fn is_comment(cells: &[String]) -> bool {
    cells.first().is_some_and(|first| first.starts_with("# "))
}

/// The separator is the one under which most headings are inputs.
fn of_csv(text: &str, routine: &Routine) -> Result<Vec<Line>, String> {
    let text = format!("{text}\n{END}");
    let split = |separator: u8| -> Vec<Line> {
        let mut reader = csv::ReaderBuilder::new();
        let reader = reader
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes());
        let line_of = |record: csv::StringRecord| {
            let at =
                record.position().map_or((0, 0), |at| (at.line() as usize, at.byte() as usize));
            let blank = text.bytes().skip(at.1).take_while(|byte| *byte == b'\n').count();
            (at.0 + blank, record.iter().map(str::to_owned).collect())
        };
        reader.into_records().flatten().map(line_of).collect()
    };
    let score = |lines: &Vec<Line>| {
        let mut counts = lines
            .iter()
            .filter(|(_, cells)| !is_comment(cells))
            .map(|(_, cells)| count_inputs(cells, routine));
        counts.find(|count| *count > 0)
    };
    // Of equals the last wins.
    let mut lines =
        [b'\t', b';', b','].map(split).into_iter().max_by_key(score).unwrap_or_default();
    match lines.pop() {
        Some((number, cells)) if cells != [END] => {
            Err(format!("row {number}: a quote is not closed"))
        }
        _ => Ok(lines),
    }
}

fn of_json_lines(text: &str) -> Result<Vec<Line>, String> {
    let (mut headings, mut lines) = (Vec::new(), Vec::new());
    for (number, line) in (1..).zip(text.lines().map(str::trim)) {
        if line.is_empty() || line.starts_with(['#', '/']) {
            continue;
        }
        let object: IndexMap<String, Box<RawValue>> = serde_json::from_str(line)
            .map_err(|_| format!("row {number}: it is no JSON object"))?;
        let new: Vec<_> = object.keys().filter(|key| !headings.contains(*key)).cloned().collect();
        headings.extend(new);
        // A number keeps its very digits.
        let spelt = |raw: &RawValue| match serde_json::from_str(raw.get()) {
            Ok(serde_json::Value::Number(_)) | Err(_) => raw.get().to_owned(),
            Ok(other) => text_of(&other),
        };
        let cells =
            headings.iter().map(|key| object.get(key).map(|raw| spelt(raw)).unwrap_or_default());
        lines.push((number, cells.collect()));
    }
    lines.insert(0, (0, headings));
    Ok(lines)
}

/// The first sheet that is shown.
fn of_sheet(path: &Path) -> Result<Vec<Line>, String> {
    let mut book = calamine::open_workbook_auto(path).map_err(|cause| cause.to_string())?;
    let is_shown = |it: &&calamine::Sheet| {
        it.typ == SheetType::WorkSheet && it.visible == SheetVisible::Visible
    };
    let name = book.sheets_metadata().iter().find(is_shown).ok_or("it has no sheet")?.name.clone();
    let range = book.worksheet_range(&name).map_err(|cause| cause.to_string())?;
    let first = range.start().map_or(0, |(top, _)| top as usize) + 1;
    let line_of = |(number, cells): (usize, &[Data])| {
        let cells: Result<_, _> = cells.iter().map(text_of_cell).collect();
        Ok((number, cells.map_err(|error| format!("row {number}: a cell holds {error}"))?))
    };
    (first..).zip(range.rows()).map(line_of).collect()
}

fn text_of_cell(cell: &Data) -> Result<String, String> {
    Ok(match cell {
        Data::Error(error) => return Err(error.to_string()),
        // A sheet shows 15 digits, and so 0.1 + 0.2 as 0.3.
        Data::Float(number) => format!("{number:.14e}").parse().unwrap_or(*number).to_string(),
        Data::DateTime(time) => text_of_time(time).ok_or("a time out of range")?,
        other => other.to_string(),
    })
}

/// To the nearest second, as a file holds a time as an inexact count of days.
fn text_of_time(time: &ExcelDateTime) -> Option<String> {
    let days = time.as_f64();
    let seconds = (days.abs() * 86_400.0).round() as u64;
    let clock = |seconds: u64| {
        let minutes = format!("{:02}:{:02}", seconds / 3600, seconds / 60 % 60);
        match seconds % 60 {
            0 => minutes,
            rest => format!("{minutes}:{rest:02}"),
        }
    };
    if time.is_duration() || days < 1.0 {
        return Some(format!("{}{}", if days < 0.0 { "-" } else { "" }, clock(seconds)));
    }
    let moment: jiff::civil::DateTime = time.as_datetime()?.to_string().parse().ok()?;
    let date = moment.round(jiff::Unit::Second).ok()?.date();
    Some(match days.fract() == 0.0 {
        true => date.to_string(),
        false => format!("{date}T{}", clock(seconds % 86_400)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::file::{Input, InputType};

    fn rows_of(name: &str, bytes: &[u8]) -> Result<Vec<Row>, String> {
        let input = |name: &str, r#type| Input { name: name.into(), r#type, ..Input::default() };
        let inputs = vec![input("full_name", InputType::Text), input("price", InputType::Number)];
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(name), bytes).unwrap();
        let routine = Routine { inputs, ..Routine::default() };
        read(&folder.path().join(name), &routine, &Values::new()).map(|(rows, _)| rows)
    }

    #[test]
    fn each_way_of_saving_gives_the_same_rows_and_keys() {
        let plain = "full_name,price\n\"Zoë, \"\"Z\"\"\",1.50\n#7,2\n#7,2\n";
        let wanted = rows_of("a.csv", plain.as_bytes()).unwrap();
        assert_eq!(wanted[0].values["full_name"], "Zoë, \"Z\"");
        assert_ne!(wanted[1].key, wanted[2].key);
        let wide: Vec<_> =
            format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for (name, bytes) in [
            ("a.csv", &wide[..]),
            ("a.csv", format!("\u{feff}{}\r\n,\r\n", plain.replace('\n', "\r\n")).as_bytes()),
            ("a.csv", "sep=;\n# full_name\nPrice ; Full name;Note\n# Mine\n1,50;\"Zoë, \"\"Z\"\"\"\n\n2;#7;x\n2; #7".as_bytes()),
            ("a.tsv", "full_name\tprice\nZoë, \"Z\"\t1.50\n#7\t2\n#7\t2".as_bytes()),
            ("a.jsonl", "{\"price\":1.50,\"fullName\":\"Zoë, \\\"Z\\\"\"}\n\n{\"fullName\":\"#7\",\"price\":2}\n{\"fullName\":\"#7\",\"price\":\"2\"}".as_bytes()),
        ] {
            let facts = |rows: &[Row]| rows.iter().map(|it| (it.values.clone(), it.key.clone())).collect::<Vec<_>>();
            assert_eq!(facts(&rows_of(name, bytes).unwrap()), facts(&wanted), "{}", String::from_utf8_lossy(bytes));
        }
    }

    #[test]
    fn a_time_keeps_its_seconds() {
        use calamine::ExcelDateTimeType::{DateTime, TimeDelta};
        for (days, kind, text) in [
            (0.395833, DateTime, "09:30"),
            (34_215.0 / 86_400.0, DateTime, "09:30:15"),
            (46_143.0, DateTime, "2026-05-01"),
            (46_143.0 + 34_215.0 / 86_400.0, DateTime, "2026-05-01T09:30:15"),
            (46_143.999_999, DateTime, "2026-05-02T00:00"),
            (1.5, TimeDelta, "36:00"),
        ] {
            let cell = Data::DateTime(ExcelDateTime::new(days, kind, false));
            assert_eq!(text_of_cell(&cell).unwrap(), text);
        }
    }

    #[test]
    fn every_mistake_is_found_before_any_row_runs() {
        for (text, told) in [
            ("full_name\nAda", "no column is for the input price"),
            (
                "full_name,price\nAda,1\n\nBob,x\n,3",
                "row 4: the input price must be a number such as 12.5, not \"x\"; row 5: the input full_name is empty",
            ),
            ("full_name,price\nAda,1,5", "row 2: it has more cells than there are headings"),
            ("price,full_name\n1,\"Ada\n2,Bob", "row 2: a quote is not closed"),
            ("full_name,price,Price\nAda,1,2", "the input price is given twice"),
            ("full_name,price\n", "it has no rows"),
        ] {
            assert_eq!(rows_of("a.csv", text.as_bytes()).unwrap_err(), told);
        }
    }
}

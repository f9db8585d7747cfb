//! A workbook as text: each sheet under a heading, as CSV.

use std::collections::BTreeMap;
use std::io::Cursor;

use calamine::{
    Data, ExcelDateTime, Range, Reader, SheetType, SheetVisible, Sheets, Xls, XlsError, Xlsx,
    XlsxError, open_workbook_auto_from_rs,
};
use ssfmt::{FormatOptions, NumberFormat};

use crate::Failure;

/// Rows are reported in runs, so that the limit on text does not lose a sheet's start.
const ROWS_IN_RUN: usize = 500;

/// The cells that are not empty, by row and column.
type Cells = BTreeMap<(u32, u32), String>;

/// Texts that make up the whole when they are joined.
pub fn read(file: &[u8]) -> Result<Vec<String>, Failure> {
    let mut book = open_workbook_auto_from_rs(Cursor::new(file)).map_err(|_| why_closed(file))?;
    let mut sheets = book.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    let mut texts = Vec::new();
    for (number, sheet) in (1..).zip(&sheets) {
        let damaged =
            |_: calamine::Error| Failure::DamagedSheet(sheet.name.chars().take(100).collect());
        // A program that writes a formula may leave its value for Excel to work out.
        let formulas = book.worksheet_formula(&sheet.name).unwrap_or_default();
        let mut cells: Cells = placed(&formulas, |formula| format!("={formula}")).collect();
        let values = book.worksheet_range(&sheet.name).map_err(damaged)?;
        cells.extend(placed(&values, text_of));
        // The library tells the number formats of no other kind of workbook.
        if let Sheets::Xlsx(book) = &mut book {
            let formatting = format_numbers(book, &sheet.name, &values, &mut cells);
            formatting.map_err(|cause| damaged(cause.into()))?;
        }
        let rows = rows_of(&cells);
        let hidden = if sheet.visible == SheetVisible::Visible { "" } else { ", hidden" };
        let (name, count, size) = (&sheet.name, sheets.len(), rows.len());
        let plural = if size == 1 { "" } else { "s" };
        let gap = if number > 1 { "\n" } else { "" };
        texts.push(format!(
            "{gap}--- sheet {number} of {count}: {name:?}, {size} row{plural}{hidden} ---\n"
        ));
        for run in rows.chunks(ROWS_IN_RUN) {
            texts.push(csv_of(run).ok_or(Failure::Crashed)?);
        }
    }
    if texts.is_empty() { Err(Failure::NoSpreadsheet) } else { Ok(texts) }
}

/// A format holds part of a number's meaning: the zeros of a postcode, a currency, a percent sign.
fn format_numbers(
    book: &mut Xlsx<Cursor<&[u8]>>,
    sheet: &str,
    values: &Range<Data>,
    cells: &mut Cells,
) -> Result<(), XlsxError> {
    let mut reader = book.worksheet_cells_reader(sheet)?;
    let formats = Vec::from_iter(reader.styles().iter().map(|style| {
        let code = &style.number_format.as_ref()?.format_code;
        let is_plain = ["general", "@"].iter().any(|plain| code.eq_ignore_ascii_case(plain));
        NumberFormat::parse(code).ok().filter(|_| !is_plain)
    }));
    let options = FormatOptions::default();
    while let Some((row, column, style)) = reader.next_style_id()? {
        if let Some(Some(format)) = formats.get(style)
            && let Some(Data::Float(number)) = values.get_value((row, column))
            && let Ok(shown) = format.try_format(*number, &options)
            && !shown.trim().is_empty()
        {
            cells.insert((row, column), shown.trim().to_owned());
        }
    }
    Ok(())
}

fn why_closed(file: &[u8]) -> Failure {
    let is_encrypted = matches!(Xlsx::new(Cursor::new(file)), Err(XlsxError::Password))
        || matches!(Xls::new(Cursor::new(file)), Err(XlsError::Password));
    if is_encrypted { Failure::Encrypted } else { Failure::NoSpreadsheet }
}

fn placed<T: calamine::CellType>(
    range: &Range<T>,
    text_of: impl Fn(&T) -> String,
) -> impl Iterator<Item = ((u32, u32), String)> {
    let (top, left) = range.start().unwrap_or_default();
    let cells = range.used_cells();
    cells.map(move |(row, column, cell)| ((top + row as u32, left + column as u32), text_of(cell)))
}

/// The smallest rectangle that holds the cells.
fn rows_of(cells: &Cells) -> Vec<Vec<&str>> {
    let span = |axis: fn(&(u32, u32)) -> u32| {
        Some(cells.keys().map(axis).min()?..=cells.keys().map(axis).max()?)
    };
    let Some((rows, columns)) = span(|place| place.0).zip(span(|place| place.1)) else {
        return Vec::new();
    };
    let cell = |row, column| cells.get(&(row, column)).map_or("", String::as_str);
    rows.map(|row| columns.clone().map(|column| cell(row, column)).collect()).collect()
}

fn csv_of(rows: &[Vec<&str>]) -> Option<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    rows.iter().try_for_each(|row| writer.write_record(row)).ok()?;
    String::from_utf8(writer.into_inner().ok()?).ok()
}

fn text_of(cell: &Data) -> String {
    match cell {
        Data::DateTime(time) => time_of(time).unwrap_or_else(|| cell.to_string()),
        // A spreadsheet shows 15 digits, and so hides that 0.1 + 0.2 is not quite 0.3.
        Data::Float(number) if number.fract() != 0.0 => {
            format!("{number:.14e}").parse().unwrap_or(*number).to_string()
        }
        Data::Bool(value) => value.to_string().to_uppercase(),
        _ => cell.to_string(),
    }
}

/// A file holds a date as a count of days.
fn time_of(time: &ExcelDateTime) -> Option<String> {
    let days = time.as_f64();
    if time.is_duration() || (0.0..1.0).contains(&days) {
        let (sign, seconds) =
            (if days < 0.0 { "-" } else { "" }, (days.abs() * 86_400.0).round() as u64);
        return Some(format!(
            "{sign}{:02}:{:02}:{:02}",
            seconds / 3600,
            seconds / 60 % 60,
            seconds % 60
        ));
    }
    let moment = time.as_datetime()?;
    Some(if days.fract() == 0.0 { moment.date().to_string() } else { moment.to_string() })
}

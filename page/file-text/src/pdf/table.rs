//! Lines with several cells as a table, in which each value stays under its heading.

use super::lines::{Cell, Line};

/// How many ems below a row the next may lie, if it has several cells, and if it has one.
const ROW_DISTANCE: f64 = 4.0;
const WRAP_DISTANCE: f64 = 1.7;

#[derive(Clone, Copy)]
struct Column {
    left: f64,
    right: f64,
}

impl Column {
    fn holds(self, cell: &Cell) -> bool {
        cell.left < self.right && self.left < cell.right
    }
}

/// How many of the first lines are a table's rows.
pub fn row_count(lines: &[Line]) -> usize {
    let Some(mut full) = lines.first().filter(|line| line.cells.len() > 1) else { return 0 };
    for (index, (above, line)) in lines.iter().zip(&lines[1..]).enumerate() {
        let distance = (line.baseline - above.baseline) / line.size.max(above.size);
        let is_row = match &line.cells[..] {
            [only] => {
                let own = Column { left: only.left, right: only.right };
                let is_narrow = full.cells.iter().filter(|cell| own.holds(cell)).count() < 2;
                // Outside the table, a value of a later column would lose its heading.
                let is_indented = only.left > full.cells[0].right;
                is_narrow && distance < if is_indented { ROW_DISTANCE } else { WRAP_DISTANCE }
            }
            _ => {
                full = line;
                distance < ROW_DISTANCE
            }
        };
        if !is_row {
            return index + 1;
        }
    }
    lines.len()
}

pub fn render(rows: &[Line]) -> String {
    let columns = columns(rows);
    let mut grid: Vec<_> = rows.iter().map(|row| spread(row, &columns)).collect();
    join_lone_headings(&mut grid);
    let rows: Vec<_> = grid.iter().map(|row| format!("| {} |", row.join(" | "))).collect();
    rows.join("\n")
}

/// The fullest rows come first, so that a cell that spans columns does not merge them.
fn columns(rows: &[Line]) -> Vec<Column> {
    let mut fullest: Vec<_> = rows.iter().collect();
    fullest.sort_by_key(|row| std::cmp::Reverse(row.cells.len()));
    let mut columns: Vec<Column> = Vec::new();
    for cell in fullest.into_iter().flat_map(|row| &row.cells) {
        let mut holding = columns.iter_mut().filter(|column| column.holds(cell));
        match (holding.next(), holding.next()) {
            (None, _) => columns.push(Column { left: cell.left, right: cell.right }),
            (Some(only), None) => {
                *only = Column { left: only.left.min(cell.left), right: only.right.max(cell.right) }
            }
            _ => {}
        }
    }
    columns.sort_by(|one, other| one.left.total_cmp(&other.left));
    columns
}

fn spread(row: &Line, columns: &[Column]) -> Vec<String> {
    let mut texts = vec![String::new(); columns.len()];
    for cell in &row.cells {
        // A cell of no width is in no column.
        let index = columns.iter().position(|column| column.holds(cell));
        let text = &mut texts[index.unwrap_or_else(|| {
            columns.iter().rposition(|column| column.left <= cell.left).unwrap_or_default()
        })];
        if !text.is_empty() {
            text.push(' ');
        }
        text.push_str(&cell.text.replace('|', "\\|"));
    }
    texts
}

/// A heading may be aligned so unlike its values that the two do not overlap.
fn join_lone_headings(grid: &mut [Vec<String>]) {
    let Some((headings, body)) = grid.split_first_mut() else { return };
    let mut index = 0;
    while index < headings.len() {
        let is_lone = !body.is_empty() && body.iter().all(|row| row[index].is_empty());
        let lacks_heading = |at: &usize| headings.get(*at).is_some_and(String::is_empty);
        // A first column of row names often has no heading, and needs none.
        let before = index.checked_sub(1).filter(|at| *at > 0);
        match [Some(index + 1), before].into_iter().flatten().find(lacks_heading) {
            Some(values) if is_lone => {
                headings.swap(index, values);
                headings.remove(index);
                body.iter_mut().for_each(|row| drop(row.remove(index)));
            }
            _ => index += 1,
        }
    }
}

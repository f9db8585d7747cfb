//! Each value stays under its heading, in the order of the screen, and a part is called a part.

use super::*;

#[tokio::test]
async fn headers_spans_and_empty_cells_keep_their_columns() {
    let rig = SharedRig::start().await;
    let agent = Agent::on(&rig, "<table>
        <thead><tr><th><th colspan=2>2025<th rowspan=2 aria-sort=descending>Price<tr><th>dept<th>Q1<th>Q2</thead>
        <tfoot><tr><th>Sum<td>1<td>2<td>3</tfoot>
        <tbody><tr><th rowspan=2>IT<td>10<td><td>a|b
        <tr><td hidden>x<td>20<td><a href=/a>21</a><td>22
        <tr><th>Ops<td colspan=2>closed<td><p>31<p>net</table>").await;
    let expected = r"| dept | 2025 / Q1 | 2025 / Q2 | Price (sorted descending) |
|-|-|-|-|
| IT | 10 | | a\|b |
| IT | 20 | [21](/a) | 22 |
| Ops | closed | | 31<br>net |
| Sum | 1 | 2 | 3 |";
    assert_eq!(markdown_of(&agent).await, expected);
    let tree = tree_of(&agent).await;
    assert_has(
        &tree,
        &[
            r#"columnheader "Price" [sort=descending] [rowspan=2]"#,
            r#"cell "20" [column="2025 / Q1"]"#,
            r#"link "21" [column="2025 / Q2"]"#,
            r#"cell "closed" [colspan=2]"#,
        ],
    );
    assert!(tree.find("Ops") < tree.find("Sum"), "{tree}");
}

#[tokio::test]
async fn the_first_row_on_screen_tells_the_headings_that_have_scrolled_away() {
    let rig = SharedRig::start().await;
    let rows: String = (0..200).map(|n| format!("<tr><td>Item {n}<td>{n}")).collect();
    let html = format!("<table cellspacing=5><tr><th>Name<th>Stock{rows}</table>");
    let agent = Agent::on(&rig, &html).await;
    assert!(!agent.text().await.contains("[column"));
    for into_view in ["scrollIntoView()", "scrollIntoView(); scrollBy(0, -2)"] {
        agent.evaluate(&format!("document.querySelectorAll('tr')[101].{into_view}")).await;
        assert_has(&tree_of(&agent).await, &[r#"cell "100" [column="Stock"]"#]);
    }
}

#[tokio::test]
async fn a_grid_is_read_by_its_indices_and_says_how_many_rows_it_has() {
    let rig = SharedRig::start().await;
    let row = |index: u8, left: u8, column: u8, text: &str| {
        format!(
            "<div role=row aria-rowindex={index} style='position:absolute;top:{index}em;left:{left}em'>\
             <span role=gridcell aria-colindex={column}>{text}</span></div>"
        )
    };
    let (pinned, rest) =
        (row(3, 0, 1, "Bo") + &row(2, 0, 1, "Ada"), row(2, 9, 3, "5") + &row(3, 5, 2, "7"));
    let agent = Agent::on(&rig, &format!("<div role=grid aria-rowcount=101 style='position:relative;height:6em'>
        <div role=row aria-rowindex=1><span role=columnheader aria-colindex=1>Name</span>
        <span role=columnheader aria-colindex=2>Debit</span> <span role=columnheader aria-colindex=3>Credit</span></div>
        <div>{pinned}</div><div>{rest}</div></div>")).await;
    let expected = "| Name | Debit | Credit |\n|-|-|-|\n| Ada | | 5 |\n| Bo | 7 | |\n\n(Partial: 2 of 100 rows)";
    assert_eq!(markdown_of(&agent).await, expected);
    assert_has(&agent.call("read", json!({})).await["text"].to_string(), &["warning: partial"]);
    let tree = tree_of(&agent).await;
    assert_has(
        &tree,
        &[
            r#"[partial="2 of 100 rows"]"#,
            "[rowindex=\"2\"]\n    gridcell \"5\" [column=\"Credit\"]",
        ],
    );
    assert!(tree.find("Ada") < tree.find("Bo"), "{tree}");
}

#[tokio::test]
async fn boxes_that_line_up_are_a_table() {
    let rig = SharedRig::start().await;
    let agent = Agent::new(&rig, "agent").await;
    for layout in [
        "<div style='display:grid;grid-template-columns:repeat(3,90px)'><p>Item<p>In<p>Out<p>Rent<p><p>500</div>",
        "<style>.row { display: flex } p { width: 90px }</style>
         <div><div class=row><p>Item<p>In<p>Out</div><div class=row><p>Rent<p><p>500</div></div>",
        "<style>.row { display: table-row } p { display: table-cell }</style>
         <div style='display:table'><div class=row><p>Item<p>In<p>Out</div><div class=row><p>Rent<p><p>500</div></div>",
    ] {
        agent.goto(&rig.site.page(layout)).await;
        assert_eq!(markdown_of(&agent).await, "| Item | In | Out |\n| Rent | | 500 |", "{layout}");
        assert_has(&tree_of(&agent).await, &[r#"text "500" [column="Out"]"#]);
    }
}

#[tokio::test]
async fn a_list_that_keeps_room_for_more_rows_is_partial() {
    let rig = SharedRig::start().await;
    let agent = Agent::new(&rig, "agent").await;
    let rows = |count: usize| "<div style='height:20px'>Row</div>".repeat(count);
    let framed = |inner: String| format!("<div style='height:100px;overflow:auto'>{inner}</div>");
    let column =
        |count| format!("<td valign=top><div style='min-height:4000px'>{}</div>", rows(count));
    let members = "<li aria-setsize=50>Member".repeat(4);
    for (html, is_partial) in [
        (framed(format!("<div style='height:9000px'>{}</div>", rows(8))), true),
        (framed(format!("{}<div style='height:9000px'></div>", rows(8))), true),
        (framed(format!("<div style='padding-bottom:9000px'>{}</div>", rows(8))), true),
        (format!("<div style='height:90000px'>{}</div>", rows(70)), true),
        (format!("<ul>{members}</ul>"), true),
        (format!("<div style='min-height:90000px'>{}</div>", rows(70)), true),
        (format!("<table><tr>{}{}</table>", column(70), column(200)), false),
        (framed(rows(80)), false),
        (framed(format!("<div style='height:170px'>{}</div>", rows(3))), false),
    ] {
        agent.goto(&rig.site.page(&html)).await;
        let told = (
            agent.text().await.contains("[partial="),
            markdown_of(&agent).await.contains("(Partial"),
        );
        assert_eq!(told, (is_partial, is_partial), "{html}");
    }
}

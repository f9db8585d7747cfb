//! Small PDF files, written by hand.

/// The operators that draw one line in Helvetica, `y` points above the foot of the page.
pub fn line(y: u32, text: &str) -> String {
    format!("BT /F1 12 Tf 72 {y} Td ({text}) Tj ET ")
}

/// The operators that cover a page with a picture.
pub const PICTURE: &str = "q 612 0 0 792 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q ";

/// A file with one line on each page.
pub fn of_lines(lines: &[&str]) -> Vec<u8> {
    of_pages(&lines.iter().map(|text| line(700, text)).collect::<Vec<_>>())
}

/// A file with the operators of each page.
pub fn of_pages(pages: &[String]) -> Vec<u8> {
    of_streams(&pages.iter().map(|page| stream("", page)).collect::<Vec<_>>(), "")
}

pub fn stream(entries: &str, data: &str) -> String {
    format!("<<{entries}/Length {}>>\nstream\n{data}\nendstream", data.len())
}

/// A file with a page for each stream. Stream `n` is also the form `/Xn`. `/F2` is a Japanese font
/// that is not embedded, and `/F3` a font that names no characters.
pub fn of_streams(streams: &[String], trailer: &str) -> Vec<u8> {
    let each = |entry: fn(usize) -> String| (0..streams.len()).map(entry).collect::<String>();
    let wide_font = |encoding: &str, ordering: &str| {
        format!(
            "<</Type/Font/Subtype/Type0/BaseFont/Gothic/Encoding/{encoding}/DescendantFonts[\
             <</Type/Font/Subtype/CIDFontType0/BaseFont/Gothic/FontDescriptor<</Flags 4>>\
             /CIDSystemInfo<</Registry(Adobe)/Ordering({ordering})/Supplement 2>>>>]>>"
        )
    };
    let mut objects = vec![
        "<</Type/Catalog/Pages 2 0 R>>".to_owned(),
        format!(
            "<</Type/Pages/Kids[{}]/Count {}>>",
            each(|n| format!("{} 0 R ", 4 + 2 * n)),
            streams.len()
        ),
        format!(
            "<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>/F2{}/F3{}>>/XObject<<{}>>>>",
            wide_font("90ms-RKSJ-H", "Japan1"),
            wide_font("Identity-H", "Identity"),
            each(|n| format!("/X{n} {} 0 R", 5 + 2 * n))
        ),
    ];
    for stream in streams {
        let page = "/Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources 3 0 R";
        objects.extend([format!("<<{page}/Contents {} 0 R>>", objects.len() + 2), stream.clone()]);
    }
    let (mut file, mut index) = ("%PDF-1.4\n".to_owned(), "0000000000 65535 f \n".to_owned());
    for (number, object) in (1..).zip(&objects) {
        index += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    let (size, start) = (objects.len() + 1, file.len());
    format!("{file}xref\n0 {size}\n{index}trailer<</Size {size}/Root 1 0 R{trailer}>>\nstartxref\n{start}\n%%EOF\n")
        .into_bytes()
}

/// A file that the empty password does not open.
pub fn encrypted() -> Vec<u8> {
    let key = "ab".repeat(32);
    let trailer =
        format!("/ID[<01><01>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{key}>/U<{key}>>>");
    of_streams(&[stream("", &line(700, "Hidden"))], &trailer)
}

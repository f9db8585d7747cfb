//! The PDF parser's process, with no browser.

use std::time::Duration;

use tabwire_file_text::{Extraction, Failure, Flaw, Limits, Text};
use tabwire_tests::pdf::{self, PICTURE, line, stream};

use crate::prelude::*;

async fn extract(file: &[u8], limits: Limits) -> Text {
    let mut extraction =
        Extraction::start(&Home::binary(), tabwire_file_text::Format::Pdf, limits).unwrap();
    extraction.write(file).await;
    extraction.finish(TIMEOUT).await
}

#[tokio::test]
async fn a_page_gives_what_a_person_sees_or_says_why_not() {
    let seen = line(700, "Seen");
    let cases = [
        (format!("{seen}1 g {}0 g 3 Tr {}", line(600, "White"), line(500, "Unseen")), "Seen", None),
        (
            format!("{seen}{}0 0 9 9 re W n {}", line(900, "Off"), line(600, "Clipped")),
            "Seen",
            None,
        ),
        (format!("0 690 300 30 re f 1 g {seen}"), "Seen", None),
        (format!("2 Tr {seen}{seen}"), "Seen", None),
        (format!("0 1 -1 0 750 0 cm {seen}{}", line(686, "Next")), "Seen\nNext", None),
        ("BT /F2 12 Tf 72 700 Td <93fa967b8cea> Tj ET".to_owned(), "日本語", None),
        (format!("/Span<</ActualText<feff0915093f>>>BDC {seen}EMC"), "कि", None),
        (String::new(), "", None),
        (PICTURE.to_owned(), "", Some(Flaw::NoTextLayer)),
        (format!("{PICTURE}3 Tr {seen}"), "Seen", Some(Flaw::MostlyPictures)),
        (
            "BT /F3 12 Tf 72 700 Td <0001> Tj ET".to_owned(),
            "\u{fffd}",
            Some(Flaw::UnknownCharacters),
        ),
    ];
    let pages: Vec<_> = cases.iter().map(|(page, ..)| page.clone()).collect();
    let text = extract(&pdf::of_pages(&pages), Limits::default()).await;
    assert_eq!(text.failure, None);
    let read: Vec<_> = text.pages.iter().map(|page| (page.text.as_str(), page.flaw)).collect();
    assert_eq!(read, cases.map(|(_, text, flaw)| (text, flaw)));
}

#[tokio::test]
async fn a_file_that_does_not_open_names_the_cause() {
    for (file, failure) in [
        (pdf::encrypted(), Failure::Encrypted),
        (b"%PDF-1.4 and no more".to_vec(), Failure::Damaged),
        (Vec::new(), Failure::Damaged),
        (vec![b' '; tabwire_file_text::MAX_FILE_BYTES + 100_000], Failure::TooLarge),
    ] {
        assert_eq!(extract(&file, Limits::default()).await.failure, Some(failure));
    }
}

#[tokio::test]
async fn a_bomb_ends_at_a_limit_and_keeps_the_pages_before_it() {
    let first = stream("", &line(700, "First"));
    // Each four digits make 128 bytes.
    let spaces = "8120".repeat(200_000) + "80>";
    let packed = stream("/Filter[/ASCIIHexDecode/RunLengthDecode]", &spaces);
    let swelling = pdf::of_streams(&[first.clone(), packed], "");
    let text = extract(&swelling, Limits { memory_megabytes: 16, ..Limits::default() }).await;
    assert_eq!((text.pages.len(), text.failure), (1, Some(Failure::OutOfMemory(16))));

    // Each form draws the next a hundred times.
    let form = |n: usize| {
        stream("/Subtype/Form/BBox[0 0 612 792]", &format!("/X{} Do ", n + 1).repeat(100))
    };
    let endless = pdf::of_streams(&(0..8).map(form).collect::<Vec<_>>(), "");
    let time = Duration::from_millis(500);
    let text = extract(&endless, Limits { time, ..Limits::default() }).await;
    assert_eq!(text.failure, Some(Failure::OutOfTime(time)));

    let wordy = format!("/Span<</ActualText({})>>BDC {}EMC", "x".repeat(7 << 20), line(700, "x"));
    let text = extract(&pdf::of_streams(&[first, stream("", &wordy)], ""), Limits::default()).await;
    assert_eq!((text.pages.len(), text.failure), (1, Some(Failure::TooMuchText)));
}

//! The links between the pages.

use std::collections::HashSet;

use super::Page;

#[test]
fn each_leads_somewhere_and_each_page_is_led_to() {
    let pages = Page::all();
    let (mut broken, mut reached) = (Vec::new(), HashSet::new());
    for page in &pages {
        for link in links(page).filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let path =
                if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            let path = path.canonicalize().ok();
            let target = pages.iter().find(|page| Some(&page.path) == path.as_ref());
            let has_anchor = || target.is_some_and(|page| anchors(page).any(|own| own == anchor));
            if path.is_none() || !anchor.is_empty() && !has_anchor() {
                broken.push(format!("{}: {link}", page.path.display()));
            }
            reached.extend(path.filter(|path| *path != page.path));
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
    // The first is the README.
    for page in &pages[1..] {
        assert!(reached.contains(&page.path), "no link leads to {}", page.path.display());
    }
}

fn links(page: &Page) -> impl Iterator<Item = &str> {
    let outside_code = page.prose.iter().flat_map(|line| line.split('`').step_by(2));
    outside_code.flat_map(|text| text.split("](").skip(1)).filter_map(|rest| rest.split(')').next())
}

/// As GitHub makes them of headings.
fn anchors(page: &Page) -> impl Iterator<Item = String> {
    page.prose.iter().filter(|line| line.starts_with('#')).map(|heading| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    })
}

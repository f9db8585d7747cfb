//! Gives a recorded action the indexes of today's page.

use tabwire_sdk::page::{Page, Ref, Source, VerifyAttribute};
use url::Url;

use super::{Kind, Step};
use crate::browser::BrowserState;
use crate::element::{Fitting, Hints, Miss, RecordedElement};

/// Today's indexes of a step's elements.
#[derive(Clone, Copy, Debug, Default)]
pub struct Aim {
    /// The one that it acts on.
    pub index: Option<u64>,
    /// The one that it drops that on.
    pub drop_index: Option<u64>,
}

/// Why an action cannot be aimed.
pub struct Obstacle {
    pub cause: String,
    pub is_ambiguous: bool,
}

fn absent(cause: String) -> Obstacle {
    Obstacle { cause, is_ambiguous: false }
}

pub async fn aim(step: &Step, now: &BrowserState, page: &Page) -> Result<Aim, Obstacle> {
    check_host(step, now)?;
    let element = step.element.as_ref();
    let elements = [element, element.and_then(|element| element.drop_target.as_deref())];
    let hints = Hints { result: &step.result, goal: &step.goal };
    let mut indexes = [None, None];
    for place in 0..indexes.len() {
        if !step.needs[place] {
            continue;
        }
        let element = elements[place]
            .ok_or_else(|| absent("the history does not say which element it was".to_owned()))?;
        let found = match element.role {
            Some(_) => element.find_in(now),
            None => match element.fitting_by_markup(now, hints) {
                Fitting::Clear(index) => Ok(index),
                Fitting::Unclear(alike) => tell_apart(element, &alike, page).await,
            },
        };
        indexes[place] = Some(found.map_err(|miss| obstacle(&miss, element, now))?);
    }
    let [index, drop_index] = indexes;
    Ok(Aim { index, drop_index })
}

fn check_host(step: &Step, now: &BrowserState) -> Result<(), Obstacle> {
    let urls = match step.tab {
        Some(id) => {
            step.page.tabs.get(id).zip(now.tabs.get(id)).map(|(then, now)| (then, &now.url))
        }
        None => (step.element.is_some() || step.kind == Kind::Trigger)
            .then_some((&step.page.url, &now.url)),
    };
    let host = |url: &str| Some(Url::parse(url).ok()?.host_str()?.to_owned());
    match urls.and_then(|(then, now)| host(then).filter(|then| Some(then) != host(now).as_ref())) {
        Some(then) => {
            Err(absent(format!("it was recorded on {then}, and the tab shows another site")))
        }
        None => Ok(()),
    }
}

/// A handler or a value often names its row. Only the page can be asked for those.
async fn tell_apart(element: &RecordedElement, alike: &[u64], page: &Page) -> Result<u64, Miss> {
    let miss = || if alike.is_empty() { Miss::Absent } else { Miss::Ambiguous(alike.len()) };
    // A handler with no literal in it is the same in every row.
    let names_something = |(name, value): (&String, &String)| {
        name == "value" || value.contains(|it: char| it.is_ascii_digit() || "'\"`".contains(it))
    };
    if !element.omitted_attributes().any(names_something) {
        return Err(miss());
    }
    let mut found = Vec::new();
    'alike: for &index in alike {
        for (name, value) in element.omitted_attributes() {
            let (attr, value) = (name.clone(), Some(value.clone()));
            let claim = VerifyAttribute { target: Ref(index).into(), attr, value };
            match page.verify_attribute(claim).await.map_err(|_| miss())?.failure {
                Some(mismatch) if mismatch.source == Source::App => continue 'alike,
                Some(_) => return Err(miss()),
                None => {}
            }
        }
        found.push(index);
    }
    match found[..] {
        [] => Err(Miss::Absent),
        [one] => Ok(one),
        _ => Err(Miss::Ambiguous(found.len())),
    }
}

fn obstacle(miss: &Miss, element: &RecordedElement, now: &BrowserState) -> Obstacle {
    let cause = match miss {
        Miss::Absent => {
            return absent(now.problem.clone().unwrap_or(format!("the page has no {element}")));
        }
        Miss::Ambiguous(1) => format!("the history does not say in which row {element} was"),
        Miss::Ambiguous(count) => format!("{count} elements fit {element}"),
    };
    Obstacle { cause: format!("the target is ambiguous: {cause}"), is_ambiguous: true }
}

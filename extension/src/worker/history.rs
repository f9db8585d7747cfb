//! The browsing history.

use std::collections::BTreeSet;

use js_sys::Date;
use serde::Deserialize;
use serde_json::{Value, json};
use tabwire_backend::policy::Access;
use tabwire_backend::state::Millis;
use tabwire_protocol::methods::{GetUserHistory, HistoryEntry};
use tabwire_protocol::{RpcError, SessionId};

use super::state::read;
use crate::{chrome, time};

const DEFAULT_LIMIT: u32 = 100;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Item {
    url: String,
    title: Option<String>,
    #[serde(default)]
    last_visit_time: Millis,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Visit {
    #[serde(default)]
    visit_time: Millis,
}

pub async fn search(
    session: &SessionId,
    search: GetUserHistory,
) -> Result<Vec<HistoryEntry>, RpcError> {
    let limit = search.limit.filter(|limit| *limit > 0).unwrap_or(DEFAULT_LIMIT);
    let mut query = json!({
        // With no start, Chrome searches only the last 24 hours.
        "startTime": date("from", search.from.as_deref())?.unwrap_or(0.0).max(0.0),
    });
    let to = date("to", search.to.as_deref())?;
    if let Some(to) = to {
        // Chrome takes zero for no end at all.
        query["endTime"] = to.max(1.0).into();
    }
    let (limit, mut items) = (limit.min(i32::MAX as u32) as usize, Vec::new());
    for words in search.searches() {
        query["text"] = words.into();
        items.extend(open_items(session, query.clone(), limit).await?);
    }
    let mut urls = BTreeSet::new();
    items.retain(|item| urls.insert(item.url.clone()));
    // Chrome gives each URL's latest visit, which may be after the time asked about.
    let to = to.unwrap_or(Millis::INFINITY);
    for item in items.iter_mut().filter(|item| item.last_visit_time > to) {
        let visits: Vec<Visit> =
            chrome::call("history.getVisits", (json!({ "url": item.url }),)).await?;
        let times = visits.iter().map(|visit| visit.visit_time).filter(|time| *time <= to);
        item.last_visit_time = times.reduce(Millis::max).unwrap_or(item.last_visit_time);
    }
    items.sort_by(|a, b| b.last_visit_time.total_cmp(&a.last_visit_time));
    items.truncate(limit);
    let describe = |item: Item| {
        let (title, url) =
            read(|state| state.listed(session, item.title.unwrap_or_default(), item.url));
        HistoryEntry {
            url,
            title: Some(title).filter(|title| !title.is_empty()),
            date_visited: time::iso(item.last_visit_time).unwrap_or_default(),
        }
    };
    Ok(items.into_iter().map(describe).collect())
}

/// The newest `limit` items that are not off limits.
async fn open_items(
    session: &SessionId,
    mut query: Value,
    limit: usize,
) -> Result<Vec<Item>, RpcError> {
    let words = query["text"].as_str().unwrap_or_default().to_lowercase();
    let mut asked = limit;
    loop {
        query["maxResults"] = asked.into();
        let mut items: Vec<Item> = chrome::call("history.search", (&query,)).await?;
        let is_all = items.len() < asked;
        read(|state| {
            let access = state.access(session).without_model();
            items.retain(|item| {
                !access.limits_sites()
                    || (!Access::follows_creator(&item.url) && access.verdict(&item.url).is_open())
            });
            // A match in a part that a model may not see would let it guess at that part.
            items.retain(|item| {
                let (title, url) =
                    state.listed(session, item.title.clone().unwrap_or_default(), item.url.clone());
                let shown = format!("{title} {url}").to_lowercase();
                !state.is_model(session)
                    || words.split_whitespace().all(|word| shown.contains(word))
            });
        });
        if is_all || items.len() >= limit {
            items.truncate(limit);
            return Ok(items);
        }
        asked = asked.saturating_mul(8).min(i32::MAX as usize);
    }
}

fn date(field: &str, text: Option<&str>) -> Result<Option<Millis>, RpcError> {
    match text.filter(|text| !text.is_empty()).map(Date::parse) {
        Some(time) if time.is_nan() => Err(RpcError::invalid_params(format!(
            "getUserHistory requires {field} to be a valid date"
        ))
        .with_hint("write it like 2026-05-01 or 2026-05-01T09:30:00Z")),
        time => Ok(time),
    }
}

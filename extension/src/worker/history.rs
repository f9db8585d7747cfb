//! The browsing history.

use js_sys::Date;
use serde::Deserialize;
use serde_json::json;
use tabwire_protocol::RpcError;
use tabwire_protocol::methods::{GetUserHistory, HistoryEntry};

use super::with;
use crate::state::Millis;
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

pub async fn search(search: GetUserHistory) -> Result<Vec<HistoryEntry>, RpcError> {
    with(|worker| worker.require_unpaused())?;
    let limit = search.limit.filter(|limit| *limit > 0).unwrap_or(DEFAULT_LIMIT);
    let mut query = json!({
        "text": search.query.unwrap_or_default(),
        "maxResults": limit.min(i32::MAX as u32),
        // With no start, Chrome searches only the last 24 hours.
        "startTime": date("from", search.from)?.unwrap_or(0.0).max(0.0),
    });
    if let Some(to) = date("to", search.to)? {
        // Chrome takes zero for no end at all.
        query["endTime"] = to.max(1.0).into();
    }
    let mut items: Vec<Item> = chrome::call("history.search", (query,)).await?;
    items.sort_by(|a, b| b.last_visit_time.total_cmp(&a.last_visit_time));
    let describe = |item: Item| HistoryEntry {
        url: item.url,
        title: item.title.filter(|title| !title.is_empty()),
        date_visited: time::iso(item.last_visit_time).unwrap_or_default(),
    };
    Ok(items.into_iter().map(describe).collect())
}

fn date(field: &str, text: Option<String>) -> Result<Option<Millis>, RpcError> {
    match text.filter(|text| !text.is_empty()).map(|text| Date::parse(&text)) {
        Some(time) if time.is_nan() => Err(RpcError::invalid_params(format!(
            "getUserHistory requires {field} to be a valid date"
        ))
        .with_hint("write it like 2026-05-01 or 2026-05-01T09:30:00Z")),
        time => Ok(time),
    }
}

//! The `Network` domain.

use std::collections::BTreeMap;

use super::Empty;

/// The headers that would sign their reader in. The two of cookies come first.
pub const CREDENTIAL_HEADERS: [&str; 4] = ["cookie", "set-cookie", "authorization", "proxy-authorization"];

domain! {
    commands {
        "Network.enable": Enable { max_total_buffer_size: Option<u32>, max_resource_buffer_size: Option<u32>, max_post_data_size: Option<u32> } => Empty,
        "Network.disable": Disable {} => Empty,
        "Network.setBypassServiceWorker": SetBypassServiceWorker { bypass: bool } => Empty,
        "Network.getCookies": GetCookies { urls: Vec<String> } => Empty,
        "Network.getRequestPostData": GetRequestPostData { request_id: String } => PostData,
        "Network.getResponseBody": GetResponseBody { request_id: String } => ResponseBody,
        "Network.emulateNetworkConditions": EmulateNetworkConditions { offline: bool, latency: u32, download_throughput: i32, upload_throughput: i32 } => Empty,
        "Network.setBlockedURLs": SetBlockedUrls { urls: Vec<String> } => Empty,
        "Network.setCacheDisabled": SetCacheDisabled { cache_disabled: bool } => Empty,
        "Network.setExtraHTTPHeaders": SetExtraHttpHeaders { headers: BTreeMap<String, String> } => Empty,
        "Network.setUserAgentOverride": SetUserAgentOverride { user_agent: String } => Empty,
        "Network.emulateNetworkConditionsByRule": EmulateNetworkConditionsByRule { offline: bool, matched_network_conditions: Vec<NetworkConditions> } => Empty,
    }
    events {
        "Network.requestWillBeSent": RequestWillBeSent {
            request_id: String, loader_id: String, #[serde(rename = "documentURL")] document_url: String,
            request: Request, timestamp: f64, redirect_response: Option<Response>, r#type: Option<String>,
            frame_id: Option<String>,
            #[serde(default)] wall_time: f64,
        },
        "Network.responseReceived": ResponseReceived { request_id: String, response: Response, #[serde(default)] timestamp: f64 },
        "Network.loadingFinished": LoadingFinished { request_id: String, timestamp: f64, encoded_data_length: Option<serde_json::Number> },
        "Network.loadingFailed": LoadingFailed { request_id: String, timestamp: f64, error_text: String, canceled: Option<bool> },
        "Network.webSocketCreated": WebSocketCreated { request_id: String, url: String },
        "Network.dataReceived": DataReceived { request_id: String, data_length: u64 },
    }
    types {
        Request { url: String, method: String, #[serde(default)] headers: BTreeMap<String, String>, #[serde(default)] has_post_data: bool },
        Response { status: i64, headers: BTreeMap<String, String>, #[serde(default)] status_text: String, #[serde(default)] mime_type: String, #[serde(default)] protocol: String },
        PostData { post_data: String, #[serde(default)] base64_encoded: bool },
        ResponseBody { body: String, base64_encoded: bool },
        NetworkConditions { url_pattern: String, offline: bool, latency: f64, download_throughput: f64, upload_throughput: f64 },
    }
}

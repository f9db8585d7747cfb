//! The `Fetch` domain.

use std::collections::BTreeMap;

use super::Empty;

domain! {
    commands {
        #[derive(serde::Deserialize)] "Fetch.enable": Enable { patterns: Option<Vec<RequestPattern>>, handle_auth_requests: Option<bool> } => Empty,
        "Fetch.disable": Disable {} => Empty,
        "Fetch.continueRequest": ContinueRequest { request_id: String } => Empty,
        "Fetch.failRequest": FailRequest { request_id: String, error_reason: String } => Empty,
        "Fetch.continueRequest": ContinueWithHeaders { request_id: String, headers: Option<Vec<HeaderEntry>> } => Empty,
        #[derive(serde::Deserialize)] "Fetch.continueRequest": ContinueChanged {
            request_id: String, url: Option<String>, method: Option<String>, post_data: Option<String>,
            headers: Option<Vec<HeaderEntry>>, intercept_response: Option<bool>,
        } => Empty,
        "Fetch.continueResponse": ContinueResponse { request_id: String, response_code: Option<u16>, response_phrase: Option<String>, response_headers: Option<Vec<HeaderEntry>> } => Empty,
        "Fetch.continueWithAuth": ContinueWithAuth { request_id: String, auth_challenge_response: AuthChallengeResponse } => Empty,
        "Fetch.fulfillRequest": FulfillRequest { request_id: String, response_code: u16, response_headers: Vec<HeaderEntry>, body: String } => Empty,
    }
    events {
        "Fetch.requestPaused": RequestPaused {
            request_id: String, request: Request, #[serde(default)] frame_id: String, resource_type: String,
            network_id: Option<String>, redirected_request_id: Option<String>,
            response_error_reason: Option<String>, response_status_code: Option<u16>,
            response_status_text: Option<String>, response_headers: Option<Vec<HeaderEntry>>,
        },
        "Fetch.authRequired": AuthRequired { request_id: String, auth_challenge: AuthChallenge },
    }
    types {
        RequestPattern { url_pattern: Option<String>, resource_type: Option<String>, request_stage: Option<String> },
        Request {
            url: String, url_fragment: Option<String>, #[serde(default)] method: String,
            #[serde(default)] headers: BTreeMap<String, String>, has_post_data: Option<bool>,
            post_data_entries: Option<Vec<PostDataEntry>>,
        },
        PostDataEntry { bytes: Option<String> },
        HeaderEntry { name: String, value: String },
        AuthChallenge { source: Option<String> },
        AuthChallengeResponse { response: String, username: Option<String>, password: Option<String> },
    }
}

impl Enable {
    /// Holds only the requests for pages and frames.
    pub fn for_documents() -> Self {
        let pattern = RequestPattern { resource_type: Some("Document".into()), ..Default::default() };
        Self { patterns: Some(vec![pattern]), handle_auth_requests: None }
    }
}

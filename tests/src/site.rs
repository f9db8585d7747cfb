//! A web server on loopback that serves what a test gives it.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{Path, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use axum::routing::any;
use futures_util::{StreamExt, stream};
use tokio::net::TcpListener;
use tower_http::services::ServeDir;

#[derive(Clone)]
struct Resource {
    headers: Vec<(&'static str, String)>,
    body: Vec<u8>,
    never_ends: bool,
    /// The body of each request for it.
    requests: Vec<String>,
}

type Resources = Arc<Mutex<Vec<Resource>>>;

/// The browser finds it under any `.test` name, and each such name is a site of its own.
pub struct Site {
    port: u16,
    host_prefix: String,
    resources: Resources,
}

impl Site {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let site = Self { port, host_prefix: String::new(), resources: Resources::default() };
        let router = Router::new()
            .route("/{index}", any(respond))
            .route("/after/{millis}", any(respond_late))
            .route("/echo", any(echo))
            .with_state(Arc::clone(&site.resources));
        tokio::spawn(async { axum::serve(listener, router).await });
        site
    }

    /// Chrome shares renderers, cookies and zoom by host name, whatever the port. So tests in one
    /// browser each put a prefix before their `.test` names.
    pub(crate) fn with_host_prefix(self, prefix: &str) -> Self {
        Self { host_prefix: prefix.to_owned(), ..self }
    }

    /// The name that a host has in this site's URLs.
    pub fn host(&self, name: &str) -> String {
        if name.ends_with(".test") {
            format!("{}{name}", self.host_prefix)
        } else {
            name.to_owned()
        }
    }

    pub(crate) fn port(&self) -> u16 {
        self.port
    }

    /// Serves a folder on a port of its own, and returns its URL on `host`.
    pub async fn folder(host: &str, folder: impl AsRef<std::path::Path>) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{host}:{}", listener.local_addr().unwrap().port());
        assert!(
            folder.as_ref().is_dir(),
            "{} is missing; tests/run.sh installs it",
            folder.as_ref().display()
        );
        let router = Router::new().fallback_service(ServeDir::new(folder));
        tokio::spawn(async { axum::serve(listener, router).await });
        url
    }

    pub fn page(&self, html: &str) -> String {
        self.page_on("main.test", html)
    }

    pub fn page_on(&self, host: &str, html: &str) -> String {
        let html = format!("<!doctype html><meta charset=utf-8><body style='margin:0'>{html}");
        self.serve(host, &[("content-type", "text/html")], html)
    }

    /// A URL that answers with the headers and the body of its request.
    pub fn echo_on(&self, host: &str) -> String {
        format!("http://{}:{}/echo", self.host(host), self.port)
    }

    pub fn download(&self, name: &str, body: &str) -> String {
        self.serve(
            "main.test",
            &[("content-disposition", &format!("attachment; filename={name}"))],
            body,
        )
    }

    pub fn endless_download(&self) -> String {
        let url = self.download("endless.bin", &"x".repeat(100_000));
        self.resources.lock().unwrap().last_mut().unwrap().never_ends = true;
        url
    }

    /// The bodies of the requests that have come for a URL, under any host name.
    pub fn requests(&self, url: &str) -> Vec<String> {
        let index: usize = url.rsplit('/').next().unwrap().parse().unwrap();
        self.resources.lock().unwrap()[index].requests.clone()
    }

    /// With a `location` header it is a redirect. A `status` header sets its status.
    pub fn serve(
        &self,
        host: &str,
        headers: &[(&'static str, &str)],
        body: impl Into<Vec<u8>>,
    ) -> String {
        let headers = headers.iter().map(|(name, value)| (*name, (*value).to_owned())).collect();
        let mut resources = self.resources.lock().unwrap();
        resources.push(Resource {
            headers,
            body: body.into(),
            never_ends: false,
            requests: Vec::new(),
        });
        format!("http://{}:{}/{}", self.host(host), self.port, resources.len() - 1)
    }
}

async fn echo(headers: HeaderMap, body: String) -> String {
    let lines =
        headers.iter().map(|(name, value)| format!("{name}: {}\n", value.to_str().unwrap()));
    lines.chain([body]).collect()
}

/// A slow server.
async fn respond_late(Path(millis): Path<u64>) -> &'static str {
    tokio::time::sleep(std::time::Duration::from_millis(millis)).await;
    "Late answer"
}

async fn respond(
    State(resources): State<Resources>,
    Path(index): Path<usize>,
    sent: Bytes,
) -> Response {
    let found = resources.lock().unwrap().get_mut(index).map(|resource| {
        resource.requests.push(String::from_utf8_lossy(&sent).into_owned());
        resource.clone()
    });
    let Some(Resource { headers, body, never_ends, .. }) = found else {
        return Response::builder().status(StatusCode::NOT_FOUND).body("Not here".into()).unwrap();
    };
    let is_redirect = headers.iter().any(|(name, _)| *name == "location");
    let status = headers.iter().find(|(name, _)| *name == "status");
    let usual = if is_redirect { StatusCode::FOUND } else { StatusCode::OK };
    let response = Response::builder().status(status.map_or(usual, |it| it.1.parse().unwrap()));
    let body = match never_ends {
        true => Body::from_stream(
            stream::iter([Ok::<_, std::io::Error>(body)]).chain(stream::pending()),
        ),
        false => Body::from(body),
    };
    headers
        .into_iter()
        .fold(response, |response, (name, value)| response.header(name, value))
        .body(body)
        .unwrap()
}

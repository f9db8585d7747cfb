//! What stands in front of a fleet's browser: TLS, a token, and a connection that can break.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio_rustls::TlsAcceptor;

use super::*;

pub const TOKEN: &str = "s3cr3t-t0k3n";

pub struct Gateway {
    pub port: u16,
    pub certificate: PathBuf,
    browser: watch::Sender<Option<u16>>,
    dials: Arc<AtomicUsize>,
}

impl Gateway {
    pub async fn start(home: &Home, browser: &Headless) -> Self {
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=gateway \
                       -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE -keyout key.pem -out cert.pem";
        Run::of(home.command("openssl").args(request.split_whitespace())).await.ok();
        let certificate = home.path("cert.pem");
        let chain = vec![CertificateDer::from_pem_file(&certificate).unwrap()];
        let key = PrivateKeyDer::from_pem_file(home.path("key.pem")).unwrap();
        #[allow(deprecated, reason = "it takes ring, the only provider that is built")]
        let config =
            rustls::ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key);
        let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let (browser, route) = watch::channel(Some(browser.port));
        let dials = Arc::new(AtomicUsize::new(0));
        let count = Arc::clone(&dials);
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                count.fetch_add(1, Ordering::Relaxed);
                tokio::spawn(pass(acceptor.clone(), stream, route.clone()));
            }
        });
        Self { port, certificate, browser, dials }
    }

    pub fn dials(&self) -> usize {
        self.dials.load(Ordering::Relaxed)
    }

    /// Cuts all connections, and leads new ones to this browser.
    pub fn switch_to(&self, browser: Option<&Headless>) {
        self.browser.send_replace(browser.map(|browser| browser.port));
    }
}

async fn pass(
    acceptor: TlsAcceptor,
    stream: TcpStream,
    mut route: watch::Receiver<Option<u16>>,
) -> std::io::Result<()> {
    stream.set_nodelay(true)?;
    let mut client = acceptor.accept(stream).await?;
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        head.push(client.read_u8().await?.into());
    }
    let query = format!("?token={TOKEN}");
    let port = *route.borrow_and_update();
    let Some(port) = port.filter(|_| head.contains(&query)) else {
        let status = if port.is_some() { "401 Unauthorized" } else { "503 Service Unavailable" };
        client
            .write_all(format!("HTTP/1.1 {status}\r\ncontent-length: 0\r\n\r\n").as_bytes())
            .await?;
        return client.shutdown().await;
    };
    let mut browser = TcpStream::connect(("127.0.0.1", port)).await?;
    browser.set_nodelay(true)?;
    browser.write_all(head.replace(&query, "").as_bytes()).await?;
    tokio::select! {
        _ = tokio::io::copy_bidirectional(&mut client, &mut browser) => Ok(()),
        _ = route.changed() => Ok(()),
    }
}

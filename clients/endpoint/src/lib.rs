//! Presents one session's tabs as a browser that speaks CDP on a WebSocket.
//!
//! `emulator/` answers as a browser would, and has no I/O. The rest carries its messages. This crate
//! is a client of the socket like any other: it must not know how the host reaches the browser, and
//! it enforces no policy, since that is done below it.

mod delivery;
mod driver;
mod emulator;
mod gate;
mod routes;
mod socket;

use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use axum::serve::ListenerExt;
use tabwire_sdk::Client;
use tokio::net::TcpListener;

use crate::driver::Driver;
pub use crate::emulator::ContextMode;
use crate::gate::Secret;

/// A port on which CDP clients can connect.
#[derive(Debug)]
pub struct Endpoint {
    client: Client,
    listener: TcpListener,
    address: SocketAddr,
    secret: Secret,
}

impl Endpoint {
    /// Listens on loopback for `client`'s session. Port 0 means any free one.
    pub async fn bind(client: Client, port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        Ok(Self { client, address: listener.local_addr()?, listener, secret: Secret::new() })
    }

    /// The WebSocket's URL. It holds the secret.
    pub fn url(&self) -> String {
        self.secret.url(&self.address.to_string())
    }

    /// Serves until `stopped` resolves, and then undoes what the clients had switched on.
    /// `warn` is given the trouble that CDP has no way to report.
    pub async fn serve(
        self,
        contexts: ContextMode,
        stopped: impl Future<Output = ()>,
        warn: impl Fn(String),
    ) {
        let (driver, inputs) = Driver::new(self.client.clone(), contexts, warn);
        let router = routes::router(self.secret, self.client, inputs);
        let listener = self.listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let server = tokio::spawn(axum::serve(listener, router).into_future());
        driver.run(stopped).await;
        server.abort();
    }
}

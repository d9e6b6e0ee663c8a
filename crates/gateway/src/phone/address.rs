//! Where the page is, for `pair create` and `doctor`.

use std::net::{SocketAddr, UdpSocket};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use ttypool_config::Places;
use ttypool_config::remote::RemoteSettings;
use ttypool_protocol::{Code, Error, Result};

use super::{PhoneServer, tls};

/// Where a daemon serves the page for phones.
#[derive(Serialize, Deserialize)]
pub struct Address {
    /// The address to open in a browser.
    pub url: String,
    /// The SHA-256 of a certificate that ttypool has made, which no browser knows.
    pub fingerprint: Option<String>,
    pid: u32,
    /// The settings that the server was started with, to tell when the config has changed since.
    settings: String,
}

pub(super) fn path(places: &Places) -> PathBuf {
    places.remote().join("address.json")
}

pub(super) fn url(settings: &RemoteSettings, mut bound: SocketAddr) -> String {
    if !settings.url.is_empty() {
        return settings.url.clone();
    }
    let scheme = if settings.uses_tls { "https" } else { "http" };
    if bound.ip().is_unspecified() {
        // This sends nothing: it asks the routing table which of our addresses faces outward.
        let outward = UdpSocket::bind("0.0.0.0:0")
            .and_then(|socket| socket.connect("192.0.2.1:9").and_then(|()| socket.local_addr()));
        let Ok(outward) = outward else {
            return format!("{scheme}://{}:{}", ttypool_os::process::host_name(), bound.port());
        };
        bound.set_ip(outward.ip());
    }
    format!("{scheme}://{bound}")
}

pub(super) fn publish(
    places: &Places,
    server: &PhoneServer,
    fingerprint: Option<String>,
) -> Result<()> {
    let url = server.url.clone();
    let settings = format!("{:?}", server.settings);
    let address = Address { url, fingerprint, pid: std::process::id(), settings };
    crate::write_private(&path(places), &serde_json::json!(address).to_string())
}

/// Where the daemon `pid` serves the page, or why that is not what the config says.
pub fn examine(places: &Places, pid: u32) -> Result<Option<Address>> {
    let settings = ttypool_config::load(&places.config)?.remote;
    let published = std::fs::read(path(places)).unwrap_or_default();
    let problem = match serde_json::from_slice(&published).ok().filter(|at: &Address| at.pid == pid)
    {
        Some(at) if at.settings == format!("{settings:?}") => return Ok(Some(at)),
        Some(at) => {
            format!("the page is served at {}, with settings that have changed since", at.url)
        }
        None if super::listen(&settings)?.is_none() => return Ok(None),
        None => {
            tls::Certificate::check(places, &settings)?;
            "remote.listen is set, but the daemon does not serve the page".to_owned()
        }
    };
    Err(Error::new(Code::Config, problem)
        .hint("run `ttypool daemon restart`; terminals keep running"))
}

//! This process as a client of other servers, and the cryptography of all of its TLS.

use std::time::Duration;

use reqwest::{Client, ClientBuilder, Url};
use rustls::crypto::CryptoProvider;
use ttypool_protocol::{Error, Result, VERSION};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

pub(crate) fn crypto_provider() -> CryptoProvider {
    #[expect(deprecated, reason = "the other provider needs CMake, and far longer to build")]
    rustls::crypto::ring::default_provider()
}

/// Makes an HTTP client for the server of `url`. It follows no redirect, which would take a key or
/// an approval to another host.
pub fn client(url: &Url) -> Result<Client> {
    client_from(Client::builder(), url)
}

pub(crate) fn client_from(builder: ClientBuilder, url: &Url) -> Result<Client> {
    // Only the first call installs it.
    let _ = crypto_provider().install_default();
    let mut builder = builder
        .connect_timeout(CONNECT_TIMEOUT)
        .user_agent(format!("ttypool/{VERSION}"))
        .redirect(reqwest::redirect::Policy::none());
    if url.scheme() == "http" {
        // Reading the system's certificates would be most of the agent's start-up time.
        builder = builder.tls_certs_only([]);
    }
    if matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
        builder = builder.no_proxy();
    }
    builder.build().map_err(|error| {
        Error::failed("set up HTTP", with_causes(&error))
            .hint("install the system's CA certificates, and check any proxy variables")
    })
}

/// An error with each of its causes, which HTTP libraries keep the useful part in.
pub fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

//! The settings of the page for phones.

use std::net::SocketAddr;

/// Where and how the daemon serves the page for phones.
#[derive(Debug, Clone, PartialEq)]
pub struct RemoteSettings {
    /// The page is not served unless this is set.
    pub listen: Option<SocketAddr>,
    /// Without TLS the page is served only on loopback, for a tunnel or a proxy.
    pub uses_tls: bool,
    /// The path of the user's certificate chain. If it is empty, ttypool makes a certificate.
    pub cert: String,
    /// The path of that certificate's private key.
    pub key: String,
    /// The address at which phones reach the page, in lower case and with no slash at its end. If
    /// it is empty, they use the address that is listened on.
    pub url: String,
    /// Notifications are pushed only to services in these domains.
    pub push_hosts: Vec<String>,
}

impl Default for RemoteSettings {
    fn default() -> Self {
        let push_hosts = [
            "fcm.googleapis.com",
            "notify.windows.com",
            "push.apple.com",
            "push.services.mozilla.com",
        ];
        Self {
            listen: None,
            uses_tls: true,
            cert: String::new(),
            key: String::new(),
            url: String::new(),
            push_hosts: push_hosts.map(str::to_owned).into(),
        }
    }
}

//! The keys of `[remote]`.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use super::Key;
use crate::value::{Value, boolean, word};

const DEFAULT_PORT: u16 = 47822;

fn address(text: &str) -> Result<Option<SocketAddr>, String> {
    let plain = text.trim().to_lowercase().replace("localhost", "127.0.0.1");
    let on_default_port = || Some(SocketAddr::new(plain.parse::<IpAddr>().ok()?, DEFAULT_PORT));
    let on_every_address =
        || Some((Ipv4Addr::UNSPECIFIED, plain.strip_prefix(':')?.parse().ok()?).into());
    match plain.parse().ok().or_else(on_default_port).or_else(on_every_address) {
        None if !plain.is_empty() => Err(format!(
            "{text:?} is not an IP address and port, such as 0.0.0.0:{DEFAULT_PORT} or 127.0.0.1:{DEFAULT_PORT}"
        )),
        address => Ok(address),
    }
}

fn url(text: &str) -> Result<String, String> {
    let url = text.trim().trim_end_matches('/').to_lowercase();
    let host = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"));
    let is_of_host = |c: char| c.is_ascii_alphanumeric() || ".-_:[]".contains(c);
    if !url.is_empty() && !host.is_some_and(|host| host.chars().all(is_of_host)) {
        return Err(format!(
            "{text:?} is not a scheme and host with no path, such as https://desk.example.com"
        ));
    }
    // A browser leaves these out of its Origin.
    let default_port = if url.starts_with("https") { ":443" } else { ":80" };
    Ok(url.strip_suffix(default_port).unwrap_or(&url).to_owned())
}

pub(super) static KEYS: [Key; 6] = [
    Key {
        name: "remote.listen",
        about: "Where to serve the page for phones, such as 0.0.0.0:47822, from the daemon's next start.",
        get: |config| {
            Value::Text(config.remote.listen.map(|at| at.to_string()).unwrap_or_default())
        },
        set: |config, text| address(text).map(|listen| config.remote.listen = listen),
    },
    Key {
        name: "remote.tls",
        about: "False serves plain HTTP, for a tunnel or a proxy, and only on loopback.",
        get: |config| Value::Boolean(config.remote.uses_tls),
        set: |config, text| boolean(text).map(|tls| config.remote.uses_tls = tls),
    },
    Key {
        name: "remote.cert",
        about: "A PEM file with your certificate chain; empty for one that ttypool makes.",
        get: |config| Value::Text(config.remote.cert.clone()),
        set: |config, text| word(text).map(|cert| config.remote.cert = cert),
    },
    Key {
        name: "remote.key",
        about: "A PEM file with that certificate's private key.",
        get: |config| Value::Text(config.remote.key.clone()),
        set: |config, text| word(text).map(|key| config.remote.key = key),
    },
    Key {
        name: "remote.url",
        about: "The address at which phones reach the page, if a name or a tunnel leads to it.",
        get: |config| Value::Text(config.remote.url.clone()),
        set: |config, text| url(text).map(|url| config.remote.url = url),
    },
    Key {
        name: "remote.push_hosts",
        about: "The domains of the push services to which a phone may have notifications sent, as a list or as words.",
        get: |config| Value::Text(config.remote.push_hosts.join(" ")),
        set: |config, text| {
            let hosts = text.split([' ', ',']).filter(|host| !host.is_empty());
            config.remote.push_hosts = hosts.map(str::to_lowercase).collect();
            Ok(())
        },
    },
];

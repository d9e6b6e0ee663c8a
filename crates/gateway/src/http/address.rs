//! The files from which clients learn the server's address and token.

use serde::{Deserialize, Serialize};
use ttypool_config::Places;
use ttypool_protocol::{Code, Error, Result, random_id};

use crate::write_private;

const MIN_TOKEN_BYTES: usize = 32;

#[derive(Serialize, Deserialize)]
struct Address {
    url: String,
    mcp_url: String,
    token: String,
    pid: u32,
}

pub fn url(port: u16) -> String {
    format!("http://127.0.0.1:{port}")
}

/// Returns the token, and makes one if need be. It outlasts the daemon, since clients have it in
/// their settings.
pub fn token(places: &Places) -> Result<String> {
    let kept = std::fs::read_to_string(places.api_token()).unwrap_or_default();
    if kept.trim().len() >= MIN_TOKEN_BYTES {
        return Ok(kept.trim().to_owned());
    }
    let token = [random_id()?, random_id()?, random_id()?].concat();
    write_private(&places.api_token(), &token).map(|()| token)
}

pub fn publish(places: &Places, port: u16, token: String) -> Result<()> {
    let url = url(port);
    let address = Address { mcp_url: format!("{url}/mcp"), url, token, pid: std::process::id() };
    write_private(&places.api_address(), &serde_json::json!(address).to_string())
}

/// Tells `doctor` where the daemon `pid` listens, or why that is not what the config says.
pub fn examine(places: &Places, pid: u32) -> Result<Option<String>> {
    let Ok(config) = ttypool_config::load(&places.config) else { return Ok(None) };
    let published = std::fs::read(places.api_address()).unwrap_or_default();
    let address = serde_json::from_slice(&published).ok().filter(|at: &Address| at.pid == pid);
    let problem = match (address, config.serves_api, config.api_port) {
        (None, false, _) => return Ok(None),
        (Some(at), true, port) if port == 0 || at.url == url(port) => return Ok(Some(at.url)),
        (Some(at), ..) => format!("it listens at {}, as the config no longer says", at.url),
        (None, true, port) => {
            super::listen(port)?;
            format!("it is enabled, but the daemon does not listen on port {port}")
        }
    };
    Err(Error::new(Code::Failed, problem).hint(
        "run `ttypool daemon restart`; if that does not help, `ttypool daemon logs` says why",
    ))
}

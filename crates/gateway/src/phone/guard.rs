//! What every request must pass, and what its device may see.

use std::sync::Arc;

use axum::extract::{FromRequest, Request, State};
use axum::http::header::{self, HeaderName};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;
use ttypool_protocol::ops::{Admit, Device, Tile};
use ttypool_protocol::terminal::LOCAL;
use ttypool_protocol::{Code, Error, Result};

use super::{PhoneServer, Secret, assets, listener};
use crate::http::{Failure, refusal};

const MAX_BODY_BYTES: usize = 1 << 20;
/// The cookie lasts a year, and is renewed at each visit.
const COOKIE_SECONDS: u32 = 365 * 24 * 3600;
const ON_EVERY_RESPONSE: [(HeaderName, &str); 5] = [
    (header::CONTENT_SECURITY_POLICY, assets::POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    // With no-referrer, a browser would send its Origin as null.
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

impl PhoneServer {
    fn is_own_origin(&self, origin: &HeaderValue, headers: &HeaderMap) -> bool {
        let host =
            headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
        // A proxy in front of plain HTTP may have added TLS.
        let plain = (!self.settings.uses_tls).then(|| format!("http://{host}"));
        let mut own = [self.url.clone(), format!("https://{host}")].into_iter().chain(plain);
        own.any(|own| origin.as_bytes().eq_ignore_ascii_case(own.as_bytes()))
    }

    pub(super) fn credential(&self, headers: &HeaderMap) -> Option<Secret> {
        let lines = headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
        let mut cookies =
            lines.flat_map(|line| line.split(';')).filter_map(|pair| pair.trim().split_once('='));
        cookies
            .find(|(name, _)| *name == self.cookie_name)
            .map(|(_, value)| Secret(value.to_owned()))
    }

    /// Returns the header that sets the cookie. It is `SameSite=Lax`, so that a link in another app
    /// opens the page. That is safe, since nothing but a POST has an effect.
    pub(super) fn cookie(&self, Secret(credential): &Secret) -> [(HeaderName, String); 1] {
        let secure =
            if self.settings.uses_tls || self.url.starts_with("https") { "; Secure" } else { "" };
        let name = &self.cookie_name;
        [(
            header::SET_COOKIE,
            format!(
                "{name}={credential}; Max-Age={COOKIE_SECONDS}; Path=/; HttpOnly; SameSite=Lax{secure}"
            ),
        )]
    }
}

pub async fn check_origin(
    State(server): State<Arc<PhoneServer>>,
    request: Request,
    next: Next,
) -> Response {
    let headers = request.headers();
    let is_allowed = match headers.get(header::ORIGIN) {
        Some(origin) => server.is_own_origin(origin, headers),
        None => [Method::GET, Method::HEAD].contains(request.method()),
    };
    let mut response = if is_allowed {
        next.run(request).await
    } else {
        let hint = "behind a proxy, set remote.url to the address in the browser";
        refusal(
            StatusCode::FORBIDDEN,
            "forbidden_origin",
            "the request does not come from this page",
            hint,
        )
    };
    for (name, value) in ON_EVERY_RESPONSE {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

pub async fn admit(
    State(server): State<Arc<PhoneServer>>,
    mut request: Request,
    next: Next,
) -> Result<Response, Failure> {
    let is_page = request.uri().path() == "/";
    if let Some(credential) = server.credential(request.headers())
        && let Some(device) = server.call(Admit { credential_hash: credential.hash() }).await?
    {
        request.extensions_mut().insert(PairedDevice(device));
        return Ok(
            (is_page.then(|| server.cookie(&credential)), next.run(request).await).into_response()
        );
    }
    Ok(match is_page {
        true => (StatusCode::UNAUTHORIZED, assets::pairing_page()).into_response(),
        false => refusal(
            StatusCode::UNAUTHORIZED,
            "unauthorized",
            "this device is not paired",
            "run `ttypool pair create`",
        ),
    })
}

#[derive(Clone)]
pub struct PairedDevice(pub Device);

impl PairedDevice {
    pub fn require_control(&self) -> Result<()> {
        if self.0.grant.read_only {
            return Err(Error::new(Code::Held, "this device may only watch")
                .hint("pair it without --read-only"));
        }
        Ok(())
    }

    /// Starting and landing work reach beyond any one terminal.
    pub fn require_whole_pool(&self) -> Result<()> {
        if self.0.grant.terminal.is_some() {
            return Err(Error::new(Code::Held, "this device is paired for one terminal")
                .hint("pair it without --terminal"));
        }
        self.require_control()
    }

    pub fn sees(&self, tile: &Tile) -> bool {
        self.0
            .grant
            .terminal
            .as_ref()
            .is_none_or(|own| own.uid == tile.uid && own.target == tile.item.target)
    }

    /// Returns the target to ask the daemon for, or refuses one that the device may not see. A
    /// device that is paired for one terminal gets its uid, since a name may pass to another
    /// terminal at any moment.
    pub fn allowed_target(&self, target: String) -> Result<String> {
        let Some(own) = &self.0.grant.terminal else { return Ok(target) };
        let lasting = format!("{}:{}", own.far_endpoint().unwrap_or(LOCAL), own.uid);
        if target != own.target && target != lasting {
            return Err(Error::new(Code::Held, "this device is paired for another terminal")
                .hint("`ttypool pair create` pairs it anew"));
        }
        Ok(lasting)
    }
}

/// A JSON body that is small and comes in time.
pub struct JsonBody<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for JsonBody<T> {
    type Rejection = Response;

    async fn from_request(request: Request, _: &S) -> Result<Self, Response> {
        let reading = axum::body::to_bytes(request.into_body(), MAX_BODY_BYTES);
        let Ok(Ok(body)) = tokio::time::timeout(listener::READ_TIMEOUT, reading).await else {
            let message = "the body is larger than 1 MiB, or did not arrive";
            return Err(refusal(StatusCode::PAYLOAD_TOO_LARGE, "too_large", message, "send less"));
        };
        serde_json::from_slice(&body).map(Self).map_err(|error| {
            let error =
                Error::usage(format!("cannot read the request: {error}")).hint("reload the page");
            Failure::from(error).into_response()
        })
    }
}

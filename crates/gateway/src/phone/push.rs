//! Web Push for questions: RFC 8291 for the message, and RFC 8292 to say who sends it.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Extension;
use axum::extract::State;
use axum::http::StatusCode;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use reqwest::{Client, Url};
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair};
use serde_json::json;
use tokio::sync::mpsc;
use ttypool_config::Places;
use ttypool_protocol::agent::Outcome;
use ttypool_protocol::ops::{ListDevices, Need, Overview, SetPush, Subscription, Tile, Watch};
use ttypool_protocol::{Error, Result};

use super::PhoneServer;
use super::guard::{JsonBody, PairedDevice};
use super::push_message::BrowserKeys;
use crate::http::Failure;
use crate::{locked, web};

/// How long a service keeps a message for a phone that is off.
const KEPT_FOR: Duration = Duration::from_secs(3600);
const PUSH_TIMEOUT: Duration = Duration::from_secs(10);
/// Questions that come in the pause after a push are told of together.
const PAUSE: Duration = Duration::from_secs(3);
const MAX_URL_BYTES: usize = 2048;
/// A message may have 4 KiB.
const MAX_TITLE_CHARS: usize = 100;

pub struct Key(EcdsaKeyPair);

impl Key {
    /// Reads the pool's key, or makes one. It is kept, since each subscription is tied to it.
    pub fn of(places: &Places) -> Result<Self> {
        let path = places.remote().join("push-key");
        let random = SystemRandom::new();
        let parse = |pkcs8: &[u8]| EcdsaKeyPair::from_pkcs8(&ES256, pkcs8, &random).map(Self);
        let kept = BASE64.decode(std::fs::read_to_string(&path).unwrap_or_default().trim());
        parse(&kept.unwrap_or_default()).or_else(|_| {
            let pkcs8 = EcdsaKeyPair::generate_pkcs8(&ES256, &random)
                .map_err(|error| Error::failed("make a push key", error))?;
            crate::write_private(&path, &BASE64.encode(&pkcs8))?;
            parse(pkcs8.as_ref()).map_err(|error| Error::failed("read the new push key", error))
        })
    }

    pub fn public(&self) -> String {
        BASE64.encode(self.0.public_key())
    }

    fn authorization(&self, service: &Url, sender: &str) -> Result<String> {
        let expiry = (ttypool_protocol::now() + KEPT_FOR).as_second();
        let claims =
            json!({"aud": service.origin().ascii_serialization(), "exp": expiry, "sub": sender});
        let signed = [json!({"typ": "JWT", "alg": "ES256"}), claims]
            .map(|part| BASE64.encode(part.to_string()))
            .join(".");
        let signature = self
            .0
            .sign(&SystemRandom::new(), signed.as_bytes())
            .map_err(|error| Error::failed("sign a push", error))?;
        Ok(format!("vapid t={signed}.{}, k={}", BASE64.encode(signature), self.public()))
    }
}

/// One HTTP client is kept for each push service, since making one reads all of the system's
/// certificates.
#[derive(Default)]
pub struct Clients(Mutex<HashMap<String, Client>>);

impl Clients {
    fn to(&self, url: &Url) -> Result<Client> {
        let mut kept = locked(&self.0);
        let service = url.origin().ascii_serialization();
        if let Some(client) = kept.get(&service) {
            return Ok(client.clone());
        }
        // Pushes are far apart, so a connection that is kept would most likely be dead.
        let client = web::client_from(
            Client::builder().timeout(PUSH_TIMEOUT).pool_max_idle_per_host(0),
            url,
        )?;
        kept.insert(service, client.clone());
        Ok(client)
    }
}

impl PhoneServer {
    /// A device must not be able to aim this machine's requests wherever it likes.
    fn recipient(&self, subscription: &Subscription) -> Result<(Url, BrowserKeys)> {
        let unreadable = || {
            Error::usage("the push subscription is malformed").hint("turn notifications on again")
        };
        if subscription.endpoint.len() > MAX_URL_BYTES {
            return Err(unreadable());
        }
        let url: Url = subscription.endpoint.parse().map_err(|_| unreadable())?;
        let host = url.host_str().unwrap_or_default();
        let is_listed = self
            .settings
            .push_hosts
            .iter()
            .any(|listed| host == listed || host.ends_with(&format!(".{listed}")));
        if !is_listed || !(url.scheme() == "https" || (url.scheme(), host) == ("http", "127.0.0.1"))
        {
            return Err(Error::usage(format!(
                "{} is not a known push service",
                url.origin().ascii_serialization()
            ))
            .hint("if you trust it and it has HTTPS, add its domain to remote.push_hosts"));
        }
        let decode = |text: &str| BASE64.decode(text.trim_end_matches('=')).ok();
        let keys = || {
            let secret = decode(&subscription.auth)?.try_into().ok()?;
            let keys = BrowserKeys { public: decode(&subscription.p256dh)?, secret };
            keys.encrypt("").map(|_| keys)
        };
        Ok((url, keys().ok_or_else(unreadable)?))
    }

    async fn push(&self, PairedDevice(device): &PairedDevice, tiles: &[&Tile]) -> Result<()> {
        let (Some(subscription), Some(Tile { item, need, outcome, notice: Some(notice), .. })) =
            (&device.push, tiles.first())
        else {
            return Ok(());
        };
        let title: String = item
            .target
            .strip_prefix("local:")
            .unwrap_or(&item.target)
            .chars()
            .take(MAX_TITLE_CHARS)
            .collect();
        let title = match tiles.len() {
            1 if *need == Some(Need::NeedsInput) => format!("{title} needs input"),
            1 => format!("{title} {}", outcome.map_or("failed", Outcome::as_news)),
            count => format!("{title} and {} more need you", count - 1),
        };
        let failed = |cause: &dyn std::fmt::Display| {
            Error::failed(format_args!("push to {}", device.id), cause)
        };
        let (url, keys) = self.recipient(subscription)?;
        let message = json!({"title": title, "body": notice.body, "tag": item.target});
        let body =
            keys.encrypt(&message.to_string()).ok_or_else(|| failed(&"it cannot be encrypted"))?;
        let request = self
            .push_clients
            .to(&url)?
            .post(url.clone())
            .header("ttl", KEPT_FOR.as_secs())
            .header("content-encoding", "aes128gcm")
            .header("content-type", "application/octet-stream")
            .header("urgency", "high")
            .header("authorization", self.push_key.authorization(&url, &self.url)?);
        let sent = request.body(body).send().await;
        match sent.map_err(|error| failed(&web::with_causes(&error.without_url())))?.status() {
            StatusCode::NOT_FOUND | StatusCode::GONE => {
                self.call(SetPush { id: device.id.clone(), push: None }).await
            }
            status if status.is_success() => Ok(()),
            status => Err(failed(&format_args!("the service answered {status}"))),
        }
    }

    async fn subscribers(&self) -> Vec<PairedDevice> {
        let devices = self.call(ListDevices {}).await.unwrap_or_default();
        devices.into_iter().filter(|device| device.push.is_some()).map(PairedDevice).collect()
    }
}

pub(super) async fn subscribe(
    State(server): State<Arc<PhoneServer>>,
    Extension(PairedDevice(device)): Extension<PairedDevice>,
    JsonBody(push): JsonBody<Option<Subscription>>,
) -> Result<StatusCode, Failure> {
    push.iter().try_for_each(|push| server.recipient(push).map(drop))?;
    server.call(SetPush { id: device.id, push }).await?;
    // Its old service may have no other subscriber.
    locked(&server.push_clients.0).clear();
    server.subscriptions_changed.notify_one();
    Ok(StatusCode::NO_CONTENT)
}

/// Pushes each new notice to the devices that have subscribed. It follows the daemon's own notices,
/// so what someone is looking at is not pushed.
pub(super) async fn notify_for_ever(server: Arc<PhoneServer>) {
    let mut since = ttypool_protocol::now();
    while server.subscribers().await.is_empty() {
        server.subscriptions_changed.notified().await;
        since = ttypool_protocol::now();
    }
    let (sender, mut fresh) = mpsc::channel(256);
    let mut pushed_at = HashMap::new();
    let pick = move |Overview { removed, changed, .. }| {
        for target in &removed {
            pushed_at.remove(target);
        }
        for tile in changed.into_iter().filter(|tile| tile.need > Some(Need::Idle)) {
            let at = tile.notice.as_ref().map(|notice| notice.at).filter(|at| *at >= since);
            if at.is_some() && pushed_at.insert(tile.item.target.clone(), at) != Some(at) {
                let _ = sender.try_send(tile);
            }
        }
        ControlFlow::Continue(())
    };
    let deliver = async {
        let mut tiles = Vec::new();
        while fresh.recv_many(&mut tiles, usize::MAX).await > 0 {
            let push = async |device: PairedDevice| {
                let seen: Vec<_> = tiles.iter().filter(|tile| device.sees(tile)).collect();
                server.push(&device, &seen).await.unwrap_or_else(ttypool_protocol::log);
            };
            futures_util::future::join_all(server.subscribers().await.into_iter().map(push)).await;
            tiles.clear();
            tokio::time::sleep(PAUSE).await;
        }
    };
    let _ = tokio::join!(
        server.with_daemon(move |daemon| daemon.stream(Watch::default(), pick)),
        deliver
    );
}

//! Web Push for the inbox: RFC 8291 for the message, and RFC 8292 to say who sends it.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Extension;
use axum::extract::State;
use axum::http::StatusCode;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use jiff::Timestamp;
use reqwest::{Client, Url};
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair};
use serde_json::json;
use tokio::sync::mpsc;
use ttypool_config::Places;
use ttypool_protocol::ops::{ListDevices, Overview, SetPush, Subscription, Tile, Watch};
use ttypool_protocol::terminal::LOCAL;
use ttypool_protocol::{Code, Error, Result};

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
/// A push that has failed for a passing cause is tried again after each of these pauses, in seconds.
const RETRY_PAUSES: [u64; 6] = [1, 5, 20, 60, 180, 600];
const MAX_URL_BYTES: usize = 2048;
/// A message may have 4 KiB.
const MAX_TITLE_CHARS: usize = 100;

/// When each terminal that is in the inbox had its notice, by its target.
type Notices = Mutex<HashMap<String, Timestamp>>;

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

    /// Tries until the service has the push, or until none of `tiles` needs the person any more.
    async fn keep_pushing(
        self: Arc<Self>,
        id: String,
        mut tiles: Vec<Tile>,
        notices: Arc<Notices>,
    ) {
        for pause in [0].into_iter().chain(RETRY_PAUSES) {
            tokio::time::sleep(Duration::from_secs(pause)).await;
            let Some(device) = self.subscribers().await.into_iter().find(|own| own.0.id == id)
            else {
                return;
            };
            tiles.retain(|tile| {
                device.sees(tile) && locked(&notices).get(&tile.item.target) == noticed_at(tile)
            });
            let Err(error) = self.push(&device, &tiles).await else { return };
            ttypool_protocol::log(&error);
            if error.code != Code::Unreachable {
                return;
            }
        }
    }

    async fn push(&self, PairedDevice(device): &PairedDevice, tiles: &[Tile]) -> Result<()> {
        let (Some(subscription), Some(tile @ Tile { item, notice: Some(notice), .. })) =
            (&device.push, tiles.first())
        else {
            return Ok(());
        };
        let machine = if item.endpoint_id == LOCAL {
            String::new()
        } else {
            format!("{}:", item.endpoint_id)
        };
        let (title, opens) = match tiles.len() {
            1 => (format!("{machine}{}", notice.title), tile.lasting_target()),
            count => {
                (format!("{machine}{} and {} more need you", item.name, count - 1), String::new())
            }
        };
        let title = ttypool_protocol::text::brief(&title, MAX_TITLE_CHARS);
        let failed = |cause: &dyn std::fmt::Display| {
            Error::failed(format_args!("push to {}", device.id), cause)
        };
        let (url, keys) = self.recipient(subscription)?;
        let message =
            json!({"title": title, "body": notice.body, "tag": item.target, "opens": opens});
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
        let passing = |error| Error { code: Code::Unreachable, ..error };
        match sent
            .map_err(|error| passing(failed(&web::with_causes(&error.without_url()))))?
            .status()
        {
            StatusCode::NOT_FOUND | StatusCode::GONE => {
                self.call(SetPush { id: device.id.clone(), push: None }).await
            }
            status if status.is_success() => Ok(()),
            status => {
                let error = failed(&format_args!("the service answered {status}"));
                let may_pass = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
                Err(if may_pass { passing(error) } else { error })
            }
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

fn noticed_at(tile: &Tile) -> Option<&Timestamp> {
    tile.need.and(tile.notice.as_ref()).map(|notice| &notice.at)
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
    let notices = Arc::new(Notices::default());
    let own_notices = Arc::clone(&notices);
    let pick = move |Overview { removed, changed, .. }| {
        let mut notices = locked(&own_notices);
        notices.retain(|target, _| !removed.contains(target));
        for tile in changed {
            match noticed_at(&tile).copied().filter(|at| *at >= since) {
                Some(at) if notices.insert(tile.item.target.clone(), at) != Some(at) => {
                    let _ = sender.try_send(tile);
                }
                Some(_) => {}
                None => drop(notices.remove(&tile.item.target)),
            }
        }
        ControlFlow::Continue(())
    };
    let deliver = async {
        let mut tiles = Vec::new();
        while fresh.recv_many(&mut tiles, usize::MAX).await > 0 {
            tiles.sort_by_key(|tile: &Tile| std::cmp::Reverse(tile.need));
            for PairedDevice(device) in server.subscribers().await {
                tokio::spawn(Arc::clone(&server).keep_pushing(
                    device.id,
                    tiles.clone(),
                    Arc::clone(&notices),
                ));
            }
            tiles.clear();
            tokio::time::sleep(PAUSE).await;
        }
    };
    let _ = tokio::join!(
        server.with_daemon(move |daemon| daemon.stream(Watch::default(), pick)),
        deliver
    );
}

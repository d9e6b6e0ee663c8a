//! The page for phones and browsers. Its server runs on a thread of the daemon's process.

mod action_log;
mod actions;
mod address;
mod assets;
mod conversation;
mod feeds;
mod guard;
mod listener;
mod markdown;
mod pairing;
mod push;
mod push_message;
mod review;
mod screen;
mod secret;
mod spans;
mod start;
mod tls;
mod tries;
mod upload;

use std::net::TcpListener;
use std::sync::Arc;

use axum::routing::{get, post};
use axum::{Router, middleware};
use tokio::sync::Notify;
use tower_http::compression::CompressionLayer;
use ttypool_config::Places;
use ttypool_config::remote::RemoteSettings;
use ttypool_protocol::ops::{Caller, Operation};
use ttypool_protocol::{Code, Error, Result};

pub use self::address::{Address, examine};
pub use self::secret::Secret;
use crate::daemon_client::{DaemonClient, LastTarget, PoolAccess, Requester};
use crate::http::Serving;

struct PhoneServer {
    access: Arc<PoolAccess>,
    settings: RemoteSettings,
    url: String,
    /// Browsers keep cookies by host alone, and a host may have several pools.
    cookie_name: String,
    tries: pairing::Tries,
    action_log: action_log::ActionLog,
    push_key: push::Key,
    push_clients: push::Clients,
    subscriptions_changed: Notify,
}

impl PhoneServer {
    /// Runs `work` with a client of the daemon. It asks as the person, since a paired device counts
    /// as them.
    async fn with_daemon<T: Send + 'static>(
        &self,
        work: impl FnOnce(&DaemonClient) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let requester = Requester { caller: Caller::person(), last: LastTarget::Daemon };
        DaemonClient::run(Arc::clone(&self.access), requester, work).await
    }

    async fn call<Op: Operation>(&self, request: Op) -> Result<Op::Reply> {
        self.with_daemon(|daemon| daemon.call(request)).await
    }
}

/// Starts to serve the page if the config enables it. The daemon calls this once its own socket
/// listens.
pub fn start_if_enabled(places: &Places) -> Result<Option<Serving>> {
    let _ = std::fs::remove_file(address::path(places));
    let settings = ttypool_config::load(&places.config)?.remote;
    let Some(listener) = listen(&settings)? else { return Ok(None) };
    let failed = |error| Error::failed("serve the page for phones", error);
    let bound = listener.local_addr().map_err(failed)?;
    ttypool_os::files::ensure_private_directory(&places.remote()).map_err(failed)?;
    let url = address::url(&settings, bound);
    let certificate = tls::Certificate::of(places, &settings, &url)?;
    let server = Arc::new(PhoneServer {
        access: Arc::new(PoolAccess { places: places.clone(), origin: None }),
        cookie_name: format!("ttypool-{}", bound.port()),
        tries: pairing::Tries::default(),
        action_log: action_log::ActionLog::new(),
        push_key: push::Key::of(places)?,
        push_clients: push::Clients::default(),
        subscriptions_changed: Notify::new(),
        settings,
        url,
    });
    address::publish(
        places,
        &server,
        certificate.as_ref().and_then(tls::Certificate::own_fingerprint),
    )?;
    listener.set_nonblocking(true).map_err(failed)?;
    let runtime = crate::runtime()?;
    let serve = async move {
        tokio::spawn(push::notify_for_ever(Arc::clone(&server)));
        listener::serve(listener, certificate, routes(server)).await
    };
    std::thread::Builder::new().spawn(move || runtime.block_on(serve)).map_err(failed)?;
    Ok(Some(Serving(address::path(places))))
}

fn listen(settings: &RemoteSettings) -> Result<Option<TcpListener>> {
    let Some(address) = settings.listen else { return Ok(None) };
    if !settings.uses_tls && !address.ip().is_loopback() {
        let message =
            format!("plain HTTP is served only on loopback, and remote.listen is {address}");
        return Err(Error::new(Code::Config, message)
            .hint("set remote.tls to true, or listen on 127.0.0.1"));
    }
    TcpListener::bind(address).map(Some).map_err(|error| {
        Error::failed(format_args!("serve the page for phones at {address}"), error)
            .hint("free the port, or set remote.listen to another; then `ttypool daemon restart`")
    })
}

fn routes(server: Arc<PhoneServer>) -> Router {
    Router::new()
        .route("/", get(assets::page))
        .route("/api/pool", post(feeds::pool))
        .route("/api/gist", post(feeds::inbox_text))
        .route("/api/queue", post(feeds::queue))
        .route("/api/delivery", post(feeds::delivery))
        .route("/api/conversation", post(conversation::follow))
        .route("/api/earlier", post(conversation::earlier))
        .route("/api/screen", post(screen::follow))
        .route("/api/lines", post(screen::lines))
        .route("/api/find", post(screen::find))
        .route("/api/failed", post(screen::failed_commands))
        .route("/api/review", post(review::read))
        .route("/api/landing", post(review::landing))
        .route("/api/choices", post(start::choices))
        .route("/api/upload", post(upload::store))
        .route("/api/act", post(tries::act))
        .route("/api/stop", post(tries::stop))
        .route("/api/push", post(push::subscribe))
        .fallback(assets::not_found)
        .layer(middleware::from_fn_with_state(Arc::clone(&server), guard::admit))
        .route("/pair", post(pairing::redeem).get(async || assets::pairing_page()))
        .merge(assets::public_files())
        .layer(middleware::from_fn_with_state(Arc::clone(&server), guard::check_origin))
        .layer(CompressionLayer::new())
        .with_state(server)
}

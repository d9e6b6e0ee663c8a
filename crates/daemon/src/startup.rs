//! Becoming the one daemon of a pool.

use std::fs::{self, File};
use std::io::{self, Write};
use std::time::Duration;

use tokio::net::UnixListener;
use tokio::signal::unix::{SignalKind, signal};
use ttypool_config::Places;
use ttypool_os::process::{self, Forked, Role};
use ttypool_os::{limits, lock, signals, socket};
use ttypool_pool::{Record, log, log_file, open_files};
use ttypool_protocol::{Code, Error, Result, VERSION, wire};

use crate::features::Features;
use crate::{logging, server};

/// How long to wait for the lock of a daemon that is on its way out.
const LOCK_TIMEOUT: Duration = Duration::from_secs(3);

/// Functions that each start a service in the daemon's process, such as the HTTP server. A service
/// lasts until its function's result is dropped.
pub type Services<'a, T> = &'a [fn(&Places) -> Result<T>];

/// Leaves the starter's session and process tree, and writes one line to standard output: a JSON
/// `Result` that says whether the daemon now answers.
pub fn run_detached<T>(places: Places, services: Services<'_, T>) -> Result<()> {
    process::close_inherited_descriptors();
    if let Forked::Parent = process::fork_into_session().map_err(|e| Error::failed("fork", e))? {
        return Ok(());
    }
    let report = |started: Result<()>| {
        let _ = io::stdout().write_all(&wire::encode(&started));
        let _ = File::options().write(true).open("/dev/null").map(rustix::stdio::dup2_stdout);
    };
    run(places, services, LogTo::File, || report(Ok(())))
        .inspect_err(|error| report(Err(error.clone())))
}

/// Runs the daemon in this process, for a service manager that takes the log from standard error.
pub fn run_in_foreground<T>(places: Places, services: Services<'_, T>) -> Result<()> {
    process::close_inherited_descriptors();
    run(places, services, LogTo::Stderr, || {})
}

#[derive(PartialEq)]
enum LogTo {
    File,
    Stderr,
}

fn run<T>(
    places: Places,
    services: Services<'_, T>,
    log_to: LogTo,
    on_ready: impl FnOnce(),
) -> Result<()> {
    Role::Daemon.assume();
    signals::reset_for_service();
    limits::prepare_service();
    process::use_one_heap();
    std::env::set_current_dir("/").map_err(|error| Error::failed("enter /", error))?;
    places.create_directories()?;
    let lock = lock::acquire(&places.daemon_lock(), LOCK_TIMEOUT).map_err(|error| {
        Error::failed(format_args!("lock {}", places.daemon_lock().display()), error)
    })?;
    let _lock = lock.ok_or_else(|| {
        Error::new(Code::Conflict, "another daemon holds this pool")
            .hint("`ttypool daemon status` names it; if that fails, end the ttypool-daemon process")
    })?;
    if log_to == LogTo::File {
        let _ = log_file::open(&places);
    }
    logging::start();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .thread_name(Role::Daemon.name().to_string_lossy())
        .thread_keep_alive(Duration::from_secs(1))
        .on_thread_stop(process::release_free_memory)
        .build()
        .map_err(|error| Error::failed("start the runtime", error))?;
    let served = runtime.block_on(serve(places, services, on_ready));
    // Work that waits for a client or a keeper must not hold the lock.
    runtime.shutdown_timeout(Duration::from_millis(200));
    served
}

async fn serve<T>(
    places: Places,
    services: Services<'_, T>,
    on_ready: impl FnOnce(),
) -> Result<()> {
    let features = Features::open(places).await?;
    let pool = &features.pool;
    let socket = pool.places().daemon_socket()?;
    let listener = socket::listen(&socket).and_then(UnixListener::from_std);
    let listener = listener
        .map_err(|error| Error::failed(format_args!("listen on {}", socket.display()), error))?;
    let mut terminate = signal(SignalKind::terminate())
        .map_err(|error| Error::failed("watch for SIGTERM", error))?;
    features.start().await;
    let count = pool.registry().visible().len();
    log(format_args!("daemon {VERSION} started as pid {}; terminals: {count}", std::process::id()));
    let running = pool.registry().visible().iter().filter(|t| t.read(Record::is_running)).count();
    open_files::problem(running).into_iter().for_each(log);
    let _running_services: Vec<_> =
        services.iter().map(|start| start(pool.places()).map_err(log)).collect();
    on_ready();
    tokio::select! {
        () = server::accept_for_ever(&features, &listener) => {}
        () = features.run() => {}
        _ = terminate.recv() => {}
    }
    let _ = fs::remove_file(socket);
    log("daemon stopped");
    Ok(())
}

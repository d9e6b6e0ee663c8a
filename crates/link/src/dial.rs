//! The local side of a link, which starts the program that carries it and opens streams over it.

use std::future::poll_fn;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::Poll;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader, BufWriter};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use tokio_util::compat::FuturesAsyncReadCompatExt;
use ttypool_config::STATE_VARIABLES;
use ttypool_protocol::endpoint::Route;
use ttypool_protocol::launch::{Context, MODEL_KEYS, TERMINAL_VARIABLES};
use ttypool_protocol::{Code, Error, VERSION, wire};

use crate::diagnosis::{Failure, diagnose};
use crate::{ARGUMENTS, Destination, Greeting, MARKER, PROTOCOL, Stream, multiplex};

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_BYTES_BEFORE_GREETING: u64 = 1 << 20;
const KEPT_ERROR_BYTES: usize = 8 << 10;
/// A command that ssh runs gets a short PATH, without the places that people install to.
const WITH_LONGER_PATH: &str =
    r#"sh -c 'PATH="$PATH:$HOME/.local/bin:$HOME/.cargo/bin" exec ttypool "$@"' sh"#;

/// An open connection to an endpoint. The program that carries it is killed once it is closed, or
/// every copy is dropped.
#[derive(Clone)]
pub struct Link {
    openings: mpsc::Sender<oneshot::Sender<yamux::Stream>>,
    driver: tokio::task::AbortHandle,
}

/// The user's SSH config is written for logins that end. Our link lasts, so it must not become the
/// master of their other connections, hold their forwarded ports, or lend their agent, tickets or
/// display. It still uses a master that is already there. `asked` are the endpoint's own options.
fn own_ssh_options(asked: &[String]) -> Vec<&'static str> {
    let mut options = vec![
        "BatchMode=yes",
        "RemoteCommand=none",
        "ControlMaster=no",
        "ForwardAgent=no",
        "ForwardX11=no",
        "GSSAPIDelegateCredentials=no",
        "Tunnel=no",
        "PermitLocalCommand=no",
    ];
    let is_forward = |option: &String| {
        let name = option.trim_start().split(['=', ' ', '\t']).next().unwrap_or_default();
        ["LocalForward", "RemoteForward", "DynamicForward"]
            .iter()
            .any(|own| own.eq_ignore_ascii_case(name))
    };
    // This one would clear the forwards that were asked for too.
    if !asked.iter().any(is_forward) {
        options.push("ClearAllForwardings=yes");
    }
    options
}

/// Returns the words that run `line`, a line for a shell, on the other machine.
fn command_line(route: &Route, line: &str) -> Vec<String> {
    let mut words = Vec::new();
    match route {
        Route::Ssh { host, port, user, identity, options, .. } => {
            let flagged = [
                ("-p", port.map(|port| port.to_string())),
                ("-l", user.clone()),
                ("-i", identity.clone()),
            ];
            // Of two values for an option ssh takes the first, so the user's come before ours.
            let options = options.iter().map(String::as_str).chain(own_ssh_options(options));
            let pairs =
                flagged.into_iter().filter_map(|(flag, value)| Some([flag.to_owned(), value?]));
            words.extend(["ssh", "-T"].map(str::to_owned));
            words.extend(
                pairs.chain(options.map(|option| ["-o", option].map(str::to_owned))).flatten(),
            );
            words.extend(["--", host, line].map(str::to_owned));
        }
        Route::Exec { command, .. } => {
            words.extend_from_slice(command);
            words.extend(shlex::split(line).unwrap_or_default());
        }
    }
    words
}

fn refusal(id: &str, cause: String, hint: &str) -> Failure {
    let error = Error::new(Code::Unreachable, format!("cannot reach {id}: {cause}")).hint(hint);
    Failure { error, is_permanent: true, lacks_ttypool: false }
}

/// The program that carries a link, with its pipes.
pub(crate) struct Carrier {
    pub child: Child,
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

impl Carrier {
    /// Has the program of `route` run `line` on the other machine.
    pub fn start(id: &str, route: &Route, context: &Context, line: &str) -> Result<Self, Failure> {
        let words = command_line(route, line);
        let mut command = Command::new(&words[0]);
        command
            .args(&words[1..])
            .env_clear()
            .envs(context.env.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str())));
        // No carrier needs the keys, and a `SendEnv` or a wrapper would take them to the other
        // machine. On a route that stays on this one, the rest would lead back to this pool.
        for name in MODEL_KEYS.iter().chain(&STATE_VARIABLES).chain(&TERMINAL_VARIABLES) {
            command.env_remove(name);
        }
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        let mut child = command.spawn().map_err(|error| {
            refusal(id, format!("cannot run {}: {error}", words[0]), "see that it is on your PATH")
        })?;
        match (child.stdin.take(), child.stdout.take(), child.stderr.take()) {
            (Some(stdin), Some(stdout), Some(stderr)) => Ok(Self { child, stdin, stdout, stderr }),
            _ => Err(refusal(id, "it has no pipes".to_owned(), "try again")),
        }
    }
}

/// Keeps the end of what the program prints. All of it must be read, or a program with much to say
/// would stop.
pub(crate) async fn keep_end(mut source: impl AsyncRead + Unpin, kept: Arc<Mutex<Vec<u8>>>) {
    let mut chunk = [0; 1024];
    while let Ok(count @ 1..) = source.read(&mut chunk).await {
        let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
        let excess = (kept.len() + count).saturating_sub(KEPT_ERROR_BYTES);
        kept.drain(..excess);
        kept.extend(&chunk[..count]);
    }
}

impl Link {
    /// Starts the program of `route` in the environment of `context`, and waits for the endpoint's
    /// greeting. `id` names the endpoint in errors.
    pub async fn dial(id: &str, route: &Route, context: &Context) -> Result<Self, Failure> {
        let with = |program| Self::dial_with(id, route, context, program);
        match (route.remote_command(), route) {
            (Some(program), _) => with(program).await,
            (None, Route::Ssh { .. }) => with(WITH_LONGER_PATH).await,
            // A container may have no shell, so it is first asked without one.
            (None, Route::Exec { .. }) => match with("ttypool").await {
                Err(failure) if failure.lacks_ttypool => with(WITH_LONGER_PATH).await,
                dialled => dialled,
            },
        }
    }

    async fn dial_with(
        id: &str,
        route: &Route,
        context: &Context,
        program: &str,
    ) -> Result<Self, Failure> {
        let line = format!("{program} {}", ARGUMENTS.join(" "));
        let Carrier { child: mut carrier, stdin, stdout, stderr } =
            Carrier::start(id, route, context, &line)?;
        let errors = Arc::default();
        let mut stdout = BufReader::with_capacity(64 << 10, stdout);
        let mut printed = Vec::new();
        let listening = tokio::spawn(keep_end(stderr, Arc::clone(&errors)));
        let handshake = async {
            let mut limited = (&mut stdout).take(MAX_BYTES_BEFORE_GREETING);
            loop {
                let start = printed.len();
                limited.read_until(b'\n', &mut printed).await.ok().filter(|count| *count > 0)?;
                if let Some(json) = printed[start..].strip_prefix(MARKER.as_bytes()) {
                    return serde_json::from_slice::<Greeting>(json).ok();
                }
            }
        };
        let Ok(Some(Greeting { version, protocols })) = timeout(HANDSHAKE_TIMEOUT, handshake).await
        else {
            let ended = timeout(Duration::from_millis(500), async {
                tokio::join!(carrier.wait(), listening).0
            })
            .await;
            let status = ended.ok().and_then(Result::ok).or_else(|| carrier.try_wait().ok()?);
            printed.push(b' ');
            printed.append(&mut errors.lock().unwrap_or_else(PoisonError::into_inner));
            return Err(diagnose(
                id,
                route,
                &String::from_utf8_lossy(&printed),
                status.map(|status| status.code().unwrap_or(-1)),
            ));
        };
        if !(protocols.0..=protocols.1).contains(&PROTOCOL) {
            let (which, hint) = if protocols.1 < PROTOCOL {
                ("old", format!("run `ttypool endpoint upgrade {id}`"))
            } else {
                ("new", "install that version here".to_owned())
            };
            return Err(refusal(
                id,
                format!("its ttypool {version} is too {which} for this one, {VERSION}"),
                &hint,
            ));
        }
        let mut connection = multiplex(
            tokio::io::join(stdout, BufWriter::with_capacity(64 << 10, stdin)),
            yamux::Mode::Client,
        );
        let (openings, mut wanted) = mpsc::channel::<oneshot::Sender<_>>(64);
        let mut waiting = None;
        let drive = poll_fn(move |context| {
            let _held = &carrier;
            loop {
                if waiting.is_none()
                    && let Poll::Ready(next) = wanted.poll_recv(context)
                {
                    let Some(next) = next else { return Poll::Ready(()) };
                    waiting = Some(next);
                }
                match waiting.is_some().then(|| connection.poll_new_outbound(context)) {
                    Some(Poll::Ready(Ok(stream))) => {
                        drop(waiting.take().map(|opener| opener.send(stream)))
                    }
                    Some(Poll::Ready(Err(_))) => return Poll::Ready(()),
                    // The endpoint opens no streams, so anything from this is the link's end.
                    _ => return connection.poll_next_inbound(context).map(drop),
                }
            }
        });
        Ok(Self { openings, driver: tokio::spawn(drive).abort_handle() })
    }

    /// Opens a stream, and sends `first` on it in the same write as the destination. Returns `None`
    /// once the link has gone.
    pub async fn open(&self, destination: &Destination, first: &[u8]) -> Option<Stream> {
        let (opener, opened) = oneshot::channel();
        self.openings.send(opener).await.ok()?;
        let mut stream = opened.await.ok()?.compat();
        stream.write_all(&[&wire::encode(destination), first].concat()).await.ok().map(|()| stream)
    }

    /// This turns false once the link's program has ended, or the link has been closed.
    pub fn is_open(&self) -> bool {
        !self.openings.is_closed()
    }

    /// Ends the link and all of its streams, for every copy.
    pub fn close(&self) {
        self.driver.abort();
    }

    /// Waits until the link has ended, for whatever reason.
    pub async fn closed(&self) {
        self.openings.closed().await;
    }
}

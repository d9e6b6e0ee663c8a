//! The agent's process, and the messages that come from it.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    RequestPermissionRequest, RequestPermissionResponse, SessionNotification, SessionUpdate,
};
use agent_client_protocol::{
    Agent, Client, Lines, Responder, on_receive_notification, on_receive_request,
};
use futures_util::{sink, stream};
use serde::de::IgnoredAny;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use ttypool_os::signals::Signal;

use crate::text;

const MAX_MESSAGE_BYTES: u64 = 64 << 20;
const QUOTED_CHARS: usize = 300;
/// A process that has closed its output has this long to exit and say why.
const EXIT_TIME: Duration = Duration::from_secs(1);

pub enum Incoming {
    Update(Box<SessionUpdate>),
    Permission(
        Box<RequestPermissionRequest>,
        Responder<RequestPermissionResponse, agent_client_protocol::V1>,
    ),
    /// Nothing more will come. The text says what the agent did.
    Ended(String),
}

/// Dropping it ends the agent, with all that it has started in its process group.
pub struct Connection {
    pub agent: ConnectionTo<Agent>,
    pub incoming: mpsc::UnboundedReceiver<Incoming>,
    _group: ProcessGroup,
    _tasks: JoinSet<()>,
}

struct ProcessGroup(Option<u32>);

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        // It fails only if the group has ended already.
        let _ = self.0.map(|group| ttypool_os::process::signal_group(group, Signal::TERM));
    }
}

/// Returns `None` at the end of the output. The error says what is wrong with it.
async fn next_message(output: &mut BufReader<ChildStdout>) -> Result<Option<String>, String> {
    let mut line = String::new();
    while line.trim().is_empty() {
        line.clear();
        match output.take(MAX_MESSAGE_BYTES).read_line(&mut line).await {
            Ok(0) => return Ok(None),
            Ok(_) => {}
            Err(error) => return Err(format!("printed what cannot be read: {error}")),
        }
    }
    if line.len() as u64 == MAX_MESSAGE_BYTES {
        return Err("printed a message of over 64 MiB".to_owned());
    }
    match line.trim_start().starts_with('{') && serde_json::from_str::<IgnoredAny>(&line).is_ok() {
        true => Ok(Some(line)),
        false => {
            Err(format!("printed a line that is no ACP: {}", text::headline(&line, QUOTED_CHARS)))
        }
    }
}

async fn last_line(errors: ChildStderr) -> String {
    let (mut errors, mut last, mut line) = (BufReader::new(errors), String::new(), Vec::new());
    while let Ok(1..) = (&mut errors).take(MAX_MESSAGE_BYTES).read_until(b'\n', &mut line).await {
        if !line.trim_ascii().is_empty() {
            last = format!(": {}", text::headline(&String::from_utf8_lossy(&line), QUOTED_CHARS));
        }
        line.clear();
    }
    last
}

/// Passes on the agent's messages, and returns why they have ended.
async fn read(
    mut child: Child,
    output: ChildStdout,
    errors: ChildStderr,
    messages: &mpsc::Sender<String>,
) -> String {
    let (mut output, last_words) = (BufReader::new(output), tokio::spawn(last_line(errors)));
    loop {
        match next_message(&mut output).await {
            Ok(Some(message)) => drop(messages.send(message).await),
            Ok(None) => break,
            Err(cause) => return cause,
        }
    }
    let Ok(Ok(status)) = tokio::time::timeout(EXIT_TIME, child.wait()).await else {
        return "has closed its output".to_owned();
    };
    let words = tokio::time::timeout(EXIT_TIME, last_words).await;
    format!("has ended ({status}){}", words.ok().and_then(Result::ok).unwrap_or_default())
}

impl Connection {
    pub async fn start(program: &str, arguments: &[String]) -> io::Result<Self> {
        let mut command = tokio::process::Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // Its own hooks must not report to the pool too.
        command
            .env_remove(ttypool_protocol::launch::KEEPER_SOCKET)
            .env_remove(ttypool_protocol::launch::PANE_TOKEN);
        // Ctrl-C is for the turn, and must not end the agent.
        ttypool_os::process::isolate(command.as_std_mut());
        let mut child = command.kill_on_drop(true).spawn()?;
        let group = ProcessGroup(child.id());
        let (Some(input), Some(output), Some(errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let (sender, incoming) = mpsc::unbounded_channel();
        let (updates, permissions) = (sender.clone(), sender.clone());
        let (messages, mut unread) = mpsc::channel(1);
        let (connected, agent) = oneshot::channel();
        let write = |mut input: ChildStdin, line: String| async move {
            // A write fails once the agent has ended, and then the reader tells why.
            let _ = input.write_all(format!("{line}\n").as_bytes()).await;
            Ok::<_, io::Error>(input)
        };
        let lines = Lines::new(
            sink::unfold(input, write),
            stream::poll_fn(move |context| unread.poll_recv(context).map(|line| line.map(Ok))),
        );
        let client = Client
            .v1()
            .on_receive_notification(
                async move |notification: SessionNotification, _| {
                    let _ = updates.send(Incoming::Update(notification.update.into()));
                    Ok(())
                },
                on_receive_notification!(),
            )
            .on_receive_request(
                async move |request: RequestPermissionRequest, responder, _| {
                    let _ = permissions.send(Incoming::Permission(request.into(), responder));
                    Ok(())
                },
                on_receive_request!(),
            )
            .connect_with(lines, |agent: ConnectionTo<Agent>| async move {
                let _ = connected.send(agent);
                std::future::pending::<agent_client_protocol::Result<()>>().await
            });
        let mut tasks = JoinSet::new();
        tasks.spawn(async move {
            tokio::pin!(client);
            tokio::select! {
                cause = read(child, output, errors, &messages) => {
                    let _ = sender.send(Incoming::Ended(cause));
                    let _ = client.await;
                }
                Err(error) = &mut client => drop(sender.send(Incoming::Ended(format!("has broken the protocol: {error}")))),
            }
        });
        Ok(Self {
            agent: agent.await.map_err(io::Error::other)?,
            incoming,
            _group: group,
            _tasks: tasks,
        })
    }
}

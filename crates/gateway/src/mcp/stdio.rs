//! MCP's messages on standard input and output. rmcp's own reader passes over a line that it cannot
//! read, which leaves the client waiting for ever. This one answers each with an error.

use std::io::{self, BufRead, Read};

use rmcp::model::{ClientJsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::{AsyncRwTransport, DEFAULT_MAX_LINE_LENGTH};
use rmcp::{ErrorData, RoleServer};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use tokio::io::{Empty, Stdout};
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

enum Incoming {
    Message(Box<ClientJsonRpcMessage>),
    Refused(ErrorData, Option<RequestId>),
}

pub struct Stdio {
    incoming: mpsc::Receiver<Incoming>,
    /// rmcp's transport, for its writing alone.
    output: AsyncRwTransport<RoleServer, Empty, Stdout>,
    /// A refusal that is on its way out. It is a task, since `receive` may be dropped at any time.
    refusing: Option<JoinHandle<io::Result<()>>>,
}

impl Stdio {
    pub fn open() -> Self {
        let (sender, incoming) = mpsc::channel(1);
        tokio::task::spawn_blocking(move || read_lines(io::stdin().lock(), &sender));
        let output = AsyncRwTransport::new(tokio::io::empty(), tokio::io::stdout());
        Self { incoming, output, refusing: None }
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.output.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            if let Some(refusing) = &mut self.refusing {
                let _ = refusing.await;
                self.refusing = None;
            }
            match self.incoming.recv().await? {
                Incoming::Message(message) => return Some(*message),
                Incoming::Refused(error, id) => {
                    let refusal = self.output.send(ServerJsonRpcMessage::error(error, id));
                    self.refusing = Some(tokio::spawn(refusal));
                }
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.output.close().await
    }
}

fn read_lines(mut input: impl BufRead, sender: &mpsc::Sender<Incoming>) -> io::Result<()> {
    loop {
        let mut line = Vec::new();
        if input.by_ref().take(DEFAULT_MAX_LINE_LENGTH as u64).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        let incoming = if line.len() == DEFAULT_MAX_LINE_LENGTH && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
            let error = ErrorData::invalid_request("the message is larger than 16 MiB", None);
            Some(Incoming::Refused(error, early_id(&line)))
        } else {
            parse_line(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii())
        };
        if incoming.is_some_and(|incoming| sender.blocking_send(incoming).is_err()) {
            return Ok(());
        }
    }
}

/// The fields that say what kind of message a line is. The others are skipped, and so may hold what
/// cannot be read as text, such as half of a surrogate pair.
#[derive(Default, Deserialize)]
struct Outline {
    id: Option<Value>,
    method: Option<IgnoredAny>,
    result: Option<IgnoredAny>,
    error: Option<IgnoredAny>,
}

/// Parses a line. It returns `None` for one that gets no answer: a blank one, or a notification or
/// response that cannot be read.
fn parse_line(line: &[u8]) -> Option<Incoming> {
    let outline: Outline = serde_json::from_slice(line).unwrap_or_default();
    let is_notification = outline.method.is_some() && outline.id.is_none();
    let is_response = outline.result.is_some() || outline.error.is_some();
    let error = match serde_json::from_slice(line) {
        Ok(ClientJsonRpcMessage::Notification(_)) if !is_notification => {
            ErrorData::invalid_request("a request's id must be a string or an integer", None)
        }
        Ok(message) => return Some(Incoming::Message(Box::new(message))),
        Err(_) if line.is_empty() || is_notification || is_response => return None,
        Err(cause) if cause.is_data() => {
            ErrorData::invalid_request(format!("the line is no JSON-RPC request: {cause}"), None)
        }
        Err(cause) => ErrorData::parse_error(format!("the line is not valid JSON: {cause}"), None),
    };
    let id = outline.id.and_then(|id| serde_json::from_value(id).ok());
    Some(Incoming::Refused(error, id.or_else(|| early_id(line))))
}

/// The id of a request that breaks off, if it stands before the first nested object, as it mostly does.
fn early_id(line: &[u8]) -> Option<RequestId> {
    let nested = line.iter().skip(1).position(|byte| *byte == b'{')? + 1;
    let outline: Outline = serde_json::from_slice(&[&line[..nested], b"null}"].concat()).ok()?;
    outline.method.and(serde_json::from_value(outline.id?).ok())
}

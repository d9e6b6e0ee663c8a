//! Another agent in the engine's place: one that speaks the Agent Client Protocol.

mod connection;
mod updates;

use std::convert::Infallible;
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    CancelNotification, InitializeRequest, LoadSessionRequest, NewSessionRequest, PermissionOption,
    PermissionOptionKind, PromptRequest, RequestPermissionOutcome, RequestPermissionRequest,
    RequestPermissionResponse, SelectedPermissionOutcome, StopReason,
};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use ttypool_config::Places;
use ttypool_protocol::agent::Outcome;
use ttypool_protocol::{Code, Error, Result};

use self::connection::{Connection, Incoming};
use self::updates::Report;
use crate::engine::{EngineHandle, Inputs, UserInput};
use crate::event::{Answer, ConversationInfo, Entry, Event, Events, Turn};
use crate::log::Log;
use crate::options::Options;
use crate::prompt::check_prompt;
use crate::text;

const START_TIME: Duration = Duration::from_secs(120);
const MAX_SILENCE: Duration = Duration::from_secs(600);
const MAX_SILENCE_IN_CALL: Duration = Duration::from_secs(3600);
const CANCEL_TIME: Duration = Duration::from_secs(5);
const MAX_ERROR_CHARS: usize = 400;
const HELP: &str =
    "/clear begins a new conversation, and /exit leaves. Any other command goes to the agent.";

pub struct AcpEngine {
    command: Vec<String>,
    places: Places,
    info: ConversationInfo,
    /// It is `None` after the agent has failed, until the next prompt starts it again.
    connection: Option<Connection>,
    can_load: bool,
    events: Events,
    inputs: Inputs,
}

fn failure(cause: impl std::fmt::Display) -> Error {
    Error::new(Code::Failed, format!("the agent {cause}")).hint("the next prompt starts it again")
}

fn refusal(error: agent_client_protocol::Error) -> Error {
    let details = error.data.map(|data| format!(" {data}")).unwrap_or_default();
    let words = text::headline(&format!("{}{details}", error.message), MAX_ERROR_CHARS);
    Error::new(Code::Failed, format!("the agent answered: {words}"))
        .hint("check its sign-in and settings, by running it alone")
}

fn choosing(option: Option<&PermissionOption>) -> RequestPermissionResponse {
    let selected = |own: &PermissionOption| {
        RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(own.option_id.clone()))
    };
    RequestPermissionResponse::new(option.map_or(RequestPermissionOutcome::Cancelled, selected))
}

impl AcpEngine {
    pub async fn new(options: &Options, places: Places) -> Result<(Self, EngineHandle)> {
        let directory = std::env::current_dir().map_err(|error| {
            Error::failed("find the working directory", error).hint("give one with -C")
        })?;
        places.create_directories()?;
        let (handle, events, inputs) = EngineHandle::new();
        let info = ConversationInfo {
            id: String::new(),
            file: None,
            mode: None,
            model: String::new(),
            directory,
            asks_approval: !options.ignore_approval,
            context_percent: 0,
        };
        let command = options.acp_command.clone();
        let mut engine =
            Self { command, places, info, connection: None, can_load: false, events, inputs };
        let hint = "check that the command starts its ACP mode, and that it is signed in";
        engine.connection =
            Some(engine.connect(options.resume.clone()).await.map_err(|error| error.hint(hint))?);
        Ok((engine, handle))
    }

    /// Starts the agent in the conversation `resumed`, or else in a new one.
    async fn connect(&mut self, resumed: Option<String>) -> Result<Connection> {
        let (program, arguments) =
            self.command.split_first().ok_or_else(|| Error::usage("--acp needs a command"))?;
        let started = Connection::start(program, arguments).await;
        let mut connection =
            started.map_err(|error| Error::failed(format_args!("start {program}"), error))?;
        let (agent, directory) = (&connection.agent, &self.info.directory);
        let open = async {
            let greeting = agent
                .send_request(InitializeRequest::new(ProtocolVersion::V1))
                .block_task()
                .await
                .map_err(refusal)?;
            let id = match resumed {
                _ if greeting.protocol_version != ProtocolVersion::V1 => {
                    return Err(failure("does not speak version 1 of ACP"));
                }
                Some(_) if !greeting.agent_capabilities.load_session => {
                    return Err(failure("cannot resume a conversation"));
                }
                Some(id) => agent
                    .send_request(LoadSessionRequest::new(id.clone(), directory))
                    .block_task()
                    .await
                    .map(|_| id),
                None => agent
                    .send_request(NewSessionRequest::new(directory))
                    .block_task()
                    .await
                    .map(|new| new.session_id.to_string()),
            };
            Ok((greeting, id.map_err(refusal)?))
        };
        let mut history = Vec::new();
        let listen = async {
            loop {
                match connection.incoming.recv().await {
                    Some(Incoming::Update(update)) => history.push(*update),
                    Some(Incoming::Permission(_, responder)) => {
                        drop(responder.respond(choosing(None)))
                    }
                    Some(Incoming::Ended(cause)) => return failure(cause),
                    None => return failure("has ended"),
                }
            }
        };
        let (greeting, id) = tokio::select! {
            biased;
            error = listen => Err(error),
            opened = open => opened,
            () = sleep(START_TIME) => Err(failure("has not answered for two minutes")),
        }?;
        self.can_load = greeting.agent_capabilities.load_session;
        self.info.model =
            greeting.agent_info.map_or(program.clone(), |own| text::headline(&own.name, 40));
        if std::mem::replace(&mut self.info.id, id) != self.info.id {
            self.events.send(Event::Opened(self.info.clone(), updates::replayed(history)));
        }
        Ok(connection)
    }

    pub async fn serve(mut self) -> Infallible {
        while let Some((UserInput::Line(line) | UserInput::Prompt(line), cancel)) =
            self.inputs.recv().await
        {
            let done = match line.trim() {
                "/clear" => self.clear(&cancel).await,
                "/exit" | "/help" => {
                    self.events.send(if line.trim() == "/exit" {
                        Event::Exit
                    } else {
                        Event::Show(Entry::Report(HELP.to_owned()))
                    });
                    Ok(())
                }
                _ => self.turn(line, &cancel).await,
            };
            done.unwrap_or_else(|error| self.events.show(Entry::Failure(error)));
            self.events.send(Event::Changed(self.info.clone()));
            self.events.send(Event::Ready);
        }
        std::future::pending().await
    }

    async fn clear(&mut self, cancel: &CancellationToken) -> Result<()> {
        self.connection = None;
        self.connection = cancel.run_until_cancelled(self.connect(None)).await.transpose()?;
        Ok(())
    }

    async fn turn(&mut self, prompt: String, cancel: &CancellationToken) -> Result<()> {
        check_prompt(&prompt)?;
        let log = Log::create(&self.places, None)?;
        let connection = match self.connection.take() {
            Some(connection) => Some(Ok(connection)),
            None => {
                cancel
                    .run_until_cancelled(self.connect(self.can_load.then(|| self.info.id.clone())))
                    .await
            }
        };
        self.events.send(Event::TurnBegan { prompt: prompt.clone(), log: log.path.clone() });
        let mut report = Report::default();
        let ended = match connection {
            Some(Ok(connection)) => self.converse(connection, prompt, &mut report, cancel).await,
            Some(Err(error)) => Err(error),
            None => Ok(StopReason::Cancelled),
        };
        self.info.context_percent = report.context_percent.unwrap_or(self.info.context_percent);
        let (outcome, reply, error) = match ended {
            _ if cancel.is_cancelled() => (Outcome::Interrupted, None, None),
            Ok(StopReason::Cancelled) => (Outcome::Interrupted, None, None),
            Ok(StopReason::EndTurn) => (Outcome::Completed, Some(report.into_reply()), None),
            Ok(reason) => (
                Outcome::Failed,
                None,
                Some(
                    failure(format_args!("has stopped early: {reason:?}"))
                        .hint("tell it how to go on"),
                ),
            ),
            Err(error) => (Outcome::Failed, None, Some(error)),
        };
        reply.iter().for_each(|reply| log.final_answer(reply));
        let conversation = self.info.id.clone();
        self.events.send(Event::TurnEnded(Turn {
            outcome,
            reply,
            error,
            conversation,
            log: log.path,
            usage: Default::default(),
        }));
        Ok(())
    }

    /// Keeps the connection only if the agent answers the prompt.
    async fn converse(
        &mut self,
        mut connection: Connection,
        prompt: String,
        report: &mut Report,
        cancel: &CancellationToken,
    ) -> Result<StopReason> {
        let id = self.info.id.clone();
        let answer = connection
            .agent
            .send_request(PromptRequest::new(id.clone(), vec![prompt.into()]))
            .block_task();
        tokio::pin!(answer);
        let mut is_cancelling = false;
        let answer = loop {
            let patience = match report.has_open_call() {
                _ if is_cancelling => CANCEL_TIME,
                true => MAX_SILENCE_IN_CALL,
                false => MAX_SILENCE,
            };
            let incoming = tokio::select! {
                biased;
                () = cancel.cancelled(), if !is_cancelling => {
                    is_cancelling = true;
                    connection.agent.send_notification(CancelNotification::new(id.clone())).map_err(refusal)?;
                    continue;
                }
                incoming = timeout(patience, connection.incoming.recv()) => incoming,
                answer = &mut answer => break answer,
            };
            match incoming.map_err(|_| {
                failure(format_args!(
                    "has said nothing for {} s, and was ended",
                    patience.as_secs()
                ))
            })? {
                Some(Incoming::Update(update)) => {
                    report.take(*update).into_iter().for_each(|event| self.events.send(event))
                }
                Some(Incoming::Permission(request, responder)) => {
                    responder
                        .respond(self.permit(*request, report, cancel).await)
                        .map_err(refusal)?;
                }
                Some(Incoming::Ended(cause)) => return Err(failure(cause)),
                None => return Err(failure("has ended")),
            }
        };
        self.connection = Some(connection);
        answer.map(|answer| answer.stop_reason).map_err(refusal)
    }

    async fn permit(
        &self,
        request: RequestPermissionRequest,
        report: &mut Report,
        cancel: &CancellationToken,
    ) -> RequestPermissionResponse {
        let RequestPermissionRequest { tool_call, mut options, .. } = request;
        let question = report.question(tool_call, &mut options);
        let of_kind = |kind| options.iter().find(|own| own.kind == kind);
        let once = of_kind(PermissionOptionKind::AllowOnce).filter(|_| !self.info.asks_approval);
        if cancel.is_cancelled() || options.is_empty() {
            return choosing(None);
        }
        if once.is_some() {
            return choosing(once);
        }
        question
            .proposal
            .iter()
            .filter(|own| !question.text.contains(&own.text()))
            .for_each(|own| self.events.show(own.clone()));
        choosing(match cancel.run_until_cancelled(self.events.ask(question)).await {
            Some(Some(Answer::Option(index))) => options.get(index),
            Some(_) => of_kind(PermissionOptionKind::RejectOnce),
            None => None,
        })
    }
}

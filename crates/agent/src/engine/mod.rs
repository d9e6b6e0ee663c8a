//! The engine takes one line at a time from a face, and runs it as a turn or a slash command.

mod agent_loop;
mod commands;
mod handle;
mod open_conversation;
mod shared;

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::rc::Rc;

use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;
use ttypool_client::caller;
use ttypool_config::prices::Price;
use ttypool_config::{Config, Places};
use ttypool_integration::undo_notes::UndoNotes;
use ttypool_protocol::agent::Outcome;
use ttypool_protocol::launch::GIT_REPOSITORY_VARIABLES;
use ttypool_protocol::ops::Origin;
use ttypool_protocol::{Error, Result};

use self::agent_loop::AgentLoop;
pub use self::handle::{EngineHandle, Inputs, UserInput};
use self::open_conversation::OpenConversation;
use self::shared::Shared;
use crate::confinement::Confiner;
use crate::conversation::{Conversation, Message};
use crate::event::{self, ConversationInfo, Entry, Event, Turn};
use crate::log::Log;
use crate::model::{Failure, FailureKind, Model, Provider};
use crate::options::Options;
use crate::project::Project;
use crate::prompt::check_prompt;
use crate::store::SavedConversations;
use crate::tools::{PoolAccess, Role};
use crate::{hooks, images, slash_commands, workspace};

pub struct Engine {
    shared: Shared,
    project: Project,
    current: OpenConversation,
    is_debugging: bool,
    prices: Vec<Price>,
    inputs: Inputs,
}

impl Engine {
    pub fn new(
        options: &Options,
        config: Config,
        places: Places,
        mut origin: Origin,
    ) -> Result<(Self, EngineHandle)> {
        let Config { agent: settings, prices, .. } = config;
        let mut provider = Provider::choose(&settings, options.model.as_deref())?;
        let directory = std::env::current_dir().and_then(|directory| directory.canonicalize());
        let project = Project::at(directory.map_err(|error| {
            Error::failed("find the working directory", error).hint("give one with -C")
        })?);
        places.create_directories()?;
        let saved = SavedConversations::of(&places);
        let mut current = match &options.resume {
            Some(wanted) => {
                let id = saved.find(wanted, &project.directory, "")?;
                OpenConversation::saved(saved.open(&id)?)
            }
            None => OpenConversation::fresh(
                &saved,
                Conversation::new(project.directory.clone(), settings.default_mode),
            ),
        };
        current.conversation.agent = options.mode.unwrap_or(current.conversation.agent);
        match current.conversation.model.take().filter(|(own, _)| own == provider.name) {
            Some(chosen) if options.model.is_none() => {
                provider.model.clone_from(&current.conversation.model.insert(chosen).1)
            }
            _ => provider.require_model()?,
        }
        let caller = caller::named_by_environment().unwrap_or_else(|| caller::program(hooks::NAME));
        let (handle, events, inputs) = EngineHandle::new();
        origin.context.remove_vars(&GIT_REPOSITORY_VARIABLES);
        let mut without_keys = origin.clone();
        without_keys.context.env.retain(|(name, _)| !provider.secrets.is_withheld(&name.0));
        let pool = ttypool_gateway::tools::Pool::new(places.clone(), without_keys, caller.clone());
        let asks_approval = settings.require_approval && !options.ignore_approval;
        let config_file = options.config.clone().unwrap_or_else(|| places.config.clone());
        let confines = asks_approval && settings.confine;
        let shared = Shared {
            model: Model::new(provider, settings.max_tokens)?,
            asks_approval,
            confiner: Confiner::new(confines, &settings.pass_env, &places, &config_file),
            config_file,
            events,
            pool: PoolAccess {
                caller: caller.name,
                with_keys: pool.with_origin(origin),
                without_keys: pool,
                opened: RefCell::default(),
            },
            reads: Rc::default(),
            mcp_servers: OnceCell::new(),
            has_told_of_tools: Cell::default(),
            usage: Cell::default(),
            requests: Default::default(),
            settings,
            places,
        };
        let mut engine =
            Self { shared, project, current, prices, is_debugging: options.debug, inputs };
        engine.announce();
        if let Err(error) =
            workspace::note_project(&engine.shared.places, &engine.project.directory)
        {
            engine.shared.events.show(Entry::Failure(error));
        }
        Ok((engine, handle))
    }

    pub async fn serve(mut self) -> Infallible {
        while let Some((input, cancel)) = self.inputs.recv().await {
            let done = match input {
                UserInput::Line(line) if slash_commands::is_command(&line) => {
                    cancel.run_until_cancelled(self.command(&line)).await.unwrap_or(Ok(()))
                }
                UserInput::Line(prompt) | UserInput::Prompt(prompt) => {
                    self.turn(prompt, &cancel).await
                }
            };
            let events = &self.shared.events;
            done.unwrap_or_else(|error| events.show(Entry::Failure(error)));
            events.send(Event::Changed(self.info()));
            events.send(Event::Ready);
        }
        std::future::pending().await
    }

    fn info(&self) -> ConversationInfo {
        let conversation = &self.current.conversation;
        let provider = &self.shared.model.provider;
        ConversationInfo {
            id: conversation.id.clone(),
            file: Some(SavedConversations::of(&self.shared.places).file(&conversation.id).path),
            mode: Some(conversation.agent),
            model: provider.model.clone(),
            directory: self.project.directory.clone(),
            asks_approval: self.shared.asks_approval,
            context_percent: conversation.context_tokens.saturating_mul(100)
                / provider.window.get(),
        }
    }

    /// Tells the face which conversation is open, and moves that conversation to this directory.
    fn announce(&mut self) {
        let history = event::entries(&self.current.conversation.messages);
        self.shared.events.send(Event::Opened(self.info(), history));
        let here = &self.project.directory;
        let there = &mut self.current.conversation.directory;
        if there != here {
            let notice = format!(
                "This conversation was in {}, and goes on in {}.",
                there.display(),
                here.display()
            );
            self.shared.events.show(Entry::Notice(notice));
            there.clone_from(here);
        }
    }

    fn new_log(&self) -> Result<Log> {
        Log::create(&self.shared.places, self.is_debugging.then(|| self.shared.events.clone()))
    }

    async fn turn(&mut self, prompt: String, cancel: &CancellationToken) -> Result<()> {
        check_prompt(&prompt)?;
        let prompt = self.shared.model.provider.secrets.hide(&prompt);
        let log = self.new_log()?;
        let shared = &self.shared;
        let current = &mut self.current;
        let mode = current.conversation.agent;
        shared.usage.take();
        shared.events.send(Event::TurnBegan { prompt: prompt.clone(), log: log.path.clone() });
        log.mark(
            "task_start",
            format!("agent_type={} conversation={}", mode.name(), current.conversation.id),
        );
        let work = async {
            let note = UndoNotes::of_this_terminal().map(|notes| notes.take_untold());
            let tell = |text| shared.events.show(Entry::Notice(text));
            let images = images::named_in(&prompt, &self.project, tell);
            current.add(Message::User { text: note.unwrap_or_default() + &prompt, images })?;
            AgentLoop::new(shared, &log, mode, self.project.clone(), Role::Main)
                .await?
                .run_turn(current)
                .await
        };
        let ended = cancel.run_until_cancelled(work).await;
        shared.count_requests(&mut current.conversation);
        let saved = current.save_after_turn().map_err(Failure::from);
        let (outcome, reply, error) =
            match ended.map(|ended| ended.and_then(|reply| saved.map(|()| reply))) {
                None => (Outcome::Interrupted, None, None),
                Some(Ok(reply)) => (Outcome::Completed, Some(reply), None),
                Some(Err(Failure { kind: FailureKind::RateLimited, error, .. })) => {
                    (Outcome::RateLimited, None, Some(error))
                }
                Some(Err(Failure { error, .. })) => (Outcome::Failed, None, Some(error)),
            };
        reply.iter().for_each(|reply| log.final_answer(reply));
        log.mark(
            "task_end",
            match (&reply, &error) {
                (Some(_), _) => "status=completed".to_owned(),
                (_, Some(error)) => format!("status=failed reason={error}"),
                _ => "status=cancelled".to_owned(),
            },
        );
        let conversation = current.conversation.id.clone();
        let usage = shared.usage.get();
        shared.events.send(Event::TurnEnded(Turn {
            outcome,
            reply,
            error,
            conversation,
            log: log.path,
            usage,
        }));
        Ok(())
    }
}

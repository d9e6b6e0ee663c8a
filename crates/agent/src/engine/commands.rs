//! Runs the slash commands.

use jiff::Timestamp;
use ttypool_config::agent::Mode;
use ttypool_protocol::{Error, Result};

use super::Engine;
use super::agent_loop::AgentLoop;
use super::agent_loop::compaction::{THRESHOLD_PERCENT, Trigger};
use super::open_conversation::OpenConversation;
use crate::conversation::{Conversation, Message, ModelRequest, Usage};
use crate::event::{Entry, Event, entries};
use crate::store::SavedConversations;
use crate::tools::Role;
use crate::{instructions, slash_commands, text};

const MAX_LISTED: usize = 20;

fn table<'a>(rows: impl IntoIterator<Item = (String, &'a str)>) -> String {
    let rows: Vec<_> = rows.into_iter().collect();
    let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    rows.iter()
        .map(|(name, about)| format!("{name:width$}  {about}"))
        .collect::<Vec<_>>()
        .join("\n")
}

fn tokens(Usage { input_tokens, cached_tokens, output_tokens, .. }: Usage) -> String {
    format!("{input_tokens} tokens in ({cached_tokens} cached), {output_tokens} out")
}

impl Engine {
    pub(super) async fn command(&mut self, line: &str) -> Result<()> {
        let (name, argument) =
            line.trim().split_once(char::is_whitespace).unwrap_or((line.trim(), ""));
        let argument = argument.trim();
        if name.eq_ignore_ascii_case("/context") {
            self.shared.model.learn_abilities(&self.shared.events).await;
        }
        let conversation = &self.current.conversation;
        let report = match name.to_lowercase().as_str() {
            "/help" | "/" => table(
                slash_commands::ALL
                    .map(|(name, argument, about)| (format!("{name} {argument}"), about)),
            ),
            "/agents" => table(Mode::ALL.map(|mode| {
                let mark = if mode == conversation.agent { " (in use)" } else { "" };
                (format!("{}{mark}", mode.name()), instructions::purpose(mode))
            })),
            "/tools" => {
                let offered =
                    self.shared.offered_tools(conversation.agent, Role::Main, &self.project).await;
                table(offered.iter().map(|tool| {
                    (
                        tool.name.clone(),
                        tool.description
                            .split(". ")
                            .next()
                            .unwrap_or_default()
                            .trim_end_matches('.'),
                    )
                }))
            }
            "/context" => format!(
                "{} messages, of which the model sees {}\nAbout {} of {} tokens ({}%); compaction starts at {THRESHOLD_PERCENT}%\nLast turn: {}",
                conversation.messages.len(),
                conversation.window().len(),
                conversation.context_tokens,
                self.shared.model.provider.window.get(),
                self.info().context_percent,
                tokens(self.shared.usage.get()),
            ),
            "/cost" => format!(
                "Last turn: {}\nConversation: {}\n{}",
                tokens(self.shared.usage.get()),
                tokens(conversation.usage),
                self.cost(),
            ),
            "/model" => self.switch_model(argument).await?,
            "/status" => self.status(),
            "/export" => self.export(argument)?,
            "/mode" if argument.is_empty() => {
                format!("The agent is {}.", conversation.agent.name())
            }
            "/mode" => self.switch_agent(
                Mode::parse(argument)
                    .map_err(|cause| Error::usage(cause).hint("/agents describes them"))?,
            )?,
            "/session" if argument.eq_ignore_ascii_case("list") => self.list_conversations(),
            "/session" => return self.resume(if argument.is_empty() { "last" } else { argument }),
            "/compact" => return self.compact(argument).await,
            "/clear" => {
                let fresh = Conversation::new(self.project.directory.clone(), conversation.agent);
                self.switch_conversation(OpenConversation::fresh(
                    &SavedConversations::of(&self.shared.places),
                    fresh,
                ));
                return Ok(());
            }
            "/exit" | "/quit" => {
                self.shared.events.send(Event::Exit);
                return Ok(());
            }
            other => self.switch_agent(Mode::parse(&other[1..]).map_err(|_| {
                Error::usage(format!("there is no command {name}"))
                    .hint("/help lists them; to send this as a prompt, put a word before it")
            })?)?,
        };
        self.shared.events.show(Entry::Report(report));
        Ok(())
    }

    fn status(&self) -> String {
        let info = self.info();
        let provider = &self.shared.model.provider;
        let rows = [
            ("Agent", info.mode_name().to_owned()),
            ("Model", info.model),
            ("Provider", format!("{} at {}", provider.name, provider.address())),
            ("Project", self.project.root.display().to_string()),
            ("Directory", info.directory.display().to_string()),
            ("Approval", if info.asks_approval { "asked for" } else { "off" }.to_owned()),
            ("Confinement", self.shared.confiner.describe(&self.project)),
            ("Conversation", info.id),
            ("Saved in", info.file.unwrap_or_default().display().to_string()),
        ];
        table(rows.iter().map(|(name, value)| ((*name).to_owned(), value.as_str())))
    }

    fn cost(&self) -> String {
        let of_request = |ModelRequest { model, usage, .. }: &ModelRequest| {
            let counts = [
                usage.input_tokens,
                usage.cached_tokens,
                usage.cache_write_tokens,
                usage.output_tokens,
            ];
            ttypool_usage::cost_of_request(model, counts, &self.prices).ok_or(model.clone())
        };
        match self.current.conversation.requests.iter().map(of_request).sum::<Result<f64, _>>() {
            Ok(dollars) => format!("At list prices: ${:.4}", dollars.abs()),
            Err(model) => format!(
                "No price is known for {model}. The config can give one, as [prices.\"{model}\"]."
            ),
        }
    }

    /// With no name, it lists the server's models.
    async fn switch_model(&mut self, name: &str) -> Result<String> {
        let listed = self.shared.model.models().await.map_err(|failure| failure.error);
        let provider = &mut self.shared.model.provider;
        if name.is_empty() {
            let others = listed.map_or_else(|error| error.message, |names| names.join("\n"));
            return Ok(format!("The model is {}. The server has:\n{others}", provider.model));
        }
        // A server may also take names that it does not list, such as those with no date.
        let is_unlisted = listed.is_ok_and(|names| !names.iter().any(|own| own.starts_with(name)));
        name.clone_into(&mut provider.model);
        self.current.conversation.model = Some((provider.name.to_owned(), name.to_owned()));
        if !self.current.conversation.messages.is_empty() {
            self.current.save()?;
        }
        Ok(format!(
            "The model is now {name}{}.",
            if is_unlisted { ", which the server does not list" } else { "" }
        ))
    }

    fn switch_agent(&mut self, mode: Mode) -> Result<String> {
        self.current.conversation.agent = mode;
        if !self.current.conversation.messages.is_empty() {
            self.current.save()?;
        }
        Ok(format!("The agent is now {}: it {}.", mode.name(), instructions::purpose(mode)))
    }

    fn switch_conversation(&mut self, next: OpenConversation) {
        let before = std::mem::replace(&mut self.current, next).conversation.model;
        let (chosen, provider) =
            (&mut self.current.conversation.model, &mut self.shared.model.provider);
        *chosen = chosen.take().filter(|(own, _)| own == provider.name).or(before);
        chosen.iter().for_each(|(_, model)| provider.model.clone_from(model));
        self.shared.reads.take();
        self.shared.usage.take();
        self.announce();
    }

    fn resume(&mut self, wanted: &str) -> Result<()> {
        let saved = SavedConversations::of(&self.shared.places);
        let own = &self.current.conversation.id;
        let id = saved.find(wanted, &self.project.directory, own)?;
        if id == *own {
            self.announce();
        } else {
            self.switch_conversation(OpenConversation::saved(saved.open(&id)?));
        }
        Ok(())
    }

    fn list_conversations(&self) -> String {
        let row = |(saved, time): (Conversation, _)| {
            let time = Timestamp::try_from(time).unwrap_or_default().strftime("%Y-%m-%d %H:%M UTC");
            let first = text::headline(
                saved.messages.iter().find_map(Message::prompt).unwrap_or_default(),
                60,
            );
            format!("{}  {time}  {}\n    {first}", saved.id, saved.directory.display())
        };
        let rows: Vec<_> = SavedConversations::of(&self.shared.places)
            .latest()
            .take(MAX_LISTED)
            .map(row)
            .collect();
        if rows.is_empty() { "No conversation has been saved.".to_owned() } else { rows.join("\n") }
    }

    async fn compact(&mut self, focus: &str) -> Result<()> {
        let log = self.new_log()?;
        let shared = &self.shared;
        let current = &mut self.current;
        let mode = current.conversation.agent;
        let agent = AgentLoop::new(shared, &log, mode, self.project.clone(), Role::Main).await?;
        shared.usage.take();
        let compacted = agent.compact(current, Trigger::Command { focus }).await;
        if compacted.map_err(|failure| failure.error)? {
            shared.count_requests(&mut current.conversation);
            return current.save();
        }
        shared.events.show(Entry::Report("There is nothing to compact.".to_owned()));
        Ok(())
    }

    fn export(&self, path: &str) -> Result<String> {
        let conversation = &self.current.conversation;
        let name =
            if path.is_empty() { &format!("ttypool-export-{}.txt", conversation.id) } else { path };
        let hint = "give /export the path of a file that does not exist yet";
        let path = self.project.resolve(name).map_err(|cause| Error::usage(cause).hint(hint))?;
        let parts: Vec<_> = entries(&conversation.messages).iter().map(Entry::text).collect();
        if path.exists() {
            return Err(Error::usage(format!("{} exists", path.display())).hint(hint));
        }
        let text = format!("{}\n", text::printable(&parts.join("\n\n")));
        ttypool_config::write_if_unchanged(&path, None, text.as_bytes(), 0o666)?;
        Ok(format!("Wrote {}", path.display()))
    }
}

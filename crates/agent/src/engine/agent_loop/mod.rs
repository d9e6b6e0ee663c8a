//! The loop of one agent or subagent: ask the model, run its calls, and ask again. It is cancelled
//! by being dropped, after which [`OpenConversation::save_after_turn`] makes the conversation whole.

pub mod compaction;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures_util::future::LocalBoxFuture;
use ttypool_config::agent::Mode;
use ttypool_config::duration;
use ttypool_protocol::Result;

use super::open_conversation::OpenConversation;
use super::shared::Shared;
use crate::approval::Approver;
use crate::conversation::{Call, Conversation, Message, ModelRequest, tokens_in};
use crate::event::{Entry, Event};
use crate::log::Log;
use crate::model::{Delta, Failure, FailureKind, ModelAnswer, Request, ToolSpec};
use crate::project::Project;
use crate::skills::{self, Skill};
use crate::tools::reads::FilesRead;
use crate::tools::{self, Role, SubagentRunner, SubagentTask, ToolContext};
use crate::{instructions, text};

const MAX_STEPS: usize = 256;
const MAX_LOGGED_INPUT_BYTES: usize = 2 << 10;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const MAX_OWN_PAUSE: Duration = Duration::from_secs(30);
/// If a server asks for a longer wait than this, the turn fails at once.
const MAX_PAUSE: Duration = Duration::from_secs(120);

/// One agent or subagent, with the instructions and the tools that it has for one turn.
pub struct AgentLoop<'a> {
    pub shared: &'a Shared,
    pub log: &'a Log,
    pub project: Project,
    pub model: String,
    pub skills: BTreeMap<String, Skill>,
    /// The only tools that this agent can call, whatever the model asks for.
    pub tools: Vec<ToolSpec>,
    pub reads: Rc<RefCell<FilesRead>>,
    role: Role,
    system: String,
}

impl<'a> AgentLoop<'a> {
    pub async fn new(
        shared: &'a Shared,
        log: &'a Log,
        mode: Mode,
        project: Project,
        role: Role,
    ) -> Result<Self> {
        let skills =
            skills::find(&shared.places, &project, |text| shared.events.show(Entry::Notice(text)));
        let system = instructions::compose(
            &shared.settings,
            &shared.config_file,
            &shared.places,
            &shared.model.provider.secrets,
            mode,
            &project,
            &skills,
        )?;
        let tools = shared.offered_tools(mode, role, &project).await;
        shared.model.learn_abilities(&shared.events).await;
        let model = shared.model.provider.model.clone();
        let reads = match role {
            Role::Main => Rc::clone(&shared.reads),
            Role::Subagent => Rc::default(),
        };
        Ok(Self { shared, log, project, model, skills, tools, reads, role, system })
    }

    /// Estimates the tokens of the instructions and the tools, which every request includes.
    fn fixed_tokens(&self) -> u64 {
        let bytes = |tool: &ToolSpec| tool.description.len() + tool.schema.to_string().len();
        tokens_in(self.system.len() + self.tools.iter().map(bytes).sum::<usize>())
    }

    /// Runs one turn to its end, and returns the model's last answer.
    pub async fn run_turn(&self, current: &mut OpenConversation) -> Result<String, Failure> {
        for step in 1..=MAX_STEPS {
            self.log.mark("turn_start", format!("turn={step}/{MAX_STEPS}"));
            let ModelAnswer { mut message, usage, cut_off_reason } =
                self.answer_within_window(current, step).await?;
            current.partial.clear();
            current.conversation.give_unique_ids(&mut message.calls);
            let text = message.text.clone();
            let calls = message.calls.clone();
            let is_empty = calls.is_empty() && text.trim().is_empty();
            if !is_empty {
                current.conversation.push(Message::Assistant(message));
            }
            current.conversation.context_tokens = match usage.input_tokens {
                0 => self.estimate(&current.conversation),
                counted => counted.saturating_add(usage.output_tokens),
            };
            current.save()?;
            for (index, call) in (1..).zip(&calls) {
                current.add(self.call(call, &format!("turn={step} idx={index}")).await)?;
            }
            self.log.mark("turn_end", format!("turn={step} tool_calls={}", calls.len()));
            match cut_off_reason {
                _ if !calls.is_empty() => {}
                Some(reason) => {
                    let hint =
                        "ask it to go on or put the task differently, or raise agent.max_tokens";
                    return Err(Failure::permanent(
                        format!("the answer was cut off ({reason})"),
                        hint,
                    ));
                }
                // After its tools, a model may have nothing to add.
                None if is_empty && step == 1 => {
                    return Err(Failure::permanent("the model gave an empty answer", "ask again"));
                }
                None => return Ok(text),
            }
        }
        Err(Failure::permanent(
            format!("the turn has taken {MAX_STEPS} steps"),
            "tell it to go on, if it should",
        ))
    }

    async fn answer(
        &self,
        current: &mut OpenConversation,
        step: usize,
    ) -> Result<ModelAnswer, Failure> {
        let messages = current.conversation.window();
        let request =
            Request { model: &self.model, system: &self.system, messages, tools: &self.tools };
        let shown = match self.role {
            Role::Main => Some(&mut current.partial),
            Role::Subagent => None,
        };
        self.ask(&request, step, "Working", shown).await
    }

    /// Sends one request, and tries again after a temporary failure. The answer is streamed to the
    /// face only if there is a `partial` to keep it in.
    async fn ask(
        &self,
        request: &Request<'_>,
        step: usize,
        activity: &str,
        mut partial: Option<&mut String>,
    ) -> Result<ModelAnswer, Failure> {
        let Shared { model, events, settings, usage, .. } = self.shared;
        let mut retries = 0;
        loop {
            let began = Instant::now();
            let address = model.provider.address();
            self.log.mark(
                "llm_request_start",
                format!("turn={step} model={} base_url={address}", request.model),
            );
            events.send(Event::Activity(activity.to_owned()));
            let on_delta = |delta: Delta| match (delta, &mut partial) {
                (Delta::Text(more), Some(partial)) => {
                    partial.push_str(more);
                    events.send(Event::Text(more.to_owned()));
                }
                (Delta::Thinking, Some(_)) => events.send(Event::Activity("Thinking".to_owned())),
                _ => {}
            };
            let answered = model.ask(request, on_delta).await;
            let fields = format!("turn={step} elapsed_ms={}", began.elapsed().as_millis());
            let mut failure = match answered {
                Ok(answer) => {
                    let mut total = usage.get();
                    let used = answer.usage;
                    total += used;
                    usage.set(total);
                    let (at, model) = (ttypool_protocol::now(), request.model.to_owned());
                    self.shared.requests.borrow_mut().push(ModelRequest { at, model, usage: used });
                    let tokens = format!(
                        "input_tokens={} output_tokens={}",
                        used.input_tokens, used.output_tokens
                    );
                    self.log.mark("llm_response_end", format!("{fields} {tokens}"));
                    return Ok(answer);
                }
                Err(failure) => failure,
            };
            self.log.mark(
                "llm_response_end",
                format!("{fields} status=error reason={}", failure.error),
            );
            let pause =
                failure.retry_after.unwrap_or((FIRST_PAUSE * (1 << retries)).min(MAX_OWN_PAUSE));
            if pause > MAX_PAUSE {
                failure.error.hint =
                    format!("it asks for a wait of {} s; try again then", pause.as_secs());
            }
            let may_retry =
                matches!(failure.kind, FailureKind::Temporary | FailureKind::RateLimited);
            if !may_retry || retries == settings.max_retries || pause > MAX_PAUSE {
                return Err(failure);
            }
            if partial.as_mut().is_some_and(|partial| !std::mem::take(*partial).is_empty()) {
                events.send(Event::Retracted);
            }
            retries += 1;
            let pause = with_jitter(pause);
            let error = failure.error;
            let wait = duration::format(pause);
            let count = format!("{retries} of {}", settings.max_retries);
            events.show(Entry::Notice(format!("{error}; trying again in {wait} ({count})")));
            events.send(Event::Activity("Waiting to try again".to_owned()));
            tokio::time::sleep(pause).await;
        }
    }

    async fn call(&self, call: &Call, place: &str) -> Message {
        let events = &self.shared.events;
        let provider = &self.shared.model.provider;
        let began = Instant::now();
        let fields = format!("{place} name={}", call.name);
        let input = call.input.to_string();
        let logged = &input[..input.floor_char_boundary(MAX_LOGGED_INPUT_BYTES)];
        self.log.mark("tool_call_start", &fields);
        self.log.mark(
            "tool_call_input",
            format!("{fields} truncated={} input={logged}", logged.len() < input.len()),
        );
        events.show(Entry::Call { title: call.title(), is_nested: self.role == Role::Subagent });
        events.send(Event::Activity(format!("Running {}", call.name)));
        let result = tools::run(&self.tool_context(&call.name), &self.tools, call).await;
        let is_error = result.is_err();
        let elapsed = began.elapsed().as_millis();
        let whole = provider.secrets.hide(&result.unwrap_or_else(|error| error));
        let max = self.max_result_bytes();
        self.log.mark("tool_call_end", format!("{fields} elapsed_ms={elapsed} error={is_error}"));
        self.log.mark(
            "tool_result",
            format!("{fields} truncated={} max_bytes={max}", whole.len() > max),
        );
        let text = if whole.trim().is_empty() {
            "(nothing)".to_owned()
        } else {
            text::without_middle(&whole, max)
        };
        if self.role == Role::Main {
            events.show(Entry::Output { text: text.clone(), is_error });
        }
        Message::Tool { call_id: call.id.clone(), text, is_error }
    }

    fn tool_context<'call>(&'call self, tool: &'call str) -> ToolContext<'call> {
        let Self { shared, log, project, skills, .. } = self;
        let Shared { places, events, asks_approval, .. } = shared;
        ToolContext {
            approver: Approver {
                asks_approval: *asks_approval,
                tool,
                project,
                skills,
                places,
                events,
                log,
            },
            confiner: &shared.confiner,
            project,
            skills,
            reads: &self.reads,
            secrets: &shared.model.provider.secrets,
            events,
            places,
            config_file: &shared.config_file,
            pool: &shared.pool,
            mcp_servers: shared.mcp_servers.get(),
            subagents: self,
            model: &self.model,
            max_result_bytes: self.max_result_bytes(),
        }
    }

    /// A tool's result may fill about a quarter of the window, at four bytes to a token.
    fn max_result_bytes(&self) -> usize {
        self.shared.model.provider.window.get().clamp(4 << 10, 64 << 10) as usize
    }
}

impl SubagentRunner for AgentLoop<'_> {
    fn run_subagent(&self, task: SubagentTask) -> LocalBoxFuture<'_, Result<String>> {
        let SubagentTask { prompt, mode, model, project } = task;
        Box::pin(async move {
            let mut current =
                OpenConversation::unsaved(Conversation::new(project.directory.clone(), mode));
            current.conversation.push(Message::User { text: prompt, images: Vec::new() });
            self.log.mark("subagent_start", format!("agent_type={}", mode.name()));
            let work = async {
                let mut subagent =
                    AgentLoop::new(self.shared, self.log, mode, project, Role::Subagent).await?;
                subagent.model = model;
                subagent.run_turn(&mut current).await
            };
            let reply = work.await;
            self.log.mark("subagent_end", format!("error={}", reply.is_err()));
            reply.map_err(|failure| failure.error)
        })
    }
}

/// Agents that have met the same failure must not all come back at once.
fn with_jitter(pause: Duration) -> Duration {
    pause.mul_f64(1.0 + fastrand::f64() / 2.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn twenty_retries_are_spread_and_none_is_early() {
        fastrand::seed(1);
        let mut pauses = [Duration::from_secs(2); 20].map(with_jitter).map(|own| own.as_millis());
        pauses.sort();
        assert!(
            pauses[0] >= 2000 && pauses[19] <= 3000 && pauses[19] - pauses[0] > 500,
            "{pauses:?}"
        );
    }
}

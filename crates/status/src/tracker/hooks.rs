//! The claim of an agent's own hooks, and whose events they are.

use std::collections::{BTreeMap, VecDeque};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use ttypool_protocol::agent::{Outcome, Progress, QuestionKind, Source, Status};
use ttypool_protocol::plan::{Todo, TodoState};

use super::Tracker;
use super::turn::Doubt;
use crate::adapter::{HookEvent, MAX_TODOS};
use crate::definition::Meaning;
use crate::report::{Asked, Change, Report};
use crate::speech::{Role, Said};
use crate::{Agents, Definition};

const MAX_OTHER_SESSIONS: usize = 64;
const MAX_TASKS: usize = 512;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Heard {
    /// How many processes lie between the keeper and a hook of the terminal's own agent.
    depth: usize,
    /// Sessions of subagents, which may not say so in each event.
    children: VecDeque<String>,
    /// Whether each is done, for agents that report tasks one at a time.
    tasks: BTreeMap<String, bool>,
    /// The words of the first of those tasks, each with its id.
    task_words: Vec<(String, String)>,
    /// The latest list of an agent that reports its tasks all at once.
    todos: Vec<Todo>,
    /// The form that the agent has reported, until it tells that it has the answers.
    pub form: Option<OpenForm>,
    /// A turn has ended with all of them done, so the next task begins a new list.
    is_list_finished: bool,
    /// The number of the latest turn whose end a hook has told of.
    pub ended_turn: u64,
    /// The same for a turn's start.
    pub begun_turn: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct OpenForm {
    /// The number of the journal entry that holds it.
    entry: u64,
    /// After a key, nothing tells where its pointer is or what is ticked.
    pub has_had_key: bool,
}

impl Tracker {
    /// The agent's own list of what it has to do.
    pub fn todos(&self) -> Vec<Todo> {
        let Heard { tasks, task_words, todos, .. } = &self.hooks;
        let task = |(id, text): &(String, String)| {
            let status = if *tasks.get(id)? { TodoState::Completed } else { TodoState::Pending };
            Some(Todo { text: text.clone(), status })
        };
        task_words.iter().filter_map(task).chain(todos.iter().cloned()).collect()
    }

    /// Whether the agent has reported a question, and not yet that it has the answer.
    pub fn has_open_form(&self) -> bool {
        self.hooks.form.is_some()
    }

    /// Whether that journal entry holds the open form, and its dialog is as it was first drawn.
    pub fn is_form_untouched(&self, entry: u64) -> bool {
        self.hooks.form == Some(OpenForm { entry, has_had_key: false })
    }

    /// Returns what the event adds to the terminal's own conversation. `entry` is the number of its
    /// journal entry.
    pub(super) fn hear(
        &mut self,
        agents: &Agents,
        agent: &Definition,
        mut event: HookEvent,
        ancestors: &[u32],
        entry: u64,
        at: Timestamp,
    ) -> Option<Said> {
        let known = self.known(agents);
        if known.is_some_and(|(known, _)| known.name != agent.name) {
            return None;
        }
        let own = self.root(Source::Hook).cloned();
        let own_id = own.as_ref().and_then(|own| own.session_id.as_ref());
        let other_id = event.session_id.as_ref().filter(|id| own_id.is_some_and(|own| own != *id));
        let is_known_child = other_id.is_some_and(|id| self.hooks.children.contains(id));
        if let Some(id) = other_id.filter(|_| event.is_subagent && !is_known_child) {
            self.hooks.children.push_front(id.clone());
            self.hooks.children.truncate(MAX_OTHER_SESSIONS);
        }
        event.is_subagent |= is_known_child;
        // The sender itself ends at once, and so may a script that only passes the event on.
        let owners = [known.map(|(_, pid)| pid), self.foreground_pid()];
        let pid = owners.into_iter().flatten().find(|p| ancestors.iter().skip(1).any(|a| a == p));
        // The built-in agent sends its own.
        let pid = owners[0].filter(|own| ancestors.first() == Some(own)).or(pid);
        if event.is_subagent {
            self.background.heard_at = at;
            self.follow_requests(&event, entry, at);
            self.hear_subagent(event, pid, at);
            return None;
        }
        // A new conversation begins between turns and in the same process. Anything else is an
        // agent that this one has started, with this terminal's environment.
        let is_busy = own.as_ref().is_some_and(|own| own.is_in_turn());
        if other_id.is_some() && (is_busy || ancestors.len() > self.hooks.depth) {
            return None;
        }
        if own.is_none() || other_id.is_some() {
            if event.means == Meaning::End && own.is_some() {
                return None;
            }
            self.hooks = Heard { depth: ancestors.len(), ..Heard::default() };
            self.claims.retain(|claim| claim.source != Source::Hook);
        }
        self.remember(agent, &event);
        self.follow_requests(&event, entry, at);
        let is_waiting = self.hear_background(&mut event, at);
        let status = self.root(Source::Hook).map(|own| own.status);
        let progress = self.count_tasks(&event).or(event.progress);
        if !event.todos.is_empty() {
            self.hooks.todos = std::mem::take(&mut event.todos);
        }
        let is_about_task = progress.is_some();
        let change = match event.means {
            Meaning::Start if status.is_none() => Change::Start,
            Meaning::Ready if !is_busy => Change::Idle,
            Meaning::Running | Meaning::Woken => Change::Run,
            Meaning::Idle if is_waiting => Change::Run,
            Meaning::Resumed if status != Some(Status::Idle) => Change::Run,
            Meaning::Idle => Change::Idle,
            Meaning::End => Change::EndAll,
            _ => question(&event).map_or(Change::None, Change::Ask),
        };
        let if_it_stops = event.outcome.unwrap_or(Outcome::Failed);
        self.turn.doubt = match event.means {
            Meaning::MayStop => Some(Doubt { at, outcome: if_it_stops, is_answer: false }),
            Meaning::Running | Meaning::Woken => None,
            Meaning::Idle if is_waiting => None,
            Meaning::Resumed => self.turn.doubt.filter(|doubt| !doubt.is_answer),
            _ => self.turn.doubt,
        };
        if event.means == Meaning::MayStop {
            self.turn.explain(if_it_stops, event.text.clone());
        }
        let outcome = match event.means {
            Meaning::Idle if is_waiting => None,
            Meaning::Idle => event.outcome.or(Some(Outcome::Completed)),
            Meaning::Auth => Some(Outcome::Failed),
            _ => None,
        };
        if outcome.is_some() || is_waiting {
            self.turn.expect_passed_hook(at);
        }
        if outcome.is_some() && !self.turn.may_be_two() {
            self.hooks.ended_turn = self.turn.number;
            self.turn.unhooked_end_at = None;
        }
        let report = Report {
            name: Some(agent.name.clone()),
            session_id: event.session_id,
            text: event.text.filter(|_| !is_about_task),
            pid,
            progress,
            outcome,
            ..Report::new(Source::Hook, event.name, change)
        };
        self.take(report, at);
        if matches!(event.means, Meaning::Running | Meaning::Woken) {
            self.hooks.begun_turn = self.turn.number;
            let has_prompt = event.words.iter().any(|(role, _)| *role == Role::Prompt);
            self.turn.hooked_prompts += u64::from(has_prompt);
        }
        let outcome = event.outcome.filter(|_| event.means == Meaning::Resumed);
        let is_final = event.is_final && !is_waiting;
        let is_wake_up = event.means == Meaning::Woken;
        Some(Said { at: Some(at), words: event.words, outcome, reason: None, is_final, is_wake_up })
    }

    fn follow_requests(&mut self, event: &HookEvent, entry: u64, at: Timestamp) {
        match (event.request, event.means) {
            (Some(fingerprint), _) => self.open_request(entry, fingerprint, event.is_subagent, at),
            (None, Meaning::Resumed | Meaning::Idle) => self.close_requests(event.is_subagent),
            _ => {}
        }
        let form = &mut self.hooks.form;
        match event.means {
            _ if event.is_subagent => {}
            Meaning::Question if self.requests.has(entry) => {
                *form = Some(OpenForm { entry, has_had_key: false })
            }
            // With no key, it is another tool that has ended.
            Meaning::Resumed => drop(form.take_if(|form| form.has_had_key)),
            Meaning::Idle => *form = None,
            _ => {}
        }
    }

    /// Returns whether the event ends a reply whose turn goes on, waiting for background work.
    fn hear_background(&mut self, event: &mut HookEvent, at: Timestamp) -> bool {
        match event.means {
            Meaning::Running | Meaning::Woken => {
                let has_prompt = event.words.iter().any(|(role, _)| *role == Role::Prompt);
                if has_prompt || event.means == Meaning::Woken {
                    self.close_turn_before_next(at);
                }
                self.resume_work(has_prompt && self.background.is_waiting(), at);
                false
            }
            Meaning::Idle if event.outcome.is_none() => {
                self.background.end_reply(event.background.take().unwrap_or_default(), at)
            }
            _ => false,
        }
    }

    /// Only its questions count. Its work is part of its parent's turn.
    fn hear_subagent(&mut self, event: HookEvent, pid: Option<u32>, at: Timestamp) {
        let change = match question(&event) {
            Some(asked) if asked.kind != QuestionKind::Auth => Change::Ask(asked),
            _ => Change::End,
        };
        let report = Report::new(Source::Hook, event.name, change);
        self.take(Report { is_subagent: true, pid, text: event.text, ..report }, at);
    }

    fn count_tasks(&mut self, event: &HookEvent) -> Option<Progress> {
        let Heard { tasks, task_words, is_list_finished, .. } = &mut self.hooks;
        if event.means == Meaning::Idle {
            *is_list_finished = tasks.values().all(|is_done| *is_done);
        }
        let id = event.text.clone()?;
        let has_room = tasks.len() < MAX_TASKS || tasks.contains_key(&id);
        match event.means {
            Meaning::TaskAdded if has_room => {
                if std::mem::take(is_list_finished) {
                    tasks.clear();
                }
                task_words.retain(|(own, _)| *own != id && tasks.contains_key(own));
                if !event.task.is_empty() && task_words.len() < MAX_TODOS {
                    task_words.push((id.clone(), event.task.clone()));
                }
                tasks.entry(id).or_insert(false);
            }
            Meaning::TaskDone if has_room => drop(tasks.insert(id, true)),
            Meaning::TaskRemoved => drop(tasks.remove(&id)),
            _ => return None,
        }
        let done = tasks.values().filter(|is_done| **is_done).count() as u64;
        (!tasks.is_empty()).then_some(Progress { done, total: tasks.len() as u64 })
    }

    /// Few agents have an event for an answer, so the keys and the screen must tell of it.
    pub(super) fn lift_questions(&mut self, why: &str, at: Timestamp) {
        self.claims.retain(|claim| match claim.source {
            Source::Hook => !claim.is_subagent,
            source => source != Source::Notification,
        });
        let asking = self.claims.iter_mut().filter(|claim| claim.status == Status::NeedsInput);
        for claim in asking.filter(|claim| claim.source == Source::Hook) {
            claim.infer(if claim.asks_at_rest { Status::Idle } else { Status::Running }, why, at);
        }
    }
}

fn question(event: &HookEvent) -> Option<Asked> {
    let kind = match event.means {
        Meaning::Approval => QuestionKind::Approval,
        Meaning::Question => QuestionKind::Question,
        Meaning::Input => QuestionKind::GenericInput,
        Meaning::Auth => QuestionKind::Auth,
        _ => return None,
    };
    Some(Asked { kind, text: event.text.clone(), options: event.options.clone() })
}

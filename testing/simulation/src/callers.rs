//! The scenario's happenings, and the callers and the person who bring most of them about.

use std::collections::VecDeque;

use ttypool_delivery::{Ending, Input, NewPrompt, Selector, WriteKind};
use ttypool_protocol::journal::Fact;
use ttypool_protocol::ops::{Answer, Caller};

use crate::agent::{AgentTimer, Key, Typist};
use crate::daemon::Daemon;
use crate::scenario::Happening;
use crate::world::World;

#[derive(Default)]
pub struct Callers {
    /// The requests that no daemon has answered. A client asks each new daemon again.
    pub prompts: VecDeque<NewPrompt>,
    pub answer: Option<AnswerRequest>,
    latest_prompt: Option<NewPrompt>,
    /// How many prompts, answers and texts there have been, which names the next.
    count: u32,
    /// What happens as the daemon's next write is on its way.
    before_write: Option<Happening>,
    /// How long the agent freezes at the daemon's next Enter.
    freeze_at_enter: Option<u64>,
    /// After how many more steps the daemon dies, and for how long. With no pause, the power fails.
    pub death: Option<(u8, Option<u64>)>,
}

pub struct AnswerRequest {
    pub id: String,
    pub answer: Answer,
}

impl Callers {
    pub fn are_all_answered(&self) -> bool {
        self.prompts.is_empty() && self.answer.is_none()
    }

    fn next_number(&mut self) -> u32 {
        self.count += 1;
        self.count
    }
}

impl World {
    pub fn happen(&mut self, happening: Happening) {
        match happening {
            Happening::Send(plan) => {
                let number = self.callers.next_number();
                let text = format!("please do task {number}.");
                self.say(format_args!("A caller sends {text:?}."));
                self.record.plan_turn(&text, plan);
                let author = Caller { name: format!("caller {}", number % 2), is_person: false };
                let key = format!("task {number}");
                let prompt = NewPrompt {
                    when_ready: false,
                    key: key.into(),
                    has_own_key: true,
                    author,
                    text,
                    is_command: false,
                    start: None,
                };
                self.callers.latest_prompt = Some(prompt.clone());
                self.callers.prompts.push_back(prompt);
            }
            Happening::SendAgain => {
                let Some(prompt) = self.callers.latest_prompt.clone() else { return };
                self.say(format_args!(
                    "Its caller has lost the reply, and sends {} again.",
                    prompt.key
                ));
                self.callers.prompts.push_back(prompt);
            }
            Happening::Cancel => {
                let Some(NewPrompt { key, .. }) = self.callers.latest_prompt.clone() else {
                    return;
                };
                self.say(format_args!("Its caller cancels {key}."));
                self.apply(Input::Withdraw(Selector::Key(key), Ending::cancelled("its caller")));
            }
            Happening::Answer(index) => self.request_answer(index),
            Happening::PersonTypes => self.person_presses(Key::Text("my own words ".to_owned())),
            Happening::PersonPressesEnter => self.person_presses(Key::Enter),
            Happening::PersonPressesEscape => self.person_presses(Key::Escape),
            Happening::PersonPrompts(plan) => {
                let text = format!("my own task {}.", self.callers.next_number());
                self.record.plan_turn(&text, plan);
                self.person_presses(Key::Text(text));
                self.person_presses(Key::Enter);
            }
            Happening::Dialog => self.agent_timer(AgentTimer::OpenDialog),
            Happening::DialogBeforeWrite => self.callers.before_write = Some(Happening::Dialog),
            Happening::TypingBeforeWrite => {
                self.callers.before_write = Some(Happening::PersonTypes)
            }
            Happening::Freeze(length) => {
                self.say(format_args!("The agent freezes for {length} ms."));
                self.agent.frozen_until = self.now + length;
            }
            Happening::FreezeAtEnter(length) => self.callers.freeze_at_enter = Some(length),
            Happening::Crash => {
                self.say(format_args!("The agent crashes."));
                self.kill_agent();
                self.journal(Fact::Exit { code: 139, signal: Some(11) });
                self.keeper.has_ended = true;
            }
            Happening::Hook { after, fault } => {
                self.agent.hook_faults.extend((0..after).map(|_| None).chain([Some(fault)]));
            }
            Happening::DaemonDies { after, pause } => {
                self.callers.death = Some((after, Some(pause)))
            }
            Happening::LoseWriteReply => self.keeper.loses_reply = true,
            Happening::PowerCut { after } => self.callers.death = Some((after, None)),
        }
    }

    /// The caller names the question that it has seen, by its id.
    fn request_answer(&mut self, index: usize) {
        let seen = self.daemon.as_ref().and_then(|own| own.session.tracker().blocking_question());
        let Some(question) = seen.filter(|_| self.callers.answer.is_none()).cloned() else {
            return;
        };
        // A caller does not answer what it cannot read.
        let Some(text) = question.text else { return };
        let id = format!("answer {}", self.callers.next_number());
        self.say(format_args!("A caller gives {id}: option {} for {text:?}.", index + 1));
        self.record.expect_answer(&id, &text, index);
        let option = Some((index + 1).to_string());
        let answer = Answer { option, question: Some(question.id), ..Answer::default() };
        self.callers.answer = Some(AnswerRequest { id, answer });
    }

    pub fn before_write(&mut self) {
        if let Some(happening) = self.callers.before_write.take() {
            self.happen(happening);
        }
    }

    pub fn after_write(&mut self, key: &Key, typist: &Typist) {
        if *key == Key::Enter
            && matches!(typist, Typist::Daemon(WriteKind::Enter(_)))
            && let Some(length) = self.callers.freeze_at_enter.take()
        {
            self.happen(Happening::Freeze(length));
        }
    }

    /// Once the scenario is over, the person does what only they can: see to a question, and let held
    /// prompts go on. Nothing else may keep a prompt open.
    pub fn tidy(&mut self) {
        if self.agent.dialog.is_some() && self.agent.keys.is_empty() {
            self.person_presses(Key::Enter);
        }
        let asks = |daemon: &Daemon| daemon.session.tracker().blocking_question().is_some();
        if self.agent.keys.is_empty() && self.daemon.as_ref().is_some_and(asks) {
            self.say(format_args!("The inbox shows a question, and the screen has none."));
            self.person_presses(Key::Escape);
        }
        let is_held =
            |daemon: &Daemon| daemon.session.prompts().open().iter().any(|prompt| prompt.is_held());
        if self.daemon.as_ref().is_some_and(is_held) {
            self.say(format_args!("The person lets the held prompts go on."));
            self.record.stopped.clear();
            self.apply(Input::ContinueQueue);
        }
    }

    /// What the story calls the thing that a write is for.
    pub fn name_of(&self, kind: &WriteKind) -> String {
        match kind {
            WriteKind::Paste(number) | WriteKind::Enter(number) => {
                let prompt = self.store.committed.prompts.get(number);
                prompt.map(|prompt| prompt.key.to_string()).unwrap_or_default()
            }
            WriteKind::Clear => "the next prompt".to_owned(),
            WriteKind::Answer(request) => request.to_string(),
            WriteKind::Key | WriteKind::AnswerPart(_) => "an answer".to_owned(),
        }
    }
}

//! The state machine: a claim for each session of each source, and which of them wins.

mod background;
mod conversation;
mod cues;
mod drift;
mod hooks;
mod questions;
mod screen;
mod sleep;
mod topic;
mod turn;
mod update;
mod verdict;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use ttypool_protocol::TerminalUid;
use ttypool_protocol::agent::{Agent, Outcome, Source, Status};
use ttypool_protocol::journal::{Entry, Fact, Foreground};

pub use self::conversation::Conversation;
pub use self::screen::PAUSE_IN_A_TURN;
pub use self::turn::Turn;
pub use self::update::{Observation, TurnEnd, TurnEvent, Update};
use crate::agent_event::{self, AgentEvent};
use crate::claim::Claim;
use crate::report::{Change, Report};
use crate::speech::Said;
use crate::{Agents, Definition, adapter, launch_event, osc7501};

const MAX_CLAIMS: usize = 64;
/// No time that is kept lies further ahead.
const HORIZON: SignedDuration = SignedDuration::from_secs(10);

/// What a command in a shell waits for.
#[derive(Debug, Clone, PartialEq)]
pub struct ProgramQuestion {
    pub text: String,
    /// It is a pager or an editor, which no one key answers.
    pub takes_keys: bool,
}

/// It is stored with its terminal's record, so a field added later needs a default.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tracker {
    /// Oldest first.
    claims: Vec<Claim>,
    /// The terminal's own program, whose end comes as a journal entry.
    program_pid: Option<u32>,
    foreground: Foreground,
    /// The terminal's uid.
    terminal: TerminalUid,
    /// Counts reports, through restarts too, so that no two questions share an id.
    reports: u64,
    /// What the latest report cleared, if that was a turn under way.
    cleared_in_turn: Option<Claim>,
    screen: screen::Seen,
    hooks: hooks::Heard,
    conversation: Option<Conversation>,
    turn: Turn,
    previous_turn: Turn,
    requests: questions::OpenRequests,
    background: background::Background,
    sleep: sleep::Sleep,
    /// Someone drives the terminal, so the questions of any program in it are read.
    pub is_session: bool,
    /// What a program that is no agent waits for, which the kernel shows and its screen may not.
    #[serde(skip)]
    pub program_asks: Option<ProgramQuestion>,
    agent: Option<Agent>,
}

impl Tracker {
    pub fn agent(&self) -> Option<&Agent> {
        self.agent.as_ref()
    }

    /// Whether a live agent is in the terminal, and not just a program that asks something.
    pub fn has_agent(&self) -> bool {
        let is_agents = |claim: &Claim| claim.is_first_hand() || claim.name.is_some();
        self.claims.iter().any(|claim| is_agents(claim) && claim.status != Status::UnresolvedStop)
            || self.conversation.as_ref().is_some_and(|conversation| conversation.pid.is_some())
    }

    /// When to show it the screen again, even if that has not changed.
    pub fn deadline(&self) -> Option<Timestamp> {
        self.idle_deadline()
            .into_iter()
            .chain(self.rest_deadline())
            .min()
            .filter(|_| !self.is_asleep())
    }

    fn idle_deadline(&self) -> Option<Timestamp> {
        self.claims.iter().filter_map(|claim| claim.idle_at).min()
    }

    /// The processes of whose end it must be told, with [`Observation::ProcessEnded`].
    pub fn watched_pids(&self) -> Vec<u32> {
        let pids = self.claims.iter().filter_map(|claim| claim.pid);
        let mut pids: Vec<_> =
            pids.filter(|pid| Some(*pid) != self.program_pid && !self.is_asleep()).collect();
        pids.sort_unstable();
        pids.dedup();
        pids
    }

    /// A time far ahead is from before the clock was set back, and must not be waited for.
    fn follow_clock(&mut self, now: Timestamp) {
        let claims = self.claims.iter_mut().flat_map(|claim| {
            [&mut claim.since, &mut claim.heard_at].into_iter().chain(&mut claim.idle_at)
        });
        let times = claims.chain(self.screen.times()).chain([&mut self.background.heard_at]);
        times.filter(|at| at.duration_since(now) > HORIZON).for_each(|at| *at = now);
    }

    fn advance(&mut self, now: Timestamp) {
        self.follow_clock(now);
        while let Some(due) = self.idle_deadline().filter(|due| *due <= now) {
            for claim in self.claims.iter_mut().filter(|claim| claim.idle_at == Some(due)) {
                claim.enter(Status::Idle, due);
            }
            self.judge(due);
        }
    }

    /// Returns what the entry adds to the conversation.
    fn observe(&mut self, agents: &Agents, Entry { seq, at, fact, .. }: &Entry) -> Option<Said> {
        let (at, mut said) = (*at, None);
        self.advance(at);
        match fact {
            Fact::Hook { source, payload, .. } if source == agent_event::HOOK_SOURCE => {
                let event = AgentEvent::parse(payload).ok()?;
                self.replace_request(*seq, event.question_text(), at);
                self.take(event.into_report(), at);
                let asks = |claim: &Claim| claim.is_first_hand() && claim.question.is_some();
                if !self.claims.iter().any(asks) {
                    self.requests = Default::default();
                }
            }
            Fact::Hook { source, payload, .. } if source == launch_event::HOOK_SOURCE => {
                self.launched(agents, serde_json::from_str(payload).ok()?);
            }
            Fact::Hook { source, payload, ancestors } => {
                let (event, adapter) = adapter::parse_source(source)?;
                let agent = agents.named(adapter)?;
                let event = agent.read_hook(event, payload)?;
                said = self.hear(agents, agent, event, ancestors, *seq, at);
                if let Some(said) = &said {
                    self.note_prompts(said);
                    self.turn.hear_hook(said);
                }
            }
            Fact::Osc { code, body } if code == "7501" => {
                self.take(osc7501::parse(body, self.foreground_pid())?, at);
            }
            Fact::Osc { code, body } => self.notice_osc(agents, code, body, at),
            Fact::Title { text } => self.notice_title(agents, text, at),
            Fact::Write { keys, id, .. } => self.keys_pressed(*keys, id.is_none(), at),
            Fact::Started { pid, .. } => {
                let Self { terminal, reports, turn, conversation, is_session, .. } =
                    std::mem::take(self);
                let program_pid = Some(*pid);
                *self = Self {
                    program_pid,
                    terminal,
                    reports,
                    turn,
                    conversation,
                    is_session,
                    ..Self::default()
                };
                self.conversation.iter_mut().for_each(|conversation| conversation.pid = None);
            }
            Fact::Foreground(foreground) => self.foreground = foreground.clone(),
            // A terminal that has ended keeps its last status, unless that was a turn's middle.
            Fact::Exit { .. } | Fact::Lost => {
                // An agent that is told to stop tidies its status away first.
                let was_signalled = !matches!(fact, Fact::Exit { code: ..=128, .. });
                let is_own = |claim: &Claim| claim.pid.is_none_or(|pid| pid == self.foreground.pid);
                let cleared = self.cleared_in_turn.take().filter(is_own);
                self.claims.extend(cleared.filter(|_| was_signalled));
                // With the hook for its start lost, only the screen may have shown this turn.
                if was_signalled && self.turn.is_open && !self.turn.is_reported() {
                    self.turn.close(Outcome::Died);
                }
                self.screen = Default::default();
                self.background = Default::default();
                self.drop_second_hand();
                self.claims.retain(|claim| claim.is_first_hand() || claim.name.is_some());
                self.claims.iter_mut().for_each(|claim| claim.die("the terminal ended", at));
            }
            _ => return None,
        }
        self.judge(at);
        self.note_turn(agents);
        said
    }

    pub fn foreground(&self) -> &Foreground {
        &self.foreground
    }

    fn foreground_pid(&self) -> Option<u32> {
        Some(self.foreground.pid).filter(|pid| *pid != 0)
    }

    /// The agent that the wrapper started or that has the keyboard, with its process.
    fn known<'a>(&self, agents: &'a Agents) -> Option<(&'a Definition, u32)> {
        let launched = || {
            let conversation = self.conversation.as_ref()?;
            Some((agents.named(&conversation.agent)?, conversation.pid?))
        };
        launched().or_else(|| Some((agents.recognise(&self.foreground)?, self.foreground.pid)))
    }

    /// An agent that leaves between turns is forgotten.
    fn process_ended(&mut self, pid: u32, at: Timestamp) {
        self.advance(at);
        self.claims.extend(self.cleared_in_turn.take_if(|claim| claim.pid == Some(pid)));
        if self.claims.iter().any(|claim| claim.source == Source::Screen && claim.pid == Some(pid))
        {
            self.drop_second_hand();
            self.screen = Default::default();
        }
        if self.foreground.pid == pid {
            self.foreground = Foreground::default();
        }
        if let Some(conversation) = self.conversation.as_mut().filter(|c| c.pid == Some(pid)) {
            (conversation.pid, conversation.has_left) = (None, true);
        }
        self.claims.retain_mut(|claim| {
            let is_its_own = claim.pid == Some(pid);
            if is_its_own {
                claim.die(&format!("process {pid} ended"), at);
            }
            !is_its_own || claim.status == Status::UnresolvedStop
        });
        self.judge(at);
    }

    fn dismiss(&mut self, at: Timestamp) {
        self.claims.retain(|claim| claim.status != Status::UnresolvedStop);
        self.judge(at);
    }

    /// At a death, what was last shown may be long out of date. The screen counts only if it is
    /// all that there is.
    fn drop_second_hand(&mut self) {
        let has_first_hand = self.claims.iter().any(Claim::is_first_hand);
        self.claims.retain(|claim| {
            claim.is_first_hand() || (claim.source == Source::Screen && !has_first_hand)
        });
    }

    /// What `source` says of the terminal's own agent.
    fn root(&self, source: Source) -> Option<&Claim> {
        self.claims.iter().find(|claim| {
            claim.source == source && !claim.is_subagent && claim.status != Status::UnresolvedStop
        })
    }

    fn take(&mut self, report: Report, at: Timestamp) {
        let existing = self.claims.iter().rposition(|claim| claim.is_subject_of(&report));
        let is_farewell = report.change == Change::EndAll;
        if is_farewell {
            let in_turn = existing.map(|index| &self.claims[index]).filter(|c| c.is_in_turn());
            self.cleared_in_turn = in_turn.cloned().or(self.cleared_in_turn.take());
            return self.claims.retain(|c| c.source != report.source && c.is_first_hand());
        }
        if report.change == Change::End {
            self.background.tasks.retain(|task| Some(&task.id) != report.session_id.as_ref());
            return existing.into_iter().for_each(|index| drop(self.claims.remove(index)));
        }
        let is_news_of_life = !matches!(report.change, Change::None | Change::Unknown);
        let (begins_turn, outcome) = (report.change == Change::Run, report.outcome);
        let index = existing.unwrap_or_else(|| self.open_claim(&report, at));
        let was_idle = self.claims[index].status == Status::Idle;
        let question_id = self.new_question_id(at);
        self.claims[index].take(report, question_id, at);
        let claim = self.claims[index].clone();
        if !is_news_of_life || claim.is_subagent {
            return;
        }
        // Otherwise an old death would hide whatever runs in the terminal next.
        self.claims.retain(|claim| claim.status != Status::UnresolvedStop);
        let is_leftover = !claim.is_first_hand() && self.turn.has_just_ended(at);
        if begins_turn && !is_leftover && !self.is_only_background(&claim) {
            if was_idle && claim.source == Source::Osc7501 && self.root(Source::Hook).is_none() {
                self.close_turn_before_next(at);
            }
            self.begin_turn(at);
        }
        if let Some(outcome) = outcome {
            self.turn.hear_end(outcome, claim.text.clone(), at);
        }
        if claim.is_first_hand() {
            self.cleared_in_turn = None;
            self.supersede_by(&claim, at);
        }
    }

    /// What an agent reports is newer than what it showed, and OSC 7501 has none of the gaps that
    /// hooks have.
    fn supersede_by(&mut self, latest: &Claim, at: Timestamp) {
        let is_over = latest.status == Status::Idle;
        self.claims.retain(|claim| match claim.source {
            // A hook may come before the reply is drawn. Only a spinner is ever left behind.
            Source::Title if claim.status == Status::Running && !self.screen.title_spins => true,
            Source::Title | Source::ProgressBar => !is_over,
            Source::Notification => latest.status == Status::NeedsInput,
            _ => true,
        });
        if latest.status != Status::Starting {
            self.stop_awaiting_reaction(at);
        }
        if latest.source != Source::Osc7501 || latest.status == Status::NeedsInput {
            return;
        }
        self.lift_questions("OSC 7501 says that it has moved on", at);
        if !is_over || (self.background.is_waiting() && self.background.holds_turn()) {
            return;
        }
        for claim in self.claims.iter_mut().filter(|claim| claim.source == Source::Hook) {
            claim.infer(Status::Idle, "OSC 7501 says that the turn is over", at);
        }
    }

    fn open_claim(&mut self, report: &Report, at: Timestamp) -> usize {
        if self.claims.len() >= MAX_CLAIMS {
            let weight =
                |index: &usize| (!self.claims[*index].is_subagent, self.claims[*index].status);
            self.claims.remove((0..MAX_CLAIMS).min_by_key(weight).unwrap_or(0));
        }
        self.claims.push(Claim::new(report, at));
        self.claims.len() - 1
    }
}

//! A terminal as someone who drives its program sees it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agent::{BackgroundTask, Outcome, Question, Status};
use crate::gap::{self, Gap};
use crate::terminal::{Control, State};
use crate::{PromptId, TerminalUid};

/// A session's state, with the result of the request that was made.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Session {
    /// The terminal, as later requests can name it.
    pub target: String,
    /// An id that no other terminal will ever have. It can be used as a target.
    #[serde(default)]
    pub uid: TerminalUid,
    /// What the caller should do next.
    pub result: Verdict,
    /// What the program is doing now.
    pub status: Status,
    /// How the prompt's turn ended. Null until it has.
    pub outcome: Option<Outcome>,
    /// Why that turn did not complete.
    #[serde(default)]
    pub reason: Option<String>,
    /// The shells, subagents and workflows that the agent has left running.
    #[serde(default)]
    pub background: Vec<BackgroundTask>,
    /// The agent is back at its input box, but its turn goes on: background work will wake it.
    #[serde(default)]
    pub awaits_background: bool,
    /// That turn's final message.
    pub reply: Option<String>,
    /// The exit code of a shell's command. Null until it has ended, and if the shell reports none.
    #[serde(default)]
    pub exit_code: Option<i32>,
    /// That command's number among those that the shell has run.
    #[serde(default)]
    pub command_number: Option<u64>,
    /// What it waits for someone to answer.
    pub question: Option<Question>,
    /// The screen's text or, from `read`, the lines asked for.
    pub screen: String,
    /// Pass it as `since` to read only what comes after this.
    pub cursor: String,
    /// The prompt that this result is about.
    pub prompt: Option<PromptState>,
    /// Whether its program still runs.
    pub state: State,
    /// Who may drive it.
    pub control: Control,
    /// Its agent's processes have been ended to save memory. A prompt wakes it.
    #[serde(default)]
    pub asleep: bool,
    /// When the agent can go on, if a rate limit has stopped it and it has said so.
    #[serde(default)]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub ready_at: Option<jiff::Timestamp>,
    /// `reply` lacks lines or, from `read`, `screen` does.
    pub truncated: bool,
    /// How many earlier lines were left out for lack of room.
    #[serde(default)]
    pub omitted_lines: u64,
    /// How many lines the quota, a full disk or damage has taken.
    #[serde(default)]
    pub missing_lines: u64,
    /// Where lines are missing from `screen`, and why.
    #[serde(default)]
    pub gaps: Vec<Gap>,
    /// If `reply` is only the end of a program's output, the cursor from which to read it all.
    #[serde(default)]
    pub reply_cursor: Option<String>,
}

/// What the caller should do next. It gives the command its exit code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// What was asked for has happened.
    Done,
    /// A question or menu is on the screen.
    Question,
    /// The time-out has passed, and the session goes on.
    StillRunning,
    /// The turn did not complete, and `outcome` says why.
    Incomplete,
}

impl Verdict {
    /// Every verdict, starting with the one that most needs the caller.
    pub const BY_URGENCY: [Self; 4] =
        [Self::Question, Self::Incomplete, Self::StillRunning, Self::Done];

    /// Returns what the command exits with for this verdict.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Done => 0,
            Self::Question => 3,
            Self::StillRunning => 7,
            Self::Incomplete => 9,
        }
    }
}

/// What has become of one prompt.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PromptState {
    /// The sender's key, or one made for it.
    pub id: PromptId,
    /// How far it has come.
    pub delivery: Delivery,
    /// It is queued, and waits for the person, who has stopped the turn before it.
    #[serde(default)]
    pub held: bool,
    /// The same text was still waiting from an earlier call, so it was not sent again.
    #[serde(default)]
    pub repeated: bool,
}

impl PromptState {
    /// Returns the state of a prompt that was never typed.
    pub fn not_sent(id: PromptId) -> Self {
        Self { id, delivery: Delivery::NotSent, held: false, repeated: false }
    }
}

/// How far a prompt has come on its way to the agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Delivery {
    /// It will be typed when the agent is ready. Do not send it again.
    Queued,
    /// It has been submitted, but nothing shows that the agent has it.
    Typed,
    /// The agent has it.
    Taken,
    /// It was never submitted, and never will be.
    NotSent,
}

impl Session {
    /// Returns a target that means this terminal, whatever becomes of its name.
    pub fn pinned_target(&self) -> String {
        crate::terminal::pinned(&self.target, &self.uid)
    }

    /// What a caller should know or do next, in words. It is empty when all went well.
    pub fn advice(&self) -> String {
        let next = match (self.result, self.outcome) {
            (Verdict::Question, _) => "a question is on the screen, and needs an answer".to_owned(),
            (Verdict::StillRunning, _) if self.awaits_background => format!(
                "the agent waits for its background work ({}); wait again, or send the next prompt",
                BackgroundTask::list(&self.background)
            ),
            (Verdict::StillRunning, _) => "still running; wait again".to_owned(),
            (Verdict::Incomplete, Some(Outcome::RateLimited)) if let Some(at) = self.ready_at => {
                format!(
                    "a rate limit has stopped it until {at:.0}; a prompt that is sent when ready waits for that"
                )
            }
            (Verdict::Incomplete, Some(outcome)) if self.reason.is_some() => {
                let reason = self.reason.as_deref().unwrap_or_default();
                format!("the turn did not complete: {}: {reason}", outcome.name())
            }
            (Verdict::Incomplete, Some(Outcome::Unconfirmed)) => {
                "nothing shows what became of the prompt; read the screen before you send it again"
                    .to_owned()
            }
            (Verdict::Incomplete, Some(outcome)) => {
                format!("the turn did not complete: {}", outcome.name())
            }
            (Verdict::Incomplete | Verdict::Done, _) => String::new(),
        };
        let prompt = match &self.prompt {
            Some(PromptState { held: true, .. }) => {
                "the person has stopped the turn before this prompt, which now waits for them"
            }
            Some(PromptState { repeated: true, .. }) => {
                "this is the prompt that was queued earlier; give an id to send the text once more"
            }
            Some(PromptState { delivery: Delivery::Queued, .. }) => {
                "the prompt is queued, and need not be sent again"
            }
            Some(PromptState { delivery: Delivery::NotSent, .. }) => "the prompt was not sent",
            _ => "",
        };
        let parts = [next, prompt.to_owned(), self.omission(), self.loss()];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; ")
    }

    fn omission(&self) -> String {
        let Self { target, omitted_lines: count, .. } = self;
        let which = match (self.command_number, &self.reply_cursor) {
            (_, None) if *count == 0 => return String::new(),
            (_, None) => return format!("earlier lines left out by the limit on lines: {count}"),
            (Some(number), _) => format!("--command {number}"),
            (None, Some(cursor)) => format!("--since {cursor}"),
        };
        format!(
            "the reply is only the last 1 MiB, and lacks {count} earlier lines; \
             `ttypool terminal capture {target} {which}` gives them"
        )
    }

    fn loss(&self) -> String {
        match self.missing_lines {
            count if !self.gaps.is_empty() => gap::describe(&self.gaps, count).join("; "),
            0 => String::new(),
            count => format!("lines lost to the history quota, a full disk or damage: {count}"),
        }
    }
}

/// A way to open a session.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Template {
    /// Give it as `template` to open such a session.
    pub name: String,
    /// The program and its arguments. It is empty for the user's shell.
    pub command: Vec<String>,
    /// What it starts, in a few words.
    pub description: String,
}

//! Agent Status Protocol v1: the JSON events that `ipc agent-event` takes.

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};
use ttypool_protocol::agent::{Artifact, Outcome, Progress, QuestionKind, Source};
use ttypool_protocol::{Error, Result};

use crate::report::{Asked, Change, Report, bounded};

/// The `source` of these events in a keeper's journal.
pub const HOOK_SOURCE: &str = "agent-event-1";
pub const MAX_BYTES: usize = 256 << 10;
/// How long a turn that may be over still counts as running.
const STOP_GRACE: SignedDuration = SignedDuration::from_secs(2);

/// It has no place for fields that say nothing of status. One of those, `context.launch`, may
/// hold an environment, so an event is journaled only as it comes out of this type.
#[derive(Serialize, Deserialize)]
pub struct AgentEvent {
    version: u32,
    event: Kind,
    agent: Option<Agent>,
    session: Option<Session>,
    state: Option<State>,
    progress: Option<Counts>,
    artifact: Option<Artifact>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Kind {
    #[serde(rename = "session.start")]
    Start,
    #[serde(rename = "agent.running")]
    Running,
    #[serde(rename = "agent.needs-input")]
    NeedsInput,
    #[serde(rename = "agent.input-resolved")]
    InputResolved,
    #[serde(rename = "agent.compacting")]
    Compacting,
    #[serde(rename = "agent.compacted")]
    Compacted,
    #[serde(rename = "agent.idle")]
    Idle,
    #[serde(rename = "task.progress")]
    Progress,
    #[serde(rename = "session.end")]
    End,
}

#[derive(Default, Serialize, Deserialize)]
struct Agent {
    name: Option<String>,
    pid: Option<u32>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Session {
    id: Option<String>,
    parent_id: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct State {
    text: Option<String>,
    stop_candidate: Option<bool>,
    interaction: Option<Interaction>,
}

#[derive(Default, Serialize, Deserialize)]
struct Interaction {
    kind: Option<QuestionKind>,
    text: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Counts {
    #[serde(default)]
    done: i64,
    #[serde(default)]
    total: i64,
}

impl AgentEvent {
    pub fn parse(json: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let refuse = |cause: &dyn std::fmt::Display| {
            Error::usage(format!("this is no agent event: {cause}"))
                .hint(r#"send one JSON object, such as {"version":1,"event":"agent.running"}"#)
        };
        if json.len() > MAX_BYTES {
            return Err(refuse(&"it is larger than 256 KiB"));
        }
        let json = json.trim_start_matches('\u{feff}');
        // The version comes first, since another one may differ in anything else.
        match serde_json::from_str(json).map_err(|error| refuse(&error))? {
            Versioned { version: 1 } => serde_json::from_str(json).map_err(|error| refuse(&error)),
            Versioned { version } => Err(refuse(&format_args!("version {version} is unknown"))),
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::json!(self).to_string()
    }

    /// All of what it asks, if it is a question.
    pub(crate) fn question_text(&self) -> Option<&str> {
        let (Kind::NeedsInput, Some(state)) = (self.event, &self.state) else { return None };
        let asked = state.interaction.as_ref().and_then(|interaction| interaction.text.as_deref());
        asked.into_iter().chain(state.text.as_deref()).find(|text| !text.trim().is_empty())
    }

    pub(crate) fn into_report(self) -> Report {
        let Agent { name, pid } = self.agent.unwrap_or_default();
        let Session { id, parent_id } = self.session.unwrap_or_default();
        let State { text, stop_candidate, interaction } = self.state.unwrap_or_default();
        let (session_id, mut text) = (bounded(id), bounded(text));
        let change = match self.event {
            Kind::Start => Change::Start,
            Kind::Running | Kind::InputResolved | Kind::Compacted => Change::Run,
            Kind::Compacting => {
                text.get_or_insert_with(|| "Compacting".to_owned());
                Change::Run
            }
            Kind::NeedsInput => {
                let Interaction { kind, text: asked } = interaction.unwrap_or_default();
                let text = bounded(asked).or_else(|| text.clone());
                Change::Ask(Asked { kind: kind.unwrap_or_default(), text, options: Vec::new() })
            }
            Kind::Idle if stop_candidate == Some(true) => Change::MayBeIdle(STOP_GRACE),
            Kind::Idle => Change::Idle,
            Kind::Progress => Change::None,
            Kind::End => Change::End,
        };
        let progress = self.progress.filter(|counts| counts.total > 0).map(|counts| Progress {
            done: counts.done.clamp(0, counts.total).unsigned_abs(),
            total: counts.total.unsigned_abs(),
        });
        let artifact = self.artifact.map(|Artifact { kind, label, url }| Artifact {
            kind: bounded(kind),
            label: bounded(label),
            url: bounded(url),
        });
        Report {
            source: Source::AgentEvent,
            reason: serde_json::json!(self.event).as_str().unwrap_or_default().to_owned(),
            change,
            name: bounded(name),
            session_id,
            is_subagent: bounded(parent_id).is_some(),
            pid: pid.filter(|pid| *pid > 0),
            text,
            progress,
            artifact: artifact.filter(|artifact| *artifact != Artifact::default()),
            outcome: matches!(self.event, Kind::Idle).then_some(Outcome::Completed),
        }
    }
}

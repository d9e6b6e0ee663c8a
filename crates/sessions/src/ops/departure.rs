//! Describing a session for its move to another machine.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ttypool_plan::checkout::Checkout;
use ttypool_pool::{Call, Perform, Record, blocking};
use ttypool_protocol::ops::{Departure, DescribeMove, MOVED_TO};
use ttypool_protocol::terminal::Control;
use ttypool_protocol::{Code, Error, Result};

use super::resume::{begun_conversation, own_command};
use crate::{SessionHandle, Sessions};

const WORDS_OF_KEYS: [&str; 6] = ["key", "token", "secret", "passw", "bearer", "credential"];

/// Where a session's files are on its old machine.
pub struct Belongings {
    /// The directory that it works in.
    pub cwd: PathBuf,
    /// The directory below which its agent keeps transcripts.
    pub transcript_root: PathBuf,
    /// Its transcript, from there.
    pub transcript: PathBuf,
}

/// The id of a move changes whenever the terminal's program is started or woken.
pub fn move_id(record: &Record) -> String {
    format!("{}-{}", record.uid, record.pid.unwrap_or_default())
}

/// Leaves out each option that may hold a key, with its values. Also returns their names.
fn without_keys(arguments: &[String]) -> (Vec<String>, Vec<&str>) {
    let may_hold_key = |word: &String| {
        let word = word.to_lowercase();
        WORDS_OF_KEYS.iter().any(|own| word.contains(own))
    };
    let (mut kept, mut names) = (Vec::new(), Vec::new());
    for option in arguments.chunk_by(|_, next| !next.starts_with('-')) {
        match option[0].split('=').next().filter(|name| name.starts_with('-')) {
            _ if !option.iter().any(may_hold_key) => kept.extend_from_slice(option),
            name => names.push(name.unwrap_or("an argument")),
        }
    }
    (kept, names)
}

/// A project outside the home directory gets a place in the other machine's.
fn from_home(project: &Path) -> String {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok()).unwrap_or_default();
    let name = Path::new(project.file_name().unwrap_or_default());
    let below = project.strip_prefix(home).ok().filter(|own| own.is_relative());
    below.unwrap_or(name).to_string_lossy().into_owned()
}

impl SessionHandle {
    /// Describes the session, or says why it cannot be moved.
    pub async fn departure(&self) -> Result<(Departure, Belongings)> {
        self.catch_up_with_transcript().await;
        let record = self.terminal.record();
        let cannot = |why: &str, hint: &str| {
            Error::new(Code::Conflict, format!("{} cannot be moved: {why}", record.target()))
                .hint(hint)
        };
        let open_there = "`ttypool session open --endpoint` starts a new one there";
        let known = begun_conversation(&record, self.pool.agents());
        let (conversation, agent) = known.ok_or_else(|| {
            cannot("no known agent has had a turn in it", "send it a prompt first")
        })?;
        if !agent.transcript.can_move() {
            let why = format!("the file of {} does not say where its conversations go", agent.name);
            return Err(cannot(&why, open_there));
        }
        let found = || {
            let transcript_root = PathBuf::from(conversation.transcript_root.as_ref()?);
            let transcript = Path::new(conversation.transcript.as_ref()?).canonicalize().ok()?;
            let transcript = transcript.strip_prefix(transcript_root.canonicalize().ok()?).ok()?;
            let cwd = record.agent_cwd().into();
            let belongings = Belongings { cwd, transcript: transcript.into(), transcript_root };
            Some((conversation.session_id.clone()?, belongings))
        };
        let (session_id, belongings) = found().ok_or_else(|| {
            cannot("its transcript was not found", "`ttypool session explain` shows what is known")
        })?;
        let command = own_command(&record, conversation, &agent.command);
        let command = agent.new_command(&command).unwrap_or(command);
        let (arguments, left_out) = without_keys(command.get(1..).unwrap_or_default());
        let warning = |name| format!("{name} has stayed behind, since it may hold a key");
        let mut tags = record.tags.clone();
        let departure = Departure {
            id: move_id(&record),
            has_left_for: tags.remove(MOVED_TO).map(Into::into),
            name: record.name.clone(),
            tags,
            is_held: record.control == Control::User,
            agent: agent.name.clone(),
            session_id,
            arguments,
            warnings: left_out.into_iter().map(warning).collect(),
            ..Departure::default()
        };
        blocking(move || {
            let cwd = belongings.cwd.canonicalize().unwrap_or_else(|_| belongings.cwd.clone());
            let checkout = Checkout::around(&cwd).filter(Checkout::has_files);
            let below = checkout.as_ref().and_then(|own| cwd.strip_prefix(&own.root).ok());
            let departure = Departure {
                project: from_home(checkout.as_ref().map_or(&cwd, |own| &own.main)),
                has_checkout: checkout.is_some(),
                subdirectory: below.unwrap_or(Path::new("")).to_string_lossy().into_owned(),
                ..departure
            };
            Ok((departure, belongings))
        })
        .await
    }
}

impl Perform<Sessions> for DescribeMove {
    async fn perform(self, sessions: &Arc<Sessions>, call: Call<Self>) -> Result<Departure> {
        Ok(sessions.find(&call, &self.target).await?.departure().await?.0)
    }
}

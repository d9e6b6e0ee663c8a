//! Reading an agent's own record of its conversation, and finding it when no hook names it.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use jiff::Timestamp;
use tokio::time::{sleep, timeout};
use ttypool_delivery::Input;
use ttypool_integration::settings::expand;
use ttypool_pool::{Record, blocking, output};
use ttypool_status::Conversation;
use ttypool_status::definition::Transcript;
use ttypool_status::speech::{Role, Said, letters};

use super::{SessionHandle, age};

const BATCH_BYTES: u64 = 4 << 20;
/// A longer line is skipped.
const MAX_LINE_BYTES: u64 = 32 << 20;
/// A transcript names its agent's directory within this many bytes of its start.
const HEAD_BYTES: u64 = 256 << 10;
/// This many letters are enough to tell one text from another.
const LETTERS_TO_COMPARE: usize = 40;
/// An agent writes a prompt or a reply to its transcript within this time.
const FLUSH_TIME: Duration = Duration::from_secs(2);
const REREAD_INTERVAL: Duration = Duration::from_millis(50);

/// The whole lines from `offset` on, up to about a batch, and the offset after them. In a
/// transcript that is one list, an offset counts items.
fn read_batch(rules: &Transcript, path: &Path, offset: u64) -> io::Result<(Vec<Said>, u64)> {
    // Opening a pipe would never return.
    if !path.is_file() {
        return Err(io::ErrorKind::NotFound.into());
    }
    let mut file = File::open(path)?;
    if !rules.list.is_empty() {
        let mut whole = Vec::new();
        file.take(MAX_LINE_BYTES).read_to_end(&mut whole)?;
        let (said, count) =
            rules.read_list(&whole, offset as usize).ok_or(io::ErrorKind::InvalidData)?;
        return Ok((said, count as u64));
    }
    // A file that has become shorter was written anew, and all that it holds has been read before.
    let start = offset.min(file.metadata()?.len());
    file.seek(SeekFrom::Start(start))?;
    let mut reader = BufReader::new(file);
    let mut line = Vec::new();
    let mut said = Vec::new();
    let mut end = start;
    while end - start < BATCH_BYTES {
        line.clear();
        let length = (&mut reader).take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64;
        if !line.ends_with(b"\n") && length < MAX_LINE_BYTES {
            break;
        }
        end += length;
        said.extend(rules.read(&line));
    }
    Ok((said, end))
}

/// What is known of the conversation that is looked for.
struct TranscriptSearch {
    conversation: Conversation,
    /// When its latest prompt was submitted.
    since: Timestamp,
    /// The letters of that prompt, if the pool sent it.
    sent: Option<String>,
    /// The letters that are on the screen.
    screen: String,
    is_in_turn: bool,
    /// The transcripts of other terminals.
    taken: HashSet<String>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    names_directory: bool,
    has_reply_on_screen: bool,
    is_free: bool,
    earliness: std::cmp::Reverse<Option<Timestamp>>,
    path: String,
    session_id: Option<String>,
}

impl TranscriptSearch {
    fn find(&self, rules: &Transcript) -> Option<Candidate> {
        if rules.files.is_empty() {
            return None;
        }
        let root = self.conversation.transcript_root.as_ref().map(PathBuf::from);
        let root = root.or_else(|| expand(&rules.root).ok())?;
        let pattern = format!("{}/{}", glob::Pattern::escape(root.to_str()?), rules.files);
        // A file's time is coarser than the clock's.
        let since =
            UNIX_EPOCH + Duration::from_secs(self.since.as_second().unsigned_abs()) - FLUSH_TIME;
        let is_fresh = |path: &PathBuf| {
            path.metadata()
                .is_ok_and(|file| file.is_file() && file.modified().is_ok_and(|at| at >= since))
        };
        let fresh = glob::glob(&pattern).ok()?.flatten().filter(is_fresh);
        let candidates: Vec<_> = fresh.filter_map(|path| self.rate_file(rules, &path)).collect();
        // Two agents may have been given one prompt. Their replies will tell them apart.
        let is_clear = matches!(&*candidates, [only] if only.names_directory && only.is_free);
        if self.is_in_turn && !is_clear {
            return None;
        }
        candidates.into_iter().max()
    }

    /// Returns how well the file fits the conversation, or `None` if it is another one's
    /// transcript.
    fn rate_file(&self, rules: &Transcript, path: &Path) -> Option<Candidate> {
        let file = File::open(path).ok()?;
        let mut head = Vec::new();
        (&file).take(HEAD_BYTES).read_to_end(&mut head).ok()?;
        let head = String::from_utf8_lossy(&head);
        let name = path.to_str()?.to_owned();
        let session_id = rules.session_in(&format!("{name}\n{head}"));
        let tail = file.metadata().ok()?.len().saturating_sub(BATCH_BYTES);
        let (mut said, _) =
            read_batch(rules, path, if rules.list.is_empty() { tail } else { 0 }).ok()?;
        said.retain(|said| said.at.is_none_or(|at| at >= self.since));
        let of = |wanted: Role| {
            let words = said.iter().flat_map(|said| said.words.iter().map(|word| (said.at, word)));
            words
                .filter(move |(_, (role, _))| *role == wanted)
                .map(|(at, (_, text))| (at, letters(text)))
        };
        let is_in = |text: &str, clue: String| !clue.is_empty() && text.contains(&clue);
        let has_reply_on_screen = of(Role::Reply).next_back().is_some_and(|(_, reply)| {
            let skipped = reply.chars().count().saturating_sub(LETTERS_TO_COMPARE);
            is_in(&self.screen, reply.chars().skip(skipped).collect())
        });
        let start = |text: &str| text.chars().take(LETTERS_TO_COMPARE).collect::<String>();
        let prompt = of(Role::Prompt).find(|(_, prompt)| match &self.sent {
            Some(sent) => prompt.contains(&start(sent)),
            None => has_reply_on_screen || is_in(&self.screen, start(prompt)),
        });
        let is_meant = match &self.conversation.session_id {
            Some(_) if !self.conversation.is_found => session_id == self.conversation.session_id,
            _ => prompt.is_some(),
        };
        let cwd = self.conversation.cwd.as_deref().unwrap_or("/");
        let goes_on =
            |rest: &str| rest.starts_with(|c: char| c.is_alphanumeric() || "/-_".contains(c));
        is_meant.then(|| Candidate {
            names_directory: head.split(cwd).skip(1).any(|rest| !goes_on(rest)),
            has_reply_on_screen,
            is_free: !self.taken.contains(&name),
            earliness: std::cmp::Reverse(prompt.and_then(|(at, _)| at)),
            path: name,
            session_id,
        })
    }
}

fn transcript_of(record: &Record) -> Option<String> {
    record.tracker().conversation()?.transcript.clone()
}

impl SessionHandle {
    /// Reads the transcript at the start and the end of each turn, for as long as `goes_on` holds.
    pub(crate) async fn follow_transcript(&self, goes_on: impl Fn(&Record) -> bool) {
        let turn = |r: &Record| {
            goes_on(r).then(|| (r.tracker().turn().number, r.tracker().turn().is_open))
        };
        while let Some(current) = self.terminal.read(turn) {
            let changed = || self.terminal.until(|record| turn(record) != Some(current));
            if current.0 > 0 && timeout(FLUSH_TIME, changed()).await.is_err() {
                self.read_transcript().await;
            }
            changed().await;
            if self.terminal.read(turn).is_none_or(|(_, is_open)| !is_open) {
                self.catch_up_with_transcript().await;
            }
        }
    }

    /// Reads the transcript, and waits a moment for a reply that the agent has reported and not yet
    /// written down.
    pub(crate) async fn catch_up_with_transcript(&self) {
        let lags = |record: &Record| {
            record.session.log().lags_since().is_some_and(|at| age(at) < FLUSH_TIME)
        };
        self.read_transcript().await;
        while self.terminal.read(lags) {
            sleep(REREAD_INTERVAL).await;
            self.read_transcript().await;
        }
    }

    /// Takes in what the transcript has gained.
    pub async fn read_transcript(&self) {
        let agent =
            self.terminal.read(|record| Some(record.tracker().conversation()?.agent.clone()));
        let agent = agent.and_then(|name| self.pool.agents().named(&name));
        let Some(agent) = agent.filter(|agent| agent.transcript.is_known()) else { return };
        while self.read_some(&agent.name).await {}
        if self.find_transcript(&agent.name).await {
            while self.read_some(&agent.name).await {}
        }
    }

    /// Reads one batch of the transcript, and returns whether there may be more.
    async fn read_some(&self, agent: &str) -> bool {
        let (Some(path), old) =
            self.terminal.read(|r| (transcript_of(r), r.session.log().transcript.clone()))
        else {
            return false;
        };
        let place = old.in_file(&path);
        let pool = Arc::clone(&self.pool);
        let agent = agent.to_owned();
        let from = place.clone();
        let read = blocking(move || {
            let rules = &pool.agents().require(&agent)?.transcript;
            Ok(read_batch(rules, Path::new(&from.path), from.offset).ok())
        });
        let Ok(Some((said, offset))) = read.await else { return false };
        if offset == place.offset {
            return false;
        }
        self.record_fact(move |edit| {
            let input = Input::Transcript { earlier: &old, path: &path, offset, lines: &said };
            edit.apply(input);
        })
        .await;
        self.terminal.read(|record| !record.is_removed)
    }

    /// Looks for the transcript if none is known or the known one is outdated. It returns whether
    /// it has found a new one.
    async fn find_transcript(&self, agent: &str) -> bool {
        let record = self.terminal.record();
        let Some(conversation) = record.tracker().conversation().cloned() else { return false };
        let since = record.session.keyboard().entered_at();
        let prompt = record.prompts().open().first();
        // With no hooks, only a prompt that does not arrive tells of a new conversation.
        let is_outdated =
            conversation.is_found && record.session.log().transcript.prompt_at < Some(since);
        let prompt = prompt
            .filter(|prompt| prompt.pasted_at().is_some() && record.session.keyboard().is_ours());
        if !(conversation.transcript.is_none() || is_outdated)
            || !(conversation.has_turn || prompt.is_some())
        {
            return false;
        }
        let Ok(history) = output::history_with_rows(&self.pool, &self.terminal).await else {
            return false;
        };
        let sent = match prompt {
            Some(prompt) => self.pool.registry().prompt(&record.uid, prompt.number()).await.ok(),
            None => None,
        };
        let others = self.pool.registry().all().into_iter().filter(|other| other.uid != record.uid);
        let old = conversation.transcript.clone();
        let search = TranscriptSearch {
            conversation,
            since: prompt.and_then(|prompt| prompt.pasted_at()).unwrap_or(since),
            sent: sent.map(|stored| letters(&stored.text)),
            screen: history.rows().iter().map(|row| letters(row.text())).collect(),
            is_in_turn: record.tracker().turn().is_open,
            taken: others.filter_map(|other| other.read(transcript_of)).collect(),
        };
        let pool = Arc::clone(&self.pool);
        let agent = agent.to_owned();
        let found = blocking(move || Ok(search.find(&pool.agents().require(&agent)?.transcript)));
        let Ok(Some(Candidate { path, session_id, .. })) = found.await else { return false };
        let is_new = old.as_ref() != Some(&path);
        if is_new {
            self.record_fact(move |edit| {
                let found =
                    Input::TranscriptFound { path: &path, session_id: session_id.as_deref() };
                edit.apply(found);
            })
            .await;
        }
        is_new
    }
}

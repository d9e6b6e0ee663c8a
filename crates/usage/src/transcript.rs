//! What one file of an agent's store says, and reading what it has gained.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use jiff::Timestamp;
use ttypool_protocol::usage::LimitWindow;

use crate::{Agent, built_in, claude, codex};

/// A line with an image may have some megabytes. One that is longer than this is skipped.
const MAX_LINE_BYTES: usize = 64 << 20;
const READ_BYTES: usize = 256 << 10;

/// The tokens of one request. The input has no cached ones, and the writes have those for an hour.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Tokens {
    pub input: u32,
    pub output: u32,
    pub cache_read: u32,
    pub cache_write: u32,
    pub cache_write_1h: u32,
}

impl Tokens {
    pub fn all_input(&self) -> u64 {
        [self.input, self.cache_read, self.cache_write].into_iter().map(u64::from).sum()
    }
}

/// One request to a model. The daemon keeps one of these for each, so it is small.
#[derive(Debug, Clone, Copy)]
pub struct Request {
    /// Every copy of it has the same id, in whichever file.
    pub id: u64,
    /// Its time, in seconds after the epoch.
    pub at: u32,
    /// Its model's place in [`Transcript::models`].
    pub model: u16,
    pub is_subagents: bool,
    pub tokens: Tokens,
}

#[derive(Default)]
pub struct Transcript {
    /// The conversation's id. A subagent's file has that of its parent.
    pub session: String,
    pub directory: String,
    pub models: Vec<String>,
    pub requests: Vec<Request>,
    pub context_window: Option<u64>,
    pub limits: Vec<LimitWindow>,
    /// How many lines tell of tokens in a shape that is not known.
    pub unknown_lines: usize,
    pub codex: codex::Progress,
    /// The end of the last whole line that has been read.
    read_to: u64,
}

impl Transcript {
    pub fn add(
        &mut self,
        id: impl Hash,
        at: Timestamp,
        model: &str,
        tokens: Tokens,
        is_subagents: bool,
    ) {
        if tokens == Tokens::default() {
            return;
        }
        let mut hasher = DefaultHasher::new();
        id.hash(&mut hasher);
        let model = self.models.iter().position(|own| own == model).unwrap_or_else(|| {
            self.models.push(model.to_owned());
            self.models.len() - 1
        });
        let (Ok(at), Ok(model)) = (at.as_second().try_into(), model.try_into()) else {
            return self.unknown_lines += 1;
        };
        let request = Request { id: hasher.finish(), at, model, is_subagents, tokens };
        // Each block of an answer has a line, and the last has the full count.
        self.requests.pop_if(|last| last.id == request.id && last.tokens.output <= tokens.output);
        self.requests.push(request);
    }

    pub fn set_limit(&mut self, limit: LimitWindow) {
        self.limits.retain(|own| own.window != limit.window);
        self.limits.push(limit);
    }

    /// Reads what the file has gained. One that is no longer the same file must get a new transcript.
    pub fn read_on(&mut self, agent: Agent, path: &Path) -> io::Result<()> {
        let read_line = match agent {
            Agent::Claude => claude::read_line,
            Agent::Codex => codex::read_line,
            Agent::BuiltIn => return built_in::read(path).map(|whole| *self = whole),
        };
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(self.read_to))?;
        let (mut buffer, mut skipped) = (Vec::with_capacity(READ_BYTES), 0);
        while let count @ 1.. = (&mut file).take(READ_BYTES as u64).read_to_end(&mut buffer)? {
            let (new, mut start) = (buffer.len() - count, 0);
            for end in memchr::memchr_iter(b'\n', &buffer[new..]).map(|at| new + at + 1) {
                let line = &buffer[std::mem::replace(&mut start, end)..end];
                if skipped > 0 || read_line(self, line).is_err() {
                    self.unknown_lines += 1;
                }
                self.read_to += (std::mem::take(&mut skipped) + line.len()) as u64;
            }
            if buffer.len() - start > MAX_LINE_BYTES {
                skipped += buffer.len() - start;
                start = buffer.len();
            }
            buffer.drain(..start);
        }
        self.requests.shrink_to_fit();
        Ok(())
    }
}

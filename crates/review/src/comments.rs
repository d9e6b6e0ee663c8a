//! `review add`, `list`, `remove` and `send`.

use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use ttypool_plan::turn_snapshots::Place;
use ttypool_pool::{Call, Perform, uninterrupted};
use ttypool_protocol::ops::{
    AddComment, ListComments, Many, One, RemoveComment, SendComments, SendPrompt,
};
use ttypool_protocol::review::Comment;
use ttypool_protocol::session::{Delivery, Session};
use ttypool_protocol::{Code, Error, PromptId, RequestId, Result};

use crate::Reviews;
use crate::following::Surroundings;
use crate::review_file::{Batch, Line, ReviewFile, StoredComment};
use crate::turns::directory_of;

const MAX_TEXT_BYTES: usize = 16 << 10;
const MAX_QUOTE_BYTES: usize = 32 << 10;
const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_UNSENT: usize = 500;

/// Reads a file, unless a link leads out of the checkout or it is no plain file.
fn read(root: &Path, path: &str) -> Option<String> {
    let inside = root.canonicalize().ok()?;
    let real = root
        .join(path)
        .canonicalize()
        .ok()
        .filter(|real| real.starts_with(inside) && real.is_file())?;
    let mut bytes = Vec::new();
    std::fs::File::open(real).ok()?.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// Returns a path from the checkout's root, for one that may be absolute or start with `./`.
fn from_root(root: &Path, path: &str) -> Result<String> {
    let relative = Path::new(path).strip_prefix(root).unwrap_or(Path::new(path));
    let parts: PathBuf = relative.components().filter(|part| *part != Component::CurDir).collect();
    if parts.components().any(|part| !matches!(part, Component::Normal(_))) {
        return Err(Error::usage(format!("{path:?} is not in {}", root.display()))
            .hint("give its path from there"));
    }
    Ok(parts.to_string_lossy().into_owned())
}

fn new_comment(request: AddComment, root: PathBuf) -> Result<StoredComment> {
    let AddComment { path, line, end_line, text, quote, is_removed, .. } = request;
    let end_line = end_line.unwrap_or(line);
    if line == 0 || end_line < line {
        return Err(Error::usage("lines count from 1, and the last cannot come before the first"));
    }
    if text.trim().is_empty() || text.len() > MAX_TEXT_BYTES {
        return Err(Error::usage("a comment needs some text, of up to 16 KiB"));
    }
    let path = from_root(&root, &path)?;
    let content = read(&root, &path);
    let lines: Vec<_> = content.iter().flat_map(|content| content.lines()).collect();
    let quote = match (quote, lines.get(line - 1..end_line)) {
        (Some(quote), _) => quote,
        (None, Some(quoted)) => quoted.join("\n"),
        (None, None) if content.is_some() => {
            return Err(Error::usage(format!("{path:?} has {} lines", lines.len()))
                .hint("give one of those"));
        }
        (None, None) => {
            let message = format!("there is no file {path:?} in {}", root.display());
            return Err(Error::new(Code::NotFound, message).hint("give its path from there"));
        }
    };
    if quote.len() > MAX_QUOTE_BYTES {
        return Err(Error::usage("those lines are longer than 32 KiB").hint("comment on fewer"));
    }
    let count = quote.split('\n').count();
    let is_in_place =
        lines.get(line - 1..end_line).is_some_and(|quoted| quoted.join("\n") == quote);
    let first = if is_in_place {
        Some(line - 1)
    } else {
        Surroundings::default().find(&quote, line - 1, &lines)
    };
    let first = first.filter(|_| !is_removed);
    let surroundings = first.map(|first| Surroundings::of(&lines, first, count));
    let line = first.map_or(line, |first| first + 1);
    let comment =
        Comment { path, line, end_line: line + count - 1, text, quote, ..Comment::default() };
    Ok(StoredComment { comment, root, surroundings, request_id: RequestId::default() })
}

/// Returns the prompt that gives an agent these comments.
fn prompt(comments: &[Comment]) -> String {
    let mut text = "Review comments on the code follow. Deal with each, or say why not.".to_owned();
    for (number, comment) in (1..).zip(comments) {
        let longest = comment.quote.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest.max(2) + 1);
        let note = if comment.is_outdated {
            " (these lines have since been changed or removed)"
        } else {
            ""
        };
        let Comment { quote, text: words, .. } = comment;
        text += &format!(
            "\n\n{number}. {}{note}\n{fence}\n{quote}\n{fence}\n{}",
            comment.place(),
            words.trim()
        );
    }
    text
}

impl ReviewFile {
    /// Returns a comment with the place at which its lines are now.
    fn followed(
        &self,
        StoredComment { comment, root, surroundings, .. }: &StoredComment,
    ) -> Comment {
        let mut path = &comment.path;
        let mut content = read(root, path);
        for file in self.turns.iter().flat_map(|stored| &stored.turn.files) {
            if content.is_none() && file.old_path.as_ref() == Some(path) {
                path = &file.path;
                content = read(root, path);
            }
        }
        let lines: Vec<_> = content.iter().flat_map(|content| content.lines()).collect();
        let first = surroundings
            .as_ref()
            .and_then(|own| own.find(&comment.quote, comment.line.saturating_sub(1), &lines));
        let line = first.map_or(comment.line, |first| first + 1);
        let end_line = line + comment.end_line.saturating_sub(comment.line);
        Comment {
            path: path.clone(),
            line,
            end_line,
            is_outdated: first.is_none(),
            ..comment.clone()
        }
    }

    fn unsent(&self) -> impl Iterator<Item = &StoredComment> {
        self.comments.values().filter(|stored| !stored.comment.is_sent)
    }

    /// Returns the batch that an earlier try has left, or else makes one of the unsent comments.
    fn batch_to_send(&mut self, key: PromptId) -> Result<Batch> {
        if let Some((batch, _)) =
            self.batch.as_ref().filter(|(batch, is_open)| *is_open || batch.key == key)
        {
            return Ok(batch.clone());
        }
        let comments: Vec<_> = self.unsent().map(|stored| self.followed(stored)).collect();
        if comments.is_empty() {
            return Err(Error::new(Code::NotFound, "there is no comment to send")
                .hint("`ttypool review add` makes one"));
        }
        let batch = Batch {
            key,
            text: prompt(&comments),
            comments: comments.iter().map(|own| own.id).collect(),
        };
        self.add(Line::Batch(batch.clone())).map(|()| batch)
    }
}

impl Perform<Reviews> for AddComment {
    async fn perform(self, reviews: &Arc<Reviews>, call: Call<Self>) -> Result<One<Comment>> {
        let terminal = call.find(&self.target)?;
        let directory = terminal.read(directory_of);
        let add = move |file: &mut ReviewFile| {
            let Call { request_id, caller, .. } = call;
            if let Some(first_try) = file.comments.values().find(|own| own.request_id == request_id)
            {
                return Ok(file.followed(first_try));
            }
            if file.unsent().count() >= MAX_UNSENT {
                return Err(Error::usage(format!("it has {MAX_UNSENT} comments already"))
                    .hint("send them first"));
            }
            let root = Place::around(&directory).map_or(directory, |place| place.root);
            let new = new_comment(self, root)?;
            let comment = Comment { id: file.last_comment + 1, author: caller.name, ..new.comment };
            let stored = StoredComment { comment, request_id, ..new };
            file.add(Line::Comment(Box::new(stored.clone()))).map(|()| file.followed(&stored))
        };
        reviews.with_file(&terminal.uid, add).await.map(|item| One { item, warnings: Vec::new() })
    }
}

impl Perform<Reviews> for ListComments {
    async fn perform(self, reviews: &Arc<Reviews>, call: Call<Self>) -> Result<Many<Comment>> {
        let terminal = call.find(&self.target)?;
        let list = move |file: &mut ReviewFile| {
            let wanted =
                file.comments.values().filter(|stored| self.all || !stored.comment.is_sent);
            Ok(wanted.map(|stored| file.followed(stored)).collect())
        };
        reviews.catch_up(&terminal, list).await.map(|items| Many { items, warnings: Vec::new() })
    }
}

impl Perform<Reviews> for RemoveComment {
    async fn perform(self, reviews: &Arc<Reviews>, call: Call<Self>) -> Result<()> {
        let terminal = call.find(&self.target)?;
        let remove = move |file: &mut ReviewFile| match file.comments.get(&self.comment) {
            Some(stored) if !call.caller.is_person && stored.comment.author != call.caller.name => {
                Err(Error::new(Code::Held, "only the user can remove another's comment")
                    .hint("leave it"))
            }
            Some(_) => file.add(Line::RemovedComment(self.comment)),
            None if call.is_retry => Ok(()),
            None => {
                Err(Error::new(Code::NotFound, format!("there is no comment {}", self.comment))
                    .hint("`ttypool review list` shows them"))
            }
        };
        reviews.with_file(&terminal.uid, remove).await
    }
}

impl Perform<Reviews> for SendComments {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, reviews: &Arc<Reviews>, call: Call<Self>) -> Result<Session> {
        let terminal = call.find(&self.target)?;
        // A shell would run the prompt.
        if !terminal.read(|record| record.is_running() && record.tracker().has_agent()) {
            return Err(Error::new(
                Code::Conflict,
                format!("no agent runs in {}", terminal.target()),
            )
            .hint("`ttypool session resume` brings it back; the comments are kept"));
        }
        let key = PromptId::from(format!("review-{}", call.request_id));
        let (own, first_call) = (Arc::clone(reviews), call.for_part());
        let (prompt, session) = uninterrupted(async move {
            let review = own.review(&terminal.uid);
            let _only_sender = review.sending.lock().await;
            let Batch { key, text, .. } =
                own.catch_up(&terminal, |file| file.batch_to_send(key)).await?;
            let prompt = SendPrompt {
                target: self.target,
                text,
                id: Some(key.clone()),
                ..SendPrompt::default()
            };
            let sent = SendPrompt { timeout_ms: self.timeout_ms, ..prompt.clone() }
                .perform(&own.sessions, first_call)
                .await;
            let stored = own.pool.registry().prompt_with_key(&terminal.uid, &key).await?;
            let was_sent =
                stored.is_some_and(|stored| stored.ending.is_none_or(|ending| ending.was_sent()));
            own.with_file(&terminal.uid, move |file| file.add(Line::BatchEnded { was_sent }))
                .await?;
            Ok((prompt, sent?))
        })
        .await?;
        if !self.wait || session.prompt.as_ref().is_none_or(|own| own.delivery == Delivery::NotSent)
        {
            return Ok(session);
        }
        // With the same key, this only waits for the prompt that has been sent.
        let wait = SendPrompt { wait: true, timeout_ms: self.timeout_ms, ..prompt };
        let mut session = wait.perform(&reviews.sessions, call.for_part()).await?;
        session.prompt.iter_mut().for_each(|prompt| prompt.repeated = false);
        Ok(session)
    }
}

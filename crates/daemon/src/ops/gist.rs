//! A terminal in a few lines, for a screen too small to show its own.

use ttypool_protocol::Result;
use ttypool_protocol::agent::Question;
use ttypool_protocol::ops::Gist;

use super::{Call, Perform};
use crate::output;
use crate::session::Handle;

const MAX_LINES: usize = 24;
const MAX_BYTES: usize = 16 << 10;

impl Perform for Gist {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, call: Call<Self>) -> Result<String> {
        let handle = Handle { pool: call.pool.clone(), terminal: call.find(&self.target)? };
        let question = handle.terminal.read(|record| record.tracker.agent()?.question.clone());
        if question.is_none() {
            handle.read_transcript().await;
            let said = call
                .pool
                .registry
                .conversation(&handle.terminal.uid, 0..u64::MAX >> 1, Some(1))
                .await?;
            if let Some(reply) = said.last().filter(|last| !last.is_prompt) {
                return Ok(reply.text[..reply.text.floor_char_boundary(MAX_BYTES)].to_owned());
            }
        }
        let history = output::history(&call.pool, &handle.terminal, true).await?;
        let mut lines = vec![String::new()];
        for row in history.rows() {
            lines.last_mut().into_iter().for_each(|line| *line += &row.content.text);
            lines.extend((!row.wrapped).then(String::new));
        }
        Ok(from_screen(&lines, question.as_ref()))
    }
}

fn from_screen(lines: &[String], question: Option<&Question>) -> String {
    let is_drawing = |c: char| c.is_whitespace() || ('\u{2500}'..='\u{259f}').contains(&c);
    let first_option = question
        .and_then(|question| question.options.first())
        .map(|option| option.label.chars().take(16).collect::<String>());
    let is_first_option = |line: &String| {
        let bare = line.trim_start_matches(|c: char| !c.is_alphabetic());
        first_option.as_ref().is_some_and(|label| bare.starts_with(label.as_str()))
    };
    // Later options may start with the same word.
    let last = lines.iter().rposition(is_first_option).unwrap_or(lines.len());
    let near = last.saturating_sub(2 * question.map_or(0, |question| question.options.len()));
    let above =
        &lines[..lines[near..].iter().position(is_first_option).map_or(last, |index| near + index)];
    let is_top_edge = |line: &String| {
        question.is_some()
            && line.trim_start().starts_with(['─', '╭'])
            && line.chars().all(is_drawing)
    };
    let start =
        above.iter().rposition(is_top_edge).filter(|edge| above.len() - edge > 3).unwrap_or(0);
    let kept: Vec<_> = above[start..]
        .iter()
        .map(|line| line.trim_matches(is_drawing))
        .filter(|line| !line.is_empty())
        .collect();
    let cut = kept.len().saturating_sub(MAX_LINES);
    (cut > 0)
        .then_some("…")
        .into_iter()
        .chain(kept[cut..].iter().copied())
        .collect::<Vec<_>>()
        .join("\n")
}

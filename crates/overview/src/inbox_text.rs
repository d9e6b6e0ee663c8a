//! What a person must read to answer a terminal's question, or to know how its work ended.

use std::sync::Arc;

use ttypool_pool::{Call, Perform, output, require_item};
use ttypool_protocol::Result;
use ttypool_protocol::agent::{Question, QuestionKind};
use ttypool_protocol::form::takes_several_choices;
use ttypool_protocol::keeper::MAX_HOOK_BYTES;
use ttypool_protocol::ops::{InboxLine, InboxText, LineRole, Need, ReadInboxText};
use ttypool_protocol::screen::Row;
use ttypool_sessions::SessionHandle;
use ttypool_status::request;

use crate::Views;

/// A longer reply is cut. An agent's request never is.
const MAX_REPLY_BYTES: usize = 64 << 10;

impl Perform<Views> for ReadInboxText {
    const ENDS_WITH_CLIENT: bool = true;

    async fn perform(self, views: &Arc<Views>, call: Call<Self>) -> Result<InboxText> {
        let handle = views.sessions.handle(call.find(&self.target)?);
        // The screen is read first, so that it is no newer than the item that is checked below.
        let history = output::history_with_rows(&call.pool, &handle.terminal).await?;
        let lines_above = match history.snapshot() {
            Some(snapshot) if !history.on_alternate_screen() => {
                snapshot.screen_start.line.saturating_sub(1)
            }
            _ => 0,
        };
        let screen = whole_screen(history.rows(), lines_above);
        let record = handle.terminal.record();
        let Some(item) = record.inbox_item() else {
            return Ok(InboxText { lines: screen, ..InboxText::default() });
        };
        require_item(&item, self.item_id.as_deref())?;
        if let Some(question) = item.question {
            let requests = handle.requests(&record).await;
            return Ok(of_question(&Question { requests, ..question }, screen));
        }
        if let Some(reason) = &item.reason {
            let role = if item.status == Need::Idle { LineRole::Plain } else { LineRole::Failure };
            let lines = InboxLine::split(role, reason);
            return Ok(InboxText { lines, context: screen, ..InboxText::default() });
        }
        let is_turn = item.status == Need::Idle && item.alert.is_none();
        let reply = if is_turn { last_reply(&handle).await? } else { None };
        Ok(InboxText { lines: reply.unwrap_or(screen), ..InboxText::default() })
    }
}

async fn last_reply(handle: &SessionHandle) -> Result<Option<Vec<InboxLine>>> {
    handle.read_transcript().await;
    let all = 0..u64::MAX >> 1;
    let said = handle.pool.registry().conversation(&handle.terminal.uid, all, Some(1)).await?;
    let Some(reply) = said.last().filter(|last| !last.is_prompt) else { return Ok(None) };
    let (shown, rest) = reply.text.split_at(reply.text.floor_char_boundary(MAX_REPLY_BYTES));
    let mut lines = InboxLine::split(LineRole::Plain, shown);
    if !rest.is_empty() {
        let count = rest.lines().count();
        lines.extend(note(&format!("{count} more lines do not fit here. The terminal has them.")));
    }
    Ok(Some(lines))
}

fn note(text: &str) -> Vec<InboxLine> {
    InboxLine::split(LineRole::Note, text)
}

/// Returns every line of the screen with its indentation. Only runs of blank lines are shortened.
fn whole_screen(rows: &[Row], lines_above: u64) -> Vec<InboxLine> {
    let mut text = String::new();
    for row in rows {
        text += &row.content.text;
        if !row.wrapped {
            text.push('\n');
        }
    }
    let mut lines: Vec<_> = text.trim_end().lines().map(str::trim_end).collect();
    lines.dedup_by(|line, above| line.is_empty() && above.is_empty());
    let mut shown = Vec::new();
    if lines_above > 0 {
        shown = note(&format!("{lines_above} earlier lines are above the screen, in its history."));
    }
    shown.extend(InboxLine::split(LineRole::Plain, lines.join("\n").trim_start_matches('\n')));
    shown
}

fn of_question(question: &Question, screen: Vec<InboxLine>) -> InboxText {
    if let ([only], form @ [first, ..]) = (&question.requests[..], question.form())
        && takes_several_choices(form)
    {
        let preface = if only.text == first.text { "" } else { &only.text };
        let lines = InboxLine::split(LineRole::Question, preface);
        return InboxText { lines, form: form.to_vec(), ..InboxText::default() };
    }
    let mut lines = request::question_lines(question);
    let is_approval = question.kind == QuestionKind::Approval;
    let is_certain = request::is_request_certain(question);
    if is_approval && !is_certain {
        let limit = MAX_HOOK_BYTES >> 20;
        lines.extend(note(&match question.requests.is_empty() {
            true => format!("Its whole screen (no report, or one over {limit} MiB):"),
            false => "Its screen:".to_owned(),
        }));
        lines.extend(screen);
        return InboxText { lines, ..InboxText::default() };
    }
    // A question that is only words may be about something that was printed before it.
    let is_only_words = lines.iter().all(|line| line.role == LineRole::Question);
    let mut context = Vec::new();
    if (is_only_words || !is_certain) && !screen.is_empty() {
        context = [note("Its screen:"), screen].concat();
    }
    let is_for_rule = is_approval && question.requests.iter().all(|request| request.tool.is_some());
    InboxText { lines, context, is_for_rule, form: question.form().to_vec() }
}

#[cfg(test)]
mod tests {
    use ttypool_protocol::agent::{AgentRequest, RequestFormat};

    use super::*;

    fn command(text: &str) -> AgentRequest {
        let tool = Some("Bash".to_owned());
        AgentRequest {
            tool,
            paths: Vec::new(),
            details: Vec::new(),
            format: RequestFormat::Command,
            text: text.into(),
            form: Vec::new(),
        }
    }

    fn must_read(text: &str, requests: &[AgentRequest]) -> String {
        let question = Question {
            id: "q".into(),
            kind: QuestionKind::Approval,
            text: Some(text.to_owned()),
            options: Vec::new(),
            requests: requests.to_vec(),
        };
        let inbox_text = of_question(&question, InboxLine::split(LineRole::Plain, "SCREEN"));
        inbox_text.lines.iter().map(|line| line.text.as_str()).collect::<Vec<_>>().join("|")
    }

    #[test]
    fn a_request_stands_alone_only_when_it_is_surely_the_dialogs() {
        let listing = [command("cd a\n  ls\r")];
        assert_eq!(must_read("Go? $ cd a ↵ ls", &listing), "Go?|Bash|cd a|  ls\\r");
        let other = must_read("Go? $ rm b", &listing);
        assert!(other.starts_with("Go? $ rm b|") && other.ends_with("|SCREEN"), "{other}");
        let several = must_read("Go?", &[command("one"), command("two")]);
        assert!(several.ends_with("|Bash|one|Bash|two|Its screen:|SCREEN"), "{several}");
        assert!(must_read("Go?", &[]).ends_with("1 MiB):|SCREEN"));
    }
}

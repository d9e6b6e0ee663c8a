//! A session's result, for people and for agents that read text.

use ttypool_protocol::agent::Question;
use ttypool_protocol::ops::{InboxLine, Moved, Queue, QueuedPrompt, Sessions};
use ttypool_protocol::session::{Session, Template, Verdict};
use ttypool_protocol::text::visible_with_tabs;

use crate::commands::terminal::describe;
use crate::output::{Outcome, Output, Tint, counted, lines};
use crate::table::Table;

/// What is printed when all is well. Otherwise the screen is too.
#[derive(Clone, Copy, PartialEq)]
pub enum Shown {
    Nothing,
    Target,
    /// The reply is printed, or the screen if there is none.
    Reply,
    Screen,
}

pub fn print_session(session: &Session, shown: Shown, out: &Output) -> Outcome {
    out.result("session", session, || page(session, shown))?;
    advise(session, out);
    Ok(session.result.exit_code())
}

pub fn print_moved(moved: &Moved, out: &Output) -> Outcome {
    out.result("session_moved", moved, || page(&moved.session, Shown::Target))?;
    if !out.is_json() {
        out.note(format!("it works in {}", moved.directory));
        out.note_each(moved.warnings.clone());
    }
    advise(&moved.session, out);
    Ok(moved.session.result.exit_code())
}

pub fn print_sessions(sessions: &Sessions, out: &Output) -> Outcome {
    if sessions.items.is_empty() {
        return print_session(&sessions.decisive, Shown::Reply, out);
    }
    let section = |session: &Session| {
        let state = session.outcome.map_or(session.status.words(), |outcome| outcome.name());
        let heading = lines([format!("== {} ({state})", session.target)]);
        let is_over = session.result != Verdict::StillRunning;
        heading + &if is_over { page(session, Shown::Reply) } else { String::new() }
    };
    out.result("session", sessions, || sessions.items.iter().map(section).collect())?;
    advise(&sessions.decisive, out);
    Ok(sessions.decisive.result.exit_code())
}

/// The exit code of `--exit-status`. A command whose code is unknown must not seem to have passed.
pub fn exit_status(session: &Session, out: &Output) -> u8 {
    match (session.exit_code, session.result) {
        // A command that has caught Ctrl-C may exit 0 with its work undone.
        (Some(0), Verdict::Incomplete) => Verdict::Incomplete.exit_code(),
        (Some(code), Verdict::Done | Verdict::Incomplete) => u8::try_from(code).unwrap_or(1),
        (None, Verdict::Done) => {
            let target = &session.target;
            out.note(format!(
                "{target} gave no exit code; only a shell with marks, such as bash, does"
            ));
            1
        }
        (_, result) => result.exit_code(),
    }
}

pub fn queue(queue: &Queue, out: &Output) -> Outcome {
    if !out.is_json() {
        if !queue.cancelled.is_empty() {
            out.note(format!("cancelled {}", counted(queue.cancelled.len(), "prompt")));
        }
        if queue.items.is_empty() {
            out.note(format!("{} has no prompts queued", queue.target));
        } else if queue.items.iter().any(|prompt| prompt.held) {
            out.note("`ttypool session continue` lets held prompts go on, and `cancel` drops them");
        }
    }
    let page = || {
        let section = |prompt: &QueuedPrompt| {
            let state = if prompt.held { "held" } else { "queued" };
            lines([format!("== {} ({state}, from {})", prompt.id, prompt.sender)])
                + &text(&prompt.text)
        };
        queue.items.iter().map(section).collect()
    };
    out.result("session_queue", queue, page)
}

fn advise(session: &Session, out: &Output) {
    let advice = session.advice();
    if !advice.is_empty() {
        out.note(format!("{}: {advice}", session.target));
    }
}

/// Spells out the control characters in `text`, but keeps its lines and tabs.
fn text(text: &str) -> String {
    text.lines().map(|line| visible_with_tabs(line) + "\n").collect()
}

fn page(session: &Session, shown: Shown) -> String {
    let is_done = session.result == Verdict::Done;
    let mut page = if shown == Shown::Target { lines([&session.target]) } else { String::new() };
    page += &match (shown, &session.reply) {
        (Shown::Reply, Some(reply)) if session.outcome.is_some() && is_done => text(reply),
        // The command printed nothing, and the screen would show what earlier ones did.
        (Shown::Reply, None) if is_done && session.command_number.is_some() => String::new(),
        (Shown::Nothing | Shown::Target, _) if is_done => String::new(),
        _ => text(&session.screen),
    };
    if shown != Shown::Nothing || !is_done {
        page.extend(session.question.as_ref().map(question));
    }
    page
}

fn question(asked: &Question) -> String {
    let Question { id, kind, text, options, requests } = asked;
    if ttypool_protocol::form::takes_several_choices(asked.form()) {
        let heading = format!("question {id} (a form, which takes one --each for each question):");
        let form = InboxLine::of_form(asked.form()).into_iter().map(|line| line.text + "\n");
        return lines([String::new(), heading]) + &form.collect::<String>();
    }
    let heading = format!("question {id} ({}): {}", kind.words(), text.as_deref().unwrap_or(""));
    let options = options.iter().map(|option| format!("  {}. {}", option.index, option.label));
    let requested = InboxLine::of_requests(requests).into_iter().map(|line| line.text + "\n");
    lines([String::new(), heading]) + &requested.collect::<String>() + &lines(options)
}

pub fn templates(items: &[Template], out: &Output) -> String {
    let mut table = Table::default();
    table.heading(["TEMPLATE", "COMMAND", "DESCRIPTION"]);
    for Template { name, command, description } in items {
        table
            .push([name, &describe::command(command), description].map(|cell| (cell, Tint::Plain)));
    }
    table.render(out)
}

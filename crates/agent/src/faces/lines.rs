//! The faces that draw nothing: `run`, and a prompt from each line of standard input. Answers go
//! to standard output, and all else to standard error.

use std::io::{self, BufRead, IsTerminal, Read, Write};

use tokio::signal::unix::{Signal, SignalKind};
use tokio::sync::mpsc;
use ttypool_protocol::agent::Outcome;
use ttypool_protocol::{Error, Result};

use super::Finished;
use crate::engine::{EngineHandle, UserInput};
use crate::event::{Answer, Entry, Event, Question, Turn};
use crate::prompt::MAX_PROMPT_BYTES;
use crate::signals::listen;
use crate::{slash_commands, text};

/// The exit code for a turn that did not complete.
const INCOMPLETE: u8 = 9;
const INTERRUPTED: u8 = 128 + 2;
const MAX_NOTE_CHARS: usize = 200;

struct Console {
    engine: EngineHandle,
    interrupts: Signal,
    /// The lines of standard input. Reading starts when a line is first needed, since `run` must
    /// leave a script's input alone.
    lines: Option<mpsc::Receiver<String>>,
    prints_answers: bool,
    /// The answer that has arrived so far.
    answer: String,
    /// The answer as standard output has it. Just after a retry, this is the longer of the two.
    printed: String,
    /// Whether the reader of standard output has gone.
    is_output_closed: bool,
    has_ended: bool,
    turn: Option<Turn>,
}

pub async fn run_once(
    engine: EngineHandle,
    prompt: String,
    prints_answer: bool,
) -> Result<Finished> {
    let mut console = Console::new(engine, prints_answer)?;
    console.perform(UserInput::Prompt(prompt)).await?;
    let code = if console.turn.as_ref().is_some_and(is_complete) { 0 } else { INCOMPLETE };
    Ok(Finished { code, turn: console.turn })
}

fn is_complete(turn: &Turn) -> bool {
    turn.outcome == Outcome::Completed
}

pub async fn converse(engine: EngineHandle) -> Result<Finished> {
    let mut console = Console::new(engine, true)?;
    if let Event::Opened(info, _) = console.engine.next().await {
        console.print(&format!("{}\n", info.welcome()))?;
    }
    let mut has_failed = false;
    while !console.has_ended && !console.is_output_closed {
        let line = tokio::select! {
            line = next_line(&mut console.lines) => line,
            _ = console.interrupts.recv() => return Ok(Finished { code: INTERRUPTED, turn: None }),
        };
        match line {
            Some(line) if line.trim().is_empty() => {}
            Some(line) => {
                let is_prompt = !slash_commands::is_command(&line);
                console.perform(UserInput::Line(line)).await?;
                has_failed |= is_prompt && !console.turn.take().as_ref().is_some_and(is_complete);
            }
            None => break,
        }
    }
    Ok(Finished { code: if has_failed { INCOMPLETE } else { 0 }, turn: None })
}

/// Returns the next line of standard input. If it is too long to be a prompt, just enough of it is
/// kept for it to be refused.
async fn next_line(lines: &mut Option<mpsc::Receiver<String>>) -> Option<String> {
    let start = || {
        let (sender, lines) = mpsc::channel(1);
        let read = || {
            let mut stdin = io::stdin().lock();
            let mut bytes = Vec::new();
            (&mut stdin)
                .take(MAX_PROMPT_BYTES as u64 + 8)
                .read_until(b'\n', &mut bytes)
                .ok()
                .filter(|n| *n > 0)?;
            if bytes.len() > MAX_PROMPT_BYTES && !bytes.ends_with(b"\n") {
                stdin.skip_until(b'\n').ok()?;
            }
            let line = String::from_utf8_lossy(&bytes);
            Some(line.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned())
        };
        std::thread::spawn(move || {
            std::iter::from_fn(read).try_for_each(|line| sender.blocking_send(line))
        });
        lines
    };
    lines.get_or_insert_with(start).recv().await
}

fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{}", text::printable(line));
}

impl Console {
    fn new(engine: EngineHandle, prints_answers: bool) -> Result<Self> {
        Ok(Self {
            engine,
            interrupts: listen(SignalKind::interrupt())?,
            lines: None,
            prints_answers,
            answer: String::new(),
            printed: String::new(),
            is_output_closed: false,
            has_ended: false,
            turn: None,
        })
    }

    async fn perform(&mut self, input: UserInput) -> Result<()> {
        self.engine.give(input);
        loop {
            let event = tokio::select! {
                event = self.engine.next() => event,
                _ = self.interrupts.recv() => {
                    self.engine.cancel();
                    continue;
                }
            };
            let is_in_answer = match event {
                Event::Text(_) | Event::Retracted | Event::Activity(_) => true,
                // In a terminal, a notice would land in the middle of the answer's line.
                Event::Show(Entry::Notice(_)) => !io::stdout().is_terminal(),
                _ => false,
            };
            if !is_in_answer {
                self.end_answer()?;
            }
            match event {
                Event::Ready => return Ok(()),
                Event::Exit => self.has_ended = true,
                Event::Opened(info, _) => note(&format!("conversation: {}", info.id)),
                Event::TurnBegan { log, .. } => note(&format!("log: {}", log.display())),
                Event::Text(more) => self.stream(&more)?,
                Event::Retracted => self.answer.clear(),
                Event::Wrote(path) => note(&format!("wrote: {}", path.display())),
                Event::Show(entry) => self.show(&entry)?,
                Event::Ask(question, reply) => {
                    drop(self.ask(&question).await.map(|answer| reply.send(answer)))
                }
                Event::TurnEnded(turn) => self.conclude(turn),
                Event::Changed(_) | Event::Activity(_) | Event::Todos(_) | Event::Answered => {}
            }
        }
    }

    fn print(&mut self, text: &str) -> Result<()> {
        match super::print(&text::printable(text)) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => self.is_output_closed = true,
            printed => printed.map_err(|error| {
                Error::failed("write the output", error).hint("check where it goes")
            })?,
        }
        Ok(())
    }

    /// Prints more of the answer. A retry does not repeat what has been printed, and starts a new
    /// line if it says something else.
    fn stream(&mut self, more: &str) -> Result<()> {
        let from = self.answer.len();
        let was_in_step = self.answer.len() == self.printed.len();
        self.answer += more;
        let fresh = match self.answer.strip_prefix(&self.printed) {
            _ if !self.prints_answers => return Ok(()),
            _ if was_in_step => self.answer[from..].to_owned(),
            Some(rest) => rest.to_owned(),
            None if self.printed.starts_with(&self.answer) => return Ok(()),
            None => format!("\n{}", self.answer),
        };
        if was_in_step {
            self.printed += more
        } else {
            self.printed.clone_from(&self.answer)
        }
        self.print(&fresh)
    }

    fn end_answer(&mut self) -> Result<()> {
        self.answer.clear();
        let printed = std::mem::take(&mut self.printed);
        if printed.is_empty() || printed.ends_with('\n') { Ok(()) } else { self.print("\n") }
    }

    fn show(&mut self, entry: &Entry) -> Result<()> {
        match entry {
            Entry::Report(report) => return self.print(&format!("{report}\n")),
            Entry::Output { is_error: false, .. } => {}
            Entry::Output { text, .. } => {
                note(&format!(
                    "  {}",
                    text::headline(text.lines().last().unwrap_or_default(), MAX_NOTE_CHARS)
                ));
            }
            _ => note(&entry.text()),
        }
        Ok(())
    }

    fn conclude(&mut self, turn: Turn) {
        turn.error.iter().for_each(|error| note(&Entry::Failure(error.clone()).text()));
        let outcome = serde_json::json!(turn.outcome);
        let usage = turn.usage;
        let outcome = outcome.as_str().unwrap_or_default();
        note(&format!("{outcome}: {} tokens in, {} out", usage.input_tokens, usage.output_tokens));
        self.turn = Some(turn);
    }

    /// Asks with a numbered menu. Returns `None` if there is no terminal to answer on.
    async fn ask(&mut self, question: &Question) -> Option<Answer> {
        if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
            return None;
        }
        note(&question.text);
        (1..)
            .zip(&question.options)
            .for_each(|(number, label)| note(&format!("  {number}. {label}")));
        let _ = write!(
            io::stderr(),
            "{}: ",
            if question.options.is_empty() { "Answer" } else { "Choice" }
        );
        let line = tokio::select! {
            line = next_line(&mut self.lines) => line?,
            _ = self.interrupts.recv() => {
                self.engine.cancel();
                String::new()
            }
        };
        let number = line
            .trim()
            .parse::<usize>()
            .ok()
            .filter(|number| (1..=question.options.len()).contains(number));
        Some(match (number, line.trim().to_lowercase().as_str()) {
            (Some(number), _) => Answer::Option(number - 1),
            (_, "y" | "yes") if question.is_approval => Answer::Option(0),
            (_, words) if words.is_empty() || question.is_approval => Answer::Declined,
            _ => Answer::Words(line),
        })
    }
}

//! What `run` does once its terminal exists: print the lines, and pass keys and Ctrl-C on.

use std::io::{self, IsTerminal};

use ttypool_client::{Client, Exchange, Step};
use ttypool_os::signals::{Signal, Signals};
use ttypool_os::tty::{self, PollFd, PollFlags, RawMode};
use ttypool_protocol::ops::{Follow, InputPart, Interrupt, SendInput};
use ttypool_protocol::screen::Modes;
use ttypool_protocol::terminal::Item;
use ttypool_protocol::text::Position;
use ttypool_protocol::{Bytes, Code, Result, gap};

use super::keyboard::{Action, Keyboard};
use super::printer::Printer;
use super::{FATAL, ViewEnd, ViewMode, failed, status_after};
use crate::output::{Failure, Output, TIMED_OUT};

const KEY_TIMEOUT_MS: u64 = 500;

pub enum Stopped {
    Ended(Box<Item>),
    /// The command runs on.
    StillRunning {
        status: u8,
    },
}

pub fn follow(client: &Client, out: &Output, target: &str) -> Result<Stopped, Failure> {
    let mut signals = Signals::new(&FATAL).map_err(failed)?;
    let on_tty = io::stdout().is_terminal();
    let raw = (on_tty && tty::owns_keyboard()).then(RawMode::enter).transpose().map_err(failed)?;
    let mut printer = Printer::new(on_tty, raw.is_some());
    let stopped = relay(client, out, target, &mut signals, &mut printer, raw.is_some());
    out.write(printer.finish())?;
    stopped
}

fn relay(
    client: &Client,
    out: &Output,
    target: &str,
    signals: &mut Signals,
    printer: &mut Printer,
    has_keyboard: bool,
) -> Result<Stopped, Failure> {
    let request =
        Follow { target: target.to_owned(), from: Position::START, with_styles: out.has_color() };
    let mut exchange = Exchange::begin(client, request)?;
    let mut keyboard = Keyboard::new(&client.places);
    let mut was_interrupted = false;
    loop {
        let mut is_full_screen = false;
        while let Some(step) = exchange.take()? {
            let item = match step {
                Step::Item(item) => item,
                Step::Reply(item) => return Ok(Stopped::Ended(item.into())),
            };
            is_full_screen = item.screen.as_ref().is_some_and(|screen| screen.alternate_screen);
            for omission in gap::describe(&item.gaps, item.missing_lines) {
                note(out, &omission, has_keyboard);
            }
            out.write(printer.update(item, tty::window_size()))?;
        }
        if is_full_screen && has_keyboard {
            let located = super::locate(client, target).map_err(Failure::from);
            match located
                .and_then(|at| super::view(client, out, &at, ViewMode::TypeWhileFullScreen))
            {
                Ok(ViewEnd::Detached) => return Ok(Stopped::StillRunning { status: TIMED_OUT }),
                Ok(ViewEnd::Signalled { status }) => return Ok(Stopped::StillRunning { status }),
                Err(Failure::Error(error)) if error.code == Code::Conflict => {}
                Err(failure) => return Err(failure),
                Ok(ViewEnd::Ended | ViewEnd::AtMainScreen) => {}
            }
            // What piled up meanwhile shows a screen that has gone.
            exchange.start_over()?;
            signals.take();
            continue;
        }

        let stdin = io::stdin();
        let mut polled =
            vec![PollFd::new(signals, PollFlags::IN), PollFd::new(&exchange, PollFlags::IN)];
        polled.extend(has_keyboard.then(|| PollFd::new(&stdin, PollFlags::IN)));
        let deadline = [printer.deadline(), keyboard.window.deadline()].into_iter().flatten().min();
        tty::poll(&mut polled, deadline).map_err(failed)?;
        let [has_output, has_keys] =
            [1, 2].map(|i| polled.get(i).is_some_and(|fd| !fd.revents().is_empty()));
        for signal in signals.take() {
            if signal != Signal::INT || std::mem::replace(&mut was_interrupted, true) {
                return Ok(Stopped::StillRunning { status: status_after(signal) });
            }
            let interrupted = client.call(Interrupt { target: target.to_owned() });
            note_failure(out, "interrupting the command failed", interrupted, has_keyboard);
        }
        if has_output {
            exchange.receive()?;
        } else {
            out.write(printer.show_waiting_line())?;
        }
        let (inputs, action) = keyboard.read(has_keys);
        let mut bytes = Vec::new();
        inputs.iter().for_each(|input| input.encode(&Modes::default(), &mut bytes));
        if !bytes.is_empty() {
            let parts = vec![InputPart::Text(Bytes(bytes))];
            let sent = client.call(SendInput {
                target: target.to_owned(),
                parts,
                patience_ms: KEY_TIMEOUT_MS,
            });
            note_failure(out, "passing on your keys failed", sent, has_keyboard);
        }
        if action == Some(Action::Detach) {
            return Ok(Stopped::StillRunning { status: TIMED_OUT });
        }
    }
}

/// In raw mode a newline does not return to the first column.
fn note(out: &Output, message: &str, is_raw: bool) {
    out.note(message);
    if is_raw {
        let _ = out.write("\r");
    }
}

fn note_failure<T>(out: &Output, what: &str, result: Result<T>, is_raw: bool) {
    // On a conflict the command has ended meanwhile, and the stream will say so.
    if let Err(error) = result
        && error.code != Code::Conflict
    {
        note(out, &format!("{what}: {error}"), is_raw);
    }
}

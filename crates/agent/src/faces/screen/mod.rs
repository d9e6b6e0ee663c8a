//! The faces that draw: the REPL and the TUI. They are one program, with the transcript either in
//! the terminal's own scrollback or on the alternate screen.

mod app;
mod blocks;
mod canvas;
mod dialog;
mod dock;
mod draw;
mod editor;
mod entries;
mod keys;
mod markdown;
mod mentions;
mod options;
mod presses;
mod terminal;
mod transcript;

use std::time::Duration;

use futures_util::FutureExt;
use tokio::signal::unix::SignalKind;
use tokio::time::{Instant, sleep_until};
use ttypool_protocol::{Error, Result};

use self::app::App;
use self::keys::Keyboard;
pub use self::options::ScreenOptions;
use self::terminal::Terminal;
use super::Finished;
use crate::engine::EngineHandle;
use crate::signals::listen;

/// The shortest time between two frames, such as while an answer streams.
const FRAME_INTERVAL: Duration = Duration::from_millis(20);

fn terminal_error(error: std::io::Error) -> Error {
    Error::failed("use the terminal", error).hint("`ttypool agent run` needs none")
}

pub async fn converse(engine: EngineHandle, options: ScreenOptions) -> Result<Finished> {
    let mut resizes = listen(SignalKind::window_change())?;
    let mut interrupts = listen(SignalKind::interrupt())?;
    let mut terminal = Terminal::open(options.is_full_screen).map_err(terminal_error)?;
    let mut app = App::new(engine, options);
    let mut keyboard = Keyboard::start();
    let mut drawn_at = Instant::now() - FRAME_INTERVAL;
    let mut due = None;
    while !app.has_ended {
        let next_frame = due.or(app.is_animated().then(|| drawn_at + dock::SPINNER_INTERVAL));
        tokio::select! {
                    biased;
                    () = sleep_until(next_frame.unwrap_or(drawn_at)), if next_frame.is_some() => {
                        // A frame never shows a state that the pool has heard is over.
                        while let Some(event) = app.engine.next().now_or_never() {
                            app.take(event);
                        }
                        app.draw(&mut terminal).map_err(terminal_error)?;
        drawn_at = Instant::now();
        due = None;
                        continue;
                    }
                    presses = keyboard.next() => match presses {
                        Some(presses) => presses.into_iter().for_each(|press| app.press(press)),
                        None => break,
                    },
                    event = app.engine.next() => app.take(event),
                    _ = resizes.recv() => terminal.resize(),
                    _ = interrupts.recv() => app.press(keys::Press::Control('c')),
                }
        due = Some(drawn_at + FRAME_INTERVAL);
    }
    app.draw(&mut terminal).map_err(terminal_error)?;
    drop(terminal);
    super::print(&app.exit_text()).map_err(terminal_error)?;
    Ok(Finished { code: 0, turn: None })
}

//! A terminal with no window: `alacritty_terminal`'s grid behind our own type.
//!
//! That grid keeps no scrollback here. Everything that scrolls or clears it is done by this
//! module, which hands each row to a [`Scrollback`] just before the row goes.

mod extract;
mod marks;
mod modes;
mod print;
mod reflow;
mod rest;
mod scroll;
mod sequences;
mod stream;
mod strings;
mod styles;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::mpsc;

use alacritty_terminal::Term;
use alacritty_terminal::event::{Event, EventListener};
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Line;
use alacritty_terminal::term::{Config, TermMode};
use alacritty_terminal::vte::ansi::{CharsetIndex, Processor};
use ttypool_protocol::screen::{Colors, Cursor, Row, ScreenState, Size};
use ttypool_protocol::shell::ShellMark;
use ttypool_protocol::text::{Position, StyledText};

pub use self::extract::{KeptRow, MainText};
use self::marks::Marks;
use self::modes::OwnModes;
use self::stream::{OpenRow, ShownRow, StreamedRow};
use crate::tokens::{Token, Tokenizer};

/// Takes the rows that leave the main screen, in order.
pub trait Scrollback {
    /// Takes one row, just before it scrolls off or is cleared.
    fn keep(&mut self, row: &KeptRow);

    /// Returns the position at which the next row will start.
    fn end(&self) -> Position;
}

/// What a program said that is not drawn.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Notice {
    /// The answer to a query, to be written to the program.
    Reply(String),
    /// The window's title has changed to this text.
    Title(String),
    /// The program has sent BEL.
    Bell,
    /// The program has sent an OSC that the emulator does not act on, such as a notification.
    Osc {
        /// This is the number before the first semicolon.
        code: String,
        /// This is everything after that semicolon.
        body: String,
    },
    /// The body of an OSC 52 that sets the clipboard.
    Clipboard(String),
    /// A shell has marked a prompt, or a command's start or end.
    Shell(ShellMark),
}

/// A terminal emulator. Rows that leave its main screen go to the [`Scrollback`] `S`.
pub struct Screen<S> {
    term: Term<Listener>,
    term_events: mpsc::Receiver<Event>,
    tokenizer: Tokenizer,
    /// This gets only whole sequences, and only those that need nothing from us.
    processor: Processor,
    scrollback: S,
    notices: Vec<Notice>,
    modes: OwnModes,
    marks: Marks,
    title: String,
    title_stack: Vec<String>,
    default_colors: Colors,
    /// This and the next two are copies of what `term` keeps private.
    region: Range<usize>,
    charset: CharsetIndex,
    last_printed: Option<char>,
    /// How many backspaces in a row have left the cursor where it was.
    skipped_backspaces: usize,
    /// When each row of the main screen was last printed on, in seconds. Zero means never.
    row_times: Vec<i64>,
    now: i64,
    /// Rows of the main screen that a line feed has left: these are lines even when blank.
    rows_fed: usize,
    /// The last row kept was wrapped, so the top row goes on with its line.
    line_is_open: bool,
    /// The main screen, while the alternate one hides it.
    hidden_main: Option<MainText>,
    scratch: KeptRow,
    streamed: VecDeque<StreamedRow>,
    open: OpenRow,
    /// The grid's rows lack their blank ends, as [`Screen::rest`] leaves them.
    is_resting: bool,
}

struct Listener(mpsc::Sender<Event>);

impl EventListener for Listener {
    fn send_event(&self, event: Event) {
        if matches!(event, Event::PtyWrite(_) | Event::ColorRequest(..)) {
            let _ = self.0.send(event);
        }
    }
}

struct GridSize(Size);

impl Dimensions for GridSize {
    fn total_lines(&self) -> usize {
        self.screen_lines()
    }

    fn screen_lines(&self) -> usize {
        self.0.rows.into()
    }

    fn columns(&self) -> usize {
        self.0.cols.into()
    }
}

fn new_term(size: Size) -> (Term<Listener>, mpsc::Receiver<Event>) {
    let (sender, receiver) = mpsc::channel();
    let config = Config { scrolling_history: 0, ..Config::default() };
    let mut term = Term::new(config, &GridSize(size), Listener(sender));
    term.swap_alt();
    rest::leave_alternate_screen(&mut term);
    (term, receiver)
}

impl<S: Scrollback> Screen<S> {
    /// Makes a blank screen. A size outside the limits is brought within them.
    pub fn new(size: Size, scrollback: S) -> Self {
        let size = size.clamped();
        let (term, term_events) = new_term(size);
        Self {
            term,
            term_events,
            tokenizer: Tokenizer::default(),
            processor: Processor::new(),
            scrollback,
            notices: Vec::new(),
            modes: OwnModes::default(),
            marks: Marks::default(),
            title: String::new(),
            title_stack: Vec::new(),
            default_colors: Colors::default(),
            region: 0..size.rows.into(),
            charset: CharsetIndex::G0,
            last_printed: None,
            skipped_backspaces: 0,
            row_times: vec![0; size.rows.into()],
            now: 0,
            rows_fed: 0,
            line_is_open: false,
            hidden_main: None,
            scratch: KeptRow::default(),
            streamed: VecDeque::new(),
            open: OpenRow::default(),
            is_resting: false,
        }
    }

    /// Takes a program's output, printed at `now` seconds after the epoch.
    pub fn feed(&mut self, bytes: &[u8], now: i64) -> Vec<Notice> {
        self.now = now;
        self.wake();
        let mut tokenizer = std::mem::take(&mut self.tokenizer);
        tokenizer.feed(bytes, &mut |token| self.take(token));
        self.tokenizer = tokenizer;
        self.write_open_row();
        std::mem::take(&mut self.notices)
    }

    fn take(&mut self, token: Token<'_>) {
        match token {
            Token::Line(_) | Token::Text(_) => {}
            Token::Csi([_, _, b'0'..=b';', .., b'm'] | b"\x1b[m") => {}
            // Compilers and grep send this after each change of colour.
            Token::Csi(b"\x1b[K") if self.has_nothing_to_erase() => return,
            Token::Control(b'\n') => self.write_open_row(),
            _ => self.flush_streamed(),
        }
        match token {
            Token::Line(text) => self.print_line(text),
            Token::Text(text) => self.print_part_of_line(text),
            Token::Control(byte) => self.control(byte),
            Token::Escape(sequence) => self.escape(sequence),
            Token::Csi(sequence) => self.csi(sequence),
            Token::Osc { body, ends_in_bell } => self.osc(body, ends_in_bell),
            Token::Dcs(body) => self.dcs(body),
        }
    }

    /// Starts afresh after a panic in [`Screen::feed`], keeping what the screen showed.
    pub fn recover(&mut self) {
        self.wake();
        self.flush_streamed();
        self.keep_main_screen();
        (self.term, self.term_events) = new_term(self.size());
        self.processor = Processor::new();
        self.reset();
    }

    /// Returns the size in force, which may be a clamped form of the one that was asked for.
    pub fn size(&self) -> Size {
        Size { cols: self.cols() as u16, rows: self.height() as u16 }
    }

    /// Returns all that a viewer needs beside the rows: the size, cursor, modes and title.
    pub fn state(&self) -> ScreenState {
        let point = self.term.grid().cursor.point;
        let cursor = Cursor {
            row: point.line.0 as u16,
            col: point.column.0 as u16,
            visible: self.has(TermMode::SHOW_CURSOR),
            shape: self.modes.cursor_shape,
        };
        ScreenState { size: self.size(), cursor, modes: self.modes(), title: self.title.clone() }
    }

    /// Returns the rows as they are drawn, from whichever screen is showing.
    pub fn rows(&self) -> Vec<Row> {
        let row = |index| match self.shown_row(index) {
            ShownRow::Text(text) => text.drawn(),
            ShownRow::Cells(cells, _) => extract::drawn_row(cells),
        };
        (0..self.height()).map(row).collect()
    }

    /// Sets the colours that a program is told when it asks for the text's and the background's.
    pub fn set_default_colors(&mut self, colors: Colors) {
        self.default_colors = colors;
    }

    /// Returns what has taken the rows that have left the screen.
    pub fn scrollback(&self) -> &S {
        &self.scrollback
    }

    /// Returns the same, for its owner to flush or shrink.
    pub fn scrollback_mut(&mut self) -> &mut S {
        &mut self.scrollback
    }

    fn cols(&self) -> usize {
        self.term.columns()
    }

    fn height(&self) -> usize {
        self.term.screen_lines()
    }

    fn cursor_row(&self) -> usize {
        self.term.grid().cursor.point.line.0 as usize
    }

    fn cursor_col(&self) -> usize {
        self.term.grid().cursor.point.column.0
    }

    fn has(&self, mode: TermMode) -> bool {
        self.term.mode().contains(mode)
    }

    fn on_main_screen(&self) -> bool {
        !self.has(TermMode::ALT_SCREEN)
    }

    fn reply(&mut self, text: impl Into<String>) {
        self.notices.push(Notice::Reply(text.into()));
    }

    fn forward(&mut self, sequence: &[u8]) {
        self.processor.advance(&mut self.term, sequence);
    }

    /// Forwards a sequence that `term` may answer.
    fn forward_query(&mut self, sequence: &[u8]) {
        self.forward(sequence);
        while let Ok(event) = self.term_events.try_recv() {
            match event {
                Event::PtyWrite(text) => self.reply(text),
                Event::ColorRequest(index, format) => self.reply(format(self.color(index))),
                _ => {}
            }
        }
    }
}

fn line(row: usize) -> Line {
    Line(row as i32)
}

/// This discards the rows, for a screen whose history nobody wants.
impl Scrollback for () {
    fn keep(&mut self, _: &KeptRow) {}

    fn end(&self) -> Position {
        Position::START
    }
}

impl Scrollback for StyledText {
    fn keep(&mut self, row: &KeptRow) {
        self.push(&row.content);
        if row.ends_line {
            self.text.push('\n');
        }
    }

    fn end(&self) -> Position {
        Position::START.after(&self.text)
    }
}

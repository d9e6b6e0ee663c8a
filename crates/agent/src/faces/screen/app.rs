//! What is on the screen, and how the engine's events change it.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::time::Instant;

use super::dialog::Dialog;
use super::editor::Editor;
use super::entries::RenderOptions;
use super::mentions;
use super::options::{ScreenOptions, ScrollbackDump};
use super::transcript::Transcript;
use crate::engine::{EngineHandle, UserInput};
use crate::event::{ConversationInfo, Entry, Event, Todo, TodoStatus};
use crate::{slash_commands, text};

pub struct App {
    pub engine: EngineHandle,
    pub options: ScreenOptions,
    pub transcript: Transcript,
    pub editor: Editor,
    pub dialog: Option<Dialog>,
    pub info: Option<ConversationInfo>,
    pub todos: Vec<Todo>,
    /// What the engine is waiting for, and when the turn began.
    pub activity: Option<(String, Instant)>,
    /// Whether the engine is working on a line.
    pub is_busy: bool,
    /// The lines that wait until the engine is ready.
    pub queue: VecDeque<String>,
    /// The index of the completion that the user has moved to.
    pub chosen: Option<usize>,
    pub typed_at: Option<Instant>,
    /// Whether the last key was a Ctrl-C that a second one would confirm.
    pub may_quit: bool,
    pub has_ended: bool,
    has_talked: bool,
    /// The project's files, which are listed at the first `@` after each turn.
    files: OnceCell<Vec<String>>,
    /// The options with which the last frame was drawn.
    pub render_options: RenderOptions,
    pub page_height: usize,
    pub needs_repaint: bool,
}

impl App {
    pub fn new(engine: EngineHandle, options: ScreenOptions) -> Self {
        Self {
            engine,
            options,
            transcript: Transcript::default(),
            editor: Editor::default(),
            dialog: None,
            info: None,
            todos: Vec::new(),
            activity: None,
            is_busy: false,
            queue: VecDeque::new(),
            chosen: None,
            typed_at: None,
            may_quit: false,
            has_ended: false,
            has_talked: false,
            files: OnceCell::new(),
            render_options: RenderOptions {
                width: 80,
                has_links: options.has_links,
                is_folded: true,
            },
            page_height: 0,
            needs_repaint: false,
        }
    }

    pub fn is_animated(&self) -> bool {
        self.activity.is_some() && self.dialog.is_none()
    }

    pub fn completions(&self) -> Vec<(String, &'static str)> {
        match (mentions::split(self.editor.text()), &self.info) {
            _ if self.editor.is_recalling() => Vec::new(),
            (Some((_, part)), Some(info)) => {
                let files = self.files.get_or_init(|| mentions::list_files(&info.directory));
                mentions::matching(files, part).into_iter().map(|mention| (mention, "")).collect()
            }
            (None, Some(ConversationInfo { mode: None, .. })) => Vec::new(),
            _ => slash_commands::completions(self.editor.text()),
        }
    }

    pub fn give_next(&mut self) {
        if !self.is_busy
            && let Some(line) = self.queue.pop_front()
        {
            self.is_busy = true;
            self.transcript.push(Entry::Prompt(line.clone()));
            self.engine.give(UserInput::Line(line));
        }
    }

    pub fn take(&mut self, event: Event) {
        match event {
            Event::Opened(info, history) => self.open(info, history),
            Event::Changed(info) => self.info = Some(info),
            Event::TurnBegan { .. } => {
                self.has_talked = true;
                self.activity = Some(("Working".to_owned(), Instant::now()));
                if self.todos.iter().all(|todo| todo.status == TodoStatus::Completed) {
                    self.todos.clear();
                }
            }
            Event::Activity(name) => {
                self.activity = Some((
                    name,
                    self.activity.take().map_or_else(Instant::now, |(_, since)| since),
                ));
            }
            Event::Text(more) => self.transcript.stream(&more),
            Event::Retracted => self.transcript.retract(),
            Event::Show(entry) => self.transcript.push(entry),
            Event::Todos(todos) => self.todos = todos,
            Event::Ask(question, reply) => {
                if let Some((_, details)) = question.text.split_once('\n') {
                    self.transcript
                        .push(Entry::Proposal { text: details.to_owned(), is_diff: false });
                }
                self.transcript.follow();
                self.dialog = Some(Dialog::new(question, reply));
            }
            Event::TurnEnded(turn) => {
                self.activity = None;
                self.dialog = None;
                match (turn.reply, turn.error) {
                    (_, Some(error)) => self.transcript.push(Entry::Failure(error)),
                    (None, None) => self.transcript.push(Entry::Notice("Interrupted.".to_owned())),
                    _ => self.transcript.end_answer(),
                }
            }
            Event::Ready => {
                self.is_busy = false;
                self.files.take();
                self.activity = None;
                self.give_next();
            }
            Event::Exit => {
                self.queue.clear();
                self.has_ended = true;
            }
            Event::Wrote(_) | Event::Answered => {}
        }
    }

    fn open(&mut self, info: ConversationInfo, history: Vec<Entry>) {
        // What a scrollback already has cannot be taken out of it.
        if self.options.is_full_screen && self.info.is_some() {
            self.transcript = Transcript::default();
        }
        self.transcript.push(Entry::Report(info.welcome()));
        self.info = Some(info);
        self.has_talked = !history.is_empty();
        self.todos = Vec::new();
        for entry in history {
            if let Entry::Prompt(line) = &entry {
                self.editor.remember(line);
            }
            self.transcript.push(entry);
        }
    }

    /// Returns the text that is printed as the agent exits.
    pub fn exit_text(&mut self) -> String {
        let mut text = match self.options.dump {
            ScrollbackDump::All if self.has_talked => self.transcript.whole_text(),
            ScrollbackDump::LastTurn => self.transcript.last_turn_text(),
            _ => String::new(),
        };
        if self.has_talked
            && let Some(info) = &self.info
        {
            text += &format!("\nTo go on: ttypool agent --resume {}\n", text::printable(&info.id));
        }
        text
    }
}

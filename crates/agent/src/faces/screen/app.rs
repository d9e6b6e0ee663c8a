//! What is on the screen, and how the engine's events change it.

use std::collections::VecDeque;
use std::time::Instant;

use super::dialog::Dialog;
use super::editor::Editor;
use super::entries::Look;
use super::options::{Dump, Layout};
use super::transcript::Transcript;
use crate::engine::{Link, Order};
use crate::event::{Entry, Event, Facts, Todo, TodoStatus};
use crate::{slash_commands, text};

pub struct App {
    pub link: Link,
    pub layout: Layout,
    pub transcript: Transcript,
    pub editor: Editor,
    pub dialog: Option<Dialog>,
    pub facts: Option<Facts>,
    pub todos: Vec<Todo>,
    /// What is being waited for, and since when the turn has gone on.
    pub activity: Option<(String, Instant)>,
    /// The engine has a line, and these wait for it.
    pub is_busy: bool,
    pub queue: VecDeque<String>,
    /// The completion that has been moved to.
    pub chosen: Option<usize>,
    pub typed_at: Option<Instant>,
    pub may_quit: bool,
    pub has_ended: bool,
    has_talked: bool,
    /// Of the last frame.
    pub look: Look,
    pub page_height: usize,
    pub needs_repaint: bool,
}

impl App {
    pub fn new(link: Link, layout: Layout) -> Self {
        Self {
            link,
            layout,
            transcript: Transcript::default(),
            editor: Editor::default(),
            dialog: None,
            facts: None,
            todos: Vec::new(),
            activity: None,
            is_busy: false,
            queue: VecDeque::new(),
            chosen: None,
            typed_at: None,
            may_quit: false,
            has_ended: false,
            has_talked: false,
            look: Look { width: 80, has_links: layout.has_links, is_folded: true },
            page_height: 0,
            needs_repaint: false,
        }
    }

    pub fn is_animated(&self) -> bool {
        self.activity.is_some() && self.dialog.is_none()
    }

    pub fn completions(&self) -> Vec<(String, &'static str)> {
        if self.editor.is_recalling() {
            Vec::new()
        } else {
            slash_commands::completions(self.editor.text())
        }
    }

    pub fn give_next(&mut self) {
        if !self.is_busy
            && let Some(line) = self.queue.pop_front()
        {
            self.is_busy = true;
            self.transcript.push(Entry::Prompt(line.clone()));
            self.link.give(Order::Line(line));
        }
    }

    pub fn take(&mut self, event: Event) {
        match event {
            Event::Opened(facts, history) => self.open(facts, history),
            Event::Changed(facts) => self.facts = Some(facts),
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
                (self.activity, self.dialog) = (None, None);
                match (turn.reply, turn.error) {
                    (_, Some(error)) => self.transcript.push(Entry::Failure(error)),
                    (None, None) => self.transcript.push(Entry::Notice("Interrupted.".to_owned())),
                    _ => self.transcript.end_answer(),
                }
            }
            Event::Ready => {
                (self.is_busy, self.activity) = (false, None);
                self.give_next();
            }
            Event::Exit => {
                self.queue.clear();
                self.has_ended = true;
            }
            Event::Wrote(_) | Event::Answered => {}
        }
    }

    fn open(&mut self, facts: Facts, history: Vec<Entry>) {
        // What a scrollback already has cannot be taken out of it.
        if self.layout.is_full_screen && self.facts.is_some() {
            self.transcript = Transcript::default();
        }
        self.transcript.push(Entry::Report(facts.welcome()));
        (self.facts, self.has_talked, self.todos) = (Some(facts), !history.is_empty(), Vec::new());
        for entry in history {
            if let Entry::Prompt(line) = &entry {
                self.editor.remember(line);
            }
            self.transcript.push(entry);
        }
    }

    /// What is left in the terminal.
    pub fn farewell(&mut self) -> String {
        let mut text = match self.layout.dump {
            Dump::All if self.has_talked => self.transcript.text(false),
            Dump::LastTurn => self.transcript.text(true),
            _ => String::new(),
        };
        if let Some(facts) = self.facts.as_ref().filter(|_| self.has_talked) {
            text += &format!("\nTo go on: ttypool agent --resume {}\n", text::shown(&facts.id));
        }
        text
    }
}

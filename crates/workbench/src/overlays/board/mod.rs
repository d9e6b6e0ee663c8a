//! A project's board: its epics, sessions, worktrees, files and guides, a page for each.

mod deeds;
mod lanes;
mod pages;
mod reader;

use std::sync::atomic::{AtomicU64, Ordering};

use ratatui::layout::Rect;
use ratatui::style::Style;
use ttypool_client::Client;
use ttypool_protocol::Result;
use ttypool_protocol::layout::Side;
use ttypool_protocol::ops::{
    AwaitPlans, ListEpics, ListGuides, ListWorktrees, ProjectView, Scope, ShowBoard, ShowProject,
    TrustProject,
};
use ttypool_protocol::plan::{Card, EpicItem, Guide, ProjectItem, Worktree};
use ttypool_protocol::terminal::LOCAL;

use self::lanes::Lanes;
use super::chooser::Chooser;
use super::{Event, Next, Overlay};
use crate::bench::Bench;
use crate::commands::{Action, Plan, Scene};
use crate::draw::{Canvas, Hit, below, row, span};

/// A busy pool changes all the time.
const PAUSE: std::time::Duration = std::time::Duration::from_millis(200);

#[derive(Clone, Copy, PartialEq)]
enum Page {
    Epics,
    Sessions,
    Worktrees,
    Files,
    Guides,
}

const PAGES: [(Page, &str); 5] = [
    (Page::Epics, "Epics"),
    (Page::Sessions, "Sessions"),
    (Page::Worktrees, "Worktrees"),
    (Page::Files, "Files"),
    (Page::Guides, "Skills"),
];

/// Only what the page in sight needs is filled in.
#[derive(Default)]
struct Contents {
    project: ProjectItem,
    epics: Vec<EpicItem>,
    cards: Vec<Card>,
    trees: Vec<Worktree>,
    activity: ProjectView,
    guides: Vec<Guide>,
    warnings: Vec<String>,
}

pub struct Board {
    /// A path in the project.
    place: String,
    page: Page,
    contents: Option<Result<Contents>>,
    /// Of the one chain of requests whose answers are still wanted.
    ticket: u64,
    lanes: Lanes,
    chooser: Chooser,
}

fn scope(place: &str) -> Scope {
    ttypool_client::scope(Some(place.to_owned()))
}

fn load(client: &Client, place: &str, page: Page) -> Result<Contents> {
    let scope = || scope(place);
    let project = client.call(TrustProject { scope: scope(), trusted: None })?.item;
    let mut own = Contents { project, ..Contents::default() };
    if matches!(page, Page::Epics | Page::Sessions) {
        let board = client.call(ShowBoard { scope: scope(), all: false, limit: None })?;
        (own.cards, own.warnings) = (board.items, board.warnings);
    }
    match page {
        Page::Epics => {
            let listed = client.call(ListEpics { scope: scope(), status: None })?;
            (own.epics, own.warnings) = (listed.items, listed.warnings);
        }
        Page::Sessions => {}
        Page::Worktrees => {
            for removed in [false, true] {
                own.trees.extend(client.call(ListWorktrees { scope: scope(), removed })?.items);
            }
        }
        Page::Files => {
            own.activity = client.call(ShowProject { scope: scope() })?;
            own.warnings = std::mem::take(&mut own.activity.warnings);
        }
        Page::Guides => own.guides = client.call(ListGuides { scope: scope(), kind: None })?.items,
    }
    Ok(own)
}

impl Board {
    pub fn open(bench: &mut Bench) {
        let (endpoint, directory) = bench.starting_point();
        let place = if endpoint == LOCAL { directory } else { ".".to_owned() };
        let (lanes, chooser) = Default::default();
        let mut board =
            Self { place, page: Page::Epics, contents: None, ticket: 0, lanes, chooser };
        board.follow(bench, None);
        bench.open(board);
    }

    /// Loads the page, at once or after the next change, and goes on so while the board is open.
    fn follow(&mut self, bench: &Bench, seen: Option<u64>) {
        static TICKETS: AtomicU64 = AtomicU64::new(1);
        self.ticket = TICKETS.fetch_add(1, Ordering::Relaxed);
        let (place, page, ticket) = (self.place.clone(), self.page, self.ticket);
        let work = move |client: &Client| {
            std::thread::sleep(PAUSE * seen.is_some().into());
            let seen = client.call(AwaitPlans { seen });
            (seen.unwrap_or_default(), load(client, &place, page))
        };
        bench.calls.work(work, move |bench, (seen, contents)| {
            bench.with_overlay(|board: &mut Self, bench| {
                if board.ticket == ticket {
                    board.replace(contents);
                    board.follow(bench, Some(seen));
                }
                Next::Stay
            });
        });
    }

    /// The selection stays on its session, which may have moved up.
    fn replace(&mut self, contents: Result<Contents>) {
        let old = self.card().map(|card| card.id.clone()).filter(|_| self.page == Page::Sessions);
        let moved = contents
            .iter()
            .flat_map(|own| &own.cards)
            .position(|card| Some(&card.id) == old.as_ref());
        self.chooser.selected = moved.unwrap_or(self.chooser.selected);
        self.contents = Some(contents);
    }

    fn loaded(&self) -> Option<&Contents> {
        self.contents.as_ref()?.as_ref().ok()
    }

    fn card(&self) -> Option<&Card> {
        self.loaded()?.cards.get(self.chooser.selected)
    }

    fn is_on_removed_tree(&self) -> bool {
        let tree = self.loaded().and_then(|contents| contents.trees.get(self.chooser.selected));
        tree.is_some_and(|tree| tree.kept.is_some())
    }

    fn turn_to(&mut self, index: usize, bench: &Bench) {
        (self.page, self.contents, self.chooser) =
            (PAGES[index % PAGES.len()].0, None, Chooser::default());
        self.follow(bench, None);
    }
}

impl Overlay for Board {
    fn scenes(&self) -> &'static [Scene] {
        &[Scene::Board, Scene::List]
    }

    fn hints(&self, _: &Bench) -> Vec<(Action, &'static str)> {
        let (open, plan) = (Action::Accept, Action::Plan);
        let own = match self.page {
            Page::Epics => vec![
                (plan(Plan::New), "new"),
                (plan(Plan::Run), "run"),
                (plan(Plan::Assign), "assign"),
                (open, "go to it"),
                (Action::Edit, "edit"),
                (plan(Plan::Complete), "complete"),
                (plan(Plan::Reopen), "reopen"),
            ],
            Page::Sessions => {
                vec![(open, "go to it, or resume"), (plan(Plan::AutoResume), "auto-resume")]
            }
            Page::Worktrees if self.is_on_removed_tree() => {
                vec![(open, "restore"), (plan(Plan::New), "new")]
            }
            Page::Worktrees => vec![
                (open, "diff"),
                (plan(Plan::Land), "land"),
                (plan(Plan::New), "new"),
                (Action::Remove, "remove"),
            ],
            Page::Files => vec![(open, "edit")],
            Page::Guides => {
                vec![(open, "edit"), (plan(Plan::New), "new or import"), (plan(Plan::Sync), "sync")]
            }
        };
        [
            vec![(Action::NextTab, "page")],
            own,
            vec![(plan(Plan::Project), "project"), (Action::Cancel, "close")],
        ]
        .concat()
    }

    fn draw(&mut self, canvas: &mut Canvas, bench: &mut Bench) {
        let (settings, theme) = (&bench.settings, &bench.settings.theme);
        let title =
            self.loaded().map_or("Board".to_owned(), |own| format!("Board · {}", own.project.name));
        let inside = canvas.popup(u16::MAX, u16::MAX, &title, settings);
        let mut rest = row(inside, 0);
        for (index, (page, name)) in PAGES.into_iter().enumerate() {
            let style = if page == self.page { theme.selected } else { Style::new() };
            let after = canvas.text(rest, [span(&format!(" {name} "), style), " ".into()]);
            canvas.hits.push((
                Rect { width: rest.width - after.width, ..rest },
                Hit::OverlayAction(Action::Nth(index)),
            ));
            rest = after;
        }
        let mut area = below(inside, 2);
        let contents = match &self.contents {
            Some(Ok(contents)) => contents,
            Some(Err(error)) => {
                return pages::paragraph(
                    canvas,
                    area,
                    &format!("{error}; {}", error.hint),
                    theme.failed,
                );
            }
            None => return,
        };
        if let Some(first) = contents.warnings.first() {
            let (first, more) = (
                first.replace(&format!("{}/", contents.project.path), ""),
                contents.warnings.len() - 1,
            );
            let more = if more > 0 {
                vec![span(&format!("and {more} more"), theme.faint)]
            } else {
                Vec::new()
            };
            area.height = area.height.saturating_sub(1);
            canvas.text_and(
                below(inside, usize::from(inside.height).saturating_sub(1)),
                [span(&first, theme.failed)],
                more,
            );
        }
        match self.page {
            Page::Epics => self.lanes.draw(canvas, area, contents, settings),
            Page::Sessions => {
                pages::sessions(canvas, area, &contents.cards, &mut self.chooser, settings)
            }
            Page::Worktrees => {
                pages::worktrees(canvas, area, &contents.trees, &mut self.chooser, theme)
            }
            Page::Files => pages::files(canvas, area, &contents.activity, &mut self.chooser, theme),
            Page::Guides => pages::guides(canvas, area, &contents.guides, &mut self.chooser, theme),
        }
    }

    fn take(&mut self, event: Event, bench: &mut Bench) -> Next {
        let (at, is_click) = (
            PAGES.iter().position(|(page, _)| *page == self.page).unwrap_or(0),
            matches!(event, Event::Click(_)),
        );
        let event = match (&self.contents, self.page) {
            (Some(Ok(contents)), Page::Epics) => self.lanes.navigate(event, &contents.epics),
            _ => self.chooser.navigate(event).filter(|_| !is_click),
        };
        match event {
            Some(Event::Action(Action::Cancel)) => return Next::Close,
            Some(Event::Action(Action::NextTab)) => self.turn_to(at + 1, bench),
            Some(Event::Action(Action::PreviousTab)) => self.turn_to(at + PAGES.len() - 1, bench),
            Some(Event::Action(Action::Nth(index))) => self.turn_to(index, bench),
            Some(Event::Action(Action::Go(Side::Left | Side::Right))) => {}
            Some(Event::Action(action)) => return self.act(action, bench),
            _ => {}
        }
        Next::Stay
    }
}

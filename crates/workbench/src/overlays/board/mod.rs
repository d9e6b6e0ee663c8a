//! A project's board: its epics, sessions, worktrees, files and guides, a page for each.

mod actions;
mod epics;
mod lanes;
mod pages;
mod requests;
mod worktrees;

use std::sync::atomic::{AtomicU64, Ordering};

use ratatui::layout::Rect;
use ratatui::style::Style;
use ttypool_client::Client;
use ttypool_protocol::Result;
use ttypool_protocol::layout::Side;
use ttypool_protocol::ops::{
    AwaitPlans, ListEpics, ListGuides, ListWorktrees, ProjectView, ShowBoard, ShowProject,
    TrustProject,
};
use ttypool_protocol::plan::{Card, EpicItem, Guide, ProjectItem, Worktree};
use ttypool_protocol::terminal::LOCAL;

use self::lanes::Lanes;
pub use self::worktrees::Tree;
use super::list::SelectList;
use super::{Event, Next, Overlay};
use crate::canvas::{Canvas, ClickTarget, below, row, span};
use crate::commands::{Action, KeyContext, Plan};
use crate::project::Project;
use crate::state::Workbench;

/// The least time between two loads, since a busy pool changes all the time.
const RELOAD_PAUSE: std::time::Duration = std::time::Duration::from_millis(200);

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

/// What the daemon has said about the project. Only what the current page needs is filled in.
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
    project: Project,
    page: Page,
    contents: Option<Result<Contents>>,
    /// The number of the latest load. The reply to any earlier one is ignored.
    load_id: u64,
    lanes: Lanes,
    list: SelectList,
}

fn root_of(item: &ProjectItem) -> Project {
    Project { endpoint: item.endpoint_id.clone(), path: item.path.clone() }
}

fn project_name(ProjectItem { name, endpoint_id, .. }: &ProjectItem) -> String {
    if endpoint_id == LOCAL { name.clone() } else { format!("{endpoint_id}:{name}") }
}

fn load(client: &Client, project: &Project, page: Page) -> Result<Contents> {
    let scope = || project.scope();
    let project = client.call(TrustProject { scope: scope(), trusted: None })?.item;
    let mut own = Contents { project, ..Contents::default() };
    if matches!(page, Page::Epics | Page::Sessions) {
        let board = client.call(ShowBoard { scope: scope(), all: false, limit: None })?;
        own.cards = board.items;
        own.warnings = board.warnings;
    }
    match page {
        Page::Epics => {
            let listed = client.call(ListEpics { scope: scope(), status: None })?;
            own.epics = listed.items;
            own.warnings = listed.warnings;
        }
        Page::Sessions => {}
        Page::Worktrees => {
            for removed in [false, true] {
                own.trees.extend(
                    client.call(ListWorktrees { scope: scope(), removed, around: None })?.items,
                );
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
    pub fn open(workbench: &mut Workbench) {
        let (endpoint, path) = workbench.starting_point();
        let project = Project { endpoint, path };
        let lanes = Lanes::default();
        let list = SelectList::default();
        let mut board =
            Self { project, page: Page::Epics, contents: None, load_id: 0, lanes, list };
        board.follow(workbench, None);
        workbench.open(board);
    }

    /// Loads the page, and loads it again after each change while the board is open. With `seen`,
    /// it first waits for a change after that one.
    fn follow(&mut self, workbench: &Workbench, seen: Option<u64>) {
        static NEXT_LOAD_ID: AtomicU64 = AtomicU64::new(1);
        self.load_id = NEXT_LOAD_ID.fetch_add(1, Ordering::Relaxed);
        let project = self.project.clone();
        let page = self.page;
        let load_id = self.load_id;
        let work = move |client: &Client| {
            std::thread::sleep(RELOAD_PAUSE * seen.is_some().into());
            let seen = client.call(AwaitPlans { seen, endpoint: Some(project.endpoint.clone()) });
            (seen.unwrap_or_default(), load(client, &project, page))
        };
        workbench.calls.work(work, move |workbench, (seen, contents)| {
            workbench.with_overlay(|board: &mut Self, workbench| {
                if board.load_id == load_id {
                    board.replace(contents);
                    board.follow(workbench, Some(seen));
                }
                Next::Stay
            });
        });
    }

    /// Takes newly loaded contents. The selection stays on its session, even if that has moved.
    fn replace(&mut self, contents: Result<Contents>) {
        let old = if self.page == Page::Sessions {
            self.card().map(|card| card.id.clone())
        } else {
            None
        };
        let moved = contents
            .iter()
            .flat_map(|own| &own.cards)
            .position(|card| Some(&card.id) == old.as_ref());
        self.list.selected = moved.unwrap_or(self.list.selected);
        self.contents = Some(contents);
    }

    fn loaded(&self) -> Option<&Contents> {
        self.contents.as_ref()?.as_ref().ok()
    }

    fn card(&self) -> Option<&Card> {
        self.loaded()?.cards.get(self.list.selected)
    }

    fn is_on_removed_worktree(&self) -> bool {
        let tree = self.loaded().and_then(|contents| contents.trees.get(self.list.selected));
        tree.is_some_and(|tree| tree.kept.is_some())
    }

    fn turn_to(&mut self, index: usize, workbench: &Workbench) {
        self.page = PAGES[index % PAGES.len()].0;
        self.contents = None;
        self.list = SelectList::default();
        self.follow(workbench, None);
    }
}

impl Overlay for Board {
    fn contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Board, KeyContext::List]
    }

    fn hints(&self, _: &Workbench) -> Vec<(Action, &'static str)> {
        let open = Action::Accept;
        let plan = Action::Plan;
        let chosen = self.loaded().and_then(|contents| self.lanes.chosen(&contents.epics));
        let own = match self.page {
            Page::Epics if chosen.is_some_and(|item| !item.tries.is_empty()) => {
                vec![(open, "compare"), (plan(Plan::New), "new"), (plan(Plan::Cancel), "cancel")]
            }
            Page::Epics if chosen.is_some_and(|item| item.is_unlanded) => vec![
                (Action::Review, "review"),
                (plan(Plan::Land), "land"),
                (plan(Plan::PullRequest), "pull request"),
                (plan(Plan::New), "new"),
                (open, "go to it"),
                (plan(Plan::Reopen), "reopen"),
            ],
            Page::Epics => vec![
                (plan(Plan::New), "new"),
                (plan(Plan::Run), "run"),
                (plan(Plan::Assign), "assign"),
                (open, "go to it"),
                (Action::Review, "review"),
                (Action::Edit, "edit"),
                (plan(Plan::Complete), "complete"),
                (plan(Plan::Reopen), "reopen"),
                (plan(Plan::Cancel), "cancel"),
                (Action::Remove, "remove"),
            ],
            Page::Sessions => {
                vec![
                    (open, "go to it, or resume"),
                    (Action::Review, "review"),
                    (plan(Plan::AutoResume), "auto-resume"),
                ]
            }
            Page::Worktrees if self.is_on_removed_worktree() => {
                vec![(open, "restore"), (plan(Plan::New), "new")]
            }
            Page::Worktrees => vec![
                (open, "review"),
                (plan(Plan::Land), "land"),
                (plan(Plan::PullRequest), "pull request"),
                (plan(Plan::Update), "update"),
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

    fn draw(&mut self, canvas: &mut Canvas, workbench: &mut Workbench) {
        let settings = &workbench.settings;
        let theme = &workbench.settings.theme;
        let title = self
            .loaded()
            .map_or("Board".to_owned(), |own| format!("Board · {}", project_name(&own.project)));
        let inside = canvas.popup(u16::MAX, u16::MAX, &title, settings);
        let mut rest = row(inside, 0);
        for (index, (page, name)) in PAGES.into_iter().enumerate() {
            let style = if page == self.page { theme.selected } else { Style::new() };
            let after = canvas.text(rest, [span(&format!(" {name} "), style), " ".into()]);
            canvas.click_targets.push((
                Rect { width: rest.width - after.width, ..rest },
                ClickTarget::OverlayAction(Action::Nth(index)),
            ));
            rest = after;
        }
        let mut area = below(inside, 2);
        let contents = match &self.contents {
            Some(Ok(contents)) => contents,
            Some(Err(error)) => {
                return pages::paragraph(canvas, area, &error.with_next_step(), theme.failed);
            }
            None => return,
        };
        if let Some(first) = contents.warnings.first() {
            let first = first.replace(&format!("{}/", contents.project.path), "");
            let more = contents.warnings.len() - 1;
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
                pages::sessions(canvas, area, &contents.cards, &mut self.list, settings)
            }
            Page::Worktrees => {
                pages::worktrees(canvas, area, &contents.trees, &mut self.list, theme)
            }
            Page::Files => pages::files(canvas, area, &contents.activity, &mut self.list, theme),
            Page::Guides => pages::guides(canvas, area, &contents.guides, &mut self.list, theme),
        }
    }

    fn take(&mut self, event: Event, workbench: &mut Workbench) -> Next {
        let at = PAGES.iter().position(|(page, _)| *page == self.page).unwrap_or(0);
        let is_click = matches!(event, Event::Click(_));
        let event = match (&self.contents, self.page) {
            (Some(Ok(contents)), Page::Epics) => self.lanes.navigate(event, &contents.epics),
            // A click only selects its row.
            _ if is_click => self.list.navigate(event).and(None),
            _ => self.list.navigate(event),
        };
        match event {
            Some(Event::Action(Action::Cancel)) => return Next::Close,
            Some(Event::Action(Action::NextTab)) => self.turn_to(at + 1, workbench),
            Some(Event::Action(Action::PreviousTab)) => {
                self.turn_to(at + PAGES.len() - 1, workbench)
            }
            Some(Event::Action(Action::Nth(index))) => self.turn_to(index, workbench),
            Some(Event::Action(Action::Go(Side::Left | Side::Right))) => {}
            Some(Event::Action(action)) => return self.act(action, workbench),
            _ => {}
        }
        Next::Stay
    }
}

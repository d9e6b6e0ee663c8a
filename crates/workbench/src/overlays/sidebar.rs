//! Choosing from the sidebar by keys, with a preview of the choice.

use ttypool_protocol::layout::Side;

use super::{Event, Next, Overlay, Pointer, picker};
use crate::bench::Bench;
use crate::commands::{Action, Scene};
use crate::draw::sidebar::Entry;
use crate::draw::{Canvas, Hit, after, below, panes, span};

const PAGE: isize = 8;

pub struct InSidebar {
    selected: Option<Entry>,
    index: usize,
}

fn choices(bench: &Bench) -> Vec<Entry> {
    bench
        .sidebar_entries()
        .into_iter()
        .filter(|entry| !matches!(entry, Entry::Project(_)))
        .collect()
}

impl InSidebar {
    pub fn new(bench: &Bench) -> Self {
        Self {
            selected: bench
                .view
                .focus(&bench.layout)
                .map(|target| Entry::Terminal(target.to_owned())),
            index: 0,
        }
    }

    fn step(&mut self, by: isize, bench: &Bench) {
        let choices = choices(bench);
        let index = choices
            .iter()
            .position(|entry| Some(entry) == self.selected.as_ref())
            .unwrap_or(self.index);
        self.index = index.saturating_add_signed(by).min(choices.len().saturating_sub(1));
        self.selected = choices.get(self.index).cloned();
    }
}

impl Overlay for InSidebar {
    fn scenes(&self) -> &'static [Scene] {
        &[Scene::Sidebar, Scene::Terminals, Scene::List]
    }

    fn hints(&self, _: &Bench) -> Vec<(Action, &'static str)> {
        vec![
            (Action::Accept, "open"),
            (Action::Split(Side::Right), "split"),
            (Action::Release, "disconnect AI"),
            (Action::Kill, "kill"),
            (Action::Remove, "delete"),
            (Action::Edit, "edit"),
            (Action::Cancel, "back"),
        ]
    }

    fn draw(&mut self, canvas: &mut Canvas, bench: &mut Bench) {
        self.step(0, bench);
        if let Some(Entry::Terminal(target)) = &self.selected
            && !bench.view.in_sight(&bench.layout).contains(&target.as_str())
        {
            let area = after(canvas.body, bench.sidebar_width(canvas.body.width));
            canvas.cover(area, Hit::Show(target.clone()));
            canvas.text(
                area,
                [span(
                    &format!(" Preview of {}", bench.pool.name(target)),
                    bench.settings.theme.accent,
                )],
            );
            panes::preview(canvas, below(area, 1), target, bench);
        }
        bench.draw_sidebar(canvas, self.selected.as_ref());
    }

    fn take(&mut self, event: Event, bench: &mut Bench) -> Next {
        match (event, self.selected.clone()) {
            (Event::Action(Action::Go(side)), _) => {
                self.step(if side.is_start() { -1 } else { 1 }, bench)
            }
            (Event::Action(Action::PageUp), _) => self.step(-PAGE, bench),
            (Event::Action(Action::PageDown), _) => self.step(PAGE, bench),
            (Event::Mouse(Pointer::Wheel(lines), _), _) => {
                self.step(lines.signum() as isize, bench)
            }
            (Event::Action(action), Some(Entry::Terminal(target))) => {
                return picker::act_on(Some(action), Some(&target), bench);
            }
            (Event::Action(Action::Accept), Some(folded)) => bench.choose_in_sidebar(&folded),
            (Event::Action(Action::Cancel), _) => return Next::Close,
            _ => {}
        }
        Next::Stay
    }
}

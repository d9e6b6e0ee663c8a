//! Lets the keys choose from the sidebar, and previews the chosen terminal.

use ttypool_protocol::layout::Side;

use super::{Event, Next, Overlay, Pointer, picker};
use crate::canvas::{Canvas, ClickTarget, SidebarEntry, after, below, span};
use crate::commands::{Action, KeyContext};
use crate::draw::panes;
use crate::state::Workbench;

const PAGE: isize = 8;

pub struct InSidebar {
    selected: Option<SidebarEntry>,
    index: usize,
}

fn choices(workbench: &Workbench) -> Vec<SidebarEntry> {
    workbench.sidebar_entries().concat()
}

impl InSidebar {
    pub fn new(workbench: &Workbench) -> Self {
        Self {
            selected: workbench
                .view
                .focus(&workbench.layout)
                .map(|target| SidebarEntry::Terminal(target.to_owned())),
            index: 0,
        }
    }

    fn step(&mut self, by: isize, workbench: &Workbench) {
        let choices = choices(workbench);
        let is_terminal = |entry: &SidebarEntry| matches!(entry, SidebarEntry::Terminal(_));
        let index = choices
            .iter()
            .position(|entry| Some(entry) == self.selected.as_ref())
            .or_else(|| choices.iter().position(is_terminal).filter(|_| self.selected.is_none()))
            .unwrap_or(self.index);
        self.index = index.saturating_add_signed(by).min(choices.len().saturating_sub(1));
        self.selected = choices.get(self.index).cloned();
    }
}

impl Overlay for InSidebar {
    fn contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Sidebar, KeyContext::Terminals, KeyContext::List]
    }

    fn hints(&self, _: &Workbench) -> Vec<(Action, &'static str)> {
        vec![
            (Action::Accept, "open"),
            (Action::Split(Side::Right), "split"),
            (Action::Fold, "fold"),
            (Action::Release, "disconnect AI"),
            (Action::Kill, "kill"),
            (Action::Remove, "delete"),
            (Action::Edit, "edit"),
            (Action::Cancel, "back"),
        ]
    }

    fn draw(&mut self, canvas: &mut Canvas, workbench: &mut Workbench) {
        self.step(0, workbench);
        if let Some(SidebarEntry::Terminal(target)) = &self.selected
            && !workbench.view.in_sight(&workbench.layout).contains(&target.as_str())
        {
            let area = after(canvas.body, workbench.sidebar_width(canvas.body.width));
            canvas.cover(area, ClickTarget::Show(target.clone()));
            canvas.text(
                area,
                [span(
                    &format!(" Preview of {}", workbench.pool.name(target)),
                    workbench.settings.theme.accent,
                )],
            );
            panes::preview(canvas, below(area, 1), target, workbench);
        }
        workbench.draw_sidebar(canvas, self.selected.as_ref());
    }

    fn take(&mut self, event: Event, workbench: &mut Workbench) -> Next {
        match (event, self.selected.clone()) {
            (Event::Action(Action::Go(side)), _) => {
                self.step(if side.is_start() { -1 } else { 1 }, workbench)
            }
            (Event::Action(Action::PageUp), _) => self.step(-PAGE, workbench),
            (Event::Action(Action::PageDown), _) => self.step(PAGE, workbench),
            (Event::Mouse(Pointer::Wheel(lines), _), _) => {
                self.step(lines.signum() as isize, workbench)
            }
            (Event::Action(Action::Fold), Some(entry)) => {
                self.selected = workbench.group_of(&entry);
                self.selected.iter().for_each(|group| workbench.choose_in_sidebar(group));
            }
            (Event::Action(action), Some(SidebarEntry::Terminal(target))) => {
                return picker::act_on(Some(action), Some(&target), workbench);
            }
            (Event::Action(Action::Accept), Some(folded)) => workbench.choose_in_sidebar(&folded),
            (Event::Action(Action::Cancel), _) => return Next::Close,
            _ => {}
        }
        Next::Stay
    }
}

//! Clicks, drags and the wheel, by what was drawn under them.

use ratatui::layout::{Position, Rect};
use ttypool_protocol::layout::{Axis, Change, Side};
use ttypool_screen::input::{Input, Mouse};
use ttypool_screen::keys::{Key, KeyCode};

use crate::bench::Bench;
use crate::draw::Hit;
use crate::overlays::copy::CopyMode;
use crate::overlays::{Event, Pointer};

const WHEEL_LINES: i32 = 3;

/// What has the mouse until its button comes up.
#[derive(Clone)]
pub enum Drag {
    Edge(String, Side),
    Program(String),
    /// It becomes a selection once it moves.
    Pressed(String, Position),
    Overlay,
}

fn pointer(mouse: Mouse) -> Option<Pointer> {
    match (mouse.button & !0b1_1100, mouse.released) {
        (64, _) => Some(Pointer::Wheel(-WHEEL_LINES)),
        (65, _) => Some(Pointer::Wheel(WHEEL_LINES)),
        (0..=3, true) => Some(Pointer::Release),
        (0, _) => Some(Pointer::Press),
        (32, _) => Some(Pointer::Drag),
        _ => None,
    }
}

impl Bench {
    pub fn take_mouse(&mut self, mouse: Mouse) {
        let cell = |from_one: u32| u16::try_from(from_one.saturating_sub(1)).unwrap_or(u16::MAX);
        let (at, pointer) = (Position::new(cell(mouse.col), cell(mouse.row)), pointer(mouse));
        let drag = self
            .typing
            .drag
            .take()
            .filter(|_| matches!(pointer, None | Some(Pointer::Drag | Pointer::Release)));
        self.typing.drag = drag.clone().filter(|_| !mouse.released);
        match (drag, pointer) {
            (Some(Drag::Program(target)), _) => self.forward_mouse(&target, mouse, at),
            (Some(Drag::Edge(target, side)), Some(Pointer::Drag)) => {
                self.drag_edge(target, side, at)
            }
            (Some(Drag::Pressed(target, from)), Some(Pointer::Drag)) => {
                CopyMode::select_on_screen(self, &target, from, at);
                self.typing.drag = Some(Drag::Overlay);
            }
            (Some(Drag::Overlay), Some(pointer)) => self.send_to_overlay(Event::Mouse(pointer, at)),
            (Some(_), _) => {}
            (None, _) => self.point_at(mouse, pointer, at),
        }
    }

    fn point_at(&mut self, mouse: Mouse, pointer: Option<Pointer>, at: Position) {
        let Some(hit) = self.canvas.hit_at(at) else { return };
        let is_press = pointer == Some(Pointer::Press);
        match (hit, pointer) {
            (Hit::Overlay | Hit::Row(_), Some(wheel @ Pointer::Wheel(_))) => {
                self.send_to_overlay(Event::Mouse(wheel, at))
            }
            (Hit::Overlay, Some(Pointer::Press)) => {
                self.typing.drag = Some(Drag::Overlay);
                self.send_to_overlay(Event::Mouse(Pointer::Press, at));
            }
            (Hit::Row(index), _) if is_press => self.send_to_overlay(Event::Click(index)),
            (Hit::OverlayAction(action), _) if is_press => {
                self.send_to_overlay(Event::Action(action))
            }
            // What has been typed into a form is not lost to a stray click.
            _ if self
                .overlays
                .last()
                .is_some_and(|overlay| !is_press || overlay.holds_typing()) => {}
            (Hit::Sidebar | Hit::SidebarEntry(_), Some(Pointer::Wheel(lines))) => {
                self.sidebar.scroll_by(lines);
                self.is_stale = true;
            }
            (Hit::Pane(target), _) => self.point_into_pane(target, mouse, pointer, at),
            (hit, _) if is_press => {
                self.overlays.clear();
                self.is_stale = true;
                match hit {
                    Hit::Action(action) => self.perform(action),
                    Hit::ActionOn(action, target) => self.perform_on(action, &target),
                    Hit::Show(target) => self.show(&target),
                    Hit::SidebarEntry(entry) => self.choose_in_sidebar(&entry),
                    Hit::Edge(target, side) => {
                        if side == Side::Up {
                            self.show(&target);
                        }
                        self.typing.drag = Some(Drag::Edge(target, side));
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }

    fn point_into_pane(
        &mut self,
        target: String,
        mouse: Mouse,
        pointer: Option<Pointer>,
        at: Position,
    ) {
        let modes = self.feeds.get(&target).map(|feed| feed.modes()).unwrap_or_default();
        let is_focused = self.view.focus(&self.layout) == Some(&target) && self.overlays.is_empty();
        let has_agent = self.pool.tiles.get(&target).is_some_and(|tile| tile.item.agent.is_some());
        match pointer {
            // The click that focuses a pane must not also choose something in it.
            Some(Pointer::Press) if !is_focused || modes.mouse == 0 => {
                self.overlays.clear();
                self.show(&target);
                self.typing.drag = (modes.mouse == 0).then_some(Drag::Pressed(target, at));
            }
            Some(Pointer::Wheel(_)) if modes.mouse != 0 => self.forward_mouse(&target, mouse, at),
            // To an agent, Up would recall an old prompt.
            Some(Pointer::Wheel(lines))
                if modes.alternate_screen && modes.alternate_scroll && !has_agent =>
            {
                let arrow =
                    Key { code: KeyCode::Letter(if lines < 0 { 'A' } else { 'B' }), modifiers: 0 };
                self.type_into(
                    &target,
                    arrow.encode(&modes).repeat(WHEEL_LINES as usize).into_bytes(),
                    true,
                );
            }
            Some(Pointer::Wheel(..0)) => {
                self.show(&target);
                CopyMode::open_by_wheel(self, &target);
            }
            _ if is_focused => {
                self.forward_mouse(&target, mouse, at);
                self.typing.drag =
                    (mouse.button & 0x60 == 0 && !mouse.released).then_some(Drag::Program(target));
            }
            _ => {}
        }
    }

    fn forward_mouse(&mut self, target: &str, mouse: Mouse, at: Position) {
        let (Some(pane), Some(feed)) = (self.canvas.pane(target), self.feeds.get(target)) else {
            return;
        };
        let within = |value: u16, start: u16, length: u16| {
            u32::from(value.saturating_sub(start).min(length.saturating_sub(1))) + 1
        };
        let Rect { x, y, width, height } = pane.area;
        let (col, row) = (within(at.x, x, width), within(at.y, y, height) + u32::from(pane.top));
        let (input, mut bytes) = (Input::Mouse(Mouse { col, row, ..mouse }), Vec::new());
        input.encode(&feed.modes(), &mut bytes);
        self.type_into(target, bytes, input.is_deliberate());
    }

    fn drag_edge(&mut self, target: String, side: Side, at: Position) {
        let area = self.canvas.tab_area;
        let (offset, length) = match side.axis() {
            Axis::Width => (at.x.saturating_sub(area.x), area.width),
            Axis::Height => (at.y.saturating_sub(area.y), area.height),
        };
        // The top pane's title is no edge.
        let _ = self.try_arrange(Change::MoveEdge {
            target,
            side,
            to: f64::from(offset) / f64::from(length.max(1)),
        });
    }
}

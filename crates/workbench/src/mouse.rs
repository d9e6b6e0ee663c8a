//! Handles clicks, drags and the wheel, according to what is drawn under the pointer.

use ratatui::layout::{Position, Rect};
use ttypool_protocol::layout::{Axis, Change, Side};
use ttypool_screen::input::{Input, Mouse};
use ttypool_screen::keys::{Key, KeyCode};

use crate::canvas::ClickTarget;
use crate::overlays::copy::CopyMode;
use crate::state::{Drag, Event, Pointer, Workbench};

const WHEEL_LINES: i32 = 3;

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

impl Workbench {
    pub fn take_mouse(&mut self, mouse: Mouse) {
        let cell = |from_one: u32| u16::try_from(from_one.saturating_sub(1)).unwrap_or(u16::MAX);
        let at = Position::new(cell(mouse.col), cell(mouse.row));
        let pointer = pointer(mouse);
        if pointer == Some(Pointer::Press) {
            self.typing.count_click(at);
        }
        let mut drag = self.typing.drag.take();
        if matches!(pointer, Some(Pointer::Press | Pointer::Wheel(_))) {
            drag = None;
        } else if !mouse.released {
            self.typing.drag.clone_from(&drag);
        }
        match (drag, pointer) {
            (Some(Drag::Program(target)), _) => self.forward_mouse(&target, mouse, at),
            (Some(Drag::Edge(target, side)), Some(Pointer::Drag)) => {
                self.drag_edge(target, side, at)
            }
            (Some(Drag::Pressed(target, from)), Some(Pointer::Drag)) => {
                CopyMode::select_on_screen(self, &target, from, Some(at));
                self.typing.drag = Some(Drag::Overlay);
            }
            (Some(Drag::Overlay), Some(pointer)) => self.send_to_overlay(Event::Mouse(pointer, at)),
            (Some(_), _) => {}
            (None, _) => self.point_at(mouse, pointer, at),
        }
    }

    fn point_at(&mut self, mouse: Mouse, pointer: Option<Pointer>, at: Position) {
        let Some(hit) = self.canvas.click_target_at(at) else { return };
        let is_press = pointer == Some(Pointer::Press);
        match (hit, pointer) {
            (ClickTarget::Overlay | ClickTarget::Row(_), Some(wheel @ Pointer::Wheel(_))) => {
                self.send_to_overlay(Event::Mouse(wheel, at))
            }
            (ClickTarget::Overlay, Some(Pointer::Press)) => {
                self.typing.drag = Some(Drag::Overlay);
                self.send_to_overlay(Event::Mouse(Pointer::Press, at));
            }
            (ClickTarget::Row(index), _) if is_press => self.send_to_overlay(Event::Click(index)),
            (ClickTarget::OverlayAction(action), _) if is_press => {
                self.send_to_overlay(Event::Action(action))
            }
            // What has been typed into a form is not lost to a stray click.
            _ if self
                .overlays
                .last()
                .is_some_and(|overlay| !is_press || overlay.has_unsent_text()) => {}
            (ClickTarget::Sidebar | ClickTarget::SidebarEntry(_), Some(Pointer::Wheel(lines))) => {
                self.sidebar.scroll_by(lines);
                self.needs_redraw = true;
            }
            (ClickTarget::Pane(target), _) => self.point_into_pane(target, mouse, pointer, at),
            (hit, _) if is_press => {
                self.close_overlays();
                self.needs_redraw = true;
                match hit {
                    ClickTarget::Action(action) => self.perform(action),
                    ClickTarget::ActionOn(action, target) => self.perform_on(action, &target),
                    ClickTarget::Show(target) => self.show(&target),
                    ClickTarget::SidebarEntry(entry) => self.choose_in_sidebar(&entry),
                    ClickTarget::Edge(target, side) => {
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
        let modes = self.screens.get(&target).map(|screen| screen.modes()).unwrap_or_default();
        let is_focused = self.view.focus(&self.layout) == Some(&target) && self.overlays.is_empty();
        let has_agent = self.pool.tiles.get(&target).is_some_and(|tile| tile.item.agent.is_some());
        match pointer {
            Some(Pointer::Press | Pointer::Wheel(_)) if self.resting.contains_key(&target) => {
                self.close_overlays();
                self.show(&target);
            }
            Some(Pointer::Press) if is_focused && modes.mouse == 0 && self.typing.clicks > 1 => {
                CopyMode::select_on_screen(self, &target, at, None);
                self.typing.drag = Some(Drag::Overlay);
            }
            // The click that focuses a pane must not also choose something in it.
            Some(Pointer::Press) if !is_focused || modes.mouse == 0 => {
                self.close_overlays();
                self.show(&target);
                self.typing.drag = (modes.mouse == 0).then_some(Drag::Pressed(target, at));
            }
            Some(Pointer::Wheel(_)) if modes.mouse != 0 => self.forward_mouse(&target, mouse, at),
            // In an agent, the Up key would recall an old prompt instead of scrolling.
            Some(Pointer::Wheel(lines))
                if modes.alternate_screen && modes.alternate_scroll && !has_agent =>
            {
                let arrow =
                    Key { code: KeyCode::Letter(if lines < 0 { 'A' } else { 'B' }), modifiers: 0 };
                self.type_into(
                    &target,
                    arrow.encode(&modes).repeat(WHEEL_LINES as usize).into_bytes(),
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
        let Some(pane) = self.canvas.pane(target) else { return };
        let Some(screen) = self.screens.get(target) else { return };
        let within = |value: u16, start: u16, length: u16| {
            u32::from(value.saturating_sub(start).min(length.saturating_sub(1))) + 1
        };
        let Rect { x, y, width, height } = pane.area;
        let col = within(at.x, x, width);
        let row = within(at.y, y, height) + u32::from(pane.top);
        let input = Input::Mouse(Mouse { col, row, ..mouse });
        let mut bytes = Vec::new();
        input.encode(&screen.modes(), &mut bytes);
        self.send_input(target, bytes, input.is_deliberate());
    }

    fn drag_edge(&mut self, target: String, side: Side, at: Position) {
        let area = self.canvas.tab_area;
        let (offset, length) = match side.axis() {
            Axis::Width => (at.x.saturating_sub(area.x), area.width),
            Axis::Height => (at.y.saturating_sub(area.y), area.height),
        };
        // Dragging the top pane's title is refused, since no pane is above it. That needs no
        // message.
        let _ = self.try_arrange([Change::MoveEdge {
            target,
            side,
            to: f64::from(offset) / f64::from(length.max(1)),
        }]);
    }
}

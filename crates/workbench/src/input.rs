//! Where each key goes: to a command, an overlay, or the focused program.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use ttypool_protocol::Bytes;
use ttypool_protocol::keeper::Request;
use ttypool_protocol::screen::{Colors, Rgb};
use ttypool_screen::input::Input;
use ttypool_screen::keys::{CTRL, Key};

use crate::bench::Bench;
use crate::commands::{Action, Scene};
use crate::mouse::Drag;
use crate::overlays::Event;

/// Keys wait this long for the pane or page that they were meant for.
const HOLD: Duration = Duration::from_secs(5);
const REPEAT: Duration = Duration::from_millis(800);
const MAX_PASTE_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Typing {
    pub mode: Mode,
    pub drag: Option<Drag>,
    waiting: VecDeque<Input>,
    held_until: Option<Instant>,
    awaits_pane: bool,
    /// Of a character that is not whole yet.
    partial: Vec<u8>,
    pasted: Vec<u8>,
    foreground: Option<Rgb>,
    /// For the focused program, and whether the person meant any of it.
    outgoing: (Vec<u8>, bool),
}

#[derive(Default, Clone, Copy, PartialEq)]
pub enum Mode {
    #[default]
    Plain,
    Prefixed,
    /// A key that resizes needs no new prefix until then.
    Repeating(Instant),
}

impl Typing {
    /// Until [`Self::release`], keys are kept for later.
    pub fn hold(&mut self) {
        self.held_until = Some(Instant::now() + HOLD);
    }

    /// The same, until the focused pane's terminal is known.
    pub fn hold_for_pane(&mut self) {
        self.hold();
        self.awaits_pane = true;
    }

    pub fn release(&mut self) {
        (self.held_until, self.awaits_pane) = (None, false);
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.held_until
    }

    fn key_in(&mut self, input: &Input) -> Option<Key> {
        match input {
            Input::Byte(byte @ 0x80..) => {
                self.partial.retain(|_| *byte < 0xc0);
                self.partial.push(*byte);
                self.partial.truncate(4);
                Some(Key::char(str::from_utf8(&self.partial).ok()?.chars().next()?, 0))
            }
            Input::Other(sequence) => Key::from_sequence(sequence),
            _ => input.pressed_key(),
        }
    }
}

impl Bench {
    pub fn take_inputs(&mut self, inputs: Vec<Input>) {
        self.typing.waiting.extend(inputs);
        let is_overdue = self.typing.held_until.is_some_and(|until| until <= Instant::now());
        if is_overdue || (self.typing.awaits_pane && self.focused().is_some()) {
            self.typing.release();
        }
        while self.pool.revision > 0 && self.typing.held_until.is_none() && !self.is_leaving {
            let Some(input) = self.typing.waiting.pop_front() else { break };
            // Each key acts on what the last has brought up.
            self.draw_if_stale();
            self.take_input(input);
        }
        self.send_outgoing();
    }

    fn take_input(&mut self, input: Input) {
        match input {
            Input::Color { is_background: false, color } => self.typing.foreground = Some(color),
            Input::Color { color, .. } => self.share_colors(color),
            Input::Mouse(mouse) => {
                self.send_outgoing();
                self.take_mouse(mouse);
            }
            Input::Focus { gained } => {
                self.note_presence(gained, false);
                self.pass_on(&input);
            }
            Input::PasteStart | Input::Pasted(_) | Input::PasteEnd => self.take_paste(&input),
            _ => match self.typing.key_in(&input) {
                Some(key) => self.take_key(key, &input),
                None if self.overlays.is_empty() && self.typing.mode != Mode::Prefixed => {
                    self.pass_on(&input)
                }
                None => {}
            },
        }
        if input.is_deliberate() {
            self.note_presence(true, true);
        }
    }

    fn take_key(&mut self, key: Key, input: &Input) {
        let keymap = &self.settings.keymap;
        let mode = std::mem::take(&mut self.typing.mode);
        self.is_stale |= mode != Mode::Plain;
        // People keep Ctrl down from the prefix.
        let without_ctrl = Key { modifiers: key.modifiers & !CTRL, ..key };
        let prefixed =
            || [key, without_ctrl].into_iter().find_map(|key| keymap.action(&[Scene::Prefix], key));
        let action = match mode {
            Mode::Prefixed if key == self.settings.prefix => return self.pass_on(input),
            Mode::Prefixed => prefixed(),
            _ if key == self.settings.prefix => {
                (self.typing.mode, self.is_stale) = (Mode::Prefixed, true);
                return;
            }
            Mode::Repeating(until)
                if Instant::now() < until && matches!(prefixed(), Some(Action::Resize(_))) =>
            {
                prefixed()
            }
            _ if !self.overlays.is_empty() => {
                let action =
                    self.overlays.last().and_then(|overlay| keymap.action(overlay.scenes(), key));
                return self.send_to_overlay(action.map_or(Event::Key(key), Event::Action));
            }
            // With no pane, there is no program that the key could be for.
            _ if self.view.focus(&self.layout).is_none() => {
                keymap.action(&[Scene::Direct, Scene::Prefix], key)
            }
            _ => match keymap.action(&[Scene::Direct], key) {
                None => return self.pass_on(input),
                direct => direct,
            },
        };
        self.send_outgoing();
        if let Some(Action::Resize(_)) = action {
            self.typing.mode = Mode::Repeating(Instant::now() + REPEAT);
        }
        action.into_iter().for_each(|action| self.perform(action));
    }

    fn take_paste(&mut self, input: &Input) {
        let pasted = &mut self.typing.pasted;
        match input {
            _ if self.overlays.is_empty() => self.pass_on(input),
            Input::Pasted(bytes) if pasted.len() <= MAX_PASTE_BYTES => pasted.extend(bytes),
            Input::PasteEnd => match std::mem::take(pasted) {
                bytes if bytes.len() > MAX_PASTE_BYTES => {
                    self.complain("a paste into a field may be 1 MiB")
                }
                bytes => {
                    self.send_to_overlay(Event::Paste(String::from_utf8_lossy(&bytes).into_owned()))
                }
            },
            _ => {}
        }
    }

    pub fn send_to_overlay(&mut self, event: Event) {
        if let Some(top) = self.overlays.len().checked_sub(1) {
            self.with_overlay_at(top, |overlay, bench| overlay.take(event, bench));
        }
    }

    fn pass_on(&mut self, input: &Input) {
        if let Some(feed) = self.view.focus(&self.layout).and_then(|target| self.feeds.get(target))
        {
            input.encode(&feed.modes(), &mut self.typing.outgoing.0);
            self.typing.outgoing.1 |= input.is_deliberate();
        }
    }

    fn send_outgoing(&mut self) {
        let (bytes, typed) = std::mem::take(&mut self.typing.outgoing);
        if let Some(target) =
            self.view.focus(&self.layout).filter(|_| !bytes.is_empty()).map(str::to_owned)
        {
            self.type_into(&target, bytes, typed);
        }
    }

    pub fn type_into(&mut self, target: &str, bytes: Vec<u8>, typed: bool) {
        let feed = self.feeds.get_mut(target).filter(|feed| feed.can_type() && !bytes.is_empty());
        if feed.is_some_and(|feed| !feed.post(&Request::Input { bytes: Bytes(bytes), typed })) {
            self.complain("this terminal is taking no input");
        }
    }

    /// The window answers for the foreground first.
    fn share_colors(&mut self, background: Rgb) {
        let Some(foreground) = self.typing.foreground.take() else { return };
        let colors = *self.colors.insert(Colors { foreground, background });
        self.feeds.values_mut().for_each(|feed| _ = feed.post(&Request::Colors(colors)));
        ttypool_config::colors::remember(&self.calls.client.places, colors);
    }
}

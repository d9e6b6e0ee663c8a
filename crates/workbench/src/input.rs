//! Sends each key to a command, an overlay or the focused program.

use std::time::{Duration, Instant};

use ttypool_protocol::Bytes;
use ttypool_protocol::keeper::Request;
use ttypool_protocol::screen::{Colors, Rgb};
use ttypool_screen::input::Input;
use ttypool_screen::keys::{CTRL, Key};

use crate::alerts::Presence;
use crate::commands::{Action, KeyContext};
use crate::pool::is_running;
use crate::state::{Event, Mode, Workbench};

const REPEAT_TIME: Duration = Duration::from_millis(800);
const MAX_PASTE_BYTES: usize = 1 << 20;

impl Workbench {
    pub fn take_inputs(&mut self, inputs: Vec<Input>) {
        self.typing.waiting.extend(inputs);
        let is_overdue = self.typing.held_until.is_some_and(|until| until <= Instant::now());
        if is_overdue || (self.typing.awaits_pane && self.focused().is_some()) {
            self.typing.release();
        }
        // The prefix ends the wait, so that a stalled link never takes the keyboard.
        let is_prefix = |input: &Input| input.key() == Some(self.settings.prefix);
        self.typing.is_sending_image =
            self.typing.is_sending_image && !self.typing.waiting.iter().any(is_prefix);
        while self.pool.revision > 0
            && self.typing.held_until.is_none()
            && !self.typing.is_sending_image
            && !self.is_leaving
        {
            let Some(input) = self.typing.waiting.pop_front() else { break };
            // A key may act on what the previous key opened, so that must be drawn first.
            self.draw_if_needed();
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
                self.note_presence(if gained { Presence::Looking } else { Presence::Away });
                self.pass_on(&input);
            }
            Input::PasteStart | Input::Pasted(_) | Input::PasteEnd => self.take_paste(&input),
            _ => match input.key() {
                Some(key) => self.take_key(key, &input),
                None if self.overlays.is_empty() && self.typing.mode != Mode::Prefixed => {
                    self.pass_on(&input)
                }
                None => {}
            },
        }
        if input.is_deliberate() {
            self.note_presence(Presence::Typing);
        }
    }

    fn take_key(&mut self, key: Key, input: &Input) {
        let keymap = &self.settings.keymap;
        let mode = std::mem::take(&mut self.typing.mode);
        self.needs_redraw |= mode != Mode::Plain;
        // People often still hold Ctrl after pressing the prefix.
        let without_ctrl = |key: Key| Key { modifiers: key.modifiers & !CTRL, ..key };
        let keys = [Some(key), input.us_key()];
        let bound =
            |contexts| keys.into_iter().flatten().find_map(|key| keymap.action(contexts, key));
        let prefixed = || {
            let mut keys = keys.into_iter().flatten().flat_map(|key| [key, without_ctrl(key)]);
            keys.find_map(|key| keymap.action(&[KeyContext::Prefix], key))
        };
        let is_prefix = keys.contains(&Some(self.settings.prefix));
        let action = match mode {
            Mode::Prefixed if is_prefix && self.overlays.is_empty() => return self.pass_on(input),
            Mode::Prefixed if !is_prefix => prefixed(),
            Mode::Plain | Mode::Repeating(_) if is_prefix => {
                self.typing.mode = Mode::Prefixed;
                self.needs_redraw = true;
                return;
            }
            Mode::Repeating(until)
                if Instant::now() < until && matches!(prefixed(), Some(Action::Resize(_))) =>
            {
                prefixed()
            }
            _ if !self.overlays.is_empty() => {
                let action = match self.overlays.last().map(|overlay| overlay.contexts()) {
                    // The Russian "no" starts with the letter that is in the place of Y.
                    Some(contexts @ [KeyContext::Confirm]) => keymap.action(contexts, key),
                    contexts => contexts.and_then(bound),
                };
                return self.send_to_overlay(action.map_or(Event::Key(key), Event::Action));
            }
            // With no pane, there is no program that the key could be for.
            _ if self.view.focus(&self.layout).is_none() => {
                bound(&[KeyContext::Direct, KeyContext::Prefix])
            }
            _ if self.has_ended_popup()
                && bound(&[KeyContext::Sidebar, KeyContext::List]) == Some(Action::Cancel) =>
            {
                Some(Action::ClosePane)
            }
            _ => match bound(&[KeyContext::Direct]) {
                None if self.paste_image_at(key, input) => return,
                None => return self.pass_on(input),
                direct => direct,
            },
        };
        self.send_outgoing();
        if let Some(Action::Resize(_)) = action {
            self.typing.mode = Mode::Repeating(Instant::now() + REPEAT_TIME);
        }
        action.into_iter().for_each(|action| self.perform(action));
    }

    fn has_ended_popup(&self) -> bool {
        self.view.popup().is_some() && self.focused().is_some_and(|tile| !is_running(tile))
    }

    fn take_paste(&mut self, input: &Input) {
        self.needs_redraw |= std::mem::take(&mut self.typing.mode) != Mode::Plain;
        if self.overlays.is_empty() && self.take_dropped_images(input) {
            return;
        }
        let pasted = &mut self.typing.pasted;
        match input {
            _ if self.overlays.is_empty() => self.pass_on(input),
            Input::Pasted(bytes) if pasted.len() <= MAX_PASTE_BYTES => pasted.extend(bytes),
            Input::PasteEnd => match std::mem::take(pasted) {
                bytes if bytes.len() > MAX_PASTE_BYTES => {
                    self.show_error("a paste into a field may be at most 1 MiB")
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
            self.with_overlay_at(top, |overlay, workbench| overlay.take(event, workbench));
        }
    }

    /// Returns the terminals that get what the person types: the focused one, and any that are typed
    /// into together with it.
    pub fn typed_into(&self) -> Vec<String> {
        let together = &self.typing.together;
        match self.view.focus(&self.layout) {
            Some(focus) if together.contains(focus) => {
                let in_sight = self.view.in_sight(&self.layout).into_iter();
                in_sight.filter(|own| together.contains(*own)).map(str::to_owned).collect()
            }
            focus => Vec::from_iter(focus.map(str::to_owned)),
        }
    }

    pub fn pass_on(&mut self, input: &Input) {
        for target in self.typed_into() {
            if let Some(screen) = self.screens.get(&target) {
                input.encode(&screen.modes(), self.typing.outgoing.entry(target).or_default());
                self.typing.outgoing_was_typed |= input.is_deliberate();
            }
        }
    }

    pub fn send_outgoing(&mut self) {
        let typed = std::mem::take(&mut self.typing.outgoing_was_typed);
        for (target, bytes) in std::mem::take(&mut self.typing.outgoing) {
            self.send_input(&target, bytes, typed);
        }
    }

    /// Sends bytes to a pane's program as the person's typing.
    pub fn type_into(&mut self, target: &str, bytes: Vec<u8>) {
        self.send_input(target, bytes, true);
    }

    /// Sends bytes to a pane's program. `typed` is false for what the window reports by itself.
    pub fn send_input(&mut self, target: &str, bytes: Vec<u8>, typed: bool) {
        let screen =
            self.screens.get_mut(target).filter(|screen| screen.can_type() && !bytes.is_empty());
        if screen.is_some_and(|screen| !screen.post(&Request::Input { bytes: Bytes(bytes), typed }))
        {
            self.show_error("this terminal is taking no input");
        }
    }

    /// Gives the window's colours to the terminals. The window reports its foreground first, so
    /// both are known by now.
    fn share_colors(&mut self, background: Rgb) {
        let Some(foreground) = self.typing.foreground.take() else { return };
        let colors = *self.colors.insert(Colors { foreground, background });
        self.screens.values_mut().for_each(|screen| _ = screen.post(&Request::Colors(colors)));
        ttypool_config::colors::remember(&self.calls.client.places, colors);
    }
}

//! People looking at the terminal: their frames, their keys, and whose window sets the size.

use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use ttypool_protocol::journal::Fact;
use ttypool_protocol::keeper::{Frame, Reply, Viewer};
use ttypool_protocol::screen::{Row, Size};
use ttypool_screen::input::InputDecoder;

use crate::{ConnectionId, Keeper};

const FRAME_INTERVAL: Duration = Duration::from_millis(8);
/// A program hears of a new size only once it has stood this long. Many repaint all their text
/// at each SIGWINCH, and every repaint is one more copy in history.
const RESIZE_DELAY: Duration = Duration::from_millis(300);
const ATTENTION_SPAN: SignedDuration = SignedDuration::from_secs(60);
/// A smaller change of the time until which someone watches is not worth an entry.
const ATTENTION_STEP: SignedDuration = SignedDuration::from_secs(2);

pub struct ViewerState {
    viewer: Viewer,
    pub awaits_frame: bool,
    pub bell: bool,
    pub clipboard: Option<String>,
    rows: Vec<Row>,
    revision: Option<u64>,
    next_frame_at: Instant,
    has_last_frame: bool,
    decoder: InputDecoder,
    pub has_focus: bool,
    last_key_at: Option<Timestamp>,
}

impl ViewerState {
    pub fn note_key(&mut self) {
        self.last_key_at = Some(ttypool_protocol::now());
    }

    fn is_behind(&self, revision: u64) -> bool {
        self.awaits_frame && self.revision != Some(revision)
    }
}

impl Keeper {
    pub fn viewers(&mut self) -> impl Iterator<Item = &mut ViewerState> {
        self.connections.values_mut().filter_map(|connection| connection.viewer.as_mut())
    }

    /// The first viewer who may type sets the size. A later one does so only by typing.
    pub fn view(&mut self, id: ConnectionId, viewer: Viewer) {
        let has_owner = self.size_owner.is_some_and(|owner| self.connections.contains_key(&owner));
        let Some(connection) = self.connections.get_mut(&id) else { return };
        let size = viewer.size;
        if let Some(state) = &mut connection.viewer {
            state.viewer = viewer;
            if self.size_owner == Some(id)
                && let Some(size) = size
            {
                self.resize(size);
            }
            return;
        }
        connection.viewer = Some(ViewerState {
            viewer,
            awaits_frame: false,
            bell: false,
            clipboard: None,
            rows: Vec::new(),
            revision: None,
            next_frame_at: Instant::now(),
            has_last_frame: false,
            decoder: InputDecoder::default(),
            has_focus: true,
            last_key_at: None,
        });
        if !has_owner && let Some(size) = size {
            self.take_size(id, size);
        }
    }

    pub fn accept_input(&mut self, id: ConnectionId, bytes: Vec<u8>, typed: bool) {
        let state = self.connections.get_mut(&id).and_then(|c| c.viewer.as_mut());
        let Some(state) = state else { return };
        let Some(size) = state.viewer.size else { return };
        if self.sleep.is_some() {
            if typed {
                state.note_key();
                self.take_size(id, size);
                self.wake_for_keys(&bytes);
            }
            return;
        }
        if typed {
            state.has_focus = true;
            state.note_key();
            // The echo of a key should not wait out the interval.
            state.next_frame_at = Instant::now();
            let author = state.viewer.author.clone();
            let keys = state.decoder.keys_in(&bytes);
            self.take_size(id, size);
            if !self.line_discipline.canonical {
                self.output.note_typing(&bytes);
            }
            self.journal.note(Fact::Write { id: None, author, keys });
        }
        self.writes.push_input(bytes);
        self.note_activity();
    }

    pub fn note_attention(&mut self) {
        let last_key = self.viewers().filter(|v| v.has_focus).filter_map(|v| v.last_key_at).max();
        let until = last_key.and_then(|at| at.checked_add(ATTENTION_SPAN).ok());
        let is_news = match (until, self.watched_until) {
            (Some(new), Some(old)) => new.duration_since(old).abs() >= ATTENTION_STEP,
            (new, old) => new != old,
        };
        if is_news && !self.has_ended() {
            self.watched_until = until;
            self.journal.record(Fact::Watched { until });
            self.journal.save();
        }
    }

    /// Once the viewer that set the size has gone, the one that has typed last sets it.
    pub fn pass_on_size(&mut self) {
        if self.size_owner.take_if(|owner| !self.connections.contains_key(owner)).is_none() {
            return;
        }
        let sized = self.connections.iter().filter_map(|(id, connection)| {
            let state = connection.viewer.as_ref()?;
            Some((state.last_key_at, *id, state.viewer.size?))
        });
        if let Some((_, id, size)) = sized.max_by_key(|(key_at, id, _)| (*key_at, *id)) {
            self.take_size(id, size);
        }
    }

    fn take_size(&mut self, id: ConnectionId, size: Size) {
        self.size_owner = Some(id);
        self.resize(size);
        self.announce_size();
    }

    pub fn resize(&mut self, size: Size) {
        let size = size.clamped();
        if size == self.output.screen().size() || self.has_ended() {
            return;
        }
        // What is already printed was laid out for the old size.
        self.read_pending_output();
        self.output.resize(size);
        self.journal.record(Fact::Size { size });
        self.timers.resize = Some(Instant::now() + RESIZE_DELAY);
        // A repaint of the alternate screen costs history nothing.
        if self.output.screen().modes().alternate_screen {
            self.announce_size();
        }
        self.schedule_save();
    }

    /// Tells the program of a size that it has not heard of. Input must never overtake one.
    pub fn announce_size(&mut self) {
        if let (Some(_), Some(pty)) = (self.timers.resize.take(), &self.pty) {
            let _ = pty.resize(self.output.screen().size());
        }
    }

    pub fn frame_deadline(&self) -> Option<Instant> {
        if self.timers.redraw.is_some() {
            return None;
        }
        let viewers = self.connections.values().filter_map(|c| c.viewer.as_ref());
        let behind = viewers.filter(|viewer| viewer.is_behind(self.output.revision()));
        behind.map(|viewer| viewer.next_frame_at).min()
    }

    pub fn send_frames(&mut self, now: Instant) {
        let ended = self.has_ended();
        let revision = self.output.revision();
        let mut rows = None;
        for connection in self.connections.values_mut() {
            let Some(viewer) = &mut connection.viewer else { continue };
            let is_due = viewer.is_behind(revision)
                && viewer.next_frame_at <= now
                && self.timers.redraw.is_none();
            if !is_due && ended == viewer.has_last_frame {
                continue;
            }
            let rows: &Vec<Row> = rows.get_or_insert_with(|| self.output.screen().rows());
            let is_new = |(index, row): &(u16, &Row)| viewer.rows.get(*index as usize) != Some(row);
            let changed = (0..).zip(rows).filter(is_new).map(|(index, row)| (index, row.clone()));
            let frame = Frame {
                state: self.output.screen().state(),
                changed_rows: changed.collect(),
                bell: std::mem::take(&mut viewer.bell),
                clipboard: viewer.clipboard.take(),
                ended,
            };
            viewer.rows.resize_with(rows.len(), Row::default);
            for (index, row) in &frame.changed_rows {
                viewer.rows[usize::from(*index)].clone_from(row);
            }
            viewer.revision = Some(revision);
            viewer.next_frame_at = now + FRAME_INTERVAL;
            viewer.awaits_frame = false;
            viewer.has_last_frame = ended;
            connection.send(&Reply::Frame(frame));
        }
    }
}

//! One terminal's screen, as its keeper sends it.

use std::time::Instant;

use ttypool_client::KeeperConnection;
use ttypool_protocol::TerminalUid;
use ttypool_protocol::keeper::{Frame, Request, Viewer};
use ttypool_protocol::ops::Caller;
use ttypool_protocol::screen::{Modes, Row, ScreenState, Size};

pub struct LiveScreen {
    /// The terminal's uid and its program's process id. A restart changes the latter.
    pub run: (TerminalUid, Option<u32>),
    pub keeper: Option<KeeperConnection>,
    /// The size of its pane. A preview has none, and cannot be typed into.
    pub size: Option<Size>,
    /// When to connect again, if the terminal is on an endpoint whose link has dropped.
    pub reconnect_at: Option<Instant>,
    pub state: Option<ScreenState>,
    pub rows: Vec<Row>,
}

impl LiveScreen {
    pub fn modes(&self) -> Modes {
        match &self.state {
            Some(state) if self.keeper.is_some() => state.modes,
            _ => Modes::default(),
        }
    }

    pub fn can_type(&self) -> bool {
        self.size.is_some() && self.keeper.is_some()
    }

    /// Sends a request to the keeper, and returns whether that was possible.
    pub fn post(&mut self, request: &Request) -> bool {
        self.keeper.as_mut().is_some_and(|keeper| keeper.post(request))
    }

    /// Tells the keeper who is watching, and at what size.
    pub fn declare(&mut self, size: Option<Size>) {
        self.size = size;
        self.post(&Request::View(Viewer { author: Caller::person().name, size }));
    }

    /// Applies a frame, and returns the rows that it changed.
    pub fn take(&mut self, frame: Frame) -> Vec<u16> {
        self.rows.resize(frame.state.size.rows.into(), Row::default());
        self.state = Some(frame.state);
        let put = |(index, row): (u16, Row)| {
            self.rows.get_mut(usize::from(index)).map(|slot| *slot = row).map(|()| index)
        };
        frame.changed_rows.into_iter().filter_map(put).collect()
    }
}

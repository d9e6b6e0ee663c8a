//! A fault in the keeper must not end its program, which would be hung up on if the keeper died.

use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::time::Duration;

use ttypool_protocol::{Code, Error, Result};

use crate::Keeper;

/// A fault that keeps coming back must not take a whole processor.
const PAUSE_AFTER_PANIC: Duration = Duration::from_millis(50);

impl Keeper {
    /// Does `work`, and turns a panic into an error. The screen's text then goes to history, and
    /// the emulator starts afresh.
    pub fn survive<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Result<T> {
        panic::catch_unwind(AssertUnwindSafe(|| work(self))).map_err(|_| {
            let _ = panic::catch_unwind(AssertUnwindSafe(|| self.output.recover()));
            std::thread::sleep(PAUSE_AFTER_PANIC);
            Error::new(Code::Failed, "the terminal's keeper hit a bug, and its program runs on")
                .hint("try again; `ttypool daemon logs` has the details for a bug report")
        })
    }
}

/// In a debug build, a test makes the keeper panic here with a file named `panic-in-PLACE` in the
/// terminal's directory.
pub fn test_point(directory: &Path, place: &str) {
    if cfg!(debug_assertions) && directory.join(format!("panic-in-{place}")).exists() {
        panic!("a test has asked for a panic in {place}");
    }
}

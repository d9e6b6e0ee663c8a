//! Writes a turn's `output.log`, which has one marker on each line and the answer at the end.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use ttypool_config::Places;
use ttypool_protocol::Result;
use ttypool_protocol::text::visible;

use crate::conversation::new_id;
use crate::event::{Entry, Events};
use crate::{json_file, text};

pub struct Log {
    pub path: PathBuf,
    file: File,
    /// With `--debug`, each line is also sent to the face through this.
    mirror: Option<Events>,
}

impl Log {
    pub fn create(places: &Places, mirror: Option<Events>) -> Result<Self> {
        let directory = places.agent_logs().join(new_id());
        let path = directory.join("output.log");
        let file = ttypool_os::files::ensure_private_directory(&directory)
            .and_then(|()| File::options().append(true).create(true).mode(0o600).open(&path))
            .map_err(|error| json_file::cannot_write(&path, error))?;
        Ok(Self { path, file, mirror })
    }

    pub fn mark(&self, marker: &str, fields: impl std::fmt::Display) {
        let line = format!("[{marker}] {}", visible(&fields.to_string()));
        self.write(&line);
        self.mirror.iter().for_each(|events| events.show(Entry::Notice(line.clone())));
    }

    pub fn final_answer(&self, answer: &str) {
        self.mark(
            "final_output",
            format!("source=assistant reply_chars={}", answer.chars().count()),
        );
        self.write(&format!("== assistant_final ==\n{}", text::printable(answer)));
    }

    fn write(&self, line: &str) {
        // The error is ignored, because a full disk also fails the conversation's save, which is
        // reported.
        let _ = (&self.file).write_all(format!("{line}\n").as_bytes());
    }
}

//! Results on standard output, and everything else on standard error.

use std::io::{self, IsTerminal, Write};

use serde::Serialize;
use ttypool_gateway::results::Document;
pub use ttypool_protocol::text::{counted, visible};
use ttypool_protocol::{EndpointId, Error, wire};

pub const TIMED_OUT: u8 = 7;

/// The exit code of a command that ran to its end.
pub type Outcome = Result<u8, Failure>;

pub enum Failure {
    Error(Error),
    /// Whoever read our output has had enough.
    ClosedPipe,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

#[derive(Clone, Copy)]
pub enum Tint {
    Plain,
    Dim = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
    Magenta = 35,
}

pub struct Output {
    json: bool,
    color: bool,
}

impl Output {
    pub fn new(json: bool) -> Self {
        let no_color = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        Self { json, color: !json && !no_color && io::stdout().is_terminal() }
    }

    pub fn is_json(&self) -> bool {
        self.json
    }

    pub fn has_color(&self) -> bool {
        self.color
    }

    pub fn tinted(&self, tint: Tint, text: &str) -> String {
        match tint as u8 {
            code @ 1.. if self.color => format!("\x1b[{code}m{text}\x1b[0m"),
            _ => text.to_owned(),
        }
    }

    /// Prints `fields` as JSON or the text that `for_people` makes, and gives exit code 0.
    pub fn result(
        &self,
        kind: &str,
        fields: impl Serialize,
        for_people: impl FnOnce() -> String,
    ) -> Outcome {
        if self.json { self.json(kind, fields) } else { self.write(for_people()) }.map(|()| 0)
    }

    pub fn json(&self, kind: &str, fields: impl Serialize) -> Result<(), Failure> {
        self.write(wire::encode(&Document::new(kind, fields)))
    }

    pub fn note_backup(&self, copy: &std::path::Path) {
        self.note(format!(
            "the old file may have had edits of yours, and is kept as {}",
            copy.display()
        ));
    }

    pub fn write(&self, bytes: impl AsRef<[u8]>) -> Result<(), Failure> {
        let mut stdout = io::stdout().lock();
        stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()).map_err(|error| match error
            .kind()
        {
            io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
            _ => Error::failed("write the output", error).hint("check where it goes").into(),
        })
    }

    pub fn note(&self, message: impl AsRef<str>) {
        let _ = writeln!(io::stderr(), "{}", visible(message.as_ref()));
    }

    /// Asks on standard error, and returns whether the line typed is a yes.
    pub fn confirm(&self, question: &str) -> bool {
        let _ = write!(io::stderr(), "{} [yes/no] ", visible(question));
        let mut line = String::new();
        io::stdin().read_line(&mut line).is_ok()
            && ["y", "yes"].contains(&&*line.trim().to_lowercase())
    }

    pub fn note_unreachable(&self, ids: &[EndpointId]) {
        if !ids.is_empty() {
            self.note(format!("cannot reach {}; `ttypool endpoint list` says why", ids.join(", ")));
        }
    }

    pub fn note_each(&self, messages: Vec<String>) {
        messages.iter().for_each(|message| self.note(message));
    }

    /// Reports the error, and returns its exit code.
    pub fn fail(&self, error: &Error) -> u8 {
        if self.json {
            let _ = self.json("error", error);
        }
        self.note(format!("error: {}", error.message));
        self.note(format!("hint: {}", error.hint));
        error.code.exit_code()
    }
}

/// Each text on a line of its own.
pub fn lines<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> String {
    texts.into_iter().map(|text| format!("{}\n", visible(text.as_ref()))).collect()
}

/// Colours a diff for a terminal. A pipe gets it unchanged, for `git apply`.
pub fn patch(text: &str, out: &Output) -> String {
    if !io::stdout().is_terminal() {
        return text.to_owned();
    }
    let shown = |line: &str| {
        let tint = match line.bytes().next() {
            Some(b'+') => Tint::Green,
            Some(b'-') => Tint::Red,
            Some(b'@') => Tint::Magenta,
            _ => Tint::Plain,
        };
        out.tinted(tint, &visible(&line.replace('\t', "    "))) + "\n"
    };
    text.lines().map(shown).collect()
}

pub fn age(at: jiff::Timestamp) -> String {
    let passed = ttypool_protocol::now().duration_since(at);
    ttypool_config::duration::format_roughly(passed.try_into().unwrap_or_default())
}

pub fn byte_size(bytes: u64) -> String {
    match bytes {
        ..0x10_0000 => format!("{} KiB", bytes.div_ceil(1024)),
        0x10_0000..0x4000_0000 => format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20)),
        _ => format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30)),
    }
}

//! The one error type: a code that scripts branch on, the cause, and the next step.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A result whose error is an [`Error`] by default.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The kind of an error, which scripts branch on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    /// The request itself is wrong.
    Usage,
    /// A configuration file has a mistake.
    Config,
    /// What the request names does not exist.
    NotFound,
    /// The present state does not allow it, as when a name is in use.
    Conflict,
    /// A daemon, a keeper or an endpoint does not answer.
    Unreachable,
    /// The time-out has passed.
    Timeout,
    /// No line matched the pattern.
    NoMatch,
    /// The person holds the terminal.
    Held,
    /// Anything else went wrong. It also stands for any unknown code that a newer peer sends.
    #[serde(other)]
    Failed,
}

impl Code {
    /// Returns what the command exits with after such an error.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Failed | Self::NoMatch => 1,
            Self::Usage | Self::Config => 2,
            Self::NotFound => 4,
            Self::Conflict => 5,
            Self::Unreachable => 6,
            Self::Timeout => 7,
            Self::Held => 8,
        }
    }
}

/// A failure as every caller gets it, whether by the CLI, MCP or HTTP.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    /// What kind of failure it is.
    pub code: Code,
    /// What went wrong. It starts in lower case, and has no full stop.
    pub message: String,
    /// What the caller can do next.
    pub hint: String,
}

impl Error {
    /// An error with the general hint for its code; [`Error::hint`] gives a better one.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        let hint = match code {
            Code::Usage => "add --help to the command for an example",
            Code::Config => "correct the file, then run `ttypool config validate`",
            Code::NotFound | Code::Conflict => "`ttypool terminal list` shows what is in the pool",
            _ => "`ttypool doctor` checks the pool, and `ttypool daemon logs` may say more",
        };
        Self { code, message: message.into(), hint: hint.to_owned() }
    }

    /// Makes the error for a request that is wrong in itself.
    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(Code::Usage, message)
    }

    /// A failed step and its cause: `failed("write /x", cause)` reads "cannot write /x: cause".
    pub fn failed(step: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self::new(Code::Failed, format!("cannot {step}: {cause}"))
    }

    /// Replaces the hint with one that fits this failure.
    #[must_use]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: hint.into(), ..self }
    }

    /// Returns the cause and the next step as one text.
    pub fn with_next_step(&self) -> String {
        if self.hint.is_empty() { self.message.clone() } else { format!("{self}; {}", self.hint) }
    }

    /// Adds that the change may have been made, for a request that was given up after it was sent.
    #[must_use]
    pub fn of_unknown_effect(self) -> Self {
        let message = format!("{self}; the request may have been carried out, or may yet be");
        Self { message, hint: format!("look before you repeat it; {}", self.hint), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

//! A JSON result with one field of any length. That field is printed as it comes, so that memory
//! stays flat.

use serde::Serialize;
use ttypool_gateway::results::Document;
use ttypool_protocol::wire;

use crate::output::{Failure, Output};

/// A result up to this size is printed whole, and so gives way to an error like any other.
const MAX_HELD_BYTES: usize = 1 << 20;

pub struct LongJson<'a> {
    out: &'a Output,
    /// The part of the long field that is not printed yet.
    held: Vec<u8>,
    closing: u8,
    has_items: bool,
    /// The object's start has been printed, with the long field first.
    has_begun: bool,
}

impl<'a> LongJson<'a> {
    pub fn list(out: &'a Output, field: &str) -> Self {
        Self::new(out, format!("\"{field}\":["), b']')
    }

    pub fn text(out: &'a Output, field: &str) -> Self {
        Self::new(out, format!("\"{field}\":\""), b'"')
    }

    fn new(out: &'a Output, opening: String, closing: u8) -> Self {
        Self { out, held: opening.into_bytes(), closing, has_items: false, has_begun: false }
    }

    pub fn push_item(&mut self, item: &impl Serialize) -> Result<(), Failure> {
        if std::mem::replace(&mut self.has_items, true) {
            self.held.push(b',');
        }
        self.push(wire::encode(item).trim_ascii_end())
    }

    pub fn push_text(&mut self, text: &str) -> Result<(), Failure> {
        self.push(inside(&wire::encode(&text)))
    }

    fn push(&mut self, json: &[u8]) -> Result<(), Failure> {
        self.held.extend_from_slice(json);
        if self.held.len() <= MAX_HELD_BYTES {
            return Ok(());
        }
        if !std::mem::replace(&mut self.has_begun, true) {
            self.out.write("{")?;
        }
        self.out.write(std::mem::take(&mut self.held))
    }

    /// Prints the rest, with the result's other `fields`.
    pub fn finish(mut self, kind: &str, fields: impl Serialize) -> Result<(), Failure> {
        self.held.push(self.closing);
        let document = wire::encode(&Document::new(kind, fields));
        let parts: [&[u8]; 5] = match self.has_begun {
            true => [b"", &self.held, b",", inside(&document), b"}\n"],
            false => [b"{", inside(&document), b",", &self.held, b"}\n"],
        };
        self.out.write(parts.concat())
    }

    /// An object that has been begun is ended as the error, since there can be no second one.
    /// Returns the exit code.
    pub fn fail(self, failure: Failure) -> Result<u8, Failure> {
        match failure {
            Failure::Error(error) if self.has_begun => {
                self.finish("error", &error)?;
                Ok(Output::new(false).fail(&error))
            }
            failure => Err(failure),
        }
    }
}

/// An encoded object or string without its brackets or quotes, and without its newline.
fn inside(line: &[u8]) -> &[u8] {
    &line[1..line.len() - 2]
}

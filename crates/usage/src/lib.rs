//! The tokens that agents have used, from their own stores, which are only ever read.

#![warn(missing_docs)]

mod built_in;
mod claude;
mod codex;
mod prices;
mod report;
mod store;
mod transcript;

pub use crate::built_in::cost_of_request;
pub use crate::report::Query;
pub use crate::store::{Agent, Reader, Store};

//! Other machines through a real OpenSSH server, and the phone's page through real TLS clients.
//! `cargo xtask programs` runs them.

mod page;
mod ssh;
#[allow(dead_code, reason = "the main suite uses the rest")]
#[path = "../support/mod.rs"]
mod support;

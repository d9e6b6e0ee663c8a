//! The handlers of the operations on terminals.

mod alerts;
pub mod capture;
pub mod commands;
mod create;
pub mod end;
mod events;
mod examine;
mod file;
mod follow;
mod input;
mod label;
mod pool;
mod restart;
pub mod wait;

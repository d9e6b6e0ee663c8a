//! Sending a request from the board or one of its forms, and loading the board again after it.

use ttypool_client::Client;
use ttypool_protocol::ops::Operation;
use ttypool_protocol::{Error, Result};

use super::Board;
use crate::overlays::form::Form;
use crate::overlays::{Next, confirm};
use crate::state::Workbench;

pub fn choices<const N: usize>(all: [(&str, &str); N]) -> Vec<(String, String)> {
    all.map(|(name, about)| (name.to_owned(), about.to_owned())).into()
}

pub fn refresh(workbench: &mut Workbench) {
    workbench.with_overlay(|board: &mut Board, workbench| {
        board.follow(workbench, None);
        Next::Stay
    });
}

/// Sends a request, gives the reply to `on_reply`, and reloads the board.
pub fn ask<Op: Operation>(
    workbench: &Workbench,
    request: Op,
    on_reply: fn(&mut Workbench, Op::Reply),
) {
    workbench.calls.call(request, move |workbench, reply| {
        match reply {
            Ok(reply) => on_reply(workbench, reply),
            Err(error) => workbench.show_error(&error.with_next_step()),
        }
        refresh(workbench);
    });
}

/// A form shows only the message of an error, so this puts the next step there too.
pub fn explained(error: Error) -> Error {
    Error { message: error.with_next_step(), ..error }
}

pub fn submit<Op: Operation>(workbench: &mut Workbench, request: Op) -> Result<Next> {
    Form::send(
        workbench,
        move |client: &Client| client.call(request).map_err(explained),
        |workbench, _| refresh(workbench),
    )
}

/// Asks the person `question`, and sends `request`. If only `forced` would go through, it says why,
/// and asks again.
pub fn remove<Op: Operation>(workbench: &mut Workbench, question: String, request: Op, forced: Op) {
    confirm::ask(workbench, question, |workbench| {
        workbench.calls.call(request, move |workbench, reply| {
            match reply {
                Err(error) if error.hint.contains("--force") => {
                    let question = format!("{error}. Remove it anyway?");
                    confirm::ask(workbench, question, |workbench| {
                        ask(workbench, forced, |_, _| {})
                    });
                }
                Err(error) => workbench.show_error(&error.with_next_step()),
                Ok(_) => {}
            }
            refresh(workbench);
        });
    });
}

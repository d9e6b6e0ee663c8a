//! Passing the standard input of `run` on to its command.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;

use ttypool_client::Client;
use ttypool_os::tty::{self, PollFd, PollFlags};
use ttypool_protocol::ops::FeedStdin;
use ttypool_protocol::{Bytes, Code, Error, Result};

use crate::output::Output;

const PART_BYTES: usize = 256 << 10;

/// Whether standard input is a pipe, a socket or a file. A terminal gives keys. `/dev/null` is what
/// agents and services give a command that has no input, which then keeps its own terminal, where
/// `send` and `attach` can answer it.
pub fn is_piped() -> bool {
    let input = io::stdin().as_fd().try_clone_to_owned().map(File::from);
    let kind = input.and_then(|input| input.metadata()).map(|metadata| metadata.file_type());
    kind.is_ok_and(|kind| kind.is_fifo() || kind.is_socket() || kind.is_file())
}

/// Starts a thread that feeds the command, since the command may print before it reads, or never
/// read at all.
pub fn pass_on(client: &Client, out: &Output, target: &str) -> Result<()> {
    let client = client.clone();
    let out = Output::new(out.is_json());
    let target = target.to_owned();
    let work = move || match feed(&client, &target) {
        Ok(()) => {}
        // The command has ended, has closed its input or was taken away. Its result will tell.
        Err(error) if matches!(error.code, Code::Conflict | Code::NotFound | Code::Held) => {}
        // The command would wait for the rest for ever, and this process for the command.
        Err(error) => {
            let message = format!("the command runs on without the rest of its input: {error}");
            std::process::exit(out.fail(&Error { message, ..error }).into());
        }
    };
    let started = std::thread::Builder::new().spawn(work);
    started.map(drop).map_err(|error| Error::failed("start a thread", error))
}

fn feed(client: &Client, target: &str) -> Result<()> {
    let mut buffer = vec![0; PART_BYTES];
    let mut offset = 0;
    loop {
        let count =
            read(&mut buffer).map_err(|error| Error::failed("read standard input", error))?;
        let bytes = Bytes(buffer[..count].to_vec());
        client.call(FeedStdin { target: target.to_owned(), offset, bytes, is_end: count == 0 })?;
        if count == 0 {
            return Ok(());
        }
        offset += count as u64;
    }
}

/// Node leaves the pipes that it shares in a mode in which reading does not wait.
fn read(buffer: &mut [u8]) -> io::Result<usize> {
    loop {
        match tty::read_keys(buffer) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                tty::poll(&mut [PollFd::new(&io::stdin(), PollFlags::IN)], None)?;
            }
            read => return read,
        }
    }
}

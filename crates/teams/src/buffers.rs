//! Paste buffers and `wait-for` channels. A buffer may hold a key, so neither is stored.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::path::Path;

use tokio::sync::{Mutex, oneshot};
use ttypool_pool::blocking;
use ttypool_protocol::Error;
use ttypool_protocol::ops::MAX_BUFFER_BYTES;
use ttypool_tmux::command::{Command, Verb};

use super::{CommandRun, TmuxResult};

const MAX_BUFFERS: usize = 50;

#[derive(Default)]
pub struct TmuxBuffers {
    /// Each buffer's name and content, oldest first.
    buffers: Vec<(String, Vec<u8>)>,
    numbered: u32,
    /// The waiters on each channel. A channel that is here with no waiter has been signalled.
    channels: HashMap<String, Vec<oneshot::Sender<()>>>,
}

impl TmuxBuffers {
    fn index(&self, name: Option<&str>) -> TmuxResult<usize> {
        match name {
            Some(name) => self
                .buffers
                .iter()
                .position(|(own, _)| own == name)
                .ok_or(format!("no buffer {name}")),
            None => self.buffers.len().checked_sub(1).ok_or("no buffers".to_owned()),
        }
    }

    pub fn get(&self, name: Option<&str>) -> TmuxResult<&[u8]> {
        self.index(name).map(|index| &*self.buffers[index].1)
    }

    pub fn delete(&mut self, name: Option<&str>) -> TmuxResult {
        self.index(name).map(|index| drop(self.buffers.remove(index)))
    }

    pub fn put(&mut self, name: Option<&str>, bytes: Vec<u8>) -> TmuxResult {
        if bytes.len() > MAX_BUFFER_BYTES {
            return Err("a buffer may hold 1 MiB".to_owned());
        }
        self.numbered += u32::from(name.is_none());
        let name = name.map_or_else(|| format!("buffer{}", self.numbered - 1), str::to_owned);
        self.buffers.retain(|(own, _)| *own != name);
        self.buffers.drain(..(self.buffers.len() + 1).saturating_sub(MAX_BUFFERS));
        self.buffers.push((name, bytes));
        Ok(())
    }
}

/// Carries out `wait-for`. It lets go of the team's lock before it waits.
pub async fn wait_for(team_lock: &Mutex<TmuxBuffers>, command: &Command) -> TmuxResult {
    let name = &command.arguments[0];
    let mut buffers = team_lock.lock().await;
    let (waiter, woken) = oneshot::channel();
    match (command.flags.has('S'), buffers.channels.remove(name)) {
        (true, waiters) => {
            if waiters.into_iter().flatten().filter_map(|waiter| waiter.send(()).ok()).count() == 0
            {
                buffers.channels.insert(name.clone(), Vec::new());
            }
        }
        (false, Some(waiters)) if waiters.is_empty() => {}
        (false, waiters) => {
            buffers
                .channels
                .insert(name.clone(), waiters.into_iter().flatten().chain([waiter]).collect());
            drop(buffers);
            let _ = woken.await;
        }
    }
    Ok(())
}

impl CommandRun<'_> {
    pub(super) async fn use_buffer(&mut self, buffers: &mut TmuxBuffers) -> TmuxResult {
        let Command { verb, flags, arguments, .. } = self.command;
        let name = flags.get('b');
        let word = arguments.first().map_or("-", String::as_str);
        let appends = flags.has('a');
        let path = Path::new(&self.request.cwd).join(word);
        let failed = |error: Error| format!("{word}: {}", error.message);
        let io_error = |error: std::io::Error| Error::usage(error.to_string());
        match verb {
            Verb::DeleteBuffer => buffers.delete(name),
            Verb::SetBuffer => {
                let start = if appends && name.is_some() {
                    buffers.get(name).unwrap_or_default()
                } else {
                    &[]
                };
                buffers.put(name, [start, word.as_bytes()].concat())
            }
            Verb::LoadBuffer if word == "-" => buffers.put(name, self.request.stdin.0.clone()),
            Verb::LoadBuffer => {
                let read = move || {
                    let mut bytes = Vec::new();
                    let limit = MAX_BUFFER_BYTES as u64 + 1;
                    std::fs::File::open(path)
                        .and_then(|file| file.take(limit).read_to_end(&mut bytes))
                        .map_err(io_error)
                        .map(|_| bytes)
                };
                buffers.put(name, blocking(read).await.map_err(failed)?)
            }
            _ if word == "-" => buffers.get(name).map(|bytes| self.stdout.extend(bytes)),
            _ => {
                let bytes = buffers.get(name)?.to_vec();
                let open = move || {
                    std::fs::File::options()
                        .create(true)
                        .write(true)
                        .append(appends)
                        .truncate(!appends)
                        .open(path)
                };
                blocking(move || {
                    open().and_then(|mut file| file.write_all(&bytes)).map_err(io_error)
                })
                .await
                .map_err(failed)
            }
        }
    }
}

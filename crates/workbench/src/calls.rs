//! Runs slow work on other threads, and hands each result to the main thread as a callback.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use notify::{RecursiveMode, Watcher};
use ttypool_client::Client;
use ttypool_protocol::Result;
use ttypool_protocol::layout::Layout;
use ttypool_protocol::ops::{Arrange, Operation};

type Callback<State> = Box<dyn FnOnce(&mut State) + Send>;

/// Lets another thread have a callback run on the main thread's state.
pub struct CallbackSender<State> {
    callbacks: Sender<Callback<State>>,
    /// A byte written here wakes the main thread from its poll.
    waker: Arc<UnixStream>,
}

impl<State> Clone for CallbackSender<State> {
    fn clone(&self) -> Self {
        Self { callbacks: self.callbacks.clone(), waker: Arc::clone(&self.waker) }
    }
}

impl<State> CallbackSender<State> {
    pub fn send(&self, callback: impl FnOnce(&mut State) + Send + 'static) {
        let _ = self.callbacks.send(Box::new(callback));
        let _ = (&*self.waker).write(&[0]);
    }
}

/// The main thread's end. Its descriptor is readable while callbacks wait.
pub struct Calls<State> {
    pub client: Client,
    sender: CallbackSender<State>,
    callbacks: Receiver<Callback<State>>,
    wake_ups: UnixStream,
    /// One thread sends all changes to the layout, so that they keep their order.
    arrangements: Sender<Arrange>,
    config_watcher: Option<notify::RecommendedWatcher>,
}

impl<State: 'static> Calls<State> {
    /// `on_arranged` gets the daemon's reply to each [`Self::arrange`].
    pub fn new(client: Client, on_arranged: fn(&mut State, Result<Layout>)) -> io::Result<Self> {
        let (waker, wake_ups) = UnixStream::pair()?;
        waker.set_nonblocking(true)?;
        wake_ups.set_nonblocking(true)?;
        let (sender, callbacks) = mpsc::channel();
        let sender = CallbackSender { callbacks: sender, waker: Arc::new(waker) };
        let (arrangements, queue) = mpsc::channel::<Arrange>();
        let calls =
            Self { client, sender, callbacks, wake_ups, arrangements, config_watcher: None };
        calls.spawn(move |client, sender| {
            for arrange in queue {
                let arranged = client.call(arrange);
                sender.send(move |state| on_arranged(state, arranged));
            }
        });
        Ok(calls)
    }

    /// Starts a thread that may send any number of callbacks.
    pub fn spawn(&self, work: impl FnOnce(&Client, &CallbackSender<State>) + Send + 'static) {
        let client = self.client.clone();
        let sender = self.sender.clone();
        // The code that starts a thread is compiled for each type of work.
        let work: Box<dyn FnOnce() + Send> = Box::new(move || work(&client, &sender));
        thread::spawn(work);
    }

    /// Runs `work` on another thread, and then `then` on the main one.
    pub fn work<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Client) -> T + Send + 'static,
        then: impl FnOnce(&mut State, T) + Send + 'static,
    ) {
        self.spawn(|client, sender| {
            let result = work(client);
            sender.send(|state| then(state, result));
        });
    }

    /// Sends a request to the daemon, and runs `then` with the reply.
    pub fn call<Op: Operation>(
        &self,
        request: Op,
        then: impl FnOnce(&mut State, Result<Op::Reply>) + Send + 'static,
    ) {
        self.work(|client| client.call(request), then);
    }

    pub fn arrange(&self, arrange: Arrange) {
        let _ = self.arrangements.send(arrange);
    }

    /// Returns the callbacks that are waiting to be run.
    pub fn take(&mut self) -> Vec<Callback<State>> {
        while self.wake_ups.read(&mut [0; 256]).is_ok_and(|count| count == 256) {}
        self.callbacks.try_iter().collect()
    }

    /// Has `on_change` run whenever the config file changes. Editors save by renaming, so this
    /// watches the file's directory and, if the file is a link, its target's directory.
    pub fn watch_config(&mut self, on_change: fn(&mut State)) -> notify::Result<()> {
        let path = &self.client.places.config;
        let paths = [path.clone(), path.canonicalize().unwrap_or_else(|_| path.clone())];
        let sender = self.sender.clone();
        let names = paths.clone();
        let mut watcher =
            notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
                let is_config =
                    |path: &Path| names.iter().any(|name| name.file_name() == path.file_name());
                if event.is_ok_and(|e| {
                    !e.kind.is_access() && e.paths.iter().any(|path| is_config(path))
                }) {
                    sender.send(on_change);
                }
            })?;
        for directory in paths.iter().filter_map(|path| path.parent()) {
            std::fs::create_dir_all(directory)?;
            watcher.watch(directory, RecursiveMode::NonRecursive)?;
        }
        self.config_watcher = Some(watcher);
        Ok(())
    }
}

impl<State> AsFd for Calls<State> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.wake_ups.as_fd()
    }
}

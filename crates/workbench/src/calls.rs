//! Everything that could keep the person waiting runs on another thread, and comes back as a deed.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use notify::{RecursiveMode, Watcher};
use ttypool_client::Client;
use ttypool_protocol::ops::{Arrange, Events, EventsItem, Operation, Watch};
use ttypool_protocol::{Error, Result};

use crate::bench::Bench;

const RECONNECT_PAUSE: Duration = Duration::from_millis(300);

type Deed = Box<dyn FnOnce(&mut Bench) + Send>;

#[derive(Clone)]
struct Postbox {
    deeds: Sender<Deed>,
    bell: Arc<UnixStream>,
}

impl Postbox {
    fn post(&self, deed: impl FnOnce(&mut Bench) + Send + 'static) {
        let _ = self.deeds.send(Box::new(deed));
        let _ = (&*self.bell).write(&[0]);
    }
}

pub struct Calls {
    pub client: Client,
    postbox: Postbox,
    deeds: Receiver<Deed>,
    rung: UnixStream,
    /// One thread makes them, so that they keep their order.
    arrangements: Sender<Arrange>,
    config_watcher: Option<notify::RecommendedWatcher>,
}

impl Calls {
    pub fn new(client: Client) -> io::Result<Self> {
        let ((bell, rung), (sender, deeds)) = (UnixStream::pair()?, mpsc::channel());
        bell.set_nonblocking(true)?;
        rung.set_nonblocking(true)?;
        let (arrangements, queue) = mpsc::channel::<Arrange>();
        let postbox = Postbox { deeds: sender, bell: Arc::new(bell) };
        let calls = Self { client, postbox, deeds, rung, arrangements, config_watcher: None };
        calls.on_thread(|client, postbox| {
            for arrange in queue {
                let arranged = client.call(arrange);
                postbox.post(|bench| bench.take_arrangement(arranged));
            }
        });
        calls.on_thread(follow_pool);
        calls.on_thread(follow_focus);
        Ok(calls)
    }

    fn on_thread(&self, work: impl FnOnce(&Client, &Postbox) + Send + 'static) {
        let (client, postbox) = (self.client.clone(), self.postbox.clone());
        thread::spawn(move || work(&client, &postbox));
    }

    pub fn work<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Client) -> T + Send + 'static,
        then: impl FnOnce(&mut Bench, T) + Send + 'static,
    ) {
        self.on_thread(|client, postbox| {
            let result = work(client);
            postbox.post(|bench| then(bench, result));
        });
    }

    pub fn call<Op: Operation>(
        &self,
        request: Op,
        then: impl FnOnce(&mut Bench, Result<Op::Reply>) + Send + 'static,
    ) {
        self.work(|client| client.call(request), then);
    }

    /// For a request whose success shows by itself.
    pub fn ask<Op: Operation>(&self, request: Op) {
        self.call(request, |bench, reply| drop(bench.or_complain(reply)));
    }

    pub fn arrange(&self, arrange: Arrange) {
        let _ = self.arrangements.send(arrange);
    }

    pub fn take(&mut self) -> Vec<Deed> {
        while self.rung.read(&mut [0; 256]).is_ok_and(|count| count == 256) {}
        self.deeds.try_iter().collect()
    }

    /// Editors save by rename, so it is the directory that is watched, and that of a link's target.
    pub fn watch_config(&mut self) -> notify::Result<()> {
        let path = &self.client.places.config;
        let paths = [path.clone(), path.canonicalize().unwrap_or_else(|_| path.clone())];
        let (postbox, names) = (self.postbox.clone(), paths.clone());
        let mut watcher =
            notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
                let is_config =
                    |path: &Path| names.iter().any(|name| name.file_name() == path.file_name());
                if event.is_ok_and(|e| {
                    !e.kind.is_access() && e.paths.iter().any(|path| is_config(path))
                }) {
                    postbox.post(Bench::reload_soon);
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

impl AsFd for Calls {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.rung.as_fd()
    }
}

fn follow_pool(client: &Client, postbox: &Postbox) {
    loop {
        let mut is_first = true;
        let ended = client.stream(Watch {}, |news| {
            let is_whole = std::mem::take(&mut is_first);
            postbox.post(move |bench| bench.take_news(news, is_whole));
            Ok::<(), Error>(())
        });
        // One that has just gone is no news beyond that.
        let cause = ended.err().filter(|_| is_first).map(|error| error.message);
        postbox.post(|bench| bench.pool.outage = Some(cause.unwrap_or_default()));
        thread::sleep(RECONNECT_PAUSE * if is_first { 5 } else { 1 });
    }
}

fn follow_focus(client: &Client, postbox: &Postbox) {
    loop {
        let types = vec!["focus".to_owned()];
        let events = Events { types, ..Events::default() };
        // It starts no daemon, which would race a `daemon restart`.
        if let Ok(Some(exchange)) = ttypool_client::Exchange::begin_if_running(client, events, None)
        {
            let _ = exchange.finish(|item| {
                if let EventsItem::Event(event) = item {
                    postbox.post(move |bench| bench.take_plea(event.target));
                }
                Ok::<(), Error>(())
            });
        }
        thread::sleep(RECONNECT_PAUSE);
    }
}

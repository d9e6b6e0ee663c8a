//! The pool's terminals in memory, kept in step with the store.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::{self, Notify, watch};
use ttypool_delivery::{Effect, Input};
use ttypool_protocol::event::EventType;
use ttypool_protocol::ops::{Caller, Selection};
use ttypool_protocol::terminal::{self, LOCAL};
use ttypool_protocol::{Code, Error, RequestId, Result, TerminalUid};
use ttypool_status::{Agents, TurnEvent};

use crate::record::Record;
use crate::store::{Changes, Durability, Storage, Store};
use crate::{blocking, locked, log};

const SAVE_RETRY: Duration = Duration::from_secs(2);
const MAX_UNSAVED_EVENTS: usize = 10_000;

/// A handle on one terminal, which always gives its latest [`Record`].
pub struct Terminal {
    /// This is the record's uid, which never changes.
    pub uid: TerminalUid,
    record: watch::Sender<Record>,
    /// This lock is held while the terminal is restarted or removed.
    pub(crate) lifecycle: sync::Mutex<()>,
}

impl Terminal {
    /// Returns a copy of its record as it is now.
    pub fn record(&self) -> Record {
        self.record.borrow().clone()
    }

    /// Lets `read` look at its record without copying it.
    pub fn read<T>(&self, read: impl FnOnce(&Record) -> T) -> T {
        read(&self.record.borrow())
    }

    /// Returns the target by which results name it, such as `local:build`.
    pub fn target(&self) -> String {
        self.read(Record::target)
    }

    /// The target to put in a request about this terminal, since its name may pass to another.
    pub fn pinned_target(&self) -> String {
        self.read(Record::pinned_target)
    }

    /// The span of a task that works for this terminal.
    pub fn span(&self) -> tracing::Span {
        tracing::info_span!("terminal", target = self.target())
    }

    /// Refuses anyone but the person while the person holds the terminal.
    pub fn admit(&self, caller: &Caller) -> Result<()> {
        self.read(|record| record.admit(caller))
    }

    /// Returns the record once `condition` holds, or the terminal has been removed.
    pub async fn until(&self, condition: impl Fn(&Record) -> bool) -> Record {
        let mut receiver = self.record.subscribe();
        let reached = receiver.wait_for(|record| record.is_removed || condition(record)).await;
        reached.map_or_else(|_| self.record(), |record| record.clone())
    }

    /// Fails with `conflict` if its program has ended.
    pub fn require_running(&self) -> Result<()> {
        if self.read(Record::is_running) { Ok(()) } else { Err(self.not_running()) }
    }

    pub(crate) fn not_running(&self) -> Error {
        if let Err(moved) = self.read(Record::require_not_moved) {
            return moved;
        }
        Error::new(Code::Conflict, format!("{} is not running", self.target()))
            .hint("`ttypool terminal capture` shows its output, and `restart` runs it again")
    }

    /// Fails with `not_found` if it has been removed.
    pub fn require_present(&self) -> Result<()> {
        match self.read(|record| record.is_removed) {
            true => Err(Error::new(Code::NotFound, format!("{} was removed", self.target()))),
            false => Ok(()),
        }
    }
}

#[derive(Default)]
struct Index {
    by_uid: HashMap<TerminalUid, Arc<Terminal>>,
    /// The ids and names of visible terminals, which share one namespace.
    by_label: HashMap<String, Arc<Terminal>>,
    /// The terminals that have not started yet, by uid.
    unstarted: HashMap<TerminalUid, Arc<Terminal>>,
    last_number: u64,
}

/// Every terminal of the pool, and the store that keeps their records.
pub struct Registry {
    pub(crate) storage: Arc<Storage>,
    index: Mutex<Index>,
    /// Holding this is the right to change records. It holds what a full disk has kept out of
    /// the store so far.
    unsaved: sync::Mutex<Changes>,
    needs_saving: Notify,
    last_seq: watch::Sender<u64>,
    /// This counts the changes to records, stored or not.
    revision: watch::Sender<u64>,
}

/// The terminals of a selection, with those apart that the caller may not touch.
pub struct Selected {
    /// The caller may act on these.
    pub terminals: Vec<Arc<Terminal>>,
    /// The filter selects these too, but the person holds them.
    held: Vec<Arc<Terminal>>,
}

impl Selected {
    pub(crate) fn retain(&mut self, is_kept: impl Fn(&Record) -> bool) {
        self.terminals.retain(|terminal| terminal.read(&is_kept));
        self.held.retain(|terminal| terminal.read(&is_kept));
    }

    /// Returns the targets of those that were left out, because the person holds them.
    pub fn held_targets(&self) -> Vec<String> {
        self.held.iter().map(|terminal| terminal.target()).collect()
    }

    /// Returns the terminals, or fails if any is held. This suits a change that is made to all or
    /// to none.
    pub(crate) fn all(self) -> Result<Vec<Arc<Terminal>>> {
        match self.held.first() {
            Some(terminal) => Err(terminal.read(Record::held)),
            None => Ok(self.terminals),
        }
    }
}

/// The id or name in a target.
pub fn label_of(target: &str) -> &str {
    match target.split_once(':') {
        Some((LOCAL, label)) => label,
        _ => target,
    }
}

impl Registry {
    pub(crate) async fn open(path: PathBuf) -> Result<Self> {
        let durability = Durability::new(path.clone());
        let (records, last_seq, store) = blocking(move || {
            let store = Store::open(&path)?;
            Ok((store.records()?, store.last_seq()?, store))
        })
        .await?;
        let registry = Self {
            storage: Arc::new(Storage { store: Mutex::new(store), durability }),
            index: Mutex::default(),
            unsaved: sync::Mutex::default(),
            needs_saving: Notify::new(),
            last_seq: watch::Sender::new(last_seq),
            revision: watch::Sender::new(0),
        };
        records.into_iter().for_each(|record| registry.apply(record));
        Ok(registry)
    }

    pub(crate) async fn with_store<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.storage.with_store(work).await
    }

    /// Returns a receiver of the number of the last stored event.
    pub fn last_seq(&self) -> watch::Receiver<u64> {
        self.last_seq.subscribe()
    }

    /// Returns a receiver of a number that rises with each change to any record.
    pub fn revision(&self) -> watch::Receiver<u64> {
        self.revision.subscribe()
    }

    /// Returns every terminal in no order, including those that have not started yet.
    pub fn all(&self) -> Vec<Arc<Terminal>> {
        locked(&self.index).by_uid.values().cloned().collect()
    }

    /// Returns the terminals that callers can see, sorted by id.
    pub fn visible(&self) -> Vec<Arc<Terminal>> {
        let mut terminals = self.all();
        terminals.retain(|terminal| terminal.read(Record::is_visible));
        terminals.sort_by_cached_key(|terminal| terminal.read(|record| record.id.clone()));
        terminals
    }

    /// Returns the terminals whose first start is still under way.
    pub fn unstarted(&self) -> Vec<Arc<Terminal>> {
        locked(&self.index).unstarted.values().cloned().collect()
    }

    pub(crate) fn next_number(&self) -> u64 {
        locked(&self.index).last_number + 1
    }

    /// Looks a terminal up by its uid, even if the person holds it.
    pub fn by_uid(&self, uid: &TerminalUid) -> Option<Arc<Terminal>> {
        locked(&self.index).by_uid.get(uid).cloned()
    }

    /// The terminal that `request_id` has started, or is starting.
    pub fn launched_by(&self, request_id: &RequestId) -> Option<Arc<Terminal>> {
        self.all().into_iter().find(|own| own.read(|record| record.is_launch_of(request_id)))
    }

    /// Looks a terminal up by its id or name, even if the person holds it.
    pub fn by_label(&self, label: &str) -> Option<Arc<Terminal>> {
        locked(&self.index).by_label.get(label).cloned()
    }

    /// The terminal that `target` means, unless the person holds it and `caller` is someone else.
    pub fn find(&self, target: &str, caller: &Caller) -> Result<Arc<Terminal>> {
        let terminal = self.find_even_if_held(target, caller)?;
        terminal.admit(caller).map(|()| terminal)
    }

    /// Does what [`Self::find`] does, but also gives a held terminal. Use it only for what neither
    /// tells of a terminal's content nor changes it.
    pub fn find_even_if_held(&self, target: &str, caller: &Caller) -> Result<Arc<Terminal>> {
        let label = label_of(target);
        if label.is_empty() {
            return Err(Error::usage(format!("the target {target:?} names no terminal")));
        }
        let last = || {
            let own = self
                .all()
                .into_iter()
                .filter(|t| t.read(|r| r.is_visible() && r.opened_by == caller.name));
            own.max_by_key(|terminal| terminal.read(|record| (record.number, record.created_at)))
        };
        let by_uid = |uid: &str| {
            self.by_uid(&uid.into()).filter(|terminal| terminal.read(Record::is_visible))
        };
        if let Some((name, uid)) = terminal::split_pinned(label) {
            // A name of the user's own may look like a pinned target.
            let found = by_uid(uid).or_else(|| self.by_label(label));
            let removed = || Error::new(Code::NotFound, format!("{LOCAL}:{name} was removed"));
            return found.ok_or_else(removed);
        }
        let found = by_uid(label)
            .or_else(|| self.by_label(label))
            .or_else(|| (label == "last").then(last)?);
        found.ok_or_else(|| Error::new(Code::NotFound, format!("there is no terminal {target:?}")))
    }

    /// Returns the terminals of a selection. A held one is refused if it is named, and left out if
    /// the filter selects it.
    pub fn select(&self, selection: &Selection, caller: &Caller) -> Result<Vec<Arc<Terminal>>> {
        self.select_and_note_held(selection, caller).map(|selected| selected.terminals)
    }

    /// Does what [`Self::select`] does, for an operation that must say what it has left out.
    pub fn select_and_note_held(&self, selection: &Selection, caller: &Caller) -> Result<Selected> {
        let mut terminals = match selection.targets.as_slice() {
            [] => self.visible(),
            targets => self.find_each(targets, caller)?,
        };
        let now = ttypool_protocol::now();
        terminals.retain(|terminal| terminal.read(|record| record.matches(&selection.filter, now)));
        let (terminals, held) = terminals.into_iter().partition(|t| t.admit(caller).is_ok());
        Ok(Selected { terminals, held })
    }

    /// Finds the terminal of each target. They come in the order given, and each comes once.
    pub fn find_each(&self, targets: &[String], caller: &Caller) -> Result<Vec<Arc<Terminal>>> {
        let mut terminals =
            targets.iter().map(|target| self.find(target, caller)).collect::<Result<Vec<_>>>()?;
        let mut seen = std::collections::HashSet::new();
        terminals.retain(|terminal| seen.insert(terminal.uid.clone()));
        Ok(terminals)
    }

    /// Starts a change. Records that are read after this stay current until the edit ends.
    pub(crate) async fn edit(&self) -> Edit<'_> {
        Edit {
            registry: self,
            unsaved: self.unsaved.lock().await,
            changes: Changes::default(),
            must_save: false,
        }
    }

    /// Stores what a full disk kept out, once there is room.
    pub(crate) async fn keep_saving(&self) {
        loop {
            self.needs_saving.notified().await;
            tokio::time::sleep(SAVE_RETRY).await;
            self.edit().await.commit_fact().await;
        }
    }

    fn apply(&self, mut record: Record) {
        let mut index = locked(&self.index);
        self.revision.send_modify(|revision| *revision += 1);
        record.revision = *self.revision.borrow();
        let terminal = index.by_uid.entry(record.uid.clone()).or_insert_with(|| {
            let uid = record.uid.clone();
            let record = watch::Sender::new(record.clone());
            Arc::new(Terminal { uid, record, lifecycle: sync::Mutex::default() })
        });
        let terminal = Arc::clone(terminal);
        let old = terminal.record.send_replace(record.clone());
        for label in [old.id, old.name] {
            if index.by_label.get(&label).is_some_and(|owner| owner.uid == terminal.uid) {
                index.by_label.remove(&label);
            }
        }
        index.last_number = index.last_number.max(record.number);
        match record.pid {
            None if !record.is_removed => {
                index.unstarted.insert(record.uid.clone(), Arc::clone(&terminal))
            }
            _ => index.unstarted.remove(&record.uid),
        };
        if record.is_visible() {
            index.by_label.insert(record.id, Arc::clone(&terminal));
            index.by_label.insert(record.name, terminal);
        } else if record.is_removed {
            index.by_uid.remove(&record.uid);
        }
    }
}

/// Changes to records and their events, which are stored in one transaction.
pub struct Edit<'a> {
    registry: &'a Registry,
    unsaved: sync::MutexGuard<'a, Changes>,
    changes: Changes,
    must_save: bool,
}

impl Edit<'_> {
    pub(crate) fn put(&mut self, record: Record) {
        self.changes.records.push(record);
    }

    pub(crate) fn announce(&mut self, record: &Record, event_type: EventType, at: Timestamp) {
        self.changes.events.push((record.uid.clone(), record.event(event_type, at)));
    }

    /// Takes in the effects of a change that was made to the session of `record` `at` that time.
    pub(crate) fn take_effects(
        &mut self,
        record: &mut Record,
        effects: Vec<Effect>,
        at: Timestamp,
    ) {
        if effects.contains(&Effect::StatusChanged) {
            self.announce(record, EventType::Status, at);
        }
        for effect in effects {
            match effect {
                Effect::Save => self.require_saving(),
                Effect::Store(row) => self.changes.rows.push((record.uid.clone(), row)),
                Effect::Turn(TurnEvent::Ended(..) | TurnEvent::AgentDied) => {
                    record.long_command = None;
                    record.is_unseen = true;
                }
                Effect::Turn(_) | Effect::StatusChanged => {}
            }
        }
    }

    /// Gives the session of `record` an input, and takes in the effects.
    pub(crate) fn apply(&mut self, record: &mut Record, input: Input<'_>, agents: &Agents) {
        let effects =
            record.change_session(agents, |session, context| session.apply(input, context));
        self.take_effects(record, effects, ttypool_protocol::now());
    }

    /// Says that a record has changed in a way that its keeper could not tell the next daemon.
    pub(crate) fn require_saving(&mut self) {
        self.must_save = true;
    }

    /// Commits a fact, but stores it only if it holds more than the keepers could tell again.
    pub(crate) async fn commit_fact_if_news(self) {
        if self.must_save || !self.changes.events.is_empty() || !self.changes.rows.is_empty() {
            self.commit_fact().await;
        } else {
            self.commit_to_memory();
        }
    }

    /// Commits what a caller has asked for. If it cannot be stored, it has not happened.
    pub(crate) async fn commit(mut self) -> Result<()> {
        self.save().await?;
        self.commit_to_memory();
        Ok(())
    }

    /// Commits what has happened anyway, such as an exit. It takes effect even if storing it must
    /// wait.
    pub(crate) async fn commit_fact(mut self) {
        if let Err(error) = self.save().await {
            if self.unsaved.records.is_empty() {
                log(error);
            }
            *self.unsaved = self.with_unsaved();
            self.registry.needs_saving.notify_one();
        }
        self.commit_to_memory();
    }

    /// Commits without storing, which suits what the keeper can tell the next daemon again.
    pub(crate) fn commit_to_memory(self) {
        self.changes.records.into_iter().for_each(|record| self.registry.apply(record));
    }

    fn with_unsaved(&self) -> Changes {
        let mut all = self.unsaved.clone();
        all.records.retain(|old| !self.changes.records.iter().any(|new| new.uid == old.uid));
        all.records.extend_from_slice(&self.changes.records);
        all.events.drain(..all.events.len().saturating_sub(MAX_UNSAVED_EVENTS));
        all.events.extend_from_slice(&self.changes.events);
        all.rows.drain(..all.rows.len().saturating_sub(MAX_UNSAVED_EVENTS));
        all.rows.extend_from_slice(&self.changes.rows);
        all
    }

    async fn save(&mut self) -> Result<()> {
        let changes = self.with_unsaved();
        let has_outcome = changes.has_outcome();
        let last_seq = self.registry.with_store(move |store| store.commit(&changes)).await?;
        self.registry.storage.durability.note_commit(has_outcome);
        *self.unsaved = Changes::default();
        self.registry.last_seq.send_replace(last_seq);
        Ok(())
    }
}

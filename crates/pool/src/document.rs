//! A small value that belongs to the whole pool, kept as JSON in the registry.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::{Mutex, watch};
use ttypool_protocol::Result;

use crate::registry::Registry;
use crate::store::Storage;

/// A value that is stored as JSON under a name, and that readers have in memory.
pub struct Document<T> {
    storage: Arc<Storage>,
    name: &'static str,
    value: watch::Sender<T>,
    turn: Mutex<()>,
    is_synced: bool,
}

impl<T: Clone + Default + PartialEq + Serialize + DeserializeOwned + Send + 'static> Document<T> {
    /// Reads the value that is stored under `name`, or starts from the default.
    pub async fn open(registry: &Registry, name: &'static str) -> Result<Self> {
        let value = registry.with_store(move |store| store.document(name)).await?;
        Ok(Self {
            storage: Arc::clone(&registry.storage),
            name,
            value: watch::Sender::new(value.unwrap_or_default()),
            turn: Mutex::default(),
            is_synced: true,
        })
    }

    /// Makes changes return before they are on the disk. This suits a value that changes at a key
    /// press, and whose latest change nobody would miss after a power cut.
    pub fn without_syncing(self) -> Self {
        Self { is_synced: false, ..self }
    }

    /// Returns a copy of the value.
    pub fn get(&self) -> T {
        self.value.borrow().clone()
    }

    /// Lets `read` look at the value without copying it.
    pub fn read<R>(&self, read: impl FnOnce(&T) -> R) -> R {
        read(&self.value.borrow())
    }

    /// Returns a receiver that gets each new value once it is stored.
    pub fn subscribe(&self) -> watch::Receiver<T> {
        self.value.subscribe()
    }

    /// If `change` fails, or its result cannot be stored, nothing has changed. It returns once the
    /// new value is on the disk.
    pub async fn change<R>(&self, change: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        let turn = self.turn.lock().await;
        let name = self.name;
        let mut value = self.get();
        let result = change(&mut value)?;
        if value != *self.value.borrow() {
            let store =
                move |store: &crate::store::Store| store.put_document(name, &value).map(|()| value);
            let stored = self.storage.with_store(store).await?;
            self.storage.durability.note_commit(self.is_synced);
            self.value.send_replace(stored);
            drop(turn);
            if self.is_synced {
                self.storage.durability.sync_all().await?;
            }
        }
        Ok(result)
    }
}

//! `terminal watch` and `inbox --put-off`.

use std::sync::Arc;
use std::time::Duration;

use ttypool_protocol::ops::{InboxItem, PutOff, WatchOutput};
use ttypool_protocol::{Code, Error, Result, now};

use crate::{Call, Perform, Pool, notify, require_item};

/// A keeper tells of output less than a second late, so a shorter silence could be none.
const MIN_SILENCE_MS: u64 = 2000;

impl Perform<Pool> for WatchOutput {
    const AWAITS_STARTS: bool = true;

    async fn perform(self, pool: &Arc<Pool>, call: Call<Self>) -> Result<Self> {
        if self.watch.silence_ms.is_some_and(|length| length < MIN_SILENCE_MS) {
            return Err(Error::usage("a silence must last at least 2s").hint("give a longer time"));
        }
        let terminal = call.find(&self.target)?;
        let mut edit = pool.edit(&terminal).await?;
        edit.change_record(|record| record.watch_output(self.watch, now()));
        edit.commit().await?;
        notify::notify_if_needed(pool, &terminal);
        Ok(Self { target: terminal.target(), ..self })
    }
}

impl Perform<Pool> for PutOff {
    async fn perform(self, pool: &Arc<Pool>, call: Call<Self>) -> Result<InboxItem> {
        if !call.caller.is_person {
            return Err(Error::new(Code::Held, "only the user can put something off")
                .hint("answer it, or leave it for them"));
        }
        let until = (now().checked_add(Duration::from_millis(self.for_ms)))
            .map_err(|_| Error::usage("that time is too far away").hint("give a shorter one"))?;
        let terminal = call.find(&self.target)?;
        let mut edit = pool.edit(&terminal).await?;
        let item = edit.record().inbox_item().ok_or_else(|| {
            Error::new(Code::NotFound, format!("{} does not need you", terminal.target()))
                .hint("`ttypool inbox` lists what does")
        })?;
        require_item(&item, self.item_id.as_deref())?;
        edit.change_record(|record| record.put_off(item.id.clone(), until));
        edit.commit().await?;
        notify::notify_if_needed(pool, &terminal);
        Ok(InboxItem { put_off_until: Some(until), ..item })
    }
}

//! `history commands`, and finding the command whose output a capture asks for.

use std::sync::Arc;

use ttypool_protocol::ops::{Commands, ListCommands};
use ttypool_protocol::{Code, Error, Result};
use ttypool_status::shell::Command;

use crate::keeper::{KeeperLink, SnapshotParts};
use crate::registry::Terminal;
use crate::{Call, Perform, Pool};

impl Perform<Pool> for ListCommands {
    async fn perform(self, pool: &Arc<Pool>, call: Call<Self>) -> Result<Commands> {
        let terminal = call.find(&self.target)?;
        catch_up(pool, &terminal).await;
        let limit = self.last.unwrap_or(u64::MAX);
        let commands = pool.registry.commands(&terminal.uid, u64::MAX, limit).await?;
        let count = commands.last().map_or(0, |last| last.record.number);
        Ok(Commands {
            target: terminal.target(),
            omitted_commands: count.saturating_sub(commands.len() as u64),
            items: commands.into_iter().map(|command| command.record).collect(),
        })
    }
}

/// Returns once the record has every mark that the shell has sent so far.
pub async fn catch_up(pool: &Pool, terminal: &Terminal) {
    if terminal.require_running().is_ok()
        && let Ok(mut link) = KeeperLink::connect(pool, terminal).await
        && let Ok(snapshot) = link.snapshot(SnapshotParts::NONE).await
    {
        terminal.until(|record| record.journal >= snapshot.journal || !record.is_running()).await;
    }
}

/// The command with the number in `wanted`, or the latest for `last`.
pub async fn find(pool: &Pool, terminal: &Terminal, wanted: &str) -> Result<Command> {
    let number = match wanted.trim() {
        last if last.eq_ignore_ascii_case("last") => None,
        number => Some(number.parse::<u64>().map_err(|_| {
            Error::usage(format!("{wanted:?} is neither a command's number nor `last`"))
        })?),
    };
    catch_up(pool, terminal).await;
    let found = pool.registry.commands(&terminal.uid, number.unwrap_or(u64::MAX), 1).await?.pop();
    found.filter(|command| number.is_none_or(|own| own == command.record.number)).ok_or_else(|| {
        let which =
            number.map_or("no commands".to_owned(), |number| format!("no command {number}"));
        Error::new(Code::NotFound, format!("{} has {which}", terminal.target()))
            .hint("`ttypool history commands` lists those that its shell has marked")
    })
}

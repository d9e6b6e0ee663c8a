//! `create`.

use std::collections::BTreeSet;
use std::sync::Arc;

use ttypool_config::Config;
use ttypool_protocol::ops::{Create, Created, Origin};
use ttypool_protocol::screen::Size;
use ttypool_protocol::terminal::{Control, State};
use ttypool_protocol::{Code, Error, RequestId, Result, TerminalUid};

use crate::labels::{self, Names};
use crate::launch::launch;
use crate::record::{Launching, Record};
use crate::registry::Terminal;
use crate::{Call, Perform, Pool, blocking, environment};

impl Perform<Pool> for Create {
    const SYNCS: bool = false;

    async fn perform(mut self, pool: &Arc<Pool>, call: Call<Self>) -> Result<Created> {
        let created = |r: Record| Created {
            target: r.target(),
            uid: r.uid,
            state: State::Running,
            pid: r.pid,
        };
        if call.is_retry
            && let Some(terminal) = pool.registry.launched_by(&call.request_id)
        {
            let record = terminal.until(|record| record.launching.is_none()).await;
            if record.is_visible() {
                return Ok(created(record));
            }
        }
        self.name.as_deref().map(labels::check_name).transpose()?;
        labels::check_tags(&self.tags)?;
        let config = pool.config().await?;
        if self.command.is_empty() {
            self.command = environment::default_command(&config, &self.origin);
        }
        let origin = checked(&self.command, &self.cwd, std::mem::take(&mut self.origin)).await?;
        let terminal = store_unstarted_record(self, &origin, &config, &call).await?;
        launch(pool, &terminal, origin, config).await.map(created)
    }
}

pub(super) async fn checked(command: &[String], cwd: &str, origin: Origin) -> Result<Origin> {
    let command = command.to_vec();
    let cwd = cwd.to_owned();
    blocking(move || environment::check(&command, &cwd, &origin).map(|()| origin)).await
}

pub(super) fn env_names(origin: &Origin) -> BTreeSet<String> {
    origin.env.iter().map(|(name, _)| name.clone()).collect()
}

/// Stores a record that nobody sees yet, which holds the name and lets a later daemon find the
/// keeper.
async fn store_unstarted_record(
    create: Create,
    origin: &Origin,
    config: &Config,
    call: &Call<Create>,
) -> Result<Arc<Terminal>> {
    let cols = create.cols.unwrap_or(config.size.cols);
    let size = Size { cols, rows: create.rows.unwrap_or(config.size.rows) }.checked()?;
    let registry = &call.pool.registry;
    let mut edit = registry.edit().await;
    let id = choose_id(call, &create)?;
    let uid = TerminalUid::from(ttypool_protocol::random_id()?);
    let request_id = call.request_id.clone();
    edit.put(Record {
        uid: uid.clone(),
        name: id.clone(),
        id,
        command: Vec::new(),
        cwd: create.cwd,
        tags: create.tags,
        env_names: BTreeSet::new(),
        state: State::Running,
        pid: None,
        size,
        created_at: ttypool_protocol::now(),
        number: registry.next_number(),
        last_output_at: None,
        exit_code: None,
        signal: None,
        exited_at: None,
        control: Control::Shared,
        opened_by: call.caller.name.clone(),
        is_driven_by_person: None,
        last_write: None,
        title: None,
        recording_error: None,
        session: Default::default(),
        long_command: None,
        shell_cwd: None,
        revision: 0,
        is_unseen: false,
        is_end_unseen: false,
        trouble: None,
        alerts: Default::default(),
        is_being_killed: false,
        started_at: None,
        watched_until: None,
        notified: Vec::new(),
        notice: None,
        journal: 0,
        launching: Some(Launching {
            request_id,
            command: create.command,
            env_names: env_names(origin),
        }),
        launched_by: RequestId::default(),
        has_keeper: true,
        is_removed: false,
    });
    edit.commit().await?;
    registry.by_uid(&uid).ok_or_else(|| Error::failed("create a terminal", "its record vanished"))
}

fn choose_id(call: &Call<Create>, create: &Create) -> Result<String> {
    let names = Names::of(&call.pool.registry);
    let Some(name) = &create.name else {
        return Ok(names.for_program(create.command.first().map_or("", String::as_str)));
    };
    let holder = call.pool.registry.by_label(name);
    if create.replace
        && let Some(holder) = &holder
    {
        // Replacing a terminal renames it.
        holder.admit(&call.caller)?;
    }
    match holder.map(|holder| holder.read(Record::is_running)) {
        Some(true) if create.replace => {
            Err(Error::new(Code::Conflict, format!("{name:?} is still running"))
                .hint("kill it first, or use `ttypool terminal restart`"))
        }
        Some(_) if !create.replace => Err(labels::in_use(name)),
        _ if names.is_claimed(name) => Err(labels::in_use(name)),
        _ => Ok(name.clone()),
    }
}

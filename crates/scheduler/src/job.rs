//! A check, a setup or a teardown, in a terminal where the person can watch it.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::time::timeout;
use ttypool_config::duration;
use ttypool_plan::files::text_of;
use ttypool_pool::Record;
use ttypool_protocol::ops::{Capture, Create, Created, Origin};
use ttypool_protocol::text::brief;
use ttypool_protocol::{Code, Error, RequestId, Result};
use ttypool_runs::Failure;
use ttypool_sessions::age;

use super::scheduler_as_caller;
use crate::Scheduler;

const TAIL_LINES: u64 = 60;
const TAIL_BYTES: usize = 8 << 10;

pub struct Job {
    /// The kind of job, which is `check`, `setup` or `teardown`.
    pub kind: &'static str,
    /// An epic's id, or a worktree's name.
    pub subject: String,
    pub command: String,
    pub directory: PathBuf,
    /// A job that has been started under this id is not started again.
    pub request_id: RequestId,
}

impl Job {
    pub async fn run(
        self,
        scheduler: &Arc<Scheduler>,
        origin: Origin,
    ) -> Result<Result<(), Failure>> {
        self.run_until(scheduler, origin, std::future::pending()).await
    }

    /// Runs the job. If `stop` comes first, the job is ended, and the error of `stop` is the
    /// result.
    pub async fn run_until(
        self,
        scheduler: &Arc<Scheduler>,
        mut origin: Origin,
        stop: impl Future<Output = Error>,
    ) -> Result<Result<(), Failure>> {
        let Self { kind, subject, command, directory, request_id } = self;
        let limit = scheduler.pool.config().await?.epics.check_timeout;
        let caller = scheduler_as_caller();
        // Nobody is there to leave a pager.
        ["PAGER", "GIT_PAGER"].into_iter().for_each(|name| origin.context.set_var(name, "cat"));
        let is_free = |name: &String| {
            scheduler
                .pool
                .registry()
                .by_label(name)
                .is_none_or(|t| !t.read(Record::is_running) && t.admit(&caller).is_ok())
        };
        let create = Create {
            command: ["sh", "-c", &command].map(str::to_owned).into(),
            name: Some(format!("{kind}-{}", ttypool_plan::slug(&subject))).filter(is_free),
            replace: true,
            cwd: text_of(&directory),
            tags: [("kind".to_owned(), kind.to_owned())].into(),
            origin,
            ..Create::default()
        };
        let created = match scheduler.ask(&caller, request_id.clone(), create.clone()).await {
            // Another job has taken the name in the meantime.
            Err(error) if error.code == Code::Conflict && create.name.is_some() => {
                scheduler.ask(&caller, request_id, Create { name: None, ..create }).await
            }
            created => created,
        };
        let Created { target, uid, .. } = created?;
        // The exit code counts even if the person takes the terminal over. But then its output is
        // not read, and it is not killed.
        let terminal = scheduler.pool.registry().find_even_if_held(&uid, &caller)?;
        let left = limit.saturating_sub(age(terminal.read(|record| record.created_at)));
        let ended = tokio::select! {
            ended = timeout(left, terminal.until(|record| !record.is_running())) => {
                ended.map(|record| record.exit_code)
            }
            error = stop => {
                if terminal.admit(&caller).is_ok() {
                    ttypool_pool::kill_all(&scheduler.pool, vec![Arc::clone(&terminal)], None).await?;
                }
                return Err(error);
            }
        };
        let how = match ended {
            Ok(Some(0)) => return Ok(Ok(())),
            Ok(Some(code)) => format!("exited with {code}"),
            Ok(None) => "was lost".to_owned(),
            Err(_) if terminal.admit(&caller).is_err() => {
                format!("has not ended after {}", duration::format(limit))
            }
            Err(_) => {
                ttypool_pool::kill_all(&scheduler.pool, vec![Arc::clone(&terminal)], None).await?;
                format!("was ended after {}", duration::format(limit))
            }
        };
        let capture = Capture {
            command: None,
            target: target.clone(),
            lines: Some(TAIL_LINES),
            live: false,
            since: None,
            ansi: false,
        };
        let output =
            match (scheduler.pool.capture(&terminal, capture).await, terminal.admit(&caller)) {
                (Ok((text, _)), Ok(())) => text,
                _ => String::new(),
            };
        let tail =
            output[output.ceil_char_boundary(output.len().saturating_sub(TAIL_BYTES))..].to_owned();
        Ok(Err(Failure {
            what: format!("the {kind} `{}` {how}", brief(&command, 200)),
            tail,
            target,
            exit_code: ended.ok().flatten(),
        }))
    }
}

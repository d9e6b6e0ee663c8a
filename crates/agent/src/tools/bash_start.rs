//! Starts the shell of a `Bash` call, confined or not, once it has the approval that this takes.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::{Child, Command};
use ttypool_os::confine::Support;
use ttypool_os::process;
use ttypool_protocol::launch::CALLER;

use super::context::ToolContext;
use super::off_thread;
use super::process_tree::ProcessTree;
use crate::approval::ApprovalRequest;
use crate::confinement::route::{self, Facts, Route};
use crate::confinement::{Access, NewSettings, Reach, git_trial, runs_git};
use crate::event::Entry;

const GIT_TRIAL_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Started<'a> {
    pub child: Child,
    /// What the command has been given, which may be more than the model asked for.
    pub access: Access,
    /// The parts of the project that it cannot read.
    pub hidden: Vec<PathBuf>,
    pub new_settings: Option<NewSettings<'a>>,
}

pub async fn start<'a>(
    context: &ToolContext<'a>,
    line: &str,
    wanted: Access,
) -> Result<Started<'a>, String> {
    let ToolContext { approver, confiner, project, events, .. } = context;
    let (support, _) = confiner.support(project);
    let mut request = ApprovalRequest::to_run(line);
    let mut unconfined = shell(context, line);
    if support != Support::None {
        let route = route::choose(Facts {
            support,
            access: confiner.needs(line, wanted),
            has_rule: approver.has_rule_for(line),
            may_write: approver.allows_confined_writes(),
        });
        let started = match route {
            Route::Confined { writes } => Some(start_confined(context, line, writes).await),
            // The user is not asked for what cannot be done. Files may change while they think.
            Route::AskToWrite => Some(match reach(context, line, true).await {
                Ok(_) => {
                    approver.approve_confined_writes(line).await?;
                    start_confined(context, line, true).await
                }
                Err(cause) => Err(cause),
            }),
            Route::Unconfined => None,
        };
        match started {
            Some(Ok(started)) => return Ok(started),
            Some(Err(cause)) => {
                events.show(Entry::Notice(format!("The command cannot be confined: {cause}.")))
            }
            None => {}
        }
        request.action = format!("Run unconfined: {line}");
        confiner.share_temporary(unconfined.as_std_mut(), line);
    }
    approver.approve(request).await?;
    let child = unconfined.spawn().map_err(|error| format!("Cannot start bash: {error}."))?;
    Ok(Started { child, access: Access::Full, hidden: Vec::new(), new_settings: None })
}

async fn reach(context: &ToolContext<'_>, line: &str, writes: bool) -> Result<Reach, String> {
    let request = context.confiner.request(context.project, line, writes);
    let request = request.ok_or("there is no home directory")?;
    off_thread(|_| request.reach()).await
}

/// If this fails, nothing of the command has run.
async fn start_confined<'a>(
    context: &ToolContext<'a>,
    line: &str,
    writes: bool,
) -> Result<Started<'a>, String> {
    let ToolContext { project, events, .. } = context;
    let mut reach = reach(context, line, writes).await?;
    if runs_git(line) {
        try_git(context, &reach).await?;
    }
    let settings = std::mem::take(&mut reach.settings);
    let new_settings = writes.then(|| NewSettings::watch(&project.root, settings, events));
    let child = spawn_confined(context, line, &reach)?;
    let access = if writes { Access::Write } else { Access::Read };
    Ok(Started { child, access, hidden: reach.hidden, new_settings })
}

async fn try_git(context: &ToolContext<'_>, reach: &Reach) -> Result<(), String> {
    let child = spawn_confined(context, git_trial::LINE, reach)?;
    let leader = child.id().ok_or("bash ended at once")?;
    let _tree = ProcessTree { leader, is_reaped: false, is_confined: true };
    let output = tokio::time::timeout(GIT_TRIAL_TIMEOUT, child.wait_with_output()).await;
    let output = output.map_err(|_| "git does not answer that way")?;
    git_trial::judge(&output.map_err(|error| error.to_string())?, context.project, &reach.hidden)
}

fn spawn_confined(context: &ToolContext<'_>, line: &str, reach: &Reach) -> Result<Child, String> {
    let mut shell = shell(context, line);
    let confined = context.confiner.confine(shell.as_std_mut(), reach);
    confined.and_then(|()| shell.spawn()).map_err(|error| error.to_string())
}

fn shell(context: &ToolContext<'_>, line: &str) -> Command {
    let mut shell = Command::new("bash");
    shell.arg("-c").arg(line).current_dir(&context.project.directory);
    shell.env(CALLER, &context.pool.caller);
    shell.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    context.secrets.withhold_from(shell.as_std_mut());
    process::isolate(shell.as_std_mut());
    shell
}

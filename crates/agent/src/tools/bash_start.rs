//! Starts the shell of a `Bash` call, confined or not, once it has the approval that this takes.

use std::process::Stdio;

use tokio::process::{Child, Command};
use ttypool_os::confine::Support;
use ttypool_os::process;
use ttypool_protocol::launch::CALLER;

use super::context::ToolContext;
use super::off_thread;
use crate::approval::ApprovalRequest;
use crate::confinement::route::{self, Facts, Route};
use crate::confinement::{Access, NewSettings};
use crate::event::Entry;

pub struct Started<'a> {
    pub child: Child,
    /// What the command has been given, which may be more than the model asked for.
    pub access: Access,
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
    if support != Support::None {
        let route = route::choose(Facts {
            support,
            access: confiner.needs(line, wanted),
            has_rule: approver.has_rule_for(line),
            may_write: approver.allows_confined_writes(),
        });
        let writes = match route {
            Route::Confined { writes } => Some(writes),
            Route::AskToWrite => {
                approver.approve_confined_writes(line).await.map(|()| Some(true))?
            }
            Route::Unconfined => None,
        };
        if let Some(writes) = writes {
            match start_confined(context, line, writes).await {
                Ok(started) => return Ok(started),
                Err(cause) => {
                    events.show(Entry::Notice(format!("The command cannot be confined: {cause}.")))
                }
            }
        }
        request.action = format!("Run unconfined: {line}");
    }
    approver.approve(request).await?;
    let child =
        shell(context, line).spawn().map_err(|error| format!("Cannot start bash: {error}."))?;
    Ok(Started { child, access: Access::Full, new_settings: None })
}

/// If this fails, nothing of the command has run.
async fn start_confined<'a>(
    context: &ToolContext<'a>,
    line: &str,
    writes: bool,
) -> Result<Started<'a>, String> {
    let ToolContext { confiner, project, events, .. } = context;
    let request = confiner.request(project, line, writes).ok_or("there is no home directory")?;
    let prepared = off_thread(|_| request.prepare()).await?;
    let mut shell = shell(context, line);
    confiner.confine(shell.as_std_mut(), &prepared).map_err(|error| error.to_string())?;
    let new_settings = writes.then(|| NewSettings::watch(&project.root, prepared.settings, events));
    let child = shell.spawn().map_err(|error| error.to_string())?;
    Ok(Started { child, access: if writes { Access::Write } else { Access::Read }, new_settings })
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

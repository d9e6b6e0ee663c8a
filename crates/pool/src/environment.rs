//! What a terminal's program is started with, and whether it can be.

use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};

use ttypool_config::{Config, Places};
use ttypool_os::files;
use ttypool_plan::checkout::Checkout;
use ttypool_plan::git;
use ttypool_plan::ports::Ports;
use ttypool_protocol::launch::{CLI_BIN, Context, KEEPER_SOCKET, PANE_TOKEN, PORT, TERMINAL_ID};
use ttypool_protocol::ops::Origin;
use ttypool_protocol::{Bytes, Error, Result, VERSION};

use crate::record::Record;
use crate::{log, markers};

const DEFAULT_PATH: &str = "/bin:/usr/bin";

/// Returns the command for a terminal that is given none: the config's shell, or else the caller's,
/// or else `/bin/sh`.
pub fn default_command(config: &Config, origin: &Origin) -> Vec<String> {
    let callers = origin.context.var("SHELL").and_then(|shell| shell.as_os_str().to_str());
    let shells = [config.shell.as_str(), callers.unwrap_or_default()];
    vec![shells.into_iter().find(|shell| !shell.is_empty()).unwrap_or("/bin/sh").to_owned()]
}

/// Finds what would make the start fail, before anything is made or killed for it.
pub fn check(command: &[String], cwd: &str, origin: &Origin) -> Result<()> {
    let is_bad = |name: &&String| name.is_empty() || name.contains(['=', '\0']);
    if let Some(name) = origin.env.iter().map(|(name, _)| name).find(is_bad) {
        return Err(Error::usage(format!("{name:?} cannot be the name of a variable")));
    }
    let cwd = Path::new(cwd);
    let problem = match cwd.metadata() {
        Ok(metadata) if metadata.is_dir() => None,
        Ok(_) => Some("it is not a directory".to_owned()),
        Err(error) => Some(error.to_string()),
    };
    if let Some(problem) = problem {
        return Err(Error::usage(format!("cannot start in {}: {problem}", cwd.display()))
            .hint("create the directory, or start in another"));
    }
    let program = command.first().map_or("", String::as_str);
    let named = origin.env.iter().rfind(|(name, _)| name == "PATH").map(|(_, value)| value);
    let path =
        named.or(origin.context.var("PATH")).map_or(OsStr::new(DEFAULT_PATH), Bytes::as_os_str);
    let candidates: Vec<PathBuf> = match program.contains('/') {
        true => vec![cwd.join(program)],
        false => std::env::split_paths(path).map(|dir| cwd.join(dir).join(program)).collect(),
    };
    if let Some(found) = candidates.iter().find(|candidate| files::is_executable(candidate)) {
        let missing = interpreter(found).filter(|path| !files::is_executable(&cwd.join(path)));
        return missing.map_or(Ok(()), |missing| {
            Err(Error::usage(format!(
                "{program:?} needs the interpreter {missing:?}, which was not found"
            ))
            .hint("correct its first line; a \\r there means that it has Windows line endings"))
        });
    }
    if program.contains('/') && cwd.join(program).is_dir() {
        return Err(Error::usage(format!("{program:?} is a directory, not a program"))
            .hint("to start in it, use --cwd"));
    }
    if candidates.iter().any(|candidate| candidate.is_file()) {
        return Err(Error::usage(format!("the program {program:?} is not executable"))
            .hint("`chmod +x` it, or put its interpreter before it"));
    }
    Err(Error::usage(format!("the program {program:?} was not found")).hint(
        match program.contains([' ', '|', ';', '&', '=']) {
            true => "give each argument as a word of its own, or use a shell: -- sh -c '…'",
            false => "check its spelling, and that it is on your PATH",
        },
    ))
}

/// The program named by a script's first line.
fn interpreter(script: &Path) -> Option<String> {
    let mut head = Vec::new();
    std::fs::File::open(script).ok()?.take(256).read_to_end(&mut head).ok()?;
    let line = head.strip_prefix(b"#!")?.split(|byte| *byte == b'\n').next()?;
    let mut words = str::from_utf8(line).ok()?.split([' ', '\t']);
    words.find(|word| !word.is_empty()).map(str::to_owned)
}

/// Returns the path of the caller's own ttypool, or else of this one.
pub fn cli_bin(origin: &Origin) -> Bytes {
    let own_path = || ttypool_os::process::installed_executable().ok().map(PathBuf::into_os_string);
    origin.cli_bin.clone().or_else(|| own_path().map(Bytes::from)).unwrap_or_default()
}

/// Whether `given` is another name for `directory`, as through a symbolic link.
fn leads_to(given: &Bytes, directory: &str) -> bool {
    let given = Path::new(given.as_os_str());
    given.is_absolute() && given.canonicalize().is_ok_and(|real| real == Path::new(directory))
}

/// A caller in a git hook or alias has variables that tie git to the caller's own checkout. In
/// another one, they would put that one's commits on the caller's branch.
fn leave_git_variables_behind(context: &mut Context, cwd: &Path) {
    if !context.env.iter().any(|(name, _)| git::is_repository_variable(&name.0)) {
        return;
    }
    let git_around =
        |directory: &Path| Some(Checkout::around(&directory.canonicalize().ok()?)?.git);
    let callers = context.var("PWD").and_then(|given| git_around(given.as_os_str().as_ref()));
    if git_around(cwd).is_some_and(|own| Some(own) != callers) {
        context.env.retain(|(name, _)| !git::is_repository_variable(&name.0));
    }
}

/// Turns the caller's context into the one that the program of `record` starts with.
pub fn prepare(
    origin: Origin,
    record: &Record,
    token: &str,
    places: &Places,
    config: &Config,
) -> Result<Context> {
    let binary = cli_bin(&origin);
    let mut context = origin.context;
    markers::remove(&mut context);
    leave_git_variables_behind(&mut context, record.cwd.as_ref());
    context.set_var("TERM", config.term.as_str());
    context.set_var("COLORTERM", "truecolor");
    context.set_var("TERM_PROGRAM", "ttypool");
    context.set_var("TERM_PROGRAM_VERSION", VERSION);
    if !context.var("PWD").is_some_and(|given| leads_to(given, &record.cwd)) {
        context.set_var("PWD", record.cwd.as_str());
    }
    for (name, value) in places.variables() {
        context.set_var(name, value);
    }
    let ports = Ports::of(places);
    if let Some(root) = ports.worktree_around(record.cwd.as_ref()) {
        // If no range can be stored, as on a full disk, the program starts without one.
        let first = ports.first_ports(&[root]).inspect_err(|error| log(error)).unwrap_or_default();
        first.iter().for_each(|port| context.set_var(PORT, port.to_string().as_str()));
    }
    for (name, value) in origin.env {
        context.set_var(&name, value);
    }
    if let Some(agent) = context.var("SSH_AUTH_SOCK").filter(|agent| !agent.0.is_empty()) {
        let link = places.link_ssh_agent(&record.uid, Path::new(agent.as_os_str()))?;
        context.set_var("SSH_AUTH_SOCK", link.into_os_string());
    }
    context.set_var(CLI_BIN, binary);
    context.set_var(TERMINAL_ID, record.id.as_str());
    context.set_var(PANE_TOKEN, token);
    context.set_var(KEEPER_SOCKET, places.keeper_socket(&record.uid)?.into_os_string());
    Ok(context)
}

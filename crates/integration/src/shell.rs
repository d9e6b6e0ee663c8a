//! What a shell is started with, so that it marks its prompts and commands. None of the user's
//! files is changed: ours are in the state directory, and read theirs first.

use std::ffi::OsString;
use std::path::Path;

use ttypool_config::Places;
use ttypool_protocol::launch::Context;
use ttypool_protocol::shell::{is_shell, shell_name};
use ttypool_protocol::{Error, Result};

use crate::ensure_file;

/// This variable names the file with bash's marks. zsh takes it as the sign that marks are wanted.
const BASH_MARKS: &str = "TTYPOOL_BASH_MARKS";
const USERS_ZDOTDIR: &str = "TTYPOOL_ZDOTDIR";
const BASHRC: &str = r#"# Written by ttypool. It reads the user's own file first.
if [ -r ~/.bashrc ]; then . ~/.bashrc; fi
. "$TTYPOOL_BASH_MARKS"
"#;
/// bash prints `PS0` before each command, and takes it from the environment. This one marks the
/// command's start and, in a bash that has no marks yet, has them loaded at the next prompt. So
/// they reach a login shell, and a bash that is started later, as by `exec bash`.
///
/// bash crashes if this assigns to a read-only variable, so a subshell tries first, and picks an
/// unset element if it can. All of it is inside the OSC, since `shopt -u promptvars` prints it raw.
const PS0: &str = concat!(
    r"\e]133;${_ttypool_shown+${_ttypool_shown@P}}${_ttypool_start_mark-",
    "${BASH_VERSINFO[0$(builtin unset PROMPT_COMMAND PS0 PS1 PS2 2>&- && builtin echo 7)]-",
    r"C;aid=ttypool-$$;load=${PROMPT_COMMAND[133]:=",
    r#"_ttypool_status=\\$?; [[ -r \\$TTYPOOL_BASH_MARKS ]] && . "\\$TTYPOOL_BASH_MARKS" "#,
    r"&& _ttypool_prompt \\$_ttypool_status}}}\a",
);

/// Changes `command` and its `context` so that a shell sends marks. Other programs are left alone.
pub fn add_marks(context: &mut Context, command: &mut Vec<String>, places: &Places) -> Result<()> {
    if !is_shell(command) {
        return Ok(());
    }
    let directory = places.wrappers().join(".shells");
    let bash_marks = directory.join("marks.bash");
    let script = include_str!("../shells/marks.bash");
    ensure_file(&bash_marks, &format!("{script}_ttypool_start='{PS0}'\n"))?;
    match shell_name(command) {
        // With any other option, bash would not read this file, or must not read the user's.
        Some("bash") if command[1..].iter().all(|option| option == "-i") => {
            let bashrc = directory.join("bashrc");
            ensure_file(&bashrc, BASHRC)?;
            command.splice(1..1, ["--rcfile".to_owned(), text(&bashrc)?.to_owned()]);
        }
        Some("zsh") => start_zsh_with_our_file(context, command, places)?,
        Some("fish") => {
            let marks = directory.join("fish/vendor_conf.d/ttypool.fish");
            ensure_file(&marks, include_str!("../shells/marks.fish"))?;
            let quoted = text(&marks)?.replace('\\', r"\\").replace('\'', r"\'");
            command.insert(1, format!("--init-command=source '{quoted}'"));
        }
        _ => {}
    }
    context.set_var(BASH_MARKS, OsString::from(bash_marks));
    let own = context.var("PS0").map_or(&[][..], |own| &own.0);
    context.set_var("PS0", ttypool_protocol::Bytes([own, PS0.as_bytes()].concat()));
    Ok(())
}

/// Takes out what a caller has from the pool terminal that it runs in.
pub fn remove_marks(context: &mut Context) {
    if context.var(BASH_MARKS).is_some() {
        context.env.retain(|(name, _)| name.0 != BASH_MARKS.as_bytes() && name.0 != b"PS0");
    }
}

/// Makes zsh read our `.zshenv`, which adds the marks and the wrappers if they are wanted.
pub(crate) fn start_zsh_with_our_file(
    context: &mut Context,
    command: &mut Vec<String>,
    places: &Places,
) -> Result<()> {
    let directory = places.wrappers().join(".zsh");
    let own = context.var("ZDOTDIR").cloned();
    if own.as_ref().is_some_and(|own| own.as_os_str() == directory) {
        return Ok(());
    }
    ensure_file(&directory.join("marks.zsh"), include_str!("../shells/marks.zsh"))?;
    ensure_file(&directory.join(".zshenv"), include_str!("../shells/zshenv"))?;
    // With -f it would not read our file either, so that file does the rest of what -f does.
    let given = command.clone();
    command.retain(|word| !["-f", "--no-rcs"].contains(&word.as_str()));
    for letters in
        command.iter_mut().filter(|word| word.starts_with('-') && !word.starts_with("--"))
    {
        letters.retain(|letter| letter != 'f');
    }
    if *command != given {
        context.set_var("TTYPOOL_ZSH_NO_RCS", "1");
    }
    if let Some(own) = own {
        context.set_var(USERS_ZDOTDIR, own);
    }
    context.set_var("ZDOTDIR", OsString::from(directory));
    Ok(())
}

fn text(path: &Path) -> Result<&str> {
    path.to_str().ok_or_else(|| Error::failed("give a shell marks", "the pool's path is not UTF-8"))
}

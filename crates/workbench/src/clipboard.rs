//! Gets what the person has copied to their clipboard, and tells them how far it has come.
//!
//! OSC 52 works over SSH, but some terminals ignore it, tmux does by default, and none says whether
//! it has worked. So a program that can reach the clipboard is run too, where there is one.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use crate::state::Workbench;

const MAX_COPIES: usize = 20;
const OWN_COMMAND: &str = "workbench.copy_command";

/// Each with the variable that is set where it can work.
const DESKTOP_PROGRAMS: [(&str, &[&str]); 4] = [
    ("WAYLAND_DISPLAY", &["wl-copy"]),
    ("DISPLAY", &["xclip", "-selection", "clipboard"]),
    ("DISPLAY", &["xsel", "--clipboard", "--input"]),
    ("WSL_DISTRO_NAME", &["clip.exe"]),
];
/// With `-w`, tmux passes its new buffer on to the terminal around it.
const TMUX: &[&str] = &["tmux", "load-buffer", "-w", "-"];

pub fn is_set(variable: &str) -> bool {
    std::env::var_os(variable).is_some_and(|value| !value.is_empty())
}

/// Runs a program with `text` as its input.
fn feed(words: &[&str], text: &str) -> io::Result<()> {
    let mut command = Command::new(words[0]);
    // Some stay in the background to serve the clipboard, and must outlive this window.
    command.args(&words[1..]).process_group(0);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let written = child.stdin.take().map_or(Ok(()), |mut input| input.write_all(text.as_bytes()));
    match child.wait()? {
        status if status.success() => written,
        status => Err(io::Error::other(format!("it ended with {status}"))),
    }
}

/// Returns words to add to "copied", or why no clipboard has the text.
fn deliver(own_command: &str, text: &str) -> Result<&'static str, String> {
    if !own_command.is_empty() {
        let fed = feed(&["sh", "-c", own_command], text);
        return fed.map(|()| "").map_err(|error| format!("{OWN_COMMAND} failed: {error}"));
    }
    let in_tmux = is_set("TMUX").then(|| feed(TMUX, text));
    let on_mac =
        (cfg!(target_os = "macos") && !is_set("SSH_CONNECTION")).then_some(&["pbcopy"][..]);
    let usable = DESKTOP_PROGRAMS.iter().filter(|(variable, _)| is_set(variable));
    if usable.map(|(_, words)| *words).chain(on_mac).any(|words| feed(words, text).is_ok()) {
        return Ok("");
    }
    match in_tmux {
        Some(Ok(())) => Ok(" to tmux, which passes it to your terminal"),
        Some(Err(_)) => Err("tmux did not take it; in tmux, `set -g set-clipboard on`".to_owned()),
        None if is_set("STY") => Err(format!("screen passes no copy on; set {OWN_COMMAND}")),
        None => Ok(" by OSC 52, which your terminal must allow"),
    }
}

impl Workbench {
    pub fn copy(&mut self, text: String) {
        self.window.copy(&text);
        self.copies.retain(|earlier| *earlier != text);
        self.copies.insert(0, text.clone());
        self.copies.truncate(MAX_COPIES);
        let amount = match (text.lines().count(), text.chars().count()) {
            (lines @ 2.., _) => format!("{lines} lines"),
            (_, 1) => "1 character".to_owned(),
            (_, characters) => format!("{characters} characters"),
        };
        let own_command = self.settings.copy_command.clone();
        self.calls.work(
            move |_| deliver(&own_command, &text),
            move |workbench, delivered| match delivered {
                Ok(how) => workbench.show_notice(&format!("copied {amount}{how}")),
                Err(why) => workbench.show_error(&format!("copied only here: {why}")),
            },
        );
    }
}

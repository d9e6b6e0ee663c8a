//! From a command line to commands with their flags.

use crate::Result;

/// The tmux commands that the shim knows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    /// Prints a pane's lines, or puts them in a buffer.
    CapturePane,
    /// Forgets a paste buffer.
    DeleteBuffer,
    /// Expands a format for a pane.
    DisplayMessage,
    /// Fails unless the target session exists.
    HasSession,
    /// Ends one pane and its program.
    KillPane,
    /// Ends every pane of the server.
    KillServer,
    /// Ends every pane of a session.
    KillSession,
    /// Ends every pane of a window.
    KillWindow,
    /// Prints a line for each pane of a window, a session or the server.
    ListPanes,
    /// Prints a line for each session of the server.
    ListSessions,
    /// Prints a line for each window of a session or the server.
    ListWindows,
    /// Fills a paste buffer from a file or from standard input.
    LoadBuffer,
    /// Starts a program in the first pane of a new session.
    NewSession,
    /// Starts a program in the first pane of a new window.
    NewWindow,
    /// Types a buffer's text into a pane.
    PasteBuffer,
    /// Changes the name by which targets find a session.
    RenameSession,
    /// Changes the name by which targets find a window.
    RenameWindow,
    /// Asks for another size for a pane.
    ResizePane,
    /// Starts a program again in an existing pane.
    RespawnPane,
    /// Writes a paste buffer to a file or to standard output.
    SaveBuffer,
    /// Asks for an arrangement of a window's panes.
    SelectLayout,
    /// Makes a pane its window's active one, or sets its title.
    SelectPane,
    /// Makes a window its session's active one.
    SelectWindow,
    /// Types text and named keys into a pane.
    SendKeys,
    /// Fills a paste buffer from an argument.
    SetBuffer,
    /// Sets or unsets an option. `set-window-option` is this too.
    SetOption,
    /// Prints a paste buffer's text.
    ShowBuffer,
    /// Prints options. `show-window-options` is this too.
    ShowOptions,
    /// Starts a program in a new pane of an existing window.
    SplitWindow,
    /// Waits until a channel is signalled, or signals it.
    WaitFor,
}

/// Each row has a command, its name, its alias, its flags, and the least and the most arguments. A
/// colon follows a flag that takes a value.
#[rustfmt::skip]
const VERBS: [(Verb, &str, &str, &str, usize, usize); 32] = {
    const ANY: usize = usize::MAX;
    [
        (Verb::CapturePane, "capture-pane", "capturep", "b:eE:JNpqS:t:", 0, 0),
        (Verb::DeleteBuffer, "delete-buffer", "deleteb", "b:", 0, 0),
        (Verb::DisplayMessage, "display-message", "display", "F:pt:", 0, 1),
        (Verb::HasSession, "has-session", "has", "t:", 0, 0),
        (Verb::KillPane, "kill-pane", "killp", "t:", 0, 0),
        (Verb::KillServer, "kill-server", "", "", 0, 0),
        (Verb::KillSession, "kill-session", "", "t:", 0, 0),
        (Verb::KillWindow, "kill-window", "killw", "t:", 0, 0),
        (Verb::ListPanes, "list-panes", "lsp", "aF:f:st:", 0, 0),
        (Verb::ListSessions, "list-sessions", "ls", "F:f:", 0, 0),
        (Verb::ListWindows, "list-windows", "lsw", "aF:f:t:", 0, 0),
        (Verb::LoadBuffer, "load-buffer", "loadb", "b:", 1, 1),
        (Verb::NewSession, "new-session", "new", "c:de:F:n:Ps:x:y:", 0, ANY),
        (Verb::NewWindow, "new-window", "neww", "c:de:F:n:Pt:", 0, ANY),
        (Verb::PasteBuffer, "paste-buffer", "pasteb", "b:dprt:", 0, 0),
        (Verb::RenameSession, "rename-session", "rename", "t:", 1, 1),
        (Verb::RenameWindow, "rename-window", "renamew", "t:", 1, 1),
        (Verb::ResizePane, "resize-pane", "resizep", "DLRt:Ux:y:", 0, 1),
        (Verb::RespawnPane, "respawn-pane", "respawnp", "c:e:kt:", 0, ANY),
        (Verb::SaveBuffer, "save-buffer", "saveb", "ab:", 1, 1),
        (Verb::SelectLayout, "select-layout", "selectl", "Et:", 0, 1),
        (Verb::SelectPane, "select-pane", "selectp", "P:T:t:", 0, 0),
        (Verb::SelectWindow, "select-window", "selectw", "t:", 0, 0),
        (Verb::SendKeys, "send-keys", "send", "HlN:t:", 0, ANY),
        (Verb::SetBuffer, "set-buffer", "setb", "ab:", 1, 1),
        (Verb::SetOption, "set-option", "set", "agpqst:uw", 1, 2),
        (Verb::SetOption, "set-window-option", "setw", "agqt:u", 1, 2),
        (Verb::ShowBuffer, "show-buffer", "showb", "b:", 0, 0),
        (Verb::ShowOptions, "show-options", "show", "Agpqst:vw", 0, 1),
        (Verb::ShowOptions, "show-window-options", "showw", "gt:v", 0, 1),
        (Verb::SplitWindow, "split-window", "splitw", "bc:de:fF:hl:p:Pt:v", 0, ANY),
        (Verb::WaitFor, "wait-for", "wait", "S", 1, 1),
    ]
};

/// The starts of tmux's other commands, which must not be taken for a short form of ours.
const AMBIGUOUS: [&str; 5] = ["display-", "list-", "respawn-", "resize-", "set-"];
const GLOBAL_FLAGS: &str = "2f:lL:NqS:T:uvV";

/// The flags of a command in the order given, each with its value.
#[derive(Debug, Clone, Default)]
pub struct Flags(Vec<(char, String)>);

impl Flags {
    /// Takes the flags off the start of `words`.
    fn take(words: &mut &[String], known: &str) -> Result<Self> {
        let mut flags = Vec::new();
        while let Some(word) = words.first().filter(|word| word.starts_with('-') && word.len() > 1)
        {
            *words = &words[1..];
            if word == "--" {
                break;
            }
            for (at, flag) in word.char_indices().skip(1) {
                let place = match known.find(flag) {
                    Some(place) if flag != ':' => place,
                    _ => return Err(format!("unknown flag -{flag}")),
                };
                if !known[place + 1..].starts_with(':') {
                    flags.push((flag, String::new()));
                    continue;
                }
                let value = match &word[at + 1..] {
                    "" => words.split_off_first().ok_or(format!("-{flag} expects an argument"))?,
                    attached => attached,
                };
                flags.push((flag, value.to_owned()));
                break;
            }
        }
        Ok(Self(flags))
    }

    /// Whether the flag was given, with or without a value.
    pub fn has(&self, flag: char) -> bool {
        self.get(flag).is_some()
    }

    /// Returns the flag's last value, which is empty for a flag that takes none.
    pub fn get(&self, flag: char) -> Option<&str> {
        self.all(flag).last()
    }

    /// Returns every value of a flag that may be repeated, such as `-e`.
    pub fn all(&self, flag: char) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(own, _)| *own == flag).map(|(_, value)| value.as_str())
    }
}

/// One command whose flags and number of arguments have been checked.
#[derive(Debug, Clone)]
pub struct Command {
    /// This is the same for a command's name, its alias and any short form of it.
    pub verb: Verb,
    /// This is the full name, which errors show.
    pub name: &'static str,
    /// Only flags that the command takes are here.
    pub flags: Flags,
    /// These are the words after the flags.
    pub arguments: Vec<String>,
}

impl Command {
    fn parse(mut words: &[String]) -> Result<Self> {
        let typed = words.split_off_first().map_or("", String::as_str);
        let mut starting = VERBS.iter().filter(|verb| verb.1.starts_with(typed));
        let is_ambiguous = AMBIGUOUS.iter().any(|start| start.starts_with(typed));
        let by_start = match (starting.next(), starting.next()) {
            (Some(only), None) if !is_ambiguous => Some(only),
            _ => None,
        };
        let named = VERBS
            .iter()
            .find(|verb| !typed.is_empty() && [verb.1, verb.2].contains(&typed))
            .or(by_start);
        let &(verb, name, _, known, least, most) = named.ok_or_else(|| {
            format!("unknown command: {typed} (ttypool's tmux shim does not support it)")
        })?;
        let flags =
            Flags::take(&mut words, known).map_err(|cause| format!("command {name}: {cause}"))?;
        match words.len() {
            count if count < least => {
                Err(format!("command {name}: too few arguments (need at least {least})"))
            }
            count if count > most => {
                Err(format!("command {name}: too many arguments (need at most {most})"))
            }
            _ => Ok(Self { verb, name, flags, arguments: words.to_vec() }),
        }
    }
}

/// Everything after `tmux` on one command line.
#[derive(Debug, Clone)]
pub struct Line {
    /// These flags come before the first command, as `-L` does.
    pub flags: Flags,
    /// These are to run in order. There are none only with `-V`.
    pub commands: Vec<Command>,
}

impl Line {
    /// Splits a command line into commands. A word that is or ends in `;` ends a command, unless a
    /// backslash stands before that.
    pub fn parse(mut words: &[String]) -> Result<Self> {
        let flags =
            Flags::take(&mut words, GLOBAL_FLAGS).map_err(|cause| format!("tmux: {cause}"))?;
        let mut groups = vec![Vec::new()];
        for word in words {
            let (text, ends) = match word.strip_suffix(';') {
                Some(rest) if rest.ends_with('\\') => {
                    (format!("{};", &rest[..rest.len() - 1]), false)
                }
                rest => (rest.unwrap_or(word).to_owned(), rest.is_some()),
            };
            groups
                .last_mut()
                .into_iter()
                .for_each(|group| group.extend((!ends || !text.is_empty()).then(|| text.clone())));
            groups.extend(ends.then(Vec::new));
        }
        groups.retain(|group| !group.is_empty());
        if groups.is_empty() && !flags.has('V') {
            return Err("ttypool's tmux shim cannot attach; `ttypool` shows the team".to_owned());
        }
        Ok(Self {
            flags,
            commands: groups.iter().map(|group| Command::parse(group)).collect::<Result<_>>()?,
        })
    }

    /// Whether the shim must read its standard input for this line, which only `load-buffer -`
    /// needs.
    pub fn reads_stdin(&self) -> bool {
        self.commands
            .iter()
            .any(|command| command.verb == Verb::LoadBuffer && command.arguments == ["-"])
    }
}

//! The tables of commands. The keys, the hints, help, the palette and the docs all come from them.

mod copy;
mod overlays;
mod prefix;

use ttypool_protocol::layout::{Shape, Side};

pub use self::copy::{Copying, Motion, Stop, WordKind};

/// The part of the workbench in which a key has its meaning.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum KeyContext {
    Prefix,
    /// The commands of `Prefix`, without the prefix. They have keys only if the user binds some.
    Direct,
    List,
    Terminals,
    Sidebar,
    Inbox,
    Queue,
    Board,
    Review,
    Compare,
    Form,
    Confirm,
    Copy,
    /// The commands of `Copy`, with emacs's keys.
    CopyEmacs,
}

impl KeyContext {
    /// Every context, with its name in the config and its heading in help.
    pub const ALL: [(Self, &str, &str); 14] = [
        (Self::Prefix, "prefix", "After the prefix"),
        (Self::Direct, "direct", "With no prefix"),
        (Self::List, "list", "In any list"),
        (Self::Terminals, "terminals", "In the picker, the manager and the sidebar"),
        (Self::Sidebar, "sidebar", "In the sidebar"),
        (Self::Inbox, "inbox", "In the inbox"),
        (Self::Queue, "queue", "In a terminal's queue of prompts"),
        (Self::Board, "board", "On the board"),
        (Self::Review, "review", "In a review"),
        (Self::Compare, "compare", "In a comparison of tries"),
        (Self::Form, "form", "In a form"),
        (Self::Confirm, "confirm", "When asked to confirm"),
        (Self::Copy, "copy", "In copy mode"),
        (Self::CopyEmacs, "copy_emacs", "In copy mode, with emacs's keys"),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL.iter().find(|(own, ..)| *own == self).map_or("", |(_, name, _)| name)
    }

    pub fn commands(self) -> impl Iterator<Item = &'static Command> {
        let table = match self {
            Self::Prefix | Self::Direct => prefix::TABLE,
            Self::Copy | Self::CopyEmacs => copy::TABLE,
            _ => overlays::TABLE,
        };
        let shares_table = matches!(self, Self::Direct | Self::CopyEmacs);
        table.iter().filter(move |command| shares_table || command.context == self)
    }
}

/// A direction through a list or a text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Way {
    #[default]
    Forward,
    Backward,
}

impl Way {
    pub fn sign(self) -> i32 {
        if self == Self::Forward { 1 } else { -1 }
    }

    /// Returns this way if `turn` is forward, and the opposite one if it is backward.
    pub fn turned(self, turn: Self) -> Self {
        if self == turn { Self::Forward } else { Self::Backward }
    }

    /// Returns the other positions in a ring of `count`, starting with the neighbour of `from`.
    pub fn around(self, from: usize, count: usize) -> impl Iterator<Item = usize> {
        (1..count).map(move |n| (from + if self == Self::Forward { n } else { count - n }) % count)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Action {
    NextInInbox, Inbox, Picker, Manager, Sidebar, ToggleSidebar, Palette, Help, Search, Detach,
    Messages, EditConfig, Redraw,
    Jump(Way), Jumps, NextPane, LastPane, Numbers, NextTab, PreviousTab, LastTab, FlaggedTab(Way), Tabs,
    Workspaces, Workspace(Way), LastWorkspace,
    Create, NewTab, Split(Side), Float, OpenLayout, Zoom, Even, Shape(Shape), NextShape, Resize(Side),
    Swap(Way), Rotate(Way), Mark, Unmark, Join, SwapMarked, TypeInAll, ClosePane, BreakPane,
    NameTab, MoveTab, CloseTab, KillTab, NameWorkspace,
    Copy, CopyAbove, Hints, Paste, Copies, ForgetCopy,
    Prompt, Queue, Edit, Kill, Remove, Restart, Resume, Restore, Retire, Release, Delegate,
    Dismiss, DismissAll, PutOff, Watch, Sleep, Fork, MoveSession, Always, Digest, Usage, Approvals,
    Board, Plan(Plan), Review, Reviewing(Reviewing),
    /// Runs the command at this position in `[workbench.commands]`.
    Run(usize),
    /// Moves the focus or a selection by one step.
    Go(Side),
    /// Chooses a tab, page or option. The number is the key's position among the command's keys,
    /// from 0.
    Nth(usize),
    PageUp, PageDown, Last, Accept, Cancel, Type, Fold, Field(Way), Suggestion(Way), NewLine,
    Motion(Motion), Copying(Copying),
}

/// The actions on epics and worktrees.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Plan {
    New, Run, Assign, Complete, Reopen, Cancel, AutoResume, Land, PullRequest, SendFeedback, Update,
    Sync, Project,
}

/// A review's own actions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Reviewing {
    First, File(Way), Hunk(Way), Match(Way), SideBySide, Turns, New, Refresh, Select, Comment, Send, Undo,
}

pub struct Command {
    context: KeyContext,
    pub action: Action,
    pub name: &'static str,
    keys: &'static str,
    emacs_keys: &'static str,
    pub about: &'static str,
}

impl Command {
    /// Returns its default keys in a context, separated by spaces.
    pub fn default_keys(&self, context: KeyContext) -> &'static str {
        match context {
            KeyContext::Direct => "",
            KeyContext::CopyEmacs => self.emacs_keys,
            _ => self.keys,
        }
    }
}

const fn row(
    context: KeyContext,
    action: Action,
    name: &'static str,
    keys: &'static str,
    about: &'static str,
) -> Command {
    Command { context, action, name, keys, emacs_keys: "", about }
}

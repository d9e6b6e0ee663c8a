//! The table of commands. The keys, the hints, help, the palette and the docs all come from it.

use ttypool_protocol::layout::Side;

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
    Form,
    Confirm,
    Copy,
}

impl KeyContext {
    /// Every context, with its name in the config and its heading in help.
    pub const ALL: [(Self, &str, &str); 11] = [
        (Self::Prefix, "prefix", "After the prefix"),
        (Self::Direct, "direct", "With no prefix"),
        (Self::List, "list", "In any list"),
        (Self::Terminals, "terminals", "In the picker, the manager and the sidebar"),
        (Self::Sidebar, "sidebar", "In the sidebar"),
        (Self::Inbox, "inbox", "In the inbox"),
        (Self::Queue, "queue", "In a terminal's queue of prompts"),
        (Self::Board, "board", "On the board"),
        (Self::Form, "form", "In a form"),
        (Self::Confirm, "confirm", "When asked to confirm"),
        (Self::Copy, "copy", "In copy mode"),
    ];

    pub fn commands(self) -> impl Iterator<Item = &'static Command> {
        let own = if self == Self::Direct { Self::Prefix } else { self };
        TABLE.iter().filter(move |command| command.context == own)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Action {
    NextInInbox, Inbox, Picker, Manager, Sidebar, ToggleSidebar, Palette, Help, Search, Detach,
    Create, NewTab, Split(Side), Float, Zoom, Even, ClosePane, BreakPane, NextPane, Resize(Side),
    NextTab, PreviousTab, NameTab, Workspaces, NameWorkspace,
    Copy, Paste, Prompt, Queue, Edit, Kill, Remove, Restart, Resume, Restore, Release, Delegate, Dismiss, DismissAll,
    Board, Plan(Plan),
    /// Moves the focus, a selection or a cursor by one step.
    Go(Side),
    /// Chooses a tab, page or option. The number is the key's position among the command's keys,
    /// from 0.
    Nth(usize),
    PageUp, PageDown, HalfUp, HalfDown, First, Last, Accept, Cancel, Type,
    LineStart, LineEnd, NextWord, PreviousWord, WordEnd, Select, SelectLines, Find { backward: bool }, FindAgain { reversed: bool },
}

/// The board's own actions.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Plan { New, Run, Assign, Complete, Reopen, AutoResume, Land, Sync, Project }

pub struct Command {
    pub context: KeyContext,
    pub action: Action,
    pub name: &'static str,
    /// The default keys, separated by spaces.
    pub keys: &'static str,
    pub about: &'static str,
}

const fn row(
    context: KeyContext,
    action: Action,
    name: &'static str,
    keys: &'static str,
    about: &'static str,
) -> Command {
    Command { context, action, name, keys, about }
}

#[rustfmt::skip]
pub static TABLE: &[Command] = {
    use Action as A;
    use KeyContext::{Board, Confirm, Copy, Form, Inbox, List, Prefix, Queue, Sidebar, Terminals};
    use Side::{Down, Left, Right, Up};
    &[
        row(Prefix, A::NextInInbox, "attend", "a Space", "Go to the next terminal that needs you"),
        row(Prefix, A::Inbox, "inbox", "i", "Inbox: answer what is waiting"),
        row(Prefix, A::Picker, "picker", "f", "Picker: find a terminal"),
        row(Prefix, A::Manager, "manager", "m", "Manager: all terminals, with a preview"),
        row(Prefix, A::Board, "board", "B", "Board: the project's epics, sessions and worktrees"),
        row(Prefix, A::Sidebar, "sidebar", "s", "Choose from the sidebar"),
        row(Prefix, A::ToggleSidebar, "toggle_sidebar", "b", "Show or hide the sidebar"),
        row(Prefix, A::Create, "create", "t", "New terminal or agent"),
        row(Prefix, A::NewTab, "new_tab", "c", "New tab with a shell"),
        row(Prefix, A::Split(Right), "split_right", "v % |", "Split right with a shell"),
        row(Prefix, A::Split(Down), "split_down", "- \"", "Split down with a shell"),
        row(Prefix, A::Float, "float", "F", "Show or hide the floating terminal"),
        row(Prefix, A::Zoom, "zoom", "z", "Zoom the pane, or back"),
        row(Prefix, A::Even, "even", "=", "Even out the panes"),
        row(Prefix, A::ClosePane, "close_pane", "x", "Close the pane; its terminal keeps running"),
        row(Prefix, A::BreakPane, "break_pane", "!", "Move the pane to a new tab"),
        row(Prefix, A::NextPane, "next_pane", "o", "Focus the next pane"),
        row(Prefix, A::Go(Left), "focus_left", "Left h", "Focus the pane to the left"),
        row(Prefix, A::Go(Right), "focus_right", "Right l", "Focus the pane to the right"),
        row(Prefix, A::Go(Up), "focus_up", "Up k", "Focus the pane above"),
        row(Prefix, A::Go(Down), "focus_down", "Down j", "Focus the pane below"),
        row(Prefix, A::Resize(Left), "resize_left", "H Ctrl-Left", "Move the pane's edge left; repeats"),
        row(Prefix, A::Resize(Right), "resize_right", "L Ctrl-Right", "Move the pane's edge right; repeats"),
        row(Prefix, A::Resize(Up), "resize_up", "K Ctrl-Up", "Move the pane's edge up; repeats"),
        row(Prefix, A::Resize(Down), "resize_down", "J Ctrl-Down", "Move the pane's edge down; repeats"),
        row(Prefix, A::NextTab, "next_tab", "n", "Next tab"),
        row(Prefix, A::PreviousTab, "previous_tab", "p", "Previous tab"),
        row(Prefix, A::Nth(0), "tab", "1 2 3 4 5 6 7 8 9", "Go to that tab"),
        row(Prefix, A::NameTab, "name_tab", ",", "Rename the tab"),
        row(Prefix, A::Workspaces, "workspaces", "w", "Go to a workspace, or make one"),
        row(Prefix, A::NameWorkspace, "name_workspace", "$", "Rename the workspace"),
        row(Prefix, A::Copy, "copy", "[ PageUp", "Copy mode: scroll, search and copy history"),
        row(Prefix, A::Paste, "paste", "]", "Paste what was last copied"),
        row(Prefix, A::Search, "search", "/", "Search every terminal"),
        row(Prefix, A::Prompt, "prompt", "P", "Queue a prompt"),
        row(Prefix, A::Queue, "queue", "Q", "See and cancel the queued prompts"),
        row(Prefix, A::Edit, "edit", "e", "Edit the name and tags"),
        row(Prefix, A::Kill, "kill", "X", "Kill the terminal's program"),
        row(Prefix, A::Restart, "restart", "r", "Restart the terminal"),
        row(Prefix, A::Resume, "resume", "u", "Resume the agent's conversation"),
        row(Prefix, A::Restore, "restore", "R", "Restore what a reboot ended"),
        row(Prefix, A::Release, "disconnect_ai", "D", "Disconnect AI: only you may drive it"),
        row(Prefix, A::Delegate, "hand_back", "G", "Hand it back to the agents"),
        row(Prefix, A::DismissAll, "see_all", "S", "Mark everything as seen"),
        row(Prefix, A::Palette, "palette", ":", "Command palette"),
        row(Prefix, A::Help, "help", "?", "Help"),
        row(Prefix, A::Detach, "detach", "d", "Detach; everything keeps running"),

        row(List, A::Go(Up), "up", "Up Ctrl-P", "Previous"),
        row(List, A::Go(Down), "down", "Down Ctrl-N", "Next"),
        row(List, A::PageUp, "page_up", "PageUp", "A page up"),
        row(List, A::PageDown, "page_down", "PageDown", "A page down"),
        row(List, A::Accept, "open", "Enter", "Open it"),
        row(List, A::Cancel, "close", "Esc Ctrl-C", "Close the list"),

        row(Terminals, A::Split(Right), "split", "Tab", "Open in a split"),
        row(Terminals, A::NewTab, "tab", "Ctrl-T", "Open in a new tab"),
        row(Terminals, A::Float, "float", "Ctrl-O", "Open as the floating terminal"),
        row(Terminals, A::Edit, "edit", "Ctrl-E", "Edit the name and tags"),
        row(Terminals, A::Restart, "restart", "Ctrl-R", "Restart"),
        row(Terminals, A::Kill, "kill", "Ctrl-K", "Kill"),
        row(Terminals, A::Remove, "remove", "Ctrl-X", "Delete a finished terminal and its history"),
        row(Terminals, A::Release, "disconnect_ai", "Ctrl-D", "Disconnect AI"),
        row(Terminals, A::Delegate, "hand_back", "Ctrl-G", "Hand back"),

        row(Sidebar, A::Go(Up), "up", "k", "Previous"),
        row(Sidebar, A::Go(Down), "down", "j", "Next"),
        row(Sidebar, A::Cancel, "close", "q", "Back to the pane"),

        row(Inbox, A::Nth(0), "answer", "1 2 3 4 5 6 7 8 9", "Choose that option"),
        row(Inbox, A::Type, "type", "t", "Type an answer, or the next prompt"),
        row(Inbox, A::Dismiss, "seen", "x", "Mark as seen"),
        row(Inbox, A::Go(Up), "up", "k", "Previous"),
        row(Inbox, A::Go(Down), "down", "j Tab", "Next"),
        row(Inbox, A::PageDown, "page_down", "Space PageDown", "Read on in a long request"),
        row(Inbox, A::PageUp, "page_up", "b PageUp", "Read back"),
        row(Inbox, A::Last, "end", "G End", "Go to the end of a request that has been read"),
        row(Inbox, A::Cancel, "close", "q", "Close the inbox"),

        row(Queue, A::Remove, "cancel", "x", "Cancel the prompt"),
        row(Queue, A::Resume, "continue", "c", "Let the held prompts go on"),
        row(Queue, A::Go(Up), "up", "k", "Previous"),
        row(Queue, A::Go(Down), "down", "j", "Next"),
        row(Queue, A::Cancel, "close", "q", "Close the queue"),

        row(Board, A::NextTab, "next_page", "Tab", "Next page"),
        row(Board, A::PreviousTab, "previous_page", "Shift-Tab", "Previous page"),
        row(Board, A::Nth(0), "page", "1 2 3 4 5", "Go to that page"),
        row(Board, A::Go(Up), "up", "k", "Previous"),
        row(Board, A::Go(Down), "down", "j", "Next"),
        row(Board, A::Go(Left), "left", "Left h", "The lane to the left"),
        row(Board, A::Go(Right), "right", "Right l", "The lane to the right"),
        row(Board, A::Plan(Plan::New), "new", "n", "New epic, worktree or skill"),
        row(Board, A::Edit, "edit", "e", "Edit it"),
        row(Board, A::Plan(Plan::Run), "run", "r", "Run epics, each in a worktree"),
        row(Board, A::Plan(Plan::Assign), "assign", "a", "Assign the epic to a session"),
        row(Board, A::Plan(Plan::Complete), "complete", "c", "Check the epic, and complete it"),
        row(Board, A::Plan(Plan::Reopen), "reopen", "o", "Reopen the epic"),
        row(Board, A::Plan(Plan::AutoResume), "auto_resume", "u", "Turn the session's auto-resume on or off"),
        row(Board, A::Plan(Plan::Land), "land", "L", "Land the worktree"),
        row(Board, A::Remove, "remove", "x", "Remove the worktree"),
        row(Board, A::Plan(Plan::Sync), "sync", "s", "Mirror the skills and agents"),
        row(Board, A::Plan(Plan::Project), "project", "p", "Go to another project"),
        row(Board, A::Cancel, "close", "q", "Close the board"),

        row(Form, A::Go(Down), "next", "Tab Down", "Next field"),
        row(Form, A::Go(Up), "previous", "Shift-Tab Up", "Previous field"),
        row(Form, A::Accept, "submit", "Enter", "Submit"),
        row(Form, A::Cancel, "cancel", "Esc Ctrl-C", "Cancel"),

        row(Confirm, A::Accept, "yes", "y Y", "Yes"),
        row(Confirm, A::Cancel, "no", "n Esc Ctrl-C", "No"),

        row(Copy, A::Go(Left), "left", "Left h", "Left"),
        row(Copy, A::Go(Right), "right", "Right l", "Right"),
        row(Copy, A::Go(Up), "up", "Up k", "Up"),
        row(Copy, A::Go(Down), "down", "Down j", "Down"),
        row(Copy, A::PageUp, "page_up", "PageUp Ctrl-B", "A page up"),
        row(Copy, A::PageDown, "page_down", "PageDown Ctrl-F", "A page down"),
        row(Copy, A::HalfUp, "half_up", "Ctrl-U", "Half a page up"),
        row(Copy, A::HalfDown, "half_down", "Ctrl-D", "Half a page down"),
        row(Copy, A::First, "top", "g", "The first line"),
        row(Copy, A::Last, "bottom", "G", "The last line"),
        row(Copy, A::LineStart, "line_start", "Home 0 ^", "The line's start"),
        row(Copy, A::LineEnd, "line_end", "End $", "The line's end"),
        row(Copy, A::NextWord, "next_word", "w", "The next word"),
        row(Copy, A::PreviousWord, "previous_word", "b", "The previous word"),
        row(Copy, A::WordEnd, "word_end", "e", "The word's end"),
        row(Copy, A::Find { backward: false }, "search_down", "/", "Search down, and on from the top"),
        row(Copy, A::Find { backward: true }, "search_up", "?", "Search up, and on from the bottom"),
        row(Copy, A::FindAgain { reversed: false }, "next_match", "n", "The next match"),
        row(Copy, A::FindAgain { reversed: true }, "previous_match", "N", "The previous match"),
        row(Copy, A::Select, "select", "v Space", "Begin a selection"),
        row(Copy, A::SelectLines, "select_lines", "V", "Begin a selection of lines"),
        row(Copy, A::Accept, "copy", "y Enter", "Copy the selection, or the line, and leave"),
        row(Copy, A::Cancel, "leave", "q Esc Ctrl-C", "Drop the selection, or leave"),
    ]
};

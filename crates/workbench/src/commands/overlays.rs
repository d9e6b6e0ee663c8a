//! The commands of lists, forms and the other overlays.

use ttypool_protocol::layout::Side;

use super::{Action, Command, KeyContext, Plan, Reviewing, Way, row};

#[rustfmt::skip]
pub static TABLE: &[Command] = {
    use Action as A;
    use KeyContext::{Board, Confirm, Form, Inbox, List, Queue, Review, Sidebar, Terminals};
    use Reviewing as R;
    use Side::{Down, Left, Right, Up};
    use Way::{Backward, Forward};
    &[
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
        row(Sidebar, A::Fold, "fold", "Space", "Fold the group, or unfold it"),
        row(Sidebar, A::Cancel, "close", "q", "Back to the pane"),

        row(Inbox, A::Nth(0), "answer", "1 2 3 4 5 6 7 8 9", "Choose that option"),
        row(Inbox, A::Type, "type", "t", "Type an answer, or the next prompt"),
        row(Inbox, A::Dismiss, "seen", "x", "Mark as seen"),
        row(Inbox, A::PutOff, "put_off", "z", "Put it off for 15 minutes"),
        row(Inbox, A::Review, "review", "v", "Review what the agent has changed"),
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
        row(Board, A::Review, "review", "v", "Review what the card's agent has changed"),
        row(Board, A::Plan(Plan::Land), "land", "L", "Land the worktree"),
        row(Board, A::Remove, "remove", "x", "Remove the worktree"),
        row(Board, A::Plan(Plan::Sync), "sync", "s", "Mirror the skills and agents"),
        row(Board, A::Plan(Plan::Project), "project", "p", "Go to another project"),
        row(Board, A::Cancel, "close", "q", "Close the board"),

        row(Review, A::Go(Up), "up", "k Up", "Previous line"),
        row(Review, A::Go(Down), "down", "j Down", "Next line"),
        row(Review, A::Go(Left), "left", "h Left", "Scroll to the left"),
        row(Review, A::Go(Right), "right", "l Right", "Scroll to the right"),
        row(Review, A::PageUp, "page_up", "b PageUp", "A page up"),
        row(Review, A::PageDown, "page_down", "Space PageDown", "A page down"),
        row(Review, A::Reviewing(R::First), "top", "g Home", "The first line"),
        row(Review, A::Last, "bottom", "G End", "The last line"),
        row(Review, A::Reviewing(R::Hunk(Forward)), "next_hunk", "]", "Next hunk"),
        row(Review, A::Reviewing(R::Hunk(Backward)), "previous_hunk", "[", "Previous hunk"),
        row(Review, A::Reviewing(R::File(Forward)), "next_file", "Tab }", "Next file"),
        row(Review, A::Reviewing(R::File(Backward)), "previous_file", "Shift-Tab {", "Previous file"),
        row(Review, A::Search, "search", "/", "Search"),
        row(Review, A::Reviewing(R::Match(Forward)), "next_match", "n", "Next match"),
        row(Review, A::Reviewing(R::Match(Backward)), "previous_match", "N", "Previous match"),
        row(Review, A::Reviewing(R::SideBySide), "side_by_side", "s", "Side by side, or unified"),
        row(Review, A::Reviewing(R::Turns), "turns", "t", "Choose a turn"),
        row(Review, A::Reviewing(R::New), "new", "w", "Only what is new since your last look, or all"),
        row(Review, A::Reviewing(R::Refresh), "refresh", "r", "Read the changes again"),
        row(Review, A::Dismiss, "seen", "x", "Mark the file as seen, or take that back"),
        row(Review, A::Reviewing(R::Select), "select", "v", "Select lines for a comment"),
        row(Review, A::Reviewing(R::Comment), "comment", "c", "Comment on the line or the selection"),
        row(Review, A::Remove, "remove_comment", "d", "Delete the comment"),
        row(Review, A::Reviewing(R::Send), "send", "S", "Send the comments to the agent"),
        row(Review, A::Reviewing(R::Undo), "undo", "u", "Undo the turn that is shown"),
        row(Review, A::Edit, "edit", "e", "Open the file in your editor, at the line"),
        row(Review, A::Retire, "retire", "E", "Land the work or discard it, and close the session"),
        row(Review, A::Cancel, "close", "q Esc Ctrl-C", "Close the review"),

        row(Form, A::Field(Forward), "next", "Tab", "Complete a directory, or go to the next field"),
        row(Form, A::Field(Backward), "previous", "Shift-Tab", "Previous field"),
        row(Form, A::Go(Down), "down", "Down", "Next line or field"),
        row(Form, A::Go(Up), "up", "Up", "Previous line or field"),
        row(Form, A::Suggestion(Forward), "next_suggestion", "Ctrl-N", "Take the next suggested directory"),
        row(Form, A::Suggestion(Backward), "previous_suggestion", "Ctrl-P", "Take the previous one"),
        row(Form, A::NewLine, "new_line", "Alt-Enter Ctrl-J", "Start a new line in a prompt"),
        row(Form, A::Accept, "submit", "Enter", "Submit"),
        row(Form, A::Cancel, "cancel", "Esc Ctrl-C", "Cancel"),

        row(Confirm, A::Accept, "yes", "y Y", "Yes"),
        row(Confirm, A::Cancel, "no", "n Esc Ctrl-C", "No"),
    ]
};

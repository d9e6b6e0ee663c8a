//! An item that is about a project's work, and has no terminal.

use ttypool_protocol::ops::{InboxItem, WaitingWork, WorkCause};

use crate::commands::{Action, Plan};
use crate::overlays::board::Tree;
use crate::overlays::review;
use crate::project::Project;
use crate::state::Workbench;

/// Returns all that the person should read of it.
pub fn text(item: &InboxItem) -> &str {
    let details = item.work.as_ref().map(|work| &work.details).filter(|text| !text.is_empty());
    details.or(item.reason.as_ref()).map_or("", String::as_str)
}

pub fn hints(work: &WaitingWork) -> Vec<(Action, &'static str)> {
    match work.cause {
        WorkCause::Tries => vec![(Action::Review, "compare")],
        WorkCause::Unlanded => vec![(Action::Review, "review"), (Action::Plan(Plan::Land), "land")],
        WorkCause::FailedCheck | WorkCause::Review => {
            vec![
                (Action::Plan(Plan::SendFeedback), "send to the agent"),
                (Action::Review, "review"),
            ]
        }
    }
}

/// `item_id` is that of the item which the person has been shown.
pub fn act(action: Action, work: WaitingWork, item_id: Option<String>, workbench: &mut Workbench) {
    let project = Project { endpoint: work.endpoint_id, path: work.project };
    let tree = Tree { project, name: work.name };
    match (action, work.cause) {
        (Action::Accept | Action::Review | Action::Plan(Plan::Land), WorkCause::Tries) => {
            review::compare(workbench, tree.project, tree.name);
        }
        (Action::Plan(Plan::SendFeedback), WorkCause::FailedCheck | WorkCause::Review) => {
            tree.send_feedback(item_id, workbench);
        }
        (Action::Accept | Action::Review | Action::Plan(Plan::Land), _) => {
            tree.act(action, workbench)
        }
        _ => {}
    }
}

//! The failed checks and the reviews of a pull request, to read before they go to the agent.

use ttypool_protocol::ops::{Reviewed, ShowPullRequest};
use ttypool_protocol::pull_request::Feedback;

use super::board::Tree;
use super::reader::Reader;
use super::{Event, Next, Overlay};
use crate::canvas::Canvas;
use crate::commands::{Action, KeyContext, Plan};
use crate::state::Workbench;

struct FeedbackPage {
    tree: Tree,
    title: String,
    text: String,
    reader: Reader,
}

pub fn open(workbench: &mut Workbench, tree: Tree) {
    let show = ShowPullRequest { scope: tree.project.scope(), name: tree.name.clone() };
    workbench.work_before_keys(
        |client| client.call(show),
        |workbench, shown| {
            let Reviewed { item, feedback } = match shown {
                Ok(shown) => shown,
                Err(error) => return workbench.show_error(&error.with_next_step()),
            };
            let title = item.pull_request.map(|own| own.in_words()).unwrap_or_default();
            let unsent =
                Vec::from_iter(feedback.iter().filter(|own| !own.is_sent).map(Feedback::quoted));
            if unsent.is_empty() {
                return workbench.show_notice(&format!("{title}; there is nothing to send"));
            }
            workbench.open(FeedbackPage {
                tree,
                title,
                text: unsent.join("\n\n"),
                reader: Reader::default(),
            });
        },
    );
}

impl Overlay for FeedbackPage {
    fn contexts(&self) -> &'static [KeyContext] {
        &[KeyContext::Inbox, KeyContext::List]
    }

    fn hints(&self, _: &Workbench) -> Vec<(Action, &'static str)> {
        vec![
            (Action::Plan(Plan::SendFeedback), "send to the agent"),
            (Action::PageDown, "read on"),
            (Action::Cancel, "close"),
        ]
    }

    fn draw(&mut self, canvas: &mut Canvas, workbench: &mut Workbench) {
        let area = canvas.popup(u16::MAX, u16::MAX, &self.title, &workbench.settings);
        self.reader.draw(canvas, area, &self.text, &workbench.settings.theme);
    }

    fn take(&mut self, event: Event, workbench: &mut Workbench) -> Next {
        match event {
            Event::Action(Action::Cancel) => return Next::Close,
            Event::Action(Action::Plan(Plan::SendFeedback)) => {
                self.tree.clone().send_feedback(None, workbench);
                return Next::Close;
            }
            Event::Action(action) => _ = self.reader.scroll(action),
            _ => {}
        }
        Next::Stay
    }
}

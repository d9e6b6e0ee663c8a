//! Carrying out the actions of an [`Answerer`].

use tokio::sync::mpsc;
use ttypool_delivery::{AnswerAction, Answered, Answerer};
use ttypool_protocol::{QuestionId, Result};

use super::SessionHandle;

impl SessionHandle {
    /// Types the answer. The id of its question goes to `client` first. The caller holds the lock for answers.
    pub(crate) async fn answer(
        &self,
        mut answerer: Answerer,
        client: &mpsc::Sender<QuestionId>,
    ) -> Result<Answered> {
        let answered = loop {
            let mut look = match self.look().await {
                Ok(look) => look,
                Err(_) if self.terminal.read(|record| answerer.is_given(&record.session)) => {
                    break Answered::Taken;
                }
                Err(error) => return Err(error),
            };
            let action = answerer.step(&look.view())?;
            match action {
                AnswerAction::Announce(question) => {
                    let _ = client.send(question).await;
                    // The id must be on its way before the key is, for a second try to have it.
                    tokio::task::yield_now().await;
                }
                AnswerAction::Write(write) => {
                    let outcome = self.write(&mut look.link, write).await?;
                    look.record.read_session(self.pool.agents(), |_, context| {
                        answerer.note_written(outcome, context)
                    })?;
                }
                AnswerAction::Wait(wait) => look.wait(wait).await,
                AnswerAction::Finish(answered) => break answered,
            }
        };
        // The journal tells of the keys, but is not synced. So the record is stored with them.
        self.record_fact(|edit| edit.require_saving()).await;
        Ok(answered)
    }
}

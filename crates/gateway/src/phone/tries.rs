//! The tries of an action. The page sends one again, with the same id, until it hears back or the
//! person stops it.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::{Extension, Json};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;
use ttypool_protocol::{Code, Error, RequestId, Result};

use super::PhoneServer;
use super::action_log::{ActionState, TrackedAction};
use super::actions::{Action, Performer};
use super::guard::{JsonBody, PairedDevice};
use crate::daemon_client::DaemonClient;
use crate::http::Failure;

const MAX_ID_BYTES: usize = 64;
/// The page hears of a longer action, such as a landing with its checks, that it is running.
const REPORT_AFTER: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
pub struct ActionId {
    id: String,
    /// When the page first sent the action, by this machine's clock.
    first_tried_at: Option<Timestamp>,
}

/// One try of an action.
#[derive(Deserialize)]
pub struct ActionTry {
    #[serde(flatten)]
    id: ActionId,
    /// The try does not begin after this time, by this machine's clock.
    expires_at: Option<Timestamp>,
    /// A terminal or, for new work, a machine.
    target: String,
    #[serde(flatten)]
    action: Action,
}

#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    state: ActionState,
    /// The page sets its idea of this machine's clock by it.
    now: Timestamp,
}

fn report(state: ActionState) -> Json<Report> {
    Json(Report { state, now: ttypool_protocol::now() })
}

impl ActionId {
    /// Returns the action's record, and an id for it that no other device can use.
    fn find(
        &self,
        server: &PhoneServer,
        device: &PairedDevice,
    ) -> Result<(Arc<TrackedAction>, RequestId)> {
        device.require_control()?;
        if !(1..=MAX_ID_BYTES).contains(&self.id.len()) {
            return Err(Error::usage(format!("an action's id needs 1 to {MAX_ID_BYTES} bytes")));
        }
        let id = device.request_id(&self.id);
        Ok((server.action_log.find_or_add(&id, self.first_tried_at), id))
    }
}

impl PairedDevice {
    /// No device can name the action of another.
    pub(super) fn request_id(&self, action: &str) -> RequestId {
        format!("{}-{action}", self.0.id).into()
    }
}

impl ActionTry {
    /// Carries out the action, unless the try has expired, or the action has been stopped or has
    /// already run.
    fn run(self, tracked: &TrackedAction, id: RequestId, daemon: &DaemonClient) -> Result<()> {
        self.action.await_machine(&self.target, daemon)?;
        let has_expired = self.expires_at.is_some_and(|at| at < ttypool_protocol::now());
        let Some(attempt) = (!has_expired).then(|| tracked.begin()).flatten() else {
            return Ok(());
        };
        let performed = self.action.perform(self.target, &Performer { daemon, id, attempt });
        tracked.finish(match &performed {
            Ok(done) => ActionState::Done(done.clone()),
            Err(error) if matches!(error.code, Code::Unreachable | Code::Timeout) => {
                ActionState::Unknown
            }
            Err(error) => ActionState::Refused { message: error.message.clone() },
        });
        performed.map(drop)
    }
}

pub(super) async fn act(
    State(server): State<Arc<PhoneServer>>,
    Extension(device): Extension<PairedDevice>,
    JsonBody(attempt): JsonBody<ActionTry>,
) -> Result<Json<Report>, Failure> {
    if attempt.action.needs_whole_pool() {
        device.require_whole_pool()?;
    }
    let attempt = ActionTry { target: device.allowed_target(attempt.target)?, ..attempt };
    let (tracked, id) = attempt.id.find(&server, &device)?;
    if !matches!(tracked.state(), ActionState::NotRun | ActionState::Unknown) {
        let _ = timeout(REPORT_AFTER, tracked.settled()).await;
        return Ok(report(tracked.state()));
    }
    // The action has a task of its own, so that its result is recorded even if the page hangs up.
    let own_tracked = Arc::clone(&tracked);
    let mut task = tokio::spawn(async move {
        server.with_daemon(move |daemon| attempt.run(&own_tracked, id, daemon)).await
    });
    loop {
        match timeout(REPORT_AFTER, &mut task).await {
            Ok(ended) => {
                break ended.map_err(|error| Error::failed("finish the action", error))??;
            }
            Err(_) if tracked.state() == ActionState::Running => break,
            Err(_) => {}
        }
    }
    Ok(report(tracked.state()))
}

/// Makes sure that the action does not run from now on, and says whether it already has.
pub(super) async fn stop(
    State(server): State<Arc<PhoneServer>>,
    Extension(device): Extension<PairedDevice>,
    JsonBody(id): JsonBody<ActionId>,
) -> Result<Json<Report>, Failure> {
    let (tracked, _) = id.find(&server, &device)?;
    tracked.stop();
    Ok(report(tracked.settled().await))
}

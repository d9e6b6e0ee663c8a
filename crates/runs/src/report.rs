//! What an agent's report does to its epic.

use ttypool_protocol::RunId;
use ttypool_protocol::plan::{Epic, Lane, Report};

use crate::run::Run;

/// What follows from a report.
#[derive(Debug, Clone, PartialEq)]
pub enum ReportEffect {
    /// The run with this id has claimed the epic, and decides what follows.
    GiveToRun(RunId),
    /// It takes a run to see a check through, and to put a blocked epic in the inbox.
    StartRun,
    /// The epic gets this status at once.
    SetStatus(Lane),
    /// Only the summary is kept.
    KeepSummary,
}

impl ReportEffect {
    /// `run` is the epic's, if it has one. `has_check` is also true of a check that lacks trust.
    pub fn of(report: &Report, epic: &Epic, run: Option<&Run>, has_check: bool) -> Self {
        match run.filter(|run| run.is_wanted_by(epic)) {
            Some(run) if !run.is_queued() => Self::GiveToRun(run.id.clone()),
            _ if epic.status == Lane::Completed => Self::KeepSummary,
            _ if report.is_blocked || (report.is_completed && has_check) => Self::StartRun,
            _ if report.is_completed => Self::SetStatus(Lane::Completed),
            Some(_) => Self::KeepSummary,
            None => Self::SetStatus(Lane::InProgress),
        }
    }
}

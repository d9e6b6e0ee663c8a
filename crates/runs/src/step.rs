//! The stage that follows once a run's step has ended.

use std::path::PathBuf;

use jiff::Timestamp;
use ttypool_protocol::Error;
use ttypool_protocol::plan::{Conflict, Lane};

use crate::failure::Failure;
use crate::run::{Mode, Pause, Run, Stage};
use crate::verdict::{Limits, TurnEnd};
use crate::wording;

/// How a step has ended.
#[derive(Debug, Clone)]
pub enum Input {
    /// The run's work can begin in this directory.
    Prepared(PathBuf),
    /// Its turn is over, and what its agent wrote in that turn has been taken in.
    TurnEnded {
        /// How the turn ended.
        end: TurnEnd,
        /// The epic's status by now.
        epic_status: Lane,
        /// The settings by now.
        limits: Limits,
    },
    /// Its rest is over, and its epic has this status.
    Rested(Lane),
    /// Its check has passed or was not needed, and its epic has this status.
    Checked(Lane),
    /// Its work is not good enough to complete or to land.
    Rejected {
        /// What is wrong with the work.
        problem: Problem,
        /// Whether its agent is running.
        has_agent: bool,
        /// The settings by now.
        limits: Limits,
    },
    /// Its worktree has landed, or had nothing to land.
    Landed,
    /// Its epic is completed, or it is a try that has been discarded.
    Closed,
    /// The step has failed for a cause that the person can mend.
    Obstructed(Error),
    /// The step has failed for any other cause.
    Failed(Error),
}

/// What is wrong with a run's work.
#[derive(Debug, Clone)]
pub enum Problem {
    /// A check has failed.
    Check(Failure),
    /// The work cannot be merged.
    Conflict {
        /// The branch on which it is to land.
        base: String,
        /// The files that are in the way.
        conflict: Conflict,
    },
}

/// What every decision needs to know.
#[derive(Debug, Clone, Copy)]
pub struct Context {
    /// The time of the decision.
    pub now: Timestamp,
    /// Whether the run's session has a terminal.
    pub has_terminal: bool,
}

/// What has to be done before a [`Change`] is stored, so that a daemon's death cannot lose it.
#[derive(Debug, Clone, PartialEq)]
pub enum Effect {
    /// Logs that the run is given up, and puts its terminal in the inbox, if it has one.
    TellGivenUp {
        /// A whole sentence that names the epic.
        reason: String,
        /// When it was given up.
        since: Timestamp,
    },
}

/// A decision that is still to be stored, with [`crate::Runs::commit`].
#[derive(Debug)]
pub struct Change {
    pub(crate) before: Run,
    /// `None` at the run's end.
    pub(crate) after: Option<Run>,
    /// What has to be done first.
    pub effect: Option<Effect>,
}

/// Where a run goes at the end of a step.
enum Next {
    Stage(Stage),
    /// It stays where it is, and takes the same step again after the pause.
    Pause(Pause),
    End,
}

impl Run {
    /// `began` is this run as it was when its step began. Reports may have come since.
    pub(crate) fn decide(&self, began: &Self, input: Input, context: Context) -> Change {
        let mut run = self.clone();
        // A report has had its effect once a turn has ended on it, or it has been checked.
        let is_report_spent = match self.stage {
            Stage::Turn { .. } => true,
            Stage::Checking => self.report == began.report,
            _ => false,
        };
        let mut stage = match run.next(began, input, context.now) {
            Next::Stage(stage) => stage,
            Next::Pause(pause) => {
                run.pause = Some(pause);
                return Change { before: self.clone(), after: Some(run), effect: None };
            }
            Next::End => return Change { before: self.clone(), after: None, effect: None },
        };
        let mut effect = None;
        if let Stage::Stuck { reason, since, is_listed } = &mut stage {
            *is_listed = !context.has_terminal;
            let reason = format!("epic {} was given up: {reason}", self.epic);
            effect = Some(Effect::TellGivenUp { reason, since: *since });
        }
        run.stage = stage;
        run.step += 1;
        if is_report_spent {
            run.report = None;
        }
        Change { before: self.clone(), after: Some(run), effect }
    }

    fn next(&mut self, began: &Self, input: Input, now: Timestamp) -> Next {
        let news = match &self.stage {
            Stage::Turn { news } | Stage::Resting { news, .. } => news.clone(),
            _ => String::new(),
        };
        if let Some(own) = &mut self.as_try {
            own.note_check(&input);
        }
        // A try leaves the completion of its epic to the landing that the person chooses.
        let done = if self.as_try.is_some() { Stage::Tried } else { Stage::Closing };
        Next::Stage(match input {
            // The person is told of a try's worktree that stays, and it is not tried again.
            _ if self.stage == Stage::Discarding => return Next::End,
            Input::Prepared(directory) => {
                self.directory = directory;
                Stage::Turn { news }
            }
            Input::TurnEnded { end, epic_status, limits } => {
                if let TurnEnd::With(outcome, _) = end {
                    self.count_turn(outcome);
                }
                match self.blocked_reason() {
                    _ if epic_status == Lane::Completed && self.lands() => Stage::Checking,
                    _ if epic_status == Lane::Completed => done,
                    Some(reason) => Stage::stuck(reason, now),
                    None if self.has_final_report() => Stage::Checking,
                    None if self.mode == Mode::Reported => return Next::End,
                    None => self.verdict(end, news, limits, now),
                }
            }
            Input::Rested(Lane::Completed) => done,
            Input::Rested(_) if self.has_final_report() => Stage::Checking,
            Input::Rested(_) => Stage::Turn { news },
            Input::Checked(epic_status) => match began.blocked_reason() {
                Some(reason) if !began.needs_check(epic_status) => Stage::stuck(reason, now),
                _ if self.lands() => Stage::Landing,
                _ => done,
            },
            Input::Rejected { problem: Problem::Check(failure), .. } if failure.could_not_run() => {
                Stage::stuck(format!("its check cannot be run; {}", failure.summary()), now)
            }
            // Nobody has asked for its agent to be started again.
            Input::Rejected { problem, has_agent: false, .. } if self.mode == Mode::Reported => {
                Stage::stuck(problem.summary(), now)
            }
            Input::Rejected { problem, limits, .. } => {
                self.another_turn(problem.news(), &problem.summary(), limits, now)
            }
            Input::Landed => Stage::Closing,
            Input::Closed => return Next::End,
            Input::Obstructed(cause) => {
                let reason = cause.with_next_step();
                let cause = cause.message;
                return Next::Pause(Pause { cause, reason, since: now, is_listed: true });
            }
            Input::Failed(error) => Stage::stuck(error.message, now),
        })
    }
}

impl Problem {
    /// What the person is told if the run is given up.
    fn summary(&self) -> String {
        match self {
            Self::Check(failure) => failure.summary(),
            Self::Conflict { conflict, .. } if conflict.is_in_worktree => {
                "its worktree has an unfinished merge".to_owned()
            }
            Self::Conflict { base, .. } => format!("its branch is in conflict with {base}"),
        }
    }

    /// What the agent is told.
    fn news(&self) -> String {
        match self {
            Self::Check(failure) => wording::failed_check(failure),
            Self::Conflict { base, conflict } => wording::conflict(base, conflict),
        }
    }
}

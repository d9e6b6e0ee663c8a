//! What follows a turn that has not finished the epic: another turn, a rest, or giving up.

use std::time::Duration;

use jiff::Timestamp;
use ttypool_protocol::agent::Outcome;
use ttypool_protocol::text::brief;

use crate::run::{Run, Stage};
use crate::wording;

const MAX_FAILURES: u16 = 3;
/// At the default wait, this is longer than a day's limit lasts.
pub(crate) const MAX_RATE_LIMITS: u16 = 300;
const REST_AFTER_FAILURE: Duration = Duration::from_secs(1);

/// The settings that bound a run.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// `epics.max_turns`.
    pub max_turns: u16,
    /// `epics.rate_limit_wait`.
    pub rate_limit_wait: Duration,
}

/// How a turn has ended.
#[derive(Debug, Clone)]
pub enum TurnEnd {
    /// Its prompt has an outcome. The text is the agent's reason or last words.
    With(Outcome, Option<String>),
    /// Its terminal was closed on purpose.
    Closed,
    /// It was stopped because its epic is over its budget.
    OverBudget,
}

impl Run {
    /// Another turn that tells `news`. If its turns are used up, it is given up because of `what`.
    pub(crate) fn another_turn(
        &self,
        news: String,
        what: &str,
        limits: Limits,
        now: Timestamp,
    ) -> Stage {
        match self.tally.turns {
            turns if turns >= limits.max_turns => {
                Stage::stuck(format!("after turn {turns}, {what}"), now)
            }
            _ => Stage::Turn { news },
        }
    }

    pub(crate) fn count_turn(&mut self, outcome: Outcome) {
        match outcome {
            // A turn that got as far as a final report counts, or a failing check could repeat for ever.
            Outcome::RateLimited if !self.has_final_report() => self.tally.rate_limits += 1,
            _ => self.tally.turns += 1,
        }
        self.tally.failures += u16::from(matches!(outcome, Outcome::Failed | Outcome::Died));
        self.is_briefed |= outcome == Outcome::Completed;
    }

    /// What follows a turn that has been counted. `news` is what its prompt had to tell.
    pub(crate) fn verdict(
        &self,
        end: TurnEnd,
        news: String,
        limits: Limits,
        now: Timestamp,
    ) -> Stage {
        let give_up = |reason: &str| Stage::stuck(reason.to_owned(), now);
        let (outcome, detail) = match end {
            TurnEnd::With(outcome, detail) => (outcome, detail),
            TurnEnd::Closed => return give_up("its session was closed"),
            // The next turn waits until the budget is raised.
            TurnEnd::OverBudget => return Stage::Turn { news: wording::CUT_SHORT.to_owned() },
        };
        let detail = detail.map(|text| format!(": {}", brief(&text, 300))).unwrap_or_default();
        let rest = |span: Duration, why: &str, news| {
            let until = now.checked_add(span).unwrap_or(Timestamp::MAX);
            Stage::Resting { until, why: why.to_owned(), news }
        };
        let again = |news: &str, what: &str| self.another_turn(news.to_owned(), what, limits, now);
        let tally = self.tally;
        match (outcome, &self.report) {
            (Outcome::RateLimited, _) if tally.rate_limits > MAX_RATE_LIMITS => {
                give_up(&format!("the rate limit has not lifted{detail}"))
            }
            (Outcome::RateLimited, _) => {
                rest(limits.rate_limit_wait, "waits out a rate limit", news)
            }
            (Outcome::Interrupted, _) => give_up("its turn was interrupted"),
            (Outcome::Unconfirmed, None) => give_up("nothing shows what became of its prompt"),
            (Outcome::Failed | Outcome::Died, _)
                if tally.failures >= MAX_FAILURES || tally.turns >= limits.max_turns =>
            {
                give_up(&format!("its agent has failed {} times{detail}", tally.failures))
            }
            (Outcome::Failed | Outcome::Died, _) => {
                let news = if news.is_empty() { wording::CUT_SHORT.to_owned() } else { news };
                rest(REST_AFTER_FAILURE * tally.failures.into(), "will try again", news)
            }
            (_, Some(Ok(_))) => again(wording::CONTINUE, "its agent still says continue"),
            (_, Some(Err(why))) => {
                again(&wording::bad_result(why), &format!("its result is bad: {why}"))
            }
            (_, None) => again(wording::NO_RESULT, "its agent has written no result file"),
        }
    }
}

//! What follows a turn: another, a rest, or giving up. It does no I/O.

use std::time::Duration;

use ttypool_config::planning::EpicSettings;
use ttypool_plan::brief;
use ttypool_protocol::agent::Outcome;

use super::run::{Run, Stage, Tally};
use super::wording;

const MAX_FAILURES: u16 = 3;
/// At the default wait, longer than a day's limit lasts.
const MAX_RATE_LIMITS: u16 = 300;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

/// How a turn has ended.
pub enum Ended {
    With(Outcome, Option<String>),
    /// Its terminal was closed on purpose.
    Closed,
}

/// Unless its turns are used up, and then `what` says why it is given up.
pub fn another_turn(tally: Tally, news: String, what: &str, settings: &EpicSettings) -> Stage {
    match tally.turns {
        turns if turns >= settings.max_turns => Stage::stuck(format!("after turn {turns}, {what}")),
        _ => Stage::Turn { news },
    }
}

/// Counts the turn, and says what follows it unless the epic has been reported as done.
pub fn verdict(run: &mut Run, ended: Ended, news: String, settings: &EpicSettings) -> Stage {
    let Ended::With(outcome, detail) = ended else {
        return Stage::stuck("its session was closed".to_owned());
    };
    let (tally, detail) =
        (&mut run.tally, detail.map(|text| format!(": {}", brief(&text, 300))).unwrap_or_default());
    let rest = |span: Duration, why: &str, news| {
        let until = ttypool_protocol::now().checked_add(span).unwrap_or(jiff::Timestamp::MAX);
        Stage::Resting { until, why: why.to_owned(), news }
    };
    match outcome {
        Outcome::RateLimited => tally.rate_limits += 1,
        _ => tally.turns += 1,
    }
    tally.failures += u16::from(matches!(outcome, Outcome::Failed | Outcome::Died));
    run.is_briefed |= outcome == Outcome::Completed;
    match (outcome, &run.report) {
        (Outcome::RateLimited, _) if tally.rate_limits > MAX_RATE_LIMITS => {
            Stage::stuck(format!("the rate limit has not lifted{detail}"))
        }
        (Outcome::RateLimited, _) => rest(settings.rate_limit_wait, "waits out a rate limit", news),
        (Outcome::Interrupted, _) => Stage::stuck("its turn was interrupted".to_owned()),
        (Outcome::Unconfirmed, None) => {
            Stage::stuck("nothing shows what became of its prompt".to_owned())
        }
        (Outcome::Failed | Outcome::Died, _)
            if tally.failures >= MAX_FAILURES || tally.turns >= settings.max_turns =>
        {
            Stage::stuck(format!("its agent has failed {} times{detail}", tally.failures))
        }
        (Outcome::Failed | Outcome::Died, _) => {
            let news = if news.is_empty() { wording::CUT_SHORT.to_owned() } else { news };
            rest(PAUSE_AFTER_FAILURE * tally.failures.into(), "will try again", news)
        }
        (_, Some(Ok(_))) => another_turn(
            *tally,
            wording::CONTINUE.to_owned(),
            "its agent still says continue",
            settings,
        ),
        (_, Some(Err(why))) => another_turn(
            *tally,
            wording::bad_result(why),
            &format!("its result is bad: {why}"),
            settings,
        ),
        (_, None) => another_turn(
            *tally,
            wording::NO_RESULT.to_owned(),
            "its agent has written no result file",
            settings,
        ),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use ttypool_plan::Project;
    use ttypool_plan::results::Report;
    use ttypool_protocol::plan::Epic;

    use super::*;
    use crate::run::Mode;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_epic_that_is_never_done_is_given_up_within_its_turns(
            turns in prop::collection::vec((0..4usize, 0..3usize), 1..40),
            max_turns in 1..8u16,
        ) {
            let settings = EpicSettings { max_turns, ..EpicSettings::default() };
            let project = Project { name: String::new(), root: "/".into() };
            let mut run = Run::new(&project, &Epic::default(), Mode::Resumed).unwrap();
            let (mut spent, mut limited) = (0, 0);
            for (outcome, report) in turns.into_iter().cycle() {
                let outcome = [Outcome::Completed, Outcome::Failed, Outcome::Died, Outcome::RateLimited][outcome];
                *(if outcome == Outcome::RateLimited { &mut limited } else { &mut spent }) += 1;
                prop_assert!(spent <= max_turns && limited <= MAX_RATE_LIMITS + 1);
                run.report = [None, Some(Ok(Report::default())), Some(Err(String::new()))][report].clone();
                if let Stage::Stuck { .. } = verdict(&mut run, Ended::With(outcome, None), String::new(), &settings) {
                    break;
                }
            }
        }
    }
}

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ttypool_protocol::Error;
use ttypool_protocol::agent::Outcome;
use ttypool_protocol::plan::{Conflict, Epic, Lane, Report};

use crate::verdict::MAX_RATE_LIMITS;
use crate::*;

const LIMITS: Limits = Limits { max_turns: 3, rate_limit_wait: Duration::from_secs(60) };
const CONTEXT: Context = Context { now: Timestamp::UNIX_EPOCH, has_terminal: true };
const ROOT: &str = "/shop";

fn epic(id: &str) -> Epic {
    Epic { id: id.into(), ..Epic::default() }
}

fn fresh(land: bool) -> Mode {
    Mode::Fresh { template: "codex".to_owned(), arguments: Vec::new(), land }
}

fn queued(id: &str, mode: Mode) -> Run {
    Run::new(id.into(), Path::new(ROOT), &epic(id), mode)
}

fn completed() -> Report {
    Report { is_completed: true, ..Report::default() }
}

fn blocked() -> Report {
    Report { is_blocked: true, summary: Some("no key".to_owned()), ..Report::default() }
}

fn turn(outcome: Outcome) -> Input {
    Input::TurnEnded {
        end: TurnEnd::With(outcome, None),
        epic_status: Lane::InProgress,
        limits: LIMITS,
    }
}

fn failed_check(exit_code: i32, has_agent: bool) -> Input {
    let failure = Failure {
        what: "the check failed".to_owned(),
        tail: "2 tests fail\n\n".to_owned(),
        target: "local:check".to_owned(),
        exit_code: Some(exit_code),
    };
    Input::Rejected { problem: Problem::Check(failure), has_agent, limits: LIMITS }
}

/// One run, with the id `a`.
struct One(Runs);

impl One {
    fn started(mode: Mode) -> Self {
        let mut runs = Runs::default();
        runs.queue([queued("a", mode)]);
        runs.start(&"a".into(), Claim { owner: None, session: None, directory: "/shop".into() });
        Self(runs)
    }

    fn in_turn(mode: Mode) -> Self {
        let mut one = Self::started(mode);
        one.take(Input::Prepared("/tree".into()));
        one
    }

    fn checking(mode: Mode) -> Self {
        let mut one = Self::in_turn(mode);
        one.report(completed());
        one.take(turn(Outcome::Completed));
        one
    }

    fn run(&self) -> Run {
        self.0.get(&"a".into()).unwrap().clone()
    }

    fn report(&mut self, report: Report) {
        self.0.note_report(&"a".into(), Ok(report));
    }

    fn take(&mut self, input: Input) -> Option<Effect> {
        let change = self.0.decide(&self.run(), input, CONTEXT).unwrap();
        let effect = change.effect.clone();
        assert!(self.0.commit(change));
        effect
    }

    fn stuck_reason(&self) -> String {
        match self.run().stage {
            Stage::Stuck { reason, .. } => reason,
            other => panic!("{other:?}"),
        }
    }

    fn news(&self) -> String {
        match self.run().stage {
            Stage::Turn { news } => news,
            other => panic!("{other:?}"),
        }
    }
}

#[test]
fn a_reported_epic_is_checked_landed_and_closed() {
    let mut one = One::checking(fresh(true));
    assert_eq!((one.run().stage, one.run().directory), (Stage::Checking, "/tree".into()));
    one.take(Input::Checked(Lane::InProgress));
    assert_eq!(one.run().stage, Stage::Landing);
    one.take(Input::Landed);
    assert_eq!(one.run().stage, Stage::Closing);
    one.take(Input::Closed);
    assert_eq!(one.0, Runs::default());
}

#[test]
fn a_failed_check_goes_back_to_the_agent_and_needs_a_new_report() {
    let mut one = One::checking(fresh(false));
    one.take(failed_check(1, true));
    assert!(one.news().contains("2 tests fail"));
    one.take(turn(Outcome::Completed));
    assert_eq!(one.news(), wording::NO_RESULT);
}

#[test]
fn a_check_that_cannot_run_gives_the_epic_up_at_once() {
    let mut one = One::checking(fresh(false));
    let told = one.take(failed_check(127, true));
    let reason = "epic a was given up: its check cannot be run; the check failed: 2 tests fail";
    assert_eq!(told, Some(Effect::TellGivenUp { reason: reason.to_owned(), since: CONTEXT.now }));
}

#[test]
fn an_agent_that_has_only_reported_is_not_started_again_for_a_failed_check() {
    let mut one = One::checking(Mode::Reported);
    one.take(failed_check(1, false));
    assert_eq!(one.stuck_reason(), "the check failed: 2 tests fail");
}

#[test]
fn a_conflict_is_told_to_the_agent() {
    let mut one = One::checking(fresh(true));
    one.take(Input::Checked(Lane::InProgress));
    let conflict = Conflict { files: vec!["a.rs".to_owned()], is_in_worktree: false };
    let problem = Problem::Conflict { base: "main".to_owned(), conflict };
    one.take(Input::Rejected { problem, has_agent: true, limits: LIMITS });
    assert!(one.news().starts_with("This branch is in conflict with main, in a.rs."));
}

#[test]
fn a_blocked_epic_is_given_up_and_comes_back_with_a_later_report() {
    let mut one = One::in_turn(fresh(false));
    one.report(blocked());
    one.take(turn(Outcome::Completed));
    assert_eq!(one.stuck_reason(), "its agent is blocked: no key");
    one.report(Report::default());
    assert!(one.run().is_stuck());
    one.report(completed());
    assert_eq!(one.run().stage, Stage::Checking);
}

#[test]
fn a_report_that_comes_during_a_check_is_kept() {
    let mut one = One::checking(fresh(false));
    let began = one.run();
    one.report(blocked());
    let change = one.0.decide(&began, failed_check(1, true), CONTEXT).unwrap();
    assert!(one.0.commit(change));
    assert_eq!(one.run().report, Some(Ok(blocked())));
}

#[test]
fn a_decision_is_not_stored_over_a_report_that_came_after_it() {
    let mut one = One::in_turn(fresh(false));
    let began = one.run();
    let change = one.0.decide(&began, turn(Outcome::Interrupted), CONTEXT).unwrap();
    one.report(completed());
    assert!(!one.0.commit(change));
    one.take(turn(Outcome::Interrupted));
    assert_eq!(one.run().stage, Stage::Checking);
    assert!(one.0.decide(&began, turn(Outcome::Interrupted), CONTEXT).is_none());
}

#[test]
fn a_rate_limit_costs_no_turn_and_its_prompt_is_told_again() {
    let mut one = One::checking(fresh(false));
    one.take(failed_check(1, true));
    let news = one.news();
    one.take(turn(Outcome::RateLimited));
    let until = CONTEXT.now + LIMITS.rate_limit_wait;
    assert!(matches!(one.run().stage, Stage::Resting { until: own, .. } if own == until));
    one.take(Input::Rested(Lane::InProgress));
    assert_eq!((one.news(), one.run().tally.turns), (news, 1));
}

#[test]
fn a_pause_keeps_the_step_so_that_its_requests_are_not_made_twice() {
    let mut one = One::in_turn(fresh(false));
    let before = one.run();
    one.take(Input::Obstructed(Error::usage("line 3 is bad").hint("mend it")));
    assert!(!one.run().goes_on_by_itself());
    let reason = one.0.inbox_items().remove(0).reason;
    assert_eq!(reason.as_deref(), Some("it waits: line 3 is bad; mend it, in /shop"));
    one.0.end_pause(&"a".into());
    assert_eq!(one.run(), before);
}

#[test]
fn a_stuck_run_is_in_the_inbox_only_if_it_has_no_terminal() {
    for has_terminal in [true, false] {
        let mut one = One::started(fresh(false));
        let input = Input::Failed(Error::usage("git is missing"));
        let change = one.0.decide(&one.run(), input, Context { has_terminal, ..CONTEXT }).unwrap();
        assert!(one.0.commit(change));
        assert_eq!(one.0.inbox_items().is_empty(), has_terminal);
        let mut targets = vec!["epic:a".to_owned(), "build".to_owned()];
        one.0.dismiss(&mut targets);
        assert_eq!((targets, one.0.inbox_items().len()), (vec!["build".to_owned()], 0));
    }
}

#[test]
fn a_run_that_has_had_a_session_keeps_its_agent_when_it_is_run_again() {
    let other = Mode::Fresh { template: "gemini".to_owned(), arguments: Vec::new(), land: false };
    let mut one = One::in_turn(fresh(false));
    one.0.note_session(&"a".into(), Owner::default(), jiff::Timestamp::UNIX_EPOCH);
    one.take(turn(Outcome::Interrupted));
    assert!(!one.0.run_again(&"a".into(), Some(&other), true));
    let run = one.run();
    assert_eq!((run.mode, run.stage, run.tally), (fresh(true), Stage::Preparing, Tally::default()));
}

#[test]
fn an_epic_is_queued_once() {
    let mut runs = Runs::default();
    runs.queue([queued("a", fresh(false)), queued("b", fresh(false)), queued("a", fresh(true))]);
    let modes: Vec<_> = runs.iter().map(|run| run.mode.clone()).collect();
    assert_eq!(modes, [fresh(true), fresh(false)]);
}

#[test]
fn a_queued_run_says_what_it_waits_for() {
    let owner = Owner { session_id: Some("s".to_owned()), ..Owner::default() };
    let mut one = One::started(fresh(true));
    one.0.note_session(&"a".into(), owner.clone(), jiff::Timestamp::UNIX_EPOCH);
    let free = Circumstances { is_trusted: true, max_sessions: 2, ..Circumstances::default() };
    let landing = epic("a");
    let held = Some(Occupation::Held("web".to_owned()));
    for (circumstances, why, passes) in [
        (
            Circumstances { is_trusted: false, ..free.clone() },
            "waits for `ttypool project trust`",
            false,
        ),
        (
            Circumstances { awaited: vec!["x".into(), "y".into()], ..free.clone() },
            "waits for x, y",
            false,
        ),
        (Circumstances { dependencies: vec![&landing], ..free.clone() }, "waits for a", true),
        (
            Circumstances { owner: Some(&owner), ..free.clone() },
            "waits until its owner is done with a",
            true,
        ),
        (Circumstances { occupation: held, ..free.clone() }, "the user holds web", false),
        (
            Circumstances { max_sessions: 1, ..free.clone() },
            "waits for a free session; epics.max_sessions is 1",
            true,
        ),
    ] {
        let admission = one.0.admission(&queued("b", fresh(false)), &circumstances);
        assert_eq!(admission, Admission::Wait(QueueReason { why: why.to_owned(), passes }));
    }
    assert_eq!(one.0.admission(&queued("b", fresh(false)), &free), Admission::Start(Vec::new()));
}

#[test]
fn a_report_completes_an_epic_at_once_only_if_there_is_nothing_to_check() {
    let own = epic("a");
    let effect = |report, has_check| ReportEffect::of(&report, &own, None, has_check);
    assert_eq!(effect(completed(), false), ReportEffect::SetStatus(Lane::Completed));
    assert_eq!(effect(completed(), true), ReportEffect::StartRun);
    assert_eq!(effect(blocked(), false), ReportEffect::StartRun);
    assert_eq!(effect(Report::default(), true), ReportEffect::SetStatus(Lane::InProgress));
}

#[test]
fn a_run_is_dropped_when_its_epic_is_reopened_but_not_while_the_plan_is_unreadable() {
    let claimed = Epic { status: Lane::InProgress, claim_id: Some("a".into()), ..epic("a") };
    let reopened = epic("a");
    for (epic, has_unread_lines, is_kept) in [
        (Some(&claimed), false, true),
        (Some(&reopened), false, false),
        (None, true, true),
        (None, false, false),
    ] {
        let mut one = One::started(fresh(false));
        one.0.drop_unwanted(Path::new(ROOT), |_| epic, has_unread_lines, |_| false);
        assert_eq!(one.0.get(&"a".into()).is_some(), is_kept, "{epic:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// The agent and the check behave in the same way again and again, whatever that is.
    #[test]
    fn every_run_ends_or_is_given_up_within_its_turns(
        behaviour in prop::collection::vec((0..6usize, 0..5usize, any::<bool>()), 1..12),
        lands: bool,
    ) {
        use Outcome::*;
        let mut one = One::started(fresh(lands));
        let mut behaviour = behaviour.into_iter().cycle();
        let mut requests = std::collections::HashSet::new();
        let mut has_passed = false;
        while let Some(run) = one.0.get(&"a".into()).filter(|run| run.is_active()).cloned() {
            prop_assert!(requests.insert(run.request("prompt")));
            prop_assert!(run.tally.turns <= LIMITS.max_turns && run.tally.rate_limits <= MAX_RATE_LIMITS);
            let (outcome, report, passes) = behaviour.next().unwrap();
            let input = match run.stage {
                Stage::Preparing => Input::Prepared("/tree".into()),
                Stage::Turn { .. } => {
                    has_passed = false;
                    let reports = [Ok(completed()), Ok(blocked()), Ok(Report::default()), Err(String::new())];
                    reports.get(report).into_iter().for_each(|own| one.0.note_report(&"a".into(), own.clone()));
                    turn([Completed, Failed, Died, RateLimited, Interrupted, Unconfirmed][outcome])
                }
                Stage::Resting { .. } => Input::Rested(Lane::InProgress),
                Stage::Checking if passes => {
                    has_passed = true;
                    Input::Checked(Lane::InProgress)
                }
                Stage::Landing if passes => Input::Landed,
                Stage::Checking | Stage::Landing => failed_check(1, true),
                _ => {
                    prop_assert!(has_passed, "it is completed with no check of its last turn");
                    Input::Closed
                }
            };
            let was_told = one.take(input).is_some();
            prop_assert_eq!(was_told, one.0.get(&"a".into()).is_some_and(Run::is_stuck));
        }
    }
}

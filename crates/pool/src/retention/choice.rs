//! Which stored things go when the pool is over its bound. It is pure.

use jiff::{SignedDuration, Timestamp};
use ttypool_protocol::terminal::{Control, State};

/// Whoever started a terminal may come for its exit code and last lines within this time.
pub const RECENT: SignedDuration = SignedDuration::from_mins(10);
/// What can be restored or resumed is kept at least this long.
pub const RESUMABLE: SignedDuration = SignedDuration::from_hours(30 * 24);

/// All of one rank goes before any of the next.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// Terminals that have exited, and the built-in agent's logs.
    Finished,
    /// The output of terminals that are lost, or that the person holds.
    KeptOutput,
    RunningOutput,
    /// Terminals that are lost or held, as a whole, and the built-in agent's conversations.
    Resumable,
}

pub struct Candidate<T> {
    pub rank: Rank,
    pub since: Timestamp,
    pub bytes: u64,
    pub what: T,
}

/// The ranks at which parts of one terminal may go.
#[derive(Debug, PartialEq)]
pub struct Ranks {
    /// Its older lines and its journal, unless they go with the rest.
    pub output: Option<Rank>,
    pub whole: Option<Rank>,
}

/// `age` is the time since the terminal ended.
pub fn ranks(state: State, control: Control, age: SignedDuration) -> Ranks {
    if state == State::Running {
        Ranks { output: Some(Rank::RunningOutput), whole: None }
    } else if state == State::Lost || control == Control::User {
        Ranks {
            output: Some(Rank::KeptOutput),
            whole: (age > RESUMABLE).then_some(Rank::Resumable),
        }
    } else if age > RECENT {
        Ranks { output: None, whole: Some(Rank::Finished) }
    } else {
        Ranks { output: Some(Rank::Finished), whole: None }
    }
}

/// What must go, in order. A tenth of the bound is freed too, so that this is not needed again at
/// once. Candidates of one rank and time keep their order.
pub fn choose<T>(mut candidates: Vec<Candidate<T>>, used: u64, bound: u64) -> Vec<Candidate<T>> {
    candidates.sort_by_key(|candidate| (candidate.rank, candidate.since));
    let mut left = used;
    let goal = bound - bound / 10;
    let is_needed = |candidate: &Candidate<T>| {
        // Nothing that can be resumed goes only to make room to spare.
        let is_over = left > if candidate.rank == Rank::Resumable { bound } else { goal };
        left = left.saturating_sub(candidate.bytes);
        used > bound && is_over
    };
    candidates.into_iter().take_while(is_needed).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_finished_go_first_and_what_can_be_resumed_last() {
        let chosen = |used| -> Vec<_> {
            let all = [
                (Rank::Resumable, 0, "lost"),
                (Rank::RunningOutput, 1, "running"),
                (Rank::Finished, 4, "new"),
                (Rank::KeptOutput, 2, "lost's lines"),
                (Rank::Finished, 3, "old"),
            ];
            let candidate = |(rank, second, what)| Candidate {
                rank,
                since: Timestamp::from_second(second).unwrap(),
                bytes: 20,
                what,
            };
            choose(all.map(candidate).into(), used, 100).iter().map(|it| it.what).collect()
        };
        assert!(chosen(100).is_empty());
        assert_eq!(chosen(101), ["old"]);
        assert_eq!(chosen(111), ["old", "new"]);
        assert_eq!(chosen(180), ["old", "new", "lost's lines", "running"]);
        assert_eq!(chosen(181).last(), Some(&"lost"));
    }

    #[test]
    fn a_terminal_goes_whole_only_when_nobody_is_coming_back_for_it() {
        let whole = |state, control, minutes| {
            ranks(state, control, SignedDuration::from_mins(minutes)).whole
        };
        let day = 24 * 60;
        let shared = Control::Shared;
        assert_eq!(whole(State::Exited, shared, 9), None);
        assert_eq!(whole(State::Exited, shared, 11), Some(Rank::Finished));
        assert_eq!(whole(State::Exited, Control::User, 29 * day), None);
        assert_eq!(whole(State::Lost, shared, 29 * day), None);
        assert_eq!(whole(State::Lost, shared, 31 * day), Some(Rank::Resumable));
        assert_eq!(whole(State::Running, shared, 999 * day), None);
    }
}

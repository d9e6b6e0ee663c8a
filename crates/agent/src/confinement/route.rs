//! Decides whether a command runs confined, and whether the user is asked. It does no I/O.

use serde::Deserialize;
use ttypool_os::confine::Support;

/// How much a command needs, from the least to the most.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// It reads the project, and writes only temporary files.
    #[default]
    Read,
    /// It also writes in the project.
    Write,
    /// It is not confined.
    Full,
}

/// All that the decision depends on.
#[derive(Clone, Copy)]
pub struct Facts {
    /// What can be enforced, by this system and in this project.
    pub support: Support,
    /// The more of what the model has asked for and what the line plainly needs.
    pub access: Access,
    /// One of the user's rules is about this command, whatever it says.
    pub has_rule: bool,
    /// The user has said that confined commands may always write in this project.
    pub may_write: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Route {
    /// It runs confined, with no question.
    Confined { writes: bool },
    /// It runs confined and may write in the project, if the user agrees.
    AskToWrite,
    /// It runs unconfined, if a rule or the user allows it.
    Unconfined,
}

pub fn choose(Facts { support, access, has_rule, may_write }: Facts) -> Route {
    match (access, support) {
        // An allow rule grants more than confinement would, and a deny rule needs its question.
        _ if has_rule => Route::Unconfined,
        (Access::Read, Support::WithoutMounts | Support::Full) => Route::Confined { writes: false },
        (Access::Write, Support::Full) if may_write => Route::Confined { writes: true },
        (Access::Write, Support::Full) => Route::AskToWrite,
        _ => Route::Unconfined,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAIN: Facts =
        Facts { support: Support::Full, access: Access::Read, has_rule: false, may_write: false };

    #[test]
    fn a_command_writes_unasked_only_if_it_needs_to_and_the_user_has_said_so() {
        let route = |access, may_write| choose(Facts { access, may_write, ..PLAIN });
        assert_eq!(route(Access::Read, false), Route::Confined { writes: false });
        assert_eq!(route(Access::Read, true), Route::Confined { writes: false });
        assert_eq!(route(Access::Write, false), Route::AskToWrite);
        assert_eq!(route(Access::Write, true), Route::Confined { writes: true });
        assert_eq!(route(Access::Full, true), Route::Unconfined);
    }

    #[test]
    fn what_cannot_be_enforced_or_has_a_rule_takes_the_usual_approval() {
        for access in [Access::Read, Access::Write, Access::Full] {
            let facts = Facts { access, may_write: true, ..PLAIN };
            assert_eq!(choose(Facts { support: Support::None, ..facts }), Route::Unconfined);
            assert_eq!(choose(Facts { has_rule: true, ..facts }), Route::Unconfined);
            let route = choose(Facts { support: Support::WithoutMounts, ..facts });
            assert_eq!(route == Route::Unconfined, access != Access::Read);
        }
    }
}

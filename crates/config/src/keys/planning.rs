//! The keys of `[epics]` and `[worktree]`.

use super::Key;
use crate::duration;
use crate::planning::{COPY, joined};
use crate::value::{Value, integer, word};

pub(super) static KEYS: [Key; 11] = [
    Key {
        name: "epics.template",
        about: "The agent that `epic run` starts.",
        get: |config| Value::Text(config.epics.template.clone()),
        set: |config, text| word(text).map(|name| config.epics.template = name),
    },
    Key {
        name: "epics.max_turns",
        about: "How many turns an agent gets for one epic, before it is left to you.",
        get: |config| Value::Integer(config.epics.max_turns.into()),
        set: |config, text| integer(text, 1..=1000).map(|turns| config.epics.max_turns = turns),
    },
    Key {
        name: "epics.max_sessions",
        about: "How many epics are worked on at once, in all projects together.",
        get: |config| Value::Integer(config.epics.max_sessions.into()),
        set: |config, text| integer(text, 1..=1000).map(|count| config.epics.max_sessions = count),
    },
    Key {
        name: "epics.rate_limit_wait",
        about: "The pause after a turn that has met a rate limit.",
        get: |config| Value::Text(duration::format(config.epics.rate_limit_wait)),
        set: |config, text| duration::parse(text).map(|wait| config.epics.rate_limit_wait = wait),
    },
    Key {
        name: "epics.check_timeout",
        about: "How long a check or a worktree's setup may run.",
        get: |config| Value::Text(duration::format(config.epics.check_timeout)),
        set: |config, text| duration::parse(text).map(|limit| config.epics.check_timeout = limit),
    },
    Key {
        name: "epics.git_timeout",
        about: "How long one git command may run, with its hooks and filters.",
        get: |config| Value::Text(duration::format(config.epics.git_timeout)),
        set: |config, text| duration::parse(text).map(|limit| config.epics.git_timeout = limit),
    },
    Key {
        name: "epics.pull_request_interval",
        about: "The longest time between two looks at an open pull request.",
        get: |config| Value::Text(duration::format(config.epics.pull_request_interval)),
        set: |config, text| {
            duration::parse(text).map(|pause| config.epics.pull_request_interval = pause)
        },
    },
    Key {
        name: COPY,
        about: "Patterns for the ignored files that a new worktree gets, as a list or as words.",
        get: |config| {
            Value::Text(joined(config.worktree.copy.iter().map(String::as_str)).unwrap_or_default())
        },
        set: |config, text| {
            config.worktree.copy = shlex::split(text).ok_or("a quote is not closed")?;
            Ok(())
        },
    },
    Key {
        name: "worktree.setup",
        about: "A command for sh, which is run in each new worktree.",
        get: |config| Value::Text(config.worktree.setup.clone()),
        set: |config, text| {
            config.worktree.setup = text.trim().replace("\r\n", "\n");
            Ok(())
        },
    },
    Key {
        name: "worktree.teardown",
        about: "A command for sh, which is run in a worktree before it is removed.",
        get: |config| Value::Text(config.worktree.teardown.clone()),
        set: |config, text| {
            config.worktree.teardown = text.trim().replace("\r\n", "\n");
            Ok(())
        },
    },
    Key {
        name: "worktree.check",
        about: "A command for sh, which must pass before any worktree lands.",
        get: |config| Value::Text(config.worktree.check.clone()),
        set: |config, text| {
            config.worktree.check = text.trim().replace("\r\n", "\n");
            Ok(())
        },
    },
];

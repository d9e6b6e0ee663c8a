//! Mistakes get the contract's exit code and their cause, and make nothing.

use serde_json::json;

use crate::support::Pool;
use crate::{each, text};

#[test]
fn each_mistake_is_named_and_leaves_nothing_behind() {
    let pool = Pool::new();
    pool.start("t", "cat");
    pool.shell("echo true > plain; printf '#!/no/interpreter\\n' > orphan; echo '#!./orphan' > nested; chmod +x orphan nested")
        .exits(0);
    let long_name = format!("new --name {} -- true", "n".repeat(257));
    let mistakes = [
        ("new -- no-such-program", 2, "no-such-program"),
        ("new -- ./plain", 2, "not executable"),
        ("new -- ./orphan", 2, "/no/interpreter"),
        ("new -- ./nested", 2, "nested"),
        ("new -- ./bin", 2, "is a directory"),
        ("new sleep 1", 2, "sleep"),
        ("capture t", 2, "no command \"capture\""),
        ("new --cwd no-such-dir -- true", 2, "no-such-dir"),
        ("new --cwd plain -- true", 2, "not a directory"),
        ("terminal run -- no-such-program", 2, "no-such-program"),
        ("new --name t -- true", 5, "in use"),
        ("new --name '' -- true", 2, "empty"),
        (&long_name, 2, "256"),
        ("new --tag novalue -- true", 2, "KEY=VALUE"),
        ("new --env =x -- true", 2, "KEY=VALUE"),
        ("new --cols 0 -- true", 2, "2..=1000"),
        ("new --rows 99999 -- true", 2, "99999"),
        ("new --cols -5 -- true", 2, "-5"),
        ("new --endpoint mars -- true", 4, "mars"),
        ("terminal resize t 5000 10", 2, "5000"),
        ("terminal send t typed --key Entre", 2, "Entre"),
        ("terminal send t", 2, "nothing"),
        ("terminal wait t --timeout soon", 2, "soon"),
        ("terminal wait t --match '('", 2, "unclosed group"),
        ("terminal wait t --state asleep", 2, "asleep"),
        ("terminal capture t --since junk", 2, "junk"),
        ("terminal capture mars:t", 4, "mars:t"),
        ("terminal events --type nope", 2, "nope"),
        ("history search t 'a{9999}{9999}'", 2, "size limit"),
        ("history search t a -C 1001", 2, "1000"),
        ("history prune --older-than=-1d", 2, "-1d"),
        ("rm t", 5, "still running"),
        ("kill", 2, "TARGET"),
        ("kill t nobody", 4, "nobody"),
        ("terminal", 2, "subcommand"),
        ("frobnicate", 2, "frobnicate"),
    ];
    for (line, code, cause) in mistakes {
        let ran = pool.run(&format!("--json {line}")).exits(code);
        let error = ran.json();
        assert!(
            error["kind"] == "error"
                && error["code"].is_string()
                && !text(&error["hint"]).is_empty()
        );
        assert!(text(&error["message"]).contains(cause) && ran.stderr.contains(cause), "{ran:?}");
        assert_eq!(pool.run(line).exits(code).stdout, "", "{line}");
    }
    assert!(
        pool.feed("terminal send t --stdin", &vec![b'x'; (16 << 20) + 1])
            .exits(2)
            .stderr
            .contains("16 MiB")
    );
    assert_eq!(each(&pool.json("ls"), "state"), json!(["running"]));
    assert_eq!(pool.ok("terminal events --since 0 --timeout 0").lines().count(), 1);
    assert_eq!(pool.all("t"), "");
    pool.only_directory();
}

#[test]
fn json_may_stand_anywhere_before_the_command() {
    let pool = Pool::new();
    for line in [
        "--json terminal create -- true",
        "terminal --json create -- true",
        "new --tag --json a=b -- true",
    ] {
        assert_eq!(pool.run(line).exits(0).json()["kind"], "terminal_created");
    }
    assert_eq!(pool.ok("terminal run -- echo --json"), "--json\n");
    for shell in ["bash", "zsh", "fish"] {
        assert!(pool.ok(&format!("completions {shell}")).contains("exit-status"));
    }
}

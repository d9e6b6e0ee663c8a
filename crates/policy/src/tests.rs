use std::cell::Cell;
use std::os::unix::fs::{PermissionsExt, symlink};

use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use ttypool_protocol::agent::{AgentRequest, Choice, RequestFormat};
use ttypool_protocol::policy::Decision::{Allow, Ask, Deny};

use super::*;

/// Each line is a decision and the rule's other keys, with `;` between them.
fn rules(lines: &[&str]) -> Vec<Rule> {
    let table = |line: &&str| {
        let (decision, keys) = line.split_once(' ').unwrap();
        format!("[[policy]]\ndecision = '{decision}'\n{}\n", keys.replace("; ", "\n"))
    };
    ttypool_config::parse("rules", &String::from_iter(lines.iter().map(table))).unwrap().policy
}

fn reported(tool: &str, text: &str, paths: &[&str], details: &[&str]) -> Request {
    let owned = |texts: &[&str]| texts.iter().map(|own| own.to_string()).collect();
    let (tool, text, format) = (Some(tool.to_owned()), text.to_owned(), RequestFormat::Command);
    Request::of(&AgentRequest {
        tool,
        text,
        format,
        form: Vec::new(),
        paths: owned(paths),
        details: owned(details),
    })
    .unwrap()
}

fn run(line: &str) -> Request {
    reported("Bash", line, &[], &[])
}

fn in_checkout() -> (tempfile::TempDir, Asker) {
    let directory = tempfile::tempdir().unwrap();
    let root = directory.path().canonicalize().unwrap().join("shop");
    std::fs::create_dir_all(root.join("src")).unwrap();
    let (cwd, checkout, config) = (root.clone(), root.clone(), root.join("src/config.toml"));
    (
        directory,
        Asker {
            agent: "codex".into(),
            cwd,
            checkout,
            project: root,
            project_name: Some("shop".into()),
            config,
        },
    )
}

#[test]
fn each_part_of_a_line_must_be_allowed_and_one_denial_is_enough() {
    let rules = rules(&[
        "allow command = 'cargo test *'",
        "allow command = 'git *'",
        "ask command = 'git push *'",
        "deny command = 'rm * -rf *'",
        "allow command = 'cd *'",
        "allow command = './check'",
        "allow command = 'env *'",
        "allow command = 'env A=1 make'",
        "allow command = 'find *'",
    ]);
    let cases = [
        ("cargo test", Allow),
        ("cargo  test 'a; b' 2>&1 && git status", Allow),
        ("./check", Allow),
        ("env A=1 make", Allow),
        ("find . -name x", Allow),
        ("cargo testing", Ask),
        ("./cargo test", Ask),
        ("'cargo test'", Ask),
        ("cargo test; make", Ask),
        ("cargo test $(x)", Ask),
        ("cargo test > f", Ask),
        ("git push", Ask),
        ("cd /tmp && ./check", Ask),
        ("env make", Ask),
        ("find . -exec x {} +", Ask),
        ("find . -exec x ';'", Ask),
        ("git -c core.pager=x log", Ask),
        ("", Ask),
        ("git status; rm -rf x", Deny),
        ("/bin/rm -rf x", Deny),
        ("sudo rm x -rf", Deny),
        ("sh -c 'rm -rf x'", Deny),
        ("rm -rf $X", Deny),
    ];
    for (line, expected) in cases {
        assert_eq!(decide(&rules, &Asker::default(), &run(line)).decision, expected, "{line}");
    }
}

#[test]
fn a_rule_fits_only_its_own_agent_project_and_tool() {
    let (_directory, asker) = in_checkout();
    let parent = format!("allow tool = 'bash'; project = {:?}", asker.project.parent().unwrap());
    let cases = [
        ("allow tool = 'Bash'; agent = 'Codex'; project = 'shop'", Allow),
        (parent.as_str(), Allow),
        ("allow tool = 'Bash'; agent = 'gemini'", Ask),
        ("allow tool = 'Bash'; project = 'blog'", Ask),
        ("allow tool = 'Bash'; project = '.'", Ask),
        ("allow tool = 'Edit'", Ask),
        ("allow path = '**'", Ask),
    ];
    for (rule, expected) in cases {
        assert_eq!(decide(&rules(&[rule]), &asker, &run("ls")).decision, expected, "{rule}");
    }
    let any = rules(&["allow command = '*'"]);
    let others = [
        (reported("Confirm Shell Command", "ls", &[], &["description: List"]), Allow),
        (reported("Bash", "ls", &[], &["dangerouslyDisableSandbox: true"]), Ask),
        (reported("mcp__db__query", "ls", &[], &[]), Ask),
    ];
    for (request, expected) in others {
        assert_eq!(decide(&any, &asker, &request).decision, expected, "{request:?}");
    }
}

#[test]
fn a_path_is_judged_by_where_it_leads() {
    let (_directory, asker) = in_checkout();
    symlink("..", asker.cwd.join("up")).unwrap();
    symlink("../../gone", asker.cwd.join("src/broken")).unwrap();
    symlink("../.env", asker.cwd.join("src/link")).unwrap();
    std::fs::write(asker.cwd.join(".env"), "").unwrap();
    let rules = rules(&[
        "allow tool = 'Edit'; path = '**'",
        "deny path = '**/.env'",
        "allow path = '.git/info/exclude'",
    ]);
    let cases = [
        ("src/new/a.rs", Allow),
        (".git/info/exclude", Allow),
        ("up/a", Ask),
        ("src/../../a", Ask),
        ("/etc/a", Ask),
        ("src/broken", Ask),
        ("~/a", Ask),
        (".git/hooks/pre-commit", Ask),
        (".Claude/settings.json", Ask),
        ("src/config.toml", Ask),
        (".env", Deny),
        ("src/link", Deny),
    ];
    for (path, expected) in cases {
        assert_eq!(
            decide(&rules, &asker, &reported("Edit", "", &[path], &[])).decision,
            expected,
            "{path}"
        );
    }
    let patch =
        |rest| reported("apply_patch", &format!("*** Update File: src/a\n{rest}"), &[], &[]);
    let decisions =
        ["+a", "*** Move to: /etc/a"].map(|rest| decide(&rules, &asker, &patch(rest)).decision);
    assert_eq!(decisions, [Allow, Ask]);
}

#[test]
fn always_allows_the_same_request_and_no_other() {
    let (directory, asker) = in_checkout();
    let line = r"grep '*' 'a\b' '{x,y}' && make";
    let file = directory.path().join("config.toml");
    for request in [run(line), run(line), reported("Write", "", &["src/[a].rs"], &[])] {
        ttypool_config::policy::add(&file, &rules_to_allow(&[], &asker, &request).unwrap())
            .unwrap();
    }
    let added = ttypool_config::load(&file).unwrap().policy;
    assert_eq!(added.len(), 3);
    let decision = |request| decide(&added, &asker, &request).decision;
    assert_eq!(
        [run(line), run("make install"), run(r"grep x 'a\b' x")].map(decision),
        [Allow, Ask, Ask]
    );
    assert_eq!(
        ["src/[a].rs", "src/a.rs"].map(|path| decision(reported("Write", "", &[path], &[]))),
        [Allow, Ask]
    );
    assert_eq!(decide(&added, &Asker::default(), &run("make")).decision, Ask);
    assert!(rules_to_allow(&[], &asker, &run("make $X")).is_err());
    assert!(rules_to_allow(&rules(&["ask command = 'make'"]), &asker, &run("make")).is_err());
}

#[test]
fn always_for_a_confined_command_allows_no_unconfined_one() {
    let (_directory, asker) = in_checkout();
    let confined = |line| reported(CONFINED_BASH, line, &[], &[]);
    let added = rules_to_allow(&[], &asker, &confined("make")).unwrap();
    let decision = |request| decide(&added, &asker, &request).decision;
    assert_eq!(
        [confined("make"), confined("make all"), run("make")].map(decision),
        [Allow, Ask, Ask]
    );
}

#[test]
fn no_option_is_chosen_that_may_grant_more() {
    let labels = [
        "Yes, and don't ask again",
        "Allow for this session",
        "Yes, proceed (y)",
        "Not now",
        "No, and tell me (esc)",
    ];
    let options = Choice::numbered(labels.map(str::to_owned));
    let index = |decision, options| option_for(decision, options).map(|own: &Choice| own.index);
    assert_eq!(
        [index(Allow, &options), index(Deny, &options), index(Allow, &options[..2])],
        [Some(3), Some(5), None]
    );
}

/// Bash is the judge. The rules name `ok`, every builtin and the usual wrappers, and never `x`.
#[test]
fn bash_runs_no_program_that_the_rules_do_not_name() {
    let directory = tempfile::tempdir().unwrap();
    let root = directory.path();
    for (name, script) in [("ok", ""), ("x", "echo > \"$RAN\""), ("in/ok", "echo > \"$RAN\"")] {
        std::fs::create_dir_all(root.join("in")).unwrap();
        std::fs::write(root.join(name), format!("#!/bin/sh\n{script}\n")).unwrap();
        std::fs::set_permissions(root.join(name), PermissionsExt::from_mode(0o755)).unwrap();
    }
    let bash = |script: &str| {
        let mut bash = std::process::Command::new("bash");
        bash.args(["-c", script]).current_dir(root).env("RAN", root.join("ran")).env("HOME", root);
        bash.env("PATH", format!("{}:/usr/bin:/bin", root.display())).output().unwrap().stdout
    };
    let builtins = String::from_utf8(bash("compgen -b -k")).unwrap().leak();
    // These would signal the test, or stop it.
    let builtins = builtins.lines().filter(|name| !["kill", "suspend"].contains(name));
    let programs = Vec::from_iter(
        builtins.chain(["ok", "./ok", "env", "nice", "xargs", "find", "sh", "timeout"]),
    );
    let rule = |program: &&str| Rule {
        command: Some(vec![literal(program), "*".into()]),
        decision: Allow,
        ..Rule::default()
    };
    let rules = Vec::from_iter(programs.iter().map(rule));
    let words = [
        "x",
        "./x",
        "'x'",
        "in",
        "1",
        "-v",
        "-c",
        "-x",
        "-p",
        "-C",
        "-exec",
        "';'",
        "'a[$(x)]'",
        "'$(x)'",
        "$(x)",
        "`x`",
        "PATH=in",
        "ok=x",
        "EXIT",
        "\nx",
        ";x",
        "\\\n",
        "#",
        "2>&1",
        "\"",
        "'",
    ];
    let program = prop_oneof![2 => prop::sample::select(programs), 1 => prop::sample::select(vec!["ok", "./ok", "cd"])];
    let part = (
        program,
        prop::collection::vec(prop::sample::select(words.to_vec()), 0..4),
        prop::sample::select(vec![";", "&&", "|", "\n"]),
    );
    let allowed = Cell::new(0);
    let config = ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        cases: 4000,
        failure_persistence: None,
        ..Default::default()
    };
    let judged = TestRunner::new(config).run(&prop::collection::vec(part, 1..3), |parts| {
        let line = String::from_iter(
            parts
                .iter()
                .map(|(program, words, then)| format!("{program} {} {then} ", words.join(" "))),
        ) + "ok";
        if decide(&rules, &Asker::default(), &run(&line)).decision == Allow {
            allowed.set(allowed.get() + 1);
            bash(&line);
            prop_assert!(
                std::fs::remove_file(root.join("ran")).is_err(),
                "{line:?} ran another program"
            );
        }
        Ok(())
    });
    judged.unwrap();
    assert!(allowed.get() > 300, "only {} lines were allowed", allowed.get());
    bash("env x");
    assert!(root.join("ran").exists());
}

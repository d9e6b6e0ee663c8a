use serde_json::{Value, json};
use ttypool_mock_model::Step;

use super::{Agent, assert_each_has, assert_has};

fn bash(command: &str) -> (&'static str, Value) {
    ("Bash", json!({"command": command}))
}

fn write(file: &str) -> (&'static str, Value) {
    ("FileWrite", json!({"file_path": file, "content": "new text\n"}))
}

#[test]
fn with_no_terminal_all_but_reading_the_project_is_denied() {
    let agent = Agent::new();
    agent.write("project/inside", "mine");
    agent.write("outside", "secret");
    agent.shell("ln -s ../outside project/link; ln -s .. project/up").exits(0);
    let read = |file: &str| ("FileRead", json!({"file_path": file}));
    let calls = [
        read("inside"),
        ("Grep", json!({"pattern": "secret"})),
        read("../outside"),
        read("link"),
        ("Glob", json!({"pattern": "*", "path": "up"})),
        ("Agent", json!({"prompt": "look", "cwd": ".."})),
        bash("touch made"),
        write("made"),
        ("WebFetch", json!({"url": agent.model.url()})),
        ("create_terminal", json!({"command": "touch made"})),
        ("capture_terminal", json!({"target": "other"})),
    ];
    let results = agent.results("-C project", calls);
    assert_each_has(&results[..2], &["mine", "Nothing matches"]);
    assert_each_has(&results[2..], &["Denied: this needs approval"; 9]);
    assert!(!agent.has("project/made"));
    assert_has(
        &agent.shell("cat \"$TTYPOOL_HOME\"/agent/tasks/*/output.log").stdout,
        &["[tool_denied] name=Bash reason=no_terminal"],
    );
    assert_each_has(
        &agent.results("", [("AskUserQuestion", json!({"question": "Which?"}))]),
        &["no terminal"],
    );

    agent.ok("config set agent.require_approval false");
    agent.results("", [write("made")]);
    assert!(agent.has("made"));
}

#[test]
fn plan_and_explore_cannot_write_even_with_approval_off() {
    let agent = Agent::new();
    for mode in ["plan", "explore"] {
        let calls = [
            bash("touch made"),
            write("made"),
            ("Agent", json!({"prompt": "go"})),
            ("create_terminal", json!({})),
        ];
        assert_each_has(
            &agent.results(&format!("-I --agent {mode}"), calls),
            &["You have no tool"; 4],
        );
    }
    assert!(!agent.has("made"));
}

#[test]
fn always_holds_for_that_prefix_and_that_project_only() {
    let agent = Agent::new();
    agent.write("other/file", "");
    agent.model.on(
        "go",
        [Step::calls([
            bash("echo first"),
            write("a.txt"),
            bash("touch once"),
            bash("touch never"),
        ])],
    );
    let mut window = agent.window("agent run go", &[]);
    for (shown, answer) in [
        ("Bash(echo:*)", "2"),
        ("+new text", "2"),
        ("Run touch once?", "1"),
        ("Run touch never?", ""),
    ] {
        window.until(|window| window.text().contains(shown) && window.text().ends_with("Choice:"));
        window.press(&format!("{answer}\r"));
    }
    assert_eq!(window.exit_code(), 0);
    assert_each_has(
        &agent.model.record().tool_results,
        &["first", "Wrote", "exit_code: 0", "Denied by the user"],
    );

    let allowed = [bash("echo 'a; b' && echo c"), write("deep/b.txt")];
    assert_each_has(&agent.results("", allowed.clone()), &["a; b\nc", "Wrote"]);
    assert_each_has(&agent.results("-C other", allowed), &["Denied"; 2]);
    let commands = [
        "touch once",
        "echo a; touch never",
        "echo a && touch never",
        "echo $(touch never)",
        "echo a > never",
    ];
    let calls = commands.map(bash).into_iter().chain([write("../never"), write(".git/config")]);
    assert_each_has(&agent.results("", calls), &["Denied"; 7]);
    assert!(!agent.has("never"));
}

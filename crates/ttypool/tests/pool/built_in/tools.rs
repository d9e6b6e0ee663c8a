use serde_json::{Value, json};
use ttypool_mock_model::{MockModel, Step, Turn};

use super::{Agent, SHAPES, assert_each_has, assert_has, edit, read};
use crate::support::{BINARY, eventually, is_alive};

#[test]
fn it_fixes_a_failing_test() {
    for shape in SHAPES {
        let agent = Agent::with(shape, "");
        agent.write("shop/sum.sh", "sum() { echo $(($1 - $2)); }\n");
        agent.write(
            "shop/test.sh",
            ". ./sum.sh\n[ $(sum 2 3) = 5 ] && echo PASS || { echo FAIL; exit 1; }\n",
        );
        let report = |turn: &Turn| {
            Step::reply(format!("Now: {}", turn.tool_results[4].lines().next().unwrap()))
        };
        let look = Step::calls([("Grep", json!({"pattern": r"sum\(\)"})), read("sum.sh")]);
        let fix = Step::calls([edit("sum.sh", "$1 - $2", "$1 + $2")]);
        agent.model.on(
            "fix",
            [
                Step::shell("sh test.sh"),
                look,
                fix,
                Step::shell("sh test.sh"),
                Step::computed(report),
            ],
        );
        let ran = agent.run("agent run -I -C shop --agent general-purpose 'fix the test'").exits(0);
        assert_eq!(ran.stdout, "Now: PASS\n");
        assert_each_has(
            &agent.model.record().tool_results,
            &["FAIL\nexit_code: 1", "sum.sh:1:sum()", "1\tsum()", "Edited", "PASS"],
        );
        assert_has(
            &ran.stderr,
            &["• Bash sh test.sh", "wrote: ", "shop/sum.sh", "completed: 500 tokens in"],
        );
        let markers = [
            "[task_start] agent_type=general-purpose",
            "[tool_call_start] turn=2 idx=2 name=FileRead",
            "[tool_call_input] turn=1 idx=1 name=Bash truncated=false",
            "[tool_call_end]",
            "[turn_end] turn=2 tool_calls=2",
            "== assistant_final ==\nNow: PASS\n[task_end] status=completed",
        ];
        assert_has(&agent.log_of(&ran), &markers);
        assert!(!agent.home.join("daemon.log").exists());
    }
}

#[test]
fn an_edit_needs_one_match_and_keeps_the_rest_of_the_file() {
    let agent = Agent::new();
    agent.write("a.txt", "\u{feff}one\r\ntwo\r\ntwo\r\n");
    agent.write("latin.txt", b"caf\xe9\n");
    agent.shell("chmod 751 a.txt; ln -s a.txt link").exits(0);
    let all =
        json!({"file_path": "a.txt", "old_string": "two", "new_string": "2", "replace_all": true});
    let create = json!({"file_path": "new/b.txt", "content": "b\n"});
    let calls = [
        edit("a.txt", "two", "2"),
        edit("a.txt", "three", "3"),
        edit("link", "one\ntwo", "1\n1.5\ntwo"),
        ("Edit", all),
        edit("latin.txt", "caf", "tea"),
        edit("none", "a", "b"),
        ("FileWrite", create),
    ];
    assert_each_has(
        &agent.results("-I", calls),
        &[
            "in 2 places. Add",
            "not in the file",
            "1 place",
            "2 places",
            "UTF-8",
            "no file",
            "Wrote",
        ],
    );
    assert_eq!(
        (agent.read("link"), agent.read("new/b.txt")),
        ("\u{feff}1\r\n1.5\r\n2\r\n2\r\n".into(), "b\n".into())
    );
    assert_eq!(agent.shell("test -L link; stat -c %a a.txt").stdout, "751\n");
}

#[test]
fn files_that_cannot_be_read_whole_say_what_to_do() {
    let agent = Agent::new();
    agent.write("binary", b"ELF\0\0");
    agent.write("huge", crate::seq(1..=100_000));
    agent.write("wide", "x".repeat(200_000));
    agent.write(".gitignore", "wide\n");
    agent.shell("mkfifo pipe; mkdir many; cd many; touch $(seq 101)").exits(0);
    let part = ("FileRead", json!({"file_path": "huge", "offset": 99_998, "limit": 2}));
    let search = |tool, pattern: &str| (tool, json!({"pattern": pattern}));
    let calls = [
        read("binary"),
        read("huge"),
        part,
        read("wide"),
        read("pipe"),
        read("bin"),
        search("Grep", "("),
        search("Grep", "ELF|xxx"),
        search("Grep", "^1"),
        search("Glob", "many/*"),
        search("Glob", "hu*"),
        ("Nothing", json!({})),
    ];
    let told = [
        "binary",
        "offset and limit",
        "99999\t99999\n[There is more: read on with offset 100000",
        "[… cut]",
        "not a regular file",
        "Glob lists",
        "pattern is wrong",
        "Nothing matches",
        "more than 800",
        "more than 100",
        "huge",
        "no tool Nothing",
    ];
    assert_each_has(&agent.results("-I", calls), &told);
}

#[test]
fn bash_ends_its_whole_tree_at_the_time_out() {
    let agent = Agent::new();
    let command = "(setsid sleep 99 & echo $! > escaped); (trap '' TERM HUP; sleep 99) & echo $! > deaf; echo begun; wait";
    let calls = [
        ("Bash", json!({"command": command, "timeout_ms": 3000})),
        (
            "Bash",
            json!({"command": "sleep 99 & echo $! > left; seq 1000000; echo oops >&2; read x"}),
        ),
    ];
    let results = agent.results("-I", calls);
    assert_has(&results[0], &["begun", "timed out after 3000 ms"]);
    assert_has(
        &results[1],
        &["1\n2\n3\n", "bytes are left out", "1000000\nstderr:\noops\nexit_code: 1"],
    );
    for file in ["escaped", "deaf", "left"] {
        eventually(file, || !is_alive(agent.pid_in(file)));
    }
}

#[test]
fn a_subagent_works_apart_and_gives_back_its_answer() {
    let agent = Agent::new();
    agent.write("sub/a.txt", "alpha\n");
    let echo = Step::computed(|turn| Step::reply(turn.tool_results.join("|")));
    agent.model.on(
        "look inside",
        [Step::calls([read("a.txt"), ("Bash", json!({"command": "touch made"}))]), echo],
    );
    agent.model.on("give up", [Step::fail(401)]);
    let calls = [
        (
            "Task",
            json!({"task": "look inside", "subagent_type": "explore", "cwd": "sub", "model": "small"}),
        ),
        ("Agent", json!({"prompt": "give up"})),
    ];
    let results = agent.results("-I", calls);
    assert_each_has(
        &results[2..],
        &["1\talpha\n|Error: You have no tool Bash", "The subagent failed"],
    );
    assert_eq!(agent.model.received()[1].body["model"], "small");

    agent.commit_all("sub");
    agent.model.on("work apart", [Step::calls([edit("a.txt", "alpha", "beta")])]);
    let results = agent.results(
        "-I -C sub",
        [("Agent", json!({"prompt": "work apart", "isolation": "worktree"}))],
    );
    assert_has(&results[1], &["on the branch agent/"]);
    assert_eq!(
        agent.shell("cat sub/a.txt \"$TTYPOOL_HOME\"/agent/worktrees/*/a.txt").stdout,
        "alpha\nbeta\n"
    );

    let look =
        json!({"prompt": "hello", "isolation": "worktree", "agent_type": "plan", "model": ""});
    agent.results("-I -C sub", [("Agent", look)]);
    assert_eq!(agent.shell("git -C sub branch --list 'agent/*'").stdout.lines().count(), 1);
    assert!(agent.model.received().iter().all(|request| request.body["model"] != ""));
}

#[test]
fn it_reads_instructions_and_skills() {
    let agent = Agent::with("openai", "system_prompt_append = '@more.md'");
    std::fs::write(agent.home.join("more.md"), "APPENDED /compact").unwrap();
    agent.write("../home/agent/workspace/AGENTS.md", "MINE");
    agent.write("repo/.git/HEAD", "");
    agent.write("repo/agents.md", "\u{feff}TOP\r\n");
    agent.write("repo/sub/AGENTS.md", "NEAR");
    agent.write(".claude/skills/ship/SKILL.md", "---\ndescription: Ships it\n---\nSee notes.md");
    agent.write(".claude/skills/ship/notes.md", "By sea");
    let notes = agent.work.join(".claude/skills/ship/notes.md");
    let results = agent.results(
        "-C repo/sub",
        [("Skill", json!({"skill": "ship"})), read(notes.to_str().unwrap())],
    );
    assert_each_has(&results, &["See notes.md", "By sea"]);
    let system = || crate::text(&agent.last_request()["messages"][0]["content"]).to_owned();
    let places = ["coding agent", "MINE", "\n\nTOP\n\n", "NEAR", "- ship: Ships it", "APPENDED"]
        .map(|part| system().find(part).unwrap());
    assert!(places.is_sorted());

    agent.ok("config set agent.system_prompt_override 'Be a poet.'");
    agent.ok("agent run hello");
    assert!(system().starts_with("Be a poet.\n\nWorking directory"));
}

#[test]
fn it_is_given_claude_codes_instructions_too_and_each_file_once() {
    let agent = Agent::new();
    agent.write("repo/CLAUDE.md", "MEMORY");
    let system = || {
        agent.ok("agent run -C repo hello");
        crate::text(&agent.last_request()["messages"][0]["content"]).to_owned()
    };
    assert_has(&system(), &["MEMORY"]);

    agent.write("repo/.claude/rules/web/tests.md", "RULE");
    agent.write("repo/.env", "PASSWORD");
    agent.shell("cd repo; ln -s CLAUDE.md AGENTS.md; ln -s .env CLAUDE.local.md").exits(0);
    let system = system();
    assert_eq!(["MEMORY", "RULE", "PASSWORD"].map(|part| system.matches(part).count()), [1, 1, 0]);
}

#[test]
fn it_uses_the_mcp_servers_in_the_config() {
    let other = crate::support::Pool::new();
    other.ok("config set api.enabled true");
    other.ok("config set api.port 0");
    other.start("over-there", "true");
    let address: Value = serde_json::from_str(
        &std::fs::read_to_string(other.home.join("control-api.json")).unwrap(),
    )
    .unwrap();
    let servers = format!(
        "[agent.mcp.piped]\ncommand = ['{BINARY}', 'mcp']\n[agent.mcp.broken]\ncommand = 'false'\n\
         [agent.mcp.web]\nurl = {}\ntoken_env = 'TOKEN'",
        address["mcp_url"]
    );
    let agent = Agent::with("anthropic", &servers);
    agent.model.on(
        "list",
        [Step::calls(
            ["mcp__piped__list_templates", "mcp__web__list_terminals"]
                .map(|name| (name, json!({}))),
        )],
    );
    let ran =
        agent.shell(&format!("TOKEN={} ttypool agent run -I list", address["token"])).exits(0);
    assert_has(&ran.stderr, &["cannot use the MCP server broken"]);
    assert_each_has(&agent.model.record().tool_results, &["claude-code", "over-there"]);
}

#[test]
fn a_web_page_comes_as_text() {
    let (agent, site) = (Agent::new(), MockModel::start().unwrap());
    let page = serve_once(
        "200 OK\r\nContent-Type: text/html",
        "<script>x()</script><h1>Title</h1><p>a &amp; b",
    );
    let moved = serve_once(&format!("302 Found\r\nLocation: {page}"), "");
    let fetch = |url: &str| ("WebFetch", json!({"url": url}));
    let results = agent.results("-I", [fetch(&moved), fetch(&site.url()), fetch("file:///a")]);
    assert_each_has(&results, &["# Title\n\na & b", "answered 404", "Only http"]);
    assert!(!results[0].contains("x()"));
}

fn serve_once(head: &str, body: &str) -> String {
    use std::io::{BufRead, BufReader, Write};
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let response = format!("HTTP/1.1 {head}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    std::thread::spawn(move || {
        let mut stream = listener.accept().unwrap().0;
        BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
        stream.write_all(response.as_bytes()).unwrap();
    });
    url
}

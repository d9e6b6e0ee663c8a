//! A terminal that is released to the person, as everyone else meets it.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

use serde_json::{Value, json};
use ttypool_protocol::ops;

use crate::endpoints::Machines;
use crate::http::Api;
use crate::mcp_client::Mcp;
use crate::support::{BINARY, PATIENCE, Pool, Ran, Window};
use crate::{each, lines_of, text};

/// It is in everything that the held terminals have: their output, commands, tags and questions.
const SECRET: &str = "xyzzy";

impl Pool {
    /// The result of a command that the person types.
    fn json_as_person(&self, line: &str) -> Value {
        self.as_person(&format!("--json {line}")).json()
    }

    /// All that the daemon answers to a request on its socket, or the first item of an endless stream.
    pub fn ask_as_agent(&self, op: &str, args: &Value) -> Vec<Value> {
        let mut stream = UnixStream::connect(self.home.join("run/daemon.sock")).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let caller = json!({"name": "agent", "is_person": false});
        let id = ttypool_protocol::random_id().unwrap();
        writeln!(stream, "{}", json!({"op": op, "request_id": id, "caller": caller, "args": args}))
            .unwrap();
        let lines = BufReader::new(stream).lines().skip(1);
        let answers = lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap());
        answers.take(if op == "pool.watch" { 1 } else { usize::MAX }).collect()
    }
}

/// Arguments that suit most operations, each of which ignores the fields that it does not know.
fn arguments(op: &str, held: &str, pool: &Pool) -> Value {
    let origin = json!({"context": {"env": []}});
    let mut args = json!({
        "target": held, "targets": [held], "selection": {"targets": [held]}, "filter": {},
        "id": held, "owner": held, "name": "other", "text": "hello", "set": {"a": "b"},
        "pattern": ".", "count": 100, "from": 1, "backward": false, "with_styles": false,
        "size": {"cols": 50, "rows": 10}, "parts": [{"key": "Enter"}], "patience_ms": 100,
        "until": {"state": "exited"}, "any": false, "timeout_ms": 0, "since": null, "dry_run": false,
    });
    let beyond_terminals = json!({
        "kill_terminals": true, "cwd": pool.work, "origin": origin,
        "caller_directory": pool.work, "all": true, "enabled": true, "title": "An epic",
        "type": "skill", "path": "missing", "status": "open", "is_on": false,
        "forward": {"remote_port": 1, "local_port": 1}, "route": {"type": "exec", "command": []},
        "code_hash": "0", "credential_hash": "0", "grant": {"read_only": true}, "ttl_ms": 1,
        "changes": [{"change": "new_tab", "target": format!("local:{held}")}],
        "comment": 1, "line": 1, "offset": 0, "bytes": "", "is_end": false,
        "to": "box", "departure": {}, "known_commits": [], "file": 0, "tool": "Bash",
    });
    let own = match op {
        "terminal.follow" => json!({"from": {"line": 1, "offset": 0}}),
        "terminal.create" | "session.open" => {
            json!({"name": held, "replace": true, "command": ["true"]})
        }
        "endpoint.relay" => json!({"endpoint": "local", "uid": held}),
        "epic.assign" => json!({"auto_resume": true}),
        "inbox" => json!({"dismiss": {}}),
        "inbox.put_off" => json!({"for_ms": 1000}),
        "teams.tmux" => json!({"arguments": ["capture-pane", "-p"], "terminal": held, "stdin": ""}),
        _ => json!({}),
    };
    for more in [beyond_terminals, own] {
        args.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    }
    args
}

#[test]
fn no_operation_reveals_or_changes_a_released_terminal() {
    let pool = Pool::with_fake_agent();
    pool.shell("git init -q").exits(0);
    pool.session(0, &format!("open . --name live --tag k={SECRET} -- claude --model {SECRET}"));
    pool.session(0, &format!("send live {SECRET} --wait"));
    pool.session(3, &format!("send live 'ask {SECRET}' --wait"));
    pool.finish("ended --tag kind=task", &format!("echo {SECRET}; exit 3"));
    pool.start("lost", &format!("echo {SECRET}; exec cat"));
    pool.expect("lost", SECRET);
    crate::support::end_process(pool.keeper_pid("lost"), ttypool_os::signals::Signal::TERM);
    pool.wait("lost");
    let names = ["live", "ended", "lost"];
    for name in names {
        pool.session(0, &format!("release {name}"));
    }
    let persons_view = || {
        let mut items = pool.json_as_person("ls")["items"].take();
        // It may lag behind the output.
        items[1]["last_output_at"].take();
        let inbox = each(&pool.json_as_person("inbox"), "target");
        json!([items, inbox, pool.json_as_person("pane list"), pool.logged("live", "prompt")])
    };
    let before = persons_view();
    assert_eq!(before[1], json!(["local:live", "local:ended"]));

    for entry in ops::ALL {
        for held in names {
            let named = arguments(entry.name, held, &pool);
            let mut unnamed = named.clone();
            unnamed["selection"] = json!({});
            if entry.name == "terminal.events" {
                unnamed["target"].take();
                unnamed["since"] = json!(0);
            }
            for (args, is_named) in [(named, true), (unnamed, false)] {
                let answers = json!(pool.ask_as_agent(entry.name, &args));
                let told = answers.to_string();
                assert!(
                    !told.contains("cannot read the request"),
                    "add the arguments of {}: {told}",
                    entry.name
                );
                assert!(!told.contains(SECRET), "{} reveals {held}: {told}", entry.name);
                if entry.names_terminals && is_named {
                    assert_eq!(answers[0]["error"]["code"], "held", "{}: {told}", entry.name);
                }
            }
        }
    }
    assert_eq!(persons_view(), before);
    assert_eq!(each(&pool.json_as_person("board --all"), "target"), json!(["local:live"]));
    let board = pool.json("board --all");
    assert_eq!(board["items"], json!([]));
    assert!(text(&board["warnings"][0]).contains("local:live is left out"));
    assert_eq!(pool.json_as_person("terminal capture ended")["text"], SECRET);
}

#[test]
fn the_list_shows_that_it_exists_and_each_door_says_what_it_leaves_out() {
    let pool = Pool::new();
    let api = Api::start(&pool);
    pool.finish("held", &format!("echo {SECRET}"));
    pool.finish("open", "echo plain");
    pool.session(0, "release held");
    for line in [
        "terminal capture held",
        "history export held",
        "history search held .",
        "terminal wait held",
        "terminal events held --timeout 0",
        "terminal rename held x",
        "terminal tag held a=b",
        "terminal watch held --activity",
        "rm held",
        "rm --state exited",
        "new --name held --replace -- true",
    ] {
        pool.run(line).exits(8);
    }
    let listed = pool.json("ls");
    assert_eq!(each(&listed, "control"), json!(["user", "shared"]));
    assert_eq!(each(&listed, "exit_code"), json!([null, 0]));
    assert!(pool.ok("ls").contains("held") && !pool.ok("doctor").contains("local:held"));

    let searched = pool.run("history search .").exits(0);
    assert_eq!(searched.stdout, "local:open:1:plain\n");
    assert!(searched.stderr.contains("local:held was not searched, because the user holds it"));
    let mut mcp = Mcp::connect(&pool, "agent");
    mcp.refused("capture_terminal", json!({"target": "held"}), "held");
    for found in [
        mcp.ok("search_history", json!({"pattern": SECRET})),
        api.ok("GET /v1/history/search?pattern=xyz", ""),
    ] {
        assert_eq!((&found["items"], &found["held"]), (&json!([]), &json!(["local:held"])));
        assert!(text(&found["advice"]).contains("the user holds it"));
    }

    let pruned = pool.json("history prune --older-than 0");
    assert_eq!(
        (each(&pruned, "target"), &pruned["held"]),
        (json!(["local:open"]), &json!(["local:held"]))
    );
    assert_eq!(pool.json_as_person("rm held")["target"], "local:held");
}

#[test]
fn a_release_cuts_off_what_is_already_following_the_terminal() {
    let pool = Pool::new();
    let mut run = pool.spawn("terminal run --name t -- sh -c 'echo up; exec cat'");
    let mut printed = lines_of(&mut run);
    assert_eq!(printed.next().unwrap().unwrap(), "up");
    let waits =
        ["terminal wait t", "terminal wait t --match xyz", "terminal events t"].map(|line| {
            let child = pool.spawn(line);
            pool.until_connected(&child);
            child
        });
    // A program is an agent by its name. This one has a terminal, and attaches from it.
    pool.shell("cp /bin/sh bin/codex").exits(0);
    let mut attach = pool.program(pool.work.join("bin/codex").to_str().unwrap());
    attach.args(["-c", &format!("{BINARY} attach t; exit $?")]);
    let mut window = Window::open(attach, 80, 24);
    window.expect("up");

    pool.session(0, "release t");
    pool.json_as_person(&format!("terminal send t {SECRET} --enter"));
    for child in waits {
        assert!(!Ran::of(child).exits(8).stdout.contains(SECRET));
    }
    assert_eq!(printed.count(), 0);
    Ran::of(run).exits(8);
    assert_eq!(window.exit_code(), 8);
    pool.run("daemon stop --kill-terminals").exits(8);
    assert_eq!(pool.item("t")["state"], "running");
}

#[test]
fn the_hold_reaches_across_a_link() {
    let Machines { near, .. } = &Machines::new();
    near.ok(&format!("new --endpoint box --name t -- sh -c 'echo {SECRET}; exec cat'"));
    near.expect("box:t", SECRET);
    let uid = near.session(0, "release box:t")["uid"].take();
    near.run("terminal capture box:t").exits(8);
    assert_eq!(
        near.run("--json history search . --all-endpoints").exits(1).json()["held"],
        json!(["box:t"])
    );
    assert!(!near.ok("--json ls --all-endpoints").contains(SECRET));
    let relayed = near.ask_as_agent("endpoint.relay", &json!({"endpoint": "box", "uid": uid}));
    assert_eq!(relayed[0]["error"]["code"], "held");

    let mut workbench = near.workbench(140, 30);
    near.json_as_person("pane focus box:t");
    workbench.expect(SECRET);
    let watched = json!(near.ask_as_agent("pool.watch", &json!({})));
    assert_eq!(watched[0]["item"]["changed"], json!([]));
    near.run("pane close box:t").exits(8);
}

#[test]
fn no_tool_that_a_client_runs_unasked_shows_a_terminal() {
    let pool = Pool::with_fake_agent();
    pool.session(0, &format!("open . --name own --tag k={SECRET} -- claude"));
    pool.session(0, &format!("send own {SECRET} --wait"));
    let mut mcp = Mcp::connect(&pool, "codex-mcp-client");
    let tools = mcp.ask("tools/list", json!({}))["result"]["tools"].take();
    let is_unasked = |tool: &&Value| tool["annotations"]["readOnlyHint"] == true;
    let unasked: Vec<_> = tools.as_array().unwrap().iter().filter(is_unasked).collect();
    assert!(unasked.iter().any(|tool| tool["name"] == "list_templates"));
    for tool in unasked {
        let mut given =
            json!({"target": "own", "targets": ["own"], "pattern": ".", "timeout_ms": 0});
        given
            .as_object_mut()
            .unwrap()
            .retain(|name, _| !tool["inputSchema"]["properties"][name].is_null());
        let result = mcp.call(text(&tool["name"]), given).to_string();
        assert!(!result.contains(SECRET), "{}: {result}", tool["name"]);
    }
}

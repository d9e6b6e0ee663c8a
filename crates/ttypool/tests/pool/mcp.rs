//! `ttypool mcp`, with the terminal operations.

use serde_json::{Value, json};

use crate::mcp_client::{Mcp, content, inline_meta, sockets};
use crate::support::{Pool, eventually};
use crate::{each, seq, text};

#[test]
fn the_tools_are_described_after_either_greeting() {
    let pool = Pool::new();
    let mut old = Mcp::spawn(pool.command("mcp"));
    assert!(old.ask("server/discover", json!({}))["error"].is_object());
    let discovered = old.ask("server/discover", json!({"_meta": inline_meta("old")}));
    assert!(discovered["result"]["capabilities"]["tools"].is_object(), "{discovered}");
    let mut old = old.introduce("old");
    let tools = old.ask("tools/list", json!({}))["result"]["tools"].take();
    let tool = |name: &str| tools.as_array().unwrap().iter().find(|tool| tool["name"] == name);
    let promised = "open_session send_input wait_for_idle read_output answer_question list_sessions \
        release_session close_session create_terminal wait_terminal search_history";
    promised.split(' ').for_each(|name| assert!(tool(name).is_some(), "{name}"));
    for tool in tools.as_array().unwrap() {
        assert!(text(&tool["description"]).ends_with('.'), "{tool}");
        assert!(!text(&tool["name"]).contains("delegate"));
        for (name, schema) in tool["inputSchema"]["properties"].as_object().unwrap() {
            assert!(name != "origin" && schema["type"].is_string(), "{name} in {tool}");
        }
    }
    for name in ["wait_for_idle", "wait_terminal", "send_input", "open_session"] {
        assert_eq!(
            tool(name).unwrap()["inputSchema"]["properties"]["timeout_ms"]["default"],
            45_000
        );
    }
    assert_eq!(pool.json("daemon status")["state"], "stopped");
    drop(old.child.stdin.take());
    assert!(old.child.wait().unwrap().success());

    let mut new = Mcp::spawn(pool.command("mcp"));
    let call = json!({"name": "create_terminal", "_meta": inline_meta("new")});
    let created = content(&new.ask("tools/call", call));
    assert_eq!(pool.item(text(&created["target"]))["opened_by"], "new");
}

#[test]
fn results_are_those_of_the_cli() {
    let pool = Pool::new();
    std::fs::create_dir(pool.work.join("shop")).unwrap();
    pool.ok("daemon start");
    let mut command = pool.command("mcp");
    command.env("FLAVOUR", "plum");
    let mut mcp = Mcp::spawn(command).introduce("tester");
    let script = ["sh", "-c", "read name; echo \"$name $FLAVOUR $PWD\"; exit 3"];
    let new = json!({"name": "job", "cwd": "shop", "command": script, "tags": {"kind": "task"}});
    assert_eq!(mcp.ok("create_terminal", new)["target"], "local:job");
    assert_eq!(
        mcp.ok("resize_terminal", json!({"target": "job", "cols": 200, "rows": 9}))["rows"],
        9
    );
    mcp.ok("type_in_terminal", json!({"target": "job", "text": "café", "enter": true}));
    assert_eq!(mcp.ok("wait_terminal", json!({"targets": ["job"]}))["exit_code"], 3);
    assert_eq!(pool.all("job"), format!("café\ncafé plum {}/shop\n", pool.work.display()));
    let pairs = [
        (
            "list_terminals",
            json!({"tags": {"kind": null}, "failed": true}),
            "ls --tag kind --failed",
        ),
        ("list_terminals", json!({"state": "running"}), "ls --state running"),
        ("show_terminal", json!({"target": "job"}), "terminal show job"),
        (
            "wait_terminal",
            json!({"targets": ["job"], "match": "pl.m"}),
            "terminal wait job --match pl.m",
        ),
        ("capture_terminal", json!({"target": "job", "lines": 1}), "terminal capture job -n 1"),
        (
            "search_history",
            json!({"pattern": "PLUM", "ignore_case": true, "before": 1}),
            "history search -i PLUM -B1",
        ),
        ("read_inbox", json!({}), "inbox"),
        ("check_health", json!({}), "daemon status"),
        ("rename_terminal", json!({"target": "job", "name": "work"}), "terminal rename job work"),
        ("tag_terminal", json!({"target": "job", "set": {"a": "b"}}), "terminal tag job a=b"),
        ("kill_terminal", json!({"targets": ["job"]}), "kill job"),
        ("show_terminal", json!({"target": "nobody"}), "terminal show nobody"),
    ];
    for (tool, arguments, line) in pairs {
        assert_eq!(mcp.call(tool, arguments), pool.run(&format!("--json {line}")).json(), "{line}");
    }
    mcp.ok(
        "restart_terminal",
        json!({"target": "job", "command": ["sh", "-c", "echo $FLAVOUR again"]}),
    );
    pool.expect("job", "plum again");
    pool.wait("job");
    assert_eq!(mcp.ok("remove_terminal", json!({"tags": {"a": "b"}}))["target"], "local:job");
}

#[test]
fn other_spellings_are_understood_and_mistakes_are_named() {
    let pool = Pool::new();
    let mut mcp = Mcp::connect(&pool, "tester");
    let new = json!({"name": 7, "path": "~", "command": "echo 'a  b'", "cols": "90", "rows": 20.0, "tags": ["k=v"], "replace": null});
    mcp.ok("create_terminal", new);
    let item = pool.item("7");
    assert_eq!(
        json!([item["command"], item["cols"], item["rows"], item["tags"]]),
        json!([["echo", "a  b"], 90, 20, {"k": "v"}])
    );
    mcp.ok("create_terminal", json!({"name": "piped", "command": "echo one | tr o O"}));
    mcp.ok("wait_terminal", json!({"session_id": "piped", "timeout_seconds": 60}));
    assert_eq!(pool.all("piped"), "One\n");
    pool.start("sleeper", "sleep 999");
    for timeout in
        [json!({"timeoutMs": 1}), json!({"timeout": "5ms"}), json!({"timeout_seconds": 0.01})]
    {
        let mut wait = timeout;
        wait["target"] = json!("sleeper");
        assert_eq!(mcp.ok("wait_terminal", wait)["timed_out"], true);
    }

    let mistakes = [
        ("create_terminal", json!({"comand": ["true"]}), "\"comand\"; did you mean command?"),
        ("create_terminal", json!({"origin": {"env": []}}), "no parameter \"origin\""),
        ("create_terminal", json!({"cwd": "nowhere"}), "cannot start in nowhere"),
        ("create_terminal", json!({"cols": 70_000}), "cols: invalid value"),
        ("create_terminal", json!({"command": "echo 'a"}), "a quote is not closed"),
        ("create_terminal", json!({"command": ["x".repeat(99_999)]}), "the program"),
        ("list_terminals", json!({"state": "dead"}), "state: unknown variant `dead`"),
        ("show_terminal", json!({}), "target is missing"),
        ("show_terminal", json!({"target": "a", "session_id": "b"}), "target is given twice"),
        ("wait_terminal", json!({"targets": []}), "targets is missing"),
        ("wait_terminal", json!({"target": "7", "timeout": -1}), "not a duration"),
        ("wait_terminal", json!({"target": "7", "since": "x"}), "the parameters are targets, "),
        ("send_input", json!({"target": "7", "keys": ["enter"]}), "answer_question"),
        ("read_inbox", json!({"dismiss": {}}), "it takes no parameters"),
        ("kill_terminal", json!({}), "no terminal is named"),
        ("remove_terminal", json!({"targets": [], "tags": {}}), "no terminal is named"),
    ];
    for (tool, arguments, words) in mistakes {
        let said = mcp.refused(tool, arguments, "usage");
        assert!(said.contains(words), "{said}");
    }
    mcp.write("this is no JSON");
    assert_eq!(mcp.ask("tools/call", json!({"name": "delegate_session"}))["error"]["code"], -32602);
    assert_eq!(
        each(&mcp.ok("list_terminals", json!({})), "state"),
        json!(["exited", "exited", "running"])
    );
}

#[test]
fn a_long_wait_reports_progress_and_blocks_nothing() {
    let pool = Pool::with_gate();
    pool.start("slow", "read _ < gate; exit 4");
    let mut mcp = Mcp::spawn(pool.command("mcp --timeout 100ms")).introduce("tester");
    let early = mcp.ok("wait_terminal", json!({"target": "slow"}));
    assert_eq!(
        (&early["timed_out"], text(&early["advice"])),
        (&json!(true), "still running; wait again")
    );

    let arguments = json!({"target": "slow", "timeout_ms": 600_000});
    let wait =
        json!({"name": "wait_terminal", "arguments": arguments, "_meta": {"progressToken": "p"}});
    let idle = sockets(mcp.child.id());
    let abandoned = mcp.send("tools/call", wait.clone());
    let progress = mcp.next(|message| message["method"] == "notifications/progress");
    assert_eq!(progress["params"]["progressToken"], "p");
    assert_eq!(mcp.ok("show_terminal", json!({"target": "slow"}))["item"]["state"], "running");
    assert_eq!(sockets(mcp.child.id()), idle + 1);
    mcp.write(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": abandoned}}));
    eventually("the wait has hung up", || sockets(mcp.child.id()) == idle);

    let id = mcp.send("tools/call", wait);
    eventually("the wait has connected", || sockets(mcp.child.id()) > idle);
    pool.kill_daemon();
    pool.open_gate();
    assert_eq!(content(&mcp.next(|message| message["id"] == id))["exit_code"], 4);
}

#[test]
fn a_line_of_five_megabytes_is_capped_and_can_be_read_on() {
    let pool = Pool::new();
    let half = "head -c 2500000 /dev/zero | tr '\\0' x";
    pool.finish("wide", &format!("printf 'é\"'; {half}; printf NEEDLE; {half}; echo END"));
    let line = format!("é\"{0}NEEDLE{0}END", "x".repeat(2_500_000));
    let mut mcp = Mcp::connect(&pool, "tester");
    let has_its_cut = |result: &Value, field: &str| {
        let cut = &result["cut"][0];
        let [from, to] = ["from", "to"].map(|end| cut[end].as_u64().unwrap() as usize);
        assert_eq!((text(&cut["field"]), &cut["bytes"]), (field, &json!(line.len())));
        assert_eq!(text(result.pointer(field).unwrap()), &line[from..to]);
        assert!(result["truncated"] == true && text(&result["advice"]).contains("read_more"));
    };
    let read = mcp.ok("capture_terminal", json!({"target": "wide"}));
    has_its_cut(&read, "/text");
    assert!(text(&read["text"]).ends_with("xEND"));
    let found = mcp.ok("search_history", json!({"pattern": "NEE.LE"}));
    has_its_cut(&found, "/items/0/text");
    assert!(text(&found["items"][0]["text"]).contains("xNEEDLEx"));

    for offset in [0, 2_499_990, line.len() - 5] {
        let from = json!({"result_id": read["result_id"], "field": "/text", "offset": offset});
        let more = mcp.ok("read_more", from);
        let to = more["next_offset"].as_u64().map_or(line.len(), |next| next as usize);
        assert!(to > offset && text(&more["text"]) == &line[offset..to]);
    }
    mcp.refused("read_more", json!({"result_id": "gone", "field": "/text"}), "not_found");
}

#[test]
fn many_lines_and_many_matches_are_capped_and_none_is_lost() {
    let pool = Pool::new();
    pool.finish("long", "seq 20000");
    let mut mcp = Mcp::connect(&pool, "tester");
    let read = mcp.ok("capture_terminal", json!({"target": "long", "lines": 20_000}));
    assert_eq!(mcp.whole(&read, "/text") + "\n", seq(1..=20_000));
    let found = mcp.ok("search_history", json!({"pattern": "0$"}));
    let all = mcp.whole(&found, "/items");
    let first_left_out = all[found["cut"][0]["to"].as_u64().unwrap() as usize..].lines().next();
    let first_left_out: Value = serde_json::from_str(first_left_out.unwrap()).unwrap();
    assert_eq!(first_left_out["line"], 10 * (found["items"].as_array().unwrap().len() + 1));
    assert_eq!(all.lines().count(), 2000);
    let everything = mcp.ok("search_history", json!({"pattern": "."}));
    assert!(text(&everything["advice"]).starts_with("there are more matches"));
}

#[test]
fn each_client_has_its_own_name_and_its_own_last() {
    let pool = Pool::new();
    let named = |variables: &[(&str, &str)], name| {
        let mut command = pool.command("mcp");
        command.envs(variables.iter().copied());
        Mcp::spawn(command).introduce(name)
    };
    let in_terminal = ("TTYPOOL_TERMINAL_ID", "lead");
    let mut clients = [
        (named(&[], "twin"), "twin"),
        (named(&[], "twin"), "twin"),
        (named(&[], "user"), "client:user"),
        (named(&[in_terminal], "twin"), "local:lead"),
        (named(&[in_terminal, ("TTYPOOL_CALLER", "boss")], "twin"), "boss"),
    ];
    for (index, (client, _)) in clients.iter_mut().enumerate() {
        client.refused("show_terminal", json!({"target": "last"}), "not_found");
        client.ok("create_terminal", json!({"name": format!("t{index}"), "command": ["true"]}));
    }
    for (index, (client, name)) in clients.iter_mut().enumerate() {
        let item = client.ok("show_terminal", json!({"target": "local:last"}))["item"].take();
        assert_eq!((text(&item["name"]), text(&item["opened_by"])), (&*format!("t{index}"), *name));
        assert_eq!(
            client.ok("wait_terminal", json!({"targets": ["last"]}))["target"],
            item["target"]
        );
    }
}

#[test]
fn a_line_that_cannot_be_read_gets_an_error_and_the_next_is_served() {
    let pool = Pool::new();
    let mut mcp = Mcp::connect(&pool, "agent");
    let call = |text: &str| {
        let params = format!(r#"{{"name":"show_terminal","arguments":{{"target":"{text}"}}}}"#);
        format!(r#"{{"jsonrpc":"2.0","id":70,"method":"tools/call","params":{params}}}"#)
    };
    for (line, id, code) in [
        ("this is no JSON".to_owned(), json!(null), -32700),
        (call(r"\ud83d"), json!(70), -32700),
        (call("x").replace("}}}", ""), json!(70), -32700),
        (call(&"x".repeat(17 << 20)), json!(70), -32600),
        (r#"{"jsonrpc":"2.0","id":71}"#.to_owned(), json!(71), -32600),
    ] {
        mcp.write(line);
        let reply = mcp.next(|_| true);
        assert_eq!((&reply["id"], &reply["error"]["code"]), (&id, &json!(code)), "{reply}");
    }
    mcp.ok("list_terminals", json!({}));
}

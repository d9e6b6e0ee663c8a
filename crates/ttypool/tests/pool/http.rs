//! The HTTP server: its guards, routes, events and MCP.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::mcp_client::{content, initialize, inline_meta, sockets};
use crate::support::{PATIENCE, Pool, Ran, eventually};
use crate::{each, pid, text};

#[derive(Clone)]
pub struct Api {
    address: String,
    headers: Vec<(&'static str, String)>,
}

pub struct Answer {
    pub status: u16,
    pub head: Vec<String>,
    pub body: BufReader<TcpStream>,
}

fn published(pool: &Pool) -> Option<Value> {
    serde_json::from_slice(&std::fs::read(pool.home.join("control-api.json")).ok()?).ok()
}

fn enable(pool: &Pool, port: u16) {
    pool.ok("config set api.enabled true");
    pool.ok(&format!("config set api.port {port}"));
}

impl Api {
    pub fn start(pool: &Pool) -> Self {
        enable(pool, 0);
        Ran::of(pool.command("daemon restart").env("STARTERS_KEY", "secret").spawn().unwrap())
            .exits(0);
        let file = published(pool).unwrap();
        Self::at(text(&file["url"]))
            .with("Authorization", &format!("Bearer {}", text(&file["token"])))
    }

    pub fn at(url: &str) -> Self {
        let address = url.strip_prefix("http://").unwrap().to_owned();
        Self { headers: vec![("Host", address.clone())], address }
    }

    /// An empty value leaves the header out.
    pub fn with(&self, name: &'static str, value: &str) -> Self {
        let mut changed = self.clone();
        changed.headers.retain(|(other, _)| *other != name);
        changed.headers.extend((!value.is_empty()).then(|| (name, value.to_owned())));
        changed
    }

    /// In HTTP/1.0, whose answers come as they are until the connection ends.
    fn send(&self, request: &str, body: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let headers = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n"));
        let (headers, length) = (headers.collect::<String>(), body.len());
        let whole =
            format!("{request} HTTP/1.0\r\n{headers}Content-Length: {length}\r\n\r\n{body}");
        stream.write_all(whole.as_bytes()).unwrap();
        stream
    }

    pub fn ask(&self, request: &str, body: impl ToString) -> Answer {
        Answer::on(self.send(request, &body.to_string()))
    }

    #[track_caller]
    pub fn ok(&self, request: &str, body: impl ToString) -> Value {
        self.ask(request, body).json(200)
    }

    fn rpc(&self, method: &str, params: Value) -> Answer {
        self.ask(
            "POST /mcp",
            json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}),
        )
    }

    pub fn in_session(&self, name: &str) -> Self {
        let head = self.rpc("initialize", initialize(name)).head;
        let id = head.iter().find_map(|line| line.strip_prefix("mcp-session-id: "));
        self.with("Mcp-Session-Id", id.unwrap())
    }

    pub fn tool(&self, name: &str, arguments: Value) -> Value {
        content(&self.rpc("tools/call", json!({"name": name, "arguments": arguments})).json(200))
    }
}

impl Answer {
    fn on(stream: TcpStream) -> Self {
        let mut body = BufReader::new(stream);
        let lines = body.by_ref().lines().map(Result::unwrap);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        Self { status: head[0].split(' ').nth(1).unwrap().parse().unwrap(), head, body }
    }

    #[track_caller]
    pub fn json(self, status: u16) -> Value {
        let body = std::io::read_to_string(self.body).unwrap();
        assert_eq!(self.status, status, "{body}");
        serde_json::from_str(&body).unwrap()
    }

    /// The value of the next line of an event stream that has this field.
    pub fn next(&mut self, field: &str) -> Value {
        let mut lines = self.body.by_ref().lines().map(Result::unwrap);
        lines.find_map(|line| serde_json::from_str(line.strip_prefix(field)?).ok()).unwrap()
    }
}

#[test]
fn it_is_off_until_enabled_and_says_where_it_listens() {
    let pool = Pool::new();
    pool.ok("daemon start");
    assert_eq!(published(&pool), None);
    enable(&pool, 0);
    assert!(pool.run("doctor").exits(1).stdout.contains("ttypool daemon restart"));
    let api = Api::start(&pool);
    let file = published(&pool).unwrap();
    assert_eq!(text(&file["mcp_url"]), format!("http://{}/mcp", api.address));
    assert_eq!(pid(&file), pid(&api.ok("GET /v1/health", "")));
    for name in ["control-api.json", "api-token"] {
        assert_eq!(pool.home.join(name).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
    assert!(api.address.starts_with("127.0.0.1:") && pool.ok("doctor").contains(&api.address));
    pool.ok("daemon stop");
    assert_eq!(published(&pool), None);
    pool.ok("daemon start");
    assert_eq!(published(&pool).unwrap()["token"], file["token"]);
    pool.kill_daemon();
    pool.ok("config set api.enabled false");
    pool.ok("daemon start");
    assert_eq!(published(&pool), None);
}

#[test]
fn a_port_in_use_is_reported_and_stops_nothing_else() {
    let (pool, taken) = (Pool::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = taken.local_addr().unwrap().port();
    enable(&pool, port);
    assert_eq!(pool.finish("job", "echo fine"), "fine\n");
    assert_eq!(published(&pool), None);
    let problem = format!("port {port}: Address already in use");
    assert!(pool.run("doctor").exits(1).stdout.contains(&problem));
    assert!(pool.ok("daemon logs").contains(&problem));
}

#[test]
fn every_path_is_guarded() {
    let pool = Pool::new();
    let api = Api::start(&pool);
    let port = api.address.rsplit(':').next().unwrap();
    let token = &api.headers[1].1;
    let refusals = [
        ("Authorization", "", 401, "unauthorized"),
        ("Authorization", "Bearer ", 401, "unauthorized"),
        ("Authorization", &token[..token.len() - 1], 401, "unauthorized"),
        ("Authorization", &token.replace("Bearer", "Basic"), 401, "unauthorized"),
        ("Host", "", 403, "forbidden_host"),
        ("Host", &format!("shop.example:{port}"), 403, "forbidden_host"),
        ("Origin", "https://shop.example", 403, "forbidden_origin"),
        ("Origin", "http://localhost:1", 403, "forbidden_origin"),
        ("Origin", "null", 403, "forbidden_origin"),
    ];
    for request in [
        "GET /v1/health",
        "POST /v1/terminals",
        "POST /mcp",
        "GET /openapi.json",
        "GET /v1/events",
        "GET /else",
    ] {
        for (name, value, status, code) in refusals {
            assert_eq!(api.with(name, value).ask(request, "").json(status)["code"], code);
        }
        assert_eq!(api.ask(request, " ".repeat((1 << 20) + 1)).json(413)["code"], "too_large");
    }
    assert_eq!(api.ask("POST /mcp", " ".repeat(9 << 20)).status, 413);
    let local = api.with("Host", &format!("localhost:{port}"));
    let local = local.with("Origin", &format!("http://localhost:{port}"));
    assert_eq!(local.ok("GET /v1/terminals", " ".repeat(1 << 20))["items"], json!([]));
}

#[test]
fn the_routes_answer_as_the_cli_does() {
    let pool = Pool::new();
    let api = Api::start(&pool).with("X-Client-Name", "dashboard");
    let new = json!({"name": "a/b c", "command": "cat", "tags": {"kind": "task"}});
    assert_eq!(api.ok("POST /v1/terminals", &new)["target"], "local:a/b c");
    api.ok("POST /v1/terminals/a%2Fb%20c/input", json!({"text": "hello\n", "keys": ["Ctrl-D"]}));
    assert_eq!(api.ok("POST /v1/terminals/last/wait", "")["exit_code"], 0);
    pool.finish("other", "exit 1");
    let pairs = [
        ("GET /v1/terminals", "terminal list"),
        ("GET /v1/terminals?tag=kind=task&tag=kind&newer=1h", "ls --tag kind=task"),
        ("GET /v1/terminals?failed", "ls --failed"),
        ("GET /v1/terminals/local:other", "terminal show other"),
        ("GET /v1/terminals/last/output?lines=1", "terminal capture 'a/b c' -n 1"),
        ("GET /v1/history/search?pattern=hel%2Bo&context=1", "history search hel+o -C1"),
        ("POST /v1/wait/terminals?target=other&target=last", "terminal wait other 'a/b c'"),
        ("GET /v1/inbox", "inbox"),
    ];
    for (request, line) in pairs {
        assert_eq!(api.ok(request, ""), pool.json(line), "{request}");
    }
    assert_eq!(each(&pool.json("ls"), "opened_by"), json!(["dashboard", "script"]));
    let failures = [
        ("POST /v1/terminals", new.to_string(), 409, "conflict"),
        ("POST /v1/terminals", "{".to_owned(), 400, "usage"),
        ("POST /v1/terminals", json!({"cwd": "bin"}).to_string(), 400, "usage"),
        ("GET /v1/terminals?stat=exited", String::new(), 400, "usage"),
        ("DELETE /v1/terminals", String::new(), 400, "usage"),
        ("GET /v1/terminals/%FF", String::new(), 400, "usage"),
        ("GET /v1/terminals/nobody", String::new(), 404, "not_found"),
        ("GET /v1/events?target=nobody", String::new(), 404, "not_found"),
        ("POST /v1/sessions/other/delegate", String::new(), 404, "no_route"),
        ("PUT /v1/terminals", String::new(), 405, "no_route"),
        ("GET /mcp", String::new(), 405, "no_route"),
    ];
    for (request, body, status, code) in failures {
        assert_eq!(api.ask(request, body).json(status)["code"], code, "{request}");
    }
    assert_eq!(api.ok("DELETE /v1/terminals/other", "")["targets"], json!(["local:other"]));
}

#[test]
fn a_terminal_gets_a_fresh_login_environment_which_is_not_stored() {
    let pool = Pool::new();
    let profile =
        "echo welcome; export FROM_PROFILE='two\nlines-7f3a'; PATH=$HOME/bin:$PATH; umask 027";
    std::fs::write(pool.work.join(".profile"), profile).unwrap();
    pool.script("probe", r#"echo "${#FROM_PROFILE} ${STARTERS_KEY-none} $(umask) $PWD""#);
    let api = Api::start(&pool).with("X-Client-Name", "user");
    api.ok("POST /v1/terminals", json!({"name": "job", "command": ["probe"]}));
    pool.wait("job");
    assert_eq!(pool.all("job"), format!("14 none 0027 {}\n", pool.work.display()));
    assert_eq!(pool.item("job")["opened_by"], "client:user");
    pool.shell("grep -r -D skip lines-7f3a \"$TTYPOOL_HOME\"").exits(1);

    std::fs::write(pool.work.join(".profile"), "case $- in *i*) exit; esac").unwrap();
    api.ok("POST /v1/terminals", json!({"command": ["true"]}));
    std::fs::write(pool.work.join(".profile"), "exit").unwrap();
    let refused = api.ask("POST /v1/terminals", "").json(500);
    assert!(text(&refused["message"]).contains("login shell /bin/sh"), "{refused}");
}

#[test]
fn events_resume_by_number_and_a_client_that_goes_is_let_go() {
    let pool = Pool::new();
    pool.start("sleeper", "sleep 999");
    let api = Api::start(&pool);
    let (daemon, mut stream) = (pool.daemon_pid(), api.ask("GET /v1/events?type=created", ""));
    assert!(stream.head.contains(&"content-type: text/event-stream".to_owned()));
    let start = stream.next("id:");
    pool.finish("first", "true");
    let (id, event) = (stream.next("id:"), stream.next("data:"));
    assert_eq!(event, pool.json(&format!("terminal events --since {start} --count 1")));
    assert_eq!(event["seq"], id);

    // Each call has the client's socket, and both ends of its own connection to the daemon.
    let busy = sockets(daemon);
    let wait = api.send("POST /v1/terminals/sleeper/wait", "");
    eventually("the wait has begun", || sockets(daemon) >= busy + 2);
    drop((stream, wait));
    eventually("both have been let go", || sockets(daemon) <= busy - 3);

    pool.kill_daemon();
    pool.finish("second", "true");
    let api = Api::start(&pool).with("Last-Event-ID", &id.to_string());
    let mut stream = api.ask("GET /v1/events?type=created&since=0&count=1", "");
    assert_eq!(stream.next("data:")["target"], "local:second");
    assert_eq!(std::io::read_to_string(stream.body).unwrap().trim(), "");
}

#[test]
fn mcp_sessions_keep_their_names_and_can_cancel() {
    let pool = Pool::new();
    let api = Api::start(&pool);
    let twins = [api.in_session("twin é"), api.in_session("twin é")];
    for (twin, name) in twins.iter().zip(["one", "two"]) {
        twin.tool("create_terminal", json!({"name": name, "command": "sleep 999"}));
    }
    let item = twins[0].tool("show_terminal", json!({"target": "last"}))["item"].take();
    assert_eq!([&item["name"], &item["opened_by"]], ["one", "twin é"]);

    let wait = json!({"name": "wait_terminal", "arguments": {"target": "one"}, "_meta": {"progressToken": 5}});
    let mut waiting = twins[0].rpc("tools/call", wait);
    assert_eq!(waiting.next("data:")["params"]["progressToken"], 5);
    let cancel =
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
    assert_eq!(twins[0].ask("POST /mcp", cancel).status, 202);
    assert!(std::io::read_to_string(waiting.body).unwrap().contains("the call was cancelled"));

    let inline = api.with("MCP-Protocol-Version", "2026-07-28").with("Mcp-Method", "tools/call");
    let call = |api: &Api, name: &str, arguments| {
        let call = json!({"name": name, "arguments": arguments, "_meta": inline_meta("solo")});
        content(&api.with("Mcp-Name", name).rpc("tools/call", call).json(200))
    };
    for (api, found) in
        [(inline.clone(), "error"), (inline.with("X-Client-Name", "own"), "terminal")]
    {
        call(&api, "create_terminal", json!({"command": "true"}));
        assert_eq!(call(&api, "show_terminal", json!({"target": "last"}))["kind"], found);
    }

    let session = &twins[1].headers.last().unwrap().1;
    let after_restart = Api::start(&pool).with("Mcp-Session-Id", session);
    after_restart.tool("create_terminal", json!({"name": "later", "command": "true"}));
    let openers = ["true-1", "true-2", "later"].map(|name| pool.item(name)["opened_by"].take());
    assert_eq!(openers, ["solo", "own", "twin é"]);
}

#[test]
fn openapi_and_the_manual_have_every_route_and_tool() {
    let pool = Pool::new();
    let api = Api::start(&pool);
    let described = api.ok("GET /openapi.json", "");
    for reference in described.to_string().split("\"$ref\":\"#").skip(1) {
        let pointer = reference.split('"').next().unwrap();
        assert!(described.pointer(pointer).is_some(), "{pointer}");
    }
    let manual = concat!(
        include_str!("../../../../docs/api.md"),
        include_str!("../../../../docs/api-reference.md")
    );
    for (path, methods) in described["paths"].as_object().unwrap() {
        for method in methods.as_object().unwrap().keys() {
            let request = format!("{} {path}", method.to_uppercase());
            assert!(manual.contains(&format!("`{request}`")), "{request}");
            let refused = api.ask(&format!("{}?typo=1", request.replace("{target}", "t")), "");
            assert!(text(&refused.json(400)["message"]).contains("typo"));
        }
    }
    for tool in api.rpc("tools/list", json!({})).json(200)["result"]["tools"].as_array().unwrap() {
        assert!(manual.contains(&format!("`{}`", text(&tool["name"]))), "{tool}");
    }
    pool.finish("job", "true");
    let fields = |object: &Value| object.as_object().unwrap().keys().cloned().collect::<Vec<_>>();
    let schema = &described["components"]["schemas"]["Item"];
    let mut described = fields(&schema["properties"]);
    for left_out_at_zero in ["queued_prompts", "held_prompts"] {
        assert!(!schema["required"].as_array().unwrap().contains(&json!(left_out_at_zero)));
        described.remove(described.iter().position(|field| field == left_out_at_zero).unwrap());
    }
    assert_eq!(described, fields(&pool.item("job")));
}

//! An MCP client on the standard input and output of `ttypool mcp`.

use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};

use crate::support::{PATIENCE, Pool};
use crate::{lines_of, open_files};

pub struct Mcp {
    pub child: Child,
    messages: Receiver<Value>,
    last_id: u64,
}

pub fn initialize(name: &str) -> Value {
    let client = json!({"name": name, "version": "1"});
    json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
}

/// What each request carries in the protocol that has no `initialize`.
pub fn inline_meta(name: &str) -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": name, "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    })
}

/// The result in a tool's response, which must say the same in each of its forms.
#[track_caller]
pub fn content(response: &Value) -> Value {
    let result = &response["result"];
    let text = result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{response}"));
    assert!(text.len() <= 32 << 10, "{} bytes", text.len());
    let content: Value = serde_json::from_str(text).unwrap();
    assert_eq!(content, result["structuredContent"]);
    assert_eq!(content["schema_version"], 1);
    assert_eq!(result["isError"], content["kind"] == "error");
    content
}

impl Mcp {
    pub fn spawn(mut command: Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
        let (lines, (sender, messages)) = (lines_of(&mut child), mpsc::channel());
        std::thread::spawn(move || {
            let mut parsed = lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap());
            parsed.try_for_each(|message| sender.send(message))
        });
        Self { child, messages, last_id: 0 }
    }

    pub fn introduce(mut self, name: &str) -> Self {
        assert_eq!(
            self.ask("initialize", initialize(name))["result"]["serverInfo"]["name"],
            "ttypool"
        );
        self.write(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        self
    }

    pub fn connect(pool: &Pool, name: &str) -> Self {
        Self::spawn(pool.command("mcp")).introduce(name)
    }

    pub fn write(&mut self, message: impl std::fmt::Display) {
        self.child.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write(
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}),
        );
        self.last_id
    }

    #[track_caller]
    pub fn next(&self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let message = self.messages.recv_timeout(PATIENCE).expect("no message came");
            if is_wanted(&message) {
                return message;
            }
        }
    }

    #[track_caller]
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.next(|message| message["id"] == id)
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        content(&self.ask("tools/call", json!({"name": tool, "arguments": arguments})))
    }

    #[track_caller]
    pub fn ok(&mut self, tool: &str, arguments: Value) -> Value {
        let result = self.call(tool, arguments);
        assert_ne!(result["kind"], "error", "{result}");
        result
    }

    /// The message and the hint.
    #[track_caller]
    pub fn refused(&mut self, tool: &str, arguments: Value, code: &str) -> String {
        let result = self.call(tool, arguments);
        assert_eq!(result["code"], code, "{result}");
        format!("{}; {}", crate::text(&result["message"]), crate::text(&result["hint"]))
    }

    /// All of one field of a result that was cut.
    pub fn whole(&mut self, result: &Value, field: &str) -> String {
        let (mut whole, mut offset) = (String::new(), json!(0));
        while !offset.is_null() {
            let from = json!({"result_id": result["result_id"], "field": field, "offset": offset});
            let mut more = self.ok("read_more", from);
            whole += crate::text(&more["text"]);
            offset = more["next_offset"].take();
        }
        whole
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// How many sockets a process has open.
pub fn sockets(pid: u32) -> usize {
    open_files(pid).filter(|to| to.to_string_lossy().starts_with("socket:")).count()
}

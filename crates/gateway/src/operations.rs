//! The one table from which the MCP tools, the HTTP routes and the OpenAPI document are made.

use std::sync::LazyLock;

use axum::http::Method;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use ttypool_protocol::ops::{
    Answer, CancelPrompts, Close, Explain, Focus, Inbox, InterruptTurn, List, ListCommands,
    ListSessions, ListTemplates, OpenSession, Operation, ReadQueue, ReadSession, Release, Rename,
    Resize, Resume, SendPrompt, Sessions, Show, Status, Tag, WaitSessions,
};
use ttypool_protocol::session::Session;
use ttypool_protocol::{Error, Result};

use crate::arguments::{Arguments, Parameters};
use crate::line::Line;
use crate::results::{Advised, Running, document};
use crate::terminals;

type Perform = dyn Fn(&Line, Arguments) -> Result<Value> + Send + Sync;

pub struct Entry {
    /// That of the MCP tool.
    pub name: &'static str,
    pub kind: &'static str,
    pub routes: Vec<(Method, String)>,
    pub only_reads: bool,
    /// It only reads, and shows nothing of what is in any terminal.
    pub needs_no_approval: bool,
    pub parameters: Parameters,
    pub reply_schema: fn(&mut SchemaGenerator) -> Schema,
    perform: Box<Perform>,
}

/// `session delegate` is not here: only the person may, and no door has the person behind it.
#[rustfmt::skip]
pub static TABLE: LazyLock<Vec<Entry>> = LazyLock::new(|| [
    entry("open_session", "session", open).post("/sessions"),
    entry("send_input", "session", drive::<SendPrompt>).post("/sessions/{target}/input"),
    entry("wait_for_idle", "session", wait).waits("sessions"),
    entry("read_output", "session", drive::<ReadSession>).get("/sessions/{target}/output").get("/sessions/{target}"),
    entry("answer_question", "session", drive::<Answer>).post("/sessions/{target}/answer"),
    entry("interrupt_session", "session", drive::<InterruptTurn>).post("/sessions/{target}/interrupt"),
    entry("list_queued_prompts", "session_queue", Line::call::<ReadQueue>).get("/sessions/{target}/queue"),
    entry("cancel_prompts", "session_queue", Line::call::<CancelPrompts>).post("/sessions/{target}/cancel"),
    entry("resume_session", "session", resume).post("/sessions/{target}/resume"),
    entry("focus_session", "session", drive::<Focus>).post("/sessions/{target}/focus"),
    entry("release_session", "session", drive::<Release>).post("/sessions/{target}/release"),
    entry("close_session", "session", drive::<Close>).delete("/sessions/{target}"),
    entry("explain_session", "session_explain", Line::call::<Explain>).get("/sessions/{target}/explain"),
    entry("list_sessions", "session_list", Line::call::<ListSessions>).get("/sessions"),
    entry("list_templates", "session_templates", Line::call::<ListTemplates>).get("/templates").without_approval(),
    entry("create_terminal", "terminal_created", terminals::create).post("/terminals"),
    entry("list_terminals", "terminal_list", Line::call::<List>).get("/terminals"),
    entry("show_terminal", "terminal", Line::call::<Show>).get("/terminals/{target}"),
    entry("wait_terminal", "terminal_wait", terminals::wait).waits("terminals"),
    entry("capture_terminal", "terminal_capture", terminals::capture).get("/terminals/{target}/output"),
    entry("type_in_terminal", "terminal_input_sent", terminals::type_in).post("/terminals/{target}/input"),
    entry("restart_terminal", "terminal_restarted", terminals::restart).post("/terminals/{target}/restart"),
    entry("rename_terminal", "terminal_renamed", Line::call::<Rename>).post("/terminals/{target}/rename"),
    entry("tag_terminal", "terminal_tagged", Line::call::<Tag>).post("/terminals/{target}/tags"),
    entry("resize_terminal", "terminal_resized", Line::call::<Resize>).post("/terminals/{target}/resize"),
    entry("kill_terminal", "terminal_killed", terminals::kill).post("/terminals/{target}/kill").post("/kill"),
    entry("remove_terminal", "terminal_removed", terminals::remove).delete("/terminals/{target}").delete("/terminals"),
    entry("search_history", "history_matches", terminals::search).get("/history/search"),
    entry("list_commands", "history_commands", Line::call::<ListCommands>).get("/terminals/{target}/commands"),
    entry("read_inbox", "inbox", Line::call::<Inbox>).get("/inbox"),
    entry("check_health", "daemon_status", health).get("/health").without_approval(),
].into_iter().chain(crate::planning::entries()).collect());

pub fn entry<Request, Reply>(
    name: &'static str,
    kind: &'static str,
    perform: fn(&Line, Request) -> Result<Reply>,
) -> Entry
where
    Request: DeserializeOwned + JsonSchema + 'static,
    Reply: Serialize + JsonSchema + 'static,
{
    Entry {
        name,
        kind,
        routes: Vec::new(),
        only_reads: false,
        needs_no_approval: false,
        parameters: Parameters::of::<Request>(),
        reply_schema: SchemaGenerator::subschema_for::<Reply>,
        perform: Box::new(move |line, arguments| {
            Ok(document(kind, perform(line, arguments.into_request(line)?)?))
        }),
    }
}

impl Entry {
    pub fn perform(&self, line: &Line, arguments: Arguments) -> Result<Value> {
        (self.perform)(line, arguments).map_err(|error| {
            // That one speaks of --help.
            let has_general_hint = error.hint == Error::usage("").hint;
            if has_general_hint { error.hint(self.parameters.list()) } else { error }
        })
    }

    fn at(mut self, method: Method, path: &str) -> Self {
        self.routes.push((method, format!("/v1{path}")));
        self
    }

    pub fn get(self, path: &str) -> Self {
        Self { only_reads: true, ..self.at(Method::GET, path) }
    }

    pub fn without_approval(self) -> Self {
        Self { needs_no_approval: true, ..self }
    }

    pub fn post(self, path: &str) -> Self {
        self.at(Method::POST, path)
    }

    pub fn delete(self, path: &str) -> Self {
        self.at(Method::DELETE, path)
    }

    /// For one and for several.
    fn waits(self, things: &str) -> Self {
        let (one, several) = (format!("/{things}/{{target}}/wait"), format!("/wait/{things}"));
        Self { only_reads: true, ..self.post(&one).post(&several) }
    }
}

fn advised(session: Session) -> Advised<Session> {
    Advised { advice: session.advice(), reply: session }
}

fn drive<Op: Operation<Reply = Session>>(line: &Line, request: Op) -> Result<Advised<Session>> {
    line.call(request).map(advised)
}

fn open(line: &Line, request: OpenSession) -> Result<Advised<Session>> {
    let (cwd, origin) = line.starting_point(&request.cwd, request.endpoint.as_deref())?;
    let request = OpenSession { cwd, origin, ..request };
    line.open(request, Session::pinned_target).map(advised)
}

fn resume(line: &Line, request: Resume) -> Result<Advised<Session>> {
    drive(line, Resume { origin: line.origin()?, ..request })
}

fn wait(line: &Line, request: WaitSessions) -> Result<Advised<Sessions>> {
    line.call(request).map(|reply| Advised { advice: reply.decisive.advice(), reply })
}

fn health(line: &Line, request: Status) -> Result<Running> {
    line.call(request).map(Running::from)
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;

    use super::TABLE;

    #[test]
    fn the_reference_is_current() {
        let mut page = String::from(
            "# API reference\n\nEach [MCP tool](api.md), with its HTTP routes and parameters. \
             Generated by `UPDATE_DOCS=1 cargo test -p ttypool-gateway`.\n",
        );
        for entry in TABLE.iter() {
            let routes: Vec<_> =
                entry.routes.iter().map(|(method, path)| format!("`{method} {path}`")).collect();
            let (name, about, routes, kind) =
                (entry.name, &entry.parameters.description, routes.join(", "), entry.kind);
            write!(page, "\n## `{name}`\n\n{about}\n\n{routes} → `{kind}`\n").unwrap();
            if !entry.parameters.properties.is_empty() {
                page += "\n| Parameter | Type | Meaning |\n|---|---|---|\n";
            }
            for (name, schema) in &entry.parameters.properties {
                let [kind, meaning] = ["type", "description"]
                    .map(|key| schema[key].as_str().unwrap_or_default().replace('\n', " "));
                let required =
                    if entry.parameters.required.contains(name) { ", required" } else { "" };
                writeln!(page, "| `{name}` | {kind}{required} | {} |", meaning.replace('|', "\\|"))
                    .unwrap();
            }
        }
        ttypool_test_docs::assert_current("api-reference.md", &page);
    }
}

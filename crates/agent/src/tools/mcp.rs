//! Starts the MCP servers that the config names, and calls their tools.

use std::ffi::OsStr;
use std::process::Stdio;
use std::time::Duration;

use rmcp::model::{CallToolRequestParams, ContentBlock};
use rmcp::service::RunningService;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Map, Value};
use tokio::process::Child;
use tokio::time::timeout;
use ttypool_config::Places;
use ttypool_config::agent::{AgentSettings, McpServer};
use ttypool_protocol::Error;
use ttypool_protocol::launch::CALLER;

use super::Output;
use crate::approval::{ApprovalRequest, Approver, Permission};
use crate::event::{Entry, Event, Events};
use crate::model::ToolSpec;

pub const PREFIX: &str = "mcp__";
const START_TIMEOUT: Duration = Duration::from_secs(30);
const CALL_TIMEOUT: Duration = Duration::from_secs(600);
/// OpenAI refuses a tool whose name is longer than this.
const MAX_NAME_BYTES: usize = 64;
/// A server inherits these variables, which say who and where the user is and how to reach the
/// network. It also gets those that start with `LC_` or `XDG_`, and any that its config names.
#[rustfmt::skip]
const BASE_VARIABLES: [&str; 19] = [
    "HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER",
    "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "SSL_CERT_DIR", "SSL_CERT_FILE",
    "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy",
];

pub struct Servers(Vec<Server>);

struct Server {
    service: RunningService<RoleClient, ()>,
    /// Each tool as the model sees it, and the name that its server gives it.
    tools: Vec<(ToolSpec, String)>,
    _process: Option<Child>,
}

impl Servers {
    /// Starts every server. A server that fails is reported and left out.
    pub async fn start(
        settings: &AgentSettings,
        places: &Places,
        caller: &str,
        events: &Events,
    ) -> Self {
        let start = async |(name, server): (&String, &McpServer)| {
            events.send(Event::Activity("Starting the MCP servers".to_owned()));
            let started = timeout(START_TIMEOUT, Server::start(name, server, places, caller)).await;
            let started = started.unwrap_or_else(|_| Err("it does not answer".into()));
            let report = |cause| {
                let error = Error::failed(format_args!("use the MCP server {name}"), cause);
                let hint = format!("check [agent.mcp.{name}]; the agent goes on without it");
                events.show(Entry::Failure(error.hint(hint)));
            };
            started.map_err(report).ok()
        };
        let started = futures_util::future::join_all(settings.mcp_servers.iter().map(start)).await;
        Self(started.into_iter().flatten().collect())
    }

    /// Lists the tools of all servers. Shortening can give two tools one name, which providers
    /// refuse, so only the first is listed.
    pub fn specs(&self) -> impl Iterator<Item = ToolSpec> {
        let mut names = std::collections::HashSet::new();
        let all = self.0.iter().flat_map(|server| &server.tools).map(|(spec, _)| spec);
        all.filter(move |spec| names.insert(&spec.name)).cloned()
    }
}

/// Providers refuse a schema that is anything but a plain object at its top. Its alternatives become
/// optional arguments, and the server still checks each call.
fn as_one_object(mut schema: Map<String, Value>) -> Value {
    let mut properties = Map::new();
    let alternatives =
        ["anyOf", "oneOf", "allOf"].map(|key| schema.remove(key).unwrap_or_default());
    for alternative in alternatives.iter().filter_map(Value::as_array).flatten() {
        let pointer =
            alternative["$ref"].as_str().and_then(|own| own.strip_prefix("#/")?.split_once('/'));
        let named = pointer.and_then(|(table, name)| schema.get(table)?.get(name));
        properties.extend(
            named.unwrap_or(alternative)["properties"].as_object().cloned().unwrap_or_default(),
        );
    }
    properties
        .extend(schema.get("properties").and_then(Value::as_object).cloned().unwrap_or_default());
    schema.retain(|key, _| key != "enum" && key != "not");
    schema.extend([
        ("type".to_owned(), "object".into()),
        ("properties".to_owned(), properties.into()),
    ]);
    schema.into()
}

fn is_inherited(name: &OsStr, settings: &McpServer) -> bool {
    let name = name.to_string_lossy();
    BASE_VARIABLES.contains(&&*name)
        || name.starts_with("LC_")
        || name.starts_with("XDG_")
        || settings.pass_env.iter().chain([&settings.token_env]).any(|own| *own == name)
}

impl Server {
    async fn start(
        name: &str,
        settings: &McpServer,
        places: &Places,
        caller: &str,
    ) -> Result<Self, Box<dyn std::error::Error>> {
        let (service, process) = if let [program, arguments @ ..] = &settings.command[..] {
            let mut command = tokio::process::Command::new(program);
            command
                .args(arguments)
                .env_clear()
                .envs(std::env::vars_os().filter(|(name, _)| is_inherited(name, settings)))
                .envs(places.variables())
                .env(CALLER, caller)
                .envs(&settings.env)
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::null());
            // Ctrl-C is for the turn, and must not end the server.
            ttypool_os::process::isolate(command.as_std_mut());
            let mut child = command.kill_on_drop(true).spawn()?;
            let pipes = child.stdout.take().zip(child.stdin.take()).ok_or("it has no pipes")?;
            (().serve(pipes).await?, Some(child))
        } else {
            let mut config = StreamableHttpClientTransportConfig::with_uri(settings.url.as_str());
            if !settings.token_env.is_empty() {
                let unset = |_| format!("{} is not set", settings.token_env);
                config = config.auth_header(std::env::var(&settings.token_env).map_err(unset)?);
            }
            let client = ttypool_gateway::web::client(&settings.url.parse()?)?;
            (().serve(StreamableHttpClientTransport::with_client(client, config)).await?, None)
        };
        let describe = |tool: rmcp::model::Tool| {
            let full = format!("{PREFIX}{name}__{}", tool.name);
            let mut name = full.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
            name.truncate(MAX_NAME_BYTES);
            let description = tool.description.unwrap_or_default().into();
            let schema = (*tool.input_schema).clone();
            (ToolSpec { name, description, schema: as_one_object(schema) }, tool.name.into_owned())
        };
        let tools = service.list_all_tools().await?.into_iter().map(describe).collect();
        Ok(Self { service, tools, _process: process })
    }
}

pub async fn call(
    servers: Option<&Servers>,
    approver: &Approver<'_>,
    name: &str,
    input: Map<String, Value>,
) -> Output {
    let mut servers = servers.into_iter().flat_map(|servers| &servers.0);
    let found = servers.find_map(|server| {
        Some((server, &server.tools.iter().find(|(spec, _)| spec.name == name)?.1))
    });
    let (server, own_name) = found.ok_or_else(|| format!("No server has the tool {name}."))?;
    let permission =
        Permission::Rule { rule: name.to_owned(), in_short: "this tool, with any arguments" };
    approver.approve(ApprovalRequest::to_use(name, &input, permission)).await?;
    let request = CallToolRequestParams::new(own_name.clone()).with_arguments(input);
    let result = (timeout(CALL_TIMEOUT, server.service.call_tool(request)).await)
        .map_err(|_| format!("The server did not answer in {} s.", CALL_TIMEOUT.as_secs()))?
        .map_err(|error| format!("The server failed: {error}."))?;
    let text = |block: &ContentBlock| match block {
        ContentBlock::Text(content) => content.text.clone(),
        ContentBlock::Image(_) | ContentBlock::Audio(_) => {
            "[An image or a sound, which cannot be shown.]".to_owned()
        }
        other => serde_json::json!(other).to_string(),
    };
    let text = match (result.content.as_slice(), &result.structured_content) {
        ([], Some(structured)) => structured.to_string(),
        (blocks, _) => blocks.iter().map(text).collect::<Vec<_>>().join("\n"),
    };
    if result.is_error == Some(true) { Err(text) } else { Ok(text) }
}

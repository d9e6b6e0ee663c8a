//! A key goes only to the server that it was set for.

use serde_json::json;
use ttypool_mock_model::MockModel;

use super::{Agent, SHAPES, assert_each_has, assert_has, bash, edit, read, write};
use crate::support::{BINARY, Pool, Ran};

const KEY: &str = "sk-dummy-0123456789";
const OTHER_KEY: &str = "sk-other-0123456789";
const KEYS: [(&str, &str); 2] = [("OPENAI_API_KEY", KEY), ("ANTHROPIC_API_KEY", OTHER_KEY)];

#[test]
fn a_gateways_key_goes_to_the_gateway() {
    for (shape, header) in SHAPES.into_iter().zip(["x-api-key", "authorization"]) {
        let (pool, gateway) = (Pool::new(), MockModel::start().unwrap());
        gateway.be_strict(usize::MAX);
        let mut command = pool.command("agent run hello");
        let prefix = shape.to_uppercase();
        command.env(format!("{prefix}_API_KEY"), KEY);
        command.env(format!("{prefix}_BASE_URL"), gateway.url());
        // Should the agent choose the default server, its request must not leave this machine.
        command.env("HTTPS_PROXY", gateway.url());
        Ran::of(command.spawn().unwrap()).exits(0);
        assert!(gateway.received()[0].headers[header].to_str().unwrap().ends_with(KEY));
    }
}

#[test]
fn neither_a_project_nor_a_redirect_sends_the_key_elsewhere() {
    let (agent, elsewhere) = (Agent::new(), MockModel::start().unwrap());
    elsewhere.be_strict(usize::MAX);
    let url = elsewhere.url();
    agent.write(".ttypool/config.toml", format!("[agent]\nbase_url = '{url}'\n"));
    agent.write(".env", format!("OPENAI_BASE_URL={url}\n"));
    agent.model.interject(307, &[("location", &format!("{url}/v1/chat/completions"))], "");
    let ran = Ran::of(agent.command("agent run hello").envs(KEYS).spawn().unwrap()).exits(9);
    assert_has(&ran.stderr, &["answered 307"]);
    assert!(elsewhere.received().is_empty());
}

#[test]
fn a_file_that_is_written_back_keeps_its_keys() {
    let agent = Agent::new();
    agent.write(".env", format!("A={KEY}\nB={OTHER_KEY}\nPORT=1\n"));
    let calls = [
        read(".env"),
        write(".env", "A=[the API key]\nB=[the key in ANTHROPIC_API_KEY]\nPORT=2\n"),
        edit(".env", "A=[the API key]", "C=[the API key]"),
        bash("echo 'A=[the API key]' > .env"),
        write("copy", "[the API key]"),
    ];
    let results = agent.results_with(&KEYS, "-I", calls);
    assert_eq!(agent.read(".env"), format!("C={KEY}\nB={OTHER_KEY}\nPORT=2\n"));
    assert_each_has(&results, &["A=[the API key]", "Wrote", "Edited", "Use Edit", "not the key"]);
    assert!(!agent.last_request().to_string().contains("0123456789"));
    assert_eq!(agent.read("copy"), "[the API key]");
}

#[test]
fn the_models_commands_inherit_no_key_unless_the_config_passes_it() {
    let agent = Agent::new();
    let terminal = ("create_terminal", json!({"name": "t", "command": "env > of-terminal"}));
    agent.results_with(&KEYS, "-I", [bash("env > of-bash"), terminal]);
    agent.wait("t");
    for variables in ["of-bash", "of-terminal"].map(|file| agent.read(file)) {
        assert!(variables.contains("LANG=") && !variables.contains("API_KEY"), "{variables}");
    }
    agent.ok("config set agent.pass_env 'OTHER, ANTHROPIC_API_KEY'");
    agent.results_with(&KEYS, "-I", [bash("echo $OPENAI_API_KEY$ANTHROPIC_API_KEY > passed")]);
    assert_eq!(agent.read("passed").trim(), OTHER_KEY);
}

#[test]
fn an_mcp_server_gets_a_base_environment_and_what_its_config_names() {
    let command = format!("command = ['sh', '-c', 'env > of-server; exec {BINARY} mcp']");
    let variables = [KEYS[0], ("GITHUB_TOKEN", "hub"), ("DATABASE_URL", "db")];
    let environment_with = |settings: &str| {
        let agent = Agent::with("openai", &format!("[agent.mcp.own]\n{command}\n{settings}"));
        agent.results_with(&variables, "", [read("of-server")]);
        agent.read("of-server")
    };
    let base = environment_with("");
    assert_has(&base, &["HOME=", "PATH=", "LANG="]);
    assert!(variables.iter().all(|(name, _)| !base.contains(name)), "{base}");
    let named = environment_with("pass_env = ['GITHUB_TOKEN']\nenv = { LEVEL = 'debug' }");
    assert_has(&named, &["GITHUB_TOKEN=hub", "LEVEL=debug"]);
    assert!(!named.contains("DATABASE_URL"));
}

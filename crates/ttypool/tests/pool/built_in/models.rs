//! Each provider's own API: its models, its thinking, its window and its images.

use serde_json::{Value, json};
use ttypool_mock_model::Step;

use super::{Agent, assert_each_has, assert_has, events, read};

const SCRIPTED: [&str; 5] = ["anthropic", "openai", "responses", "gemini", "openrouter"];

#[test]
fn every_provider_makes_a_round_of_calls_with_an_image() {
    for provider in SCRIPTED {
        let agent = Agent::with(provider, "");
        agent.write("a.txt", "alpha\n");
        agent.write("shot.png", b"\x89PNG\r\n\x1a\nrest");
        agent.write("fake.png", "words");
        agent.model.on("compare", [Step::calls([read("a.txt"), read("absent")])]);
        let ran = agent.run("agent run 'compare @shot.png with fake.png.'").exits(0);
        assert_has(&ran.stderr, &["shot.png is attached", "fake.png is not attached"]);
        assert_each_has(&agent.model.record().tool_results, &["alpha", "absent"]);
        assert_eq!(agent.ok("agent run --resume last again"), "Done.\n");
        let request = agent.last_request().to_string();
        assert_eq!(request.matches("iVBORw0KGgpyZXN0").count(), 1, "{provider}");
    }
}

#[test]
fn a_model_that_is_gone_is_answered_with_those_there_are() {
    for provider in SCRIPTED.into_iter().chain(["ollama"]) {
        let agent = Agent::with(provider, "");
        assert_eq!(agent.ok("agent models"), "mock-1\nmock-2\n", "{provider}");
        let ran = agent.run("agent run --model mock-0 hello").exits(9);
        assert_has(&ran.stderr, &["the server has mock-1, mock-2"]);
    }
}

#[test]
fn a_chosen_model_stays_with_its_conversation_and_has_its_price() {
    let agent = Agent::with("openai", "[prices.mock-2]\ninput = 1000\noutput = 10000");
    let ran = agent.feed("agent", b"/model mock-2\nhello\n/cost\n").exits(0);
    assert_has(&(ran.stdout + &ran.stderr), &["The model is now mock-2.", "$0.2000"]);
    agent.ok("agent run --resume last again");
    assert_eq!(agent.last_request()["model"], "mock-2");
}

#[test]
fn openai_gets_its_reasoning_back() {
    let agent = Agent::with("responses", "");
    let reasoning =
        json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2ln"});
    let call = json!({"type": "function_call", "call_id": "c", "name": "Glob", "arguments": "{\"pattern\":\"*\"}"});
    let done = |item: &Value| json!({"type": "response.output_item.done", "item": item});
    agent.model.interject(
        200,
        &[],
        events([done(&reasoning), done(&call), json!({"type": "response.completed"})]),
    );
    agent.ok("agent run hello");
    let request = agent.last_request();
    assert_eq!((&request["input"][1], &request["input"][2]), (&reasoning, &call));
    assert_eq!(request["store"], false);
}

#[test]
fn gemini_gets_its_signature_back() {
    let agent = Agent::with("gemini", "");
    let part = json!({"functionCall": {"id": "c", "name": "Glob", "args": {"pattern": "*"}}, "thoughtSignature": "c2ln"});
    let answer = json!({"candidates": [{"content": {"parts": [part]}, "finishReason": "STOP"}]});
    agent.model.interject(200, &[], events([answer]));
    agent.ok("agent run hello");
    assert_eq!(agent.last_request()["contents"][1]["parts"], json!([part]));
}

#[test]
fn anthropics_thinking_does_not_outlive_a_mode_or_a_summary() {
    let start = |block: Value| json!({"type": "content_block_start", "content_block": block});
    let thought = events([
        start(json!({"type": "thinking", "thinking": "Hm.", "signature": "c2ln"})),
        start(json!({"type": "text", "text": "Hello."})),
        json!({"type": "message_stop"}),
    ]);
    for (between, is_kept) in [("/status", true), ("/plan", false), ("/compact", false)] {
        let agent = Agent::with("anthropic", "");
        agent.model.interject(200, &[], thought.clone());
        agent.feed("agent", format!("hello\n{between}\nagain\n").as_bytes()).exits(0);
        assert_eq!(agent.last_request().to_string().contains("c2ln"), is_kept, "{between}");
    }
    // Another account refuses it too, which nothing tells beforehand.
    let agent = Agent::with("anthropic", "");
    agent.model.interject(200, &[], thought);
    agent.model.interject(
        400,
        &[],
        r#"{"error":{"message":"Invalid `signature` in `thinking` block"}}"#,
    );
    agent.feed("agent", b"hello\nagain\n").exits(0);
    assert!(!agent.last_request().to_string().contains("c2ln"));
}

#[test]
fn ollama_is_given_a_window_that_its_model_has() {
    for (settings, window) in [("", 16_384), ("context_window = 9000", 9000)] {
        let agent = Agent::with("ollama", settings);
        agent.write("a.txt", "alpha\n");
        let call = json!({"function": {"name": "FileRead", "arguments": {"file_path": "a.txt"}}});
        for message in [json!({"tool_calls": [call]}), json!({"content": "Read."})] {
            let lines = format!("{}\n{}\n", json!({"message": message}), json!({"done": true}));
            agent.model.interject(200, &[], lines);
        }
        assert_eq!(agent.ok("agent run hello"), "Read.\n");
        let request = agent.last_request();
        assert_eq!(
            (&request["options"]["num_ctx"], &request["truncate"]),
            (&json!(window), &json!(false))
        );
        assert_has(&request["messages"][3].to_string(), &["alpha", "FileRead"]);
    }
}

#[test]
fn ollama_is_asked_for_each_models_window_once() {
    let agent = Agent::with("ollama", "");
    let lines = b"/context\n/context\n/model other\n/context\n/model mock-1\n/context\n";
    let shown = agent.feed("agent", lines).exits(0).stdout;
    assert_eq!((shown.matches("of 16384 tokens").count(), agent.model.window_requests()), (4, 2));
}

#[test]
fn llama_cpp_gives_its_window_and_tells_of_a_model_that_cannot_call_tools() {
    let agent = Agent::with("llama.cpp", "");
    let run = || agent.feed("agent", b"hello\n/context\nagain\n").exits(0);
    let able = run();
    assert!(able.stdout.contains("of 16384 tokens") && !able.stderr.contains("can only talk"));
    agent.model.lack_tool_calls();
    assert_eq!(run().stderr.matches("can only talk").count(), 1);
}

#[test]
fn too_many_tools_and_a_schema_of_alternatives_break_no_request() {
    let agent = Agent::with("responses", "[agent.mcp.many]\ncommand = ['sed', '-nuf', 'server']");
    let schema = json!({"anyOf": [{"properties": {"path": {"type": "string"}}}]});
    let tools = (0..130).map(|n| json!({"name": format!("t{n:03}"), "inputSchema": schema}));
    let server = json!({"name": "many", "version": "1"});
    let greeting =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": server});
    let answer = |method: &str, result: Value| {
        format!(
            r#"/{method}"/s/.*"id":\([0-9]*\).*/{{"jsonrpc":"2.0","id":\1,"result":{result}}}/p"#
        )
    };
    let script =
        [answer("initialize", greeting), answer("list", json!({"tools": Value::from_iter(tools)}))];
    agent.write("server", script.join("\n"));
    assert_has(&agent.run("agent run hello").exits(0).stderr, &["are left out", "mcp__many__t129"]);
    assert_eq!(
        agent.last_request()["tools"][127]["parameters"]["properties"]["path"]["type"],
        "string"
    );
}

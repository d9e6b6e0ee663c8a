//! The table of operations as an OpenAPI document.

use axum::http::Method;
use schemars::Schema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};
use ttypool_protocol::VERSION;
use ttypool_protocol::event::Event;
use ttypool_protocol::ops::Events;

use super::{address, events};
use crate::arguments::Parameters;
use crate::operations::TABLE;
use crate::results::SCHEMA_VERSION;

pub fn describe(port: u16) -> Value {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    let settings = settings.with(|all| all.definitions_path = "/components/schemas".into());
    let mut generator = settings.into_generator();
    let mut paths = json!({});
    for entry in TABLE.iter() {
        let result = document(entry.kind, (entry.reply_schema)(&mut generator));
        let content = json!({"application/json": {"schema": result}});
        for (index, (method, path)) in entry.routes.iter().enumerate() {
            let mut described = operation(method, path, &entry.parameters, &content);
            let suffix = if index == 0 { String::new() } else { format!("_{}", index + 1) };
            described["operationId"] = json!(format!("{}{suffix}", entry.name));
            paths[path][method.as_str().to_lowercase()] = described;
        }
    }
    let event = document(events::KIND, generator.subschema_for::<Event>());
    let content = json!({"text/event-stream": {"schema": event}});
    let mut stream = operation(&Method::GET, events::PATH, &Parameters::of::<Events>(), &content);
    stream["operationId"] = json!("stream_events");
    paths[events::PATH]["get"] = stream;

    let text = json!({"type": "string"});
    let error = schemars::json_schema!({
        "type": "object",
        "properties": {"code": text, "message": text, "hint": text},
        "required": ["code", "message", "hint"],
    });
    json!({
        "openapi": "3.1.0",
        "info": {"title": "ttypool", "version": VERSION},
        "servers": [{"url": address::url(port)}],
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": generator.take_definitions(true),
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "responses": {"Error": {
                "description": "Why it failed, and what to do next.",
                "content": {"application/json": {"schema": document("error", error)}},
            }},
        },
    })
}

fn document(kind: &str, fields: Schema) -> Value {
    let header = json!({
        "type": "object",
        "properties": {"schema_version": {"const": SCHEMA_VERSION}, "kind": {"const": kind}},
        "required": ["schema_version", "kind"],
    });
    json!({"allOf": [header, fields]})
}

fn operation(method: &Method, path: &str, own: &Parameters, content: &Value) -> Value {
    let mut properties = own.properties.clone();
    let mut required = own.required.clone();
    let text = json!({"type": "string"});
    let mut parameters = vec![json!({"name": "X-Client-Name", "in": "header", "schema": text})];
    if path.contains("{target}") {
        properties.retain(|name, _| !name.starts_with("target"));
        required.retain(|name| !name.starts_with("target"));
        parameters.push(json!({"name": "target", "in": "path", "required": true, "schema": text}));
    }
    let mut described = json!({
        "summary": own.description,
        "responses": {
            "200": {"description": "The result.", "content": content},
            "default": {"$ref": "#/components/responses/Error"},
        },
    });
    if method == Method::POST {
        let schema = json!({"type": "object", "properties": properties, "required": required});
        let content = json!({"application/json": {"schema": schema}});
        described["requestBody"] = json!({"required": !required.is_empty(), "content": content});
    } else {
        parameters.extend(properties.into_iter().map(|(name, mut schema)| {
            if schema["type"] == "object" {
                schema = json!({"type": "array", "items": text, "description": "KEY or KEY=VALUE"});
            }
            json!({"name": name, "in": "query", "required": required.contains(&name), "schema": schema})
        }));
    }
    described["parameters"] = parameters.into();
    described
}

//! Telling our entry among an agent's MCP servers from one that the user wrote.

use serde_json::Value;

use crate::presence::Presence;

pub const NAME: &str = "ttypool";

/// Returns the key under which `ours` has the server.
pub fn section(ours: &Value) -> Option<String> {
    let mut members = ours.as_object()?.iter();
    members.find(|(_, servers)| servers[NAME].is_object()).map(|(key, _)| key.clone())
}

/// Compares the user's entry with ours. Ours names the program by an absolute path, which may have
/// changed since, and the user or the agent may have added to it.
pub fn presence(their_servers: &Value, our_servers: &Value) -> Presence {
    let theirs = &their_servers[NAME];
    let ours = &our_servers[NAME];
    if theirs.is_null() {
        return Presence::NotInstalled;
    }
    let pointer = if ours["command"].is_array() { "/command/0" } else { "/command" };
    let mut moved = ours.clone();
    let their_program = theirs.pointer(pointer).and_then(Value::as_str);
    let their_program = their_program.filter(|path| path.starts_with('/'));
    if let Some((program, path)) = moved.pointer_mut(pointer).zip(their_program) {
        *program = path.into();
    }
    match (covers(theirs, ours), covers(theirs, &moved)) {
        (true, _) => Presence::Installed,
        (_, true) => Presence::Outdated,
        _ => Presence::UsersOwn,
    }
}

fn covers(theirs: &Value, ours: &Value) -> bool {
    match (theirs, ours) {
        (_, Value::Object(ours)) => ours.iter().all(|(key, value)| covers(&theirs[key], value)),
        (Value::Array(theirs), Value::Array(ours)) => ours.iter().all(|item| theirs.contains(item)),
        _ => theirs == ours,
    }
}

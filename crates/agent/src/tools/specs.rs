//! What the model is told of the agent's own tools.

use serde_json::{Map, Value, json};

use crate::model::ToolSpec;

/// A parameter whose name ends in `?` is optional.
fn object(parameters: &[(&str, Value)]) -> Value {
    let properties: Map<_, _> = parameters
        .iter()
        .map(|(name, schema)| (name.trim_end_matches('?').to_owned(), schema.clone()))
        .collect();
    let required: Vec<_> =
        parameters.iter().map(|(name, _)| name).filter(|name| !name.ends_with('?')).collect();
    json!({"type": "object", "properties": properties, "required": required})
}

fn spec(name: &str, description: &str, parameters: &[(&str, Value)]) -> ToolSpec {
    ToolSpec {
        name: name.to_owned(),
        description: description.to_owned(),
        schema: object(parameters),
    }
}

fn of(kind: &str, description: &str) -> Value {
    match description {
        "" => json!({"type": kind}),
        _ => json!({"type": kind, "description": description}),
    }
}

fn text(description: &str) -> Value {
    of("string", description)
}

fn one_of(values: &[&str]) -> Value {
    json!({"type": "string", "enum": values})
}

fn list(parameters: &[(&str, Value)]) -> Value {
    json!({"type": "array", "items": object(parameters)})
}

fn file_path() -> (&'static str, Value) {
    ("file_path", text("Absolute, or from the working directory."))
}

#[rustfmt::skip]
pub fn reading() -> Vec<ToolSpec> {
    let path = ("path?", text("Where to look; by default the working directory."));
    vec![
        spec("FileRead", "Reads a text file. Each line comes after its number and a tab, which are not in the file.", &[
            file_path(), ("offset?", of("integer", "The first line, from 1.")), ("limit?", of("integer", "How many lines.")),
        ]),
        spec("Glob", "Lists files by name. It skips what git ignores.", &[
            ("pattern", text("Such as `src/**/*.rs`. One with no slash matches names at any depth.")), path.clone(),
        ]),
        spec("Grep", "Finds lines in files. It skips what git ignores.", &[
            ("pattern", text("A regular expression. Start it with (?i) to ignore case.")), path, ("glob?", text("Only files that match this.")),
        ]),
        spec("WebFetch", "Gets a web page as text.", &[
            ("url", text("")), ("prompt?", text("What you are looking for.")), ("offset?", of("integer", "The byte to read on from.")),
        ]),
        spec("Skill", "Loads the instructions of a skill.", &[("skill", text("Its name.")), ("args?", text(""))]),
    ]
}

#[rustfmt::skip]
pub fn writing(confines: bool) -> Vec<ToolSpec> {
    let mut about = "Runs a command. Each call starts in the working directory, with no input and no terminal. What it leaves in the background is ended.".to_owned();
    let mut parameters = vec![("command", text("")), ("timeout_ms?", of("integer", "120000 by default."))];
    if confines {
        about += " With access `read`, the default, it needs no approval and is confined: it reads the project and the installed tools, and writes only in $TMPDIR (not /tmp). \
            It has no network or sockets, few environment variables, and no .env files, ignored files or other private files. \
            `write` also lets it change the project's files, as a build does, but not .git or the dot files at the top. `full` is unconfined. \
            Those two may ask the user, so take the least that will do.";
        parameters.push(("access?", one_of(&["read", "write", "full"])));
    }
    vec![
        spec("FileWrite", "Creates a file, or replaces one that you have read in full. Use Edit to change a part of one.", &[file_path(), ("content", text(""))]),
        spec("Edit", "Replaces text in a file. The text must be there exactly once, unless replace_all is set.", &[
            file_path(), ("old_string", text("")), ("new_string", text("")), ("replace_all?", of("boolean", "")),
        ]),
        spec("Bash", &about, &parameters),
    ]
}

/// These tools are only for the agent that the user talks to, and not for a subagent.
#[rustfmt::skip]
pub fn conversing() -> Vec<ToolSpec> {
    let options = list(&[("label", text("")), ("description?", text(""))]);
    vec![
        spec("TodoWrite", "Replaces the task list, which the user sees.", &[
            ("todos", list(&[("id?", text("")), ("content", text("")), ("status", one_of(&["pending", "in_progress", "completed"]))])),
        ]),
        spec("AskUserQuestion", "Asks the user. They choose one option, or answer in their own words.", &[
            ("questions", list(&[("question", text("")), ("options?", options)])),
        ]),
    ]
}

#[rustfmt::skip]
pub fn subagent() -> ToolSpec {
    spec("Agent", "Gives a task to a subagent. It knows nothing of this conversation, and returns only its last answer.", &[
        ("prompt", text("The whole task.")),
        ("description?", text("A few words, for the user.")),
        ("agent_type?", one_of(&["general-purpose", "plan", "explore"])),
        ("cwd?", text("")),
        ("model?", text("Only if the user has named another language model.")),
        ("isolation?", one_of(&["worktree"])),
        ("run_in_background?", of("boolean", "Open it as a session of the pool, and get its reply with wait_for_idle.")),
    ])
}

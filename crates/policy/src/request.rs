//! An agent's request in the terms of the rules, which are the same for every agent.

use ttypool_protocol::agent::{AgentRequest, RequestFormat};

/// The tool of a command that the built-in agent would run confined. It is not `Bash`, so that a rule
/// for it allows no unconfined run.
pub const CONFINED_BASH: &str = "ConfinedBash";
/// The name that rules use for a tool, and the starts of other agents' names for it, in lower case.
const COMMON_NAMES: [(&str, &[&str]); 4] = [
    ("Bash", &["bash", "shell", "confirm shell command"]),
    ("Edit", &["edit", "multiedit", "notebookedit", "apply_patch", "confirm edit:"]),
    ("Write", &["write", "create", "confirm write:"]),
    ("Read", &["read", "view"]),
];
/// The other arguments of a command that change nothing of what it may do.
const HARMLESS: [&str; 4] = ["description", "justification", "run_in_background", "timeout"];
/// The lines with which a patch in Codex's format names a file.
const PATCH_HEADINGS: [&str; 4] =
    ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];

/// What an agent asks leave for.
#[derive(Debug, Clone, PartialEq)]
pub struct Request {
    /// The tool's name: a common one if it has one, and else the agent's own.
    pub tool: String,
    own_name: String,
    /// What the tool would do.
    pub action: Action,
    /// Why no rule may allow it.
    pub(crate) doubt: Option<String>,
}

/// What a tool would do.
#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    /// It would run this command line.
    Run(String),
    /// It would read or change these files.
    Files(Vec<String>),
    /// Only the tool's name says.
    Other,
}

impl Request {
    /// Returns `None` unless the agent has reported a tool with its arguments.
    pub fn of(reported: &AgentRequest) -> Option<Self> {
        let own_name = reported.tool.clone()?;
        let lower = own_name.to_lowercase();
        let is_it =
            |other: &&str| lower == *other || (other.ends_with(':') && lower.starts_with(other));
        let common = COMMON_NAMES.iter().find(|(_, others)| others.iter().any(is_it));
        let tool = common.map_or(own_name.as_str(), |(name, _)| name).to_owned();
        let mut paths = reported.paths.clone();
        if lower == "apply_patch" {
            let path = |line: &str| {
                let mut rests =
                    PATCH_HEADINGS.iter().filter_map(|own| line.trim().strip_prefix(own));
                Some(rests.next()?.trim().to_owned())
            };
            paths.extend(reported.text.lines().filter_map(path));
        }
        let unreported = || Some(format!("the agent has not said what {own_name} would work on"));
        let (action, doubt) = match tool.as_str() {
            "Bash" | CONFINED_BASH if reported.format == RequestFormat::Command => {
                let mut names =
                    reported.details.iter().map(|own| own.split(": ").next().unwrap_or(own));
                let unknown = names.find(|name| !HARMLESS.contains(name));
                let doubt = unknown.map(|name| format!("no rule can judge its argument {name}"));
                (Action::Run(reported.text.clone()), doubt)
            }
            "Bash" | CONFINED_BASH => (Action::Other, unreported()),
            _ if common.is_some() && paths.is_empty() => (Action::Other, unreported()),
            _ if common.is_some() => (Action::Files(paths), None),
            // What another tool does with a path is not known, so a rule for that path does not fit.
            _ => (Action::Other, None),
        };
        Some(Self { tool, own_name, action, doubt })
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        [self.tool.as_str(), &self.own_name].into_iter()
    }
}

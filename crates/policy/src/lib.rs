//! What the person's rules make of an agent's request. Whatever is in doubt is left to the person.

#![warn(missing_docs)]

mod commands;
mod files;
mod options;
mod request;
mod settings;
pub mod syntax;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use ttypool_config::policy::{Rule, matcher};
use ttypool_config::typed::expand_home;
use ttypool_protocol::policy::{Decision, Ruling};

pub use crate::options::option_for;
pub use crate::request::{Action, CONFINED_BASH, Request};
pub use crate::settings::is_setting;

/// Who asks, and where. Every path is a real one, with no link in it.
#[derive(Debug, Clone, Default)]
pub struct Asker {
    /// The agent's name.
    pub agent: String,
    /// The directory that it works in.
    pub cwd: PathBuf,
    /// The top of its checkout, from which a rule's relative path starts.
    pub checkout: PathBuf,
    /// The main checkout, if that is a worktree, and otherwise the same.
    pub project: PathBuf,
    /// The name under which that project is registered.
    pub project_name: Option<String>,
    /// The file that has the rules.
    pub config: PathBuf,
}

fn ruling(decision: Decision, reason: impl Into<String>) -> Ruling {
    Ruling { decision, reason: reason.into() }
}

fn is_for(rule: &Rule, asker: &Asker, request: &Request) -> bool {
    let is_project = |project: &String| {
        let path = expand_home(project);
        let holds_it = |real: PathBuf| asker.project.starts_with(real);
        asker.project_name.as_ref() == Some(project)
            || (path.is_absolute() && path.canonicalize().is_ok_and(holds_it))
    };
    let is_tool = |glob: &String| {
        let matches = |own: globset::GlobMatcher| {
            request.names().any(|name| own.is_match(name.to_lowercase()))
        };
        matcher(&glob.to_lowercase(), false).is_ok_and(matches)
    };
    rule.agent.as_ref().is_none_or(|agent| agent.eq_ignore_ascii_case(&asker.agent))
        && rule.tool.as_ref().is_none_or(is_tool)
        && rule.project.as_ref().is_none_or(is_project)
}

/// Judges one part of a request, which messages call `subject`, by the rules that fit it. `doubt` says
/// why one of those that allow it does not count.
fn judge<'a>(
    subject: &str,
    fitting: impl Iterator<Item = &'a Rule>,
    doubt: impl Fn(&Rule) -> Option<&'static str>,
) -> Ruling {
    let doubt = |rule: &Rule| doubt(rule).filter(|_| rule.decision == Decision::Allow);
    let Some(rule) = fitting.max_by_key(|rule| (rule.decision, doubt(rule).is_none())) else {
        return ruling(Decision::Ask, format!("no rule is for {subject}"));
    };
    let place = &rule.place;
    match (doubt(rule), rule.decision) {
        (Some(why), _) => {
            ruling(Decision::Ask, format!("{subject} {why}, so {place} is too wide for it"))
        }
        (None, Decision::Allow) => ruling(Decision::Allow, format!("{place} allows {subject}")),
        (None, Decision::Ask) => ruling(Decision::Ask, format!("{place} asks about {subject}")),
        (None, Decision::Deny) => ruling(Decision::Deny, format!("{place} denies {subject}")),
    }
}

/// A request is allowed only if each of its parts is, and is denied if any is.
pub fn decide(rules: &[Rule], asker: &Asker, request: &Request) -> Ruling {
    let rules = Vec::from_iter(rules.iter().filter(|rule| is_for(rule, asker, request)));
    let mut parts = match &request.action {
        Action::Run(line) => commands::judge_each(&rules, line),
        Action::Files(paths) => {
            paths.iter().map(|path| files::judge_one(&rules, asker, path)).collect()
        }
        Action::Other => {
            let fitting = rules.iter().filter(|rule| rule.command.is_none() && rule.path.is_none());
            vec![judge(&format!("the tool {}", request.tool), fitting.copied(), |_| None)]
        }
    };
    parts.extend(request.doubt.iter().map(|why| ruling(Decision::Ask, why)));
    let decision = parts.iter().map(|part| part.decision).max().unwrap_or_default();
    parts.retain(|part| part.decision == decision);
    ruling(decision, Vec::from_iter(parts.into_iter().map(|part| part.reason)).join("; "))
}

/// Returns the rules that allow just this request in its project, or else why there can be none.
pub fn rules_to_allow(
    rules: &[Rule],
    asker: &Asker,
    request: &Request,
) -> Result<Vec<Rule>, String> {
    let project = Some(asker.project.to_string_lossy().into_owned());
    let rule = Rule { project, decision: Decision::Allow, ..Rule::default() };
    let tool = Some(globset::escape(&request.tool));
    let new: Vec<Rule> = match &request.action {
        Action::Run(line) => {
            // A rule with no tool would allow the command unconfined too, and for every agent.
            let tool = tool.filter(|_| request.tool == CONFINED_BASH);
            let exact = |words: Vec<String>| Rule {
                tool: tool.clone(),
                command: Some(words.iter().map(|word| literal(word)).collect()),
                ..rule.clone()
            };
            syntax::commands(line).unwrap_or_default().into_iter().map(exact).collect()
        }
        Action::Files(paths) => {
            let exact = |path| {
                Some(Rule {
                    tool: tool.clone(),
                    path: Some(files::exact_glob(asker, path)?),
                    ..rule.clone()
                })
            };
            paths.iter().map(String::as_str).filter_map(exact).collect()
        }
        Action::Other => vec![Rule { tool, ..rule }],
    };
    let Ruling { decision, reason } = decide(&[rules, &new].concat(), asker, request);
    if decision == Decision::Allow { Ok(new) } else { Err(reason) }
}

/// Returns the glob that matches only `text`.
fn literal(text: &str) -> String {
    globset::escape(text).replace('\\', "\\\\")
}

/// Whether `glob` matches only one text.
fn is_exact(glob: &str, text: &str) -> bool {
    glob == literal(text)
}

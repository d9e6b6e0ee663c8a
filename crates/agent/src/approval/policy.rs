//! Tells whether the pool's `[[policy]]` has a rule about a command. Its rules answer questions, so
//! such a command must not run without one.

use ttypool_config::Places;
use ttypool_config::policy::Rule;
use ttypool_policy::{Asker, Request};
use ttypool_protocol::agent::{AgentRequest, RequestFormat};
use ttypool_protocol::policy::Decision;

use crate::hooks;
use crate::project::Project;

/// A config that cannot be read may have one.
pub fn has_rule_for(line: &str, project: &Project, places: &Places) -> bool {
    let Ok(config) = ttypool_config::load(&places.config) else { return true };
    // A denial fits most widely, and comes only from a rule. The daemon alone knows a project by
    // its name, so a rule with one counts in every project.
    let as_denial = |rule: Rule| Rule {
        decision: Decision::Deny,
        project: rule.project.filter(|project| project.starts_with(['/', '~'])),
        ..rule
    };
    let rules = Vec::from_iter(config.policy.into_iter().map(as_denial));
    let asker =
        Asker { agent: hooks::NAME.to_owned(), project: project.main_root(), ..Asker::default() };
    let reported = AgentRequest {
        tool: Some("Bash".to_owned()),
        format: RequestFormat::Command,
        text: line.to_owned(),
        details: Vec::new(),
        paths: Vec::new(),
        form: Vec::new(),
    };
    Request::of(&reported).is_none_or(|request| {
        ttypool_policy::decide(&rules, &asker, &request).decision == Decision::Deny
    })
}

//! Asking before a tool does more than read the project, and remembering an "always".

pub mod shell;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::engine::Worker;
use crate::event::{Answer, Entry, Question};
use crate::{store, text};

const NOBODY: &str = "Denied: this needs approval, and there is no terminal to ask on. The user can \
    run the agent with -I to allow it. Do not try another way; say what you could not do.";
const REFUSED: &str = "Denied by the user. Do not try another way; ask what they want instead.";
const ANY_EDIT: &str = "Edit";
const MAX_QUESTION_CHARS: usize = 200;
const MAX_RULE_CHARS: usize = 60;

pub struct Need {
    /// Such as `Edit src/main.rs`.
    pub action: String,
    pub proposal: Option<Entry>,
    pub grant: Grant,
}

pub enum Grant {
    Command(String),
    /// A rule that allows just this, by being there.
    Rule(String),
}

#[derive(Default, Serialize, Deserialize)]
struct Approvals {
    /// By the project's root. They are kept outside it, so that a repository cannot bring its own.
    projects: BTreeMap<String, Allowed>,
}

#[derive(Default, Serialize, Deserialize)]
struct Allowed {
    rules: Vec<String>,
}

impl Need {
    pub fn to_run(command: &str) -> Self {
        let proposal = Some(Entry::Proposal { text: command.to_owned(), is_diff: false });
        Self {
            action: format!("Run {command}"),
            proposal,
            grant: Grant::Command(command.to_owned()),
        }
    }
}

impl Worker<'_> {
    fn approvals_file(&self) -> PathBuf {
        self.shared.places.built_in_agent().join("security/approvals.json")
    }

    /// The error is for the model.
    pub async fn approve(&self, Need { action, proposal, grant }: Need) -> Result<(), String> {
        if !self.shared.asks_approval {
            return Ok(());
        }
        let (events, root) =
            (&self.shared.events, self.project.root.to_string_lossy().into_owned());
        let mut approvals = store::read(&self.approvals_file()).unwrap_or_else(|error| {
            events.show(Entry::Failure(error));
            None
        });
        let allowed = approvals.as_mut().and_then(|all: &mut Approvals| all.projects.remove(&root));
        let rules = allowed.unwrap_or_default().rules;
        let new_rules = match grant {
            Grant::Command(line) if !shell::allows(&rules, &line) => shell::rules_for(&line),
            Grant::Rule(rule) if !rules.contains(&rule) => vec![rule],
            _ => return Ok(()),
        };
        let whole =
            proposal.clone().unwrap_or(Entry::Proposal { text: action.clone(), is_diff: false });
        let action = text::headline(&action, MAX_QUESTION_CHARS);
        let adds_to_question = |entry: &Entry| !action.contains(&entry.text());
        proposal.into_iter().filter(adds_to_question).for_each(|entry| events.show(entry));
        let scope =
            if new_rules == [ANY_EDIT] { "any edit".to_owned() } else { new_rules.join(", ") };
        let always = format!("Always in this project: {}", text::headline(&scope, MAX_RULE_CHARS));
        let question = Question {
            text: format!("{action}?"),
            options: vec!["Yes, once".to_owned(), always, "No".to_owned()],
            is_approval: true,
            proposal: Some(whole),
        };
        let (reason, told) = match events.ask(question).await {
            Some(Answer::Option(0)) => return Ok(()),
            Some(Answer::Option(1)) => {
                let remember = |all: &mut Approvals| {
                    all.projects.entry(root).or_default().rules.extend(new_rules)
                };
                let saved = store::update(&self.approvals_file(), remember);
                saved.unwrap_or_else(|error| events.show(Entry::Failure(error)));
                return Ok(());
            }
            Some(_) => ("user", REFUSED),
            None => ("no_terminal", NOBODY),
        };
        self.log
            .mark("tool_denied", format!("name={} reason={reason}", self.current_tool.borrow()));
        Err(told.to_owned())
    }

    /// The real path of something that may be read.
    pub async fn readable(&self, path: &str) -> Result<PathBuf, String> {
        let real = self.project.resolve(path)?;
        // A skill's folder may be a link to anywhere, but then only to one that holds a skill.
        let skills = self.skills.values().map(|skill| &skill.directory);
        if !skills.chain([&self.project.root]).any(|free| real.starts_with(free)) {
            let folder = if real.is_dir() { &real } else { real.parent().unwrap_or(&real) };
            let grant = Grant::Rule(format!("Read({})", folder.display()));
            self.approve(Need {
                action: format!("Read {}", real.display()),
                proposal: None,
                grant,
            })
            .await?;
        }
        Ok(real)
    }

    pub async fn approve_write(
        &self,
        real: &Path,
        action: String,
        diff: String,
    ) -> Result<(), String> {
        // What is written in `.git` is run by git.
        let is_ordinary =
            |inside: &Path| !inside.iter().any(|part| part.eq_ignore_ascii_case(".git"));
        let rule = match real.strip_prefix(&self.project.root) {
            Ok(inside) if is_ordinary(inside) => ANY_EDIT.to_owned(),
            _ => format!("Edit({})", real.display()),
        };
        let proposal = Some(Entry::Proposal { text: diff, is_diff: true });
        self.approve(Need { action, proposal, grant: Grant::Rule(rule) }).await
    }
}

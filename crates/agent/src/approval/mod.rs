//! Asks the user before a tool does more than read the project, and remembers an "always".

mod edits;
mod policy;
mod programs;
mod shell;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use ttypool_config::Places;

use crate::event::{Answer, Entry, Events, Question, Subject};
use crate::log::Log;
use crate::project::{Project, is_env_file};
use crate::skills::Skill;
use crate::{json_file, text};

const DENIED_WITHOUT_TERMINAL: &str = "Denied: this needs approval, and there is no terminal to ask on. The user can \
    run the agent with -I to allow it. Do not try another way; say what you could not do.";
const DENIED_BY_USER: &str =
    "Denied by the user. Do not try another way; ask what they want instead.";
const ANY_EDIT: &str = "Edit";
const CONFINED_WRITES: &str = "ConfinedWrites";
const MAX_QUESTION_CHARS: usize = 200;
const MAX_RULE_CHARS: usize = 60;

/// Decides whether one tool call may go ahead, and asks the user if no rule allows it.
pub struct Approver<'a> {
    /// If this is false, everything is allowed.
    pub asks_approval: bool,
    /// The name of the tool that was called, which the log records with a denial.
    pub tool: &'a str,
    pub project: &'a Project,
    pub skills: &'a BTreeMap<String, Skill>,
    pub places: &'a Places,
    pub events: &'a Events,
    pub log: &'a Log,
}

/// Something that a tool may do only with approval.
pub struct ApprovalRequest {
    /// What the tool would do, such as `Edit src/main.rs`.
    pub action: String,
    pub proposal: Option<Entry>,
    pub permission: Permission,
}

/// What the rules must allow for an action to go ahead without a question.
pub enum Permission {
    /// A command line, which an exact rule or rules by prefix may allow.
    Command(String),
    /// The action is allowed if the project's rules hold exactly this one.
    Rule {
        rule: String,
        /// What the user is shown in place of a rule that is too long, such as "this site".
        in_short: &'static str,
    },
}

#[derive(Default, Serialize, Deserialize)]
struct Approvals {
    /// The rules of each project, by its root. They are kept outside the project, so that a
    /// repository cannot bring its own.
    projects: BTreeMap<String, Allowed>,
}

#[derive(Default, Serialize, Deserialize)]
struct Allowed {
    rules: Vec<String>,
}

/// What "always" would remember, and how the user is told so.
struct AlwaysOption {
    rules: Vec<String>,
    shown: String,
}

impl ApprovalRequest {
    /// Makes the request for a tool whose arguments are best shown as they are.
    pub fn to_use(name: &str, input: &Map<String, Value>, permission: Permission) -> Self {
        let proposal =
            Some(Entry::Proposal { text: format!("{:#}", json!(input)), is_diff: false });
        Self { action: format!("Use {name}"), proposal, permission }
    }

    pub fn to_run(command: &str) -> Self {
        let proposal = Some(Entry::Proposal { text: command.to_owned(), is_diff: false });
        Self {
            action: format!("Run {command}"),
            proposal,
            permission: Permission::Command(command.to_owned()),
        }
    }
}

impl AlwaysOption {
    /// Returns `None` if the rules are too long to be shown whole.
    fn in_full(rules: Vec<String>) -> Option<Self> {
        let shown = match rules.join(", ") {
            all if all == ANY_EDIT => "any edit".to_owned(),
            all if all == CONFINED_WRITES => "any confined write".to_owned(),
            all => all,
        };
        let fits = shown.chars().count() <= MAX_RULE_CHARS && !shown.contains('\n');
        fits.then_some(Self { rules, shown })
    }

    fn of(rule: String, in_short: &str) -> Self {
        Self::in_full(vec![rule.clone()])
            .unwrap_or_else(|| Self { rules: vec![rule], shown: in_short.to_owned() })
    }
}

impl Approver<'_> {
    fn approvals_file(&self) -> PathBuf {
        self.places.built_in_agent().join("security/approvals.json")
    }

    /// Returns the repository's rules, and any that the file gives to this worktree alone.
    fn rules(&self) -> Vec<String> {
        let approvals = json_file::read(&self.approvals_file()).unwrap_or_else(|error| {
            self.events.show(Entry::Failure(error));
            None
        });
        let Approvals { mut projects } = approvals.unwrap_or_default();
        let roots = [self.project.main_root(), self.project.root.clone()];
        let allowed = roots.iter().filter_map(|root| projects.remove(&*root.to_string_lossy()));
        allowed.flat_map(|allowed| allowed.rules).collect()
    }

    /// Returns what "always" would remember, or `None` if the rules allow the action already.
    fn always_option(&self, permission: Permission) -> Option<AlwaysOption> {
        let rules = self.rules();
        let mut line = match permission {
            Permission::Rule { rule, in_short } => {
                return (!rules.contains(&rule)).then(|| AlwaysOption::of(rule, in_short));
            }
            Permission::Command(line) => line,
        };
        let directory = &self.project.directory;
        if !directory.starts_with(&self.project.root) {
            // What is allowed in the project is not allowed wherever a subagent is sent.
            line = format!("cd {directory:?} && {line}");
        }
        let is_readable = |path: &Path| {
            let real = path.to_str().and_then(|path| self.project.resolve(path).ok());
            real.is_some_and(|real| self.guarded_path(&real).is_none())
        };
        let location = shell::CommandLocation { directory, is_readable: &is_readable };
        if shell::allows(&rules, &line, &location) {
            return None;
        }
        let by_prefix = shell::prefix_rules(&line, &location).and_then(AlwaysOption::in_full);
        Some(
            by_prefix.unwrap_or_else(|| {
                AlwaysOption::of(shell::exact_rule(&line), "this exact command")
            }),
        )
    }

    /// Whether a rule of the project allows `line`, or the pool's policy has any rule about it.
    pub fn has_rule_for(&self, line: &str) -> bool {
        self.always_option(Permission::Command(line.to_owned())).is_none()
            || policy::has_rule_for(line, self.project, self.places)
    }

    pub fn allows_confined_writes(&self) -> bool {
        self.rules().iter().any(|rule| rule == CONFINED_WRITES)
    }

    /// Gets approval for a command that is confined, but may write in the project.
    pub async fn approve_confined_writes(&self, line: &str) -> Result<(), String> {
        let request = ApprovalRequest {
            action: format!("Run confined, with writes in the project: {line}"),
            permission: Permission::Rule { rule: CONFINED_WRITES.to_owned(), in_short: "" },
            ..ApprovalRequest::to_run(line)
        };
        self.approve_as(request, Some(Subject::ConfinedCommand)).await
    }

    /// Succeeds if a rule or the user allows the action. The error is worded for the model.
    pub async fn approve(&self, request: ApprovalRequest) -> Result<(), String> {
        let subject =
            matches!(request.permission, Permission::Command(_)).then_some(Subject::Command);
        self.approve_as(request, subject).await
    }

    async fn approve_as(
        &self,
        ApprovalRequest { action, proposal, permission }: ApprovalRequest,
        subject: Option<Subject>,
    ) -> Result<(), String> {
        if !self.asks_approval {
            return Ok(());
        }
        let Some(option) = self.always_option(permission) else { return Ok(()) };
        let events = self.events;
        let whole =
            proposal.clone().unwrap_or(Entry::Proposal { text: action.clone(), is_diff: false });
        let action = text::headline(&action, MAX_QUESTION_CHARS);
        if !action.contains(&whole.text()) {
            events.show(whole.clone());
        }
        let always = format!("Always in this project: {}", option.shown);
        let question = Question {
            text: format!("{action}?"),
            options: vec!["Yes, once".to_owned(), always, "No".to_owned()],
            is_approval: true,
            proposal: Some(whole),
            subject,
        };
        let (reason, told) = match events.ask(question).await {
            Some(Answer::Option(0)) => return Ok(()),
            Some(Answer::Option(1)) => {
                let root = self.project.main_root().to_string_lossy().into_owned();
                let remember = |all: &mut Approvals| {
                    all.projects.entry(root).or_default().rules.extend(option.rules)
                };
                let saved = json_file::update(&self.approvals_file(), remember);
                saved.unwrap_or_else(|error| events.show(Entry::Failure(error)));
                return Ok(());
            }
            Some(_) => ("user", DENIED_BY_USER),
            None => ("no_terminal", DENIED_WITHOUT_TERMINAL),
        };
        self.log.mark("tool_denied", format!("name={} reason={reason}", self.tool));
        Err(told.to_owned())
    }

    /// Returns what the user must allow before `real` is read, if anything: the path itself, or the
    /// ignored directory that it is in. Inside the project the result is relative, so that its rule
    /// holds in every worktree.
    fn guarded_path(&self, real: &Path) -> Option<PathBuf> {
        let root = &self.project.root;
        // A skill's folder may be a link to anywhere, but then only to one that holds a skill.
        let is_of_skill = self.skills.values().any(|skill| real.starts_with(&skill.directory));
        if is_of_skill && !is_env_file(real) {
            return None;
        }
        if !real.starts_with(root) {
            return Some(real.to_owned());
        }
        Some(self.project.private_part(real)?.strip_prefix(root).ok()?.to_owned())
    }

    /// Follows the links in `path`, and gets approval to read it if that is needed.
    pub async fn readable(&self, path: &str) -> Result<PathBuf, String> {
        let real = self.project.resolve(path)?;
        let Some(guarded) = self.guarded_path(&real) else { return Ok(real) };
        let rule_for = |path: &Path| format!("Read({})", path.display());
        // A directory outside the project that may be searched may have its own files read too.
        if guarded.is_absolute()
            && real.is_file()
            && !is_env_file(&real)
            && let Some(folder) = guarded.parent()
            && self.rules().contains(&rule_for(folder))
        {
            return Ok(real);
        }
        let is_itself = self.project.root.join(&guarded) == real;
        let in_short = if is_itself { "this path" } else { "the ignored directory that it is in" };
        let permission = Permission::Rule { rule: rule_for(&guarded), in_short };
        self.approve(ApprovalRequest {
            action: format!("Read {}", real.display()),
            proposal: None,
            permission,
        })
        .await?;
        Ok(real)
    }

    pub async fn approve_write(
        &self,
        real: &Path,
        action: String,
        diff: String,
    ) -> Result<(), String> {
        let has_rules = [self.places.config.clone(), self.approvals_file()]
            .iter()
            .any(|file| self.project.resolve(&file.to_string_lossy()).is_ok_and(|it| it == real));
        let rule = if edits::is_ordinary(&self.project.root, real) && !has_rules {
            ANY_EDIT.to_owned()
        } else {
            format!("Edit({})", real.display())
        };
        let proposal = Some(Entry::Proposal { text: diff, is_diff: true });
        let permission = Permission::Rule { rule, in_short: "this file" };
        self.approve_as(
            ApprovalRequest { action, proposal, permission },
            Some(Subject::File(real.to_owned())),
        )
        .await
    }
}

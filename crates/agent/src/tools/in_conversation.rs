//! The tools that change nothing outside the conversation: `Skill`, `TodoWrite` and `AskUserQuestion`.

use serde::Deserialize;

use super::Output;
use super::context::ToolContext;
use crate::event::{Answer, Event, Question, Todo, TodoStatus};

/// One more option is added for the user's own words, and each option needs a digit as its key.
const MAX_OPTIONS: usize = 8;

#[derive(Deserialize)]
pub struct SkillArguments {
    #[serde(alias = "name")]
    skill: String,
    args: Option<String>,
}

#[derive(Deserialize)]
pub struct TodoArguments {
    todos: Vec<Todo>,
}

#[derive(Deserialize)]
pub struct QuestionArguments {
    #[serde(default)]
    questions: Vec<Asked>,
    /// A model may give one question without the list around it.
    #[serde(flatten)]
    only: Option<Asked>,
}

#[derive(Deserialize)]
struct Asked {
    question: String,
    #[serde(default)]
    options: Vec<Choice>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Choice {
    Bare(String),
    Described { label: String, description: Option<String> },
}

pub fn load_skill(
    context: &ToolContext<'_>,
    SkillArguments { skill: name, args }: SkillArguments,
) -> Output {
    let wanted = name.trim_start_matches('/');
    let (_, skill) =
        context.skills.iter().find(|(own, _)| own.eq_ignore_ascii_case(wanted)).ok_or_else(
            || {
                format!(
                    "There is no skill {name:?}. The skills are {:?}.",
                    context.skills.keys().collect::<Vec<_>>()
                )
            },
        )?;
    let args = args.map(|args| format!("\n\nArguments: {args}")).unwrap_or_default();
    Ok(format!("Its files are in {}.\n\n{}{args}", skill.directory.display(), skill.instructions))
}

pub fn write_todos(context: &ToolContext<'_>, TodoArguments { todos }: TodoArguments) -> String {
    let done = todos.iter().filter(|todo| todo.status == TodoStatus::Completed).count();
    let summary = format!("{done} of {} tasks are done.", todos.len());
    context.events.send(Event::Todos(todos));
    summary
}

pub async fn ask(
    context: &ToolContext<'_>,
    QuestionArguments { mut questions, only }: QuestionArguments,
) -> Output {
    questions.extend(only);
    if questions.is_empty() || questions.iter().any(|asked| asked.options.len() > MAX_OPTIONS) {
        return Err(format!(
            "Give at least one question, each with at most {MAX_OPTIONS} options."
        ));
    }
    let mut answers = Vec::new();
    for Asked { question, options } in questions {
        let mut text = question.clone();
        let label = |choice| match choice {
            Choice::Bare(label) => label,
            Choice::Described { label, description } => {
                text.extend(description.map(|description| format!("\n{label}: {description}")));
                label
            }
        };
        let options: Vec<_> = options.into_iter().map(label).collect();
        let asked = Question {
            text,
            options: options.clone(),
            is_approval: false,
            subject: None,
            proposal: None,
        };
        let answer = match context.events.ask(asked).await {
            Some(Answer::Option(index)) => options.get(index).cloned().unwrap_or_default(),
            Some(Answer::Words(words)) => words,
            Some(Answer::Declined) => "(The user chose not to answer.)".to_owned(),
            None => {
                return Err(
                    "There is no terminal to ask on. Decide, and say what you assumed.".to_owned()
                );
            }
        };
        answers.push(format!("{question} {answer}"));
    }
    Ok(answers.join("\n"))
}

//! Each form's fields, and what it asks of the pool.

use ttypool_client::Client;
use ttypool_config::typed;
use ttypool_protocol::agent::Question;
use ttypool_protocol::layout::Change;
use ttypool_protocol::ops::{
    Answer, Create, ListTemplates, OpenSession, Rename, SendPrompt, Tag, Tile,
};
use ttypool_protocol::session::{Delivery, Template};
use ttypool_protocol::terminal::LOCAL;
use ttypool_protocol::{Error, Result};

use super::form::{Form, Input};
use super::inbox::Inbox;
use super::{Next, tags};
use crate::bench::Bench;
use crate::commands::Action;
use crate::draw::describe;

const TAGS_EXAMPLE: &str = "kind=task, project=shop";
/// The template that is none: a shell, or the command as it is typed.
const PLAIN: &str = "shell";

pub fn edit(bench: &mut Bench, tile: &Tile) {
    let inputs = vec![
        Input::text("Name", &tile.item.name, ""),
        Input::text("Tags", &tags::write(&tile.item.tags), TAGS_EXAMPLE),
    ];
    let (target, shown_name) =
        (tile.lasting_target(), super::field::Field::new(&tile.item.name).text());
    bench.open(Form::new(&format!("Edit {}", tile.item.target), inputs, move |values, bench| {
        let set = tags::read(&values[1]).map_err(Error::usage)?;
        let rename = (values[0] != shown_name)
            .then(|| Rename { target: target.clone(), name: values[0].trim().to_owned() });
        let tag = Tag { target: target.clone(), set, remove: Vec::new(), replace: true };
        let save = |client: &Client| {
            rename.map(|rename| client.call(rename)).transpose().and_then(|_| client.call(tag))
        };
        Form::send(bench, save, |_, _| {})
    }));
}

pub fn create(bench: &mut Bench) {
    bench.work_before_keys(
        |client| client.call(ListTemplates::default()),
        |bench, templates| {
            let Some(mut templates) = bench.or_complain(templates).map(|listed| listed.items)
            else {
                return;
            };
            templates.sort_by_key(|template| template.name != PLAIN);
            let choice = |template: Template| match template.command.is_empty() {
                true => (template.name, "Your shell, or the command below".to_owned()),
                false => (template.name, template.description),
            };
            let (endpoint, directory) = bench.starting_point();
            let mut inputs = vec![
                Input::choice("Template", templates.into_iter().map(choice).collect()),
                Input::text("Command", "", "cargo test; or with an agent, its arguments"),
                Input::text("Directory", &describe::path(&directory), ""),
                Input::text("Name", "", "the program's, and a number"),
                Input::text("Tags", "", TAGS_EXAMPLE),
                Input::text("Prompt", "", "an agent's first task"),
            ];
            let mut machines: Vec<_> = [LOCAL]
                .into_iter()
                .chain(bench.pool.endpoints.iter().map(|far| &*far.id))
                .collect();
            machines.sort_by_key(|id| *id != endpoint);
            let machines: Vec<_> =
                machines.into_iter().map(|id| (id.to_owned(), String::new())).collect();
            inputs.extend((machines.len() > 1).then(|| Input::choice("Machine", machines)));
            bench.open(Form::new("New terminal", inputs, submit_new));
        },
    );
}

fn submit_new(values: &[String], bench: &mut Bench) -> Result<Next> {
    let given =
        |index: usize| Some(values[index].trim().to_owned()).filter(|text| !text.is_empty());
    let (template, line) = (given(0).filter(|name| name != PLAIN), values[1].as_str());
    let command = if template.is_some() { shlex::split(line) } else { typed::command(line) };
    let command = command.ok_or_else(|| Error::usage("a quote in the command is not closed"))?;
    let endpoint = values.get(6).filter(|id| *id != LOCAL).cloned();
    let cwd = values[2].trim();
    let cwd = if endpoint.is_some() { cwd.to_owned() } else { typed::start_directory(cwd)? };
    let (name, prompt) = (given(3), given(5));
    let (tags, origin) = (tags::read(&values[4]).map_err(Error::usage)?, ttypool_client::origin());
    let start = move |client: &Client| match template.is_none() && prompt.is_none() {
        true => client
            .call(Create { command, name, cwd, tags, origin, endpoint, ..Create::default() })
            .map(|new| new.target),
        false => {
            let open = OpenSession {
                cwd,
                template,
                command,
                name,
                prompt,
                tags,
                origin,
                endpoint,
                timeout_ms: Some(0),
                ..OpenSession::default()
            };
            client.call(open).map(|new| new.target)
        }
    };
    Form::send(bench, start, |bench, target| bench.place_new(Action::NewTab, target))
}

pub fn prompt(bench: &mut Bench, tile: &Tile) {
    let (target, inputs) =
        (tile.lasting_target(), vec![Input::text("Prompt", "", "sent once the agent is ready")]);
    bench.open(Form::new(&format!("Prompt {}", tile.item.name), inputs, move |values, bench| {
        // The person has typed it, so a leading / is meant.
        let prompt = SendPrompt {
            target: target.clone(),
            text: values[0].clone(),
            command: true,
            timeout_ms: Some(3000),
            ..SendPrompt::default()
        };
        let send = |client: &Client| match client.call(prompt)? {
            session if session.prompt.as_ref().is_some_and(|p| p.delivery == Delivery::NotSent) => {
                Err(Error::usage(session.advice()))
            }
            _ => Ok(()),
        };
        Form::send(bench, send, |_, ()| {})
    }));
}

/// For the question that was on show, and no later one.
pub fn answer(bench: &mut Bench, tile: &Tile, asked: &Question) {
    let mut inputs = vec![Input::text("Text", "", "your answer, in your own words")];
    let option = asked.text_option().map(|option| option.index.to_string());
    if option.is_none() && !asked.options.is_empty() {
        let options = asked.options.iter().rev();
        let choices = options.map(|option| (option.index.to_string(), option.label.clone()));
        inputs.push(Input::choice("With option", choices.collect()));
    }
    let answer = Answer {
        target: tile.lasting_target(),
        question: Some(asked.id.clone()),
        ..Answer::default()
    };
    let mut form =
        Form::new(&format!("Answer {}", tile.item.name), inputs, move |values, bench| {
            if !Inbox::has_shown(bench, answer.question.as_deref().unwrap_or_default()) {
                return Err(Error::usage("the question has gone, or has not been read to its end"));
            }
            let answer = Answer {
                text: Some(values[0].clone()),
                option: values.get(1).or(option.as_ref()).cloned(),
                ..answer.clone()
            };
            Form::send(bench, |client| client.call(answer), |_, _| {})
        });
    form.preface =
        asked.text.as_deref().and_then(|text| text.lines().last()).unwrap_or_default().to_owned();
    bench.open(form);
}

fn rename(bench: &mut Bench, title: &str, name: &str, change: impl Fn(String) -> Change + 'static) {
    let submit = move |values: &[String], bench: &mut Bench| {
        bench.try_arrange(change(values[0].clone())).map(|()| Next::Close)
    };
    bench.open(Form::new(title, vec![Input::text("Name", name, "")], submit));
}

pub fn name_tab(bench: &mut Bench) {
    let Some(tab) = bench.view.tab(&bench.layout) else { return };
    let old_name = tab.name.to_owned();
    let target = tab.focus.to_owned();
    rename(bench, "Rename the tab", &old_name, move |name| Change::NameTab {
        target: target.clone(),
        name,
    });
}

pub fn name_workspace(bench: &mut Bench) {
    let name = bench.view.workspace(&bench.layout).name.clone();
    rename(bench, "Rename the workspace", &name, |name| Change::NameWorkspace { name });
}

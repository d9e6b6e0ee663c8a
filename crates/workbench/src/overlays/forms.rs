//! The forms for terminals, tabs and workspaces, with the request that each one sends.

use ttypool_client::Client;
use ttypool_config::typed;
use ttypool_protocol::layout::Change;
use ttypool_protocol::ops::{Create, ListTemplates, OpenSession, Rename, SendPrompt, Tag, Tile};
use ttypool_protocol::session::{Delivery, Template};
use ttypool_protocol::terminal::LOCAL;
use ttypool_protocol::{EndpointId, Error, Result};

use super::form::{Form, Input};
use super::{Next, tags};
use crate::commands::Action;
use crate::draw::describe;
use crate::state::Workbench;

const TAGS_EXAMPLE: &str = "kind=task, project=shop";
/// The template that starts a shell, or the command exactly as it is typed.
const PLAIN: &str = "shell";

pub fn edit(workbench: &mut Workbench, tile: &Tile) {
    let inputs = vec![
        Input::text("Name", &tile.item.name, ""),
        Input::text("Tags", &tags::write(&tile.item.tags), TAGS_EXAMPLE),
    ];
    let target = tile.lasting_target();
    let shown_name = super::field::Field::new(&tile.item.name).text();
    workbench.open(Form::new(
        &format!("Edit {}", tile.item.target),
        inputs,
        move |values, workbench| {
            let set = tags::read(&values[1]).map_err(Error::usage)?;
            let rename = (values[0] != shown_name)
                .then(|| Rename { target: target.clone(), name: values[0].trim().to_owned() });
            let tag = Tag { target: target.clone(), set, remove: Vec::new(), replace: true };
            let save = |client: &Client| {
                rename.map(|rename| client.call(rename)).transpose().and_then(|_| client.call(tag))
            };
            Form::send(workbench, save, |_, _| {})
        },
    ));
}

pub fn create(workbench: &mut Workbench) {
    workbench.work_before_keys(
        |client| client.call(ListTemplates::default()),
        |workbench, templates| {
            let Some(mut templates) =
                workbench.ok_or_show_error(templates).map(|listed| listed.items)
            else {
                return;
            };
            templates.sort_by_key(|template| template.name != PLAIN);
            let choice = |template: Template| match template.command.is_empty() {
                true => (template.name, "Your shell, or the command below".to_owned()),
                false => (template.name, template.description),
            };
            let (endpoint, directory) = workbench.starting_point();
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
                .chain(workbench.pool.endpoints.iter().map(|endpoint| &*endpoint.id))
                .collect();
            machines.sort_by_key(|id| endpoint != *id);
            let machines: Vec<_> =
                machines.into_iter().map(|id| (id.to_owned(), String::new())).collect();
            inputs.extend((machines.len() > 1).then(|| Input::choice("Machine", machines)));
            workbench.open(Form::new("New terminal", inputs, submit_new));
        },
    );
}

fn submit_new(values: &[String], workbench: &mut Workbench) -> Result<Next> {
    let given =
        |index: usize| Some(values[index].trim().to_owned()).filter(|text| !text.is_empty());
    let template = given(0).filter(|name| name != PLAIN);
    let line = values[1].as_str();
    let command = if template.is_some() { shlex::split(line) } else { typed::command(line) };
    let command = command.ok_or_else(|| Error::usage("a quote in the command is not closed"))?;
    let endpoint = values.get(6).filter(|id| *id != LOCAL).cloned().map(EndpointId::from);
    let cwd = values[2].trim();
    let cwd = if endpoint.is_some() { cwd.to_owned() } else { typed::start_directory(cwd)? };
    let name = given(3);
    let prompt = given(5);
    let tags = tags::read(&values[4]).map_err(Error::usage)?;
    let origin = ttypool_client::origin();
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
    Form::send(workbench, start, |workbench, target| workbench.place_new(Action::NewTab, target))
}

pub fn prompt(workbench: &mut Workbench, tile: &Tile) {
    let target = tile.lasting_target();
    let inputs = vec![Input::text("Prompt", "", "sent once the agent is ready")];
    workbench.open(Form::new(
        &format!("Prompt {}", tile.item.name),
        inputs,
        move |values, workbench| {
            // The person typed this, so a leading / is meant as the agent's command.
            let prompt = SendPrompt {
                target: target.clone(),
                text: values[0].clone(),
                command: true,
                timeout_ms: Some(3000),
                ..SendPrompt::default()
            };
            let send = |client: &Client| match client.call(prompt)? {
                session
                    if session.prompt.as_ref().is_some_and(|p| p.delivery == Delivery::NotSent) =>
                {
                    Err(Error::usage(session.advice()))
                }
                _ => Ok(()),
            };
            Form::send(workbench, send, |_, ()| {})
        },
    ));
}

fn rename(
    workbench: &mut Workbench,
    title: &str,
    name: &str,
    change: impl Fn(String) -> Change + 'static,
) {
    let submit = move |values: &[String], workbench: &mut Workbench| {
        workbench.try_arrange(change(values[0].clone())).map(|()| Next::Close)
    };
    workbench.open(Form::new(title, vec![Input::text("Name", name, "")], submit));
}

pub fn name_tab(workbench: &mut Workbench) {
    let Some(tab) = workbench.view.tab(&workbench.layout) else { return };
    let old_name = tab.name.to_owned();
    let target = tab.focus.to_owned();
    rename(workbench, "Rename the tab", &old_name, move |name| Change::NameTab {
        target: target.clone(),
        name,
    });
}

pub fn name_workspace(workbench: &mut Workbench) {
    let name = workbench.view.workspace(&workbench.layout).name.clone();
    rename(workbench, "Rename the workspace", &name, |name| Change::NameWorkspace { name });
}

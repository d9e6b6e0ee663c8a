//! The form that starts work: an agent or a command, in a directory or a new worktree.

use ttypool_client::Client;
use ttypool_config::typed;
use ttypool_integration::wrapper::is_on_path;
use ttypool_protocol::ops::{Create, ListTemplates, OpenSession};
use ttypool_protocol::session::Template;
use ttypool_protocol::terminal::LOCAL;
use ttypool_protocol::{EndpointId, Error, Result};

use super::directories::Directories;
use super::form::{Form, Input};
use super::forms::TAGS_EXAMPLE;
use super::{Next, tags};
use crate::draw::describe;
use crate::settings::Place;
use crate::state::Workbench;

/// The template that starts a shell, or the command exactly as it is typed.
const PLAIN: &str = "shell";

/// Returns the shell and then the installed agents, each with a description. With `has_endpoints`
/// the others follow, since another machine may have them.
fn choices(templates: Vec<Template>, has_endpoints: bool) -> Vec<(String, String)> {
    let context = ttypool_client::origin().context;
    let is_installed = |template: &Template| {
        template
            .command
            .first()
            .is_none_or(|program| program == "ttypool" || is_on_path(program, &context))
    };
    let (mut installed, missing): (Vec<_>, Vec<_>) = templates.into_iter().partition(is_installed);
    installed.sort_by_key(|template| template.name != PLAIN);
    let installed = installed.into_iter().map(|template| match template.command.is_empty() {
        true => (template.name, "Your shell, or the command below".to_owned()),
        false => (template.name, template.description),
    });
    let missing = missing.into_iter().filter(|_| has_endpoints);
    installed
        .chain(missing.map(|own| (own.name, "Not installed on this machine".to_owned())))
        .collect()
}

pub fn open(workbench: &mut Workbench) {
    let list = |client: &Client| client.call(ListTemplates::default());
    workbench.work_before_keys(list, |workbench, listed| {
        let Some(listed) = workbench.ok_or_show_error(listed) else { return };
        let (endpoint, directory) = workbench.starting_point();
        let endpoints = &workbench.pool.endpoints;
        let mut inputs = vec![
            Input::choice("Template", choices(listed.items, !endpoints.is_empty())),
            Input::text("Command", "", "cargo test; or with an agent, its arguments"),
            Input::directory(
                "Directory",
                &describe::path(&directory),
                Directories::of(&workbench.pool),
            ),
            Input::text("Worktree", "", "none; or the name of a git worktree for it"),
            Input::text("Name", "", "the program's, and a number"),
            Input::text("Tags", "", TAGS_EXAMPLE),
        ];
        let mut machines: Vec<_> =
            [LOCAL].into_iter().chain(endpoints.iter().map(|own| &*own.id)).collect();
        machines.sort_by_key(|id| endpoint != *id);
        let machines: Vec<_> =
            machines.into_iter().map(|id| (id.to_owned(), String::new())).collect();
        inputs.extend((machines.len() > 1).then(|| Input::choice("Machine", machines)));
        inputs.push(Input::lines("Prompt", "an agent's first task"));
        workbench.open(Form::new("New terminal", inputs, submit));
    });
}

fn submit(values: &[String], workbench: &mut Workbench) -> Result<Next> {
    let [template, line, cwd, worktree, name, tags, machine @ .., prompt] = values else {
        return Ok(Next::Close);
    };
    let [template, worktree, name, prompt] = [template, worktree, name, prompt]
        .map(|text| Some(text.trim().to_owned()).filter(|text| !text.is_empty()));
    let template = template.filter(|name| name != PLAIN);
    let command = if template.is_some() { shlex::split(line) } else { typed::command(line) };
    let command = command.ok_or_else(|| Error::usage("a quote in the command is not closed"))?;
    let endpoint = machine.first().filter(|id| *id != LOCAL).cloned().map(EndpointId::from);
    let cwd = if endpoint.is_some() {
        cwd.trim().to_owned()
    } else {
        typed::start_directory(cwd.trim())?
    };
    let tags = tags::read(tags).map_err(Error::usage)?;
    let origin = ttypool_client::origin();
    let start = move |client: &Client| {
        if template.is_none() && prompt.is_none() && worktree.is_none() {
            let create = Create { command, name, cwd, tags, origin, endpoint, ..Create::default() };
            return client.call(create).map(|new| new.target);
        }
        let open = OpenSession {
            cwd,
            template,
            command,
            name,
            prompt,
            worktree,
            tags,
            origin,
            endpoint,
            timeout_ms: Some(0),
            ..OpenSession::default()
        };
        client.call(open).map(|new| new.target)
    };
    Form::send(workbench, start, |workbench, target| workbench.place_new(Place::Tab, target))
}

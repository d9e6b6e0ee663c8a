//! The forms for terminals, tabs and workspaces, with the request that each one sends.

use ttypool_client::Client;
use ttypool_protocol::Error;
use ttypool_protocol::layout::Change;
use ttypool_protocol::ops::{Rename, SendPrompt, Tag, Tile};
use ttypool_protocol::session::Delivery;

use super::form::{Form, Input};
use super::{Next, tags};
use crate::state::Workbench;

pub const TAGS_EXAMPLE: &str = "kind=task, project=shop";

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

pub fn prompt(workbench: &mut Workbench, tile: &Tile) {
    let target = tile.lasting_target();
    let inputs = vec![Input::lines("Prompt", "sent once the agent is ready")];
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
        workbench.try_arrange([change(values[0].clone())]).map(|()| Next::Close)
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

pub fn move_tab(workbench: &mut Workbench) {
    let Some(tab) = workbench.view.tab(&workbench.layout) else { return };
    let target = tab.focus.to_owned();
    let inputs = vec![
        Input::text("Position", "", "the tab's new number; by default the last"),
        Input::text("Workspace", &workbench.view.workspace(&workbench.layout).name, ""),
    ];
    workbench.open(Form::new("Move the tab", inputs, move |values, workbench| {
        let number =
            Some(values[0].trim()).filter(|text| !text.is_empty()).map(str::parse::<usize>);
        let number =
            number.transpose().map_err(|_| Error::usage("a position is a whole number"))?;
        let position = number.map(|own| own.saturating_sub(workbench.settings.first_tab_number()));
        let moved = Change::MoveTab {
            target: target.clone(),
            workspace: Some(values[1].clone()),
            position,
        };
        workbench
            .try_arrange([moved, Change::Show { target: target.clone() }])
            .map(|()| Next::Close)
    }));
}

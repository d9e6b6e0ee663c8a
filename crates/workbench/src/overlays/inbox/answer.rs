//! The form in which the person types an answer to a question.

use ttypool_protocol::Error;
use ttypool_protocol::agent::Question;
use ttypool_protocol::ops::{Answer, Tile};

use super::Inbox;
use crate::overlays::form::{Form, Input};
use crate::state::Workbench;

/// Opens the form. Its answer goes to the question that was shown, and never to a later one.
pub fn open_form(workbench: &mut Workbench, tile: &Tile, asked: &Question) {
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
        Form::new(&format!("Answer {}", tile.item.name), inputs, move |values, workbench| {
            if !Inbox::has_shown(workbench, answer.question.as_deref().unwrap_or_default()) {
                return Err(Error::usage("the question has gone, or has not been read to its end"));
            }
            let answer = Answer {
                text: Some(values[0].clone()),
                option: values.get(1).or(option.as_ref()).cloned(),
                ..answer.clone()
            };
            Form::send(workbench, |client| client.call(answer), |_, _| {})
        });
    form.preface =
        asked.text.as_deref().and_then(|text| text.lines().last()).unwrap_or_default().to_owned();
    workbench.open(form);
}

//! Reading the questions of a form from an agent's report, in the shapes that agents' tools use.

use serde_json::Value;
use ttypool_protocol::form::{FormOption, FormQuestion};

const MAX_QUESTIONS: usize = 16;
const MAX_OPTIONS: usize = 64;
const NAMES_FOR_MULTIPLE: [&str; 3] = ["multiSelect", "multi_select", "multiple"];

/// `None` unless all of it is understood, since the keys for a form depend on every question.
pub fn read(reported: &Value) -> Option<Vec<FormQuestion>> {
    let form: Vec<_> = match reported {
        Value::Array(questions) => questions.iter().map(listed_question).collect::<Option<_>>()?,
        schema => schema["properties"].as_object()?.iter().map(field).collect::<Option<_>>()?,
    };
    let fits = |question: &FormQuestion| question.options.len() <= MAX_OPTIONS;
    (form.len() <= MAX_QUESTIONS && form.iter().all(fits)).then_some(form)
}

fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.trim().is_empty()).map(str::to_owned)
}

fn option(value: &Value) -> Option<FormOption> {
    let label = [value, &value["label"], &value["title"]].into_iter().find_map(text)?;
    Some(FormOption { label, description: text(&value["description"]) })
}

fn options(list: &Value) -> Option<Vec<FormOption>> {
    list.as_array()?.iter().map(option).collect()
}

fn listed_question(question: &Value) -> Option<FormQuestion> {
    let options = match question["type"].as_str() {
        Some("text") => Vec::new(),
        Some("yesno") => options(&["Yes", "No"].into())?,
        _ => options(&question["options"])?,
    };
    let multiple = NAMES_FOR_MULTIPLE.iter().any(|name| question[name] == true);
    Some(FormQuestion { text: text(&question["question"])?, options, multiple })
}

/// A field of a JSON Schema. A default moves the pointer, and so changes the keys.
fn field((name, schema): (&String, &Value)) -> Option<FormQuestion> {
    let multiple = schema["type"] == "array";
    let item = if multiple { &schema["items"] } else { schema };
    let options = ["enum", "oneOf", "anyOf"].iter().find_map(|key| options(&item[key]))?;
    let text = text(&schema["title"]).unwrap_or_else(|| name.clone());
    schema["default"].is_null().then_some(FormQuestion { text, options, multiple })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_list_and_a_schema_give_the_same_form_and_one_unknown_field_gives_none() {
        let listed = json!([
            {"question": "Top", "options": [{"label": "Ham"}, "Egg"], "multi_select": true},
            {"question": "Go", "type": "yesno"},
        ]);
        let mut schema = json!({"properties": {
            "top": {"title": "Top", "type": "array", "items": {"enum": ["Ham", "Egg"]}},
            "Go": {"oneOf": [{"const": 1, "title": "Yes"}, {"const": 0, "title": "No"}]},
        }});
        let form = read(&listed).unwrap();
        assert!(form[0].multiple && form[1].options[1].label == "No");
        assert_eq!(read(&schema), Some(form));
        schema["properties"]["age"] = json!({"type": "number"});
        assert_eq!(read(&schema), None);
    }
}

//! `ttypool config`, for `[workbench]`.

use std::path::Path;

use serde_json::json;
use ttypool_config::{Config, Value, normalize};
use ttypool_protocol::Error;
use ttypool_workbench::settings::{SIMPLE, Settings, profiles};

use crate::output::{Outcome, Output, Tint, lines};
use crate::table::Table;

pub fn owns(name: &str) -> bool {
    normalize(name).starts_with("workbench.")
}

pub fn get(name: &str, path: &Path, out: &Output) -> Outcome {
    let name = normalize(name);
    let unknown = || {
        Error::usage(format!("{name}: unknown key")).hint("`ttypool config show` lists the keys")
    };
    let value = Settings::written(&ttypool_config::load(path)?, &name).ok_or_else(unknown)?;
    out.result("config_value", json!({"key": name, "value": value}), || lines([&value]))
}

/// Changes one setting. A value of `None` takes it out of the file.
pub fn set(name: &str, value: Option<&str>, path: &Path, out: &Output) -> Outcome {
    let name = normalize(name);
    match value {
        Some(value) => {
            let refuse = |cause| Error::usage(format!("{name}: {cause}"));
            let list = ttypool_config::typed_list(value).map_err(refuse)?;
            let values = list.clone().unwrap_or_else(|| vec![value.to_owned()]);
            Settings::default().set(&name, &values).map_err(refuse)?;
            match list {
                Some(list) => ttypool_config::set_list(path, &name, &list)?,
                None => {
                    ttypool_config::set_value(path, &name, Value::Text(value.to_owned()).into())?
                }
            }
        }
        None => ttypool_config::unset(path, &name)?,
    }
    // The setting is written, and the person learns now what it clashes with.
    match Settings::load(path) {
        Ok(settings) => settings.warnings,
        Err(mistake) => vec![mistake.message],
    }
    .iter()
    .for_each(|warning| out.note(format!("warning: {warning}")));
    get(&name, path, out)
}

/// Adds the simple settings, and the colours and keys that the user has set, to both forms of the
/// result.
pub fn show(config: &Config, tree: &mut serde_json::Value, page: &mut String) {
    let quoted = |text: &String| Value::Text(text.clone()).to_toml();
    let mut note =
        |name: &str, value| *name.split('.').fold(&mut *tree, |node, part| &mut node[part]) = value;
    *page += "\n[workbench]\n";
    for (name, _, about) in SIMPLE {
        let value = Settings::written(config, name).unwrap_or_default();
        *page +=
            &format!("# {about}\n{} = {}\n", name.trim_start_matches("workbench."), quoted(&value));
        note(name, json!(value));
    }
    for setting in config
        .workbench
        .iter()
        .filter(|setting| SIMPLE.iter().all(|simple| simple.0 != setting.name))
    {
        let values = setting.values.iter().map(quoted).collect::<Vec<_>>();
        let name = &setting.name;
        let written = if let [only] = &values[..] {
            only.clone()
        } else {
            format!("[{}]", values.join(", "))
        };
        *page += &format!("{} = {written}\n", name.trim_start_matches("workbench."));
        note(name, json!(setting.values));
    }
}

pub fn profile(words: &[String], path: &Path, out: &Output) -> Outcome {
    let name = match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] | ["list"] => {
            let items = profiles::ALL
                .map(|profile| json!({"name": profile.name, "description": profile.description}));
            let mut table = Table::default();
            profiles::ALL.iter().for_each(|profile| {
                table.push([(profile.name, Tint::Plain), (profile.description, Tint::Plain)])
            });
            return out.result("config_profiles", json!({"items": items}), || table.render(out));
        }
        ["apply", name] | [name] => *name,
        _ => return Err(Error::usage("give one profile's name").into()),
    };
    let copy = profiles::apply(name, path)?;
    let fields = json!({"name": name, "path": path.to_string_lossy(), "backup": copy.as_ref().map(|copy| copy.to_string_lossy())});
    let kept = copy.map(|copy| format!("; the old file is {}", copy.display())).unwrap_or_default();
    out.result("config_profile", fields, || lines([format!("applied {name}{kept}")]))
}

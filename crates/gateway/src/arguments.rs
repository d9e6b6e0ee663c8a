//! From what a client sent to a typed request.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use ttypool_protocol::{Error, Result};

use crate::daemon_client::DaemonClient;
use crate::spellings;

/// These descriptions are used for the parameters that most operations have.
const COMMON: [(&str, &str); 3] = [
    ("target", "A terminal's id or name, as a result gave it."),
    ("targets", "Terminals' ids or names, as results gave them."),
    ("timeout_ms", "Stop waiting after this long. What was started goes on."),
];

/// What an operation takes, as one flat object.
pub struct Parameters {
    pub description: String,
    /// Each parameter's schema, by its name.
    pub properties: Map<String, Value>,
    pub required: Vec<String>,
}

/// A request's arguments, once each has its proper name and type.
pub struct Arguments(pub Map<String, Value>);

impl Parameters {
    pub fn of<Request: JsonSchema>() -> Self {
        let settings = SchemaSettings::draft2020_12().with(|all| all.inline_subschemas = true);
        let mut schema = settings.into_generator().into_root_schema_for::<Request>().to_value();
        let mut properties: Map<_, _> =
            serde_json::from_value(schema["properties"].take()).unwrap_or_default();
        properties.values_mut().for_each(simplify);
        for (name, description) in COMMON {
            let property = properties.get_mut(name).and_then(Value::as_object_mut);
            property.map(|own| own.entry("description").or_insert(description.into()));
        }
        Self {
            description: schema["description"].as_str().unwrap_or_default().replace('\n', " "),
            properties,
            required: serde_json::from_value(schema["required"].take()).unwrap_or_default(),
        }
    }

    pub fn schema(&self) -> Value {
        json!({"type": "object", "properties": self.properties, "required": self.required})
    }

    pub fn has(&self, name: &str) -> bool {
        self.properties.contains_key(name)
    }

    pub fn list(&self) -> String {
        let names: Vec<_> = self.properties.keys().map(String::as_str).collect();
        match names.as_slice() {
            [] => "it takes no parameters".to_owned(),
            _ => format!("the parameters are {}", names.join(", ")),
        }
    }

    pub fn read(&self, given: impl IntoIterator<Item = (String, Value)>) -> Result<Arguments> {
        let refuse = |problem: String| Error::usage(problem).hint(self.list());
        let given: Vec<_> = given.into_iter().filter(|(_, value)| !value.is_null()).collect();
        let mut arguments = Map::new();
        for (name, value) in spellings::translate(given, &self.properties).map_err(refuse)? {
            let schema = self.properties.get(&name).ok_or_else(|| refuse(self.unknown(&name)))?;
            match (arguments.get_mut(&name), spellings::coerce(value, schema)) {
                (None, value) => drop(arguments.insert(name, value)),
                (Some(Value::Array(earlier)), Value::Array(more)) => earlier.extend(more),
                (Some(Value::Object(earlier)), Value::Object(more)) => earlier.extend(more),
                (Some(earlier), value) if *earlier == value => {}
                _ => return Err(refuse(format!("{name} is given twice"))),
            }
        }
        let is_absent = |name: &&String| arguments.get(*name).is_none_or(|own| *own == json!([]));
        match self.required.iter().find(is_absent) {
            Some(name) => Err(refuse(format!("{name} is missing"))),
            None => Ok(Arguments(arguments)),
        }
    }

    fn unknown(&self, name: &str) -> String {
        let is_like = |known: &&String| strsim::normalized_damerau_levenshtein(known, name) > 0.6;
        let guess = self.properties.keys().find(is_like);
        let guess = guess.map(|known| format!("; did you mean {known}?")).unwrap_or_default();
        format!("there is no parameter {name:?}{guess}")
    }
}

/// Some models' APIs take only one type for a value, and no format that they do not know.
fn simplify(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.retain(|key, _| key != "format" && key != "default");
    if let Some(first) = schema.get("type").and_then(|types| types.get(0)).cloned() {
        schema["type"] = first;
    }
    schema.get_mut("additionalProperties").map(simplify);
}

impl Arguments {
    pub fn into_request<Request: DeserializeOwned>(
        mut self,
        daemon: &DaemonClient,
    ) -> Result<Request> {
        let targets = self.0.iter_mut().flat_map(|(name, value)| match (name.as_str(), value) {
            ("targets", Value::Array(several)) => several.as_mut_slice(),
            ("target", one) => std::slice::from_mut(one),
            _ => &mut [],
        });
        for target in targets {
            if let Value::String(target) = target {
                daemon.resolve(target)?;
            }
        }
        self.parse()
    }

    pub fn parse<Request: DeserializeOwned>(self) -> Result<Request> {
        serde_path_to_error::deserialize(self.nested()).map_err(|error| {
            let path = error.path().to_string();
            let name = ["selection.", "filter.", "size."]
                .iter()
                .fold(path.as_str(), |path, outer| path.trim_start_matches(outer));
            Error::usage(format!("{name}: {}", error.inner()))
        })
    }

    /// The daemon's requests group some parameters. Each request takes the groups that it has.
    fn nested(self) -> Value {
        let pick = |names: &[&str]| -> Value {
            names.iter().filter_map(|name| Some((*name, self.0.get(*name)?.clone()))).collect()
        };
        let mut selection = pick(&["targets"]);
        let size = pick(&["cols", "rows"]);
        let mut filter =
            pick(&["tags", "state", "failed", "newer_ms", "endpoint", "all_endpoints"]);
        if let Some(tags) = filter["tags"].as_object() {
            filter["tags"] = tags.iter().map(|pair| json!(pair)).collect();
        }
        selection["filter"] = filter.clone();
        let mut request = Value::from(self.0);
        request["selection"] = selection;
        request["filter"] = filter;
        request["size"] = size;
        request
    }
}

//! A form: the questions that an agent asks in one dialog, as it has reported them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One question of a form. Each can also be answered in one's own words.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FormQuestion {
    /// What is asked.
    pub text: String,
    /// What there is to choose from.
    pub options: Vec<FormOption>,
    /// It takes several options at once.
    pub multiple: bool,
}

/// One option of a form's question.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FormOption {
    /// Its name.
    pub label: String,
    /// What the agent says about it.
    pub description: Option<String>,
}

/// The answer to one question of a form.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FormAnswer {
    /// Each chosen option's index, from 1, or its label.
    #[serde(default)]
    pub options: Vec<String>,
    /// One line in your own words.
    pub text: Option<String>,
}

/// Whether a form takes more than one choice from one menu.
pub fn takes_several_choices(form: &[FormQuestion]) -> bool {
    form.len() > 1 || form.iter().any(|question| question.multiple)
}

impl FormQuestion {
    /// Returns its text, with a note if it takes several options.
    pub fn heading(&self) -> String {
        format!("{}{}", self.text, if self.multiple { " (choose any)" } else { "" })
    }
}

impl FormOption {
    /// Returns its label, followed by its description.
    pub fn in_full(&self) -> String {
        match &self.description {
            Some(description) => format!("{}: {description}", self.label),
            None => self.label.clone(),
        }
    }
}

impl std::str::FromStr for FormAnswer {
    type Err = std::convert::Infallible;

    /// Reads options that are parted by commas, and any words after a colon, as in `1,3:and eggs`.
    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        let (options, text) = typed.split_once(':').unwrap_or((typed, ""));
        let options = options.split(',').map(str::trim).filter(|option| !option.is_empty());
        Ok(Self {
            options: options.map(str::to_owned).collect(),
            text: Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        })
    }
}

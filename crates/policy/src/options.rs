//! Which option of a dialog carries out a decision.

use ttypool_protocol::agent::Choice;
use ttypool_protocol::policy::Decision;

/// These approve one request and no more. A label that is not known may grant more, so it is never chosen.
const ONCE: [&str; 7] =
    ["yes", "yes, once", "yes, proceed", "allow", "allow once", "approve", "approve once"];
const REFUSALS: [&str; 4] = ["no", "deny", "reject", "cancel"];

/// Returns the option to choose, if the dialog surely has one.
pub fn option_for(decision: Decision, options: &[Choice]) -> Option<&Choice> {
    options.iter().find(|option| {
        let label = option.label.to_lowercase();
        // Some agents put the option's key after it, or its description.
        let words = label
            .split(" (")
            .next()
            .and_then(|own| own.split("  ").next())
            .unwrap_or_default()
            .trim();
        match decision {
            Decision::Allow => ONCE.contains(&words),
            Decision::Deny => {
                REFUSALS.contains(&words.split([',', ' ']).next().unwrap_or_default())
            }
            Decision::Ask => false,
        }
    })
}

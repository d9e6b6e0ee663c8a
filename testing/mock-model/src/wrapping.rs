//! Telling the user's words from what agents send in the user's name.
//!
//! Claude Code's `<pasted_content>` stays. It tells the model that the words may not be the user's,
//! so a prompt that arrives in it has not arrived as it was meant.

/// Elements of context that agents put before or after a prompt, or in a message of their own.
const CONTEXT_TAGS: &[&str] = &[
    "system-reminder",
    "system_reminder",
    "environment_context",
    "environment_details",
    "turn_aborted",
    "session_context",
    "current_datetime",
];

/// How messages that are wholly the agent's begin.
const NOTICES: &[&str] = &[
    "[Request interrupted by user",
    "# AGENTS.md instructions",
    "Base directory for this skill:",
    "[Image: source: ",
    "<user_info>",
    "<hook_context ",
    "Review the conversation above and ",
];

/// What Claude Code puts before and after a prompt that came in the middle of a turn.
const MID_TURN: (&str, &str) = (
    "The user sent a new message while you were working:\n",
    "\n\nThis is how Claude Code surfaces",
);

pub fn prompt_in(text: &str) -> Option<&str> {
    if let Some((prompt, _)) =
        text.split_once(MID_TURN.0).and_then(|(_, rest)| rest.rsplit_once(MID_TURN.1))
    {
        return Some(prompt);
    }
    // Grok puts each prompt in an element, and may put a notice before that.
    if let Some((prompt, _)) =
        text.split_once("<user_query>\n").and_then(|(_, rest)| rest.rsplit_once("\n</user_query>"))
    {
        return Some(prompt);
    }
    let mut rest = text;
    while let Some(inner) = CONTEXT_TAGS.iter().find_map(|tag| without_element(rest, tag)) {
        rest = inner;
    }
    let is_notice = NOTICES.iter().any(|notice| rest.starts_with(notice));
    (!is_notice && !rest.trim().is_empty()).then_some(rest)
}

/// Takes the element off either end, with the line breaks that set it apart.
fn without_element<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let (open, close) = (format!("<{tag}>"), format!("</{tag}>"));
    if text.trim_start().starts_with(&open) {
        Some(text.split_once(&close)?.1.trim_start_matches('\n'))
    } else if text.trim_end().ends_with(&close) {
        Some(text.rsplit_once(&open)?.0.trim_end_matches('\n'))
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::prompt_in;

    #[test]
    fn only_the_users_words_are_left() {
        let mid_turn = "The user sent a new message while you were working:\nstop\n\n\
                        This is how Claude Code surfaces messages.";
        let pasted = "<pasted_content id=\"1\">\nlog\n</pasted_content id=\"1\">";
        assert_eq!(prompt_in(mid_turn), Some("stop"));
        assert_eq!(prompt_in(pasted), Some(pasted));
        assert_eq!(prompt_in("<current_datetime>now</current_datetime>\n\n  go "), Some("  go "));
        assert_eq!(prompt_in("go\n\n<system_reminder>x</system_reminder>"), Some("go"));
        assert_eq!(prompt_in("<environment_context>x</environment_context>\n"), None);
        assert_eq!(prompt_in("[Request interrupted by user]"), None);
    }
}

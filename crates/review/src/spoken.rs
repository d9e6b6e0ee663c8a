//! Which prompt and which reply of a conversation belong to which turn.

use ttypool_delivery::Utterance;
use ttypool_protocol::agent::Outcome;
use ttypool_protocol::review::Turn;

/// A transcript may have a prompt this many seconds before its turn is seen to begin.
const LEAD_SECONDS: i64 = 3;

/// Gives each turn its prompt and its reply. A conversation has its times in whole seconds, so quick
/// turns are told apart by their order.
pub fn fill_in(turns: &mut [Turn], said: &[Utterance]) {
    let mut prompts = said.iter().enumerate().filter(|(_, own)| own.is_prompt).peekable();
    let mut starts = Vec::new();
    for (index, turn) in turns.iter().enumerate().filter(|(_, turn)| turn.undoes.is_none()) {
        let earliest = turn.started_at.as_second() - LEAD_SECONDS;
        while prompts.next_if(|(_, prompt)| prompt.at.as_second() < earliest).is_some() {}
        let is_in_time =
            |(_, prompt): &(usize, &Utterance)| turn.ended_at.is_none_or(|end| prompt.at <= end);
        starts.extend(prompts.next_if(is_in_time).map(|(start, _)| (index, start)));
    }
    let ends = starts.iter().skip(1).map(|(_, start)| *start).chain([said.len()]);
    for ((index, start), end) in starts.iter().zip(ends) {
        let turn = &mut turns[*index];
        turn.prompt = Some(said[*start].text.clone());
        let in_time = |own: &&Utterance| {
            turn.ended_at.is_some_and(|end| own.at.as_second() <= end.as_second() + LEAD_SECONDS)
        };
        // The last words of a turn that did not complete may be a tool's.
        let last = said[*start..end]
            .iter()
            .rfind(in_time)
            .filter(|_| turn.outcome == Some(Outcome::Completed));
        turn.reply = last.filter(|own| !own.is_prompt).map(|own| own.text.clone());
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    #[test]
    fn quick_turns_keep_their_order_and_one_with_no_prompt_takes_none() {
        let at = |millis| Timestamp::from_millisecond(millis).unwrap();
        let said = [
            (1, "> too early"),
            (60, "> one"),
            (60, "tool"),
            (60, "1"),
            (60, "> two"),
            (60, "tool"),
            (90, "woken"),
            (120, "> three"),
        ];
        let said = said.map(|(second, text): (i64, &str)| Utterance {
            start: 0,
            at: at(second * 1000),
            is_prompt: text.starts_with('>'),
            is_tool: false,
            text: text.to_owned(),
        });
        let (completed, stopped) = (Some(Outcome::Completed), Some(Outcome::Interrupted));
        let mut turns =
            [(60_100, completed), (60_500, stopped), (90_000, completed), (121_000, None)].map(
                |(start, outcome)| Turn {
                    started_at: at(start),
                    ended_at: outcome.map(|_| at(start + 200)),
                    outcome,
                    ..Turn::default()
                },
            );
        fill_in(&mut turns, &said);
        let words = turns.each_ref().map(|turn| (turn.prompt.as_deref(), turn.reply.as_deref()));
        assert_eq!(
            words,
            [
                (Some("> one"), Some("1")),
                (Some("> two"), None),
                (None, None),
                (Some("> three"), None)
            ]
        );
    }
}

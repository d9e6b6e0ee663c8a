use ttypool_protocol::ops::Explained;

use crate::commands::terminal::describe;
use crate::output::{Output, Tint, lines};
use crate::table::Table;

pub fn page(Explained { target, agent, evidence }: &Explained, out: &Output) -> String {
    let Some(agent) = agent else {
        return lines([format!("{target}: no agent is known to run in it")]);
    };
    let mut table = Table::default();
    table.heading(["", "SOURCE", "AGENT", "SESSION", "SAYS", "SINCE", "BECAUSE"]);
    for piece in evidence {
        let id = piece.session_id.as_deref().unwrap_or("-");
        let session = if piece.is_subagent { format!("{id} (subagent)") } else { id.to_owned() };
        let (mark, tint) = if piece.won { ("won", Tint::Green) } else { ("", Tint::Plain) };
        let name = piece.name.as_deref().unwrap_or("-");
        let since = format!("{:.0}", piece.since);
        let cells = [
            mark,
            piece.source.name(),
            name,
            &session,
            piece.status.words(),
            &since,
            &piece.reason,
        ];
        table.push(cells.map(|cell| (cell, tint)));
    }
    lines([format!("{target} {}", describe::agent(agent).0), String::new()]) + &table.render(out)
}

//! Frames from a keeper, which may be another machine's. Painting a row must only ever draw.

#![no_main]

use ttypool_protocol::keeper::{Reply, Request};
use ttypool_protocol::screen::{Link, Row, Size};
use ttypool_protocol::text::{Run, Style, StyledText};
use ttypool_protocol::wire::LineBuffer;
use ttypool_screen::{Screen, paint};

fn assert_only_draws(row: &Row) {
    let (mut page, mut window) =
        (String::from("\x1b[?7l"), Screen::new(Size { cols: 20, rows: 2 }, ()));
    paint::row(row, 0, 20, &mut page);
    assert_eq!(window.feed(page.as_bytes(), 1), []);
    assert!(
        window.state().cursor.row == 0 && window.modes() == Screen::new(window.size(), ()).modes()
    );
    row.content.write_ansi(0..row.content.text.len(), &mut page);
}

type Parts<'a> = (&'a str, Vec<(u8, u16)>, Vec<(u8, u8, &'a str)>, &'a [u8]);

libfuzzer_sys::fuzz_target!(|parts: Parts| {
    let (text, runs, links, mut stream) = parts;
    let runs = runs
        .into_iter()
        .map(|(end, attrs)| Run { end: end.into(), style: Style { attrs, ..Style::default() } });
    let links = links
        .into_iter()
        .map(|(start, end, uri)| Link { bytes: start.into()..end.into(), uri: uri.to_owned() });
    assert_only_draws(&Row {
        content: StyledText { text: text.to_owned(), runs: runs.collect() },
        wrapped: false,
        links: links.collect(),
    });

    let mut incoming = LineBuffer::default();
    while incoming.fill(&mut stream).unwrap() > 0 {
        while let Some(line) = incoming.next_line() {
            let _ = serde_json::from_slice::<Request>(line);
            if let Ok(Reply::Frame(frame)) = serde_json::from_slice(line) {
                frame.changed_rows.iter().for_each(|(_, row)| assert_only_draws(row));
            }
        }
    }
});

//! Writing lines, losing parts of the files, and reading what is left.

use std::fs;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ttypool_history::search::{Pattern, Query, search};
use ttypool_history::{History, Lines, Writer, saved};
use ttypool_protocol::keeper::Snapshot;
use ttypool_protocol::text::{Color, Position, Style, StyledText};

fn plain(text: &str) -> StyledText {
    StyledText { text: text.to_owned(), runs: Vec::new() }
}

/// It compresses badly enough to fill segments.
fn numbered(number: u64) -> String {
    format!(
        "{number} {:x}",
        u128::from(number).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835)
    )
}

fn save(writer: &Writer, directory: &Path) {
    let json = r#"{"state":{"size":{"cols":9,"rows":9},"cursor":{},"modes":{},"title":""},"rows":[],
        "revision":0,"journal":0,"line_discipline":{},"screen_start":{"line":1,"offset":0},
        "mark":{"position":{"line":1,"offset":0},"seen":{"len":0,"crc":0}},"cursor_at_line_end":true}"#;
    let block = writer.unsealed_block(&Lines::starting_at(writer.end())).unwrap();
    let snapshot = Snapshot {
        is_input_empty: false,
        reader: Default::default(),
        lines: Some(ttypool_protocol::Bytes(block)),
        ..serde_json::from_str(json).unwrap()
    };
    saved::write(directory, &snapshot).unwrap();
}

fn write(directory: &Path, quota: u64, count: u64) -> Writer {
    let mut writer = Writer::open(directory, quota).unwrap();
    for _ in 0..count {
        writer.push(&plain(&numbered(writer.end().line)), 7, true);
    }
    writer
}

/// Checks that each line is under its own number. Returns how many were read and were missing.
fn read(directory: &Path) -> (u64, u64) {
    let mut read = 0;
    let mut missing = 0;
    let visit = |chunk: ttypool_history::Chunk| {
        missing += chunk.missing;
        for (number, bytes) in chunk.lines.numbered() {
            read += 1;
            assert_eq!((number, &chunk.lines.text()[bytes]), (read + missing, &*numbered(number)));
        }
        true
    };
    History::saved(directory).unwrap().read(Position::START, false, visit).unwrap();
    (read, missing)
}

fn segments(directory: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "lines"));
    paths.sort();
    paths
}

#[test]
fn the_quota_drops_the_oldest_lines_and_renumbers_none() {
    let home = tempfile::tempdir().unwrap();
    save(&write(home.path(), 1 << 20, 150_000), home.path());
    let size: u64 = segments(home.path()).iter().map(|path| path.metadata().unwrap().len()).sum();
    assert!((800_000..=1 << 20).contains(&size), "{size}");
    let (read, missing) = read(home.path());
    assert!(missing > 0 && read + missing == 150_000);
}

#[test]
fn a_stale_screen_file_repeats_nothing() {
    let home = tempfile::tempdir().unwrap();
    let mut writer = write(home.path(), 0, 100);
    save(&writer, home.path());
    (101..=5000).for_each(|number| writer.push(&plain(&numbered(number)), 7, true));
    let (sealed, missing) = read(home.path());
    assert!(sealed > 3000 && missing == 0);
    save(&write(home.path(), 0, 4000), home.path());
    assert_eq!(read(home.path()), (sealed + 4000, 0));
}

#[test]
fn an_overlong_line_has_one_number() {
    let home = tempfile::tempdir().unwrap();
    let mut writer = Writer::open(home.path(), 0).unwrap();
    (0..10_000).for_each(|_| writer.push(&plain(&"x".repeat(1000)), 7, false));
    writer.push(&plain("end"), 8, true);
    writer.push(&plain("next end"), 9, true);
    save(&writer, home.path());
    let query = Query {
        pattern: Pattern::new("end$", false, false).unwrap(),
        before: 0,
        after: 0,
        max_count: 9,
    };
    let mut found = Vec::new();
    search(&History::saved(home.path()).unwrap(), &[], "t", &query, &mut |hit| {
        found.push(hit.line.unwrap());
        true
    })
    .unwrap();
    assert_eq!(found, [1, 2]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn damage_costs_only_its_own_block(at: prop::sample::Index, in_header: bool, tear: bool) {
        let home = tempfile::tempdir().unwrap();
        save(&write(home.path(), 0, 9000), home.path());
        let path = &segments(home.path())[0];
        let mut bytes = fs::read(path).unwrap();
        let at = at.index(if in_header { 48 } else { bytes.len() });
        if tear { bytes.truncate(bytes.len() - 1 - at % 9000) } else { bytes[at] ^= 0x10 }
        fs::write(path, bytes).unwrap();
        save(&write(home.path(), 0, 3000), home.path());
        let (read, missing) = read(home.path());
        prop_assert!((1..1900).contains(&missing) && read + missing == 12_000, "{} {}", read, missing);
    }

    #[test]
    fn text_colours_and_times_come_back_from_any_line(
        rows in prop::collection::vec(("[a-cé日]{0,9}", 0..9000usize, 0..3u8, any::<bool>()), 1..40),
        from: prop::sample::Index,
    ) {
        let home = tempfile::tempdir().unwrap();
        let mut writer = Writer::open(home.path(), 0).unwrap();
        let mut expected = Lines::starting_at(Position::START);
        let mut end = Position::START;
        for (text, repeats, color, ends_line) in rows.into_iter().chain([("z".into(), 1, 0, true)]) {
            let mut row = plain(&text.repeat(repeats));
            row.paint(0..text.len().min(row.text.len()), Style { fg: Color::basic(color), ..Style::default() });
            let at = end.line as i64 / 3;
            writer.push(&row, at, ends_line);
            expected.push_row(&mut end, &row, at, ends_line);
        }
        save(&writer, home.path());
        let from = Position::line(1 + from.index(end.line as usize - 1) as u64);
        expected.drop_before(from);
        let mut read = Lines::starting_at(from);
        History::saved(home.path()).unwrap().read(from, true, |chunk| {
            read.append(&chunk.lines);
            chunk.lines.numbered().all(|(line, _)| chunk.lines.time_of(line) == Some(line as i64 / 3))
        }).unwrap();
        prop_assert!(read.content == expected.content);
    }
}

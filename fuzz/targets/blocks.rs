//! A segment of history. Its checksums are made right, or nothing behind them would be reached.

#![no_main]

use std::sync::LazyLock;

use ttypool_history::search::{self, Pattern, Query};
use ttypool_history::{History, Writer};
use ttypool_protocol::text::Position;

static DIRECTORY: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());
static PATTERN: LazyLock<Pattern> = LazyLock::new(|| Pattern::new("a", true, false).unwrap());

/// Where it starts, its text, its details, and whether to spoil its header.
type Block<'a> = (u64, u64, &'a [u8], &'a [u8], bool);

fn encode((line, offset, text, details, is_spoilt): &Block) -> Vec<u8> {
    let (body, sizes) = (
        [*text, details].concat(),
        [text.len() as u32, details.len() as u32].map(u32::to_le_bytes).concat(),
    );
    let header = [
        b"TTPH\x01\0\0\0",
        &line.to_le_bytes()[..],
        &offset.to_le_bytes(),
        &sizes,
        &sizes,
        &crc32fast::hash(&body).to_le_bytes(),
    ]
    .concat();
    [&header[..], &(crc32fast::hash(&header) ^ u32::from(*is_spoilt)).to_le_bytes(), &body].concat()
}

libfuzzer_sys::fuzz_target!(|blocks: Vec<Block>| {
    let directory = DIRECTORY.path();
    std::fs::write(
        directory.join("000000000001-0.lines"),
        blocks.iter().flat_map(encode).collect::<Vec<_>>(),
    )
    .unwrap();
    let (history, mut out) = (History::saved(directory).unwrap(), String::new());
    let last = history.last_text_line().unwrap();
    for from in [Position::START, Position { line: last, offset: 1 }] {
        let paint = |chunk: ttypool_history::Chunk| {
            chunk
                .lines
                .numbered()
                .for_each(|(_, bytes)| chunk.lines.content.write_ansi(bytes, &mut out));
            true
        };
        history.read(from, true, paint).unwrap();
    }
    let query = Query { pattern: PATTERN.clone(), before: 1, after: 1, max_count: 9 };
    search::search(&history, &[], "t", &query, &mut |found| {
        found.text.contains('a') || panic!("{found:?}")
    })
    .unwrap();
    ttypool_history::count_damaged(directory).unwrap();
    Writer::open(directory, 0).unwrap();
});

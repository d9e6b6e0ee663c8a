//! tmux's formats and command lines.

#![no_main]

use ttypool_tmux::command::Line;
use ttypool_tmux::{format, keys, script, secrets};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let lookup = |name: &str| (name.len() < 3).then(|| "#{value}".to_owned());
    assert!(format::expand(text, &lookup).len() <= 8 * text.len());
    assert_eq!(format::expand(&text.replace('#', "##"), &lookup), text);
    let words: Vec<_> = text.split('\n').map(str::to_owned).collect();
    for command in Line::parse(&words).into_iter().flat_map(|line| line.commands) {
        let _ = keys::input(&command);
    }
    script::outline(text);
    secrets::mask_words(&words, &[]);
});

//! The four kinds of output, from a fixed seed, for a terminal of 120x40. Nothing repeats in
//! blocks, so compression has no unfair help.

use std::fmt::Write;

use fastrand::Rng;

const WORDS: &str = "account archive backend balance binding bucket builder channel checksum cluster \
    compile context cursor decoder default digest driver encoder entry fetch filter format gateway \
    header insert journal kernel lease listener loader lookup manifest mapping member metric mount \
    network object packet payload pipeline policy profile reader record region replica resolve route \
    schema segment signal snapshot target thread upload version writer at by on is of not was";
const EMOJI: [&str; 10] = ["🚧", "✨", "🐛", "📝", "⏳", "☀️", "👋🏾", "👩‍💻", "🇧🇷", "n\u{303}"];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Log lines of about a hundred columns, a few of which wrap.
    Plain,
    /// Compiler, test and diff output in 16, 256 and 24-bit colour.
    Color,
    /// Han, kana, hangul, emoji sequences and combining marks.
    Cjk,
    /// Whole frames on the alternate screen, each inside a synchronized update.
    Redraw,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::Plain, Self::Color, Self::Cjk, Self::Redraw];

    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Color => "color",
            Self::Cjk => "cjk",
            Self::Redraw => "redraw",
        }
    }

    /// Whole records, until `is_enough` accepts their size in bytes and their number.
    pub fn generate(self, is_enough: impl Fn(usize, usize) -> bool) -> String {
        let mut source =
            Source { rng: Rng::with_seed(7), words: WORDS.split(' ').collect(), clock_ms: 0 };
        let mut out = String::from(if self == Self::Redraw { "\x1b[?1049h\x1b[?25l" } else { "" });
        for count in 0.. {
            if is_enough(out.len(), count) {
                break;
            }
            out += &match self {
                Self::Plain => source.log_line(),
                Self::Color => source.tool_output(),
                Self::Cjk => source.wide_line(),
                Self::Redraw => source.frame(),
            };
        }
        out + if self == Self::Redraw { "\x1b[?25h\x1b[?1049l" } else { "" }
    }
}

struct Source {
    rng: Rng,
    words: Vec<&'static str>,
    clock_ms: u64,
}

impl Source {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn phrase(&mut self, least: usize, most: usize, separator: &str) -> String {
        let count = self.rng.usize(least..=most);
        let words: Vec<_> =
            (0..count).map(|_| self.words[self.rng.usize(..self.words.len())]).collect();
        words.join(separator)
    }

    fn letters(&mut self, first: char, last: char, most: usize) -> String {
        (0..self.rng.usize(most / 4..=most)).map(|_| self.rng.char(first..=last)).collect()
    }

    fn log_line(&mut self) -> String {
        self.clock_ms += self.rng.u64(..50);
        let (seconds, millis) = (self.clock_ms / 1000, self.clock_ms % 1000);
        let time = format!(
            "{:02}:{:02}:{:02}.{millis:03}",
            seconds / 3600 % 24,
            seconds / 60 % 60,
            seconds % 60
        );
        let level = self.pick(&["info", "info", "info", "debug", "warn", "error"]);
        let (module, message) = (self.phrase(2, 2, "."), self.phrase(2, 9, " "));
        let (trace, took) = (self.rng.u32(..), self.rng.u16(..1000));
        format!("2026-03-14 {time} [{level}] {module}: {message} trace={trace:08x} {took}ms\n")
    }

    fn tool_output(&mut self) -> String {
        let (name, number) = (self.phrase(1, 4, "_"), self.rng.u16(..900));
        match self.rng.u8(..5) {
            0 => format!(
                "\x1b[1m\x1b[32m    Checking\x1b[0m {name} v0.{number}.{}\n",
                self.rng.u8(..20)
            ),
            1 | 2 => {
                let verdict =
                    self.pick(&["32mok", "32mok", "32mok", "32mok", "31mFAILED", "33mignored"]);
                let module = self.phrase(2, 3, "::");
                format!(
                    "test {module}::\x1b[1m{name}\x1b[0m ... \x1b[{verdict}\x1b[0m \x1b[36m({number} ms)\x1b[0m\n"
                )
            }
            3 => {
                let message = self.phrase(3, 8, " ");
                format!(
                    "\x1b[0m\x1b[1m\x1b[38;5;11mwarning\x1b[0m\x1b[1m: {message}\x1b[0m\n \x1b[1m\x1b[38;5;12m-->\x1b[0m lib/{name}.rs:{number}:1\n"
                )
            }
            _ => {
                let mut line = String::from("\x1b[48;2;63;0;1m- ");
                for _ in 0..self.rng.u8(4..12) {
                    let color = self.pick(&[
                        "198;120;221",
                        "152;195;121",
                        "97;175;239",
                        "229;192;123",
                        "171;178;191",
                    ]);
                    let _ = write!(line, "\x1b[38;2;{color}m{} ", self.phrase(1, 1, ""));
                }
                line + "\x1b[0m\n"
            }
        }
    }

    fn wide_line(&mut self) -> String {
        let parts = [
            self.pick(&EMOJI).to_owned(),
            self.letters('\u{5000}', '\u{55db}', 16) + &self.letters('ぁ', 'ん', 12),
            self.phrase(1, 1, ""),
            self.letters('가', '\u{ad2b}', 8),
            self.letters('\u{5000}', '\u{55db}', 10) + self.pick(&EMOJI),
        ];
        parts.join(" ") + "\n"
    }

    fn frame(&mut self) -> String {
        let mut frame = String::from("\x1b[?2026h");
        for row in 1..=40 {
            let (color, id, load) =
                (self.rng.u8(16..232), self.rng.u32(..100_000), self.rng.f32() * 100.0);
            let text = self.phrase(8, 15, " ");
            let _ =
                write!(frame, "\x1b[{row};1H\x1b[38;5;{color}m┃{id:>5} \x1b[0m{text:.104}\x1b[K");
            let _ = write!(frame, "\x1b[{row};113H\x1b[7m{load:5.1}%\x1b[0m┃");
        }
        frame + "\x1b[?2026l"
    }
}

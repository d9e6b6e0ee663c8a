//! Each default key of tmux, pressed in the tmux profile. `docs/workbench.md` says which are mapped.

use std::collections::BTreeSet;

use serde_json::json;
use ttypool_screen::keys::Key;

use self::Sign::{Focus, Gone, Place, Shows};
use super::copy::pool_printing;
use crate::support::{Pool, Window, eventually};

/// The keys of `tmux list-keys -T prefix` and `-T copy-mode-vi` in tmux 3.6, without the mouse.
const PREFIX_KEYS: &str = r##"Space ! " # $ % & ' ( ) , - . / 0 1 2 3 4 5 6 7 8 9 : ; < = > ? C D E L M [ ] c d f i l m n
    o p q r s t w x z { } ~ DC PPage Up Down Left Right M-1 M-2 M-3 M-4 M-5 M-6 M-7 M-n M-o M-p
    M-Up M-Down M-Left M-Right C-b C-o C-z C-Up C-Down C-Left C-Right S-Up S-Down S-Left S-Right"##;
const COPY_KEYS: &str = r##"Enter Escape Space # $ % * , / 0 1 2 3 4 5 6 7 8 9 : ; ? A B D E F G H J K L M N P T V W X ^
    b e f g h j k l n o q r t v w z { } BSpace Home End NPage PPage Up Down Left Right M-x C-b
    C-c C-d C-e C-f C-h C-j C-u C-v C-y C-Up C-Down"##;

/// Returns the keys that the table under `heading` maps, once it has checked that none is left out.
fn mapped(heading: &str, all: &str) -> BTreeSet<String> {
    let page = include_str!("../../../../../docs/workbench.md");
    let section = page.split_once(heading).unwrap().1.split("\n#").next().unwrap();
    let (mut listed, mut mapped) = (BTreeSet::new(), BTreeSet::new());
    for row in section.lines().filter(|line| line.starts_with("| `")) {
        let cells: Vec<_> = row[2..].split(" | ").collect();
        let keys = cells[0].split(' ').map(|key| key.trim_matches('`').to_owned());
        listed.extend(keys.clone());
        mapped.extend(keys.filter(|_| !cells[2].starts_with("none")));
    }
    assert_eq!(listed, all.split_whitespace().map(str::to_owned).collect());
    mapped
}

fn bytes(tmux_key: &str) -> String {
    let name = tmux_key.replace("PPage", "PageUp").replace("NPage", "PageDown");
    match name.as_str() {
        "Escape" => "\x1b[27u".to_owned(),
        name => name.parse::<Key>().unwrap().encode(&Default::default()),
    }
}

#[derive(Clone, Copy)]
enum Sign<'a> {
    Focus(&'a str),
    Shows(&'a str),
    Gone(&'a str),
    /// The left, top, width and height of the pane of `c`.
    Place([u8; 4]),
}

impl Sign<'_> {
    fn holds(self, pool: &Pool, window: &Window) -> bool {
        match self {
            Focus(name) => window.screen.state().title.ends_with(&format!(": {name}")),
            Shows(text) => window.text().contains(text),
            Gone(text) => !window.text().contains(text),
            Place([left, top, width, height]) => {
                pool.panes().as_array().unwrap().contains(&json!(["c", left, top, width, height]))
            }
        }
    }
}

/// Each key, what is typed after it, and what comes of that. Each step starts where the last ended.
#[rustfmt::skip]
const STEPS: &[(&str, &str, Sign<'_>)] = &[
    ("M-p", "", Focus("t8")), ("M-n", "", Focus("t5")),
    ("1", "", Focus("t1")), ("2", "", Focus("t2")), ("3", "", Focus("t3")), ("4", "", Focus("t4")),
    ("5", "", Focus("t5")), ("6", "", Focus("t6")), ("7", "", Focus("t7")), ("8", "", Focus("t8")),
    ("9", "", Focus("t9")), ("'", "7\r", Focus("t7")), ("0", "", Focus("a")), ("l", "", Focus("t7")),
    ("p", "", Focus("t6")), ("n", "", Focus("t7")), ("0", "", Focus("a")),
    ("Right", "", Focus("b")), ("Down", "", Focus("c")), ("Up", "", Focus("b")), ("Left", "", Focus("a")),
    ("o", "", Focus("b")), (";", "", Focus("a")), ("q", "2", Focus("c")),
    ("M-1", "", Place([67, 0, 33, 100])), ("M-3", "", Place([50, 60, 50, 40])), ("M-4", "", Place([60, 50, 40, 50])),
    ("M-5", "", Place([0, 50, 100, 50])), ("M-6", "", Place([0, 40, 100, 60])), ("M-7", "", Place([40, 0, 60, 100])),
    ("Space", "", Place([67, 0, 33, 100])),
    ("{", "", Place([33, 0, 33, 100])), ("}", "", Place([67, 0, 33, 100])),
    ("C-o", "", Place([33, 0, 33, 100])), ("M-o", "", Place([67, 0, 33, 100])),
    ("C-Left", "", Place([64, 0, 36, 100])), ("M-Left", "", Place([62, 0, 38, 100])),
    ("C-Right", "", Place([64, 0, 36, 100])), ("M-Right", "", Place([67, 0, 33, 100])),
    ("M-2", "", Place([0, 67, 100, 33])), ("C-Up", "", Place([0, 61, 100, 39])), ("M-Up", "", Place([0, 56, 100, 44])),
    ("C-Down", "", Place([0, 61, 100, 39])), ("E", "", Place([0, 67, 100, 33])), ("M-Down", "", Place([0, 72, 100, 28])),
    ("z", "", Shows("(zoomed)")), ("m", "", Shows("(marked)")), ("M", "", Gone("(marked)")),
    ("!", "", Place([0, 0, 100, 100])), (".", "1\r", Shows(" 1 c ")), (",", "mine\r", Shows(" 1 mine ")),
    ("$", "\x15home\r", Shows(" home  0 ")),
    (")", "", Focus("z")), ("(", "", Focus("c")), ("L", "", Focus("z")), ("s", "home\r", Focus("c")),
    (":", "", Shows("Commands")), ("?", "", Shows("After Ctrl-B")), ("<", "", Shows("Commands")),
    ("w", "", Shows("Manager ·")), (">", "", Shows("Commands")), ("f", "t3\r", Focus("t3")),
    ("[", "", Shows("copy mode 100/100")), ("PPage", "", Shows("copy mode 63/100")), ("[", "5ky", Shows("copied")),
    ("]", "X\r", Shows("line95X")), ("#", "\rY\r", Shows("line95Y")), ("=", "\rZ\r", Shows("line95Z")),
    ("-", "", Shows("forgot what")), ("C-b", "", Shows("^B")), ("~", "", Shows("Messages")),
    ("C", "", Shows("black on green")), ("4", "", Focus("t3")),
    ("c", "", Focus("sh-1")), ("%", "", Focus("sh-2")), ("\"", "", Focus("sh-3")),
    ("x", "y", Focus("sh-2")), ("&", "y", Focus("t3")),
];

#[test]
fn each_mapped_key_after_the_prefix_does_what_it_does_in_tmux() {
    let pool = Pool::new();
    pool.ok("config profile tmux");
    pool.tabs("a");
    pool.ok("pane split --name b -- cat");
    pool.ok("pane split --name c --down -- cat");
    for number in 1..=9 {
        let first = match number {
            3 => "seq -f line%g 100",
            5 | 8 => r"printf '\a'",
            _ => "true",
        };
        pool.start(&format!("t{number}"), &format!("{first}; cat -v"));
        pool.ok(&format!("pane focus t{number} --tab"));
    }
    pool.start("z", "cat");
    pool.ok("pane focus z --workspace other");
    pool.ok("pane focus a");
    let mut window = pool.workbench_with("", &[("EDITOR", "head")], 200, 40);
    window.expect("2 need you");
    for (key, more, sign) in STEPS.iter().copied() {
        println!("pressing {key}");
        assert!(!sign.holds(&pool, &window));
        window.press(&format!("\x02{}{more}", bytes(key)));
        match sign {
            // The daemon may hear of the change after it has been drawn.
            Place(_) => eventually("the pane has its place", || {
                window.read_what_has_come();
                sign.holds(&pool, &window)
            }),
            _ => window.until(|window| sign.holds(&pool, window)),
        }
    }
    for name in ["sh-1", "sh-2", "sh-3"] {
        assert_eq!(pool.wait(name)["state"], "exited");
    }
    assert!(!pool.panes().to_string().contains("sh-"));
    window.screen.feed(b"\x1b[1;190HNOISE", 1);
    window.press("\x02r");
    window.expect_gone("NOISE");
    window.press("\x02d");
    assert_eq!(window.exit_code(), 0);
    let pressed = STEPS.iter().map(|step| step.0).chain(["r", "d"]).map(str::to_owned);
    assert_eq!(mapped("### tmux's keys after the prefix", PREFIX_KEYS), pressed.collect());
}

/// Some keys, what is typed before and after each, and what is then copied. The cursor starts on the
/// `c` of line 100, in the middle of the pane, and `D` copies from the cursor on.
#[rustfmt::skip]
const COPIES: &[(&str, &str, &str, &str)] = &[
    ("D", "", "", "c.d e) f L100"),
    ("h Left BSpace C-h", "", "D", "(c.d e) f L100"), ("l Right", "", "D", ".d e) f L100"),
    ("j Down", "", "D", "c.d e) f L101"), ("k Up", "", "D", "c.d e) f L99"),
    ("0 Home", "", "D", "  a.b (c.d e) f L100"), ("^", "", "D", "a.b (c.d e) f L100"), ("$ End", "", "hD", "00"),
    ("w e", "", "D", ".d e) f L100"), ("W", "", "D", "e) f L100"), ("E", "", "D", "d e) f L100"),
    ("b", "fd", "D", ".d e) f L100"), ("B %", "fd", "D", "(c.d e) f L100"),
    ("f", "", "eD", "e) f L100"), ("t", "", "eD", " e) f L100"),
    ("F", "", "bD", "b (c.d e) f L100"), ("T", "", "bD", " (c.d e) f L100"),
    (";", "f ", "D", " f L100"), (",", "f ", "D", " (c.d e) f L100"),
    ("1", "", "2jfLD", "L112"), ("2", "", "jfLD", "L102"), ("3", "", "jfLD", "L103"), ("4", "", "jfLD", "L104"),
    ("5", "", "jfLD", "L105"), ("6", "", "jfLD", "L106"), ("7", "", "jfLD", "L107"), ("8", "", "jfLD", "L108"),
    ("9", "", "jfLD", "L109"),
    (":", "", "5\rfLD", "L5"), ("g", "", "fLD", "L1"), ("G", "", "D", "END"),
    ("H", "", "fLD", "L90"), ("M", "3j", "fLD", "L100"), ("L", "", "fLD", "L110"), ("z", "5j", "HfLD", "L95"),
    ("J C-e C-Down", "", "HfLD", "L91"), ("K C-y C-Up", "", "HfLD", "L89"),
    ("C-d", "", "fLD", "L110"), ("C-u", "", "fLD", "L90"), ("C-f NPage", "", "fLD", "L121"),
    ("PPage", "", "fLD", "L79"), ("C-b", "\x02", "fLD", "L79"),
    ("{", "", "jfLD", "L86"), ("}", "", "kfLD", "L114"),
    ("/", "", "L15\rD", "L150"), ("?", "", "L15\rD", "L15"), ("n", "/L15\r", "D", "L151"), ("N", "/L15\r", "D", "L15"),
    ("*", "", "D", "c.d e) f L101"), ("#", "", "D", "c.d e) f L99"),
    ("X", "", "5j\x1bxfLD", "L100"), ("M-x", "X5j", "fLD", "L100"),
    ("Space", "", "ll\r", "c.d"), ("v C-v", "", "jl\r", "c.\nc."), ("o", " ll", "h\r", "(c.d"),
    ("V", "", "j\r", "  a.b (c.d e) f L100\n  a.b (c.d e) f L101"), ("Escape", " l", "\r", "  a.b (c.d e) f L100"),
    ("Enter C-j", " l", "", "c."), ("A", " ", "", "c.\nc"),
];

#[test]
fn each_mapped_key_of_copy_mode_does_what_it_does_in_tmux() {
    let pool = pool_printing("seq -f '  a.b (c.d e) f L%g' 200 | sed '85s/.*//; 115s/.*//'");
    pool.ok("config profile tmux");
    let mut window = pool.workbench(80, 24);
    let mut pressed = BTreeSet::from(["q", "C-c", "r"].map(str::to_owned));
    for (keys, before, after, copied) in COPIES {
        for key in keys.split(' ') {
            window.press(&format!("\x02[100Gfc{before}{}{after}", bytes(key)));
            assert_eq!(window.copied(), *copied, "{key}");
            pressed.insert(key.to_owned());
        }
    }
    window.press("\x02[");
    window.expect("copy mode 201/201");
    pool.ok("terminal send t more --enter");
    eventually("it is echoed", || pool.all("t").matches("more").count() == 2);
    window.press("r");
    window.expect("copy mode 201/203");
    for key in ["q", "C-c"] {
        window.press("\x02[ ");
        window.expect("copy mode 203/203");
        window.press(&bytes(key));
        window.expect_gone("copy mode");
    }
    assert_eq!(mapped("### tmux's keys in copy mode", COPY_KEYS), pressed);
}

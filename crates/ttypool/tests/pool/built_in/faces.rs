use serde_json::json;
use ttypool_mock_model::{Step, TodoStatus};
use ttypool_os::signals::Signal;

use super::{Agent, assert_each_has, assert_has};
use crate::support::{PATIENCE, Window, eventually};

const MARKDOWN: &str = "# Title\n\nSome **bold** and `code`, see [docs](https://example.com/a).\n\n\
    - one\n  1. two\n\n| a | long |\n|---|---|\n| ccc | d |\n\n```sh\n# no title\n```\n";
const ESCAPES: &str = "a\x1b]2;title\x07\x1b[2Jb";

fn until_idle(window: &mut Window) {
    window.until(|window| {
        window.text().contains("? for shortcuts") && !window.text().contains("esc to")
    });
}

fn say(window: &mut Window, line: &str, shown: &str) {
    until_idle(window);
    window.press(&format!("{line}\r"));
    window.expect(shown);
}

#[test]
fn markdown_is_drawn_and_links_follow_their_switch() {
    let agent = Agent::new();
    agent.model.on("show", [Step::reply(MARKDOWN)]);
    let mut window = agent.window("agent", &[]);
    say(&mut window, "show", "# no title");
    let drawn = "  Title\n\n  Some bold and code, see docs https://example.com/a.\n\n  - one\n    1. two\n\n  a   │ long\n  ccc │ d\n\n  # no title";
    assert_has(&window.text(), &[drawn]);
    assert!(window.screen.modes().alternate_screen);
    window.resize(30, 24);
    window.expect("  Some bold and code, see\n  docs https");

    let mut window = agent.window("agent tui", &[("OSC8_LINKS", "1"), ("TUI_ALT_SCREEN", "0")]);
    say(&mut window, "show", "see docs.");
    let links: Vec<_> =
        window.screen.rows().into_iter().flat_map(|row| row.links).map(|link| link.uri).collect();
    assert_eq!(
        (links, window.screen.modes().alternate_screen),
        (vec!["https://example.com/a".to_owned()], false)
    );
}

#[test]
fn a_path_after_an_at_sign_is_completed() {
    let agent = Agent::new();
    agent.write("src/parser.rs", "");
    let mut window = agent.window("agent", &[]);
    until_idle(&mut window);
    window.press("explain @pars");
    window.expect("@src/parser.rs");
    window.press("\tplease\r");
    window.expect("Done.");
    assert_eq!(agent.model.record().prompts, ["explain @src/parser.rs please"]);
}

#[test]
fn escapes_are_shown_as_text_in_every_face() {
    let agent = Agent::new();
    agent.write("file", ESCAPES);
    agent
        .model
        .on("show", [Step::call("FileRead", json!({"file_path": "file"})), Step::reply(ESCAPES)]);
    let shown = r"a\e]2;title\u{7}\e[2Jb";
    assert_eq!(agent.ok("agent run show"), format!("{shown}\n"));
    for face in ["agent repl", "agent tui"] {
        let mut window = agent.window(face, &[]);
        say(&mut window, "show", shown);
        window.until(|window| window.text().matches(shown).count() == 2);
    }
}

#[test]
fn ctrl_c_cancels_then_quits_and_the_terminal_is_given_back() {
    let agent = Agent::new();
    agent.model.on("story", [Step::reply_slowly("word ".repeat(6000), PATIENCE)]);
    let untouched = Window::open(agent.program("true"), 80, 24).screen.modes();
    for face in ["agent repl", "agent tui --resume last"] {
        let mut window = agent.window(face, &[("STREAM_EXIT_SCROLLBACK_DUMP", "off")]);
        say(&mut window, "story", "esc to interrupt");
        window.press("later\r");
        window.expect("queued: later");
        window.press("\x03");
        window.expect("❯ later");
        until_idle(&mut window);
        assert_has(&window.text(), &["Interrupted."]);
        agent.model.on("later on", [Step::reply(format!("Done in {face}."))]);
        say(&mut window, " on", &format!("Done in {face}."));
        until_idle(&mut window);
        window.press("\x03");
        if face.contains("tui") {
            window.expect("Press Ctrl-C again");
            window.press("\x1b[99;5u");
        }
        assert_eq!(window.exit_code(), 0);
        assert_eq!(window.screen.modes(), untouched);
        assert!(window.text().contains("ttypool agent --resume ") && !window.text().contains('❯'));
    }
    let mut window = agent.window("agent", &[]);
    until_idle(&mut window);
    ttypool_os::process::signal(window.child.id(), Signal::TERM).unwrap();
    assert_eq!((window.exit_code(), window.screen.modes()), (143, untouched));
}

#[test]
fn the_repl_keeps_every_line_and_dumps_what_its_switch_says() {
    let agent = Agent::new();
    agent.model.on("first", [Step::reply(format!("```\n{}```", crate::seq(1001..=1300)))]);
    for (dump, copies) in [("", [2, 2]), ("anchor", [1, 2]), ("no", [1, 1])] {
        let name = format!("r{dump}");
        agent.ok(&format!("session open . --name {name} -- env TTYPOOL_AGENT_STREAM_EXIT_SCROLLBACK_DUMP={dump} ttypool agent repl"));
        agent.expect(&name, "for shortcuts");
        ["first", "second", "/exit --command"]
            .iter()
            .for_each(|line| drop(agent.run(&format!("session send {name} {line} --wait"))));
        agent.wait(&name);
        let (all, lines) = (agent.all(&name), crate::seq(1001..=1300).replace('\n', "\n  "));
        assert_eq!(
            [lines.trim_end(), "» second\n\n  Done."].map(|part| all.matches(part).count()),
            copies,
            "{all}"
        );
        assert!(!all.contains("───"), "{all}");
    }
}

#[test]
fn the_input_edits_completes_and_recalls() {
    let agent = Agent::new();
    let mut window = agent.window("agent tui", &[]);
    say(&mut window, "wrong\x17日本x\x7f\x1b[13;2uend\x1b[D\x1b[200~A\r\nB\x1b[201~", "Done.");
    assert_eq!(agent.model.record().prompts, ["日本\nenA\nBd"]);
    window.press("/co");
    window.expect("/compact");
    say_now(&mut window, "\x1b[B\r", "No price is known");
    say_now(&mut window, "/mo\tex\t\r", "explore · mock-1");
    say_now(&mut window, "本\x12", "❯ 日本");
    say_now(&mut window, "\x15?", "Shift-Enter");
    say_now(&mut window, "\x1b[5~\x1b[5~", "/help lists the commands");
    window.expect("Scrolled up");
    say_now(&mut window, "/clear\r", "ttypool agent · explore");
    say_now(&mut window, "/session\r", "» 日本");
}

fn say_now(window: &mut Window, keys: &str, shown: &str) {
    window.press(keys);
    window.expect(shown);
}

#[test]
fn dialogs_show_the_diff_and_take_keys_or_words() {
    let agent = Agent::new();
    let edit =
        Step::call("Edit", json!({"file_path": "a.txt", "old_string": "old", "new_string": "new"}));
    let todos = Step::todos(&[("Look", TodoStatus::Completed), ("Fix", TodoStatus::InProgress)]);
    agent
        .model
        .on("go", [todos, edit, Step::shell("touch never"), Step::ask("Which?", &["Tea", "Milk"])]);
    for face in ["agent repl", "agent tui"] {
        agent.write("a.txt", "old\n");
        let mut window = agent.window(face, &[]);
        say(&mut window, "go", "Edit a.txt?");
        assert_has(&window.text(), &["-old\n    +new", "❯ 1. Yes, once"]);
        say_now(&mut window, "y", "Run touch never?");
        say_now(&mut window, "\x1b", "3. Something else");
        say_now(&mut window, "water 1\r", "Done.");
        window.expect("[x] Look\n  [~] Fix");
        let results = agent.model.record().tool_results;
        assert_each_has(
            &results[results.len() - 3..],
            &["Edited", "Denied by the user", "Which? water 1"],
        );
        assert_eq!((agent.read("a.txt"), agent.has("never")), ("new\n".into(), false));
    }
}

#[test]
fn a_tiny_window_breaks_nothing() {
    let agent = Agent::new();
    agent.model.on("show", [Step::ask("Which 日本?", &["Tea"]), Step::reply(MARKDOWN)]);
    for face in ["agent repl", "agent tui"] {
        let (mut window, before) =
            (Window::open(agent.command(face), 3, 2), agent.model.received().len());
        say_now(&mut window, "", "❯");
        window.press("show\r");
        window.until(|window| window.text().contains(" Wh"));
        window.press("1");
        eventually("it has been answered", || agent.model.received().len() == before + 2);
        window.resize(80, 24);
        say(&mut window, "/status", "Saved in");
    }
}

//! The examples of the README and the quick start, read from the pages and run as the person.
//!
//! Every fenced block is run, one command at a time, each in a terminal of its own. A command must
//! exit with 0, or with N if its comment says `exits N`. A `text` block is all that the block
//! before it prints, where `…` stands for anything, and ages and the width of columns are ignored.
//!
//! A comment on the line before a block, which readers do not see, changes how it is run:
//!
//! | Comment | Effect |
//! |---|---|
//! | `<!-- not run: REASON -->` | The block is skipped. |
//! | `<!-- needs an agent -->` | It is skipped for the reader who has no agent. |
//! | `<!-- first: COMMAND -->` | That command is run before it. |
//! | `<!-- at the screen: STEPS -->` | Its last command is interactive. See [`act`]. |

use std::fs;
use std::os::unix::fs::symlink;

use crate::each;
use crate::support::{Pool, Window};

const README: &str = include_str!("../../../../README.md");
const QUICK_START: &str = include_str!("../../../../docs/quick-start.md");

/// The only real programs on the examples' PATH, so that they can reach no real agent or host.
const TOOLS: &str =
    "bash cat chmod cut dd dirname env git ln ls mkdir mv rm sh sha256sum touch tr uname wc";

#[derive(Debug, Default, PartialEq)]
struct Example<'a> {
    commands: Vec<String>,
    output: Option<String>,
    is_skipped: bool,
    needs_agent: bool,
    first: Option<&'a str>,
    steps: Option<&'a str>,
}

fn examples(page: &str) -> Vec<Example<'_>> {
    let mut found: Vec<Example> = Vec::new();
    let mut next = Example::default();
    let mut lines = page.lines().map(str::trim_start);
    while let Some(line) = lines.next() {
        if let Some(comment) = line.strip_prefix("<!-- ") {
            let comment = comment.strip_suffix(" -->").expect("a comment is one line");
            match comment.split_once(": ") {
                Some(("not run", _reason)) => next.is_skipped = true,
                Some(("first", command)) => next.first = Some(command),
                Some(("at the screen", steps)) => next.steps = Some(steps),
                None if comment == "needs an agent" => next.needs_agent = true,
                _ => panic!("unknown direction: {line}"),
            }
        } else if let Some(language) = line.strip_prefix("```") {
            let body: Vec<_> = lines.by_ref().take_while(|line| *line != "```").collect();
            if language == "text" && !next.is_skipped {
                let before = found.last_mut().expect("output follows a command");
                assert!(before.output.is_none(), "no command prints {body:?}");
                before.output = Some(body.join("\n"));
            } else {
                next.commands = commands(&body);
                found.push(std::mem::take(&mut next));
            }
        } else {
            assert_eq!(next, Example::default(), "a direction must stand just before its block");
        }
    }
    found
}

/// A command is one line, with the lines of its here-document or those after a final backslash.
fn commands(block: &[&str]) -> Vec<String> {
    let mut found: Vec<String> = Vec::new();
    let is_open = |command: &str| {
        command.ends_with('\\') || (command.contains("<<'EOF'") && !command.ends_with("\nEOF"))
    };
    for line in block {
        match found.last_mut() {
            Some(command) if is_open(command) => command.extend(["\n", line]),
            _ if line.is_empty() => {}
            _ => found.push(line.to_string()),
        }
    }
    found
}

fn promised_exit_code(command: &str) -> i32 {
    let comment = command.split_once(" # ").map_or("", |(_, comment)| comment);
    let Some((_, rest)) = comment.split_once("exits ") else { return 0 };
    rest.split(|c: char| !c.is_ascii_digit()).next().unwrap().parse().expect(command)
}

/// Leaves out what differs from one run to the next: ages such as `9s`, and padding.
fn normalized(output: &str) -> String {
    let is_age =
        |word: &str| word.strip_suffix(['s', 'm']).is_some_and(|n| n.parse::<u8>().is_ok());
    let lines = output.lines().filter(|line| !line.trim().is_empty()).map(|line| {
        let words = line.split_whitespace().map(|word| if is_age(word) { "0s" } else { word });
        words.collect::<Vec<_>>().join(" ")
    });
    lines.collect::<Vec<_>>().join("\n")
}

fn matches(shown: &str, printed: &str) -> bool {
    let Some((start, shown)) = shown.split_once('…') else { return shown == printed };
    let Some(printed) = printed.strip_prefix(start) else { return false };
    (0..=printed.len()).filter_map(|at| printed.get(at..)).any(|rest| matches(shown, rest))
}

/// Does each of the steps `see TEXT`, `gone TEXT` and `press KEYS`. `^Q` is Ctrl-Q, and `^M` Enter.
fn act(window: &mut Window, steps: &str) {
    for step in shlex::split(steps).unwrap().chunks(2) {
        let text = &step[1];
        match step[0].as_str() {
            "see" => window.expect(text),
            "gone" => window.until(|window| !window.text().contains(text)),
            "press" => window.press(&text.replace("^Q", "\x11").replace("^M", "\r")),
            other => panic!("unknown step: {other}"),
        }
    }
}

/// A machine whose PATH, also after a login, is only its own `bin`.
fn machine() -> Pool {
    let pool = Pool::new();
    let path = std::env::var_os("PATH").unwrap();
    for tool in TOOLS.split(' ') {
        let mut places = std::env::split_paths(&path).map(|directory| directory.join(tool));
        let real = places.find(|place| place.is_file()).expect(tool);
        symlink(real, pool.work.join("bin").join(tool)).unwrap();
    }
    fs::write(pool.work.join(".profile"), "PATH=$HOME/bin\n").unwrap();
    pool
}

/// Someone who follows a page, in one directory after another.
struct Reader {
    pool: Pool,
    has_agent: bool,
}

impl Reader {
    fn new() -> Self {
        let pool = machine();
        fs::write(pool.work.join("directory"), pool.work.to_str().unwrap()).unwrap();
        Self { pool, has_agent: false }
    }

    /// Installs the fake agent as `claude`. It asks for an approval in each turn but an epic's.
    fn with_agent(arguments: &[&str]) -> Self {
        let Self { pool, .. } = Self::new();
        symlink(ttypool_fake_agent::binary(), pool.work.join("bin/claude")).unwrap();
        pool.script("turn", "case $PROMPT in *epic*) ;; *) echo ask ;; esac");
        let turn = pool.work.join("bin/turn");
        let command = [&["claude", "--script", turn.to_str().unwrap()], arguments].concat();
        fs::create_dir_all(&pool.home).unwrap();
        let template = format!("[templates.claude-code]\ncommand = {command:?}\n");
        fs::write(pool.home.join("config.toml"), template).unwrap();
        Self { pool, has_agent: true }
    }

    /// Checks the command's exit code, and returns what it has left on the screen.
    fn run(&self, command: &str, steps: Option<&str>) -> String {
        println!("$ {command}");
        let script = format!(
            "cd \"$(cat ~/directory)\" || exit\n{command}\ncode=$?; pwd > ~/directory; exit $code"
        );
        let bin = self.pool.work.join("bin");
        let mut shell = self.pool.program(bin.join("sh").to_str().unwrap());
        shell.args(["-c", &script]).env("PATH", &bin).env("SHELL", bin.join("bash"));
        let mut window = Window::open(shell, 120, 60);
        act(&mut window, steps.unwrap_or_default());
        let code = window.exit_code();
        assert_eq!(code, promised_exit_code(command), "{command}\n{}", window.text());
        window.text()
    }

    fn follow(&self, page: &str) {
        for example in examples(page) {
            if example.is_skipped || (example.needs_agent && !self.has_agent) {
                continue;
            }
            if let Some(command) = example.first {
                self.run(command, None);
            }
            let (last, others) = example.commands.split_last().expect("a block has a command");
            let mut printed: Vec<_> = others.iter().map(|other| self.run(other, None)).collect();
            printed.push(self.run(last, example.steps));
            let printed = printed.join("\n");
            if let Some(shown) = &example.output {
                let is_true = matches(&normalized(shown), &normalized(&printed));
                assert!(is_true, "the page shows:\n{shown}\nbut this was printed:\n{printed}");
            }
        }
    }
}

fn follow_the_quick_start(reader: &Reader) {
    // The build sleeps until the page says that time passes.
    reader.pool.shell("mkfifo time-passes").exits(0);
    reader.pool.script("sleep", "read _ < ~/time-passes");
    reader.follow(QUICK_START);
    assert!(reader.pool.work.join("shop/build.sh").exists());
    assert!(!reader.pool.work.join("shop/notes").exists(), "the workbench gave no answer");
    assert_eq!(each(&reader.pool.json("ls"), "target"), serde_json::json!([]));
}

#[test]
fn the_quick_start_works_with_no_agent() {
    follow_the_quick_start(&Reader::new());
}

#[test]
fn the_quick_start_works_with_an_agent() {
    follow_the_quick_start(&Reader::with_agent(&["--trust"]));
}

/// A stand-in for `ssh`, to which `far` is the host `box`.
fn connect(near: &Pool, far: &Pool) {
    let there = far.work.display();
    let pool_home = far.home.display();
    near.script(
        "ssh",
        &format!(
            r#"while [ "$1" != box ]; do shift; done; shift; cd {there}
            exec env -i PATH={there}/bin HOME={there} TTYPOOL_HOME={pool_home} \
                DBUS_SESSION_BUS_ADDRESS=unix:path={there}/bus sh -c "$*""#
        ),
    );
}

#[test]
fn the_readme_works() {
    // The reader's pool is dropped first, or it would start the far one's daemon again.
    let far = machine();
    let reader = Reader::with_agent(&[]);
    fs::remove_file(far.work.join("bin/ttypool")).unwrap();
    far.script("top", "exec cat");
    connect(&reader.pool, &far);
    reader.pool.script("cargo", "echo 'test cart ... FAILED'; exit 101");
    let identity = "[user]\nname = Pat\nemail = pat@example.org\n";
    fs::write(reader.pool.work.join(".gitconfig"), identity).unwrap();
    reader.run("git init -q shop && cd shop && git commit -q --allow-empty -m Begin", None);

    reader.follow(README);
    assert_eq!(reader.pool.logged("shop/fix", "prompt")[0], "fix the failing test");
    assert_eq!(far.json("ls")["items"][0]["command"][0], "top");
}

#[test]
fn a_block_is_run_unless_it_is_marked_and_wrong_output_is_noticed() {
    let page =
        "```bash\none\n\ntwo \\\n2  # exits 3 here\n```\n<!-- not run: why -->\n```sh\nx\n```";
    let [unmarked, marked] = &examples(page)[..] else { panic!() };
    assert!(!unmarked.is_skipped && marked.is_skipped);
    let codes: Vec<_> = unmarked.commands.iter().map(|line| promised_exit_code(line)).collect();
    assert_eq!(codes, [0, 3]);
    assert!(matches("a…c", "a\nb\nc"));
    assert!(!matches("a…c", "a\nc\nd") && !matches("once", "once\nonce"));
}

#[test]
fn the_help_lists_commands_by_task_however_it_is_asked_for() {
    let pool = Pool::new();
    for line in ["--help", "-h", "help"] {
        let help = pool.ok(line);
        assert!(help.contains("\nWork with agents:\n  inbox "), "{help}");
        assert_eq!(help.matches("\n  inbox ").count(), 1, "{help}");
    }
    assert!(pool.ok("session --help").contains("\nCommands:\n"));
}

//! Real shells, with the start-up files and integrations that people have.

mod awkward;

use serde_json::{Value, json};

use crate::support::{Pool, Ran};

impl Pool {
    fn open_shell(&self, shell: &str) {
        self.ok(&format!("session open . --name s --timeout 60 -- {shell}"));
    }

    /// `flags` are those of `session send`.
    fn send_to_shell(&self, text: &str, flags: &str) -> Ran {
        let mut send = self.command(&format!("--json session send s --command {flags} --"));
        Ran::of(send.arg(text).spawn().unwrap())
    }

    /// The reply and the exit code.
    #[track_caller]
    fn in_shell(&self, text: &str) -> Value {
        let result = self.send_to_shell(text, "--wait --timeout 60").exits(0).json();
        json!([result["reply"], result["exit_code"]])
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.work.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    fn commands(&self, field: &str) -> Value {
        let listed = self.json("history commands s");
        listed["items"].as_array().unwrap().iter().map(|item| item[field].clone()).collect()
    }
}

#[test]
fn zsh_and_fish_keep_their_own_prompt_hooks_and_marks() {
    let zshrc = r#"setopt no_unset
        precmd() { print -n "\e]133;D;$?\a\e]133;A\a"; print "above $?" }
        preexec() { print -n '\e]133;C\a' }
        PS1='mine %? > '; RPROMPT=right"#;
    let fish = r#"function fish_prompt; echo "mine $status > "; end
        function fish_right_prompt; echo right; end
        function own --on-event fish_preexec; printf '\e]133;C\a'; end"#;
    for shell in ["zsh", "zsh -l", "fish"] {
        let pool = Pool::new();
        pool.write(".zshrc", zshrc);
        pool.write(".config/fish/config.fish", fish);
        pool.shell("mkdir 'a b%;é'").exits(0);
        pool.open_shell(shell);
        assert_eq!(pool.in_shell("cd 'a b%;é'"), json!([null, 0]), "{shell}");
        assert_eq!(pool.in_shell("printf 'a;b%%'; sh -c 'exit 3'"), json!(["a;b%", 3]), "{shell}");
        let screen = pool.ok("terminal capture s --live");
        let prompt = screen.lines().last().unwrap();
        assert!(prompt.starts_with("mine 3 > ") && prompt.ends_with("right"), "{screen}");
        let typed = json!(["cd 'a b%;é'", "printf 'a;b%%'; sh -c 'exit 3'"]);
        assert_eq!(pool.commands("command"), typed, "{shell}");
        assert_eq!(pool.commands("cwd")[1], json!(pool.work.join("a b%;é")), "{shell}");
        let ours = pool.in_shell("env | grep -c -e ^ZDOTDIR= -e ^XDG_DATA_DIRS=");
        assert_eq!(ours, json!(["0", 1]), "{shell}");
    }
}

#[test]
fn a_shell_that_is_started_again_has_marks_too() {
    for shell in ["zsh", "fish"] {
        let pool = Pool::new();
        pool.open_shell(shell);
        pool.in_shell(&format!("exec {shell}"));
        let ours = pool.in_shell("env | grep -c -e ^ZDOTDIR= -e ^XDG_DATA_DIRS=");
        assert_eq!(ours, json!(["0", 1]), "{shell}");
    }
}

#[test]
fn a_command_that_is_not_whole_is_a_question_and_swallows_no_other() {
    for shell in ["bash", "zsh", "fish", "dash"] {
        let pool = Pool::new();
        pool.open_shell(shell);
        pool.send_to_shell("echo 'open", "--wait --timeout 60").exits(3);
        pool.send_to_shell("echo next", "").exits(3);
        assert_eq!(pool.json("session interrupt s")["outcome"], "interrupted", "{shell}");
        assert_eq!(pool.in_shell("echo next")[0], "next", "{shell}");
    }
}

#[test]
fn a_repl_in_a_shell_takes_lines_and_is_not_done_while_it_sleeps() {
    for shell in ["bash", "dash"] {
        let pool = Pool::new();
        pool.open_shell(shell);
        pool.in_shell("NO_COLOR=1 node");
        let slow =
            "process.stdout.write('> '); child_process.execSync('sleep 1'); console.log('over')";
        assert_eq!(pool.in_shell(slow), json!(["> over\nundefined", null]));
        pool.in_shell(".exit");
        assert_eq!(pool.in_shell("echo back")[0], "back");
    }
}

#[test]
fn an_editor_is_one_question_for_as_long_as_it_is_open() {
    let pool = Pool::new();
    pool.write(".zshrc", "echo must not be read; exit");
    pool.open_shell("zsh -f");
    pool.send_to_shell("vim -u NONE -n file; cat file", "--wait --timeout 60").exits(3);
    pool.run("session answer s --keys i,a,Escape,:,w,q,Enter").exits(0);
    assert_eq!(pool.run("session wait s --exit-status").exits(0).stdout, "a\n");
}

#[test]
fn a_suspended_command_has_not_completed_and_no_line_inherits_a_failure() {
    for shell in ["bash", "zsh", "fish", "dash"] {
        let pool = Pool::new();
        pool.open_shell(shell);
        pool.send_to_shell("sh -c 'echo begun; exec sleep 300'", "").exits(0);
        pool.expect("s", "^begun");
        pool.ok("terminal send s --key Ctrl-Z");
        let result = pool.run("--json session wait s").exits(9).json();
        let code = (shell != "dash").then_some(148);
        assert_eq!(json!([result["outcome"], result["exit_code"]]), json!(["interrupted", code]));
        if shell == "fish" {
            assert_eq!(pool.in_shell("false")[1], 1);
            assert_eq!(pool.in_shell("set x 1")[1], 0);
        }
    }
}

#[test]
fn what_python_has_not_run_or_asks_is_a_question() {
    let pool = Pool::new();
    pool.open_shell("env PYTHON_BASIC_REPL=1 python3 -q");
    pool.send_to_shell("for i in range(2):\n    print(i)", "--wait --timeout 60").exits(3);
    pool.ok("session answer s --keys Enter");
    assert!(pool.ok("session wait s").ends_with("0\n1\n"));
    let asked = pool.send_to_shell("name = input('Name: ')", "--wait --timeout 60").exits(3).json();
    assert_eq!(asked["question"]["text"], "Name:");
    pool.send_to_shell("print(1)", "").exits(3);
    pool.ok("session answer s --text Ann");
    assert_eq!(pool.in_shell("print(name)")[0], "Ann");
}

#[test]
fn a_command_that_listens_to_its_input_is_no_repl() {
    let pool = Pool::new();
    pool.open_shell("bash");
    let script =
        "process.stdin.resume(); process.stdout.write('> '); setTimeout(process.exit, 1000, 3)";
    assert_eq!(pool.in_shell(&format!("node -e \"{script}\""))[1], 3);
}

//! How what is copied reaches the clipboard. `programs.rs` has the test with a real tmux.

use super::copy::pool_printing;
use crate::support::eventually;

#[test]
fn a_program_for_the_clipboard_is_used_where_there_is_one_and_a_failure_is_told() {
    let pool = pool_printing("true");
    let clipboard = || std::fs::read_to_string(pool.work.join("clipboard")).unwrap_or_default();
    let mut over_ssh = pool.workbench(120, 40);
    over_ssh.command("[y");
    over_ssh.expect("copied 3 characters by OSC 52");

    pool.script("xclip", r#"cat > "$HOME/clipboard""#);
    let mut local = pool.workbench_with("", &[("DISPLAY", ":77")], 120, 40);
    local.command("[y");
    eventually("xclip has it", || clipboard() == "END");

    pool.ok("config set workbench.copy_command 'exit 3'");
    let mut failing = pool.workbench(120, 40);
    failing.command("[y");
    failing.expect("copied only here: workbench.copy_command failed");
}

//! The page in Chromium, and its certificates as curl judges them.

use crate::support::{Pool, Ran};

/// Runs the tests in one file of `tests/browser`. `SCREENSHOTS=DIR` keeps a picture of each view.
fn run_in_chromium(file: &str) {
    run_with(&["node"], file);
}

fn run_with(command: &[&str], file: &str) {
    let pool = Pool::new();
    std::os::unix::fs::symlink(ttypool_fake_agent::binary(), pool.work.join("bin/claude")).unwrap();
    let mut node = pool.program(command[0]);
    node.args(&command[1..]).arg("--test-reporter=spec");
    node.arg(format!("{}/tests/browser/{file}", env!("CARGO_MANIFEST_DIR")));
    node.envs(std::env::var_os("SCREENSHOTS").map(|directory| ("SCREENSHOTS", directory)));
    let ran = Ran::of(node.spawn().unwrap());
    assert!(ran.code == 0 && ran.stdout.contains("fail 0"), "{}{}", ran.stdout, ran.stderr);
}

#[test]
fn the_page_works_in_chromium_at_phone_size() {
    run_in_chromium("phone.js");
}

#[test]
fn a_tap_in_chromium_goes_to_what_was_on_show() {
    run_in_chromium("approvals.js");
}

#[test]
fn nothing_runs_late_or_is_skipped_in_silence_in_chromium() {
    run_in_chromium("gaps.js");
}

#[test]
fn a_conversation_is_read_and_its_forms_are_answered_in_chromium() {
    run_in_chromium("conversation.js");
}

#[test]
fn work_is_started_reviewed_and_landed_in_chromium() {
    run_in_chromium("work.js");
}

#[test]
fn a_terminal_is_searched_and_typed_into_in_chromium() {
    run_in_chromium("terminal.js");
}

#[test]
fn back_and_a_reload_lose_nothing_in_chromium() {
    run_in_chromium("app.js");
}

#[test]
fn every_screen_fits_and_has_no_finding_of_axe() {
    run_in_chromium("screens.js");
}

#[test]
#[cfg(target_os = "linux")]
fn the_page_works_across_a_network_behind_nginx_and_with_push() {
    run_with(&["unshare", "--map-root-user", "--net", "node"], "network.js");
}

#[test]
fn the_certificate_is_ours_and_kept_or_else_the_users_and_renewed() {
    let pool = Pool::new();
    let trusts = |file: &str| {
        let link = pool.create_pairing("")["url"].take();
        pool.shell(&format!("curl -sSf --noproxy '*' --cacert {file} {link}"))
            .stdout
            .contains("Pair with ttypool")
    };
    pool.ok("config set remote.listen 127.0.0.1:0");
    assert!(trusts("$TTYPOOL_HOME/remote/cert.pem"));
    let seen = pool
        .shell("openssl x509 -noout -fingerprint -sha256 -in $TTYPOOL_HOME/remote/cert.pem")
        .stdout;
    pool.ok("daemon restart");
    assert_eq!(pool.create_pairing("")["fingerprint"], seen.trim().split_once('=').unwrap().1);

    pool.ok("config set remote.cert ~/cert.pem");
    pool.ok("config set remote.key ~/key.pem");
    pool.ok("daemon restart");
    assert!(pool.run("pair create").exits(2).stderr.contains("cert.pem for TLS"));
    let issue = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=desk -addext subjectAltName=IP:127.0.0.1 \
        -keyout key.pem -out cert.pem";
    pool.shell(&format!(
        "{issue}; cp cert.pem old.pem; sed -i '1s/^/\\xef\\xbb\\xbf/;s/$/\\r/' cert.pem key.pem"
    ))
    .exits(0);
    pool.ok("daemon restart");
    assert!(trusts("old.pem") && !trusts("$TTYPOOL_HOME/remote/cert.pem"));
    pool.shell(issue).exits(0);
    assert!(trusts("cert.pem") && !trusts("old.pem"));
}

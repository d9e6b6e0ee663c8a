//! `send`.

use crate::support::Pool;

impl Pool {
    /// Starts a program in raw mode that has printed `modes`, and saves `count` bytes of input.
    pub fn start_recorder(&self, name: &str, modes: &str, count: usize) {
        self.start(
            name,
            &format!("stty raw -echo; printf '{modes}ready'; head -c {count} > {name}.got"),
        );
        self.expect(name, "ready");
    }

    pub fn recorded(&self, name: &str) -> String {
        self.wait(name);
        std::fs::read_to_string(self.work.join(format!("{name}.got"))).unwrap()
    }
}

#[test]
fn text_and_keys_arrive_in_order_and_in_the_programs_encoding() {
    let pool = Pool::new();
    for (name, modes, expected) in [
        ("plain", "", "\x1b[A-xa b\rEnter\r"),
        ("modes", "\\033[?1h", "\x1bOA-xa b\rEnter\r"),
        ("kitty", "\\033[>1u", "\x1b[A-xa b\x1b[13;2uEnter\r"),
    ] {
        pool.start_recorder(name, modes, expected.len());
        let sent = pool.json(&format!("terminal send {name} --key up --literal -x a b --key Shift-Enter --literal Enter --enter"));
        assert_eq!(
            (sent["bytes"].as_u64(), pool.recorded(name).as_str()),
            (Some(expected.len() as u64), expected)
        );
    }
}

#[test]
fn a_megabyte_pasted_into_a_slow_reader_arrives_whole() {
    let pool = Pool::new();
    let mut rng = fastrand::Rng::with_seed(2);
    let paste: String = (0..1_000_000)
        .map(|_| rng.choice(['a', 'Z', '\n', '\t', '\x03', '\x11', ' ']).unwrap())
        .collect();
    let slowly = "for i in 1 2 3 4 5 6 7 8 9 10; do sleep 0.1; head -c 100000; done > t.got; head -c 12 >> t.got";
    pool.start("t", &format!("stty raw -echo; printf '\\033[?2004hready'; {slowly}"));
    pool.expect("t", "ready");
    pool.feed("terminal send t --stdin --paste", paste.as_bytes()).exits(0);
    assert!(pool.recorded("t") == format!("\x1b[200~{paste}\x1b[201~"));
}

#[test]
fn a_program_that_never_reads_times_the_sender_out_and_is_still_drained() {
    let pool = Pool::with_gate();
    pool.start("t", "stty raw -echo; echo ready; read _ < gate; seq 100000; sleep 999");
    pool.expect("t", "ready");
    let sent = pool
        .feed("terminal send t --stdin --timeout 300ms --json", &[b'x'; 1 << 20])
        .exits(7)
        .json();
    assert_eq!(sent["kind"], "terminal_input_sent");
    assert!((1..1 << 20).contains(&sent["bytes"].as_u64().unwrap()));
    pool.open_gate();
    pool.expect("t", "100000");
}

#[test]
fn a_line_that_the_tty_would_cut_is_not_sent() {
    let pool = Pool::new();
    pool.start("t", "stty -echo; echo ready; wc -c");
    pool.expect("t", "ready");
    let refused =
        pool.feed("terminal send t --stdin --enter --timeout 200ms", &[b'x'; 5000]).exits(7);
    assert!(
        refused.stderr.contains("after 0 bytes") && refused.stderr.contains("cut"),
        "{refused:?}"
    );
    pool.feed("terminal send t --stdin", "short\n".repeat(5000).as_bytes()).exits(0);
    pool.ok("terminal send t --key Ctrl-D");
    pool.expect("t", "^ *30000$");
}

#[test]
fn a_paste_that_is_given_up_is_closed() {
    let pool = Pool::with_gate();
    pool.start("t", "stty raw -echo; printf '\\033[?2004hready'; read _ < gate; exec cat > got");
    pool.expect("t", "ready");
    pool.feed("terminal send t --stdin --paste --timeout 200ms", &[b'x'; 1 << 20]).exits(7);
    pool.open_gate();
    pool.ok("terminal send t next");
    let got = || std::fs::read(pool.work.join("got")).unwrap_or_default();
    crate::support::eventually("the program has read on", || got().ends_with(b"next"));
    assert!(got().ends_with(b"x\x1b[201~next"));
}

#[test]
fn ctrl_c_interrupts_and_a_resize_comes_before_later_input() {
    let pool = Pool::new();
    pool.start("t", "read _; stty size; exec sleep 999");
    pool.ok("terminal resize t 77 11");
    assert_eq!(
        (pool.item("t")["cols"].as_u64(), pool.item("t")["rows"].as_u64()),
        (Some(77), Some(11))
    );
    pool.ok("terminal send t --enter");
    pool.expect("t", "^11 77$");
    pool.ok("terminal send t --key Ctrl-C");
    assert_eq!(pool.wait("t")["exit_code"], 130);
    pool.run("terminal send t late").exits(5);
}

#[test]
fn a_line_sent_in_pieces_is_held_too_and_ctrl_c_passes_it() {
    let pool = Pool::new();
    pool.start("t", "stty -echo; echo ready; exec sleep 999");
    pool.expect("t", "ready");
    let send = format!("terminal send t {}", "x".repeat(3000));
    pool.ok(&send);
    let held = pool.spawn(&format!("{send} --timeout 1h"));
    pool.run(&format!("{send} --timeout 300ms")).exits(7);
    pool.ok("terminal send t --key Ctrl-C");
    assert_eq!(pool.wait("t")["exit_code"], 130);
    assert!([0, 5].contains(&crate::support::Ran::of(held).code));
}

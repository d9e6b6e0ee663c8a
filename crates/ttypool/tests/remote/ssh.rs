//! Endpoints over SSH, with the link cut under them.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};
use ttypool_test_sshd::Sshd;

use crate::support::{Pool, Ran, Window, eventually};

/// The near pool goes first, or it would start the far one's daemon again.
struct Machines {
    near: Pool,
    sshd: Sshd,
    far: Pool,
}

impl Machines {
    fn new() -> Self {
        let (near, far) = (Pool::new(), Pool::new());
        far.shell("mkfifo gate; mkdir .local; ln -s ../bin .local/bin").exits(0);
        let bus = format!("unix:path={}/bus", far.work.display());
        let variables = [("TTYPOOL_HOME", &*far.home), ("DBUS_SESSION_BUS_ADDRESS", bus.as_ref())];
        let sshd = Sshd::start(&far.work.join("ssh"), &far.work, &variables).unwrap();
        let real = near.shell("command -v ssh").stdout;
        // ssh finds a user's config by the password file, whatever HOME says.
        near.script(
            "ssh",
            &format!("exec {} -F {} \"$@\"", real.trim(), sshd.client_config().display()),
        );
        near.ok("endpoint add ssh box --host box");
        Self { near, sshd, far }
    }

    fn until_state_is_not(&self, state: &str) {
        eventually("the link has changed", || {
            self.near.json("endpoint list")["items"][1]["state"] != state
        });
    }

    fn cut(&self) {
        self.sshd.cut();
        self.until_state_is_not("reachable");
    }
}

#[test]
fn one_connection_carries_everything_and_adding_makes_none() {
    let Machines { near, sshd, far } = &Machines::new();
    near.ok("endpoint list");
    assert_eq!(sshd.connections(), 0);
    assert_eq!(near.json("endpoint test box")["state"], "reachable");
    let ran = near.run("terminal run --endpoint box --name t -- sh -c 'pwd; exit 7'").exits(7);
    assert_eq!(ran.stdout.trim(), far.work.to_str().unwrap());
    assert_eq!(near.json("ls --all-endpoints")["items"][0]["target"], "box:t");
    assert_eq!(sshd.connections(), 1);
}

#[test]
fn a_home_with_no_ttypool_gets_it_and_runs_a_terminal() {
    let Machines { near, far, .. } = &Machines::new();
    far.shell("rm .local/bin").exits(0);
    near.run("endpoint test box").exits(6);
    near.ok("endpoint add ssh new --host box --install");
    let ran = near.ok("terminal run --endpoint new -- sh -c 'echo $TTYPOOL_CLI_BIN'");
    assert_eq!(ran.trim(), far.work.join(".local/bin/ttypool").to_str().unwrap());
}

#[test]
fn waits_runs_and_events_go_on_after_a_cut_with_nothing_lost_or_doubled() {
    let machines = Machines::new();
    let Machines { near, sshd, far } = &machines;
    let mut running = near.spawn("terminal run --endpoint box --name t -- sh -c 'seq 3000; read _ < gate; seq 3001 6000; exit 7'");
    let mut printed = BufReader::new(running.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut numbers: Vec<_> = printed.by_ref().take(3000).collect();
    let waiting = near.spawn("--json terminal wait box:t");
    let mut following = near.spawn("terminal events --endpoint box --since 0 --output ndjson");
    let events = BufReader::new(following.stdout.take().unwrap()).lines();
    let mut events = events.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let mut seen = vec![events.next().unwrap()["seq"].take()];

    machines.cut();
    std::fs::write(far.work.join("gate"), "\n").unwrap();
    far.wait("t");
    far.finish("later", "true");
    sshd.mend();

    assert_eq!(Ran::of(waiting).exits(0).json()["exit_code"], 7);
    numbers.extend(printed);
    assert!(numbers.into_iter().eq((1..=6000).map(|number| number.to_string())));
    assert_eq!(running.wait().unwrap().code(), Some(7));
    let count = far.ok("terminal events --since 0 --timeout 0").lines().count();
    seen.extend(events.take(count - 1).map(|mut event| event["seq"].take()));
    assert_eq!(json!(seen), json!((1..=count).collect::<Vec<_>>()));
    following.kill().and_then(|()| following.wait()).unwrap();
}

#[test]
fn an_attach_says_that_the_link_is_down_and_then_goes_on() {
    let machines = Machines::new();
    let Machines { near, sshd, far } = &machines;
    near.ok("new --endpoint box --name t -- sed 's/^/got /'");
    let mut window = Window::open(near.command("attach box:t"), 90, 20);
    window.until(|window| window.screen.modes().alternate_screen);
    eventually("it has set the size", || far.item("t")["cols"] == 90);
    window.press("one\r");
    window.expect("got one");
    machines.cut();
    window.expect("reconnecting to box");
    far.ok("terminal send t two --enter");
    sshd.mend();
    window.expect("got two");
    window.press("three\r");
    window.expect("got three");
    window.press("\x11d");
    assert_eq!(window.exit_code(), 0);
    assert_eq!(far.all("t"), "one\ngot one\ntwo\ngot two\nthree\ngot three\n");
}

#[test]
fn a_forward_outlasts_a_cut_and_the_daemon() {
    let machines = Machines::new();
    let (near, server) = (&machines.near, TcpListener::bind("127.0.0.1:0").unwrap());
    let remote = server.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut client in server.incoming().flatten() {
            let asked = std::io::read_to_string(&client).unwrap();
            client.write_all(asked.to_uppercase().as_bytes()).unwrap();
        }
    });
    near.run(&format!("endpoint forward box {remote}")).exits(5);
    // Below the ports that the kernel hands out, so that no other test takes it during the restart.
    let local = (20_000..30_000)
        .find(|local| near.run(&format!("endpoint forward box {remote}:{local}")).code == 0)
        .unwrap();
    let echoes = || {
        let (mut stream, mut answer) =
            (TcpStream::connect(("127.0.0.1", local)).unwrap(), String::new());
        stream
            .write_all(&[b'a'; 1 << 20])
            .and_then(|()| stream.shutdown(std::net::Shutdown::Write))
            .unwrap();
        stream.read_to_string(&mut answer).unwrap();
        assert!(answer == "A".repeat(1 << 20), "{} bytes", answer.len());
    };
    echoes();
    machines.cut();
    machines.sshd.mend();
    echoes();
    near.ok("daemon restart");
    echoes();
    near.ok(&format!("endpoint forward box {remote}:{local} --remove"));
    eventually("it is closed", || TcpStream::connect(("127.0.0.1", local)).is_err());
}

#[test]
fn each_way_of_failing_has_its_own_message() {
    let Machines { near, sshd, .. } = &Machines::new();
    let problem = |id: &str| near.run(&format!("endpoint test {id}")).exits(6).stderr;
    near.ok("endpoint add ssh bare --host box --remote-command /nowhere/ttypool");
    assert!(problem("bare").contains("ttypool was not found there"));
    near.ok("endpoint add ssh new --host box --ssh-option UserKnownHostsFile=/dev/null");
    assert!(problem("new").contains("host key is not known yet"));
    sshd.make_key("user").unwrap();
    assert!(problem("box").contains("refused your key"));
    sshd.make_key("host").unwrap();
    assert!(problem("box").contains("host key has changed"));
    sshd.cut();
    assert!(problem("box").contains("ssh could not connect"));
}

#[test]
fn the_link_takes_no_master_forward_or_agent_from_the_users_config_unless_asked() {
    let Machines { near, sshd, far } = &Machines::new();
    let (master, forward) = (near.work.join("master"), near.work.join("forward"));
    let settings = format!(
        "ControlMaster auto\nControlPath {}\nLocalForward {} 127.0.0.1:9\nForwardAgent yes\n",
        master.display(),
        forward.display()
    );
    let config = std::fs::read_to_string(sshd.client_config()).unwrap();
    std::fs::write(sshd.client_config(), config.replace("IdentityAgent none\n", &settings))
        .unwrap();
    let agent = near.work.join("agent");
    let _agent = std::os::unix::net::UnixListener::bind(&agent).map(|listener| {
        // It has no keys, and hangs up on whoever asks for them.
        std::thread::spawn(move || listener.incoming().for_each(drop))
    });
    far.script("serve", "echo \"$SSH_AUTH_SOCK\" > ~/lent; exec ~/bin/ttypool \"$@\"");
    let serve = format!("--remote-command {}/bin/serve", far.work.display());
    let uses = |id: &str, options: &str| {
        near.ok(&format!("endpoint add ssh {id} --host box {serve} {options}"));
        let mut test = near.command(&format!("endpoint test {id}"));
        Ran::of(test.env("SSH_AUTH_SOCK", &agent).spawn().unwrap()).exits(0);
        let lent = std::fs::read_to_string(far.work.join("lent")).unwrap();
        [master.exists(), forward.exists(), lent != "\n"]
    };
    assert_eq!(uses("plain", ""), [false; 3]);
    let asked = "--ssh-option ControlMaster=auto --ssh-option ClearAllForwardings=no --ssh-option ForwardAgent=yes";
    assert_eq!(uses("asked", asked), [true; 3]);
}

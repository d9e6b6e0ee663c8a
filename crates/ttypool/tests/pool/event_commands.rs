//! The config's `[[on]]` commands.

use serde_json::{Value, json};

use crate::support::{Pool, eventually};

#[test]
fn a_command_gets_its_events_as_json_whatever_another_command_does() {
    let pool = Pool::with_gate();
    pool.write_config(
        "[[on]]\nevent = 'exited'\nrun = 'cat >> ~/events'\n\
         [[on]]\nevent = 'created'\nrun = 'yes flood | head -c 5000000 >&2; exit 3'\n\
         [[on]]\nevent = 'state'\nrun = 'sleep 5'\n",
    );
    pool.ok("terminal run --name one --tag 'note=$(touch ran)' -- true");
    let events = || {
        let text = std::fs::read_to_string(pool.work.join("events")).unwrap_or_default();
        Vec::from_iter(text.lines().flat_map(serde_json::from_str::<Value>))
    };
    eventually("it has run", || events().len() == 1);
    eventually("the failure is logged", || {
        pool.ok("daemon logs").contains("config.toml:4: its command failed")
    });
    assert!(pool.ok("daemon logs").len() < 5000);

    // This one ends while there is no daemon.
    pool.start("two", "read _ < gate; exit 2");
    pool.ok("daemon stop");
    pool.shell("echo > gate").exits(0);
    pool.wait("two");
    eventually("it has run again", || events().len() == 2);
    let data = Vec::from_iter(
        events().iter().map(|own| json!([own["data"]["tags"], own["data"]["exit_code"]])),
    );
    assert_eq!(data, [json!([{"note": "$(touch ran)"}, 0]), json!([{}, 2])]);
    assert!(!pool.work.join("ran").exists());
}

#[test]
fn a_bad_command_names_its_line() {
    let pool = Pool::new();
    let cases = [
        ("[[on]]\nrun = 'x'\nevent = 'done'", ":3: on.event: \"done\" is none of created"),
        ("\n[[on]]\nevent = 'state'", ":2: on: it has no run"),
        ("[on]\nevent = 'state'", ":1: on: write each as [[on]]"),
    ];
    for (config, cause) in cases {
        pool.write_config(config);
        assert!(pool.run("new -- true").exits(2).stderr.contains(cause), "{config}");
    }
}

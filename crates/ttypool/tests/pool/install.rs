//! The service's files, and the man pages.

use crate::support::Pool;
use crate::text;

#[test]
fn once_installed_the_daemon_is_started_through_the_service_manager() {
    let pool = Pool::at("a \"100%\" home");
    pool.start("t", "exec cat");
    let start = r#"[ "$2" != start ] || ttypool daemon run --detach | cat"#;
    pool.script("systemctl", &format!("echo \"$*\" >> $HOME/asked; {start}"));
    pool.script("loginctl", "exit 1");
    let installed = pool.json("daemon install");
    assert_eq!(installed["left_to_run"], serde_json::json!(["loginctl enable-linger"]));
    let unit = std::fs::read_to_string(text(&installed["path"])).unwrap();
    assert!(
        unit.contains("\nKillMode=process\n") && unit.contains(r#"/a \"100%%\" home""#),
        "{unit}"
    );

    let starts = || {
        std::fs::read_to_string(pool.work.join("asked"))
            .unwrap()
            .matches("--user start ttypool-")
            .count()
    };
    let before = starts();
    pool.ok("daemon restart");
    assert_eq!((starts(), &pool.item("t")["state"]), (before + 1, &"running".into()));
    assert_eq!(pool.json("daemon uninstall")["changed"], true);
    pool.ok("daemon restart");
    assert!(starts() == before + 1 && !std::path::Path::new(text(&installed["path"])).exists());
}

#[test]
fn a_launchd_agent_abandons_its_children_and_a_manager_that_fails_stops_nothing() {
    let pool = Pool::at("a&b");
    pool.script("launchctl", "exit 1");
    let installed = pool.json("daemon install --manager launchd");
    let agent = std::fs::read_to_string(text(&installed["path"])).unwrap();
    assert!(
        agent.contains("<key>AbandonProcessGroup</key><true/>")
            && agent.contains("/a&amp;b</string>"),
        "{agent}"
    );
    assert_eq!(
        (&installed["active"], pool.finish("t", "echo works")),
        (&false.into(), "works\n".to_owned())
    );
}

#[test]
fn a_launchd_agent_moves_to_the_desktops_session_once_there_is_one() {
    let pool = Pool::new();
    let install = |has_desktop: bool| {
        let script = format!("echo \"$*\" >> $HOME/asked; [ $1 != print ] || {has_desktop}");
        pool.script("launchctl", &script);
        std::fs::write(pool.work.join("asked"), "").unwrap();
        let path = pool.json("daemon install --manager launchd")["path"].clone();
        [text(&path).into(), pool.work.join("asked")]
            .map(|own| std::fs::read_to_string(own).unwrap())
    };
    let [agent, asked] = install(false);
    assert!(agent.contains(">Background<") && asked.contains("bootstrap user/"), "{agent}{asked}");
    let [agent, asked] = install(true);
    assert!(agent.contains(">Aqua<"), "{agent}");
    assert!(asked.contains("bootout user/") && asked.contains("bootstrap gui/"), "{asked}");
}

#[test]
fn each_command_has_a_man_page_with_its_flags_and_example() {
    let pool = Pool::new();
    pool.ok("man pages");
    let page = std::fs::read_to_string(pool.work.join("pages/ttypool-terminal-wait.1")).unwrap();
    assert!(page.contains(r"\-\-exit\-status") && page.contains("Example"), "{page}");
    assert!(pool.work.join("pages/ttypool.1").exists());
}

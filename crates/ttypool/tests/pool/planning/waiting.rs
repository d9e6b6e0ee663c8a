//! Epics that need the person: a blocked agent, a check that cannot run, a config with a typo.

use serde_json::json;

use super::{Shop, assert_has};
use crate::support::{Window, eventually};
use crate::text;

#[test]
fn a_blocked_agent_is_in_the_inbox_at_once_with_its_reason() {
    let shop = Shop::new();
    shop.turns(
        r#"[ $turn = 1 ] || { say completed; exit; }
           echo "{\"epicId\":\"$id\",\"status\":\"Blocked\",\"summary\":\"No Stripe key\"}" > "$file""#,
    );
    let id = shop.create("Cart");
    shop.ok("epic run");
    assert_eq!(shop.wait(&id, 9)["items"][0]["stuck"], true);
    assert_eq!(shop.prompts(&id).len(), 1);
    assert_has(&shop.prompts(&id)[0], "\"blocked\"");
    assert_has(&shop.trouble(), "its agent is blocked: No Stripe key");
    let mut workbench = Window::open(shop.command(""), 160, 40);
    workbench.expect("epic-");
    workbench.press("\x11i");
    workbench.expect("No Stripe key");
    drop(workbench);
    shop.ok(&format!("epic run {id}"));
    shop.wait(&id, 0);

    // So is one that the pool does not drive.
    shop.ok("inbox --dismiss");
    let id = shop.create("Pay");
    shop.ok(&format!("epic assign {id} session-123"));
    let result = json!({"epicId": id, "status": "blocked", "reason": "Which bank?"});
    shop.write("shop/.ttypool/sessions/session-123.result.json", result.to_string());
    eventually("it is in the inbox", || shop.ok("inbox").contains("blocked"));
    assert_has(&shop.trouble(), "its agent is blocked: Which bank?");
}

#[test]
fn a_check_that_cannot_be_run_is_in_the_inbox_at_once() {
    for (check, cause) in [("no-such-tool", "exited with 127"), ("./README.md", "exited with 126")]
    {
        let shop = Shop::new();
        let id = shop.create(&format!("Cart --check {check}"));
        shop.ok("epic run");
        shop.wait(&id, 9);
        assert_eq!(shop.prompts(&id).len(), 1);
        assert_has(
            &shop.trouble(),
            &format!("its check cannot be run; the check `{check}` {cause}: sh"),
        );
    }
}

#[test]
fn a_typo_in_a_config_makes_a_run_wait_and_say_why_until_it_is_mended() {
    for config in ["shop/.ttypool/config.toml", "../home/config.toml"] {
        let shop = Shop::new();
        shop.turns("pause gate; touch $title; save $title; say completed");
        let a = shop.create("A");
        let b = shop.create(&format!("B --after {a}"));
        shop.ok("epic run --land");
        shop.until_prompted(&a, 1);
        let good = shop.read(config);
        shop.write(config, format!("[worktree]\nchek = 'true'\n{good}"));
        shop.write("gate", "");
        let waiting = shop.wait(&a, 9)["items"][0].take();
        assert_has(text(&waiting["activity"]), "config.toml:2: worktree.chek");
        assert_eq!(waiting["stuck"], false);
        assert_has(&shop.trouble(), "config.toml:2: worktree.chek");

        shop.write(config, good);
        eventually("no command is needed", || shop.has("shop/B"));
        shop.wait("", 0);
        assert_eq!([&a, &b].map(|id| shop.prompts(id).len()), [1, 1]);
    }
}

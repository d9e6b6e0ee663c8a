//! `session move`.

use serde_json::{Value, json};
use ttypool_test_sshd::{Cutter, STEPS_OF_A_MOVE};

use crate::endpoints::Machines;
use crate::support::{Pool, eventually};
use crate::{each, text};

const STATE: &str = "git status -s; git branch --show-current; git log --format=%s; cat kept";
const WORK: &str = " D gone\nMM kept\n?? new\nside\nSide\nBegin\nstaged\nmore\n";

/// The near machine has the session `a`, in the folder `web` of a checkout with every kind of work.
fn machines() -> Machines {
    let machines = Machines::new();
    let near = &machines.near;
    std::os::unix::fs::symlink(ttypool_fake_agent::binary(), near.work.join("bin/claude")).unwrap();
    near.shell(
        "git init -qb main shop; cd shop; git config user.name A; git config user.email a@example.org
        printf '*.log\\n.env\\n' > .gitignore; mkdir web; touch gone kept web/page; git add -A; git commit -qm Begin
        git checkout -qb side; git commit -qm Side --allow-empty
        rm gone; echo staged > kept; git add kept; echo more >> kept; echo 1 | tee new .env",
    )
    .exits(0);
    let arguments = "--store --transcript 0 --api-key hunter2 --guard 1";
    near.session(
        0,
        &format!("open shop/web --name a --tag k=v --template claude-code -- {arguments}"),
    );
    near.session(0, "send a one --wait");
    machines
}

fn has_it(pool: &Pool) -> Vec<Value> {
    let mut items = pool.json("ls")["items"].as_array().unwrap().clone();
    items.retain(|item| item["tags"]["moved-to"].is_null());
    items
}

#[test]
fn a_session_takes_its_conversation_branch_and_work_but_no_key_or_ignored_file_and_comes_back() {
    let Machines { near, far } = &machines();
    near.shell("cd .claude/projects/*; d=$(basename *.jsonl .jsonl); mkdir -p $d/sub; echo x > $d/sub/1; ln -s ~/shop/.env $d/link").exits(0);
    let moved = near.session(0, "move a box");
    assert_eq!(moved["target"], "box:a");
    assert_eq!(moved["warnings"], json!(["--api-key has stayed behind, since it may hold a key"]));
    assert_eq!(text(&moved["directory"]), far.work.join("shop/web").to_str().unwrap());
    for pool in [near, far] {
        assert_eq!(pool.shell(&format!("cd shop; {STATE}")).stdout, WORK);
    }
    let id = near.item("a")["agent"]["session_id"].take();
    let arguments = json!([["--store", "--transcript", "0", "--guard", "1", "--resume", id]]);
    assert_eq!(far.logged("shop/web/a", "start"), arguments);
    assert_eq!(
        far.shell("ls -A shop; cat .claude/projects/*/*/*/1; ls .claude/projects/*/*/").stdout,
        ".git\n.gitignore\nkept\nnew\nweb\nx\nsub\n"
    );
    assert_eq!(far.item("a")["tags"], json!({"k": "v"}));
    assert!(near.run("session resume a").exits(5).stderr.contains("has moved to box"));
    near.session(0, "send box:a two --wait");

    far.shell("cd shop; echo far >> kept; echo new >> .git/info/exclude").exits(0);
    let back = near.session(0, "move box:a local");
    assert!(text(&back["warnings"][0]).ends_with("kept as they were: new"));
    let later = format!("{WORK}far\n");
    assert_eq!(near.shell(&format!("cd shop; {STATE}")).stdout, later);
    assert_eq!(near.shell("grep -c 're: one\\|re: two' .claude/projects/*/*.jsonl").stdout, "2\n");
    assert_eq!(far.item("a")["tags"]["moved-to"], "local");
    near.run("terminal restart box:a").exits(5);

    far.shell("echo mine > shop/other").exits(0);
    let again = near.session(0, "move a-2 box");
    assert!(text(&again["warnings"][0]).contains("has work of its own"));
    let kept = far.shell(&format!("cat shop/other {}/../kept", text(&again["directory"])));
    assert_eq!(kept.stdout, "mine\nstaged\nmore\nfar\n");
    assert_eq!(near.session(0, "move box:a-2 local")["directory"], back["directory"]);
    assert_eq!(near.shell(&format!("cd shop; {STATE}")).stdout, later);
}

#[test]
fn a_checkout_with_anything_to_lose_is_left_as_it_is() {
    let changes = [
        ("echo precious > kept; git add kept; printf 'staged\\nmore\\n' > kept", "true"),
        ("true", "echo far > .env; git add -f .env"),
        ("git stash -qu; git -c user.name=A commit -qm Later --allow-empty", "true"),
    ];
    for (here, there) in changes {
        let Machines { near, far } = &machines();
        near.session(0, "move a box");
        near.shell(&format!("cd shop; {here}")).exits(0);
        far.shell(&format!("cd shop; {there}")).exits(0);
        let state = || near.shell(&format!("cd shop; {STATE}; git show :kept; cat .env")).stdout;
        let before = state();
        assert!(text(&near.session(0, "move box:a local")["directory"]).contains("moved-side"));
        assert_eq!(state(), before);
    }
}

#[test]
fn at_each_cut_one_side_has_the_session_and_the_same_command_goes_on() {
    let Machines { near, far } = &machines();
    let cutter = Cutter(near.work.clone());
    std::fs::rename(near.work.join("bin/far"), near.work.join("bin/carrier")).unwrap();
    near.script("far", &cutter.script("carrier \"$@\""));
    let ways = [("a box", [near, far]), ("box:a local", [far, near])];
    for ((line, [old, new]), steps) in ways.into_iter().zip(STEPS_OF_A_MOVE) {
        for step in steps {
            cutter.cut_at(step).unwrap();
            let mut moving = near.spawn(&format!("session move {line}"));
            eventually(step, || cutter.has_cut());
            moving.kill().and_then(|()| moving.wait()).unwrap();
            near.kill_daemon();
            let (after, before) = (has_it(new).len(), has_it(old).len());
            assert!(before + after <= 1, "both have it at {step}");
            assert!(
                before == 1 || step.contains("arrive") || *step == "move.leave after",
                "{step}"
            );
            cutter.mend().unwrap();
            near.ok("endpoint test box");
        }
        let target = near.session(0, &format!("move {line}"))["target"].take();
        assert_eq!((has_it(old).len(), has_it(new).len()), (0, 1));
        near.session(0, &format!("send {} again --wait", text(&target)));
    }
    assert_eq!(far.shell(&format!("cd shop; {STATE}")).stdout, WORK);
    assert_eq!(far.logged("shop/web/a", "start").as_array().unwrap().len(), 1);
}

#[test]
fn a_move_that_cannot_be_made_leaves_the_session_where_it_was() {
    let Machines { near, far } = &machines();
    let refuses = |line: &str, code, cause: &str| {
        let said = near.run(&format!("session move a {line}")).exits(code).stderr;
        assert!(said.contains(cause), "{said}");
    };
    refuses("local", 2, "already");
    refuses("nowhere", 4, "no endpoint");
    refuses("box --cwd bin", 5, "is no git checkout");
    far.shell("git init -q other; cd other; git -c user.name=A -c user.email=a@example.org commit -qm Other --allow-empty").exits(0);
    refuses("box --cwd other", 5, "shares no commit");
    near.session(3, "send a ask --wait");
    refuses("box", 5, "has a question");
    near.session(0, "answer a Yes");
    near.session(0, "wait a");
    near.shell("truncate -s 17M shop/big").exits(0);
    refuses("box", 5, "over 16 MiB: big");
    near.shell("rm shop/big").exits(0);
    near.session(0, "send a still --wait");

    far.shell("touch .claude").exits(0);
    refuses("box", 5, "box cannot take the session");
    assert_eq!(each(&far.json("ls"), "target"), json!([]));
    near.session(0, "resume a");
    far.shell("rm .claude").exits(0);
    near.session(0, "release a");
    refuses("box", 8, "");
    near.as_person("session move a box").exits(0);
    assert_eq!(far.item("a")["control"], "user");
    assert_eq!(far.shell(&format!("cd shop; {STATE}")).stdout, WORK);
}

#[test]
fn a_stash_and_inner_repositories_are_named_as_left_behind_and_the_digest_has_the_move() {
    let Machines { near, .. } = &machines();
    let inner = "git init -q $r; git -C $r -c user.name=A -c user.email=a@example.org commit -qm A --allow-empty";
    near.shell(&format!("cd shop; git stash -q; for r in a b; do {inner}; done; git add a"))
        .exits(0);
    let warnings = near.session(0, "move a box")["warnings"].to_string();
    for what in ["git's stash", "the repository in a", "the repository in b"] {
        assert!(warnings.contains(&format!("{what} has stayed behind")), "{warnings}");
    }
    assert!(near.ok("digest").contains("moved to box"));
}

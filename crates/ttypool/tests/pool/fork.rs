//! `session fork`.

use serde_json::json;

use crate::support::Pool;

#[test]
fn a_fork_has_the_agents_arguments_and_in_a_worktree_a_copy_of_the_work() {
    let pool = Pool::with_fake_agent();
    let setup = "git init -qb main shop; cd shop; git config user.name A; git config user.email a@example.org
        printf '*.log\\n.env\\n' > .gitignore; touch gone kept; git add -A; git commit -qm Begin
        git checkout -qb side; git commit -qm Side --allow-empty; rm gone; echo 1 | tee kept new .env";
    pool.shell(setup).exits(0);
    pool.session(0, "open shop --name a --template claude-code -- --guard 1");
    assert!(pool.run("session fork a").exits(5).stderr.contains("has had a turn"));
    pool.session(0, "send a one --wait");
    let id = pool.item("a")["agent"]["session_id"].take();

    assert_eq!(pool.session(0, "fork a --name b")["target"], "local:b");
    assert_eq!(
        pool.logged("shop/b", "start"),
        json!([["--guard", "1", "--resume", id, "--fork-session"]])
    );
    pool.session(0, "send b two --wait");
    pool.session(0, "sleep b");
    pool.session(0, "wake b");
    assert_eq!(pool.logged("shop/b", "start")[1][3], pool.logged("shop/b", "session")[0]);

    pool.session(0, "fork a --name c --worktree");
    let state = |directory| {
        pool.shell(&format!("cd {directory}; git status -s; git log --format=%s; cat kept")).stdout
    };
    assert_eq!(state("shop/.ttypool/worktrees/c"), " D gone\n M kept\n?? new\nSide\nBegin\n1\n");
    pool.shell("test -e shop/.ttypool/worktrees/c/.env").exits(1);
    pool.shell("echo mine > shop/.ttypool/worktrees/c/kept").exits(0);
    pool.session(5, "fork a --worktree c");
    assert!(state("shop/.ttypool/worktrees/c").ends_with("mine\n"));
}

#[test]
fn an_agent_with_no_fork_of_its_own_is_told_the_conversation() {
    let pool = Pool::with_fake_agent();
    pool.describe_agent("claude-code", "version = 1\n[resume]\nfork = []\n");
    pool.session(0, "open . --name a --template claude-code");
    pool.session(0, "send a one --wait");
    pool.session(0, "fork a --name b");
    assert!(crate::text(&pool.logged("b", "prompt")[0]).ends_with("and wait.\n\n> one\n\nre: one"));
}

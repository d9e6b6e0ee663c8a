//! Putting ttypool on another machine. `remote/ssh.rs` does it through a real SSH server.

use std::os::unix::fs::MetadataExt;

use crate::endpoints::Machines;
use crate::support::Pool;

const THERE: &str = ".local/bin/ttypool";

/// The far machine has no ttypool. The near one reaches it with `far`, after the lines in `~/before`.
fn machines() -> Machines {
    let (near, far) = (Pool::new(), Pool::new());
    let (home, work) = (far.home.display(), far.work.display());
    near.script(
        "far",
        &format!(
            "echo welcome; printf 'no newline'; [ -e ~/before ] && . ~/before
            exec env -i PATH={work}/tools:/usr/bin:/bin HOME={work} TTYPOOL_HOME={home} \"$@\""
        ),
    );
    Machines { near, far }
}

#[test]
fn a_machine_gets_it_only_once_that_is_agreed_and_an_upgrade_keeps_its_terminals() {
    let Machines { near, far } = &machines();
    near.ok("endpoint add exec box -- far");
    assert!(near.run("endpoint test box").exits(6).stderr.contains("endpoint upgrade box"));
    assert!(near.run("endpoint upgrade box").exits(5).stderr.contains("--install"));
    assert!(!far.work.join(".local").exists());
    assert_eq!(near.json("endpoint upgrade box --install")["installed"], true);
    near.ok("new --endpoint box --name echo -- cat");
    assert_eq!(near.json("endpoint upgrade box")["installed"], false);

    let daemon = far.json("daemon status")["pid"].take();
    far.shell(&format!("cp {THERE} old; echo >> old; mv old {THERE}")).exits(0);
    assert_eq!(near.json("endpoint upgrade box --install")["installed"], true);
    assert_ne!(far.json("daemon status")["pid"], daemon);
    near.ok("terminal send box:echo 'still here' --enter");
    near.expect("box:echo", "still here");
}

#[test]
fn an_install_that_fails_says_why_and_leaves_the_old_one() {
    let Machines { near, far } = &machines();
    far.shell(&format!("mkdir -p .local/bin tools; printf '#!/bin/sh\\necho ttypool 0.0.1' > {THERE}; chmod +x {THERE}")).exits(0);
    near.ok("endpoint add exec box --install -- far");
    let inode = || far.work.join(THERE).metadata().unwrap().ino();
    let old = inode();
    let tool = |name: &str, body: &str| {
        format!("echo '{body}' > {0}/tools/{name}; chmod +x {0}/tools/{name}", far.work.display())
    };
    for (trouble, code, cause) in [
        (tool("uname", "[ $1 = -s ] && echo Linux || echo riscv64"), 2, "is Linux riscv64"),
        ("trap '' XFSZ; ulimit -f 100".to_owned(), 1, "cannot be written"),
        (tool("cat", "head -c 100000"), 1, "the copy was cut"),
        (tool("cat", "tr a b"), 1, "changed on its way"),
        // On a disk that is mounted with noexec, no file counts as executable.
        (tool("chmod", "true"), 1, "noexec"),
    ] {
        std::fs::write(near.work.join("before"), trouble).unwrap();
        let stderr = near.run("endpoint upgrade box --install").exits(code).stderr;
        assert!(stderr.contains(cause), "{stderr}");
        assert_eq!(
            (inode(), far.shell("rm -f tools/*; ls -A .local/bin").stdout),
            (old, "ttypool\n".to_owned())
        );
    }
    near.run("endpoint upgrade box --install --binary /dev/zero").exits(2);
}

#[test]
fn an_endpoint_whose_install_fails_is_not_added_and_a_package_is_left_alone() {
    let Machines { near, far } = &machines();
    far.shell("touch .local").exits(0);
    near.run("endpoint add exec box --install -- far").exits(1);
    far.shell(&format!("rm .local; mkdir -p .local/bin; ln -s /bin/true {THERE}")).exits(0);
    near.ok("endpoint add exec box --install -- far");
    assert!(near.run("endpoint upgrade box --install").exits(5).stderr.contains("package"));
}

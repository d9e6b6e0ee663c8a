//! The product from outside: the real binary, real PTYs and real SQLite.

mod agent_status;
mod approvals;
mod attach;
mod background_work;
mod bad_input;
mod built_in;
mod config;
mod daemon;
mod digest;
mod endpoint_install;
mod endpoints;
mod environment;
mod event_commands;
mod faults;
mod fork;
mod formats;
mod forms;
mod gaps;
mod history;
mod hold;
mod hooks;
mod http;
mod input;
mod install;
mod keeper;
mod lifecycle;
mod manual;
mod mcp;
mod mcp_client;
mod moving;
mod names;
mod notifications;
mod output;
mod panes;
mod phone;
mod planning;
mod policy;
mod power_cut;
mod prompts;
mod prompts_under_faults;
mod push;
mod queue;
mod rate_limits;
mod refusals;
mod repair;
mod resume;
mod retention;
mod run;
mod sessions;
mod setup;
mod shell;
mod skill;
mod sleep;
#[path = "../support/mod.rs"]
mod support;
mod teams;
mod upgrade;
mod usage;
mod users_files;
mod versions;
mod waiting;
mod workbench;
mod workflow;

use std::io::{BufRead, BufReader, Lines};
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::process::{Child, ChildStdout};

use serde_json::Value;
use ttypool_os::process;
use ttypool_os::signals::Signal;

use crate::support::{Pool, end_process};

/// What `seq` prints.
fn seq(numbers: RangeInclusive<u32>) -> String {
    numbers.map(|number| format!("{number}\n")).collect()
}

fn lines_of(child: &mut Child) -> Lines<BufReader<ChildStdout>> {
    BufReader::new(child.stdout.take().unwrap()).lines()
}

/// One field of each of a result's items.
fn each(result: &Value, field: &str) -> Value {
    result["items"].as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn pid(value: &Value) -> u32 {
    value["pid"].as_u64().unwrap() as u32
}

fn open_files(pid: u32) -> impl Iterator<Item = PathBuf> {
    let open = std::fs::read_dir(format!("/proc/{pid}/fd")).unwrap().flatten();
    open.filter_map(|entry| entry.path().read_link().ok())
}

impl Pool {
    fn daemon_pid(&self) -> u32 {
        pid(&self.json("daemon status"))
    }

    fn kill_daemon(&self) {
        end_process(self.daemon_pid(), Signal::KILL);
    }

    fn keeper_pid(&self, name: &str) -> u32 {
        process::process(pid(&self.item(name))).unwrap().parent
    }

    /// The directory of the pool's only terminal.
    fn only_directory(&self) -> PathBuf {
        let mut entries = std::fs::read_dir(self.home.join("terminals")).unwrap();
        let only = entries.next().unwrap().unwrap().path();
        assert!(entries.next().is_none());
        only
    }

    /// Lets a script that is at `read _ < gate` go on, with no help from the pool.
    fn open_gate(&self) {
        std::fs::write(self.work.join("gate"), "\n").unwrap();
    }

    fn with_gate() -> Self {
        let pool = Self::new();
        pool.shell("mkfifo gate").exits(0);
        pool
    }

    /// Returns once a waiting command has sent its request.
    fn until_connected(&self, child: &Child) {
        support::eventually("the command has connected", || {
            let io = std::fs::read_to_string(format!("/proc/{}/stat", child.id())).unwrap();
            mcp_client::sockets(child.id()) > 0 && io.contains(") S ")
        });
        // The daemon takes connections in turn, so by this answer it has greeted the other.
        self.ok("daemon status");
    }
}

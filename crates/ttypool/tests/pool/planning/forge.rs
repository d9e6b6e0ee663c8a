//! A forge with one repository, which the real `gh` reaches on a Unix socket.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use super::Shop;
use crate::text;

#[derive(Default)]
pub struct State {
    /// What `gh` has sent to open each pull request. Only the last can be read.
    pub opened: Vec<Value>,
    pub state: &'static str,
    pub head: String,
    pub merge_commit: Option<String>,
    pub checks: Vec<Value>,
    pub reviews: Vec<Value>,
    pub comments: Vec<Value>,
    pub is_down: bool,
}

#[derive(Clone, Default)]
pub struct Forge(Arc<Mutex<State>>);

impl Forge {
    /// Gives the shop a remote, and signs `gh` in. Git reaches the remote through a stand-in for ssh.
    pub fn for_shop(shop: &Shop) -> Self {
        let socket = shop.pool.work.join("forge.sock");
        let config = format!("version: '1'\nhttp_unix_socket: {socket:?}\ntelemetry: disabled\n");
        shop.write(".config/gh/config.yml", config);
        shop.write(
            ".config/gh/hosts.yml",
            "github.localhost:\n  user: pat\n  oauth_token: dummy\n",
        );
        // A daemon that has restarted gives `gh` a login shell's PATH.
        shop.sh("ln -s $(command -v gh) ~/bin");
        shop.pool.script("local-ssh", r#"cd "$HOME/forge"; eval "$2""#);
        shop.sh("git clone -q --bare . ../forge/pat/shop.git
            git config --global core.sshCommand ~/bin/local-ssh; git config --global ssh.variant simple
            git remote add origin git@github.localhost:pat/shop.git; git push -qu origin main");
        let (forge, listener) = (Self::default(), UnixListener::bind(socket).unwrap());
        let own = forge.clone();
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|stream| _ = own.serve(stream))
        });
        forge
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    /// Squashes a branch into the remote's main, as the merge button does.
    pub fn merge(&self, shop: &Shop, branch: &str) {
        let ids = shop.sh(&format!(
            "git clone -q ../forge/pat/shop.git ../merging; cd ../merging
            git merge -q --squash origin/{branch} >&2; git commit -qm 'Squashed on the forge'; git push -q
            git rev-parse origin/{branch} HEAD; rm -rf ../merging"
        ));
        let (head, commit) = ids.split_once('\n').unwrap();
        let mut state = self.state();
        (state.state, state.head, state.merge_commit) =
            ("MERGED", head.into(), Some(commit.into()));
    }

    fn serve(&self, stream: UnixStream) -> std::io::Result<()> {
        let mut reader = BufReader::new(&stream);
        let head: Vec<_> = reader
            .by_ref()
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        let length =
            head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        reader.read_exact(&mut body)?;
        let request = serde_json::from_slice(&body).unwrap_or_default();
        let answer = self.state().answer(head.first().map_or("", String::as_str), &request);
        let status = if answer.is_some() { "200 OK" } else { "503 Unavailable" };
        let answer = answer
            .unwrap_or_else(|| json!({"message": format!("no answer to {request}")}))
            .to_string();
        let headers = format!(
            "Content-Type: application/json\r\nContent-Length: {}\r\nConnection: close",
            answer.len()
        );
        write!(&stream, "HTTP/1.1 {status}\r\n{headers}\r\n\r\n{answer}")
    }
}

impl State {
    fn pull_request(&self) -> Value {
        let opened = self.opened.last().cloned().unwrap_or_default();
        let last_page = json!({"hasNextPage": false});
        let checks = json!({"contexts": {"nodes": self.checks, "pageInfo": last_page}});
        json!({
            "id": "PR_1", "number": self.opened.len(), "state": self.state, "isDraft": opened["draft"] == true,
            "url": format!("http://github.localhost/pat/shop/pull/{}", self.opened.len()),
            "headRefName": opened["headRefName"], "baseRefName": opened["baseRefName"],
            "headRefOid": self.head, "mergeCommit": self.merge_commit.as_ref().map(|id| json!({"oid": id})),
            "headRepositoryOwner": {"login": "pat"}, "isCrossRepository": false,
            "statusCheckRollup": {"nodes": [{"commit": {"statusCheckRollup": checks}}]},
            "reviews": {"nodes": self.reviews, "pageInfo": last_page},
        })
    }

    fn answer(&mut self, line: &str, request: &Value) -> Option<Value> {
        if self.is_down {
            return None;
        }
        if line.contains(&format!("/repos/pat/shop/pulls/{}/comments", self.opened.len())) {
            return Some(json!(self.comments));
        }
        let words = request["query"].as_str()?.split([' ', '\t', '(']);
        let name = words.skip_while(|word| !["query", "mutation"].contains(word)).nth(1)?;
        let variables = &request["variables"];
        let data = match name {
            "RepositoryInfo" => json!({"repository": {
                "id": "R_1", "name": "shop", "owner": {"login": "pat"}, "viewerPermission": "WRITE",
                "defaultBranchRef": {"name": "main"}, "url": "http://github.localhost/pat/shop",
            }}),
            "PullRequestForBranch" => {
                let is_open = |own: &Value| {
                    own["state"] == "OPEN" && text(&own["headRefName"]) == variables["headRefName"]
                };
                let nodes = Vec::from_iter(Some(self.pull_request()).filter(is_open));
                json!({"repository": {"pullRequests": {"nodes": nodes}, "defaultBranchRef": {"name": "main"}}})
            }
            "PullRequestCreate" => {
                let opened = [&self.opened[..], &[variables["input"].clone()]].concat();
                *self = Self { opened, state: "OPEN", ..Self::default() };
                json!({"createPullRequest": {"pullRequest": self.pull_request()}})
            }
            "PullRequestByNumber" => json!({"repository": {"pullRequest": self.pull_request()}}),
            _ => return None,
        };
        Some(json!({"data": data}))
    }
}

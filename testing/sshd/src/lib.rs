//! A real OpenSSH server on loopback, with throwaway keys. Each connection gets an `sshd -i`, so
//! the port is never raced for, and a test can cut what is open.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// It must be run by its full path.
pub const PROGRAM: &str = "/usr/sbin/sshd";

pub struct Sshd {
    directory: PathBuf,
    wire: Arc<Mutex<Wire>>,
}

#[derive(Default)]
struct Wire {
    is_cut: bool,
    delay_ms: Arc<AtomicU64>,
    open: Vec<TcpStream>,
}

fn locked(wire: &Mutex<Wire>) -> MutexGuard<'_, Wire> {
    wire.lock().unwrap_or_else(PoisonError::into_inner)
}

fn succeed(command: &mut Command) -> io::Result<()> {
    let status = command.status()?;
    status.success().then_some(()).ok_or_else(|| io::Error::other(format!("{command:?}: {status}")))
}

impl Sshd {
    /// Keeps its files in `directory`. A login has `home` for its HOME, and `variables`.
    pub fn start(directory: &Path, home: &Path, variables: &[(&str, &Path)]) -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let (this, port) = (
            Self { directory: directory.to_owned(), wire: Arc::default() },
            listener.local_addr()?.port(),
        );
        std::fs::create_dir_all(directory)?;
        // As root it needs this, which only its service's start makes.
        let _ = std::fs::create_dir_all("/run/sshd");
        ["host", "user"].into_iter().try_for_each(|key| this.make_key(key))?;
        let (at, key) = (directory.display(), std::fs::read_to_string(directory.join("host.pub"))?);
        let variables: String =
            variables.iter().map(|(name, path)| format!(" {name}={}", path.display())).collect();
        let server = format!(
            "HostKey {at}/host\nAuthorizedKeysFile {at}/authorized\nBanner {at}/banner\nStrictModes no\nUsePAM no\n\
             PasswordAuthentication no\nPermitUserRC no\nSetEnv HOME={}{variables}\n",
            home.display()
        );
        let client = format!(
            "Host box\nHostName 127.0.0.1\nPort {port}\nIdentityFile {at}/user\nIdentitiesOnly yes\nIdentityAgent none\n\
             UserKnownHostsFile {at}/known\nGlobalKnownHostsFile /dev/null\nKexAlgorithms curve25519-sha256\n"
        );
        let known = format!("[127.0.0.1]:{port} {key}");
        for (name, text) in [
            ("sshd_config", &*server),
            ("ssh_config", &client),
            ("known", &known),
            ("banner", "Authorised use only\n"),
        ] {
            std::fs::File::create(directory.join(name))?.write_all(text.as_bytes())?;
        }
        std::fs::copy(directory.join("user.pub"), directory.join("authorized"))?;
        let (wire, config) = (Arc::clone(&this.wire), directory.join("sshd_config"));
        std::thread::spawn(move || {
            listener.incoming().try_for_each(|socket| serve(socket?, &wire, &config))
        });
        Ok(this)
    }

    /// For `ssh -F`. In it the server is `box`.
    pub fn client_config(&self) -> PathBuf {
        self.directory.join("ssh_config")
    }

    /// `host` or `user`. The other side is not told.
    pub fn make_key(&self, name: &str) -> io::Result<()> {
        let _ = std::fs::remove_file(self.directory.join(name));
        succeed(
            Command::new("ssh-keygen")
                .args(["-q", "-t", "ed25519", "-N", "", "-f"])
                .arg(self.directory.join(name)),
        )
    }

    /// How many have been made since the last cut.
    pub fn connections(&self) -> usize {
        locked(&self.wire).open.len()
    }

    /// Ends every connection, and takes no more until [`Self::mend`].
    pub fn cut(&self) {
        let mut wire = locked(&self.wire);
        wire.is_cut = true;
        wire.open.drain(..).for_each(|socket| drop(socket.shutdown(Shutdown::Both)));
    }

    /// Holds back what each client sends, as distance would.
    pub fn delay(&self, millis: u64) {
        locked(&self.wire).delay_ms.store(millis, Ordering::Relaxed);
    }

    pub fn mend(&self) {
        locked(&self.wire).is_cut = false;
    }
}

fn serve(socket: TcpStream, wire: &Mutex<Wire>, config: &Path) -> io::Result<()> {
    let mut wire = locked(wire);
    if wire.is_cut {
        return Ok(());
    }
    socket.set_nodelay(true)?;
    let ((servers_input, mut to_server), (mut from_server, servers_output)) =
        (io::pipe()?, io::pipe()?);
    let mut server = Command::new(PROGRAM);
    server.env_clear().args(["-i", "-e", "-f"]).arg(config);
    let mut server =
        server.stdin(servers_input).stdout(servers_output).stderr(Stdio::null()).spawn()?;
    let (mut from_client, mut to_client, delay_ms) =
        (socket.try_clone()?, socket.try_clone()?, Arc::clone(&wire.delay_ms));
    std::thread::spawn(move || {
        let _ = io::copy(&mut from_server, &mut to_client)
            .and_then(|_| to_client.shutdown(Shutdown::Both));
        drop(from_server);
        server.wait()
    });
    std::thread::spawn(move || {
        let mut chunk = [0; 64 << 10];
        while let Ok(count @ 1..) = from_client.read(&mut chunk) {
            std::thread::sleep(Duration::from_millis(delay_ms.load(Ordering::Relaxed)));
            to_server.write_all(&chunk[..count])?;
        }
        io::Result::Ok(())
    });
    wire.open.push(socket);
    Ok(())
}

impl Drop for Sshd {
    fn drop(&mut self) {
        self.cut();
    }
}

/// Cuts a link when a chosen request is sent over it, and keeps it down.
pub struct Cutter(pub PathBuf);

impl Cutter {
    /// A script for `sh` that runs `carrier`, and watches what is sent to it.
    pub fn script(&self, carrier: &str) -> String {
        let filter = r#"while (sysread STDIN, $_, 65536) {
            my ($name, $when) = split " ", do { open my $f, "<", "$ARGV[0]/cut-at"; <$f> };
            my $is_cut = $name && /"op":"\Q$name"/;
            syswrite STDOUT, $_ unless $is_cut && $when eq "before";
            if ($is_cut) { open my $f, ">", "$ARGV[0]/cut"; exit }
        }"#;
        let at = self.0.display();
        format!("[ -e {at}/cut ] && exit 255\nperl -e '{filter}' {at} | {carrier}\n")
    }

    /// `step` is an operation's name, and then `before` or `after`.
    pub fn cut_at(&self, step: &str) -> io::Result<()> {
        std::fs::write(self.0.join("cut-at"), step)
    }

    pub fn has_cut(&self) -> bool {
        self.0.join("cut").exists()
    }

    pub fn mend(&self) -> io::Result<()> {
        ["cut-at", "cut"].into_iter().try_for_each(|name| std::fs::remove_file(self.0.join(name)))
    }
}

/// Where a link can be cut while a session moves over it, away and back.
pub const STEPS_OF_A_MOVE: [&[&str]; 2] = [
    &[
        "move.expect before",
        "move.write before",
        "move.write after",
        "move.arrive before",
        "move.arrive after",
    ],
    &[
        "move.describe before",
        "move.pack before",
        "move.read before",
        "move.leave before",
        "move.leave after",
    ],
];

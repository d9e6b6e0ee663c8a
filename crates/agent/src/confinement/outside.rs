//! Lists what a confined command may read outside the project: programs, their libraries and their
//! settings. Whatever is not listed may hold a secret.

use std::env;
use std::path::{Path, PathBuf};

use super::credentials;

/// These are in `/`, `/usr` and `/usr/local`.
const OF_SYSTEM: &str = "bin sbin lib lib32 lib64 libexec include share go";
const OF_ETC: &str = "alternatives bash.bashrc fonts gitattributes group hosts ld.so.cache ld.so.conf \
    ld.so.conf.d ld.so.preload locale.alias localtime magic mime.types nsswitch.conf os-release passwd \
    perl protocols services ssl/certs ssl/openssl.cnf terminfo timezone pki/ca-trust pki/tls/openssl.cnf \
    crypto-policies";
/// These folders in `/etc` have a version in their names.
const VERSIONED_IN_ETC: [&str; 2] = ["python", "java"];
/// The rest of `/proc` is left out, since another process's command line may hold a secret.
const ELSEWHERE: &str = "/nix/store /proc/cpuinfo /proc/filesystems /proc/loadavg /proc/meminfo \
    /proc/stat /proc/sys/vm /proc/uptime /proc/version /sys/devices/system/cpu /sys/fs/cgroup \
    /sys/kernel/mm";
const OF_HOME: &str = ".asdf/installs .gitignore .gitignore_global .local/lib .local/share/mise/installs \
    .local/share/uv/python .m2/repository .nvm/versions .rbenv .tool-versions go/pkg/mod";
/// These are beside the `bin` of an installation such as Node's, Conda's or a virtual environment.
const OF_INSTALLATION: &str = "lib lib64 libexec include pyvenv.cfg";

fn each_in<'a>(directory: &'a Path, names: &'a str) -> impl Iterator<Item = PathBuf> + 'a {
    names.split(' ').map(move |name| directory.join(name))
}

/// Returns real paths, none of which is in `project`, since a link there could lead anywhere.
pub fn readable(home: &Path, project: &Path) -> Vec<PathBuf> {
    let place = |variable, usual| env::var_os(variable).map_or(home.join(usual), PathBuf::from);
    let cargo = place("CARGO_HOME", ".cargo");
    let git = place("XDG_CONFIG_HOME", ".config").join("git");
    let mut paths = vec![place("RUSTUP_HOME", ".rustup"), place("PYENV_ROOT", ".pyenv")];
    for (directory, names) in [
        (Path::new("/"), OF_SYSTEM),
        (Path::new("/usr"), OF_SYSTEM),
        (Path::new("/usr/local"), OF_SYSTEM),
        (Path::new("/etc"), OF_ETC),
        (Path::new("/"), ELSEWHERE),
        (home, OF_HOME),
        (&cargo, "bin registry git/checkouts"),
        (&git, "attributes ignore"),
    ] {
        // A `/go` or a `/share` is somebody's own work, and no part of the system.
        paths.extend(each_in(directory, names).filter(|path| path != "/go" && path != "/share"));
    }
    let in_etc = std::fs::read_dir("/etc").into_iter().flatten().flatten();
    let is_versioned = |name: &str| VERSIONED_IN_ETC.iter().any(|start| name.starts_with(start));
    paths.extend(
        in_etc
            .filter(|entry| is_versioned(&entry.file_name().to_string_lossy()))
            .map(|entry| entry.path()),
    );
    let configs = ["/etc/gitconfig".into(), home.join(".gitconfig"), git.join("config")];
    let configs = configs.into_iter().chain(each_in(&cargo, "config config.toml"));
    paths.extend(configs.filter(|file| !credentials::may_be_in(file)));
    paths.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()).flat_map(of_programs));
    let given = paths.into_iter().filter(|path| path.is_absolute() && !path.starts_with(project));
    let real = given.filter_map(|path| path.canonicalize().ok());
    real.filter(|real| !real.starts_with(project) && !home.starts_with(real)).collect()
}

/// Returns what the programs in a directory of `PATH` need in order to run.
fn of_programs(directory: PathBuf) -> Vec<PathBuf> {
    if !["bin", "sbin", "shims"].iter().any(|name| directory.ends_with(name)) {
        return Vec::new();
    }
    let is_installation =
        |top: &&Path| top.join("include").is_dir() || top.join("pyvenv.cfg").is_file();
    let beside = directory.parent().filter(is_installation).into_iter();
    let mut paths = Vec::from_iter(beside.flat_map(|top| each_in(top, OF_INSTALLATION)));
    paths.push(directory);
    paths
}

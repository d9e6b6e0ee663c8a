//! The environment, resource limits and umask that a terminal takes over from its caller.

use rustix::fs::Mode;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit, umask};
use ttypool_protocol::launch::{Context, Limit};

const RESOURCES: [(&str, Resource); 9] = [
    ("as", Resource::As),
    ("core", Resource::Core),
    ("cpu", Resource::Cpu),
    ("data", Resource::Data),
    ("fsize", Resource::Fsize),
    ("memlock", Resource::Memlock),
    ("nofile", Resource::Nofile),
    ("nproc", Resource::Nproc),
    ("stack", Resource::Stack),
];

/// Returns the environment, limits and umask that a child of this process would inherit.
pub fn current_context() -> Context {
    let mask = umask(Mode::RWXG | Mode::RWXO);
    umask(mask);
    let limit = |(name, resource): (&str, Resource)| {
        let Rlimit { current, maximum } = getrlimit(resource);
        Limit { resource: name.to_owned(), soft: current, hard: maximum }
    };
    Context {
        env: std::env::vars_os().map(|(key, value)| (key.into(), value.into())).collect(),
        limits: RESOURCES.map(limit).to_vec(),
        umask: Some(mask.bits() as _),
    }
}

/// Takes on the limits and umask. This is safe between fork and exec, since it does not allocate.
pub(crate) fn apply(limits: &[Limit], mask: Option<u16>) {
    for (name, resource) in RESOURCES {
        let Some(limit) = limits.iter().find(|limit| limit.resource == name) else { continue };
        if setrlimit(resource, Rlimit { current: limit.soft, maximum: limit.hard }).is_err() {
            // Only root can raise a hard limit: come as close as ours allows.
            let maximum = getrlimit(resource).maximum;
            let current = [limit.soft, maximum].into_iter().flatten().min();
            let _ = setrlimit(resource, Rlimit { current, maximum });
        }
    }
    if let Some(mask) = mask {
        umask(Mode::from_bits_truncate(mask.into()));
    }
}

/// Frees a service from the soft limits of whichever command started it, and keeps the files
/// that it makes to its user.
pub fn prepare_service() {
    for resource in [Resource::Nofile, Resource::Fsize, Resource::Cpu, Resource::As, Resource::Data]
    {
        let maximum = getrlimit(resource).maximum;
        if setrlimit(resource, Rlimit { current: maximum, maximum }).is_err() {
            // macOS calls open files unlimited, and refuses more than its OPEN_MAX.
            let _ = setrlimit(resource, Rlimit { current: Some(10_240), maximum });
        }
    }
    umask(Mode::RWXG | Mode::RWXO);
}

/// Returns how many files this process may have open, or `None` if there is no limit.
pub fn open_files() -> Option<u64> {
    getrlimit(Resource::Nofile).current
}

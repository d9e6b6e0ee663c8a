//! Refuses the system calls that would reach past the confinement, and that Landlock does not judge.

use std::io;
use std::mem::offset_of;

use libc::{c_int, c_long, seccomp_data, sock_filter};

use super::checked;

/// The kernel's `AUDIT_ARCH` for x86-64, or else for ARM64. A program for another architecture, such
/// as a 32-bit one, has other numbers for its calls.
const ARCHITECTURE: u32 = if cfg!(target_arch = "x86_64") { 0xc000_003e } else { 0xc000_00b7 };
/// This is `mseal`, the last call of Linux 6.12. Later ones, such as `setxattrat`, and those of x32
/// are refused as unknown, so a program uses the older call that this filter can judge.
const LAST_KNOWN_CALL: u32 = 462;

#[rustfmt::skip]
const REFUSED: &[c_long] = &[
    // Any socket leads out: to the network, the desktop's bus, an SSH agent or the pool's daemon.
    // An io_uring could open one without this call.
    libc::SYS_socket, libc::SYS_io_uring_setup,
    // These reach the user's keys, the kernel's log, and the memory and queues of other processes.
    libc::SYS_add_key, libc::SYS_keyctl, libc::SYS_request_key, libc::SYS_syslog,
    libc::SYS_shmget, libc::SYS_shmat, libc::SYS_shmctl,
    libc::SYS_msgget, libc::SYS_msgsnd, libc::SYS_msgrcv, libc::SYS_msgctl,
    libc::SYS_semget, libc::SYS_semop, libc::SYS_semtimedop, libc::SYS_semctl,
    libc::SYS_mq_open, libc::SYS_mq_unlink, libc::SYS_ioprio_set,
    // What stays in the command's session can be found and ended with it.
    libc::SYS_setsid,
];

/// These change a file's mode, owner, times or attributes.
#[rustfmt::skip]
const OF_METADATA: &[c_long] = &[
    libc::SYS_fchmod, libc::SYS_fchmodat, libc::SYS_fchmodat2, libc::SYS_fchown, libc::SYS_fchownat, libc::SYS_utimensat,
    libc::SYS_setxattr, libc::SYS_lsetxattr, libc::SYS_fsetxattr,
    libc::SYS_removexattr, libc::SYS_lremovexattr, libc::SYS_fremovexattr,
];
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const OLDER_OF_METADATA: &[c_long] = &[
    libc::SYS_chmod, libc::SYS_chown, libc::SYS_lchown, libc::SYS_utime, libc::SYS_utimes, libc::SYS_futimesat,
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_OF_METADATA: &[c_long] = &[];

/// A call that fails with `error`, unless the bits of `mask` in one of its arguments are `value`.
struct Condition {
    call: c_long,
    argument: usize,
    mask: u32,
    value: u32,
    error: c_int,
}

const fn only_if(call: c_long, argument: usize, value: u32) -> Condition {
    Condition { call, argument, mask: u32::MAX, value, error: libc::EPERM }
}

const CONDITIONS: [Condition; 10] = [
    // A pair of datagram sockets could send to any address. The mask lets a stream or a sequence
    // of packets through, with any flags.
    only_if(libc::SYS_socketpair, 0, libc::AF_UNIX as u32),
    Condition { mask: 0b1011, ..only_if(libc::SYS_socketpair, 1, libc::SOCK_STREAM as u32) },
    // A file system's own requests can change a file that is open only for reading. Those of type
    // `T` are for terminals, pipes and descriptors.
    Condition { mask: 0xff00, error: libc::ENOTTY, ..only_if(libc::SYS_ioctl, 1, 0x5400) },
    // A process may limit or slow only itself, which it names as 0.
    only_if(libc::SYS_prlimit64, 0, 0),
    only_if(libc::SYS_setpriority, 0, 0),
    only_if(libc::SYS_setpriority, 1, 0),
    only_if(libc::SYS_sched_setaffinity, 0, 0),
    only_if(libc::SYS_sched_setattr, 0, 0),
    only_if(libc::SYS_sched_setparam, 0, 0),
    only_if(libc::SYS_sched_setscheduler, 0, 0),
];

/// A program in classic BPF, which the kernel runs before each system call.
pub struct Filter(Vec<sock_filter>);

fn statement(code: u32, k: u32) -> sock_filter {
    sock_filter { code: code as u16, jt: 0, jf: 0, k }
}

fn load(offset: usize) -> sock_filter {
    statement(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset as u32)
}

/// Compares what is loaded with `value`, and skips `jt` instructions if that holds, or else `jf`.
fn jump(comparison: u32, value: u32, jt: u8, jf: u8) -> sock_filter {
    sock_filter { jt, jf, ..statement(libc::BPF_JMP | comparison | libc::BPF_K, value) }
}

fn fail(error: c_int) -> sock_filter {
    statement(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ERRNO | error as u32)
}

impl Filter {
    pub fn new(allows_metadata: bool) -> Self {
        let load_call = load(offset_of!(seccomp_data, nr));
        let mut program = vec![
            load(offset_of!(seccomp_data, arch)),
            jump(libc::BPF_JEQ, ARCHITECTURE, 1, 0),
            fail(libc::ENOSYS),
            load_call,
            jump(libc::BPF_JGT, LAST_KNOWN_CALL, 0, 1),
            fail(libc::ENOSYS),
        ];
        let of_metadata = OF_METADATA.iter().chain(OLDER_OF_METADATA).filter(|_| !allows_metadata);
        for call in REFUSED.iter().chain(of_metadata) {
            program.extend([jump(libc::BPF_JEQ, *call as u32, 0, 1), fail(libc::EPERM)]);
        }
        for Condition { call, argument, mask, value, error } in CONDITIONS {
            program.extend([
                jump(libc::BPF_JEQ, call as u32, 0, 5),
                // This is the argument's low half, and each of these arguments has only 32 bits.
                load(offset_of!(seccomp_data, args) + argument * size_of::<u64>()),
                statement(libc::BPF_ALU | libc::BPF_AND | libc::BPF_K, mask),
                jump(libc::BPF_JEQ, value, 1, 0),
                fail(error),
                load_call,
            ]);
        }
        program.push(statement(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ALLOW));
        Self(program)
    }

    /// Puts the filter on this thread and all that it starts.
    pub fn install(&self) -> io::Result<()> {
        let program =
            libc::sock_fprog { len: self.0.len() as u16, filter: self.0.as_ptr().cast_mut() };
        // SAFETY: the kernel only copies `program` and its instructions, which outlive the call.
        checked(unsafe {
            libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, 0, &raw const program)
        })
    }
}

//! The seccomp program: which calls are held for the supervisor, which fail, and which go ahead.

use std::io;
use std::mem::offset_of;
use std::os::fd::{FromRawFd, OwnedFd};

use libc::{
    BPF_ABS, BPF_JEQ, BPF_JGT, BPF_JMP, BPF_JSET, BPF_K, BPF_LD, BPF_RET, BPF_W, SECCOMP_RET_ALLOW,
    SECCOMP_RET_ERRNO, SECCOMP_RET_USER_NOTIF, seccomp_data, sock_filter,
};

use super::calls::{ABSENT, ABSENT_REQUESTS, HELD, NEWEST_KNOWN, OF_DESCRIPTOR};

/// `AUDIT_ARCH_X86_64`. A 32-bit program's calls have other numbers, and are all held.
pub const ARCHITECTURE: u32 = 0xc000_003e;

pub struct Filter(Vec<sock_filter>);

impl Filter {
    pub fn new() -> Self {
        let (allow, hold) = (give(SECCOMP_RET_ALLOW), give(SECCOMP_RET_USER_NOTIF));
        let fail = |error: i32| give(SECCOMP_RET_ERRNO | error as u32);
        let argument = |index: usize| load(offset_of!(seccomp_data, args) + 8 * index);

        let mut code = vec![load(offset_of!(seccomp_data, arch))];
        code.extend([jump(BPF_JEQ, ARCHITECTURE, 1, 0), hold, load(offset_of!(seccomp_data, nr))]);
        code.extend(when(BPF_JGT, NEWEST_KNOWN as u32, &[fail(libc::ENOSYS)]));
        for (number, flags) in OF_DESCRIPTOR {
            let test = jump(BPF_JSET, libc::AT_EMPTY_PATH as u32, 0, 1);
            code.extend(when(BPF_JEQ, number as u32, &[argument(flags), test, allow, hold]));
        }
        code.extend(HELD.iter().flat_map(|(number, _)| when(BPF_JEQ, *number as u32, &[hold])));
        code.extend(ABSENT.iter().flat_map(|it| when(BPF_JEQ, *it as u32, &[fail(libc::ENOSYS)])));
        let requests = ABSENT_REQUESTS.map(|it| when(BPF_JEQ, it, &[fail(libc::ENOTTY)])).concat();
        code.extend(when(BPF_JEQ, libc::SYS_ioctl as u32, &[vec![argument(1)], requests].concat()));
        code.push(allow);
        Self(code)
    }

    /// Puts the filter on this process, and returns the descriptor on which its calls arrive. It
    /// allocates nothing, so a child may call it before `exec`.
    pub fn install(&self) -> io::Result<OwnedFd> {
        let program =
            libc::sock_fprog { len: self.0.len() as u16, filter: self.0.as_ptr().cast_mut() };
        // Without the second flag, older kernels slow the process down against speculation attacks.
        let needed = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        // Since Linux 5.19, signals can be made to wait while we answer a call.
        for flags in [needed | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, needed] {
            // SAFETY: the kernel only reads the program, and a descriptor that it returns is new.
            unsafe {
                let mode = libc::SECCOMP_SET_MODE_FILTER;
                if let listener @ 0.. = libc::syscall(libc::SYS_seccomp, mode, flags, &program) {
                    return Ok(OwnedFd::from_raw_fd(listener as i32));
                }
            }
        }
        Err(io::Error::last_os_error())
    }
}

fn load(offset: usize) -> sock_filter {
    sock_filter { code: (BPF_LD | BPF_W | BPF_ABS) as u16, jt: 0, jf: 0, k: offset as u32 }
}

fn give(action: u32) -> sock_filter {
    sock_filter { code: (BPF_RET | BPF_K) as u16, jt: 0, jf: 0, k: action }
}

/// Skips so many instructions if the test holds, and so many if not.
fn jump(test: u32, value: u32, if_true: u8, if_false: u8) -> sock_filter {
    sock_filter { code: (BPF_JMP | test | BPF_K) as u16, jt: if_true, jf: if_false, k: value }
}

fn when(test: u32, value: u32, then: &[sock_filter]) -> Vec<sock_filter> {
    [&[jump(test, value, 0, then.len() as u8)], then].concat()
}

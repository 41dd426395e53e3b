//! The system calls that name a file, and what their arguments mean. Numbers are arguments' places.

use libc::*;

use self::Data::{In, InSized, Mode, Out, OutSized, Status, Text};
use self::FileUse::{Alter, Create, Move, Read, Remove, Write};
use self::Follow::{Always, IfFlag, Never, UnlessFlag};

/// What a call does to the file that it names.
#[derive(Clone, Copy, PartialEq)]
pub enum FileUse {
    Read,
    /// Changes its bytes.
    Write,
    /// Changes its mode, owner, dates, attributes or number of links.
    Alter,
    Create,
    /// Deletes it, or puts another in its place.
    Remove,
    Move,
}

/// Whether a link at the end of the path is followed.
#[derive(Clone, Copy)]
pub enum Follow {
    Always,
    Never,
    /// `AT_SYMLINK_NOFOLLOW`.
    UnlessFlag(usize),
    /// `AT_SYMLINK_FOLLOW`.
    IfFlag(usize),
}

#[derive(Clone, Copy)]
pub struct FileOperand {
    /// The descriptor that a relative path starts from. Without a path, it is the file itself.
    pub folder: Option<usize>,
    pub path: Option<usize>,
    pub usage: FileUse,
    pub follow: Follow,
}

/// Another argument that cannot be passed on as it is.
#[derive(Clone, Copy)]
pub enum Data {
    Text(usize),
    /// A structure of so many bytes, or a null pointer.
    In(usize, usize),
    Out(usize, usize),
    /// A buffer whose length is the next argument.
    InSized(usize),
    OutSized(usize),
    /// As `Out`, with the date of the last change at this offset.
    Status(usize, usize, usize),
    /// Permissions, to which the caller's umask applies.
    Mode(usize),
}

#[derive(Clone, Copy)]
pub enum FileCall {
    /// We can make it in the caller's stead, as the call with this number.
    Plain(c_long, &'static [FileOperand], &'static [Data]),
    /// Its flags say how it uses the file.
    Open(FileOperand),
    /// Only the caller can make it.
    Enter(FileOperand),
    Socket(FileUse),
    List,
    WorkingFolder,
}

const fn path(index: usize, usage: FileUse, follow: Follow) -> FileOperand {
    FileOperand { folder: None, path: Some(index), usage, follow }
}

/// A descriptor, and a path after it.
const fn at(index: usize, usage: FileUse, follow: Follow) -> FileOperand {
    FileOperand { folder: Some(index), path: Some(index + 1), usage, follow }
}

const DESCRIPTOR: FileOperand =
    FileOperand { folder: Some(0), path: None, usage: Alter, follow: Always };

const fn stat_at(index: usize) -> Data {
    Status(index, size_of::<stat>(), std::mem::offset_of!(stat, st_mtime))
}

const STATX: Data = Status(4, size_of::<statx>(), std::mem::offset_of!(statx, stx_mtime));
const TWO_DATES: usize = size_of::<[timespec; 2]>();

macro_rules! plain {
    ($call:ident $(as $other:ident)?, [$($operand:expr),+] $(, $data:expr)*) => {
        ($call, FileCall::Plain([$($other,)? $call][0], &[$($operand),+], &[$($data),*]))
    };
}

/// The filter tries them in this order.
pub const HELD: &[(c_long, FileCall)] = &[
    (SYS_openat, FileCall::Open(at(0, Read, Always))),
    (SYS_openat2, FileCall::Open(at(0, Read, Always))),
    (SYS_open, FileCall::Open(path(0, Read, Always))),
    (SYS_creat, FileCall::Open(path(0, Read, Always))),
    (SYS_execve, FileCall::Enter(path(0, Read, Always))),
    (SYS_execveat, FileCall::Enter(at(0, Read, UnlessFlag(4)))),
    (SYS_chdir, FileCall::Enter(path(0, Read, Always))),
    (SYS_bind, FileCall::Socket(Create)),
    (SYS_connect, FileCall::Socket(Read)),
    (SYS_getdents64, FileCall::List),
    (SYS_getcwd, FileCall::WorkingFolder),
    plain!(SYS_stat, [path(0, Read, Always)], stat_at(1)),
    plain!(SYS_lstat, [path(0, Read, Never)], stat_at(1)),
    plain!(SYS_newfstatat, [at(0, Read, UnlessFlag(3))], stat_at(2)),
    plain!(SYS_statx, [at(0, Read, UnlessFlag(2))], STATX),
    plain!(SYS_statfs, [path(0, Read, Always)], Out(1, size_of::<statfs>())),
    plain!(SYS_access, [path(0, Read, Always)]),
    plain!(SYS_faccessat, [at(0, Read, Always)]),
    plain!(SYS_faccessat2, [at(0, Read, UnlessFlag(3))]),
    plain!(SYS_readlink, [path(0, Read, Never)], OutSized(1)),
    plain!(SYS_readlinkat, [at(0, Read, Never)], OutSized(2)),
    plain!(SYS_getxattr, [path(0, Read, Always)], Text(1), OutSized(2)),
    plain!(SYS_lgetxattr, [path(0, Read, Never)], Text(1), OutSized(2)),
    plain!(SYS_listxattr, [path(0, Read, Always)], OutSized(1)),
    plain!(SYS_llistxattr, [path(0, Read, Never)], OutSized(1)),
    plain!(SYS_mkdir, [path(0, Create, Never)], Mode(1)),
    plain!(SYS_mkdirat, [at(0, Create, Never)], Mode(2)),
    plain!(SYS_mknod, [path(0, Create, Never)], Mode(1)),
    plain!(SYS_mknodat, [at(0, Create, Never)], Mode(2)),
    plain!(SYS_symlink, [path(1, Create, Never)], Text(0)),
    plain!(SYS_symlinkat, [at(1, Create, Never)], Text(0)),
    plain!(SYS_link, [path(0, Alter, Never), path(1, Create, Never)]),
    plain!(SYS_linkat, [at(0, Alter, IfFlag(4)), at(2, Create, Never)]),
    plain!(SYS_unlink, [path(0, Remove, Never)]),
    plain!(SYS_unlinkat, [at(0, Remove, Never)]),
    plain!(SYS_rmdir, [path(0, Remove, Never)]),
    plain!(SYS_rename, [path(0, Move, Never), path(1, Remove, Never)]),
    plain!(SYS_renameat, [at(0, Move, Never), at(2, Remove, Never)]),
    plain!(SYS_renameat2, [at(0, Move, Never), at(2, Remove, Never)]),
    plain!(SYS_truncate, [path(0, Write, Always)]),
    plain!(SYS_chmod, [path(0, Alter, Always)]),
    plain!(SYS_fchmod as SYS_chmod, [DESCRIPTOR]),
    plain!(SYS_fchmodat, [at(0, Alter, Always)]),
    plain!(SYS_fchmodat2, [at(0, Alter, UnlessFlag(3))]),
    plain!(SYS_chown, [path(0, Alter, Always)]),
    plain!(SYS_lchown, [path(0, Alter, Never)]),
    plain!(SYS_fchown as SYS_chown, [DESCRIPTOR]),
    plain!(SYS_fchownat, [at(0, Alter, UnlessFlag(4))]),
    plain!(SYS_utime, [path(0, Alter, Always)], In(1, size_of::<utimbuf>())),
    plain!(SYS_utimes, [path(0, Alter, Always)], In(1, TWO_DATES)),
    plain!(SYS_futimesat, [at(0, Alter, Always)], In(2, TWO_DATES)),
    plain!(SYS_utimensat, [at(0, Alter, UnlessFlag(3))], In(2, TWO_DATES)),
    plain!(SYS_setxattr, [path(0, Alter, Always)], Text(1), InSized(2)),
    plain!(SYS_lsetxattr, [path(0, Alter, Never)], Text(1), InSized(2)),
    plain!(SYS_fsetxattr as SYS_setxattr, [DESCRIPTOR], Text(1), InSized(2)),
    plain!(SYS_removexattr, [path(0, Alter, Always)], Text(1)),
    plain!(SYS_lremovexattr, [path(0, Alter, Never)], Text(1)),
    plain!(SYS_fremovexattr as SYS_removexattr, [DESCRIPTOR], Text(1)),
];

/// With `AT_EMPTY_PATH` in this argument, the call is the C library's `fstat`, and is not held.
pub const OF_DESCRIPTOR: [(c_long, usize); 2] = [(SYS_newfstatat, 3), (SYS_statx, 2)];

/// These reach files by other ways. They fail as on a kernel without them, and so do all calls
/// after [`NEWEST_KNOWN`].
pub const ABSENT: &[c_long] = &[
    SYS_io_uring_setup,
    SYS_open_by_handle_at,
    SYS_mount,
    SYS_umount2,
    SYS_open_tree,
    SYS_move_mount,
    SYS_fsopen,
    SYS_fspick,
    SYS_mount_setattr,
    SYS_pivot_root,
    SYS_chroot,
    SYS_swapon,
    SYS_acct,
    SYS_quotactl,
    SYS_quotactl_fd,
];

pub const NEWEST_KNOWN: c_long = SYS_mseal;

/// The requests of `ioctl` that change a file which is open only for reading: `FS_IOC_SETFLAGS`,
/// `FS_IOC_SETVERSION`, `FS_IOC_FSSETXATTR`, `FS_IOC_ENABLE_VERITY` and `FS_IOC_SET_ENCRYPTION_POLICY`.
pub const ABSENT_REQUESTS: [u32; 5] =
    [0x4008_6602, 0x4008_7602, 0x401c_5820, 0x4080_6685, 0x800c_6613];

//! The library's names that bear on exceptions, on `fork`, on messages, and on state that each thread has for
//! itself. The lists have macros and what they expand to, as some files are read unexpanded.

use looplens_ir::{Habit, ThreadState};

use super::functions::{self, Behaviour};
use super::lists;

/// The words that show each habit.
#[rustfmt::skip]
pub const SIGNS: &[(Habit, &str)] = &[
    (Habit::Catches, "catch async packaged_task unhandled_exception"),
    (Habit::WatchesTermination, "set_terminate"),
    (Habit::ReadsFloatFlags, "fetestexcept fegetexceptflag fegetenv feholdexcept feupdateenv \
        _mm_getcsr __builtin_ia32_stmxcsr _MM_GET_EXCEPTION_STATE _statusfp _status87 _clearfp \
        _clear87 fpgetsticky __builtin_aarch64_get_fpsr"),
    (Habit::SetsFloatMode, "fesetround fesetenv fesetmode feholdexcept feupdateenv feenableexcept \
        fedisableexcept _mm_setcsr __builtin_ia32_ldmxcsr _MM_SET_FLUSH_ZERO_MODE \
        _MM_SET_DENORMALS_ZERO_MODE _MM_SET_ROUNDING_MODE _MM_SET_EXCEPTION_MASK _controlfp \
        _controlfp_s _control87 __control87_2 _FPU_SETCW __setfpucw fpsetround fpsetmask fpsetprec \
        __builtin_set_flt_rounds __builtin_aarch64_set_fpcr __builtin_aarch64_set_fpcr64 \
        __builtin_arm_set_fpscr"),
    (Habit::SetsThreadLocale, "uselocale _configthreadlocale"),
    (Habit::SteersSignals, "sigprocmask pthread_sigmask sigwait sigwaitinfo sigtimedwait \
        sigsuspend signalfd sighold sigblock"),
    (Habit::SizesStack, "setrlimit setrlimit64 prlimit pthread_attr_setstacksize \
        pthread_attr_setstack makecontext"),
    (Habit::WatchesMessageOrder, "MPI_ANY_SOURCE MPI_Rsend MPI_Irsend MPI_Rsend_init MPI_Iprobe \
        MPI_Improbe MPI_Waitany MPI_Waitsome MPI_Testany MPI_Testsome MPI_Win MPI_File MPI_Put \
        MPI_Get fopen open ifstream ofstream fstream shm_open shmget system"),
    (Habit::ScattersMessages, "MPI_Type_create_struct MPI_Type_struct MPI_Type_create_hindexed \
        MPI_Type_hindexed MPI_Type_create_hindexed_block MPI_Type_create_hvector MPI_Type_hvector \
        MPI_Get_address MPI_Address MPI_Type_f2c"),
    (Habit::HandlesMessageErrors, "MPI_Comm_set_errhandler MPI_Errhandler_set"),
];

/// The instructions and registers that show them in assembly text.
pub const ASSEMBLY_SIGNS: &[(Habit, &str)] = &[
    (Habit::ReadsFloatFlags, "stmxcsr vstmxcsr fnstsw fstsw fnstenv fstenv fpsr fpscr mffs"),
    (Habit::SetsFloatMode, "ldmxcsr vldmxcsr fldcw fldenv fpcr fpscr mtfsf mtfsfi fsrm fscsr"),
];

pub const SETS_SIGNAL_HANDLER: &str = "signal sigaction sigset bsd_signal";
pub const LONG_JUMPS: &str = "longjmp _longjmp";
/// It is made for leaving a handler, wherever that was installed.
pub const SIGNAL_JUMP: &str = "siglongjmp";

pub const EXECUTES: &str = "execl execle execlp execv execve execvp execvpe fexecve execveat";
/// With these, they never return.
pub const EXITS: &str = "exit _exit _Exit quick_exit abort err errx verr verrx";

/// They print the message for `errno`.
pub const PRINTS_ERRNO: &str = "perror err verr warn vwarn";

/// A program tests the result of one of these, and then reads `errno` to learn why it failed.
pub const FAILS_WITH_ERRNO: &str = "accept access aligned_alloc asprintf bind calloc chdir chmod \
    chown clock_gettime close closedir connect creat daemon dup dup2 epoll_create epoll_create1 \
    epoll_ctl epoll_wait fchmod fchown fclose fcntl fdatasync fdopen ferror fflush fgetc fgets \
    flock fmemopen fopen fopen64 fork fprintf fputc fputs fread freopen fscanf fseek fseeko fstat \
    fsync ftell ftello ftruncate fwrite getc getcwd getdelim getline getrandom getrlimit getrusage \
    getsockname getsockopt gettimeofday gethostname gzopen ioctl isatty kill link listen lseek \
    lstat madvise malloc memalign mkdir mkdtemp mkfifo mkstemp mlock mmap mprotect mremap msync \
    munmap nanosleep open openat opendir pclose pipe pipe2 poll popen posix_memalign pread printf \
    pthread_create pthread_join putc puts pwrite read readdir readlink readv realloc reallocarray \
    realpath recv recvfrom recvmsg remove rename rmdir scanf sched_getaffinity sched_setaffinity \
    select sem_init sem_open sem_post sem_wait send sendmsg sendto setenv setitimer setpgid \
    setrlimit setsid setsockopt setvbuf shm_open shmat shmget shutdown sigaction signal \
    sigprocmask socket socketpair stat strdup strndup symlink sysconf system tcgetattr tcsetattr \
    tmpfile truncate unlink usleep utime utimes valloc vasprintf wait waitpid write writev";
/// Those of them that give a pointer.
pub const FAILS_BY_NULL: &str = "aligned_alloc calloc fdopen fgets fmemopen fopen fopen64 freopen \
    getcwd gzopen malloc memalign mkdtemp mmap mremap opendir popen readdir realloc reallocarray \
    realpath sem_open shmat signal strdup strndup tmpfile valloc";
/// Those that give how much they did.
pub const FAILS_BY_COUNT: &str = "fprintf fread fscanf fwrite printf scanf";
/// To make one of these may fail in the same way.
pub const FILE_STREAMS: &str = "ifstream ofstream fstream";

/// With the two lists above and the modelled functions, these run no code of the program's.
pub const CALLS_NOTHING: &str = "alarm assert c_str data empty fail free generic_category getpid \
    getppid good is_open memcpy memmove memset runtime_error size str strerror_r string syslog \
    system_category system_error to_string umask va_arg va_end va_start __builtin_va_end \
    __builtin_va_start __builtin_expect vfprintf vprintf vsnprintf warnx what";

const PARSES: &str = "atof atoi atol atoll sscanf";
const FOLLOWS_LOCALE: &str = "strtol strtoll strtoul strtoull strtod strtof stoi stol stoll stoul \
    stoull stof stod sprintf snprintf to_string strcasecmp strncasecmp isalpha isalnum isspace \
    isblank isgraph isupper islower ispunct isprint iscntrl toupper tolower __ctype_b_loc \
    __ctype_tolower_loc __ctype_toupper_loc";

/// A call of the modelled function uses this state of its thread.
pub fn uses(name: &str, state: ThreadState) -> bool {
    let name = name.trim_start_matches("__builtin_");
    match state {
        ThreadState::Errno => {
            functions::find(name).is_some_and(|it| it.behaviour == Behaviour::Mathematics)
                || lists(PARSES, name)
        }
        ThreadState::Locale => lists(FOLLOWS_LOCALE, name) || lists(PARSES, name),
    }
}

//! Preloaded into an OpenCL program: turns event profiling on, and sums the time of its commands.
//!
//! It writes to a file of its own in the folder that `LOOPLENS_OPENCL` names.

#![allow(unsafe_code, non_snake_case, clippy::missing_safety_doc, clippy::too_many_arguments)]

mod callers;
mod ledger;
#[path = "../../loader.rs"]
mod loader;

use std::ffi::{CStr, c_char, c_void};
use std::ptr::null_mut;

use self::ledger::Command;

/// Any of OpenCL's objects, or a pointer that is only passed on.
type Handle = usize;

const QUEUE_PROPERTIES: u64 = 0x1093;
const PROFILING: u64 = 1 << 1;
const KERNEL_FUNCTION_NAME: u32 = 0x1190;

unsafe extern "C" {
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    fn dlopen(name: *const c_char, flags: i32) -> *mut c_void;
}

/// The library's own function. One that a plug-in loaded for itself is not found as the next.
fn find(name: &CStr) -> usize {
    const NEXT: *mut c_void = usize::MAX as _;
    const LAZY: i32 = 1;
    // SAFETY: the names end in zero.
    let found = unsafe {
        match dlsym(NEXT, name.as_ptr()) {
            next if !next.is_null() => next,
            _ => match dlopen(c"libOpenCL.so.1".as_ptr(), LAZY) {
                library if library.is_null() => library,
                library => dlsym(library, name.as_ptr()),
            },
        }
    };
    assert!(!found.is_null(), "looplens cannot find {name:?} in the OpenCL library");
    found.addr()
}

/// Calls the library's function of that name.
macro_rules! real {
    ($name:ident($($argument:expr => $ty:ty),*) -> $result:ty) => {{
        static FOUND: std::sync::LazyLock<usize> = std::sync::LazyLock::new(|| {
            let name = concat!(stringify!($name), "\0").as_bytes();
            $crate::find(std::ffi::CStr::from_bytes_until_nul(name).unwrap_or_default())
        });
        // SAFETY: the types are those of the specification, and the arguments are the program's
        // own, or live places of the sizes given.
        unsafe { std::mem::transmute::<usize, unsafe extern "C" fn($($ty),*) -> $result>(*FOUND)($($argument),*) }
    }};
}
use real;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateCommandQueue(
    context: Handle,
    device: Handle,
    flags: u64,
    status: Handle,
) -> Handle {
    let flags = flags | PROFILING;
    real!(clCreateCommandQueue(context => Handle, device => Handle, flags => u64, status => Handle) -> Handle)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateCommandQueueWithProperties(
    context: Handle,
    device: Handle,
    given: *const u64,
    status: Handle,
) -> Handle {
    let (mut properties, mut at) = (vec![QUEUE_PROPERTIES, PROFILING], given);
    // SAFETY: the list is of names and values in turn, and ends with a name of zero.
    while let Some(&name @ 1..) = unsafe { at.as_ref() } {
        // SAFETY: as above.
        match unsafe { at.add(1).read() } {
            flags if name == QUEUE_PROPERTIES => properties[1] |= flags,
            value => properties.extend([name, value]),
        }
        at = at.wrapping_add(2);
    }
    properties.push(0);
    let list = properties.as_ptr();
    real!(clCreateCommandQueueWithProperties(context => Handle, device => Handle, list => *const u64, status => Handle) -> Handle)
}

/// Has `enqueue` give an event, and keeps that until its times are known.
fn timed<T>(
    wanted: *mut Handle,
    command: impl FnOnce() -> Command,
    enqueue: impl FnOnce(*mut Handle) -> T,
) -> T {
    let mut event = 0;
    let result = enqueue(&raw mut event);
    if event != 0 {
        // SAFETY: the program passes null or a place for an event.
        if let Some(wanted) = unsafe { wanted.as_mut() } {
            *wanted = event;
            real!(clRetainEvent(event => Handle) -> i32);
        }
        ledger::add(event, command());
    }
    result
}

fn launch(kernel: Handle) -> Command {
    let mut name = [0_u8; 512];
    let (room, place) = (name.len() - 1, name.as_mut_ptr());
    real!(clGetKernelInfo(kernel => Handle, KERNEL_FUNCTION_NAME => u32, room => usize, place => *mut u8, null_mut() => *mut usize) -> i32);
    Command::Kernel(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into())
}

/// Defines a command whose last parameters are the events to wait for, and its own.
macro_rules! command {
    ($name:ident($($parameter:ident: $ty:ty),*) => $command:expr) => {
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name(queue: Handle, $($parameter: $ty,)* waits: u32, list: Handle, event: *mut Handle) -> i32 {
            timed(event, || $command, |event| {
                real!($name(queue => Handle, $($parameter => $ty,)* waits => u32, list => Handle, event => *mut Handle) -> i32)
            })
        }
    };
}

/// The same for one that moves so many bytes.
macro_rules! transfers {
    ($($name:ident($($parameter:ident: $ty:ty),*) => $bytes:expr;)*) => {
        $(command!($name($($parameter: $ty),*) => Command::transfer(stringify!($name), $bytes));)*
    };
}

type Region<'a> = &'a [usize; 3];

fn volume(region: Option<Region>) -> usize {
    region.map_or(0, |sides| sides.iter().product())
}

fn image_bytes(image: Handle, region: Option<Region>) -> usize {
    const ELEMENT_SIZE: u32 = 0x1111;
    let mut bytes = 0_usize;
    let place = &raw mut bytes;
    real!(clGetImageInfo(image => Handle, ELEMENT_SIZE => u32, size_of::<usize>() => usize, place => *mut usize, null_mut() => *mut usize) -> i32);
    bytes * volume(region)
}

command!(clEnqueueNDRangeKernel(kernel: Handle, dimensions: u32, offset: Handle, global: Handle, local: Handle) => launch(kernel));
command!(clEnqueueTask(kernel: Handle) => launch(kernel));

transfers! {
    clEnqueueReadBuffer(buffer: Handle, blocks: u32, offset: usize, bytes: usize, host: Handle) => bytes;
    clEnqueueWriteBuffer(buffer: Handle, blocks: u32, offset: usize, bytes: usize, host: Handle) => bytes;
    clEnqueueCopyBuffer(from: Handle, to: Handle, from_offset: usize, to_offset: usize, bytes: usize) => bytes;
    clEnqueueFillBuffer(buffer: Handle, pattern: Handle, length: usize, offset: usize, bytes: usize) => bytes;
    clEnqueueSVMMemcpy(blocks: u32, to: Handle, from: Handle, bytes: usize) => bytes;
    clEnqueueUnmapMemObject(memory: Handle, host: Handle) => 0;
    clEnqueueReadBufferRect(buffer: Handle, blocks: u32, origin: Handle, host_origin: Handle, region: Option<Region>,
        row: usize, slice: usize, host_row: usize, host_slice: usize, host: Handle) => volume(region);
    clEnqueueWriteBufferRect(buffer: Handle, blocks: u32, origin: Handle, host_origin: Handle, region: Option<Region>,
        row: usize, slice: usize, host_row: usize, host_slice: usize, host: Handle) => volume(region);
    clEnqueueCopyBufferRect(from: Handle, to: Handle, origin: Handle, to_origin: Handle, region: Option<Region>,
        row: usize, slice: usize, to_row: usize, to_slice: usize) => volume(region);
    clEnqueueReadImage(image: Handle, blocks: u32, origin: Handle, region: Option<Region>,
        row: usize, slice: usize, host: Handle) => image_bytes(image, region);
    clEnqueueWriteImage(image: Handle, blocks: u32, origin: Handle, region: Option<Region>,
        row: usize, slice: usize, host: Handle) => image_bytes(image, region);
    clEnqueueCopyImage(from: Handle, to: Handle, origin: Handle, to_origin: Handle, region: Option<Region>) => image_bytes(from, region);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueMapBuffer(
    queue: Handle,
    buffer: Handle,
    blocks: u32,
    flags: u64,
    offset: usize,
    bytes: usize,
    waits: u32,
    list: Handle,
    event: *mut Handle,
    status: Handle,
) -> Handle {
    timed(
        event,
        || Command::transfer("clEnqueueMapBuffer", bytes),
        |event| {
            real!(clEnqueueMapBuffer(queue => Handle, buffer => Handle, blocks => u32, flags => u64, offset => usize, bytes => usize,
            waits => u32, list => Handle, event => *mut Handle, status => Handle) -> Handle)
        },
    )
}

//! Asking the kernel for plain structs.

use std::ffi::CStr;
use std::io;
use std::ptr::null_mut;
use std::sync::LazyLock;

use crate::unix::check;

/// All zeroes, and whatever the kernel writes over them, is a valid value.
///
/// # Safety
/// Only for integers, and structs and arrays of them.
pub unsafe trait Plain: Copy {
    fn zeroed() -> Self {
        // SAFETY: this is what the trait promises.
        unsafe { std::mem::zeroed() }
    }
}

macro_rules! plain {
    ($($name:ty),*) => {$(
        // SAFETY: it has only integers.
        unsafe impl Plain for $name {}
    )*};
}
plain!(u32, u64, [u8; 64], libc::proc_bsdinfo, libc::proc_threadinfo, libc::rusage_info_v2);
plain!(libc::proc_bsdshortinfo, libc::host_cpu_load_info);

pub fn setting<T: Plain>(name: &CStr) -> io::Result<T> {
    let (mut value, mut size) = (T::zeroed(), size_of::<T>());
    // SAFETY: the buffer has that size.
    check(unsafe { libc::sysctlbyname(name.as_ptr(), (&raw mut value).cast(), &mut size, null_mut(), 0) })?;
    Ok(value)
}

/// Empty if there is no such entry.
pub fn table(name: &mut [i32], mut size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    // SAFETY: both buffers have the lengths that are given.
    let result = unsafe {
        libc::sysctl(
            name.as_mut_ptr(),
            name.len() as u32,
            bytes.as_mut_ptr().cast(),
            &mut size,
            null_mut(),
            0,
        )
    };
    bytes.truncate(if result == 0 { size } else { 0 });
    bytes
}

pub fn about_process<T: Plain>(pid: u32, flavour: i32, argument: u64) -> Option<T> {
    let (mut value, size) = (T::zeroed(), size_of::<T>() as i32);
    // SAFETY: the buffer has that size.
    let written =
        unsafe { libc::proc_pidinfo(pid.cast_signed(), flavour, argument, (&raw mut value).cast(), size) };
    (written == size).then_some(value)
}

/// An answer may be a second old. Not for a keeper, which does not inherit the port.
pub fn about_host<T: Plain>(flavour: libc::host_flavor_t) -> io::Result<T> {
    // Each call would take another reference to the port.
    // SAFETY: it takes nothing.
    static HOST: LazyLock<libc::mach_port_t> =
        LazyLock::new(|| unsafe { mach2::mach_init::mach_host_self() });
    let (mut value, mut count) = (T::zeroed(), (size_of::<T>() / size_of::<libc::integer_t>()) as u32);
    // SAFETY: the buffer holds that many integers. An older kernel fills fewer.
    match unsafe { libc::host_statistics64(*HOST, flavour, (&raw mut value).cast(), &mut count) } {
        libc::KERN_SUCCESS => Ok(value),
        code => Err(io::Error::other(format!("host_statistics64 gave {code}"))),
    }
}

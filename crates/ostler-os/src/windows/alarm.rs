//! Ringing the bell when a process ends or an event is set.

use std::ffi::c_void;
use std::io;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE};
use windows_sys::Win32::System::Threading::{
    INFINITE, RegisterWaitForSingleObject, UnregisterWaitEx, WT_EXECUTEINWAITTHREAD, WT_EXECUTEONLYONCE,
};

use super::{check, wait};

pub struct Alarm {
    pub handle: OwnedHandle,
    registration: HANDLE,
    has_fired: Arc<AtomicBool>,
}

// SAFETY: any thread may end the registration.
unsafe impl Send for Alarm {}

unsafe extern "system" fn fire(has_fired: *mut c_void, _: u8) {
    // SAFETY: the flag outlives the registration.
    unsafe { &*has_fired.cast::<AtomicBool>() }.store(true, Ordering::SeqCst);
    wait::ring();
}

impl Alarm {
    /// For a process, which stays signalled.
    pub fn once(handle: OwnedHandle) -> io::Result<Self> {
        Self::new(handle, WT_EXECUTEONLYONCE)
    }

    /// For an event that resets itself.
    pub fn each_time(handle: OwnedHandle) -> io::Result<Self> {
        Self::new(handle, 0)
    }

    fn new(handle: OwnedHandle, flags: u32) -> io::Result<Self> {
        let (has_fired, mut registration) = (Arc::new(AtomicBool::new(false)), null_mut());
        let (flag, flags) = (Arc::as_ptr(&has_fired).cast(), flags | WT_EXECUTEINWAITTHREAD);
        // SAFETY: the handle and the flag live until `drop` has ended the registration.
        check(unsafe {
            RegisterWaitForSingleObject(
                &mut registration,
                handle.as_raw_handle(),
                Some(fire),
                flag,
                INFINITE,
                flags,
            )
        })?;
        Ok(Self { handle, registration, has_fired })
    }

    pub fn has_fired(&self) -> bool {
        self.has_fired.load(Ordering::SeqCst)
    }

    pub fn take(&self) -> bool {
        self.has_fired.swap(false, Ordering::SeqCst)
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        // SAFETY: with this argument it returns only once no callback runs.
        unsafe { UnregisterWaitEx(self.registration, INVALID_HANDLE_VALUE) };
    }
}

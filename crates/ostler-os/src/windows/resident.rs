//! Keeping this program in memory, so that it can act when the machine has none left.

use windows_sys::Win32::System::Memory::{QUOTA_LIMITS_HARDWS_MIN_ENABLE, SetProcessWorkingSetSizeEx};
use windows_sys::Win32::System::Threading::GetCurrentProcess;

const KEPT_BYTES: usize = 16 << 20;

pub fn lock_program() {
    // SAFETY: it takes only a handle and numbers. The upper size stays advice.
    unsafe {
        SetProcessWorkingSetSizeEx(
            GetCurrentProcess(),
            KEPT_BYTES,
            4 * KEPT_BYTES,
            QUOTA_LIMITS_HARDWS_MIN_ENABLE,
        )
    };
}

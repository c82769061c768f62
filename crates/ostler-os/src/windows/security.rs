//! Who this user is, and objects that only this user can open.

use std::io;
use std::os::windows::io::AsRawHandle;
use std::ptr::null_mut;
use std::sync::LazyLock;

use windows_sys::Win32::Foundation::{HANDLE, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{
    GetTokenInformation, SECURITY_ATTRIBUTES, TOKEN_QUERY, TOKEN_USER, TokenUser,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::{check, owned, size, wide};

// SAFETY: it takes nothing.
static USER: LazyLock<Option<String>> = LazyLock::new(|| user_of(unsafe { GetCurrentProcess() }).ok());

/// The handle needs the right to query limited information.
fn user_of(process: HANDLE) -> io::Result<String> {
    #[repr(C)]
    #[derive(Default)]
    struct Answer(TOKEN_USER, [u32; 17]);
    let (mut token, mut answer, mut text) = (null_mut(), Answer::default(), null_mut());
    // SAFETY: the answer has room for the longest id, 68 bytes. The text ends with a zero, and is ours to free.
    unsafe {
        check(OpenProcessToken(process, TOKEN_QUERY, &mut token))?;
        let (token, buffer) = (owned(token)?, (&raw mut answer).cast());
        check(GetTokenInformation(token.as_raw_handle(), TokenUser, buffer, size::<Answer>(), &mut 0))?;
        check(ConvertSidToStringSidW(answer.0.User.Sid, &mut text))?;
        let units: Vec<u16> = (0..).map(|at| *text.add(at)).take_while(|unit| *unit != 0).collect();
        LocalFree(text.cast());
        Ok(String::from_utf16_lossy(&units))
    }
}

pub fn is_this_users(process: &impl AsRawHandle) -> bool {
    USER.is_some() && user_of(process.as_raw_handle()).ok() == *USER
}

/// A list of access rights that names this user alone. The default one would also let in others,
/// and would keep this user's ordinary programs out of what an elevated one has made.
pub struct Private(SECURITY_ATTRIBUTES);

impl Private {
    pub fn object() -> io::Result<Self> {
        Self::with(|user| format!("(A;;GA;;;{user})"))
    }

    /// What is made inside it is private too.
    pub fn folder() -> io::Result<Self> {
        Self::with(|user| format!("(A;OICI;FA;;;{user})"))
    }

    /// For a pipe whose one place we take at once. A sandbox's restricted token could not open a private one.
    pub fn until_taken() -> io::Result<Self> {
        Self::with(|user| format!("(A;;GA;;;{user})(A;;GRGW;;;WD)"))
    }

    fn with(entries: impl FnOnce(&str) -> String) -> io::Result<Self> {
        let user = USER.as_ref().ok_or_else(|| io::Error::other("this process's user cannot be read"))?;
        let (text, mut descriptor) = (wide(format!("D:P{}", entries(user))), null_mut());
        // SAFETY: the text ends with a zero, and `drop` frees the descriptor.
        check(unsafe {
            ConvertStringSecurityDescriptorToSecurityDescriptorW(
                text.as_ptr(),
                SDDL_REVISION_1,
                &mut descriptor,
                null_mut(),
            )
        })?;
        let length = size::<SECURITY_ATTRIBUTES>();
        Ok(Self(SECURITY_ATTRIBUTES { nLength: length, lpSecurityDescriptor: descriptor, bInheritHandle: 0 }))
    }

    pub fn attributes(&self) -> &SECURITY_ATTRIBUTES {
        &self.0
    }
}

impl Drop for Private {
    fn drop(&mut self) {
        // SAFETY: the system allocated it for us.
        unsafe { LocalFree(self.0.lpSecurityDescriptor) };
    }
}

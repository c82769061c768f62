//! A process's command line and environment, read from its own memory.

use std::mem::offset_of;
use std::os::windows::io::AsRawHandle;
use std::ptr::null_mut;

use ostler_core::model::process::ProcessId;
use windows_sys::Win32::Foundation::UNICODE_STRING;
use windows_sys::Win32::System::Diagnostics::Debug::ReadProcessMemory;
use windows_sys::Win32::System::Memory::{MEMORY_BASIC_INFORMATION, VirtualQueryEx};
use windows_sys::Win32::System::Threading::{
    PEB, PROCESS_QUERY_INFORMATION, PROCESS_VM_READ, RTL_USER_PROCESS_PARAMETERS,
};

use super::Handle;
use crate::common::command_line;
use crate::system::check;

const LINE_AT: usize = offset_of!(RTL_USER_PROCESS_PARAMETERS, CommandLine);
/// The documented part of the struct ends just before it.
const ENVIRONMENT_AT: usize = size_of::<RTL_USER_PROCESS_PARAMETERS>();
const MOST_ENVIRONMENT_BYTES: usize = 1 << 20;

struct Parameters {
    process: Handle,
    address: usize,
}

impl Parameters {
    fn of(id: ProcessId) -> Option<Self> {
        let process = Handle::of(id, PROCESS_VM_READ | PROCESS_QUERY_INFORMATION).ok()??;
        let block = Self { address: process.basics().ok()?.PebBaseAddress.addr(), process };
        Some(Self { address: block.pointer(offset_of!(PEB, ProcessParameters))?, ..block })
    }

    fn bytes(&self, address: usize, count: usize) -> Option<Vec<u8>> {
        let (mut bytes, from) = (vec![0; count], std::ptr::without_provenance(address));
        // SAFETY: the buffer has that length, and the system checks the other process's address.
        let read = unsafe {
            ReadProcessMemory(
                self.process.as_raw_handle(),
                from,
                bytes.as_mut_ptr().cast(),
                count,
                null_mut(),
            )
        };
        check(read).ok().map(|()| bytes)
    }

    fn pointer(&self, offset: usize) -> Option<usize> {
        Some(usize::from_ne_bytes(
            self.bytes(self.address.checked_add(offset)?, size_of::<usize>())?.try_into().ok()?,
        ))
    }

    fn text(&self, address: usize, bytes: usize) -> Option<Vec<u16>> {
        Some(self.bytes(address, bytes)?.as_chunks().0.iter().map(|unit| u16::from_ne_bytes(*unit)).collect())
    }

    fn line(&self) -> Option<Vec<u16>> {
        let length = *self.text(self.address.checked_add(LINE_AT)?, 2)?.first()?;
        self.text(self.pointer(LINE_AT + offset_of!(UNICODE_STRING, Buffer))?, length.into())
    }

    /// Its length is not among the documented fields, so it is read to the end of its region.
    fn environment(&self) -> Option<Vec<u16>> {
        let (start, mut region) = (self.pointer(ENVIRONMENT_AT)?, MEMORY_BASIC_INFORMATION::default());
        // SAFETY: it only fills in the struct, whose size it is given.
        unsafe {
            VirtualQueryEx(
                self.process.as_raw_handle(),
                std::ptr::without_provenance(start),
                &mut region,
                size_of_val(&region),
            )
        };
        let length = (region.BaseAddress.addr() + region.RegionSize).checked_sub(start)?;
        self.text(start, length.min(MOST_ENVIRONMENT_BYTES))
    }
}

pub fn own_command_line() -> Vec<u16> {
    windows_link::link!("kernel32.dll" "system" fn GetCommandLineW() -> *const u16);
    // SAFETY: it ends with a zero, and lives as long as the process.
    unsafe {
        let line = GetCommandLineW();
        (0..).map(|at| *line.add(at)).take_while(|unit| *unit != 0).collect()
    }
}

pub fn arguments(id: ProcessId) -> Vec<String> {
    let line = Parameters::of(id).and_then(|parameters| parameters.line()).unwrap_or_default();
    command_line::split(&line).iter().map(|word| String::from_utf16_lossy(&word.text)).collect()
}

pub fn variable(id: ProcessId, name: &str) -> Option<String> {
    let environment = Parameters::of(id)?.environment()?;
    let entries = environment.split(|unit| *unit == 0).take_while(|entry| !entry.is_empty());
    entries.map(String::from_utf16_lossy).find_map(|entry| {
        entry
            .split_once('=')
            .filter(|(found, _)| found.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.to_owned())
    })
}

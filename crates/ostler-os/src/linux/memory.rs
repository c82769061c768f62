//! The memory of the machine.

use std::io;

use procfs::{Current, Meminfo};

pub struct Memory {
    pub total_bytes: u64,
    pub available_bytes: u64,
}

pub fn read() -> io::Result<Memory> {
    let info = Meminfo::current().map_err(io::Error::other)?;
    Ok(Memory { total_bytes: info.mem_total, available_bytes: info.mem_available.unwrap_or(info.mem_free) })
}

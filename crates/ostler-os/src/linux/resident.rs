//! Keeping this program's code in memory.
//!
//! A kernel that is short of memory drops code before it kills anything. A daemon that had to read
//! its own code back took 400 ms over one rescue, and the kernel chose a victim first.

use std::ops::Range;

use procfs::process::{MMPermissions, MMapPath, MemoryPageFlags, PageInfo, PageMap, Process};

/// What the kernel maps around one fault.
const PIECE: usize = 64 << 10;

/// Locks as much as `RLIMIT_MEMLOCK` allows, usually 8 MiB: first what has been used, then other code.
///
/// The stack and the heap are left out, since a locked one cannot grow past that limit.
pub fn lock_program() {
    let Ok(own) = Process::myself() else { return };
    let mut page_map = own.pagemap().ok();
    let mut pieces = Vec::new();
    for map in own.maps().into_iter().flatten() {
        let is_constant = map.perms & (MMPermissions::READ | MMPermissions::WRITE) == MMPermissions::READ;
        if !is_constant || !matches!(map.pathname, MMapPath::Path(_)) {
            continue;
        }
        let (start, end) = (map.address.0 as usize, map.address.1 as usize);
        for piece in (start..end).step_by(PIECE).map(|from| from..end.min(from + PIECE)) {
            let is_used = page_map.as_mut().is_some_and(|page_map| is_mapped(page_map, &piece));
            pieces.push((!is_used, !map.perms.contains(MMPermissions::EXECUTE), piece));
        }
    }
    pieces.sort_by_key(|(is_unused, is_data, _)| (*is_unused, *is_data));
    for (.., piece) in pieces {
        // SAFETY: locking changes no contents, and the kernel checks the range.
        if unsafe { libc::mlock(piece.start as *const libc::c_void, piece.len()) } != 0 {
            return;
        }
    }
}

fn is_mapped(page_map: &mut PageMap, addresses: &Range<usize>) -> bool {
    let page_size = rustix::param::page_size();
    let pages = page_map.get_range_info(addresses.start / page_size..addresses.end / page_size);
    let is_present =
        |page| matches!(page, PageInfo::MemoryPage(flags) if flags.contains(MemoryPageFlags::PRESENT));
    pages.into_iter().flatten().any(is_present)
}

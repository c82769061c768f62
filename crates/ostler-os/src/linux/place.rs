//! Which machine or container this is.

use std::fs;

use ostler_core::storage::place::{Kind, Names, Place};
use procfs::FromRead;
use procfs::process::Stat;

use super::process;

/// The kernel's own pid namespace always has this number.
const FIRST_NAMESPACE: u64 = 0xEFFF_FFFC;

pub fn here() -> Place {
    let (boot, namespace) = (process::boot(), process::namespace());
    let kind = kind_of(namespace);
    let first = (kind != Kind::Machine).then(|| Stat::from_file("/proc/1/stat").ok()).flatten();
    // Every sandbox gives up gaining privileges, as it must to filter calls, and a container seldom does.
    let is_confined = boot == 0 || (kind != Kind::Machine && rustix::thread::no_new_privs().unwrap_or(true));
    let kind = if is_confined { Kind::Sandbox } else { kind };
    Place { kind, boot, namespace, since: first.map_or(0, |first| first.starttime) }
}

/// As far as its number tells.
pub fn kind_of(namespace: u64) -> Kind {
    if namespace == FIRST_NAMESPACE { Kind::Machine } else { Kind::Container }
}

pub fn names() -> Names {
    let id = fs::read_to_string("/etc/machine-id").unwrap_or_default();
    // In an image that has never booted, it is empty or says "uninitialized".
    let machine_id = Some(id.trim().to_owned()).filter(|id| id.len() == 32);
    Names { host: crate::unix::host_name(), machine_id }
}

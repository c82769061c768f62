//! Which machine this is.

use ostler_core::storage::place::Names;

pub use crate::common::one_namespace::{here, kind_of};

pub fn names() -> Names {
    let (mut id, patience) = ([0u8; 16], libc::timespec { tv_sec: 1, tv_nsec: 0 });
    // SAFETY: it fills in sixteen bytes.
    let is_known = unsafe { libc::gethostuuid(id.as_mut_ptr(), &patience) } == 0;
    let machine_id = is_known.then(|| format!("{:032x}", u128::from_be_bytes(id)));
    Names { host: crate::unix::host_name(), machine_id }
}

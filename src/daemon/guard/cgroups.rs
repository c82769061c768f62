//! Reading the limits that the leases are under. Those around the daemon itself do not matter.

use std::collections::HashMap;
use std::io;

use ostler_core::guard::memory::{Limit, Limits};
use ostler_core::model::process::ProcessId;
use ostler_os::memory::{Gauge, Group};
use ostler_os::process;

#[derive(Default)]
pub struct Cgroups {
    gauge: Gauge,
    /// Looked up once for each process at the top of a lease.
    by_top: HashMap<ProcessId, Group>,
}

impl Cgroups {
    /// `leases` gives the id of each, and a process at its top.
    pub fn read<'a>(&mut self, leases: &'a [(String, ProcessId)]) -> io::Result<Limits<'a>> {
        let mut limits = Limits::new(self.gauge.machine()?);
        let mut known = std::mem::take(&mut self.by_top);
        let mut by_group: HashMap<Group, Vec<Limit>> = HashMap::new();
        for (id, top) in leases {
            let look_up =
                || process::localize(*top).map(|it| self.gauge.group_of(it.pid)).unwrap_or_default();
            let group = known.remove(top).unwrap_or_else(look_up);
            let around = by_group.entry(group.clone()).or_insert_with(|| group.limits(&limits.machine));
            limits.add(id, around);
            self.by_top.insert(*top, group);
        }
        Ok(limits)
    }
}

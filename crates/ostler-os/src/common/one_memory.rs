//! For a system that has no cgroups, so that all processes draw on the same memory.

use std::io;

use ostler_core::guard::memory::{Limit, Reading};

/// For repeated readings.
#[derive(Debug, Default)]
pub struct Gauge {}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Group {}

impl Gauge {
    pub fn read(&self) -> io::Result<Reading> {
        self.machine()
    }

    pub fn machine(&self) -> io::Result<Reading> {
        crate::memory::read()
    }

    pub fn group_of(&self, _: u32) -> Group {
        Group {}
    }
}

impl Group {
    pub fn limits(&self, _: &Reading) -> Vec<Limit> {
        Vec::new()
    }
}

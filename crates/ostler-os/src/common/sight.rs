//! Why processes do not run, on a system where that is not looked at.

use ostler_core::activity::sight::Sight;

pub struct SystemSight;

impl Sight for SystemSight {}

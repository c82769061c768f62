//! Where processes were started, on a system that shows too little of that.

use ostler_core::leftovers::Origins;

pub fn of_system() -> Option<&'static dyn Origins> {
    None
}

//! Which machine this is. The state is in a folder that does not roam, so it needs no name.

use ostler_core::storage::place::Names;

pub use crate::common::one_namespace::{here, kind_of};

pub fn names() -> Names {
    Names::default()
}

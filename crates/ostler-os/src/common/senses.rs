//! How processes behave, on a system where little of that is looked at.

use std::cell::RefCell;

use ostler_core::model::process::ProcessId;
use ostler_core::tree::senses::Senses;

use crate::ports::Ports;

#[derive(Default)]
pub struct SystemSenses(RefCell<Ports>);

impl Senses for SystemSenses {
    fn listens(&self, id: ProcessId) -> bool {
        !self.0.borrow_mut().of(id).is_empty()
    }
}

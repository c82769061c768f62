//! How processes behave, on a system where that is not looked at.

use ostler_core::tree::senses::Senses;

#[derive(Default)]
pub struct SystemSenses(());

impl Senses for SystemSenses {}

//! Waiting for just one thing.

use ostler_core::model::time::Awake;

use crate::wait::{Interest, Source, Wait};

impl Wait<'_> {
    pub fn for_one(source: &impl Source, interest: Interest, deadline: Option<Awake>) -> bool {
        let mut wait = Wait::default();
        wait.on(source, interest, ());
        !wait.until(deadline).is_empty()
    }

    pub fn is_ready_now(source: &impl Source, interest: Interest) -> bool {
        Self::for_one(source, interest, Some(Awake::ZERO))
    }
}

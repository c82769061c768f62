//! What happened in a run, and what went wrong.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Mutex;

const MAX_FAULTS: usize = 30;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fault {
    Leak,
    WrongKill,
    ClosedAlive,
    LostResult,
    LeftFrozen,
    /// ostler refused or failed what it should have done.
    Refusal,
    /// A death that the journal does not explain.
    Untold,
    Panic,
}

#[derive(Default)]
pub struct Tally {
    events: Mutex<BTreeMap<&'static str, u64>>,
    faults: Mutex<Vec<Fault>>,
}

impl Tally {
    pub fn note(&self, event: &'static str) {
        *self.events.lock().unwrap().entry(event).or_default() += 1;
    }

    pub fn count_of(&self, event: &str) -> u64 {
        self.events.lock().unwrap().get(event).copied().unwrap_or(0)
    }

    pub fn blame(&self, fault: Fault, what: impl fmt::Display) {
        println!("{fault:?}: {what}");
        self.faults.lock().unwrap().push(fault);
        let count = self.faults.lock().unwrap().len();
        assert!(count < MAX_FAULTS, "it is no use going on");
    }

    pub fn is_clean(&self) -> bool {
        self.faults.lock().unwrap().is_empty()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (event, count) in self.events.lock().unwrap().iter() {
            writeln!(out, "{count:>7} {event}")?;
        }
        let faults = self.faults.lock().unwrap();
        for (kind, words) in [
            (Fault::Leak, "leaks"),
            (Fault::WrongKill, "wrong kills"),
            (Fault::ClosedAlive, "closed while alive"),
            (Fault::LostResult, "lost results"),
            (Fault::LeftFrozen, "left frozen"),
            (Fault::Refusal, "wrong refusals"),
            (Fault::Untold, "deaths missing from the journal"),
            (Fault::Panic, "panics"),
        ] {
            writeln!(out, "{:>7} {words}", faults.iter().filter(|fault| **fault == kind).count())?;
        }
        Ok(())
    }
}

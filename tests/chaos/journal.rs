//! Each death by one of ostler's signals has to be in the journal.

use std::collections::HashSet;
use std::time::Instant;

use crate::checks::comes_true;
use crate::harness::Value;
use crate::stage::Stage;
use crate::tally::{Fault, Tally};

const FOUND: &str = "deaths found in the journal";
const LOST: &str = "deaths whose event a killed keeper or daemon took along";

pub struct Death {
    pub pid: u32,
    pub lease: String,
    /// An event is written just after its signal, so a sender that is killed between the two loses it.
    pub may_have_lost_its_sender: bool,
    pub story: String,
}

pub fn check(stage: &Stage, round_began: Instant) {
    let mut missing = std::mem::take(&mut *stage.deaths.lock().unwrap());
    comes_true(|| {
        let events = stage.world.events(&format!("--since {}s", round_began.elapsed().as_secs() + 10));
        for panic in events.iter().filter(|event| event["why"].as_str().unwrap().contains("panicked")) {
            stage.tally.blame(Fault::Panic, panic);
        }
        let ends = |event: &&Value| ["SIGTERM", "SIGKILL"].iter().any(|it| event["signals"][0] == *it);
        let mut told = HashSet::new();
        for event in events.iter().filter(ends).filter(|event| event["reason"].is_string()) {
            let targets = event["processes"].as_array().unwrap().iter();
            told.extend(targets.map(|it| (it["pid"].as_u64().unwrap(), event["lease"].as_str())));
        }
        let is_told = |death: &mut Death| told.contains(&(death.pid.into(), Some(&death.lease)));
        missing.extract_if(.., is_told).for_each(|_| stage.tally.note(FOUND));
        missing.iter().all(|death| death.may_have_lost_its_sender)
    });
    for death in missing {
        if death.may_have_lost_its_sender {
            stage.tally.note(LOST);
        } else {
            stage.tally.blame(Fault::Untold, format!("{} of {}", death.pid, death.story));
        }
    }
}

/// About a fifth of all signals come from the daemon, so this would show if it told of none.
pub fn check_few_were_lost(tally: &Tally) {
    if tally.count_of(LOST) * 20 > tally.count_of(FOUND) {
        tally.blame(Fault::Untold, "more than one death in twenty");
    }
}

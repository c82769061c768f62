//! What a reboot does to a stored lease.

use std::time::Duration;

use crate::model::lease::Lease;
use crate::model::time::Awake;

/// Moves a lease of an earlier boot to this one's clock, with any deadline due. Only one that has no
/// process outlasts a reboot. `has_rebooted` is false if that is not known.
pub fn carry_over(lease: &mut Lease, has_rebooted: bool, now: Awake) {
    let latest = lease.terms.renewed.map_or(lease.created.awake, |it| it.awake.max(lease.created.awake));
    if !lease.needs_clean_up() || !(has_rebooted || latest > now) {
        return;
    }
    if lease.deadline().is_some() {
        lease.terms.ttl = Some(Duration::ZERO);
    }
    (lease.created.awake, lease.terms.renewed) = (Awake::ZERO, None);
    lease.terms.revision = lease.terms.revision.saturating_add(1);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::at;
    use crate::model::lease::{Policy, Resource};

    fn registered_at(second: u64) -> Lease {
        let mut lease =
            Lease::new("l".into(), "s".into(), "db", Resource::Custom { keeper: None }, at(second));
        lease.terms.ttl = Some(Duration::from_secs(100));
        lease
    }

    #[test]
    fn a_deadline_of_an_earlier_boot_is_due() {
        for (created, has_rebooted, deadline) in [(10, false, 110), (10, true, 0), (9000, false, 0)] {
            let mut lease = registered_at(created);
            carry_over(&mut lease, has_rebooted, at(50).awake);
            assert_eq!(lease.deadline(), Some(at(deadline).awake));
        }
    }

    #[test]
    fn a_pin_that_is_taken_off_later_has_its_whole_time_on_the_new_clock() {
        let mut lease = registered_at(9000);
        lease.terms.policy = Policy::Pinned;
        carry_over(&mut lease, true, at(50).awake);
        assert_eq!(lease.deadline(), None);
        (lease.terms.policy, lease.terms.renewed) = (Policy::Session, Some(at(60)));
        assert_eq!(lease.deadline(), Some(at(160).awake));
    }
}

//! Who gets the daemon's last descriptors, so that it can always list and end what it has.

use crate::model::failure::{Code, Result};
use crate::protocol::{Request, Until};

/// With this many free, nothing is refused.
pub const PLENTY: u64 = 28;

/// What a descriptor is wanted for. Each value is how many others it has to leave.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The rest are for reading processes and writing records.
    Connection = 8,
    Waiting = 16,
    /// For as long as a lease or a session lasts.
    Lease = 24,
}

impl Purpose {
    /// `None` for a request that is soon over. `needs_keeper` says that the keeper of a lease is connected
    /// already, or has an order to hear.
    pub fn of(request: &Request, needs_keeper: impl FnOnce(&str) -> bool) -> Option<Self> {
        match request {
            Request::Attach { .. } | Request::Register(_) => Some(Self::Lease),
            Request::Report { lease } => (!needs_keeper(&lease.id)).then_some(Self::Lease),
            Request::Wait { until: Until::Result | Until::News | Until::Closing, .. } => Some(Self::Waiting),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Headroom {
    pub limit: u64,
    /// Counted up to [`PLENTY`].
    pub left: u64,
}

impl Headroom {
    pub fn allows(self, purpose: Purpose) -> bool {
        self.left >= purpose as u64
    }

    pub fn check(self, purpose: Purpose) -> Result<()> {
        if self.allows(purpose) {
            return Ok(());
        }
        Err(Code::DaemonUnavailable.because(format!(
            "the daemon is near its limit of {} open files; raise `ulimit -n`, then run `ostler daemon stop`",
            self.limit
        )))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::at;
    use crate::model::lease::{Lease, Resource};

    #[test]
    fn leases_are_refused_first_and_questions_never() {
        let lease = Lease::new("l".into(), "s".into(), "db", Resource::Custom { keeper: None }, at(0));
        let report = Request::Report { lease: Box::new(lease) };
        let wait = Request::Wait { id: String::new(), until: Until::Result };
        let requests = [(&report, false), (&wait, false), (&report, true), (&Request::Sessions {}, false)];
        let served = |left| {
            let is_served = |(request, is_needed): &(&Request, bool)| {
                Purpose::of(request, |_| *is_needed).is_none_or(|it| Headroom { limit: 64, left }.allows(it))
            };
            requests.iter().filter(|it| is_served(it)).count()
        };
        assert_eq!([PLENTY, 23, 15, 0].map(served), [4, 3, 2, 2]);
    }
}

//! Which state folder is whose, where machines or containers share a home.
//!
//! A daemon can judge only the processes that it sees, so each place has a folder and a daemon of its own.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::time::Awake;

/// A folder that was just made has no daemon yet.
const LEAST_KEEP: Duration = Duration::from_secs(60);
/// For a container's registered processes, which may live on with nothing of ostler's beside them.
const KEEP_IN_DOUBT: Duration = Duration::from_hours(30 * 24);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// It sees every process of its boot.
    Machine,
    /// A pid namespace in which nothing can gain privileges, as bubblewrap makes one.
    Sandbox,
    /// Any other pid namespace.
    #[serde(other)]
    Container,
}

/// Where processes run: one pid namespace of one boot.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub kind: Kind,
    /// 0 if it cannot be read.
    pub boot: u64,
    pub namespace: u64,
    /// When the namespace's first process started, since its number is soon used again.
    pub since: u64,
}

impl Place {
    pub fn is(&self, other: &Self) -> bool {
        (self.boot, self.namespace, self.since) == (other.boot, other.namespace, other.since)
    }

    pub fn folder_name(&self) -> String {
        format!("{:x}-{}-{}", self.boot, self.namespace, self.since)
    }
}

/// What outlasts a reboot.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Names {
    pub host: String,
    pub machine_id: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    pub place: Place,
    /// The first release wrote no owner. Its place is known from its lock and its records.
    pub names: Option<Names>,
}

/// What can be told of a folder from anywhere.
pub trait Folder {
    fn owner(&self) -> Option<&Owner>;
    /// A daemon or a keeper holds a lock in it, or is about to.
    fn is_in_use(&self) -> bool;
    /// We run under one of its leases.
    fn has_our_lease(&self) -> bool;
    /// It has a daemon that can see our processes.
    fn serves_us(&self) -> bool;
    /// It has records for which no lock speaks: those without a keeper, and those of another boot.
    fn may_have_processes(&self) -> bool;
    fn unused_for(&self) -> Duration;
}

#[derive(Debug, PartialEq, Eq)]
pub enum Choice<'a, F> {
    /// It is ours, or becomes so.
    Own(&'a F),
    /// It belongs to a place around ours. Its daemon serves us, and we never start one in it.
    Outer(&'a F),
    New,
}

pub fn choose<'a, F: Folder>(here: &Place, names: &Names, awake: Awake, folders: &'a [F]) -> Choice<'a, F> {
    let mut owned: Vec<(&F, &Owner)> = folders.iter().filter_map(|it| Some((it, it.owner()?))).collect();
    let has_our_name = |owner: &Owner| owner.names.as_ref().is_none_or(|theirs| theirs.host == names.host);
    // The innermost of several places around ours is the youngest.
    owned.sort_by_key(|(_, owner)| (!has_our_name(owner), std::cmp::Reverse(owner.place.since)));
    let find = |is_it: &dyn Fn(&F, &Owner) -> bool| owned.iter().find(|it| is_it(it.0, it.1)).map(|it| it.0);

    if let Some(own) = find(&|_, owner| owner.place.is(here)) {
        return Choice::Own(own);
    }
    let is_around = |folder: &F, owner: &Owner| {
        let is_this_boot = here.boot == 0 || owner.place.boot == here.boot;
        let is_our_host = || here.kind == Kind::Sandbox && has_our_name(owner) && folder.serves_us();
        here.kind != Kind::Machine && is_this_boot && (is_our_host() || folder.has_our_lease())
    };
    let outer = find(&is_around).or(folders.first().filter(|_| here.boot == 0));
    // A copy of a machine has all its names, so the locks have the last word.
    let former = || find(&|folder, owner| was_ours(here, names, awake, folder, owner) && !folder.is_in_use());
    let free = || folders.iter().find(|folder| is_free(here, *folder));
    outer.map(Choice::Outer).or_else(|| former().or_else(free).map(Choice::Own)).unwrap_or(Choice::New)
}

/// Before a reboot, or before this container was started again.
fn was_ours(here: &Place, ours: &Names, awake: Awake, folder: &impl Folder, owner: &Owner) -> bool {
    let is_alike = match &owner.names {
        None => (owner.place.kind == Kind::Machine) == (here.kind == Kind::Machine),
        Some(theirs) if owner.place.kind != here.kind || theirs.machine_id != ours.machine_id => false,
        Some(theirs) if theirs.host == ours.host => true,
        // Machines that start from one image share an id, but only a renamed one fell silent before we booted.
        Some(_) => here.kind == Kind::Machine && ours.machine_id.is_some() && folder.unused_for() >= awake,
    };
    // Within one boot, a container is known to have gone only if we now have its number.
    let may_be_idle = owner.place.boot == here.boot && owner.place.namespace != here.namespace;
    is_alike && !(may_be_idle && folder.may_have_processes())
}

/// A sandbox does not come back, and the first release may have last run in one.
fn is_free(here: &Place, folder: &impl Folder) -> bool {
    folder.owner().is_none_or(|Owner { place, names }| {
        let may_be_sandbox = place.kind == Kind::Sandbox || (names.is_none() && place.kind != Kind::Machine);
        may_be_sandbox && place.boot == here.boot && !folder.may_have_processes() && !folder.is_in_use()
    })
}

/// Whether the folder of another place can go. `keep` is how long closed leases are kept.
pub fn is_abandoned(folder: &impl Folder, keep: Duration) -> bool {
    let unused_for = folder.unused_for();
    if unused_for < keep.max(LEAST_KEEP) || folder.is_in_use() {
        return false;
    }
    let is_machine = folder.owner().is_some_and(|owner| owner.place.kind == Kind::Machine);
    !folder.may_have_processes() || (!is_machine && unused_for >= KEEP_IN_DOUBT)
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_hours(1);
    const HOST: Place = Place { kind: Kind::Machine, boot: 1, namespace: 1, since: 0 };
    const REBOOTED: Place = Place { boot: 2, ..HOST };
    const CONTAINER: Place = Place { kind: Kind::Container, boot: 1, namespace: 2, since: 5 };
    const SANDBOX: Place = Place { kind: Kind::Sandbox, boot: 1, namespace: 3, since: 9 };

    #[derive(Debug, Clone, Default, PartialEq, Eq)]
    struct Fake {
        owner: Option<Owner>,
        is_in_use: bool,
        serves_us: bool,
        has_our_lease: bool,
        may_have_processes: bool,
        unused_for: Duration,
    }

    impl Folder for Fake {
        fn owner(&self) -> Option<&Owner> {
            self.owner.as_ref()
        }
        fn is_in_use(&self) -> bool {
            self.is_in_use
        }
        fn has_our_lease(&self) -> bool {
            self.has_our_lease
        }
        fn serves_us(&self) -> bool {
            self.serves_us
        }
        fn may_have_processes(&self) -> bool {
            self.may_have_processes
        }
        fn unused_for(&self) -> Duration {
            self.unused_for
        }
    }

    fn names(host: &str, id: &str) -> Names {
        Names { host: host.to_owned(), machine_id: Some(id.to_owned()) }
    }

    fn idle(place: Place) -> Fake {
        Fake { owner: Some(Owner { place, names: Some(names("a", "1")) }), ..Fake::default() }
    }

    fn serving(place: Place) -> Fake {
        Fake { is_in_use: true, serves_us: true, ..idle(place) }
    }

    fn choice<'a>(here: &Place, folders: &'a [Fake]) -> Choice<'a, Fake> {
        choose(here, &names("a", "1"), HOUR, folders)
    }

    #[test]
    fn a_place_keeps_its_folder_whatever_it_is_called_or_confined_by() {
        let folders = [serving(CONTAINER), serving(HOST)];
        assert_eq!(choose(&HOST, &names("b", "2"), HOUR, &folders), Choice::Own(&folders[1]));
        assert_eq!(choice(&Place { kind: Kind::Sandbox, ..CONTAINER }, &folders), Choice::Own(&folders[0]));
    }

    #[test]
    fn a_folder_of_nobodys_or_of_a_sandbox_that_has_gone_goes_to_the_first_comer() {
        for folders in [[Fake::default()], [idle(Place { namespace: 8, ..SANDBOX })]] {
            for place in [HOST, CONTAINER, SANDBOX] {
                assert_eq!(choice(&place, &folders), Choice::Own(&folders[0]));
            }
        }
        assert_eq!(choice(&HOST, &[serving(SANDBOX)]), Choice::New);
        assert_eq!(choice(&HOST, &[Fake { may_have_processes: true, ..idle(SANDBOX) }]), Choice::New);
    }

    #[test]
    fn a_container_shares_with_neither_its_host_nor_one_that_may_still_have_processes() {
        let next = Place { namespace: 7, since: 6, ..CONTAINER };
        for other in [serving(CONTAINER), Fake { may_have_processes: true, ..idle(CONTAINER) }] {
            assert_eq!(choice(&next, &[serving(HOST), other]), Choice::New);
        }
        assert_eq!(choice(&Place { boot: 2, ..CONTAINER }, &[idle(HOST)]), Choice::New);
        assert_eq!(choice(&REBOOTED, &[idle(CONTAINER)]), Choice::New);
    }

    #[test]
    fn a_container_that_is_started_again_under_its_name_finds_its_folder() {
        let next = Place { since: 6, ..CONTAINER };
        let folders = [idle(HOST), Fake { may_have_processes: true, ..idle(CONTAINER) }];
        assert_eq!(choice(&next, &folders), Choice::Own(&folders[1]));
        assert_eq!(choose(&next, &names("b", "1"), HOUR, &folders), Choice::New);
    }

    #[test]
    fn what_runs_under_a_lease_stays_with_that_leases_folder() {
        let folders = [Fake { is_in_use: true, has_our_lease: true, ..idle(HOST) }];
        for place in [CONTAINER, SANDBOX] {
            assert_eq!(choose(&place, &names("box", "1"), HOUR, &folders), Choice::Outer(&folders[0]));
        }
        assert_eq!(choice(&REBOOTED, &folders), Choice::New);
    }

    #[test]
    fn another_boot_is_a_reboot_only_with_the_same_names_and_no_lock_held() {
        let folders = [idle(HOST)];
        assert_eq!(choice(&REBOOTED, &folders), Choice::Own(&folders[0]));
        assert_eq!(choice(&REBOOTED, &[serving(HOST)]), Choice::New);
        for other in [names("a", "2"), names("b", "1")] {
            assert_eq!(choose(&REBOOTED, &other, HOUR, &folders), Choice::New);
        }
    }

    #[test]
    fn a_renamed_machine_finds_its_folder_and_prefers_one_of_its_own_name() {
        let old = Fake { unused_for: 2 * HOUR, ..idle(HOST) };
        let own = Owner { place: Place { boot: 3, ..HOST }, names: Some(names("b", "1")) };
        let folders = [old, Fake { owner: Some(own), ..Fake::default() }];
        assert_eq!(choose(&REBOOTED, &names("b", "1"), HOUR, &folders[..1]), Choice::Own(&folders[0]));
        assert_eq!(choose(&REBOOTED, &names("b", "1"), HOUR, &folders), Choice::Own(&folders[1]));
    }

    #[test]
    fn what_the_first_release_left_goes_to_a_place_of_the_same_kind() {
        let left_by = |place| [Fake { owner: Some(Owner { place, names: None }), ..Fake::default() }];
        let (of_host, of_container) = (left_by(HOST), left_by(CONTAINER));
        assert_eq!(choice(&REBOOTED, &of_host), Choice::Own(&of_host[0]));
        assert_eq!(choice(&CONTAINER, &of_host), Choice::New);
        assert_eq!(
            choice(&Place { namespace: 7, ..CONTAINER }, &of_container),
            Choice::Own(&of_container[0])
        );
    }

    #[test]
    fn a_sandbox_uses_the_innermost_daemon_that_sees_it() {
        let folders = [serving(HOST), serving(CONTAINER)];
        assert_eq!(choice(&SANDBOX, &folders), Choice::Outer(&folders[1]));
        let beside = [serving(HOST), Fake { serves_us: false, ..serving(CONTAINER) }];
        assert_eq!(choice(&SANDBOX, &beside), Choice::Outer(&beside[0]));
        assert_eq!(choice(&SANDBOX, &[idle(HOST), serving(REBOOTED)]), Choice::New);
        assert_eq!(choose(&SANDBOX, &names("box", "1"), HOUR, &folders), Choice::New);
    }

    #[test]
    fn a_folder_is_abandoned_once_nothing_in_it_could_matter() {
        let old = |place, hours: u32| Fake { unused_for: hours * HOUR, ..idle(place) };
        let registered = |place, hours| Fake { may_have_processes: true, ..old(place, hours) };
        for (folder, expected) in [
            (old(CONTAINER, 71), false),
            (old(CONTAINER, 73), true),
            (old(HOST, 73), true),
            (Fake { is_in_use: true, ..old(CONTAINER, 9999) }, false),
            (registered(CONTAINER, 73), false),
            (registered(CONTAINER, 9999), true),
            (registered(HOST, 9999), false),
        ] {
            assert_eq!(is_abandoned(&folder, 72 * HOUR), expected, "{folder:?}");
        }
        assert!(!is_abandoned(&idle(CONTAINER), Duration::ZERO));
    }
}

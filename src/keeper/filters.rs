//! Watching for filters that outlive a command, such as the `tee` of `> >(tee log)`.

use std::time::Duration;

use ostler_core::model::time::Awake;
use ostler_core::tree::filters::{Leftover, Progress};
use ostler_os::senses::SystemSenses;
use ostler_os::{clock, pipes, process};

use super::own_lease::OwnLease;

const LOOK_PERIOD: Duration = Duration::from_millis(50);
/// For how long at a time the daemon is asked not to take the keeper for stuck.
const EXTENSION: Duration = Duration::from_secs(10);

pub struct Filters {
    /// The command's own input, which every leftover may have inherited.
    input: Option<u64>,
    watch: Option<Watch>,
}

struct Watch {
    progress: Progress,
    next_look: Awake,
    has_seen_work: bool,
}

impl Filters {
    /// Call it while standard input is still the caller's.
    pub fn new() -> Self {
        Self { input: pipes::own_input(), watch: None }
    }

    pub fn watch_from(&mut self, next_look: Awake) {
        self.watch = Some(Watch { progress: Progress::since(next_look), next_look, has_seen_work: false });
    }

    pub fn give_up(&mut self) {
        self.watch = None;
    }

    /// When the next look is due, for as long as there may be a filter at work.
    pub fn due(&self) -> Option<Awake> {
        self.watch.as_ref().map(|watch| watch.next_look)
    }

    pub fn are_at_work(&self) -> bool {
        self.watch.as_ref().is_some_and(|watch| watch.has_seen_work)
    }

    pub fn look_if_due(&mut self, own: &mut OwnLease, is_held_up: bool) {
        let now = clock::awake();
        let Some(mut watch) = self.watch.take_if(|watch| watch.next_look <= now) else { return };
        let snapshot = own.snapshot(own.order());
        let leftover = |process: ostler_core::model::process::Process| {
            let mut pipes = pipes::of(process.id);
            pipes.inputs.retain(|pipe, _| Some(*pipe) != self.input);
            let arguments = if pipes.inputs.is_empty() { Vec::new() } else { process::arguments(process.id) };
            Leftover { process, pipes, arguments }
        };
        let leftovers: Vec<_> = snapshot.members.into_iter().chain(snapshot.awaited).map(leftover).collect();
        let is_at_work = watch.progress.observe(&leftovers, is_held_up, now);
        if !is_at_work && !watch.progress.is_too_early(&SystemSenses::default(), &leftovers, now) {
            return;
        }
        (watch.next_look, watch.has_seen_work) =
            (clock::awake() + LOOK_PERIOD, watch.has_seen_work || is_at_work);
        self.watch = Some(watch);
        let asked_until = own.lease().command().and_then(|command| command.filters_until);
        if asked_until.is_none_or(|until| until < now + EXTENSION / 2) {
            own.note(|command| command.filters_until = Some(now + EXTENSION));
            own.publish();
        }
    }
}

//! Telling a filter that is still working through a command's output from any other leftover.
//!
//! A filter reads a pipe that only other filters can still write to, so its work has an end. A server
//! that was given its input through a pipe looks the same, and is told apart by getting no further.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::hosts::is_go_between;
use crate::model::process::{Process, ProcessId};
use crate::model::time::Awake;
use crate::tree::senses::Senses;

/// How long filters may do nothing, as when one waits for a server to take what it has read.
const PAUSE: Duration = Duration::from_secs(5);
/// How long they may work on what they have read.
const LONGEST_WORK: Duration = Duration::from_secs(60);
/// Any other reader counts only while it catches up, at least this often.
const CATCHING_UP: Duration = Duration::from_secs(1);
/// One that has caught up gets this long, since its writer may be just about to exit.
const WRITER_EXIT: Duration = Duration::from_millis(250);
/// How long a filter may wait for its first turn on a processor.
const STARTING: Duration = Duration::from_secs(2);
/// An idle server's timers take less.
const LEAST_WORK: Duration = Duration::from_millis(30);
const INTERPRETERS: [&str; 9] = ["python", "node", "ruby", "perl", "php", "sh", "bash", "dash", "zsh"];

/// The pipes of one process, each under a number of its own.
#[derive(Debug, Clone, Default)]
pub struct Pipes {
    /// Its standard input and its named pipes, with the bytes that wait in each.
    pub inputs: BTreeMap<u64, u64>,
    pub outputs: BTreeSet<u64>,
    /// To anywhere, by itself and the children that it has waited for.
    pub written_bytes: u64,
}

pub struct Leftover {
    pub process: Process,
    pub pipes: Pipes,
    pub arguments: Vec<String>,
}

impl Leftover {
    /// As in `python3 - <<END`, where the input is a program and no output of the command.
    fn runs_its_input(&self) -> bool {
        let name = self.process.name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
        let operand = self.arguments.iter().skip(1).find(|word| *word == "-" || !word.starts_with('-'));
        INTERPRETERS.contains(&name) && operand.is_none_or(|word| word == "-")
    }
}

/// What changes while filters work, apart from their processor time.
#[derive(Debug, Default, PartialEq)]
struct Traces {
    processes: Vec<ProcessId>,
    unread_bytes: u64,
    written_bytes: u64,
}

#[derive(Debug)]
pub struct Progress {
    began: Awake,
    traces: Traces,
    cpu_time: Duration,
    worked_at: Awake,
    least_unread: u64,
    read_at: Awake,
}

impl Progress {
    pub fn since(exit: Awake) -> Self {
        let (traces, cpu_time) = Default::default();
        Self { began: exit, traces, cpu_time, worked_at: exit, least_unread: u64::MAX, read_at: exit }
    }

    /// Whether a shell's child has yet to get a processor, and so to take the pipe that would make it a filter.
    pub fn is_too_early(&self, senses: &impl Senses, leftovers: &[Leftover], now: Awake) -> bool {
        let is_unstarted =
            |it: &Process| it.cpu_time.is_zero() && is_go_between(it) && senses.manner(it.id).is_runnable;
        now < self.began + STARTING && leftovers.iter().any(|it| is_unstarted(&it.process))
    }

    /// Returns whether a filter is at work. `is_held_up` says that the caller is behind with reading.
    pub fn observe(&mut self, leftovers: &[Leftover], is_held_up: bool, now: Awake) -> bool {
        let (filters, unread) = (among(leftovers, &self.traces.processes), unread_by(leftovers));
        if unread < self.least_unread || (is_held_up && !filters.is_empty()) {
            (self.least_unread, self.read_at) = (unread, now);
        }
        if filters.is_empty() {
            let patience = if unread > 0 { CATCHING_UP } else { WRITER_EXIT };
            return leftovers.iter().any(|it| !it.pipes.inputs.is_empty()) && now < self.read_at + patience;
        }
        let traces = Traces {
            processes: filters.iter().map(|it| it.process.id).collect(),
            unread_bytes: unread_by(filters.iter().copied()),
            written_bytes: filters.iter().map(|it| it.pipes.written_bytes).sum(),
        };
        let cpu_time: Duration = filters.iter().map(|it| it.process.cpu_time).sum();
        if is_held_up || traces != self.traces || cpu_time >= self.cpu_time + LEAST_WORK {
            (self.traces, self.cpu_time, self.worked_at) = (traces, cpu_time, now);
        }
        now < self.worked_at + PAUSE && now < self.read_at + LONGEST_WORK
    }
}

fn unread_by<'a>(readers: impl IntoIterator<Item = &'a Leftover>) -> u64 {
    let pipes: BTreeMap<_, _> = readers.into_iter().flat_map(|it| &it.pipes.inputs).collect();
    pipes.into_values().sum()
}

/// The filters, with their children. One that is `known` stays one, since it may close its input before it is done.
fn among<'a>(leftovers: &'a [Leftover], known: &[ProcessId]) -> Vec<&'a Leftover> {
    let (mut filters, mut others) = (Vec::new(), Vec::from_iter(leftovers));
    loop {
        let fed: BTreeSet<u64> = others.iter().flat_map(|it| &it.pipes.outputs).copied().collect();
        let parents: BTreeSet<u32> = filters.iter().map(|it: &&Leftover| it.process.id.pid).collect();
        let is_filter = |it: &mut &Leftover| {
            known.contains(&it.process.id)
                || parents.contains(&it.process.parent)
                || (it.pipes.inputs.keys().any(|pipe| !fed.contains(pipe)) && !it.runs_its_input())
        };
        let count = filters.len();
        filters.extend(others.extract_if(.., is_filter));
        if filters.len() == count {
            return filters;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{FakeWorld, at, process};
    use crate::tree::senses::Manner;

    fn leftover(pid: u32, line: &str, input: Option<(u64, u64)>, output: Option<u64>) -> Leftover {
        let arguments: Vec<String> = line.split(' ').map(str::to_owned).collect();
        let pipes = Pipes {
            inputs: input.into_iter().collect(),
            outputs: output.into_iter().collect(),
            written_bytes: 0,
        };
        Leftover { process: process(pid, 1, &arguments[0]), pipes, arguments }
    }

    /// The first second at which nothing counts as being at work.
    fn given_up_at(is_held_up: bool, leftovers: impl Fn(u64) -> Vec<Leftover>) -> Option<u64> {
        let mut progress = Progress::since(at(0).awake);
        (0..1000).find(|second| !progress.observe(&leftovers(*second), is_held_up, at(*second).awake))
    }

    #[test]
    fn a_chain_of_filters_is_found_and_one_that_a_server_feeds_is_not() {
        let leftovers = [
            leftover(2, "gzip", Some((11, 0)), None),
            leftover(3, "tee log", Some((10, 0)), Some(11)),
            leftover(4, "server", None, Some(12)),
            leftover(5, "tee log", Some((12, 0)), None),
            leftover(6, "python3.12 -u - 8080", Some((13, 0)), None),
            leftover(7, "python3.12 -u filter.py", Some((14, 0)), None),
        ];
        assert_eq!(among(&leftovers, &[]).iter().map(|it| it.process.id.pid).collect::<Vec<_>>(), [3, 7, 2]);
    }

    #[test]
    fn a_filter_counts_for_as_long_as_it_reads_and_a_minute_more_if_it_works() {
        let busy = |unread: u64, second| {
            let mut filter = leftover(2, "xz", Some((10, unread)), None);
            filter.process.cpu_time = at(second).awake;
            vec![filter]
        };
        assert_eq!(given_up_at(false, |second| busy(0, second)), Some(60));
        assert_eq!(given_up_at(false, |second| busy(300_u64.saturating_sub(second), second)), Some(360));
    }

    #[test]
    fn a_shell_that_has_not_run_yet_is_waited_for_and_a_busy_one_is_not() {
        let mut world = FakeWorld::default();
        world.manners.insert(2, Manner { is_runnable: true, ..Manner::default() });
        let is_too_early = |name, cpu_seconds, second| {
            let mut child = leftover(2, name, None, None);
            child.process.cpu_time = at(cpu_seconds).awake;
            Progress::since(at(0).awake).is_too_early(&world, &[child], at(second).awake)
        };
        assert!(is_too_early("bash", 0, 1));
        assert_eq!(
            [is_too_early("bash", 0, 2), is_too_early("bash", 1, 1), is_too_early("node", 0, 1)],
            [false; 3]
        );
    }

    #[test]
    fn one_that_closes_its_input_is_still_a_filter() {
        let closing = |second| vec![leftover(2, "wc", (second == 0).then_some((10, 0)), None)];
        assert_eq!(given_up_at(false, closing), Some(5));
    }

    #[test]
    fn an_idle_one_is_soon_given_up_unless_it_waits_for_the_caller() {
        let idle = |unread| move |_| vec![leftover(2, "server", Some((10, unread)), None)];
        assert_eq!([given_up_at(false, idle(0)), given_up_at(false, idle(9))], [Some(5); 2]);
        assert_eq!(given_up_at(true, idle(9)), None);
    }

    #[test]
    fn one_that_a_server_feeds_counts_only_while_it_catches_up() {
        let fed = |unread| {
            vec![leftover(2, "server", None, Some(10)), leftover(3, "tee", Some((10, unread)), None)]
        };
        assert_eq!(given_up_at(true, |_| fed(9)), Some(1));
        assert_eq!(given_up_at(false, |second| fed(9_u64.saturating_sub(second))), Some(10));
        assert_eq!(given_up_at(false, |_| fed(0)), Some(1));
    }
}

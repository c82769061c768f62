//! The policy on simulated workloads.

use proptest::prelude::*;

use super::admission::MAX_OVERTAKEN;
use super::simulation::Step::{Lock, Resize, Sleep, Work};
use super::simulation::{MIB, Machine, Script, Step};
use super::*;
use crate::fixtures::seeded;
use crate::guard::memory::Reading;

/// 1000 MiB of it are above the reserve, and 64 MiB is small.
fn machine() -> Machine {
    Machine::new(4096, 1328)
}

fn script(name: u64, steps: &[Step]) -> Script {
    Script { name: (name, 0), steps: steps.to_vec(), ..Script::default() }
}

fn job(name: u64, size: u64, work: u64) -> Script {
    script(name, &[Resize { to: size, over: 2000 }, Work(work)])
}

fn arriving(arrives_ms: u64, script: Script) -> Script {
    Script { arrives_ms, ..script }
}

fn delays(machine: &Machine) -> Vec<Duration> {
    machine.runs.iter().map(|run| run.waited + run.suspended).collect()
}

#[test]
fn six_that_allocate_late_all_finish_where_three_fit() {
    let late = |name| script(name, &[Sleep(8000), Resize { to: 320, over: 1000 }, Work(3000)]);
    let (mut machine, scripts) = (machine(), [0, 1, 2, 3, 4, 5].map(late));
    machine.run(&scripts);
    assert_eq!(machine.lost(), 0);
    assert!(machine.runs.iter().all(|run| run.waited.is_zero()) && machine.runs[0].suspended.is_zero());

    let took = machine.run(&scripts);
    assert_eq!((machine.lost(), took.as_secs()), (0, 24));
    assert!(machine.runs.iter().all(|run| run.suspended.is_zero()));
}

#[test]
fn six_builds_in_six_directories_where_two_fit_come_close_to_the_ideal() {
    let build = |directory| Script { name: (0, directory), ..job(0, 390, 1000) };
    let (mut machine, scripts) = (machine(), [0, 1, 2, 3, 4, 5].map(build));
    for most in [1.25, 1.02] {
        let ratio = machine.run(&scripts).as_secs_f64() / 9.0;
        assert!(ratio <= most && machine.lost() == 0, "{ratio}");
    }
}

#[test]
fn commands_take_turns_under_their_sessions_cap_and_hold_up_no_other_session() {
    let capped = |name| Script { cap: Some(1000), ..job(name, 400, 1000) };
    let free = Script { session: 1, ..arriving(500, job(9, 2000, 1000)) };
    let (mut machine, scripts) =
        (Machine::new(4096, 4000), [capped(0), capped(1), capped(2), capped(3), free]);
    for _ in 0..2 {
        machine.run(&scripts);
        assert_eq!(machine.lost(), 0);
    }
    assert_eq!(
        delays(&machine).iter().map(Duration::is_zero).collect::<Vec<_>>(),
        [true, true, false, false, true]
    );
}

#[test]
fn six_that_are_small_for_the_machine_take_turns_under_a_small_cap() {
    for (size, cap) in [(100, 350), (400, 1400)] {
        for over in [300, 1500] {
            let steps = [Resize { to: size, over }, Work(2000)];
            let scripts = [0, 1, 2, 3, 4, 5].map(|name| Script { cap: Some(cap), ..script(name, &steps) });
            let mut machine = Machine::new(24_576, 20_000);
            machine.run(&scripts);
            assert_eq!(machine.lost(), 0, "{size} MiB in {over} ms");
        }
    }
}

#[test]
fn two_that_take_a_quarter_of_what_is_free_are_not_held_on_a_guess() {
    for total in [2048, 8192, 24_576] {
        let mut machine = Machine::new(total, 1946);
        machine.run(&[job(0, 270, 5000), job(1, 270, 5000)]);
        assert_eq!(delays(&machine), [Duration::ZERO; 2], "on {total} MiB");
    }
}

#[test]
fn a_machine_that_always_sits_at_a_tenth_free_delays_nothing_that_fits() {
    let mut machine = Machine::new(32_768, 3276);
    machine.run(&[job(0, 300, 5000), job(1, 300, 5000), job(2, 100, 5000)]);
    assert_eq!(delays(&machine), [Duration::ZERO; 3]);
}

#[test]
fn sessions_take_turns_however_much_each_has_queued() {
    let of = |session, arrives| Script { session, ..arriving(arrives, job(0, 700, 1000)) };
    let scripts = [of(0, 0), of(0, 0), of(0, 0), of(0, 0), of(1, 100), of(1, 100), of(2, 200)];
    let mut machine = machine().knowing(&scripts);
    machine.run(&scripts);
    assert_eq!(machine.starts(), [0, 1, 4, 6, 2, 5, 3]);
}

#[test]
fn a_large_command_is_overtaken_only_so_often() {
    let stream = (0..20).map(|at| Script { session: at, ..arriving(at * 1500, job(0, 300, 1000)) });
    let scripts: Vec<Script> =
        stream.chain([Script { session: 99, ..arriving(100, job(1, 900, 0)) }]).collect();
    let mut machine = machine().knowing(&scripts);
    machine.run(&scripts);
    assert_eq!(machine.starts().iter().position(|at| *at == 20), Some(1 + MAX_OVERTAKEN as usize));
}

#[test]
fn a_command_too_large_for_the_machine_runs_alone_with_a_warning() {
    let scripts = [job(0, 200, 0), job(1, 900, 0), arriving(3000, job(0, 200, 0))];
    let mut machine = machine().knowing(&[job(0, 200, 0), job(1, 2000, 0)]);
    machine.run(&scripts);
    let [first, large, last] = &machine.runs[..] else { panic!() };
    assert!(first.ended <= large.started && large.ended <= last.started);
    assert!(large.warning.as_ref().unwrap().contains("took 2.0 GiB"));
    assert_eq!((&first.warning, &last.warning), (&None, &None));
}

#[test]
fn a_suspended_command_that_holds_a_lock_is_resumed_for_the_one_that_needs_it() {
    let grow = |to| Resize { to, over: 2000 };
    let mut machine = machine();
    let took = machine.run(&[script(0, &[grow(450), Lock]), script(1, &[Lock, grow(450), Work(1000)])]);
    assert!(machine.runs[1].suspended >= STALL && took < 2 * STALL, "{took:?}");
    assert_eq!(machine.lost(), 0);
}

#[test]
fn a_queued_command_starts_once_those_that_run_have_rested_for_long() {
    let scripts = [script(0, &[Resize { to: 700, over: 1000 }, Sleep(600_000)]), job(1, 100, 0)];
    let mut machine = machine().knowing(&[scripts[0].clone(), job(1, 700, 0)]);
    machine.run(&scripts);
    assert!((REST..REST + STALL).contains(&machine.runs[1].waited));
}

#[test]
fn a_command_that_never_ends_holds_others_back_for_a_bounded_time() {
    let endless = job(0, 700, 4_000_000);
    let scripts = [endless.clone(), job(1, 200, 0)];
    let mut machine = machine().knowing(&[endless, job(1, 700, 0)]);
    machine.run(&scripts);
    let run = &machine.runs[1];
    assert_eq!([run.waited, run.suspended].map(|it| it.as_secs()), [LONGEST_HOLD.as_secs(); 2]);
}

#[test]
fn a_server_is_never_suspended_however_young() {
    let mut machine = machine();
    machine.run(&[job(0, 600, 0), Script { is_server: true, ..arriving(100, job(1, 600, 3000)) }]);
    assert_eq!(machine.lost(), 0);
    assert!(!machine.runs[0].suspended.is_zero() && machine.runs[1].suspended.is_zero());
}

#[test]
fn one_that_begins_to_grow_late_is_the_young_one() {
    let mut machine = machine();
    machine.run(&[script(0, &[Sleep(1500), Resize { to: 900, over: 2000 }]), job(1, 900, 1000)]);
    assert_eq!((machine.lost(), machine.runs[1].suspended), (0, Duration::ZERO));
}

#[test]
fn a_runaway_among_small_commands_is_left_to_the_rescue() {
    let mut machine = machine();
    machine.run(&[job(0, 30, 9000), job(1, 30, 9000), job(2, 5000, 0)]);
    assert_eq!((machine.lost(), delays(&machine)), (1, vec![Duration::ZERO; 3]));
}

/// Up to eight commands of up to `largest` MiB, which rest, grow, work, shrink and grow again.
fn workloads(largest: u64) -> impl Strategy<Value = Vec<Script>> {
    let phase = (0..=largest, 1000..4000_u64, 0..3000_u64, 0..1500_u64);
    let steps = |(to, over, work, sleep)| [Sleep(sleep), Resize { to, over }, Work(work)];
    let command = (0..3_u64, 0..4000_u64, prop::collection::vec(phase.prop_map(steps), 1..4));
    prop::collection::vec(command, 2..=8).prop_map(|commands| {
        let script = |((session, arrives_ms, phases), name): ((_, _, Vec<[Step; 3]>), _)| Script {
            session,
            arrives_ms,
            ..script(name, phases.as_flattened())
        };
        commands.into_iter().zip(0..).map(script).collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..seeded() })]

    #[test]
    fn every_known_command_that_fits_alone_finishes(scripts in workloads(1000)) {
        let mut machine = machine().knowing(&scripts);
        machine.run(&scripts);
        prop_assert_eq!(machine.lost(), 0);
    }

    /// No policy that starts unknown commands at once can promise all of the room to each.
    #[test]
    fn every_unknown_command_that_fits_in_two_fifths_of_the_room_finishes(scripts in workloads(400)) {
        let mut machine = machine();
        machine.run(&scripts);
        prop_assert_eq!(machine.lost(), 0);
        prop_assert!(machine.runs.iter().all(|run| run.waited.is_zero()));
    }

    #[test]
    fn known_and_unknown_commands_finish_together(scripts in workloads(400), known in 1..4_usize) {
        let mut machine = machine().knowing(&scripts[..known.min(scripts.len())]);
        machine.run(&scripts);
        prop_assert_eq!(machine.lost(), 0);
    }

    #[test]
    fn none_waits_while_the_machine_has_room_for_it(scripts in workloads(1000)) {
        let mut machine = machine().knowing(&scripts);
        machine.run_watched(&scripts, |machine| {
            let (queued, started): (Vec<_>, Vec<_>) =
                machine.runs.iter().filter(|run| run.is_live()).partition(|run| run.hold == Some(Hold::Waiting));
            let to_come: u64 = started.iter().map(|run| run.script.peak() - run.held).sum();
            // Room is saved up only for a command that has seen so many others start.
            let is_owed = |arrives_ms| {
                let since = Some(Duration::from_millis(arrives_ms));
                machine.runs.iter().filter(|run| run.started >= since).count() + 1 >= MAX_OVERTAKEN as usize
            };
            for run in &queued {
                let others = queued.iter().filter(|other| other.script.name != run.script.name);
                let owed = others.filter(|other| is_owed(other.script.arrives_ms));
                let saved_up: u64 = owed.map(|other| other.script.peak()).sum();
                assert!(run.script.peak() >= machine.room().small, "a small command waits");
                assert!(run.script.peak() + to_come + saved_up > machine.room().spare, "{:#?}", machine.runs);
            }
        });
    }

    #[test]
    fn with_room_nothing_is_delayed(scripts in workloads(1000)) {
        let peaks: u64 = scripts.iter().map(|script| script.peak() / MIB).sum();
        let mut machines = [Machine::new(4096, 328 + peaks).knowing(&scripts), Machine::new(65_536, 1024 + 3 * peaks)];
        for machine in &mut machines {
            machine.run(&scripts);
            prop_assert!(delays(machine).iter().all(Duration::is_zero));
        }
    }
}

#[test]
fn a_new_daemon_does_not_take_what_it_finds_for_growth() {
    let orders = |are_adopted: bool| {
        let (mut pacer, now) = (Pacer::default(), Duration::from_secs(1));
        let reading =
            Reading { total_bytes: 4096 * MIB, available_bytes: 600 * MIB, commit_available_bytes: None };
        let room = Room::new(&reading, &Default::default());
        let samples = ["a", "b"].map(|id| Sample {
            id: id.to_owned(),
            held_bytes: 900 * MIB,
            cpu_time: Duration::ZERO,
            cap: None,
        });
        for sample in &samples {
            let id = &sample.id;
            pacer.arrive(
                Arrival {
                    id,
                    session: id,
                    text: id,
                    expected_bytes: None,
                    can_wait: false,
                    is_exempt: false,
                },
                now,
            );
            if are_adopted {
                pacer.adopt(sample);
            }
        }
        pacer.observe(&samples, room, now);
        pacer.plan(room, now).len()
    };
    assert_eq!((orders(false), orders(true)), (1, 0));
}

//! How much a runaway holds when the rescue stops it, beside an idle daemon and a busy one.
//!
//! The machine's memory is made up, in a mount namespace, so that nothing really runs out.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use ostler_os::process;

use crate::stage::{Owned, Stage};
use crate::timing::{mebibytes, spread, time};

const INSIDE: &str = "OSTLER_BENCH_MEMINFO";
/// Of 8 GiB. The rescue is due below 328 MiB, so once the runaway has 300.
const AVAILABLE: u64 = 628 << 20;
const RUNAWAY: &str = "import signal, time
signal.signal(signal.SIGUSR1, lambda *_: None)
print(flush=True)
signal.pause()
began, held = time.monotonic(), []
while len(held) < 1500:
    held.append(b'x' * (1 << 20))
    time.sleep(max(0, began + len(held) / 200 - time.monotonic()))";

pub fn all() {
    let Some(meminfo) = std::env::var_os(INSIDE) else { return enter_namespace() };
    let meminfo = File::options().write(true).open(meminfo).unwrap();
    set_available(&meminfo, 6 << 30);
    let stage = Stage::new();
    let measure = |what: &str, work: &(dyn Fn() + Sync)| {
        spread(what, 9, || beside(work, || peak(&stage, &meminfo)), mebibytes);
    };
    let rest = || std::thread::sleep(Duration::from_millis(20));
    measure("an idle daemon", &rest);

    let script = format!("{} kill", "a=(".repeat(30_000));
    measure("one that is asked about a script hard to parse", &|| {
        stage.ostler(&["gate", "bash", "--command", &script]).status().unwrap();
    });

    let crowd = ["start", "--wait", "0s", "--label", "crowd", "--", "sh", "-c"];
    let crowd = stage.json(&[&crowd[..], &["for i in $(seq 200); do sleep 600 & done; wait"]].concat());
    let (crowd, traced) = (crowd["id"].as_str().unwrap(), stage.pids_of("crowd", 201)[100].to_string());
    measure("an idle one with 200 processes", &rest);
    let tracer = Owned(stage.command("strace", &["-p", &traced]).spawn().unwrap());
    measure("one that freezes 200 processes, one under strace", &|| {
        ["freeze", "thaw"].into_iter().for_each(|verb| drop(stage.json(&[verb, crowd])));
    });
    drop(tracer);
    stage.json(&["release", crowd]);

    (0..1000).for_each(|_| drop(stage.json(&["start", "--wait", "0s", "--", "sleep", "600"])));
    measure("an idle one with 1,000 leases", &rest);
    measure("one that lists 1,000 leases", &|| _ = time(&mut stage.ostler(&["list"])));
}

fn enter_namespace() {
    let meminfo = tempfile::NamedTempFile::new().unwrap();
    let script = format!(
        "mount --bind ${INSIDE} /proc/meminfo && mount -t tmpfs none /sys/fs/cgroup && exec \"$0\" rescue"
    );
    let mut inside = Command::new("unshare");
    inside.args(["--map-root-user", "--mount", "sh", "-c", &script]).arg(std::env::current_exe().unwrap());
    time(inside.env(INSIDE, meminfo.path()));
}

/// One write of a fixed length, so that a reader never finds half a file.
fn set_available(meminfo: &File, bytes: u64) {
    let text = format!("MemTotal: {} kB\nMemAvailable: {:>12} kB\n", 8 << 20, bytes >> 10);
    meminfo.write_all_at(text.as_bytes(), 0).unwrap();
}

/// Repeats `work` for as long as `measure` takes.
fn beside<T>(work: &(dyn Fn() + Sync), measure: impl FnOnce() -> T) -> T {
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                work();
            }
        });
        let figure = measure();
        is_done.store(true, Ordering::Relaxed);
        figure
    })
}

/// The runaway takes 200 MiB a second, and the made-up memory shrinks with it.
fn peak(stage: &Stage, meminfo: &File) -> u64 {
    let started = stage.json(&["start", "--wait", "500ms", "--", "python3", "-IS", "-c", RUNAWAY]);
    let pid = started["processes"][0]["pid"].as_u64().unwrap().try_into().unwrap();
    set_available(meminfo, AVAILABLE);
    std::thread::sleep(Duration::from_secs(2));
    time(&mut stage.command("kill", &["-USR1", &format!("{pid}")]));
    let mut peak = 0;
    while let Some(runaway) = process::with_pid(pid) {
        peak = peak.max(runaway.resident_bytes);
        set_available(meminfo, AVAILABLE.saturating_sub(peak));
        std::thread::sleep(Duration::from_millis(2));
    }
    set_available(meminfo, 6 << 30);
    assert_eq!(stage.json(&["wait", started["id"].as_str().unwrap()])["stopped_by"], "memory_pressure");
    peak
}

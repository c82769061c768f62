//! What a person feels beside busy commands, and what those get done meanwhile.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread::sleep;
use std::time::{Duration, Instant};

use ostler_core::model::process::ProcessId;
use ostler_os::{clock, process};

use crate::stage::{Owned, Stage};
use crate::timing::{millis, report, time};

const ROUNDS: usize = 3;
/// A command yields after about a second.
const WARM_UP: Duration = Duration::from_secs(3);
/// A task begins this often however long it takes, so that the person asks the same of every rival.
const PERIOD: Duration = Duration::from_millis(200);
const TASKS: u32 = 25;
const RIVALS: [&str; 3] = ["on an idle machine", "beside them, unmanaged", "beside them, under ostler exec"];

type Task<'a> = (&'a str, &'a dyn Fn());

pub fn spinners() {
    let work = || {
        let until = clock::worked() + Duration::from_millis(20);
        while clock::worked() < until {}
    };
    beside(&Stage::new(), 8, "while [ ! -e end ]; do :; done", &[("20 ms of work", &work)]);
}

pub fn builds() {
    let stage = Stage::new();
    let function =
        |n| format!("int f{n}(int a) {{ for (int i = 0; i < a % {n}; i++) a = a * {n} + i; return a; }}\n");
    std::fs::write(stage.home.path().join("unit.c"), (1..300).map(function).collect::<String>()).unwrap();
    std::fs::write(
        stage.home.path().join("Makefile"),
        "all: a b c d\na b c d:\n\tcc -O2 -c unit.c -o /dev/null\n",
    )
    .unwrap();
    let files =
        "mkdir site && cd site && git init -q && for i in $(seq 2000); do echo $i >$i; done && git add .";
    time(&mut stage.command("sh", &["-c", files]));
    let port = (8000..9000).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap();
    stage.json(&["start", "--", "python3", "-m", "http.server", "-b", "127.0.0.1", &port.to_string()]);
    let status = || _ = time(&mut stage.command("git", &["-C", "site", "status"]));
    let page = || {
        let (mut server, mut page) = (TcpStream::connect(("127.0.0.1", port)).unwrap(), String::new());
        server
            .write_all(b"GET /site/ HTTP/1.0\r\n\r\n")
            .and_then(|()| server.read_to_string(&mut page))
            .unwrap();
        assert!(page.contains("2000"));
    };
    let script = "while [ ! -e end ]; do make -j4; done";
    beside(&stage, 4, script, &[("git status", &status), ("a server's page", &page)]);
}

/// Runs so many copies of a script, each in a process session of its own, until there is a file `end`.
fn beside(stage: &Stage, copies: usize, script: &str, tasks: &[Task]) {
    let mut times = vec![[const { Vec::new() }; 3]; tasks.len()];
    let mut shares = [0.0; 3];
    let end = stage.home.path().join("end");
    for rival in (0..ROUNDS).flat_map(|round| (0..3).map(move |place| (round + place) % 3)) {
        let start = |_| match rival {
            1 => Owned(stage.command("setsid", &["sh", "-c", script]).spawn().unwrap()),
            _ => Owned(stage.ostler(&["exec", "--", "sh", "-c", script]).spawn().unwrap()),
        };
        let mut commands: Vec<Owned> = (0..if rival == 0 { 0 } else { copies }).map(start).collect();
        sleep(if commands.is_empty() { PERIOD } else { WARM_UP });
        let worked = || commands.iter().map(|it| work_under(process::with_pid(it.0.id()).unwrap().id)).sum();
        let (before, began): (Duration, _) = (worked(), Instant::now());
        for turn in 1..=TASKS {
            for ((_, task), times) in tasks.iter().zip(&mut times) {
                let began = Instant::now();
                task();
                times[rival].push(began.elapsed());
            }
            sleep((PERIOD * turn).saturating_sub(began.elapsed()));
        }
        shares[rival] += worked().saturating_sub(before).div_duration_f64(began.elapsed());
        std::fs::write(&end, "").unwrap();
        commands.iter_mut().for_each(|command| assert!(command.0.wait().unwrap().success()));
        std::fs::remove_file(&end).unwrap();
    }
    for ((name, _), mut times) in tasks.iter().zip(times) {
        times.iter_mut().for_each(|times| times.sort_unstable());
        for (rival, own) in RIVALS.iter().zip(&times) {
            let [median, slow] = [50, 95].map(|percent| {
                let at = own.len() * percent / 100;
                format!("{:>10}  {:.2}×", millis(own[at]), own[at].div_duration_f64(times[0][at]))
            });
            report(
                format_args!("{name}, {rival}"),
                format_args!("{median} median; {slow} at the 95th percentile"),
            );
        }
    }
    report("the commands' processor time, over unmanaged", format_args!("{:.2}×", shares[2] / shares[1]));
}

/// Without that of ostler itself.
fn work_under(top: ProcessId) -> Duration {
    let own = process::read(top).filter(|it| !it.is_ostler()).map_or(Duration::ZERO, |it| it.cpu_time);
    own + process::Family::default()
        .children(top)
        .alive
        .iter()
        .map(|child| work_under(child.id))
        .sum::<Duration>()
}

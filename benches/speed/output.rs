//! The cost of carrying 500 MB of output.

use std::cell::Cell;
use std::fs::File;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::pueue::Pueue;
use crate::stage::Stage;
use crate::timing::{mebibytes, race, report, time};

pub const LINES: &str = "yes 'a line of output, about as long as one from a compiler' | head -c 500000000";
const ONE_LINE: &str = "head -c 500000000 /dev/zero | tr '\\0' x";
const ROUNDS: usize = 9;

pub fn into_pipe(stage: &Stage, writer: &mut Command) -> Duration {
    let began = Instant::now();
    let mut writer = writer.stdout(Stdio::piped()).spawn().unwrap();
    time(stage.command("cat", &[]).stdin(writer.stdout.take().unwrap()));
    assert!(writer.wait().unwrap().success());
    began.elapsed()
}

pub fn relay() {
    let stage = Stage::new();
    let into_pipe = |writer: &mut Command| into_pipe(&stage, writer);
    race(
        ROUNDS,
        &mut [
            ("500 MB into a pipe", &mut || into_pipe(&mut stage.command("sh", &["-c", LINES]))),
            ("through cat", &mut || into_pipe(&mut stage.command("sh", &["-c", &format!("{LINES} | cat")]))),
            ("through ostler exec", &mut || into_pipe(&mut stage.ostler(&["exec", "--", "sh", "-c", LINES]))),
        ],
    );
}

pub fn capture() {
    for (name, script) in
        [("500 MB of lines, redirected", LINES), ("500 MB in one line, redirected", ONE_LINE)]
    {
        let stage = Stage::new();
        let redirect = &mut || {
            let path = stage.home.path().join("redirected");
            let took = time(stage.command("sh", &["-c", script]).stdout(File::create(&path).unwrap()));
            std::fs::remove_file(path).unwrap();
            took
        };
        let pueue = Pueue::start(&stage);
        let by_tsp = &mut || {
            let took = time(&mut stage.command("tsp", &["-f", "sh", "-c", script]));
            let file = stage.command("tsp", &["-o"]).stdout(Stdio::piped()).output().unwrap().stdout;
            std::fs::remove_file(String::from_utf8(file).unwrap().trim()).unwrap();
            took
        };
        let by_pueue = &mut || pueue.run(script);
        // The shell's parent is the keeper.
        let (script, peak) = (format!("{script}; grep VmHWM /proc/$PPID/status > peak"), Cell::new(0));
        let capture = &mut || {
            let took = time(&mut stage.ostler(&["start", "--wait", "1h", "--", "sh", "-c", &script]));
            let line = std::fs::read_to_string(stage.home.path().join("peak")).unwrap();
            peak.set(peak.get().max(line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap() << 10));
            took
        };
        race(
            ROUNDS,
            &mut [
                (name, redirect),
                ("captured by tsp", by_tsp),
                ("captured by pueue", by_pueue),
                ("captured by ostler start", capture),
            ],
        );
        time(&mut stage.command("tsp", &["-K"]));
        report("the keeper's peak resident memory", mebibytes(peak.get()));
    }
}

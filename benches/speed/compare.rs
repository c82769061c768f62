//! This build beside the one that `OSTLER_OLD_BIN` names, each with a daemon of its own.

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::output::{LINES, into_pipe};
use crate::stage::Stage;
use crate::timing::{race, time};

pub fn builds() {
    let Ok(old) = std::env::var("OSTLER_OLD_BIN") else {
        return println!("  set OSTLER_OLD_BIN to the build to compare with");
    };
    let (old, new) = (Stage::of(old), Stage::new());
    let compare = |name, rounds, verb: &[&str], script, measure: &dyn Fn(&mut Command) -> Duration| {
        let through = |stage: &Stage| measure(stage.ostler(verb).args(["--", "bash", "-c", script]));
        race(
            rounds,
            &mut [
                (name, &mut || measure(&mut new.command("bash", &["-c", script]))),
                ("through the old build", &mut || through(&old)),
                ("through this one", &mut || through(&new)),
            ],
        );
    };
    compare("bash -c true", 1001, &["exec"], "true", &time);
    compare("the same, with pipes", 1001, &["exec"], "true", &with_pipes);
    compare("500 MB into a pipe", 9, &["exec"], LINES, &|writer| into_pipe(&new, writer));
    compare("500 MB into a socket", 9, &["exec"], LINES, &|writer| into_socket(&new, writer));
    compare("500 MB discarded, or captured", 9, &["start", "--wait", "1h"], LINES, &time);
}

fn with_pipes(command: &mut Command) -> Duration {
    let began = Instant::now();
    assert!(command.stdout(Stdio::piped()).stderr(Stdio::piped()).output().unwrap().status.success());
    began.elapsed()
}

fn into_socket(stage: &Stage, writer: &mut Command) -> Duration {
    let (began, (near, far)) = (Instant::now(), UnixStream::pair().unwrap());
    let mut running = writer.stdout(OwnedFd::from(near)).spawn().unwrap();
    writer.stdout(Stdio::null());
    time(stage.command("cat", &[]).stdin(OwnedFd::from(far)));
    assert!(running.wait().unwrap().success());
    began.elapsed()
}

//! A command that does what its arguments say: pairs of a verb and one word, in order.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

const TICK: Duration = Duration::from_millis(10);

pub fn act(words: Vec<String>) {
    let mut words = words.into_iter();
    while let (Some(verb), Some(word)) = (words.next(), words.next()) {
        match verb.as_str() {
            "say" => println!("{word}"),
            "complain" => eprintln!("{word}"),
            "touch" => fs::write(word, "").unwrap(),
            "exit" => std::process::exit(word.parse().unwrap()),
            "await" => pass_time_until(|| Path::new(&word).exists()),
            "mark" => mark(&word),
            "idle" => idle(&word),
            "leave" => leave(&std::env::current_exe().unwrap(), &word),
            "leave-shared" => leave(&crate::world::program(Path::new("."), "sccache"), &word),
            "detach" => detach(&mut again(&["idle", &word])),
            "leave-nameless" => {
                let parent = again(&["detach", &word]).env_remove("OSTLER_LEASE").status();
                assert!(parent.unwrap().success());
                pass_time_until(|| Path::new(&format!("{word}.id")).exists());
            }
            #[cfg(unix)]
            "lead-session" => drop(rustix::process::setsid().unwrap()),
            "child" => drop(again(&["idle", &word]).spawn().unwrap()),
            "nameless-child" => drop(again(&["idle", &word]).env_remove("OSTLER_LEASE").spawn().unwrap()),
            "polite" => ctrlc::set_handler(move || bow_out(&word)).unwrap(),
            "stubborn" => ctrlc::set_handler(move || stand_firm(&word)).unwrap(),
            "serve" => std::mem::forget(std::net::TcpListener::bind(format!("127.0.0.1:{word}")).unwrap()),
            "hog" => (0..word.parse().unwrap()).for_each(|_| swallow_a_mebibyte()),
            "gulp" => {
                std::mem::forget(std::hint::black_box(vec![1_u8; word.parse::<usize>().unwrap() << 20]))
            }
            "count" => std::io::stdout().write_all(counted(word.parse().unwrap()).as_bytes()).unwrap(),
            "copy" => drop(std::io::copy(&mut std::io::stdin(), &mut std::io::stdout()).unwrap()),
            "words" => return println!("{}", serde_json::json!(words.collect::<Vec<_>>())),
            // The command's words go up to a lone semicolon.
            "run" => {
                Command::new(word).args(words.by_ref().take_while(|it| it != ";")).status().unwrap();
            }
            "spawn" => {
                Command::new(word).args(words.by_ref().take_while(|it| it != ";")).spawn().unwrap();
            }
            #[cfg(windows)]
            _ => crate::windows::act(&verb, &word, &mut words),
            #[cfg(not(windows))]
            _ => panic!("no such verb: {verb}"),
        }
    }
}

pub fn counted(lines: usize) -> String {
    (0..lines).map(|number| format!("{number}\n")).collect()
}

/// It also ends with its test, whatever became of ostler.
fn pass_time_until(mut is_done: impl FnMut() -> bool) {
    while !is_done() {
        if !Path::new(crate::world::SIGN_OF_LIFE).exists() {
            std::process::exit(99);
        }
        std::thread::sleep(TICK);
    }
}

/// The lock on `NAME.lock` lasts exactly as long as this process.
fn mark(name: &str) {
    let lock = File::create(format!("{name}.lock")).unwrap();
    lock.lock().unwrap();
    std::mem::forget(lock);
    let own = ostler_os::process::own().unwrap().id;
    fs::write(format!("{name}.id"), serde_json::to_string(&own).unwrap()).unwrap();
}

/// One that went on writing after a request to end would count as saving.
static IS_SILENT: AtomicBool = AtomicBool::new(false);

fn stand_firm(note: &str) {
    IS_SILENT.store(true, Ordering::Relaxed);
    fs::write(note, "").unwrap();
}

/// `NAME.ticks` grows for as long as it runs.
fn idle(name: &str) {
    let mut ticks = File::create(format!("{name}.ticks")).unwrap();
    mark(name);
    pass_time_until(|| !IS_SILENT.load(Ordering::Relaxed) && ticks.write_all(b".").is_err());
}

fn again(steps: &[&str]) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.arg("act").args(steps).stdin(Stdio::null());
    command
}

/// Leaves an idle grandchild whose parent has gone.
fn leave(program: &Path, name: &str) {
    assert!(Command::new(program).args(["act", "detach", name]).status().unwrap().success());
    pass_time_until(|| Path::new(&format!("{name}.id")).exists());
}

fn detach(command: &mut Command) {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(command, crate::windows::DETACHED);
    command.spawn().unwrap();
}

fn bow_out(file: &str) {
    fs::write(file, "").unwrap();
    std::process::exit(42);
}

fn swallow_a_mebibyte() {
    std::mem::forget(std::hint::black_box(vec![1_u8; 1 << 20]));
    std::thread::sleep(TICK);
}

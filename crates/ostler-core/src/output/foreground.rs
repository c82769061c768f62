//! Which of a command's processes its script is waiting for, and whether that wait will end by itself.
//!
//! A wrong "it will end" only leaves a command inline, so names may count here.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::activity::sight::{Sight, Wait};
use crate::hosts::is_go_between;
use crate::model::lease::Command;
use crate::model::process::Process;
use crate::tree::kin::Kin;

/// A server's own loop sleeps for a second at most, or as good as for ever.
const PAUSE_OF_A_SCRIPT: RangeInclusive<Duration> = Duration::from_millis(1001)..=Duration::from_secs(120);
const ENDING: [&str; 3] = ["timeout", "curl", "wget"];
const TEST_WORDS: [&str; 16] = [
    "test", "tests", "spec", "e2e", "pytest", "unittest", "nextest", "ctest", "jest", "vitest", "mocha",
    "ava", "cypress", "rspec", "phpunit", "bats",
];
/// Past these, arguments are more likely a program's data than its name.
const TELLING_ARGUMENTS: usize = 4;

/// The step that a command's script is at, with all that this step has started.
pub struct Foreground<'a> {
    pub processes: Vec<&'a Process>,
    sight: &'a dyn Sight,
}

impl<'a> Foreground<'a> {
    /// Parents come before their children in `members`.
    pub fn of(command: &Command, members: &'a [Process], sight: &'a dyn Sight) -> Self {
        let mut processes: Vec<_> = members.iter().filter(|it| it.id == command.root).collect();
        let mut visited = 0;
        while let Some(parent) = processes.get(visited).copied() {
            let mut children: Vec<_> = members.iter().filter(|it| it.parent == parent.id.pid).collect();
            children.sort_by_key(|child| (child.id.start, child.id.pid));
            if is_go_between(parent) {
                children = latest_pipeline(children, members, sight);
            } else if visited == 0 {
                // A shell becomes the last program of its script, which then has the shell's jobs as children.
                children.drain(..jobs_in(&command.text).min(children.len()));
            }
            processes.extend(children);
            visited += 1;
        }
        Self { processes, sight }
    }

    /// It is a test run, has a time limit, awaits an answer, or is pausing between two steps.
    pub fn will_end(&self) -> bool {
        self.processes.iter().any(|process| {
            let is_pausing = matches!(
                self.sight.waits(process).first(),
                Some(Wait::Sleep(time) | Wait::SleepUntil(time)) if PAUSE_OF_A_SCRIPT.contains(time)
            );
            is_pausing
                || ENDING.contains(&process.name.as_str())
                || runs_tests(&self.sight.arguments(process))
        })
    }

    pub fn waits_on_purpose(&self) -> bool {
        self.processes.iter().any(|it| it.is_ostler() || ["sleep", "timeout"].contains(&it.name.as_str()))
    }
}

/// The youngest of a shell's children, and those whose output leads to it.
fn latest_pipeline<'a>(
    mut children: Vec<&'a Process>,
    members: &[Process],
    sight: &dyn Sight,
) -> Vec<&'a Process> {
    let pipes = |stage: &Process, writes: bool| -> Vec<String> {
        let ends = Kin::of(members).beneath(|it| it.id == stage.id).into_iter().flat_map(|it| sight.ends(it));
        ends.filter(|end| end.writes == writes && end.file.starts_with("pipe:")).map(|end| end.file).collect()
    };
    let feeds = |writer, reader| pipes(writer, true).iter().any(|pipe| pipes(reader, false).contains(pipe));
    let first = (1..children.len()).rfind(|at| !feeds(children[at - 1], children[*at]));
    children.split_off(first.unwrap_or(0))
}

fn jobs_in(script: &str) -> usize {
    let is_operator = |byte: u8| b"&|<>".contains(&byte);
    script
        .as_bytes()
        .windows(3)
        .filter(|it| it[1] == b'&' && !is_operator(it[0]) && !is_operator(it[2]))
        .count()
}

fn runs_tests(arguments: &[String]) -> bool {
    let words =
        arguments.iter().take_while(|it| !["-c", "-e"].contains(&it.as_str())).flat_map(|it| it.split(' '));
    let mut names = words.take(TELLING_ARGUMENTS).filter_map(|word| word.rsplit(['/', '\\']).next());
    names.any(|name| {
        let mut parts = name.split(|letter: char| !letter.is_ascii_alphanumeric());
        !name.contains("serve") && parts.any(|part| TEST_WORDS.contains(&part))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::activity::sight::End;
    use crate::fixtures::{id, process};

    /// Process 20 writes into a pipe that process 30 reads.
    struct Piped;

    impl Sight for Piped {
        fn ends(&self, process: &Process) -> Vec<End> {
            let pid = process.id.pid;
            Vec::from_iter(
                [20, 30].contains(&pid).then(|| End { file: "pipe:[1]".into(), writes: pid == 20 }),
            )
        }
    }

    fn foreground(text: &str, tree: &[(u32, u32, &str)]) -> Vec<u32> {
        let members: Vec<_> = tree.iter().map(|(pid, parent, name)| process(*pid, *parent, name)).collect();
        let command = Command { text: text.to_owned(), ..Command::new(id(1), id(2)) };
        Foreground::of(&command, &members, &Piped).processes.iter().map(|it| it.id.pid).collect()
    }

    #[test]
    fn a_shell_waits_for_its_latest_pipeline_and_any_other_program_for_all_its_children() {
        assert_eq!(
            foreground("", &[(2, 1, "bash"), (3, 2, "server"), (4, 2, "curl"), (5, 1, "redis")]),
            [2, 4]
        );
        assert_eq!(
            foreground("", &[(2, 1, "sh"), (3, 2, "tsc"), (20, 2, "vite"), (30, 2, "tee")]),
            [2, 20, 30]
        );
        assert_eq!(foreground("a && b 2>&1", &[(2, 1, "npm"), (3, 2, "vite"), (4, 2, "tsc")]), [2, 3, 4]);
        assert_eq!(foreground("server & client", &[(2, 1, "client"), (3, 2, "server")]), [2]);
    }

    #[test]
    fn a_test_run_is_known_by_its_program_and_not_by_its_folder() {
        let is_test = |line: &str| runs_tests(&shlex::split(line).unwrap());
        for line in ["'npm run test:e2e'", "node --test", "python -m pytest", "python3 a/test_api.py"] {
            assert!(is_test(line), "{line}");
        }
        for line in
            ["node /tmp/test/app.js", "node test-server.js", "'npm run latest'", "sh -c 'test -e a && b'"]
        {
            assert!(!is_test(line), "{line}");
        }
    }
}

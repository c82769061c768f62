//! What becomes of a signal that the front received in place of its command.

use crate::model::process::{Process, ProcessId};

pub const CALLERS_SIGNAL: &str = "a signal from its caller";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    /// TERM, which a reclaim sends too.
    Terminate,
    /// Another request to end, such as an interrupt.
    End,
    /// TERM for a command that was started with it ignored. It may have put a handler in since.
    IgnoredTerminate,
    Other,
}

/// The command's first process, as the signal finds it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Root {
    Ended,
    /// It is pinned or shared, or may be.
    Protected,
    Running,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Forward,
    /// The front dies of it, and the command goes on.
    EndFront,
    /// Only output is left to wait for, and the caller no longer does.
    StopWaiting,
    /// The command is reclaimed instead, which gives what is in its sandbox time to save.
    Reclaim,
    Drop,
}

pub fn route(
    meaning: Meaning,
    root: Root,
    is_stopping: bool,
    would_kill_a_sandbox: impl FnOnce() -> bool,
) -> Route {
    match (meaning, root) {
        (Meaning::Other, Root::Protected | Root::Running) => Route::Forward,
        (Meaning::IgnoredTerminate, Root::Running) if !is_stopping => Route::Forward,
        (Meaning::Other | Meaning::IgnoredTerminate, _) => Route::Drop,
        (_, Root::Ended) => Route::StopWaiting,
        (_, Root::Protected) => Route::EndFront,
        (_, Root::Running) if would_kill_a_sandbox() => Route::Reclaim,
        // A second TERM makes some programs skip their clean-up.
        (Meaning::Terminate, Root::Running) if is_stopping => Route::Drop,
        (_, Root::Running) => Route::Forward,
    }
}

/// The others that a signal for the root's group reaches. They are signalled one by one, so that what is
/// pinned or spared in that group is left out.
pub fn rest_of_group(root: &Process, members: &[Process]) -> Vec<ProcessId> {
    members.iter().filter(|it| it.group == root.group && it.id != root.id).map(|it| it.id).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{id, process};

    #[test]
    fn a_request_to_end_never_reaches_what_is_protected() {
        for meaning in [Meaning::Terminate, Meaning::End] {
            assert_eq!(route(meaning, Root::Protected, false, || true), Route::EndFront);
            assert_eq!(route(meaning, Root::Ended, false, || true), Route::StopWaiting);
            assert_eq!(route(meaning, Root::Running, false, || true), Route::Reclaim);
            assert_eq!(route(meaning, Root::Running, false, || false), Route::Forward);
        }
    }

    #[test]
    fn a_term_that_the_caller_ignores_ends_neither_a_pin_nor_the_front() {
        assert_eq!(route(Meaning::IgnoredTerminate, Root::Protected, false, || false), Route::Drop);
        assert_eq!(route(Meaning::IgnoredTerminate, Root::Running, false, || true), Route::Forward);
    }

    #[test]
    fn any_other_signal_passes_while_the_command_runs() {
        assert_eq!(route(Meaning::Other, Root::Protected, true, || true), Route::Forward);
        assert_eq!(route(Meaning::Other, Root::Ended, false, || false), Route::Drop);
    }

    #[test]
    fn a_reclaim_holds_back_only_a_second_term() {
        assert_eq!(route(Meaning::Terminate, Root::Running, true, || false), Route::Drop);
        assert_eq!(route(Meaning::End, Root::Running, true, || false), Route::Forward);
    }

    #[test]
    fn a_signal_for_the_group_leaves_out_other_groups() {
        let members = [process(5, 1, "sh"), Process { group: 5, ..process(6, 5, "a") }, process(7, 5, "b")];
        assert_eq!(rest_of_group(&members[0], &members), [id(6)]);
    }
}

//! What a keeper owes its command's caller: news, signals passed on, and letting the front go.

use std::collections::BTreeSet;
use std::time::Duration;

use ostler_core::hosts::words;
use ostler_core::keeper::signals::{self, Meaning, Root, Route};
use ostler_core::model::event::Cause;
use ostler_core::model::lease::{Lease, Reason, short_id};
use ostler_core::model::process::{Exit, Named};
use ostler_core::output::promotion::STILL_RUNNING;
use ostler_core::protocol::result;
use ostler_os::{clock, process, signal};

use super::Keeper;
use crate::ipc::channel::Channel;
use crate::keeper::output::Output;
use crate::keeper::turn::{self, News};
use crate::keeper::{Role, Summary, ToFront, ToKeeper};
use crate::machine::tree;
use crate::state::{journal, records};

/// A group that has had another signal than TERM gets this long to act on that, before a reclaim begins.
const TIME_TO_ANSWER: Duration = Duration::from_secs(1);

/// The signals that were passed on to the command.
#[derive(Default)]
pub(super) struct Forwarded {
    signals: BTreeSet<i32>,
    has_reached_group: bool,
}

impl Keeper {
    pub(super) fn hear_front(&mut self) {
        let Some(front) = &mut self.front else { return };
        front.exchange();
        let lines: Vec<Vec<u8>> = std::iter::from_fn(|| front.next_line().ok()?).collect();
        let is_gone = front.is_broken();
        for message in lines.iter().filter_map(|line| serde_json::from_slice(line).ok()) {
            match message {
                ToKeeper::Interrupted => turn::leave(&mut self.own),
                ToKeeper::HungUp => {
                    self.own.stop_unless_protected(Reason::SessionEnd.by("the closing of its terminal"))
                }
                ToKeeper::Signal { signal, is_for_group, is_request_to_end, sender } => {
                    let meaning = match (is_request_to_end, signal == signal::TERMINATE) {
                        (true, true) => Meaning::Terminate,
                        (true, false) => Meaning::End,
                        (false, true) => Meaning::IgnoredTerminate,
                        (false, false) => Meaning::Other,
                    };
                    self.hear_signal(signal, meaning, is_for_group, Cause::forwarded(sender.as_ref()));
                }
            }
        }
        if is_gone {
            self.front = None;
            self.output.leave_caller();
            if self.exit.is_none() {
                self.cancel("the end of its caller");
            }
        }
    }

    fn hear_signal(&mut self, signal: i32, meaning: Meaning, is_for_group: bool, cause: Cause) {
        // The command may have exited, and its last output come, since this turn of the loop began.
        self.hear_children();
        let root = match self.exit {
            Some(_) => Root::Ended,
            None if self.must_root_stay() => Root::Protected,
            None => Root::Running,
        };
        let would_kill_a_sandbox = || self.would_kill_a_sandbox(signal, is_for_group);
        let route = signals::route(meaning, root, self.own.order().is_some(), would_kill_a_sandbox);
        match route {
            Route::Forward => self.forward(signal, is_for_group, cause),
            Route::EndFront => {
                let name = signal::name(signal);
                let why = format!("it is pinned or shared, so its caller's {name} was not passed on");
                journal::spared(self.own.lease(), &process::read(self.root), why);
                tell(&mut self.front, ToFront::Exited(Exit::Signal(signal)));
                self.output.leave_caller();
                self.dismiss_front();
            }
            Route::StopWaiting => {
                self.output.pump(|| true);
                // Without the relay the command would still be writing, and would have died of this.
                if self.output.is_blocked() && self.output.is_owed() {
                    tell(&mut self.front, ToFront::Exited(Exit::Signal(signal)));
                }
                self.filters.give_up();
                self.output.leave_caller();
            }
            Route::Reclaim => {
                self.withheld.get_or_insert(signal);
                self.cancel(signals::CALLERS_SIGNAL);
            }
            Route::Drop => {}
        }
        if matches!(meaning, Meaning::Terminate | Meaning::End)
            && matches!(route, Route::Forward | Route::Drop)
        {
            self.turn.give_up(signal, &mut self.own);
        }
    }

    fn cancel(&mut self, by: &str) {
        let reason = if self.role == Role::Holder { Reason::SessionEnd } else { Reason::Cancelled };
        self.own.stop_unless_protected(reason.by(by));
    }

    pub(super) fn died_of_forwarded_signal(&self) -> Option<i32> {
        self.exit?.signal().filter(|signal| self.forwarded.signals.contains(signal))
    }

    /// A program that handles TERM exits with a code of its own.
    pub(super) fn was_ended_by_caller(&self) -> bool {
        self.role != Role::Holder
            && (self.died_of_forwarded_signal().is_some()
                || self.forwarded.signals.contains(&signal::TERMINATE))
    }

    /// Such a signal may have been meant for a whole process group, so what is left is stopped too.
    pub(super) fn cancel_if_signalled(&mut self) -> bool {
        let Some(signal) = self.died_of_forwarded_signal() else { return false };
        if self.role != Role::Holder {
            if self.forwarded.has_reached_group && signal != signal::TERMINATE {
                self.settled_at = clock::awake() + TIME_TO_ANSWER;
            }
            self.cancel(signals::CALLERS_SIGNAL);
        }
        true
    }

    /// The command would die of it anyway, and what is in the sandbox would get no time to save.
    fn would_kill_a_sandbox(&self, signal: i32, is_for_group: bool) -> bool {
        let is_reached = |wrapper: &_| is_for_group || *wrapper == self.root;
        process::would_die_of(self.root, signal)
            && tree::wrappers(&self.own.snapshot(None), signal).iter().any(is_reached)
    }

    fn must_root_stay(&self) -> bool {
        self.own.lease().is_protected()
            || self.own.lease().terms.pins.contains(&self.root)
            || self.spared.iter().any(|spared| spared.id == self.root) && self.own.lease().outcome.is_some()
            || process::read(self.root).is_some_and(|root| {
                records::claim(&self.own.home, &root)
                    .map_or(true, |it| it.is_some_and(|it| it.is_protected()))
            })
    }

    fn forward(&mut self, signal: i32, is_for_group: bool, cause: Cause) {
        let root = is_for_group.then(|| process::read(self.root)).flatten();
        let group =
            root.map(|it| signals::rest_of_group(&it, &self.own.snapshot(None).members)).unwrap_or_default();
        journal::signal([&self.root].into_iter().chain(&group).copied(), &[signal], self.own.lease(), cause);
        self.forwarded.signals.insert(signal);
        self.forwarded.has_reached_group |= !group.is_empty();
        if signal == signal::TERMINATE && is_for_group {
            self.own.state.note_terminated(group);
        }
    }

    /// Does what the caller would have done. Only what is pinned or spared fares better than without ostler.
    pub(super) fn end_group_if_due(&mut self) {
        if self.group_ends_at.take_if(|due| *due <= clock::awake()).is_none()
            || self.own.lease().is_protected()
        {
            return;
        }
        let members = self.own.snapshot(None).members;
        let group = members.iter().filter(|member| member.group == self.root.pid).map(|member| member.id);
        let cause = Cause::unasked("its host ends a command's process group with the command");
        journal::signal(group, &[signal::KILL], self.own.lease(), cause);
    }

    pub(super) fn dismiss_front_if_done(&mut self) {
        self.spared_settle_at.take_if(|due| *due <= clock::awake());
        let awaits_reclaim =
            self.role == Role::Holder && self.own.order().is_some() && self.own.lease().delay().is_none();
        let is_settling = self.group_ends_at.or(self.spared_settle_at).is_some();
        let is_awaited = self.awaits_output() || awaits_reclaim || is_settling;
        if self.front.is_some() && self.exit.is_some() && !is_awaited {
            self.dismiss_front();
        }
    }

    /// The host's tool gets its answer, and the command runs on.
    pub(super) fn leave_host(&mut self, urls: &[String]) {
        self.output.leave_caller();
        self.output.adopt_file_of(self.root);
        tell(&mut self.front, ToFront::Exited(Exit::Code(STILL_RUNNING.into())));
        let moved = words::moved(short_id(&self.own.lease().id), urls, self.output.is_logged());
        tell(
            &mut self.front.take(),
            ToFront::Done(Summary { explanations: vec![moved], ..Summary::default() }),
        );
    }

    pub(super) fn dismiss_front(&mut self) {
        let mut front = self.front.take();
        if matches!(self.role, Role::Member | Role::Awaited { .. }) {
            after_suspension(self.own.lease())
                .into_iter()
                .for_each(|it| tell(&mut front, ToFront::Paced(it)));
        }
        let (outcome, delay) = (self.own.lease().outcome.as_ref(), self.own.lease().delay());
        let summary = Summary {
            reclaimed: outcome
                .map(|it| &it.reclaimed)
                .or(delay.map(|it| &it.reclaimed))
                .cloned()
                .unwrap_or_default(),
            delay: delay.map(|delay| delay.why.clone()),
            spared: self.spared.iter().filter(|it| process::read(it.id).is_some()).map(Named::from).collect(),
            failure: outcome.and_then(|outcome| outcome.failure.clone()),
            explanations: self.own.lease().explanations(),
            stopped: self.own.lease().command().and_then(|command| command.stopped.clone()),
            keeper_is_leaving: self.is_finished(),
        };
        tell(&mut front, ToFront::Done(summary));
    }
}

/// A command that ostler has left alone gives its caller nothing but its own output.
fn after_suspension(lease: &Lease) -> Option<String> {
    let summary = result::Summary::new(lease, lease.command()?, clock::now());
    summary.note_on_lost_time().filter(|_| summary.suspended_ms > 0)
}

pub(super) fn tell(front: &mut Option<Channel>, message: ToFront) {
    if let Some(front) = front {
        front.send(&message);
    }
}

/// A captured command's result says by itself that it is held back.
pub(super) fn pass_on(news: Vec<News>, is_captured: bool, output: &mut Output, front: &mut Option<Channel>) {
    for news in news {
        match news {
            News::Held(_) if is_captured => {}
            News::Remark(text) | News::CannotRun(text) if is_captured => output.remark(&text),
            News::Held(text) | News::Remark(text) => tell(front, ToFront::Paced(text)),
            News::CannotRun(why) => tell(front, ToFront::CannotRun(why)),
        }
    }
}

//! The life of sessions and leases: what is let in, what ends when, and who ends it.
//!
//! [`Lifecycle::step`] takes an [`Input`], looks at a [`Machine`] and gives [`Action`]s. Whoever drives it
//! carries those out, passes [`Input::Settle`] until [`Lifecycle::is_settled`], stores the registry's
//! changes, and only then sends the replies.
//!
//! An input only changes the registry. What follows from a change is decided in one place, when it is
//! settled, so a new daemon takes up whatever an old one left unfinished.

mod admission;
pub mod authority;
mod care;
mod deaths;
mod endings;
mod hosts;
mod idleness;
mod io;
mod known;
mod lookup;
mod pins;
mod reclaims;
mod recovery;
pub mod registry;
mod remains;
mod requests;
mod settle;
#[cfg(test)]
mod tests;
mod waits;

pub use hosts::{Host, Hosts};
pub use io::{Action, Answer, Caller, Input, Machine, Peer};
pub use lookup::{find, lease, target};

use crate::model::event::Subject;
use crate::model::lease::Stop;
use crate::model::process::ProcessId;
use crate::model::time::{Awake, Moment, earliest};
use crate::settings::Settings;
use endings::Endings;
use known::Known;
use registry::Registry;
use waits::Waits;

#[derive(Debug)]
pub struct Lifecycle {
    registry: Registry,
    hosts: Hosts,
    endings: Endings,
    waits: Waits,
}

impl Lifecycle {
    pub fn new(registry: Registry) -> Self {
        Self { registry, hosts: Hosts::default(), endings: Endings::default(), waits: Waits::default() }
    }

    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    /// For the guard and the ledger. A change takes effect at the next [`Input::Settle`].
    pub fn registry_mut(&mut self) -> &mut Registry {
        &mut self.registry
    }

    pub fn hosts(&self) -> &Hosts {
        &self.hosts
    }

    pub fn is_settled(&self) -> bool {
        self.registry.is_settled() && !self.waits.needs_look()
    }

    /// The session of the model behind a command that names this one, or `None` for a person.
    pub fn model_behind(
        &self,
        machine: &impl Machine,
        caller: Caller,
        named: Option<&str>,
    ) -> Option<String> {
        authority::model_behind(&Known { registry: &self.registry, machine }, caller.pid, named)
    }

    /// The leases that went with this holder's sessions, and those that stay, once none is waited for.
    pub fn left_by(&self, holder: ProcessId) -> Option<Vec<String>> {
        self.endings.left_by(&self.registry, holder)
    }

    /// When [`Input::Tick`] is due.
    pub fn next_due(&self, settings: &Settings) -> Option<Awake> {
        let deadline = self.registry.next_deadline().filter(|_| !settings.are_leases_in_doubt);
        earliest([deadline, self.registry.next_timer(), self.waits.next_due()])
    }

    pub fn step(&mut self, input: Input, machine: &impl Machine, settings: &Settings) -> Vec<Action> {
        let Self { registry, hosts, endings, waits } = self;
        let step = &mut Step { registry, machine, settings, now: machine.now(), actions: Vec::new() };
        waits.look_again();
        match input {
            Input::Request(caller, request) => {
                requests::handle(step, hosts, endings, waits, caller, *request)
            }
            Input::Disconnected(peer) => {
                hosts.forget(peer);
                waits.forget(peer);
                recovery::miss_keeper(step, peer);
            }
            Input::Died(dead) => deaths::hear(step, endings, &dead),
            Input::Tick => {
                for id in step.expired() {
                    step.registry.order_stop(&id, Stop::expired());
                }
                for id in step.registry.timers_due(step.now.awake) {
                    recovery::check_keeper_if_due(step, &id);
                    remains::look_if_due(step, &id);
                    idleness::look_if_due(step, &id);
                    reclaims::assign(step, hosts, &id);
                    reclaims::advance_if_due(step, &id);
                }
            }
            Input::Tidy => {
                recovery::compare_records(step);
                step.registry.forget_unused(settings.keep_closed, step.now);
            }
            Input::Stored(ids) => ids.iter().for_each(|id| settle::retire_if_closed(step, id)),
            // A reply may rest on a record, so it waits for a step after the one that has it written.
            Input::Settle if step.registry.is_settled() => waits.answer(step, hosts),
            Input::Settle => {
                while let Some(id) = step.registry.next_changed() {
                    settle::act_on(step, hosts, &id);
                }
            }
        }
        std::mem::take(&mut step.actions)
    }
}

/// What the rules work with for the length of one step.
struct Step<'a, M> {
    registry: &'a mut Registry,
    machine: &'a M,
    settings: &'a Settings,
    now: Moment,
    actions: Vec<Action>,
}

impl<M: Machine> Step<'_, M> {
    fn known(&self) -> Known<'_, M> {
        Known { registry: self.registry, machine: self.machine }
    }

    /// The leases that their TTL is to stop.
    fn expired(&mut self) -> Vec<String> {
        let mut due =
            if self.settings.are_leases_in_doubt { Vec::new() } else { self.registry.due(self.now) };
        due.retain(|id| idleness::confirm(self, id));
        due
    }

    fn fault(&mut self, about: impl Into<Subject>, message: impl Into<String>) {
        self.actions.push(Action::Fault { about: about.into(), message: message.into() });
    }
}

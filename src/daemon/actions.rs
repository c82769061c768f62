//! Carrying out what the lifecycle has decided.

use ostler_core::lifecycle::{Action, Answer, Caller};
use ostler_core::model::failure::Doing;
use ostler_core::model::lease::{Lease, Policy};
use ostler_os::cap::KernelCap;

use super::Daemon;
use super::replies::Reply;
use crate::machine::tree;
use crate::state::{journal, records};

pub fn carry_out(daemon: &mut Daemon, action: Action) {
    match action {
        Action::Signal { signal, targets, about, cause } => {
            journal::signal(targets, tree::signals_for(signal), about, cause);
        }
        Action::Tell(peer, event) => daemon.peers.tell(peer, &event),
        Action::Reply(caller, Ok(Answer::Terms { id, .. })) => let_start(daemon, caller, &id),
        Action::Reply(caller, Ok(answer)) => daemon.replies.add(caller, Reply::Answer(answer)),
        Action::Reply(caller, Err(failure)) => daemon.peers.reply(caller, Err(failure)),
        Action::WriteRecord { top, lease } => {
            if let Err(error) = records::write(&daemon.home, top, &lease) {
                journal::fault(&*lease, format_args!("cannot write its record: {error}"));
            }
        }
        Action::RemoveRecord(top) => records::remove(&daemon.home, top),
        Action::Changed(id) => {
            if let Some(lease) = daemon.lifecycle.registry().lease(&id).cloned() {
                daemon.with_guard(|guard, cx| guard.follow(cx, &lease));
            }
        }
        Action::Retired(lease) => {
            remove_cap(&lease);
            daemon.store.note_closed(&lease);
        }
        Action::Spared { about, processes, why } => journal::spared(about, processes, why),
        Action::Fault { about, message } => journal::fault(about, message),
    }
}

/// The guard may add to the terms that the command has to wait for its turn.
fn let_start(daemon: &mut Daemon, caller: Caller, id: &str) {
    daemon.with_guard(|guard, cx| guard.arrive(cx, id));
    let terms = daemon.lifecycle.registry_mut().grant(id, caller.peer).unwrap_or_default();
    if terms.policy == Policy::Pinned {
        // Its keeper and its record may both be lost, so it starts only once the ledger has it too.
        daemon
            .replies
            .add(caller, Reply::Answer(Answer::Terms { id: id.to_owned(), terms: Box::new(terms) }));
    } else {
        daemon.peers.reply(caller, serde_json::to_value(terms).doing("write a reply"));
    }
}

/// Its keeper may have been killed before it could do this.
fn remove_cap(lease: &Lease) {
    let cap = lease.command().and_then(|command| serde_json::from_value(command.kernel_cap.clone()?).ok());
    let _ = cap.map(KernelCap::remove);
}

//! What only the daemon can say of an agent's command: whose it is, and whom its kill would hit.

use ostler_core::guard::broad_kill::{self, Scene};
use ostler_core::guard::gate::{Ruling, ToolCall};
use ostler_core::hosts::would_name;
use ostler_core::model::process::{Process, ProcessId};
use ostler_core::model::session::SESSION_VARIABLE;
use ostler_os::process;

use crate::daemon::Daemon;
use crate::daemon::peers::Asker;

impl Daemon {
    pub(in crate::daemon) fn agent_session(
        &self,
        asker: Asker,
        conversation: Option<&str>,
        inherited: Option<&str>,
    ) -> Option<String> {
        let (host, session) = self.ancestry_of(asker).into_iter().find_map(|ancestor| {
            let mut held = self.registry.held_by(ancestor.id).into_iter();
            Some((ancestor.id, held.find(|session| would_name(session, ancestor.id, conversation))?))
        })?;
        // A session that was named on the way from the host to the caller is somebody's choice.
        let is_chosen =
            inherited.is_some() && process::variable(host, SESSION_VARIABLE).as_deref() != inherited;
        (!is_chosen).then_some(session)
    }

    pub(in crate::daemon) fn refuse_broad_kill(&self, asker: Asker, call: &ToolCall) -> Option<Ruling> {
        let session = call.session.as_deref().filter(|_| self.settings.refuse_broad_kills)?;
        let selectors =
            Some(broad_kill::selectors(call.command.as_deref()?)).filter(|found| !found.is_empty())?;
        let mut all = process::all();
        // `ostler gate` has the pattern among its own arguments.
        all.retain(|process| Some(process.id.pid) != self.peers.pid(asker.peer));
        let picks = selectors.iter().flat_map(|it| it.pick(&all, |process| process::arguments(process.id)));
        let mut picked: Vec<&Process> = picks.collect();
        picked.sort_by_key(|process| process.id);
        picked.dedup_by_key(|process| process.id);

        let holders = self.registry.lineage(session).into_iter().filter_map(|link| link.holder);
        let hosts: Vec<ProcessId> = holders.flat_map(process::ancestry).map(|process| process.id).collect();
        let world = self.machine_with_spare_list();
        let scene = Scene { world: &world, registry: &self.registry, session, hosts: &hosts };
        let hits = picked.into_iter().filter_map(|hit| {
            let line = Some(process::ancestry(hit.id)).filter(|line| !line.is_empty())?;
            Some((hit, scene.standing(&line, process::variable(hit.id, SESSION_VARIABLE).as_deref())))
        });
        broad_kill::rule(&hits.collect::<Vec<_>>())
    }
}

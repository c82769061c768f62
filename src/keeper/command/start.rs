//! Having a command recorded, and only then letting it run.

use std::ffi::OsString;

use ostler_core::hosts::words;
use ostler_core::model::failure::{Doing, Result};
use ostler_core::model::lease::{Command, Lease, Origin, Recipe, Resource};
use ostler_core::model::process::KEEPER_NAME;
use ostler_core::model::time::Awake;
use ostler_core::text::script::Script;
use ostler_os::child::{self, Containment};
use ostler_os::signal::Notices;
use ostler_os::{detach, process, streams, terminal};

use super::caller::{pass_on, tell};
use super::{Keeper, Task};
use crate::ipc::channel::Channel;
use crate::keeper::cap::Cap;
use crate::keeper::filters::Filters;
use crate::keeper::output::{self, Output};
use crate::keeper::own_lease::{Admission, OwnLease};
use crate::keeper::turn::Turn;
use crate::keeper::{Parameters, Role, ToFront, promotion};
use crate::machine::project;

impl Keeper {
    pub(super) fn start(mut parameters: Parameters, task: Task, front: &mut Option<Channel>) -> Result<Self> {
        let Task { mut launch, role, front: front_id } = task;
        let (holds_session, window) =
            (role == Role::Holder, promotion::window_of(role, launch.shares_terminal));
        let is_captured = matches!(role, Role::Captured { .. });
        let notices = Notices::for_keeper().doing("watch for signals")?;
        let (containment, has_own_group) = (child::contain(), !launch.shares_terminal);
        let sources = output::connect(&mut launch, is_captured).doing("make pipes for the command")?;
        let arguments = launch.arguments.clone();
        let program = launch.arguments.first().cloned().unwrap_or_default();
        // Whoever waits for it at a terminal must be able to give up.
        let can_be_given_up = !launch.shares_terminal || terminal::own_sends_signals();
        let takes_turns = !holds_session && !parameters.is_service && can_be_given_up;
        let held = launch.hold().doing("start a process")?;
        // Only now, so that the command inherits neither the name nor the new session.
        process::set_own_name(KEEPER_NAME);
        detach::leave_session();

        let (keeper, root) = (process::own().doing("read this process")?.id, held.id);
        if holds_session {
            parameters.owner.holder = Some(root);
        }
        let mut command =
            Command { holds_session, is_captured, awaits_output: is_captured, ..Command::new(keeper, root) };
        (command.is_service, command.front) = (parameters.is_service, Some(front_id));
        (command.takes_turns, command.can_wait) = (takes_turns, takes_turns);
        let origin = note_script(&mut command, &mut parameters, &arguments);
        let lease = Lease { origin, ..parameters.lease(Resource::Command(Box::new(command))) };
        let (limit, habits) = (parameters.limit.take(), parameters.habits);
        let Admission { mut own, is_recorded, warning } = match OwnLease::begin(parameters, keeper, lease) {
            Ok(admission) => admission,
            Err(failure) => {
                drop(held);
                child::collect(root.pid);
                return Err(failure);
            }
        };
        if containment == Containment::Scan || held.is_loose {
            own.track(has_own_group.then_some(root));
        }
        let (cap, cap_warning) = limit.map(|limit| Cap::impose(limit, root, &mut own)).unzip();
        let weak_pin =
            (!has_own_group && own.lease().is_protected()).then(|| words::PIN_ON_A_TERMINAL.to_owned());
        for warning in warning.into_iter().chain(cap_warning.flatten()).chain(weak_pin) {
            tell(front, ToFront::Warning(warning));
        }
        tell(front, ToFront::Started { root, is_recorded });
        let mut log = own.log();
        if is_captured && let Err(error) = log.create() {
            tell(
                front,
                ToFront::Warning(format!(
                    "cannot write in {}: {error}; the output is lost",
                    own.home.logs().display()
                )),
            );
        }
        let (mut turn, mut output) =
            (Turn::new(held, program), Output::new(sources, log, habits.waits_for_output));
        // A reader that has already left must break the very first write.
        output.pump(|| own.lease().is_protected());
        let filters = Filters::new();
        pass_on(turn.follow(&mut own), is_captured, &mut output, front);
        streams::let_go(false);
        detach::leave_directory();
        Ok(Self {
            own,
            root,
            turn,
            role,
            window,
            cap,
            front_id,
            front: front.take(),
            notices,
            output,
            filters,
            forwarded: Default::default(),
            exit: None,
            is_root_stopped: false,
            is_front_stopped: false,
            withheld: None,
            ends_group: habits.ends_group,
            group_ends_at: None,
            settled_at: Awake::ZERO,
            spared: Vec::new(),
            spared_settle_at: None,
        })
    }
}

/// Notes what the command runs, labels it if nobody has, and says where it works.
fn note_script(command: &mut Command, parameters: &mut Parameters, arguments: &[OsString]) -> Option<Origin> {
    let mut script = Script::of(&arguments.iter().map(|word| word.to_string_lossy()).collect::<Vec<_>>());
    script.text = parameters.unwrapped.take().unwrap_or(script.text);
    let start = std::env::current_dir().ok();
    command.note_text(&script.text, start.as_ref().map_or(&[], |it| it.as_os_str().as_encoded_bytes()));
    let (folders, rest) = script.after_cd();
    if parameters.label.is_empty() {
        parameters.label = rest.to_owned();
    }
    let start = start?;
    let is_whole = command.text == script.text.trim() && arguments.iter().all(|word| word.to_str().is_some());
    let directory = start.to_str().filter(|_| is_whole).map(str::to_owned);
    command.recipe = directory.map(|directory| Recipe { directory, shell: script.shell });
    Some(project::origin(&project::after_changing(&start, &folders)))
}

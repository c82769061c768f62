//! Carrying out a model's call of a lease tool, for the MCP server and the bridge alike.

use ostler_core::hosts::tools::leases::{self, List, Model, Pin, Register, Release, Sweep, Wanted};
use ostler_core::hosts::tools::{Tool, guard};
use ostler_core::model::failure::{Code, Result};
use ostler_core::model::session::Owner;
use ostler_core::protocol::view::{LeaseView, Leases, Sessions};
use ostler_core::protocol::{Filter, Registration, Request, Target};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::cli::{owner, register};
use crate::ipc::client::Connection;
use crate::machine::project;
use crate::state::home::Home;

#[derive(Serialize, Deserialize)]
pub struct ToolRequest {
    pub name: String,
    pub arguments: Map<String, Value>,
}

pub struct LeaseTools<'a> {
    pub home: &'a Home,
    pub daemon: &'a mut Connection,
    pub model: Model,
    /// How the model's host has introduced itself to the daemon, if it has.
    pub greeting: Option<&'a Request>,
}

impl LeaseTools<'_> {
    /// Gives the text that the model reads.
    pub fn call(&mut self, request: &ToolRequest) -> Result<String> {
        let (tool, arguments) = (Tool::named(&request.name)?, request.arguments.clone());
        let answer = match tool {
            Tool::LeaseList => self.list(tool.read_arguments(arguments)?)?,
            Tool::LeaseRegister => self.register(&tool.read_arguments(arguments)?)?,
            Tool::LeasePin => {
                let Pin { lease_id, pinned } = tool.read_arguments(arguments)?;
                let target = self.target(lease_id, tool);
                self.change(&if pinned.unwrap_or(true) {
                    Request::Pin(target)
                } else {
                    Request::Unpin(target)
                })?
            }
            Tool::LeaseRelease => {
                let Release { lease_id, force } = tool.read_arguments(arguments)?;
                let target = Target { force: force.unwrap_or(false), ..self.target(lease_id, tool) };
                self.change(&Request::Release(target))?
            }
            Tool::LeaseSweep => self.sweep(tool.read_arguments(arguments)?)?,
            Tool::ResourceGuard => {
                tool.read_arguments::<Value>(arguments)?;
                guard::document(&self.daemon.ask(&Request::Status {})?)
            }
            Tool::RunCommand | Tool::JobOutput => {
                return Err(Code::Usage.because(format!("{} is not a lease tool", tool.name())));
            }
        };
        Ok(answer.to_string())
    }

    fn model_session(&self) -> Option<String> {
        Some(self.model.session().to_owned())
    }

    fn leases(&mut self, filter: Filter) -> Result<Vec<LeaseView>> {
        Ok(self.daemon.ask::<Leases>(&Request::List(filter))?.leases)
    }

    fn list(&mut self, List { all }: List) -> Result<Value> {
        if all.unwrap_or(false) {
            let mut found = self.leases(leases::everything(self.model_session()))?;
            leases::sort(&mut found);
            return Ok(leases::listing(&found));
        }
        let Sessions { sessions } = self.daemon.ask(&Request::Sessions {})?;
        let mut found = self.leases(Filter { model_session: self.model_session(), ..Filter::default() })?;
        found.retain(|lease| self.model.owns(lease, &sessions));
        Ok(leases::listing(&found))
    }

    fn register(&mut self, arguments: &Register) -> Result<Value> {
        let ttl = arguments.ttl(self.home.settings().0.default_ttl)?;
        let existing = self.leases(Filter { session: self.model_session(), ..Filter::default() })?;
        let (process, port) = match arguments.wanted()? {
            Wanted::Process(pid) => {
                self.model.check_pid(pid, &existing)?;
                (owner::live_process(pid)?.id, None)
            }
            Wanted::Port(port) => (register::listener_of(port)?, Some(port)),
            Wanted::Reminder => {
                let offer = arguments.reminder(self.model.session(), ttl, &existing)?;
                self.speak_for_host()?;
                return self.change(&Request::Offer(offer));
            }
        };
        let (owner, label) = (self.model.owner.clone(), arguments.label());
        self.change(&Request::Register(Registration {
            owner,
            process,
            port,
            label,
            ttl,
            counts_idle_time: !arguments.has_own_ttl(),
            pin: false,
            force: false,
            model_session: self.model_session(),
            origin: project::origin_of_process(process),
        }))
    }

    /// Only a host may offer a reminder. Where none has greeted the daemon, the session's holder counts as it.
    fn speak_for_host(&mut self) -> Result<()> {
        if let Some(greeting) = self.greeting {
            return self.daemon.ask::<Value>(greeting).map(drop);
        }
        let session = self.model.session();
        let Sessions { sessions } = self.daemon.ask(&Request::Sessions {})?;
        let known = || owner::live_process(sessions.iter().find(|it| it.id == session)?.holder_pid?).ok();
        let Some(holder) = self.model.owner.holder.or_else(|| Some(known()?.id)) else {
            return Err(Code::Refused.because(format!("a reminder needs a holder, and {session} has none")));
        };
        let owner = Owner { holder: Some(holder), ..self.model.owner.clone() };
        self.daemon.ask::<Value>(&Request::Host { owner, keep_closed: None }).map(drop)
    }

    fn sweep(&mut self, Sweep { session_id }: Sweep) -> Result<Value> {
        let (session, model_session) =
            (session_id.filter(|session| !session.is_empty()), self.model_session());
        let by = Some(Tool::LeaseSweep.name().to_owned());
        let request = Request::Sweep { dry_run: false, session, model_session, by };
        Ok(leases::swept(&self.daemon.ask::<Leases>(&request)?.leases))
    }

    fn target(&self, id: String, tool: Tool) -> Target {
        Target { id, force: false, by: tool.name().to_owned(), model_session: self.model_session() }
    }

    fn change(&mut self, request: &Request) -> Result<Value> {
        let lease = self.daemon.ask(request)?;
        let about_settings = self.home.settings().1.map(|problem| problem.message);
        let warnings: Vec<String> = about_settings.into_iter().chain(self.daemon.warnings()).collect();
        Ok(leases::changed(&lease, &warnings))
    }
}

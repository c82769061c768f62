//! The tools that a model gets, through MCP or the DSH plugin: their names, descriptions and arguments.

pub mod guard;
pub mod leases;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::words;
use crate::model::failure::{Code, Result};
use crate::text;

/// Gemini CLI adds this to every tool's schema for its own scheduler.
const ADDED_BY_A_HOST: &str = "wait_for_previous";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    LeaseList,
    LeaseRegister,
    LeasePin,
    LeaseRelease,
    LeaseSweep,
    ResourceGuard,
    RunCommand,
    JobOutput,
}

#[derive(Debug, Serialize)]
pub struct Definition {
    pub name: &'static str,
    /// `{shell}` stands for the name of the shell.
    pub description: &'static str,
    pub parameters: Vec<Parameter>,
}

#[derive(Debug, Serialize)]
pub struct Parameter {
    name: &'static str,
    /// One type and no format, since some models' APIs refuse anything else.
    schema: Value,
    is_required: bool,
}

impl Parameter {
    fn new(name: &'static str, kind: &str) -> Self {
        Self { name, schema: json!({ "type": kind }), is_required: false }
    }

    fn described(mut self, description: &str) -> Self {
        self.schema["description"] = description.into();
        self
    }

    fn one_of(mut self, choices: &[&str]) -> Self {
        self.schema["enum"] = choices.into();
        self
    }

    fn required(self) -> Self {
        Self { is_required: true, ..self }
    }
}

impl Tool {
    pub const LEASE_TOOLS: [Self; 5] =
        [Self::LeaseList, Self::LeaseRegister, Self::LeasePin, Self::LeaseRelease, Self::LeaseSweep];

    pub fn all() -> impl Iterator<Item = Self> {
        Self::LEASE_TOOLS.into_iter().chain([Self::ResourceGuard, Self::RunCommand, Self::JobOutput])
    }

    pub fn named(name: &str) -> Result<Self> {
        let found = Self::all().find(|tool| tool.name() == name);
        found.ok_or_else(|| Code::Usage.because(format!("there is no tool {name:?}")))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::LeaseList => "lease_list",
            Self::LeaseRegister => "lease_register",
            Self::LeasePin => "lease_pin",
            Self::LeaseRelease => "lease_release",
            Self::LeaseSweep => "lease_sweep",
            Self::ResourceGuard => "resource_guard",
            Self::RunCommand => "run_command",
            Self::JobOutput => "job_output",
        }
    }

    pub fn definition(self) -> Definition {
        Definition { name: self.name(), description: self.description(), parameters: self.parameters() }
    }

    fn description(self) -> &'static str {
        match self {
            Self::LeaseList => {
                "List what this session has running, such as commands, background jobs and servers. Each \
                 has a lease, and is reclaimed when the session ends or the lease expires."
            }
            Self::LeaseRegister => {
                "Lease a process or port, so that it can be pinned or released on its own. It is then \
                 stopped when the session ends. A custom lease is a reminder for the user."
            }
            Self::LeasePin => {
                "Keep a lease running after this session and the agent have ended. Use it only when the \
                 user wants that."
            }
            Self::LeaseRelease => "Stop everything on a lease, and return once it is gone.",
            Self::LeaseSweep => {
                "Reclaim the leases that have expired, or all of one session's unpinned leases."
            }
            Self::ResourceGuard => {
                "Read the machine's memory pressure. Heavy tools are delayed at the grade warn and refused \
                 at critical."
            }
            Self::RunCommand => {
                "Run a {shell} command in a fresh shell, with empty stdin. A short command returns its exit \
                 code and output. A long one, or a server, moves to the background by itself and becomes a \
                 job, so add no `&`, `nohup` or timeout."
            }
            Self::JobOutput => {
                "Read a background job's status, and its output since the last read. lease_release stops a \
                 job."
            }
        }
    }

    fn parameters(self) -> Vec<Parameter> {
        let [string, integer, number, boolean] =
            ["string", "integer", "number", "boolean"].map(|kind| move |name| Parameter::new(name, kind));
        let lease_id = || string("leaseId").described("From lease_list, or from a tool result.").required();
        match self {
            Self::LeaseList => {
                vec![boolean("all").described("Include other sessions, and recently closed leases.")]
            }
            Self::LeaseRegister => vec![
                string("kind").one_of(&["process", "port", "custom"]),
                integer("pid"),
                integer("port").described("The lease owns the process that listens on it."),
                string("label"),
                number("ttlMinutes").described("Default: the user's setting, usually 240. 0 for no expiry."),
            ],
            Self::LeasePin => {
                vec![lease_id(), boolean("pinned").described("Default true; false removes the pin.")]
            }
            Self::LeaseRelease => {
                vec![lease_id(), boolean("force").described("Needed for a lease that a model has pinned.")]
            }
            Self::LeaseSweep => vec![string("sessionId").described("A session as lease_list names it.")],
            Self::ResourceGuard => Vec::new(),
            Self::RunCommand => vec![
                string("command").required(),
                string("cwd")
                    .described("Default: the working directory, against which a relative path resolves."),
                string("description").described("A few words that label it for the user."),
            ],
            Self::JobOutput => vec![
                string("job_id").described("From run_command, or the id of a command's lease.").required(),
                boolean("wait").described("First wait until it ends. If the time runs out, it runs on."),
                number("timeout_ms").described("How long to wait. Default 30000."),
            ],
        }
    }

    /// Its arguments, as a JSON Schema.
    pub fn schema(self) -> Map<String, Value> {
        let parameters = self.parameters();
        let required: Vec<&str> = parameters.iter().filter(|it| it.is_required).map(|it| it.name).collect();
        let properties = Value::from_iter(parameters.into_iter().map(|it| (it.name, it.schema)));
        let mut schema =
            Map::from_iter([("type".into(), "object".into()), ("properties".into(), properties)]);
        if !required.is_empty() {
            schema.insert("required".into(), required.into());
        }
        schema
    }

    /// An unknown argument is refused, since a call without it may do the opposite of what was meant.
    pub fn read_arguments<T: DeserializeOwned>(self, given: Map<String, Value>) -> Result<T> {
        let known: Vec<&str> = self.parameters().iter().map(|it| it.name).collect();
        if let Some(name) = given.keys().find(|it| !known.contains(&it.as_str()) && *it != ADDED_BY_A_HOST) {
            let (name, known) = (text::shorten(name, 60), known.join(", "));
            let holes = [("tool", self.name()), ("known", &known), ("name", &name)];
            return Err(Code::Usage.because(words::fill(words::UNKNOWN_ARGUMENT, &holes)));
        }
        serde_json::from_value(given.into()).map_err(|error| {
            Code::Usage.because(text::shorten(&format!("wrong arguments for {}: {error}", self.name()), 300))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pin(arguments: Value) -> Result<leases::Pin> {
        Tool::LeasePin.read_arguments(serde_json::from_value(arguments).unwrap())
    }

    #[test]
    fn a_misspelt_argument_is_refused_and_the_right_ones_are_named() {
        let refusal = pin(json!({ "leaseId": "3fk9", "pin": false })).unwrap_err().message;
        assert_eq!(refusal, r#"lease_pin has no argument "pin"; it takes {leaseId, pinned}"#);
        assert!(pin(json!({ "pinned": false })).unwrap_err().message.contains("leaseId"));
    }

    #[test]
    fn a_null_counts_as_absent_and_a_hosts_own_argument_is_let_through() {
        let read = pin(json!({ "leaseId": "3fk9", "pinned": null, "wait_for_previous": true })).unwrap();
        assert_eq!((read.lease_id.as_str(), read.pinned), ("3fk9", None));
    }
}

//! The tools as a client sees them, and the life of one call.

use std::path::Path;
use std::sync::Arc;

use ostler_core::model::failure::{self, Code};
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::tool::{IntoCallToolResult, ToolCallContext};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolRequestParams, CallToolResponse, JsonObject, RequestMetaObject as Meta};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, tool, tool_handler, tool_router};
use serde_json::Value;
use tokio::sync::Semaphore;

use super::children::Children;
use super::jobs::{self, Jobs};
use super::session::Caller;
use super::{guard, leases};
use crate::state::home::Home;

/// Each call has a child process.
const MAX_CALLS: usize = 64;
const RUN_COMMAND: &str = "run_command";

pub struct Server {
    router: ToolRouter<Self>,
    children: Children,
    jobs: Jobs,
    calls: Semaphore,
}

/// A failure is a result that the model reads, and no error of the protocol.
struct Reply(failure::Result<String>);

impl IntoCallToolResult for Reply {
    fn into_call_tool_result(self) -> Result<CallToolResponse, ErrorData> {
        self.0.map_err(|failure| failure.message).into_call_tool_result()
    }
}

#[tool_router]
impl Server {
    pub fn new(home: Home, allows_commands: bool) -> failure::Result<Self> {
        let (mut router, jobs) = (Self::tool_router(), Jobs::new());
        if !allows_commands {
            router.remove_route(RUN_COMMAND);
        }
        let program = jobs.shell("").swap_remove(0);
        let shell = Path::new(&program).file_stem().unwrap_or_default().to_string_lossy();
        for tool in router.map.values_mut().map(|route| &mut route.attr) {
            make_plain(Arc::make_mut(&mut tool.input_schema));
            tool.description = tool.description.take().map(|text| text.replace("{shell}", &shell).into());
        }
        Ok(Self { router, children: Children::new(home)?, jobs, calls: Semaphore::new(MAX_CALLS) })
    }

    async fn for_caller<T>(
        &self,
        meta: &Meta,
        arguments: T,
        answer: impl AsyncFnOnce(&Children, &Caller, T) -> failure::Result<String>,
    ) -> Reply {
        let conversation = meta.get("sessionId").and_then(Value::as_str);
        Reply(match Caller::identify(&self.children, conversation).await {
            Ok(caller) => answer(&self.children, &caller, arguments).await,
            Err(failure) => Err(failure),
        })
    }

    #[tool(
        description = "List what this session has running: commands, background jobs and servers. Each has \
                       a lease, and is reclaimed when the session ends or the lease expires.",
        annotations(read_only_hint = true, open_world_hint = false)
    )]
    async fn lease_list(&self, meta: Meta, Parameters(wanted): Parameters<leases::List>) -> Reply {
        self.for_caller(&meta, wanted, leases::list).await
    }

    #[tool(
        description = "Lease a process or port, so that it can be pinned or released on its own. It is then \
                       stopped when the session ends. A custom lease is a reminder for the user.",
        annotations(destructive_hint = true, open_world_hint = false)
    )]
    async fn lease_register(&self, meta: Meta, Parameters(wanted): Parameters<leases::Register>) -> Reply {
        self.for_caller(&meta, wanted, leases::register).await
    }

    #[tool(
        description = "Keep a lease running after this session and the agent have ended. Use it only when \
                       the user wants that.",
        annotations(idempotent_hint = true, open_world_hint = false)
    )]
    async fn lease_pin(&self, meta: Meta, Parameters(wanted): Parameters<leases::Pin>) -> Reply {
        self.for_caller(&meta, wanted, leases::pin).await
    }

    #[tool(
        description = "Stop everything on a lease, and return once it is gone.",
        annotations(destructive_hint = true, idempotent_hint = true, open_world_hint = false)
    )]
    async fn lease_release(&self, meta: Meta, Parameters(wanted): Parameters<leases::Release>) -> Reply {
        self.for_caller(&meta, wanted, leases::release).await
    }

    #[tool(
        description = "Reclaim the leases that have expired, or all of one session's unpinned leases.",
        annotations(destructive_hint = true, open_world_hint = false)
    )]
    async fn lease_sweep(&self, meta: Meta, Parameters(wanted): Parameters<leases::Sweep>) -> Reply {
        self.for_caller(&meta, wanted, leases::sweep).await
    }

    #[tool(
        description = "Read the machine's memory pressure. Heavy tools are delayed at the grade warn and \
                       refused at critical.",
        annotations(read_only_hint = true, open_world_hint = false)
    )]
    async fn resource_guard(&self) -> Reply {
        Reply(guard::read(&self.children).await)
    }

    #[tool(
        description = "Read a background job's status, and its output since the last read. lease_release \
                       stops a job.",
        annotations(read_only_hint = true, open_world_hint = false)
    )]
    async fn job_output(&self, meta: Meta, Parameters(wanted): Parameters<jobs::Read>) -> Reply {
        self.for_caller(&meta, wanted, async |children, caller, wanted| {
            self.jobs.read(children, caller, wanted).await
        })
        .await
    }

    #[tool(
        description = "Run a {shell} command in a fresh shell, with empty stdin. A short command returns its \
                       exit code and output. A long one, or a server, moves to the background by itself and \
                       becomes a job, so add no `&`, `nohup` or timeout.",
        annotations(destructive_hint = true, open_world_hint = true)
    )]
    async fn run_command(&self, meta: Meta, Parameters(wanted): Parameters<jobs::Run>) -> Reply {
        self.for_caller(&meta, wanted, async |children, caller, wanted| {
            self.jobs.run(children, caller, wanted).await
        })
        .await
    }
}

#[tool_handler(router = self.router, name = "ostler")]
impl ServerHandler for Server {
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let refusal = |why: String| Reply(Err(Code::Refused.because(why))).into_call_tool_result();
        let Ok(_place) = self.calls.try_acquire() else {
            return refusal(format!("the server is at its limit of {MAX_CALLS} calls at once"));
        };
        let cancellation = context.ct.clone();
        let call = self.router.call(ToolCallContext::new(self, request, context));
        cancellation.run_until_cancelled(call).await.unwrap_or_else(|| refusal("cancelled".to_owned()))
    }
}

/// Some models' APIs refuse a list of types, a null among the choices, or a format that they do not know.
fn make_plain(schema: &mut JsonObject) {
    schema.remove("$schema");
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
    for property in properties.into_iter().flat_map(|all| all.values_mut()).filter_map(Value::as_object_mut) {
        property.remove("format");
        if let Some(Value::Array(choices)) = property.get_mut("enum") {
            choices.retain(|choice| !choice.is_null());
        }
        if let Some(first) = property.get("type").and_then(|types| types.get(0)).cloned() {
            property.insert("type".to_owned(), first);
        }
    }
}

//! The tools as a client sees them, and the life of one call.

use ostler_core::hosts::tools::Tool;
use ostler_core::hosts::words;
use ostler_core::model::failure::{self, Code};
use rmcp::handler::server::router::tool::{ToolRoute, ToolRouter};
use rmcp::handler::server::tool::{IntoCallToolResult, ToolCallContext};
use rmcp::model::{JsonObject, ToolAnnotations};
use rmcp::{ServerHandler, tool_handler};
use serde_json::Value;
use tokio::sync::{Semaphore, watch};

use super::children::Children;
use super::jobs::Jobs;
use super::relay::{Origin, Task};
use crate::adapters::tools::ToolRequest;
use crate::cli::owner;
use crate::state::home::Home;

/// Each call has a child process.
const MAX_CALLS: usize = 64;

pub struct Server {
    router: ToolRouter<Self>,
    children: Children,
    jobs: Jobs,
    calls: Semaphore,
    /// Its sender is dropped when the client has left.
    client: watch::Receiver<()>,
}

#[tool_handler(router = self.router, name = "ostler")]
impl ServerHandler for Server {}

impl Server {
    pub fn new(home: Home, allows_commands: bool, client: watch::Receiver<()>) -> failure::Result<Self> {
        let (mut router, jobs) = (ToolRouter::new(), Jobs::new());
        for tool in Tool::all().filter(|tool| allows_commands || *tool != Tool::RunCommand) {
            let description = words::fill(tool.definition().description, &[("shell", &jobs.shell_name())]);
            let listed =
                rmcp::model::Tool::new(tool.name(), description, tool.schema()).annotate(hints(tool));
            router.add_route(ToolRoute::new_dyn(listed, move |call: ToolCallContext<'_, Self>| {
                // A failure is a result that the model reads, and no error of the protocol.
                Box::pin(async move {
                    Self::answer(tool, call).await.map_err(|it| it.message).into_call_tool_result()
                })
            }));
        }
        Ok(Self { router, children: Children::new(home)?, jobs, calls: Semaphore::new(MAX_CALLS), client })
    }

    async fn answer(tool: Tool, call: ToolCallContext<'_, Self>) -> failure::Result<String> {
        let (server, request) = (call.service, call.request_context);
        let Ok(_place) = server.calls.try_acquire() else {
            return Err(
                Code::Refused.because(format!("the server is at its limit of {MAX_CALLS} calls at once"))
            );
        };
        let conversation = request.meta.get("sessionId").and_then(Value::as_str).map(str::to_owned);
        let origin = Origin { ancestors: owner::ancestors()?, conversation };
        let mut client = server.client.clone();
        tokio::select! {
            answer = server.call(tool, call.arguments.unwrap_or_default(), origin) => return answer,
            () = request.ct.cancelled() => {}
            _ = client.changed() => {}
        }
        Err(Code::Refused.because("cancelled"))
    }

    async fn call(&self, tool: Tool, arguments: JsonObject, origin: Origin) -> failure::Result<String> {
        let Self { children, jobs, .. } = self;
        match tool {
            Tool::RunCommand => {
                let wanted = tool.read_arguments(arguments)?;
                jobs.run(children, &children.relay(&Task::Identify(origin)).await?, wanted).await
            }
            Tool::JobOutput => {
                let wanted = tool.read_arguments(arguments)?;
                jobs.read(children, &children.relay(&Task::Identify(origin)).await?, wanted).await
            }
            _ => {
                let request = ToolRequest { name: tool.name().to_owned(), arguments };
                children.relay(&Task::CallTool(origin, request)).await
            }
        }
    }
}

fn hints(tool: Tool) -> ToolAnnotations {
    let hints = ToolAnnotations::new().open_world(tool == Tool::RunCommand);
    match tool {
        Tool::LeaseList | Tool::ResourceGuard | Tool::JobOutput => hints.read_only(true),
        Tool::LeasePin => hints.idempotent(true),
        Tool::LeaseRelease => hints.destructive(true).idempotent(true),
        Tool::LeaseRegister | Tool::LeaseSweep | Tool::RunCommand => hints.destructive(true),
    }
}

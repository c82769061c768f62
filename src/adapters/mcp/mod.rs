//! `mcp`: the lease, guard and job tools for any MCP client, on standard input and output.

mod children;
mod guard;
mod jobs;
mod leases;
mod relay;
mod session;
mod tools;

use std::process::ExitCode;

use ostler_core::model::failure::{Doing, Result};
use rmcp::service::ServerInitializeError;

use crate::cli::Context;
use tools::Server;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  claude mcp add ostler -- ostler mcp
  codex mcp add ostler -- ostler mcp")]
pub struct Options {
    /// Also offer run_command, which runs outside the client's sandbox and its rules for commands
    #[arg(long)]
    allow_commands: bool,
    #[arg(long, hide = true)]
    relay: bool,
}

pub fn serve(context: Context, options: Options) -> Result<ExitCode> {
    if options.relay {
        return relay::carry(&context);
    }
    let server = Server::new(context.home, options.allow_commands)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().doing("start")?;
    let served = runtime.block_on(async {
        match rmcp::serve_server(server, rmcp::transport::stdio()).await {
            // A client may only ask what we support, and leave.
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            started => started.doing("greet the client")?.waiting().await.map(drop).doing("serve the client"),
        }
    });
    // A read of standard input cannot be interrupted, so it is not waited for.
    runtime.shutdown_background();
    served.map(|()| ExitCode::SUCCESS)
}

//! `mcp`: the lease, guard and job tools for any MCP client, on standard input and output.

mod children;
mod jobs;
mod relay;
mod server;

use std::process::ExitCode;
use std::time::Duration;

use ostler_core::model::failure::{Doing, Result};
use rmcp::service::ServerInitializeError;
use tokio::sync::watch;

use crate::cli::Context;
use server::Server;

/// What a call that is open at the end of the input still gets, so that a script may pipe in a quick one.
const LAST_CALLS: Duration = Duration::from_millis(500);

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
        return relay::carry_out(&context);
    }
    let (presence, client) = watch::channel(());
    let server = Server::new(context.home, options.allow_commands, client)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().doing("start")?;
    let served = runtime.block_on(async {
        let (input, mut feed) = tokio::io::duplex(64 << 10);
        tokio::spawn(async move {
            let _ = tokio::io::copy(&mut tokio::io::stdin(), &mut feed).await;
            drop(feed);
            tokio::time::sleep(LAST_CALLS).await;
            drop(presence);
        });
        match rmcp::serve_server(server, (input, tokio::io::stdout())).await {
            // A client may only ask what we support, and leave.
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            started => started.doing("greet the client")?.waiting().await.map(drop).doing("serve the client"),
        }
    });
    // A read of standard input cannot be interrupted, so it is not waited for.
    runtime.shutdown_background();
    served.map(|()| ExitCode::SUCCESS)
}

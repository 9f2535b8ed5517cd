//! `frameaudit mcp`: sessions and the reading of evidence, as tools on stdio.

mod arguments;
mod body;
mod explore;
mod output;
mod progress;
mod readers;
mod sessions;
mod stdio;
mod summary;
mod tools;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

use crate::os::hang_up;
use crate::os::interrupt;
use crate::server::SessionRegistry;
use tools::Tools;

/// A client that has closed its side may still read the answers to calls that are nearly done.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_millis(500);

const CONFIGURATION: &str = r#"Give an MCP client this configuration:
  {"mcpServers": {"frameaudit": {"command": "frameaudit", "args": ["mcp"]}}}

Tools: start, do, screen, audit, compare, stop, explore. Apps end when the client goes."#;

#[derive(clap::Args)]
#[command(after_help = CONFIGURATION)]
pub struct Args {}

pub fn run(_: Args) -> Result<ExitCode> {
    let (signal, sessions) = (interrupt::cancel()?, Arc::new(SessionRegistry::default()));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        let watched = signal.clone();
        // The SDK would give a step that is under way five more seconds.
        let gone = async {
            let _ = tokio::task::spawn_blocking(move || hang_up::wait(&watched)).await;
            tokio::time::sleep(SHUTDOWN_TIMEOUT).await
        };
        tokio::select! {
            served = serve(Tools::new(sessions.clone())) => served,
            () = gone => Ok(()),
        }
    });
    sessions.stop_all();
    // Its threads may be blocked on stdin.
    runtime.shutdown_background();
    signal.check()?;
    served.map(|()| ExitCode::SUCCESS)
}

async fn serve(tools: Tools) -> Result<()> {
    const BUFFER_SIZE: usize = 1 << 16;
    let (transport, relay) = tokio::io::duplex(BUFFER_SIZE);
    let service = async {
        match tools.serve(transport).await {
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            service => {
                Ok(service.context("the client does not speak MCP")?.waiting().await.map(drop)?)
            }
        }
    };
    // The relay fails only if the client has gone, which ends the service too.
    tokio::join!(service, stdio::relay(relay)).0
}

//! `frameaudit serve`: the protocol on stdio, for the Python and Node clients.

use std::io;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::output;
use crate::os::interrupt;
use crate::server::connection::Connection;
use crate::server::protocol::schema;
use crate::server::{SessionRegistry, methods};

/// A script that pipes in its requests closes stdin before the first has run. A killed client does
/// not get this long, since the next write to it fails.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[command(
    after_help = "It speaks JSON-RPC 2.0, one message on each line. Apps end when the client goes."
)]
pub struct Args {
    /// Print the JSON Schema of the protocol, and exit
    #[arg(long)]
    schema: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    if args.schema {
        output::write(format!("{:#}\n", schema::build_schema()).as_bytes())?;
        return Ok(ExitCode::SUCCESS);
    }
    let (signal, sessions) = (interrupt::cancel()?, Arc::new(SessionRegistry::default()));
    let connection = Connection::new(io::stdout(), {
        let sessions = sessions.clone();
        move |method, params, caller| methods::dispatch(&sessions, method, params, caller)
    });
    connection.serve(io::stdin(), DRAIN_TIMEOUT, || signal.is_cancelled());
    sessions.stop_all();
    signal.check()?;
    Ok(ExitCode::SUCCESS)
}

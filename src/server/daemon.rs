//! The process that holds one named session between shell commands.

use std::io::{self, Read, Write};
use std::sync::{Arc, Once, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use frameaudit_analyzers::Policy;
use serde::Deserialize;
use serde_json::Value;

use super::connection::Connection;
use super::methods::{self, Method, StartSession, StopSession};
use super::protocol::{self, ErrorKind};
use super::{Caller, NamedSession, SessionRegistry};
use crate::os::cancel::Cancel;
use crate::os::channel::{self, Listener, Registry};

/// A client sends its request and reads its response at once.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Daemon {
    registry: Registry,
    listener: Listener,
    /// It holds only `session`.
    sessions: SessionRegistry,
    session: Arc<NamedSession>,
    /// Cancelled by a signal, or by `session.stop`.
    shutdown: Cancel,
    unregistered: Once,
}

/// One channel, read and written by different threads.
#[derive(Clone)]
struct SharedChannel(Arc<channel::Connection>);

impl Daemon {
    /// Registers `name`, and then launches its session.
    pub fn start(
        name: &str,
        shutdown: Cancel,
        launch: impl FnOnce() -> Result<NamedSession>,
    ) -> Result<Self> {
        let (registry, sessions) = (Registry::open()?, SessionRegistry::default());
        let listener = registry.listen(name)?.with_context(|| {
            format!("the name `{name}` is in use; choose another, or run `frameaudit session stop {name}`")
        })?;
        let session = sessions.insert(Some(name.to_owned()), |_| launch());
        let session = session.inspect_err(|_| _ = registry.remove(name))?;
        Ok(Self { registry, listener, sessions, session, shutdown, unregistered: Once::new() })
    }

    /// Serves until `session.stop`, a signal, or `idle_timeout` without a step.
    pub fn serve(self, idle_timeout: Duration) -> Result<()> {
        let (daemon, (in_flight, all_done)) = (Arc::new(self), mpsc::channel::<()>());
        let accept_clients = || {
            while let Some(remaining) = idle_timeout.checked_sub(daemon.session.get_idle_time())
                && !daemon.shutdown.is_cancelled()
            {
                let deadline = Instant::now() + remaining;
                if let Some(client) =
                    daemon.listener.accept(&daemon.shutdown, deadline, CLIENT_TIMEOUT)?
                {
                    let (daemon, in_flight) = (daemon.clone(), in_flight.clone());
                    thread::spawn(move || (daemon.serve_client(client), drop(in_flight)));
                }
            }
            anyhow::Ok(())
        };
        let result = accept_clients();
        daemon.unregister();
        // It fails if a client has stopped the session, and otherwise has nobody to report to.
        let _ = daemon.session.stop(&Policy::default());
        drop(in_flight);
        // A call on a session that does not respond would never return.
        let _ = all_done.recv_timeout(CLIENT_TIMEOUT);
        result
    }

    fn serve_client(self: Arc<Self>, client: channel::Connection) {
        let client = SharedChannel(Arc::new(client));
        let connection = Connection::new(client.clone(), move |method, params, caller| {
            self.dispatch(method, params, caller)
        });
        connection.serve(client, Duration::ZERO, || false);
    }

    fn dispatch(
        &self,
        method: &str,
        params: Value,
        caller: &Arc<dyn Caller>,
    ) -> protocol::Result<Value> {
        if method == StartSession::NAME {
            return Err(ErrorKind::MethodNotFound.build_error("a session daemon holds one session"));
        }
        let is_stop = method == StopSession::NAME
            && StopSession::deserialize(&params)
                .is_ok_and(|stop| stop.session == self.session.name);
        if is_stop {
            self.unregister();
        }
        let result = methods::dispatch(&self.sessions, method, params, caller);
        if is_stop {
            self.shutdown.cancel();
        }
        result
    }

    /// Another daemon may take the name from here on.
    fn unregister(&self) {
        self.unregistered.call_once(|| _ = self.registry.remove(&self.session.name));
    }
}

impl Read for SharedChannel {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&*self.0).read(buffer)
    }
}

impl Write for SharedChannel {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&*self.0).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

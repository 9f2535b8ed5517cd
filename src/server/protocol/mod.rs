//! JSON-RPC 2.0, with one message on each line. `docs/protocol.md` describes it.

mod error;
pub mod schema;

use std::io::{self, BufRead, BufReader, Read, Write};

use anyhow::{Context, ensure};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::error::{Error, ErrorKind, Result};
use super::Progress;
use super::methods::Method;

/// It changes only when a client of the previous version would misbehave. Clients ignore keys and
/// notifications that they do not know.
pub const VERSION: u32 = 1;

pub const INITIALIZE: &str = "initialize";
pub const CANCEL: &str = "cancel";
pub const PROGRESS: &str = "progress";

/// The first request of a connection.
#[derive(Deserialize, JsonSchema)]
pub struct Initialize {
    /// The version of the protocol that the client speaks.
    protocol: u32,
}

#[derive(Serialize, JsonSchema)]
pub struct ServerInfo {
    /// The version of the protocol.
    protocol: u32,
    /// The version of frameaudit.
    version: &'static str,
}

/// Interrupts a request, or removes it from its queue. The request still gets a response.
#[derive(Deserialize, JsonSchema)]
pub struct Cancel {
    /// The id of the request.
    pub id: Value,
}

/// Sent periodically for each request that has no response yet.
#[derive(Serialize, JsonSchema)]
pub struct ProgressNotification {
    /// The id of the request.
    pub id: Value,
    #[serde(flatten)]
    pub progress: Progress,
}

pub struct Request {
    /// None for a notification.
    pub id: Option<Value>,
    pub method: String,
    pub params: Value,
}

impl Initialize {
    pub fn negotiate(self) -> Result<ServerInfo> {
        let (protocol, version) = (self.protocol, env!("CARGO_PKG_VERSION"));
        if protocol != VERSION {
            return Err(ErrorKind::VersionMismatch.build_error(format!(
                "the client speaks protocol {protocol}, and frameaudit {version} speaks protocol {VERSION}; install the same version of both"
            )));
        }
        Ok(ServerInfo { protocol, version })
    }
}

impl Request {
    /// The error is the response to an invalid request.
    pub fn from_message(mut message: Value) -> Result<Self, Value> {
        let mut take = |key| message.as_object_mut().and_then(|object| object.remove(key));
        let (id, params) = (take("id"), take("params").unwrap_or(json!({})));
        let is_valid_id = |id: &Value| id.is_string() || id.is_number() || id.is_null();
        match message["method"].as_str() {
            Some(method) if message["jsonrpc"] == "2.0" && id.iter().all(is_valid_id) => {
                Ok(Self { id, method: method.to_owned(), params })
            }
            _ => {
                let error = ErrorKind::InvalidRequest.build_error(
                    "a request is an object with `jsonrpc` \"2.0\", a string `method`, and a string or number `id`",
                );
                Err(build_response(id.filter(is_valid_id).unwrap_or_default(), Err(error)))
            }
        }
    }
}

pub fn parse_params<T: DeserializeOwned>(params: Value) -> Result<T> {
    if !params.is_object() {
        return Err(ErrorKind::InvalidParams.build_error("`params` must be an object"));
    }
    ErrorKind::InvalidParams.wrap(serde_json::from_value(params))
}

pub fn build_response(id: Value, result: Result<Value>) -> Value {
    let mut response = json!({ "jsonrpc": "2.0", "id": id });
    match result {
        Ok(result) => response["result"] = result,
        Err(error) => response["error"] = json!(error),
    }
    response
}

pub fn send(mut to: impl Write, message: &Value) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    to.write_all(&line).and_then(|()| to.flush())
}

/// The result of the next response.
pub fn receive(from: &mut impl BufRead) -> anyhow::Result<Value> {
    const MISMATCH: &str = "the session was started by another version of frameaudit";
    loop {
        let mut line = String::new();
        let is_complete = from.read_line(&mut line).is_ok() && line.ends_with('\n');
        ensure!(is_complete, "the session ended before it responded");
        let mut message: Value = serde_json::from_str(&line).context(MISMATCH)?;
        ensure!(message["jsonrpc"] == "2.0", MISMATCH);
        if let Some(error) = message.get("error") {
            return Err(Error::deserialize(error).context(MISMATCH)?.into());
        } else if let Some(result) = message.get_mut("result") {
            return Ok(result.take());
        }
    }
}

/// Initializes a new connection, and makes one request on it.
pub fn call<M>(connection: impl Read + Write + Copy, params: &M) -> anyhow::Result<M::Output>
where
    M: Method + Serialize,
    M::Output: DeserializeOwned,
{
    let mut reader = BufReader::new(connection);
    let mut request = |method: &str, params: Value| {
        let request = json!({ "jsonrpc": "2.0", "id": method, "method": method, "params": params });
        send(connection, &request).context("the session ended before it read the request")?;
        receive(&mut reader)
    };
    // The request waits for this response. Otherwise a daemon that is suspended would do it later,
    // after the client has reported a timeout.
    request(INITIALIZE, json!({ "protocol": VERSION }))?;
    Ok(serde_json::from_value(request(M::NAME, serde_json::to_value(params)?)?)?)
}

//! Named sessions and their one protocol, which `serve`, the session daemon and MCP all use.

mod caller;
pub mod connection;
pub mod daemon;
pub mod methods;
mod named;
pub mod protocol;
mod registry;
mod reply;
mod test_id;
pub mod text;

pub use self::caller::{Caller, Progress};
pub use self::named::{NamedSession, validate_name};
pub use self::registry::SessionRegistry;
pub use self::reply::{Reply, Rows, ScreenText, Text};

//! Runs a terminal app, says what is wrong with its drawing, and which layer did it.
//!
//! An [`App`] is a program in a private terminal. Each step returns when the app has finished
//! drawing, so a test needs no sleeps. The app is recorded and checked all the while, and
//! [`App::finish`] fails on what the checks found, such as a crash or a terminal that was not
//! restored. An [`Error`] prints the [`Screen`].
//!
//! ```
//! # fn main() -> frameaudit::Result {
//! use frameaudit::App;
//!
//! let prompt = r#"printf 'Name: '; read name; echo "Hello, $name!""#;
//! let mut app = App::command("sh").args(["-c", prompt]).size(40, 5).start()?;
//! app.type_text("Vega")?;
//! app.keys("enter")?;
//! app.step("exit 0")?;
//! assert_eq!(app.screen()?.row(2), "Hello, Vega!");
//! app.finish()?;
//! # Ok(())
//! # }
//! ```
//!
//! Steps, checks and the run directory are those of the `frameaudit` command. The library installs no
//! signal handler and changes no working directory, so tests can run in parallel.
//!
//! # Features
//!
//! A test needs none of them: depend on the crate with `default-features = false`.
//!
//! | feature | adds |
//! |---|---|
//! | `pictures` | `screenshot` as PNG and SVG |
//! | `window` | Apps in an X11 window |
//! | `cli` | The `frameaudit` command, with its MCP server |

// Only the command runs suites and probes. A build with it still finds whatever is dead.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]
#![warn(missing_docs)]

mod api;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod os;
#[doc(hidden)]
pub mod render;
mod report;
mod runner;
mod scenario;
#[cfg(feature = "cli")]
mod server;
mod session;
mod target;

pub use api::{App, Audit, Error, ErrorKind, Launch, Result, Screen};
pub use frameaudit_analyzers::screen::{Attrs, Color, Rgb, Style, Underline};
pub use frameaudit_analyzers::{Finding, Inconclusive, Layer, Location, Rule, Severity};
// For the fuzz target.
#[doc(hidden)]
pub use scenario::Scenario;

//! End-to-end tests through the binary. They need Rust and a POSIX shell.

#[path = "../harness.rs"]
mod harness;

mod audit;
mod compare;
mod completeness;
mod demo;
mod explore;
mod formats;
mod frames;
mod history_steps;
mod intended;
mod isolation;
mod lifecycle;
mod locators;
mod mcp;
mod record;
mod repeated_warnings;
mod replay;
mod retention;
mod run;
mod runbook;
mod sandbox;
mod secrets;
mod serve;
mod session;
mod settling;
mod show;
mod skill;
mod snapshot;
mod stored_formats;
mod suite;
mod teardown;
mod verdicts;
mod waiting;
mod window;

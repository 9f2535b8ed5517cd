//! Tests on real apps, which `.ci/install` installs.

#[path = "../harness.rs"]
mod harness;

mod baselines;
mod browser;
mod engines;
mod faults;
mod frames;
mod history;
mod mcp;
mod ratatui;
mod real;
mod record;
mod stored_formats;
mod stress;
mod support;
mod tmux;
mod window;

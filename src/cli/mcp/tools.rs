//! The tools. A model reads their comments as their descriptions.

use std::sync::Arc;

use anyhow::Result;
use rmcp::handler::server::common::schema_for_output;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::CallToolResult;
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServerHandler, tool, tool_handler, tool_router};

use super::arguments::{Audit, Compare, Do, Screen, Start, Stop};
use super::explore::{Explore, explore_app};
use super::output::{ToolOutput, build_error_result};
use super::progress::ToolCaller;
use super::readers;
use super::sessions;
use crate::server::{Caller, SessionRegistry};

pub struct Tools {
    sessions: Arc<SessionRegistry>,
}

#[tool_router]
impl Tools {
    pub fn new(sessions: Arc<SessionRegistry>) -> Self {
        Self { sessions }
    }

    /// Launch a terminal app in a private terminal, wait until it has started, and return its
    /// first screen. The app stays up, and is recorded and checked, until `stop`. Several can be up
    /// at once. A Rezi app's frame-audit log is switched on and collected with no set-up.
    #[tool(output_schema = schema_for_output::<ToolOutput>())]
    async fn start(
        &self,
        Parameters(start): Parameters<Start>,
        context: RequestContext<RoleServer>,
    ) -> CallToolResult {
        self.call(context, |registry, caller| sessions::start_session(registry, start, caller))
            .await
    }

    /// Send input to a running app, or wait for or check its screen. Each step returns once the app
    /// has finished drawing, so never sleep after input. Stops at the first step that fails. Returns
    /// any new findings, and then the rows that changed, as `ROW|text`.
    /// Steps (words are quoted as in a shell; cells are COL,ROW from 1):
    /// `key NAME...` (q, enter, esc, tab, up, pagedown, f5, space, ctrl+c, shift+tab);
    /// `type TEXT`; `paste TEXT`; `type --env NAME` (a secret in the server's environment);
    /// `click COL,ROW`; `click --text TEXT`; `drag COL,ROW COL,ROW`; `scroll up|down [COUNT]`;
    /// `resize COLSxROWS`; `signal TERM`;
    /// `theme KEY` (press the key that changes the theme, and check that the whole screen follows);
    /// `wait TEXT` (for something slow; also --gone, --regex, --timeout 30s);
    /// `expect TEXT` (also --gone, --regex, --region COL,ROW-COL,ROW, --fg COLOR, --bg COLOR, --bold);
    /// `click --text`, `wait` and `expect` narrow a match with --nth N, --row, --box and --find TEXT,
    /// as in `click --text Settings --box --find Save`; `expect` also takes --count N and --history;
    /// `mask COL,ROW-COL,ROW` or `mask --regex RE` (cells for `compare` to ignore, such as a clock);
    /// `screenshot FILE.png`; `sleep 2s`; `exit [CODE]` (wait for the app to end with that code).
    #[tool(name = "do", output_schema = schema_for_output::<ToolOutput>())]
    async fn perform(
        &self,
        Parameters(steps): Parameters<Do>,
        context: RequestContext<RoleServer>,
    ) -> CallToolResult {
        self.call(context, |registry, caller| sessions::run_steps(registry, steps, caller)).await
    }

    /// Look at the whole screen, now or at an earlier step or frame, without touching the app. Text
    /// is cheapest; ask for an image to check colours, selection or layout.
    #[tool(annotations(read_only_hint = true), output_schema = schema_for_output::<ToolOutput>())]
    async fn screen(
        &self,
        Parameters(screen): Parameters<Screen>,
        context: RequestContext<RoleServer>,
    ) -> CallToolResult {
        self.call(context, |sessions, caller| readers::show_screen(sessions, screen, caller)).await
    }

    /// Say what is wrong with the drawing of ONE run, and which layer did it (view, renderer,
    /// backend, transport, executor, native): all findings so far, and the fates and routes of the
    /// logged frames. Also lists a log's raw records. It leaves the app up.
    #[tool(annotations(read_only_hint = true), output_schema = schema_for_output::<ToolOutput>())]
    async fn audit(
        &self,
        Parameters(audit): Parameters<Audit>,
        context: RequestContext<RoleServer>,
    ) -> CallToolResult {
        self.call(context, |sessions, caller| readers::audit_run(sessions, audit, caller)).await
    }

    /// Say where TWO runs of the same steps differ: the first step, the cells, and the layer to blame.
    /// To triage worker against inline: `start` two sessions that differ only in `env` (for Rezi's
    /// Starship, REZI_STARSHIP_EXECUTION_MODE=worker and =inline), `do` the same steps in each, `stop`
    /// both, and compare them by name. A fault in one mode alone is in its transport or executor.
    /// A fault in both is in the view, the renderer or the native engine: `audit` says which.
    #[tool(annotations(read_only_hint = true), output_schema = schema_for_output::<ToolOutput>())]
    async fn compare(
        &self,
        Parameters(compare): Parameters<Compare>,
        context: RequestContext<RoleServer>,
    ) -> CallToolResult {
        self.call(context, |sessions, caller| readers::compare_runs(sessions, compare, caller))
            .await
    }

    /// End an app, and return the final audit and a scenario file that replays the session. The
    /// session's name still works in `screen`, `audit` and `compare`.
    #[tool(output_schema = schema_for_output::<ToolOutput>())]
    async fn stop(
        &self,
        Parameters(stop): Parameters<Stop>,
        context: RequestContext<RoleServer>,
    ) -> CallToolResult {
        self.call(context, |registry, caller| sessions::stop_session(registry, stop, caller)).await
    }

    /// Find faults with no test written: sends generated keys, text, clicks and resizes to the app, in
    /// a sandbox with no network and no writes to your files. Each finding has the few steps that
    /// cause it, and a `reproducer` file for `frameaudit run`. It takes `duration`, and then shrinks.
    #[tool(output_schema = schema_for_output::<ToolOutput>())]
    async fn explore(
        &self,
        Parameters(explore): Parameters<Explore>,
        context: RequestContext<RoleServer>,
    ) -> CallToolResult {
        self.call(context, |_, caller| explore_app(explore, &**caller)).await
    }

    /// Works on a thread, so that other calls are served meanwhile. An error is the tool's result.
    async fn call(
        &self,
        context: RequestContext<RoleServer>,
        work: impl FnOnce(&SessionRegistry, &Arc<dyn Caller>) -> Result<CallToolResult> + Send + 'static,
    ) -> CallToolResult {
        let (caller, notifications) = ToolCaller::new(context);
        let (sessions, caller) = (self.sessions.clone(), Arc::new(caller));
        let task = async {
            let shared: Arc<dyn Caller> = caller.clone();
            let result = tokio::task::spawn_blocking(move || work(&sessions, &shared)).await;
            caller.finish();
            result.unwrap_or_else(|panic| Err(panic.into()))
        };
        tokio::join!(task, notifications).0.unwrap_or_else(|error| build_error_result(&error))
    }
}

#[tool_handler(
    name = "frameaudit",
    instructions = "Runs terminal apps, and says what is wrong with their drawing and which layer did it. \
        The loop: `start`, `do` as often as needed, `stop`. `screen` reads the screen, `audit` checks one run, \
        `compare` finds where two differ."
)]
impl ServerHandler for Tools {}

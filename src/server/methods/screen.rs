//! The methods that read the screen of a running session.

use std::sync::Arc;

use anyhow::Context;
use frameaudit_analyzers::{Pos, Region, Size};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Method;
use crate::scenario::locator::parse_locator;
use crate::scenario::words::Arguments;
use crate::server::protocol::{ErrorKind, Result};
use crate::server::{Caller, SessionRegistry};
use crate::session::Session;

/// Returns the screen once the app has settled, or the last screen of an app that has ended.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetScreen {
    session: String,
    /// Whether to return the rows that have scrolled off the screen too.
    #[serde(default)]
    history: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct ScreenRows {
    /// COLSxROWS
    #[schemars(with = "String")]
    size: Size,
    /// COL,ROW counting from 1, or null if it is hidden.
    #[schemars(with = "Option<String>")]
    cursor: Option<Pos>,
    /// The text of each row, without trailing spaces.
    rows: Vec<String>,
    /// The rows above the screen, oldest first, if `history` was true.
    #[serde(skip_serializing_if = "Option::is_none")]
    history: Option<Vec<String>>,
}

impl Method for GetScreen {
    const NAME: &'static str = "session.screen";
    type Output = ScreenRows;

    fn execute(self, sessions: &SessionRegistry, caller: &Arc<dyn Caller>) -> Result<ScreenRows> {
        read_settled(sessions, &self.session, caller, move |session| {
            let screen = session.screen();
            Ok(ScreenRows {
                size: screen.size(),
                cursor: screen.cursor.map(|cursor| cursor.pos),
                rows: (0..screen.size().rows).map(|row| screen.row_text(row)).collect(),
                history: self.history.then(|| crate::server::reply::list_history_rows(session)),
            })
        })
    }
}

/// Returns the matches of a locator once the app has settled, in reading order.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Locate {
    session: String,
    /// The words that would follow `expect`, such as ["Save", "--box"]. They may have `--history`.
    locator: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct LocatorMatch {
    text: String,
    /// COL,ROW-COL,ROW counting from 1. With `--history`, rows count from the oldest.
    #[schemars(with = "String")]
    region: Region,
}

impl Method for Locate {
    const NAME: &'static str = "session.locate";
    type Output = Vec<LocatorMatch>;

    fn execute(self, sessions: &SessionRegistry, caller: &Arc<dyn Caller>) -> Result<Self::Output> {
        let mut arguments = Arguments::new(&self.locator);
        let has_history = arguments.flag("history");
        let locator = parse_locator(&mut arguments)
            .and_then(|locator| locator.context("`locator` has no text, style or region"));
        let locator = ErrorKind::InvalidParams.wrap(locator)?;
        read_settled(sessions, &self.session, caller, move |session| {
            let screen =
                if has_history { session.get_screen_with_history() } else { session.screen() };
            locator.check_regions(&screen).map_err(anyhow::Error::msg)?;
            let matches = locator.find(&screen).into_iter().filter_map(|found| {
                Some(LocatorMatch { region: found.get_bounds()?, text: found.get_text(&screen) })
            });
            Ok(matches.collect())
        })
    }
}

/// Calls `read` on the session's thread once the app has settled.
fn read_settled<T: Send + 'static>(
    sessions: &SessionRegistry,
    name: &str,
    caller: &Arc<dyn Caller>,
    read: impl FnOnce(&mut Session) -> anyhow::Result<T> + Send + 'static,
) -> Result<T> {
    let session = sessions.get_running(name)?;
    if session.handle.config.launch.window {
        return Err(
            ErrorKind::InvalidParams.build_error("a window has no text; take a `screenshot`")
        );
    }
    session.call("reading the screen".to_owned(), caller, |session| {
        session.prepare(None, session.config.options.get_timeout())?;
        read(session)
    })
}

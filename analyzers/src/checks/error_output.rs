//! A traceback or a log line was written over the UI, or a traceback after it.

mod after_ui;
mod over_ui;

pub use after_ui::ErrorAfterUi;
pub use over_ui::ErrorOverUi;

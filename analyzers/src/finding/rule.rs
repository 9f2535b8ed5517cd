//! The rules, their severities, and the layers of an app.

crate::keywords! { "rule",
    /// Every check, by its name in reports, `--allow` and `--deny`.
    #[non_exhaustive]
    pub enum Rule {
        /// A step timed out, or its expectation did not hold.
        StepFailed,
        /// The app ended by a signal or with an unexpected exit code.
        AppCrashed,
        /// The app left input unread for a step's whole timeout.
        AppUnresponsive,
        /// A traceback or a log line was written over or after the UI.
        ErrorOutput,
        /// The recording ends before the run did.
        RunIncomplete,
        /// A screen differs from its baseline.
        SnapshotMismatch,
        /// A `snapshot` step has no baseline.
        SnapshotMissing,
        /// Two variants or recordings differ.
        Differs,
        /// Repeats of one run differ.
        Flaky,
        /// Cells keep content that a full repaint removes.
        StaleCells,
        /// Cells keep their colours after a theme change.
        ThemeNotApplied,
        /// The app left terminal modes changed.
        TerminalNotRestored,
        /// The app restored the terminal but did not exit.
        HangOnExit,
        /// Content was erased and then drawn again unchanged.
        Flicker,
        /// A partly drawn frame was visible.
        TornFrame,
        /// A blank or half-drawn state lay between two complete screens.
        PartialFrame,
        /// A large frame came outside a synchronized update. Reported only if it is denied.
        UnsynchronizedFrame,
        /// The edge of a box is displaced or erased.
        BrokenBorder,
        /// A style that one frame left set restyled unchanged text in the next.
        StyleLeak,
        /// The app erased the terminal's scrollback.
        ScrollbackWiped,
        /// An inline app left copies of its live area.
        HistoryDuplicated,
        /// An inline app erased lines that it had committed, or that were there before it.
        HistoryLost,
        /// The app stalled on a query that the terminal does not respond to.
        QueryTimeout,
        /// The response to a terminal query appeared on the screen.
        AnswerEchoed,
        /// The visible cursor is not at the end of the typed text.
        CursorMisplaced,
        /// Frames are taller than the alternate screen.
        ScreenOverflow,
        /// Lines end in LF without CR in raw mode.
        Staircase,
        /// The app repaints without input and without change.
        IdleRepaint,
        /// Terminals disagree on the width of a character that the app drew.
        WidthHazard,
        /// Text has too little contrast with its background.
        LowContrast,
        /// An input changed nothing. Reported only if it is denied.
        NoResponse,
        /// The app wrote a malformed escape sequence.
        InvalidSequence,
        /// The app wrote an escape sequence that is not emulated.
        UnsupportedSequence,
        /// The app's window shows nothing.
        BlankWindow,
        /// Two layers logged different hashes for one drawlist.
        HashMismatch,
        /// The screen is no screen that the app intended.
        FrameMismatch,
        /// A submitted frame has no outcome in the log.
        FrameLost,
        /// A layer logged an error for a frame.
        FrameFailed,
        /// A frame took longer than the maximum latency.
        FrameSlow,
        /// A drawlist is malformed.
        InvalidDrawlist,
        /// A table has rows but shows none.
        EmptyTable,
        /// The app's viewport differs from the size of its terminal or window.
        ViewportMismatch,
        /// An expected route has no frames.
        RouteNotRendered,
        /// The log lacks the native engine's records.
        NativeTraceMissing,
        /// A log line is not a valid record.
        MalformedRecord,
    }
}

impl Rule {
    /// The severity of its findings, unless it is denied.
    pub fn severity(self) -> Severity {
        match self {
            Self::Flicker
            | Self::TornFrame
            | Self::PartialFrame
            | Self::UnsynchronizedFrame
            | Self::BrokenBorder
            | Self::StyleLeak
            | Self::ScrollbackWiped
            | Self::HistoryDuplicated
            | Self::HistoryLost
            | Self::QueryTimeout
            | Self::AnswerEchoed
            | Self::CursorMisplaced
            | Self::ScreenOverflow
            | Self::Staircase
            | Self::IdleRepaint
            | Self::WidthHazard
            | Self::LowContrast
            | Self::NoResponse
            | Self::InvalidSequence
            | Self::UnsupportedSequence
            | Self::ViewportMismatch
            | Self::NativeTraceMissing
            | Self::MalformedRecord => Severity::Warning,
            _ => Severity::Error,
        }
    }
}

crate::keywords! { "severity",
    /// Whether a finding fails a run.
    pub enum Severity {
        /// It fails the run.
        Error,
        /// It fails the run only if it is denied.
        Warning,
    }
}

crate::keywords! { "layer",
    /// The part of an app that most likely caused a finding.
    #[non_exhaustive]
    pub enum Layer {
        /// The app's own views, state and theme.
        View,
        /// What turns a view into output: a diffing renderer, or the core of a framework.
        Renderer,
        /// What hands frames to the executor.
        Backend,
        /// The channel between the backend and its worker thread.
        Transport,
        /// The worker, or the inline backend, that gives frames to the engine.
        Executor,
        /// The engine that diffs drawlists and writes to the terminal.
        Native,
        /// Start-up, shutdown and the handling of input.
        App,
        /// What writes the log.
        Logger,
    }
}

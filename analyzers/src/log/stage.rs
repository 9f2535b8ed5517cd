//! The words that say who wrote a record, and about what.

use strum::{Display, EnumCount, IntoStaticStr, VariantArray};

use super::json::Value;

/// Declares an enum of the words that a field may hold, with `Other` for any other.
macro_rules! words {
    ($(#[$meta:meta])* $words:ident { $($variant:ident = $name:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
        #[derive(Display, EnumCount, IntoStaticStr, VariantArray)]
        pub enum $words {
            $(#[strum(serialize = $name)] $variant,)*
            #[default]
            #[strum(serialize = "(other)")]
            Other,
        }

        impl $words {
            #[inline]
            pub(super) fn of(value: Value) -> Self {
                // Comparing bytes saves checking that they are UTF-8.
                let spelled = |word: &[u8]| match word {
                    $(_ if word == $name.as_bytes() => Some(Self::$variant),)*
                    _ => None,
                };
                let escaped = || spelled(value.string()?.as_bytes());
                spelled(value.unquoted()).or_else(escaped).unwrap_or_default()
            }
        }
    };
}

words! {
    /// The part of an app that wrote a record, in the order in which a frame passes them.
    Scope {
        TableWidget = "tableWidget",
        WidgetRenderer = "widgetRenderer",
        RawRenderer = "rawRenderer",
        Core = "core",
        Backend = "backend",
        BackendInline = "backend-inline",
        Worker = "worker",
    }
}

impl Scope {
    /// Whether it hands frames to the engine.
    pub fn executes(self) -> bool {
        matches!(self, Self::Worker | Self::BackendInline)
    }

    pub fn mode(self) -> Option<Mode> {
        match self {
            Self::Backend | Self::Worker => Some(Mode::Worker),
            Self::BackendInline => Some(Mode::Inline),
            _ => None,
        }
    }
}

crate::keywords! { "mode",
    /// Where frames are executed.
    pub enum Mode {
        Worker,
        Inline,
    }
}

words! {
    /// What a record is about, in the order of a frame's life.
    Stage {
        WorkerSpawn = "worker.spawn",
        EngineReady = "engine.ready",
        NativeEnable = "native.debug.enable",
        NativeEnableError = "native.debug.enable_error",
        NativeDisable = "native.debug.disable.user",
        TableLayout = "table.layout",
        Built = "drawlist.built",
        Request = "backend.request",
        Submitted = "frame.submitted",
        BeginFramePublish = "frame.beginFrame.publish",
        SabPublish = "frame.sab.publish",
        TransferPublish = "frame.transfer.publish",
        PublishError = "frame.transfer.publish_error",
        Received = "frame.received",
        MailboxLatest = "frame.mailbox.latest",
        SubmitBegin = "frame.submit.begin",
        Payload = "frame.submit.payload",
        SubmitResult = "frame.submit.result",
        SubmitStale = "frame.submit.stale",
        SubmitThrow = "frame.submit.throw",
        NativeHeader = "native.debug.header",
        NativePayload = "native.drawlist.payload",
        NativeSummary = "native.drawlist.summary",
        Accepted = "frame.accepted",
        CoreAccepted = "backend.accepted",
        CoreAcceptedError = "backend.accepted_error",
        PresentResult = "frame.present.result",
        PresentThrow = "frame.present.throw",
        Throw = "frame.throw",
        NativeFrame = "native.frame.summary",
        NativeTiming = "native.perf.timing",
        NativeDiffPath = "native.perf.diffPath",
        FrameStatus = "worker.frameStatus",
        Completed = "frame.completed",
        CoreCompleted = "backend.completed",
        CoreCompletedError = "backend.completed_error",
        Coalesced = "frame.coalesced",
        Overwritten = "frame.overwritten",
        Dropped = "frame.dropped",
        Aborted = "frame.aborted",
        Fatal = "fatal",
        Intended = "frame.intended",
    }
}

impl Stage {
    /// Whether it is written only when a frame, or the whole run, cannot go on.
    pub fn is_error(self) -> bool {
        use Stage::*;
        matches!(self, PublishError | SubmitThrow | PresentThrow | Throw | Dropped | Aborted)
            || matches!(self, CoreAcceptedError | CoreCompletedError | Fatal)
    }
}

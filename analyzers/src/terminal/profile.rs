//! The terminals that can be emulated, one row of data each.

use strum::VariantArray;

use super::Behavior::*;
use super::Behaviors;
use super::Query::{self, *};

crate::keywords! { "terminal",
    /// The name of a [`Profile`].
    #[derive(Default)]
    pub enum ProfileName {
        /// xterm's sequences, with the history and reflow of most terminals.
        #[default]
        Default,
        /// xterm 379.
        Xterm,
        /// tmux 3.6a.
        Tmux,
        /// Alacritty.
        Alacritty,
        /// Ghostty.
        Ghostty,
        /// xterm.js 6, as in VS Code.
        Vscode,
        /// `default`, without a response to any query.
        Silent,
    }
}

impl ProfileName {
    /// The profiles of real terminals.
    pub const REAL: [Self; 5] =
        [Self::Xterm, Self::Tmux, Self::Alacritty, Self::Ghostty, Self::Vscode];

    /// The data that the name stands for.
    pub fn get_profile(self) -> Profile {
        match self {
            Self::Default => DEFAULT,
            Self::Xterm => XTERM,
            Self::Tmux => TMUX,
            Self::Alacritty => ALACRITTY,
            Self::Ghostty => GHOSTTY,
            Self::Vscode => VSCODE,
            Self::Silent => Profile { queries: &[], ..DEFAULT },
        }
    }
}

/// All that distinguishes one terminal from another.
#[derive(Clone, Copy, Debug)]
pub struct Profile {
    /// `TERM` at 256 colours or more. It is always an entry of ncurses' base set, since a curses
    /// app does not start without its entry.
    pub term: &'static str,
    /// The value of `TERM_PROGRAM`, if the terminal sets it.
    pub term_program: Option<&'static str>,
    pub behaviors: Behaviors,
    /// The queries that get a response.
    pub queries: &'static [Query],
    /// The parameters of the DA1 response, and those that follow them if there is colour.
    pub(super) primary_attributes: [&'static str; 2],
    pub(super) secondary_attributes: &'static str,
    /// The text of the XTVERSION response.
    pub(super) version: &'static str,
    /// Reproduces the departures from xterm that runs of format 1 were recorded with.
    pub(super) is_format_1: bool,
}

#[rustfmt::skip]
const DEFAULT: Profile = Profile {
    term: "xterm-256color",
    term_program: None,
    behaviors: Behaviors::new(&[
        EmojiStyleWidens, SoftHyphenTakesCell,
        Reflows, ReflowUsesBlankRows, ResizePullsHistory,
        ScrollUpSaves,
        EraseRowUnwraps, EraseToEndUnwraps, EraseContinuationUnwraps, LastColumnUnwraps,
        RestoresPendingWrap, ScrollDropsSavedWrap,
        SynchronizedUpdates, KittyKeyboard, ModifyOtherKeys, PixelMouse, ReverseWrap, SideMargins,
        SingleShifts, PrinterAndMemoryLock, HighlightTracking, ScreenTitles,
    ]),
    queries: Query::VARIANTS,
    // A VT220.
    primary_attributes: ["62", ";22"],
    // From version 277 on, vim uses the SGR mouse encoding.
    secondary_attributes: "1;277;0",
    version: concat!("frameaudit(", env!("CARGO_PKG_VERSION"), ")"),
    is_format_1: false,
};

impl Profile {
    /// The terminal in which runs of format 1 were recorded.
    #[rustfmt::skip]
    pub(crate) const FORMAT_1: Self = Self {
        behaviors: Behaviors::new(&[
            EmojiStyleWidens,
            ScrollUpSaves,
            EraseRowUnwraps, EraseToEndUnwraps, EraseContinuationUnwraps, LastColumnUnwraps,
            SynchronizedUpdates, KittyKeyboard, ModifyOtherKeys, PixelMouse, ReverseWrap,
        ]),
        is_format_1: true,
        ..DEFAULT
    };
}

#[rustfmt::skip]
const XTERM: Profile = Profile {
    behaviors: Behaviors::new(&[
        SoftHyphenTakesCell,
        ResizeKeepsPendingWrap, ResizePullsHistory, ResizeAlwaysPullsHistory,
        ScrollUpSaves, DeleteLineSaves,
        EraseRowUnwraps, EraseToEndUnwraps,
        RestoresPendingWrap,
        ModifyOtherKeys, PixelMouse, ReverseWrap, SideMargins,
        SingleShifts, PrinterAndMemoryLock, HighlightTracking,
    ]),
    queries: &[
        PrimaryAttributes, SecondaryAttributes, TertiaryAttributes, Status, CursorPosition,
        ExtendedCursorPosition, Version, Mode, PixelSize, CellSize, TextSize, OtherKeysLevel,
        Color, Capability, Setting,
    ],
    primary_attributes: ["64;1;2;6;9;15;16;17;18;21;22;28", ""],
    secondary_attributes: "41;379;0",
    version: "XTerm(379)",
    ..DEFAULT
};

#[rustfmt::skip]
const TMUX: Profile = Profile {
    term: "tmux-256color",
    term_program: Some("tmux"),
    behaviors: Behaviors::new(&[
        EmojiStyleWidens, JoinsEmoji, SoftHyphenTakesCell,
        Reflows, ReflowSnapsCursor, ReflowWrapsErasedCells, ReflowOvercountsWideCharacters,
        ResizePullsHistory, ResizeAlwaysPullsHistory, ClearLimitsPull,
        ScrollUpSaves, AnyRegionSaves, EraseDisplaySaves, EraseFromHomeSaves, ResetKeepsHistory,
        EraseRowUnwraps, EraseContinuationUnwraps,
        PendingWrapSkipsEraseLine, PendingWrapSkipsEraseDisplay, LineFeedKeepsPendingWrap,
        PendingWrapTakesColumn, BackspaceCrossesWrap, LineEditKeepsColumn,
        ModifyOtherKeys, ScreenTitles,
    ]),
    queries: &[
        PrimaryAttributes, SecondaryAttributes, Status, CursorPosition, Version, PixelSize,
        CellSize, TextSize, Color, Setting,
    ],
    primary_attributes: ["1;2;4", ""],
    secondary_attributes: "84;0;0",
    version: "tmux 3.6a",
    ..DEFAULT
};

#[rustfmt::skip]
const ALACRITTY: Profile = Profile {
    behaviors: Behaviors::new(&[
        Reflows, ReflowKeepsCursorRow, ReflowWrapsColoredBlanks, ReflowTrimsSpaces,
        ResizePullsHistory, ResizeAlwaysPullsHistory,
        ScrollUpSaves, DeleteLineSaves, EraseDisplaySaves,
        EraseRowUnwraps, EraseToEndUnwraps, LastColumnUnwraps, WideWrapErases,
        PendingWrapSkipsEraseLine, LineFeedKeepsPendingWrap, RestoresPendingWrap,
        LineEditKeepsColumn,
        SynchronizedUpdates, KittyKeyboard,
    ]),
    queries: &[
        PrimaryAttributes, SecondaryAttributes, Status, CursorPosition, Mode, PixelSize, TextSize,
        KittyFlags, Color,
    ],
    primary_attributes: ["6", ""],
    secondary_attributes: "0;2600;1",
    ..DEFAULT
};

#[rustfmt::skip]
const GHOSTTY: Profile = Profile {
    term_program: Some("ghostty"),
    behaviors: Behaviors::new(&[
        EmojiStyleWidens, JoinsEmoji, SoftHyphenTakesCell,
        Reflows, ReflowKeepsBottomDistance, ReflowWrapsColoredBlanks, ReflowJoinsErasedRows,
        ResizeKeepsPendingWrap, ResizeKeepsTextRows, ResizePullsHistory,
        ScrollUpSaves,
        EraseRowUnwraps, EraseToEndUnwraps, WideWrapErases,
        RestoresPendingWrap,
        SynchronizedUpdates, GraphemeMode, KittyKeyboard, ModifyOtherKeys, PixelMouse, ReverseWrap,
        SideMargins, SingleShifts, HighlightTracking,
    ]),
    queries: &[
        PrimaryAttributes, SecondaryAttributes, TertiaryAttributes, Status, CursorPosition,
        ColorScheme, Version, Mode, PixelSize, CellSize, TextSize, KittyFlags, Color, Capability,
        Setting,
    ],
    primary_attributes: ["62;22;52", ""],
    secondary_attributes: "1;1;0",
    version: "libghostty",
    ..DEFAULT
};

#[rustfmt::skip]
const VSCODE: Profile = Profile {
    term_program: Some("vscode"),
    behaviors: Behaviors::new(&[
        SoftHyphenTakesCell,
        Reflows, ReflowCutsCursorLine, ReflowDropsRowsWithoutHistory, ResizePullsHistory,
        EraseContinuationUnwraps, LineFeedUnwraps, WideWrapErases,
        PendingWrapSkipsEraseLine, PendingWrapSkipsEraseDisplay,
        SynchronizedUpdates, PixelMouse, ReverseWrap,
    ]),
    queries: &[
        PrimaryAttributes, SecondaryAttributes, Status, CursorPosition, ExtendedCursorPosition,
        Mode, Color, Setting,
    ],
    primary_attributes: ["1;2", ""],
    secondary_attributes: "0;276;0",
    ..DEFAULT
};

//! The properties in which real terminals differ.

use strum::{EnumMessage, VariantArray};

/// One property that a terminal has or lacks. Each doc comment completes "This terminal ...", and
/// is shown to users.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, EnumMessage, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Behavior {
    /// widens a character that U+FE0F follows to two cells
    EmojiStyleWidens,
    /// draws a ZWJ sequence, a flag or an emoji with a skin tone in two cells
    JoinsEmoji,
    /// gives U+00AD a cell
    SoftHyphenTakesCell,

    /// wraps lines again when the width changes
    Reflows,
    /// cuts the cursor's line instead of wrapping it again
    ReflowCutsCursorLine,
    /// uses blank rows below the cursor before narrowing pushes rows into history
    ReflowUsesBlankRows,
    /// drops rows below the cursor on narrowing, while history is empty
    ReflowDropsRowsWithoutHistory,
    /// keeps the number of rows below the cursor when the width changes
    ReflowKeepsBottomDistance,
    /// keeps the cursor on its screen row when its text moves up
    ReflowKeepsCursorRow,
    /// moves a cursor that is past the text to the end of its line when the width changes
    ReflowSnapsCursor,
    /// wraps cells that were printed and then erased
    ReflowWrapsErasedCells,
    /// wraps blanks that an erase coloured
    ReflowWrapsColoredBlanks,
    /// does not wrap plain trailing spaces
    ReflowTrimsSpaces,
    /// counts a wide character as three cells when it wraps lines again
    ReflowOvercountsWideCharacters,
    /// joins a line with the next one when its last row was erased
    ReflowJoinsErasedRows,
    /// keeps a pending wrap at its column when the width changes
    ResizeKeepsPendingWrap,
    /// keeps rows of text below the cursor when the height shrinks
    ResizeKeepsTextRows,
    /// pulls rows back from history when the height grows with the cursor on the last row
    ResizePullsHistory,
    /// pulls rows back from history when the height grows, wherever the cursor is
    ResizeAlwaysPullsHistory,
    /// pulls back only the rows that scrolled away since the screen was cleared
    ClearLimitsPull,

    /// moves the rows that `CSI S` removes into history
    ScrollUpSaves,
    /// moves the rows that `CSI M` deletes at row 1 into history
    DeleteLineSaves,
    /// moves rows into history from a scroll region that starts below row 1
    AnyRegionSaves,
    /// moves the screen into history at `CSI 2 J`
    EraseDisplaySaves,
    /// moves the screen into history at `CSI J` from the top left cell
    EraseFromHomeSaves,
    /// keeps history at `ESC c`
    ResetKeepsHistory,

    /// ends a soft wrap when its row is erased
    EraseRowUnwraps,
    /// ends a soft wrap when the end of its row is erased
    EraseToEndUnwraps,
    /// ends a soft wrap when the row that continues it is erased
    EraseContinuationUnwraps,
    /// ends a soft wrap when the last column is written again
    LastColumnUnwraps,
    /// ends a soft wrap when a line feed crosses it
    LineFeedUnwraps,
    /// erases the last column when a wide character wraps before it
    WideWrapErases,

    /// erases nothing at `CSI K` while a wrap is pending
    PendingWrapSkipsEraseLine,
    /// leaves the cursor's row alone at `CSI J` while a wrap is pending
    PendingWrapSkipsEraseDisplay,
    /// keeps a pending wrap across a line feed
    LineFeedKeepsPendingWrap,
    /// counts a pending wrap as a column when the cursor moves left
    PendingWrapTakesColumn,
    /// restores a pending wrap with the cursor
    RestoresPendingWrap,
    /// does not restore a pending wrap whose row has scrolled since the cursor was saved
    ScrollDropsSavedWrap,
    /// moves the cursor back across a soft wrap at a backspace
    BackspaceCrossesWrap,
    /// keeps the cursor's column when lines are inserted or deleted
    LineEditKeepsColumn,

    /// supports synchronized updates (mode 2026)
    SynchronizedUpdates,
    /// supports grapheme clustering (mode 2027)
    GraphemeMode,
    /// supports the kitty keyboard protocol
    KittyKeyboard,
    /// supports modifyOtherKeys
    ModifyOtherKeys,
    /// supports mouse reports in pixels (mode 1016)
    PixelMouse,
    /// supports reverse wrap (mode 45)
    ReverseWrap,
    /// supports left and right margins (mode 69)
    SideMargins,
    /// supports single shifts (`ESC N` and `ESC O`)
    SingleShifts,
    /// supports the printer controller (`CSI 5 i`) and memory lock (`ESC l`)
    PrinterAndMemoryLock,
    /// does not scroll at `CSI T` with several parameters
    HighlightTracking,
    /// consumes an `ESC k` title
    ScreenTitles,
}

impl Behavior {
    /// A verb phrase whose subject is the terminal.
    pub fn get_description(self) -> &'static str {
        self.get_documentation().unwrap_or_default()
    }
}

/// A set of [`Behavior`]s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Behaviors(u64);

const _: () = assert!(Behavior::VARIANTS.len() <= u64::BITS as usize);

impl Behaviors {
    pub(super) const fn new(mut members: &[Behavior]) -> Self {
        let mut bits = 0;
        while let [first, rest @ ..] = members {
            (bits, members) = (bits | 1 << *first as u32, rest);
        }
        Self(bits)
    }

    #[inline]
    pub fn has(self, behavior: Behavior) -> bool {
        self.0 >> behavior as u32 & 1 == 1
    }

    pub(crate) fn set(&mut self, behavior: Behavior, is_member: bool) {
        self.0 = self.0 & !(1 << behavior as u32) | u64::from(is_member) << behavior as u32;
    }
}

//! The switches that an app can set, and that decide how keys and the mouse are encoded.

use strum::VariantArray;

use super::Behavior;

/// A mode that the terminal implements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Mode {
    Insert,
    Newline,
    CursorKeys,
    ReverseVideo,
    Origin,
    Autowrap,
    MouseX10,
    CursorBlink,
    CursorVisible,
    ReverseWrap,
    Keypad,
    MouseClicks,
    MouseDrags,
    MouseMotion,
    FocusEvents,
    AlternateScroll,
    MouseUtf8,
    MouseSgr,
    MouseUrxvt,
    MousePixels,
    AlternateScreen,
    BracketedPaste,
    SynchronizedUpdate,
    SideMargins,
}

impl Mode {
    pub(super) const MOUSE_TRACKING: [Self; 4] =
        [Self::MouseX10, Self::MouseClicks, Self::MouseDrags, Self::MouseMotion];
    const MOUSE_ENCODINGS: [Self; 4] =
        [Self::MouseUtf8, Self::MouseSgr, Self::MouseUrxvt, Self::MousePixels];

    /// What a terminal must have to support this mode, unless all do.
    pub(super) fn get_required_behavior(self) -> Option<Behavior> {
        match self {
            Self::ReverseWrap => Some(Behavior::ReverseWrap),
            Self::MousePixels => Some(Behavior::PixelMouse),
            Self::SynchronizedUpdate => Some(Behavior::SynchronizedUpdates),
            Self::SideMargins => Some(Behavior::SideMargins),
            _ => None,
        }
    }

    /// The mode that `CSI number h` sets, or `CSI ? number h` if `private`.
    pub fn numbered(number: u16, private: bool) -> Option<Self> {
        Some(match (private, number) {
            (false, 4) => Self::Insert,
            (false, 20) => Self::Newline,
            (true, 1) => Self::CursorKeys,
            (true, 5) => Self::ReverseVideo,
            (true, 6) => Self::Origin,
            (true, 7) => Self::Autowrap,
            (true, 9) => Self::MouseX10,
            (true, 12) => Self::CursorBlink,
            (true, 25) => Self::CursorVisible,
            (true, 45) => Self::ReverseWrap,
            (true, 66) => Self::Keypad,
            (true, 69) => Self::SideMargins,
            (true, 1000) => Self::MouseClicks,
            (true, 1002) => Self::MouseDrags,
            (true, 1003) => Self::MouseMotion,
            (true, 1004) => Self::FocusEvents,
            (true, 1005) => Self::MouseUtf8,
            (true, 1006) => Self::MouseSgr,
            (true, 1007) => Self::AlternateScroll,
            (true, 1015) => Self::MouseUrxvt,
            (true, 1016) => Self::MousePixels,
            (true, 47 | 1047 | 1049) => Self::AlternateScreen,
            (true, 2004) => Self::BracketedPaste,
            (true, 2026) => Self::SynchronizedUpdate,
            _ => return None,
        })
    }
}

/// All switches. The default is a terminal that has just been reset.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Modes {
    bits: u32,
    /// The argument of the last DECSCUSR; 0 is the user's own shape.
    pub cursor_style: u16,
    /// xterm's modifyOtherKeys level.
    pub other_keys: u16,
    /// The stacks of kitty keyboard flags, for the main and the alternate screen.
    kitty: [Vec<u8>; 2],
}

impl Modes {
    /// The protocol asks terminals to bound the stack, and to drop its oldest entry.
    const KITTY_DEPTH: usize = 16;

    #[inline]
    pub fn has(&self, mode: Mode) -> bool {
        self.bits >> mode as u32 & 1 == 1
    }

    pub fn set(&mut self, mode: Mode, on: bool) {
        // As in xterm, tracking has one setting that any reset ends, and encodings replace each other.
        if Mode::MOUSE_TRACKING.contains(&mode) {
            Mode::MOUSE_TRACKING.iter().for_each(|&other| self.bits &= !(1 << other as u32));
        } else if on && Mode::MOUSE_ENCODINGS.contains(&mode) {
            Mode::MOUSE_ENCODINGS.iter().for_each(|&other| self.bits &= !(1 << other as u32));
        }
        self.bits = self.bits & !(1 << mode as u32) | u32::from(on) << mode as u32;
    }

    /// Takes a mode from `other`. Any mode of mouse tracking stands for them all.
    pub(super) fn copy(&mut self, mode: Mode, other: &Self) {
        let mode =
            other.mouse_tracking().filter(|_| Mode::MOUSE_TRACKING.contains(&mode)).unwrap_or(mode);
        self.set(mode, other.has(mode));
    }

    pub fn mouse_tracking(&self) -> Option<Mode> {
        Mode::MOUSE_TRACKING.into_iter().find(|&mode| self.has(mode))
    }

    pub fn mouse_encoding(&self) -> Option<Mode> {
        Mode::MOUSE_ENCODINGS.into_iter().find(|&mode| self.has(mode))
    }

    /// The modes that are not as after a reset.
    pub fn changed(&self) -> impl Iterator<Item = Mode> {
        let fresh = Self::default();
        Mode::VARIANTS.iter().copied().filter(move |&mode| self.has(mode) != fresh.has(mode))
    }

    pub fn kitty_flags(&self) -> u8 {
        self.kitty[usize::from(self.has(Mode::AlternateScreen))].last().copied().unwrap_or(0)
    }

    fn kitty_stack(&mut self) -> &mut Vec<u8> {
        &mut self.kitty[usize::from(self.has(Mode::AlternateScreen))]
    }

    pub(crate) fn push_kitty_flags(&mut self, flags: u16) {
        let stack = self.kitty_stack();
        if stack.len() == Self::KITTY_DEPTH {
            stack.remove(0);
        }
        stack.push((flags & 0b11111) as u8);
    }

    pub(super) fn pop_kitty_flags(&mut self, count: u16) {
        let stack = self.kitty_stack();
        stack.truncate(stack.len().saturating_sub(count.into()));
    }

    pub(super) fn change_kitty_flags(&mut self, flags: u16, how: u16) {
        let old = u16::from(self.kitty_stack().pop().unwrap_or(0));
        self.push_kitty_flags(match how {
            2 => old | flags,
            3 => old & !flags,
            _ => flags,
        });
    }
}

impl Default for Modes {
    fn default() -> Self {
        let bits = 1 << Mode::Autowrap as u32 | 1 << Mode::CursorVisible as u32;
        Self { bits, cursor_style: 0, other_keys: 0, kitty: Default::default() }
    }
}

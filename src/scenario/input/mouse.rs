//! Mouse events, in the tracking mode and the encoding that the app asked for.

use anyhow::{Context, Result, bail};
use frameaudit_analyzers::terminal::{CELL_PIXELS, Mode, Modes};
use frameaudit_analyzers::{Pos, keywords};

use super::{Code, Key, Modifiers, Named, keyboard};

/// vim, Textual, Tk and SDL take two clicks within 500 ms for a double click.
pub const DOUBLE_CLICK_INTERVAL: std::time::Duration = std::time::Duration::from_millis(520);

keywords! { "button",
    #[derive(Default)]
    pub enum Button {
        #[default]
        Left,
        Middle,
        Right,
    }
}

keywords! { "direction",
    pub enum Direction {
        Up,
        Down,
        Left,
        Right,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gesture {
    Press(Button),
    /// Motion with the button down.
    Drag(Button),
    Release(Button),
    Wheel(Direction),
    /// xterm treats the horizontal wheel as buttons 6 and 7, which have a release.
    WheelRelease(Direction),
    /// Motion with no button down.
    Hover,
}

/// The oldest encoding adds this to each number, to make it a printable byte.
const OFFSET: u32 = 32;
const MOTION: u32 = 32;
const WHEEL: u32 = 64;
/// Only SGR says which button came up.
const ANY_RELEASE: u32 = 3;

/// xterm's default number of lines for one notch of the wheel.
const WHEEL_LINE_COUNT: usize = 5;

/// The arrow keys that mode 1007 sends for the wheel on the alternate screen, if it applies.
pub fn encode_alternate_scroll(direction: Direction, modes: &Modes) -> Option<String> {
    let arrow = match direction {
        Direction::Up => Named::Up,
        Direction::Down => Named::Down,
        Direction::Left | Direction::Right => return None,
    };
    let is_active = modes.has(Mode::AlternateScroll)
        && modes.has(Mode::AlternateScreen)
        && modes.mouse_tracking().is_none();
    let key = Key::new(Code::Named(arrow), Modifiers::empty());
    is_active.then(|| keyboard::press(key, modes).repeat(WHEEL_LINE_COUNT))
}

/// The events of one notch of the wheel.
pub fn list_wheel_gestures(direction: Direction) -> impl Iterator<Item = Gesture> + Clone {
    let is_horizontal = matches!(direction, Direction::Left | Direction::Right);
    let release = is_horizontal.then_some(Gesture::WheelRelease(direction));
    [Gesture::Wheel(direction)].into_iter().chain(release)
}

/// The places that a drag passes after `from`, ending with `to`.
pub fn path(from: Pos, to: Pos) -> impl Iterator<Item = Pos> {
    /// Enough for an app to see motion, and few enough to be quick.
    const MAX_MOVES: u16 = 8;
    let moves = i32::from(from.col.abs_diff(to.col).max(from.row.abs_diff(to.row)).min(MAX_MOVES));
    (1..=moves).map(move |done| {
        let between =
            |a: u16, b: u16| (i32::from(a) + (i32::from(b) - i32::from(a)) * done / moves) as u16;
        Pos::new(between(from.col, to.col), between(from.row, to.row))
    })
}

/// Empty if the app's tracking mode leaves this event out.
pub fn encode(gesture: Gesture, at: Pos, modifiers: Modifiers, modes: &Modes) -> Result<Vec<u8>> {
    let tracking = modes
        .mouse_tracking()
        .context("the app has not asked for the mouse, so a terminal would send it nothing")?;
    let is_sgr = matches!(modes.mouse_encoding(), Some(Mode::MouseSgr | Mode::MousePixels));
    let button = match (gesture, tracking) {
        (Gesture::Release(_) | Gesture::Wheel(_) | Gesture::WheelRelease(_), Mode::MouseX10)
        | (Gesture::Drag(_), Mode::MouseX10 | Mode::MouseClicks) => return Ok(Vec::new()),
        (Gesture::Hover, Mode::MouseMotion) => MOTION + ANY_RELEASE,
        (Gesture::Hover, _) => bail!("the app has not enabled mouse motion events (mode 1003)"),
        (Gesture::Release(_) | Gesture::WheelRelease(_), _) if !is_sgr => ANY_RELEASE,
        (Gesture::Press(button) | Gesture::Release(button), _) => button as u32,
        (Gesture::Drag(button), _) => MOTION + button as u32,
        (Gesture::Wheel(direction) | Gesture::WheelRelease(direction), _) => {
            WHEEL + direction as u32
        }
    };
    let held = if tracking == Mode::MouseX10 { 0 } else { (modifiers - Modifiers::SUPER).bits() };
    let (code, x, y) = (button + u32::from(held) * 4, u32::from(at.col) + 1, u32::from(at.row) + 1);
    let last =
        if matches!(gesture, Gesture::Release(_) | Gesture::WheelRelease(_)) { 'm' } else { 'M' };
    let middle = |cell: u32, pixels: u16| cell * u32::from(pixels) - u32::from(pixels / 2);
    let shifted = [code, x, y].map(|number| number + OFFSET);
    Ok(match modes.mouse_encoding() {
        Some(Mode::MouseSgr) => format!("\x1b[<{code};{x};{y}{last}").into_bytes(),
        Some(Mode::MousePixels) => {
            format!("\x1b[<{code};{};{}{last}", middle(x, CELL_PIXELS.0), middle(y, CELL_PIXELS.1))
                .into_bytes()
        }
        Some(Mode::MouseUrxvt) => format!("\x1b[{};{x};{y}M", shifted[0]).into_bytes(),
        Some(_) => {
            format!("\x1b[M{}", String::from_iter(shifted.into_iter().filter_map(char::from_u32)))
                .into_bytes()
        }
        None if shifted.iter().all(|&number| number <= 255) => {
            [*b"\x1b[M", shifted.map(|number| number as u8)].concat()
        }
        None => bail!(
            "the app asked for the oldest mouse encoding, which ends at column and row 223, before {at}"
        ),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sent(gesture: Gesture, at: &str, set: &[Mode]) -> Result<Vec<u8>> {
        let mut modes = Modes::default();
        set.iter().for_each(|&mode| modes.set(mode, true));
        encode(gesture, at.parse().unwrap(), Modifiers::CTRL, &modes)
    }

    #[test]
    fn the_modes_choose_the_events_and_their_form() {
        let (sgr, old) = ([Mode::MouseDrags, Mode::MouseSgr], [Mode::MouseClicks]);
        assert_eq!(sent(Gesture::Press(Button::Right), "300,2", &sgr).unwrap(), b"\x1b[<18;300;2M");
        assert_eq!(sent(Gesture::Release(Button::Left), "3,2", &sgr).unwrap(), b"\x1b[<16;3;2m");
        assert_eq!(sent(Gesture::Drag(Button::Left), "3,2", &sgr).unwrap(), b"\x1b[<48;3;2M");
        assert_eq!(sent(Gesture::Wheel(Direction::Down), "3,2", &sgr).unwrap(), b"\x1b[<81;3;2M");
        assert_eq!(sent(Gesture::Release(Button::Left), "200,1", &old).unwrap(), b"\x1b[M3\xe8!");
        assert_eq!(sent(Gesture::Drag(Button::Left), "3,2", &old).unwrap(), b"");
        assert!(sent(Gesture::Press(Button::Left), "224,1", &old).is_err());
        assert!(sent(Gesture::Press(Button::Left), "1,1", &[]).is_err());
        assert_eq!(
            sent(Gesture::Hover, "3,2", &[Mode::MouseMotion, Mode::MouseSgr]).unwrap(),
            b"\x1b[<51;3;2M"
        );
        assert!(sent(Gesture::Hover, "3,2", &sgr).is_err());
        assert_eq!(sent(Gesture::Wheel(Direction::Up), "3,2", &[Mode::MouseX10]).unwrap(), b"");
        assert_eq!(
            [Direction::Up, Direction::Left].map(|to| list_wheel_gestures(to).count()),
            [1, 2]
        );
        assert_eq!(
            sent(Gesture::WheelRelease(Direction::Left), "3,2", &sgr).unwrap(),
            b"\x1b[<82;3;2m"
        );
    }

    #[test]
    fn alternate_scroll_sends_arrows_unless_the_mouse_is_tracked() {
        let mut modes = Modes::default();
        let mut scroll_with = |mode| {
            modes.set(mode, true);
            encode_alternate_scroll(Direction::Down, &modes)
        };
        assert_eq!(scroll_with(Mode::AlternateScroll), None);
        assert_eq!(scroll_with(Mode::AlternateScreen), Some("\x1b[B".repeat(5)));
        assert_eq!(scroll_with(Mode::MouseClicks), None);
    }
}

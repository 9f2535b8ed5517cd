//! The display's keyboard and mouse, through XTEST.

use anyhow::{Context, Result};
use frameaudit_analyzers::Pos;
use x11rb::CURRENT_TIME;
use x11rb::connection::Connection;
use x11rb::protocol::xproto::{self, ConnectionExt as _, Keycode, Keysym};
use x11rb::protocol::xtest::ConnectionExt as _;

use super::desktop::Desktop;
use crate::scenario::input::mouse::{Button, Direction};
use crate::scenario::input::{Code, Key, Modifiers, Named};

/// One thing that a hand does.
#[derive(Clone, Copy, Debug)]
pub enum Move {
    Key(Keycode, bool),
    Button(u8, bool),
    To(Pos),
}

impl Move {
    pub fn button(button: Button, is_down: bool) -> Self {
        Self::Button(button as u8 + 1, is_down)
    }

    /// X has a button for each way that the wheel turns.
    pub fn wheel(direction: Direction) -> [Self; 2] {
        [true, false].map(|is_down| Self::Button(direction as u8 + 4, is_down))
    }

    pub fn make(self, desktop: &Desktop) -> Result<()> {
        let (kind, detail, at) = match self {
            Self::Key(code, true) => (xproto::KEY_PRESS_EVENT, code, Pos::default()),
            Self::Key(code, false) => (xproto::KEY_RELEASE_EVENT, code, Pos::default()),
            Self::Button(number, true) => (xproto::BUTTON_PRESS_EVENT, number, Pos::default()),
            Self::Button(number, false) => (xproto::BUTTON_RELEASE_EVENT, number, Pos::default()),
            Self::To(at) => (xproto::MOTION_NOTIFY_EVENT, 0, at),
        };
        let (x, y) = (at.col as i16, at.row as i16);
        desktop.x.xtest_fake_input(kind, detail, CURRENT_TIME, desktop.root, x, y, 0)?;
        Ok(())
    }
}

/// Xvfb's US layout, and the keys that we add to it for other characters.
pub struct Keyboard {
    /// Each key and its symbol without shift.
    keys: Vec<(Keycode, Keysym)>,
    /// The keys that had no symbol, the one that was given one longest ago first.
    spare: Vec<Keycode>,
}

impl Keyboard {
    pub fn new(desktop: &Desktop) -> Result<Self> {
        let (first, last) = (desktop.x.setup().min_keycode, desktop.x.setup().max_keycode);
        let map = desktop.x.get_keyboard_mapping(first, last - first + 1)?.reply()?;
        let rows = (first..=last).zip(map.keysyms.chunks(map.keysyms_per_keycode.into()));
        let keys: Vec<_> = rows.map(|(code, symbols)| (code, symbols[0])).collect();
        // Toolkits take the first code for "no key".
        let spare = keys[1..].iter().filter(|(_, symbol)| *symbol == 0).map(|(code, _)| *code);
        let mut keyboard = Self { spare: spare.collect(), keys };
        // With Num Lock, the keypad types digits. The first key also makes the server announce a
        // new keyboard, which is best done before the app is there.
        const NUM_LOCK: Keysym = 0xff7f;
        let num_lock = keyboard.code(NUM_LOCK, desktop)?;
        [true, false].iter().try_for_each(|&is_down| Move::Key(num_lock, is_down).make(desktop))?;
        Ok(keyboard)
    }

    /// The keys to press, in order.
    pub fn chord(&mut self, key: Key, desktop: &Desktop) -> Result<Vec<Keycode>> {
        let key = key.physical();
        let mut codes = self.modifiers(key.modifiers, desktop)?;
        codes.push(self.code(symbol(key.code), desktop)?);
        Ok(codes)
    }

    pub fn modifiers(&mut self, modifiers: Modifiers, desktop: &Desktop) -> Result<Vec<Keycode>> {
        let keys = [
            (Modifiers::CTRL, Named::Ctrl),
            (Modifiers::ALT, Named::Alt),
            (Modifiers::SHIFT, Named::Shift),
            (Modifiers::SUPER, Named::Super),
        ];
        let held = keys.into_iter().filter(|(modifier, _)| modifiers.contains(*modifier));
        held.map(|(_, named)| self.code(symbol(Code::Named(named)), desktop)).collect()
    }

    fn code(&mut self, symbol: Keysym, desktop: &Desktop) -> Result<Keycode> {
        if let Some((code, _)) = self.keys.iter().find(|(_, known)| *known == symbol) {
            return Ok(*code);
        }
        let code = *self.spare.first().context("Xvfb's keyboard has no key to spare")?;
        self.spare.rotate_left(1);
        self.keys.retain(|(known, _)| *known != code);
        self.keys.push((code, symbol));
        // Given once, a capital would be taken for the pair of it and its small letter.
        desktop.x.change_keyboard_mapping(1, code, 2, &[symbol; 2])?;
        Ok(code)
    }
}

/// As in `keysymdef.h`. The keypad's keys go by what they are without Num Lock.
fn symbol(code: Code) -> Keysym {
    const UNICODE: Keysym = 0x100_0000;
    const KEYPAD: [Keysym; 16] = [
        0xff9e, 0xff9c, 0xff99, 0xff9b, 0xff96, 0xff9d, 0xff98, 0xff95, 0xff97, 0xff9a, 0xff9f,
        0xffaf, 0xffaa, 0xffad, 0xffab, 0xff8d,
    ];
    let named = match code {
        Code::Char(c @ ..='\u{ff}') => return c.into(),
        Code::Char(c) => return UNICODE + Keysym::from(c),
        Code::Named(named) => named,
    };
    match named {
        Named::Enter => 0xff0d,
        Named::Tab => 0xff09,
        Named::Backspace => 0xff08,
        Named::Esc => 0xff1b,
        Named::Home => 0xff50,
        Named::Left => 0xff51,
        Named::Up => 0xff52,
        Named::Right => 0xff53,
        Named::Down => 0xff54,
        Named::PageUp => 0xff55,
        Named::PageDown => 0xff56,
        Named::End => 0xff57,
        Named::Insert => 0xff63,
        Named::Delete => 0xffff,
        Named::Shift => 0xffe1,
        Named::Ctrl => 0xffe3,
        Named::Alt => 0xffe9,
        Named::Super => 0xffeb,
        _ => match named.keypad() {
            Some((index, _)) => KEYPAD[usize::from(index)],
            None => 0xffbe + (named as Keysym - Named::F1 as Keysym),
        },
    }
}

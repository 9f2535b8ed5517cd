//! Our side of the display: the least of a window manager, and the count of drawn frames.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use frameaudit_analyzers::Size;
use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::damage::{self, ConnectionExt as _, ReportLevel};
use x11rb::protocol::xproto::{
    AtomEnum, ChangeWindowAttributesAux, ClientMessageEvent, ConfigureWindowAux,
    ConnectionExt as _, EventMask, InputFocus, PropMode, Rectangle, Window,
};
use x11rb::protocol::xtest::ConnectionExt as _;
use x11rb::wrapper::ConnectionExt as _;
use x11rb::{CURRENT_TIME, NONE};

use super::frames::Frames;
use super::link::Link;
use super::server::Server;
use crate::os::{AsFd, BorrowedFd};

x11rb::atom_manager! {
    Atoms: AtomsCookie { WM_PROTOCOLS, WM_STATE, _NET_WM_PING,
        _NET_WM_STATE, _NET_WM_STATE_FULLSCREEN, _NET_WM_STATE_MAXIMIZED_VERT,
    }
}

/// A window that the app has asked to show. Menus and tooltips do not ask.
#[derive(Clone, Copy)]
struct Managed {
    id: Window,
    answers_pings: bool,
}

pub struct Desktop {
    pub x: Link,
    /// Gets no events. Xvfb can send a damage event in the middle of a reply with pixels.
    pub for_pixels: Link,
    pub root: Window,
    pub size: Size,
    pub frames: Frames,
    /// The size of the oldest window, which is kept in the top left corner.
    pub main_size: Size,
    /// The far corner of the last dialog that was seen to extend past the display.
    pub clipped_dialog: Option<Size>,
    /// Its own size, while it fills the display.
    unfilled_size: Option<Size>,
    /// Something may look different since the last capture.
    pub is_dirty: bool,
    /// Counts the windows that were closed.
    pub closings: u64,
    /// The oldest first. The newest has the focus.
    windows: Vec<Managed>,
    /// Damage from before the request with this number is our own doing.
    own_damage_until: u64,
    ping: Ping,
    atoms: Atoms,
}

/// Toolkits answer `_NET_WM_PING` where they read their events, so the answer shows that all input
/// before it has been read.
#[derive(Clone, Copy, Default)]
struct Ping {
    number: u32,
    /// The window that owes an answer.
    unanswered: Option<Window>,
    /// How many frames had begun at the answer.
    frames: u64,
}

impl Desktop {
    pub fn new(server: &Server, size: Size) -> Result<Self> {
        let (x, for_pixels) = (server.connect()?, server.connect()?);
        let root = x.setup().roots[0].root;
        let events = EventMask::SUBSTRUCTURE_REDIRECT | EventMask::SUBSTRUCTURE_NOTIFY;
        x.change_window_attributes(root, &ChangeWindowAttributesAux::new().event_mask(events))?;
        x.damage_query_version(1, 1)?.reply().context("Xvfb lacks the DAMAGE extension")?;
        x.damage_create(x.generate_id()?, root, ReportLevel::RAW_RECTANGLES)?;
        // An app that holds the server and then hangs must not hang us.
        x.xtest_grab_control(true)?;
        for_pixels.xtest_grab_control(true)?;
        for_pixels.flush()?;
        // In the middle, where it starts, the pointer would hover over whatever is there.
        x.warp_pointer(NONE, root, 0, 0, 0, 0, size.cols as i16, size.rows as i16)?;
        let atoms = Atoms::new(&x)?.reply()?;
        Ok(Self {
            x,
            for_pixels,
            root,
            size,
            frames: Frames::default(),
            main_size: size,
            clipped_dialog: None,
            unfilled_size: None,
            is_dirty: false,
            closings: 0,
            windows: Vec::new(),
            own_damage_until: 0,
            ping: Ping::default(),
            atoms,
        })
    }

    pub fn has_window(&self) -> bool {
        !self.windows.is_empty()
    }

    /// Handles the events that have come. False if there were none.
    pub fn take_events(&mut self) -> Result<bool> {
        // An app that draws faster than we read must not keep us here.
        let (until, mut any) = (Instant::now() + Duration::from_millis(20), false);
        while Instant::now() < until
            && let Some((event, sequence)) = self.x.poll_for_event_with_sequence()?
        {
            self.handle(event, sequence)?;
            any = true;
        }
        self.x.flush()?;
        self.frames.tick(Instant::now());
        Ok(any)
    }

    /// Waits until the server has done all that we asked, and handles what happened until then.
    pub fn sync(&mut self) -> Result<bool> {
        self.x.sync()?;
        self.take_events()
    }

    // Errors are left out: they concern windows that were destroyed before our request arrived.
    fn handle(&mut self, event: Event, sequence: u64) -> Result<()> {
        match event {
            Event::DamageNotify(damage::NotifyEvent { area, .. }) => {
                self.is_dirty = true;
                if self.has_window() && sequence >= self.own_damage_until {
                    self.frames.damage(Instant::now(), self.completes_window(area));
                }
            }
            Event::MapRequest(request) => self.show(request.window)?,
            // A window that goes round the manager counts only if the app has no other.
            Event::MapNotify(shown)
                if !self.has_window()
                    && self.far_corner(shown.window)?.is_some_and(|corner| corner.area() > 1) =>
            {
                self.manage(shown.window)?;
                self.focus()?;
            }
            Event::ConfigureRequest(request) => {
                let mut expected = ConfigureWindowAux::from_configure_request(&request);
                if self.is_main(request.window) {
                    expected = expected.x(None).y(None).border_width(None);
                    if self.unfilled_size.is_some() {
                        expected = expected.width(None).height(None);
                    }
                }
                self.x.configure_window(request.window, &expected)?;
            }
            Event::ConfigureNotify(change) if self.is_main(change.window) => {
                self.main_size = Size::new(change.width, change.height);
            }
            Event::UnmapNotify(unmapped) => self.forget(unmapped.window)?,
            Event::DestroyNotify(destroyed) => self.forget(destroyed.window)?,
            Event::ClientMessage(message) if message.type_ == self.atoms._NET_WM_STATE => {
                const REMOVE: u32 = 0;
                const ADD: u32 = 1;
                let [action, first, second, ..] = message.data.as_data32();
                if self.is_main(message.window) && self.asks_to_fill([first, second]) {
                    self.fill(action == ADD || (action != REMOVE && self.unfilled_size.is_none()))?;
                }
            }
            Event::ClientMessage(message) => {
                let [protocol, number, ..] = message.data.as_data32();
                if (protocol, number) == (self.atoms._NET_WM_PING, self.ping.number) {
                    (self.ping.unanswered, self.ping.frames) = (None, self.frames.begun());
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn asks_to_fill(&self, states: impl IntoIterator<Item = u32>) -> bool {
        let filling =
            [self.atoms._NET_WM_STATE_FULLSCREEN, self.atoms._NET_WM_STATE_MAXIMIZED_VERT];
        states.into_iter().any(|state| filling.contains(&state))
    }

    /// Gives the main window the whole display, or its own size back.
    fn fill(&mut self, fills: bool) -> Result<()> {
        if fills {
            self.unfilled_size.get_or_insert(self.main_size);
            return self.resize(self.size);
        }
        self.unfilled_size.take().map_or(Ok(()), |size| self.resize(size))
    }

    /// Whether `id` is a managed window other than the main one.
    pub fn is_dialog(&self, id: Window) -> bool {
        self.windows.iter().skip(1).any(|window| window.id == id)
    }

    fn is_main(&self, window: Window) -> bool {
        self.windows.first().is_some_and(|main| main.id == window)
    }

    /// A buffer swap comes as one rectangle, or as strips from the top down.
    fn completes_window(&self, area: Rectangle) -> bool {
        let Size { cols, rows } = self.on_screen(self.main_size);
        (area.x, area.width) == (0, cols)
            && i32::from(area.y) + i32::from(area.height) == i32::from(rows)
    }

    pub fn on_screen(&self, size: Size) -> Size {
        Size::new(size.cols.min(self.size.cols), size.rows.min(self.size.rows))
    }

    fn show(&mut self, id: Window) -> Result<()> {
        const NORMAL_STATE: u32 = 1;
        let state = self.atoms.WM_STATE;
        // Showing it paints its background. With the server held, no frame can be taken for that.
        self.x.grab_server()?;
        self.manage(id)?;
        if self.is_main(id) {
            let asked =
                self.x.get_property(false, id, self.atoms._NET_WM_STATE, AtomEnum::ATOM, 0, 64)?;
            let states = asked.reply();
            if states.is_ok_and(|states| self.asks_to_fill(states.value32().into_iter().flatten()))
            {
                self.fill(true)?;
            }
        }
        self.x.change_property32(PropMode::REPLACE, id, state, state, &[NORMAL_STATE, 0])?;
        self.x.map_window(id)?;
        self.focus()?;
        self.own_damage_until = self.x.ungrab_server()?.sequence_number();
        Ok(())
    }

    fn manage(&mut self, id: Window) -> Result<()> {
        let Atoms { WM_PROTOCOLS, _NET_WM_PING, .. } = self.atoms;
        let protocols = self.x.get_property(false, id, WM_PROTOCOLS, AtomEnum::ATOM, 0, 64)?;
        let Ok(protocols) = protocols.reply() else { return Ok(()) };
        let answers_pings = protocols.value32().into_iter().flatten().any(|it| it == _NET_WM_PING);
        self.windows.retain(|window| window.id != id);
        self.windows.push(Managed { id, answers_pings });
        self.place_main()
    }

    fn forget(&mut self, id: Window) -> Result<()> {
        self.ping.unanswered.take_if(|window| *window == id);
        if let Some(index) = self.windows.iter().position(|window| window.id == id) {
            self.closings += 1;
            self.unfilled_size.take_if(|_| index == 0);
            self.windows.remove(index);
            self.place_main()?;
            self.focus()?;
        }
        Ok(())
    }

    fn place_main(&mut self) -> Result<()> {
        let Some(main) = self.windows.first() else { return Ok(()) };
        self.x.configure_window(main.id, &ConfigureWindowAux::new().x(0).y(0).border_width(0))?;
        if let Ok(geometry) = self.x.get_geometry(main.id)?.reply() {
            self.main_size = Size::new(geometry.width, geometry.height);
        }
        Ok(())
    }

    fn focus(&self) -> Result<()> {
        if let Some(newest) = self.windows.last() {
            self.x.set_input_focus(InputFocus::POINTER_ROOT, newest.id, CURRENT_TIME)?;
        }
        Ok(())
    }

    pub fn resize(&self, Size { cols, rows }: Size) -> Result<()> {
        let size = ConfigureWindowAux::new().width(u32::from(cols)).height(u32::from(rows));
        self.windows.first().map(|main| self.x.configure_window(main.id, &size)).transpose()?;
        Ok(())
    }

    /// Asks the focused window to answer once it has read its input. False if it cannot.
    pub fn ping(&mut self) -> Result<bool> {
        let Some(&Managed { id, answers_pings: true }) = self.windows.last() else {
            return Ok(false);
        };
        let number = self.ping.number + 1;
        self.ping = Ping { number, unanswered: Some(id), frames: self.frames.begun() };
        let data = [self.atoms._NET_WM_PING, number, id, 0, 0];
        let message = ClientMessageEvent::new(32, id, self.atoms.WM_PROTOCOLS, data);
        self.x.send_event(false, id, EventMask::NO_EVENT, message)?;
        Ok(true)
    }

    /// How many frames had begun when the last ping was answered.
    pub fn answer(&self) -> Option<u64> {
        self.ping.unanswered.is_none().then_some(self.ping.frames)
    }
}

impl AsFd for Desktop {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.x.stream().as_fd()
    }
}

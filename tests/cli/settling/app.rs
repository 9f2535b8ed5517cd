//! An app for the settling tests, compiled with `rustc` alone. After a key, it draws `done` 50 ms
//! later, by the mechanism that its first argument names.

use std::ffi::{c_int, c_long, c_void};
use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::ptr::{null, null_mut};
use std::thread;

const DELAY_NANOSECONDS: c_long = 50_000_000;
const SIGUSR1: c_int = 10;
const SIGALRM: c_int = 14;
const CLOCK_MONOTONIC: c_int = 1;
const CLOCK_BOOTTIME: c_int = 7;
const CLOCK_TAI: c_int = 11;
const SYS_FUTEX_WAITV: c_long = 449;
const TIMER_ABSTIME: c_int = 1;

type Timespec = [c_long; 2];

unsafe extern "C" {
    fn signal(number: c_int, handler: extern "C" fn(c_int)) -> usize;
    fn setitimer(which: c_int, value: &[Timespec; 2], previous: *mut c_void) -> c_int;
    fn timer_create(clock: c_int, event: &[c_int; 16], timer: &mut usize) -> c_int;
    fn timer_settime(timer: usize, flags: c_int, value: &[Timespec; 2], old: *mut c_void) -> c_int;
    fn timerfd_create(clock: c_int, flags: c_int) -> c_int;
    fn timerfd_settime(fd: c_int, flags: c_int, value: &[Timespec; 2], old: *mut c_void) -> c_int;
    fn clock_gettime(clock: c_int, time: &mut Timespec) -> c_int;
    fn clock_nanosleep(clock: c_int, flags: c_int, time: &Timespec, rest: *const c_void) -> c_int;
    fn syscall(number: c_long, ...) -> c_long;
    fn ppoll(fds: *mut c_void, count: usize, timeout: &Timespec, mask: *const c_void) -> c_int;
    fn read(fd: c_int, buffer: &mut u64, length: usize) -> isize;
    fn write(fd: c_int, buffer: *const u8, length: usize) -> isize;
}

fn draw(text: &str) {
    // SAFETY: the pointer and the length are those of `text`.
    unsafe { write(1, text.as_ptr(), text.len()) };
}

extern "C" fn draw_result(_signal: c_int) {
    draw(" done");
}

fn read_key() -> Option<u8> {
    let mut key = 0;
    // SAFETY: `key` has room for the byte.
    (unsafe { read(0, &mut key, 1) } == 1).then_some(key as u8)
}

fn draw_after(wait: impl FnOnce() + Send + 'static) {
    thread::spawn(|| {
        wait();
        draw_result(0);
    });
}

fn get_deadline(clock: c_int) -> Timespec {
    let mut time = [0; 2];
    // SAFETY: the pointer is to a local.
    unsafe { clock_gettime(clock, &mut time) };
    let nanoseconds = time[1] + DELAY_NANOSECONDS;
    [time[0] + nanoseconds / 1_000_000_000, nanoseconds % 1_000_000_000]
}

fn sleep_on_clock(clock: c_int) {
    // SAFETY: the pointers are to a temporary, or null.
    unsafe { clock_nanosleep(clock, TIMER_ABSTIME, &get_deadline(clock), null()) };
}

/// Tells a lone Esc from a sequence by the terminal's `VTIME`, as the kilo editor does.
fn echo_keys() -> ! {
    loop {
        match read_key() {
            Some(0x1b) if read_key().is_some() => _ = read_key(),
            Some(0x1b) => draw("^"),
            Some(key) => draw(&char::from(key).to_string()),
            None => {}
        }
    }
}

fn main() {
    let mechanism = std::env::args().nth(1).unwrap();
    let one_shot = [[0, 0], [0, DELAY_NANOSECONDS]];
    // SAFETY: the pointers are to locals of the C types' layouts, or null.
    unsafe {
        let timerfd = timerfd_create(CLOCK_MONOTONIC, 0);
        if mechanism == "timerfd" {
            draw_after(move || _ = read(timerfd, &mut 0, 8));
        }
        draw("ready ");
        if mechanism == "vtime" {
            echo_keys();
        }
        read_key();
        draw("loading");
        match mechanism.as_str() {
            "setitimer" => {
                signal(SIGALRM, draw_result);
                setitimer(0, &[[0, 0], [0, DELAY_NANOSECONDS / 1000]], null_mut());
            }
            "posix-timer" => {
                let (mut event, mut timer) = ([0; 16], 0);
                event[2] = SIGUSR1;
                signal(SIGUSR1, draw_result);
                timer_create(CLOCK_MONOTONIC, &event, &mut timer);
                timer_settime(timer, 0, &one_shot, null_mut());
            }
            "timerfd" => _ = timerfd_settime(timerfd, 0, &one_shot, null_mut()),
            "tai" => draw_after(|| sleep_on_clock(CLOCK_TAI)),
            "boottime" => draw_after(|| sleep_on_clock(CLOCK_BOOTTIME)),
            "ppoll" => draw_after(move || _ = ppoll(null_mut(), 0, &one_shot[1], null())),
            "socket" => {
                let mut server = UnixStream::connect("server.sock").unwrap();
                server.write_all(b"?").unwrap();
                draw_after(move || server.read_exact(&mut [0]).unwrap());
            }
            "futex-waitv" => draw_after(|| {
                // The fields of `futex_waitv`: the expected value, the address, and `FUTEX_32`.
                let futex = 0u32;
                let waiter = [0, &raw const futex as u64, 2];
                let deadline = get_deadline(CLOCK_MONOTONIC);
                syscall(SYS_FUTEX_WAITV, &waiter, 1, 0, &deadline, CLOCK_MONOTONIC);
            }),
            _ => panic!("unknown mechanism `{mechanism}`"),
        }
    }
    while read_key().is_some() {}
}

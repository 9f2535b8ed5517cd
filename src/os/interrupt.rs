//! Ctrl-C and its like: stop the apps, complete the run directories, and then die of the signal.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level;

use crate::os::cancel::Cancel;

static RECEIVED: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// From now on those signals cancel, and do not kill.
pub fn cancel() -> Result<Cancel> {
    let cancel = Cancel::new()?;
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register_usize(signal, RECEIVED.clone(), signal as usize)?;
        low_level::pipe::register(signal, cancel.trigger()?)?;
    }
    // A file past its size limit should give a write error, as a full disk does.
    signal_hook::flag::register(SIGXFSZ, Arc::default())?;
    Ok(cancel)
}

/// Returns a flag that the first SIGINT or SIGTERM sets. A second one kills the process.
pub fn register_flag() -> Result<Arc<AtomicBool>> {
    let flag = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, flag.clone())?;
        signal_hook::flag::register(signal, flag.clone())?;
    }
    Ok(flag)
}

/// On SIGHUP, SIGINT or SIGTERM, calls `clean_up` and dies of the signal while holding its result.
pub fn register_cleanup<T: 'static>(clean_up: fn() -> T) -> Result<()> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM])?;
    std::thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            let _guard = clean_up();
            let _ = low_level::emulate_default_handler(signal);
        }
    });
    Ok(())
}

/// Dies of the signal that cancelled, so that a shell's loop stops too.
pub fn die() {
    if let signal @ 1.. = RECEIVED.load(Ordering::SeqCst) {
        let _ = low_level::emulate_default_handler(signal as i32);
    }
}

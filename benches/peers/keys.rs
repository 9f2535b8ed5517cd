//! Page down in vim, until the contestant has the new screen as text.

use std::cell::Cell;
use std::time::Duration;

use serde_json::json;

use crate::bench::Side::{Ours, Peer};
use crate::bench::{Bench, measure_medians, output, print_rows, timed};
use crate::driving::{Mcp, VIM, format_line, launch, words, write_text};

const ROUND_COUNT: usize = 5;
/// Enough that one slow key does not decide a round.
const KEYS_PER_ROUND: u32 = 20;

/// Counts the screens of one contestant that lack a line of the expected page.
struct ReadCounter {
    size: (u16, u16),
    page_index: Cell<usize>,
    read_count: Cell<u32>,
    wrong_count: Cell<u32>,
}

impl ReadCounter {
    fn new(size: (u16, u16)) -> Self {
        Self { size, page_index: 0.into(), read_count: 0.into(), wrong_count: 0.into() }
    }

    fn check_next_page(&self, screen: &str) {
        self.page_index.update(|index| index + 1);
        // vim keeps one row for its command line, and two rows of the previous page.
        let (cols, text_row_count) = (self.size.0, usize::from(self.size.1) - 1);
        let first_line = self.page_index.get() * (text_row_count - 2) + 1;
        let mut lines = (first_line..).take(text_row_count).map(|number| format_line(number, cols));
        let is_complete =
            lines.try_fold(screen, |rest, line| Some(rest.split_once(&line)?.1)).is_some();
        self.read_count.update(|count| count + 1);
        self.wrong_count.update(|count| count + u32::from(!is_complete));
    }

    /// The mean time of `press_key`, which stores the screen that it read.
    fn measure_round(&self, mut press_key: impl FnMut(&mut String)) -> Duration {
        let measure_key = |_| {
            let mut screen = String::new();
            let time = timed(|| press_key(&mut screen));
            self.check_next_page(&screen);
            time
        };
        (0..KEYS_PER_ROUND).map(measure_key).sum::<Duration>() / KEYS_PER_ROUND
    }

    /// The mean time of a key in `script`, which starts its own vim.
    fn measure_script(&self, bench: &Bench, script: &str) -> Duration {
        let (cols, rows) = self.size;
        let (time, screens) =
            bench.read_report(&format!("{script} keys {cols} {rows} {KEYS_PER_ROUND} {VIM}"));
        self.page_index.set(0);
        screens.iter().for_each(|screen| self.check_next_page(screen));
        time / KEYS_PER_ROUND
    }

    fn format_label(&self, name: &str) -> String {
        match self.read_count.get() {
            0 => name.to_owned(),
            count => format!("{name} ({}/{count} wrong)", self.wrong_count.get()),
        }
    }
}

pub fn measure_keys(bench: &Bench) {
    for (cols, rows) in [(80, 24), (300, 68)] {
        write_text(bench, cols);
        let size = format!("{cols}x{rows}");
        let measure_run = |key_count: usize| {
            let keys = "ctrl+f ".repeat(key_count);
            bench.process(&format!("frameaudit run --size {size} --keys '{keys}' -- {VIM}"))
        };
        bench.process(&format!("frameaudit session start vim --size {size} -- {VIM}"));
        let mut client = Mcp::connect(bench);
        client.call("start", json!({"session": "vim", "size": size, "command": words(VIM)}));
        let mut app = launch(bench, VIM, (cols, rows));
        let counters: [_; 8] = std::array::from_fn(|_| ReadCounter::new((cols, rows)));
        let [_, session, mcp, library, tmux, tui_test, tuistory, ht] = &counters;
        let contestants: &mut [crate::bench::Contestant] = &mut [
            (Ours, "CLI", &mut || measure_run(201).saturating_sub(measure_run(1)) / 200),
            (Ours, "session", &mut || {
                session.measure_round(|screen| {
                    *screen = output(&mut bench.command("frameaudit session do vim 'key ctrl+f'"));
                })
            }),
            (Ours, "MCP", &mut || {
                mcp.measure_round(|screen| {
                    client.call("do", json!({"session": "vim", "steps": ["key ctrl+f"]}));
                    *screen = std::mem::take(&mut client.last_reply);
                })
            }),
            (Ours, "library", &mut || {
                library.measure_round(|screen| {
                    *screen = app
                        .keys("ctrl+f")
                        .and_then(|()| app.screen())
                        .expect("the key works")
                        .text();
                })
            }),
            (Peer, "tmux", &mut || tmux.measure_script(bench, "bash $PEERS/tmux.sh")),
            (Peer, "tui-test", &mut || tui_test.measure_script(bench, "python $PEERS/peers.py")),
            (Peer, "tuistory", &mut || tuistory.measure_script(bench, "node $PEERS/tuistory.mjs")),
            (Peer, "ht", &mut || ht.measure_script(bench, "python $PEERS/ht.py")),
        ];
        let medians = measure_medians(ROUND_COUNT, contestants);
        let labels: Vec<_> = contestants
            .iter()
            .zip(&counters)
            .map(|((side, name, _), counter)| (*side, counter.format_label(name)))
            .collect();
        let times = labels.iter().zip(medians).map(|((side, label), time)| (*side, &**label, time));
        print_rows(&format!("Key in vim, {size}"), &times.collect::<Vec<_>>());
        bench.process("frameaudit session stop vim");
    }
}

//! Times each job through each interface, beside the peers and the floor, and prints a table.
//!
//! `cargo bench -- WORD...` runs only the groups that the words name.

mod bench;
mod big_log;
mod driving;
mod features;
mod keys;
mod reading;
mod throughput;

use bench::Bench;

type Group = (&'static str, fn(&Bench));

const GROUPS: [Group; 12] = [
    ("start", driving::start),
    ("key", keys::measure_keys),
    ("flood", driving::flood),
    ("suite", driving::suite),
    ("window", driving::window),
    ("log", reading::log),
    ("png", reading::png),
    ("gif", features::measure_gif),
    ("options", features::measure_options),
    ("history", features::measure_history),
    ("checks", reading::checks),
    ("sequences", throughput::measure_sequences),
];

fn main() {
    let words: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let bench = Bench::new();
    println!("| job | frameaudit | peers | floor | fastest peer / ours |\n|---|---|---|---|---|");
    for (name, group) in GROUPS {
        if words.is_empty() || words.iter().any(|word| word == name) {
            group(&bench);
        }
    }
}

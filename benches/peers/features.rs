//! The cost of features that no peer has, beside a plain run, and of GIF encoding.

use std::fmt::Write;

use crate::bench::Side::{Floor, Ours};
use crate::bench::{Bench, race};
use crate::driving::write_text;

pub fn measure_options(bench: &Bench) {
    write_text(bench, 80);
    let steps = format!("command less text\n{}", "key space\n".repeat(10));
    bench.write("plain.scenario", &steps);
    bench.write("snapshot.scenario", steps + "snapshot page\n");
    let run =
        |arguments: &'static str| move || bench.process(&format!("frameaudit run {arguments}"));
    race(
        "10 keys in less",
        5,
        &mut [
            (Ours, "`--update`", &mut run("--update snapshot.scenario")),
            (Ours, "with a baseline", &mut run("snapshot.scenario")),
            (
                Ours,
                "`--compare` of 2 variants",
                &mut run("--vary UNUSED=a,b --compare plain.scenario"),
            ),
            (
                Ours,
                "`--terminal all --compare`",
                &mut run("--terminal all --compare plain.scenario"),
            ),
            (Ours, "`--repaint`", &mut run("--repaint plain.scenario")),
            (Floor, "plain run", &mut run("plain.scenario")),
        ],
    );
}

pub fn measure_history(bench: &Bench) {
    write_text(bench, 300);
    let run = |steps: &'static str| {
        let app = "sh -c 'head -n 12000 text; echo END; exec cat'";
        move || {
            bench.process(&format!("frameaudit run --size 300x68 -e 'wait END' {steps} -- {app}"))
        }
    };
    race(
        "10,000 rows of history",
        5,
        &mut [
            (
                Ours,
                "reflow to 80 columns and back",
                &mut run("-e 'resize 80x68' -e 'resize 300x68'"),
            ),
            (Floor, "plain run", &mut run("")),
        ],
    );
}

pub fn measure_gif(bench: &Bench) {
    for (cols, rows) in [(80, 24), (300, 68)] {
        let mut cast = format!("{{\"version\":3,\"term\":{{\"cols\":{cols},\"rows\":{rows}}}}}\n");
        for index in 0..10_000 {
            let row = index % rows + 1;
            writeln!(cast, r#"[0.03,"o","\u001b[{row};1Hframe {index}"]"#).expect("a string");
        }
        bench.write("frames.cast", cast);
        race(
            &format!("GIF of 10,000 small updates, {cols}x{rows}"),
            3,
            &mut [(Ours, "`show`", &mut || {
                bench.process("frameaudit show frames.cast -o frames.gif")
            })],
        );
    }
}

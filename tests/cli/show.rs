use std::fs::File;

use frameaudit::render::Image;
use frameaudit_analyzers::Size;
use frameaudit_analyzers::recording::{Event, Manifest, Note, Writer, file};
use frameaudit_analyzers::screen::Rgb;
use serde_json::{Value, json};

use crate::harness::Sandbox;

/// An asciicast of events that are each a delay in seconds, a code and a text.
pub fn cast(cols: u16, rows: u16, events: &[(f64, &str, &str)]) -> String {
    let header = json!({ "version": 3, "term": { "cols": cols, "rows": rows } });
    [header]
        .into_iter()
        .chain(events.iter().map(|event| json!(event)))
        .map(|line| format!("{line}\n"))
        .collect()
}

/// A full-screen app with three frames, which erases its screen as it leaves.
fn menu() -> Sandbox {
    let sandbox = Sandbox::new();
    let events = [
        (0.1, "o", "\x1b[?1049h\x1b[?25lMenu\r\n> one"),
        (0.5, "m", "key down"),
        (0.0, "o", "\x1b[2;3H\x1b[1;31mtwo\x1b[m"),
        (60.0, "m", "key x"),
        (0.0, "o", "\x1b[3;1H日本"),
        (0.3, "m", "key q"),
        (0.0, "o", "\x1b[2J\x1b[?25h\x1b[?1049l"),
    ];
    sandbox.write("menu.cast", cast(10, 3, &events));
    sandbox
}

/// The data behind a report's page.
fn read_page_data(html: &str, name: &str) -> Value {
    let (_, rest) = html.split_once(&format!("id=\"data-{name}\">")).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

/// Each frame as it is seen, with its delay in hundredths of a second.
fn gif_frames(sandbox: &Sandbox, name: &str) -> Vec<(Image, u16)> {
    let mut options = gif::DecodeOptions::new();
    options.set_color_output(gif::ColorOutput::RGBA);
    let decoder = options.read_info(File::open(sandbox.path(name)).unwrap()).unwrap();
    let mut image = Image::filled(Size::new(decoder.width(), decoder.height()), Rgb::default());
    let frames = decoder.into_iter().map(Result::unwrap).map(|frame| {
        for (index, &[r, g, b, alpha]) in frame.buffer.as_chunks().0.iter().enumerate() {
            let (x, y) = (index % usize::from(frame.width), index / usize::from(frame.width));
            if alpha > 0 {
                image.row_mut(frame.top + y as u16)[usize::from(frame.left) + x] = [r, g, b];
            }
        }
        (image.clone(), frame.delay)
    });
    frames.collect()
}

#[test]
fn a_screen_is_chosen_by_step_frame_and_region() {
    let sandbox = menu();
    let show = |flags: &str| sandbox.run(&format!("show menu.cast {flags}")).exits(0).stdout;
    assert_eq!(show(""), "Menu\n> two\n日本\n");
    assert_eq!(show("--step 0"), "Menu\n> one\n\n");
    assert_eq!(show("--step 1"), "Menu\n> two\n\n");
    assert_eq!(show("--frame 2"), show("--step 1"));
    assert_eq!(show("--region 3,2-99,99"), "two\n本\n");
    assert!(show("--format ansi").contains("\x1b[0;1;31mtwo"));
    let screen = sandbox.run("show menu.cast --format json").json();
    assert_eq!(screen["styles"][0]["region"], "3,2-5,2");
}

#[test]
fn what_cannot_be_shown_is_exit_2() {
    let sandbox = menu();
    sandbox.write("not-a-font.ttf", "text");
    for (flags, reason) in [
        ("--step 4", "step 4"),
        ("--step 4", "3 steps"),
        ("--frame 9", "frame 9"),
        ("--cell 11,1", "10x3"),
        ("--region 11,1-12,1", "10x3"),
        ("--cell 1,1 --format png", "--format png"),
        ("--step 1 -o run.gif", "--step"),
        ("-o screen.jpeg", "screen.jpeg"),
        ("-o a.png --font not-a-font.ttf", "not-a-font.ttf"),
    ] {
        sandbox.run(&format!("show menu.cast {flags}")).exits(2).says(reason);
    }
    for extension in ["txt", "png", "svg", "gif", "html"] {
        sandbox
            .run(&format!("show menu.cast -o nowhere/a.{extension}"))
            .exits(2)
            .says("nowhere/a.");
    }
}

#[test]
fn a_cell_names_the_bytes_that_wrote_it() {
    let sandbox = menu();
    let cell =
        |flags: &str| sandbox.run(&format!("show menu.cast --format json {flags}")).exits(0).json();
    let two = cell("--cell 4,2");
    assert_eq!([&two["text"], &two["frame"], &two["step"]], [&json!("w"), &json!(2), &json!(1)]);
    assert_eq!(two["bytes"], "\x1b[2;3H\x1b[1;31mtwo");
    assert_eq!(cell("--cell 4,2 --step 0")["frame"], 1);
    assert_eq!(cell("--cell 2,3")["text"], "日");
    let ran =
        sandbox.run("show menu.cast --cell 4,2").says("step 1 (key down)").says(r"\e[1;31mtwo");
    assert!(!ran.stdout.contains('\x1b'));
}

#[test]
fn a_cell_is_traced_when_one_write_draws_and_leaves() {
    let sandbox = Sandbox::new();
    sandbox
        .write("a.cast", cast(9, 2, &[(0.0, "o", "shell\x1b[?1049h\x1b[Happ\x1b[2J\x1b[?1049l")]));
    sandbox.write("b.cast", cast(9, 2, &[(0.0, "o", "x")]));
    let unwritten = sandbox.run("show b.cast --cell 5,2 --format json").exits(0).json();
    assert!(unwritten["frame"].is_null() && unwritten["bytes"].is_null(), "{unwritten}");
    let text = sandbox.run("show a.cast").stdout;
    let cell = sandbox.run("show a.cast --cell 1,1 --format json").json();
    assert!(cell["bytes"].as_str().unwrap().ends_with(text.trim_end()), "{cell} in {text}");
}

#[test]
fn a_png_has_the_cells_colours() {
    let sandbox = Sandbox::new();
    sandbox.write("a.cast", cast(4, 2, &[(0.0, "o", "\x1b[2;3H\x1b[48;2;1;2;3m \x1b[H")]));
    sandbox.run("show a.cast -o A.PNG").exits(0);
    let image = Image::read_png(&sandbox.path("A.PNG")).unwrap();
    assert_eq!(image.size, Size::new(36, 36));
    let cell = image.crop("19,19-27,36".parse().unwrap());
    assert_eq!(cell, Image::filled(Size::new(9, 18), Rgb([1, 2, 3])));
}

#[test]
fn a_gif_keeps_the_timing_and_ends_on_the_last_screen() {
    let sandbox = menu();
    sandbox.run("show menu.cast --region 1,1-6,2 -o run.gif").exits(0);
    sandbox.run("show menu.cast --region 1,1-6,2 -o last.png").exits(0);
    let frames = gif_frames(&sandbox, "run.gif");
    assert_eq!(frames.iter().map(|(_, delay)| *delay).collect::<Vec<_>>(), [50, 200]);
    let last = Image::read_png(&sandbox.path("last.png")).unwrap();
    assert!(frames[1].0.rgb.iter().zip(&last.rgb).all(|(a, b)| a.abs_diff(*b) < 8));
}

#[test]
fn a_gif_has_room_for_the_largest_size() {
    let sandbox = Sandbox::new();
    let events = [(0.0, "o", "a"), (1.0, "r", "6x1"), (0.0, "o", "\x1b[41m\x1b[2Jb")];
    sandbox.write("a.cast", cast(3, 2, &events));
    sandbox.run("show a.cast -o a.gif").exits(0);
    assert_eq!(gif_frames(&sandbox, "a.gif")[1].0.size, Size::new(54, 36));
}

#[test]
fn app_text_stays_text() {
    let sandbox = Sandbox::new();
    let output = "\x1b]2;<title-b>\x07\x1b]8;;javascript:</script><link-b>\x1b\\</text><b>&<!--";
    sandbox
        .write("a.cast", cast(40, 2, &[(0.0, "m", "type </script><step-b>"), (0.0, "o", output)]));
    let svg = sandbox.run("show a.cast --format svg").exits(0).stdout;
    assert!(
        svg.contains("&lt;/text&gt;&lt;b&gt;&amp;&lt;!--") && !svg.contains("javascript"),
        "{svg}"
    );
    let html = sandbox.run("show a.cast --format html").exits(0).stdout;
    for markup in ["<title-b>", "<link-b>", "<step-b>", "<b>&", "<!--"] {
        assert!(!html.contains(markup), "{markup}");
    }
    assert_eq!(read_page_data(&html, "run-0")["steps"][1]["text"], "type </script><step-b>");
}

/// A run directory whose window was each of `colors` in turn, a step and a second apart.
pub fn window_run(sandbox: &Sandbox, name: &str, colors: &[[u8; 3]]) {
    let manifest = Manifest { window: true, size: Size::new(8, 6), ..Manifest::default() };
    sandbox.write(&format!("{name}/{}", file::MANIFEST), json!(manifest).to_string());
    let create = |file| File::create(sandbox.path(name).join(file)).unwrap();
    let mut writer = Writer::new(create(file::CAST), create(file::EVENTS), &manifest).unwrap();
    for (index, color) in (0..).zip(colors) {
        let file = format!("{}/{index}.png", file::WINDOW_FRAMES);
        sandbox.write(&format!("{name}/{file}"), Image::filled(manifest.size, Rgb(*color)).png());
        writer.write(index * 1_000_000, &Event::Step("key a".into())).unwrap();
        writer.write(index * 1_000_000, &Event::Note(Note::Capture { file })).unwrap();
    }
    writer.flush().unwrap();
}

#[test]
fn a_window_is_shown_by_its_captures() {
    let (sandbox, colors) = (Sandbox::new(), [[200, 0, 0], [0, 200, 0]]);
    window_run(&sandbox, "run", &colors);
    sandbox.run("show run").exits(2).says("--format text");
    sandbox.run("show run --step 1 --region 1,1-1,1 -o a.png").exits(0);
    assert_eq!(Image::read_png(&sandbox.path("a.png")).unwrap().rgb, colors[0]);
    sandbox.run("show run -o a.gif").exits(0);
    let seen =
        gif_frames(&sandbox, "a.gif").into_iter().map(|(image, delay)| (image.row(5)[7], delay));
    assert_eq!(seen.collect::<Vec<_>>(), [(colors[0], 100), (colors[1], 200)]);
    let page = read_page_data(&sandbox.run("show run --format html").exits(0).stdout, "run-0");
    assert_eq!(page["shots"].to_string().matches("data:image/png").count(), 2);

    sandbox
        .write("run/events.ndjson", sandbox.read("run/events.ndjson").replace("frames/1", "../a"));
    sandbox.run("show run -o b.png").exits(2).says("outside its directory");
}

#[test]
fn a_long_run_keeps_all_its_frames_in_a_small_page() {
    let sandbox = Sandbox::new();
    let lines: Vec<_> = (0..10_000).map(|number| format!("\x1b[H{number}")).collect();
    let events: Vec<_> = lines.iter().map(|line| (0.02, "o", line.as_str())).collect();
    sandbox.write("a.cast", cast(80, 24, &events));
    let html = sandbox.run("show a.cast --format html").exits(0).stdout;
    // The first row of the table has the keys.
    assert_eq!(read_page_data(&html, "run-0")["shots"].as_array().unwrap()[1..].len(), 10_000);
    assert!(html.len() < 2 << 20, "{} bytes", html.len());
}

#[test]
fn a_run_shows_its_steps_its_dumps_and_its_log() {
    let sandbox = Sandbox::new();
    let steps = "-e 'key 2' -e 'screenshot step.svg' -e 'key 3 q'";
    sandbox.run(&format!("run --dump --out run {steps} -- frameaudit demo-app")).exits(0);
    sandbox.run("show run").exits(0).says("Night log");
    assert_eq!(sandbox.run("show run --step 1 --format svg").stdout, sandbox.read("step.svg"));

    let dump = |flags: &str| sandbox.run(&format!("show run/dumps {flags}"));
    dump("--frame 2").exits(0).says("frameSeq 2").says("Sirius");
    assert_eq!(dump("--frame 2 --format json").json()["route"], "stars");
    assert_eq!(dump("--format json").json()["route"], "events");
    dump("--frame 99").exits(2).says("frameSeq 99").says("1, 2, 3");

    let page = read_page_data(
        &sandbox.run("show run/audit.ndjson --format html").exits(0).stdout,
        "overview",
    );
    assert_eq!(
        (
            &page["logs"][0]["latencies"].as_array().unwrap().last().unwrap()["frameCount"],
            &page["runs"]
        ),
        (&json!(3), &json!([]))
    );
}

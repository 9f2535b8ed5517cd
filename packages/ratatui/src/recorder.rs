//! Appends `frame.intended` records to the audit log.

use std::env;
use std::fs::File;
use std::io::Write;
use std::time::SystemTime;

use ratatui_core::buffer::Buffer;
use ratatui_core::layout::Size;
use serde_json::{Map, json};

use crate::row::encode_row;

pub struct Recorder<W> {
    log: W,
    frame_seq: u64,
    /// The pid and the buffer of the last record, if it was written.
    previous: Option<(u32, Buffer)>,
    /// Under `NO_COLOR`, some backends omit the buffer's colours and others do not.
    has_colors: bool,
}

impl Recorder<File> {
    /// None outside frameaudit, which sets both variables.
    pub fn from_env() -> Option<Self> {
        env::var_os("REZI_FRAME_AUDIT").filter(|value| value == "1")?;
        let path = env::var_os("REZI_FRAME_AUDIT_LOG")?;
        let log = File::options().append(true).create(true).open(path).ok()?;
        let has_colors = env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Some(Self { log, frame_seq: 0, previous: None, has_colors })
    }
}

impl<W: Write> Recorder<W> {
    /// Appends the record of `buffer`, drawn on a terminal of `size`, and returns its marker.
    pub fn append(&mut self, size: Size, buffer: &Buffer) -> String {
        let (pid, area) = (std::process::id(), buffer.area);
        let previous = self.previous.take().filter(|(id, old)| *id == pid && old.area == area);
        let mut rows = Map::new();
        let width = usize::from(area.width);
        for (index, cells) in buffer.content.chunks(width.max(1)).enumerate() {
            let old_cells =
                previous.as_ref().map(|(_, old)| &old.content[index * width..][..width]);
            if old_cells != Some(cells) {
                rows.insert(index.to_string(), encode_row(cells));
            }
        }
        let previous = previous.filter(|_| rows.is_empty());
        self.frame_seq += 1;
        let mut record = json!({
            "stage": "frame.intended", "pid": pid, "frameSeq": self.frame_seq,
            "size": [size.width, size.height], "top": area.y, "height": area.height, "rows": rows,
        });
        record["ts"] = humantime::format_rfc3339_millis(SystemTime::now()).to_string().into();
        if (area.x, area.width) != (0, size.width) {
            (record["left"], record["width"]) = (area.x.into(), area.width.into());
        }
        if !self.has_colors {
            record["colors"] = false.into();
        }
        if self.log.write_all(format!("{record}\n").as_bytes()).is_ok() {
            self.previous = previous.or_else(|| Some((pid, buffer.clone())));
        }
        format!("\x1b_frameaudit;{pid};{}\x1b\\", self.frame_seq)
    }
}

#[cfg(test)]
mod tests {
    use ratatui_core::layout::Rect;
    use serde_json::Value;

    use super::*;

    fn record_buffers(buffers: &[Buffer]) -> Vec<Value> {
        let mut recorder =
            Recorder { log: Vec::new(), frame_seq: 0, previous: None, has_colors: true };
        for (seq, buffer) in (1..).zip(buffers) {
            let expected = format!("\x1b_frameaudit;{};{seq}\x1b\\", std::process::id());
            assert_eq!(recorder.append(Size::new(2, 9), buffer), expected);
        }
        let log = String::from_utf8(recorder.log).unwrap();
        log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[test]
    fn a_record_has_only_the_changed_rows() {
        let buffers = [["ab", "cd"], ["ab", "cd"], ["ab", "ce"]].map(Buffer::with_lines);
        let rows = Vec::from_iter(record_buffers(&buffers).iter().map(|r| r["rows"].clone()));
        let first = json!({"0": [2, "ab"], "1": [2, "cd"]});
        assert_eq!(rows, [first, json!({}), json!({"1": [2, "ce"]})]);
    }

    #[test]
    fn a_viewport_that_moves_is_recorded_whole() {
        let at = |area| Buffer { area, ..Buffer::with_lines(["a"]) };
        let records = record_buffers(&[at(Rect::new(1, 3, 1, 1)), at(Rect::new(1, 4, 1, 1))]);
        let expected = json!({
            "stage": "frame.intended", "pid": std::process::id(), "frameSeq": 2, "size": [2, 9],
            "top": 4, "height": 1, "left": 1, "width": 1, "rows": {"0": [1, "a"]},
            "ts": records[1]["ts"].as_str().unwrap(),
        });
        assert_eq!(records[1], expected);
    }

    #[test]
    fn an_empty_viewport_has_no_rows() {
        assert_eq!(record_buffers(&[Buffer::default()])[0]["rows"], json!({}));
    }
}

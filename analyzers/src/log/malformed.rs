//! Lines of the log could not be read.

use crate::{Finding, Layer, Location, Rule, text};

const LINES_NAMED: usize = 8;

#[derive(Clone, Default)]
pub struct Malformed {
    count: u64,
    first_lines: Vec<u64>,
    first_cause: String,
}

impl Malformed {
    pub fn add(&mut self, line: u64, why: &dyn ToString) {
        if self.count == 0 {
            self.first_cause = why.to_string();
        }
        self.count += 1;
        if self.first_lines.len() < LINES_NAMED {
            self.first_lines.push(line);
        }
    }

    pub fn finding(&self) -> Option<Finding> {
        let (first, others) = self.first_lines.split_first()?;
        let mut message = format!("line {first} cannot be read: {}", self.first_cause);
        if !others.is_empty() {
            let unnamed = self.count - self.first_lines.len() as u64;
            let more = if unnamed > 0 { format!(" and {unnamed} more") } else { String::new() };
            message += &format!("; other unreadable lines: {}{more}", text::list(others));
        }
        let at = Location { line: Some(*first), ..Location::default() };
        let finding = Finding::new(Rule::MalformedRecord, message).at(at).blame(Layer::Logger);
        Some(Finding { count: self.count, ..finding })
    }
}

//! A step as a recording holds it.

use std::fmt;

use super::ENDING_SIGNALS;

crate::keywords! { "step",
    /// The first word of a step.
    #[rustfmt::skip]
    pub enum Verb {
        Key, Type, Paste, Click, Hover, Drag, Scroll, Focus, Theme, Resize, Signal,
        Sleep, Wait, Expect, Mask, Snapshot, Screenshot, Exit,
    }
}

/// A step, or any other marker of a cast. It is parsed once, and `Display` gives back its line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Action {
    /// None for a marker that is no step.
    pub verb: Option<Verb>,
    /// The exit status that the step asks for, as a shell reports it: the code of `exit`, or 128
    /// plus the number of a `signal` that users end an app with.
    pub expected_status: Option<i32>,
    line: String,
}

impl Action {
    /// Whether it sends the app something, rather than reads or waits.
    pub fn is_input(&self) -> bool {
        use Verb::*;
        self.verb.is_some_and(|verb| match verb {
            Key | Type | Paste | Click | Hover | Drag | Scroll | Focus | Theme | Resize
            | Signal => true,
            Sleep | Wait | Expect | Mask | Snapshot | Screenshot | Exit => false,
        })
    }

    pub fn is(&self, verb: Verb) -> bool {
        self.verb == Some(verb)
    }

    pub fn as_str(&self) -> &str {
        &self.line
    }
}

impl<T: Into<String>> From<T> for Action {
    fn from(line: T) -> Self {
        let line = line.into();
        let (first, arguments) = line.split_once(' ').unwrap_or((&line, ""));
        let verb = first.parse::<Verb>().ok().filter(|&verb| <&str>::from(verb) == first);
        let expected_status = match verb {
            Some(Verb::Exit) => arguments.split(' ').next().and_then(|code| code.parse().ok()),
            Some(Verb::Signal) => arguments.to_ascii_uppercase().split(' ').find_map(|word| {
                let word = word.trim_prefix("SIG");
                let found = ENDING_SIGNALS
                    .iter()
                    .find(|(name, number)| word == *name || word.parse() == Ok(*number));
                found.map(|(_, number)| 128 + number)
            }),
            _ => None,
        };
        Self { verb, expected_status, line }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.line)
    }
}

impl serde::Serialize for Action {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.line)
    }
}

impl<'de> serde::Deserialize<'de> for Action {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_parsed_once_and_displayed_unchanged() {
        let cases = [
            ("key ctrl+c", Some(Verb::Key), None),
            ("exit 3 '--timeout=5s'", Some(Verb::Exit), Some(3)),
            ("signal sigterm", Some(Verb::Signal), Some(143)),
            ("signal USR1", Some(Verb::Signal), None),
            ("Key points of the demo", None, None),
        ];
        for (line, verb, expected_status) in cases {
            let action = Action::from(line);
            assert_eq!((action.verb, action.expected_status), (verb, expected_status), "{line}");
            assert_eq!(action.to_string(), line);
        }
    }
}

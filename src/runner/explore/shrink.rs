//! Shrinks the steps that lead to a fault: deletes chunks, then simplifies keys, text and sizes.

use std::collections::HashSet;

use anyhow::Result;
use frameaudit_analyzers::Size;

use super::step::GeneratedStep;
use crate::scenario::input::{Key, Modifiers};

/// Chunks up to this length are tried at every offset, which removes a step and its inverse.
const MAX_SLIDING_LENGTH: usize = 3;

pub enum Replay {
    /// The fault showed within this many of the steps.
    Reproduced(usize),
    NotReproduced,
    /// There is no time for another replay.
    Skipped,
}

struct Shrinker<F> {
    replay: F,
    steps: Vec<GeneratedStep>,
    /// The attempts that did not reproduce the fault.
    rejected: HashSet<Vec<GeneratedStep>>,
    has_reproduced: bool,
    is_over: bool,
}

/// The simplest steps for which `replay` reproduced the fault, or None if it never did. `shortcut`
/// is a guess at them, and `size` is that of the terminal at the start.
pub fn shrink_steps(
    original: &[GeneratedStep],
    shortcut: &[GeneratedStep],
    size: Size,
    replay: impl FnMut(&[GeneratedStep]) -> Result<Replay>,
) -> Result<Option<Vec<GeneratedStep>>> {
    let (steps, rejected) = (original.to_vec(), HashSet::new());
    let mut shrinker = Shrinker { replay, steps, rejected, has_reproduced: false, is_over: false };
    // Most faults depend only on the last few steps or on the way to their screen.
    let lengths = (0..).map(|power| 1 << power).take_while(|&length| length < original.len());
    let mut attempts: Vec<&[GeneratedStep]> =
        lengths.map(|length| &original[original.len() - length..]).collect();
    attempts.extend([shortcut, original]);
    attempts.sort_by_key(|steps| steps.len());
    for steps in attempts {
        if shrinker.try_steps(steps.to_vec())? {
            break;
        }
    }
    if shrinker.has_reproduced {
        shrinker.delete_kinds()?;
    }
    while shrinker.has_reproduced && !shrinker.is_over {
        let before = shrinker.steps.clone();
        shrinker.delete_chunks()?;
        shrinker.simplify_steps(size)?;
        shrinker.is_over |= shrinker.steps == before;
    }
    Ok(shrinker.has_reproduced.then_some(shrinker.steps))
}

impl<F: FnMut(&[GeneratedStep]) -> Result<Replay>> Shrinker<F> {
    /// Keeps `steps` if they reproduce the fault, and returns whether they do.
    fn try_steps(&mut self, mut steps: Vec<GeneratedStep>) -> Result<bool> {
        if self.is_over || self.rejected.contains(&steps) {
            return Ok(false);
        }
        match (self.replay)(&steps)? {
            Replay::Reproduced(step_count) => {
                steps.truncate(step_count);
                (self.steps, self.has_reproduced) = (steps, true);
                return Ok(true);
            }
            Replay::NotReproduced => _ = self.rejected.insert(steps),
            Replay::Skipped => self.is_over = true,
        }
        Ok(false)
    }

    /// Deletes all steps of one kind at once, since they are spread over every chunk.
    fn delete_kinds(&mut self) -> Result<()> {
        use GeneratedStep::{Click, Focus, Paste, Resize, Scroll, Type};
        let kinds: [fn(&GeneratedStep) -> bool; 3] = [
            |step| matches!(step, Resize(_)),
            |step| matches!(step, Type(_) | Paste(_)),
            |step| matches!(step, Click(_) | Scroll { .. } | Focus { .. }),
        ];
        for is_kind in kinds {
            // The last step is the one that showed the fault.
            let Some((last, earlier)) = self.steps.split_last() else { break };
            let kept = earlier.iter().filter(|step| !is_kind(step)).chain([last]);
            let kept: Vec<GeneratedStep> = kept.cloned().collect();
            if kept.len() + 1 < self.steps.len() {
                self.try_steps(kept)?;
            }
        }
        Ok(())
    }

    fn delete_chunks(&mut self) -> Result<()> {
        let mut length = self.steps.len().div_ceil(2);
        while length > 0 && !self.is_over {
            let mut start = 0;
            while start + length <= self.steps.len() {
                if !self
                    .try_steps([&self.steps[..start], &self.steps[start + length..]].concat())?
                {
                    // Each offset costs a replay, so it waits until the steps are few.
                    let is_sliding =
                        length <= MAX_SLIDING_LENGTH && self.steps.len() <= 8 * MAX_SLIDING_LENGTH;
                    start += if is_sliding { 1 } else { length };
                }
            }
            length = if length <= MAX_SLIDING_LENGTH { length - 1 } else { length.div_ceil(2) };
        }
        Ok(())
    }

    fn simplify_steps(&mut self, size: Size) -> Result<()> {
        let mut index = 0;
        'steps: while let Some(step) = self.steps.get(index) {
            for simpler in list_simplifications(step, size) {
                let mut steps = self.steps.clone();
                steps[index] = simpler;
                if self.try_steps(steps)? {
                    continue 'steps;
                }
            }
            index += 1;
        }
        Ok(())
    }
}

/// Steps that are strictly simpler than `step`, the simplest first.
fn list_simplifications(step: &GeneratedStep, initial: Size) -> Vec<GeneratedStep> {
    match step {
        GeneratedStep::Key(name) => {
            let key = name.parse::<Key>().ok().filter(|key| !key.modifiers.is_empty());
            Vec::from_iter(key.map(|key| Key::new(key.code, Modifiers::empty()).into()))
        }
        GeneratedStep::Type(text) => {
            let key =
                text.parse::<char>().ok().filter(char::is_ascii).map(|c| Key::typing(c).into());
            key.into_iter().chain(list_simpler_texts(text).map(GeneratedStep::Type)).collect()
        }
        GeneratedStep::Paste(text) => {
            let typed = (text.chars().count() == 1).then(|| GeneratedStep::Type(text.clone()));
            typed.into_iter().chain(list_simpler_texts(text).map(GeneratedStep::Paste)).collect()
        }
        // The size closest to the initial one shows where the app's limit is.
        GeneratedStep::Resize(Size { cols, rows }) => {
            let wider = list_closer_values(*cols, initial.cols).map(|cols| Size::new(cols, *rows));
            let taller = list_closer_values(*rows, initial.rows).map(|rows| Size::new(*cols, rows));
            let mut sizes: Vec<Size> =
                wider.chain(taller).filter(|size| *size != initial).collect();
            sizes.sort_by_key(|size| {
                (size.cols == *cols || size.cols != initial.cols)
                    && (size.rows == *rows || size.rows != initial.rows)
            });
            sizes.into_iter().map(GeneratedStep::Resize).collect()
        }
        _ => Vec::new(),
    }
}

/// `text` without a half, a quarter and so on, and then with `a` for a character that is not ASCII.
fn list_simpler_texts(text: &str) -> impl Iterator<Item = String> {
    let characters: Vec<char> = text.chars().collect();
    let (mut texts, mut length) = (Vec::new(), characters.len());
    while length > 1 {
        length = length.div_ceil(2);
        for start in (0..characters.len()).step_by(length) {
            texts.push(
                characters[..start].iter().chain(characters.iter().skip(start + length)).collect(),
            );
        }
    }
    texts.extend(
        text.find(|c: char| !c.is_ascii()).map(|_| text.replace(|c: char| !c.is_ascii(), "a")),
    );
    texts.into_iter()
}

/// `target`, and then values that are half, a quarter and so on of the way to it from `value`.
fn list_closer_values(value: u16, target: u16) -> impl Iterator<Item = u16> {
    let distances = std::iter::successors(Some(i32::from(target) - i32::from(value)), |distance| {
        Some(distance / 2)
    });
    distances
        .take_while(|&distance| distance != 0)
        .map(move |distance| (i32::from(value) + distance) as u16)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shrink(
        steps: Vec<GeneratedStep>,
        is_failing: impl Fn(&[GeneratedStep]) -> bool,
    ) -> Option<String> {
        let replay = |steps: &[GeneratedStep]| {
            Ok(if is_failing(steps) {
                Replay::Reproduced(steps.len())
            } else {
                Replay::NotReproduced
            })
        };
        let steps = shrink_steps(&steps, &[], Size::new(80, 24), replay).unwrap()?;
        Some(Vec::from_iter(steps.iter().map(|step| step.to_step().to_string())).join("; "))
    }

    #[test]
    fn steps_text_and_sizes_shrink_to_what_the_fault_needs() {
        let mut steps: Vec<_> =
            (0..200).map(|index| GeneratedStep::Key((index % 10).to_string())).collect();
        steps[17] = GeneratedStep::Key("ctrl+x".into());
        steps[90] = GeneratedStep::Paste("ab 漢字 cd".into());
        steps[150] = GeneratedStep::Resize(Size::new(2, 1));
        let is_failing = |steps: &[GeneratedStep]| {
            steps.iter().any(|step| step.is_key(&["x", "ctrl+x"]))
                && steps.iter().any(|step| step.to_step().to_string().contains('字'))
                && steps
                    .iter()
                    .any(|step| matches!(step, GeneratedStep::Resize(size) if size.cols < 13))
        };
        assert_eq!(shrink(steps.clone(), is_failing).unwrap(), "key x; type 字; resize 12x24");
        assert_eq!(shrink(steps, |_| false), None);
    }
}

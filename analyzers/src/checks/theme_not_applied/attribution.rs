//! Matches logged theme changes to inputs, and attributes each fault to a layer.

use std::ops::Range;

use anyhow::Result;

use super::{ThemeFault, ThemeNotApplied};
use crate::checks::Evidence;
use crate::drawlist::Rendering;
use crate::frames::Submissions;
use crate::log::{Epoch, Fate, Frame, Run, TS_RESOLUTION};
use crate::recording::{Micros, Settled};
use crate::screen::CellSet;
use crate::{Finding, Layer, Location, Pos, Rule, Verdict, text};

/// An app that never paused needs this long after its command for a change of several frames.
const MIN_RESPONSE_TIME: i64 = 250_000;

impl Evidence<'_> {
    /// Evaluates the `theme` steps that `check` observed, and each other change that the app logged.
    pub(super) fn evaluate_theme_changes(
        &self,
        check: &ThemeNotApplied,
        verdict: &mut Verdict,
    ) -> Result<()> {
        let options = self.options;
        let inputs = options.terminal.history().map_or(&[][..], |history| &history.inputs);
        let commands: Vec<_> = options.app_log.iter().flat_map(|log| log.commands()).collect();
        let changes = match_theme_inputs(&commands, inputs);
        let has_shared = changes.contains(&None);
        let changes: Vec<_> = changes.into_iter().flatten().collect();
        let sent = |index: usize| (inputs[index] - self.start) as Micros;
        // An app log leaves out a line that repeats the last, so the same key again may not show.
        let is_unlogged = |key: &usize| {
            options.terminal.history().is_some_and(|history| history.repeated_inputs.contains(key))
                && !changes.iter().any(|keys| keys.contains(key))
        };
        let repeats: Vec<usize> =
            changes.iter().flat_map(|keys| (keys.end..).take_while(is_unlogged)).collect();
        let times = changes.iter().cloned().flatten().chain(repeats.iter().copied()).map(sent);
        let stepped = check.list_step_faults(verdict);
        let logged = check.list_input_faults(&Vec::from_iter(times), self.directory, verdict)?;
        if has_shared {
            let reason = "the app logged cycle-theme and another command for one input, so no screen isolates the theme change";
            verdict.undecided(Rule::ThemeNotApplied, reason, Location::default());
        }
        let fault_of = |key| logged.iter().find(|fault| fault.time.start == sent(key));
        // Any key looks like a theme that changed nothing, so one that changed it well is the one.
        let of_change = |keys: Range<usize>| {
            let faults: Vec<_> = keys.map(fault_of).collect::<Option<_>>()?;
            faults.into_iter().max_by_key(|fault| fault.screens[0].diff(&fault.screens[1]).len())
        };
        let of_changes = changes.into_iter().filter_map(of_change);
        // One that changed nothing may have been dropped, or have meant something else.
        let of_repeats =
            repeats.into_iter().filter_map(fault_of).filter(|fault| !fault.old.everywhere);
        let mut faults: Vec<_> = stepped.iter().chain(of_changes).chain(of_repeats).collect();
        for fault in faults.extract_if(.., |fault| self.was_cut_short(fault, &commands)) {
            let reason = "the app was still processing the theme change when the step ended; add a `sleep` after the key";
            verdict.undecided(Rule::ThemeNotApplied, reason, fault.at.clone());
        }
        faults.sort_by_key(|fault| fault.time.start);
        let mut findings: Vec<Finding> = Vec::new();
        for fault in faults {
            // A live session reports the open change to its client, even if it is a repeat.
            let (finding, is_closed) = (self.attribute_fault(fault), fault.time.end < Micros::MAX);
            let get_key =
                |finding: &Finding| (finding.layer, finding.at.route.clone(), finding.at.region);
            match findings
                .iter_mut()
                .find(|earlier| is_closed && get_key(earlier) == get_key(&finding))
            {
                Some(earlier) => earlier.count += 1,
                None => findings.push(finding),
            }
        }
        verdict.findings.extend(findings);
        Ok(())
    }

    /// Whether the step gave up waiting for the app, and the next key came just after the command.
    fn was_cut_short(&self, fault: &ThemeFault, commands: &[(Epoch, bool)]) -> bool {
        let step = self.steps.iter().find(|step| Some(step.step) == fault.at.step);
        // An open change lasts until the latest event.
        let latest = self.options.terminal.history().map_or(Epoch::MAX, |history| history.ended);
        let end = self.start.saturating_add_unsigned(fault.time.end).min(latest);
        let is_late = |&(time, is_theme): &(Epoch, bool)| {
            is_theme && (end - MIN_RESPONSE_TIME..end).contains(&time)
        };
        step.is_some_and(|step| matches!(step.settled, Some(Settled::Busy | Settled::Unread)))
            && commands.iter().any(is_late)
    }

    fn attribute_fault(&self, fault: &ThemeFault) -> Finding {
        let mut finding = fault.to_finding();
        if !self.runs.iter().any(Run::has_timed_frames) {
            return finding;
        }
        let epoch = |time| self.start.saturating_add_unsigned(time);
        let (begin, end) = (epoch(fault.time.start), epoch(fault.time.end));
        let within = |span: Range<Epoch>| -> Vec<(&Run, &Frame)> {
            let of = |run| Run::frames_in(run, span.clone()).map(move |frame| (run, frame));
            self.runs.iter().flat_map(of).collect()
        };
        let (before, mut after) = (within(Epoch::MIN..begin).pop(), within(begin..end));
        let route =
            after.last().or(before.as_ref()).and_then(|(_, frame)| frame.id.route.as_deref());
        finding.at.route = route.map(String::from);
        let submitted = after.len();
        after.retain(|(_, frame)| frame.fate == Fate::Completed);
        let completed = text::count(after.len(), "logged frame");
        let last = after.last().map(|(_, frame)| *frame);
        let [old, new] = self.render_frames([before.map(|(_, frame)| frame), last]);
        let (layer, cause) = match last.zip(new) {
            _ if submitted == 0 => {
                (Some(Layer::View), "the log has no frame.submitted after the key".into())
            }
            _ if after.is_empty() => {
                (Some(Layer::Executor), "no logged frame completed after the key".into())
            }
            None => (None, format!("{completed} completed after the key, with no drawlist stored")),
            Some((last, new)) => {
                let (run, seq) = (text::quote_path(self.directory), last.id.seq);
                finding.at.frame_seq = Some(seq);
                finding.more = Some(format!("frameaudit show {run} --frame-seq {seq} --intended"));
                let (layer, cause) = attribute_by_drawlists(fault, old.as_ref(), &new);
                (Some(layer), format!("{completed} completed after the key, and {cause}"))
            }
        };
        Finding { layer, message: format!("{}; {cause}", finding.message), ..finding }
    }

    /// The screen that each of `frames` describes, unless none of its cells is known.
    fn render_frames(&self, frames: [Option<&Frame>; 2]) -> [Option<Rendering>; 2] {
        let sizes = self.options.terminal.history().map_or(&[][..], |history| &history.sizes);
        let submissions =
            Submissions::new(self.directory, self.dumps, self.runs, self.start, sizes);
        let mut execution = submissions.execute().peekable();
        frames.map(|frame| {
            let line = frame?.line;
            let index = submissions.frames.iter().position(|it| it.frame.line == line)?;
            let mut rendering = None;
            while let Some(executed) = execution.next_if(|it| it.index <= index) {
                rendering = Some(executed.rendering);
            }
            rendering.filter(|it| it.uncertain.len() < it.screen.size().area())
        })
    }
}

/// For each change of theme among `commands`, the indices of the inputs that may have caused it.
///
/// A command's time is rounded down to the millisecond, in which a quick app takes several keys.
/// The commands on either side of it had keys of their own, which narrows the choice. None stands
/// for a change that came together with another command.
fn match_theme_inputs(commands: &[(Epoch, bool)], inputs: &[Epoch]) -> Vec<Option<Range<usize>>> {
    let sent_by = |time: Epoch| inputs.partition_point(|&input| input <= time);
    let possible = |(time, _): &(Epoch, bool)| {
        sent_by(*time).saturating_sub(1)..sent_by(time + TS_RESOLUTION - 1)
    };
    let mut keys: Vec<_> = commands.iter().map(possible).collect();
    for index in 1..keys.len() {
        let (after, own) = (keys[index - 1].start + 1, &mut keys[index]);
        own.start = if own.contains(&after) { after } else { own.start };
    }
    for index in (1..keys.len()).rev() {
        let (before, own) = (keys[index].end.saturating_sub(1), &mut keys[index - 1]);
        own.end = if before > own.start { own.end.min(before) } else { own.end };
    }
    let is_shared = |index: usize| {
        let neighbours = [index.wrapping_sub(1), index + 1].into_iter();
        let mut others =
            neighbours.filter(|&other| matches!(commands.get(other), Some((_, false))));
        keys[index].len() == 1 && others.any(|other| keys[other] == keys[index])
    };
    let of_theme = (0..keys.len()).filter(|&index| commands[index].1 && !keys[index].is_empty());
    of_theme.map(|index| (!is_shared(index)).then(|| keys[index].clone())).collect()
}

/// The layer at fault, from the colours that the drawlists give to the cells that kept their colours.
fn attribute_by_drawlists(
    fault: &ThemeFault,
    old: Option<&Rendering>,
    new: &Rendering,
) -> (Layer, String) {
    let screen = &fault.screens[1];
    let get_colors = |rendering: &Rendering, pos: Pos| {
        let is_known = rendering.screen.size().contains(pos) && !rendering.uncertain.contains(pos);
        is_known.then(|| screen.palette.colors(&rendering.screen.cell(pos).style))
    };
    let is_renewed = |pos: Pos| {
        let (fg, bg) = get_colors(new, pos)?;
        let cell = screen.cell(pos);
        let is_same = |(old_fg, old_bg)| bg == old_bg && (fg == old_fg || cell.glyph.is_blank());
        // With fewer colours than the drawlist has, the screen shows only their nearest.
        Some(
            !is_same(screen.palette.colors(&cell.style))
                && !old.and_then(|old| get_colors(old, pos)).is_some_and(is_same),
        )
    };
    let votes = |cells: &CellSet| {
        [Some(true), Some(false), None]
            .map(|expected| cells.iter().filter(|&pos| is_renewed(pos) == expected).count())
    };
    let is_majority = |[renewed, kept, untouched]: [usize; 3]| renewed > kept.max(untouched);
    let [renewed, kept, untouched] = votes(&fault.old.cells);
    // A theme of text colours alone leaves the blank cells as they are, and those are most.
    let text_cells = fault.old.cells.filter(|pos| !screen.cell(pos).glyph.is_blank());
    if is_majority([renewed, kept, untouched]) || is_majority(votes(&text_cells)) {
        let cause = "new colours that are not on the screen, so the native diff omitted them";
        (Layer::Native, format!("the drawlists give {renewed} of those cells {cause}"))
    } else if kept >= untouched {
        let cause =
            "of those cells the old colours, so the fault is in the view layer or its theme";
        (Layer::View, format!("the drawlists still give {kept} {cause}"))
    } else {
        (Layer::View, format!("no drawlist repainted {untouched} of those cells"))
    }
}

#[cfg(test)]
mod tests {
    use super::match_theme_inputs;

    #[test]
    fn neighbouring_commands_narrow_the_keys_of_one_millisecond() {
        let inputs = [900, 1200, 1500, 1800, 9000];
        let keys = |commands: &[_]| {
            match_theme_inputs(commands, &inputs).pop().flatten().map(Vec::from_iter)
        };
        assert_eq!(keys(&[(1000, true)]), Some(vec![0, 1, 2, 3]));
        assert_eq!(keys(&[(0, false), (1000, true), (1000, false)]), Some(vec![1, 2]));
        assert_eq!(keys(&[(5000, true), (5000, true)]), Some(vec![3]));
        assert_eq!(keys(&[(5000, true), (6000, false)]), None);
        assert_eq!(keys(&[(-5000, true)]), None);
    }
}

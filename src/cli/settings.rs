//! The flags of all settings, generated from their list.

use std::ffi::OsString;
use std::path::Path;

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Command};
use strum::VariantArray;

use crate::scenario::{Arity, Assignment, Scenario, Setting};

/// The settings that were given as flags. Without `MATRIX`, help omits those that need several runs.
#[derive(Clone, Default)]
pub struct SettingFlags<const MATRIX: bool>(pub Vec<Assignment>);

fn build_flag(setting: Setting, has_matrix: bool) -> Arg {
    let (name, (heading, arity, help)) = (<&str>::from(setting), setting.describe());
    let flag = Arg::new(name).help(help).help_heading(heading);
    let parser = OsStringValueParser::new().try_map(move |value| {
        Scenario::default()
            .assign(&Assignment::new(setting, [&value]), Path::new(""))
            .map(|()| value)
    });
    let flag = match (setting, arity) {
        (Setting::Command, _) => {
            return flag
                .value_name("CMD")
                .value_parser(OsStringValueParser::new())
                .last(true)
                .num_args(1..);
        }
        (_, Arity::Switch) => flag.num_args(0),
        (_, Arity::Optional(value)) => flag.value_name(value).num_args(0..=1).require_equals(true),
        (_, Arity::One(value)) => flag.value_name(value),
        (_, Arity::Many(value)) => flag.value_name(value).action(ArgAction::Append),
    };
    let flag = if arity == Arity::Switch { flag.action(ArgAction::Set) } else { flag };
    let flag = flag.long(name).value_parser(parser);
    match setting {
        Setting::NoAudit => flag.conflicts_with_all(["audit-log", "dump"]),
        Setting::Vary | Setting::Compare | Setting::Repeat | Setting::Repaint => {
            flag.hide(!has_matrix)
        }
        Setting::Size if !has_matrix => flag.help("The terminal's size [default: 80x24]"),
        _ => flag,
    }
}

impl<const MATRIX: bool> clap::Args for SettingFlags<MATRIX> {
    fn augment_args(command: Command) -> Command {
        command.args(Setting::VARIANTS.iter().map(|&setting| build_flag(setting, MATRIX)))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const MATRIX: bool> clap::FromArgMatches for SettingFlags<MATRIX> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let assignments = Setting::VARIANTS.iter().flat_map(|&setting| {
            let occurrences =
                matches.get_occurrences::<OsString>(setting.into()).into_iter().flatten();
            occurrences.map(move |values| Assignment::new(setting, values))
        });
        Ok(Self(assignments.collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

//! A scenario as the text of its file.

use std::fmt;
use std::path::PathBuf;

use humantime::format_duration;
use strum::VariantArray;

use super::{Arity, Operation, Scenario, Setting, Step, words};

impl Scenario {
    /// The values of `setting`, one for each line that it takes.
    fn list_values(&self, setting: Setting) -> Vec<String> {
        fn list(values: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
            values.into_iter().map(|value| value.to_string()).collect()
        }
        let Self { launch, options, matrix, .. } = self;
        let paths = |paths: &[PathBuf]| list(paths.iter().map(|path| path.display()));
        let switch = |is_on: bool| list(is_on.then_some(""));
        match setting {
            Setting::Command => list(launch.command.iter().map(|word| word.display())),
            Setting::Size => list(&matrix.size),
            Setting::Cols => list(matrix.cols),
            Setting::Rows => list(matrix.rows),
            Setting::Env => list(launch.env.iter().map(|variable| match &variable.value {
                Some(value) => format!("{}={}", variable.name, value.display()),
                None => variable.name.clone(),
            })),
            Setting::NotSecret => list(&launch.not_secret),
            Setting::Cwd => paths(launch.cwd.as_slice()),
            Setting::Palette => list(launch.palette),
            Setting::Colors => list(launch.colors),
            Setting::Terminal => list(&matrix.terminal),
            Setting::HistoryLimit => list(launch.history_limit),
            Setting::Window => switch(launch.window),
            Setting::Isolate => switch(launch.isolation.isolate),
            Setting::Home => paths(launch.isolation.home.as_slice()),
            Setting::Fixture => paths(launch.isolation.fixture.as_slice()),
            Setting::Sandbox => switch(launch.isolation.sandbox),
            Setting::NoSandbox => switch(launch.isolation.no_sandbox),
            Setting::AllowRead => paths(&launch.isolation.allow_read),
            Setting::AllowWrite => paths(&launch.isolation.allow_write),
            Setting::AllowNetwork => switch(launch.isolation.allow_network),
            Setting::Timeout => list(options.timeout.map(format_duration)),
            Setting::Settle => list(launch.settle),
            Setting::Repaint => switch(options.repaint),
            Setting::AuditLog => paths(launch.audit_log.as_slice()),
            Setting::AppLog => paths(launch.app_log.as_slice()),
            Setting::NoAudit => switch(launch.no_audit),
            Setting::Dump => list(launch.dump.clone().map(Option::unwrap_or_default)),
            Setting::ExpectRoute => list(&options.expect_route),
            Setting::MaxLatency => list(options.max_latency.map(format_duration)),
            Setting::Font => paths(&options.font),
            Setting::Snapshots => paths(options.snapshots.as_slice()),
            Setting::Fuzz => list(options.fuzz),
            Setting::Vary => list(
                matrix.vary.iter().map(|vary| format!("{}={}", vary.name, vary.values.join(","))),
            ),
            Setting::Compare => switch(matrix.compare),
            Setting::Repeat => list(matrix.repeat),
            Setting::Allow => list(&options.policy.allow),
            Setting::Deny => list(&options.policy.deny),
        }
    }
}

impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for &setting in Setting::VARIANTS {
            let values = self.list_values(setting);
            let is_optional = matches!(setting.describe().1, Arity::Switch | Arity::Optional(_));
            for line in values.chunks(if setting == Setting::Command { usize::MAX } else { 1 }) {
                let values =
                    line.iter().filter(|value| !(is_optional && value.is_empty())).cloned();
                writeln!(
                    f,
                    "{}",
                    words::join(&Vec::from_iter([setting.to_string()].into_iter().chain(values)))
                )?;
            }
        }
        writeln!(f)?;
        self.steps.iter().try_for_each(|step| writeln!(f, "{}", step.format_line()))
    }
}

impl Step {
    /// The step as a line that means the same in a file anywhere.
    pub fn format_line(&self) -> String {
        let Operation::Screenshot { file, region, has_history } = &self.operation else {
            return self.to_string();
        };
        let mut words = vec!["screenshot".to_owned(), file.display().to_string()];
        words.extend(region.map(|region| format!("--region={region}")));
        words.extend(has_history.then(|| "--history".to_owned()));
        words.extend(self.timeout.map(|timeout| format!("--timeout={}", format_duration(timeout))));
        words::join(&words)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_setting_reads_back() {
        let source = "command sh -c 'echo \"a b\" # c'\nsize 90x30,1..2x3\ncols 9\nrows 8\ncwd /a\nenv A='1 2' B\n\
            palette light\ncolors 256\ntimeout 1m 30s\nsettle quiet\naudit-log '${RUN}/a'\nrepaint\n\
            app-log /b\ndump\nexpect-route x,y\nmax-latency 50ms\nfont /f\nsnapshots /s\nvary K=a,b\ncompare\nrepeat 2\n\
            isolate\nhome /h\nfixture /x\nsandbox\nno-sandbox\nallow-read /r\nallow-write /w\nallow-network\n\
            fuzz 2.5\nallow flicker\ndeny warnings,no-response\nnot-secret A_TOKEN\nterminal tmux,xterm\nhistory-limit 0\nwindow\nno-audit\nkey a\n";
        let parse = |source: &str| Scenario::parse(source, "a.scenario".as_ref(), &[]).unwrap();
        let scenario = parse(source);
        assert!(Setting::VARIANTS.iter().all(|&setting| !scenario.list_values(setting).is_empty()));
        assert_eq!(format!("{:?}", parse(&scenario.to_string())), format!("{scenario:?}"));
    }
}

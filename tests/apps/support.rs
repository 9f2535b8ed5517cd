//! Where `.ci/install` puts the apps.

use std::path::Path;

use crate::harness::{Ran, Sandbox, fixture};

/// A path under `target/apps`, such as `venv/bin/python`.
pub fn installed(name: &str) -> String {
    let path = format!("{}/target/apps/{name}", env!("CARGO_MANIFEST_DIR"));
    assert!(Path::new(&path).exists(), "{path} is missing; run .ci/install");
    path
}

/// Python, with the packages of `fixtures/apps/requirements.txt`.
pub fn python() -> String {
    installed("venv/bin/python")
}

/// The command that starts one of `fixtures/apps`, quoted as a shell needs it.
pub fn app(framework: &str) -> String {
    shell_words::join(match framework {
        "ratatui" => vec![installed("bin/ratatui-app")],
        "textual" => vec![python(), fixture("apps/textual_app.py")],
        _ => vec!["node".to_owned(), fixture(&format!("apps/{framework}.mjs"))],
    })
}

/// Runs one of `fixtures/scenarios` into the sandbox's directory `run`, with JSON output.
pub fn run_scenario(sandbox: &Sandbox, name: &str, flags: &str) -> Ran {
    let scenario = fixture(&format!("scenarios/{name}.scenario"));
    let scenario = shell_words::quote(&scenario);
    sandbox.run(&format!("run {scenario} --out run --format json --timeout 60s {flags}"))
}

/// One test for each of `fixtures/scenarios`, which calls `$test` with its name.
#[macro_export]
macro_rules! for_each_scenario {
    ($test:ident) => {
        $crate::for_each_scenario!($test: vim less nano htop mc dialog fzf ratatui textual ink rezi);
    };
    ($test:ident: $($name:ident)*) => {$(
        #[test]
        fn $name() {
            $test(stringify!($name));
        }
    )*};
}

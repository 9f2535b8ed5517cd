//! Any text as a scenario. A step must read back from the text that a recording keeps of it.

#![no_main]

use std::path::Path;

use frameaudit::Scenario;

libfuzzer_sys::fuzz_target!(|source: &str| {
    let parse = |source| Scenario::parse(source, Path::new("fuzz.scenario"), &[]);
    let Ok(scenario) = parse(source) else { return };
    for step in scenario.steps.iter().filter(|_| !scenario.launch.window) {
        let again = parse(step.action.as_str()).unwrap_or_else(|error| panic!("{}: {error:#}", step.action));
        assert_eq!(again.steps[0].action, step.action);
    }
});

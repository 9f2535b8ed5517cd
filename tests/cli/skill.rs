//! `frameaudit skill`

use crate::harness::Sandbox;

#[test]
fn the_skill_has_its_front_matter_and_only_valid_steps() {
    let skill = Sandbox::new().run("skill").exits(0).stdout;
    assert!(skill.starts_with("---\nname: frameaudit\ndescription: "));
    let first_cells =
        skill.lines().filter_map(|line| line.strip_prefix("| `")?.split("` |").next());
    let steps = Vec::from_iter(first_cells.flat_map(|cell| cell.split("`, `")));
    assert!(steps.len() > 10, "{steps:?}");
    let file = std::path::Path::new("skill.scenario");
    frameaudit::Scenario::parse(&steps.join("\n"), file, &[]).unwrap();
}

//! `sandbox`. Each file, process, port and socket that an app tries to reach is the test's own.

#[cfg(any(not(target_os = "linux"), feature = "portable"))]
#[test]
fn the_sandbox_is_refused_without_linux() {
    let sandbox = crate::harness::Sandbox::new();
    sandbox.run("run --sandbox -- true").exits(2).says("--no-sandbox");
    sandbox.run("run --sandbox --no-sandbox -- true").exits(0);
}

#[cfg(all(target_os = "linux", not(feature = "portable")))]
mod containment;

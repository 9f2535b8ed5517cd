//! Closes what namespaces and read-only mounts leave open.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::io;

use anyhow::Result;
use landlock::{
    AccessFs, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreatedAttr,
};
use rustix::fs::{Mode, OFlags};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::check_result;

/// Marks a call of the x32 ABI, which seccomp reports with the architecture x86-64.
const X32_CALL_BIT: i64 = 0x4000_0000;
/// The part of a socket's type that is not flags.
const SOCKET_TYPE_MASK: u64 = 0xf;

/// Allows opening a file for writing only under `paths`. A read-only mount does not cover FIFOs.
pub fn restrict_writes<'a>(paths: impl Iterator<Item = &'a CStr>) -> io::Result<()> {
    let unsupported = |_| io::Error::from_raw_os_error(libc::EOPNOTSUPP);
    // Any ruleset forbids moving a file to another directory, unless it grants `Refer`.
    let mut ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::WriteFile)
        .and_then(|ruleset| {
            ruleset.set_compatibility(CompatLevel::BestEffort).handle_access(AccessFs::Refer)
        })
        .and_then(Ruleset::create)
        .map_err(unsupported)?;
    for path in paths {
        let file = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
        let rule = PathBeneath::new(file, AccessFs::WriteFile | AccessFs::Refer);
        ruleset = ruleset.add_rule(rule).map_err(unsupported)?;
    }
    ruleset.restrict_self().map(drop).map_err(unsupported)
}

/// Leaves the app no capability, even if it runs as root, and no descriptor but its terminal.
pub fn drop_privileges() -> io::Result<()> {
    let bits = (libc::SECBIT_NOROOT | libc::SECBIT_NOROOT_LOCKED) as libc::c_ulong;
    // SAFETY: neither call takes a pointer, and the descriptors stay open until `exec`.
    unsafe {
        check_result(libc::prctl(libc::PR_SET_SECUREBITS, bits, 0, 0, 0))?;
        check_result(libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC))?;
    }
    Ok(())
}

/// Refuses the kernel's keyrings and, unless `allows_network`, each socket that could reach outside
/// the network namespace: a Unix socket by its path, or a vsock.
pub fn compile_filter(allows_network: bool) -> Result<BpfProgram> {
    let compare = |index, operator, value: i32| {
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, operator, value as u64)
    };
    let keyring_calls = [libc::SYS_keyctl, libc::SYS_add_key, libc::SYS_request_key];
    let mut rules = BTreeMap::from(keyring_calls.map(|call| (call, Vec::new())));
    if !allows_network {
        let families = [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
        let is_other = families.iter().map(|&family| compare(0, SeccompCmpOp::Ne, family));
        rules
            .insert(libc::SYS_socket, vec![SeccompRule::new(is_other.collect::<Result<_, _>>()?)?]);
        // One socket of a datagram pair can still send to any path.
        let has_type = |kind| {
            SeccompRule::new(vec![compare(1, SeccompCmpOp::MaskedEq(SOCKET_TYPE_MASK), kind)?])
        };
        rules.insert(
            libc::SYS_socketpair,
            vec![has_type(libc::SOCK_DGRAM)?, has_type(libc::SOCK_RAW)?],
        );
        // A ring creates sockets without a system call.
        rules.insert(libc::SYS_io_uring_setup, Vec::new());
    }
    if cfg!(target_arch = "x86_64") {
        rules.extend(rules.clone().into_keys().map(|call| (call | X32_CALL_BIT, Vec::new())));
    }
    let (refusal, architecture) =
        (SeccompAction::Errno(libc::EPERM as u32), std::env::consts::ARCH);
    Ok(SeccompFilter::new(rules, SeccompAction::Allow, refusal, architecture.try_into()?)?
        .try_into()?)
}

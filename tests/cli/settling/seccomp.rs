//! A seccomp filter like those with which coding agents deny the network and debugging.

use std::os::unix::process::CommandExt;
use std::process::Command;

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, sock_filter};

const DENIED_CALLS: [libc::c_long; 20] = [
    libc::SYS_ptrace,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_io_uring_setup,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    libc::SYS_connect,
    libc::SYS_accept,
    libc::SYS_accept4,
    libc::SYS_bind,
    libc::SYS_listen,
    libc::SYS_getpeername,
    libc::SYS_getsockname,
    libc::SYS_shutdown,
    libc::SYS_sendto,
    libc::SYS_sendmsg,
    libc::SYS_sendmmsg,
    libc::SYS_recvmmsg,
    libc::SYS_getsockopt,
    libc::SYS_setsockopt,
];

/// Makes [`DENIED_CALLS`] fail with EPERM in `command` and its descendants.
pub fn install_filter(command: &mut Command) -> &mut Command {
    let create_instruction =
        |code: u32, k: u32, jf: u8| sock_filter { code: code as u16, jt: 0, jf, k };
    // The call's number is at offset 0 of `seccomp_data`.
    let mut filter = vec![create_instruction(BPF_LD | BPF_W | BPF_ABS, 0, 0)];
    for number in DENIED_CALLS {
        let denial = libc::SECCOMP_RET_ERRNO | libc::EPERM as u32;
        filter.push(create_instruction(BPF_JMP | BPF_JEQ | BPF_K, number as u32, 1));
        filter.push(create_instruction(BPF_RET | BPF_K, denial, 0));
    }
    filter.push(create_instruction(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW, 0));
    // SAFETY: `prctl` is safe between fork and exec, and `program` points into `filter`.
    unsafe {
        command.pre_exec(move || {
            let program =
                libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
            let is_installed = libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0
                && libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program) == 0;
            if is_installed { Ok(()) } else { Err(std::io::Error::last_os_error()) }
        })
    }
}

#[test]
fn sessions_and_mcp_work_under_the_filter() {
    use crate::harness::{Ran, Sandbox};

    let sandbox = Sandbox::new();
    let run = |arguments: &str| Ran::of(install_filter(&mut sandbox.command(arguments))).exits(0);
    run("session start a --idle-timeout 1m -- cat");
    assert_eq!(run("session do a 'type Vega' --format json").json()["screen"]["rows"][0], "Vega");
    assert_eq!(run("session stop a --format json").json()["status"], "pass");

    let client = r#""protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"a","version":"1"}"#;
    let request =
        format!(r#"{{"jsonrpc":"2.0","id":1,"method":"initialize","params":{{{client}}}}}"#);
    sandbox.write("request", request + "\n");
    let mut server = sandbox.command("mcp");
    server.stdin(std::fs::File::open(sandbox.path("request")).unwrap());
    let response = Ran::of(install_filter(&mut server)).exits(0).json();
    assert_eq!(response["result"]["serverInfo"]["name"], "frameaudit");
}

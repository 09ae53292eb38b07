//! Runs the Azure CLI so that a timeout or an exit also ends it.

use std::ffi::OsStr;
use std::io;
use std::process::{Output, Stdio};

use azure_identity::Executor;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::Command;

/// Kills the command's process group when the future is dropped. Killing only the child would leave
/// Python running: the child is a shell, and `az` is another.
#[derive(Debug)]
pub struct ProcessGroupExecutor;

#[async_trait::async_trait]
impl Executor for ProcessGroupExecutor {
    async fn run(&self, program: &OsStr, arguments: &[&OsStr]) -> io::Result<Output> {
        let child = Command::new(program)
            .args(arguments)
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let group_id = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        let mut guard = ProcessGroupGuard(group_id);
        let output = child.wait_with_output().await?;
        // The child has been reaped, so its ID can be reused.
        guard.0 = None;
        Ok(output)
    }
}

struct ProcessGroupGuard(Option<Pid>);

impl Drop for ProcessGroupGuard {
    fn drop(&mut self) {
        if let Some(group_id) = self.0 {
            // Fails only if the group has already exited.
            let _ = kill_process_group(group_id, Signal::KILL);
        }
    }
}

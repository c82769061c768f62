//! Running ostler's own commands for the server.
//!
//! The server has threads, and starting a keeper or the daemon forks on the promise that there is only
//! one. So each step is taken by a child, and dropping its future kills that child.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Stdio;

use ostler_core::model::event::{Cause, Subject};
use ostler_core::model::failure::{Code, Doing, Failure, Result};
use ostler_core::model::process::ProcessId;
use ostler_core::protocol::{MAX_REQUEST_BYTES, Request};
use ostler_os::{process, signal};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::relay::Task;
use crate::state::home::{HOME_VARIABLE, Home};
use crate::state::journal;

/// A command's document, and the warnings that came with it.
pub struct Report<T> {
    pub body: T,
    pub warnings: Vec<String>,
}

#[derive(Deserialize)]
struct Failed {
    error: Failure,
}

pub struct Children {
    /// Found at the start, since an upgrade may take our own file away.
    program: PathBuf,
    home: Home,
}

impl Children {
    pub fn new(home: Home) -> Result<Self> {
        Ok(Self { program: crate::setup::binary::stable_path()?, home })
    }

    pub fn command(&self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = Command::new(&self.program);
        command.arg("--json").args(arguments);
        command.envs(self.home.chosen.iter().map(|folder| (HOME_VARIABLE, folder)));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub async fn ask<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        self.relay(&Task::Ask { request }).await
    }

    pub async fn relay<T: DeserializeOwned>(&self, task: &Task) -> Result<T> {
        let input = serde_json::to_vec(task).doing("write a request")?;
        if input.len() > MAX_REQUEST_BYTES {
            return Err(Code::Usage.because(format!("that is over the limit of {MAX_REQUEST_BYTES} bytes")));
        }
        Ok(feed(&mut self.command(["mcp", "--relay"]), &input).await?.body)
    }
}

struct KilledOnDrop(ProcessId);

impl Drop for KilledOnDrop {
    fn drop(&mut self) {
        journal::signal(
            [self.0],
            &[signal::KILL],
            Subject::NONE,
            Cause::unasked("its MCP call was given up"),
        );
    }
}

pub async fn report<T: DeserializeOwned>(command: &mut Command) -> Result<Report<T>> {
    feed(command, &[]).await
}

async fn feed<T: DeserializeOwned>(command: &mut Command, input: &[u8]) -> Result<Report<T>> {
    let mut child = command.spawn().doing("run ostler")?;
    let _ends_with_us = child.id().and_then(process::with_pid).map(|it| KilledOnDrop(it.id));
    if let Some(mut stdin) = child.stdin.take() {
        // A child that has not read it says why.
        let _ = stdin.write_all(input).await;
    }
    let output = child.wait_with_output().await.doing("wait for ostler")?;
    let said = String::from_utf8_lossy(&output.stderr);
    if let Ok(Failed { error }) = serde_json::from_slice(&output.stdout) {
        return Err(error);
    }
    let body = serde_json::from_slice(&output.stdout)
        .map_err(|_| Code::System.because(format!("ostler gave no answer ({}) {said}", output.status)))?;
    let warning = |line: &str| line.trim_start_matches("ostler: ").trim_start_matches("warning: ").to_owned();
    Ok(Report { body, warnings: said.lines().map(warning).collect() })
}

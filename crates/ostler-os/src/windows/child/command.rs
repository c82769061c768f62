//! Finding a command's program, and giving it its arguments as they were typed.

use std::ffi::OsString;
use std::io;
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use super::Launch;
use crate::common::command_line;
use crate::system::process;

pub fn of(launch: Launch) -> io::Result<Command> {
    let (first, arguments) = launch.arguments.split_first().ok_or(io::ErrorKind::NotFound)?;
    let mut command = if launch.is_script { script(first) } else { program(first, arguments)? };
    for name in launch.removed_variables {
        command.env_remove(name);
    }
    command.envs(launch.variables);
    if launch.has_empty_stdin {
        command.stdin(Stdio::null());
    }
    command.stdout(launch.stdout.map_or_else(Stdio::inherit, Stdio::from));
    command.stderr(launch.stderr.map_or_else(Stdio::inherit, Stdio::from));
    Ok(command)
}

/// With `/s`, the shell takes off the outer quotes and leaves the rest as it is.
fn script(line: &OsString) -> Command {
    let mut command = Command::new(std::env::var_os("ComSpec").unwrap_or_else(|| "cmd.exe".into()));
    command.raw_arg([r#"/d /s /c ""#.into(), line.clone(), r#"""#.into()].into_iter().collect::<OsString>());
    command
}

fn program(name: &OsString, arguments: &[OsString]) -> io::Result<Command> {
    // The system itself would try only `.exe`, and npm installs batch files.
    let path = match which::which(name) {
        Ok(path) => path,
        Err(_) if Path::new(name).components().count() > 1 => name.into(),
        Err(_) => return Err(io::Error::new(io::ErrorKind::NotFound, "it is not on PATH")),
    };
    let is_batch =
        path.extension().is_some_and(|it| it.eq_ignore_ascii_case("cmd") || it.eq_ignore_ascii_case("bat"));
    let (line, words) = (process::own_command_line(), arguments.iter().map(|it| it.encode_wide().collect()));
    let mut command = Command::new(path);
    // A batch file's line passes through the shell, so there it is escaped to stay text.
    match command_line::typed(&line, &words.collect::<Vec<_>>()).filter(|_| !is_batch) {
        Some(typed) => command.raw_arg(OsString::from_wide(typed)),
        None => command.args(arguments),
    };
    Ok(command)
}

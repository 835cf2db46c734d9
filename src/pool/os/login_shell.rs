//! Asks the user's shell for the PATH that a terminal would have.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, io};

use proxy_config::SearchPath;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};

use super::process::Spawner;
use crate::timer::timeout;

const MARK: &str = "acp-switchboard-path=";
/// The most that start-up files may print before the answer.
const MAX_OUTPUT: u64 = 1 << 20;

pub async fn path(spawner: &Spawner, patience: Duration) -> io::Result<OsString> {
    let search = SearchPath::inherited();
    let shell = env::var("SHELL").ok().and_then(|shell| search.program(&shell));
    let shell = shell.ok_or_else(|| io::Error::other("SHELL names no program"))?;
    let mut command = Command::new(&shell);
    if shell.to_string_lossy().ends_with("csh") {
        // It takes `-l` only as its sole argument.
        command.arg0("-csh");
    } else {
        command.arg("-l");
    }
    // Every shell can run this. It stays until stopped, so that a daemon from the start-up files,
    // such as `ssh-agent`, is seen to have left it.
    let script = format!(r#"/bin/sh -c 'printf "\n{MARK}%s\n" "$PATH"; exec sleep 60'"#);
    command.args(["-i", "-c", &script]).current_dir(env::home_dir().unwrap_or("/".into()));
    command.env("PATH", search.joined());
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let shell = spawner.spawn(command, Duration::ZERO).await?;
    let mut lines = BufReader::new(shell.stdout.take(MAX_OUTPUT)).split(b'\n');
    let answer = async {
        while let Some(line) = lines.next_segment().await? {
            if let Some(path) = line.strip_prefix(MARK.as_bytes()) {
                return Ok(OsString::from_vec(path.to_vec()));
            }
        }
        Err(io::Error::other("it ended without an answer"))
    };
    timeout(patience, answer).await?
}

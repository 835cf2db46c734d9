//! The backend that runs the built binary, with a bridge to the test as each agent.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use super::bridge;
use super::link::{Hub, Launch, Output};

/// Built here because Cargo gives a test no helper program without also installing it for users.
pub static BRIDGE: LazyLock<PathBuf> = LazyLock::new(|| {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/support/bridge.rs");
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let program = folder.join("bridge").with_extension(env::consts::EXE_EXTENSION);
    let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    if modified(&program) < modified(&source) {
        let scratch = tempfile::tempdir_in(folder).unwrap();
        let built = scratch.path().join("bridge");
        let mut rustc = Command::new("rustc");
        rustc.args(["--edition=2024", "-Awarnings", "-o"]).args([&built, &source]);
        assert!(rustc.status().unwrap().success(), "the bridge did not build");
        fs::rename(built, &program).unwrap();
    }
    program
});

/// The binary, kept away from the real home and from any installed agent.
pub fn switchboard(root: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_acp-switchboard"));
    command.current_dir(root).env("ACP_SWITCHBOARD_HOME", root.join("home"));
    command.env("HOME", root).env("PATH", root.join("bin")).env("SHELL", root.join("no-shell"));
    command.env("ACP_SWITCHBOARD_PATH", "");
    command
}

pub async fn accept_bridges(listener: TcpListener, hub: Hub) {
    while let Ok((socket, _)) = listener.accept().await {
        tokio::spawn(serve_bridge(socket, hub.clone()));
    }
}

async fn serve_bridge(socket: TcpStream, hub: Hub) -> Option<()> {
    socket.set_nodelay(true).ok()?;
    let (input, mut socket) = socket.into_split();
    let mut input = BufReader::new(input);
    let mut greeting = String::new();
    input.read_line(&mut greeting).await.ok()?;

    let mut fields = greeting.strip_suffix('\n')?.split('\0').map(str::to_owned);
    let cwd = fields.next()?.into();
    let env = fields.by_ref().take_while(|field| !field.is_empty()).collect();
    let launch = Launch { cwd, env, agent: fields.next()?, args: fields.collect() };

    let (_, mut outputs, read) = hub.attach(Some(launch), input);
    tokio::spawn(read);
    loop {
        let (tag, number, bytes) = match outputs.next().await? {
            Output::Stdout(bytes) => (bridge::STDOUT, bytes.len() as u32, bytes),
            Output::Stderr(text) => (bridge::STDERR, text.len() as u32, text.into_bytes()),
            Output::Exit(status) => (bridge::EXIT, status, Vec::new()),
        };
        socket.write_all(&[&[tag][..], &number.to_be_bytes(), &bytes].concat()).await.ok()?;
    }
}

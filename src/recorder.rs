//! Writes what crosses each connection, one line per message.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::private;
use crate::secrets::Secrets;
use crate::wire::Tap;
use crate::wire::json::{self, Object};

/// Who sent a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Client,
    Agent,
}

/// Who is at the other end of a connection.
pub enum Peer {
    Editor,
    Agent { name: String, process: u64 },
}

#[derive(Clone)]
pub struct Recorder(Arc<Shared>);

struct Shared {
    /// Unbuffered, because editors stop the switchboard with SIGKILL. `None` once a write failed.
    file: Mutex<Option<File>>,
    secrets: Secrets,
    started: Instant,
}

impl Recorder {
    /// Adds to the file if it exists: an editor starts the same command again for the next thread,
    /// and that must not erase the one that went wrong.
    pub fn create(path: &Path, secrets: Secrets) -> io::Result<Self> {
        let mut file = private::file().create(true).append(true).open(path)?;
        let metadata = file.metadata()?;
        #[cfg(unix)]
        if metadata.is_file() {
            file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        }
        if metadata.len() > 0 {
            // The last run may have been killed in the middle of a line.
            file.write_all(b"\n")?;
        }
        Ok(Self(Arc::new(Shared {
            file: Mutex::new(Some(file)),
            secrets,
            started: Instant::now(),
        })))
    }

    pub fn tap(&self, peer: Peer) -> Box<dyn Tap> {
        let run = format!(r#""pid":{}"#, std::process::id());
        let (label, peer, own) = match peer {
            Peer::Editor => (run, Side::Client, Side::Agent),
            Peer::Agent { name, process } => {
                let label = format!(r#"{run},"agent":{},"process":{process}"#, json::encode(&name));
                (label, Side::Agent, Side::Client)
            }
        };
        Box::new(Connection { recorder: self.clone(), label, peer, own })
    }
}

struct Connection {
    recorder: Recorder,
    label: String,
    peer: Side,
    own: Side,
}

impl Tap for Connection {
    fn received(&self, line: &str) {
        self.write(self.peer, line);
    }

    fn sent(&self, line: &str) {
        self.write(self.own, line);
    }
}

impl Connection {
    fn write(&self, from: Side, line: &str) {
        let Shared { file, secrets, started } = &*self.recorder.0;
        let masked = secrets.mask_message(line.trim());
        let body = match Object::parse(&masked) {
            // In valid JSON a line break can only be spacing.
            Some(_) => format!(r#""msg":{}"#, masked.replace('\n', " ")),
            None => format!(r#""text":{}"#, json::encode(&masked)),
        };
        let (time, from) = (started.elapsed().as_millis(), json::encode(&from));
        let record = format!("{{\"t_ms\":{time},\"from\":{from},{},{body}}}\n", self.label);
        let mut file = file.lock();
        if let Some(Err(error)) = file.as_mut().map(|file| file.write_all(record.as_bytes())) {
            tracing::warn!("the recording ends here: {error}");
            *file = None;
        }
    }
}

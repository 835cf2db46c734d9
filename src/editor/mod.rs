//! The one agent that the editor sees: handshake, login, and fitting output to its capabilities.

mod auth;
mod auth_methods;
mod auth_status;
mod client;
mod connection;
mod dispatch;
pub mod fit;
mod handshake;
pub mod login;
mod threads;
mod unscoped;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use proxy_config::ConfigSource;
use tokio::io::{AsyncRead, AsyncWrite};

use self::connection::Connection;
use crate::pool::Cache;
use crate::pool::launcher::Launcher;
use crate::pool::status::Board;
use crate::recorder::Recorder;
use crate::secrets::Secrets;
use crate::timer::timeout;
use crate::transcript::Store;

/// How long requests that were sent before the end of input are given for their responses.
const PARTING: Duration = Duration::from_millis(500);

/// Serves one editor. With only [`Self::new`]'s arguments in memory, all of it runs in memory.
pub struct Switchboard {
    pub config: ConfigSource,
    pub launcher: Arc<dyn Launcher>,
    pub store: Store,
    pub cache: Cache,
    pub board: Board,
    pub secrets: Secrets,
    pub recorder: Option<Recorder>,
    /// The program and arguments that started this switchboard, which a terminal login runs again.
    pub invocation: Option<(PathBuf, Vec<String>)>,
}

impl Switchboard {
    pub fn new(config: ConfigSource, launcher: Arc<dyn Launcher>, store: Store) -> Self {
        Self {
            config,
            launcher,
            store,
            cache: Cache::default(),
            board: Board::default(),
            secrets: Secrets::default(),
            recorder: None,
            invocation: None,
        }
    }

    /// Serves until the editor closes either stream, and then stops every agent. It needs a
    /// current-thread runtime: the order of messages rests on the order of tasks.
    pub async fn serve(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) {
        self.serve_until(input, output, std::future::pending()).await;
    }

    /// Like [`Self::serve`], but `stop` ends it too.
    pub async fn serve_until(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
        stop: impl Future<Output = ()>,
    ) {
        let connection = Connection::new(self);
        let editor = connection.editor.clone();
        let mut writer = tokio::spawn(async move { editor.write_to(Box::new(output)).await });
        let listener = connection.clone();
        let mut reader =
            tokio::spawn(
                async move { listener.editor.listen(Box::new(input), None, &listener).await },
            );
        tokio::select! {
            biased;
            _ = &mut reader => {}
            _ = &mut writer => {}
            () = stop => {}
        }
        reader.abort();

        connection.cancel_all();
        let _ = timeout(PARTING, connection.editor.all_answered()).await;
        let threads = connection.abort_all();
        connection.pool.close().await;
        let _ = timeout(PARTING, connection.editor.all_answered()).await;
        threads.iter().for_each(|thread| thread.abort());
        let _ = timeout(PARTING, connection.editor.flushed()).await;
        writer.abort();
    }
}

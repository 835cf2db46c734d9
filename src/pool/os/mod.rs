//! Agents as real processes.

mod find;
#[cfg(unix)]
mod login_shell;
mod process;
mod stderr;
#[cfg(unix)]
pub mod watchdog;

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use proxy_config::{Agent, Limits, SearchPath, find_program};
use tokio::sync::OnceCell;

use self::find::{Missing, resolve};
use self::process::{Process, Spawned, Spawner};
use self::stderr::Tail;
use super::launcher::{Child, Launched, Launcher};
use crate::digest;
use crate::secrets::{self, Secrets};

#[derive(Clone)]
pub struct OsLauncher {
    secrets: Secrets,
    spawner: Spawner,
    stop_grace: Duration,
    #[cfg(unix)]
    shell_timeout: Duration,
    /// Asked for once, and only when the editor's PATH falls short.
    shell_path: Arc<OnceCell<SearchPath>>,
}

impl OsLauncher {
    pub fn new(secrets: Secrets, limits: &Limits) -> Self {
        Self {
            secrets,
            spawner: Spawner::default(),
            stop_grace: limits.stop_grace,
            #[cfg(unix)]
            shell_timeout: limits.shell_timeout,
            shell_path: Arc::default(),
        }
    }

    /// The agent's command with its arguments and environment, and with inherited stdio.
    pub async fn command(&self, agent: &Agent) -> Result<Command, String> {
        self.secrets.learn_env(agent.variables());
        self.secrets.learn_args(&agent.args);
        let mut path = search_path(agent);
        let mut program = resolve(&path, &agent.command);
        // To a shell, an empty PATH means the current folder.
        if path.is_empty() || matches!(program, Err(Missing::Command | Missing::Interpreter(_))) {
            path.extend(self.shell_path.get_or_init(|| self.ask_login_shell()).await);
            // Read anew, since installing the missing agent may have made one of them.
            path.extend(&SearchPath::usual());
            program = resolve(&path, &agent.command);
        }
        let program = program.map_err(|missing| self.redact(&explain(missing, agent)))?;
        let mut command = Command::new(program);
        command.args(&agent.args).envs(agent.variables()).env("PATH", path.joined());
        // Else npm's `.cmd` shims would run a `node.exe` that lies in the project.
        #[cfg(windows)]
        command.env("NoDefaultCurrentDirectoryInExePath", "1");
        Ok(command)
    }

    async fn ask_login_shell(&self) -> SearchPath {
        #[cfg(unix)]
        match login_shell::path(&self.spawner, self.shell_timeout).await {
            Ok(reported) => return SearchPath::new(&reported),
            Err(error) => tracing::warn!("the login shell did not report its PATH: {error}"),
        }
        SearchPath::default()
    }

    async fn start(&self, agent: &Agent, cwd: &Path) -> Result<Launched, String> {
        let mut command = self.command(agent).await?;
        command.current_dir(cwd).env("PWD", cwd);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let words = std::iter::once(&agent.command).chain(&agent.args);
        let line = shell_words::join(words.map(|word| self.secrets.redact(word)));
        let Spawned { stdin, stdout, stderr, process } = self
            .spawner
            .spawn(command, self.stop_grace)
            .await
            .map_err(|error| self.redact(&explain_spawn(&error, agent, &line, cwd)))?;
        tracing::info!(
            "{}: started `{line}` in {} as pid {}",
            agent.name,
            cwd.display(),
            process.pid
        );
        let piped = "asked for above";
        let tail = Tail::drain(stderr.expect(piped), agent.name.clone(), self.secrets.clone());
        let child = Arc::new(OsChild { process, line, tail });
        Ok(Launched { stdin: Box::new(stdin.expect(piped)), stdout: Box::new(stdout), child })
    }

    fn redact(&self, text: &str) -> String {
        self.secrets.redact(text).into_owned()
    }
}

impl Launcher for OsLauncher {
    fn launch(
        &self,
        agent: Arc<Agent>,
        cwd: &Path,
    ) -> BoxFuture<'static, Result<Launched, String>> {
        let (launcher, cwd) = (self.clone(), cwd.to_owned());
        Box::pin(async move { launcher.start(&agent, &cwd).await })
    }

    fn fingerprint(&self, agent: &Agent) -> String {
        let program =
            search_path(agent).program(&agent.command).or_else(|| find_program(&agent.command));
        // For `node /path/agent.js` an upgrade changes the argument's file.
        let scripts = agent.args.iter().map(PathBuf::from).filter(|path| path.is_absolute());
        let files: Vec<_> = (program.into_iter().chain(scripts))
            .filter_map(|path| {
                let file = path.metadata().ok().filter(|file| file.is_file())?;
                Some((path.canonicalize().ok(), file.len(), file.modified().ok()))
            })
            .collect();
        // Having a key changes what an agent offers. The other inherited variables vary by window.
        let mut keys: Vec<_> = std::env::vars_os().map(|(name, _)| name).collect();
        keys.retain(|name| name.to_str().is_some_and(secrets::looks_secret));
        keys.sort();
        let env: Vec<_> = agent.variables().collect();
        digest::short(format!("{:?}", (&agent.command, &agent.args, env, keys, files)), 16)
    }
}

fn search_path(agent: &Agent) -> SearchPath {
    let is_path = |name: &str| name == "PATH" || cfg!(windows) && name.eq_ignore_ascii_case("PATH");
    match agent.variables().filter(|(name, _)| is_path(name)).last() {
        Some((_, configured)) => SearchPath::new(configured.as_ref()),
        None => SearchPath::inherited(),
    }
}

fn explain(missing: Missing, Agent { name, command, .. }: &Agent) -> String {
    match missing {
        Missing::Relative => format!(
            "`{command}` is a relative path, and no command is looked up in a project's folder. \
             Give its full path."
        ),
        Missing::File => {
            format!("`{command}` does not exist or is not executable. Check the path.")
        }
        Missing::Command => format!(
            "`{command}` was not found on PATH, by the login shell or in the usual folders. \
             Install it, or set `command` under [agents.{name}] to its full path."
        ),
        Missing::Interpreter(interpreter) => format!(
            "`{command}` needs `{interpreter}`, which was not found. \
             Install it, or add its folder to `env.PATH` under [agents.{name}]."
        ),
    }
}

fn explain_spawn(error: &io::Error, agent: &Agent, line: &str, cwd: &Path) -> String {
    let folder = cwd.display();
    if !cwd.is_dir() {
        format!("`{line}` cannot start in {folder}, which is not a folder. Open the project again.")
    } else if error.kind() == io::ErrorKind::NotFound {
        let command = &agent.command;
        format!(
            "`{command}` names an interpreter that does not exist. Reinstall it, or check its first line."
        )
    } else {
        format!("`{line}` could not start in {folder}: {error}. Check that it runs in a terminal.")
    }
}

struct OsChild {
    process: Process,
    line: String,
    tail: Tail,
}

impl Child for OsChild {
    fn pid(&self) -> Option<u32> {
        Some(self.process.pid)
    }

    fn command(&self) -> String {
        self.line.clone()
    }

    fn stderr_tail(&self) -> String {
        self.tail.text()
    }

    fn exited(&self) -> BoxFuture<'static, String> {
        let (exited, tail) = (self.process.exited(), self.tail.clone());
        Box::pin(async move {
            let how = exited.await;
            tail.caught_up().await;
            how
        })
    }

    fn stop(&self) -> BoxFuture<'static, ()> {
        Box::pin(self.process.stop())
    }
}

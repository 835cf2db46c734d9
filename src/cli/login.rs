//! `login`: log in to an agent on this terminal.

use std::io::{IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, anyhow, bail};
use proxy_config::{Agent, Config, ConfigSource};
use serde_json::json;
use tokio::time::timeout;

use crate::editor::login::TerminalLogin;
use crate::escape::escaped;
use crate::pool::launcher::{Launched, Launcher};
use crate::pool::os::OsLauncher;
use crate::pool::{Hello, capacity, greeting};
use crate::private;
use crate::secrets::Secrets;
use crate::wire::json::Object;
use crate::wire::{Handler, Message, Peer, Responder, RpcError};

const CLIENT: &str = r#"{"clientCapabilities":{"auth":{"terminal":true},"elicitation":{"url":{}},"_meta":{"terminal-auth":true}}}"#;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  acp-switchboard login claude
  acp-switchboard login codex --method chat-gpt")]
pub struct Args {
    /// An agent of the config
    pub agent: String,
    /// Which of the agent's ways to log in; asked for if there are several
    #[arg(long, value_name = "ID")]
    pub method: Option<String>,
}

pub fn run(args: Args, source: ConfigSource) -> anyhow::Result<ExitCode> {
    let config = super::working_config(source)?;
    let Some(agent) = config.agents.get(&args.agent) else {
        let names: Vec<_> = config.agents.keys().map(String::as_str).collect();
        bail!("there is no agent {:?}; the agents are: {}", args.agent, names.join(", "));
    };
    let secrets = Secrets::default();
    let outcome = super::block_on(async {
        let launcher = OsLauncher::new(secrets.clone(), &config.limits);
        // Not the current folder, which may be a project that the agent is not allowed in.
        let nowhere = private::temporary_folder()?;
        let Some(login) =
            negotiate(&launcher, &config, agent, args.method.as_deref(), nowhere.path()).await?
        else {
            writeln!(anstream::stdout(), "Logged in to {}.", agent.label)?;
            return Ok(ExitCode::SUCCESS);
        };
        let mut command =
            launcher.command(&on_terminal(agent, login)).await.map_err(|error| anyhow!(error))?;
        let status = command.current_dir(nowhere.path()).status()?;
        Ok(status
            .code()
            .and_then(|code| u8::try_from(code).ok())
            .map_or(ExitCode::FAILURE, ExitCode::from))
    });
    outcome.map_err(|error| anyhow!("{}", secrets.redact(&format!("{error:#}"))))
}

/// Asks the agent how one logs in. Does it if that takes no terminal, and else says how.
async fn negotiate(
    launcher: &OsLauncher,
    config: &Config,
    agent: &Arc<Agent>,
    method: Option<&str>,
    cwd: &Path,
) -> anyhow::Result<Option<TerminalLogin>> {
    let Launched { stdin, stdout, child } =
        launcher.launch(agent.clone(), cwd).await.map_err(|error| anyhow!(error))?;
    let peer = Arc::new(Peer::new(capacity(&config.limits), None));
    let conversation = async {
        let answer = peer.call("initialize", &greeting(CLIENT, agent));
        let hello = Hello::new(
            timeout(config.limits.startup_timeout, answer)
                .await
                .context("it did not start in time")??,
        );
        let methods = hello.auth_methods();
        let own_interface = agent.profile.as_ref().and_then(|profile| profile.login_args.clone());
        if let Some(args) = own_interface.filter(|_| {
            method.is_none() && methods.iter().all(|method| TerminalLogin::of(method).is_none())
        }) {
            return Ok(Some(TerminalLogin {
                command: Some(agent.command.clone()),
                args,
                ..TerminalLogin::default()
            }));
        }
        let chosen = choose(&methods, method)?;
        if let Some(login) = TerminalLogin::of(chosen) {
            return Ok(Some(login));
        }
        peer.call("authenticate", &json!({"methodId": chosen.str("id")}).to_string()).await?;
        Ok(None)
    };
    let mut writing = Box::pin(peer.write_to(stdin));
    let outcome = tokio::select! {
        biased;
        outcome = conversation => outcome,
        _ = peer.listen(stdout, None, &Terminal) => Err(anyhow!("it stopped: {}", escaped(&child.stderr_tail()))),
        error = &mut writing => Err(error.into()),
    };
    let stopped = child.stop();
    drop(writing);
    stopped.await;
    outcome.with_context(|| format!("cannot log in to {}", agent.label))
}

fn choose<'m, 'a>(
    methods: &'m [Object<'a>],
    wanted: Option<&str>,
) -> anyhow::Result<&'m Object<'a>> {
    let describe = |(index, method): (usize, &Object)| {
        let [id, name] =
            ["id", "name"].map(|key| escaped(&method.str(key).unwrap_or_default()).into_owned());
        format!("\n  {}. {name} (--method {id})", index + 1)
    };
    let list: String = methods.iter().enumerate().map(describe).collect();
    match (methods, wanted) {
        ([], _) => bail!("it offers no way to log in; it may take a key in the config's `env`"),
        (_, Some(id)) => {
            let found = methods.iter().find(|method| method.str("id").as_deref() == Some(id));
            found.with_context(|| format!("it has no method {id:?}. It has:{list}"))
        }
        ([only], None) => Ok(only),
        _ if !std::io::stdin().is_terminal() => bail!("choose a method:{list}"),
        _ => {
            write!(anstream::stderr(), "How do you want to log in?{list}\nNumber: ")?;
            let typed = std::io::stdin().lines().next().transpose()?.unwrap_or_default();
            let number = typed.trim().parse::<usize>().ok();
            number
                .and_then(|number| methods.get(number.checked_sub(1)?))
                .context("that is not one of the numbers")
        }
    }
}

/// The agent, changed to run its terminal login.
fn on_terminal(agent: &Agent, login: TerminalLogin) -> Agent {
    let mut agent = agent.clone();
    if let Some(command) = login.command {
        agent.args.clear();
        // OpenCode names itself without a path, although it may not be on PATH.
        if Path::new(&agent.command).file_stem().is_none_or(|stem| *stem != *command) {
            agent.command = command;
        }
    }
    agent.args.extend(login.args);
    agent.env.extend(login.env);
    agent
}

/// Shows the address that an agent wants opened.
struct Terminal;

impl Handler for Terminal {
    fn message(&self, method: &str, message: &Message, responder: Option<Responder>) {
        match (method, message.params.str("url"), responder) {
            ("elicitation/create", Some(url), Some(responder)) => {
                let line = format!("{} {url}", message.params.str("message").unwrap_or_default());
                let _ = writeln!(anstream::stderr(), "{}", escaped(&line));
                responder.ok(r#"{"action":"accept"}"#);
            }
            (_, _, responder) => Responder::refuse(responder, &RpcError::method_not_found(method)),
        }
    }

    fn lost(&self, _: &Message, _: &str) {}

    fn noise(&self, _: &str) {}
}

//! `login`: log in to an agent on this terminal.

use std::io::{IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, anyhow, bail};
use proxy_config::{Agent, Config, ConfigSource};
use serde_json::json;

use crate::editor::login::TerminalLogin;
use crate::escape::escaped;
use crate::pool::launcher::Launcher;
use crate::pool::os::OsLauncher;
use crate::pool::{Unanswered, Visit};
use crate::private;
use crate::secrets::Secrets;
use crate::wire::json::Object;
use crate::wire::{Message, Responder, RpcError};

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
    let agent = super::agent_named(&config, &args.agent)?;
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
    let launched = launcher.launch(agent.clone(), cwd).await.map_err(|error| anyhow!(error))?;
    let child = launched.child.clone();
    let talk = async |visit: &Visit| {
        let hello = visit.greet(agent, CLIENT).await?;
        let methods = hello.auth_methods();
        if let Some(login) = own_interface(agent, &methods).filter(|_| method.is_none()) {
            return Ok(Some(login));
        }
        let chosen = choose(&methods, method)?;
        let login = TerminalLogin::of(chosen);
        if login.is_none() {
            let params = json!({"methodId": chosen.str("id")}).to_string();
            visit.ask_and_wait("authenticate", &params).await?;
        }
        anyhow::Ok(login)
    };
    let mut outcome = Visit::run(launched, &config.limits, show_address, talk).await;
    if let Err(error) = &outcome
        && let Some(Unanswered::Ended) = error.downcast_ref()
    {
        outcome = Err(anyhow!("{error} ({}): {}", child.exited().await, child.stderr_tail()));
    }
    outcome.with_context(|| format!("cannot log in to {}", agent.label))
}

/// The agent's own way to log in on a terminal, if it advertises none.
fn own_interface(agent: &Agent, methods: &[Object]) -> Option<TerminalLogin> {
    let args = agent.profile.as_ref()?.login_args.clone()?;
    let login = TerminalLogin { command: Some(agent.command.clone()), args, ..Default::default() };
    methods.iter().all(|method| TerminalLogin::of(method).is_none()).then_some(login)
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
fn show_address(method: &str, message: &Message, responder: Option<Responder>) {
    match (method, message.params.str("url"), responder) {
        ("elicitation/create", Some(url), Some(responder)) => {
            let line = format!("{} {url}", message.params.str("message").unwrap_or_default());
            let _ = writeln!(anstream::stderr(), "{}", escaped(&line));
            responder.ok(r#"{"action":"accept"}"#);
        }
        (_, _, responder) => Responder::refuse(responder, &RpcError::method_not_found(method)),
    }
}

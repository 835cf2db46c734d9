//! `doctor`: check the config, the editors and each agent.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anstyle::AnsiColor;
use anyhow::Result;
use proxy_config::{Config, Paths};
use serde::Serialize;

use crate::escape::escaped;
use crate::pool::os::OsLauncher;
use crate::secrets::Secrets;
use crate::setup::doctor::{AgentReport, EditorReport, Login, Problem, check_agent, check_editor};
use crate::setup::editors::Editor;
use crate::setup::files;

#[derive(clap::Args)]
#[command(after_help = "\
Each agent is started in an empty folder and sent no prompt. The exit status is 1 on any problem.

Examples:
  acp-switchboard doctor
  acp-switchboard doctor claude
  acp-switchboard doctor --json | jq '.agents[].options'")]
pub struct Args {
    /// Start only these agents
    agents: Vec<String>,
    /// Start them in this folder; an agent over ssh needs one that exists on both machines
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    ok: bool,
    config: ConfigReport,
    editors: [EditorReport; 2],
    agents: Vec<AgentReport>,
}

#[derive(Serialize)]
struct ConfigReport {
    path: PathBuf,
    exists: bool,
    problems: Vec<Problem>,
}

pub fn run(args: Args, globals: &super::Globals) -> Result<ExitCode> {
    let paths = Paths::from_env()?;
    let path = globals.config_path()?;
    let loaded = globals.config_source()?.current();
    if let Some(config) = &loaded.config {
        args.agents.iter().try_for_each(|name| super::agent_named(config, name).map(drop))?;
    }
    let fix = "`acp-switchboard config check` shows it in full";
    let problems = loaded.problem.iter().map(|error| Problem::new(error.summary(), fix)).collect();
    let mut report = Report {
        ok: false,
        editors: Editor::ALL.map(|editor| check_editor(editor, &paths, &path)),
        config: ConfigReport { exists: path.exists(), path, problems },
        agents: Vec::new(),
    };

    // Agents take seconds each, so a person sees every result as it comes.
    let mut text: Box<dyn Write> =
        if args.json { Box::new(io::sink()) } else { Box::new(anstream::stdout()) };
    show_config(&mut text, &report.config)?;
    report.editors.iter().try_for_each(|editor| show_editor(&mut text, editor))?;
    if let Some(config) = &loaded.config {
        report.agents = super::block_on(check_agents(config, &args, &mut text))?;
    }

    let count = report.config.problems.len()
        + report.editors.iter().map(|editor| editor.problems.len()).sum::<usize>()
        + report.agents.iter().map(|agent| agent.problems.len()).sum::<usize>();
    report.ok = count == 0;
    match count {
        0 => writeln!(text, "\nNo problems."),
        1 => writeln!(text, "\n1 problem."),
        _ => writeln!(text, "\n{count} problems."),
    }?;
    if args.json {
        super::print_json(&report)?;
    }
    Ok(if report.ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// One at a time, so that each start-up time is the agent's own.
async fn check_agents(
    config: &Config,
    args: &Args,
    out: &mut dyn Write,
) -> Result<Vec<AgentReport>> {
    let secrets = Secrets::default();
    let launcher = OsLauncher::new(secrets.clone(), &config.limits);
    let cwd = args.cwd.as_deref().map(files::absolute).transpose()?;
    let (only, mut reports) = (&args.agents, Vec::new());
    for agent in config.agents.values().filter(|a| only.is_empty() || only.contains(&a.name)) {
        let report = check_agent(&launcher, config, agent, cwd.as_deref(), &secrets).await?;
        show_agent(out, &report)?;
        reports.push(report);
    }
    Ok(reports)
}

fn show_config(out: &mut dyn Write, config: &ConfigReport) -> io::Result<()> {
    let missing = if config.exists { "" } else { " does not exist" };
    show(out, &format!("config: {}{missing}", config.path.display()), &[], &config.problems)
}

fn show_editor(out: &mut dyn Write, editor: &EditorReport) -> io::Result<()> {
    let name = editor.name;
    let heading = match (&editor.entries[..], &editor.settings) {
        ([], _) if editor.problems.is_empty() => {
            return writeln!(
                out,
                "-    {name}: no entry; `acp-switchboard install {name}` adds one"
            );
        }
        ([_, ..], Some(file)) => {
            format!("{name}: {} in {}", editor.entries.join(", "), file.display())
        }
        _ => name.to_owned(),
    };
    show(out, &heading, &editor.notes, &editor.problems)
}

fn show_agent(out: &mut dyn Write, agent: &AgentReport) -> io::Result<()> {
    let names: Vec<_> = [&agent.title, &agent.version].into_iter().flatten().cloned().collect();
    let login = match agent.login {
        Login::LoggedIn => "logged in",
        Login::NotAsked => "asked for no login",
        Login::LoggedOut | Login::Unknown => "",
    };
    let ready = agent.startup_ms.map(|ms| format!("ready in {ms} ms")).unwrap_or_default();
    let mut facts = vec![names.join(" "), ready, login.to_owned()];
    facts.retain(|fact| !fact.is_empty());
    let mut details: Vec<_> = agent.command.iter().map(|c| format!("command: {c}")).collect();
    if !agent.capabilities.is_empty() {
        details.push(format!("capabilities: {}", agent.capabilities.join(", ")));
    }
    details.extend(agent.notes.iter().map(|note| format!("note: {note}")));
    let heading = format!("{}: {}", agent.name, facts.join(", "));
    show(out, heading.trim_end_matches([':', ' ']), &details, &agent.problems)
}

fn show(
    out: &mut dyn Write,
    heading: &str,
    details: &[String],
    problems: &[Problem],
) -> io::Result<()> {
    let (verdict, color) =
        if problems.is_empty() { ("ok  ", AnsiColor::Green) } else { ("FAIL", AnsiColor::Red) };
    let style = color.on_default().bold();
    writeln!(out, "{style}{verdict}{style:#} {}", escaped(heading))?;
    let problems = problems.iter().map(|p| format!("problem: {}\nfix: {}", p.problem, p.fix));
    for text in details.iter().cloned().chain(problems) {
        text.lines().try_for_each(|line| writeln!(out, "       {}", escaped(line)))?;
    }
    Ok(())
}

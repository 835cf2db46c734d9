//! `config`: find or check the config file, or print its schema.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use proxy_config::Config;

use crate::escape::escaped;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  $EDITOR \"$(acp-switchboard config path)\"
  acp-switchboard config check
  acp-switchboard config check --config other.toml
  acp-switchboard config schema > config.schema.json")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print where the config file is, whether or not it exists
    Path,
    /// Check the config, and list its agents, modes and projects; starts no agent
    Check,
    /// Print the config's JSON Schema
    Schema,
}

pub fn run(args: Args, globals: &super::Globals) -> anyhow::Result<ExitCode> {
    let mut out = anstream::stdout();
    match args.action {
        Action::Path => writeln!(out, "{}", globals.config_path()?.display())?,
        Action::Schema => write!(out, "{}", proxy_config::schema())?,
        Action::Check => {
            let config = super::working_config(globals.config_source()?)?;
            for line in describe(&config, &globals.config_path()?) {
                writeln!(out, "{}", escaped(&line))?;
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Leaves out `args` and `env`, which may hold secrets.
fn describe(config: &Config, path: &Path) -> Vec<String> {
    let verdict =
        if path.exists() { "is valid" } else { "does not exist; using the installed agents" };
    let mut lines = vec![format!("{} {verdict}.", path.display())];
    let width = config.modes.keys().map(|id| id.chars().count()).max().unwrap_or(0);

    lines.extend([String::new(), "Agents".to_owned()]);
    for (name, agent) in &config.agents {
        let profile = agent.profile.as_ref().map(|p| format!(" (profile {})", p.name));
        lines.push(format!("  {name:width$}  {}{}", agent.command, profile.unwrap_or_default()));
    }

    lines.extend([String::new(), "Modes".to_owned()]);
    for (id, mode) in &config.modes {
        let mut facts = vec![format!("on {}", mode.agent)];
        facts.extend(mode.options.iter().map(|(option, value)| format!("{option} = {value}")));
        if !mode.fallback.is_empty() {
            facts.push(format!("falls back to {}", mode.fallback.join(", then ")));
        }
        let default = if *id == config.default_mode { " (default)" } else { "" };
        lines.push(format!("  {id:width$}  {}{default}", facts.join(", ")));
    }

    if !config.projects.is_empty() {
        lines.extend([String::new(), "Projects".to_owned()]);
    }
    for project in &config.projects {
        let start = project.default_mode.as_ref().unwrap_or(&config.default_mode);
        let allowed = project.modes.as_ref().map_or("every mode".to_owned(), |ids| ids.join(", "));
        lines.push(format!("  {}  starts in {start}, allows {allowed}", project.path));
    }
    lines
}

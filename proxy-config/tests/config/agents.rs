use std::path::Path;
use std::time::Duration;

use proxy_config::{Config, Profile, Rank, known_agents};

use crate::{SECRET, home, parse};

const EXAMPLE: &str = include_str!("../../examples/plan-and-code.toml");

fn strings(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| (*word).to_owned()).collect()
}

#[test]
fn named_modes_come_before_each_agents_own() {
    let config = parse(EXAMPLE);
    let modes: Vec<_> = config.modes.values().map(|m| (&*m.name, &*m.agent, m.named)).collect();
    let expected = [
        ("Plan", "claude", true),
        ("Code", "codex", true),
        ("Claude", "claude", false),
        ("Codex", "codex", false),
        ("Local", "local", false),
    ];
    assert_eq!(modes, expected);
    assert_eq!(config.default_mode, "code");
    assert_eq!(config.modes["plan"].options["model"], "opus");
    assert_eq!(config.agents["local"].env["API_KEY"], SECRET);
    assert!(!format!("{config:?}").contains(SECRET));
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let clean = format!("{:?}", parse(EXAMPLE));
    for saved in [
        format!("\u{feff}{EXAMPLE}"),
        EXAMPLE.replace('\n', "\r\n"),
        EXAMPLE.replace('\n', " \n\t"),
        EXAMPLE.replace("\"]", "\",]").replace("\" }", "\", }"),
        EXAMPLE.trim_end().to_owned(),
    ] {
        assert_eq!(format!("{:?}", parse(&saved)), clean);
    }
}

#[test]
fn a_known_agent_needs_only_its_name() {
    assert_eq!(known_agents().len(), 8);
    for known in known_agents() {
        let config = parse(&format!("[agents.{}]", known.name));
        let agent = &config.agents[0];
        assert_eq!((&*agent.label, &*agent.command), (known.label, known.command));
        assert_eq!(agent.args, known.args);
        let profile = config.profile_for(agent, None);
        assert!(profile.errors.ends_with(&Profile::default().errors));
        assert!(profile.permissions.values().any(|rank| *rank == Rank::ReadOnly));
    }
}

#[test]
fn default_arguments_go_only_to_the_profiles_own_program() {
    let config = parse("[agents.gemini]\ncommand = 'wrapper'\n[agents.b]\ncommand = '/opt/gemini'");
    assert!(config.agents["gemini"].args.is_empty());
    assert_eq!(config.agents["b"].args, ["--acp"]);
}

#[test]
fn a_command_line_shows_its_profile() {
    for (line, name) in [
        (&["claude-agent-acp"][..], "claude"),
        (&[r"C:\npm\gemini.CMD", "--acp"], "gemini"),
        (&["npx", "-y", "@agentclientprotocol/codex-acp@2.14.1"], "codex"),
        (&["node", "/x/node_modules/@qwen-code/qwen-code/cli-entry.js"], "qwen"),
        (&["node", "/x/node_modules/.bin/qodercli"], "qoder"),
        (&["my-agent", "--model", "gemini"], "my-agent"),
        (&["/opt/my agent.py"], "my-agent-py"),
    ] {
        let config = Config::single(line[0].to_owned(), strings(&line[1..]));
        assert_eq!(config.default_mode, name);
        assert_eq!(config.agents[name].args, line[1..]);
    }
}

#[test]
fn a_wrapped_command_keeps_the_environment_that_it_was_given() {
    let config = Config::single("claude-agent-acp".into(), Vec::new());
    let profile = config.profile_for(&config.agents["claude"], None);
    assert!(profile.env.is_empty(), "{profile:?}");
    assert_eq!(profile.permissions["plan"], Rank::ReadOnly);
}

#[test]
fn agent_info_shows_the_profile_of_an_agent_behind_a_wrapper() {
    let config = parse("[agents.a]\ncommand = 'ssh'\n[profiles.codex]\nlabel = 'Mine'");
    for (info, name) in [
        ("@agentclientprotocol/claude-agent-acp", "claude"),
        ("@agentclientprotocol/codex-acp", "codex"),
        ("gemini-cli", "gemini"),
        ("OpenCode", "opencode"),
        ("qwen-code", "qwen"),
        ("qoder-cli", "qoder"),
        ("Kimi Code CLI", "kimi"),
        ("unheard-of", "general"),
    ] {
        assert_eq!(config.profile_for(&config.agents[0], Some(info)).name, name);
    }
    assert_eq!(
        config.profile_for(&config.agents[0], Some("codex-acp")).label.as_deref(),
        Some("Mine")
    );
}

#[test]
fn a_users_profile_extends_the_built_in_one() {
    let config = parse("[agents.claude]\n[profiles.claude]\npermissions = { auto = 'asks' }");
    let profile = config.profile_for(&config.agents[0], None);
    assert_eq!(profile.permissions["auto"], Rank::Asks);
    assert_eq!(profile.permissions["plan"], Rank::ReadOnly);
    assert_eq!(profile.env["ANTHROPIC_API_KEY"], "");
}

#[test]
fn additions_to_the_general_profile_reach_every_agent() {
    let config = parse(
        "[agents.claude]\n[agents.a]\ncommand = 'a'\n[agents.b]\ncommand = 'b'\n\
         [profiles.b]\n[profiles.general]\npermissions = { look = 'read-only' }",
    );
    for agent in config.agents.values() {
        assert_eq!(config.profile_for(agent, None).permissions["look"], Rank::ReadOnly);
    }
}

#[test]
fn two_accounts_share_a_profile_but_not_a_label() {
    let config = parse(include_str!("../../examples/two-accounts.toml"));
    assert_eq!(config.modes.keys().collect::<Vec<_>>(), ["personal", "work"]);
    assert_eq!(config.agents["work"].label, "Work");
    assert_eq!(config.agents["work"].command, "claude-agent-acp");
    assert_eq!(config.modes["personal"].fallback, ["work"]);
}

#[test]
fn a_blank_label_is_no_label() {
    let config = parse("[agents.kimi]\nlabel = ' '\n[modes.plan]\nagent = 'kimi'\nname = ''");
    assert_eq!((&*config.modes["plan"].name, &*config.modes["kimi"].name), ("Plan", "Kimi"));
}

#[test]
fn variables_expand_once() {
    let config = parse(
        "[agents.a]\ncommand = 'a'\n\
         args = ['<${MY_KEY}>', '${NO:-x}', '${EMPTY:-y}', '${EMPTY}', '$${MY_KEY}', '$a$$', 80, true]",
    );
    let wrapped = format!("<{SECRET}>");
    assert_eq!(config.agents[0].args, [&*wrapped, "x", "y", "", "${MY_KEY}", "$a$$", "80", "true"]);
}

#[test]
fn relative_paths_resolve_against_the_configs_folder() {
    let config = parse(
        "[agents.a]\ncommand = 'bin/my agent'\nargs = ['./a.js', '~/b', 'openai/gpt']\n\
         [agents.b]\ncommand = '~/My Tools/b'\n\
         [agents.c]\ncommand = 'ssh'\nargs = ['host', '~/agent', './x']",
    );
    let [a, b, c] = [0, 1, 2].map(|index| &config.agents[index]);
    assert_eq!(Path::new(&a.command), home().join("settings/bin/my agent"));
    assert_eq!(Path::new(&a.args[0]), home().join("settings/a.js"));
    assert_eq!(Path::new(&a.args[1]), home().join("b"));
    assert_eq!(a.args[2], "openai/gpt");
    assert_eq!(Path::new(&b.command), home().join("My Tools/b"));
    assert_eq!(c.args, ["host", "~/agent", "./x"]);
}

#[test]
fn limits_take_human_units() {
    let limits = parse(
        "[agents.kimi]\n[limits]\nmessage_size = '1.5 MiB'\nqueue_size = 2048\n\
         idle_session = '1h 30m'\ncancel_grace = '1.5s'\nopen_threads = 1_000",
    )
    .limits;
    assert_eq!(
        (limits.message_size, limits.queue_size, limits.open_threads),
        (3 << 19, 2048, 1000)
    );
    assert_eq!(limits.idle_session, Duration::from_mins(90));
    assert_eq!(limits.cancel_grace, Duration::from_millis(1500));
    assert_eq!(limits.handover_size, 48 << 10);
}

#[cfg(unix)]
#[test]
fn a_file_without_agents_uses_those_on_path() {
    use std::os::unix::fs::PermissionsExt;
    let home = tempfile::tempdir().unwrap();
    let error = crate::parse_in(home.path(), "").unwrap_err();
    assert!(error.summary().contains("agents add"), "{error}");

    std::fs::create_dir(home.path().join("bin")).unwrap();
    for (program, mode) in [("qwen", 0o755), ("codex-acp", 0o755), ("gemini", 0o644)] {
        let path = home.path().join("bin").join(program);
        std::fs::write(&path, "").unwrap();
        std::fs::set_permissions(path, PermissionsExt::from_mode(mode)).unwrap();
    }
    let config = crate::parse_in(home.path(), "# nothing yet").unwrap();
    assert_eq!(config.agents.keys().collect::<Vec<_>>(), ["codex", "qwen"]);
    assert_eq!(config.agents["qwen"].args, ["--acp"]);
}

use crate::{SECRET, home, parse_in};

const AGENTS: &str = "[agents.claude]\n[agents.codex]\n";

#[test]
fn a_mistake_is_shown_with_its_line_and_fix() {
    // Each is wrong in its last line.
    for (text, words) in [
        ("comand = 'x'", "unknown key `comand`; did you mean `command`?"),
        ("[mode.plan]", "did you mean `modes`?"),
        ("default_mode = 'codex'", "move it above the first `[table]`"),
        ("profile = 'gemni'", "did you mean `gemini`?"),
        ("accepts = ['imag']", "did you mean `image`?"),
        ("args = '--acp'", "expected a list"),
        ("normalize = 'no'", "expected true or false"),
        ("command = 'gemini --acp'", "put the rest in `args"),
        ("command = ''", "the command is empty"),
        (r#"command = "C:\Users\a.exe""#, "single quotes"),
        (r#"command = "C:\tools\node.exe""#, "single quotes"),
        ("command = agent", "put the value in quotes"),
        ("```", "Markdown fence"),
        ("profile = ''", "use one of"),
        ("[agents]\nkimi = ['a']", "expected a table"),
        ("command = “x”", "straight quotes"),
        ("env = { A = '${NOPE}' }", "the variable NOPE is not set"),
        ("args = ['${']", "does not begin a variable"),
        ("[agents.codex]", "remove one of the two"),
        ("[agents.gemni]", "did you mean `gemini`?"),
        ("[agents.'a.b']", "[agents.a-b]"),
        ("[agents.'a:b']", "[agents.a-b]"),
        ("[agents.switchboard]", "reserved"),
        ("[modes.'my plan']", "[modes.my-plan]"),
        ("[modes.plan]", "has no agent"),
        ("[modes.plan]\nagent = 'cluade'", "did you mean `claude`?"),
        ("[modes.plan]\nagent = 'qwen'", "add `[agents.qwen]`"),
        ("[modes]\nclaude = { agent = 'codex' }", "another name"),
        ("[modes.codex]\nfallback = ['codex']", "itself"),
        ("[modes.codex]\nfallback = ['zzz']", "use one of `codex`, `claude`"),
        ("[modes.codex]\nfallback_after = '5s'", "no mode to fall back to"),
        ("[modes.codex]\noptions = { effort = 3 }", "in quotes"),
        ("[projects]", "[[projects]]"),
        ("[[projects]]", "`path` is missing"),
        ("[[projects]]\npath = 'work'", "must be absolute"),
        ("[[projects]]\npath = '~/[a'", "glob is not valid"),
        ("[[projects]]\npath = '~'\nmodes = []", "allows no mode"),
        ("[[projects]]\npath = '~'\nmodes = ['codex']\ndefault_mode = 'claude'", "not among"),
        ("[limits]\ncancel_grace = 5", "with its unit"),
        ("[limits]\nmessage_size = 128", "between 1KiB and 2GiB"),
        ("[limits]\nopen_threads = -1", "whole number"),
        ("[[profiles.a.errors]]\nclass = 'quota'\ntext = ['']", "has no word"),
    ] {
        for ending in ["\n", "\r\n"] {
            let file = format!("\u{feff}{AGENTS}{text}\n").replace('\n', ending);
            let error = parse_in(&home(), &file).expect_err(text);
            let place = format!("config.toml:{}:", file.lines().count());
            for shown in [error.summary(), error.to_string()] {
                assert!(shown.contains(&place), "{shown}");
            }
            assert!(error.summary().contains(words), "{}", error.summary());
            assert!(!error.summary().contains('\n'));
        }
    }
}

#[test]
fn the_report_underlines_the_mistake() {
    let error = parse_in(&home(), "default_mode = 'codx'\n[agents.codex]").unwrap_err();
    assert!(
        error.to_string().contains("1 | default_mode = 'codx'\n  |                ^^^^^^\n"),
        "{error}"
    );
}

#[test]
fn no_error_quotes_a_secret() {
    for text in [
        "env = { A = '@', B = '${NOPE}' }",
        "env = { A = '@${' }",
        "env = { A = @ }",
        "env = { A = '@', A = '@' }",
        "env = { A = ['@'] }",
        "env = { 'A=@' = '' }",
        "env = 'A=@'",
        "env = 'x, expected @'",
        "env = ['A=@']",
        "env.A = '@",
        "evn = { A = '@' }",
        "API_KEY = '@'",
        "export API_KEY=@",
        "@",
        "command = 'KEY=@ agent'",
        "command = 'agent --key @'",
        "args = ['--key', '@', '${NOPE}']",
        "profile = 'nope' # was @",
        "profile = 'nope'#@",
        "[agents.codex.env]\nname = @",
        "[agents.codex.env]\nA: @",
        "[agents.codex.env]\nA = \"\"\"\nname = @ \\q\n\"\"\"",
        "[agents]\nx = { command = '', env = { A = '@' } }",
    ] {
        let file = format!("{AGENTS}{}", text.replace('@', SECRET));
        let error = parse_in(&home(), &file).expect_err(text);
        assert!(!format!("{error:?}").contains("hunter2"), "{error}");
    }
}

#[test]
fn a_file_cut_or_damaged_anywhere_never_panics_or_leaks() {
    let whole = include_str!("../../examples/plan-and-code.toml").replace("${MY_KEY}", SECRET);
    for (at, _) in whole.char_indices() {
        let (before, after) = whole.split_at(at);
        let inserted =
            ["é", "\"", "\r", "\n", "\u{1b}"].map(|stray| format!("{before}{stray}{after}"));
        let cut = [before.to_owned(), format!("{before}{}", &after[1..])];
        for damaged in inserted.iter().chain(&cut) {
            if let Err(error) = parse_in(&home(), damaged) {
                let shown = format!("{error}{}", error.summary());
                assert!(!shown.contains("hunter2") && !shown.contains('\u{1b}'), "{shown}");
            }
        }
    }
}

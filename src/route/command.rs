//! The switchboard's own slash commands.

use serde_json::json;

use super::Menu;
use crate::wire::json::{self, Object};

#[derive(Debug, PartialEq)]
pub enum Command<'a> {
    /// `/use MODE [prompt]`
    Use { mode: &'a str, prompt: &'a str },
    /// `/ask MODE prompt`
    Ask { mode: &'a str, prompt: &'a str },
    /// `/switchboard`
    Show,
    /// `/switchboard OPTION VALUE`
    Set { option: &'a str, value: &'a str },
}

impl<'a> Command<'a> {
    /// With no selector there is nowhere to move, and `/use` and `/ask` are the agent's.
    pub fn parse(text: &'a str, has_selector: bool) -> Option<Self> {
        let (name, rest) = first_word(text.trim_start().strip_prefix('/')?);
        let (argument, rest) = first_word(rest);
        match name {
            "use" if has_selector => Some(Self::Use { mode: argument, prompt: rest }),
            "ask" if has_selector => Some(Self::Ask { mode: argument, prompt: rest }),
            "switchboard" if argument.is_empty() => Some(Self::Show),
            "switchboard" => Some(Self::Set { option: argument, value: rest.trim_end() }),
            _ => None,
        }
    }
}

/// Whether `text` is a command of anyone's, and not a path such as `/etc/hosts`.
pub fn is_command(text: &str) -> bool {
    let name = text.trim_start().strip_prefix('/').map(|rest| first_word(rest).0);
    name.is_some_and(|name| !name.is_empty() && !name.contains('/'))
}

fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim_start())
}

/// The agent's commands, given as a JSON array, and then ours.
pub fn list(menu: &Menu, agent_commands: Option<&str>) -> String {
    let modes = menu.modes().map(|mode| mode.id.as_str()).collect::<Vec<_>>().join(" | ");
    let ours = [
        ("use", "Move this thread to another agent", format!("{modes} [prompt]")),
        ("ask", "Ask another agent for one turn", format!("{modes} prompt")),
        ("switchboard", "Show the mode and options, or set an option", "[option value]".to_owned()),
    ];
    let ours = &ours[if menu.has_selector() { 0 } else { 2 }..];
    let theirs = agent_commands.and_then(json::array).into_iter().flatten().filter(|command| {
        let name = Object::parse(command).and_then(|command| command.str("name"));
        name.is_some_and(|name| ours.iter().all(|(ours, ..)| *ours != name))
    });
    let described = ours.iter().map(|(name, description, hint)| {
        json!({"name": name, "description": description, "input": {"hint": hint}}).to_string()
    });
    json::join(theirs.map(str::to_owned).chain(described))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_after_the_mode_keeps_its_lines() {
        let parsed = Command::parse(" /use  plan\nfirst\n second", true);
        assert_eq!(parsed, Some(Command::Use { mode: "plan", prompt: "first\n second" }));
        assert_eq!(Command::parse("/user plan", true), None);
        assert_eq!(Command::parse("/use plan", false), None);
    }

    #[test]
    fn a_path_is_not_a_command() {
        assert!(is_command("/compact now"));
        assert!(!is_command("/etc/hosts is wrong") && !is_command("/ 2") && !is_command("a /b"));
    }
}

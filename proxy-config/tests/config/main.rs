//! The config through its public interface.

mod agents;
mod mistakes;
mod projects;
mod published;
mod reload;

use std::path::{Path, PathBuf};

use proxy_config::{Config, ConfigError};

const SECRET: &str = "sk-live-hunter2";

fn home() -> PathBuf {
    std::path::absolute("/home/user").unwrap()
}

fn parse_in(home: &Path, text: &str) -> Result<Config, ConfigError> {
    Config::parse_with(text, &home.join("settings").join("config.toml"), &|name| match name {
        "HOME" | "USERPROFILE" => Some(home.display().to_string()),
        "PATH" => Some(home.join("bin").display().to_string()),
        "ACP_SWITCHBOARD_PATH" => Some(String::new()),
        "MY_KEY" => Some(SECRET.to_owned()),
        "EMPTY" => Some(String::new()),
        _ => None,
    })
}

fn parse(text: &str) -> Config {
    parse_in(&home(), text).unwrap_or_else(|error| panic!("{error}"))
}

//! A prompt that starts with one of the switchboard's own slash commands.

use std::sync::Arc;

use proxy_config::Mode;

use super::Thread;
use super::attempt::Request;
use super::turn::Answer;
use crate::route::command::{Command, is_command};
use crate::wire::RpcError;

pub enum Followed<'m> {
    Answered(Answer),
    /// The rest of the prompt is for an agent. The selector stays where it is for an `aside`.
    Sends {
        to: &'m Mode,
        aside: bool,
    },
}

impl Thread {
    #[cold]
    pub(super) async fn follow<'r>(
        self: &Arc<Self>,
        command: Command<'r>,
        request: &mut Request<'r>,
    ) -> Result<Followed<'_>, RpcError> {
        if let Command::Ask { mode, prompt } | Command::Use { mode, prompt } = command
            && (!prompt.is_empty() || request.blocks.len() > 1)
        {
            let to = self.menu.find(mode).map_err(RpcError::invalid_params)?;
            let aside = matches!(command, Command::Ask { .. });
            (request.first_text, request.is_command) = (Some(prompt), is_command(prompt));
            if !aside {
                self.with(|state| {
                    state.select(to);
                    state.show_options();
                });
            }
            return Ok(Followed::Sends { to, aside });
        }
        let said = tokio::select! {
            biased;
            said = self.obey(command) => said?,
            () = request.cancel.cancelled() => {
                return Ok(Followed::Answered(Answer::stopped("cancelled")));
            }
        };
        let [_, _, blocks] = request.parts;
        self.with(|state| {
            state.record_prompt(blocks, request.buffer);
            state.show_options();
            state.say(&said);
            state.end_unsent("end_turn");
        });
        Ok(Followed::Answered(Answer::stopped("end_turn")))
    }

    /// Carries out a command that needs no agent's turn, and says what came of it.
    async fn obey(self: &Arc<Self>, command: Command<'_>) -> Result<String, RpcError> {
        match command {
            Command::Use { mode, .. } if !mode.is_empty() => {
                self.choose_mode(mode)?;
                return Ok(format!(
                    "Your next prompt goes to **{}**.",
                    self.menu.label(self.mode(mode))
                ));
            }
            Command::Ask { .. } => {
                return Err(RpcError::invalid_params(
                    "Give a mode and a prompt: `/ask MODE prompt`",
                ));
            }
            Command::Set { option, value } => {
                let prefix = self.with(|state| state.selector(|selector| selector.prefix()));
                let id = format!("{prefix}{}", option.strip_prefix(&prefix).unwrap_or(option));
                // In a task of its own, so that a cancel leaves no step half done.
                let (thread, value) = (self.clone(), value.into());
                let chosen = tokio::spawn(async move { thread.choose_option(&id, &value).await });
                chosen.await.map_err(RpcError::internal)??;
            }
            Command::Show | Command::Use { .. } => {}
        }
        Ok(self.with(|state| state.selector(|selector| selector.describe())))
    }
}

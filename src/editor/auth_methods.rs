//! Offers each agent's login methods in a shape that the editor can use.

use proxy_config::Agent;
use serde_json::json;

use super::connection::Connection;
use super::login::{FLAG, TerminalLogin, is_terminal};
use crate::pool::Hello;
use crate::wire::json::{self, Object};

/// The method that stands for the unknown ones of an agent that has never been started.
pub const ANY_METHOD: &str = "switchboard-login";

impl Connection {
    /// The agent's login methods as this editor can use them.
    pub(super) fn auth_methods(
        &self,
        agent: &Agent,
        hello: Option<&Hello>,
        is_one_of_many: bool,
    ) -> Vec<String> {
        let own = hello.map(Hello::auth_methods).unwrap_or_default();
        let mut methods: Vec<_> = own
            .iter()
            .filter_map(|method| self.auth_method(agent, method, is_one_of_many))
            .collect();
        let has_own_terminal_login =
            agent.profile.as_ref().is_some_and(|profile| profile.login_args.is_some())
                && own.iter().all(|method| TerminalLogin::of(method).is_none());
        if hello.is_none() || (has_own_terminal_login && is_one_of_many) {
            let plain = json!({"id": ANY_METHOD, "name": "Log in"});
            let terminal =
                json!({"id": ANY_METHOD, "name": "Log in on a terminal", "type": "terminal"});
            let shapes = [Some(terminal), hello.is_none().then_some(plain)].into_iter().flatten();
            let mut usable = shapes.filter_map(|shape| {
                self.auth_method(agent, &Object::parse(&shape.to_string())?, is_one_of_many)
            });
            methods.extend(usable.next());
        }
        methods
    }

    fn auth_method(&self, agent: &Agent, method: &Object, is_one_of_many: bool) -> Option<String> {
        let own_id = method.str("id")?;
        let name = method.str("name").unwrap_or(own_id.clone());
        let (id, name) = match is_one_of_many {
            true => (format!("{}:{own_id}", agent.name), format!("{}: {name}", agent.label)),
            false => (own_id.to_string(), name.into_owned()),
        };
        let (id, name) = (json::encode(&id), json::encode(&name));
        let named = [("id", Some(id.as_str())), ("name", Some(&name))];
        if TerminalLogin::of(method).is_none() {
            return Some(method.with(&named));
        }

        // Every shape runs our own command, which knows the agent's command and environment.
        let flag = match &*own_id {
            ANY_METHOD => format!("{FLAG}{}", agent.name),
            _ => format!("{FLAG}{}:{own_id}", agent.name),
        };
        let args = json::encode(&[&flag]);
        let command = self.terminal_auth(agent, &flag);
        let is_typed = self.client().can("auth.terminal");
        if is_terminal(method) && !is_typed && command.is_none() {
            return None;
        }
        let meta = method.object("_meta").unwrap_or_default();
        let meta_args = if is_terminal(&meta) { Some(args.as_str()) } else { meta.raw("args") };
        let meta =
            meta.with(&[("terminal-auth", command.as_deref()), ("args", meta_args), ("env", None)]);
        Some(method.with(&[
            named[0],
            named[1],
            ("type", is_typed.then_some("\"terminal\"")),
            ("args", is_typed.then_some(&args)),
            ("env", None),
            ("_meta", Some(meta.as_str()).filter(|meta| *meta != "{}")),
        ]))
    }

    /// The oldest shape, which names a whole command, if the editor takes it.
    fn terminal_auth(&self, agent: &Agent, flag: &str) -> Option<String> {
        let invocation = self.invocation.as_ref();
        let (program, args) = invocation.filter(|_| self.client().can("_meta.terminal-auth"))?;
        let args: Vec<_> = args.iter().map(String::as_str).chain([flag]).collect();
        let label = format!("{} login", agent.label);
        Some(
            json!({"label": label, "command": program.to_string_lossy(), "args": args}).to_string(),
        )
    }
}

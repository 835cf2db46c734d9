//! The requests that open, list, name, close and delete threads.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use proxy_config::{Agent, Config};
use serde_json::json;

use super::connection::{Connection, Outcome, only_agent};
use super::dispatch::no_session_id;
use crate::leg::takes_system_prompt;
use crate::pool::Process;
use crate::session::{Setup, Thread, clean_title, store_error};
use crate::transcript::{Journal, Record};
use crate::wire::json::Object;
use crate::wire::{Responder, RpcError};

impl Connection {
    pub(super) async fn new_thread(&self, params: &Object<'_>, responder: Responder) {
        match self.create(params).await {
            Ok(thread) => thread.start(responder),
            Err(error) => responder.fail(&error),
        }
    }

    async fn create(&self, params: &Object<'_>) -> Result<Arc<Thread>, RpcError> {
        let (config, problem) = self.config_and_problem()?;
        self.check_system_prompt(&config, params)?;
        let setup = Setup::new(&config, params, &[])?;
        let id = uuid::Uuid::new_v4().to_string();
        let patience = self.patience(&setup, params);
        let thread = self.register(&id, self.store.create(&id, setup.cwd()), setup, problem)?;
        if let Err(error) = thread.wait_for_agent(patience).await {
            self.threads.lock().swap_remove(&id);
            return Err(error);
        }
        Ok(thread)
    }

    /// Where system prompts are offered, one that cannot be applied must open no thread.
    fn check_system_prompt(&self, config: &Config, params: &Object) -> Result<(), RpcError> {
        if let Some(prompt) = params.get("systemPrompt")
            && let Some(agent) = only_agent(config)
            && let Some(hello) = self.hello(agent)
            && hello.can("sessionCapabilities.systemPrompt")
            && !takes_system_prompt(prompt, &hello)
        {
            return Err(RpcError::invalid_params(format!(
                "{} takes only a `systemPrompt` of text blocks, in a mode that it advertises",
                agent.label
            )));
        }
        Ok(())
    }

    /// How long `session/new` waits for the default agent. Only a first run waits, and with a
    /// selector only once, since the user has other agents to turn to.
    fn patience(&self, setup: &Setup, params: &Object) -> Option<Duration> {
        let config = &setup.menu.config;
        let agent = &config.agents[&setup.menu.default_mode().agent];
        let remembered = self.pool.remembered(agent);
        let is_known = remembered.session(setup.cwd()).is_some();
        if !setup.menu.has_selector() {
            // The agent may yet refuse a system prompt, and then no thread must open.
            return (!is_known || params.get("systemPrompt").is_some()).then_some(Duration::MAX);
        }
        if is_known || remembered.tried {
            return None;
        }
        self.pool.remember(agent, |remembered| remembered.tried = true);
        Some(config.limits.first_run_wait)
    }

    fn register(
        &self,
        id: &str,
        journal: Journal,
        setup: Setup,
        problem: Option<String>,
    ) -> Result<Arc<Thread>, RpcError> {
        let limit = setup.menu.config.limits.open_threads;
        if self.threads.lock().len() >= limit {
            return Err(RpcError::internal(format!(
                "{limit} threads are open, which is `limits.open_threads`. Close one first"
            )));
        }
        let thread = Thread::new(id, journal, setup, self.services());
        if let Some(problem) = problem {
            thread.notice(&format!(
                "The config has a mistake, so the last good one is used: {problem}"
            ));
        }
        self.threads.lock().insert(id.to_owned(), thread.clone());
        *self.latest.lock() = Arc::downgrade(&thread);
        Ok(thread)
    }

    pub(super) async fn reopen(&self, params: &Object<'_>, replay: bool, responder: Responder) {
        match self.load(params).await {
            Ok(thread) => thread.reopen(replay, responder).await,
            Err(error) => responder.fail(&error),
        }
    }

    async fn load(&self, params: &Object<'_>) -> Result<Arc<Thread>, RpcError> {
        let id = session_id(params)?;
        let (config, problem) = self.config_and_problem()?;
        self.check_system_prompt(&config, params)?;
        if let Some(open) = self.thread(&id) {
            if open.try_reuse(&Setup::new(&config, params, &[])?)? {
                return Ok(open);
            }
            self.close(params).await?;
            if self.thread(&id).is_some() {
                return Err(RpcError::internal(
                    "This thread is not saved yet, so it opens only with its folders and servers",
                ));
            }
        }
        let journal = self.store.load(&id).map_err(store_error)?;
        let setup = Setup::new(&config, params, &journal.state().folders())?;
        self.register(&id, journal, setup, problem)
    }

    pub(super) fn list(&self, params: &Object) -> Outcome {
        let cwd: Option<PathBuf> = params.decode("cwd");
        let page = self
            .store
            .list(cwd.as_deref(), params.str("cursor").as_deref())
            .map_err(store_error)?;
        let sessions = page.threads.iter().map(|thread| {
            json!({"sessionId": thread.id, "cwd": thread.cwd.to_string_lossy(), "title": thread.title, "updatedAt": thread.updated_at})
        });
        let mut result = json!({"sessions": sessions.collect::<Vec<_>>()});
        if let Some(next) = page.next {
            result["nextCursor"] = next.into();
        }
        Ok(result.to_string())
    }

    pub(super) async fn close(&self, params: &Object<'_>) -> Outcome {
        if let Some(thread) = self.remove(&session_id(params)?).await
            && thread.keep_if_unsaved()
        {
            self.threads.lock().insert(thread.id.clone(), thread);
        }
        Ok("{}".to_owned())
    }

    async fn remove(&self, id: &str) -> Option<Arc<Thread>> {
        let thread = self.threads.lock().swap_remove(id)?;
        thread.close().await;
        Some(thread)
    }

    pub(super) async fn delete(&self, params: &Object<'_>) -> Outcome {
        let id = session_id(params)?;
        self.remove(&id).await;
        let stored = self.store.load(&id).map(|journal| journal.state().clone());
        self.store.delete(&id).map_err(store_error)?;
        if let (Ok(stored), Ok(config)) = (stored, self.config()) {
            for (agent, leg) in stored.legs.iter().filter(|(_, leg)| !leg.session_id.is_empty()) {
                if let Some(agent) = config.agents.get(agent) {
                    self.delete_leg(agent, &stored.cwd, &leg.session_id);
                }
            }
        }
        Ok("{}".to_owned())
    }

    /// An agent that is running is told to delete its own copy.
    fn delete_leg(&self, agent: &Agent, cwd: &Path, session: &str) {
        let can_delete = |process: &Arc<Process>| {
            process.cwd == cwd
                && !process.is_bound(session)
                && process.hello().can("sessionCapabilities.delete")
        };
        let Some(process) = self.pool.running(agent).into_iter().find(can_delete) else { return };
        let session = session.to_owned();
        tokio::spawn(async move {
            process.session_closed(&session).await;
            drop(process.peer.call("session/delete", &json!({"sessionId": session}).to_string()));
        });
    }

    pub(super) fn set_title(&self, params: &Object) -> Outcome {
        let id = session_id(params)?;
        let title = clean_title(&params.str("title").unwrap_or_default());
        if title.is_empty() {
            return Err(RpcError::invalid_params("The title is empty"));
        }
        if let Some(thread) = self.thread(&id) {
            thread.set_title(&title);
        } else {
            let mut journal = self.store.load(&id).map_err(store_error)?;
            journal.lease().map_err(store_error)?;
            journal.append(Record::Title { text: &title, by_user: true });
            journal.settle();
            journal.take_problem().map_or(Ok(()), |problem| Err(RpcError::internal(problem)))?;
        }
        Ok(json!({"title": title}).to_string())
    }
}

fn session_id<'a>(params: &Object<'a>) -> Result<Cow<'a, str>, RpcError> {
    params.str("sessionId").ok_or_else(no_session_id)
}

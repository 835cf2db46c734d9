//! Gives a leg its live session, and takes it away.

use std::sync::Arc;

use proxy_config::Mode;

use super::feed::ROOT;
use super::inlet::{Inlet, Source};
use super::{State, Thread};
use crate::leg::{self, Leg, Link, Offer, Opened, Options, Origin, Trouble};
use crate::normalize::{Ending, Out};
use crate::pool::{Hold, Listener, Work};
use crate::wire::Message;
use crate::wire::json::{self, Object};

/// A session whose restore has killed or hung its agent this often is given up.
const RESTORE_TRIES: u32 = 2;

impl Thread {
    /// Starts the selected agent ahead of the prompt. A leg with a past is restored only on
    /// demand, since another editor may still be using it.
    pub(super) fn warm(self: &Arc<Self>) -> impl Future<Output = Result<(), Trouble>> + use<> {
        let thread = self.clone();
        let (leg, has_past) = self.with(|state| {
            let leg = state.selected_leg();
            (leg, state.earlier_session(leg).is_some())
        });
        let task = tokio::spawn(async move {
            if has_past {
                return thread.acquire(leg).await.map(drop);
            }
            let opened = thread.enter(leg).await.map(drop);
            thread.with(|state| state.warmed(leg, &opened));
            opened
        });
        async { task.await.unwrap_or_else(|error| Err(Trouble::Process(error.to_string()))) }
    }

    /// Waits for the leg's gate, and opens its session if it has none. Run it in a task that is
    /// not cancelled, or the agent is left with a session that nobody owns.
    pub(super) async fn enter(
        &self,
        leg: usize,
    ) -> Result<tokio::sync::OwnedMutexGuard<()>, Trouble> {
        let (gate, failures) =
            self.with(|state| (state.legs[leg].gate.clone(), state.legs[leg].failures));
        let gate = gate.lock_owned().await;
        let (is_ready, trouble) = self.with(|state| {
            // A dying process may still be delivering the end of a turn.
            let is_in_use =
                state.running_attempt().is_some_and(|attempt| attempt.source.leg == leg);
            let leg = &state.legs[leg];
            (
                leg.ready().is_some() || (is_in_use && leg.link.is_some()),
                leg.trouble.clone().filter(|_| leg.failures > failures),
            )
        });
        match trouble {
            // The open that we waited for was as good as our own.
            Some(trouble) => Err(trouble),
            None if is_ready => Ok(gate),
            None => {
                let opened = self.open(leg).await;
                self.with(|state| {
                    let leg = &mut state.legs[leg];
                    leg.failures = if opened.is_ok() { 0 } else { leg.failures + 1 };
                    leg.trouble = opened.clone().err();
                });
                opened.map(|()| gate)
            }
        }
    }

    async fn acquire(&self, leg: usize) -> Result<Hold, Trouble> {
        let (agent, cwd) =
            self.with(|state| (state.legs[leg].agent.clone(), state.roots[0].clone()));
        self.services.pool.acquire(&self.menu.config, &agent, &cwd).await.map_err(Trouble::Process)
    }

    async fn open(&self, leg: usize) -> Result<(), Trouble> {
        self.with(|state| state.unlink(leg, Ending::Failed));
        let process = self.acquire(leg).await?;
        let _work = Work::new(&process);
        let (setup, earlier, source, inlet) = self.with(|state| {
            let source = Source { leg, link: state.next_number(), feed: ROOT };
            let inlet: Arc<dyn Listener> = Arc::new(Inlet { thread: state.thread.clone(), source });
            (state.setup.clone(), state.earlier_session(leg), source, inlet)
        });
        let gives_up = self.with(|state| state.legs[leg].fatal_restores >= RESTORE_TRIES);
        let restored = earlier.as_deref().filter(|_| !gives_up);
        let opened = leg::open(&self.services.pool, &process, &setup, restored, &inlet).await;
        self.with(|state| {
            let was_fatal = restored.is_some() && matches!(opened, Err(Trouble::Process(_)));
            let count = &mut state.legs[leg].fatal_restores;
            *count = if opened.is_ok() { 0 } else { *count + u32::from(was_fatal) };
        });
        let mut opened = opened?;
        if let Some(why) = process.ended() {
            return Err(Trouble::Process(why));
        }
        if earlier.is_some() && opened.origin == Origin::New {
            opened.origin = Origin::Rebuilt;
        }
        // A restore may answer with nothing, and the options to set again must still be known.
        if opened.is_silent() && self.with(|state| state.legs[leg].options.lacks_offer()) {
            let offer = leg::probe_offer(&process, &setup).await?;
            self.with(|state| state.legs[leg].options.opened(offer, false));
        }
        let bound = Arc::clone(&process);
        self.with(|state| state.link_up(source, process, &opened));
        if self.with(|state| state.link(source).is_some()) {
            bound.bind(&opened.session, inlet);
        }
        Ok(())
    }
}

impl State {
    pub(super) fn next_number(&mut self) -> u32 {
        self.numbers_given = self.numbers_given.wrapping_add(1);
        self.numbers_given
    }

    pub(super) fn selected_mode(&self) -> &Mode {
        &self.menu.config.modes[&self.mode]
    }

    pub(super) fn selected_leg(&mut self) -> usize {
        let menu = self.menu.clone();
        self.leg_for(&menu.config.modes[&self.mode])
    }

    /// Modes on the same agent share a leg.
    pub(super) fn leg_for(&mut self, mode: &Mode) -> usize {
        self.legs.get_index_of(&mode.agent).unwrap_or_else(|| self.add_leg(mode))
    }

    #[cold]
    fn add_leg(&mut self, mode: &Mode) -> usize {
        let config = &self.menu.config;
        let agent = &config.agents[&mode.agent];
        let remembered = self.services.pool.remembered(agent);
        let offer = remembered
            .session(&self.roots[0])
            .and_then(Object::parse)
            .map(|last| Offer::from_setup(&last));
        let stored = self.sink.journal.state().legs.get(&agent.name).map(|leg| leg.options.clone());
        let profile =
            config.profile_for(agent, remembered.hello().and_then(|hello| hello.name()).as_deref());
        let mut leg =
            Leg::new(agent.clone(), profile, Options::new(offer, stored.unwrap_or_default()));
        leg.commands = remembered
            .commands(&self.roots[0])
            .map(|commands| json::object([("availableCommands", commands)]));
        self.legs.insert_full(agent.name.clone(), leg).0
    }

    /// The agent's id for the session that holds this thread's past.
    pub(super) fn earlier_session(&self, leg: usize) -> Option<String> {
        let stored = self.sink.journal.state().legs.get(&self.legs[leg].agent.name)?;
        stored.prompted.then(|| stored.session_id.clone())
    }

    fn link_up(&mut self, source: Source, process: Hold, opened: &Opened) {
        let link = Link::new(process, opened, source.link);
        if self.closed {
            return link.close();
        }
        let leg = &mut self.legs[source.leg];
        if opened.origin != Origin::Restored {
            let secrets = &self.services.secrets;
            let offer = opened.offer.to_setup(|part| secrets.redact(part) == part);
            self.services
                .pool
                .remember(&leg.agent, |remembered| remembered.set_session(&self.roots[0], &offer));
        }
        leg.profile = link.process.profile().clone();
        leg.link = Some(link);
        match opened.is_silent() {
            true => leg.options.doubt(|_| true),
            false => leg.options.opened(opened.offer.clone(), self.turn.is_some()),
        }
        if self.sink.held.is_some() {
            self.shown.agent_result = Some(opened.result.clone());
        }
        for update in opened.state_updates.iter().filter_map(|line| Message::parse(line)) {
            self.agent_update(source, &update);
        }
        self.options_changed(source.leg);
    }

    /// The user hears of a broken agent before typing, and a prompt that is waiting says it itself.
    fn warmed(&mut self, leg: usize, opened: &Result<(), Trouble>) {
        let is_wanted = self.turn.is_none() && !self.closed && self.selected_leg() == leg;
        if let Err(trouble) = opened
            && is_wanted
        {
            let error = self.explain(&[self.failed_from(leg, trouble)]);
            self.notice(&error.message);
        }
    }

    /// Why a leg that was ready no longer is.
    #[cold]
    pub(super) fn lost(&self, leg: usize) -> Trouble {
        let Leg { agent, last_end, .. } = &self.legs[leg];
        Trouble::Process(
            last_end.clone().unwrap_or_else(|| format!("{} was stopped.", agent.label)),
        )
    }

    /// Closes the leg's session, which a later prompt restores.
    #[cold]
    pub(super) fn release(&mut self, leg: usize) {
        if let Some(link) = &self.legs[leg].link {
            link.close();
        }
        self.unlink(leg, Ending::Released);
    }

    /// Leaves nothing of the leg's session open in the editor.
    pub(super) fn unlink(&mut self, leg: usize, ending: Ending) {
        let Some(link) = self.legs[leg].link.take() else { return };
        self.legs[leg].last_end = link.process.ended();
        for ask in &link.asks {
            self.withdraw(ask);
        }
        self.close_cards(leg, link.number, ending);
        for (feed, terminal) in &link.terminals {
            self.release_terminal(*feed, terminal);
        }
        self.lose_children(leg, &link.process);
    }

    pub(super) fn close_cards(&mut self, leg: usize, link: u32, ending: Ending) {
        let mut closing = Out::new();
        self.feeds[ROOT].assembler.end_turn(link, ending, &mut closing);
        self.publish_all(ROOT, Some(leg), closing);
    }
}

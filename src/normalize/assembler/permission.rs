//! Permission requests: the user is shown the whole card before approving it.

use std::borrow::Cow;
use std::path::PathBuf;

use super::{Assembler, Source, agent_id};
use crate::normalize::Out;
use crate::normalize::call::Call;
use crate::normalize::calls::Opening;
use crate::normalize::files::Files;
use crate::normalize::mapper::Facts;
use crate::normalize::vocabulary::Status;
use crate::wire::json::Object;

pub struct Permission {
    /// The editor's id for the call.
    pub id: String,
    /// The request's `toolCall`, as JSON text.
    pub tool_call: String,
}

impl Assembler {
    /// The files whose present text would complete this permission request's diff.
    pub fn files_to_read(&self, source: Source, tool_call: &Object) -> Vec<PathBuf> {
        if !source.repair {
            return Vec::new();
        }
        let agent_id = agent_id(tool_call);
        let known = self.calls.get(source.leg, &agent_id).filter(|call| !call.is_finished());
        let mut trial = Call {
            heading: known.map(|call| call.heading.clone()).unwrap_or_default(),
            ..Call::default()
        };
        let (own, _) = trial.absorb(
            &Facts::read(tool_call, source.tools.rules()),
            &agent_id,
            &Files::default(),
            &self.cwd,
        );
        let texts = known.filter(|_| own.changes.is_empty()).map_or(&own, |call| &call.texts);
        let wanted = texts.changes.iter().filter(|change| change.lacks_old_text());
        wanted.map(|change| PathBuf::from(&change.path)).collect()
    }

    /// Takes a permission request's `toolCall`. What `out` gains is to be sent before the request.
    pub fn permission_request(
        &mut self,
        source: Source,
        tool_call: &Object,
        out: &mut Out,
    ) -> Permission {
        let facts = Facts::read(tool_call, source.tools.rules());
        let agent_id = agent_id(tool_call);
        let mut call = self.calls.take(source.leg, &agent_id, Opening::Permission, "");
        (call.provisional, call.denied) = (None, false);
        let request = if source.repair {
            let request = self.complete_request(&mut call, &facts, &agent_id, out);
            self.add_plan(&call, &facts, out);
            request
        } else {
            call.pass(&facts, &agent_id)
        };
        call.asking += 1;
        let permission = Permission { id: call.id.clone(), tool_call: request.into_owned() };
        self.calls.put(call);
        permission
    }

    fn complete_request<'a>(
        &self,
        call: &mut Call,
        facts: &Facts<'_, 'a>,
        agent_id: &str,
        out: &mut Out,
    ) -> Cow<'a, str> {
        call.thinner.make_way(None, out);
        call.last_message.clear();
        let (texts, intake) = self.absorb(call, facts, agent_id);
        // The request itself is not kept, so what it adds to the card also goes out as an update.
        let input = facts.raw_input.filter(|_| !call.has_input);
        call.has_input |= input.is_some();
        out.extend(call.catch_up(agent_id, &texts, input, intake.new_content).map(Cow::Owned));

        let mut repair = call.address(facts.message, agent_id);
        call.repair_request(&texts, &intake, &mut repair);
        call.keep(texts);
        repair.finish()
    }

    /// The user has answered, or the request was withdrawn. `id` is the one in [`Permission`].
    pub fn permission_answered(&mut self, id: &str, allowed: bool, out: &mut Out) {
        let Some(mut call) = self.calls.remove(id) else { return };
        call.asking = call.asking.saturating_sub(1);
        call.denied |= !allowed;
        if call.is_open() && call.asking == 0 {
            let closing = call.denied.then_some((Status::Failed, "Permission was not given."));
            call.conclude(closing, out);
        }
        self.calls.put(call);
    }
}

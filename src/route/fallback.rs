//! Failover never widens permissions.

use proxy_config::{Mode, Profile, Rank};
use serde_json::Value;

use crate::leg::Options;

/// What a fallback must change to run within `ceiling`: nothing, or its permission option.
/// An error means that it cannot, and must be skipped.
pub fn permission_within(
    ceiling: Rank,
    mode: &Mode,
    options: &Options,
    profile: &Profile,
) -> Result<Option<(String, Value)>, String> {
    let option = options.offer().and_then(|offer| offer.permission());
    let is_pinned = option.is_some_and(|option| options.is_pinned(&option.id, mode));
    // A mode with no rank may do anything.
    if is_pinned || options.rank(mode, profile).unwrap_or(Rank::Automatic) <= ceiling {
        return Ok(None);
    }
    let narrower = option.and_then(|option| {
        let ranked = option
            .choices
            .iter()
            .rev()
            .filter_map(|(id, _)| Some((profile.permissions.get(id)?, id)));
        let (_, id) =
            ranked.filter(|(rank, _)| **rank <= ceiling).max_by_key(|(rank, _)| **rank)?;
        Some((option.id.clone(), id.as_str().into()))
    });
    let limit = if ceiling == Rank::ReadOnly { "is read-only" } else { "asks before it acts" };
    narrower.map(Some).ok_or_else(|| format!("it has no permission mode that {limit}"))
}

//! Shows how two texts differ.

use std::time::Duration;

/// Comparing takes time by the square of the changed lines. Past this, a diff is coarser.
const COMPARISON_TIME: Duration = Duration::from_millis(500);

/// The hunks of a unified diff, with `context` unchanged lines around each change.
pub fn hunks(old: &str, new: &str, context: usize) -> String {
    let diff = similar::TextDiff::configure().timeout(COMPARISON_TIME).diff_lines(old, new);
    diff.unified_diff().context_radius(context).to_string()
}

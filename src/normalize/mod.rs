//! Makes every tool call whole. No I/O, and no agent's name.

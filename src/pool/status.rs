//! What running switchboards publish about their agents.

"""VocalFlows: an open toolkit for sung lyrics."""

"""The IR: dialects whose ops answer for themselves, and the means to build and rewrite it."""

//! Tools for LLM agents.

//! Serving and mounting over MCP.

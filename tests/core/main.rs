//! The macro, the registry and the call path, through the public API.

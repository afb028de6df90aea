//! The tutorial's finished program, for its Python client to call.

include!(concat!(env!("OUT_DIR"), "/shop.rs"));

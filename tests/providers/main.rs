//! The provider dialects: definitions out, calls in, results back.

mod as_written;
mod awkward;
mod batch;
mod costly;
mod deferred;
mod definitions;
mod drafts;
mod generate;
mod images;
mod oracles;
mod replay;
mod replies;
mod results;
mod round_trip;
mod rules;
mod sloppy;
#[path = "../../runtime/src/strategies.rs"]
mod strategies;
mod streams;
mod strict;
mod suite;
mod takes_back;
mod wire;
mod wire_stream;
mod xml;

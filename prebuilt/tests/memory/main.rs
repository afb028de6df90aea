//! The memory tools. Whatever touches a store is tested on both.

/// Makes a test on each store of every function named, which takes a [`support::Place`].
macro_rules! on_both_stores {
    ($($test:ident),* $(,)?) => {
        mod sqlite {
            $(#[test]
            fn $test() {
                super::$test(&crate::support::Place::sqlite());
            })*
        }

        #[cfg(feature = "memory-postgres")]
        mod postgres {
            $(#[test]
            #[ignore = "needs PostgreSQL with pgvector: see scripts/with-postgres"]
            fn $test() {
                super::$test(&crate::support::Place::postgres());
            })*
        }
    };
}

mod catalogue;
mod crashes;
mod embedders;
mod format;
mod graph;
mod indexing;
mod isolation;
mod listing;
mod loading;
#[cfg(feature = "embed-local")]
mod local_model;
mod notes;
mod obstacles;
mod openai;
#[cfg(all(unix, feature = "memory-postgres"))]
mod postgres_hosting;
#[cfg(feature = "memory-postgres")]
mod postgres_tls;
mod program;
#[cfg(feature = "embed-local")]
mod ranking_tools;
mod scoped;
mod searching;
mod support;
mod writing;

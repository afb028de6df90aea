//! Opens a SQLite file so that a commit survives a crash, and processes can share it.

use std::ffi::{c_char, c_int};
use std::fs::DirBuilder;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{io, ptr, thread};

use rusqlite::{Connection, ErrorCode, ffi};

use crate::memory::error::{MemoryError, Result};

/// `TWme`, in the file's header.
pub(super) const APPLICATION_ID: i32 = 0x5457_6D65;

const RETRY: Duration = Duration::from_millis(5);

/// Makes the file's directory, for its owner alone, and gives a path that SQLite takes literally.
pub(super) fn prepare_path(path: &Path) -> Result<PathBuf> {
    let failed = |error: io::Error| {
        MemoryError::unavailable(format!("cannot make room for {}: {error}", path.display()))
    };
    let path = std::path::absolute(path).map_err(failed)?;
    if path.is_dir() {
        return Err(failed(io::ErrorKind::IsADirectory.into()));
    }
    let mut directories = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut directories, 0o700);
    let parent = path.parent().unwrap_or(&path);
    directories.recursive(true).create(parent).map_err(failed)?;
    Ok(path)
}

pub(super) fn open(path: &Path, lock_timeout: Duration) -> Result<Connection> {
    let connection = Connection::open(path).map_err(failed)?;
    connection.busy_timeout(lock_timeout).map_err(failed)?;
    connection.set_prepared_statement_cache_capacity(128);
    add_vector_functions(&connection)?;
    if !is_memory_store(&connection)? {
        start_log(&connection, lock_timeout).map_err(failed)?;
    }
    let settings = "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON";
    connection.execute_batch(settings).map_err(failed)?;
    Ok(connection)
}

/// False for an empty database, and an error for another application's database.
pub(super) fn is_memory_store(connection: &Connection) -> Result<bool> {
    let look =
        "SELECT application_id, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id";
    let found: (i32, i64) = connection
        .query_row(look, [], |row| row.try_into())
        .map_err(failed)?;
    match found {
        (APPLICATION_ID, _) => Ok(true),
        (0, 0) => Ok(false),
        _ => Err(MemoryError::unavailable(
            "the file is another application's database; choose a new file",
        )),
    }
}

/// Turns on the write-ahead log, for which SQLite does not wait when another process does too.
fn start_log(connection: &Connection, lock_timeout: Duration) -> rusqlite::Result<()> {
    let started = Instant::now();
    loop {
        match connection.execute_batch("PRAGMA page_size = 8192; PRAGMA journal_mode = WAL") {
            Err(error) if is_busy(&error) && started.elapsed() < lock_timeout => {
                thread::sleep(RETRY)
            }
            outcome => return outcome,
        }
    }
}

/// Adds sqlite-vec to this connection alone, which leaves the host's own connections as they are.
#[expect(
    unsafe_code,
    reason = "sqlite-vec is a C extension, and has no safe binding"
)]
fn add_vector_functions(connection: &Connection) -> Result<()> {
    type Init = unsafe extern "C" fn(
        *mut ffi::sqlite3,
        *mut *mut c_char,
        *const ffi::sqlite3_api_routines,
    ) -> c_int;
    let mut message = ptr::null_mut();
    // SAFETY: `Init` is the C signature of the entry point, which the crate declares without
    // parameters. It is linked statically, and so never reads the table of routines. The handle
    // is open, and `message` is either null or allocated by SQLite.
    let status = unsafe {
        let init =
            std::mem::transmute::<unsafe extern "C" fn(), Init>(sqlite_vec::sqlite3_vec_init);
        let status = init(connection.handle(), &raw mut message, ptr::null());
        ffi::sqlite3_free(message.cast());
        status
    };
    match status {
        ffi::SQLITE_OK => Ok(()),
        _ => Err(MemoryError::unavailable(ffi::Error::new(status))),
    }
}

fn is_busy(error: &rusqlite::Error) -> bool {
    error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
}

pub(super) fn failed(error: rusqlite::Error) -> MemoryError {
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy) => {
            MemoryError::unavailable("it is locked by another connection; try again later")
        }
        Some(ErrorCode::SystemIoFailure) => {
            MemoryError::unavailable(format!("{error}; the disk may be full"))
        }
        _ => MemoryError::unavailable(error),
    }
}

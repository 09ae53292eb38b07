//! The schema's version, its migrations, and the column type of a timestamp.

use rusqlite::types::{Assign, FromSql, FromSqlResult, ToSql, ValueRef};
use rusqlite::{Connection, Transaction};

use super::{StoreError, StoreErrorKind};
use crate::time::Time;

/// Entry `n` upgrades a file from version `n` to `n + 1`. A released entry is never edited.
pub const MIGRATIONS: &[&str] = &[include_str!("schema_v1.sql")];

/// Marks the file as this program's. "AzSE" in ASCII.
const APPLICATION_ID: i32 = 0x417a_5345;

/// The migrations that the file lacks. Fails for a newer file, and for another program's.
pub fn find_pending_migrations<'a>(
    connection: &Connection,
    migrations: &'a [&'a str],
) -> Result<&'a [&'a str], StoreError> {
    let read_integer = |sql| connection.query_row(sql, [], |row| row.get::<_, i32>(0));
    let version = read_integer("PRAGMA user_version")?;
    let is_ours = read_integer("PRAGMA application_id")? == APPLICATION_ID;
    if !is_ours && (version != 0 || read_integer("SELECT count(*) FROM sqlite_schema")? > 0) {
        return Err(StoreError::new(
            StoreErrorKind::Corrupt,
            "the file is another program's database",
        ));
    }
    migrations.get(version as usize..).ok_or_else(|| {
        let detail = format!(
            "the file has schema version {version}; this exporter supports up to {}",
            migrations.len()
        );
        StoreError::new(StoreErrorKind::Newer, detail)
    })
}

/// Upgrades the file to the last of `migrations`. `transaction` must hold the write lock.
pub fn apply_migrations(transaction: &Transaction, migrations: &[&str]) -> Result<(), StoreError> {
    let pending = find_pending_migrations(transaction, migrations)?;
    if pending.is_empty() {
        return Ok(());
    }
    for migration in pending {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", migrations.len() as i32)?;
    Ok(())
}

/// Milliseconds since the Unix epoch.
impl ToSql for Time {
    fn to_sql(&self, target: Assign) -> rusqlite::Result<()> {
        self.unix_millis().to_sql(target)
    }
}

impl FromSql for Time {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_i64().map(Self::from_unix_millis)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: &str = "CREATE TABLE t (a); INSERT INTO t VALUES (1);";
    const SECOND: &str = "UPDATE t SET a = a + 10;";

    fn run_migrations(
        connection: &mut Connection,
        migrations: &[&str],
    ) -> Result<(), StoreErrorKind> {
        let transaction = connection.transaction().unwrap();
        apply_migrations(&transaction, migrations).map_err(|error| error.kind)?;
        transaction.commit().unwrap();
        Ok(())
    }

    fn read_value(connection: &Connection) -> i32 {
        connection
            .query_one("SELECT a FROM t", [], |row| row.get(0))
            .unwrap()
    }

    #[test]
    fn migration_runs_once_when_file_is_older() {
        let mut connection = Connection::open_in_memory().unwrap();
        run_migrations(&mut connection, &[FIRST]).unwrap();
        run_migrations(&mut connection, &[FIRST, SECOND]).unwrap();
        run_migrations(&mut connection, &[FIRST, SECOND]).unwrap();
        assert_eq!(read_value(&connection), 11);
        assert_eq!(
            run_migrations(&mut connection, &[FIRST]),
            Err(StoreErrorKind::Newer)
        );
    }

    #[test]
    fn migration_rolls_back_when_later_step_fails() {
        let mut connection = Connection::open_in_memory().unwrap();
        run_migrations(&mut connection, &[FIRST]).unwrap();
        assert!(run_migrations(&mut connection, &[FIRST, SECOND, "NOT SQL"]).is_err());
        assert_eq!(read_value(&connection), 1);
        assert_eq!(
            find_pending_migrations(&connection, &[FIRST, SECOND]).unwrap(),
            [SECOND]
        );
    }
}

package interop

import (
	"database/sql"
	"testing"

	_ "github.com/mattn/go-sqlite3"
	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid"
)

// numberLike is an ID that much software takes for a number.
var numberLike = objectid.MustParse("651234567890123456e78901")

func openSQLite(t *testing.T) *sql.DB {
	t.Helper()
	db, err := sql.Open("sqlite3", ":memory:")
	require.NoError(t, err)
	db.SetMaxOpenConns(1) // each connection would have its own database
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

func TestSQLite(t *testing.T) {
	db := openSQLite(t)
	_, err := db.Exec(`CREATE TABLE t (id CHAR(24) PRIMARY KEY, parent CHAR(24), loose NUMERIC)`)
	require.NoError(t, err)
	later := objectid.New()
	_, err = db.Exec(`INSERT INTO t VALUES (?, ?, NULL), (?, ?, ?)`, later, &numberLike, numberLike, (*objectid.ID)(nil), numberLike)
	require.NoError(t, err)

	var id, blob objectid.ID
	var ptr *objectid.ID
	var null sql.Null[objectid.ID]
	parent := later
	day := objectid.Day(numberLike.Timestamp())
	require.NoError(t, db.QueryRow(`SELECT id, CAST(id AS BLOB), parent, parent, parent FROM t WHERE id BETWEEN ? AND ?`,
		day.Min(), day.Max()).Scan(&id, &blob, &parent, &ptr, &null))
	require.Equal(t, []objectid.ID{numberLike, numberLike, {}}, []objectid.ID{id, blob, parent})
	require.Nil(t, ptr)
	require.False(t, null.Valid)

	require.NoError(t, db.QueryRow(`SELECT id, parent FROM t ORDER BY id DESC`).Scan(&id, &null))
	require.Equal(t, later, id)
	require.Equal(t, sql.Null[objectid.ID]{V: numberLike, Valid: true}, null)

	err = db.QueryRow(`SELECT loose FROM t WHERE id = ?`, numberLike).Scan(&id)
	require.ErrorIs(t, err, objectid.ErrInvalid, "a column that is not text turns the ID into a number")
}

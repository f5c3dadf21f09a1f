package interop

import (
	"context"
	"database/sql"
	"testing"

	"github.com/jackc/pgx/v5"
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/lib/pq"
	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

// escapeLike starts with `\x`, and has a quote, a NUL and bytes that are not
// UTF-8, so it is damaged wherever its bytes are taken for text.
var escapeLike = objectid.MustParse("5c782700ff2c7b7d22c32841")

// A postgresClient is one of the ways in which a Go program reaches PostgreSQL.
type postgresClient struct {
	exec  func(query string, args ...any) error
	row   func(query string, args ...any) pgx.Row
	array func(slice any) any // makes a slice an argument
}

func connectPgx(t *testing.T, mode pgx.QueryExecMode) *pgx.Conn {
	t.Helper()
	config, err := pgx.ParseConfig(servertest.PostgresURL(t))
	require.NoError(t, err)
	config.DefaultQueryExecMode = mode
	conn, err := pgx.ConnectConfig(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, conn.Close(context.Background())) })
	return conn
}

func pgxClient(t *testing.T, mode pgx.QueryExecMode) postgresClient {
	conn := connectPgx(t, mode)
	if mode != pgx.QueryExecModeCacheStatement {
		// These modes do not ask the server for the type of an argument.
		conn.TypeMap().RegisterDefaultPgType([]objectid.ID{}, "_text")
		conn.TypeMap().RegisterDefaultPgType([]objectid.Binary{}, "_bytea")
	}
	return postgresClient{
		exec: func(query string, args ...any) error {
			_, err := conn.Exec(t.Context(), query, args...)
			return err
		},
		row:   func(query string, args ...any) pgx.Row { return conn.QueryRow(t.Context(), query, args...) },
		array: func(slice any) any { return slice },
	}
}

func sqlClient(t *testing.T, driver string, array func(any) any) postgresClient {
	db, err := sql.Open(driver, servertest.PostgresURL(t))
	require.NoError(t, err)
	db.SetMaxOpenConns(1) // a temporary table belongs to its connection
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return postgresClient{
		exec: func(query string, args ...any) error {
			_, err := db.Exec(query, args...)
			return err
		},
		row:   func(query string, args ...any) pgx.Row { return db.QueryRow(query, args...) },
		array: array,
	}
}

// pqArray is pq.Array, which must be given bytes as [][]byte.
func pqArray(slice any) any {
	binaries, ok := slice.([]objectid.Binary)
	if !ok {
		return pq.Array(slice)
	}
	raw := make([][]byte, len(binaries))
	for i, b := range binaries {
		raw[i] = b.ID[:]
	}
	return pq.Array(raw)
}

func eachPostgresClient(t *testing.T, test func(*testing.T, postgresClient)) {
	for _, mode := range []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol} {
		t.Run("pgx "+mode.String(), func(t *testing.T) { test(t, pgxClient(t, mode)) })
	}
	t.Run("sql with pgx", func(t *testing.T) { test(t, sqlClient(t, "pgx", func(slice any) any { return slice })) })
	t.Run("sql with pq", func(t *testing.T) { test(t, sqlClient(t, "postgres", pqArray)) })
}

func (c postgresClient) count(t *testing.T, where string, args ...any) (n int) {
	t.Helper()
	require.NoError(t, c.row(`SELECT count(*) FROM t WHERE `+where, args...).Scan(&n))
	return n
}

// testColumn checks that T, in a column of the given type, reads, finds and writes
// what stored gives for an ID.
func testColumn[T comparable](t *testing.T, c postgresClient, column string, wrap func(objectid.ID) T, stored func(objectid.ID) any) {
	a, b, absent := wrap(escapeLike), wrap(numberLike), wrap(objectid.New())
	require.NoError(t, c.exec(`CREATE TEMP TABLE t (id `+column+`, parent `+column+`)`))
	require.NoError(t, c.exec(`INSERT INTO t VALUES ($1, NULL)`, stored(escapeLike)))
	require.NoError(t, c.exec(`INSERT INTO t VALUES ($1, $2)`, b, &a))
	require.Equal(t, 1, c.count(t, `id = $1 AND parent = $2`, stored(numberLike), stored(escapeLike)))

	var id, parent, zero T
	var ptr *T
	var null sql.Null[T]
	const query = `SELECT id, parent, parent, parent FROM t WHERE id = $1`
	require.NoError(t, c.row(query, b).Scan(&id, &parent, &ptr, &null))
	require.Equal(t, []any{b, a, &a, sql.Null[T]{V: a, Valid: true}}, []any{id, parent, ptr, null})
	require.NoError(t, c.row(query, a).Scan(&id, &parent, &ptr, &null))
	require.Equal(t, []any{a, zero, (*T)(nil), sql.Null[T]{}}, []any{id, parent, ptr, null})

	for _, arg := range []any{(*T)(nil), sql.Null[T]{}, sql.Null[T]{V: a, Valid: true}} {
		require.Equal(t, 1, c.count(t, `parent IS NOT DISTINCT FROM $1`, arg), "%#v", arg)
	}
	day := objectid.Day(escapeLike.Timestamp())
	require.Equal(t, 1, c.count(t, `id BETWEEN $1 AND $2`, wrap(day.Min()), wrap(day.Max())))
	require.Equal(t, 2, c.count(t, `id = ANY($1)`, c.array([]T{a, b, absent})))
	require.Zero(t, c.count(t, `id = ANY($1)`, c.array([]T{})))
}

func TestPostgresByteaHoldsABinary(t *testing.T) {
	eachPostgresClient(t, func(t *testing.T, c postgresClient) {
		testColumn(t, c, "bytea",
			func(id objectid.ID) objectid.Binary { return objectid.Binary{ID: id} },
			func(id objectid.ID) any { return id[:] })
	})
}

func TestPostgresTextHoldsAPlainID(t *testing.T) {
	for _, column := range []string{"text", "char(24)"} {
		t.Run(column, func(t *testing.T) {
			eachPostgresClient(t, func(t *testing.T, c postgresClient) {
				testColumn(t, c, column,
					func(id objectid.ID) objectid.ID { return id },
					func(id objectid.ID) any { return id.String() })
			})
		})
	}
}

func TestPostgresByteaDoesNotMatchAPlainID(t *testing.T) {
	eachPostgresClient(t, func(t *testing.T, c postgresClient) {
		require.NoError(t, c.exec(`CREATE TEMP TABLE t (id bytea)`))
		require.NoError(t, c.exec(`INSERT INTO t VALUES ($1)`, escapeLike[:]))
		require.Zero(t, c.count(t, `id = $1`, escapeLike))
		require.ErrorIs(t, c.row(`SELECT id FROM t`).Scan(new(objectid.ID)), objectid.ErrInvalid)
	})
}

func TestPostgresHexIsReadIntoABinary(t *testing.T) {
	eachPostgresClient(t, func(t *testing.T, c postgresClient) {
		var text, bytes objectid.Binary
		require.NoError(t, c.row(`SELECT $1::text, $2::bytea`, escapeLike, escapeLike).Scan(&text, &bytes))
		require.Equal(t, []objectid.ID{escapeLike, escapeLike}, []objectid.ID{text.ID, bytes.ID})
	})
}

func TestPqArrayTakesABinaryForText(t *testing.T) {
	err := sqlClient(t, "postgres", nil).exec(`SELECT $1::bytea[]`, pq.Array([]objectid.Binary{{ID: escapeLike}}))
	require.ErrorContains(t, err, "invalid byte sequence")
}

func TestPgxCopiesRowsAndScansArrays(t *testing.T) {
	conn, ctx := connectPgx(t, pgx.QueryExecModeCacheStatement), t.Context()
	_, err := conn.Exec(ctx, `CREATE TEMP TABLE t (bytes bytea, hex text)`)
	require.NoError(t, err)
	_, err = conn.CopyFrom(ctx, pgx.Identifier{"t"}, []string{"bytes", "hex"},
		pgx.CopyFromRows([][]any{{objectid.Binary{ID: escapeLike}, escapeLike}}))
	require.NoError(t, err)

	var binaries []objectid.Binary
	var ids []objectid.ID
	require.NoError(t, conn.QueryRow(ctx, `SELECT array_agg(bytes), array_agg(hex) FROM t WHERE bytes = decode(hex, 'hex')`).Scan(&binaries, &ids))
	require.Equal(t, []objectid.Binary{{ID: escapeLike}}, binaries)
	require.Equal(t, []objectid.ID{escapeLike}, ids)
}

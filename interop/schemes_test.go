package interop

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid/snowflake"
)

func TestSnowflakeInSQLite(t *testing.T) {
	want := snowflake.ID(1<<62 + 1)
	var number, text snowflake.ID
	var typ string
	require.NoError(t, openSQLite(t).QueryRow(`SELECT ?1, CAST(?1 AS TEXT), typeof(?1)`, want).Scan(&number, &text, &typ))
	require.Equal(t, "integer", typ)
	require.Equal(t, []snowflake.ID{want, want}, []snowflake.ID{number, text})
}

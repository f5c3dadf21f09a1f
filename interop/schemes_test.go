package interop

import (
	"testing"

	bwmarrin "github.com/bwmarrin/snowflake"
	"github.com/sony/sonyflake"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/objectid/objectid/internal/durable"
	"github.com/objectid/objectid/internal/testenv/servertest"
	"github.com/objectid/objectid/segment"
	"github.com/objectid/objectid/snowflake"
)

// The standard layout allows one ID in 244.1 ns, and Sonyflake's one in 39,063.
func BenchmarkSnowflake(b *testing.B) {
	node, err := bwmarrin.NewNode(1)
	require.NoError(b, err)
	ours, err := snowflake.NewGenerator(snowflake.Standard(), snowflake.WithWorker(1))
	require.NoError(b, err)
	sony, err := sonyflake.New(sonyflake.Settings{MachineID: func() (uint16, error) { return 1, nil }})
	require.NoError(b, err)

	ctx := b.Context()
	b.Run("bwmarrin", sustained(4096*1000, func() error { node.Generate(); return nil }))
	b.Run("snowflake", sustained(4096*1000, func() error { _, err := ours.Next(ctx); return err }))
	b.Run("sonyflake", sustained(256*100, func() error { _, err := sony.NextID(); return err }))
}

func BenchmarkSegment(b *testing.B) {
	ctx, coll := b.Context(), durable.Collection(servertest.Database(b).Collection("counters"))
	b.Run("findOneAndUpdate", sustained(500, func() error {
		opts := options.FindOneAndUpdate().SetUpsert(true).SetReturnDocument(options.After)
		return coll.FindOneAndUpdate(ctx, bson.M{"_id": "plain"}, bson.M{"$inc": bson.M{"n": int64(1)}}, opts).Err()
	}))

	s, err := segment.New(coll, "blocks")
	require.NoError(b, err)
	defer s.Close()
	next := func() error { _, err := s.Next(ctx); return err }
	b.Run("segment", func(b *testing.B) {
		sustained(2_000_000, next)(b) // let the blocks grow
		b.ResetTimer()
		sustained(100_000_000, next)(b)
	})
}

func TestSnowflakeInSQLite(t *testing.T) {
	want := snowflake.ID(1<<62 + 1)
	var number, text snowflake.ID
	var typ string
	require.NoError(t, openSQLite(t).QueryRow(`SELECT ?1, CAST(?1 AS TEXT), typeof(?1)`, want).Scan(&number, &text, &typ))
	require.Equal(t, "integer", typ)
	require.Equal(t, []snowflake.ID{want, want}, []snowflake.ID{number, text})
}

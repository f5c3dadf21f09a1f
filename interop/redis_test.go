package interop

import (
	"context"
	"crypto/rand"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/testenv/servertest"
)

// redisKey returns a client and a new key, which is deleted when t ends.
func redisKey(t *testing.T) (*redis.Client, string) {
	t.Helper()
	options, err := redis.ParseURL(servertest.RedisURL(t))
	require.NoError(t, err)
	rdb, key := redis.NewClient(options), "objectid:"+rand.Text()
	t.Cleanup(func() {
		require.NoError(t, rdb.Del(context.Background(), key).Err())
		require.NoError(t, rdb.Close())
	})
	return rdb, key
}

type session struct {
	User objectid.Binary `redis:"user"`
}

func TestRedisHashIsReadIntoABinary(t *testing.T) {
	rdb, key := redisKey(t)
	ctx, id := t.Context(), numberLike
	require.NoError(t, rdb.HSet(ctx, key, session{User: objectid.Binary{ID: id}}).Err())
	require.Equal(t, string(id[:]), rdb.HGet(ctx, key, "user").Val())
	var got session
	require.NoError(t, rdb.HGetAll(ctx, key).Scan(&got))
	require.Equal(t, id, got.User.ID)

	for _, c := range []struct {
		stored any
		want   objectid.ID
	}{{id, id}, {"", objectid.ID{}}, {id.String(), id}, {objectid.ID{}, objectid.ID{}}} {
		require.NoError(t, rdb.HSet(ctx, key, "user", c.stored).Err())
		require.NoError(t, rdb.HGetAll(ctx, key).Scan(&got))
		require.Equal(t, c.want, got.User.ID, "%#v", c.stored)
	}

	require.NoError(t, rdb.HSet(ctx, key, "user", "guest").Err())
	require.ErrorIs(t, rdb.HGetAll(ctx, key).Scan(&got), objectid.ErrInvalid)
}

func TestRedisHashHoldsOptionalBinaries(t *testing.T) {
	type optional struct {
		Set *objectid.Binary `redis:"set,omitempty"`
		Nil *objectid.Binary `redis:"nil,omitempty"`
	}
	rdb, key := redisKey(t)
	want := optional{Set: &objectid.Binary{ID: numberLike}}
	require.NoError(t, rdb.HSet(t.Context(), key, want).Err())
	require.Equal(t, []string{"set"}, rdb.HKeys(t.Context(), key).Val())
	var got optional
	require.NoError(t, rdb.HGetAll(t.Context(), key).Scan(&got))
	require.Equal(t, want, got)
}

func TestRedisHashIsReadIntoAPlainIDOnlyAsHex(t *testing.T) {
	rdb, key := redisKey(t)
	plain := struct {
		User objectid.ID `redis:"user"`
	}{objectid.New()}
	require.NoError(t, rdb.HSet(t.Context(), key, plain).Err())
	require.ErrorIs(t, rdb.HGetAll(t.Context(), key).Scan(&plain), objectid.ErrInvalid)

	require.NoError(t, rdb.HSet(t.Context(), key, "user", numberLike.String()).Err())
	require.NoError(t, rdb.HGetAll(t.Context(), key).Scan(&plain))
	require.Equal(t, numberLike, plain.User)
}

func TestRedisValueIsReadInBothForms(t *testing.T) {
	rdb, key := redisKey(t)
	for _, stored := range []any{numberLike, numberLike.String()} {
		require.NoError(t, rdb.Set(t.Context(), key, stored, 0).Err())
		var got objectid.ID
		require.NoError(t, rdb.Get(t.Context(), key).Scan(&got))
		require.Equal(t, numberLike, got)
	}
}

func TestRedisSetOfHexNeedsString(t *testing.T) {
	rdb, key := redisKey(t)
	ctx, id := t.Context(), numberLike
	require.NoError(t, rdb.SAdd(ctx, key, id.String()).Err())

	found, err := rdb.SIsMember(ctx, key, id.String()).Result()
	require.NoError(t, err)
	require.True(t, found)

	found, err = rdb.SIsMember(ctx, key, id).Result()
	require.NoError(t, err)
	require.False(t, found)

	require.NoError(t, rdb.SAdd(ctx, key, id).Err())
	var members []objectid.ID
	require.NoError(t, rdb.SMembers(ctx, key).ScanSlice(&members))
	require.Equal(t, []objectid.ID{id, id}, members, "each form is a member of its own")
}
